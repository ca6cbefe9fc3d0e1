"""Races that hide inside calls of C code, and correct uses of the standard library."""

import asyncio
import collections
import concurrent.futures as futures
import contextlib
import copy
import csv
import dataclasses
import functools
import gc
import io
import itertools
import math
import operator
import os
import pickle
import queue
import signal
import struct
import sys
import threading
import time
import types
import unittest
import warnings
from types import SimpleNamespace
from unittest import mock

import pytest
from conftest import run, unwrapped
from scenario_checks import beside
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


@pytest.mark.parametrize(
    "spread",
    [
        lambda items: (lambda *each: len(each))(*items),
        lambda items: max(0, *items),
        lambda items: max(*items),
        lambda items: functools.partial(max, 0)(*items),
    ],
)
@pytest.mark.parametrize("make", [list, set, dict.fromkeys, collections.deque])
def test_a_call_reads_the_arguments_that_it_spreads(spread, make):
    def scenario():
        items = make([1, 2])
        grow = items.setdefault if type(items) is dict else getattr(items, "add", 0) or items.append
        return beside(functools.partial(grow, 3), lambda: spread(items))

    assert outcomes(scenario) == {2, 3}


def test_print_sees_that_another_thread_redirects_it():
    class Collector(list):
        write = list.append

    def scenario():
        collector = Collector()

        def capture():
            with contextlib.redirect_stdout(collector):
                pass

        beside(capture, lambda: print("hello", end=""))
        return "".join(collector)

    assert outcomes(scenario) == {"", "hello"}


def test_the_first_thread_is_the_main_one_and_may_handle_signals():
    def install():
        try:
            return signal.signal(signal.SIGTERM, print)
        except ValueError:
            return "refused"

    async def serve():
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGTERM, print)
        return loop.remove_signal_handler(signal.SIGTERM)

    def scenario():
        with futures.ThreadPoolExecutor(1) as pool:
            in_pool = pool.submit(install).result()
        is_main = threading.current_thread() is threading.main_thread()
        return is_main, in_pool, install(), install(), asyncio.run(serve())

    before = signal.getsignal(signal.SIGTERM)
    assert outcomes(scenario) == {(True, "refused", signal.SIG_DFL, print, True)}
    assert signal.getsignal(signal.SIGTERM) == before


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("kill", lambda: os.kill(os.getpid(), signal.SIGCONT)),
        ("raise_signal", lambda: signal.raise_signal(signal.SIGCONT)),
        ("alarm", lambda: signal.alarm(0)),
        ("subprocess_exec", lambda: asyncio.run(asyncio.create_subprocess_exec("true"))),
        ("create_unix_connection", lambda: asyncio.run(asyncio.open_unix_connection("nowhere"))),
    ],
)
def test_signals_and_a_loops_connections_are_refused(name, function):
    with pytest.raises(tb.ModelError, match=rf"test_scenario_libraries.py:\d+.* calls {name}"):
        check(function)


def test_cancelling_a_task_that_has_failed_does_not_hide_that():
    async def scenario():
        async def work():
            assert task is None

        task = asyncio.create_task(work())
        await asyncio.sleep(0)
        task.cancel()

    assert check(scenario).property == "assertion"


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
    assert beside(lambda: setattr(own, "mark", "other"), lambda: own.mark) == "MainThread"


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


def by_a_method_that_c_calls():
    table = {}
    return beside(lambda: table.update(key=1), lambda: list(map(table.get, ["key"])) == [None])


def by_packing():
    data = bytearray(1)
    return beside(lambda: struct.pack_into("B", data, 0, 1), lambda: bytes(data) == b"\0")


def by_comparing_namespaces():
    own = SimpleNamespace(a=0)
    return beside(lambda: setattr(own, "a", 1), lambda: own == SimpleNamespace(a=0))


def by_formatting_a_class_attribute():
    class Settings:
        level = 0

    own, text = Settings(), "{0.level}"
    return beside(lambda: setattr(Settings, "level", 1), lambda: text.format(own) == "0")


def by_a_warning():
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        beside(lambda: warnings.simplefilter("ignore"), lambda: warnings.warn("", stacklevel=1))
    return [own.filename for own in seen] == [__file__]


