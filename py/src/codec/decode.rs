//! From bytes to a new value of the original types.

use std::sync::Arc;

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyFrozenSet, PyInt, PySet, PyString, PyTuple};

use super::classes::{Class, Classes, Frozen, Leaves, NewTuple};
use super::container::has_identity;
use super::encode::encode;
use super::format::{MAX_DEPTH, tag};

/// Python frees nested containers by recursion. It is stopped after this many levels.
const LEVELS_FREED_AT_ONCE: usize = 16;

pub struct Decoded<'py> {
    pub value: Bound<'py, PyAny>,
    pub contents: Contents<'py>,
}

/// What a decoded value holds.
#[derive(Default)]
pub struct Contents<'py> {
    /// A set with several members, whose order of iteration may differ between processes.
    pub unordered: bool,
    /// Something that a callback could change.
    pub mutable: bool,
    instances: bool,
    /// Containers deep inside it, from the outside in. They are dropped after it, one by one.
    deep: Vec<Bound<'py, PyAny>>,
}

impl Contents<'_> {
    /// Whether the value can be kept by itself, and given to several callbacks.
    pub fn is_reusable(&self) -> bool {
        !self.mutable && self.deep.is_empty()
    }
}

#[inline(always)]
pub fn decode<'py>(py: Python<'py>, bytes: &[u8], classes: &mut Classes) -> PyResult<Decoded<'py>> {
    match bytes {
        // A short tuple of small ints is the commonest state.
        [tag::TUPLE, len @ ..0x80, items @ ..]
            if items.len() == usize::from(*len) && items.iter().all(|&n| n < tag::POSITIVE) =>
        {
            let mut tuple = NewTuple::new(py, items.len())?;
            let small_ints = classes.small_ints();
            items.iter().try_for_each(|&item| tuple.push(small_ints.get(py, item)))?;
            Ok(Decoded { value: tuple.items.into_any(), contents: Contents::default() })
        }
        _ => decode_any(py, bytes, classes),
    }
}

fn decode_any<'py>(py: Python<'py>, bytes: &[u8], classes: &mut Classes) -> PyResult<Decoded<'py>> {
    let (contents, part) = Default::default();
    let mut decoder =
        Decoder { py, all: bytes, rest: bytes, classes, contents, part, sharing: None };
    let value = match bytes.first() {
        Some(&tag::SHARING) => decoder.with_sharing()?,
        _ => decoder.whole()?,
    };
    let Decoder { rest, mut contents, .. } = decoder;
    contents.deep.reverse();
    if rest.is_empty() { Ok(Decoded { value, contents }) } else { Err(malformed()) }
}

/// The container that has these items, which are as `Container` gives them.
#[inline(always)]
pub fn assemble<'py>(
    tag: u8,
    class: Option<&Class>,
    items: Bound<'py, PyTuple>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = items.py();
    Ok(match (tag, class) {
        (_, Some(class)) => class.rebuild(items)?,
        (tag::TUPLE, _) => items.into_any(),
        (tag::LIST, _) => items.to_list().into_any(),
        (tag::SET, _) => PySet::new(py, items)?.into_any(),
        (tag::FROZENSET, _) => PyFrozenSet::new(py, items)?.into_any(),
        (tag::DICT, _) => {
            let dict = PyDict::new(py);
            for at in (0..items.len()).step_by(2) {
                dict.set_item(items.get_borrowed_item(at)?, items.get_borrowed_item(at + 1)?)?;
            }
            dict.into_any()
        }
        _ => return Err(malformed()),
    })
}

#[cold]
fn malformed() -> PyErr {
    PyValueError::new_err("these bytes are not an encoded state")
}

/// If `bytes` start with a short tuple of small ints, strings and the like, its bytes.
/// A float is not among those, since two NaNs are equal only if they are one object.
fn leaf_tuple(bytes: &[u8]) -> Option<&[u8]> {
    let short = &bytes[..bytes.len().min(Leaves::MAX_BYTES)];
    let &[tag::TUPLE, count @ ..0x80, ..] = short else { return None };
    let end = (0..count).try_fold(2, |at, _| match *short.get(at)? {
        ..tag::POSITIVE | tag::NONE | tag::FALSE | tag::TRUE => Some(at + 1),
        tag::STR => Some(at + 1 + short[at..].iter().position(|&byte| byte == 0)?),
        _ => None,
    })?;
    Some(&short[..end])
}

/// What the `sharing` module wrote, and the objects so far.
struct Sharing<'py> {
    firsts: Vec<usize>,
    /// A `tiebreak._models.states.arrays.Views`, if some arrays overlap.
    views: Option<Bound<'py, PyAny>>,
    objects: Vec<Bound<'py, PyAny>>,
}

impl<'py> Sharing<'py> {
    /// The object for the next occurrence, of which `copy` was just built.
    fn resolve(&mut self, copy: Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let at = self.objects.len();
        let object = match (*self.firsts.get(at).ok_or_else(malformed)?, &self.views) {
            (first, _) if first != at => self.objects.get(first).ok_or_else(malformed)?.clone(),
            (_, Some(views)) => views.call_method1("placed", (at, copy))?,
            (_, None) => copy,
        };
        self.objects.push(object.clone());
        Ok(object)
    }
}

