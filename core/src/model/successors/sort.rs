//! Puts one parent's steps in an order that does not depend on the model's.

use super::{Step, Successors};
use crate::Reason;

impl Successors {
    /// Appends the parent's steps again in order, then removes the first copy.
    pub(super) fn sort_current(&mut self) -> Result<(), Reason> {
        let tie = |step: Step| (step.thread, step.cost.to_bits());
        self.failing.sort_unstable_by(|a, b| {
            (&a.label, &a.property, tie(a.step)).cmp(&(&b.label, &b.property, tie(b.step)))
        });
        let old = self.current();
        if old.len() < 2 {
            return Ok(());
        }
        let old_bytes = self.span(old.start).start..self.bytes.len();
        let mut order = Vec::new();
        order.try_reserve_exact(old.len()).map_err(|_| Reason::MaxMemory)?;
        order.extend(old.clone().map(|position| (position, self.span(position))));
        let key =
            |position| (self.label_at(position), self.state(position), tie(self.step(position)));
        order.sort_unstable_by_key(|&(position, _)| key(position));

        self.lease.reserve(&mut self.bytes, old_bytes.len())?;
        self.lease.reserve(&mut self.steps, old.len())?;
        self.lease.reserve(&mut self.labels, 2 * old.len())?;
        self.labels.resize(old.len(), String::new());
        for (new_position, (position, span)) in old.clone().zip(order) {
            self.bytes.extend_from_within(span);
            self.steps.push(self.steps[position]);
            let label = std::mem::take(&mut self.labels[position - old.start]);
            self.labels.push(label);
            if let Some(end) = self.ends.get_mut(new_position) {
                *end = self.bytes.len() - old_bytes.len();
            }
        }
        self.bytes.drain(old_bytes);
        self.labels.drain(..old.len());
        self.steps.drain(old);
        Ok(())
    }
}
