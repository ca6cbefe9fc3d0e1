//! Finds out what a call does, and puts a model in its place if the run has one.

use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyType};
use pyo3::{ffi, intern};

use super::baton::{Locked, Run};
use super::objects::referents;
use super::reach::{MAX_REACHED, Object, effect};
use super::site::{Site, key_of};

impl Run {
    pub fn prepare_class(&self, class: &Object<'_>, state: &mut Locked) -> PyResult<()> {
        self.callee(class, state).map(drop)
    }

    /// What a call does, and the function to call in its place, if any.
    fn callee<'py>(
        &self,
        callee: &Object<'py>,
        state: &mut Locked,
    ) -> PyResult<(u8, Option<Object<'py>>)> {
        let py = callee.py();
        let (identity, key) = if callee.is_instance_of::<PyCFunction>() {
            // SAFETY: it is a built-in function, for which these do not fail.
            let (function, owner) = unsafe {
                (
                    ffi::PyCFunction_GetFunction(callee.as_ptr()),
                    ffi::PyCFunction_GetSelf(callee.as_ptr()),
                )
            };
            // SAFETY: the function keeps its owner alive.
            let owner = unsafe { Bound::from_borrowed_ptr_or_opt(py, owner) };
            let class =
                owner.map_or_else(|| py.None().into_bound(py), |own| own.get_type().into_any());
            (class, function.map_or(0, |own| own as usize))
        } else {
            match callee.get_type().name()?.to_str()? {
                _ if callee.is_instance_of::<PyType>() => (callee.clone(), 1),
                "function" => (callee.getattr(intern!(py, "__code__"))?, 0),
                "method" => return self.callee(&callee.getattr(intern!(py, "__func__"))?, state),
                "method_descriptor"
                | "wrapper_descriptor"
                | "_lru_cache_wrapper"
                | "cython_function_or_method" => (callee.clone(), 0),
                "method-wrapper" => {
                    (callee.getattr(intern!(py, "__qualname__"))?.call_method0("__str__")?, 2)
                }
                _ => (callee.get_type().into_any(), 3),
            }
        };
        let address = if key == 2 {
            key_of(&identity.to_string()) as usize
        } else {
            identity.as_ptr().addr()
        };
        let callees = &mut state.knowledge.callees;
        if callees.get(&(address, key)).is_none_or(|known| known.1 == effect::UNPREPARED) {
            let (effect, model) =
                self.runtime.call_method1(py, intern!(py, "callee"), (callee,))?.extract(py)?;
            callees.insert((address, key), (identity.unbind(), effect, model));
        }
        let (_, effect, model) = &callees[&(address, key)];
        Ok((*effect, model.as_ref().map(|model| model.bind(py).clone())))
    }

    /// Replaces what the run has a model of. It gives the effect of the call, and its operands.
    pub fn prepare_call<'py>(
        &self,
        site: &Site,
        stack: &mut [Object<'py>],
        state: &mut Locked,
    ) -> PyResult<(u8, Vec<Object<'py>>)> {
        let Some((callee, arguments)) = stack.split_first_mut().filter(|own| own.0.is_callable())
        else {
            return Ok((effect::NONE, Vec::new()));
        };
        let (py, (effect, model)) = (callee.py(), self.callee(callee, state)?);
        if let Some(model) = model {
            *callee = self.runtime.bind(py).call_method1(intern!(py, "bind"), (model, &*callee))?;
            return Ok((effect::NONE, Vec::new()));
        } else if matches!(effect, effect::NONE | effect::UNPREPARED) {
            return Ok((effect::NONE, Vec::new()));
        }
        let mut operands = Vec::new();
        if callee.is_instance_of::<PyCFunction>() || callee.get_type().name()? == "method-wrapper" {
            let owner = callee.getattr(intern!(py, "__self__"))?;
            operands
                .extend((!owner.is_instance_of::<PyModule>() && !owner.is_none()).then_some(owner));
        } else if effect == effect::CHANGES_ALL && !callee.is_instance_of::<PyType>() {
            operands.push(callee.clone());
        }
        for argument in arguments {
            // C code may call it, and then no hook would come first.
            if effect != effect::STORES
                && argument.is_callable()
                && !argument.is_instance_of::<PyType>()
                && let (_, Some(model)) = self.callee(argument, state)?
                && matches!(effect, effect::ITERATES)
            {
                *argument =
                    self.runtime.bind(py).call_method1(intern!(py, "bind"), (model, &*argument))?;
            }
            match site.is_starred {
                true => operands.extend(referents(argument, MAX_REACHED).into_iter().rev()),
                false => operands.push(argument.clone()),
            }
        }
        Ok((effect, operands))
    }
}
