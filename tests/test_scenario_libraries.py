"""Races that hide inside calls of C code, and correct uses of the standard library."""

import asyncio
import concurrent.futures as futures
import copy
import csv
import dataclasses
import functools
import gc
import io
import itertools
import operator
import pickle
import threading
import time
import types
import unittest
import weakref
from types import SimpleNamespace
from unittest import mock

import pytest
from conftest import unwrapped
from scenarios import run_all
from test_scenarios import check, outcomes

import tiebreak as tb
from tiebreak._models.scenario.instrument import instrumented


class Account:
    def __init__(self, a=10):
        self.a, self.b = a, 0

    def move(self):
        self.a -= 10
        self.b += 10


def beside(function, other):
    """What `other` returns while `function` runs."""
    thread = threading.Thread(target=function)
    thread.start()
    try:
        return other()
    finally:
        thread.join()


def delegating(items):
    yield from items


@pytest.mark.parametrize(
    "wrap",
    [delegating, enumerate, lambda own: zip("abc", own, strict=False), lambda own: map(str, own)],
)
def test_a_dict_that_grows_under_an_iterator(wrap):
    def loop():
        table = {1: 1, 2: 2}
        beside(lambda: table.update({3: 3}), lambda: [each for each in wrap(table)])  # noqa: C416

    assert "changed size" in str(check(loop).trace)


@pytest.mark.parametrize(
    "snapshot", [copy.copy, copy.deepcopy, lambda own: pickle.loads(pickle.dumps([own]))[0]]
)
def test_a_copy_can_be_torn(snapshot):
    def total():
        account = Account()
        own = beside(account.move, lambda: snapshot(account))
        return own.a + own.b

    assert outcomes(total) - {20} == {0, 10}  # A deep copy reads one attribute at a time.


@pytest.mark.parametrize(
    "least",
    [
        lambda both: min(both, key=operator.attrgetter("a")).a,
        lambda both: min([each for each in map(operator.attrgetter("a"), both)]),  # noqa: C416
    ],
)
def test_a_key_in_c_reads_attributes(least):
    def scenario():
        both = [Account(5), Account(10)]
        return beside(both[1].move, lambda: least(both))

    assert outcomes(scenario) == {0, 5}


def test_two_threads_can_both_miss_a_cache():
    def is_same():
        get, made = functools.cache(lambda: []), []
        run_all(*[lambda: made.append(get())] * 2)
        return made[0] is made[1]

    assert outcomes(is_same) == {False, True}


def test_two_threads_can_meet_in_a_generator():
    def share():
        numbers = (n for n in range(9))
        run_all(*[lambda: next(numbers)] * 2)

    assert "already executing" in str(check(share).trace)


def test_writers_that_share_a_stream():
    def text(write):
        stream = io.StringIO()
        run_all(lambda: write(stream, "a"), lambda: write(stream, "b"))
        return "".join(stream.getvalue().split())

    assert outcomes(lambda: text(lambda own, word: print(word, file=own))) == {"ab", "ba"}
    assert outcomes(lambda: text(lambda own, word: csv.writer(own).writerow(word))) == {"ab", "ba"}


def test_a_weak_reference_can_die_between_two_looks():
    def look_twice():
        owner = [Account()]
        reference = weakref.ref(owner[0])
        return beside(owner.clear, lambda: (reference() is None, reference() is None))

    assert outcomes(look_twice) == {(False, False), (False, True), (True, True)}


def test_a_dataclass_that_the_scenario_defines():
    def is_equal():
        @dataclasses.dataclass
        class Point:
            x: int = 0

        point = Point()
        assert repr(point).endswith("(x=0)")
        return beside(lambda: setattr(point, "x", 1), lambda: point == Point())

    assert outcomes(is_equal) == {False, True}


def test_an_assertion_in_a_futures_callback():
    def scenario():
        def callback(future):
            assert future.result() == 2

        with futures.ThreadPoolExecutor(1) as pool:
            pool.submit(abs, 1).add_done_callback(callback)

    assert check(scenario).property == "assertion"


def wait_for_two():
    with futures.ThreadPoolExecutor(1) as pool:
        done, _ = futures.wait([pool.submit(abs, n) for n in (1, 2)])
        assert type(done) is set and len(done) == 2


def wait_for_the_first():
    with futures.ThreadPoolExecutor(2) as pool:
        assert futures.wait([pool.submit(abs, n) for n in (1, 2)], None, "FIRST_COMPLETED").done


def ask_for_an_exception():
    with futures.ThreadPoolExecutor(1) as pool:
        assert pool.submit(abs, "").exception()
        with pytest.raises(TypeError):
            list(pool.map(abs, "ab"))


def keep_sets():
    own = {Account(), Account()}
    assert dict(a=own)["a"] is own and max([], default=own) is own and min(own, own) is own  # noqa: C408


def use_a_mock():
    fake = mock.Mock()
    fake.go(1)
    assert fake.go.call_count == 1


