"""Running experiments, in this process's own pool and on executors."""

import concurrent.futures as futures
import ctypes
import dataclasses
import decimal
import math
import multiprocessing
import os
import signal
import threading
import time

import cffi
import numpy
import psutil
import pytest
from conftest import EXAMPLES, ROOT, python

import tiebreak as tb
from tiebreak import _native, native
from tiebreak.native import emit

CONFIGS = {"rdfs": {"strategy": "rdfs"}, "auto": {}}
DIGITS = numpy.arange(10, dtype=numpy.uint8)


def maze(size=30):
    def successors(at):
        yield "double", 2 * at % size**2
        yield "add", (at + 7) % size**2
        yield "next", (at + 1) % size**2

    return tb.Model(1, successors, goal=lambda at: at == size * 20, heuristic=lambda at: at % 7)


@native.SUCCESSORS
def count_up(context, state, size, out):
    return all(emit(out, bytes([(state[0] + n) % 256]), size, n, 0, 1) for n in (3, 5))


@native.PREDICATE
def is_target(context, state, size, holds):
    holds[0] = state[0] == ctypes.c_uint8.from_address(context).value
    return True


def with_ctypes(target=77):
    context = ctypes.pointer(ctypes.c_uint8(target))
    return tb.NativeModel(b"\0", count_up, goal=is_target, context=context)


def with_cffi():
    ffi = cffi.FFI()

    @ffi.callback("bool(void *, uint8_t *, size_t, void *)")
    def step(context, state, size, out):
        sink = int(ffi.cast("uintptr_t", out))
        return (
            native.fail(sink, b"late", 0, 0, 1)
            if state[0] > 9
            else count_up(0, bytes_at(state), 1, sink)
        )

    def bytes_at(state):
        return (ctypes.c_uint8 * 1)(state[0])

    return tb.NativeModel(b"\0", step, failures="late")


def with_numba():
    from numba import cfunc, types

    @cfunc(types.boolean(types.voidptr, types.CPointer(types.uint8), types.uintp, types.voidptr))
    def step(context, state, size, out):
        return emit(out, DIGITS.ctypes.data + (state[0] + 1) % 10, size, 0, 0, 1.0)

    return tb.NativeModel(b"\0", step, failures="none")


def by_address():
    return tb.NativeModel(b"\0", ctypes.cast(count_up, ctypes.c_void_p).value, failures="none")


@pytest.fixture(scope="module")
def models(plugin):
    return {
        "callbacks": maze(),
        "program": tb.subjects.two_stage(3, 1),
        "dve": tb.load(EXAMPLES / "dve/philosophers.dve"),
        "plug-in": tb.load(plugin(EXAMPLES / "c/counter.c")),
        "ctypes": with_ctypes(),
        "cffi": with_cffi(),
        "factory": by_address,
        "path": EXAMPLES / "python/counter.py",
    }


def timeless(results):
    return [dataclasses.replace(row, seconds=None, cpu_seconds=None) for row in results.rows]


@pytest.fixture(scope="module")
def expected(models):
    return tb.experiment(models, CONFIGS, range(6), max_states=300, workers=1)


def test_each_row_is_what_check_gives_alone(models, expected):
    assert len(expected.rows) == len(models) * 2 * 6
    assert {row.verdict for row in expected.rows} == {"found", "exhausted", "inconclusive"}
    models = models | {"factory": by_address(), "path": tb.load(models["path"])}
    for row in expected.rows:
        result = tb.check(models[row.model], seed=row.seed, **row.options)
        stats = result.stats
        assert (row.verdict, row.reason, row.property, row.trace_length, row.version) == (
            (result.verdict, result.reason, result.property, result.found_length, tb.__version__)
        )
        assert (row.states, row["transitions"], dict(row)["peak_memory"]) == (
            (stats.states, stats.transitions, stats.peak_memory)
        )


@pytest.mark.parametrize("kind", ["default", "threads", "processes"])
def test_rows_are_the_same_on_any_executor_and_in_any_order(models, expected, kind):
    pool = {
        "default": futures.Executor,
        "threads": lambda: futures.ThreadPoolExecutor(3),
        "processes": lambda: futures.ProcessPoolExecutor(2, multiprocessing.get_context("spawn")),
    }[kind]()
    with pool:
        executor = None if kind == "default" else pool
        results = tb.experiment(
            models, CONFIGS, range(5, -1, -1), max_states=300, executor=executor
        )
    assert sorted(timeless(results), key=str) == sorted(timeless(expected), key=str)
    assert results.notes == []


