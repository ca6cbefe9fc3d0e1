"""Nodes, networks, timers and crashes."""

import itertools
import math
import pickle
from dataclasses import dataclass, field
from typing import NamedTuple

import cloudpickle
import pytest

import tiebreak as tb


@dataclass(frozen=True)
class Ping:
    n: object = 0


@dataclass(frozen=True)
class Pong:
    n: object = 0


@dataclass
class Peer(tb.Node):
    log: tuple = ()
    count: int = 0
    items: list = field(default_factory=list)


def check(model, **options):
    return tb.check(model, **{"strategy": "bfs", "seed": 1, "workers": 1} | options)


def echo(crashes=0, restarts=True, timeouts=math.inf, **network):
    """Node 0 sends 1, 1 and 2, and 2 again at each timeout. Node 1 answers each 2."""
    s = tb.Spec()
    s.network(**network)
    peers = s.nodes(
        "peers",
        Peer,
        range(2),
        durable="count",
        crashes=crashes,
        restarts=restarts,
        timeouts=timeouts,
    )

    @peers.on_start
    def start(node):
        if node.name == 0:
            for n in 1, 1, 2:
                node.send(1, Ping(n))
            if timeouts < math.inf:
                node.set_timer("again")

    peers.on_restart(lambda node: None)

    @peers.on(Ping)
    def ping(node, message, sender):
        node.log, node.count = (*node.log, message.n)[-2:], min(node.count + 1, 4)
        if message.n == 2:
            node.send(sender, Pong())

    @peers.on(Pong)
    def pong(node, message):
        node.count = 1
        node.cancel_timer("again")

    @peers.on_timer("again")
    def again(node):
        node.broadcast(Ping(2))
        node.set_timer("again")

    return s


class World(NamedTuple):
    """A state of `echo`. Node i's inbox is a list, which is kept sorted if order is not kept."""

    log: tuple
    counts: tuple
    inboxes: tuple
    down: frozenset
    timer: bool
    drops: float
    duplicates: float
    crashes: float
    timeouts: float


def plain_echo(
    ordered=False,
    drops=0,
    duplicates=0,
    in_flight=math.inf,
    crashes=0,
    restarts=True,
    timeouts=math.inf,
):
    def post(w, node, inbox):
        if not ordered:
            inbox = sorted(set(inbox) if duplicates == math.inf else inbox)
        return w._replace(
            inboxes=tuple(tuple(inbox) if i == node else w.inboxes[i] for i in (0, 1))
        )

    def handle(w, node, n):
        if node == 0:
            return w._replace(counts=(1, w.counts[1]), timer=False)
        w = w._replace(log=(*w.log, n)[-2:], counts=(w.counts[0], min(w.counts[1] + 1, 4)))
        return post(w, 0, [*w.inboxes[0], 0]) if n == 2 else w

    def successors(w):
        for node, inbox in enumerate(w.inboxes):
            for at, n in enumerate(inbox[:1] if ordered else inbox):
                without = post(w, node, inbox[:at] + inbox[at + 1 :])
                yield without._replace(drops=w.drops - 1)
                yield without if node in w.down else handle(without, node, n)
                if node not in w.down:
                    yield handle(w._replace(duplicates=w.duplicates - 1), node, n)
            if node not in w.down:
                forgotten = {"log": ()} if node else {"timer": False}
                yield w._replace(down=w.down | {node}, crashes=w.crashes - 1, **forgotten)
            elif restarts:
                yield w._replace(down=w.down - {node})
        if w.timer:
            yield post(w._replace(timeouts=w.timeouts - 1), 1, [*w.inboxes[1], 2])

    bounds = drops, duplicates, crashes, timeouts
    empty = World((), (0, 0), ((), ()), frozenset(), timeouts < math.inf, *bounds)
    levels, level, seen = [], {post(empty, 1, [1, 1, 2])}, set()
    while level:
        levels.append(len(level))
        seen |= level
        level = {
            new
            for w in level
            for new in successors(w)
            if min(new[-4:]) >= 0 and sum(map(len, new.inboxes)) <= in_flight
        } - seen
    return levels


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("drops", [0, 1, math.inf])
@pytest.mark.parametrize("duplicates", [0, 2, math.inf])
@pytest.mark.parametrize(
    "more",
    [{}, {"crashes": 2, "timeouts": 1}, {"crashes": math.inf, "restarts": False}, {"timeouts": 3}],
)
def test_a_network_has_the_states_of_a_plain_search(ordered, drops, duplicates, more):
    options = {"ordered": ordered, "drops": drops, "duplicates": duplicates, "in_flight": 4} | more
    counts = tb.explore(echo(**options), workers=1)
    assert (counts.complete, counts.failing_steps) == (True, 0)
    assert counts.levels == plain_echo(**options)


