"""Compiled threads and properties against CPython itself, on chosen corners of the language."""

from types import SimpleNamespace

import pytest
from generated import PRELUDE, define

import tiebreak as tb

SCOPE = f"""{PRELUDE}
ROWS, NESTED = [[1, 2], [3, 4]], (([1], 2), ([3], 4))

def first(items):
    return items[0]

class Light(enum.Enum):
    RED, GREEN = "r", "g"
    def other(self): return Light.GREEN if self is Light.RED else Light.RED
    @classmethod
    def first(cls): return cls.RED

COST, SQUARES = {{Light.RED: 4, Light.GREEN: 6}}, {{0: [0, 0], 2: [2, 4]}}
MOVES = {{(0, Color.RED): Color.BLUE, (1, Color.RED): Color.GREEN}}

def fib(n):
    if n > 0:
        a, b = fib(n - 1)
        return b, a + b
    return 0, 1

def fill(items, n):
    if n >= 0:
        items[n] = n + 1
        fill(items, n - 1)

def total(items):
    return items[0] + total(items[1:]) if len(items) > 1 else items[0]

def is_true(value):
    return value is True

def leaves(g):
    for turn in range(4):
        try:
            try:
                if turn == g.x: continue
                if turn == 2: break
                if turn == 3: return g.out
            finally:
                g.out = g.out * 3 + 1
        finally:
            for _ in range(2):
                g.out += turn
                break
    return -1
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
    "a, b = fib(g.x + 3); g.out = a * 100 + b",
    "a = [0, 0, 0]; fill(a, g.x); g.out = total(a)",
    "a = TABLE.copy(); a[g.x] = 9; g.out = sum(a) + TABLE.count(g.x + 3)",
    "light = list(Light)[g.x]; g.out = COST[light.other()] + COST[light.first().other()]",
    "for color in Color: g.out = g.out * 10 + color.value",
    "g.out = sum(n * color.value for n, color in enumerate(reversed(Color)))",
    "g.out = (g.flag is False) + 2 * (g.flag is not True) + 4 * is_true(g.x > 1)",
    "g.out = g.flag is (g.x > 0)",
    "a, b = sorted((g.x, 1)); g.out = a * 10 + b",
    "for n in sorted([3, g.x, -g.x, 1, g.row[1]], reverse=True): g.out = g.out * 10 + n",
    "g.out = sorted(n ^ g.x for n in range(4))[1]",
    "g.out = sum(g.row, 10) + sum(g.row, start=g.x) + sum((n for n in g.row), 100)",
    "g.row[0] = leaves(g)",
    "g.out = SQUARES[g.x][1] + (SQUARES[g.x] == [2, 4])",
    "g.out = MOVES[g.x, Color.RED].value",
    "g.row[:] = [g.row[1] + g.x, g.row[0]]",
    "a = [[1, 2], [3, 4]]; a[g.x][:] = reversed(a[g.x]); g.row[:] = a[1]",
]

PROPERTIES = [
    "unused = 1 // g.x; return True",
    "unused = g.row[g.x]; return True",
    "unused = TABLE[g.x + 1]; return True",
    "ratio = 4 // g.x; return g.x == 0 or ratio > 2",
    "return first((True, 1 // g.x))",
    "return SQUARES[g.x][1] > 0",
    "return sorted((g.x, 1, g.row[0])) == [0, 1, 2] or g.flag is True",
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
        except (ZeroDivisionError, LookupError):
            with pytest.raises(tb.ModelError, match='the property "goal" failed'):
                tb.check(model)
        else:
            assert tb.check(model).property == expected, x
