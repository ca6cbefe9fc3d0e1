//! States and steps in the program's own words.

use std::fmt::{self, Display};

use tiebreak::Annotation;

use crate::interpreter::{Attempt, Ending};
use crate::prepared::{EdgeId, Prepared};
use crate::program::{Rendezvous, Target};

/// What a variable holds, or where a thread is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Value<'p> {
    /// A scalar.
    Integer(i64),
    /// An array's elements.
    Array(Vec<i64>),
    /// A thread's location, and the locations that its open calls return to, outermost first.
    #[allow(missing_docs)]
    Thread { location: &'p str, stack: Vec<&'p str> },
}

impl Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => write!(f, "{value}"),
            Self::Array(values) => write!(f, "{values:?}"),
            Self::Thread { location, stack } => {
                stack.iter().try_for_each(|resume| write!(f, "{resume}/"))?;
                f.write_str(location)
            }
        }
    }
}

impl Prepared {
    fn location_name(&self, thread: usize, location: usize) -> &str {
        self.program.threads[thread].locations.get(location).map_or("?", |at| &at.name)
    }

    fn thread_value(&self, state: &[u8], thread: usize) -> Value<'_> {
        let control = self.layout.threads[thread];
        let depth = (control.depth.get(state, 0) as usize).min(control.stack.len);
        let resume = |index| self.location_name(thread, control.stack.get(state, index) as usize);
        let location = self.location_name(thread, self.location(state, thread));
        Value::Thread { location, stack: (0..depth).map(resume).collect() }
    }

    /// Every thread, and then every variable that is not hidden.
    pub fn values<'p>(&'p self, state: &[u8]) -> impl Iterator<Item = (&'p str, Value<'p>)> {
        let threads = (self.program.threads.iter().enumerate())
            .map(|(index, thread)| (&*thread.name, self.thread_value(state, index)));
        let shown = self.program.variables.iter().enumerate().filter(|(_, v)| !v.hidden);
        threads.chain(shown.map(move |(index, variable)| {
            let element = |at| self.value(state, index, at);
            let value = match variable.is_array {
                true => Value::Array((0..variable.initial.len()).map(element).collect()),
                false => Value::Integer(element(0)),
            };
            (&*variable.name, value)
        }))
    }

    pub fn describe(&self, state: &[u8]) -> String {
        let values = self.values(state).map(|(name, value)| format!("{name}={value}"));
        values.collect::<Vec<_>>().join(", ")
    }

    /// Has no line numbers, so that a saved trace survives an edit of the source.
    pub fn label(&self, attempt: &Attempt) -> String {
        let arrow = |id: EdgeId| {
            let to = match (&attempt.ending, self.edge(id).target) {
                (Ending::Reached(next), _) if attempt.receiver.is_none() => {
                    self.location_name(id.thread, self.location(next, id.thread))
                }
                (_, Target::Goto(to) | Target::Call { entry: to, .. }) => {
                    self.location_name(id.thread, to)
                }
                (_, Target::Return) => "return",
            };
            let from = self.location_name(id.thread, id.location);
            format!("{}: {from} -> {to}", self.program.threads[id.thread].name)
        };
        match (attempt.receiver, &self.edge(attempt.first).sync) {
            (Some(receiver), Some(Rendezvous::Send { channel, .. })) => {
                let channel = &self.program.channels[*channel].name;
                format!("{}, {channel} to {}", arrow(attempt.first), arrow(receiver))
            }
            _ => arrow(attempt.first),
        }
    }

    pub fn annotate(&self, before: &[u8], attempt: &Attempt) -> Annotation {
        let line = |id| {
            let position = self.edge(id).position;
            format!("{}:{}", self.program.files[position.file], position.line)
        };
        let movers = || [attempt.first].into_iter().chain(attempt.receiver);
        match attempt.ending {
            Ending::Reached(after) => {
                let changes =
                    self.changes(before, after, |thread| movers().any(|id| id.thread == thread));
                Annotation::new(movers().map(line).collect::<Vec<_>>().join(", "), changes)
            }
            Ending::Failed { failure, at } => {
                Annotation::new(line(at), failure.explain(&self.program))
            }
            Ending::Disabled => Annotation::default(),
        }
    }

    /// The values that differ, but for the threads that the label names.
    fn changes(&self, before: &[u8], after: &[u8], is_named: impl Fn(usize) -> bool) -> String {
        let mut changes = Vec::new();
        for (index, ((name, old), (_, new))) in
            self.values(before).zip(self.values(after)).enumerate()
        {
            match (old, new) {
                (Value::Array(old), Value::Array(new)) => {
                    let changed = (0..new.len()).filter(|&at| old[at] != new[at]);
                    changes.extend(changed.map(|at| format!("{name}[{at}]={}", new[at])));
                }
                (_, Value::Thread { .. }) if is_named(index) => {}
                (old, new) if old != new => changes.push(format!("{name}={new}")),
                _ => {}
            }
        }
        changes.join(", ")
    }
}
