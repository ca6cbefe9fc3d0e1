"""The plug-in, as a user's own run of pytest sees it."""

import importlib.metadata
import sys

from conftest import run, unwrapped

TESTS = """
import sys, threading
import pytest

def test_that_is_not_marked():
    assert "tiebreak" not in sys.modules

@pytest.fixture
def step():
    return 1

@pytest.mark.tiebreak(max_seconds=60)
@pytest.mark.parametrize("is_locked", [False, True])
def test_counter(is_locked, step):
    box, lock = [0], threading.Lock()

    def add():
        with lock if is_locked else threading.Lock():
            box[0] += step

    threads = [threading.Thread(target=add) for _ in range(2)]
    for each in threads:
        each.start()
    for each in threads:
        each.join()
    assert box == [2]

@pytest.mark.tiebreak
async def test_that_is_async():
    pass

@pytest.mark.tiebreak
def test_that_is_skipped():
    pytest.skip("not today")

class TestClass:
    @pytest.mark.tiebreak
    def test_deadlock(self):
        threading.Event().wait()
"""


CLASSES = """
import unittest
from unittest import mock
import pytest

pytestmark = pytest.mark.tiebreak

@mock.patch("os.getcwd")
def test_patched(getcwd):
    assert not getcwd.called

def test_output(capsys):
    print("hi")
    assert capsys.readouterr().out == "hi\\n"

class TestCase(unittest.TestCase):
    def setUp(self):
        self.items = []

    def test_set_up(self):
        with self.subTest():
            self.items.append(1)
            self.assertEqual(self.items, [1])

class TestPlain:
    def setup_method(self):
        self.items = []

    def test_set_up(self):
        self.items.append(1)
        assert self.items == [1]
"""


def pytest_in(folder, *flags, status):
    is_installed = importlib.metadata.entry_points(group="pytest11", name="tiebreak")
    flags += () if is_installed else ("-p", "pytest_tiebreak")
    return run(sys.executable, "-m", "pytest", *flags, cwd=folder, status=status).stdout


def test_a_failure_shows_its_schedule_and_is_tried_first(tmp_path):
    (tmp_path / "test_it.py").write_text(TESTS)
    shown = unwrapped(pytest_in(tmp_path, status=1))
    assert "2 failed, 3 passed, 1 skipped" in shown and "2 proved for every schedule" in shown
    assert "> assert box == [2] E assert [1] == [2]" in shown
    assert "box[0] += step writes [0] = 1" in shown and "main waits at test_it.py" in shown
    # No search could find it in this time.
    assert "1 failed" in pytest_in(tmp_path, "-k", "False", "--tiebreak-seconds=1e-9", status=1)
    (tmp_path / "test_it.py").write_text(TESTS.replace("if is_locked", "if True"))
    assert "1 passed" in pytest_in(tmp_path, "-k", "False", status=0)


def test_a_case_with_its_own_event_loop_and_one_with_subtests(tmp_path):
    (tmp_path / "test_it.py").write_text("""
import unittest, warnings, pytest

@pytest.mark.tiebreak
class TestIt(unittest.IsolatedAsyncioTestCase):
    async def test_right(self):
        with pytest.raises(ValueError):
            int("x")
        with pytest.warns(UserWarning):
            warnings.warn("x")

    def test_wrong(self):
        with self.subTest(n=1):
            self.assertEqual(1, 2)
""")
    shown = pytest_in(tmp_path, status=1)
    assert "1 failed, 1 passed" in shown and "with assertion: 1 != 2" in unwrapped(shown)


def test_each_run_is_set_up_anew_also_under_xdist(tmp_path):
    (tmp_path / "test_it.py").write_text(CLASSES)
    shown = pytest_in(tmp_path, "--numprocesses=1", status=0)
    assert "4 passed" in shown and "4 proved" in shown


def test_a_test_does_not_pass_if_no_run_of_it_has_ended(tmp_path):
    text = "import pytest\n@pytest.mark.tiebreak(max_seconds=0.3)\ndef test_it():\n"
    (tmp_path / "test_it.py").write_text(text + "    assert not all(n >= 0 for n in range(10**9))")
    assert "not one run ended" in pytest_in(tmp_path, status=1)


def test_it_takes_a_test_from_pytest_asyncio(tmp_path):
    (tmp_path / "test_it.py").write_text("""
import asyncio, pytest

@pytest.mark.tiebreak
@pytest.mark.asyncio
async def test_it():
    await asyncio.sleep(1000)
""")
    for mode in "strict", "auto":
        done = run(sys.executable, "-m", "pytest", f"--asyncio-mode={mode}", cwd=tmp_path)
        assert "1 proved" in done.stdout
