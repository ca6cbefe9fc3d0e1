"""`check(model, executor=...)` races seeds on pools and clusters."""

import concurrent.futures as futures
import contextlib
import decimal
import json
import math
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time

import psutil
import pytest
from conftest import EXAMPLES
from distributed import Client, LocalCluster

import tiebreak as tb
from tiebreak._run.executors import race

SPAWN = multiprocessing.get_context("spawn")
LOCAL = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


class Opaque:
    """An executor that says nothing of itself."""

    def __init__(self, pool):
        self.submit = pool.submit


@contextlib.contextmanager
def started(kind):
    if kind == "dask":
        with (
            LocalCluster(n_workers=2, threads_per_worker=1, **LOCAL) as cluster,
            Client(cluster, set_as_default=False) as client,
        ):
            yield client
    else:
        with {
            "threads": lambda: futures.ThreadPoolExecutor(2),
            "loky": lambda: pytest.importorskip("loky").ProcessPoolExecutor(2),
        }.get(kind, lambda: futures.ProcessPoolExecutor(2, SPAWN))() as pool:
            yield pool


@pytest.fixture(scope="module", params=["threads", "processes", "loky", "dask"])
def executor(request):
    with started(request.param) as executor:
        yield executor


@pytest.fixture(scope="module")
def pool():
    with started("processes") as pool:
        yield pool


@pytest.fixture(autouse=True)
def ends_in_time():
    """Most of these searches are endless, unless the race does what it should."""
    alarm = threading.Timer(120, os.kill, [os.getpid(), signal.SIGINT])
    alarm.start()
    yield
    alarm.cancel()


def until(condition):
    give_up = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.02)


def grid(size=12, **properties):
    """It has `size` squared states."""

    def successors(at):
        yield "right", (min(at[0] + 1, size - 1), at[1])
        yield "down", (at[0], min(at[1] + 1, size - 1))

    return tb.Model((0, 0), successors, **properties)


def endless(folder):
    """It counts until the file `go` exists. Then the process that is named there finds the goal.

    Each process that searches it leaves a file with its id.
    """
    caller = os.getpid()

    def successors(n):
        if os.getpid() == caller:
            return [("count", n + 1), ("jump", -1)]
        (folder / f"{os.getpid()}.pid").touch()
        time.sleep(0.005)
        wins = (folder / "go").exists() and (folder / "go").read_text() in (str(os.getpid()), "all")
        return [("count", n + 1), *[("jump", -1)] * wins]

    return tb.Model(0, successors, goal=lambda n: n == -1)


def searchers(folder):
    return [int(file.stem) for file in folder.glob("*.pid")]


def once_two_search(folder, action):
    """A `progress` function that calls `action` with their ids."""
    done = []

    def progress(stats):
        if not done and len(searchers(folder)) == 2 and stats.states > 150:
            done.append(True)
            action(searchers(folder))

    return progress


def assert_all_end(folder, count=2):
    def has_ended(pid):
        with contextlib.suppress(psutil.NoSuchProcess):
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        return True

    assert len(searchers(folder)) == count
    until(lambda: all(map(has_ended, searchers(folder))))


def test_the_winner_can_be_repeated_alone(executor):
    model = grid(goal=lambda at: at == (7, 9))
    options = {"strategy": "rgds", "heuristic": lambda at: at[0] % 3, "max_memory": "64M"}
    result = tb.check(model, executor=executor, workers=2, seed=5, **options)
    assert (result.verdict, len(result.trace), result.trace[-1].state) == ("found", 16, (7, 9))
    assert (result.notes, result.options["max_memory"]) == ([], 64 << 20)
    assert "executor" not in str(result) and "workers" not in result.options
    alone = tb.check(model, **result.options)
    assert (alone.trace, alone.stats.states) == (result.trace, result.stats.states)


def test_a_swarm_finds_what_one_seed_misses(pool):
    chain = tb.Model(0, lambda n: [("next", n + 1)], goal=lambda n: n == 200)
    options = {"store": "bitstate", "max_memory": 256, "strategy": "dfs"}
    assert tb.check(chain, seed=2, **options).reason == "lossy_store"
    result = tb.check(chain, seed=2, executor=pool, workers=40, **options)
    assert len(result.trace) == 200
    assert tb.check(chain, **result.options).verdict == "found"


def test_a_proof(executor):
    result = tb.check(grid(goal=lambda at: False), executor=executor, workers=2, seed=1)
    assert (result.verdict, result.stats.states, result.notes) == ("exhausted", 144, [])


