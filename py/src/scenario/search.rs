//! Chooses each run's policy, and decides when there is a proof.
//!
//! A proof needs runs that depend on nothing but their schedules. State that one run leaves for the
//! next shows as another way through the code. So a run that reaches new code is repeated, and the
//! first schedule is run again before any verdict.

use std::sync::Arc;

use foldhash::HashSet;
use pyo3::Python;
use tiebreak::internal::{Allowance, Random, RunRequest};
use tiebreak::{CallbackResult, Error, Reason};

use super::dpor::Dpor;
use super::policy::{Policy, Schedule};
use super::record::{Ending, MAX_WAY, Recorder, Way};
use super::runner::{Finished, Runner, following};
use super::sampling::{Rule, Sampler};
use super::site::Origin;
use crate::errors::in_callback;

/// The standard library's caches may change the first runs, but not this many.
const MAX_DIVERGENCES: u32 = 5;

const HEURISTICS: [(&str, Rule); 3] = [
    ("prefer-thread", Rule::PreferThread),
    ("most-blocked", Rule::MostBlocked),
    ("interleaving", Rule::Interleaving),
];

fn common_length([first, second]: [&Way; 2]) -> usize {
    first.iter().zip(second).take_while(|(a, b)| a == b).count()
}

fn part_in_standard_library(ways: [&Way; 2]) -> bool {
    ways[0][..common_length(ways)].last().is_some_and(|last| last.1 == Origin::Standard)
}

fn is_whole(run: &Finished) -> bool {
    run.ending == Ending::Passed && !run.execution.is_fair && run.recorder.way.len() < MAX_WAY
}

pub enum Verdict {
    Open,
    Fails(Box<Finished>),
    Finished(Option<(Reason, String)>),
}

pub struct Search {
    /// Whose turn it is, over and over. `None` is the complete search.
    members: Vec<Option<Rule>>,
    turn: usize,
    random: Random,
    dpor: Box<Dpor>,
    tries_all: bool,
    /// How many runs the complete search has had, and what they have left out.
    complete_runs: u64,
    gap: Option<(Reason, String)>,
    divergences: u32,
    /// The way of the schedule that preempts no thread.
    usual_way: Option<Way>,
    /// What the user's code did in the very first run. Later runs may have more hooks, but must do
    /// all of this again.
    first_way: Option<Way>,
    /// The switch points that it had. A run that must be fair takes turns at each.
    usual_points: Arc<Vec<bool>>,
    /// Where an installed package has behaved differently the second time. That spoils only a
    /// proof.
    library_leak: Option<u32>,
    length: usize,
    /// For each ending's property, whether it is checked.
    is_checked: Box<dyn Fn(&Ending) -> bool + Send>,
}

impl Search {
    pub fn new(
        request: &RunRequest,
        is_checked: Box<dyn Fn(&Ending) -> bool + Send>,
    ) -> CallbackResult<Self> {
        let named = |name: &String| {
            let rule = HEURISTICS.iter().find(|own| own.0 == name).map(|own| own.1);
            rule.ok_or_else(|| {
                Error::unknown("heuristic", name, HEURISTICS.iter().map(|own| own.0)).to_string()
            })
        };
        let (heuristic, pct) =
            (request.heuristic.as_ref().map(named).transpose()?, |d| Some(Rule::Pct { d }));
        let preferred = heuristic.or(Some(Rule::PreferThread));
        let others = [
            pct(2),
            Some(Rule::Walk),
            pct(3),
            Some(Rule::MostBlocked),
            pct(1),
            Some(Rule::Interleaving),
        ];
        let members = match request.strategy {
            "dfs" => vec![None],
            "pct" => vec![pct(request.d.unwrap_or(3))],
            "walk" => vec![heuristic.or(Some(Rule::Walk))],
            "rgds" => vec![preferred],
            // One worker of a race is enough for the proof.
            _ if request.mix.is_some_and(|mix| mix > 0) => {
                others.iter().flat_map(|&own| [preferred, own]).collect()
            }
            _ => others.iter().flat_map(|&own| [preferred, None, own, None]).collect(),
        };
        let tries_all = !request.reduces;
        let (turn, complete_runs, gap, divergences, usual_way, library_leak, length) =
            Default::default();
        let (random, dpor) = (Random::new(request.seed), Dpor::new(tries_all));
        Ok(Self {
            members,
            turn,
            random,
            dpor,
            tries_all,
            complete_runs,
            gap,
            divergences,
            usual_way,
            first_way: None,
            usual_points: Arc::default(),
            library_leak,
            length,
            is_checked,
        })
    }

