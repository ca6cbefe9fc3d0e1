"""Keeps a proof from resting on the order that a set happens to have in this process.

The user's functions get hooks wherever they may loop over a set. Through those, the engine runs a
callback again with its sets in other orders, as `py/src/set_order` describes. It does that for a
sample of the calls, and for every call at a line that reading the source has shown to be suspect.
"""

import contextlib
import dis
import functools
from collections import deque
from types import FunctionType, MappingProxyType

from ..._core.package import PACKAGE_FOLDER, is_installed, is_library_file
from ..bytecodes import CachedFunction, codes_in

_MOST_ITEMS = 1000
"""A larger table is not looked through. It may hold sets."""

_BUILD_SET = dis.opmap["BUILD_SET"]


def hooking_sets(
    roots: tuple[object, ...], has_set: bool, sort_keys: bool, chooses_pops: bool
) -> contextlib.AbstractContextManager[None]:
    """The first root is the callback that yields steps, if any. `has_set` is said of a state."""
    reached, functions = _reach(roots)
    if not (has_set or any(map(_may_hold_set, reached)) or any(map(_makes_set, functions))):
        return contextlib.nullcontext()
    from .hooks import hooking
    from .suspects import suspect_lines

    caches = [each for each in reached if type(each) is CachedFunction]
    return hooking(suspect_lines(roots[0], functions, sort_keys), caches, chooses_pops)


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

    reached = list(referents(roots, is_opaque))
    known = set(map(id, reached))
    if more := [
        each for each in _unnamed(reached) if id(each) not in known and not is_foreign(each)
    ]:
        reached = list(referents((roots, more), is_opaque))
    return reached, [own for own in reached if type(own) is FunctionType and not is_foreign(own)]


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
