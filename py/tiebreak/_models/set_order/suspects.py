"""Finds the lines at which the order of a set may decide a step or an answer."""

import ast
import contextlib
import dis
from collections import defaultdict, deque
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from ..bytecodes import codes_in, lines_by_offset, lines_in, original
from ..determinism import heap
from ..determinism.calls import Interpreter
from ..determinism.text import Texts
from ..determinism.values import Arguments, Origins, Value, join, origins_in
from .libraries import is_unknown_library

_CONVERTERS = list, tuple, deque
"""A class of `attrs` may apply one of these to a field."""


class Lines(NamedTuple):
    suspect: frozenset[int]
    trusted: frozenset[int]
    """The user vouches for these, so they get no hooks."""
    identities: frozenset[tuple[int, bool]] = frozenset()
    """What `tests_of_identity` gives."""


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
        lines = lines_in(code)
        # The methods that a dataclass or a named tuple generates have no source, and no loop.
        is_generated = function.__name__.startswith("__") and code.co_filename.startswith("<")
        named = (function.__globals__.get(name) for name in code.co_names)
        converts = is_generated and any(each is own for each in named for own in _CONVERTERS)
        is_unread = converts or (function in unread and not is_generated)
        suspect = lines if is_unread else lines & suspects[code.co_filename]
        found[function] = Lines(
            suspect | _inheriting_lines(function, code), _trusted_lines(function, texts)
        )
    return found


def _inheriting_lines(function: FunctionType, code: CodeType) -> set[int]:
    """Those that name a class with a base from a library, whose constructor cannot be read."""
    lines = set()
    for own in codes_in(code):
        named = {name: function.__globals__.get(name) for name in own.co_names}
        names = {name for name, each in named.items() if _has_base_in_library(each)}
        if names:
            line_at = lines_by_offset(own)
            steps = (each for each in dis.get_instructions(own) if each.opname == "LOAD_GLOBAL")
            lines |= {line_at[each.offset] or 0 for each in steps if each.argval in names}
    return lines


def _has_base_in_library(thing: Any) -> bool:
    bases = thing.__mro__ if issubclass(type(thing), type) else ()
    return any(is_unknown_library(str(each.__module__)) for each in bases)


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
