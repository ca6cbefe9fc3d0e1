//! From bytes to a new value of the original types.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyFrozenSet, PyInt, PySet, PyString, PyTuple};
use pyo3::{IntoPyObjectExt, ffi};

use super::{Classes, MAX_DEPTH, tag};

/// What a decoded value holds.
#[derive(Clone, Copy, Default)]
pub struct Contents {
    /// A set with several members, whose order of iteration may differ between processes.
    pub unordered: bool,
    /// Something that a callback could change.
    pub mutable: bool,
}

pub fn decode<'py>(
    py: Python<'py>,
    bytes: &[u8],
    classes: &mut Classes,
) -> PyResult<(Bound<'py, PyAny>, Contents)> {
    let mut decoder = Decoder { py, rest: bytes, classes, contents: Contents::default() };
    let value = decoder.value(0)?;
    if decoder.rest.is_empty() { Ok((value, decoder.contents)) } else { Err(malformed()) }
}

#[cold]
fn malformed() -> PyErr {
    PyValueError::new_err("these bytes are not an encoded state")
}

struct Decoder<'a, 'py> {
    py: Python<'py>,
    rest: &'a [u8],
    classes: &'a mut Classes,
    contents: Contents,
}

impl<'a, 'py> Decoder<'a, 'py> {
    #[inline(always)]
    fn value(&mut self, depth: usize) -> PyResult<Bound<'py, PyAny>> {
        match self.byte()? {
            small @ ..tag::POSITIVE => small.into_bound_py_any(self.py),
            tag => self.other(tag, depth),
        }
    }

    fn other(&mut self, tag: u8, depth: usize) -> PyResult<Bound<'py, PyAny>> {
        let py = self.py;
        self.contents.mutable |= matches!(tag, tag::LIST | tag::SET | tag::DICT);
        match tag {
            _ if depth > MAX_DEPTH + 1 => Err(malformed()),
            tag::POSITIVE..tag::NEGATIVE => self.word(tag - tag::POSITIVE)?.into_bound_py_any(py),
            tag::NEGATIVE..tag::BIG_INT => (!self.word(tag - tag::NEGATIVE)?).into_bound_py_any(py),
            tag::BIG_INT => py.get_type::<PyInt>().call1((self.counted_bytes()?, 16)),
            tag::NONE => Ok(py.None().into_bound(py)),
            tag::FALSE | tag::TRUE => (tag == tag::TRUE).into_bound_py_any(py),
            tag::FLOAT => f64::from_bits(self.word(7)? as u64).into_bound_py_any(py),
            tag::STR => self.text(),
            tag::BYTES => Ok(self.counted_bytes()?.into_any()),
            tag::TUPLE => Ok(self.counted_items(depth)?.into_any()),
            tag::LIST => Ok(self.counted_items(depth)?.to_list().into_any()),
            tag::SET | tag::FROZENSET => {
                let members = self.counted_items(depth)?;
                self.contents.unordered |= members.len() > 1;
                match tag {
                    tag::SET => PySet::new(py, members).map(Bound::into_any),
                    _ => PyFrozenSet::new(py, members).map(Bound::into_any),
                }
            }
            tag::DICT => {
                let dict = PyDict::new(py);
                for _ in 0..self.count()? {
                    dict.set_item(self.value(depth + 1)?, self.value(depth + 1)?)?;
                }
                Ok(dict.into_any())
            }
            tag::INSTANCE => {
                let count = self.count()?;
                let id = self.take(4)?.try_into().map_err(|_| malformed())?;
                let class = self.classes.named(id)?;
                self.contents.mutable |= !class.immutable;
                class.rebuild.bind(py).call1((self.items(count, depth)?,))
            }
            _ => Err(malformed()),
        }
    }

    fn counted_items(&mut self, depth: usize) -> PyResult<Bound<'py, PyTuple>> {
        let count = self.count()?;
        self.items(count, depth)
    }

    /// Fills a tuple in place: this is most of what decoding costs.
    fn items(&mut self, count: usize, depth: usize) -> PyResult<Bound<'py, PyTuple>> {
        // SAFETY: the tuple is new, so it may be filled, and Python frees one that is half full.
        // Each index is in range, and each item's reference passes to the tuple.
        unsafe {
            let tuple = Bound::from_owned_ptr_or_err(self.py, ffi::PyTuple_New(count as isize))?;
            for index in 0..count as isize {
                if ffi::PyTuple_SetItem(tuple.as_ptr(), index, self.value(depth + 1)?.into_ptr())
                    != 0
                {
                    return Err(PyErr::fetch(self.py));
                }
            }
            Ok(tuple.cast_into_unchecked())
        }
    }

    fn text(&mut self) -> PyResult<Bound<'py, PyAny>> {
        let len = self.rest.iter().position(|&byte| byte == 0).ok_or_else(malformed)?;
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
