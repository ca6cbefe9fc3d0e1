"""Keeps a proof from resting on the order that a set happens to have in this process.

The user's functions get hooks wherever they may loop over a set. Through those, the engine runs a
callback again with its sets in other orders, as `py/src/set_order` describes. It does that for a
sample of the calls, and for every call at a line that reading the source has shown to be suspect.
A library's functions get hooks when they first run, and each of their sets is tested.
"""

import contextlib
import dis
import functools
import importlib.util
from collections.abc import Iterator
from types import FunctionType, MappingProxyType
from typing import Any

from ..._core.package import PACKAGE_FOLDER, is_installed, is_library_file
from ..bytecodes import codes_in, file_of
from ..imports import is_own_file, place_of
from ..states.constants import is_large, referents
from ..states.identity import tests_of_identity
from .discovery import may_hide_sets
from .hashes import DRAWS

_BUILD_SET, _IMPORT_NAME = dis.opmap["BUILD_SET"], dis.opmap["IMPORT_NAME"]


def hooking_sets(
    roots: tuple[object, ...], has_set: bool, sort_keys: bool, is_spec: bool
) -> contextlib.AbstractContextManager[None]:
    """The first root is the callback that yields steps, if any. `has_set` is said of a state."""
    reached, functions = _reach(roots)
    uses_libraries = may_hide_sets(reached, functions)
    has_set = has_set or any(map(_may_hold_set, reached)) or any(map(_needs_hooks, functions))
    identities = {each: tests_of_identity(each) for each in functions}
    if not (has_set or uses_libraries or any(identities.values())):
        return contextlib.nullcontext()
    from .hooks import hooking
    from .suspects import suspect_lines

    caches_of: dict[object, list[Any]] = {}
    for cache in filter(_is_cache, reached):
        for function in _reach((vars(cache).get("__wrapped__"),))[1]:
            caches_of.setdefault(function, []).append(cache)
    lines_of = {
        function: lines._replace(identities=identities[function])
        for function, lines in suspect_lines(roots[0], functions, sort_keys).items()
    }
    return hooking(lines_of, caches_of, is_spec, uses_libraries)


def _reach(roots: tuple[object, ...]) -> tuple[list[object], list[FunctionType]]:
    """All that the callbacks can come to, and the user's functions among that."""
    given = referents(roots, lambda each: type(each) is FunctionType)
    packages = {_package(each) for each in given if type(each) is FunctionType}

    def is_foreign(function: FunctionType) -> bool:
        file = file_of(function)
        is_given = is_installed(file) and _package(function) in packages
        return file.startswith(PACKAGE_FOLDER) or (is_library_file(file) and not is_given)

    def is_opaque(thing: object) -> bool:
        if type(thing) is FunctionType:
            return is_foreign(thing) and "__wrapped__" not in vars(thing)
        return is_large(thing)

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


def _is_cache(thing: object) -> bool:
    """Other libraries, such as cachetools, follow `lru_cache` in both names."""
    own = vars(thing) if callable(thing) and type(thing).__dictoffset__ else {}
    return "__wrapped__" in own and hasattr(thing, "cache_clear")


def _package(function: FunctionType) -> str:
    return str(function.__globals__.get("__name__")).partition(".")[0]


def _may_hold_set(thing: object) -> bool:
    return issubclass(type(thing), (set, frozenset)) or is_large(thing)


def _needs_hooks(function: FunctionType) -> bool:
    return any(
        _BUILD_SET in code.co_code[::2]
        or not {"set", "frozenset", "keys", "hash", *DRAWS}.isdisjoint(code.co_names)
        or frozenset in map(type, code.co_consts)
        for code in codes_in(function.__code__)
    )