    fn restart(&mut self) {
        (self.dpor, self.complete_runs, self.gap) = (Dpor::new(self.tries_all), 0, None);
    }

    /// For when the same schedule will have other steps from now on.
    fn start_anew(&mut self) -> Verdict {
        self.usual_way = None;
        self.restart();
        Verdict::Open
    }

    /// The complete search gets most of the runs once random ones have had their chance.
    fn next_member(&mut self) -> Option<Rule> {
        self.turn += 1;
        let is_late =
            self.turn > 2000 && !self.turn.is_multiple_of(5) && self.members.contains(&None);
        self.members[(self.turn - 1) % self.members.len()].filter(|_| !is_late)
    }

    fn leak<T>(runner: &Runner, site: u32) -> CallbackResult<T> {
        Err(in_callback(|py| {
            runner.runtime.call_method1(py, "leak", (site,))?.extract::<String>(py)
        })?
        .into())
    }

    /// Refuses two ways of one schedule that part. The standard library's caches may make them part
    /// there.
    fn compare(&mut self, runner: &Runner, ways: [&Way; 2]) -> CallbackResult {
        let most =
            if part_in_standard_library(ways) { Origin::Library } else { Origin::Synchronization };
        let [first, second] =
            ways.map(|way| Vec::from_iter(way.iter().copied().filter(|own| own.1 <= most)));
        let at = common_length([&first, &second]);
        // Ways that were cut off end at different places, if a cache made one of them longer.
        let has_ended = |way: usize, own: &Way| ways[way].len() >= MAX_WAY && at == own.len();
        if first == second || has_ended(0, &first) || has_ended(1, &second) {
            return Ok(());
        }
        let is_same_site = first.get(at).zip(second.get(at)).is_some_and(|(a, b)| a.0 == b.0);
        match first[..at + usize::from(is_same_site)].iter().rfind(|own| own.1 <= Origin::Library) {
            Some(&(site, Origin::Library, _)) => {
                self.library_leak = self.library_leak.or(Some(site))
            }
            last => Self::leak(runner, last.map_or(0, |own| own.0))?,
        }
        Ok(())
    }

    fn repeat_usual(&mut self, runner: &mut Runner, allowance: &mut Allowance) -> CallbackResult {
        let points = std::mem::replace(&mut runner.points, self.usual_points.clone());
        let again =
            runner.run(following(Schedule::default()), (Recorder::default(), false), allowance);
        runner.points = points;
        let again = again?;
        let usual = self.usual_way.take().unwrap_or_else(|| again.recorder.way.clone());
        self.compare(runner, [&usual, &again.recorder.way])?;
        if is_whole(&again) {
            let now = HashSet::from_iter(again.recorder.way.iter().map(|own| (own.0, own.2)));
            let mut first = self.first_way.iter().flatten();
            if let Some(missing) = first.find(|own| !now.contains(&(own.0, own.2))) {
                return Self::leak(runner, missing.0);
            }
        }
        self.usual_way = Some(again.recorder.way);
        Ok(())
    }

