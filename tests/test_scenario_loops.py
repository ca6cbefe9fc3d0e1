"""A scenario's loop is said never to end only if that is so."""

import asyncio
import collections
import functools
import queue
import random
import sqlite3
import subprocess
import sys
import threading
import time
import types

import pytest
from conftest import run, unwrapped
from scenario_checks import check, outcomes
from scenarios import run_all

import tiebreak as tb


def test_a_run_that_never_ends_under_a_fair_schedule():
    def spin(is_released):
        flags = {"go": False}

        def wait():
            while not flags["go"]:
                time.sleep(0.01)

        run_all(wait, lambda: flags.update(go=is_released))

    def give_way():
        wants = [True, True]

        def polite(me):
            while wants[1 - me]:
                wants[me] = not wants[me]
                wants[me] = True
                wants[1 - me] = True

        run_all(lambda: polite(0), lambda: polite(1))

    assert check(lambda: spin(False)).property == "terminates"
    assert check(lambda: spin(True)).verdict == "exhausted"
    assert check(give_way).property == "terminates"


def test_a_long_loop_is_no_livelock():
    def count():
        n = 0
        while n < 5000:
            n += 1
        return n

    assert outcomes(count) == {5000}


@pytest.mark.parametrize(
    "goes_on",
    [
        lambda at, text: text[at] == "a",
        lambda at, text: text[at:].startswith("a"),
        lambda at, text: text.startswith("a", at),
        lambda at, text: dict.fromkeys(range(300), 1).get(at) is not None,
        lambda at, text: at // 300 == 0,
    ],
)
def test_nor_is_one_whose_test_gives_the_same_answer_for_long(goes_on):
    def scan():
        at, text = 0, "a" * 300 + "b"
        while goes_on(at, text):
            at += 1

    assert check(scan).verdict == "exhausted"


def test_nor_is_one_that_uses_something_up(tmp_path):
    (tmp_path / "zeros").write_bytes(bytes(300))

    def read():
        with open(tmp_path / "zeros", "rb") as file:
            while file.read(1):
                pass

    def drain():
        items = queue.SimpleQueue()
        for _ in range(300):
            items.put(0)
        while not items.empty():
            items.get()

    def walk():
        head = None
        for _ in range(300):
            head, rest = types.SimpleNamespace(), head
            head.next = rest
        while head.next:
            head = head.next

    def purge():
        base = sqlite3.connect(":memory:")
        base.execute("create table jobs(number)")
        base.executemany("insert into jobs values(0)", [()] * 300)
        while base.execute("delete from jobs where rowid = (select min(rowid) from jobs)").rowcount:
            pass

    def rotate():
        ring = collections.deque([0] * 300 + [1])
        while not ring[0]:
            ring.rotate(-1)

    assert {check(each).verdict for each in (read, drain, walk, purge, rotate)} == {"exhausted"}


@pytest.mark.parametrize("stamp", [int, object])
def test_a_heartbeat_hides_no_deadlock(stamp):
    def scenario():
        status, lock = {"seen": 0}, threading.Lock()

        def beat():
            while True:
                time.sleep(1)
                status["seen"] = stamp()

        threading.Thread(target=beat, daemon=True).start()
        with lock, lock:
            pass

    result = check(scenario)
    assert result.property == tb.replay(tb.Scenario(scenario), result.trace).property == "deadlock"


def test_a_livelock_replays():
    def poll():
        flags = {"go": False}
        while not flags["go"]:
            time.sleep(0.1)

    assert tb.replay(tb.Scenario(poll), check(poll).trace).property == "terminates"


@pytest.mark.parametrize("turns", [30, 99, 101, 300])
def test_nor_is_one_that_is_run_again(turns):
    def count():
        n = 0
        while n < turns:
            n += 1

    assert check(lambda: (count(), count(), count(), count())).verdict == "exhausted"


