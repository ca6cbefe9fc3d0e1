"""Threads of a scenario can affect each other through a file, each with an object of its own."""

import contextlib
import csv
import glob
import itertools
import os
import shutil
import sqlite3
import sys
import tempfile
import threading
import time
import uuid
from pathlib import Path

import pytest
from conftest import run
from scenario_checks import beside, check, outcomes

import tiebreak as tb


def by_with(path, done):
    with open(path, "w") as file:
        file.write("x")
        done.set()


def by_close(path, done):
    file = open(path, "w")  # noqa: SIM115
    file.write("x")
    done.set()
    file.close()


def by_dropping(path, done):
    file = open(path, "w")  # noqa: SIM115
    file.write("x")
    done.set()


def by_an_exception(path, done):
    with contextlib.suppress(ValueError), open(path, "w") as file:
        file.write("x")
        done.set()
        raise ValueError


def in_time(path, done):
    with open(path, "w") as file:
        file.write("x")
    done.set()


@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.parametrize("write", [by_with, by_close, by_dropping, by_an_exception, in_time])
def test_a_file_is_flushed_only_when_it_is_closed(write, tmp_path):
    path = tmp_path / "out"

    def scenario():
        done = threading.Event()
        return beside(lambda: write(path, done), lambda: done.wait() and path.read_text())

    assert outcomes(scenario) == ({"x"} if write is in_time else {"", "x"})


@pytest.mark.parametrize("lines_of", [iter, csv.reader])
def test_a_loop_over_a_file_races_with_a_writer(lines_of, tmp_path):
    def scenario():
        with open(tmp_path / "log", "w", buffering=1) as out, open(tmp_path / "log") as file:
            return beside(lambda: out.write("a\n"), lambda: sum(1 for _ in lines_of(file)))

    assert outcomes(scenario) == {0, 1}


def test_another_connection_sees_a_row_only_once_it_is_committed(tmp_path):
    def connect():
        return contextlib.closing(sqlite3.connect(tmp_path / "db"))

    def write(done):
        with connect() as db, db:
            db.execute("insert into rows values (1)")
            done.set()

    def scenario():
        done = threading.Event()
        with connect() as db:
            db.executescript("drop table if exists rows; create table rows(n)")
            find = lambda: done.wait() and db.execute("select n from rows").fetchall()  # noqa: E731
            assert beside(lambda: write(done), find)

    assert check(scenario).property == "assertion"


def test_a_wait_for_a_databases_lock_is_refused_and_not_accused(tmp_path):
    def add():
        with contextlib.closing(sqlite3.connect(tmp_path / "db", timeout=0.01)) as db, db:
            db.execute("create table if not exists rows(n)")
            db.execute("delete from rows")

    add()
    with pytest.raises(tb.ModelError, match="waits for a database's lock"):
        check(lambda: beside(add, add))


def test_a_descriptor_can_be_read_unless_that_may_wait(tmp_path):
    with open(tmp_path / "empty", "wb+") as file:
        assert outcomes(lambda: os.read(file.fileno(), 1)) == {b""}
    ends = os.pipe()
    with pytest.raises(tb.ModelError, match="calls read"):
        check(lambda: os.read(ends[0], 1))
    for end in ends:
        os.close(end)


def test_polling_for_a_file_in_a_new_folder_is_no_leak(tmp_path):
    (tmp_path / "poll.py").write_text("""
import pathlib, tempfile, threading, time

def scenario():
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder, "ready")
        thread = threading.Thread(target=path.touch)
        thread.start()
        while not path.exists():
            time.sleep(0.1)
        thread.join()
""")
    run(sys.executable, "-m", "tiebreak", "check", f"{tmp_path}/poll.py::scenario", status=3)


@contextlib.contextmanager
def folder_with(names):
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            os.close(os.open(os.path.join(folder, name), os.O_CREAT))
        yield folder


def test_an_entry_of_a_folder_may_be_removed_after_it_was_listed():
    def scenario():
        def size():
            with contextlib.suppress(FileNotFoundError):
                return len([entry.stat() for entry in os.scandir(folder)])

        with folder_with("a") as folder:
            return beside(lambda: os.remove(os.path.join(folder, "a")), size)

    assert outcomes(scenario) == {0, 1, None}


@pytest.mark.parametrize(
    "listed",
    [
        os.listdir,
        lambda folder: [entry.name for entry in os.scandir(folder)],
        lambda folder: [path.name for path in Path(folder).iterdir()],
        lambda folder: glob.glob("*", root_dir=folder),
        lambda folder: next(os.walk(folder))[2],
    ],
)
def test_a_folder_is_listed_in_every_order(listed):
    def scenario():
        with folder_with("abc") as folder:
            return tuple(listed(folder))

    assert outcomes(scenario) == set(itertools.permutations("abc"))


def test_a_large_folder_must_be_sorted_for_a_proof():
    def first(is_sorted):
        with folder_with("abcdefg") as folder:
            if is_sorted:
                return sorted(os.listdir(folder))[0]
            return os.listdir(folder)[0]

    assert outcomes(lambda: first(True)) == {"a"}
    assert check(lambda: first(False)).reason == "sampled_inputs"


def test_a_listing_with_temporary_names_repeats():
    def scenario():
        with folder_with(["m"]) as folder:
            os.close(tempfile.mkstemp(prefix="", dir=folder)[0])
            return os.listdir(folder)[0] == "m"

    assert outcomes(scenario) == {False, True}


def test_another_thread_sees_a_tree_removed_in_any_order():
    def scenario():
        with folder_with("ab") as folder:
            left = lambda: tuple(os.path.exists(f"{folder}/{name}") for name in "ab")  # noqa: E731
            return beside(lambda: shutil.rmtree(folder), left)

    assert outcomes(scenario) == set(itertools.product([False, True], repeat=2))


@pytest.mark.parametrize("draw", [lambda: uuid.uuid4().hex, lambda: tempfile.mktemp()])
def test_random_names_come_in_either_order(draw):
    def scenario():
        first, second = draw(), draw()
        assert first != second
        return first < second

    assert outcomes(scenario) == {False, True}


def test_the_time_of_a_new_file_gives_neither_a_proof_nor_a_false_alarm():
    def scenario(seconds):
        with folder_with("a") as folder:
            before = os.path.getmtime(f"{folder}/a")
            time.sleep(seconds)
            Path(folder, "a").touch()
            assert os.path.getmtime(f"{folder}/a") - before >= seconds

    assert check(lambda: scenario(0)).reason == "sampled_inputs"
    with pytest.raises(tb.ModelError, match="mixes the scenario's clock with the real one"):
        check(lambda: scenario(2))
