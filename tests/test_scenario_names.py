"""Values that the system hands out: random names, addresses and the identifiers of threads."""

import base64
import contextlib
import hashlib
import heapq
import itertools
import logging
import operator
import pathlib
import re
import sqlite3
import tempfile
import threading
import uuid
import zlib

import pytest
from scenario_checks import beside, check, outcomes

import tiebreak as tb

ORDERS = set(itertools.permutations(range(3)))


def by_sql(items):
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        rows = "select ? as name, 0 as at union select ?, 1 union select ?, 2 order by name"
        return [items[at] for _, at in database.execute(rows, [*map(str, items)])]


def by_heap(items):
    heap = []
    for each in items:
        heapq.heappush(heap, each)
    return [heapq.heappop(heap) for _ in items]


@pytest.mark.parametrize(
    "ordered",
    [
        sorted,
        by_heap,
        by_sql,
        lambda names: sorted(each for each in names),
        lambda names: sorted(dict.fromkeys(names).keys()),
        lambda names: [names[at] for at in sorted(range(3), key=names.__getitem__)],
        lambda names: [names[at] for at in sorted(range(3), key=lambda at: names[at])],
    ],
)
@pytest.mark.parametrize(
    "draw", [uuid.uuid4, lambda: uuid.uuid4().hex[:8], lambda: pathlib.Path(tempfile.mktemp())]
)
def test_three_random_names_come_in_every_order(draw, ordered):
    def scenario():
        names = [draw() for _ in range(3)]
        return tuple(map(names.index, ordered(names)))

    assert outcomes(scenario) == ORDERS


def test_a_trace_that_needs_an_order_of_names_replays():
    def scenario():
        a, b, c = (str(uuid.uuid4()) for _ in range(3))
        assert not b < a < c

    assert tb.replay(tb.Scenario(scenario), check(scenario).trace).verdict == "found"


@pytest.mark.parametrize(
    ("count", "use", "reason"),
    [
        (20, lambda names: len(set(names)) + sorted([2, 1])[0], None),
        (6, sorted, "sampled_inputs"),
        (1, lambda names: int(names[0], 16), "sampled_inputs"),
        (1, lambda names: zlib.crc32(names[0].encode()), "sampled_inputs"),
        (1, lambda names: names[0][:2], "sampled_inputs"),
        (1, lambda names: hashlib.md5(names[0].encode()), "sampled_inputs"),
        (1, lambda names: base64.b64encode(bytes.fromhex(names[0])), "sampled_inputs"),
        (1, lambda names: f"{names[0]}.dat".rstrip(".dat"), "sampled_inputs"),
        (1, lambda names: "404" in f"job {names[0]} failed", "sampled_inputs"),
        (1, lambda names: re.match("a", names[0]), "sampled_inputs"),
        (0, lambda _: tempfile.mktemp(prefix="job_").split("_"), "sampled_inputs"),
        (
            0,
            lambda _: sqlite3.connect(":memory:").execute("select random()").connection.close(),
            "sampled_inputs",
        ),
        (1, lambda names: ("failed" in names[0], f"{names[0]}.dat ".strip().split(".")), None),
        (1, lambda names: uuid.UUID(names[0]), None),
    ],
)
def test_other_uses_of_names(count, use, reason):
    result = check(lambda: use([uuid.uuid4().hex for _ in range(count)]))
    assert result.reason == reason and result.stats.runs < 1000


@pytest.mark.parametrize("member", [uuid.uuid4, lambda: (1, uuid.uuid4())])
def test_a_set_of_uuids_comes_in_every_order(member):
    def scenario():
        members = [member() for _ in range(3)]
        return tuple(members.index(each) for each in set(members))

    assert outcomes(scenario) == ORDERS


def identifiers():
    found, go = [], threading.Event()
    threads = [threading.Thread(target=go.wait) for _ in range(2)]
    for each in threads:
        each.start()
        found.append(each.ident)
    go.set()
    return [*found, threading.get_ident()]


def addresses():
    return [*map(id, [[], [], []])]


@pytest.mark.parametrize("ordered", [sorted, lambda numbers: list(set(numbers))])
@pytest.mark.parametrize("numbers", [identifiers, addresses])
def test_addresses_and_identifiers_come_in_every_order(numbers, ordered):
    def scenario():
        own = numbers()
        return tuple(map(own.index, ordered(own)))

    assert outcomes(scenario) == ORDERS


@pytest.mark.parametrize(
    ("use", "reason"),
    [
        (lambda number: number % 10, "sampled_inputs"),
        (lambda number: hash(number) % 10, "sampled_inputs"),
        (lambda number: number > 1 << 40, "sampled_inputs"),
        (lambda number: (number > 0, f"{number:x}", {number: 1}), None),
    ],
)
@pytest.mark.parametrize("number", [threading.get_ident, lambda: id(check)])
def test_to_compute_with_one_rules_out_a_proof(number, use, reason):
    assert check(lambda: use(number())).reason == reason


@pytest.mark.parametrize(
    "identifier",
    [
        lambda: logging.makeLogRecord({}).thread,
        lambda: operator.attrgetter("ident")(threading.current_thread()),
    ],
)
def test_an_identifier_that_a_library_reads_may_be_reused(identifier):
    def scenario():
        seen = set()
        for _ in range(2):
            beside(lambda: seen.add(identifier()), int)
        assert len(seen) == 2

    result = check(scenario)
    assert "with the identifier of one that has ended" in " ".join(str(result.trace).split())
    assert tb.replay(tb.Scenario(scenario), result.trace).verdict == "found"


@pytest.mark.parametrize("number", [threading.get_ident, lambda: id(check)])
def test_it_passes_for_an_int(number):
    assert outcomes(lambda: (type(number()), number().__class__)) == {(int, int)}


@pytest.mark.parametrize(
    ("remember", "reason"),
    [
        (lambda memo, items: memo.update({id(items): 0}), "sampled_inputs"),
        (lambda memo, items: memo.update({id(items): items}), None),
        (lambda memo, items: id(items) in memo, None),
    ],
)
def test_the_id_of_a_dead_object_rules_out_a_proof(remember, reason):
    def scenario():
        memo = {}
        remember(memo, [1])
        remember(memo, [2])

    assert check(scenario).reason == reason


def test_a_trace_replays_although_its_own_run_orders_no_names():
    def scenario():
        names = [uuid.uuid4().hex for _ in range(3)]
        assert tb.choose([True, False]) and sorted(names)

    for seed in range(4):
        assert tb.replay(tb.Scenario(scenario), check(scenario, seed=seed).trace).verdict == "found"