def test_a_counter_that_decides_nothing_hides_no_livelock():
    def spin():
        tries, flags = 0, {"go": False}
        while not flags["go"]:
            tries += 1

    assert check(spin).property == "terminates"


def odometer():
    digits = [0] * 7
    while True:
        for at in range(7):
            digits[at] += 1
            if digits[at] < 3:
                break
            digits[at] = 0
        else:
            return


def nested_tuples():
    rest = None
    for _ in range(1000):
        rest = 0, rest
    while rest:
        rest = rest[1]


def nested_dicts():
    rest = None
    for _ in range(1000):
        rest = {"next": rest}
    while rest is not None:
        rest = rest["next"]


def sliding_window():
    window = collections.deque([0] * 500, maxlen=500)
    while not window[0]:
        window.append(1)


def filling():
    items = []
    while True:
        try:
            return items[400]
        except IndexError:
            items.append(0)


def counting_deep_inside():
    counts = [[0]]
    while counts != [[400]]:
        counts[0][0] += 1


@pytest.mark.parametrize(
    "loop", [odometer, nested_tuples, nested_dicts, sliding_window, filling, counting_deep_inside]
)
def test_a_loop_that_sees_the_same_values_for_long_may_still_end(loop):
    def waits_for_a_daemon():
        done = threading.Event()
        threading.Thread(target=lambda: (loop(), done.set()), daemon=True).start()
        done.wait()

    assert check(loop).verdict == "exhausted"
    assert check(waits_for_a_daemon).verdict != "found"


@pytest.mark.parametrize("seed", range(20))
def test_a_shift_register_ends_if_and_only_if_brute_force_says_so(seed):
    chance = random.Random(seed)
    start, goal = ([chance.randrange(2) for _ in range(9)] for _ in "ab")
    tap = chance.randrange(1, 9)

    def shift():
        bits, differs = list(start), True
        while differs:
            first, differs = bits[0] ^ bits[tap], False
            for at in range(9):
                bits[at] = bits[at + 1] if at < 8 else first
                differs |= bits[at] != goal[at]

    states = [start]
    while len(states) <= 512:
        states.append([*states[-1][1:], states[-1][0] ^ states[-1][tap]])
    assert check(shift, minimize="none").property == (None if goal in states[1:] else "terminates")


@pytest.mark.parametrize(
    "note",
    [
        lambda log: log.lines.append("again"),
        lambda log: log.counts.update(tries=0),
        lambda log: setattr(log, "last", types.SimpleNamespace(before=log.last)),
    ],
)
def test_what_is_never_read_hides_no_livelock(note):
    def spin():
        log = types.SimpleNamespace(lines=[], counts={}, last=None, text="", waited=0.0, go=False)
        while not log.go:
            note(log)
            log.text += "."
            log.waited += 0.1

    assert check(spin).property == "terminates"


def test_threads_that_hand_a_token_back_and_forth_never_end():
    def rally():
        def player(mine, yours):
            while True:
                yours.put(mine.get())

        one, other = queue.Queue(), queue.Queue()
        one.put("ball")
        run_all(lambda: player(one, other), lambda: player(other, one))

    assert check(rally, minimize="none").property == "terminates"


def test_nor_do_loops_of_different_lengths_that_a_lost_update_never_stops():
    def scenario():
        shared = types.SimpleNamespace(count=0, flag=0, stop=False)

        def poll(flips):
            while not shared.stop:
                for _ in range(flips):
                    shared.flag = 1 - shared.flag

        def add():
            shared.count += 1

        for flips in 1, 3, 5, 7:
            threading.Thread(target=poll, args=[flips]).start()
        run_all(add, add)
        shared.stop = shared.count == 2

    assert check(scenario, minimize="none").property == "terminates"


def test_popping_a_set_of_numbers_changes_it():
    def drain():
        numbers = {1, 2, 3}
        while numbers:
            numbers.pop()

    def race():
        numbers, taken = {1, 2}, []
        run_all(lambda: taken.append(("a", numbers.pop())), numbers.pop)
        return taken[0]

    assert check(drain).verdict == "exhausted"
    assert outcomes(race) == {("a", 1), ("a", 2)}


