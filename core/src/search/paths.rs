//! The side tables that say how each state was reached, and when it must be expanded again.

use crate::Reason;
use crate::frontier::Node;
use crate::memory::{Account, Column, Packed};
use crate::store::StateId;

/// The parent of an initial state.
pub(super) const NO_NODE: Node = Node::MAX;

/// The states from an initial node to `last`.
pub(super) fn states_to<'s>(
    last: Node,
    parent: impl Fn(Node) -> Node,
    state: impl Fn(Node) -> &'s [u8],
    account: &Account,
) -> Result<Packed, Reason> {
    let (mut nodes, mut lease, mut path) = (Vec::new(), account.lease(), Packed::new(account));
    let mut node = last;
    while node != NO_NODE {
        lease.push(&mut nodes, node)?;
        node = parent(node);
    }
    nodes.iter().rev().try_for_each(|&node| path.push(state(node)))?;
    Ok(path)
}

/// The paths that a search has taken, as a tree of nodes.
pub(super) trait Paths: Send {
    /// Whether paths have costs. If so, the search owes its user a cheapest trace, and tests a
    /// node only once it is next to be expanded.
    const COSTED: bool = false;

    /// Whether a state that is stored already can be queued again.
    fn revisits(&self) -> bool;

    /// Starts loading what `arrive` will read about a stored state.
    #[inline]
    fn prefetch(&self, state: StateId) {
        let _ = state;
    }

    /// Records a step from `parent` to `state`, and returns the node to queue, if any.
    fn arrive(
        &mut self,
        state: StateId,
        is_new: bool,
        parent: Node,
        cost: f64,
    ) -> Result<Option<Node>, Reason>;

    /// Whether a popped node is still to be expanded. Afterwards it is not.
    fn claim(&mut self, node: Node) -> bool;

    #[inline]
    fn state(&self, node: Node) -> StateId {
        node
    }

    fn parent(&self, node: Node) -> Node;

    /// 0 if the search has no depth limit.
    fn depth(&self, node: Node) -> u32;

    #[inline]
    fn cost(&self, node: Node) -> f64 {
        let _ = node;
        0.0
    }
}

/// One path for each state, so a node is a state's id.
///
/// Under a depth limit a shorter path replaces it and reopens the state. Depths only fall, and
/// a child's stays above its parent's, so no cycle can form.
pub(super) struct OnePath {
    parents: Column<Node>,
    depths: Option<Column<u32>>,
    /// One bit for each state that waits for expansion, if states can be revisited.
    open: Option<Column<u64>>,
    /// Whether a waiting state moves to its latest parent, as depth-first order needs.
    latest_parent: bool,
}

impl OnePath {
    pub fn new(depth_limited: bool, latest_parent: bool, account: &Account) -> Self {
        Self {
            parents: Column::new(account),
            depths: depth_limited.then(|| Column::new(account)),
            open: (depth_limited || latest_parent).then(|| Column::new(account)),
            latest_parent,
        }
    }

    #[inline]
    fn is_open(&self, node: Node) -> bool {
        self.open.as_ref().is_none_or(|open| open.get(node / 64) >> (node % 64) & 1 == 1)
    }

    #[inline]
    fn set_open(&mut self, node: Node, is_open: bool) {
        if let Some(open) = &mut self.open {
            let others = open.get(node / 64) & !(1 << (node % 64));
            open.set(node / 64, others | u64::from(is_open) << (node % 64));
        }
    }
}

impl Paths for OnePath {
    #[inline]
    fn revisits(&self) -> bool {
        self.open.is_some()
    }

    #[inline]
    fn prefetch(&self, state: StateId) {
        self.open.iter().for_each(|open| open.prefetch(state / 64));
        self.depths.iter().for_each(|depths| depths.prefetch(state));
    }

    #[inline(always)]
    fn arrive(
        &mut self,
        state: StateId,
        is_new: bool,
        parent: Node,
        _: f64,
    ) -> Result<Option<Node>, Reason> {
        let counted = self.depths.is_some() && parent != NO_NODE;
        let depth = if counted { self.depth(parent) + 1 } else { 0 };
        if is_new {
            self.parents.push(parent)?;
            if let Some(depths) = &mut self.depths {
                depths.push(depth)?;
            }
            if let Some(open) = self.open.as_mut().filter(|_| state.is_multiple_of(64)) {
                open.push(u64::MAX)?;
            }
            return Ok(Some(state));
        }
        let (was_open, old_depth) = (self.is_open(state), self.depth(state));
        let moves = was_open && self.latest_parent && depth <= old_depth;
        if !moves && depth >= old_depth {
            return Ok(None);
        }
        self.parents.set(state, parent);
        if let Some(depths) = &mut self.depths {
            depths.set(state, depth);
        }
        self.set_open(state, true);
        Ok((moves || !was_open).then_some(state))
    }

