"""Reads and restores what an object holds directly, without running any code of its class."""

import contextlib
import enum
import functools
import operator
import sys
from collections import deque
from collections.abc import Iterator
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any, cast

from ..._native import Fail, Step

ATOMS = frozenset([type(None), bool, int, float, complex, str, bytes])
_UNSET = object()


@functools.lru_cache(maxsize=256)
def slots(cls: type) -> list[MemberDescriptorType]:
    """Those that the class or its bases declare in `__slots__`."""
    members = (
        each for base in cls.__mro__ if "__slots__" in vars(base) for each in vars(base).values()
    )
    return [each for each in members if isinstance(each, MemberDescriptorType)]


def slot_value(thing: object, slot: MemberDescriptorType) -> object:
    with contextlib.suppress(AttributeError):
        return slot.__get__(thing)
    return _UNSET


def is_step(value: object) -> bool:
    return isinstance(value, (Step, Fail)) or (type(value) is tuple and len(value) == 2)


def state_of(step: Any) -> object:
    if isinstance(step, Fail):
        return step.property
    return step.state if isinstance(step, Step) else step[1]


def _is_array(thing: object) -> bool:
    return type(thing) is getattr(sys.modules.get("numpy"), "ndarray", None)


def contents(thing: Any) -> list[Any]:
    """Its items or slots. A dict's keys and values alternate, and `__dict__` is an object apart."""
    if isinstance(thing, dict):
        return [part for entry in thing.items() for part in entry]
    if isinstance(thing, (list, tuple, deque, set, frozenset, bytearray)):
        return list(thing)
    if _is_array(thing):
        return [thing.tobytes()]
    return [slot_value(thing, slot) for slot in slots(cast(Any, type(thing)))]


def differ(now: list[Any], before: list[Any]) -> bool:
    """Whether two results of `contents` hold other objects."""
    if len(now) == len(before) and all(map(operator.is_, now, before)):
        return False
    return len(now) != len(before) or any(
        a is not b and not (type(a) is type(b) in ATOMS and a == b)
        for a, b in zip(now, before, strict=True)
    )


def put_back(thing: Any, saved: list[Any]) -> None:
    """Gives an object the contents that were saved."""
    if isinstance(thing, dict):
        # A loop over the dict may be under way, and goes on only if its keys stay in place.
        if differ(list(thing), saved[::2]):
            thing.clear()
        for key, item in zip(saved[::2], saved[1::2], strict=True):
            thing[key] = item
    elif isinstance(thing, set):
        thing.symmetric_difference_update(thing.symmetric_difference(saved))
    elif isinstance(thing, (list, deque, bytearray)):
        thing.clear()
        thing.extend(saved)
    elif _is_array(thing):
        thing.flat = sys.modules["numpy"].frombuffer(saved[0], thing.dtype)
    else:
        for slot, item in zip(slots(cast(Any, type(thing))), saved, strict=False):
            if item is not _UNSET:
                slot.__set__(thing, item)


Snapshot = dict[int, tuple[Any, list[Any]]]
"""Objects with their contents, by address."""


def snapshot(value: object) -> Snapshot:
    """Saves it and each object inside it, for `put_back`."""
    return {id(each): (each, contents(each)) for each in objects_in(value)}


def changed_since(saved: Snapshot) -> Snapshot:
    """The entries of the objects that now hold something else."""
    return {key: own for key, own in saved.items() if differ(contents(own[0]), own[1])}


def objects_in(value: object) -> Iterator[Any]:
    """It and each object inside it, once, except for numbers, strings, enums and code."""
    seen, pending = {id(_UNSET)}, [value]
    while pending:
        thing = pending.pop()
        if type(thing) in ATOMS or id(thing) in seen:
            continue
        if not isinstance(thing, (type, ModuleType, FunctionType, enum.Enum)):
            seen.add(id(thing))
            yield thing
            pending += contents(thing)
            pending.append(getattr(thing, "__dict__", None))
