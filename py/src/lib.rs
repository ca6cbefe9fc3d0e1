//! `tiebreak._native`: converts between Python and the engine. `_native.pyi` documents it.

mod c_program;
mod callbacks;
mod checkpoint;
mod codec;
mod context;
mod errors;
mod examine;
mod files_read;
mod format;
mod formula;
mod heuristic;
mod hook;
mod model;
mod native;
mod output;
mod parameters;
mod program;
mod race;
mod recorder;
mod redirect;
mod run;
mod scenario;
mod set_order;
mod spec;
mod step;
mod theory;
mod trace;
mod view;
mod visitor;

use pyo3::prelude::*;

#[pymodule(gil_used = false)]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        c_program::CProgram,
        checkpoint::with_fingerprint,
        codec::Codec,
        errors::{Failure, ReplayError, UsageError},
        examine::{Audit, coverage, crosscheck, explain, minimize, optimal_traces, state_graph},
        files_read::redirect_open,
        format::{coverage_text, outcome_text, printable, stats_text},
        formula::Formula,
        heuristic::with_heuristic,
        model::Model,
        native::{Guard, linked_code},
        output::FileKind,
        parameters::with_parameters,
        program::{Program, read_text},
        race::{Race, cores},
        recorder::Recorder,
        run::{
            available_memory, check, explore, fitting_options, replay, replay_path, visit,
            write_aldebaran,
        },
        scenario::{
            Control, Pool, Site, borrow_identifier, redirect_clocks, redirect_identifiers,
            scenario_model,
        },
        set_order::{HookedSearch, SetHook, repeat_after},
        spec::{Spec, Steps, argument, choose, require},
        step::{Fail, Step},
        theory::Theory,
        trace::Trace,
        view::ControlFlow,
    };

    #[pymodule_init]
    fn add_constants(module: &Bound<'_, PyModule>) -> PyResult<()> {
        let options = tiebreak::internal::OPTIONS
            .iter()
            .map(|info| (info.name, info.help, info.commands.clone()));
        module.add("OPTIONS", options.collect::<Vec<_>>())?;
        let forms = tiebreak::internal::OPTIONS.iter().map(|info| (info.name, info.form));
        module.add("OPTION_FORMS", forms.collect::<std::collections::BTreeMap<_, _>>())?;
        module.add("VERSION", tiebreak::VERSION)?;
        module.add("ADD_THREAD_ADDRESS", tiebreak_c::add_thread as *const () as usize)?;
        module.add("EMIT_ADDRESS", tiebreak_c::emit as *const () as usize)?;
        module.add("FAIL_ADDRESS", tiebreak_c::fail as *const () as usize)
    }
}
