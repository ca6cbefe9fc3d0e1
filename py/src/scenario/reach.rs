//! Works out what an instruction is about to touch.

use std::sync::LazyLock;

use pyo3::prelude::*;
use pyo3::types::{
    PyBool, PyCFunction, PyDict, PyFloat, PyInt, PyList, PyString, PyWeakrefMethods, PyWeakrefProxy,
};
use pyo3::{ffi, intern};

use super::baton::{Locked, Run};
use super::history::Access;
use super::objects::{BUFFERS, CLASSES, FILES, LIFETIMES, NATURES, Nature, referents};
use super::site::{Kind, Origin, Site, key_of};

/// C code that is given a container may read all that is in it. This many objects are followed.
pub const MAX_REACHED: usize = 10_000;

/// What any use of a file touches. It can see that another has died, and so been flushed.
pub const FILE_ACCESSES: [Access; 2] = [
    Access { object: FILES, key: None, writes: true },
    Access { object: LIFETIMES, key: None, writes: false },
];

/// The keys of the attributes that say when a file was changed.
static FILE_TIMES: LazyLock<[u64; 4]> =
    LazyLock::new(|| ["st_mtime", "st_ctime", "st_mtime_ns", "st_ctime_ns"].map(key_of));

/// What a call does. `tiebreak._models.scenario.effects.Effect` has the same.
pub mod effect {
    /// It is Python code that reports for itself, or touches nothing.
    pub const NONE: u8 = 0;
    // 1 is for a call that reads only the top of its operands.
    pub const READS: u8 = 2;
    /// It changes its first operand, and keeps the others without a look.
    pub const STORES: u8 = 3;
    /// It changes its first operand, and reads the others.
    pub const UPDATES: u8 = 4;
    pub const CHANGES_ALL: u8 = 5;
    pub const GETS_ITEM: u8 = 6;
    pub const GETS_ATTRIBUTE: u8 = 7;
    pub const SETS_ATTRIBUTE: u8 = 8;
    pub const USES_FILES: u8 = 9;
    /// Each function of this code must be prepared by itself.
    pub const UNPREPARED: u8 = 10;
    /// It reads its operands in the order in which a loop would.
    pub const ITERATES: u8 = 11;
    pub const GETS_DICT: u8 = 12;
    /// Like `ITERATES`, but it may keep an operand, so no function among them is replaced.
    pub const COPIES: u8 = 13;
    /// Like `READS`, but it also follows attributes.
    pub const READS_ALL: u8 = 14;
    pub const FOLLOWS_WEAK_REFERENCE: u8 = 15;
}

pub type Object<'py> = Bound<'py, PyAny>;

/// Collects the accesses of one instruction.
pub struct Reach<'a, 'r, 'py> {
    run: &'a Run,
    state: &'a mut Locked<'r>,
    py: Python<'py>,
    pub accesses: Vec<Access>,
    reached: usize,
    /// Whether C code may read the attributes of the instances that it comes to, and follow those.
    reads_attributes: bool,
    follows_attributes: bool,
}

impl<'a, 'r, 'py> Reach<'a, 'r, 'py> {
    pub fn new(run: &'a Run, state: &'a mut Locked<'r>, py: Python<'py>) -> Self {
        Self {
            run,
            state,
            py,
            accesses: Vec::new(),
            reached: 0,
            reads_attributes: false,
            follows_attributes: false,
        }
    }

    pub fn nature(&mut self, object: &Object<'py>) -> PyResult<Nature> {
        let (address, natures) = (object.get_type_ptr().addr(), &mut self.state.knowledge.natures);
        if let Some(known) = natures.get(&address) {
            return Ok(known.1);
        }
        let class = object.get_type().into_any();
        let number: usize =
            self.run.runtime.call_method1(self.py, "nature", (&class,))?.extract(self.py)?;
        Ok(natures.entry(address).or_insert((class.unbind(), NATURES[number])).1)
    }