def test_dask_runs_every_kind_of_model_and_outlives_a_killed_worker(models, expected):
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        victims = [client.run(os.getpid).popitem()[1]]
        seen = []

        def kill_a_worker(row):
            seen.append(row)
            if len(seen) == 10:
                os.kill(victims.pop(), signal.SIGKILL)

        results = tb.experiment(
            models, CONFIGS, 6, max_states=300, executor=client, progress=kill_a_worker
        )
        assert (timeless(results), len(seen), victims) == (timeless(expected), 96, [])

        [row] = tb.experiment({"numba": with_numba()}, {"auto": {}}, [1], executor=client).rows
        assert (row.verdict, row.states) == ("exhausted", 10)
        with pytest.raises(tb.UsageError, match=r"'m' cannot be sent .* a function that makes it"):
            tb.experiment({"m": by_address()}, CONFIGS, executor=client)


def spin(state):
    while True:
        pass


def misbehaving(how):
    """It does so in the trials that go left first."""
    steps = {"left": how, "right": lambda state: [("on", "end")]}

    def successors(state):
        return steps[state](state) if state in steps else [(way, way) for way in steps]

    return tb.Model("start", successors, goal=lambda state: state == "end")


@pytest.mark.parametrize("pool", [False, True])
def test_a_trial_that_crashes_or_hangs_is_an_error_row(plugin, pool):
    models = {
        "raises": misbehaving(lambda state: 1 / 0),
        "exits": misbehaving(lambda state: os._exit(7)),
        "loops": misbehaving(spin),
        "holds the GIL": misbehaving(lambda state: sum(range(10**15))),
        "segfault": tb.load(plugin(ROOT / "tests/c/crashing_plugin.c")),
    }
    seeds = {}
    for seed in range(20):
        goes_left = tb.check(misbehaving(lambda _: []), strategy="rdfs", seed=seed).stats.dead_ends
        seeds[goes_left] = seed
    with futures.ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        options = {"executor": executor if pool else None, "hang_seconds": 0.7}
        rows = tb.experiment(
            models, {"rdfs": CONFIGS["rdfs"]}, [seeds[1], seeds[0]], **options
        ).rows
    assert [row.verdict for row in rows] == ["error", "found"] * 5
    assert [row.reason for row in rows[::2]] == [
        "model_error",
        "crashed",
        "hung",
        "hung",
        "crashed",
    ]
    causes = [
        "division by zero",
        "status 7",
        "in spin, at test_experiments.py:",
        "",
        "Segmentation",
    ]
    for cause, row in zip(causes, rows[::2], strict=True):
        assert cause in row.error


def test_a_model_that_cannot_be_pickled_is_still_isolated():
    lock = threading.Lock()
    model = misbehaving(lambda state: lock.locked() or os.kill(os.getpid(), signal.SIGKILL))
    rows = tb.experiment({"m": model}, {"rdfs": CONFIGS["rdfs"]}, 6).rows
    assert {(row.verdict, row.reason) for row in rows} == {("found", None), ("error", "crashed")}


def test_a_trial_shares_the_callers_session_and_so_its_nice_but_leaves_ctrl_c_to_the_caller():
    session = os.getsid(0)

    def successors(state):
        os.kill(os.getpid(), signal.SIGINT)
        yield "look", os.getsid(0) == session

    model = tb.Model(False, successors, goal=bool)
    assert tb.experiment({"m": model}, {"auto": {}}, 1).rows[0].verdict == "found"


@pytest.fixture(scope="module")
def process_pool():
    with futures.ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        yield pool


def rounding(**properties):
    """With two digits of precision it counts to 100, and otherwise to 200."""

    def successors(n):
        yield "add", int(decimal.Decimal(n) + 1) if n < 200 else n

    return tb.Model(0, successors, **properties)


@pytest.mark.parametrize("kind", ["default", "threads", "processes"])
def test_rows_are_those_of_the_callers_model_whatever_a_pickle_leaves_out(kind, process_pool):
    models = {
        "false bug": rounding(goal=lambda n: n == 150),
        "false proof": rounding(goal=lambda n: n == 99 and decimal.getcontext().prec == 2),
        "wrong count": rounding(goal=lambda n: False),
        "same": maze(),
    }
    executor = {"threads": futures.ThreadPoolExecutor(2), "processes": process_pool}.get(kind)
    with decimal.localcontext(decimal.Context(prec=2)):
        results = tb.experiment(models, {"auto": {}}, 3, executor=executor)
    assert [(row.verdict, row.states) for row in results.rows[:9]] == (
        [("exhausted", 101)] * 3 + [("found", 100)] * 3 + [("exhausted", 101)] * 3
    )
    differing = sorted(note.split("'")[1] for note in results.notes)
    assert differing == (list(models)[:3] if kind == "processes" else [])


