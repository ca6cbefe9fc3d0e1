"""Python models on several workers: in processes with the GIL, and on threads without it."""

import contextlib
import contextvars
import ctypes
import decimal
import math
import os
import random
import socket
import sys
import tempfile
import threading
import time
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor

import numpy
import psutil
import pytest
from conftest import run

import tiebreak as tb
from tiebreak import native
from tiebreak._run.processes.supervisor import hang_limit

HAS_GIL = getattr(sys, "_is_gil_enabled", lambda: True)()
in_processes = pytest.mark.skipif(not HAS_GIL, reason="workers are threads")


def grid(size=30, **properties):
    Place = namedtuple("Place", "x y")

    def successors(at):
        if at.x < size:
            yield "right", at._replace(x=at.x + 1)
        if at.y < size:
            yield "up", at._replace(y=at.y + 1)

    return tb.Model(Place(0, 0), successors, **properties)


@pytest.fixture(autouse=True)
def no_process_is_left():
    before = set(psutil.Process().children(recursive=True))
    yield
    assert set(psutil.Process().children(recursive=True)) <= before


def test_the_winner_repeats_alone_and_its_states_have_the_callers_types():
    model = grid(goal=lambda at: at == (7, 21))
    result = tb.check(model, workers=3, seed=1)
    alone = tb.check(model, **result.options)
    assert (result.verdict, result.workers, alone.workers) == ("found", 3, 1)
    assert (alone.seed, alone.stats.states, alone.trace) == (
        result.seed,
        result.stats.states,
        result.trace,
    )
    assert type(result.trace[-1].state) is type(alone.trace[-1].state)
    assert result.total_stats.states >= result.stats.states


def test_exhaustion_and_budgets():
    model = grid(goal=lambda at: False)
    result = tb.check(model, workers=2)
    assert (result.verdict, result.stats.states) == ("exhausted", 31 * 31)
    # Threads share the default search, and so its budget. Processes can only race.
    for strategy, total in [("auto", 300 if HAS_GIL else 100), ("rdfs", 300)]:
        result = tb.check(model, strategy=strategy, workers=3, max_states=100)
        assert (result.reason, result.stats.states) == ("max_states", 100)
        assert result.total_stats.states == total
    result = tb.check(grid(10**9, goal=lambda at: False), workers=2, max_memory="1M")
    assert (result.reason, result.options["max_memory"]) == ("max_memory", 2**20)
    assert "ran 1 of 2 workers" in tb.check(model, strategy="dfs", workers=2).notes[0]


def test_where_workers_run():
    caller = os.getpid(), threading.get_ident()

    def where(_):
        raise LookupError(os.getpid(), threading.get_ident())

    def place_of(**options):
        with pytest.raises(tb.ModelError) as error:
            tb.check(grid(goal=where), **options)
        return error.value.__cause__.args

    process, thread = place_of(strategy="rdfs", workers=2)
    assert (process != caller[0]) if HAS_GIL else (process == caller[0] and thread != caller[1])
    # A shared search starts on the calling thread, and takes others once it has proved long.
    place = place_of(workers=2)
    assert (place[0] != caller[0]) if HAS_GIL else (place == caller)
    assert place_of() == caller


def test_an_exception_in_a_worker_comes_with_its_path():
    with pytest.raises(tb.ModelError, match="ZeroDivisionError") as error:
        tb.check(grid(goal=lambda at: 1 / (at.x + at.y - 9) > 5), workers=2)
    assert isinstance(error.value.__cause__, ZeroDivisionError)
    assert sum(error.value.trace[-1].state) == len(error.value.trace) == 9


def test_a_random_model_is_blamed():
    model = tb.Model(
        (0, 0), lambda s: [("roll", (s[0] + 1, random.random()))], goal=lambda s: s[0] == 3
    )
    with pytest.raises(tb.ModelError, match="the model is not deterministic"):
        tb.check(model, workers=2)


@in_processes
def test_a_worker_that_dies_is_an_error_with_its_seed():
    with pytest.raises(tb.ModelError, match="exited with status 9") as error:
        tb.check(grid(goal=lambda at: os._exit(9)), workers=2, seed=1)
    assert f"seed {error.value.seed} " in str(error.value)


