//! What a heuristic keeps about the path to each node.

use super::paths::NO_NODE;
use crate::Reason;
use crate::frontier::Node;
use crate::memory::{Account, Measured, Records, Rows, SharedRecords};

pub(super) enum Memos {
    None,
    Private(Box<Records>),
    Shared(SharedRecords),
}

impl Memos {
    pub fn private(len: usize, account: &Account) -> Self {
        match len {
            0 => Self::None,
            _ => Self::Private(Box::new(Records::new(Measured::new(len), account))),
        }
    }

    #[inline]
    pub fn read(&self, node: Node, memo: &mut [u8]) {
        match self {
            Self::None => {}
            _ if node == NO_NODE => memo.fill(0),
            Self::Private(records) => memo.copy_from_slice(records.get(node)),
            Self::Shared(records) => memo.copy_from_slice(records.get(node)),
        }
    }

    #[inline]
    pub fn write(&mut self, node: Node, is_new: bool, memo: &[u8]) -> Result<(), Reason> {
        match self {
            Self::Private(records) => records.put(node, memo),
            // Once a state has been queued, another worker may be reading its memo.
            Self::Shared(records) if is_new => records.put(node, memo),
            Self::Shared(_) | Self::None => Ok(()),
        }
    }
}
