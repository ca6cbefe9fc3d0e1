//! From a value to its bytes.

use pyo3::exceptions::{PyMemoryError, PyTypeError, PyValueError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyFloat, PyFrozenSet, PyInt, PyString, PyTuple};

use super::classes::{Classes, Leaves};
use super::container::{Container, has_identity};
use super::format::{MAX_DEPTH, tag};
use super::sharing::{Occurrence, sharing};

/// A small value can unfold to any size, since what it holds twice is written twice.
const MAX_BYTES: usize = 1 << 30;

/// Each takes far more memory than its bytes, so they have a limit of their own.
const MAX_OCCURRENCES: usize = 1 << 24;

/// Replaces `bytes` with the encoding of `value`.
pub fn encode(
    value: &Bound<'_, PyAny>,
    classes: &mut Classes,
    bytes: &mut Vec<u8>,
) -> PyResult<()> {
    bytes.clear();
    let mut encoder = Encoder { bytes, classes, occurrences: Vec::new(), entries: Vec::new() };
    // Flat tuples are the commonest states, and need none of the work of `nested`.
    let Ok(tuple) = value.cast_exact::<PyTuple>() else { return encoder.record(value) };
    encoder.start_of_tuple(tuple)?.map_or(Ok(()), |index| encoder.state(value, Some(index)))
}

/// As `get_borrowed_item`, which is not inlined.
#[inline(always)]
fn item_of<'a, 'py>(
    tuple: &'a Bound<'py, PyTuple>,
    index: usize,
) -> PyResult<Borrowed<'a, 'py, PyAny>> {
    // SAFETY: the call checks the index, and lends an item that the tuple keeps alive.
    unsafe {
        Borrowed::from_ptr_or_err(tuple.py(), ffi::PyTuple_GetItem(tuple.as_ptr(), index as isize))
    }
}

fn type_name(value: &Bound<'_, PyAny>) -> String {
    value.get_type().qualname().map_or_else(|_| "?".into(), |name| name.to_string())
}

/// The expression for a value, from the containers around it.
fn place(way: &[Container]) -> String {
    way.iter().fold("state".to_owned(), |at, container| at + &container.place())
}

#[cold]
fn refused(value: &Bound<'_, PyAny>, way: &[Container], cause: PyErr) -> PyErr {
    if !cause.is_instance_of::<PyTypeError>(value.py()) {
        return cause;
    }
    let (name, place, why) = (type_name(value), place(way), cause.value(value.py()));
    PyTypeError::new_err(format!("the {name} at {place} cannot be part of a state: {why}"))
}

#[cold]
fn too_deep(way: &[Container]) -> PyErr {
    let first_visit =
        |again: usize| way[..again].iter().position(|c| c.value.is(&way[again].value));
    let cycle = (0..way.len()).find_map(|again| Some((first_visit(again)?, again)));
    let (at, what) = match cycle {
        Some((first, again)) => (first, format!("contains itself, at {}", place(&way[..again]))),
        None => (3, format!("nests more than {MAX_DEPTH} deep")),
    };
    let (name, place) = (type_name(&way[at].value), place(&way[..at]));
    PyTypeError::new_err(format!("the {name} at {place} {what}"))
}

/// Where a set's member or a dict's entry starts or ends.
#[derive(Clone, Copy)]
struct Boundary {
    byte: usize,
    occurrence: usize,
}

struct Encoder<'a, 'py> {
    bytes: &'a mut Vec<u8>,
    classes: &'a mut Classes,
    /// Of the objects that have an identity, in the order in which their encodings end.
    occurrences: Vec<Occurrence<'py>>,
    /// The starts of the entries of the open containers that will be sorted.
    entries: Vec<Boundary>,
}

