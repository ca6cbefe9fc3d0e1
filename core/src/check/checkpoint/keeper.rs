//! Resumes the trials of one search, and saves them.
//!
//! The body of a checkpoint is a [`Head`], and then each pool: one for a shared search, or one for
//! each trial of a race. On fewer workers, a race goes on with its first trials.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::file::CheckpointFile;
use super::identity::{Identity, holds_address};
use super::interval::Interval;
use crate::base::{Budget, Error, Fault, Reason, Stats, brief, counted, read_value, write_value};
use crate::model::{Model, enter, split_fault};
use crate::plan::Plan;
use crate::search::{Sample, Trial, can_be_saved, load_pool, save_pool};

/// The least time, and the part of the time so far, that asking about the sample may take.
const VERIFYING: (Duration, f64) = (Duration::from_millis(250), 0.02);

/// If the fingerprint covers the model's data, one expansion in this many is repeated at most.
const EXPANSIONS_FOR_A_WITNESS: u64 = 64;

#[derive(Serialize, Deserialize)]
struct Head {
    /// The work of all workers.
    stats: Stats,
    /// What the model needs before it can read a saved state.
    tables: Vec<u8>,
    sample: Sample,
    pools: usize,
}

/// A checkpoint that is intact, and has yet to be compared with the search and loaded.
struct Found {
    identity: Identity,
    head: Head,
    pools: BufReader<File>,
}

pub(crate) struct Keeper {
    file: CheckpointFile,
    found: Option<Found>,
    /// `None` until the search has been resumed, or is known to be new. Only then is the file its own.
    identity: Option<Identity>,
    interval: Interval,
    budget: Arc<Budget>,
    /// The states in the file, and in the checkpoint that is on its way there.
    saved: Option<u64>,
    saving: u64,
    /// Whether the search has stopped, and whether the file then got all of it.
    has_stopped: bool,
    is_complete: bool,
    /// How many saves have failed, and why the last did.
    failures: Option<(u64, String)>,
    notes: Vec<String>,
}

impl Keeper {
    /// Claims the file, and gives `plan` the seed of the search in it.
    pub fn open(path: &Path, plan: &mut Plan, budget: &Arc<Budget>) -> Result<Self, Error> {
        let file = CheckpointFile::claim(path)?;
        let read = |mut pools| {
            Ok(Found { identity: read_value(&mut pools)?, head: read_value(&mut pools)?, pools })
        };
        let found = file.read()?.map(read).transpose().map_err(|error| file.failure(error))?;
        found.iter().for_each(|found| plan.inherit_seed(found.identity.seed));
        Ok(Self {
            file,
            saved: found.as_ref().map(|found| found.head.stats.states),
            found,
            identity: None,
            interval: Interval::new(plan.options.checkpoint_seconds),
            budget: budget.clone(),
            saving: 0,
            has_stopped: false,
            is_complete: false,
            failures: None,
            notes: Vec::new(),
        })
    }

    /// Whether the file has several trials, all of which are needed from the start.
    pub fn has_race(&self) -> bool {
        self.found.as_ref().is_some_and(|found| found.head.pools > 1)
    }

    /// Loads the checkpoint into new trials, if there is one. If that is cut short, they end.
    pub fn resume(&mut self, model: &dyn Model, trials: &mut [Trial]) -> Result<(), Error> {
        match self.try_resume(model, trials)? {
            Ok(identity) => self.identity = Some(identity),
            Err(reason) => trials.iter_mut().for_each(|trial| trial.stop(reason.into())),
        }
        self.interval = Interval::new(trials[0].expander.plan.options.checkpoint_seconds);
        Ok(())
    }

    fn try_resume(
        &mut self,
        model: &dyn Model,
        trials: &mut [Trial],
    ) -> Result<Result<Identity, Reason>, Error> {
        let plan = trials[0].expander.plan.clone();
        let (caller, stop) = (&mut trials[0].expander.caller, plan.options.untimed_stop());
        let mut identity =
            match split_fault(enter(model, || Identity::of(model, &plan, caller, &stop)))? {
                Ok(Ok(identity)) => identity,
                Ok(Err(offset)) => {
                    return Err(Error::Usage(format!(
                        "checkpoint cannot be used: {}",
                        holds_address(offset)
                    )));
                }
                Err(reason) => return Ok(Err(reason)),
            };
        let Some(mut found) = self.found.take() else { return Ok(Ok(identity)) };
        if let Err(reason) = split_fault(identity.note_files(model, Some(&found.identity)))? {
            return Ok(Err(reason));
        }
        identity.succeed(&found.identity).map_err(|why| self.file.refuse(&why))?;
        let loaded = trials[0].expander.caller.load_tables(&found.head.tables);
        loaded.map_err(|error| self.file.failure(error))?;
        match enter(model, || find_change(&found.head, identity.is_opaque, &mut trials[0])) {
            Ok(None) => {}
            Ok(Some(how)) => return Err(self.file.refuse(&format!("is of another model: {how}"))),
            Err(reason) => return Ok(Err(reason)),
        }
        let Head { stats, sample, pools, .. } = found.head;
        trials[0].expander.sample = Some(sample.into());
        for trial in trials.iter_mut().take(if plan.is_shared { 1 } else { pools }) {
            match load_pool(trial, &mut found.pools) {
                Err(error) if error.kind() == io::ErrorKind::OutOfMemory => {
                    return Ok(Err(Reason::MaxMemory));
                }
                loaded => loaded.map_err(|error| self.file.failure(error))?,
            }
        }
        let (name, states) = (self.file.name.display(), counted(stats.states, "state"));
        self.notes.push(format!("resumed from the checkpoint {name}, which had {states}"));
        Ok(Ok(identity))
    }

