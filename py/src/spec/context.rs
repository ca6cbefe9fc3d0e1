//! The run that is under way on a thread, which the state and `tb.choose` find without being given
//! it.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::HashMap;
use pyo3::intern;
use pyo3::prelude::*;

use super::run::Run;
use super::value::Value;
use crate::errors::UsageError;
use crate::hook::current_frame;

/// One of the options of `tb.choose` or of a domain.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Choice {
    /// `None` if it could be no part of a state.
    pub value: Option<Value>,
    /// How many options before it have that value, unless it is immutable.
    pub nth: u32,
}

/// Why a run has stopped short.
#[derive(Clone, PartialEq)]
pub enum Stop {
    Disabled,
    /// It has come to a choice, and must run again for each option.
    Options(Box<[Choice]>),
    /// Likewise, for each key of the set or dict at a path.
    Keys(u32),
}

/// The bits for an instruction, as `tiebreak._models.spec.bytecode` gives them.
pub mod usage {
    pub const ATTRIBUTE: u8 = 1;
    pub const ITEM: u8 = 2;
    pub const METHOD: u8 = 4;
    pub const ACCESSED: u8 = 8;
    pub const RETURNED: u8 = 16;
}

/// A run, with what its function may choose.
pub struct Context {
    pub run: Run,
    /// The choices that are yet to be made, the next last. `None` in a predicate.
    pub choices: Option<Vec<Choice>>,
    pub stop: Option<Stop>,
    pub made: usize,
    pub serial: u64,
    /// The address of the frame that is calling a domain.
    pub domain_caller: usize,
    /// By the address of a code object, which is kept.
    usages: HashMap<usize, (Py<PyAny>, Vec<u8>)>,
}

thread_local! {
    static CURRENT: RefCell<Option<Box<Context>>> = const { RefCell::new(None) };
}

impl Context {
    pub fn new(run: Run) -> Box<Self> {
        let (choices, stop, made, domain_caller, usages) = Default::default();
        static WORKERS: AtomicU64 = AtomicU64::new(0);
        let serial = WORKERS.fetch_add(1, Relaxed) << 40;
        Box::new(Self { run, choices, stop, made, serial, domain_caller, usages })
    }

    /// Makes it the thread's current context during `work`, which gets its serial number.
    pub fn lend<T>(
        own: &mut Option<Box<Self>>,
        work: impl FnOnce(u64) -> PyResult<T>,
    ) -> PyResult<T> {
        let Some(context) = own else { return Err(outside_a_run()) };
        (context.serial, context.made, context.stop) = (context.serial + 1, 0, None);
        // A function may search another spec.
        let (serial, outer) = (context.serial, CURRENT.replace(own.take()));
        let answer = work(serial);
        *own = CURRENT.replace(outer);
        answer
    }

    /// What the running instruction does with its result, if it is of this `kind`.
    pub fn usage(&mut self, py: Python<'_>, kind: u8) -> PyResult<u8> {
        let Some(frame) = current_frame(py) else { return Ok(0) };
        let code = frame.getattr(intern!(py, "f_code"))?;
        let at = frame.getattr(intern!(py, "f_lasti"))?.extract::<isize>()? / 2;
        let address = code.as_ptr().addr();
        if !self.usages.contains_key(&address) {
            let usages = self.run.objects.shared.definition.uses_in.bind(py).call1((&frame,))?;
            self.usages.insert(address, (code.unbind(), usages.extract()?));
        }
        let usage = self.usages[&address].1.get(at as usize).map_or(0, |&own| own);
        let is_domain = usage & usage::RETURNED != 0
            && frame.getattr(intern!(py, "f_back"))?.as_ptr().addr() == self.domain_caller;
        Ok(if usage & kind == 0 { 0 } else { usage | (u8::from(is_domain) * usage::ACCESSED) })
    }
}

pub const IMPURE: &str = "it must depend on nothing but the state and its arguments. Keep what \
    changes in a variable, and use tb.choose in place of chance";

pub fn outside_a_run() -> PyErr {
    UsageError::new_err(
        "this works only in a function of a tb.Spec, while the search is calling it. tb.choose also \
         works in a thread of a tb.Program, which is compiled, not called",
    )
}

pub fn with<T>(work: impl FnOnce(&mut Context) -> PyResult<T>) -> PyResult<T> {
    CURRENT.with(|current| {
        let mut current = current.try_borrow_mut().map_err(|_| outside_a_run())?;
        work(current.as_deref_mut().ok_or_else(outside_a_run)?)
    })
}