@pytest.mark.parametrize("clock", ["process_time", "thread_time"])
def test_a_loop_that_burns_the_processors_time_ends(clock):
    def burn():
        end = getattr(time, clock)() + 0.05
        while getattr(time, clock)() < end:
            pass

    assert check(burn).reason == "sampled_inputs"


def test_a_daemon_that_catches_everything_is_still_stopped():
    def scenario():
        def serve():
            while True:
                try:
                    jobs.get()
                except BaseException:
                    continue

        jobs = queue.Queue()
        threading.Thread(target=serve, daemon=True).start()
        jobs.put(1)

    assert check(scenario).verdict == "exhausted"


STUBBORN = """
import itertools, threading

def wait(is_ready):
    try:
        while True:
            is_ready.set()
            threading.Event().wait()
    except BaseException:
        pass

def scenario():
    is_ready = threading.Event()
    threading.Thread(target=any, args=[map(wait, itertools.repeat(is_ready))], daemon=True).start()
    is_ready.wait()
"""


def test_one_that_cannot_be_stopped_is_an_error(tmp_path):
    (tmp_path / "stubborn.py").write_text(STUBBORN)
    done = run(
        sys.executable, "-m", "tiebreak", "check", tmp_path / "stubborn.py::scenario", status=4
    )
    assert "catches every exception" in unwrapped(done.stderr)


@pytest.mark.parametrize("pause", [0, 0.1])
def test_a_task_that_polls_never_ends_unless_another_will_release_it(pause):
    async def scenario(release):
        flags = {"go": False}
        other = asyncio.create_task(release(flags))
        while not flags["go"]:
            await asyncio.sleep(pause)
        other.cancel()

    async def forgets(flags):
        await asyncio.Event().wait()

    async def ticks(flags):
        while True:
            await asyncio.sleep(0.25)

    async def sleeps_long(flags):
        await asyncio.sleep(60)
        flags["go"] = True

    async def counts(flags):
        for _ in range(400):
            await asyncio.sleep(0.1)
        flags["go"] = True

    assert check(functools.partial(scenario, forgets)).property == "terminates"
    assert not pause or check(functools.partial(scenario, ticks)).property == "terminates"
    for release in [sleeps_long, counts] if pause else []:
        result = check(functools.partial(scenario, release), max_states=3)
        assert result.verdict == "inconclusive" and result.stats.runs


def test_a_task_that_catches_everything_does_not_hang_the_search(tmp_path):
    (tmp_path / "stubborn.py").write_text("""
import asyncio

async def work():
    while True:
        try:
            await asyncio.sleep(1)
        except BaseException:
            pass

async def scenario():
    asyncio.create_task(work())
    await asyncio.sleep(0)
""")
    command = [sys.executable, "-m", "tiebreak", "check", f"{tmp_path}/stubborn.py::scenario"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    said = unwrapped(done.stdout + done.stderr)
    assert (done.returncode, True) in {(1, "never ends" in said), (4, "every exception" in said)}


@pytest.mark.parametrize(("last", "fails"), [(3, False), (3, True), (0, False)])
def test_a_daemon_that_counts_its_ticks_lets_a_run_end(last, fails):
    def scenario():
        done = threading.Event()

        def tick():
            ticks = 0
            while True:
                time.sleep(1)
                ticks += 1
                if ticks == last:
                    done.set()

        threading.Thread(target=tick, daemon=True).start()
        done.wait()
        assert not fails

    result = check(scenario)
    assert (result.property or result.reason) == ("assertion" if fails else "program_limit")


def test_a_timer_fires_although_a_task_is_always_ready():
    async def scenario():
        task = asyncio.create_task(asyncio.sleep(1))
        while not task.done():
            await asyncio.sleep(0)
        raise AssertionError

    result = check(scenario)
    assert result.property == "assertion" and len(result.trace) < 10
