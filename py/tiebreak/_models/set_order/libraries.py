"""Gives code that has no hooks, and text, sets whose members come in a chosen order."""

import copy
import functools
import itertools
import sys
from collections.abc import Callable, Iterator
from typing import Any

from ..._core.package import is_library_file
from ..states.objects import objects_in

_MOST_OBJECTS = 1000
"""A larger argument is not looked through."""

_KNOWN = """builtins tiebreak dataclasses attr copy types typing enum math operator bisect heapq
collections itertools functools abc"""
"""These show the order of a set only through the functions that the hooks know by name."""


@functools.cache
def is_unknown_library(module: str) -> bool:
    package = module.partition(".")[0]
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    is_library = package in sys.stdlib_module_names or is_library_file(file)
    return is_library and package.lstrip("_") not in _KNOWN.split()


def sets_in(value: object) -> list[Any]:
    """Each comes before those that hold it."""
    parts = list(itertools.islice(objects_in(value), _MOST_OBJECTS + 1))
    parts = [value] if len(parts) > _MOST_OBJECTS else parts
    return [each for each in reversed(parts) if type(each) in (set, frozenset)]


def reordered(value: object, orders: list[tuple[Any, list[Any]]]) -> object:
    """A copy in which each of these sets has its members in the order given."""
    copies: dict[int, Any] = {}
    for old, members in orders:
        own = [copy.deepcopy(each, copies) if sets_in(each) else each for each in members]
        copies[id(old)] = in_order(type(old), own)
    return copy.deepcopy(value, copies)


def in_order(cls: type, members: list[Any]) -> object:
    """A set or a frozenset whose members come in this order."""
    own: Any = (_Set if cls is set else _FrozenSet)(members)
    own.ranks = {member: rank for rank, member in enumerate(members)}
    return own


def _in_order(members: Any, iterate: Callable[[Any], Iterator[Any]]) -> Iterator[Any]:
    ranks = getattr(members, "ranks", {})
    return iter(sorted(iterate(members), key=lambda each: ranks.get(each, len(ranks))))


class _Set(set[Any]):
    def __iter__(self) -> Iterator[Any]:
        return _in_order(self, set.__iter__)

    def __repr__(self) -> str:
        return "{" + ", ".join(map(repr, self)) + "}"


class _FrozenSet(frozenset[Any]):
    def __iter__(self) -> Iterator[Any]:
        return _in_order(self, frozenset.__iter__)

    def __repr__(self) -> str:
        return "frozenset({" + ", ".join(map(repr, self)) + "})"