@pytest.mark.parametrize("ordered", [False, True])
def test_symmetry_keeps_one_state_of_each_orbit(ordered):
    @dataclass
    class Voter(tb.Node):
        heard: set = field(default_factory=set)

    s = tb.Spec()
    s.network(ordered=ordered)
    voters = s.nodes("voters", Voter, tb.symmetric("v", 3))
    voters.on_start(lambda node: node.broadcast(Ping()))
    voters.on(Ping)(lambda node, message, sender: node.heard.add(sender))
    # A state is a directed graph on three nodes. There are 16 of those without names.
    assert check(s, reduction="none").stats.states == 2**6
    assert check(s, reduction="symmetry").stats.states == 16


def test_roles_may_share_one_symmetric_set():
    first, *rest = tb.symmetric("n", 3)
    s = tb.Spec()
    senders, hub = s.nodes("senders", Peer, rest), s.nodes("hub", Peer, [first])
    senders.on_start(lambda node: node.broadcast(Ping(), to=hub))
    hub.on(Ping)(lambda node, message: None)
    result = check(s)
    assert (result.verdict, result.reduction, result.stats.states) == ("exhausted", "symmetry", 3)


def answered(**options):
    s = echo(**options)
    s.eventually("answered", lambda g: g.peers[0].count == 1)
    return s


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize(
    ("options", "holds"),
    [
        ({}, True),
        ({"fair": None}, False),
        ({"drops": 1}, False),
        ({"crashes": 1}, False),
        # The bound on timeouts must not pass for a timer that never fires.
        ({"drops": 2, "timeouts": 1}, True),
    ],
)
def test_deliveries_and_timers_are_fair(ordered, options, holds):
    result = tb.check(answered(ordered=ordered, **options), seed=1)
    assert result.property == (None if holds else "answered")
    assert result.verdict == ("exhausted" if holds else "found")


@pytest.mark.parametrize("duplicates", [1, math.inf])
def test_progress_cannot_rely_on_a_duplicate(duplicates):
    s = echo(duplicates=duplicates)
    s.eventually("four pings", lambda g: g.peers[1].count == 4)
    assert tb.check(s, seed=1).property == "four pings"


def test_a_busy_pair_cannot_starve_a_message():
    s = tb.Spec()
    peers = s.nodes("peers", Peer, range(2))
    peers.on_start(lambda node: [node.broadcast(each) for each in (Ping(), Pong())])
    peers.on(Ping)(lambda node, message, sender: node.send(sender, message))
    peers.on(Pong)(lambda node, message: setattr(node, "count", 1))
    s.eventually("both", lambda g: all(node.count for node in g.peers.values()))
    assert tb.check(s, seed=1).verdict == "exhausted"


def test_a_quiet_system_is_no_deadlock_but_a_stuck_message_is():
    assert check(echo()).verdict == "exhausted"
    s = echo()
    s.final(lambda g: g.peers[1].log == (1, 2))
    assert check(s).property == "deadlock"
    s = tb.Spec()
    peers = s.nodes("peers", Peer, range(2))
    peers.on_start(lambda node: node.broadcast(Ping()))
    peers.on(Ping)(lambda node, message: tb.require(node.name == 0))
    assert [step.label for step in check(s).trace] == ["0 receives Ping(n=0) from 1"]
    s.network(drops=2)
    result = check(s)
    assert (result.property, len(result.trace)) == ("deadlock", 1)
    assert tb.replay(s, result).verdict == "found"