    /// Also says whether Python has found more code to instrument, so that earlier runs saw too
    /// little.
    fn repeat(
        &mut self,
        runner: &mut Runner,
        run: &Finished,
        allowance: &mut Allowance,
    ) -> CallbackResult<bool> {
        let mut follow = |runner: &mut Runner, is_profiled| {
            let policy = following(Schedule::of(&run.execution.steps));
            runner.run(policy, (Recorder::default(), is_profiled), allowance)
        };
        // Before Python 3.13, a profiler keeps the values of local variables alive.
        let again = follow(runner, !run.sees_deaths)?;
        if run.sees_deaths {
            follow(runner, true)?;
        }
        let sites =
            |run: &Finished| Vec::from_iter(run.execution.steps.iter().map(|step| step.event.site));
        let ways = [&run.recorder.way, &again.recorder.way];
        let common = common_length(ways);
        let site = |way: usize, at: usize| ways[way].get(at).map_or(0, |own| own.0);
        let parting = (site(0, common.wrapping_sub(1)), site(0, common), site(1, common));
        let is_late = |py: Python<'_>| {
            runner.runtime.call_method1(py, "got_hooks_late", parting)?.is_truthy(py)
        };
        if common < ways[1].len() && in_callback(is_late)? {
            runner.knowledge.covered.clear();
            return Ok(true);
        }
        // A cache of the standard library that has filled may have changed the schedule.
        if sites(run) == sites(&again) || !part_in_standard_library(ways) {
            self.compare(runner, ways)?;
        }
        // A function that each run loads anew would be without hooks again.
        let mut has_discovered = false;
        while runner.instrument_discovered()? {
            has_discovered = true;
            follow(runner, true)?;
        }
        Ok(has_discovered)
    }

    fn note_gap(&mut self, reason: Reason, note: &str) {
        if self.gap.as_ref().is_none_or(|gap| gap.0 == Reason::MaxPreemptions) {
            self.gap = Some((reason, note.into()));
        }
    }

    pub fn turn(
        &mut self,
        runner: &mut Runner,
        allowance: &mut Allowance,
    ) -> CallbackResult<Verdict> {
        let policy = match self.usual_way.is_some().then(|| self.next_member()) {
            None => {
                self.usual_points = runner.points.clone();
                following(Schedule::default())
            }
            Some(Some(rule)) => Policy::Random(Sampler::new(rule, self.length, &mut self.random)),
            Some(None) => Policy::Systematic(std::mem::take(&mut self.dpor)),
        };
        let (sites, discoveries) = (runner.knowledge.new_sites, runner.knowledge.discoveries);
        let mut run = runner.run(policy, (Recorder::default(), false), allowance)?;
        self.first_way.get_or_insert_with(|| {
            let way = run.recorder.way.iter().filter(|own| own.1 == Origin::User && is_whole(&run));
            way.copied().collect()
        });
        let has_failed = !matches!(run.ending, Ending::Passed | Ending::Abandoned);
        if runner.knowledge.discoveries > discoveries {
            // The same schedule would now have other steps, so its code counts as new next time.
            runner.knowledge.covered.clear();
            runner.add_points(run.execution.new_points);
            return Ok(self.start_anew());
        }
        let is_new = runner.knowledge.new_sites > sites || has_failed;
        let has_discovered =
            is_new && run.ending != Ending::Abandoned && self.repeat(runner, &run, allowance)?;
        if has_discovered {
            return Ok(self.start_anew());
        } else if has_failed && (self.is_checked)(&run.ending) {
            self.repeat_usual(runner, allowance)?;
            return Ok(Verdict::Fails(run.into()));
        }
        self.length = run.execution.steps.len().min(1000).max(self.length * 7 / 8);
        self.usual_way.get_or_insert_with(|| std::mem::take(&mut run.recorder.way));
        let execution = run.execution;
        if !execution.new_points.is_empty() || runner.knowledge.discoveries > discoveries {
            runner.add_points(execution.new_points);
            self.restart();
            return Ok(Verdict::Open);
        }
        let Policy::Systematic(dpor) = execution.policy else { return Ok(Verdict::Open) };
        (self.dpor, self.complete_runs) = (dpor, self.complete_runs + 1);
        if has_failed {
            self.note_gap(
                Reason::UncheckedFailure,
                "a run fails with a property that is not checked",
            );
        } else if execution.is_cut || run.ending == Ending::Abandoned {
            self.note_gap(Reason::ProgramLimit, "some runs were very long, or had a loop that waits and keeps changing something, so not all of their schedules were tried");
        } else if execution.may_tear {
            self.note_gap(Reason::ProgramLimit, "threads share a large array, a database connection, a file or what is being written to one with no lock. C code releases the GIL for those, so its work may overlap, which was not tried");
        } else if execution.is_bounded {
            self.note_gap(Reason::MaxPreemptions, "");
        }
        let is_open = self.dpor.advance(&execution.steps, &execution.races);
        if let Some(site) = self.dpor.divergence {
            self.divergences += 1;
            self.repeat_usual(runner, allowance)?;
            self.restart();
            return if self.divergences < MAX_DIVERGENCES {
                Ok(Verdict::Open)
            } else {
                Self::leak(runner, site)
            };
        }
        if is_open { Ok(Verdict::Open) } else { self.conclude(runner, allowance) }
    }

    fn conclude(
        &mut self,
        runner: &mut Runner,
        allowance: &mut Allowance,
    ) -> CallbackResult<Verdict> {
        self.repeat_usual(runner, allowance)?;
        if runner.instrument_discovered()? {
            return Ok(self.start_anew());
        }
        let sampled: Option<String> =
            in_callback(|py| runner.runtime.getattr(py, "sampled")?.extract(py))?;
        if let Some(what) = sampled {
            self.note_gap(Reason::SampledInputs, &what);
        }
        match (self.gap.take(), self.library_leak) {
            (Some((Reason::MaxPreemptions, _)), None) => {
                let note =
                    format!("all {} schedules within that bound were run", self.complete_runs);
                Ok(Verdict::Finished(Some((Reason::MaxPreemptions, note))))
            }
            (_, Some(site)) => Self::leak(runner, site),
            (gap, None) => Ok(Verdict::Finished(gap)),
        }
    }
}