def test_the_first_trace_stops_a_running_loser(executor, tmp_path):
    choose = once_two_search(tmp_path, lambda pids: (tmp_path / "go").write_text(str(pids[0])))
    result = tb.check(endless(tmp_path), executor=executor, workers=2, seed=1, progress=choose)
    assert (result.verdict, result.workers, result.notes) == ("found", 2, [])
    assert result.total_stats.states > result.stats.states
    assert_all_end(tmp_path)


@pytest.mark.parametrize("reason", ["interrupted", "cancelled"])
def test_the_caller_stops_all_seeds(executor, reason, tmp_path):
    cancel = threading.Event()

    def stop(pids):
        cancel.set() if reason == "cancelled" else signal.raise_signal(signal.SIGINT)

    options = {"workers": 2, "progress": once_two_search(tmp_path, stop), "cancel": cancel}
    try:
        result = tb.check(endless(tmp_path), executor=executor, seed=1, **options)
    except tb.Interrupted as error:
        result = error.result
    assert (result.reason, result.notes) == (reason, [])
    assert result.total_stats.states > 150
    assert_all_end(tmp_path)


def test_max_seconds_covers_stuck_and_waiting_seeds(executor, tmp_path):
    def stuck(n):
        (tmp_path / f"{os.getpid()}.pid").touch()
        time.sleep(1000)

    began = time.monotonic()
    model = tb.Model(0, stuck, goal=bool)
    result = tb.check(model, executor=executor, workers=9, seed=1, max_seconds=1)
    assert (result.reason, result.options["max_seconds"]) == ("max_seconds", 1)
    assert time.monotonic() - began < 10
    assert_all_end(tmp_path, len(searchers(tmp_path)))


def test_seeds_beyond_the_executors_size_take_turns(executor):
    model = grid(goal=lambda at: False)
    result = tb.check(model, executor=executor, workers=7, seed=1, max_states=20)
    assert (result.reason, result.workers, result.total_stats.states) == ("max_states", 7, 140)


def test_by_default_as_many_seeds_race_as_the_executor_runs(executor, monkeypatch):
    monkeypatch.setattr(tb._native, "cores", lambda: 3)
    result = tb.check(grid(goal=lambda at: False), executor=executor, seed=1, max_states=20)
    assert result.workers == 2


def test_an_unknown_executor_gets_a_seed_for_each_core_and_is_stopped(pool, tmp_path, monkeypatch):
    monkeypatch.setattr(tb._native, "cores", lambda: 3)
    choose = once_two_search(tmp_path, lambda pids: (tmp_path / "go").write_text(str(pids[0])))
    result = tb.check(endless(tmp_path), executor=Opaque(pool), seed=1, progress=choose)
    assert (result.verdict, result.workers, result.notes) == ("found", 3, [])
    assert_all_end(tmp_path, len(searchers(tmp_path)))


def test_programs_and_plugins_keep_their_traces(pool, plugin, tmp_path):
    program = tb.subjects.two_stage(2, 1)
    for model in (program, tb.load(plugin(EXAMPLES / "c/counter.c"))):
        result = tb.check(model, executor=pool, seed=3)
        alone = tb.check(model, **result.options)
        result.trace.save(tmp_path / "raced")
        alone.trace.save(tmp_path / "alone")
        raced, own = (json.loads((tmp_path / name).read_text()) for name in ("raced", "alone"))
        assert raced == own


def test_a_strategy_without_randomness_runs_once(pool):
    result = tb.check(grid(goal=lambda at: at == (3, 4)), executor=pool, strategy="bfs")
    assert (len(result.trace), result.workers) == (7, 1)
    assert result.notes[0].startswith("ran 1 of 2 workers")


def test_each_seed_has_all_of_max_memory(pool):
    model = tb.Model(0, lambda n: [("next", n + 1)], goal=lambda n: False)
    options = {"strategy": "rdfs", "seed": 1, "max_memory": "1M"}
    alone = tb.check(model, **options)
    result = tb.check(model, executor=pool, **options)
    assert (result.reason, result.total_stats.states) == ("max_memory", 2 * alone.stats.states)


def rounding(goal):
    """With two digits of precision it counts to 100, and otherwise to 200."""
    return tb.Model(
        0, lambda n: [("add", int(decimal.Decimal(n) + 1) if n < 200 else n)], goal=goal
    )