def test_a_proof_names_its_bounds():
    (note,) = check(echo(drops=1, crashes=2, timeouts=1, in_flight=5)).notes
    for bound in "1 drop", "2 crashes of peers", "1 timeout of peers", "5 messages in flight":
        assert f"at most {bound}" in note
    assert "no duplicates" in note


def test_nodes_mix_with_variables_actions_and_initial_states():
    s = tb.Spec(first=0, is_open=False, seen=())
    client, server = s.nodes("client", Peer, ["c"]), s.nodes("server", Peer, ["s"])

    @s.initial(n=[1, 2])
    def pick(g, n):
        g.first = n

    @s.action
    def open_up(g):
        tb.require(not g.is_open)
        g.is_open = True

    client.on_start(lambda node, g: node.items.extend([g.first, 7]))

    @client.action(n=lambda node: node.items, times=[1, 2])
    def ask(node, n, times, g):
        tb.require(g.is_open)
        node.items.remove(n)
        node.send("s", Ping(n * times))

    @server.on(Ping)
    def note(node, message, g):
        g.seen += (message.n + tb.choose([0, 100]),)

    s.goal(lambda g: g.seen == (104,))
    assert [step.label for step in check(s).trace] == [
        "open_up",
        "c: ask(2, 2)",
        "s receives Ping(n=4) from c chose 100",
    ]


def test_a_restart_runs_the_start_again_and_is_fair():
    s = tb.Spec()
    peers = s.nodes("peers", Peer, [0], durable=["count"], crashes=2)

    @peers.on_start
    def start(node):
        node.count += 1
        node.items.append(node.count)

    s.always("forgets", lambda g: g.peers[0].items == ([] if g.down else [g.peers[0].count]))
    s.ltl("comes back", "G F {not down}")
    assert tb.check(s, seed=1).verdict == "exhausted"
    s.eventually("crashes", lambda g: g.down)
    assert tb.check(s, seed=1).property == "crashes"


def test_a_handler_seldom_runs_in_python():
    s, calls = tb.Spec(), itertools.count()
    peers = s.nodes("peers", Peer, range(4))
    peers.on_start(lambda node: node.broadcast(Ping(), to=peers))
    peers.on(Ping)(lambda node, message: next(calls))
    counts = tb.explore(s, workers=1)
    assert counts.states == 2**16
    # The engine also repeats a sample of the calls, to test them.
    assert next(calls) < counts.transitions / 20


class Pair(NamedTuple):
    n: int


@dataclass
class Mutable:
    n: int = 0


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda node: node.send(2, Ping()), "no node is called 2: the nodes are 0, 1"),
        (lambda node: node.send(True, Ping()), "no node is called True"),
        (lambda node: node.send([0, 1], Ping()), "no node is called [0, 1]"),
        (lambda node: node.send(1, Pong()), "peers have no handler for Pong"),
        (lambda node: node.send(1, Mutable()), "@dataclass(frozen=True), not Mutable"),
        (lambda node: node.send(1, Pair(1)), "@dataclass(frozen=True), not Pair"),
        (lambda node: node.send(1, Ping), "@dataclass(frozen=True), not type"),
        (lambda node: node.send(1, Ping(node.items)), "Ping.n holds a list"),
        (lambda node: node.send(1, Ping((1, Pong(Mutable())))), "Ping.n.n holds a Mutable"),
        (lambda node: node.send(1, Ping(Pair(1))), "Ping.n holds a Pair"),
        (lambda node: node.broadcast(Ping(), to="ab"), "a collection of names"),
        (lambda node: node.set_timer("late"), "peers have no timer 'late'"),
        (lambda node: Peer().send(1, Ping()), "only in a handler or an action of that node"),
        (lambda node: Pong(), "returned a Pong"),
    ],
)
def test_a_mistake_in_a_step_is_reported(mistake, words):
    s = tb.Spec()
    peers = s.nodes("peers", Peer, range(2))
    peers.on(Ping)(lambda node, message: None)
    peers.action(mistake, name="act")
    with pytest.raises(tb.ModelError) as caught:
        check(s)
    assert words in str(caught.value)


@dataclass
class Named(tb.Node):
    name: str = ""


@dataclass
class Needy(tb.Node):
    term: int


