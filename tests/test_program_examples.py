"""Compiled threads and properties against CPython itself, on chosen corners of the language."""

from types import SimpleNamespace

import pytest
from generated import PRELUDE, define

import tiebreak as tb

SCOPE = f"""{PRELUDE}
ROWS, NESTED = [[1, 2], [3, 4]], (([1], 2), ([3], 4))

def first(items):
    return items[0]
"""

BODIES = [
    "g.out = ROWS[g.x] == [1, 2]",
    "g.out = sum(row == [3, 4] for row in ROWS) + (ROWS[g.x] in ROWS)",
    "for row in ROWS: g.out += (row == [1, 2]) + first(row)",
    "row = list(ROWS[g.x]); row[0] = 9; g.out = row[0] + ROWS[g.x][0]",
    "g.out = NESTED[g.x] == ([3], 4)",
    "g.out = sum(first(row) for row in ([g.x, 1], [2, 3]))",
    "rows = [list(row) for row in [[0]] for _ in range(2)]; rows[0][0] = 1; g.out = rows[1][0]",
    "for i in range(3): i += 1",
]

PROPERTIES = [
    "unused = 1 // g.x; return True",
    "unused = g.row[g.x]; return True",
    "unused = TABLE[g.x + 1]; return True",
    "ratio = 4 // g.x; return g.x == 0 or ratio > 2",
    "return first((True, 1 // g.x))",
    "return len([1 % g.x]) == 1",
    "return g.x == 0 or first((True, 1 // g.x))",
    "return g.x < 2 and first((True, 1 // g.x))",
    "return first((True, 1 // g.x)) if g.x else False",
    "return all(first((k, 1 // k)) for k in (g.x, 1) if k)",
    "if g.x: unused = 1 // (g.x - 1) // g.x\n    return True",
]


def variables(x):
    return {"x": x, "out": 0, "row": [0, 1], "flag": x == 1, "done": False}


@pytest.mark.parametrize("body", BODIES)
def test_a_thread(body):
    main = define(f"{SCOPE}def main(g):\n    {body}\n    g.done = True\n")["main"]
    for x in range(3):
        p, g = tb.Program(**variables(x)), SimpleNamespace(**variables(x))
        p.thread(main)
        p.goal(lambda g: g.done)
        result = tb.check(p)
        try:
            main(g)
        except LookupError:
            assert result.property == "runtime error"
        else:
            assert result.property == "goal"
            assert {name: result.trace[-1].state[name] for name in vars(g)} == vars(g)


@pytest.mark.parametrize("backend", ["native", "interpreter"])
@pytest.mark.parametrize("body", PROPERTIES)
def test_a_property(body, backend):
    goal = define(f"{SCOPE}def goal(g):\n    {body}\n")["goal"]
    for x in range(3):
        p = tb.Program(**variables(x))
        p.thread(lambda g: None)
        p.goal(goal)
        model = p.compile(backend=backend)
        try:
            expected = "goal" if goal(SimpleNamespace(**variables(x))) else None
        except (ZeroDivisionError, IndexError):
            with pytest.raises(tb.ModelError, match='the property "goal" failed'):
                tb.check(model)
        else:
            assert tb.check(model).property == expected, x
