"""Pools of threads in a scenario: the jobs that never end, and the exceptions that nobody sees."""

import asyncio
import contextlib
import multiprocessing.pool
import queue
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor

import pytest
from conftest import unwrapped
from scenario_checks import beside, check, outcomes

import tiebreak as tb


@pytest.mark.parametrize(("last", "expected"), [(2, "deadlock"), (None, None)])
def test_python_waits_for_a_job_when_it_exits(last, expected):
    def scenario():
        items, pool = queue.SimpleQueue(), ThreadPoolExecutor(1)
        pool.submit(lambda: [*iter(lambda: items.get(), None)])
        items.put(1)
        items.put(last)
        pool.shutdown(wait=False)

    result = check(scenario)
    assert (result.verdict, result.property) == ("found" if expected else "exhausted", expected)


@pytest.mark.parametrize(("stops", "expected"), [(False, "terminates"), (True, None)])
def test_a_job_that_polls_must_be_told_to_stop(stops, expected):
    def scenario():
        stop = threading.Event()

        def poll():
            while not stop.is_set():
                time.sleep(1)

        ThreadPoolExecutor(1).submit(poll)
        if stops:
            stop.set()

    result = check(scenario)
    assert (result.verdict, result.property) == ("found" if expected else "exhausted", expected)


def test_a_job_may_fail_after_all_other_threads_have_ended():
    def scenario():
        main = threading.current_thread()
        ThreadPoolExecutor(1).submit(lambda: main.join() or 1 / 0)

    assert "division by zero, and nobody asks" in unwrapped(str(check(scenario).trace))


def test_an_exception_that_is_also_raised_is_not_lost():
    def scenario():
        def leader(future):
            try:
                raise ConnectionError
            except ConnectionError as error:
                future.set_exception(error)
                raise

        with contextlib.suppress(ConnectionError):
            leader(Future())
        Future().set_exception(RuntimeError("shutting down"))

    assert check(scenario).verdict == "exhausted"


@pytest.mark.parametrize(("error", "verdict"), [(KeyError, "exhausted"), (AssertionError, "found")])
def test_a_caller_that_gives_up_waiting_excuses_all_but_an_assertion(error, verdict):
    def job():
        raise error

    def scenario():
        with ThreadPoolExecutor(1) as pool, contextlib.suppress(Exception):
            pool.submit(job).result(timeout=1)

    assert check(scenario).verdict == verdict


def test_the_pool_of_multiprocessing_is_refused_by_name():
    with pytest.raises(
        tb.ModelError, match=r"pools.py:\d+.* makes a ThreadPool of multiprocessing"
    ):
        check(lambda: multiprocessing.pool.ThreadPool(2))


@pytest.mark.parametrize(("waits", "counts"), [(False, {1, 2}), (True, {2})])
def test_a_thread_may_get_the_identifier_of_one_that_has_ended(waits, counts):
    def scenario():
        seen, go = set(), threading.Event()

        def work():
            assert threading.get_ident() == threading.current_thread().ident
            seen.add(threading.get_ident())
            if waits:
                go.wait()

        first = threading.Thread(target=work)
        first.start()
        beside(work, go.set)
        first.join()
        return len(seen)

    assert outcomes(scenario) == counts


@pytest.mark.parametrize("is_awaited", [False, True])
def test_a_job_that_a_loop_hands_to_a_pool_must_not_fail_unseen(is_awaited):
    async def scenario():
        future = asyncio.get_running_loop().run_in_executor(None, lambda: 1 / 0)
        with contextlib.suppress(ZeroDivisionError):
            await (future if is_awaited else asyncio.sleep(1))

    assert check(scenario).verdict == ("exhausted" if is_awaited else "found")


def test_cancelling_does_not_excuse_a_job_that_has_begun():
    def scenario():
        state = {"open": True}

        def job():
            assert state["open"]

        with ThreadPoolExecutor(1) as pool:
            pool.submit(job).cancel()
            state["open"] = False

    assert check(scenario).property == "assertion"


def test_the_first_thread_is_the_main_thread_of_earlier_code():
    main = threading.main_thread()
    identifier, before = main.ident, vars(main).copy()

    def scenario():
        assert not hasattr(main, "mark")
        threading.current_thread().mark = 1
        assert threading.get_ident() == identifier and threading.current_thread() is main
        others = []
        beside(lambda: others.append(threading.get_ident()), int)
        assert others != [identifier]

    assert check(scenario).verdict == "exhausted" and vars(main) == before
