"""Scenarios: what they find and prove, what they control, and what they refuse."""

import asyncio
import collections
import functools
import itertools
import os
import queue
import random
import signal
import socket
import sys
import threading
import time
import unittest.mock
from concurrent.futures import ThreadPoolExecutor

import pytest
import scenarios
from conftest import ROOT, python, run, unwrapped
from scenario_checks import check, outcomes
from scenarios import BUGS, run_all

import tiebreak as tb


@pytest.mark.parametrize("bug", BUGS)
def test_a_bug_is_found_and_replays_from_a_file(bug, tmp_path):
    result = check(bug)
    assert result.property == BUGS[bug]
    assert max(map(len, str(result.trace).splitlines())) <= 100
    result.trace.save(tmp_path / "bug.json")
    assert tb.replay(tb.Scenario(bug), tmp_path / "bug.json").property == BUGS[bug]
    assert check(bug).trace == result.trace


@pytest.mark.parametrize("bug", BUGS)
def test_a_repair_is_proved(bug):
    assert check(functools.partial(bug, fixed=True)).verdict == "exhausted"


@pytest.mark.parametrize("subject", [scenarios.two_stage, scenarios.reorder])
def test_a_bug_among_many_threads_takes_few_runs(subject):
    result = check(subject)
    assert result.property == "assertion" and result.stats.runs < 1000


@pytest.mark.parametrize(
    "options",
    [{"strategy": name} for name in ("dfs", "pct", "walk", "rgds")]
    + [{"strategy": "rgds", "heuristic": name} for name in ("most-blocked", "interleaving")],
)
def test_each_strategy_finds_a_lost_update(options):
    assert check(scenarios.global_counter, **options).property == "assertion"


def test_only_the_complete_search_proves():
    fixed = functools.partial(scenarios.global_counter, fixed=True)
    assert check(fixed, strategy="pct", max_states=50).verdict == "inconclusive"
    bounded = check(scenarios.global_counter, strategy="dfs", max_preemptions=0)
    assert (bounded.verdict, bounded.reason) == ("inconclusive", "max_preemptions")
    assert check(scenarios.global_counter, strategy="dfs", max_preemptions=1).verdict == "found"


def test_a_trace_has_the_lines_the_values_and_the_fewest_switches():
    scenario = tb.Scenario(scenarios.global_counter)
    trace = tb.check(scenario, seed=2).trace
    threads = [thread for thread, _ in itertools.groupby(step.thread for step in trace)]
    assert threads in ([0, 1, 2, 1, 0], [0, 2, 1, 2, 0])
    assert "total += 1 reads total = 0, writes total = 1" in unwrapped(trace)
    assert isinstance(scenario.error, AssertionError)


def test_a_trace_names_tasks():
    shown = unwrapped(check(scenarios.withdrawal).trace)
    assert 'withdraw[1]: if account["balance"] >= 10' in shown


def test_a_race_in_an_installed_package():
    cachetools = pytest.importorskip("cachetools")

    def two_writers():
        cache = cachetools.LRUCache(1)
        run_all(lambda: cache.update(a=0), lambda: cache.update(b=0))
        assert len(cache) == 1

    result = check(two_writers)
    assert result.verdict == "found"
    assert "in __setitem__" in unwrapped(result.trace) and "__init__.py" not in str(result.trace)


def test_a_pool_of_threads():
    def count(lock):
        box = [0]

        def add():
            with lock():
                box[0] += 1

        with ThreadPoolExecutor(2) as pool:
            pool.submit(add), pool.submit(add)
        assert box == [2]

    shared = threading.Lock()
    assert check(lambda: count(threading.Lock)).property == "assertion"
    assert check(lambda: count(lambda: shared), max_states=20_000).verdict != "found"


def test_an_exception_that_nobody_asks_for_is_found():
    def in_thread():
        run_all(lambda: 1 / 0)

    def in_pool():
        with ThreadPoolExecutor(1) as pool:
            pool.submit(lambda: 1 / 0)

    async def in_task():
        async def divide():
            return 1 / 0

        task = asyncio.create_task(divide())
        await asyncio.wait([task])

    for function in in_thread, in_pool, in_task:
        assert "ZeroDivisionError" in str(check(function).trace)