@pytest.mark.parametrize("max_depth", [None, 120])
def test_a_false_proof_of_a_copy_does_not_count(pool, max_depth):
    model = rounding(lambda n: n == 99 and decimal.getcontext().prec == 2)
    with decimal.localcontext(decimal.Context(prec=2)):
        result = tb.check(model, executor=pool, seed=1, max_depth=max_depth)
    assert (result.verdict, len(result.trace)) == ("found", 99)
    assert "copy of the model" in result.notes[0]


def test_a_false_trace_of_a_copy_does_not_count(pool):
    with decimal.localcontext(decimal.Context(prec=2)):
        result = tb.check(rounding(lambda n: n == 150), executor=pool, seed=1)
    assert (result.verdict, result.stats.states) == ("exhausted", 101)
    assert "behaves differently on the executor" in result.notes[0]


def test_a_copy_gives_no_safe_depth(pool):
    model = rounding(lambda n: n == 5 and decimal.getcontext().prec == 2)
    with decimal.localcontext(decimal.Context(prec=2)):
        result = tb.check(model, executor=pool, strategy="bfs", max_states=50)
    assert (result.reason, result.safe_depth) == ("max_states", None)


def test_a_trace_is_replayed_after_max_seconds(pool):
    def slow(n):
        time.sleep(0.2)
        return [("next", n + 1)]

    tb.check(grid(goal=any), executor=pool)  # Starts the workers.
    model = tb.Model(0, slow, goal=lambda n: n == 20)
    result = tb.check(model, executor=pool, workers=1, max_seconds=7, minimize=None)
    assert (result.verdict, len(result.trace)) == ("found", 20)


def test_a_killed_search_loses_only_its_seed(executor, tmp_path):
    def kill(pids):
        os.kill(pids[0], signal.SIGKILL)
        threading.Timer(1, (tmp_path / "go").write_text, ["all"]).start()

    progress = once_two_search(tmp_path, kill)
    result = tb.check(endless(tmp_path), executor=executor, workers=2, seed=1, progress=progress)
    [note] = result.notes
    assert result.verdict == "found" and note.endswith("lost, as the process was killed")
    assert not note.startswith(f"seed {result.seed}:")


@pytest.mark.parametrize("kind", ["processes", "loky", "dask"])
def test_a_race_outlives_a_killed_worker(kind, tmp_path):
    def kill(pids):
        psutil.Process(pids[0]).parent().kill()

    def progress(stats):
        kill_once(stats)
        if len(searchers(tmp_path)) > 2 and not winner.is_alive() and not winner.finished.is_set():
            winner.start()

    kill_once = once_two_search(tmp_path, kill)
    winner = threading.Timer(1, (tmp_path / "go").write_text, ["all"])
    with started(kind) as executor:
        result = tb.check(endless(tmp_path), executor=executor, seed=1, progress=progress)
        assert_all_end(tmp_path, 3 if kind == "dask" else 4)
    [note] = result.notes
    assert result.verdict == "found" and "lost a worker" in note


class Losing:
    """An executor that loses its first tasks."""

    def __init__(self, pool, count):
        self._pool, self._left = pool, count

    def submit(self, *task):
        self._left -= 1
        if self._left < 0:
            return self._pool.submit(*task)
        future = futures.Future()
        future.set_exception(ConnectionError("node 7 is down"))
        return future


def test_lost_seeds_change_no_verdict(pool):
    model, options = grid(goal=lambda at: False), {"workers": 2, "seed": 4}
    note = "seed 4: lost by the executor (ConnectionError: node 7 is down)"
    proof = tb.check(model, executor=Losing(pool, 1), **options)
    assert (proof.verdict, proof.stats.states, proof.notes) == ("exhausted", 144, [note])
    short = tb.check(model, executor=Losing(pool, 1), max_states=9, **options)
    assert (short.reason, short.notes) == ("max_states", [note])
    nothing = tb.check(model, executor=Losing(pool, 2), **options)
    assert (nothing.verdict, nothing.detail) == ("inconclusive", "every seed was lost")


def test_a_cluster_that_loses_all_workers_ends_the_race(tmp_path, monkeypatch):
    monkeypatch.setattr(race, "_DESERTED_SECONDS", 0.5)
    monkeypatch.setattr("tiebreak._run.executors.executor._RECOUNT_SECONDS", 0.1)
    with started("dask") as client:
        leave = once_two_search(tmp_path, lambda pids: client.cluster.scale(0))
        result = tb.check(endless(tmp_path), executor=client, seed=1, progress=leave)
        assert result.detail == "every seed was lost" and "had no worker" in result.notes[-1]
        with pytest.raises(tb.UsageError, match="no workers yet"):
            tb.check(endless(tmp_path), executor=client)
    assert_all_end(tmp_path, len(searchers(tmp_path)))


