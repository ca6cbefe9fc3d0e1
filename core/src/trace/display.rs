//! A trace as text for people.

use std::fmt;

use super::{Trace, TraceStep};
use crate::PropertyKind;

/// One line for each step. With a precision, as in `{:.20}`, only that many steps are shown, half
/// from each end. Control characters in the model's texts are escaped.
impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = f.precision().unwrap_or(usize::MAX).min(self.len());
        let hidden = shown / 2..self.len() - shown.div_ceil(2);
        let visible = || (0..hidden.start).chain(hidden.end..self.len());
        let name = |index| match self.step_at(index) {
            TraceStep { thread: Some(thread), source: None, label, .. } => {
                format!("[{thread}] {}", printable(label))
            }
            TraceStep { label, .. } => printable(label),
        };
        let source = |index| self.step_at(index).source.map(|text| printable(text) + "  ");
        let widest = |column: &dyn Fn(usize) -> String| {
            visible().map(|index| column(index).chars().count()).max().unwrap_or(0)
        };
        let digits = self.len().to_string().len();
        let sources = widest(&|index| source(index).unwrap_or_default());
        let names = widest(&name).clamp(5, if sources == 0 { 48 } else { 72 });

        let start = if sources == 0 { format!("{:names$}", "start") } else { "start".into() };
        write!(f, "{:>digits$}  {start}  {}", 0, brief(self.initial().description))?;
        for index in visible() {
            if index == hidden.end && !hidden.is_empty() {
                write!(f, "\n{:digits$}  ... {} steps ...", "", hidden.len())?;
            }
            let (source, result) = (source(index).unwrap_or_default(), self.result_of(index));
            let line = format!("{source:sources$}{:names$}  {}", name(index), printable(&result));
            write!(f, "\n{:>digits$}  {}", index + 1, line.trim_end())?;
        }
        // Steps that show only their changes would leave the reader to work out who is stuck where.
        let is_deadlock = self.property().is_some_and(|p| p.kind == PropertyKind::Deadlock);
        match self.steps().next_back().filter(|last| is_deadlock && last.changes.is_some()) {
            Some(TraceStep { state: Some(state), .. }) => {
                write!(f, "\n{:digits$}  stuck  {}", "", brief(state.description))
            }
            _ => Ok(()),
        }
    }
}

impl Trace {
    fn result_of(&self, index: usize) -> String {
        let property = self.property().map_or("", |property| &property.name);
        match self.step_at(index) {
            TraceStep { state: Some(state), changes, .. } => {
                changes.unwrap_or(state.description).into()
            }
            TraceStep { changes: Some(cause), .. } if !cause.is_empty() => {
                format!("fails: {property}: {cause}")
            }
            TraceStep { .. } => format!("fails: {property}"),
        }
    }
}

fn brief(description: &str) -> String {
    const MAX_LEN: usize = 4000;
    match description.char_indices().nth(MAX_LEN) {
        Some((end, _)) => printable(&description[..end]) + "...",
        None => printable(description),
    }
}

pub(super) fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character.is_control() {
            true => safe.extend(character.escape_debug()),
            false => safe.push(character),
        }
    }
    safe
}
