//! Numbers the objects that a run touches, and says what touching one means.

use std::ffi::{c_int, c_void};

use foldhash::HashMap;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyType, PyWeakrefMethods, PyWeakrefReference};

/// What the instances of a type are. `tiebreak._models.scenario.natures.Nature` has the same.
#[derive(Clone, Copy, PartialEq)]
pub enum Nature {
    /// It never changes, and holds nothing that does.
    Atom,
    /// It never changes, but what it holds may.
    Tuple,
    /// Only its attributes change, and its methods report for themselves.
    Instance,
    Module,
    Class,
    List,
    Dict,
    Set,
    /// A deque, or another container that is read and written as a whole.
    Container,
    /// It changes as it is read, and reads what it refers to.
    Iterator,
    /// It reads what it refers to, as a dict's keys do.
    View,
    /// It may share its memory with any other of its nature, as arrays do.
    Buffer,
    /// Each thread has its own.
    Local,
    Lock,
    /// C code keeps its state, so any use may change it.
    Opaque,
    /// A time that depends on how long the run has been held up.
    Reading,
    /// Like `Opaque`, but its state is a file, which other objects may have open too.
    File,
}

pub const NATURES: [Nature; 17] = {
    use Nature::*;
    [
        Atom, Tuple, Instance, Module, Class, List, Dict, Set, Container, Iterator, View, Buffer,
        Local, Lock, Opaque, Reading, File,
    ]
};

impl Nature {
    pub fn is_container(self) -> bool {
        matches!(self, Self::List | Self::Dict | Self::Set | Self::Container)
    }
}

/// The numbers of things that are no objects.
pub const BUFFERS: u32 = 0;
pub const FILES: u32 = 1;
/// The attributes of all classes.
pub const CLASSES: u32 = 2;
/// Whether the objects that have weak references are alive.
pub const LIFETIMES: u32 = 3;
const FIRST: u32 = 4;

/// An address must not come to mean another object. A strong reference would delay `__del__`, so it
/// is used only where no weak one can be had.
enum Hold {
    Strong(Py<PyAny>),
    Weak(Py<PyWeakrefReference>),
    /// Python holds it for the time of a collection.
    Lent,
}

struct Entry {
    address: usize,
    hold: Option<Hold>,
    /// When an attribute of it was last read.
    last_read: u64,
}

#[derive(Default)]
pub struct Objects {
    numbers: HashMap<usize, u32>,
    entries: Vec<Entry>,
    strong: Vec<u32>,
    next_sweep: usize,
}

impl Objects {
    pub fn known_number(&self, object: &Bound<'_, PyAny>) -> Option<u32> {
        self.numbers
            .get(&object.as_ptr().addr())
            .copied()
            .filter(|&own| self.is_alive(object.py(), own))
    }

    pub fn number(&mut self, object: &Bound<'_, PyAny>) -> u32 {
        let address = object.as_ptr().addr();
        if let Some(known) = self.known_number(object) {
            return known;
        }
        let weak = supports_weak_references(object)
            .then(|| PyWeakrefReference::new(object).ok())
            .flatten();
        let number = FIRST + self.entries.len() as u32;
        self.strong.extend(weak.is_none().then_some(number));
        let hold = weak
            .map_or_else(|| Hold::Strong(object.clone().unbind()), |own| Hold::Weak(own.unbind()));
        self.entries.push(Entry { address, hold: Some(hold), last_read: 0 });
        self.numbers.insert(address, number);
        number
    }

