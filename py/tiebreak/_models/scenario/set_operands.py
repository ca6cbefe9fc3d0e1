"""Finds the sets that an instruction loops over, and puts them in the order of the run."""

import functools
from collections import deque
from types import FrameType, GeneratorType
from typing import Any

from ..._native import Control
from ..rewriting import Kind
from ..set_order.libraries import reordered
from .set_order import SetOrder
from .sites import Origin, origin_of

_FIRST = """iter enumerate list tuple deque sorted sum any all extend extendleft join fromkeys cycle
islice accumulate pairwise batched groupby combinations combinations_with_replacement
permutations"""
_SECOND = "filter filterfalse takewhile dropwhile starmap reduce _count_elements"
_LOOPED = {
    **dict.fromkeys(_FIRST.split(), slice(0, 1)),
    **dict.fromkeys(_SECOND.split(), slice(1, 2)),
    **dict.fromkeys(["zip", "zip_longest", "chain", "product", "map"], slice(None)),
}
"""The arguments that each function in C loops over."""
_MODULES = "builtins", "itertools", "collections", "_collections", "_functools"
_TEXT = {"str", "repr", "ascii", "format"}

_PASS_ORDER_ON = {"as_completed", "map", "update", "delegate"}
"""`delegate` runs a `yield from`. Other standard functions give the same result in any order."""


def _is_set(thing: object) -> bool:
    return type(thing) in (set, frozenset)


class SetOperands:
    def __init__(self, order: SetOrder, frame: FrameType) -> None:
        callers = {own.f_code.co_name for own in (frame, frame.f_back) if own}
        is_users = origin_of(frame.f_code.co_filename) is Origin.USER
        self._order, self._is_seen = order, is_users or not callers.isdisjoint(_PASS_ORDER_ON)

    def replaced(self, kind: int, is_starred: bool, operands: list[Any]) -> list[Any]:
        first, *rest = operands
        if kind == Kind.CALL and is_starred:
            spread = self._looped(rest[0])
            is_plain = type(spread) in (tuple, list)
            return [first, self._arguments(first, [*spread]) if is_plain else spread, *rest[1:]]
        if kind == Kind.CALL:
            return [first, *self._arguments(first, rest)]
        if kind == Kind.UPDATE:
            return [first, *map(self._looped, rest)] if type(first) in (list, deque) else operands
        return [self._shown(first) if kind == Kind.READ else self._looped(first)]

    def _arguments(self, callee: Any, arguments: list[Any]) -> list[Any]:
        is_pythons = getattr(callee, "__module__", None) in (None, *_MODULES)
        name = getattr(callee, "__name__", "") if is_pythons else ""
        if name in _TEXT:
            return [*map(self._shown, arguments)]
        if name == "from_iterable" and type(arguments[0]) in (list, tuple, GeneratorType):
            has_sets = type(arguments[0]) is GeneratorType or any(map(_is_set, arguments[0]))
            return [map(self._looped, arguments[0])] if has_sets else arguments
        # With several sets, `min` and `max` compare them.
        is_extreme = name in ("min", "max") and not any(map(_is_set, arguments[1:]))
        looped = slice(0, 1) if is_extreme else _LOOPED.get(name, slice(0))
        is_blind = len(arguments) == 1 and name in ("sorted", "min", "max", "any", "all")
        arguments[looped] = (self._looped(each, is_blind) for each in arguments[looped])
        return arguments

    def _members(self, thing: object, ignores_strings: bool = False) -> list[Any] | None:
        with_strings = self._is_seen and not ignores_strings
        members = self._order.sorted(thing, with_strings) if _is_set(thing) else None
        return self._order.chosen(members) if members and self._is_seen else members

    def _looped(self, thing: Any, ignores_strings: bool = False) -> Any:
        """The set's own iterator keeps step, so races and changes of size show as they would."""
        members = self._members(thing, ignores_strings)
        return map(functools.partial(next, iter(members)), thing) if members else thing

    def _shown(self, thing: object) -> object:
        members = self._members(thing)
        return Control.quietly(reordered, thing, [(thing, members)]) if members else thing