    fn add(&mut self, object: &Object<'py>, key: Option<u64>, writes: bool) -> u32 {
        let object = self.state.objects.number(object);
        self.accesses.push(Access { object, key, writes });
        object
    }

    /// Touches what an object holds, and reads `depth` levels of what that holds.
    pub fn touch(&mut self, object: &Object<'py>, writes: bool, depth: u32) -> PyResult<()> {
        self.reached += 1;
        let nature = self.nature(object)?;
        let depth = match nature {
            Nature::Tuple => depth,
            Nature::View => depth + 1,
            Nature::Iterator => (self.add(object, None, true), depth + 1).1,
            Nature::Opaque => return self.opaque(object),
            Nature::File => return self.file(object),
            Nature::Atom if is_callable_in_c(object) => return self.method(object),
            Nature::Buffer => (self.buffer(object, writes)?, 0).1,
            Nature::Instance if self.reads_attributes || is_record_in_c(object) => {
                let number = self.add(object, None, writes && !object.is_callable());
                self.alias_dict(object, number);
                if !self.state.knowledge.class_attributes.is_empty() {
                    self.accesses.push(Access { object: CLASSES, key: None, writes: false });
                }
                // All of the program can be reached through a function.
                let is_followed = self.follows_attributes && !is_function(object);
                if is_followed || is_record_in_c(object) { depth } else { 0 }
            }
            _ if nature.is_container() => (self.add(object, None, writes), depth).1,
            _ => 0,
        };
        // What the only thread reads cannot race.
        if depth == 0 || self.reached >= MAX_REACHED || self.state.execution.threads.len() == 1 {
            return Ok(());
        }
        let mut held = referents(object, MAX_REACHED);
        held.retain(|inner| !inner.is(object.get_type()));
        let applies_c = nature == Nature::Iterator && held.iter().any(is_callable_in_c);
        self.reads_attributes |= applies_c;
        for inner in held {
            match self.nature(&inner)? {
                // A container's own iterators are not advanced.
                Nature::Iterator | Nature::Opaque | Nature::File | Nature::Atom
                    if nature.is_container() || nature == Nature::Instance => {}
                // `zip` and `map` keep their iterators in a tuple.
                Nature::Tuple
                    if nature == Nature::Iterator && inner.len().is_ok_and(|len| len <= 16) =>
                {
                    self.touch(&inner, false, depth + u32::from(applies_c))?
                }
                _ => self.touch(&inner, false, depth - 1 + u32::from(applies_c))?,
            }
        }
        Ok(())
    }

    fn buffer(&mut self, object: &Object<'py>, writes: bool) -> PyResult<()> {
        self.accesses.push(Access { object: BUFFERS, key: None, writes });
        let whole = self
            .run
            .runtime
            .bind(self.py)
            .call_method1(intern!(self.py, "large_array"), (object,))?;
        self.use_without_gil(&whole, writes);
        Ok(())
    }

    /// Does nothing for `None`.
    fn use_without_gil(&mut self, object: &Object<'py>, writes: bool) {
        if !object.is_none() {
            let number = self.add(object, None, writes);
            self.note_without_gil(number);
        }
    }

    fn note_without_gil(&mut self, number: u32) {
        let known = &mut self.state.execution.used_without_gil;
        known.extend((!known.contains(&number)).then_some(number));
    }

    /// A call that writes the items of a container to a file releases the GIL between them.
    fn note_streaming(&mut self) -> PyResult<()> {
        let has_files = self.accesses.iter().any(|own| own.object == FILES);
        if !has_files || self.state.execution.threads.len() == 1 {
            return Ok(());
        }
        let (mut has_items, mut shared) = (false, Vec::new());
        for Access { object: number, key, .. } in self.accesses.clone() {
            if let Some(object) = self.state.objects.get(self.py, number).filter(|_| key.is_none())
            {
                let nature = self.nature(&object)?;
                has_items |= nature.is_container();
                shared.extend((nature.is_container() || nature == Nature::File).then_some(number));
            }
        }
        shared.into_iter().filter(|_| has_items).for_each(|own| self.note_without_gil(own));
        Ok(())
    }

