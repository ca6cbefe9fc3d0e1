//! A step in the cache. The little that most states need of it lies in the leaf itself.

use super::races::{Footprint, Outline};
use crate::llvm::code::PlaceId;
use crate::llvm::machine::{Ending, Outcome, Turn};
use crate::llvm::state::{Changes, Frame, Interned, Key, Part, Thread, Write, key};

pub(super) struct Leaf<'m> {
    pub outline: Outline,
    pub summary: Summary<'m>,
    /// Whether its thread may come to an earlier instruction, as it does somewhere on every cycle.
    pub jumps_back: bool,
    pub details: Box<(Turn<'m>, Footprint)>,
}

pub(super) enum Summary<'m> {
    /// It only waits, perhaps for one thread.
    Blocked {
        holder: Option<u32>,
        is_join: bool,
    },
    /// It has one successor, which the first so many of these writes make.
    Replaces(PlaceId, u8, [(Key, Write<'m>); 3]),
    Other,
}

fn summary<'m>(Outcome { ending, place, is_spurious, .. }: &Outcome<'m>) -> Option<Summary<'m>> {
    match ending {
        _ if *is_spurious => None,
        &Ending::Blocked { holder, object } => {
            Some(Summary::Blocked { holder, is_join: object == 0 })
        }
        Ending::Reached(Changes { writes, freed, ends_threads: false })
            if freed.is_empty() && writes.len() <= 3 =>
        {
            let mut all = [*writes.first()?; 3];
            all[..writes.len()].copy_from_slice(writes);
            let summary = Summary::Replaces(*place, writes.len() as u8, all);
            all.iter().all(|write| write.0 != key::FREED).then_some(summary)
        }
        _ => None,
    }
}

fn jumps_back(outcome: &Outcome, number: u32, before: &Thread) -> bool {
    let Ending::Reached(changes) = &outcome.ending else { return false };
    let place = |frame: &Frame| (frame.function, frame.position);
    let goes_forward = |(key, write): &(Key, Write)| match write {
        _ if *key != Key::from(number) => false,
        Write::Whole(Some(Interned { part: Part::Thread(after), .. })) => {
            after.frames.is_empty()
                || after.frames.iter().map(place).gt(before.frames.iter().map(place))
        }
        _ => true,
    };
    !(outcome.is_spurious || changes.ends_threads || changes.writes.iter().any(goes_forward))
}

impl<'m> Leaf<'m> {
    pub fn new(turn: Turn<'m>, has_gap: bool, (number, thread): (u32, &Thread)) -> Self {
        let summary =
            if let ([only], false) = (&turn.outcomes[..], has_gap) { summary(only) } else { None };
        let (outline, footprint) = (Outline::of(&turn), Footprint::of(&turn));
        Self {
            outline,
            jumps_back: turn.outcomes.iter().any(|it| jumps_back(it, number, thread)),
            summary: summary.unwrap_or(Summary::Other),
            details: Box::new((turn, footprint)),
        }
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        size_of_val(self)
            + size_of_val(&*self.details)
            + self.details.0.bytes()
            + self.details.1.bytes()
    }
}