class Undecorated(Peer):
    term: int = 0


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda s, r: s.nodes("x", Peer, [5]), "variable 'x' already"),
        (lambda s, r: s.nodes("peers", Peer, [5]), "role 'peers' already"),
        (lambda s, r: s.nodes("network", Peer, [5]), "cannot be called 'network'"),
        (lambda s, r: s.nodes("more", Mutable, [5]), "extends tb.Node"),
        (lambda s, r: s.nodes("more", Undecorated, [5]), "must be a @dataclass"),
        (lambda s, r: s.nodes("more", Named, [5]), "the field 'name'"),
        (lambda s, r: s.nodes("more", Needy, [5]), "needs a default"),
        (lambda s, r: s.nodes("more", Peer, 3), "the nodes' names"),
        (lambda s, r: s.nodes("more", Peer, [1.5]), "not 1.5"),
        (lambda s, r: s.nodes("more", Peer, [5], durable="cont"), "durable names 'cont'"),
        (lambda s, r: s.nodes("more", Peer, [5], crashes=True), "crashes must be a whole number"),
        (lambda s, r: (s.nodes("more", Peer, ["1"]), check(s)), "two nodes are called 1"),
        (lambda s, r: s.network(drops=-1), "drops must be a whole number"),
        (lambda s, r: (s.network(), s.network()), "declared twice"),
        (lambda s, r: r.on(Pair), "not Pair"),
        (lambda s, r: r.on(Ping)(lambda node: None), "the node and the message"),
        (lambda s, r: r.on(Ping)(lambda node, m, src: None), "sender and g by name"),
        (lambda s, r: r.on(Ping)(lambda node, m: (yield)), "cannot yield"),
        (lambda s, r: [r.on(Ping)(lambda node, m: None) for _ in "ab"], "declared twice"),
        (lambda s, r: r.on_timer(lambda node: None), "the timer's name"),
    ],
)
def test_a_mistake_in_a_declaration_is_refused(mistake, words):
    s = tb.Spec(x=0)
    with pytest.raises((tb.UsageError, TypeError)) as caught:
        mistake(s, s.nodes("peers", Peer, range(2)))
    assert words in str(caught.value)


def test_a_cell_that_runs_again_replaces_what_it_declared():
    scope = {"s": tb.Spec(), "Peer": Peer, "Ping": Ping}
    exec("peers = s.nodes('peers', Peer, range(2))", scope)
    exec("peers.on_start(lambda node: node.broadcast(Ping()))", scope)
    exec("peers.on(Ping)(lambda node, message: 1 / 0)", scope)
    assert check(scope["s"]).property == "runtime error"
    exec("peers.on(Ping)(lambda node, message: None)", scope)
    assert check(scope["s"]).stats.states == 2**2
    exec("peers = s.nodes('peers', Peer, range(3))", scope)
    assert check(scope["s"]).stats.states == 2**6


@pytest.mark.parametrize("ordered", [False, True])
def test_a_pickled_spec_has_the_same_states(ordered):
    options = {"ordered": ordered, "drops": 1, "crashes": 1, "timeouts": 1}
    for model in echo(**options), echo(**options)._current():
        assert tb.explore(pickle.loads(cloudpickle.dumps(model))).levels == plain_echo(**options)


def test_an_edited_handler_changes_the_digest():
    from tiebreak._models.digest import digest_of

    def spec(n):
        s = tb.Spec()
        peers = s.nodes("peers", Peer, range(2))
        peers.on(Ping)(lambda node, message: node.broadcast(Ping(n), to=peers))
        return s

    assert digest_of(spec(1)) == digest_of(spec(1)) != digest_of(spec(2))


def test_equal_messages_that_differ_in_a_type_are_refused():
    @dataclass(frozen=True)
    class Vote:
        value: object

    @dataclass
    class Voter(tb.Node):
        pass

    s = tb.Spec()
    voters = s.nodes("voters", Voter, ["a"])
    voters.on_start(lambda node: [node.send("a", Vote((each,))) for each in (1, True)] and None)
    voters.on(Vote)(lambda node, vote: None)
    with pytest.raises(tb.ModelError, match="are equal, so the network could confuse them"):
        tb.explore(s)