@pytest.mark.parametrize(
    "sees_no_change",
    [
        *(by_a_method_that_c_calls, by_packing, by_comparing_namespaces),
        *(by_formatting_a_class_attribute, by_a_warning),
    ],
)
def test_what_c_code_reads_can_race(sees_no_change):
    assert outcomes(sees_no_change) == {False, True}


def raise_through_a_generator():
    @contextlib.contextmanager
    def manager():
        yield

    with contextlib.suppress(ValueError), manager():
        raise ValueError


def make_instances_from_c():
    class Item:
        def __init__(self, n):
            self.n = n

    assert sum(each.n for each in map(Item, [1, 2])) == 3
    assert functools.cache(int).cache_info().hits == 0


async def wait_without_limit():
    sleeper = asyncio.create_task(asyncio.sleep(math.inf))
    await asyncio.wait_for(asyncio.sleep(1), math.inf)
    assert sleeper.cancel()


async def catch_a_tasks_assertion():
    async def fail():
        raise AssertionError

    with pytest.raises(AssertionError):
        await asyncio.gather(fail())


@pytest.mark.parametrize(
    "function",
    [raise_through_a_generator, make_instances_from_c, wait_without_limit, catch_a_tasks_assertion],
)
def test_correct_code_is_proved(function):
    assert check(function).verdict == "exhausted"


def test_an_assertion_that_python_would_drop_is_found():
    class Connection:
        def __del__(self):
            assert not self

    async def fail(error):
        raise error

    async def gather():
        with contextlib.suppress(ValueError):
            await asyncio.gather(fail(ValueError), fail(AssertionError))

    assert check(lambda: bool(Connection())).property == check(gather).property == "assertion"


def test_a_trace_through_a_loops_threads_replays_in_a_new_process(tmp_path):
    (tmp_path / "job.py").write_text("""
import asyncio

async def scenario():
    done = []
    task = asyncio.create_task(asyncio.to_thread(done.append, 1))
    await asyncio.sleep(0)
    task.cancel()
    await asyncio.wait([task])
    assert not done
""")
    for words in ["check", "job.py::scenario", "--save", "t"], ["replay", "job.py::scenario", "t"]:
        run(sys.executable, "-m", "tiebreak", *words, cwd=tmp_path, status=1)


def test_a_thread_undoes_its_patch_although_another_has_failed():
    class Settings:
        debug = False

    def patch():
        with mock.patch.object(Settings, "debug", True):
            pass

    def look():
        assert not Settings.debug

    for seed in range(5):
        assert check(lambda: run_all(patch, look), seed=seed).property == "assertion"
        assert not Settings.debug


def test_a_scenario_in_a_loaded_file_can_pickle_its_classes(tmp_path):
    (tmp_path / "job.py").write_text(
        "import pickle\nclass Job: pass\ndef scenario(): pickle.loads(pickle.dumps(Job()))"
    )
    assert tb.check(tb.load(f"{tmp_path}/job.py::scenario")).verdict == "exhausted"
    assert "__tiebreak_model__" not in sys.modules


def test_a_wait_for_a_thread_from_before_the_search_is_no_deadlock():
    def serve():
        while job := jobs.get():
            job.set()

    def ask():
        jobs.put(done := threading.Event())
        done.wait()

    jobs = queue.Queue()
    with futures.ThreadPoolExecutor(1) as pool, futures.ThreadPoolExecutor(1) as server:
        pool.submit(int).result()
        server.submit(serve)
        time.sleep(0.1)
        try:
            for scenario in ask, lambda: pool.submit(int).result():
                with pytest.raises(tb.ModelError, match="a thread that the scenario did not start"):
                    check(scenario)
        finally:
            jobs.put(None)


def test_a_dump_by_pydantic_reads_its_lists():
    pydantic = pytest.importorskip("pydantic")
    Order = pydantic.create_model("Order", name=(str, ""), items=(list, []))

    def scenario():
        order = Order(name="a", items=[])

        def add():
            order.items.append(1)
            order.items.append(2)

        return len(beside(add, order.model_dump)["items"])

    assert outcomes(scenario) == {0, 1, 2}