@in_processes
def test_a_worker_that_waits_for_a_thread_of_the_caller_is_an_error_and_no_hang():
    context = contextvars.copy_context()
    context.run(hang_limit.set, 0.5)
    with ThreadPoolExecutor(1) as pool:
        model = grid(goal=lambda at: pool.submit(bool).result())
        assert tb.check(model).verdict == "exhausted"
        with pytest.raises(tb.ModelError, match=r"hung.* waits for another thread"):
            context.run(tb.check, model, workers=2)


def test_an_exception_keeps_its_local_class():
    class Refused(Exception):
        pass

    def refuse(at):
        raise Refused(at)

    with pytest.raises(tb.ModelError) as error:
        tb.check(grid(goal=refuse), workers=2)
    assert (type(error.value.__cause__), error.value.__cause__.args[0].x) == (Refused, 0)


@in_processes
def test_workers_have_the_context_of_the_calling_thread(monkeypatch):
    local, lock = threading.local(), threading.Lock()
    local.step = 10
    monkeypatch.setattr(math, "tau", 3)

    def successors(n):
        with lock, contextlib.suppress(FloatingPointError):
            numpy.int8(100) * numpy.int8(2)
            return []
        return [("add", int(decimal.Decimal(n) + local.step + math.tau))] if n < 500 else []

    model = tb.Model(0, successors, goal=lambda n: False)
    with decimal.localcontext(decimal.Context(prec=2)), numpy.errstate(over="raise"):
        alone, raced = tb.check(model), tb.check(model, workers=2)
    # It adds 13 up to 91, and then 10, since sums are rounded to two digits.
    assert (alone.stats.states, raced.stats.states, raced.workers) == (49, 49, 2)


@in_processes
def test_each_worker_has_its_own_position_in_an_open_file():
    with tempfile.TemporaryFile(buffering=0) as table:
        table.write(bytes(range(1, 101)))

        def successors(n):
            table.seek(n)
            time.sleep(0.001)
            return [("next", byte) for byte in table.read(1)]

        result = tb.check(tb.Model(0, successors, goal=lambda n: False), workers=3)
    assert (result.verdict, result.stats.states) == ("exhausted", 101)


@in_processes
def test_workers_do_not_take_each_others_answers_from_a_socket():
    left, right = socket.socketpair()

    def echo(at):
        left.send(b"?")
        return not right.recv(1)

    with left, right, pytest.raises(tb.ModelError, match="cannot use the pipes and sockets"):
        tb.check(grid(goal=echo), workers=2)


def test_a_c_model_that_is_not_thread_safe_races_in_processes():
    scratch = ctypes.c_uint8()

    @native.SUCCESSORS
    def successors(context, state, size, out):
        scratch.value = min(state[0] + 1, 50)
        time.sleep(0.001)
        return native.emit(out, ctypes.byref(scratch), size, 0, 0, 1)

    model = tb.NativeModel(b"\0", successors, failures="none")
    result = tb.check(model, workers=2)
    assert (result.verdict, result.stats.states, result.workers) == ("exhausted", 51, 2)
    assert "thread_safe" in tb.check(model, workers=2, strategy="bfs").notes[0]


@pytest.mark.parametrize("function", [tb.check, tb.explore, tb.replay])
def test_a_misspelt_keyword_gets_a_suggestion(function):
    with pytest.raises(TypeError, match="did you mean 'max_seconds'"):
        function(grid(), max_second=1)


UNGUARDED = """
import dataclasses, enum
import tiebreak as tb
from neighbour import LIMIT, step

print("started")
Light = enum.Enum("Light", "OFF ON")

@dataclasses.dataclass(frozen=True)
class State:
    n: int
    light: Light

def successors(state):
    yield "next", State(step(state.n), Light.ON)

result = tb.check(tb.Model(State(0, Light.OFF), successors, goal=lambda s: s.n == LIMIT), workers=2)
print(result.workers, result.trace[-1].state == State(LIMIT, Light.ON))
"""


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "neighbour.py").write_text("LIMIT = 5\ndef step(n): return n + 1\n")
    (tmp_path / "script.py").write_text(UNGUARDED)
    done = run(sys.executable, tmp_path / "script.py")
    assert (done.stdout, done.stderr) == ("started\n2 True\n", "")