def test_an_exception_that_is_handled_is_not():
    def in_pool():
        with ThreadPoolExecutor(1) as pool, pytest.raises(ZeroDivisionError):
            pool.submit(lambda: 1 / 0).result()

    assert check(in_pool).verdict == "exhausted"


def test_tasks_that_wait_for_each_other_are_a_deadlock():
    async def stuck():
        await asyncio.Event().wait()

    assert check(stuck).property == "deadlock"


def test_a_library_is_not_cut_short_at_a_deadline():
    def scenario():
        while True:
            with unittest.mock.patch.dict(settings, dict.fromkeys(range(2000))):
                pass

    settings = collections.UserDict()
    for _ in range(3):
        assert tb.check(tb.Scenario(scenario), max_seconds=0.2).reason == "max_seconds"
        assert not settings


def test_sleep_costs_nothing_and_moves_the_clock():
    def nap():
        start = time.monotonic()
        time.sleep(10**6)
        return time.monotonic() - start >= 10**6, time.monotonic() - start < 10**6 + 1

    assert outcomes(nap) == {(True, True), (True, False)}


def test_a_timeout_may_fire_unless_it_is_longer_than_any_delay():
    def wait():
        event = threading.Event()
        threading.Thread(target=event.set).start()
        return event.wait(5)

    assert outcomes(wait) == {False, True}
    assert outcomes(wait, longest_delay=1) == {True}


def test_choices_of_data():
    assert outcomes(lambda: tb.choose([1, 2]) * tb.choose(range(3))) == {0, 1, 2, 4}


def test_semaphores_barriers_and_simple_queues():
    def meet():
        barrier, slots, out = threading.Barrier(2), threading.Semaphore(0), queue.SimpleQueue()

        def other():
            out.put(barrier.wait())
            slots.release()

        threading.Thread(target=other).start()
        mine = barrier.wait()
        slots.acquire()
        return mine, out.get_nowait()

    assert outcomes(meet) == {(0, 1), (1, 0)}


def test_tasks_run_only_in_orders_that_a_real_loop_allows():
    def order(*delays):
        async def main():
            log = []

            async def note(name, delay):
                await asyncio.sleep(delay)
                log.append(name)

            await asyncio.gather(*map(note, "ab", delays))
            return "".join(log)

        return lambda: asyncio.run(main())

    assert outcomes(order(0, 0)) == outcomes(order(1, 2)) == {"ab"}
    assert outcomes(order(2, 1)) == {"ab", "ba"}
    assert outcomes(order(2, 1), longest_delay=0.1) == {"ba"}


def test_random_numbers_spoil_a_proof():
    assert check(lambda: random.random()).reason == "sampled_inputs"


def test_state_that_leaks_is_an_error_that_names_the_line():
    seen = []

    def leaky():
        if not seen:
            seen.append(1)

    with pytest.raises(tb.ModelError, match=r"test_scenarios.py:\d+, `if not seen`.* leaks"):
        check(leaky)


def test_real_input_is_an_error_that_names_the_line():
    left, right = socket.socketpair()
    with left, right, pytest.raises(tb.ModelError, match=r"test_scenarios.py:\d+.* calls recv"):
        check(lambda: left.recv(1))


