//! Says whether threads wait for ever. A spurious wake-up does not count as a way out.

use super::leaf::Summary;
use super::schedule::{Runner, Schedule};
use crate::llvm::code::address::Address;
use crate::llvm::machine::{Ending, Outcome};

pub(super) struct Wait<'a> {
    pub outcome: &'a Outcome<'a>,
    pub object: Address,
    pub holder: Option<u32>,
}

impl Schedule<'_> {
    /// What a thread of the planned state waits for, if it can do nothing else.
    pub fn wait_of(&self, runner: &Runner) -> Option<Wait<'_>> {
        let mut waits =
            self.turn(runner).outcomes.iter().filter(|it| !it.is_spurious).map(|outcome| {
                match outcome.ending {
                    Ending::Blocked { object, holder } => Some(Wait { outcome, object, holder }),
                    _ => None,
                }
            });
        let first = waits.next()??;
        waits.try_fold(first, |all, other| {
            Some(Wait { holder: other?.holder.filter(|&it| Some(it) == all.holder), ..all })
        })
    }

    /// `None` if it can move, and `Some(None)` if it waits for no thread in particular.
    #[inline]
    fn awaited_by(&self, runner: &Runner) -> Option<Option<u32>> {
        match self.leaf(runner).summary {
            Summary::Blocked { holder, .. } => Some(holder),
            Summary::Replaces(..) => None,
            Summary::Other => Some(self.wait_of(runner)?.holder),
        }
    }

    /// Whether all threads wait, or some wait for each other in a circle.
    #[inline]
    pub fn is_deadlocked(&self) -> bool {
        let waits = |index: usize| self.awaited_by(&self.runners[index]);
        let holder_of = |&index: &usize| {
            self.runners.binary_search_by_key(&waits(index)??, |it| it.number).ok()
        };
        let count = self.runners.len();
        let is_in_circle =
            |index| std::iter::successors(Some(index), holder_of).nth(count).is_some();
        count > 0 && (0..count).all(|index| waits(index).is_some()) || (0..count).any(is_in_circle)
    }
}
