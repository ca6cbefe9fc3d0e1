"""What a function that has no hooks does with its arguments."""

import enum
import re
import sys
import weakref
from types import BuiltinFunctionType, FunctionType
from typing import Any

from .natures import Nature, base_in_c, nature_of


class Effect(enum.IntEnum):
    """`effect` of `reach.rs`, which says what each is."""

    (
        NONE, LOOKS, READS, STORES, UPDATES, CHANGES_ALL, GETS_ITEM, GETS_ATTRIBUTE, SETS_ATTRIBUTE,
        USES_FILES, UNPREPARED, ITERATES, GETS_DICT, COPIES, READS_ALL, FOLLOWS_WEAK_REFERENCE,
    ) = range(16)  # fmt: skip


def _all(names: str, effect: Effect) -> dict[str, Effect]:
    return dict.fromkeys(names.split(), effect)


_BUILT_IN = {
    **_all("isinstance issubclass callable type super object range slice", Effect.NONE),
    **_all("globals locals property staticmethod classmethod breakpoint", Effect.NONE),
    **_all("len bool hash", Effect.LOOKS),
    **_all("iter enumerate zip reversed map filter list tuple", Effect.ITERATES),
    **_all("set frozenset dict", Effect.COPIES),
    **_all("sorted min max sum any all", Effect.ITERATES),
    **_all("getattr hasattr", Effect.GETS_ATTRIBUTE),
    **_all("setattr delattr", Effect.SETS_ATTRIBUTE),
    "next": Effect.UPDATES,
    "vars": Effect.GETS_DICT,
}
_BY_MODULE = {
    **_all("_thread _weakref sys time gc _abc _typing", Effect.NONE),
    **_all("_asyncio _contextvars", Effect.LOOKS),
    **_all("math cmath _struct _hashlib binascii zlib _warnings", Effect.READS),
    **_all("itertools _functools collections", Effect.COPIES),
    **_all("_json _pickle marshal", Effect.READS_ALL),
    **_all("_heapq _bisect _collections", Effect.UPDATES),
    **_all("posix nt io _io _sqlite3 fcntl", Effect.USES_FILES),
}
_OF_ANY_CLASS = {
    **_all("__reduce__ __reduce_ex__ __getstate__ __dir__", Effect.READS),
    "__new__": Effect.LOOKS,
    **_all("__init_subclass__ __class_getitem__ _is_owned with_traceback", Effect.NONE),
    "__getattribute__": Effect.GETS_ATTRIBUTE,
    **_all("__setattr__ __delattr__", Effect.SETS_ATTRIBUTE),
}
_OF_CONTAINERS = {
    **_all("get __getitem__", Effect.GETS_ITEM),
    **_all("keys values items copy __copy__ __len__ __iter__ __reversed__", Effect.LOOKS),
    **_all("union intersection difference symmetric_difference fromkeys", Effect.LOOKS),
    **_all("isdisjoint issubset issuperset", Effect.LOOKS),
    **_all("index count __contains__ __eq__ __ne__  __repr__", Effect.READS),
    **_all("append appendleft add insert setdefault __setitem__", Effect.STORES),
}
_LOOPS_OVER_FIRST = {"chain", "combinations", "cycle", "deque", "islice", "permutations"}
_SETTINGS = re.compile(
    r"_socket\.[gs]etdefaulttimeout|_locale\..*|_csv\.(field_size_limit|.*_dialects?)|time\.tzset"
    r"|gc\.(enable|disable|isenabled|[gs]et_threshold)"
    r"|sys\.[gs]et(recursionlimit|switchinterval|_int_max_str_digits)"
)
"""These read or change what the whole process shares, as the functions of files do."""
_PURE = {"getpid", "fspath", "urandom", "cpu_count", "sched_getaffinity", "_path_normpath"}
_REACH_OUTSIDE = {"posix", "nt", "io", "sqlite3", "dbm", "gdbm", "mmap", "fcntl", "ctypes"}
_REACH_OUTSIDE |= {"socket", "ssl", "multiprocessing", "posixshmem", "syslog", "termios", "tkinter"}


def stays_in_memory(callee: Any) -> bool:
    """Of a class or a function in C. One that is not of the standard library may do anything."""
    owner, name = (base_in_c(callee), "") if isinstance(callee, type) else owner_and_name(callee)
    if name in _PURE or getattr(owner, "__name__", "") in ("StringIO", "BytesIO"):
        return True
    package = package_of(callee)
    return package in sys.stdlib_module_names and package.lstrip("_") not in _REACH_OUTSIDE


def package_of(callee: Any) -> str:
    """Of a class or a function in C."""
    owner = base_in_c(callee) if isinstance(callee, type) else owner_and_name(callee)[0]
    source = owner or (callee if type(callee) is BuiltinFunctionType else type(callee))
    return str(source.__module__).partition(".")[0]


def owner_and_name(callee: Any) -> tuple[type | None, str]:
    """The class of a method that is written in C, and its name."""
    owner = getattr(callee, "__objclass__", None)
    if (
        owner is None
        and nature_of(type(bound := getattr(callee, "__self__", None))) != Nature.MODULE
    ):
        owner = None if bound is None else bound if isinstance(bound, type) else type(bound)
    return owner and base_in_c(owner), getattr(callee, "__name__", "")


def effect_of_class(cls: Any) -> Effect:
    base = base_in_c(cls)
    if nature_of(cls) is Nature.INSTANCE:
        return Effect.NONE
    if base is not cls and any(type(each) is FunctionType for each in (cls.__new__, cls.__init__)):
        return Effect.LOOKS  # Its own code says what it does with its arguments.
    if base.__name__ in _LOOPS_OVER_FIRST:
        return Effect.ITERATES
    if base.__module__ == "builtins":
        return _BUILT_IN.get(base.__name__, Effect.READS)
    return (
        _BY_MODULE.get(base.__module__, Effect.READS) if base.__module__ != "_io" else Effect.READS
    )


def effect_of_function(callee: Any) -> Effect:
    """Of one that nothing is known of, it is taken to change all that it is given."""
    owner, name = owner_and_name(callee)
    if isinstance(callee, weakref.ref) or (owner, name) == (weakref.ref, "__call__"):
        return Effect.FOLLOWS_WEAK_REFERENCE
    if owner is None:
        module = getattr(callee, "__module__", None)
        if module == "builtins":
            return _BUILT_IN.get(name, Effect.READS)
        if _SETTINGS.fullmatch(f"{module}.{name}"):
            return Effect.USES_FILES
        if name == "pack_into":
            return Effect.CHANGES_ALL
        return Effect.NONE if name in _PURE else _BY_MODULE.get(str(module), Effect.CHANGES_ALL)
    nature = nature_of(owner)
    if name in _OF_ANY_CLASS:
        return _OF_ANY_CLASS[name]
    if nature in (Nature.LIST, Nature.DICT, Nature.SET, Nature.CONTAINER):
        return _OF_CONTAINERS.get(name, Effect.UPDATES)
    if nature in (Nature.ATOM, Nature.TUPLE, Nature.VIEW):
        return Effect.READS_ALL if name in ("format", "format_map") else Effect.READS
    if nature in (Nature.INSTANCE, Nature.CLASS) or owner.__module__ in (
        "_asyncio",
        "_contextvars",
    ):
        return Effect.LOOKS
    is_file = owner.__module__ == "_io" and owner.__name__ not in ("StringIO", "BytesIO")
    return Effect.USES_FILES if is_file else Effect.CHANGES_ALL