def test_a_copy_must_see_the_callers_environment_though_it_gives_the_same_rows(
    process_pool, monkeypatch
):
    list(process_pool.map(time.sleep, [0.2, 0.2]))  # Both workers start before the change.
    monkeypatch.setenv("TEST_MOST", "9")
    model = tb.Model(0, lambda n: [], always=lambda n: n < int(os.getenv("TEST_MOST", "5")))
    [note] = tb.experiment({"m": model}, {"auto": {}}, 3, executor=process_pool).notes
    assert "variable TEST_MOST" in note


@pytest.mark.parametrize("pool", [False, True])
def test_each_factory_gets_the_setting_that_it_made(pool, process_pool):
    settings = {}

    def make(limit):
        settings["limit"] = limit
        return tb.Model(
            0, lambda n: [("next", min(n + 1, settings["limit"]))], goal=lambda n: n == 5
        )

    models = {"buggy": lambda: make(9), "fixed": lambda: make(3)}
    executor = process_pool if pool else None
    rows = tb.experiment(models, CONFIGS, 3, executor=executor, workers=1).rows
    assert [row.verdict for row in rows] == ["found"] * 6 + ["exhausted"] * 6


def test_a_difference_that_only_some_seeds_meet_is_noticed(process_pool, monkeypatch):
    def successors(state):
        if state == "start":
            return [("left", "left"), ("right", "right")]
        is_mended = state == "left" and hasattr(math, "mended")
        return [] if is_mended else [("on", "bug")]

    monkeypatch.setattr(math, "mended", True, raising=False)
    model = tb.Model("start", successors, goal=lambda state: state == "bug")
    goes_left = {n: tb.check(model, strategy="rdfs", seed=n).stats.dead_ends for n in range(12)}
    # The first trial goes right, so repeating it shows no difference.
    seeds = sorted(goes_left, key=goes_left.get)
    assert (goes_left[seeds[0]], goes_left[seeds[-1]]) == (0, 1)
    configs = {"rdfs": CONFIGS["rdfs"]}
    results = tb.experiment({"m": model}, configs, seeds, executor=process_pool, workers=1)
    assert [row.verdict for row in results.rows] == ["found"] * 12
    assert "its trace did not replay" in results.notes[0]


def test_a_copy_that_runs_out_of_time_is_kept_if_the_model_gets_as_far(process_pool):
    endless = tb.Model(0, lambda n: [("next", n + 1)], goal=lambda n: False)
    results = tb.experiment({"m": endless}, CONFIGS, 1, max_seconds=0.1, executor=process_pool)
    assert ([row.reason for row in results.rows], results.notes) == (["max_seconds"] * 2, [])


def interrupt_a_running_trial(executor, folder):
    """Presses Ctrl-C once an endless trial has started, and waits for its process to end."""

    def endless(state):
        (folder / str(os.getpid())).touch()
        time.sleep(1000)

    def interrupt(row):
        while not any(folder.iterdir()):
            time.sleep(0.01)
        raise KeyboardInterrupt

    models = {"endless": tb.Model(0, endless, goal=bool), "quick": tb.subjects.two_stage(1, 1)}
    with pytest.raises(tb.Interrupted):
        options = {"executor": executor, "progress": interrupt, "hang_seconds": 1e6}
        tb.experiment(models, {"auto": {}}, 1, **options)
    [file] = folder.iterdir()
    give_up = time.monotonic() + 30
    while psutil.pid_exists(int(file.name)):
        assert time.monotonic() < give_up
        time.sleep(0.05)


def test_ctrl_c_ends_the_trials_in_a_process_pool(process_pool, tmp_path):
    interrupt_a_running_trial(process_pool, tmp_path)


