"""A search never proves what holds only for the order that a set has in this process."""

import functools
import graphlib
import heapq
import itertools
import json
import random
import sys
import threading
from collections import Counter, deque
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import chain as joined

import pytest

import tiebreak as tb

NAMES = frozenset("abcd")


def first_of(members):
    for member in members:
        return member
    return None


def last_of(members):
    last = None
    for member in members:
        last = member
    return last


def each_of(members):
    yield from members


def unpacked(members):
    first, *_ = members
    return first


def extended(members):
    queue = []
    queue.extend(members)
    return queue[0]


def over_lines(members):
    return max(
        (
            (len(member), member)
            for _ in range(1)
            for member in members  # The key ties.
        ),
        key=lambda pair: pair[0],
    )


@dataclass(frozen=True)
class Group:
    members: frozenset

    def leader(self):
        return next(iter(self.members))


def added(members):
    queue = []
    queue += members
    return queue[0]


def flooded(members):
    reached = {"a"}
    for one, other in {("a", "b"), ("b", "c")}:
        if one in reached:
            reached.add(other)
    return len(reached)


@functools.cache
def remembered(members):
    return next(iter(members))


@functools.singledispatch
def dispatched(members):
    return None


dispatched.register(frozenset, lambda members: next(iter(members)))

longest = functools.partial(max, key=len)


@functools.cache
def remembered_by_helper(members):
    return first_of(members)


DEPENDENT = [
    lambda s: next(itertools.chain.from_iterable([s])),
    lambda s: next(joined.from_iterable(each.members for each in [Group(s)])),
    lambda s: next(joined(s)),
    lambda s: next(itertools.product(*[s, s])),
    lambda s: next(zip(*(s for _ in "ab"), strict=True)),
    lambda s: next(map(list, [s]))[0],
    lambda s: longest(s),
    lambda s: str(s),
    lambda s: f"{s}",
    lambda s: "{}".format(s),  # noqa: UP032
    lambda s: "%s" % s,  # noqa: UP031
    lambda s: repr(Group(frozenset(s))),
    lambda s: json.dumps({"names": s}, default=list),
    lambda s: next(graphlib.TopologicalSorter({"z": s}).static_order()),
    lambda s: remembered_by_helper(frozenset(s)),
    added,
    flooded,
    lambda s: remembered(frozenset(s)),
    lambda s: dispatched(frozenset(s)),
    lambda s: getattr(Group(frozenset(s)), "".join(["lea", "der"]))(),
    lambda s: min({frozenset(m) for m in s}),
    lambda s: next(iter(dict.fromkeys(s, 0))),
    first_of,
    last_of,
    unpacked,
    extended,
    over_lines,
    lambda s: next(iter(s)),
    lambda s: next(each_of(s)),
    lambda s: next(m for m in s if m != "a"),
    lambda s: tuple(s),
    lambda s: [*s][1],
    lambda s: "".join(s),
    lambda s: max(s, key=len),
    lambda s: sorted(s, key=len)[0],
    lambda s: first_of(s - {"a"}),
    lambda s: first_of({m + "!" for m in s}),
    lambda s: first_of(NAMES),
    lambda s: first_of({8, 16, 24}),
    lambda s: {len(m): m for m in s}[1],
    lambda s: dict(enumerate(s))[0],
    lambda s: deque(s).popleft(),
    lambda s: Counter(s).most_common(1)[0],
    lambda s: heapq.nsmallest(1, s, key=len)[0],
    lambda s: next(itertools.combinations(s, 2)),
    lambda s: (lambda first, *_: first)(*s),
    lambda s: Group(frozenset(s)).leader(),
    eval("lambda s: next(iter(s))"),
]

