"""Seeded random functions in the subset of Python that `tb.Program` compiles."""

import linecache
import random

PRELUDE = """\
import enum
import tiebreak as tb

class Color(enum.Enum):
    RED, GREEN, BLUE = 5, 7, 9

TABLE = [3, -1, 4]
PAIRS = ((1, 2), (0, 5), (2, -2))

def bump(g, n):
    g.x = (g.x + n) % 3
    return g.x

def poke(items, at, value=2):
    items[at % len(items)] = value
    return at

def both(a, b):
    if a > b:
        return b, a
    return a, b

def countdown(n, total):
    if n <= 0:
        return total
    kept = n * 2
    return countdown(n - 1, total + 1) - kept + is_even(n)

def is_even(n):
    return n <= 0 or not is_odd(n - 1) == False

def is_odd(n):
    return n > 0 and is_even(n - 1)
"""


def define(source):
    """Runs source as a notebook would run a cell, and returns its names."""
    name, names = f"<cell {hash(source)}>", {"__name__": "cell"}
    linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name
    exec(compile(source, name, "exec"), names)
    return names


class Writer:
    """Its functions use the locals a, b, c, items and color, and g.x, g.y and g.row."""

    def __init__(self, seed, *, is_concurrent=False):
        self.random, self.is_concurrent = random.Random(seed), is_concurrent
        self.loops = self.whiles = 0

    def pick(self, *options):
        return self.random.choice(options)

    def fill(self, template, depth):
        """Replaces each E with an expression, and each L with a local."""
        make = {"E": lambda: self.expression(depth), "L": lambda: self.pick(*"abc")}
        words = template.split(" ")
        return " ".join(make[word]() if word in make else word for word in words)

    def expression(self, depth):
        if depth == 0 or self.random.random() < 0.15:
            return self.pick(*"abcabc0123", "g.x", "g.x", "g.y", "g.y", "-2", "True", "g.row[0]")
        operator = self.pick(*"+-*&|^", "<", "<=", "==", "!=", ">", ">=", "and", "or", "and", "or")
        template = self.pick(
            *[f"( E {operator} E )"] * 14,
            f"( E {self.pick('//', '%')} ( E {self.pick('or -3', 'or 2', 'or 2', '')}))",
            f"( E {self.pick('<<', '>>')} E % 5)",
            "( E >> ( E ) ** 2 * 9)",
            f"({self.pick('-', '~', '+', 'not')} E )",
            "( E if E else E )",
            "( E < E <= E )",
            "( E == E != E < E )",
            "( L := E % 9)",
            "items[ E % 6 - 3]",
            "g.row[ E % 4 - 2]",
            f"{self.pick('items', 'TABLE')}[ E % {self.pick(3, 3, 4)}]",
            "PAIRS[ E % 3][ E % 2]",
            "( E , E , 1)[ E % 3]",
            "( E in ( E , 2, E ))",
            "( E not in range( E , E , 2))",
            "(( E , E ) < ( E , E ))",
            "min( E , E , E )",
            "max(items)",
            "sorted(( E , E , E ))[ E % 3]",
            "sum(g.row, E )",
            "abs( E )",
            "bool( E )",
            "divmod( E , -3)[ E % 2]",
            "sum(k * E for k in range(3) if E )",
            "all(each > E for each in g.row)",
            "any(i == E for i, each in enumerate(items) if each)",
            "items.count( E )",
            "bump(g, E )",
            "poke(items, E )",
            "poke(value= E % 3, at= E , items=g.row)",
            "both( E , E )[1]",
            "countdown( E % 4, E )",
            "(color is Color.RED)",
            "color.value",
        )
        text = self.fill(template, depth - 1)
        return text.replace(":=", "+") if " for " in template else text

    def block(self, depth, indent):
        lines = [line for _ in range(self.random.randint(1, 3)) for line in self.statement(depth)]
        return [indent + line for line in lines]

    def loop(self, heading, depth, first=()):
        self.loops += 1
        body = self.block(depth - 1, "    ")
        self.loops -= 1
        ending = ["else:", *self.block(0, "    ")] if self.random.random() < 0.3 else []
        return [heading, *first, *body, *ending]

    def statement(self, depth):
        size, kind = 1 if self.is_concurrent else 2, self.random.randrange(10) if depth else 9
        if kind < 2:
            branches = [self.fill("if E :", size), *self.block(depth - 1, "    ")]
            return branches + (["else:", *self.block(depth - 1, "    ")] if kind else [])
        if kind < 4:
            sequence = self.pick(
                "range(2)", "range(2, -1, -2)", "range( E % 3)", "reversed(range( E % 2, 2))",
                "g.row", "list(items)[:2]", "( E , E )", "range(0)",
            )  # fmt: skip
            return self.loop(self.fill(f"for {self.pick(*'abc_')} in {sequence} :", 1), depth)
        if kind == 4:
            self.whiles += 1
            turns = f"turns{self.whiles}"
            heading = self.fill(f"while {turns} < 2 and E :", size)
            return [f"{turns} = 0", *self.loop(heading, depth, [f"    {turns} += 1"])]
        if kind == 5:
            return ["with tb.atomic():", *self.block(depth - 1, "    ")]
        # After an error, CPython runs a `finally` block, so this one cannot fail or be seen.
        if kind == 6:
            last = f"    {self.pick(*'abc')} ^= 1"
            return ["try:", *self.block(depth - 1, "    "), "finally:", last]
        exits = [f"if E : {exit}" for exit in ("break", "continue")] * bool(self.loops)
        template = self.pick(
            "L = E % 50",
            "L = L = E % 50",
            "L , L = both( E % 7, E % 7)",
            "L , g.x, L = E % 5, E % 3, L",
            "L ^= E % 8",
            "g.x = E % 3",
            "g.y = E % 3",
            "g.y ^= E % 2",
            "g.row[ E % 2] ^= E % 2",
            "L , items[ L % 3] = E % 3, E % 9",
            "items[ E % 3] += E % 3",
            "items = [items[2], E % 4, items[0]]",
            "color = Color.BLUE if E else Color.RED",
            "assert E or E or E or E",
            "bump(g, E )",
            *exits,
        )
        return [self.fill(template, size)]

    def function(self, name, ending=()):
        start = ["a, b, c = 1, 2, -3", "items = [0, 1, 2]", "color = Color.GREEN"]
        body = [*start, *self.block(1 if self.is_concurrent else 3, ""), *ending]
        return "\n".join([f"def {name}(g):", *(f"    {line}" for line in body), ""])
