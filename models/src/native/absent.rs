//! Stands in for the compiler on a host that Cranelift lacks.

use std::sync::Arc;

use tiebreak::Successors;

use crate::choices::Choices;
use crate::prepared::Prepared;

pub(crate) struct Compilation;

pub(crate) enum MachineCode {}

impl Compilation {
    pub fn start(_: &Arc<Prepared>) -> Self {
        Self
    }

    pub fn none() -> Self {
        Self
    }

    pub fn ready(&self) -> Option<&MachineCode> {
        None
    }

    pub fn wait(&self) -> Option<&MachineCode> {
        None
    }
}

impl MachineCode {
    pub fn successors(&self, _: &[u8], _: &mut Choices, _: &mut Successors) -> bool {
        match *self {}
    }

    pub fn holds(&self, _: usize, _: &[u8]) -> Option<bool> {
        match *self {}
    }
}