    /// It may work through a method of another object, as a CSV writer does.
    fn opaque(&mut self, object: &Object<'py>) -> PyResult<()> {
        self.add(object, None, true);
        for method in referents(object, 16).iter().filter(|own| own.is_instance_of::<PyCFunction>())
        {
            let owner = method.getattr(intern!(self.py, "__self__"))?;
            match self.nature(&owner)? {
                Nature::Opaque => _ = self.add(&owner, None, true),
                Nature::File => self.file(&owner)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// A file that dies is flushed, which other threads can see.
    fn file(&mut self, object: &Object<'py>) -> PyResult<()> {
        self.add(object, None, true);
        self.use_files();
        let runtime = self.run.runtime.bind(self.py);
        self.use_without_gil(
            &runtime.call_method1(intern!(self.py, "watch_file"), (object,))?,
            true,
        );
        Ok(())
    }

    fn use_files(&mut self) {
        self.accesses.extend(FILE_ACCESSES);
    }

    /// C code may call a method that it is given, as in `map(table.get, keys)`.
    fn method(&mut self, method: &Object<'py>) -> PyResult<()> {
        let Some(owner) = method.getattr_opt(intern!(self.py, "__self__"))? else { return Ok(()) };
        let name = method.getattr(intern!(self.py, "__name__"))?.to_string();
        let only_reads = matches!(&*name, "get" | "__getitem__" | "__contains__" | "count");
        if owner.is_callable() { Ok(()) } else { self.touch(&owner, !only_reads, 0) }
    }

    /// The items of an object's `__dict__` are its attributes.
    fn alias_dict(&mut self, object: &Object<'py>, number: u32) {
        // SAFETY: the thread is attached, and the call gives a new reference or raises.
        let dict = unsafe {
            let dict = ffi::PyObject_GenericGetDict(object.as_ptr(), std::ptr::null_mut());
            Bound::from_owned_ptr_or_err(self.py, dict)
        };
        dict.iter().for_each(|dict| self.state.objects.alias(dict, number));
    }

    fn attribute(&mut self, object: &Object<'py>, key: u64, writes: bool) -> PyResult<()> {
        let (nature, turns) = (self.nature(object)?, self.state.staleness.turns);
        let knowledge = &mut self.state.knowledge;
        if nature == Nature::Class && writes && !knowledge.class_attributes.contains(&key) {
            knowledge.class_attributes.push(key);
            knowledge.discoveries += 1;
        }
        if (nature == Nature::Class || !writes) && knowledge.class_attributes.contains(&key) {
            self.accesses.push(Access { object: CLASSES, key: Some(key), writes });
        }
        match nature {
            Nature::Module => {
                _ = self.add(&object.getattr(intern!(self.py, "__dict__"))?, Some(key), writes)
            }
            Nature::Opaque | Nature::File => _ = self.add(object, None, writes),
            Nature::Tuple if FILE_TIMES.contains(&key) => {
                self.run.runtime.call_method1(self.py, "note_file_time", (object,))?;
            }
            Nature::Class => self.run.prepare_class(object, self.state)?,
            _ if nature == Nature::Instance || nature.is_container() && has_attributes(object) => {
                let number = self.add(object, Some(key), writes);
                self.state.objects.note_read(number, turns + 1);
                if key == key_of("__dict__") {
                    self.alias_dict(object, number);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// An item that is there can be read and replaced without a conflict with other items.
    fn item(&mut self, container: &Object<'py>, key: &Object<'py>, writes: bool) -> PyResult<()> {
        let index =
            key.is_exact_instance_of::<PyInt>().then(|| key.extract::<u32>().ok()).flatten();
        let text = key.cast_exact::<PyString>().ok().and_then(|text| text.to_str().ok());
        let known = index.map(u64::from).or(text.map(key_of));
        let own = match (container.cast_exact::<PyDict>(), container.cast_exact::<PyList>()) {
            (Ok(dict), _) if known.is_some() && (!writes || dict.contains(key)?) => known,
            (_, Ok(list)) => index.filter(|&at| (at as usize) < list.len()).map(u64::from),
            _ => None,
        };
        if own.is_some() {
            self.add(container, own, writes);
            return Ok(());
        }
        // A defaultdict adds the key that it lacks.
        let may_add = self.nature(container)? == Nature::Dict
            && !container.is_exact_instance_of::<PyDict>()
            && (container.hasattr(intern!(self.py, "default_factory"))?);
        self.touch(key, false, 0)?;
        self.touch(container, writes || may_add, 0)
    }

    fn call(&mut self, effect: u8, operands: &[Object<'py>]) -> PyResult<()> {
        let name = || operands.get(1).and_then(|name| name.cast::<PyString>().ok()?.to_str().ok());
        match (effect, operands, name()) {
            (effect::GETS_ITEM, [container, key, ..], _) => {
                return self.item(container, key, false);
            }
            (effect::GETS_ATTRIBUTE | effect::SETS_ATTRIBUTE, [object, ..], Some(name)) => {
                return self.attribute(object, key_of(name), effect == effect::SETS_ATTRIBUTE);
            }
            (effect::GETS_DICT, [object], _) => {
                return self.attribute(object, key_of("__dict__"), false);
            }
            (effect::FOLLOWS_WEAK_REFERENCE, ..) => {
                self.accesses.push(Access { object: LIFETIMES, key: None, writes: false });
                return Ok(());
            }
            (effect::USES_FILES, ..) => self.use_files(),
            _ => {}
        }
        // A key such as `attrgetter("size")` looks inside the items with no hook.
        let applies_c = matches!(effect, effect::ITERATES | effect::COPIES | effect::UPDATES)
            && operands.iter().any(is_callable_in_c);
        let is_deep =
            applies_c || matches!(effect, effect::READS | effect::READS_ALL | effect::CHANGES_ALL);
        self.reads_attributes = is_deep;
        self.follows_attributes = is_deep && effect != effect::READS;
        for (at, operand) in operands.iter().enumerate() {
            let changes = effect == effect::CHANGES_ALL
                || effect == effect::USES_FILES && self.nature(operand)? == Nature::Buffer
                || at == 0 && matches!(effect, effect::STORES | effect::UPDATES);
            match effect {
                effect::STORES if at > 0 => {}
                _ if is_deep => self.touch(operand, changes, 8)?,
                effect::ITERATES | effect::COPIES => self.touch(operand, false, 1)?,
                effect::USES_FILES => self.touch(operand, changes, 1)?,
                _ => self.touch(operand, changes, 0)?,
            }
        }
        Ok(())
    }

    pub fn instruction(
        &mut self,
        site: &Site,
        effect: u8,
        operands: &[Object<'py>],
    ) -> PyResult<()> {
        let behind = behind_proxies(operands);
        if behind.is_some() {
            self.call(effect::FOLLOWS_WEAK_REFERENCE, &[])?;
        }
        let operands = behind.as_deref().unwrap_or(operands);
        let globals = || {
            // SAFETY: the thread is attached, and the call gives a borrowed reference or null.
            unsafe { Bound::from_borrowed_ptr_or_err(self.py, ffi::PyEval_GetGlobals()) }
        };
        match (site.kind, operands) {
            (Kind::GetAttribute | Kind::SetAttribute, [object]) => {
                self.attribute(object, site.key, site.kind == Kind::SetAttribute)?;
            }
            (Kind::SetAttribute, [_, object]) => self.attribute(object, site.key, true)?,
            (Kind::GetGlobal | Kind::SetGlobal, _) => {
                let globals = globals()?;
                self.add(&globals, Some(site.key), site.kind == Kind::SetGlobal);
            }
            (Kind::GetCell | Kind::SetCell, [.., cell]) => {
                _ = self.add(cell, None, site.kind == Kind::SetCell)
            }
            (Kind::GetItem, [container, key]) => self.item(container, key, false)?,
            (Kind::SetItem, [_, container, key]) => self.item(container, key, true)?,
            (Kind::SetItem, [_, container, _, _]) => self.touch(container, true, 0)?,
            (Kind::Contains, [key, container])
                if matches!(self.nature(container)?, Nature::Dict | Nature::Set) =>
            {
                self.item(container, key, false)?;
            }
            (Kind::Read | Kind::Compare | Kind::Contains, _) => {
                operands.iter().try_for_each(|own| self.touch(own, false, 8))?
            }
            (Kind::Test | Kind::Next | Kind::With | Kind::Unpack | Kind::Delegate, _) => {
                operands.iter().try_for_each(|own| self.touch(own, false, 0))?;
            }
            (Kind::Iterate, [operand]) if self.nature(operand)? != Nature::Iterator => {
                self.touch(operand, false, 0)?
            }
            (Kind::Match, [subject, ..]) => {
                self.reads_attributes = true;
                self.touch(subject, false, 0)?
            }
            (Kind::Update, _) => self.call(effect::UPDATES, operands)?,
            (Kind::Call, _) => {
                self.call(effect, operands)?;
                self.note_streaming()?
            }
            _ => {}
        }
        Ok(())
    }

    /// A hash of what a condition can see of a value, and the value itself if it is a small number.
    pub fn sight(&mut self, value: &Object<'py>, origin: Origin) -> PyResult<(u64, Option<i64>)> {
        let number = match self.nature(value)? {
            _ if value.is_exact_instance_of::<PyBool>()
                || value.is_exact_instance_of::<PyInt>() =>
            {
                match value.extract() {
                    Ok(number) => Some(number),
                    Err(_) => return Ok((value.hash()? as u64, None)),
                }
            }
            // Those of the standard library are times, which never repeat.
            _ if value.is_exact_instance_of::<PyFloat>() && origin >= Origin::Synchronization => {
                None
            }
            Nature::Reading if origin < Origin::Synchronization => {
                return Ok((value.hash().unwrap_or(0) as u64, None));
            }
            Nature::Atom if is_builtin(value) => {
                return Ok((value.hash().unwrap_or(0) as u64, None));
            }
            nature if nature.is_container() && is_builtin(value) => {
                value.len().ok().map(|len| len as i64)
            }
            _ => None,
        };
        Ok((number.unwrap_or(-1) as u64, number))
    }
}

/// The operands with each proxy's object in its place, if there is a proxy among them.
fn behind_proxies<'py>(operands: &[Object<'py>]) -> Option<Vec<Object<'py>>> {
    let behind = |own: &Object<'py>| own.cast::<PyWeakrefProxy>().ok()?.upgrade();
    let has_proxy = operands.iter().any(|own| own.is_instance_of::<PyWeakrefProxy>());
    has_proxy.then(|| operands.iter().map(|own| behind(own).unwrap_or(own.clone())).collect())
}

/// Whether its type has no Python code, which hashing or measuring it might run.
pub fn is_builtin(value: &Object<'_>) -> bool {
    // SAFETY: the type is live.
    let flags = unsafe { ffi::PyType_GetFlags(value.get_type_ptr()) };
    flags & ffi::Py_TPFLAGS_HEAPTYPE == 0 || flags & ffi::Py_TPFLAGS_IMMUTABLETYPE != 0
}

fn is_function(value: &Object<'_>) -> bool {
    value.is_callable()
        && value.get_type().name().is_ok_and(|own| own == "function" || own == "method")
}

pub fn is_callable_in_c(value: &Object<'_>) -> bool {
    value.is_callable() && !is_function(value)
}

/// As a `SimpleNamespace` is, whose `==` and `repr` read its attributes with no hooks.
fn is_record_in_c(instance: &Object<'_>) -> bool {
    is_builtin(instance) && !instance.is_callable()
}

fn has_attributes(container: &Object<'_>) -> bool {
    !is_builtin(container)
}
