//! One run of a user's function: what it has read of the state, and what it has written.
//!
//! The state becomes Python objects only as far as the function asks for it. Each piece that it has
//! reached is a `Part`. Until a part has an object, reads of it go to its value, and writes are
//! noted beside that. To make its object is to read all of it.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::definition::Shared;
use super::objects::Objects;
use super::patch::{Edit, Patch, Patcher};
use super::paths::{Access, Missing, Paths, Question, ROOT, len_of, slot};
use super::value::{Value, flag, tag};
use crate::codec::{Occurrence, sharing};

enum Child {
    Part(usize),
    Assigned(Py<PyAny>),
}

struct Part {
    path: u32,
    /// What it was when the run began.
    value: Value,
    object: Option<Py<PyAny>>,
    children: Vec<(Access, Child)>,
    /// The members that were added to a set or discarded from it, in order.
    edits: Vec<Edit>,
}

/// What an access gives.
pub enum Reached<'py> {
    Part(usize),
    Object(Bound<'py, PyAny>),
}

/// The state cannot be a tree.
struct NoTree;

/// Its buffers are kept from one run to the next. The methods that give `Missing::Untracked`,
/// `None` or `false` have done nothing, and leave the access to the part's object.
pub struct Run {
    pub objects: Objects,
    pub paths: Paths,
    pub patcher: Patcher,
    /// The variables of one state, or of two.
    pub state: Vec<Value>,
    pub reads: Vec<(u64, u64)>,
    /// Tells this run from the worker's earlier ones, which last read each slot at these times.
    time: u64,
    last_reads: Vec<u64>,
    /// The first holds the variables.
    parts: Vec<Part>,
}

impl Run {
    pub fn new(shared: Arc<Shared>) -> Self {
        let (paths, patcher, state, reads, time, last_reads, parts) = Default::default();
        Self {
            objects: Objects::new(shared),
            paths,
            patcher,
            state,
            reads,
            time,
            last_reads,
            parts,
        }
    }

    pub fn begin(&mut self, py: Python<'_>) -> PyResult<()> {
        self.time += 1;
        self.reads.clear();
        self.parts.clear();
        self.add_part(ROOT, self.state[0]);
        let width = self.objects.shared.width();
        for (first, state) in (0..).step_by(width).zip(self.state.chunks(width)) {
            if state[0].tag == tag::OPAQUE {
                let objects = self.objects.dict_of(py, state)?.values();
                let assigned = objects.iter().map(|object| Child::Assigned(object.unbind()));
                self.parts[0].children.extend((first..).map(Access::Variable).zip(assigned));
            }
        }
        Ok(())
    }

    fn add_part(&mut self, path: u32, value: Value) -> usize {
        let (object, children, edits) = Default::default();
        self.parts.push(Part { path, value, object, children, edits });
        self.parts.len() - 1
    }

    fn ask(&mut self, path: u32, question: Question) {
        let slot = slot(path, question);
        if self.last_reads.len() <= slot as usize {
            self.last_reads.resize(slot as usize + 1, 0);
        }
        if std::mem::replace(&mut self.last_reads[slot as usize], self.time) != self.time {
            self.reads.push((slot, self.paths.answer(slot, &self.state)));
        }
    }

    /// The value of a part that has no object yet. The caller may use only what `question` covers.
    fn read(&mut self, part: usize, question: Question) -> Option<Value> {
        let Part { path, value, object: None, .. } = self.parts[part] else { return None };
        self.ask(path, question);
        Some(value)
    }

    /// Whether it is a set or a dict of this kind, whose keys can be read and written alone.
    pub fn is_keyed(&mut self, part: usize, tag: u8) -> bool {
        self.read(part, Question::Kind)
            .is_some_and(|value| value.tag == tag && value.has_plain_keys)
    }

    fn look_up(
        &mut self,
        part: usize,
        access: Access,
        question: Question,
    ) -> Result<(u32, Value), Missing> {
        let path = self.paths.extend(self.parts[part].path, access);
        if !matches!(access, Access::Variable(_)) {
            self.ask(path, question);
        }
        self.paths.resolve(path, &self.state).map(|value| (path, value))
    }

    fn child(&self, part: usize, access: Access) -> Option<&Child> {
        self.parts[part].children.iter().find(|child| child.0 == access).map(|child| &child.1)
    }

    fn is_written(&self, part: usize) -> bool {
        let Part { children, edits, .. } = &self.parts[part];
        !edits.is_empty() || children.iter().any(|child| matches!(child.1, Child::Assigned(_)))
    }

