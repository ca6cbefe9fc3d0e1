"""A thread can be held up between any two readings of the clock."""

import asyncio
import copy
import hashlib
import heapq
import itertools
import json
import logging
import math
import operator
import pickle
import random
import sqlite3
import statistics
import threading
import time
from collections import defaultdict
from datetime import date, datetime, timedelta, timezone

import cachetools
import numpy as np
import pytest
from scenario_checks import beside, check

import tiebreak as tb

EXACT = {
    "deadline": (lambda: time.monotonic() + 60, lambda until: time.monotonic() < until),
    "age": (lambda: time.time(), lambda made: time.time() - made <= 60),
    "milliseconds": (lambda: 1000 * time.time(), lambda at: abs(at - time.time() * 1e3) < 6e4),
    "datetime": (lambda: datetime.now() + timedelta(minutes=1), lambda at: at > datetime.now()),
    "timedelta": (
        lambda: datetime.now(timezone.utc),
        lambda made: (datetime.now(timezone.utc) - made).total_seconds() / 60 < 1,
    ),
    "max": (lambda: time.time() + 60, lambda until: bool(max(0.0, until - time.time()))),
}
SAMPLED = {
    "int": (lambda: int(time.time()), lambda made: int(time.time()) - made < 60),
    "ns": (lambda: time.monotonic_ns(), lambda made: time.monotonic_ns() - made < 6e10),
    "window": (lambda: time.time() // 60, lambda window: time.time() // 60 == window),
    "date": (lambda: date.today(), lambda day: date.today() == day),
    "text": (lambda: f"{datetime.now():%F}", lambda day: datetime.now().isoformat()[:10] == day),
    "percent": (lambda: "%.0f" % time.time(), lambda at: "%.0f" % time.time() == at),  # noqa: UP031
    "strftime": (lambda: time.strftime("%M"), lambda minute: time.strftime("%M") == minute),
    "factory": (lambda: defaultdict(time.time)[0], lambda at: defaultdict(time.time)[0] - at < 60),
    "now": (
        lambda: defaultdict(datetime.now)[0],
        lambda at: (defaultdict(datetime.now)[0] - at).days < 1,
    ),
    "exp": (lambda: time.time(), lambda made: math.exp(made - time.time()) > 0.5),
    "json": (
        lambda: json.dumps({"at": time.time()}),
        lambda at: json.dumps({"at": time.time()}) == at,
    ),
    "sql": (
        lambda: time.time(),
        lambda made: (
            sqlite3.connect(":memory:")
            .execute("select ? - ? < 60", (time.time(), made))
            .fetchone()[0]
        ),
    ),
}


@pytest.mark.parametrize("name", [*EXACT, *SAMPLED])
def test_an_entry_may_expire_between_a_test_and_a_use(name):
    stamp, is_fresh = (EXACT | SAMPLED)[name]

    def buggy():
        entry = stamp()
        if is_fresh(entry):
            assert is_fresh(entry)

    def fixed():
        entry = stamp()
        if not is_fresh(entry):
            assert not is_fresh(entry)

    result = check(buggy)
    assert result.property == "assertion" and " s passed" in " ".join(str(result.trace).split())
    assert tb.replay(tb.Scenario(buggy), result.trace).verdict == "found"
    assert check(fixed).reason == (None if name in EXACT else "sampled_inputs")
    assert check(buggy, longest_delay=0).verdict == "exhausted"


@pytest.mark.parametrize(("longest", "verdict"), [(59, "exhausted"), (61, "found")])
def test_a_library_sees_the_delay_up_to_its_bound(longest, verdict):
    def scenario():
        cache = cachetools.TTLCache(2, ttl=60)
        cache["key"] = 1
        if "key" in cache:
            cache["key"]

    assert check(scenario, longest_delay=longest).verdict == verdict


@pytest.mark.parametrize("seed", range(25))
def test_comparisons_have_the_outcomes_that_some_delays_give(seed):
    chance = random.Random(seed)
    relations = [operator.lt, operator.le, operator.gt, operator.ge, operator.eq]
    tests = [
        (chance.choice(relations), *chance.sample(range(3), 2), chance.randint(-2, 2))
        for _ in range(4)
    ]
    seen = set()

    def outcome(times):
        return tuple([holds(times[a] - times[b], bound) for holds, a, b, bound in tests])

    def scenario():
        seen.add(outcome([time.time() for _ in range(3)]))

    # Thirds of a second reach each region that whole bounds on three times can make.
    gaps = itertools.product(range(16), repeat=2)
    expected = {
        tuple(holds((0, x, x + y)[a] - (0, x, x + y)[b], 3 * bound) for holds, a, b, bound in tests)
        for x, y in gaps
    }
    assert check(scenario).verdict == "exhausted"
    assert seen == expected


@pytest.mark.parametrize("holds", [lambda a, b: a <= b, lambda a, b: a != b])
def test_two_readings_may_differ_or_not(holds):
    def scenario():
        log = []
        beside(lambda: log.append(time.time()), lambda: log.append(time.time()))
        assert holds(*log)

    assert check(scenario).property == "assertion"


def test_the_clock_never_goes_back():
    def scenario():
        log, lock = [], threading.Lock()

        def add():
            with lock:
                log.append(time.monotonic())

        beside(add, add)
        assert log[0] <= log[1]

    assert check(scenario).verdict == "exhausted"


def test_comparing_times_in_c_is_one_step():
    def scenario():
        heap = [(time.time() + 1, "old")]
        beside(*[lambda: heapq.heappush(heap, (time.time(), "new"))] * 2)
        assert len(heap) == 3 and heap[0] == min(heap)

    assert check(scenario).verdict == "exhausted"


@pytest.mark.parametrize(("rereads", "verdict"), [(True, "found"), (False, "exhausted")])
def test_the_time_that_remains_may_be_negative(rereads, verdict):
    def scenario():
        deadline = time.time() + 0.1
        if (now := time.time()) < deadline:
            time.sleep(deadline - (time.time() if rereads else now))
        assert time.time() >= deadline

    assert check(scenario).verdict == verdict


def test_a_loop_that_watches_the_clock_ends():
    def scenario():
        deadline = time.monotonic() + 3
        while time.monotonic() < deadline:
            time.sleep(0.01)

    assert check(scenario).verdict == "exhausted"


def test_a_wait_takes_the_time_that_remains():
    def scenario():
        deadline, never = time.monotonic() + 5, threading.Event()
        while (left := deadline - time.monotonic()) > 0:
            never.wait(left)

    assert check(scenario).verdict == "exhausted"


def test_an_event_loop_has_the_same_clock():
    async def expires():
        loop = asyncio.get_running_loop()
        until = loop.time() + 60
        await asyncio.sleep(0)
        assert loop.time() < until

    async def fires_late_timers():
        fired = []
        asyncio.get_running_loop().call_later(1, fired.append, 1)
        start = time.monotonic()
        if time.monotonic() - start > 2:
            await asyncio.sleep(0.1)
            assert fired

    assert check(expires).property == "assertion"
    assert check(fires_late_timers).verdict == "exhausted"


@pytest.mark.parametrize("read", [lambda: time.time(), lambda: datetime.now()])
def test_a_time_looks_like_a_plain_one(read):
    cls = type(read())

    def scenario():
        now = read()
        assert type(now) is now.__class__ is cls and now == copy.deepcopy(now) != None  # noqa: E711
        assert now in {now} and pickle.loads(pickle.dumps(now)) == copy.copy(now) == now
        assert repr(now) == repr(pickle.loads(pickle.dumps(now)))
        with pytest.raises(TypeError):
            now < "soon"  # noqa: B015
        with pytest.raises(TypeError):
            now + "soon"

    assert check(scenario).verdict != "found"


@pytest.mark.parametrize(("is_locked", "seconds"), [(False, 1), (True, 2)])
def test_sleeps_overlap_unless_one_waits_for_the_other(is_locked, seconds):
    def elapsed():
        start, lock = time.time(), threading.Lock()

        def nap():
            with lock if is_locked else threading.Lock():
                time.sleep(1)

        beside(nap, nap)
        return time.time() - start

    assert check(lambda: 1 / (elapsed() >= seconds)).verdict == "exhausted"
    assert check(lambda: 1 / (elapsed() > seconds)).verdict == "found"
    assert check(lambda: 1 / (elapsed() == seconds), longest_delay=0).verdict == "exhausted"


@pytest.mark.parametrize("longest", [0, math.inf])
def test_a_busy_wait_ends(longest):
    def scenario():
        deadline = time.time() + 3
        while (now := time.time()) < deadline:
            pass
        assert now >= deadline

    assert check(scenario, longest_delay=longest).verdict == "exhausted"


def test_a_loop_that_steps_through_times_is_not_idle():
    def scenario():
        at = time.time()
        end = at + 5
        while at < end:
            at += 1

    assert check(scenario).verdict == "exhausted"


def test_many_readings_do_not_move_the_clock():
    def scenario():
        times = [time.time() for _ in range(100)]
        assert times[0] == times[-1]

    assert check(scenario, longest_delay=0).verdict == "exhausted"


@pytest.mark.parametrize(("seconds", "verdict"), [(8, "exhausted"), (9.9, "inconclusive")])
def test_a_long_timeout_that_could_fire_rules_out_a_proof(seconds, verdict):
    def scenario():
        thread = threading.Thread(target=lambda: time.sleep(seconds))
        thread.start()
        thread.join(10)
        assert not thread.is_alive()

    assert check(scenario, longest_delay=1).verdict == verdict


def test_a_log_has_the_same_clock_and_needs_no_exact_time():
    def scenario():
        before, record = time.time(), logging.makeLogRecord({})
        logging.Formatter("%(asctime)s").format(record)
        assert before <= record.created <= time.time()

    assert check(scenario).verdict == "exhausted"


def test_the_real_clock_is_refused_beside_the_scenarios(tmp_path):
    def by_file():
        hashlib.pbkdf2_hmac("sha256", b"", b"", 10**5)  # A file's time is coarse.
        (tmp_path / "lock").touch()
        assert time.time() >= (tmp_path / "lock").stat().st_mtime

    def by_database():
        base = sqlite3.connect(":memory:")
        time.sleep(2)
        base.execute("select datetime('now')")

    for scenario in by_file, by_database, lambda: (time.sleep(2), np.datetime64("now")):
        with pytest.raises(tb.ModelError, match="mixes the scenario's clock with the real one"):
            check(scenario)


def test_the_clocks_are_real_again_after_a_search():
    check(lambda: (time.sleep(10**6), statistics.mean([time.time(), time.time()])))
    assert abs(defaultdict(time.time)[0] - time.clock_gettime(time.CLOCK_REALTIME)) < 10**5


def test_a_clock_that_a_test_has_replaced_is_left_alone(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 5.0)
    assert check(lambda: 1 / (time.time() == 5.0)).verdict == "exhausted"


def test_a_wait_takes_no_time_of_the_processor():
    def scenario():
        start = time.process_time()
        time.sleep(1)
        assert time.process_time() - start < 0.5

    assert check(scenario).reason == "sampled_inputs"


def test_a_loop_that_waits_for_a_field_of_the_time_is_not_endless():
    def scenario():
        minute = datetime.now().minute
        while datetime.now().minute == minute:
            time.sleep(0.01)

    assert check(scenario, longest_delay=0).verdict == "exhausted"


def test_a_heartbeat_may_keep_the_time():
    def scenario():
        status = {}

        def beat():
            while True:
                time.sleep(1)
                status["seen"] = time.time()

        threading.Thread(target=beat, daemon=True).start()
        beside(lambda: status.update(done=True), lambda: None)
        assert status["done"]

    assert tb.check(tb.Scenario(scenario), strategy="dfs").reason == "program_limit"
