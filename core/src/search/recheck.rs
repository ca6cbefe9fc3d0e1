//! Asks a model a few of its questions twice, since one that does not repeat makes any verdict
//! worthless. [`audit`](crate::audit) looks much harder.

use std::collections::BTreeSet;

use crate::base::{Account, Addresses, Fault, Random, Reason, StopToken, poison_stack};
use crate::model::{Caller, Model, Successors, find_interference};

/// The gaps between rechecks double from 1 up to this.
const LONGEST_GAP: u32 = 256;

pub(crate) struct Recheck {
    gap: u32,
    /// The expansions until the next.
    left: u32,
    again: Option<Box<Successors>>,
    /// The offsets at which the first states held addresses.
    pointers: BTreeSet<usize>,
    addresses: Addresses,
    /// Whether the same steps have come in another order.
    pub was_reordered: bool,
}

impl Recheck {
    pub fn new() -> Self {
        let (pointers, addresses) = Default::default();
        Self { gap: 1, left: 1, again: None, pointers, addresses, was_reordered: false }
    }

    #[inline(always)]
    pub fn is_due(&mut self) -> bool {
        self.left -= 1;
        self.left == 0
    }

    /// `batch` has just been given the steps from `state`.
    #[cold]
    pub fn run(
        &mut self,
        caller: &mut Caller,
        state: &[u8],
        batch: &Successors,
        properties: &[usize],
        stop: &StopToken,
    ) -> Result<(), Fault> {
        (self.left, self.gap) = (self.gap, (2 * self.gap).min(LONGEST_GAP));
        if caller.declaration.is_foreign && self.left < LONGEST_GAP {
            self.pointers.extend(self.addresses.offsets(state));
        }
        let targets = || self.pointers.iter().map(|&offset| self.addresses.target(state, offset));
        let before: Vec<_> = targets().collect();
        let new_batch =
            || Successors::new(caller.declaration.state_len, stop, &Account::unlimited()).into();
        let again = self.again.get_or_insert_with(new_batch);
        again.truncate(0);
        again.limit_to_repeating(batch.current().len() + batch.failing().len());
        again.begin(false);
        if batch.is_sorted_by_label() {
            again.sort();
        }
        poison_stack::<2048>(self.gap as u8 | 0x41);
        let differs = || {
            Fault::unrepeatable("the successor callback gave other steps when it was asked again")
        };
        match caller.successors(state, again) {
            Err(Fault::Stopped(Reason::MaxStates)) => return Err(differs()),
            ending => ending?,
        }
        // Later bytes may belong to a neighbour. They count only if a step seems to do nothing.
        let seems_idle = || batch.current().any(|at| batch.state(at) == state);
        let is_changed = |now: &Option<Vec<u8>>, before: &Option<Vec<u8>>| {
            now != before
                && (now.as_ref().map(|it| it[0]) != before.as_ref().map(|it| it[0]) || seems_idle())
        };
        if let Some((_, offset)) = targets()
            .zip(before)
            .zip(&self.pointers)
            .find(|((now, before), _)| is_changed(now, before))
        {
            return Err(Fault::broke(format!(
                "the successor callback changed memory that byte {offset} of its state points to, \
                 and other states share that: keep the data in the state itself"
            )));
        }
        if !batch.marks().eq(again.marks()) {
            let sum = |batch: &Successors| batch.marks().fold(0, u64::wrapping_add);
            if sum(batch) != sum(again) {
                return Err(differs());
            }
            self.was_reordered = true;
        }
        for &index in properties {
            if caller.violates(index, state)? != caller.violates(index, state)? {
                let name = &caller.declaration.properties[index].name;
                return Err(Fault::unrepeatable(&format!(
                    "the property {name:?} gave two answers for one state"
                )));
            }
        }
        Ok(())
    }
}

/// Tests the word of a C model that is thread safe, on the states of a short walk, before several
/// workers rely on it.
pub(crate) fn test_thread_safety(
    model: &dyn Model,
    [first, second]: [&mut Caller; 2],
    stop: &StopToken,
) -> Result<(), Fault> {
    const STATES: usize = 24;
    let mut steps = Successors::new(first.declaration.state_len, stop, &Account::unlimited());
    steps.limit_steps(1 << 16);
    let (mut states, mut random) = (Vec::<Vec<u8>>::new(), Random::new(0));
    // The search itself will report a failure, with the path to it. It would stop at a violation,
    // so what lies beyond one need not work.
    let mut walk = || -> Result<(), Fault> {
        while states.len() < STATES {
            steps.truncate(0);
            steps.begin(false);
            states.last().map_or(Ok(()), |last| first.successors(last, &mut steps))?;
            if steps.len() == 0 {
                first.initial_states(&mut steps)?;
            }
            let next = steps.state(random.below(steps.len()));
            for property in 0..first.declaration.properties.len() {
                if !first.declaration.sometimes.contains(&property)
                    && first.violates(property, next)?
                {
                    return Ok(());
                }
            }
            states.push(next.to_vec());
        }
        Ok(())
    };
    model.enter(&mut || _ = walk());
    let states: Vec<_> = states.iter().map(|state| &**state).collect();
    match find_interference(model, [first, second], &states, stop)? {
        None => Ok(()),
        Some(_) => Err(Fault::broke(
            "the model says that it is thread_safe, but its callbacks gave other answers while \
             another thread called them: look for static or shared scratch space, and move it to \
             a context from worker_new, or unset thread_safe",
        )),
    }
}