def test_blocking_in_c_is_an_error_that_names_the_line(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(tb.ModelError, match=r"test_scenarios.py:\d+.* in C code"):
        check(lambda: os.close(os.open(tmp_path / "pipe", os.O_RDONLY)))
    os.close(os.open(tmp_path / "pipe", os.O_WRONLY))


def test_nothing_stays_patched_and_no_thread_or_lock_is_left():
    lock = threading.Lock()

    def stuck():
        with lock:
            run_all(queue.Queue().get)

    functions = stuck, run_all, queue.Queue.get, threading.Condition.wait
    before = [each.__code__ for each in functions], set(threading.enumerate()), random.getstate()
    assert check(stuck).property == "deadlock"
    assert all(each.__code__ is code for each, code in zip(functions, before[0], strict=True))
    assert set(threading.enumerate()) <= before[1] and random.getstate() == before[2]
    assert not lock.locked()


def test_other_threads_are_left_alone():
    stop, naps = threading.Event(), []

    def nap():
        while not stop.is_set():
            start = time.monotonic()
            queue.Queue().put(time.sleep(0.002))
            naps.append(time.monotonic() - start)

    with ThreadPoolExecutor(1) as pool:
        napping = pool.submit(nap)
        verdict = check(functools.partial(scenarios.one_sentinel, fixed=True)).verdict
        stop.set()
    assert (verdict, napping.result()) == ("exhausted", None) and min(naps) >= 0.002


def test_a_replay_runs_under_a_debuggers_trace_function():
    trace, lines = check(scenarios.lru_cache).trace, []

    def tracer(frame, event, _):
        lines.append(frame.f_code.co_name)

    sys.settrace(tracer)
    try:
        result = tb.replay(tb.Scenario(scenarios.lru_cache), trace)
    finally:
        sys.settrace(None)
    assert result.verdict == "found" and {"get", "put"} <= set(lines)


def test_a_repaired_scenario_does_not_replay_as_a_failure():
    trace = check(scenarios.early_release).trace
    repaired = tb.Scenario(lambda: scenarios.early_release(True), name="early_release")
    with pytest.raises(tb.UsageError):
        tb.replay(repaired, trace)


def test_tools_that_need_states_refuse():
    with pytest.raises(tb.UsageError, match="scenario"):
        tb.explore(tb.Scenario(scenarios.lru_cache))
    with pytest.raises(tb.UsageError, match="bfs"):
        check(scenarios.lru_cache, strategy="bfs")


def test_workers_race():
    assert check(scenarios.two_stage, workers=2).property == "assertion"


def contend():
    lock = threading.Lock()

    def work():
        for _ in range(50):
            with lock:
                pass

    run_all(*[work] * 3)


def test_a_long_search_goes_on_in_worker_processes():
    result = tb.check(tb.Scenario(contend), max_states=30_000, max_seconds=100)
    assert result.reason == "max_states" and result.stats.runs > 10 and not result.notes
    assert result.total_stats.runs > result.stats.runs or tb._native.cores() == 1


def test_a_long_search_that_uses_a_file_stays_in_its_process(tmp_path):
    def scenario():
        with open(tmp_path / "processes", "a") as file:
            print(os.getpid(), file=file)
        contend()

    result = tb.check(tb.Scenario(scenario), max_states=30_000, max_seconds=100)
    assert result.reason == "max_states"
    assert set((tmp_path / "processes").read_text().split()) == {str(os.getpid())}


def test_a_seed_repeats_its_search_whatever_was_searched_before():
    code = """
import sys, scenarios, tiebreak as tb
for name in sys.argv[1:]:
    stats = [tb.check(tb.Scenario(getattr(scenarios, name)), seed=n).stats for n in range(4)]
print([(each.runs, each.transitions) for each in stats])"""
    alone, later = (
        run(sys.executable, "-c", code, *names, "reorder", cwd=ROOT / "tests").stdout
        for names in ([], ["transfers"])
    )
    assert alone == later


def test_the_command_line():
    source = ROOT / "tests/scenarios.py"
    shown = run(sys.executable, "-m", "tiebreak", "check", f"{source}::transfers", status=1).stdout
    assert "deadlock" in shown and "with first.lock" in shown


def test_ctrl_c_stops_a_search():
    code = f"""
import os, sys, threading
sys.path.insert(0, {str(ROOT / "tests")!r})
import scenarios, tiebreak as tb
timer = threading.Timer(0.5, os.kill, (os.getpid(), {int(signal.SIGINT)}))
scenario = tb.Scenario(lambda: scenarios.two_stage(20, 0))
timer.start()
try:
    tb.check(scenario, seed=1, max_seconds=60)
except KeyboardInterrupt:
    print("cancelled")
timer.join()
print(threading.active_count())
"""
    assert python(code).stdout.split() == ["cancelled", "1"]
