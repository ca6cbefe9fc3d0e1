"""Refuses an `is` whose answer a copy of the state would change.

Callbacks get copies. A copy of a tuple or a string is equal to the original but is another object,
and so is a copy of a list that the program also has under a name.
"""

import contextlib
import dis
import enum
import functools
import reprlib
import threading
from types import FunctionType, ModuleType
from typing import Any

from ..bytecodes import codes_in, lines_by_offset
from .classes import form_of

_IS_OP = dis.opmap["IS_OP"]
_IMMUTABLE = str, bytes, int, float, complex, tuple, frozenset
_MUTABLE = list, dict, set, bytearray
_UNKNOWN = object()
_comparing = threading.local()


def tests_of_identity(function: FunctionType) -> frozenset[tuple[int, bool]]:
    """The line of each `is` that may compare values, and whether it names one of the program's."""
    found = set()
    for code in codes_in(function.__code__):
        if _IS_OP not in code.co_code[::2] or code.co_name in ("__eq__", "__ne__"):
            continue
        steps = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
        for at, each in enumerate(steps):
            if each.opcode == _IS_OP and (line := lines_by_offset(code).get(each.offset)):
                value = _constant(function, steps[:at])
                if value is _UNKNOWN or not _is_unique(value):
                    found.add((line, value is not _UNKNOWN))
    return frozenset(found)


def _constant(function: FunctionType, steps: list[dis.Instruction]) -> object:
    """What the last of `steps` loads, if that does not depend on the call."""
    last = steps[-1]
    if last.opname == "LOAD_CONST":
        return last.argval
    if last.opname == "LOAD_GLOBAL":
        return function.__globals__.get(last.argval, object)
    if last.opname == "LOAD_DEREF" and last.argval in function.__code__.co_freevars:
        cell = (function.__closure__ or ())[function.__code__.co_freevars.index(last.argval)]
        with contextlib.suppress(ValueError):
            return cell.cell_contents
    if last.opname == "LOAD_ATTR":
        owner = _constant(function, steps[:-1])
        if issubclass(type(owner), (type, ModuleType)):
            return getattr(owner, last.argval, object)
    return _UNKNOWN


def _is_unique(value: object) -> bool:
    return (
        value is None
        or type(value) is bool
        or type(value).__eq__ is object.__eq__
        or (isinstance(value, enum.Enum))
    )


@functools.lru_cache(maxsize=256)
def _keeps_identity(cls: type[Any]) -> bool | None:
    """Whether a state that holds an instance twice has one object. None if it can hold none."""
    if cls in _IMMUTABLE or cls in _MUTABLE:
        return cls in _MUTABLE
    with contextlib.suppress(TypeError):
        return form_of(cls).has_identity
    return None


class IdentityHook:
    """Gets the operands of `is`."""

    def __init__(self, names_constant: bool) -> None:
        self._copied = {False, True} if names_constant else {False}

    def __rmatmul__(self, operands: tuple[object, object]) -> tuple[object, object]:
        one, other = operands
        kind: Any = type(one)
        may_be_copy = one is not other and kind is type(other)
        if may_be_copy and _keeps_identity(kind) in self._copied and _are_equal(one, other):
            raise TypeError(
                f"`is` compares two copies of {reprlib.repr(one)}. A search copies the values in a "
                "state, so it cannot tell whether they were one object. To compare values, use == "
                "or !=. To tell two members apart, compare their positions or use "
                "itertools.combinations"
            )
        return operands


def _are_equal(one: object, other: object) -> bool:
    """A class's own `==` may use `is` in turn."""
    if getattr(_comparing, "is_so", False):
        return False
    _comparing.is_so = True
    try:
        return (one == other) is True
    except (TypeError, ValueError):
        return False
    finally:
        _comparing.is_so = False