    pub fn is_due(&self) -> bool {
        !self.file.is_busy() && self.interval.is_over(self.budget.used())
    }

    /// Saves the trials, which are between two turns or suspended, if they can be. A failure is
    /// noted, and costs neither the search nor the last checkpoint. Says whether it tried.
    pub fn save(&mut self, model: &dyn Model, trials: &mut [Trial]) -> bool {
        self.wait();
        let (began, is_possible) =
            (Instant::now(), self.identity.is_some() && can_be_saved(trials));
        if is_possible {
            self.write(model, trials).unwrap_or_else(|error| self.note_failure(&error));
        }
        self.interval.restart(began, self.budget.used());
        is_possible
    }

    /// Saves a search that will not go on in this call, unless that has been done.
    pub fn save_last(&mut self, model: &dyn Model, trials: &mut [Trial]) {
        if !std::mem::replace(&mut self.has_stopped, true) {
            if can_be_saved(trials) {
                self.identity.iter_mut().for_each(|identity| identity.note_stop(model));
            }
            self.is_complete = self.save(model, trials) && self.wait();
        }
    }

    fn write(&mut self, model: &dyn Model, trials: &mut [Trial]) -> io::Result<()> {
        let mut samples = trials.iter().flat_map(|trial| trial.expander.sample.as_deref());
        let mut sample = samples.next().cloned().unwrap_or_default();
        samples.for_each(|other| sample.merge(other));
        let is_foreign = trials[0].expander.caller.declaration.is_foreign;
        if let Some(offset) = is_foreign.then(|| sample.find_address()).flatten() {
            return Err(io::Error::other(holds_address(offset)));
        }
        let size = if trials[0].expander.plan.is_shared { trials.len() } else { 1 };
        let stats = Stats::total(trials.iter().map(|trial| trial.stats));
        let identity = self.identity.as_mut().ok_or(io::ErrorKind::Unsupported)?;
        let unlisted = |_| io::Error::other("the files that the model read could not be listed");
        identity.note_files(model, None).map_err(unlisted)?;
        let tables = trials[0].expander.caller.save_tables()?;
        self.saving = stats.states;
        self.file.write(|out| {
            write_value(out, identity)?;
            write_value(out, &Head { stats, tables, sample, pools: trials.len() / size })?;
            trials.chunks_mut(size).try_for_each(|pool| save_pool(pool, out))
        })
    }

    /// Says whether a checkpoint was on its way, and has arrived.
    fn wait(&mut self) -> bool {
        let Some(ending) = self.file.wait() else { return false };
        match &ending {
            Ok(()) => self.saved = Some(self.saving),
            Err(error) => self.note_failure(error),
        }
        ending.is_ok()
    }

    fn note_failure(&mut self, error: &io::Error) {
        let earlier = self.failures.as_ref().map_or(0, |failures| failures.0);
        self.failures = Some((earlier + 1, error.to_string()));
    }

    /// Deletes the file of a search that has no work left, and returns the notes for the result.
    pub fn close(mut self, reason: Option<Reason>) -> Vec<String> {
        let (mut notes, name) = (std::mem::take(&mut self.notes), self.file.name.clone());
        let name = name.display();
        if let Some((count, why)) = &self.failures {
            let times = counted(*count, "time");
            notes.push(format!("saving the checkpoint {name} failed {times}: {why}"));
        }
        if !reason.is_some_and(Reason::leaves_work) {
            let failure = self.file.remove().err();
            notes.extend(
                failure.map(|why| format!("the checkpoint {name} could not be deleted: {why}")),
            );
            return notes;
        }
        notes.push(match self.saved.map(|states| counted(states, "state")) {
            _ if self.is_complete => {
                format!("saved in the checkpoint {name}, from which the same call goes on")
            }
            Some(states) => {
                format!("not saved where it stopped, so the checkpoint {name} still has {states}")
            }
            None => format!("not saved where it stopped, so there is no checkpoint {name}"),
        });
        notes
    }
}

/// How the model's answers about the sample have changed, if they have.
fn find_change(head: &Head, is_opaque: bool, trial: &mut Trial) -> Result<Option<String>, Reason> {
    let (caller, plan) = (&mut trial.expander.caller, &trial.expander.plan);
    let most = if is_opaque { u64::MAX } else { head.stats.expansions / EXPANSIONS_FOR_A_WITNESS };
    let time = Duration::from_secs_f64(head.stats.seconds * VERIFYING.1).max(VERIFYING.0);
    let limits = (most.try_into().unwrap_or(usize::MAX), time);
    match head.sample.find_change(caller, plan, limits, &mut plan.options.untimed_stop()) {
        Ok(state) => Ok(state.map(|state| {
            let text = caller.description(state).unwrap_or_default();
            format!("its steps or properties have changed in the state {}", brief(&text))
        })),
        Err(Fault::Failed(error)) => Ok(Some(format!("in a saved state, {}", error.message))),
        Err(Fault::Stopped(reason)) => Err(reason),
    }
}
