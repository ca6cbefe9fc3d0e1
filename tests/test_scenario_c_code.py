"""Races that pass through C code: it calls back, reads attributes, or releases the GIL."""

import collections
import contextvars
import csv
import dataclasses
import enum
import functools
import json
import operator
import pickle
import socket
import sqlite3
import tempfile
import threading
import urllib.parse
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext, suppress

import pytest
from conftest import python
from scenario_checks import beside, check, outcomes

import tiebreak as tb


@dataclasses.dataclass(frozen=True)
class Job:
    number: int


Status = enum.Enum("Status", "OK BAD")


@pytest.mark.parametrize(
    "has_second", [lambda jobs: Job(2) in jobs, lambda jobs: "number=2" in f"{jobs}"]
)
def test_an_operator_that_calls_back_can_miss_an_item(has_second):
    def scenario():
        jobs = [Job(1), Job(2)]
        return beside(lambda: jobs.pop(0), lambda: has_second(jobs))

    assert outcomes(scenario) == {False, True}


def test_an_operator_on_numbers_is_one_step():
    def scenario():
        jobs = [1, 2]
        return beside(lambda: jobs.pop(0), lambda: 2 in jobs)

    assert outcomes(scenario) == {True}


@pytest.mark.parametrize(("values", "verdict"), [(Status, "found"), ((1, 2), "exhausted")])
def test_an_enum_is_hashed_by_python_code(values, verdict):
    def scenario():
        jobs = dict(zip("ab", values, strict=True))
        beside(lambda: jobs.update(c=0), lambda: set(jobs.values()))

    assert check(scenario).verdict == verdict


@dataclasses.dataclass
class Box:
    content: object


@pytest.mark.parametrize(
    "length",
    [
        lambda box: len(json.loads(json.dumps(box, default=vars))["content"]["content"]),
        lambda box: len(json.loads("{.content.content}".format(box))),  # noqa: UP032
        lambda box: len(operator.attrgetter("content.content")(box)),
    ],
)
def test_c_code_reads_through_attributes(length):
    def scenario():
        box = Box(Box([]))

        def add():
            box.content.content = [1]
            box.content.content.append(2)

        return beside(add, lambda: length(box))

    assert outcomes(scenario) == {0, 1, 2}


@pytest.mark.parametrize(("is_locked", "reason"), [(False, "program_limit"), (True, None)])
@pytest.mark.parametrize("use", ["select", "readline", "writelines", "writerows", "dump"])
def test_work_without_the_gil_needs_a_lock_for_a_proof(use, is_locked, reason):
    def scenario():
        lock, rows = threading.Lock() if is_locked else nullcontext(), collections.deque([[1]])
        mode = {"readline": "w+", "dump": "wb"}.get(use, "w")
        with (
            closing(sqlite3.connect(":memory:", check_same_thread=False)) as database,
            tempfile.TemporaryFile(mode) as file,
        ):
            first, second = {
                "select": [lambda: database.execute("select 1").fetchall()] * 2,
                "readline": [file.readline] * 2,
                "writelines": [lambda: file.writelines(["a", "b"])] * 2,
                "writerows": [lambda: csv.writer(file).writerows(rows), rows.clear],
                "dump": [lambda: pickle.dump(rows, file), rows.clear],
            }[use]

            def guarded(function):
                with lock:
                    function()

            beside(lambda: guarded(first), lambda: guarded(second))

    assert check(scenario).reason == reason


def test_threads_may_write_whole_lines_to_one_file():
    def scenario():
        with tempfile.TemporaryFile("w") as file:
            beside(lambda: file.write("a\n"), lambda: file.write("b\n"))

    assert check(scenario).verdict == "exhausted"


@pytest.mark.parametrize("items", [lambda: range(4), lambda: (each for each in range(4))])
def test_a_generator_that_delegates_cannot_be_shared(items):
    def numbers():
        yield from items()

    def scenario():
        shared = numbers()
        beside(lambda: next(shared), lambda: next(shared))

    assert "generator already executing" in str(check(scenario).trace)


def test_threads_share_the_settings_of_their_process():
    def change():
        before = socket.getdefaulttimeout()
        socket.setdefaulttimeout(3)
        socket.setdefaulttimeout(before)

    def scenario():
        try:
            beside(change, change)
            return socket.getdefaulttimeout()
        finally:
            socket.setdefaulttimeout(None)

    assert outcomes(scenario) == {None, 3}


def test_two_threads_cannot_be_in_one_context():
    def scenario():
        context = contextvars.copy_context()
        beside(lambda: context.run(int), lambda: context.run(int))

    assert check(scenario).property == "runtime error"


def test_super_reads_the_attribute_of_a_class():
    def scenario():
        class Base:
            level = 0

        class Child(Base):
            def read(self):
                return super().level

        def raise_level():
            Base.level = 1
            Base.level = 2

        return beside(raise_level, Child().read)

    assert outcomes(scenario) == {0, 1, 2}


def test_a_folder_that_the_first_run_leaves_is_a_leak(tmp_path):
    def ensure():
        if not (tmp_path / "cache").exists():
            (tmp_path / "cache").mkdir()

    with pytest.raises(tb.ModelError, match="state leaks"):
        check(lambda: beside(ensure, ensure))


@pytest.mark.parametrize(("second", "verdict"), [("y", "exhausted"), (None, "found")])
def test_a_caller_may_stop_at_the_first_of_two_failures_alike(second, verdict):
    def scenario():
        with ThreadPoolExecutor(1) as pool, suppress(ValueError):
            for future in [pool.submit(lambda text: int(text), own) for own in ("x", second)]:
                future.result()

    assert check(scenario).verdict == verdict


def test_a_scenario_may_install_an_audit_hook():
    code = """
import sys, threading, tiebreak as tb
events = []
def scenario():
    sys.addaudithook(lambda event, arguments: event == "mine" and events.append(event))
    thread = threading.Thread(target=sys.audit, args=["mine"])
    thread.start(), thread.join()
print(tb.check(tb.Scenario(scenario)).verdict, bool(events))
"""
    assert python(code).stdout == "exhausted True\n"


def test_a_cache_of_the_standard_library_may_hold_a_named_tuple():
    urllib.parse.clear_cache()
    parse = functools.partial(urllib.parse.urlparse, "http://example.org/a")
    assert check(lambda: beside(parse, parse)).verdict == "exhausted"
