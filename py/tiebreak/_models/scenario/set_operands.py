"""Finds the sets that an instruction loops over, and puts them in the order of the run."""

import functools
import sys
from collections import deque
from types import FrameType, GeneratorType, MethodDescriptorType
from typing import Any

from ..._native import Control
from ..rewriting import Kind
from ..set_order.libraries import in_order, sets_in
from ..states.objects import objects_in
from .effects import Effect, owner_and_name, package_of
from .natures import replaced_within
from .set_order import SetOrder, has_total_order
from .sites import is_users

_FIRST = """iter enumerate list tuple deque sorted sum any all extend extendleft join fromkeys cycle
islice accumulate pairwise batched groupby combinations combinations_with_replacement
permutations writelines"""
_SECOND = "filter filterfalse takewhile dropwhile starmap reduce _count_elements iadd iconcat"
_LOOPED = {
    **dict.fromkeys(_FIRST.split(), slice(0, 1)),
    **dict.fromkeys(_SECOND.split(), slice(1, 2)),
    **dict.fromkeys(["zip", "zip_longest", "chain", "product", "map"], slice(None)),
}
"""The arguments that each function in C loops over."""
_MODULES = "builtins", "itertools", "collections", "_collections", "_functools", "_operator"
_BLIND_FUNCTIONS = len, bool, sorted, set, frozenset, min, max, sum, any, all, id, type
"""These give the same for a set in any order."""
_FIELDS = "__pydantic_fields_set__"
_TEXT = {"str", "repr", "ascii", "format", "format_map"}

_BLIND_PACKAGES = "asyncio concurrent threading unittest dataclasses _pytest pluggy"
"""These give the same result in any order, apart from the functions below."""
_PASS_ORDER_ON = {"as_completed", "map"}


def _is_set(thing: object) -> bool:
    return type(thing) in (set, frozenset)


def _shows_order(frame: FrameType) -> bool:
    """The rest of the standard library works for whoever has called it."""
    own: FrameType | None = frame
    while own:
        if own.f_globals.get("__name__", "").partition(".")[0] in _BLIND_PACKAGES.split():
            return any(each and each.f_code.co_name in _PASS_ORDER_ON for each in (own, own.f_back))
        if is_users(own.f_code.co_filename):
            break
        own = own.f_back
    return True


def _left_to_c(callee: Any, effect: int, package: str, arguments: list[Any]) -> list[Any]:
    """The sets that C code may loop over in their own order."""
    owner, name = (callee, "update") if isinstance(callee, type) else owner_and_name(callee)
    if name == "update" and owner and issubclass(owner, dict):
        return [own for own in arguments if _is_set(own) and {*map(type, own)} == {tuple}]
    if effect in (Effect.ITERATES, Effect.COPIES):
        applies_c = any(
            callable(own) and own not in _BLIND_FUNCTIONS and not hasattr(own, "__code__")
            for own in arguments
        )
        return sets_in([own for own in arguments if not callable(own)]) if applies_c else []
    if effect not in (Effect.READS, Effect.CHANGES_ALL, Effect.USES_FILES):
        return []
    if package not in sys.stdlib_module_names or isinstance(callee, type):
        # pydantic only asks whether a field is in this set.
        known = [
            getattr(own, _FIELDS, None)
            for own in objects_in(arguments)
            if hasattr(type(own), _FIELDS)
        ]
        return [own for own in sets_in(arguments) if not any(own is each for each in known)]
    is_blind = package in _MODULES or hasattr(callee, "__code__")
    return [] if is_blind else [*filter(_is_set, arguments)]


class SetOperands:
    def __init__(self, order: SetOrder, frame: FrameType) -> None:
        self._order, self._is_seen = order, _shows_order(frame)

    def replaced(self, kind: int, effect: int, is_starred: bool, operands: list[Any]) -> list[Any]:
        first, *rest = operands
        if kind == Kind.CALL and is_starred:
            spread = self._looped(rest[0])
            is_plain = type(spread) in (tuple, list)
            return [
                first,
                self._arguments(first, effect, [*spread], any(rest[1:])) if is_plain else spread,
                *rest[1:],
            ]
        if kind == Kind.CALL:
            return [first, *self._arguments(first, effect, rest, False)]
        if kind == Kind.SET_ITEM:  # Of a slice.
            return [self._looped(first), *rest]
        if isinstance(first, str):
            return [first, *map(self._shown, rest)]
        if kind == Kind.UPDATE and isinstance(first, dict):
            self._order.leave_to_chance(rest[0])
        if kind == Kind.UPDATE:
            return [first, *map(self._looped, rest)] if type(first) in (list, deque) else operands
        return [self._shown(first) if kind == Kind.READ else self._looped(first), *rest]

    def _arguments(
        self, callee: Any, effect: int, arguments: list[Any], has_keywords: bool
    ) -> list[Any]:
        is_pythons = getattr(callee, "__module__", None) in (None, *_MODULES)
        name = getattr(callee, "__name__", "") if is_pythons else ""
        package = package_of(callee)
        if name in _TEXT or package in ("_json", "_csv"):
            return [*map(self._shown, arguments)]
        if name == "from_iterable" and type(arguments[0]) in (list, tuple, GeneratorType):
            has_sets = type(arguments[0]) is GeneratorType or any(map(_is_set, arguments[0]))
            return [map(self._looped, arguments[0])] if has_sets else arguments
        # With several sets, `min` and `max` compare them.
        is_extreme = name in ("min", "max") and not any(map(_is_set, arguments[1:]))
        looped = slice(0, 1) if is_extreme else _LOOPED.get(name, slice(0))
        if type(callee) is MethodDescriptorType and looped.stop == 1:
            looped = slice(1, 2)  # As in `str.join(",", names)`.
        is_alone = len(arguments) == 1 and not has_keywords and _is_set(arguments[0])
        is_blind = is_alone and name in ("any", "all")
        if is_alone and name in ("sorted", "min", "max"):
            is_blind = Control.quietly(all, map(has_total_order, arguments[0]))
        arguments[looped] = (self._looped(each, is_blind) for each in arguments[looped])
        if self._is_seen:
            for each in _left_to_c(callee, effect, package, arguments):
                self._order.leave_to_chance(each)
        return arguments

    def _members(self, thing: object, ignores_strings: bool = False) -> list[Any] | None:
        with_strings = self._is_seen and not ignores_strings
        members = self._order.sorted(thing, with_strings) if _is_set(thing) else None
        return self._order.chosen(members) if members and self._is_seen else members

    def _looped(self, thing: Any, ignores_strings: bool = False) -> Any:
        """The set's own iterator keeps step, so races and changes of size show as they would."""
        members = self._members(thing, ignores_strings)
        return map(functools.partial(next, iter(members)), thing) if members else thing

    def _shown(self, thing: Any) -> Any:
        """A copy for code that only reads it."""
        return replaced_within(thing, self._in_order, in_place=False)

    def _in_order(self, thing: object) -> object:
        if issubclass(type(thing), BaseException) and self._is_seen:
            for each in sets_in(thing.args):  # type: ignore[attr-defined]
                self._order.leave_to_chance(each)
        members = self._members(thing)
        return Control.quietly(in_order, type(thing), members) if members else thing
