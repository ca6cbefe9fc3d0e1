"""Finds the lines at which the order of a set may decide a step or an answer."""

import ast
import contextlib
from collections import defaultdict, deque
from types import FunctionType
from typing import NamedTuple

from ..bytecodes import codes_in, original
from ..determinism import heap
from ..determinism.calls import Interpreter
from ..determinism.text import Texts
from ..determinism.values import Arguments, Origins, Value, join, origins_in

_CONVERTERS = list, tuple, deque
"""A class of `attrs` may apply one of these to a field."""


class Lines(NamedTuple):
    suspect: frozenset[int]
    trusted: frozenset[int]
    """The user vouches for these, so they get no hooks."""


def suspect_lines(
    stepping: object, functions: list[FunctionType], sort_keys: bool
) -> dict[FunctionType, Lines]:
    """A helper is read where it is called. What no reading has come to is read by itself.

    Every line of a function that cannot be read is suspect.
    """
    suspects: dict[str, set[int]] = defaultdict(set)
    unread, texts = set(functions), Texts()
    roots: list[object] = [*functions] if stepping is None else [stepping, *functions]
    for root in roots:
        if root is not stepping and root not in unread:
            continue
        m = Interpreter(root is stepping, sort_keys, chooses_pops=False, is_cautious=True)
        m.texts = texts
        with contextlib.suppress(Exception):
            origins = _origins(m, root) | m.unfollowed
            if not m.has_given_up:
                unread = {each for each in unread if original(each.__code__) not in m.entered}
                for each in (each for each in origins if each.is_order):
                    suspects[each.file].update(range(each.line, each.last_line + 1))
    found = {}
    for function in functions:
        code = original(function.__code__)
        lines = frozenset(line or 0 for own in codes_in(code) for *_, line in own.co_lines())
        # The methods that a dataclass or a named tuple generates have no source, and no loop.
        is_generated = function.__name__.startswith("__") and code.co_filename.startswith("<")
        named = (function.__globals__.get(name) for name in code.co_names)
        converts = is_generated and any(each is own for each in named for own in _CONVERTERS)
        is_unread = converts or (function in unread and not is_generated)
        suspect = lines if is_unread else lines & suspects[code.co_filename]
        found[function] = Lines(suspect, _trusted_lines(function, texts))
    return found


def _trusted_lines(function: FunctionType, texts: Texts) -> frozenset[int]:
    if isinstance(found := texts.find(function), str) or not found[0].trusted:
        return frozenset()
    text, lines = found[0], set(found[0].trusted)
    for node in ast.walk(found[1]):
        is_whole = isinstance(node, ast.FunctionDef) or not hasattr(node, "body")
        if isinstance(node, ast.stmt) and is_whole and text.trusts(node):
            lines.update(range(node.lineno, (node.end_lineno or 0) + 1))
    return frozenset(lines)


def _origins(m: Interpreter, function: object) -> Origins:
    """Of what it gives, and of what it leaves in its arguments."""
    anything = heap.unknown(m)
    result = m.call(m.world.value(function), Arguments([], spread=anything))
    if not m.gives_steps:
        return origins_in(heap.content(m, result | anything, as_state=not m.sort_keys))
    # Neither the order of the steps nor their labels can change a verdict.
    steps = heap.iterate(m, result).element
    pairs = {thing: cell for thing, cell in m.cells(steps) if cell.length == 2}
    states = join(heap.part(m, thing, cell, 1) for thing, cell in pairs.items())
    others = Value(steps.things.difference(pairs), steps.marks)
    return origins_in(
        heap.size(m, result) | heap.content(m, states | others, as_state=not m.sort_keys)
    )
