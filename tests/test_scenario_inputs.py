"""What differs from one real run to the next is tried, or else rules out a proof."""

import contextlib
import functools
import graphlib
import heapq
import io
import itertools
import json
import operator
import os
import random
import secrets
import sqlite3
import threading
import uuid
import weakref
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from pathlib import PurePath

import numpy as np
import pytest
import toolz
from scenario_checks import beside, check


@dataclass(frozen=True)
class Name:
    text: str


def extended(members):
    queue = deque()
    queue.extend(members)
    return queue


def added(members):
    queue = []
    queue += members
    return queue


class Hashed:
    def __init__(self, text):
        self.text = text

    def __hash__(self):
        return hash(self.text)


def assigned(members):
    items = []
    items[:] = members
    return items


def merged(pairs):
    table = {}
    table |= pairs


def written(members):
    file = io.StringIO()
    file.writelines(members)
    return file.getvalue()


def inserted(members):
    with contextlib.closing(sqlite3.connect(":memory:")) as base:
        base.execute("create table names(name)")
        base.executemany("insert into names values(?)", members)
        return [name for (name,) in base.execute("select name from names order by rowid")]


def delegated(members):
    yield from members


def mapped_in_a_pool(members):
    with ThreadPoolExecutor(1) as pool:
        return list(pool.map(str, members))


@pytest.mark.parametrize(
    "listed",
    [
        *(
            list,
            extended,
            added,
            assigned,
            written,
            inserted,
            delegated,
            Counter,
            dict.fromkeys,
            mapped_in_a_pool,
        ),
        lambda s: [each for each in s],  # noqa: C416
        lambda s: "".join(s),
        lambda s: functools.partial(sorted, s)(key=len),
        lambda s: [min(each) for each in sorted({frozenset(each) for each in "abc"})],
        lambda s: operator.iadd([], s),
        lambda s: [each.name for each in {PurePath(each) for each in "abc"}],
        lambda s: [each.text for each in {Hashed(each) for each in "abc"}],
        lambda s: [" abc"[each.day] for each in {date(2000, 1, day) for day in (1, 2, 3)}],
        lambda s: str.join("", s),
        lambda s: filter(str.isalpha, "%s" % s),  # noqa: UP031
        lambda s: filter(str.isalpha, "%s %d" % (s, 1)),  # noqa: UP031
        lambda s: filter(str.isalpha, f"{[{1: s}]!s:9}"),
        lambda s: filter(str.isalpha, repr((s,))),
        lambda s: json.loads(json.dumps({"all": s}, default=list))["all"],
        lambda s: heapq.nsmallest(3, s, key=len),
        lambda s: list(graphlib.TopologicalSorter({"z": s}).static_order())[:3],
        lambda s: toolz.unique(s),
        lambda s: [each for each in f"{s}" if each.isalpha()],
        lambda s: [each for each in str(s) if each.isalpha()],
        lambda s: (lambda *all: all)(*s),
        lambda s: filter(None, s),
        lambda s: functools.reduce(str.__add__, s),
        lambda s: itertools.chain.from_iterable([s]),
        lambda s: itertools.chain.from_iterable(s for _ in "1"),
        lambda s: [one for one, _ in zip(*[s, s], strict=True)],
        lambda s: [one for one, _ in {(each, 1) for each in s}],
        lambda s: [each.text for each in {Name(each) for each in sorted(s)}],
        lambda s: [s.pop() for _ in "abc"],
    ],
)
def test_a_set_of_strings_has_any_order(listed):
    for order in itertools.permutations("abc"):

        def scenario(order=order):
            own = listed
            assert tuple(own({"a", "b", "c"})) != order

        assert check(scenario).property == "assertion"


def test_a_set_keeps_its_order():
    def scenario():
        names = {"a", "b", "c", "d", "e"}
        assert list(names) == [*set(names)]

    assert check(scenario).verdict == "exhausted"


def test_a_weak_set_has_any_order():
    def scenario():
        first, second = Name("a"), threading.Event()
        assert next(iter(weakref.WeakSet([first, second]))) is first

    assert check(scenario).property == "assertion"


def test_a_set_that_an_extension_gets_rules_out_a_proof():
    assert check(lambda: np.fromiter({"a", "b"}, "U1")).reason == "sampled_inputs"
    assert check(lambda: np.fromiter({1, 2}, int)).verdict == "exhausted"


@pytest.mark.parametrize(
    "use",
    [
        lambda: hash("a") % 2,
        lambda: str(ValueError({"a", "b"})),
        lambda: merged({("a", 1), ("b", 2)}),
        lambda: dict({("a", 1), ("b", 2)}),
        lambda: [*map(list, [{"a", "b"}])],
    ],
)
def test_so_does_any_other_use_of_a_hash(use):
    assert check(use).reason == "sampled_inputs"


def test_too_many_orders_rule_out_a_proof():
    result = check(lambda: list(set("abcdefgh")))
    assert result.reason == "sampled_inputs"
    assert "set at test_scenario_inputs.py:" in " ".join(result.notes)
    assert check(lambda: list(sorted(set("abcdefgh")))).verdict == "exhausted"  # noqa: C413


@pytest.mark.parametrize("member", [object, lambda: "a", lambda: 1])
@pytest.mark.parametrize(
    ("use", "verdict"),
    [
        (lambda s: list(s), "exhausted"),
        (lambda s: [*s], "exhausted"),
        (lambda s: [].extend(s), "exhausted"),
        (lambda s: [each for each in s], "found"),  # noqa: C416
        (lambda s: [each for each in enumerate(s)], "found"),  # noqa: C416
        (lambda s: max(s, key=lambda _: 0), "found"),
    ],
)
def test_a_copy_of_a_set_is_one_step_but_a_loop_is_not(member, use, verdict):
    def scenario():
        members = {member(), 2}
        beside(lambda: members.add(3), lambda: use(members))

    assert check(scenario).verdict == verdict


@pytest.mark.parametrize(
    ("draw", "reason"),
    [
        (lambda: random.Random().random(), "sampled_inputs"),
        (lambda: random.SystemRandom().random(), "sampled_inputs"),
        (lambda: secrets.token_bytes(4), "sampled_inputs"),
        (lambda: os.urandom(4), "sampled_inputs"),
        (lambda: np.random.default_rng().random(), "sampled_inputs"),
        (lambda: np.random.rand(), "sampled_inputs"),
        (lambda: random.Random(1).random(), None),
        (lambda: uuid.uuid4(), None),
    ],
)
def test_random_numbers_without_a_seed_rule_out_a_proof(draw, reason):
    assert check(draw).reason == reason


@pytest.mark.parametrize(
    ("size", "is_locked", "reason"),
    [(1000, False, "program_limit"), (1000, True, None), (10, False, None)],
)
def test_work_on_an_array_that_may_overlap_rules_out_a_proof(size, is_locked, reason):
    def scenario():
        totals, lock = np.zeros(size), threading.Lock()

        def add():
            own = np.ones(size)
            with lock if is_locked else threading.Lock():
                part = totals[:]
                part += own

        beside(add, add)
        assert totals[0] == 2

    result = check(scenario)
    assert (result.property, result.reason) == (None, reason)


@pytest.mark.parametrize("choice", [secrets.choice, lambda items: random.Random().choice(items)])
def test_a_loop_that_draws_until_it_likes_the_number_is_not_accused(choice):
    result = check(lambda: [choice("abcde") < "c" for _ in range(100)])
    assert result.reason == "sampled_inputs"
