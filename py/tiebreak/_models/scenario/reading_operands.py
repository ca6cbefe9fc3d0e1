"""Gives C code plain values in place of readings, whose methods it would pass by."""

from collections import deque
from datetime import datetime, timedelta
from typing import Any

from ..rewriting import Kind
from .effects import Effect, owner_and_name
from .natures import base_in_c, replaced_within
from .readings import earliest, fixed, is_only_shown, is_reading

_COMPUTES = (Effect.READS, Effect.READS_ALL, Effect.CHANGES_ALL, Effect.USES_FILES)
_KEEP_THEIR_OPERAND: set[type] = {object, list, tuple, dict, set, deque}
_ONLY_COMPARE_OR_KEEP = {"abs", "isnan", "isinf", "isfinite", "index", "count", "__contains__"}


def with_plain_times(kind: int, effect: int, operands: list[Any]) -> list[Any]:
    first, *rest = operands
    if is_only_shown():
        return operands
    if kind != Kind.CALL:
        return [first, *(_fixed_within(each) if _passes_by(first, each) else each for each in rest)]
    if first is type:
        return [first, *map(earliest, rest)]
    return [first, *map(_fixed_within, rest)] if _computes(first, effect) else operands


def _passes_by(left: Any, right: Any) -> bool:
    """Whether the left operand's own operator takes the right one as it is."""
    if is_reading(left):
        return False
    if type(left) in (int, float, datetime, timedelta):
        return type(left) is datetime and type(earliest(right)) is timedelta
    cls: Any = type(left)
    return base_in_c(cls) not in _KEEP_THEIR_OPERAND


def _computes(callee: Any, effect: int) -> bool:
    if isinstance(callee, type):
        return effect in _COMPUTES and not issubclass(callee, BaseException)
    module = getattr(callee, "__module__", None)
    if module == "_operator" or hasattr(type(callee), "cache_info"):
        return False
    needs_values = effect in _COMPUTES or module == "time"
    return needs_values and owner_and_name(callee)[1] not in _ONLY_COMPARE_OR_KEEP


def _fixed_within(value: Any) -> Any:
    """A list or a dict is changed in place, which nothing can tell once its times are fixed."""
    return replaced_within(value, fixed, in_place=True)
