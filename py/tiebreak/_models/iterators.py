"""Refuses an iterator that all calls of a callback share, such as `PAIRS = combinations(...)`.

The first call would use it up. A property that loops over it would then hold in every other state.
"""

import ast
import itertools
from collections.abc import Iterable, Iterator
from types import FunctionType, GeneratorType

from .._native import UsageError
from .decompiler import tree_of
from .late_binding import value_of

_ENDLESS = itertools.count, itertools.cycle, itertools.repeat


def _can_be_used_up(kind: type) -> bool:
    is_pythons = kind is GeneratorType or kind.__module__ in ("builtins", "itertools")
    return is_pythons and issubclass(kind, Iterator) and kind not in _ENDLESS


def refuse_shared_iterators(reached: list[object], functions: list[FunctionType]) -> None:
    """`reached` is all that the callbacks can come to, and `functions` are the user's among it."""
    kinds = {*filter(_can_be_used_up, {*map(type, reached)})}
    if not kinds:
        return
    advanced = _advanced(functions)
    for iterator in (own for own in reached if type(own) in kinds):
        names = sorted({*_names_of(iterator, reached, functions)})
        # Code that takes one item at a time, as to fill a table when needed, knows what it has.
        if advanced.isdisjoint(names):
            raise UsageError(
                f"{names[0] if names else 'a value that the callbacks use'} is an iterator, of the "
                f"type {type(iterator).__name__}, so the first call would use it up. Keep a list "
                "of its items instead"
            )


def _names_of(thing: object, reached: list[object], functions: list[FunctionType]) -> Iterator[str]:
    for function in functions:
        code = function.__code__
        known = *code.co_freevars, *function.__globals__
        yield from (name for name in known if value_of(function, name) is thing)
    for owner in (own for own in reached if type(own).__dictoffset__):
        yield from (name for name, own in getattr(owner, "__dict__", {}).items() if own is thing)


def _advanced(functions: Iterable[FunctionType]) -> set[str]:
    """The names that are given to `next`."""
    names = set()
    for function in functions:
        for node in ast.walk(tree_of(function.__code__)):
            match node:
                case ast.Call(ast.Name("next"), [ast.Name(name) | ast.Attribute(_, name), *_]):
                    names.add(name)
    return names