/// A container whose items are being read.
struct Partial<'py> {
    tag: u8,
    class: Option<Arc<Class>>,
    tuple: NewTuple<'py>,
    len: usize,
}

/// What the part that is being read holds, so far.
#[derive(Default)]
struct PartSoFar {
    unordered: bool,
    /// Whether it holds something that keeps it from being given to another callback.
    is_private: bool,
    frozen: Vec<Frozen>,
}

struct Decoder<'a, 'py> {
    py: Python<'py>,
    all: &'a [u8],
    rest: &'a [u8],
    classes: &'a mut Classes,
    contents: Contents<'py>,
    part: PartSoFar,
    sharing: Option<Box<Sharing<'py>>>,
}

impl<'a, 'py> Decoder<'a, 'py> {
    #[inline(never)]
    fn with_sharing(&mut self) -> PyResult<Bound<'py, PyAny>> {
        self.byte()?;
        let (firsts, views): (_, Bound<'py, PyTuple>) = self.whole()?.extract()?;
        let written = &self.all[..self.all.len() - self.rest.len()];
        let views = (!views.is_empty()).then(|| {
            self.py.import("tiebreak._models.states.arrays")?.call_method1("Views", (views,))
        });
        self.sharing =
            Some(Box::new(Sharing { firsts, views: views.transpose()?, objects: Vec::new() }));
        let value = self.whole()?;
        // A class's own code may have copied the parts that it was given.
        if self.contents.instances {
            let mut again = Vec::new();
            encode(&value, self.classes, &mut again)?;
            if !again.starts_with(written) {
                return Err(PyTypeError::new_err(
                    "the state holds an object twice, but rebuilding an instance made two of it. \
                     A __tiebreak_restore__ must keep the objects that it is given, and not copy \
                     them",
                ));
            }
        }
        Ok(value)
    }