    pub fn get<'py>(&self, py: Python<'py>, number: u32) -> Option<Bound<'py, PyAny>> {
        match self.entries.get(number.checked_sub(FIRST)? as usize)?.hold.as_ref()? {
            Hold::Strong(object) => Some(object.bind(py).clone()),
            Hold::Weak(reference) => reference.bind(py).upgrade(),
            Hold::Lent => None,
        }
    }

    fn is_alive(&self, py: Python<'_>, number: u32) -> bool {
        match &self.entries[(number - FIRST) as usize].hold {
            Some(Hold::Weak(reference)) => reference.bind(py).upgrade().is_some(),
            hold => hold.is_some(),
        }
    }

    pub fn alias(&mut self, object: &Bound<'_, PyAny>, number: u32) {
        self.numbers.insert(object.as_ptr().addr(), number);
    }

    pub fn note_read(&mut self, number: u32, time: u64) {
        let entry = number.checked_sub(FIRST).and_then(|at| self.entries.get_mut(at as usize));
        entry.into_iter().for_each(|entry| entry.last_read = time);
    }

    /// How many objects that have been read since a time still live.
    pub fn count_read_since(&self, py: Python<'_>, time: u64) -> usize {
        let recent = self.entries.iter().zip(FIRST..).filter(|each| each.0.last_read > time);
        recent.filter(|each| self.is_alive(py, each.1)).count()
    }

    pub fn is_sweep_due(&self) -> bool {
        self.strong.len() > self.next_sweep + 256
    }

    /// Gives up the objects from number `first` on that nothing else holds. Dropping one may run
    /// any code.
    pub fn sweep(&mut self, first: u32) -> Vec<(u32, Py<PyAny>)> {
        let mut dead = Vec::new();
        let start = self.strong.partition_point(|&number| number < first);
        for number in self.strong.split_off(start) {
            let entry = &mut self.entries[(number - FIRST) as usize];
            // SAFETY: the object is live, and the thread is attached.
            let is_last = |hold: &mut Hold| matches!(hold, Hold::Strong(own) if unsafe { ffi::Py_REFCNT(own.as_ptr()) } == 1);
            match entry.hold.take_if(is_last) {
                Some(Hold::Strong(object)) => {
                    self.numbers.remove(&entry.address);
                    dead.push((number, object));
                }
                _ => self.strong.push(number),
            }
        }
        if first <= FIRST {
            self.next_sweep = 2 * self.strong.len();
        }
        dead
    }

    /// Hands over the objects that it holds strongly. They must live until they are taken back.
    pub fn lend(&mut self) -> Vec<(u32, Py<PyAny>)> {
        let lend = |&number: &u32| match self.entries[(number - FIRST) as usize]
            .hold
            .replace(Hold::Lent)
        {
            Some(Hold::Strong(object)) => Some((number, object)),
            _ => None,
        };
        self.strong.iter().filter_map(lend).collect()
    }

    pub fn take_back(&mut self, lent: Vec<(u32, Py<PyAny>)>) {
        for (number, object) in lent {
            if let Some(entry) = self.entries.get_mut((number - FIRST) as usize) {
                entry.hold = Some(Hold::Strong(object));
            }
        }
    }

    pub fn next_number(&self) -> u32 {
        FIRST + self.entries.len() as u32
    }
}

/// Trying would cost an exception for each list and dict.
fn supports_weak_references(object: &Bound<'_, PyAny>) -> bool {
    let offset = object.get_type().getattr(pyo3::intern!(object.py(), "__weakrefoffset__"));
    offset.and_then(|offset| offset.is_truthy()).unwrap_or(false)
}

/// The objects that one refers to, as the collector sees them, up to `most`.
pub fn referents<'py>(object: &Bound<'py, PyAny>, most: usize) -> Vec<Bound<'py, PyAny>> {
    unsafe extern "C" fn visit(referent: *mut ffi::PyObject, found: *mut c_void) -> c_int {
        // SAFETY: `found` is the pair below, which nothing else uses meanwhile.
        let (all, most) = unsafe { &mut *found.cast::<(Vec<*mut ffi::PyObject>, usize)>() };
        all.push(referent);
        (all.len() >= *most).into()
    }
    // Python aborts if it is asked for the referents of a class that is written in C.
    if object.is_instance_of::<PyType>() {
        return Vec::new();
    }
    let mut found = (Vec::<*mut ffi::PyObject>::new(), most);
    // SAFETY: the slot is the type's own way to list an instance's referents, or null. No other
    // thread of the scenario is running, so those stay alive until they are owned.
    unsafe {
        let slot = ffi::PyType_GetSlot(object.get_type_ptr(), ffi::Py_tp_traverse);
        if let Some(traverse) = std::mem::transmute::<*mut c_void, Option<ffi::traverseproc>>(slot)
        {
            traverse(object.as_ptr(), visit, (&raw mut found).cast());
        }
        found.0.into_iter().map(|own| Bound::from_borrowed_ptr(object.py(), own)).collect()
    }
}
