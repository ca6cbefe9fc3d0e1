//! A list of byte strings in two allocations.

use super::{Account, Lease};
use crate::Reason;

/// Holds a path's states, or a trace's texts.
pub(crate) struct Packed {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    lease: Lease,
}

impl Packed {
    pub fn new(account: &Account) -> Self {
        Self { bytes: Vec::new(), ends: Vec::new(), lease: account.lease() }
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn push(&mut self, item: &[u8]) -> Result<(), Reason> {
        self.lease.reserve(&mut self.bytes, item.len())?;
        self.lease.push(&mut self.ends, self.bytes.len() + item.len())?;
        self.bytes.extend_from_slice(item);
        Ok(())
    }

    pub fn get(&self, index: usize) -> &[u8] {
        &self.bytes[self.start(index)..self.ends[index]]
    }

    pub fn truncate(&mut self, len: usize) {
        self.ends.truncate(len);
        self.bytes.truncate(self.start(self.ends.len()));
    }

    fn start(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |before| self.ends[before])
    }
}
