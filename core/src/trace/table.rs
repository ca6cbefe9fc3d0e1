//! A trace as rows and columns, for both text and HTML. No text here has a control character.

use std::ops::Range;

use super::{Trace, TraceStep, brief, changes, printable};
use crate::PropertyKind;

/// In a trace that is too long to show, a thread's run of more steps than this is folded.
const LONGEST_RUN: usize = 8;

/// How many steps stay at each end of a folded run.
const KEPT: usize = 2;

pub(super) struct Row {
    /// Empty for a fold.
    pub number: String,
    /// Its thread's place in [`Table::threads`].
    pub column: Option<usize>,
    pub label: String,
    pub source: String,
    pub changes: String,
    pub fails: bool,
}

pub(super) struct Table {
    /// The threads that move, unless none is named.
    pub threads: Vec<String>,
    pub start: String,
    pub rows: Vec<Row>,
    /// The last state of a deadlock, since changes alone do not say who is stuck where.
    pub stuck: Option<String>,
}

impl Trace {
    /// The steps to show, alone or folded, in at most `max_rows` rows and a fold.
    fn stretches(&self, max_rows: usize) -> Vec<Range<usize>> {
        let (mut stretches, mut start) = (Vec::new(), 0);
        for run in self.0.steps.chunk_by(|a, b| a.thread() == b.thread() && a.thread().is_some()) {
            let (end, single) = (start + run.len(), |index| index..index + 1);
            if self.len() > max_rows && run.len() > LONGEST_RUN {
                stretches.extend((start..start + KEPT).map(single));
                stretches.push(start + KEPT..end - KEPT);
                start = end - KEPT;
            }
            stretches.extend((start..end).map(single));
            start = end;
        }
        if stretches.len() > max_rows + 1 {
            let middle = max_rows / 2..stretches.len() - max_rows.div_ceil(2);
            let steps = stretches[middle.start].start..stretches[middle.end - 1].end;
            stretches.splice(middle, [steps]);
        }
        stretches
    }

    fn thread_name(&self, thread: u32) -> String {
        self.0.threads.get(thread as usize).cloned().unwrap_or_else(|| format!("thread {thread}"))
    }

    pub(super) fn table(&self, max_rows: usize) -> Table {
        let stretches = self.stretches(max_rows);
        let mut threads: Vec<_> =
            stretches.iter().filter_map(|steps| self.0.steps[steps.start].thread()).collect();
        threads.sort_unstable();
        threads.dedup();
        let row = |steps: Range<usize>| {
            let (first, last) = (self.step_at(steps.start), self.step_at(steps.end - 1));
            let thread = first.thread.filter(|_| {
                self.0.steps[steps.clone()].iter().all(|step| step.thread() == first.thread)
            });
            let (column, fails) = (
                thread.and_then(|thread| threads.binary_search(&thread).ok()),
                last.state.is_none(),
            );
            let changes = brief(&self.effect_of(steps.clone()));
            if steps.len() > 1 {
                let label = format!("... {} steps ...", steps.len());
                return Row {
                    number: String::new(),
                    column,
                    label,
                    source: String::new(),
                    changes,
                    fails,
                };
            }
            let own = thread.and_then(|thread| {
                first.label.strip_prefix(&format!("{}: ", self.thread_name(thread)))
            });
            let [label, source] =
                [own.unwrap_or(first.label), first.source.unwrap_or("")].map(brief);
            Row { number: steps.end.to_string(), column, label, source, changes, fails }
        };
        let is_deadlock = self.property().is_some_and(|p| p.kind == PropertyKind::Deadlock);
        Table {
            rows: stretches.into_iter().map(row).collect(),
            threads: threads.iter().map(|&thread| printable(&self.thread_name(thread))).collect(),
            start: brief(self.initial().description),
            stuck: (is_deadlock && !self.is_empty())
                .then(|| brief(self.state(self.len()).description)),
        }
    }

    fn effect_of(&self, steps: Range<usize>) -> String {
        let property = self.property().map_or("", |property| &property.name);
        match self.step_at(steps.end - 1) {
            TraceStep { state: Some(_), changes: Some(changes), .. } if steps.len() == 1 => {
                changes.into()
            }
            TraceStep { state: Some(state), .. } => {
                changes::between(self.state(steps.start).description, state.description)
            }
            TraceStep { changes: Some(cause), .. } if !cause.is_empty() => {
                format!("fails: {property}: {cause}")
            }
            TraceStep { .. } => format!("fails: {property}"),
        }
    }
}
