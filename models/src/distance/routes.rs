//! Control-flow distances within one thread, in steps.

use std::collections::VecDeque;

use super::FAR;
use crate::program::{Role, Target, Thread};

/// From each location, the fewest steps to `goal`. A call counts as one step or is entered, and a
/// return leads nowhere, since the thread's stack says where it goes.
pub(super) fn steps_to(thread: &Thread, goal: usize) -> Vec<i64> {
    let mut sources = vec![Vec::new(); thread.locations.len()];
    for (from, location) in thread.locations.iter().enumerate() {
        let starts_step = !location.kind.continues();
        if let Role::Unstarted { entry } = location.role {
            sources[entry].push((from, true));
        }
        for edge in &location.edges {
            match edge.target {
                Target::Goto(to) => sources[to].push((from, starts_step)),
                Target::Call { entry, resume } => {
                    sources[entry].push((from, starts_step));
                    sources[resume].push((from, true));
                }
                Target::Return => {}
            }
        }
    }
    let (mut steps, mut queue) = (vec![FAR; sources.len()], VecDeque::from([(goal, 0)]));
    while let Some((at, distance)) = queue.pop_front() {
        if distance < steps[at] {
            steps[at] = distance;
            for &(from, is_step) in &sources[at] {
                match is_step {
                    true => queue.push_back((from, distance + 1)),
                    false => queue.push_front((from, distance)),
                }
            }
        }
    }
    // A thread can be left at a location that continues a step, and must then take one more.
    (0..).zip(steps).map(|(at, steps)| steps.max((at != goal).into())).collect()
}
