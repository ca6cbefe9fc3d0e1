//! Declares a C program to the engine.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::quality::FixedState;
use tiebreak::internal::{HAS_ENDED, Language};
use tiebreak::{
    Action, CallbackResult, Declaration, Distance, Distances, Error, Heuristic, Model, Property,
    PropertyKind, Worker,
};

use super::control_flow::Locations;
use super::estimate::Estimator;
use super::propositions::{Proposition, Propositions};
use super::schedule::Schedule;
use super::settings::Settings;
use super::shortcut::{Parking, Shortcuts};
use super::worker::{DEADLOCK, PROPERTIES, ProgramWorker};
use crate::analysis::GOAL_DISTANCE;
use crate::ir::{TERMINATES, termination};
use crate::llvm::code::Program;
use crate::llvm::lower::{ReadSource, link};

use crate::llvm::reader::Module;
use crate::llvm::show::{Shown, View, thread_name, whereabouts};
use crate::llvm::state::{ID_LEN, Table};
use crate::source::require_for_program;

/// How many times its text a program may take while it is read.
const MEMORY_FOR_A_BYTE: usize = 8;

/// A C or C++ program, ready to search. It keeps the parts of all states that its searches have
/// reached, until it is dropped.
pub struct CProgram {
    program: Program,
    table: Table,
    settings: Settings,
    locations: Locations,
    distances: Distances,
    propositions: Vec<Proposition>,
    declaration: Declaration,
    parking: Parking,
    digest: u64,
}

impl CProgram {
    /// Links modules of LLVM IR, each a name and a text, with those of the `library`. `read` gives the
    /// text of a source file by its path, for the labels of steps.
    ///
    /// # Errors
    /// [`Error::Usage`] if a module is no IR for x86-64, or `main` is missing. What is not supported
    /// inside a function is an error only once a search reaches it.
    pub fn new(
        name: &str,
        modules: &[(String, String)],
        library: &[(String, String)],
        settings: &Settings,
        read: ReadSource,
    ) -> Result<Self, Error> {
        let texts = || modules.iter().chain(library);
        require_for_program(
            MEMORY_FOR_A_BYTE * texts().map(|module| module.1.len()).sum::<usize>(),
        )?;
        let parsed = texts().map(|(name, text)| {
            let unreadable =
                |(line, message)| Error::Usage(format!("{name}:{line}: cannot read {message}"));
            Module::read(name, text.trim_start_matches('\u{feff}')).map_err(unreadable)
        });
        let parsed = parsed.collect::<Result<Vec<_>, _>>()?;
        let program = link(&parsed, modules.len(), &settings.arguments, &mut |path| read(path));
        let program = program.map_err(|message| Error::Usage(format!("{name}: {message}")))?;

        let (mut declaration, locations) = (Declaration::new(name), Locations::of(&program));
        let kind =
            |name| if name == DEADLOCK { PropertyKind::Deadlock } else { PropertyKind::Failure };
        declaration.properties = PROPERTIES.map(|name| Property::new(name, kind(name))).into();
        (declaration.partial_deadlocks, declaration.deadlocks_are_dead_ends) = (true, true);
        for (name, formula) in &settings.formulas {
            let atoms = formula.atoms().iter().map(|atom| atom.text.clone());
            declaration.add_claim_over(name, Language::Ltl(formula.clone()), atoms)?;
        }
        let mut propositions =
            Vec::from_iter(program.propositions.iter().copied().map(Proposition::Function));
        if propositions.len() != declaration.propositions.len() {
            return Err(Error::Usage(format!(
                "{name}: its propositions were not compiled with it"
            )));
        }
        if settings.terminates {
            declaration.add_claim_over(TERMINATES, termination(), [HAS_ENDED.into()])?;
            propositions.push(Proposition::HasEnded);
        }
        declaration.validate()?;
        let mut heuristic = Heuristic::new(GOAL_DISTANCE);
        heuristic.overestimates = true;
        declaration.heuristics.push(heuristic);
        declaration.structure.is_analysed = true;
        declaration.structure.slots = (0..1 << 15).step_by(8 * ID_LEN).collect();
        declaration.actions = program.source.places[1..]
            .iter()
            .map(|it| Action::new(&it.text).at(&it.position))
            .collect();
        (declaration.threads.is_offered, declaration.threads.can_grow) = (true, true);
        declaration.threads.names = vec![thread_name(0)];
        let graph = Arc::new(locations.graph(&program)?);
        let distances = Distances::new(&graph, &graph.targets(&|_| true), Distance::Efca)?;
        declaration.threads.control_flow = Some(graph);
        let digest = FixedState::default()
            .hash_one((Vec::from_iter(texts().map(|module| &module.1)), format!("{settings:?}")));
        Ok(Self {
            program,
            table: Table::new(),
            settings: settings.clone(),
            locations,
            distances,
            propositions,
            declaration,
            parking: Parking::default(),
            digest,
        })
    }

    /// Bytes that change with its code and settings.
    pub fn essence(&self) -> Vec<u8> {
        self.digest.to_le_bytes().into()
    }

    fn schedule(&self) -> Schedule<'_> {
        Schedule::new(&self.program, &self.table, &self.settings)
    }

    /// Where each thread is, and the value of each global and each shared object, by name. `None` if
    /// no search of this program has reached `state`.
    pub fn values(&self, state: &[u8]) -> Option<Vec<(String, Shown)>> {
        let mut schedule = self.schedule();
        schedule.load(state).ok()?;
        let threads = schedule.state.threads().map(|(number, _, thread)| {
            (thread_name(number), Shown::Word(whereabouts(&self.program, thread)))
        });
        Some(threads.chain(View::new(&self.program, &schedule.state).variables()).collect())
    }
}

impl Model for CProgram {
    fn declaration(&self) -> &Declaration {
        &self.declaration
    }

    fn fingerprint(&self) -> CallbackResult<Option<Vec<u8>>> {
        Ok(Some(self.essence()))
    }

    fn worker(&self) -> CallbackResult<Box<dyn Worker + '_>> {
        Ok(Box::new(ProgramWorker {
            schedule: self.schedule(),
            locations: &self.locations,
            estimator: Estimator::new(&self.locations, &self.distances),
            propositions: Propositions::new(&self.propositions),
            shortcuts: Shortcuts::new(&self.parking),
            chooser: Default::default(),
            lookahead: Default::default(),
            twins: Default::default(),
            awaits_copies: false,
            stops_at_deadlocks: false,
            reports_races: true,
            reports_misuse: true,
            next: Default::default(),
            bytes: Vec::new(),
        }))
    }
}
