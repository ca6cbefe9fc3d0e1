//! The interpreter, which defines what a program means.
//!
//! It also makes every trace, so compiled code never vouches for itself.

mod evaluate;
mod failure;

use std::ops::ControlFlow;

use evaluate::Stop;
pub(crate) use failure::Failure;

use crate::choices::Choices;
use crate::prepared::{EdgeId, Prepared};
use crate::program::{LocationKind, MAX_STEP_EDGES, Rendezvous, Thread};

/// One try at a step.
pub(crate) struct Attempt<'a> {
    /// The first edge; in a rendezvous, the sender's.
    pub first: EdgeId,
    pub receiver: Option<EdgeId>,
    pub ending: Ending<'a>,
}

pub(crate) enum Ending<'a> {
    Reached(&'a [u8]),
    Failed {
        failure: Failure,
        at: EdgeId,
    },
    /// It was blocked on the way. It is reported so that a visitor can stop a long run of them.
    Disabled,
}

/// How edges ran. If they stopped, it says at which.
type Ran<T = ()> = Result<T, (Stop, EdgeId)>;

fn blame<S: Into<Stop>>(id: EdgeId) -> impl Fn(S) -> (Stop, EdgeId) {
    move |stop| (stop.into(), id)
}

pub(crate) struct Interpreter<'p> {
    code: &'p Prepared,
    next: Vec<u8>,
    choices: Choices,
}

impl<'p> Interpreter<'p> {
    pub fn new(code: &'p Prepared) -> Self {
        Self { code, next: vec![0; code.layout.state_len], choices: Choices::default() }
    }

    /// Whether each thread is at a location where it can stop. Other bytes have no steps.
    pub fn accepts(&self, state: &[u8]) -> bool {
        let stopped = |(index, thread): (usize, &Thread)| {
            let location = thread.locations.get(self.code.location(state, index));
            location.is_some_and(|location| location.kind != LocationKind::Transient)
        };
        state.len() == self.next.len() && self.code.program.threads.iter().enumerate().all(stopped)
    }

    /// Visits the steps from a state that it [`accepts`](Self::accepts), in order.
    pub fn visit_steps<B>(
        &mut self,
        state: &[u8],
        mut visit: impl FnMut(Attempt) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let code = self.code;
        let threads = 0..code.program.threads.len();
        let committed =
            |thread| code.kind(thread, code.location(state, thread)) == LocationKind::Committed;
        let only_committed = code.has_committed_locations && threads.clone().any(committed);
        let may_move = |&thread: &usize| !only_committed || committed(thread);
        // A guard that fails counts as true, and its failure becomes the step's.
        let ready = |id: EdgeId| match code.test(&code.edge(id).guard, state) {
            Ok(holds) => holds.then_some(Ok(())),
            Err(failure) => Some(Err((Stop::Failed(failure), id))),
        };

        let edges = |thread| code.edges_at(thread, code.location(state, thread));
        for first in threads.filter(may_move).flat_map(edges) {
            let channel = match code.edge(first).sync {
                Some(Rendezvous::Receive { .. }) => continue,
                Some(Rendezvous::Send { channel, .. }) => Some(channel),
                None => None,
            };
            let Some(guard) = ready(first) else { continue };
            let Some(channel) = channel else {
                self.choices.clear();
                loop {
                    let result = guard.and_then(|()| self.run(state, first));
                    visit(self.attempt(first, None, result))?;
                    if !self.choices.advance() {
                        break;
                    }
                }
                continue;
            };
            let waiting = |id: &&EdgeId| {
                id.thread != first.thread
                    && id.location == code.location(state, id.thread)
                    && may_move(&id.thread)
            };
            for &receiver in code.receivers[channel].iter().filter(waiting) {
                let result = ready(receiver).map_or(Err((Stop::Disabled, receiver)), |other| {
                    guard.and(other).and_then(|()| self.meet(state, first, receiver))
                });
                visit(self.attempt(first, Some(receiver), result))?;
            }
        }
        ControlFlow::Continue(())
    }

    fn attempt(&self, first: EdgeId, receiver: Option<EdgeId>, result: Ran) -> Attempt<'_> {
        let ending = match result {
            Ok(()) => Ending::Reached(&self.next),
            Err((Stop::Failed(failure), at)) => Ending::Failed { failure, at },
            Err((Stop::Disabled, _)) => Ending::Disabled,
        };
        Attempt { first, receiver, ending }
    }

    /// Runs an enabled edge, and those of the transient locations after it.
    fn run(&mut self, state: &[u8], mut id: EdgeId) -> Ran {
        let locations = &self.code.program.threads[id.thread].locations;
        self.next.copy_from_slice(state);
        for _ in 0..MAX_STEP_EDGES {
            self.take(id)?;
            let location = self.code.location(&self.next, id.thread);
            match locations.get(location).ok_or(Failure::Unreachable).map_err(blame(id))?.kind {
                LocationKind::Transient => id = self.edge_after(id, location)?,
                LocationKind::Resting | LocationKind::Committed => return Ok(()),
            }
        }
        Err(blame(id)(Failure::Endless))
    }

    fn edge_after(&self, last: EdgeId, location: usize) -> Ran<EdgeId> {
        for id in self.code.edges_at(last.thread, location) {
            if self.code.test(&self.code.edge(id).guard, &self.next).map_err(blame(id))? {
                return Ok(id);
            }
        }
        Err((Stop::Disabled, last))
    }

    /// Runs two enabled edges together.
    fn meet(&mut self, state: &[u8], sender: EdgeId, receiver: EdgeId) -> Ran {
        let code = self.code;
        self.next.copy_from_slice(state);
        for (value, place) in code.edge(sender).sent().iter().zip(code.edge(receiver).received()) {
            let value = code.evaluate(value, state).map_err(blame(sender))?;
            let index = code.index(place, state).map_err(blame(receiver))?;
            code.store(&mut self.next, place.variable, index, value).map_err(blame(receiver))?;
        }
        if let Some(variable) = code.conflict(sender, receiver) {
            return Err(blame(sender)(Failure::Conflict { variable }));
        }
        self.take(receiver)?;
        self.take(sender)
    }

    fn take(&mut self, id: EdgeId) -> Ran {
        let edge = self.code.edge(id);
        self.code.take(id.thread, edge, &mut self.next, &mut self.choices).map_err(blame(id))
    }
}
