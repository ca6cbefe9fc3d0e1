"""Python models on several workers: in processes with the GIL, and on threads without it."""

import os
import random
import sys
import threading
from collections import namedtuple

import psutil
import pytest
from conftest import run

import tiebreak as tb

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
    yield
    assert psutil.Process().children(recursive=True) == []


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
    result = tb.check(model, workers=3, max_states=100)
    assert (result.reason, result.stats.states, result.total_stats.states) == (
        "max_states",
        100,
        300,
    )
    result = tb.check(grid(10**9, goal=lambda at: False), workers=2, max_memory="1M")
    assert (result.reason, result.options["max_memory"]) == ("max_memory", 2**20)
    assert "ran 1 of 2 workers" in tb.check(model, strategy="dfs", workers=2).notes[0]


def test_where_workers_run():
    caller = os.getpid(), threading.get_ident()

    def where(_):
        raise LookupError(os.getpid(), threading.get_ident())

    with pytest.raises(tb.ModelError) as error:
        tb.check(grid(goal=where), workers=2)
    process, thread = error.value.__cause__.args
    assert (process != caller[0]) if HAS_GIL else (process == caller[0] and thread != caller[1])


def test_an_exception_in_a_worker_comes_with_its_path():
    with pytest.raises(tb.ModelError, match="ZeroDivisionError") as error:
        tb.check(grid(goal=lambda at: 1 / (at.x + at.y - 9) > 5), workers=2)
    assert isinstance(error.value.__cause__, ZeroDivisionError)
    assert sum(error.value.trace[-1].state) == len(error.value.trace) == 9


def test_a_random_model_is_blamed():
    model = tb.Model(
        (0, 0), lambda s: [("roll", (s[0] + 1, random.random()))], goal=lambda s: s[0] == 3
    )
    with pytest.raises(tb.ModelError, match="step 1 of 3 did not repeat"):
        tb.check(model, workers=2)


@in_processes
def test_a_worker_that_dies_is_an_error():
    with pytest.raises(tb.ModelError, match="died with status 9"):
        tb.check(grid(goal=lambda at: os._exit(9)), workers=2)


@in_processes
def test_a_model_that_cannot_be_sent_says_so():
    lock = threading.Lock()
    with pytest.raises(tb.UsageError, match="cannot be sent to worker processes"):
        tb.check(grid(goal=lambda at: lock.locked()), workers=2)


UNGUARDED = """
import dataclasses, enum, os
import tiebreak as tb
from neighbour import LIMIT, step

os.register_at_fork(before=lambda: print("forked"))
print("started", flush=True)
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


def test_a_script_needs_no_main_guard_and_is_not_forked(tmp_path):
    (tmp_path / "neighbour.py").write_text("LIMIT = 5\ndef step(n): return n + 1\n")
    (tmp_path / "script.py").write_text(UNGUARDED)
    done = run(sys.executable, tmp_path / "script.py")
    assert (done.stdout, done.stderr) == ("started\n2 True\n", "")