class Distant:
    """An executor whose workers have another temporary folder, as other machines do."""

    def __init__(self, pool):
        self._pool = pool

    def submit(self, *task):
        function, *arguments = pickle.loads(pickle.dumps(task).replace(b"/near/", b"/away/"))
        return self._pool.submit(function, *arguments)


def test_a_loser_that_cannot_be_reached_stops_at_the_end_of_its_lease(pool, tmp_path, monkeypatch):
    for name in ("near", "away"):
        (tmp_path / name).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "near"))
    monkeypatch.setattr(race, "_FIRST_LEASE_SECONDS", 0.5)

    def progress(stats):
        if len(pids := searchers(tmp_path)) > 3:
            (tmp_path / "go").write_text(str(max(pids, key=started_at)))

    def started_at(pid):
        return (tmp_path / f"{pid}.pid").stat().st_mtime

    options = {"workers": 2, "seed": 1, "progress": progress}
    result = tb.check(endless(tmp_path), executor=Distant(pool), **options)
    assert (result.verdict, result.workers) == ("found", 2)
    assert "started again with twice the time" in result.notes[0]
    assert_all_end(tmp_path, len(searchers(tmp_path)))
    assert list((tmp_path / "near").iterdir()) == []


@pytest.mark.parametrize("kind", ["processes", "dask"])
def test_no_search_outlives_a_killed_caller(kind, tmp_path):
    code = f"""
import concurrent.futures, distributed, os, pathlib, sys, time, tiebreak as tb
def successors(n):
    pathlib.Path({str(tmp_path)!r}, f"{{os.getpid()}}.pid").touch()
    time.sleep(0.01)
    return [("next", n + 1)]
executor = distributed.Client(*sys.argv[1:]) if sys.argv[1:] else (
    concurrent.futures.ProcessPoolExecutor(2))
tb.check(tb.Model(0, successors, goal=lambda n: False), executor=executor)
"""
    with contextlib.ExitStack() as stack:
        address = [stack.enter_context(started(kind)).scheduler.address] if kind == "dask" else []
        environment = os.environ | {"TMPDIR": str(tmp_path)}
        caller = subprocess.Popen([sys.executable, "-c", code, *address], env=environment)
        stack.callback(caller.kill)
        until(lambda: len(searchers(tmp_path)) == 2)
        for worker in psutil.Process(caller.pid).children():
            stack.callback(worker.kill)
        caller.kill()
        caller.wait()
        assert_all_end(tmp_path)


def test_a_failing_callback_raises_with_its_cause_and_path(executor):
    model = tb.Model(0, lambda n: [("next", n + 1 + 0 // (3 - n))], goal=lambda n: False)
    with pytest.raises(tb.ModelError) as caught:
        tb.check(model, executor=executor, workers=2, seed=1)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    assert [step.state for step in caught.value.trace] == [1, 2, 3]


def test_a_callback_that_exits_spares_the_executor(pool):
    model = tb.Model(0, lambda n: [("next", n + 1 if n < 3 else os._exit(7))], goal=lambda n: False)
    with pytest.raises(tb.ModelError, match="exited with status 7") as caught:
        tb.check(model, executor=pool, seed=1)
    assert len(caught.value.trace) == 3
    assert pool.submit(math.sqrt, 4).result() == 2


class Unloadable:
    def __call__(self, state):
        return False

    def __reduce__(self):
        return __import__, ("only_on_the_callers_machine",)


def test_what_cannot_work_is_refused_by_name(pool):
    model, lock = grid(goal=any), threading.Lock()
    for error, message, given, options in [
        (tb.UsageError, 'parallel="shared" cannot be used', model, {"parallel": "shared"}),
        (tb.UsageError, "checkpoint cannot be used", model, {"checkpoint": "race.ckpt"}),
        (tb.UsageError, "workers", model, {"workers": 0}),
        (tb.UsageError, "cannot be sent to an executor", grid(goal=lambda at: not lock), {}),
        (tb.UsageError, "could not load .*only_on_the_callers", grid(goal=Unloadable()), {}),
        (TypeError, "executor must be", model, {"executor": futures.ProcessPoolExecutor}),
    ]:
        with pytest.raises(error, match=message):
            tb.check(given, **{"executor": pool} | options)


def test_an_executor_that_was_shut_down_says_so():
    with started("processes") as closed:
        pass
    with pytest.raises(RuntimeError, match="after shutdown"):
        tb.check(grid(goal=any), executor=closed)