    #[inline]
    fn claim(&mut self, node: Node) -> bool {
        let was_open = self.is_open(node);
        self.set_open(node, false);
        was_open
    }

    fn parent(&self, node: Node) -> Node {
        self.parents.get(node)
    }

    #[inline]
    fn depth(&self, node: Node) -> u32 {
        self.depths.as_ref().map_or(0, |depths| depths.get(node))
    }
}

/// For each state, every path that no other beats on both cost and depth.
///
/// Without a depth limit that is the cheapest one. With a limit, keeping only the cheapest would
/// hide violations within it, and keeping only the shortest would lose the cheapest trace.
pub(super) struct BestPaths {
    nodes: Column<PathNode>,
    /// For each state, the first node of its list.
    newest: Column<Node>,
    depth_step: u32,
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct PathNode {
    cost: f64,
    state: StateId,
    parent: Node,
    depth: u32,
    /// The state's next older unbeaten node, or [`BEATEN`].
    older: Node,
}

const BEATEN: Node = NO_NODE - 1;

impl BestPaths {
    pub fn new(depth_limited: bool, account: &Account) -> Self {
        let (nodes, newest) = (Column::new(account), Column::new(account));
        Self { nodes, newest, depth_step: depth_limited.into() }
    }

    fn is_beaten(&self, new: &PathNode) -> bool {
        let mut rival = self.newest.get(new.state);
        while rival != NO_NODE {
            let PathNode { cost, depth, older, .. } = self.nodes.get(rival);
            if cost <= new.cost && depth <= new.depth {
                return true;
            }
            rival = older;
        }
        false
    }

    /// Unlinks the nodes that `new` beats, and returns the first of the rest.
    fn survivors(&mut self, new: &PathNode) -> Node {
        let (mut rival, mut first) = (self.newest.get(new.state), NO_NODE);
        while rival != NO_NODE {
            let node = self.nodes.get(rival);
            let beaten = new.cost <= node.cost && new.depth <= node.depth;
            self.nodes.set(rival, PathNode { older: if beaten { BEATEN } else { first }, ..node });
            first = if beaten { first } else { rival };
            rival = node.older;
        }
        first
    }
}

impl Paths for BestPaths {
    const COSTED: bool = true;

    fn revisits(&self) -> bool {
        true
    }

    #[inline]
    fn prefetch(&self, state: StateId) {
        self.newest.prefetch(state);
    }

    #[inline]
    fn arrive(
        &mut self,
        state: StateId,
        is_new: bool,
        parent: Node,
        cost: f64,
    ) -> Result<Option<Node>, Reason> {
        let (cost, depth) = match parent {
            NO_NODE => (0.0, 0),
            _ => (self.cost(parent) + cost, self.depth(parent) + self.depth_step),
        };
        let new = PathNode { cost, state, parent, depth, older: NO_NODE };
        if is_new {
            self.newest.push(NO_NODE)?;
        } else if self.is_beaten(&new) {
            return Ok(None);
        }
        if self.nodes.len() as u64 >= crate::MAX_STATES {
            return Err(Reason::Capacity);
        }
        let (node, older) = (self.nodes.len() as Node, self.survivors(&new));
        self.nodes.push(PathNode { older, ..new })?;
        self.newest.set(state, node);
        Ok(Some(node))
    }

    fn claim(&mut self, node: Node) -> bool {
        self.nodes.get(node).older != BEATEN
    }

    fn state(&self, node: Node) -> StateId {
        self.nodes.get(node).state
    }

    fn parent(&self, node: Node) -> Node {
        self.nodes.get(node).parent
    }

    fn depth(&self, node: Node) -> u32 {
        self.nodes.get(node).depth
    }

    fn cost(&self, node: Node) -> f64 {
        self.nodes.get(node).cost
    }
}
