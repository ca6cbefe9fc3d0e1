"""Keeps a proof from resting on the order that a set happens to have in this process.

The user's functions get hooks wherever they may loop over a set. Through those, the engine runs a
callback again with its sets in other orders, as `py/src/set_order` describes. It does that for a
sample of the calls, and for every call at a line that reading the source has shown to be suspect.
"""

import contextlib
import dis
import functools
import importlib.util
from collections import deque
from collections.abc import Iterator
from types import FunctionType, MappingProxyType
from typing import Any

from ..._core.package import PACKAGE_FOLDER, is_installed, is_library_file
from ..bytecodes import CachedFunction, codes_in
from ..imports import is_own_file, place_of

_MOST_ITEMS = 1000
"""A larger table is not looked through. It may hold sets."""

_BUILD_SET, _IMPORT_NAME = dis.opmap["BUILD_SET"], dis.opmap["IMPORT_NAME"]


def hooking_sets(
    roots: tuple[object, ...], has_set: bool, sort_keys: bool, chooses_pops: bool
) -> contextlib.AbstractContextManager[None]:
    """The first root is the callback that yields steps, if any. `has_set` is said of a state."""
    reached, functions = _reach(roots)
    if not (has_set or any(map(_may_hold_set, reached)) or any(map(_makes_set, functions))):
        return contextlib.nullcontext()
    from .hooks import hooking
    from .suspects import suspect_lines

    caches_of: dict[object, list[Any]] = {}
    for cache in (each for each in reached if type(each) is CachedFunction):
        for function in _reach((vars(cache).get("__wrapped__"),))[1]:
            caches_of.setdefault(function, []).append(cache)
    return hooking(suspect_lines(roots[0], functions, sort_keys), caches_of, chooses_pops)


def _reach(roots: tuple[object, ...]) -> tuple[list[object], list[FunctionType]]:
    """All that the callbacks can come to, and the user's functions among that."""
    from ..states.constants import referents

    given = referents(roots, lambda each: type(each) is FunctionType)
    packages = {_package(each) for each in given if type(each) is FunctionType}

    def is_foreign(function: FunctionType) -> bool:
        file = function.__code__.co_filename
        is_given = is_installed(file) and _package(function) in packages
        return file.startswith(PACKAGE_FOLDER) or (is_library_file(file) and not is_given)

    def is_opaque(thing: object) -> bool:
        if type(thing) is FunctionType:
            return is_foreign(thing) and "__wrapped__" not in vars(thing)
        return _is_large(thing)

    while True:
        reached = list(referents(roots, is_opaque))
        own = [each for each in reached if type(each) is FunctionType and not is_foreign(each)]
        more: list[object] = [each for each in _unnamed(reached) if not is_foreign(each)]
        more += [module for each in own for module in _imported_by(each)]
        if set(map(id, reached)).issuperset(map(id, more)):
            return reached, own
        roots = (*roots, *more)


def _imported_by(function: FunctionType) -> Iterator[object]:
    """The user's modules that it imports when it runs. They are imported now, to get hooks."""
    for code in codes_in(function.__code__):
        steps = [*dis.get_instructions(code)] if _IMPORT_NAME in code.co_code[::2] else []
        steps = [each for each in steps if each.opname != "EXTENDED_ARG"]
        for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
            # The search will meet any failure by itself.
            with contextlib.suppress(Exception):
                if step.opcode == _IMPORT_NAME and (level.argval or _is_own(step.argval)):
                    yield __import__(
                        step.argval, function.__globals__, None, names.argval, level.argval
                    )


def _is_own(module: str) -> bool:
    return is_own_file(place_of(importlib.util.find_spec(module.partition(".")[0])))


def _unnamed(reached: list[object]) -> list[FunctionType]:
    """The functions that code may call without naming them, by `getattr` or `singledispatch`."""
    classes = (each for each in reached if issubclass(type(each), type))
    members = [own for each in classes for own in vars(each).values()]
    members = [own.func if type(own) is functools.cached_property else own for own in members]
    dispatching = (vars(each).get("registry") for each in reached if type(each) is FunctionType)
    members += [
        own for each in dispatching if type(each) is MappingProxyType for own in each.values()
    ]
    return [each for each in members if type(each) is FunctionType]


def _package(function: FunctionType) -> str:
    return str(function.__globals__.get("__name__")).partition(".")[0]


def _is_large(thing: object) -> bool:
    return type(thing) in (dict, list, tuple, deque, set, frozenset) and len(thing) > _MOST_ITEMS  # type: ignore[arg-type]


def _may_hold_set(thing: object) -> bool:
    return issubclass(type(thing), (set, frozenset)) or _is_large(thing)


def _makes_set(function: FunctionType) -> bool:
    return any(
        _BUILD_SET in code.co_code[::2]
        or not {"set", "frozenset", "keys"}.isdisjoint(code.co_names)
        or frozenset in map(type, code.co_consts)
        for code in codes_in(function.__code__)
    )