    fn whole(&mut self) -> PyResult<Bound<'py, PyAny>> {
        let mut root = match self.byte()? {
            tag @ tag::TUPLE.. => self.open(tag)?,
            tag => return self.atom(tag),
        };
        while root.tuple.filled < root.len {
            let part = self.part(root.tuple.filled)?;
            root.tuple.push(part)?;
        }
        self.close(root)
    }

    /// Reads a direct item of the state, or takes it from the state before.
    #[inline(always)]
    fn part(&mut self, position: usize) -> PyResult<Bound<'py, PyAny>> {
        let start = self.rest;
        let tag = self.byte()?;
        if tag < tag::STR {
            return self.atom(tag);
        }
        if let Some((value, part)) = self.classes.recent.starting(self.py, position, start) {
            self.rest = &start[part.bytes.len()..];
            self.contents.unordered |= part.unordered;
            return Ok(value);
        }
        (self.part.unordered, self.part.is_private) = (false, false);
        self.part.frozen.clear();
        let value = if tag < tag::TUPLE { self.atom(tag)? } else { self.nested(tag)? };
        let PartSoFar { unordered, is_private, frozen } = &mut self.part;
        if !*is_private {
            let bytes = &start[..start.len() - self.rest.len()];
            self.classes.recent.keep(position, &value, bytes, *unordered, frozen);
        }
        Ok(value)
    }

    /// Reads a container that is a direct item of the state.
    fn nested(&mut self, tag: u8) -> PyResult<Bound<'py, PyAny>> {
        let (mut current, mut way) = (self.open(tag)?, Vec::new());
        loop {
            while current.tuple.filled < current.len {
                let before = self.rest;
                match self.byte()? {
                    small @ ..tag::POSITIVE => {
                        current.tuple.push(self.classes.small_ints().get(self.py, small))?
                    }
                    tag @ ..tag::TUPLE => current.tuple.push(self.atom(tag)?)?,
                    _ if way.len() >= MAX_DEPTH => return Err(malformed()),
                    tag => match leaf_tuple(before) {
                        Some(bytes) => current.tuple.push(self.leaf(bytes, Self::flat_tuple)?)?,
                        None => way.push(std::mem::replace(&mut current, self.open(tag)?)),
                    },
                }
            }
            let value = self.close(current)?;
            let Some(outer) = way.pop() else { return Ok(value) };
            if (way.len() + 2).is_multiple_of(LEVELS_FREED_AT_ONCE) {
                self.contents.deep.push(value.clone());
                self.part.is_private = true;
            }
            current = outer;
            current.tuple.push(value)?;
        }
    }

    fn atom(&mut self, tag: u8) -> PyResult<Bound<'py, PyAny>> {
        let py = self.py;
        match tag {
            ..tag::POSITIVE => Ok(self.classes.small_ints().get(py, tag)),
            tag::POSITIVE..tag::NEGATIVE => self.word(tag - tag::POSITIVE)?.into_bound_py_any(py),
            tag::NEGATIVE..tag::BIG_INT => (!self.word(tag - tag::NEGATIVE)?).into_bound_py_any(py),
            tag::BIG_INT => py.get_type::<PyInt>().call1((self.counted_bytes()?, 16)),
            tag::NONE => Ok(py.None().into_bound(py)),
            tag::FALSE | tag::TRUE => (tag == tag::TRUE).into_bound_py_any(py),
            tag::FLOAT => f64::from_bits(self.word(7)? as u64).into_bound_py_any(py),
            tag::STR => self.text(),
            tag::BYTES => Ok(self.counted_bytes()?.into_any()),
            _ => Err(malformed()),
        }
    }

    #[inline(always)]
    fn open(&mut self, tag: u8) -> PyResult<Partial<'py>> {
        let len = self.count()?;
        let class = match tag {
            tag::INSTANCE => {
                let id = self.take(4)?.try_into().map_err(|_| malformed())?;
                Some(self.classes.named(self.py, id)?)
            }
            _ => None,
        };
        Ok(Partial { tag, class, tuple: NewTuple::new(self.py, len)?, len })
    }

    #[inline(always)]
    fn close(&mut self, partial: Partial<'py>) -> PyResult<Bound<'py, PyAny>> {
        match partial.tag {
            tag::TUPLE => Ok(partial.tuple.items.into_any()),
            _ => self.close_other(partial),
        }
    }

    fn close_other(&mut self, partial: Partial<'py>) -> PyResult<Bound<'py, PyAny>> {
        let Partial { tag, class, tuple: NewTuple { items, .. }, len } = partial;
        if matches!(tag, tag::SET | tag::FROZENSET) && len > 1 {
            (self.contents.unordered, self.part.unordered) = (true, true);
        }
        let value = assemble(tag, class.as_deref(), items.clone())?;
        let has_identity = has_identity(tag, class.as_deref());
        if has_identity || class.as_ref().is_some_and(|class| !class.immutable) {
            (self.contents.mutable, self.part.is_private) = (true, true);
        }
        self.contents.instances |= class.is_some();
        if let Some(class) = class.filter(|class| class.is_dataclass && !self.part.is_private) {
            self.part.is_private = class.field_count().is_none();
            let (value, fields) = (value.clone().unbind(), items.unbind());
            self.part.frozen.push(Frozen { value, class, fields });
        }
        if !has_identity {
            return Ok(value);
        }
        match &mut self.sharing {
            Some(sharing) => sharing.resolve(value),
            None => Ok(value),
        }
    }

    /// Reads the value that has these `bytes`, whose tag has been read, unless it is at hand.
    #[inline(always)]
    fn leaf(
        &mut self,
        bytes: &[u8],
        read: impl FnOnce(&mut Self) -> PyResult<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if let Some(value) = self.classes.leaves.with_bytes(self.py, bytes) {
            return self.take(bytes.len() - 1).map(|_| value);
        }
        let value = read(self)?;
        self.classes.leaves.keep(&value, bytes);
        Ok(value)
    }

    fn flat_tuple(&mut self) -> PyResult<Bound<'py, PyAny>> {
        let Partial { mut tuple, len, .. } = self.open(tag::TUPLE)?;
        for _ in 0..len {
            let tag = self.byte()?;
            tuple.push(self.atom(tag)?)?;
        }
        Ok(tuple.items.into_any())
    }

    fn text(&mut self) -> PyResult<Bound<'py, PyAny>> {
        let len = self.rest.iter().position(|&byte| byte == 0).ok_or_else(malformed)?;
        let tag_at = self.all.len() - self.rest.len() - 1;
        self.leaf(&self.all[tag_at..][..len + 2], |decoder| decoder.new_text(len))
    }

    fn new_text(&mut self, len: usize) -> PyResult<Bound<'py, PyAny>> {
        let utf8: Vec<u8> = self.take(len + 1)?[..len].iter().map(|byte| byte - 1).collect();
        match std::str::from_utf8(&utf8) {
            Ok(text) => Ok(PyString::new(self.py, text).into_any()),
            Err(_) => {
                PyBytes::new(self.py, &utf8).call_method1("decode", ("utf-8", "surrogatepass"))
            }
        }
    }

    fn counted_bytes(&mut self) -> PyResult<Bound<'py, PyBytes>> {
        let count = self.count()?;
        Ok(PyBytes::new(self.py, self.take(count)?))
    }

    /// Reads `extra + 1` bytes.
    fn word(&mut self, extra: u8) -> PyResult<i64> {
        let bytes = self.take(usize::from(extra) + 1)?;
        Ok(bytes.iter().fold(0, |word, &byte| word << 8 | i64::from(byte)))
    }

    /// Whatever is counted takes a byte at least.
    fn count(&mut self) -> PyResult<usize> {
        let mut count = 0;
        for shift in (0..usize::BITS).step_by(7) {
            let byte = self.byte()?;
            count |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                break;
            }
        }
        if count <= self.rest.len() { Ok(count) } else { Err(malformed()) }
    }

    #[inline(always)]
    fn byte(&mut self) -> PyResult<u8> {
        self.rest.split_off_first().copied().ok_or_else(malformed)
    }

    fn take(&mut self, len: usize) -> PyResult<&'a [u8]> {
        self.rest.split_off(..len).ok_or_else(malformed)
    }
}
