//! Python has one object for each small int. Knowing them spares a call for each item of a state.

use pyo3::prelude::*;
use pyo3::types::PyInt;

use super::format::tag;

/// Those that are encoded as one byte.
pub struct SmallInts {
    objects: [Py<PyInt>; tag::POSITIVE as usize],
    /// CPython lays them out at even steps. If it does not, `byte_of` only finds fewer.
    log_of_step: u32,
}

impl SmallInts {
    pub fn new(py: Python<'_>) -> Self {
        let objects: [_; tag::POSITIVE as usize] =
            std::array::from_fn(|number| PyInt::new(py, number).unbind());
        let step = objects[1].as_ptr().addr().abs_diff(objects[0].as_ptr().addr());
        Self { objects, log_of_step: step.ilog2() }
    }

    #[inline(always)]
    pub fn byte_of(&self, value: &Bound<'_, PyAny>) -> Option<u8> {
        let distance = value.as_ptr().addr().wrapping_sub(self.objects[0].as_ptr().addr());
        let guess = distance >> self.log_of_step;
        self.objects.get(guess)?.is(value).then_some(guess as u8)
    }

    #[inline(always)]
    pub fn get<'py>(&self, py: Python<'py>, byte: u8) -> Bound<'py, PyAny> {
        self.objects[usize::from(byte)].bind(py).clone().into_any()
    }
}
