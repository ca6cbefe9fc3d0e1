//! States from all through a search, with what the model said about them. They are asked about
//! again before a proof, and by a resumed search, to notice a change that no fingerprint shows.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::base::{Account, Addresses, Fault, Reason, StopToken, combine, try_copy};
use crate::model::{Caller, Successors};
use crate::plan::Plan;

/// When it has this many states or bytes, it drops every other state and doubles its gap.
const MAX_STATES: usize = 4096;
const MAX_BYTES: usize = 4 << 20;

#[derive(Clone, Serialize, Deserialize)]
struct Witness {
    state: Vec<u8>,
    steps: usize,
    digest: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Sample {
    witnesses: Vec<Witness>,
    bytes: usize,
    /// How many expansions it passes over between two witnesses, and until the next.
    gap: u64,
    left: u64,
}

/// A digest of the steps in `batch`, whatever their order, and of whether a dead end is final.
fn digest(
    caller: &mut Caller,
    plan: &Plan,
    state: &[u8],
    batch: &Successors,
) -> Result<u64, Fault> {
    let mut digest = batch.marks().fold(1, u64::wrapping_add);
    for &property in plan.deadlock_properties.iter().filter(|_| batch.is_dead_end()) {
        digest = combine(digest, u64::from(caller.holds(property, state)?) << 32);
    }
    Ok(digest)
}

impl Sample {
    #[inline(always)]
    pub fn is_due(&mut self) -> bool {
        let is_due = self.left == 0;
        self.left = if is_due { self.gap } else { self.left - 1 };
        is_due
    }

    /// `batch` has just been given the steps from `state`, which violates no invariant.
    #[cold]
    pub fn add(
        &mut self,
        caller: &mut Caller,
        plan: &Plan,
        state: &[u8],
        batch: &Successors,
    ) -> Result<(), Fault> {
        let (digest, steps) =
            (digest(caller, plan, state, batch)?, batch.current().len() + batch.failing().len());
        self.witnesses.push(Witness { state: try_copy(state)?, steps, digest });
        self.bytes += state.len();
        self.thin();
        Ok(())
    }

    pub fn merge(&mut self, other: &Self) {
        self.witnesses.extend_from_slice(&other.witnesses);
        self.bytes += other.bytes;
        self.thin();
    }

    fn thin(&mut self) {
        while self.witnesses.len() > MAX_STATES
            || self.bytes > MAX_BYTES && self.witnesses.len() > 1
        {
            self.witnesses = std::mem::take(&mut self.witnesses).into_iter().step_by(2).collect();
            self.bytes = self.witnesses.iter().map(|witness| witness.state.len()).sum();
            self.gap = self.gap.saturating_mul(2) | 1;
        }
    }

    /// The offset at which some state holds an address in this process.
    pub fn find_address(&self) -> Option<usize> {
        let (addresses, stride) = (Addresses::default(), self.witnesses.len() / 256 + 1);
        let mut some = self.witnesses.iter().step_by(stride);
        some.find_map(|witness| addresses.offsets(&witness.state).first().copied())
    }

    /// A state about which the model now says something else. It looks at `most` states, but after
    /// a few of them only for as long as `time` allows.
    pub fn find_change(
        &self,
        caller: &mut Caller,
        plan: &Plan,
        (most, time): (usize, Duration),
        stop: &mut StopToken,
    ) -> Result<Option<&[u8]>, Fault> {
        const FEW: usize = 16;
        let (began, len) = (Instant::now(), self.witnesses.len());
        let mut batch = Successors::new(caller.declaration.state_len, stop, &Account::unlimited());
        // Any start of this order is spread evenly. The latest is first, as it is the likeliest to
        // rely on what the old process had built up, such as a table of interned values.
        let mut ages = Vec::from_iter(0..len);
        ages.sort_unstable_by_key(|age| age.reverse_bits());
        for (done, age) in ages.into_iter().take(most.max(FEW)).enumerate() {
            if done >= FEW && began.elapsed() > time {
                break;
            }
            stop.poll()?;
            let Witness { state, steps, digest: earlier } = &self.witnesses[len - 1 - age];
            for &property in &plan.state_properties {
                if caller.violates(property, state)? {
                    return Ok(Some(state));
                }
            }
            batch.truncate(0);
            batch.limit_to_repeating(*steps);
            batch.begin(false);
            let is_same = match caller.successors(state, &mut batch) {
                Err(Fault::Stopped(Reason::MaxStates)) => false,
                ending => ending.and_then(|()| digest(caller, plan, state, &batch))? == *earlier,
            };
            if !is_same {
                return Ok(Some(state));
            }
        }
        Ok(None)
    }
}