INDEPENDENT = [
    lambda s: frozenset(itertools.chain.from_iterable([s, s])),
    lambda s: tuple(map(max, [s])),
    lambda s: f"{sorted(s)}",
    lambda s: json.dumps({"names": s}, default=sorted),
    lambda s: len(list(graphlib.TopologicalSorter({"z": s}).static_order())),
    lambda s: random.Random(1).choice([s]),
    lambda s: min(s),
    lambda s: dict.fromkeys(s, 0),
    lambda s: tuple(sorted(s)),
    lambda s: sum(len(m) for m in s),
    lambda s: max(s, key=lambda m: ord(m)),
    lambda s: len([m for m in s if m != "a"]),
    lambda s: first_of({m for m in s if m == "a"}),
    lambda s: first_of({0, 1, 2, 7}),
    lambda s: frozenset(max(s, s - {"a"}, key=len)),
    lambda s: len(dict.fromkeys("xy", s)["x"] | {"z"}),
    lambda s: {m: len(m) for m in s}["a"],
    eval("lambda s: sorted(list(s))[0]"),
]

LATE = 777
"""No sample comes to this state."""


def callbacks(pick, kind):
    def successors(state):
        count, members, got = state
        if count < 1000:
            yield "go", (count + 1, members or kind(NAMES), pick(members) if count == LATE else got)

    return tb.Model((0, None, None), successors, always=lambda state: True)


def spec(pick, kind):
    s = tb.Spec(count=0, members=None, got=None)
    s.final(lambda g: True)

    @s.action
    def go(g):
        tb.require(g.count < 1000)
        g.members = g.members or kind(NAMES)
        if g.count == LATE:
            g.got = pick(g.members)
        g.count += 1

    return s


@pytest.mark.parametrize("model", [callbacks, spec])
@pytest.mark.parametrize("pick", DEPENDENT)
def test_a_dependence_in_one_state_is_an_error(model, pick):
    for kind in set, frozenset:
        with pytest.raises(tb.ModelError, match=r"order of a set at \S+:\d+"):
            tb.check(model(pick, kind))


@pytest.mark.parametrize("model", [callbacks, spec])
@pytest.mark.parametrize("pick", INDEPENDENT)
def test_a_harmless_loop_is_proved(model, pick):
    for kind in set, frozenset:
        result = tb.check(model(pick, kind))
        assert (result.verdict, result.stats.states) == ("exhausted", 1001)


@pytest.mark.parametrize("model", [callbacks, spec])
@pytest.mark.parametrize("member", sorted(NAMES))
def test_each_member_comes_first_once(model, member):
    with pytest.raises(tb.ModelError, match="order of a set"):
        tb.check(model(lambda s: first_of(s) == member, frozenset))


@pytest.mark.parametrize("names", ["abc", "abcd", "abcde"])
def test_a_set_of_up_to_five_takes_every_order(names):
    for order in [*itertools.permutations(names)][:: 1 if len(names) < 5 else 11]:
        with pytest.raises(tb.ModelError, match="order of a set"):
            tb.check(callbacks(lambda s, own=order: tuple(s) == own, lambda _: frozenset(names)))


def test_a_converter_of_a_field_is_tested_too():
    attrs = pytest.importorskip("attrs")
    ring = attrs.make_class("Ring", {"members": attrs.field(converter=tuple)})
    with pytest.raises(tb.ModelError, match="order of a set"):
        tb.check(callbacks(lambda s: ring(s).members[0], frozenset))


def test_a_pop_in_a_callback_is_an_error():
    with pytest.raises(tb.ModelError, match="order of a set"):
        tb.check(callbacks(lambda s: set(s).pop(), frozenset))


def test_a_library_that_passes_a_set_on_hides_no_dependence():
    with pytest.raises(tb.ModelError, match="order of a set"):
        tb.check(callbacks(lambda s: (random.Random(1).choice([s]), first_of(s)), frozenset))


def test_a_cache_that_was_filled_before_hides_no_dependence():
    usual = remembered(NAMES)
    with pytest.raises(tb.ModelError, match="order of a set"):
        tb.check(tb.Model(NAMES, lambda s: [], always=lambda s: remembered(s) == usual))


