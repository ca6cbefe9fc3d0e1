"""A declared range is checked, however it is written."""

import importlib
import sys

import pytest
from generated import define

import tiebreak as tb

FUTURE = "from __future__ import annotations\n"
SCOPE = "import typing, tiebreak as tb\nSmall = tb.Int(0, 3)\n"

RANGES = [
    "tb.Int(0, 3)",
    "tb.Int(max=3, min=0)",
    "Small",
    "'Small'",
    "typing.Annotated[int, Small]",
]
USES = [
    "def main(g):\n    n: RANGE = g.x",
    "def main(g):\n    n: list[RANGE] = [0, g.x]",
    "def main(g):\n    n: RANGE\n    for n in range(g.x + 1): pass",
    "def main(g):\n    if g.x: n: RANGE = g.x\n    else: n: RANGE = 0",
    "def main(g) -> RANGE: return g.x",
    "def f(n: RANGE): pass\ndef main(g): f(g.x)",
    "def f(n) -> RANGE: return n\ndef main(g): f(g.x)",
    "def f(n: RANGE): return False\ndef main(g): pass\ngoal = lambda g: f(g.x)",
    "def f(n) -> RANGE: return n\ndef main(g): pass\ngoal = lambda g: f(g.x) < 0",
]


def outcomes(source):
    """With a value just inside the range, and one just outside."""
    names, found = define(source + "\n"), []
    for x in (3, 4):
        p = tb.Program(x=x)
        p.thread(names["main"])
        p.goal(names.get("goal", lambda g: False))
        try:
            found.append(tb.check(p).property)
        except tb.ModelError as error:
            assert "4 is outside the range 0 to 3" in str(error)
            found.append("runtime error")
    return found


@pytest.mark.parametrize("future", ["", FUTURE], ids=["plain", "future"])
@pytest.mark.parametrize("use", USES)
def test_a_range_is_checked(future, use):
    for written in RANGES:
        source = future + SCOPE + use.replace("RANGE", written)
        assert outcomes(source) == [None, "runtime error"], source


def test_the_index_of_a_copy_is_checked_and_can_bound_a_local():
    def main(g, me: tb.Int(0, 1)):
        n: tb.Int(0, me) = me
        g.x = n

    for copies, expected in [(2, None), (3, "runtime error")]:
        p = tb.Program(x=0)
        p.thread(main, copies=copies)
        assert tb.check(p).property == expected


@pytest.mark.parametrize(
    "use", ["def main(g):\n        n: Own = g.x", "def main(g) -> Own: return g.x"]
)
def test_a_range_of_an_enclosing_function_is_checked_or_refused(use):
    source = (
        f"{SCOPE}Own = int\ndef make():\n    Own = Small\n    {use}\n    return main\nmain = make()"
    )
    if "->" in use or sys.version_info < (3, 14):
        assert outcomes(source) == [None, "runtime error"]
    with pytest.raises(tb.UsageError, match="does not keep `Own`"):
        outcomes(FUTURE + source)
    mentioned = source.replace("g.x", "g.x + Own.min")
    assert outcomes(FUTURE + mentioned) == [None, "runtime error"]


def test_a_name_for_a_type_checker_is_ignored():
    source = f"""{SCOPE}
def f(g: Missing, n: Small, lock: tb.Lock | Missing = 0) -> Missing[int]:
    m: Missing = n
def main(g: Missing): f(g, g.x)
def goal(g: Missing) -> bool: return False"""
    is_lazy = sys.version_info >= (3, 14)
    for future in [FUTURE, *[""] * is_lazy]:
        assert outcomes(future + source) == [None, "runtime error"]


def test_a_reloaded_function_has_its_new_range(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for most, expected in [("3", "runtime error"), ("9 ", None)]:
        source = f"import tiebreak as tb\ndef main(g):\n    n: tb.Int(0, {most[0]}) = 5\n#{most}\n"
        (tmp_path / "reloaded_threads.py").write_text(source)
        p = tb.Program()
        p.thread(importlib.reload(importlib.import_module("reloaded_threads")).main)
        assert tb.check(p).property == expected
