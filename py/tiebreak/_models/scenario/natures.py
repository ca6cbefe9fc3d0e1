"""What it means to touch an object of each type, and what one holds."""

import _thread
import contextlib
import datetime
import decimal
import enum
import functools
import io
import operator
import queue
import re
import sys
import types
import weakref
from collections import deque
from collections.abc import Callable, Iterator, MappingView
from typing import Any

from ..states.objects import contents, slot_value, slots
from .readings import Reading

LOCKS = (_thread.LockType, _thread.RLock)

_IN_C = (types.WrapperDescriptorType, types.MethodDescriptorType, types.BuiltinFunctionType)
_ATOMS = (
    *(
        types.NoneType,
        types.EllipsisType,
        types.NotImplementedType,
        int,
        float,
        complex,
        str,
        bytes,
    ),
    *(range, types.CodeType, types.FrameType, types.TracebackType, types.MethodType, *_IN_C),
    *(types.MethodWrapperType, types.GenericAlias, property, super, re.Pattern, re.Match),
    *(datetime.date, datetime.time, datetime.timedelta, datetime.tzinfo, decimal.Decimal),
    *(weakref.ref, queue.SimpleQueue, operator.attrgetter, operator.itemgetter),
)
_PLAIN = (BaseException, types.FunctionType, types.SimpleNamespace, functools.partial)

_KEEP_FILES = {"io", "sqlite3", "dbm", "gdbm", "mmap", "posix", "nt"}

_MOST_UNDER_THE_GIL = 500
"""The threshold of `NPY_BEGIN_THREADS_THRESHOLDED`."""

_LONGEST = 64
"""A loop that writes a container with more items than this is taken to work."""


class Nature(enum.IntEnum):
    """`Nature` of `objects.rs`, which says what each is."""

    (
        ATOM, TUPLE, INSTANCE, MODULE, CLASS, LIST, DICT, SET, CONTAINER, ITERATOR, VIEW, BUFFER,
        LOCAL, LOCK, OPAQUE, READING, FILE,
    ) = range(17)  # fmt: skip


_BY_BASE: list[tuple[Any, Nature]] = [
    (Reading, Nature.READING),
    (_ATOMS, Nature.ATOM),
    ((tuple, frozenset, slice), Nature.TUPLE),
    (types.ModuleType, Nature.MODULE),
    (type, Nature.CLASS),
    (list, Nature.LIST),
    (dict, Nature.DICT),
    (set, Nature.SET),
    ((deque, types.CellType), Nature.CONTAINER),
    ((bytearray, memoryview), Nature.BUFFER),
    (_thread._local, Nature.LOCAL),
    (LOCKS, Nature.LOCK),
    (_PLAIN, Nature.INSTANCE),
    ((types.GeneratorType, types.CoroutineType, types.AsyncGeneratorType), Nature.OPAQUE),
]


@functools.lru_cache(maxsize=1024)
def base_in_c(cls: type) -> type:
    """The class that gives its instances whatever state Python code cannot see."""
    own = (base for base in cls.__mro__ if base.__module__ != "typing")
    is_native = (
        b for b in own if any(isinstance(m, _IN_C) and _owner(m) is b for m in vars(b).values())
    )
    return next(is_native, object)


def _owner(member: object) -> object:
    return getattr(member, "__objclass__", getattr(member, "__self__", None))


def nature_of(cls: type) -> Nature:
    for bases, nature in _BY_BASE:
        if issubclass(cls, bases):
            return nature
    base = base_in_c(cls)
    if base is object:
        return Nature.INSTANCE
    is_in_memory = base.__name__ in ("StringIO", "BytesIO", "Row", "_IOBase")
    if str(base.__module__).lstrip("_") in _KEEP_FILES and not is_in_memory:
        return Nature.FILE
    if hasattr(base, "__array_interface__") or base.__module__ == "array":
        return Nature.BUFFER
    if issubclass(base, (MappingView, types.MappingProxyType)):
        return Nature.VIEW
    is_stream = base.__module__ == "_io"
    return Nature.ITERATOR if issubclass(base, Iterator) and not is_stream else Nature.OPAQUE


def large_array(buffer: Any) -> object:
    """The array that has its memory, if that is so large that numpy lets go of the GIL for it."""
    array = getattr(sys.modules.get("numpy"), "ndarray", ())
    while isinstance(buffer, array) and isinstance(buffer.base, array):
        buffer = buffer.base
    can_change = isinstance(buffer, array) and buffer.flags.writeable
    return buffer if can_change and buffer.size > _MOST_UNDER_THE_GIL else None


def unsafe_to_share(file: Any) -> object:
    """What two threads would disturb if they used it at once, as its C code releases the GIL."""
    cls: Any = type(file)
    kind = base_in_c(cls)
    if kind.__module__ == "sqlite3":
        return file.connection if kind.__name__ == "Cursor" else file
    with contextlib.suppress(ValueError):  # It is closed.
        if kind is io.TextIOWrapper and file is not sys.stdout and file is not sys.stderr:
            return file if io.TextIOWrapper.readable(file) else None
    return None


class Signal:
    """Something of the runtime's own that threads wait for, such as the end of a thread."""


def held_by(thing: Any, name: str | None) -> list[Any] | bool:
    """What a write could change. True for a lock, and False if there is no telling."""
    cls: Any = type(thing)
    if not {*LOCKS, Signal}.isdisjoint(cls.__mro__):
        return True
    if name is not None and type(thing) is dict:
        return [thing.get(name, held_by)]
    if type(thing) is types.CellType:
        return [thing.cell_contents] if thing != types.CellType() else []
    base = base_in_c(cls)
    if base is object or issubclass(base, _PLAIN):
        # `isinstance` would run code of an object that is half made, such as a mock's `__class__`.
        own = object.__getattribute__(thing, "__dict__") if cls.__dictoffset__ else {}
        return [slot_value(thing, slot) for slot in slots(cls)] + contents(own)
    return type(thing) in (list, dict, set, deque) and len(thing) <= _LONGEST and contents(thing)


def replaced_within(value: Any, replace: Callable[[Any], Any], *, in_place: bool) -> Any:
    """Replaces what it holds in tuples, lists and dicts, as deep as `operands.rs` looks."""
    done: dict[int, Any] = {}

    def visit(own: Any, depth: int) -> Any:
        if not depth or type(own) not in (tuple, list, dict):
            return replace(own)
        if id(own) not in done:
            done[id(own)] = own
            entries = list(own.items() if type(own) is dict else enumerate(own))
            changes = [
                (key, new) for key, old in entries if (new := visit(old, depth - 1)) is not old
            ]
            if changes:
                changed = list(own) if type(own) is tuple else own if in_place else own.copy()
                for key, new in changes:
                    changed[key] = new
                done[id(own)] = tuple(changed) if type(own) is tuple else changed
        return done[id(own)]

    return visit(value, 8)
