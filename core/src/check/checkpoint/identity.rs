//! Tells a checkpoint of this search from one of another model or other options.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::base::{Addresses, Fault, StopToken, brief, digest_of_code, guard, hash_of};
use crate::model::{Caller, Declaration, Model, STEPS_ALWAYS_ALLOWED};
use crate::plan::Plan;

type Facts = BTreeMap<String, String>;

#[derive(Serialize, Deserialize)]
pub(super) struct Identity {
    pub seed: u64,
    options: Facts,
    declared: Facts,
    initial_states: u64,
    /// The model's fingerprint when the search first began, when it was last resumed, and when it
    /// stopped. They differ if callbacks keep a cache or a count, which a new process starts without.
    fingerprints: [u64; 3],
    /// A digest of each file that the callbacks have read.
    files: Facts,
    /// Whether the callbacks may depend on data that the fingerprint does not cover.
    pub is_opaque: bool,
}

/// What stands in the way of saving a model at all.
pub(super) fn holds_address(offset: usize) -> String {
    format!(
        "byte {offset} of a state holds an address, which would mean nothing to the process that \
         resumes the search: keep the data, or an index, in the state itself"
    )
}

fn fingerprint(model: &dyn Model) -> Result<Option<u64>, Fault> {
    let bytes =
        guard(|| model.fingerprint()).map_err(|fault| fault.by("taking the fingerprint"))?;
    Ok(bytes.as_deref().map(hash_of))
}

fn running_program() -> u64 {
    static DIGEST: LazyLock<u64> =
        LazyLock::new(|| digest_of_code(&[running_program as fn() -> u64 as usize]));
    *DIGEST
}

fn declared(declaration: &Declaration) -> Facts {
    let Declaration { name, parameters, state_len, properties, heuristics, actions, .. } =
        declaration;
    let memos = heuristics.iter().map(|heuristic| heuristic.memo_len);
    let own = [
        ("its name", name.clone()),
        ("the size of a state", state_len.map_or("variable".into(), |len| len.to_string())),
        (
            "the list of properties",
            properties.iter().map(|each| format!("{} ({})", each.name, each.kind)).join(", "),
        ),
        (
            "the temporal properties",
            declaration.claims().map(|claim| claim.1.to_string()).join("; "),
        ),
        (
            "the list of fairness classes",
            declaration.fairness_classes.iter().map(|each| format!("{each:?}")).join(", "),
        ),
        ("the list of heuristics", heuristics.iter().map(|each| &each.name).join(", ")),
        ("the size of their memos", memos.format(", ").to_string()),
        ("the number of actions", actions.len().to_string()),
    ];
    let parameters =
        parameters.iter().map(|(name, value)| (format!("the parameter {name}"), value.clone()));
    own.map(|(name, value)| (name.into(), value))
        .into_iter()
        .filter(|fact: &(_, String)| !fact.1.is_empty())
        .chain(parameters)
        .collect()
}

fn changes(old: &Facts, new: &Facts) -> Option<String> {
    let shown = |value: Option<&String>| match value.filter(|value| !value.is_empty()) {
        Some(value) => brief(value),
        None => "unset".into(),
    };
    let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let changed = names.into_iter().filter(|&name| old.get(name) != new.get(name));
    let change =
        |name| format!("{name} was {} and is {}", shown(old.get(name)), shown(new.get(name)));
    Some(changed.map(change).join("; ")).filter(|changes| !changes.is_empty())
}

impl Identity {
    /// The inner error is the offset of an address in an initial state.
    pub fn of(
        model: &dyn Model,
        plan: &Plan,
        caller: &mut Caller,
        stop: &StopToken,
    ) -> Result<Result<Self, usize>, Fault> {
        let own = fingerprint(model)?;
        let most = plan.options.max_states.unwrap_or(u64::MAX).max(STEPS_ALWAYS_ALLOWED);
        let mut batch = caller.new_batch(most.try_into().unwrap_or(usize::MAX), stop);
        batch.begin(false);
        caller.initial_states(&mut batch)?;
        let is_foreign = caller.declaration.is_foreign;
        let address = || Addresses::default().offsets(batch.state(0)).into_iter().next();
        if let Some(offset) = is_foreign.then(address).flatten() {
            return Ok(Err(offset));
        }
        let hashes = batch.current().map(|position| hash_of(batch.state(position)));
        Ok(Ok(Self {
            seed: plan.seed,
            options: plan.lasting_options(),
            declared: declared(caller.declaration),
            initial_states: hashes.fold(0, u64::wrapping_add),
            fingerprints: [own.unwrap_or_else(running_program); 3],
            files: Facts::new(),
            is_opaque: own.is_none() || is_foreign,
        }))
    }

    /// Notes the files that the callbacks have read, here or in the search that is resumed.
    pub fn note_files(&mut self, model: &dyn Model, resumed: Option<&Self>) -> Result<(), Fault> {
        let earlier = resumed.unwrap_or(self).files.keys().map(String::as_str).collect_vec();
        self.files = guard(|| model.files_read(&earlier))
            .map_err(|fault| fault.by("listing the files that were read"))?;
        Ok(())
    }

    /// Becomes the identity of a search that goes on from `saved`, or says why it cannot.
    pub fn succeed(&mut self, saved: &Self) -> Result<(), String> {
        let is_known = saved.fingerprints.contains(&self.fingerprints[0]);
        let edited = saved.files.iter().find(|(name, old)| self.files.get(*name) != Some(old));
        let other_model = changes(&saved.declared, &self.declared)
            .or((saved.initial_states != self.initial_states)
                .then(|| "its initial states differ".into()))
            .or((!is_known).then(|| "its code or data have changed".into()))
            .or(edited.map(|(name, _)| format!("{name:?} is not what it read then")));
        if let Some(how) = other_model {
            return Err(format!("is of another model: {how}"));
        } else if let Some(how) = changes(&saved.options, &self.options) {
            return Err(format!("was made with other options: {how}"));
        }
        self.fingerprints[0] = saved.fingerprints[0];
        Ok(())
    }

    /// Notes what the callbacks have made of the model by the time that the search stops.
    pub fn note_stop(&mut self, model: &dyn Model) {
        if let Ok(Some(now)) = fingerprint(model) {
            self.fingerprints[2] = now;
        }
    }
}
