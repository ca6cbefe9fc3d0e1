//! Says what a step has read and changed, why it failed, or what it waits for.

use super::lines::{line, position, routine, source, thread_name};
use super::view::View;
use crate::llvm::code::address::{self, Address};
use crate::llvm::code::{NOWHERE, demangled};
use crate::llvm::machine::{Access, AccessKind, Ending, Failure, Outcome};
use crate::llvm::state::{CHUNK, Part};

const MAX_CHANGES: usize = 12;

fn abridged(mut texts: Vec<String>) -> Vec<String> {
    if texts.len() > MAX_CHANGES {
        texts.splice(MAX_CHANGES.., [format!("and {} more", texts.len() - MAX_CHANGES)]);
    }
    texts
}

fn prints(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| format!("prints {}", serde_json::Value::from(text)))
}

impl View<'_, '_> {
    /// The values that these accesses read, unless the step has changed them.
    fn reads<'a>(
        &self,
        accesses: impl Iterator<Item = &'a Access>,
        changed: &[String],
    ) -> Vec<String> {
        let mut texts = Vec::new();
        for access in accesses.filter(|it| {
            it.kind == AccessKind::Read && self.is_users(address::object_of(it.address))
        }) {
            let (object, start) =
                (address::object_of(access.address), address::offset_of(access.address) as u64);
            for scalar in self.scalars(object, start..start + u64::from(access.len)) {
                let name = self.name(object, &scalar.path);
                let text = format!("(read {name})={}", self.value(object, &scalar));
                if !texts.contains(&text)
                    && !changed
                        .iter()
                        .any(|it| it.strip_prefix(&name).is_some_and(|it| it.starts_with('=')))
                {
                    texts.push(text);
                }
            }
        }
        abridged(texts)
    }

    fn differences(&self, after: &Self) -> Vec<String> {
        let mut keys = Vec::from_iter(
            self.state
                .0
                .iter()
                .chain(&after.state.0)
                .filter(|it| matches!(it.1.part, Part::Chunk(_)))
                .map(|it| it.0),
        );
        keys.retain(|&key| self.state.get(key) != after.state.get(key));
        keys.sort_unstable();
        keys.dedup();
        let mut texts = Vec::new();
        for keys in keys.chunk_by(|&a, &b| address::object_of(a) == address::object_of(b)) {
            let object = address::object_of(keys[0]);
            match (self.is_users(object), after.is_users(object)) {
                (true, false) if !address::is_on_stack(object) => {
                    texts.push(format!("frees {}", self.name(object, "")))
                }
                (false, true) => {
                    let value = after
                        .whole(object)
                        .map(|it| it.to_string())
                        .filter(|it| it.contains(char::is_alphanumeric));
                    texts.extend(value.map(|value| format!("{}={value}", after.name(object, ""))));
                }
                (true, true) => {
                    let starts = keys.iter().map(|&key| address::offset_of(key) as u64);
                    for scalar in
                        starts.flat_map(|start| after.scalars(object, start..start + CHUNK))
                    {
                        if self.differs(after, object, &scalar) {
                            texts.push(format!(
                                "{}={}",
                                after.name(object, &scalar.path),
                                after.value(object, &scalar)
                            ));
                        }
                    }
                }
                _ => {}
            }
        }
        texts.dedup();
        abridged(texts)
    }

    fn thread_changes(&self, after: &Self) -> Vec<String> {
        let mut texts = Vec::new();
        for (number, _, thread) in after.state.threads() {
            if self.state.get(number.into()).is_none() {
                let pointers = thread.frames.iter().flat_map(|frame| &frame.registers);
                let mut functions = pointers.filter_map(|it| {
                    self.program.functions.get(address::function_at(it.bits as u64)?)
                });
                let entry = functions
                    .find(|it| it.is_users)
                    .map(|it| format!(" in {}", demangled(&it.name)));
                texts.push(format!("starts {}{}", thread_name(number), entry.unwrap_or_default()));
            }
        }
        let gone = self
            .state
            .threads()
            .filter(|it| it.2.result.is_some() && after.state.get(it.0.into()).is_none());
        texts.extend(
            gone.filter(|_| after.state.threads().next().is_some())
                .map(|it| format!("joins {}", thread_name(it.0))),
        );
        texts
    }

    /// What several steps from this state to `after` have done.
    pub fn changes(&self, after: &Self, printed: &str) -> String {
        let all = self.differences(after).into_iter().chain(abridged(self.thread_changes(after)));
        Vec::from_iter(all.chain(prints(printed))).join(", ")
    }

    /// What a step from this state to `after` has done.
    pub fn effects(&self, region: &[Access], outcome: &Outcome, after: &Self) -> String {
        let changes = self.differences(after);
        let (reads, wakes) = (
            self.reads(region.iter().chain(&outcome.atomic), &changes),
            outcome.is_spurious.then(|| "wakes spuriously".into()),
        );
        let all = wakes.into_iter().chain(reads).chain(changes).chain(self.thread_changes(after));
        Vec::from_iter(all.chain(prints(&outcome.printed))).join(", ")
    }

    pub fn failure(&self, region: &[Access], outcome: &Outcome, why: &str) -> String {
        let is_assertion = matches!(outcome.ending, Ending::Failed(Failure::Assertion, _));
        let within =
            routine(self.program, outcome).filter(|_| !is_assertion).map(|name| format!("{name} "));
        // Memory that the step itself has written is not what it was in this state.
        let is_as_read = |read: &&Access| {
            region
                .iter()
                .chain(&outcome.atomic)
                .all(|it| it.kind == AccessKind::Read || it.address != read.address)
        };
        let reads = self.reads(
            region
                .iter()
                .chain(&outcome.atomic)
                .filter(|it| it.place == outcome.place)
                .filter(is_as_read),
            &[],
        );
        // The state after these writes is never shown, so the failure would seem to have no cause.
        let mut writes = region.iter().filter(|it| {
            it.kind == AccessKind::Write
                && ![outcome.place, NOWHERE].contains(&it.place)
                && self.is_users(address::object_of(it.address))
        });
        let cause = writes
            .next_back()
            .filter(|_| reads.is_empty())
            .map(|it| format!("after `{}`", line(self.program, it.place)));
        Vec::from_iter(
            [within.unwrap_or_default() + why]
                .into_iter()
                .chain(reads)
                .chain(cause)
                .chain(prints(&outcome.printed)),
        )
        .join(", ")
    }

    pub fn race(&self, access: &Access, rival: u32, other: &Access) -> String {
        let verb = |it: &Access| if it.kind == AccessKind::Read { "reads" } else { "writes" };
        let (name, atomically) = (
            self.name_at(access.address, access.len.into()),
            if other.is_atomic { " atomically" } else { "" },
        );
        let statement = (line(self.program, other.place) != source(self.program, other.place))
            .then(|| format!(", in `{}`", line(self.program, other.place)));
        let place = position(self.program, other.place) + &statement.unwrap_or_default();
        format!(
            "{} {name}, while {} {} it{atomically}{place}",
            verb(access),
            thread_name(rival),
            verb(other)
        )
    }

    pub fn wait(&self, outcome: &Outcome, object: Address, holder: Option<u32>) -> String {
        let what = match (object, holder.map(thread_name)) {
            (0, holder) => holder.unwrap_or("another thread".into()),
            (_, holder) => {
                let name = if self.header(address::object_of(object)).is_some() {
                    self.name_at(object, 1)
                } else {
                    "an object that it has to itself".into()
                };
                name + &holder.map(|it| format!(", which {it} holds")).unwrap_or_default()
            }
        };
        let statement =
            (outcome.place != NOWHERE).then(|| format!("`{}` ", line(self.program, outcome.place)));
        format!("{}(waits for {what})", statement.unwrap_or_default())
    }
}