def test_a_module_that_a_callback_imports_is_tested_too(tmp_path, monkeypatch):
    def pick(members):
        from picking_helper import first

        return first(members)

    (tmp_path / "picking_helper.py").write_text("def first(s):\n    return next(iter(s))\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(tb.ModelError, match=r"order of a set at picking_helper\.py:2"):
        tb.check(callbacks(pick, frozenset))
    del sys.modules["picking_helper"]


def test_a_cost_is_tested_too():
    def successors(count):
        yield tb.Step("go", 1, cost=ord(first_of(NAMES)))

    with pytest.raises(tb.ModelError, match="order of a set"):
        tb.explore(tb.Model(0, successors))


def test_a_property_is_tested_too():
    usual = first_of(NAMES)
    holds = {"usual": lambda state: first_of(state) == usual}
    with pytest.raises(tb.ModelError, match="order of a set"):
        tb.check(tb.Model(NAMES, lambda state: [], always=holds))


def test_a_handler_is_tested_too():
    @dataclass
    class Voter(tb.Node):
        peers: frozenset = NAMES
        vote: str = ""

    s = tb.Spec()
    s.nodes("voters", Voter, [0]).on_start(lambda node: setattr(node, "vote", first_of(node.peers)))
    with pytest.raises(tb.ModelError, match=r"^the action .* order of a set"):
        tb.explore(s)


@pytest.mark.parametrize("pick", [first_of, flooded, added, lambda s: max(s, key=len)])
def test_a_suspect_line_is_tested_at_every_call(pick):
    def successors(count):
        picked = pick(NAMES)
        if count < 1000:
            yield "go", -1 if count == LATE and picked == usual else count + 1

    usual = pick(NAMES)
    with pytest.raises(tb.ModelError, match="order of a set"):
        tb.explore(tb.Model(0, successors))


def test_a_dict_that_was_made_from_a_set_has_no_order_either():
    def successors(state):
        if state is None:
            yield "make", dict.fromkeys(NAMES, 0)
        elif isinstance(state, dict):
            yield "take", first_of(state.items())

    with pytest.raises(tb.ModelError, match="dict made from one"):
        tb.explore(tb.Model(None, successors))


def test_an_audit_of_a_spec_tries_other_orders():
    assert tb.audit(spec(dispatched, frozenset)).grade == "NonDet"


def test_steps_may_come_in_any_order():
    successors = eval("lambda s: [(f'drop {m} of {s}', s - {m}) for m in s]")
    assert tb.explore(tb.Model(NAMES, successors)).states == 16


@pytest.mark.parametrize("kind", [set, frozenset])
def test_writes_and_choices_may_come_in_any_order(kind):
    s = tb.Spec(names=kind(NAMES), colour=dict.fromkeys(sorted(NAMES), 0), seen=set(), one=None)

    @s.action
    def paint(g):
        tb.require(not g.seen)
        for name in g.names:
            g.colour[name] = tb.choose([name + "1", name + "2"])
            g.seen.add(name)

    @s.action
    def take(g):
        tb.require(g.seen and g.one is None)
        g.one = tb.choose(tuple(g.names))

    assert tb.explore(s).levels == [1, 16, 64]


def test_a_dependence_beside_a_choice_is_an_error():
    s = tb.Spec(got=None)
    s.action(lambda g: setattr(g, "got", (first_of(NAMES), tb.choose([1, 2]))), name="pick")
    with pytest.raises(tb.ModelError, match="order of a set"):
        tb.explore(s)


def test_a_line_that_is_vouched_for_is_not_tested():
    def pick(members):
        return next(iter(members))  # tiebreak: det

    assert tb.check(callbacks(pick, frozenset)).verdict == "exhausted"


def test_the_functions_are_left_as_they_were(tmp_path):
    before, model = first_of.__code__, callbacks(lambda s: first_of(s & {"a"}), frozenset)
    verdicts = []
    threads = [
        threading.Thread(target=lambda: verdicts.append(tb.check(model).verdict)) for _ in "abc"
    ]
    [each.start() for each in threads]
    [each.join() for each in threads]
    file = tmp_path / "saved"
    assert tb.check(model, checkpoint=file, max_states=100).reason == "max_states"
    assert verdicts == ["exhausted"] * 3 == [tb.check(model, checkpoint=file).verdict] * 3
    assert first_of.__code__ is before


def test_other_processes_test_too():
    model = callbacks(first_of, frozenset)
    with pytest.raises(tb.ModelError, match="order of a set"):
        tb.check(model, workers=2)
    with ProcessPoolExecutor(1) as pool, pytest.raises(tb.ModelError, match="order of a set"):
        tb.check(model, executor=pool)
