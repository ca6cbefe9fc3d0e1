"""Describes objects that exist already: the sample states, and what a callback's names refer to."""

import functools
import os
import random
from collections import OrderedDict, defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence
from itertools import islice
from types import (
    BuiltinFunctionType,
    FunctionType,
    MappingProxyType,
    MethodDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
)
from typing import Any

from ..._core.package import is_library_file
from ..bytecodes import CachedFunction
from . import static
from .static import ABSENT, is_a
from .values import (
    PLAIN,
    TEXT,
    Cell,
    Constant,
    Existing,
    Library,
    Live,
    Method,
    Partial,
    Value,
    join,
    just,
)

MAX_OBJECTS = 200
MAX_FIELDS = 64
_SCALARS = frozenset(map(id, (type(None), bool, int, float, complex, str, bytes)))
_SEQUENCES = tuple, list, deque, set, frozenset
_MODULES = {"posix": "os", "nt": "os", "pathlib._local": "pathlib"}


def library(module: object, name: str) -> Value:
    known = _MODULES.get(module, module.lstrip("_")) if type(module) is str else "builtins"
    return just(Library(name if known == "builtins" else f"{known}.{name}"))


def is_generator(item: object) -> bool:
    """Of random numbers."""
    modules = map(static.module_of, static.bases(type(item)))
    return is_a(item, random.Random) or any(each.startswith("numpy.random") for each in modules)


def is_iterator(item: object) -> bool:
    step = static.member(type(item), "__next__")
    return step is not ABSENT and type(step) is not FunctionType


class World:
    """Gives one description for each object, and looks inside it only on demand."""

    def __init__(self) -> None:
        self._live: dict[int, Live] = {}
        self._groups: dict[Hashable, Existing] = {}
        self.cells: dict[Existing, Cell] = {}
        self.work = 0

    def live(self, item: object) -> Live:
        return self._live.setdefault(id(item), Live(item))

    def value(self, item: object) -> Value:
        if id(type(item)) in _SCALARS:
            return just(Constant(item))
        return self.describe([item], shared=True)

    def describe(self, items: Iterable[object], shared: bool) -> Value:
        found: set[Value] = set()
        groups: dict[int, dict[int, object]] = defaultdict(dict)
        for item in islice(items, 10 * MAX_OBJECTS):
            self.work += 1
            if id(type(item)) in _SCALARS:
                found.add(TEXT if type(item) is str else PLAIN)
            elif special := self._special(item):
                found.add(special)
            elif len(group := groups[id(type(item))]) < MAX_OBJECTS:
                group[id(item)] = item
        for group in groups.values():
            made = Existing(tuple(group.values()), shared)
            found.add(just(self._groups.setdefault((shared, *group), made)))
        return join(found)

    def _special(self, item: Any) -> Value | None:
        """Describes what is not data."""
        if is_a(item, *_SEQUENCES, dict):
            return None
        if is_a(item, type):
            if static.is_library_class(item):
                return library(static.module_of(item), static.of_class(item, "__qualname__"))
            return just(self.live(item))
        if is_a(item, ModuleType) or item is os.environ or item is vars(os).get("environb"):
            return just(self.live(item))
        if is_generator(item) or is_iterator(item):
            return just(self.live(item))
        return self._callable(item) if callable(item) else None

    def _callable(self, item: Any) -> Value | None:
        if type(item) is FunctionType and not is_library_file(item.__code__.co_filename):
            return just(self.live(item))
        if type(item) is functools.partial:
            keywords = tuple((name, self.value(each)) for name, each in item.keywords.items())
            given = tuple(map(self.value, item.args))
            return just(Partial(self.value(item.func), given, keywords))
        if type(item) is MethodType:
            function = self.value(item.__func__)
            names = [each.name for each in function.things if isinstance(each, Library)]
            if names:
                return self._method(item.__self__, names[0].rpartition(".")[2])
            return just(Partial(function, (self.value(item.__self__),)))
        if is_a(item, BuiltinFunctionType, MethodWrapperType):
            if item.__self__ is None or is_a(item.__self__, ModuleType):
                return library(getattr(item, "__module__", None), item.__qualname__)
            return self._method(item.__self__, item.__name__)
        if type(item) is MethodDescriptorType:
            return library(static.module_of(item.__objclass__), item.__qualname__)
        is_compiled = static.of_class(type(item), "__name__") == "cython_function_or_method"
        if not is_compiled and not static.is_library_class(type(item)):
            return None
        inside = static.attributes(item)
        wrapped = inside.get("__wrapped__", inside.get("py_func", inside.get("pyfunc")))
        if is_a(wrapped, FunctionType, MethodType, CachedFunction):
            return self.value(wrapped)
        if is_compiled or type(item) is FunctionType:
            return library(item.__module__, item.__qualname__)
        return None

    def _method(self, receiver: object, name: str) -> Value:
        return join(
            just(
                Library(f"{each.name}.{name}") if isinstance(each, Library) else Method(each, name)
            )
            for each in self.value(receiver).things
        )

    def cell(self, group: Existing) -> Cell:
        if group not in self.cells:
            self.cells[group] = self._inside(group.objects, group.shared)
        return self.cells[group]

    def _inside(self, objects: Sequence[Any], shared: bool) -> Cell:
        first = objects[0]
        cls = None if static.is_library_class(type(first)) else self.live(type(first))
        if is_a(first, dict):
            entries = [each for item in objects for each in islice(dict.items(item), MAX_OBJECTS)]
            cell = self._mapping(entries, shared)
            factory = first.default_factory if type(first) is defaultdict else None
            if any(factory is each for each in (*_SEQUENCES, dict)):
                cell = cell.but(rest=cell.rest | self.describe([factory()], shared))  # type: ignore[misc]
            return cell.but(cls=cls, keeps_order=is_a(first, OrderedDict))
        base: Any = next((each for each in _SEQUENCES if is_a(first, each)), None)
        if base is not None:
            rows = [list(islice(base.__iter__(item), MAX_OBJECTS)) for item in objects]
            is_set = base in (set, frozenset)
            if not is_set and len(set(map(len, rows))) == 1 and 0 < len(rows[0]) <= MAX_FIELDS:
                columns = (self.describe(column, shared) for column in zip(*rows, strict=True))
                return Cell("list", fields=dict(enumerate(columns)), length=len(rows[0]), cls=cls)
            rest = self.describe((each for row in rows for each in row), shared)
            return Cell("set" if is_set else "list", rest, cls=cls)
        if is_a(first, type({}.keys()), type({}.items())):
            return Cell("view", PLAIN)
        if cls is None and (is_a(first, MappingProxyType) or not static.attributes(first)):
            return Cell("unknown")
        entries = [each for item in objects for each in static.attributes(item).items()]
        return self._mapping(entries, shared).but(kind="record", cls=cls)

    def _mapping(self, entries: list[tuple[Any, Any]], shared: bool) -> Cell:
        named: dict[Hashable, list[object]] = {}
        others = []
        for key, item in entries:
            if id(type(key)) in _SCALARS and (key in named or len(named) < MAX_FIELDS):
                named.setdefault(key, []).append(item)
            else:
                others.append(item)
        fields = {key: self.describe(items, shared) for key, items in named.items()}
        keys = self.describe((key for key, _ in entries), shared)
        return Cell("dict", self.describe(others, shared), fields, keys)