async def use_threads_from_a_loop():
    assert await asyncio.gather(*[asyncio.to_thread(abs, n) for n in (1, 2)]) == [1, 2]


async def loop_over_a_set_of_tasks():
    for task in {asyncio.create_task(asyncio.sleep(0.1)) for _ in range(3)}:
        await task


def use_thread_locals(own=threading.local()):  # noqa: B008
    assert not hasattr(own, "mark")
    own.mark = threading.current_thread().name
    assert beside(lambda: setattr(own, "mark", "other"), lambda: own.mark) == "main"


@pytest.mark.parametrize(
    "function",
    [
        *(wait_for_two, wait_for_the_first, ask_for_an_exception, keep_sets, use_a_mock),
        *(use_threads_from_a_loop, loop_over_a_set_of_tasks, use_thread_locals),
    ],
)
def test_correct_code_is_not_accused(function):
    assert check(function, max_states=20_000).verdict != "found"


def test_a_schedule_that_fails_only_the_second_time_is_a_leak():
    case, shared = unittest.TestCase(), SimpleNamespace(n=0)

    def count():
        shared.n += 1
        case.assertEqual(shared.n, 1)

    with pytest.raises(tb.ModelError, match="leaks"):
        check(count)


def test_a_pattern_and_asdict_read_attributes():
    @dataclasses.dataclass
    class Pair(Account):
        a: int = 10
        b: int = 0

    def by_pattern(pair):
        match pair:
            case Pair(a=a, b=b):
                return a + b

    def total(read):
        pair = Pair()
        return beside(pair.move, lambda: read(pair))

    assert outcomes(lambda: total(by_pattern)) == {0, 10}
    assert 0 in outcomes(lambda: total(lambda own: sum(dataclasses.asdict(own).values())))


def test_a_set_of_objects_has_any_order_but_keeps_it():
    def order():
        accounts = {Account(n) for n in range(3)}
        assert list(accounts) == [*accounts]
        return tuple(each.a for each in accounts)

    async def completed():
        both = [asyncio.sleep(0, n) for n in range(2)]
        return tuple([await each for each in asyncio.as_completed(both)])

    assert outcomes(order) == set(itertools.permutations(range(3)))
    assert (0, 1) in outcomes(lambda: asyncio.run(completed()))


def test_a_sleep_that_a_loop_hands_to_a_thread_takes_no_time():
    assert check(lambda: asyncio.run(asyncio.to_thread(time.sleep, 99))).verdict == "exhausted"


def test_a_deadlock_names_a_pools_worker():
    def scenario():
        with futures.ThreadPoolExecutor(1) as pool:
            pool.submit(lambda: pool.submit(int).result()).result()

    assert "pool waits at test_scenario_libraries.py" in unwrapped(check(scenario).trace)


class Tally:
    count = 0

    def add(self):
        self.count += 1


def adds_through_c():
    tally = Tally()
    run_all(*[lambda: operator.methodcaller("add")(tally)] * 2)
    assert tally.count == 2


def test_a_worker_process_sees_functions_that_only_c_calls():
    assert tb.check(tb.Scenario(adds_through_c), workers=2).verdict == "found"
    trials = tb.experiment({"adds": tb.Scenario(adds_through_c)}, {"auto": {}}, seeds=2)
    assert [row["verdict"] for row in trials.rows] == ["found"] * 2


def test_frozen_functions_get_hooks_and_lose_them_again():
    codes, frozen = (adds_through_c.__code__, Tally.add.__code__), gc.get_freeze_count()
    assert check(adds_through_c).verdict == "found" and gc.get_freeze_count() <= frozen
    gc.freeze()
    try:
        assert check(adds_through_c).verdict == "found" and gc.get_freeze_count() > 5000
    finally:
        gc.unfreeze()
    assert codes == (adds_through_c.__code__, Tally.add.__code__)


FRESH = """
class Tally:
    def add(self):
        add()

def add():
    global count
    count += 1

count = 0
"""


def test_a_module_that_each_run_loads_is_watched_or_refused(tmp_path):
    (source := tmp_path / "fresh.py").write_text(FRESH)

    def scenario(target_in):
        module = types.ModuleType("fresh")
        exec(compile(FRESH, source, "exec"), vars(module))
        target = target_in(module)
        run_all(*[lambda: operator.methodcaller("add")(target)] * 2)
        assert module.count == 2

    with pytest.raises(tb.ModelError, match=r"add, at .*fresh\.py:6, is made anew in each run"):
        check(functools.partial(scenario, lambda module: module))
    racy = tb.Scenario(functools.partial(scenario, lambda module: module.Tally()))
    assert tb.replay(racy, tb.check(racy, seed=1).trace).verdict == "found"


def test_long_lines_leave_a_line_table_that_fits_its_code():
    for width in range(100, 300):
        source = f"def count(text):\n    same = {' ' * width}text\n    return len(text)"
        code = instrumented(compile(source, "long.py", "exec")).co_consts[0]
        lines = list(code.co_lines())
        assert lines[-1][1:] == (len(code.co_code), 3)