impl<'py> Encoder<'_, 'py> {
    /// Writes a state that is no tuple. A dataclass like the last state needs no [`Container`], for
    /// as long as its fields are flat or unchanged.
    fn record(&mut self, value: &Bound<'py, PyAny>) -> PyResult<()> {
        let class = self.classes.last_record.take().filter(|class| class.is_type_of(value));
        let Some((count, class)) = class.and_then(|class| Some((class.field_count()?, class)))
        else {
            return self.state(value, None);
        };
        self.header(tag::INSTANCE, count)?;
        self.bytes.extend(class.id);
        let (mut written, mut is_written) = (0, Ok(true));
        let is_whole = class.all_fields(value, |field| {
            is_written = self.flat_field(written, &field);
            written += usize::from(matches!(is_written, Ok(true)));
            matches!(is_written, Ok(true))
        });
        self.classes.last_record = Some(class);
        if is_written? && is_whole {
            return Ok(());
        }
        let root =
            Container::open(value, self.classes).map_err(|cause| refused(value, &[], cause))?;
        self.rest_of_state(Container { visited: written, ..root })
    }

    #[inline(always)]
    fn flat_field(&mut self, position: usize, value: &Bound<'py, PyAny>) -> PyResult<bool> {
        Ok(self.part(position, value)?
            || self.flat_tuple(value)?
            || self.atom(value)?
            || self.flat_frozenset(value)?)
    }

    /// Writes a value if it is a frozenset of atoms and tuples of atoms, and returns whether it
    /// did.
    fn flat_frozenset(&mut self, value: &Bound<'py, PyAny>) -> PyResult<bool> {
        let Ok(set) = value.cast_exact::<PyFrozenSet>() else { return Ok(false) };
        let (start, first, len) = (self.bytes.len(), self.entries.len(), set.len());
        self.header(tag::FROZENSET, len)?;
        self.entries.try_reserve(len + 1).map_err(no_memory)?;
        for member in set {
            self.entries.push(self.boundary());
            if !(self.atom(&member)? || self.flat_tuple(&member)?) {
                self.bytes.truncate(start);
                self.entries.truncate(first);
                return Ok(false);
            }
        }
        self.sort_entries(len).map(|()| true)
    }

    /// Writes a state, or the rest of one whose header and first `written` items are there.
    #[inline(never)]
    fn state(&mut self, value: &Bound<'py, PyAny>, written: Option<usize>) -> PyResult<()> {
        let root = match written {
            Some(visited) => Container { visited, ..Container::open(value, self.classes)? },
            None if self.atom(value)? => return Ok(()),
            None => self.open(value).map_err(|cause| refused(value, &[], cause))?,
        };
        self.classes.last_record = root.class.clone();
        self.rest_of_state(root)
    }

    fn rest_of_state(&mut self, root: Container<'py>) -> PyResult<()> {
        let py = root.value.py();
        self.nested(root)?;
        if self.occurrences.len() > 1
            && let Some(sharing) = sharing(py, &mut self.occurrences)?
        {
            let state_len = self.bytes.len();
            self.bytes.push(tag::SHARING);
            let root = self.open(&sharing)?;
            self.nested(root)?;
            self.bytes.rotate_left(state_len);
        }
        Ok(())
    }

    fn nested(&mut self, mut current: Container<'py>) -> PyResult<()> {
        let mut way = Vec::new();
        loop {
            if let Some(inner) = self.atoms(&mut current)? {
                if way.is_empty() && self.part(current.visited - 1, &inner)? {
                    continue;
                }
                if way.len() < MAX_DEPTH - 1 && self.flat_tuple(&inner)? {
                    continue;
                }
                way.push(current);
                if way.len() > MAX_DEPTH {
                    return Err(too_deep(&way));
                }
                if way.len() == MAX_DEPTH {
                    // A tuple here is too deep, even if its bytes are known.
                    self.classes.leaves = Leaves::default();
                }
                current = self.open(&inner).map_err(|cause| refused(&inner, &way, cause))?;
                continue;
            }
            if current.tag != tag::TUPLE {
                self.close(&current)?;
            }
            let Some(outer) = way.pop() else { return Ok(()) };
            current = outer;
        }
    }

    /// Writes a direct item of the state if the state before had it too, and returns whether it
    /// did.
    #[inline(always)]
    fn part(&mut self, position: usize, value: &Bound<'_, PyAny>) -> PyResult<bool> {
        let Some(known) = self.classes.recent.bytes_of(position, value) else { return Ok(false) };
        self.bytes.try_reserve(known.len()).map_err(no_memory)?;
        self.bytes.extend_from_slice(known);
        Ok(true)
    }

    /// Writes a value if it is a tuple of atoms, and returns whether it did.
    #[inline(always)]
    fn flat_tuple(&mut self, value: &Bound<'_, PyAny>) -> PyResult<bool> {
        let Ok(tuple) = value.cast_exact::<PyTuple>() else { return Ok(false) };
        let start = self.bytes.len();
        let is_flat = self.start_of_tuple(tuple)?.is_none();
        if !is_flat {
            self.bytes.truncate(start);
        }
        Ok(is_flat)
    }

    /// Writes a tuple up to its first item that is no atom, and returns the index of that.
    #[inline(always)]
    fn start_of_tuple(&mut self, tuple: &Bound<'_, PyTuple>) -> PyResult<Option<usize>> {
        let len = tuple.len();
        self.header(tag::TUPLE, len)?;
        for index in 0..len {
            if !self.atom(&*item_of(tuple, index)?)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// How many items make one entry, if the container's entries are sorted.
    #[inline(always)]
    fn entry_len(&self, container: &Container) -> Option<usize> {
        match container.tag {
            tag::SET | tag::FROZENSET => Some(1),
            tag::DICT if self.classes.sort_keys() => Some(2),
            _ => None,
        }
    }

    /// Writes a container's next items, up to one that is a container too.
    #[inline(always)]
    fn atoms(&mut self, container: &mut Container<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let entry_len = self.entry_len(container);
        if entry_len.is_some() && container.visited == 0 {
            self.entries.try_reserve(container.len + 1).map_err(no_memory)?;
        }
        for index in container.visited..container.len {
            if entry_len.is_some_and(|len| len == 1 || index.is_multiple_of(2)) {
                self.entries.push(self.boundary());
            }
            let item = item_of(&container.items, index)?;
            if !self.atom(&item)? {
                container.visited = index + 1;
                return Ok(Some(item.to_owned()));
            }
        }
        Ok(None)
    }

    /// Writes a value if it holds no others or its bytes are known, and returns whether it did.
    #[inline(always)]
    fn atom(&mut self, value: &Bound<'_, PyAny>) -> PyResult<bool> {
        if let Some(byte) = self.classes.small_ints().byte_of(value) {
            self.bytes.push(byte);
            return Ok(true);
        }
        if !value.is_exact_instance_of::<PyInt>() {
            let Some(leaf) = self.classes.leaves.of(value) else { return self.other_atom(value) };
            self.bytes.try_reserve(Leaves::MAX_BYTES).map_err(no_memory)?;
            leaf.write(self.bytes);
            return Ok(true);
        }
        let mut overflow = 0;
        // SAFETY: `value` is a live int, for which this sets no exception.
        let number = unsafe { ffi::PyLong_AsLongLongAndOverflow(value.as_ptr(), &mut overflow) };
        match u8::try_from(number) {
            Ok(small) if small < tag::POSITIVE => self.bytes.push(small),
            _ if overflow == 0 => self.word(number),
            _ => self.big_int(value)?,
        }
        Ok(true)
    }

    fn other_atom(&mut self, value: &Bound<'_, PyAny>) -> PyResult<bool> {
        if let Ok(text) = value.cast_exact::<PyString>() {
            let start = self.bytes.len();
            self.text(text)?;
            self.classes.leaves.keep(value, &self.bytes[start..]);
        } else if let Ok(flag) = value.cast_exact::<PyBool>() {
            self.bytes.push(if flag.is_true() { tag::TRUE } else { tag::FALSE });
        } else if value.is_none() {
            self.bytes.push(tag::NONE);
        } else if let Ok(number) = value.cast_exact::<PyFloat>() {
            let number = if number.value().is_nan() { f64::NAN } else { number.value() };
            self.bytes.push(tag::FLOAT);
            self.bytes.extend(number.to_be_bytes());
        } else if let Ok(bytes) = value.cast_exact::<PyBytes>() {
            self.header(tag::BYTES, bytes.as_bytes().len())?;
            self.bytes.extend(bytes.as_bytes());
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    #[inline(always)]
    fn open(&mut self, value: &Bound<'py, PyAny>) -> PyResult<Container<'py>> {
        let container = Container::open(value, self.classes)?;
        self.header(container.tag, container.len)?;
        if let Some(class) = &container.class {
            self.bytes.extend(class.id);
        }
        Ok(container)
    }

    fn close(&mut self, container: &Container<'py>) -> PyResult<()> {
        if let Some(entry_len) = self.entry_len(container) {
            self.sort_entries(container.len / entry_len)?;
        }
        let class = container.class.as_deref();
        if has_identity(container.tag, class) {
            if self.occurrences.len() == MAX_OCCURRENCES {
                return Err(PyValueError::new_err("a state holds more than 2**24 objects"));
            }
            self.occurrences.try_reserve(1).map_err(no_memory)?;
            let has_buffer = class.is_some_and(|class| class.has_buffer);
            let object = container.value.clone();
            self.occurrences.push(Occurrence { object, has_buffer, ties: Vec::new() });
        }
        Ok(())
    }

    fn boundary(&self) -> Boundary {
        Boundary { byte: self.bytes.len(), occurrence: self.occurrences.len() }
    }

    /// Sorts the last `count` entries by their bytes.
    fn sort_entries(&mut self, count: usize) -> PyResult<()> {
        let (first, end) = (self.entries.len() - count, self.boundary());
        if count < 2 {
            self.entries.truncate(first);
            return Ok(());
        }
        self.entries.push(end);
        let start = self.entries[first];
        let mut spans: Vec<_> = self.entries[first..].windows(2).map(|w| (w[0], w[1])).collect();
        self.entries.truncate(first);
        self.reserve(end.byte - start.byte)?;
        let Self { bytes, occurrences, .. } = self;
        spans.sort_unstable_by_key(|(from, to)| &bytes[from.byte..to.byte]);
        if start.occurrence < end.occurrence {
            let text = |(from, to): &(Boundary, Boundary)| &bytes[from.byte..to.byte];
            for alike in spans.chunk_by(|a, b| text(a) == text(b)) {
                let at = occurrences.len();
                for (from, to) in alike {
                    occurrences.extend_from_within(from.occurrence..to.occurrence);
                }
                let width = (occurrences.len() - at) / alike.len();
                if alike.len() > 1 && width > 0 {
                    occurrences[at].ties.push((width, alike.len()));
                }
            }
            occurrences.drain(start.occurrence..end.occurrence);
        }
        if !spans.is_sorted_by_key(|(from, _)| from.byte) {
            spans.iter().for_each(|(from, to)| bytes.extend_from_within(from.byte..to.byte));
            bytes.drain(start.byte..end.byte);
        }
        Ok(())
    }

    /// Writes a tag and a count, and makes room for that many bytes.
    #[inline]
    fn header(&mut self, tag: u8, mut count: usize) -> PyResult<()> {
        self.reserve(count + 16)?;
        self.bytes.push(tag);
        while count >= 0x80 {
            self.bytes.push(count as u8 | 0x80);
            count >>= 7;
        }
        self.bytes.push(count as u8);
        Ok(())
    }

    #[inline]
    fn reserve(&mut self, more: usize) -> PyResult<()> {
        if self.bytes.len() > MAX_BYTES {
            return Err(PyValueError::new_err("a state takes more than 1 GiB"));
        }
        self.bytes.try_reserve(more).map_err(no_memory)
    }

    fn word(&mut self, number: i64) {
        let (tag, size) =
            if number < 0 { (tag::NEGATIVE, !number) } else { (tag::POSITIVE, number) };
        let skipped = (size.leading_zeros() as usize / 8).min(7);
        self.bytes.push(tag + 7 - skipped as u8);
        self.bytes.extend(&size.to_be_bytes()[skipped..]);
    }

    #[cold]
    fn big_int(&mut self, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let digits: String = value.call_method1("__format__", ("x",))?.extract()?;
        self.header(tag::BIG_INT, digits.len())?;
        self.bytes.extend(digits.bytes());
        Ok(())
    }

    fn text(&mut self, text: &Bound<'_, PyString>) -> PyResult<()> {
        let with_surrogates: Bound<'_, PyBytes>;
        let utf8 = match text.to_str() {
            Ok(text) => text.as_bytes(),
            Err(_) => {
                with_surrogates =
                    text.call_method1("encode", ("utf-8", "surrogatepass"))?.cast_into()?;
                with_surrogates.as_bytes()
            }
        };
        self.reserve(utf8.len() + 2)?;
        self.bytes.push(tag::STR);
        self.bytes.extend(utf8.iter().map(|byte| byte + 1));
        self.bytes.push(0);
        Ok(())
    }
}

fn no_memory(_: std::collections::TryReserveError) -> PyErr {
    PyMemoryError::new_err("no memory for a state")
}
