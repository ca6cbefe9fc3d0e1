//! What researchers build on: tuples as estimates, frontiers of their own, and visitors.

use std::collections::{BTreeSet, VecDeque};

use tiebreak::{
    CallbackResult, Candidate, Error, FnModel, Frontier, Node, Options, Random, Reason, Strategy,
    Ties, Transition, Verdict, Visitor, check, visit, write_aldebaran,
};

use crate::common::{Graph, using};

/// The order in which a search expands the leaves of a star.
fn order_of_leaves(estimate: impl Fn(u8) -> [f64; 3] + Sync, options: &Options) -> Vec<u8> {
    let order = parking_lot::Mutex::new(Vec::new());
    let star = FnModel::new(0u8, |&n, out| match n {
        0 => (1..=24).for_each(|leaf| _ = out.push(leaf, &leaf)),
        _ => order.lock().push(n),
    });
    let model = star.goal(|_| false).tuple_heuristic("tuple", |&n| estimate(n));
    assert_eq!(check(&model, options).unwrap().verdict, Verdict::Exhausted);
    let (mut order, mut seen) = (order.lock().clone(), std::collections::HashSet::new());
    // The recheck asks about some states again.
    order.retain(|&leaf| seen.insert(leaf));
    order
}

#[test]
fn tuples_are_compared_in_order() {
    let key = |n: u8| [n % 2, n % 3, 24 - n];
    let mut expected = Vec::from_iter(1..=24);
    expected.sort_by_key(|&n| key(n));
    let ties = [Ties::Key, Ties::Uniform, Ties::Siblings, Ties::Newest];
    let tied =
        [Strategy::Rgds, Strategy::Astar].map(|each| ties.map(|ties| using(each).ties(ties)));
    let plain = [using(Strategy::Gds), using(Strategy::Astar), using(Strategy::Nbest).n(1)];
    for options in tied.into_iter().flatten().chain(plain) {
        assert_eq!(order_of_leaves(|n| key(n).map(f64::from), &options), expected, "{options:?}");
    }
}

#[test]
fn astar_takes_ties_and_stays_optimal() {
    let order = |ties| order_of_leaves(|_| [0.0; 3], &using(Strategy::Astar).ties(ties));
    assert_eq!(order(Ties::Oldest), Vec::from_iter(1..=24));
    assert_eq!(order(Ties::Newest), Vec::from_iter((1..=24).rev()));
    assert!(!order(Ties::Key).is_sorted() && !order(Ties::Uniform).is_sorted());
    for (seed, &ties) in (0..500).zip(Ties::ALL.iter().cycle()) {
        let graph = Graph::random(seed);
        let trace = check(&graph.model(), &using(Strategy::Astar).ties(ties)).unwrap().trace;
        assert_eq!(
            trace.map_or(f64::INFINITY, |trace| trace.cost()),
            graph.cheapest(&graph.initials, 99)
        );
    }
}

/// A queue that keeps `room` nodes, and may pop nonsense first.
struct Queue {
    nodes: VecDeque<Node>,
    room: usize,
    lies: Vec<Node>,
}

impl Frontier for Queue {
    fn push(&mut self, candidate: &Candidate, _: &mut Random) -> Result<(), Reason> {
        self.nodes.push_back(candidate.node);
        self.nodes.truncate(self.room);
        Ok(())
    }

    fn pop(&mut self, _: &mut Random) -> Result<Option<Node>, Reason> {
        Ok(self.lies.pop().or_else(|| self.nodes.pop_front()))
    }
}

#[test]
fn a_frontier_that_loses_nodes_proves_nothing() {
    let mut inconclusive = 0;
    for seed in 0..300 {
        let (graph, lies) = (Graph::random(seed), vec![0, 0, 1 << 30, Node::MAX]);
        let search = |room| {
            let lies = lies.clone();
            let make = move || Queue { nodes: VecDeque::new(), room, lies: lies.clone() };
            check(&graph.model(), &Options::new().frontier(make)).unwrap()
        };
        let has_bug = graph.cheapest(&graph.initials, 99).is_finite();
        let verdict = if has_bug { Verdict::Found } else { Verdict::Exhausted };
        assert_eq!(search(usize::MAX).verdict, verdict);
        let narrow = search(1);
        assert!(narrow.verdict == verdict || narrow.reason == Some(Reason::QueueBound));
        inconclusive += usize::from(narrow.reason.is_some());
    }
    assert!(inconclusive > 10);
}

#[derive(Default)]
struct Copy {
    states: Vec<(u32, u32)>,
    edges: BTreeSet<(u32, String, Option<u32>)>,
}

impl Visitor for Copy {
    fn state(&mut self, number: u32, depth: u32, state: &[u8]) -> CallbackResult {
        assert_eq!(number as usize, self.states.len());
        self.states.push((u32::from_ne_bytes(state.try_into()?), depth));
        Ok(())
    }

    fn transition(&mut self, step: Transition) -> CallbackResult {
        let state = |number: u32| self.states[number as usize].0;
        let edge = (state(step.source), step.label.into(), step.target.ok().map(state));
        assert!(self.edges.insert(edge));
        Ok(())
    }
}

#[test]
fn a_visitor_gets_the_whole_graph_once() {
    for graph in (0..300).map(Graph::random) {
        let mut copy = Copy::default();
        assert!(visit(&graph.model(), &Options::new().workers(2), &mut copy).unwrap().complete);
        let levels = graph.levels().into_iter().zip(0..);
        let mut states: Vec<_> =
            levels.flat_map(|(level, depth)| level.into_iter().map(move |n| (n, depth))).collect();
        let edges_of = |&(from, _): &(u32, u32)| {
            let edges = graph.edges[from as usize].iter().enumerate();
            edges.map(move |(label, edge)| (from, label.to_string(), edge.to))
        };
        assert_eq!(copy.edges, states.iter().flat_map(edges_of).collect());
        states.sort_unstable();
        copy.states.sort_unstable();
        assert_eq!(copy.states, states);
    }
}

#[test]
fn an_aldebaran_file_has_one_root_and_a_state_for_failures() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("graph.aut");
    let model = FnModel::new(0u8, |&n, out| match n {
        2 => _ = out.fail("say \"no\"", Default::default(), "refusal"),
        _ => _ = out.push("up", &(n + 1)),
    });
    let written = |model: &FnModel<u8>, options| {
        write_aldebaran(model, &options, &path).map(|_| std::fs::read_to_string(&path).unwrap())
    };
    let text = "des (0,3,4)\n(0,\"up\",1)\n(1,\"up\",2)\n(2,\"say 'no' fails refusal\",3)\n";
    assert_eq!(written(&model, Options::new()).unwrap(), text);
    let model = model.also_from([1]);
    assert_eq!(written(&model, Options::new().max_states(2)).unwrap(), text);
    let rooted = written(&model, Options::new()).unwrap();
    assert!(
        rooted.starts_with("des (4,5,5)\n(4,\"initial\",0)\n(4,\"initial\",1)\n(0,\"up\",1)\n")
    );
    std::fs::write(&path, "byte x;").unwrap();
    assert!(matches!(written(&model, Options::new()), Err(Error::Usage(_))));
}