def test_ctrl_c_ends_the_trials_on_a_dask_cluster(tmp_path):
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 2}
    with (
        LocalCluster(n_workers=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        interrupt_a_running_trial(client, tmp_path)


def test_as_many_trials_run_at_once_as_the_engine_counts_cores(monkeypatch):
    assert _native.cores() == tb.check(tb.subjects.two_stage(1, 1), workers="all").workers
    monkeypatch.setattr(_native, "cores", lambda: 7)
    results = tb.experiment({"maze": maze()}, CONFIGS, 1, max_memory="1000T")
    assert results.notes[0].startswith("ran 1 trial at once, not 7")


def test_an_executors_class_is_refused():
    with pytest.raises(TypeError, match="executor must be"):
        tb.experiment({"maze": maze()}, CONFIGS, executor=futures.ThreadPoolExecutor)


def test_a_hang_ends_soon_after_max_seconds():
    model = tb.Model(0, spin, goal=bool)
    [row] = tb.experiment({"m": model}, {"auto": {}}, 1, max_seconds=0.1, hang_seconds=1e9).rows
    assert row.reason == "hung"


def test_a_long_search_is_not_a_hang():
    model = tb.Model(0, lambda n: time.sleep(0.01) or [("next", n + 1)], goal=lambda n: n == 70)
    assert tb.experiment({"m": model}, {"auto": {}}, 1, hang_seconds=0.6).rows[0].verdict == "found"


def test_a_function_serves_as_a_configurations_heuristic():
    configs = {
        n: {"strategy": "gds", "heuristic": lambda at, n=n: at % int(n)} for n in ("3", "11")
    }
    rows = tb.experiment({"maze": maze()}, configs, 1).rows
    assert [row.states for row in rows] == [
        tb.check(maze(), **config).stats.states for config in configs.values()
    ]
    assert rows[0].digest != rows[1].digest


def test_trials_with_a_memory_budget_run_only_as_many_at_once_as_fit():
    results = tb.experiment({"maze": maze()}, CONFIGS, 2, workers=2, max_memory="1000T")
    assert results.notes[0].startswith("ran 1 trial at once, not 2")


def test_a_trial_that_lacked_memory_beside_others_runs_again_alone(tmp_path):
    code = f"""
import resource, tiebreak as tb
def successors(state):
    if not state:
        import resource
        print("start", file=open({str(tmp_path / "starts")!r}, "a"))
        resource.setrlimit(resource.RLIMIT_AS, (200 << 20, 200 << 20))
    yield "next", (len(state) and state[0] + 1, bytes(1 << 20))
model = tb.Model((), successors, goal=lambda state: False)
for workers in (1, 2):
    [row] = tb.experiment({{"m": model}}, {{"bfs": {{"strategy": "bfs"}}}}, 1, workers=workers).rows
    print(row.reason)
    print(len(open({str(tmp_path / "starts")!r}).readlines()))
"""
    reason, alone, again, both = python(code).stdout.split()
    assert (reason, again, int(both)) == ("max_memory", "max_memory", 3 * int(alone))


def test_an_interrupt_keeps_what_is_done_and_leaves_no_process(tmp_path):
    def interrupt(row):
        raise KeyboardInterrupt

    models = {"quick": maze(), "endless": tb.Model(0, spin, goal=bool)}
    before = set(psutil.Process().children())
    with pytest.raises(tb.Interrupted) as stop:
        tb.experiment(models, CONFIGS, 5, out=tmp_path / "out", progress=interrupt, workers=3)
    assert stop.value.result.rows and "interrupted after" in stop.value.result.notes[0]
    assert sorted(tb.Experiment.load(tmp_path / "out").rows, key=str) == sorted(
        stop.value.result.rows, key=str
    )
    assert set(psutil.Process().children()) <= before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"configs": {"a": {"stratgy": "bfs"}}}, "configuration 'a': .* did you mean 'strategy'"),
        ({"configs": {"a": {"heuristic": "efca"}}}, "configuration 'a' on the model 'maze'"),
        ({"configs": {"a": "rdfs"}}, "give options of check"),
        ({"configs": {}}, "configs is empty"),
        ({"models": {"m": "nothing"}}, "the model 'm': nothing is neither"),
        ({"excutor": None}, "did you mean 'executor'"),
        ({"max_state": 1}, "did you mean 'max_states'"),
        ({"seed": 1}, "give seeds"),
        ({"seeds": [1, 1]}, "1 twice"),
        ({"seeds": [-1]}, "from 0 to"),
        ({"seeds": "abc"}, "a count or whole numbers"),
        ({"seeds": True}, "a count or whole numbers"),
        ({"configs": {"a": {"seeds": 1}}}, "give seeds, for the whole experiment"),
        ({"seeds": 10**12}, "at most"),
        ({"max_states": "many"}, "max_states must be a whole number"),
        ({"shard": "5/4"}, "shard must be I/N"),
        ({"workers": 0}, "workers must be"),
        ({"hang_seconds": 0}, "hang_seconds must be"),
    ],
)
def test_a_wrong_plan_is_refused_before_anything_is_written(change, message, tmp_path):
    with pytest.raises(tb.UsageError, match=message):
        tb.experiment(
            **{"models": {"maze": maze()}, "configs": CONFIGS} | change, out=tmp_path / "o"
        )
    assert not list(tmp_path.iterdir())