    /// Reads a variable, an item or a field. It stays a part only if it `may_be_part`.
    pub fn get<'py>(
        &mut self,
        py: Python<'py>,
        part: usize,
        access: Access,
        may_be_part: bool,
    ) -> PyResult<Result<Reached<'py>, Missing>> {
        if self.parts[part].object.is_some() {
            return Ok(Err(Missing::Untracked));
        }
        let child = match self.child(part, access) {
            Some(Child::Assigned(object)) => {
                return Ok(Ok(Reached::Object(object.bind(py).clone())));
            }
            Some(&Child::Part(child)) => child,
            None => {
                let question = if may_be_part { Question::Exists } else { Question::Value };
                let child = match self.look_up(part, access, question) {
                    Ok((path, value)) => self.add_part(path, value),
                    Err(missing) => return Ok(Err(missing)),
                };
                self.parts[part].children.push((access, Child::Part(child)));
                child
            }
        };
        Ok(Ok(match may_be_part && self.parts[child].object.is_none() {
            true => Reached::Part(child),
            false => Reached::Object(self.object(py, child)?),
        }))
    }

    /// Assigns to a variable, an item or a field.
    pub fn set(&mut self, part: usize, access: Access, object: &Bound<'_, PyAny>) -> bool {
        let is_tracked = matches!(access, Access::Variable(_))
            || self.read(part, Question::Kind).is_some_and(|value| match (access, value.tag) {
                (Access::Item(..), tag::DICT) => value.has_plain_keys,
                _ if value.tag == tag::LIST || value.has_flag(flag::SETTABLE) => {
                    self.child(part, access).is_some()
                        || self.look_up(part, access, Question::Exists).is_ok()
                }
                _ => false,
            });
        if is_tracked {
            let (children, new) = (&mut self.parts[part].children, object.clone().unbind());
            match children.iter_mut().find(|child| child.0 == access) {
                Some(child) => child.1 = Child::Assigned(new),
                None => children.push((access, Child::Assigned(new))),
            }
        }
        is_tracked
    }

    pub fn contains(&mut self, part: usize, key: Value) -> Option<bool> {
        let Part { object: None, value, children, edits, .. } = &self.parts[part] else {
            return None;
        };
        let edited = edits.iter().rev().find_map(|&edit| match edit {
            Edit::Add(member) | Edit::Discard(member) if member == key => {
                Some(edit == Edit::Add(key))
            }
            _ => None,
        });
        // An assignment has read the kind.
        let is_assigned = |child: &(Access, Child)| matches!(child, (Access::Item(own, _), Child::Assigned(_)) if *own == key);
        if edited.is_some() || children.iter().any(is_assigned) && value.tag == tag::DICT {
            return edited.or(Some(true));
        }
        match self.look_up(part, Access::Member(key), Question::Exists) {
            Err(Missing::Untracked) => None,
            found => Some(found.is_ok()),
        }
    }

    /// Adds to a set or discards from it.
    pub fn edit(&mut self, part: usize, edit: Edit) -> bool {
        let is_tracked = self.is_keyed(part, tag::SET);
        self.parts[part].edits.extend(is_tracked.then_some(edit));
        is_tracked
    }

    pub fn len(&mut self, part: usize) -> Option<usize> {
        if self.is_written(part) { None } else { self.read(part, Question::Len).and_then(len_of) }
    }

    /// The path of a set or dict whose keys can be listed without Python.
    pub fn path_of_keys(&mut self, part: usize) -> Option<u32> {
        let is_keyed =
            [tag::SET, tag::FROZENSET, tag::DICT].iter().any(|&tag| self.is_keyed(part, tag));
        (is_keyed && !self.is_written(part)).then_some(self.parts[part].path)
    }

    /// The part's real object, with all that has been written to it.
    pub fn object<'py>(&mut self, py: Python<'py>, part: usize) -> PyResult<Bound<'py, PyAny>> {
        self.read(part, Question::Value);
        self.build(py, part)
    }

    fn build<'py>(&mut self, py: Python<'py>, part: usize) -> PyResult<Bound<'py, PyAny>> {
        let Part { value, object, children, edits, .. } = &mut self.parts[part];
        if let Some(object) = object {
            return Ok(object.bind(py).clone());
        }
        let (value, children, edits) = (*value, std::mem::take(children), std::mem::take(edits));
        // The function may hold the object of a child already, and that must be the one inside.
        let mut given = Vec::new();
        for (access, child) in children.iter().filter(|_| !value.is_immutable) {
            if let Child::Part(child) = *child {
                given.push((access.position(value), self.build(py, child)?));
            }
        }
        let object = match given.is_empty() {
            true => self.objects.object_of(py, value)?,
            false => self.objects.assemble(py, value, value.tag, |at| {
                given.iter().find(|own| own.0 == Ok(at)).map(|own| own.1.clone())
            })?,
        };
        for (access, child) in children {
            match (access, child) {
                (Access::Item(key, _), Child::Assigned(new)) => {
                    object.set_item(self.objects.object_of(py, key)?, new)?;
                }
                (Access::Field(name), Child::Assigned(new)) => {
                    object.setattr(self.objects.object_of(py, name)?.str()?, new)?;
                }
                _ => {}
            }
        }
        for edit in edits {
            if let Edit::Add(member) | Edit::Discard(member) = edit {
                let method = if edit == Edit::Add(member) { "add" } else { "discard" };
                object.call_method1(method, (self.objects.object_of(py, member)?,))?;
            }
        }
        self.parts[part].object = Some(object.clone().unbind());
        Ok(object)
    }

    /// The objects of the state whose first variable has this number, by name.
    pub fn variables<'py>(&mut self, py: Python<'py>, first: u32) -> PyResult<Bound<'py, PyDict>> {
        let (dict, shared) = (PyDict::new(py), self.objects.shared.clone());
        for (name, at) in shared.definition.variables.iter().zip(first..) {
            if let Ok(Reached::Object(object)) = self.get(py, 0, Access::Variable(at), false)? {
                dict.set_item(name, object)?;
            }
        }
        Ok(dict)
    }

    /// The patch for each variable of the first state that the run may have changed.
    pub fn writes(&mut self, py: Python<'_>) -> PyResult<Box<[(u32, Patch)]>> {
        let mut occurrences = Vec::new();
        if let Ok(edits) = self.edits_in(py, 0, 0, &mut occurrences)?
            && (occurrences.len() < 2 || sharing(py, &mut occurrences)?.is_none())
        {
            let of_variable = |edit| match edit {
                Edit::At(Access::Variable(at), patch) => Some((at, patch)),
                _ => None,
            };
            return Ok(edits.into_iter().filter_map(of_variable).collect());
        }
        let variables = self.variables(py, 0)?;
        let whole = Patch::Replace(self.objects.opaque(&variables)?);
        Ok((0..variables.len() as u32).map(|at| (at, whole)).collect())
    }

    /// Those of a part that has no object, and whose children lie `depth` containers deep.
    fn edits_in<'py>(
        &mut self,
        py: Python<'py>,
        part: usize,
        depth: usize,
        occurrences: &mut Vec<Occurrence<'py>>,
    ) -> PyResult<Result<Vec<Edit>, NoTree>> {
        let mut edits = self.parts[part].edits.clone();
        for at in 0..self.parts[part].children.len() {
            let (access, child) = &self.parts[part].children[at];
            let access = *access;
            let (object, old) = match *child {
                Child::Assigned(ref object) => (object, None),
                Child::Part(child) => match &self.parts[child] {
                    Part { value, .. } if value.is_immutable => continue,
                    Part { object: Some(object), value, .. } => (object, Some(*value)),
                    Part { object: None, .. } => {
                        match self.edits_in(py, child, depth + 1, occurrences)? {
                            Ok(inner) if inner.is_empty() => {}
                            Ok(inner) => edits.push(Edit::At(access, self.patcher.patch_of(inner))),
                            no_tree => return Ok(no_tree),
                        }
                        continue;
                    }
                },
            };
            match self.objects.value_of(object.bind(py), depth, occurrences)? {
                None => return Ok(Err(NoTree)),
                Some(new) if Some(new) == old => {}
                Some(new) => edits.push(Edit::At(access, Patch::Replace(new))),
            }
        }
        let is_too_deep = |edit: &Edit| matches!(*edit, Edit::Add(key) | Edit::At(Access::Item(key, _), _) if !key.fits_at(depth));
        Ok(if edits.iter().any(is_too_deep) { Err(NoTree) } else { Ok(edits) })
    }

    /// The variables after these writes.
    pub fn after(&self, writes: &[(u32, Patch)]) -> Vec<Value> {
        let (mut next, values) = (self.state.clone(), &self.objects.shared.values);
        for &(at, patch) in writes {
            next[at as usize] = self.patcher.apply(patch, self.state[at as usize], values);
        }
        next
    }

    pub fn bytes(&self) -> usize {
        self.objects.bytes
            + self.paths.bytes()
            + self.patcher.bytes()
            + 8 * self.last_reads.capacity()
    }
}