SETTINGS = """
import functools, threading
LIMIT = 2
lock = threading.Lock()

@functools.cache
def distance(n):
    return 0 if n >= LIMIT else 1 + distance(n + 1)

def successors(n):
    if distance(n):
        yield distance, n + 1

def steps_from_global():
    return list(successors(at))
"""

CHANGES_A_MODULE = """
import settings, tiebreak as tb
settings.LIMIT = 5

def importing(n):
    import settings
    return settings.successors(n)

def through_a_global(n):
    settings.at = n
    return settings.steps_from_global()

for successors in (settings.successors, through_a_global, importing):
    for bad in (3, 9):
        result = tb.check(tb.Model(0, successors, goal=lambda n: n == bad), workers=2)
        print(result.verdict, result.stats.states)
"""


@in_processes
def test_workers_search_the_callers_model_and_not_the_one_on_disk(tmp_path):
    (tmp_path / "settings.py").write_text(SETTINGS)
    (tmp_path / "script.py").write_text(CHANGES_A_MODULE)
    assert run(sys.executable, tmp_path / "script.py").stdout == "found 4\nexhausted 6\n" * 3


@in_processes
def test_a_violation_that_only_workers_see_is_no_verdict():
    caller = os.getpid()
    with pytest.raises(tb.ModelError, match="differs between processes"):
        tb.check(grid(goal=lambda at: os.getpid() != caller), workers=2)


def test_local_classes_keep_their_names_in_workers():
    class First:
        Message = namedtuple("Message", "n")
        Message.__qualname__ = "First.Message"

    class Second:
        Message = namedtuple("Message", "n")

    def successors(state):
        for kind in (First.Message, Second.Message) if len(state[1]) < 9 else ():
            yield "send", (state[0], (*state[1], kind(0)))

    def is_goal(state):
        return [type(sent) for sent in state[1]] == [First.Message, Second.Message] * 4

    model = tb.Model(({1, 2}, ()), successors, goal=is_goal)
    result = tb.check(model, workers=2)
    assert tb.check(model, **result.options).stats.states == result.stats.states


def slow_to_replay(on_replay):
    """Finds its goal at once. A worker that expands a state after that is replaying."""
    caller, finders = os.getpid(), set()

    def successors(n):
        in_caller = os.getpid() == caller
        if threading.get_ident() in finders or (
            in_caller and threading.current_thread() is threading.main_thread()
        ):
            on_replay(in_caller)
        yield "next", n + 1

    def is_goal(n):
        if n == 60:
            finders.add(threading.get_ident())
        return n == 60

    return tb.Model(0, successors, goal=is_goal)


@in_processes
def test_a_bug_that_was_found_in_time_outlives_the_deadline():
    model = slow_to_replay(lambda in_caller: time.sleep(0 if in_caller else 0.14))
    result = tb.check(model, workers=2, max_seconds=7)
    assert result.verdict == "found", result


@in_processes
def test_ctrl_c_during_the_callers_replay_keeps_the_account():
    def interrupt(in_caller):
        if in_caller:
            raise KeyboardInterrupt

    with pytest.raises(tb.Interrupted) as stop:
        tb.check(slow_to_replay(interrupt), workers=2)
    assert stop.value.result.stats.states == 61
    assert "replay was cut short" in stop.value.result.notes[0]


@in_processes
def test_a_race_whose_workers_hang_until_the_deadline_says_so(tmp_path):
    def hang(n):
        (tmp_path / "entered").touch()
        threading.Event().wait()

    # On a busy machine, the time may be over before any worker has started.
    for seconds in 1, 4, 16:
        result = tb.check(tb.Model(0, hang, goal=lambda n: False), workers=2, max_seconds=seconds)
        if (tmp_path / "entered").exists():
            break
    assert result.reason == "max_seconds"
    assert any("in one callback" in note and "workers=1" in note for note in result.notes)


def test_a_race_that_fills_its_memory_promises_no_repeat():
    model = grid(10**9, goal=lambda at: False)
    assert "repeat with" not in str(tb.check(model, workers=2, parallel="race", max_memory="1M"))
    assert "repeat with" in str(tb.check(model, workers=1, max_memory="1M"))
