//! Type-based exploration (Xie, Müller, Holte and Imai, AAAI 2014): a random bucket of estimate and
//! depth, and then a random node in it. A rare kind of state gets as many turns as a common one.

use std::collections::BTreeMap;

use crate::Reason;
use crate::frontier::Node;
use crate::memory::{Account, Lease};
use crate::random::Random;

/// An estimate's bits, and a depth.
type Type = (u64, u32);

/// Roughly what an entry of the map takes.
const ENTRY_BYTES: usize = 48;

pub(super) struct Types {
    /// None is empty.
    buckets: Vec<(Type, Vec<Node>)>,
    places: BTreeMap<Type, usize>,
    /// That of the successors of the node that was popped last.
    depth: u32,
    len: usize,
    lease: Lease,
}

impl Types {
    pub fn new(account: &Account) -> Self {
        Self {
            buckets: Vec::new(),
            places: BTreeMap::new(),
            depth: 0,
            len: 0,
            lease: account.lease(),
        }
    }

    pub fn push(&mut self, node: Node, estimate: f64) -> Result<(), Reason> {
        let kind = ((estimate + 0.0).to_bits(), self.depth);
        let place = *self.places.entry(kind).or_insert(self.buckets.len());
        if place == self.buckets.len() {
            self.lease.grow(ENTRY_BYTES)?;
            self.lease.push(&mut self.buckets, (kind, Vec::new()))?;
        }
        self.len += 1;
        self.lease.push(&mut self.buckets[place].1, node)
    }

    pub fn pop(&mut self, random: &mut Random) -> Option<Node> {
        let place = random.below(self.buckets.len());
        let ((_, depth), nodes) = self.buckets.get(place)?;
        self.depth = depth.saturating_add(1);
        Some(self.remove(place, random.below(nodes.len())))
    }

    /// Removes a node of a recent type, if there are more than `bound`.
    pub fn overflow(&mut self, bound: usize) -> Option<Node> {
        (self.len > bound).then(|| self.remove(self.buckets.len() - 1, 0))
    }

    fn remove(&mut self, place: usize, index: usize) -> Node {
        let node = self.buckets[place].1.swap_remove(index);
        self.len -= 1;
        if self.buckets[place].1.is_empty() {
            let (kind, nodes) = self.buckets.swap_remove(place);
            self.places.remove(&kind);
            self.lease.release(nodes);
            self.lease.shrink(ENTRY_BYTES);
            if let Some((moved, _)) = self.buckets.get(place) {
                self.places.insert(*moved, place);
            }
        }
        node
    }
}
