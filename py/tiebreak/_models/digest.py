"""A digest of a model's code and data, which is the same in every process that defines it alike.

A pickle will not serve: it holds paths, line numbers, the order of sets and ids of classes. Nor
will the source files: a script that is edited to run more seeds still has the same model. No digest
sees all that code may depend on, so experiments also repeat trials, and checkpoints expansions.
"""

import contextlib
import copyreg
import dis
import enum
import hashlib
import importlib
import importlib.util
import sys
import types
import weakref
from pathlib import Path
from typing import Any

from .base import BaseModel
from .bytecodes import codes_in, original
from .imports import is_own_file, place_of
from .native import foreign
from .provenance import Provenance, helpers_of

_PLAIN = (type(None), bool, float, complex, str, range, type(...))
_BOOKKEEPING = {"__module__", "__doc__", "__dict__", "__weakref__", "__firstlineno__", "_abc_impl"}
_CACHES = {"__slotnames__", "_value2member_map_", "__dataclass_fields__", "__annotate_func__"}
_MAX_DEPTH = 100
_LARGEST_FILE = 1 << 20
"""A package's larger files count by their length."""


def digest_of(*things: object) -> str:
    model = next((thing for thing in things if isinstance(thing, BaseModel)), None)
    with helpers_of(model) if model else contextlib.nullcontext():
        return _Digester().whole(things).hex()[:32]


def _is_installed(thing: Any) -> bool:
    """Whether a function or class comes from a package or from Python, under its own name."""
    found: Any = sys.modules.get(getattr(thing, "__module__", None) or "")
    if found is None or _is_own(found):
        return False
    for name in thing.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is thing or thing.__module__ == "builtins"


def _is_own(module: types.ModuleType) -> bool:
    spec = vars(module).get("__spec__")
    return spec is None or module.__name__ == "__main__" or is_own_file(place_of(spec))


def _place(module: str) -> str | None:
    """Where the package of a module is, unless it is Python's or Tiebreak."""
    package = module.partition(".")[0]
    with contextlib.suppress(ImportError, ValueError):
        place = place_of(importlib.util.find_spec(package))
        if package != "tiebreak" and (is_own_file(place) or package not in sys.stdlib_module_names):
            return place
    return None


def _contents(place: str) -> bytes:
    """A digest of the files of an installed package."""
    whole, root = hashlib.sha256(), Path(place)
    for file in sorted(root.rglob("*")) if root.is_dir() else [root]:
        with contextlib.suppress(OSError):
            if "__pycache__" not in file.parts and file.is_file():
                size = file.stat().st_size
                whole.update(b"%d" % size if size > _LARGEST_FILE else file.read_bytes())
    return whole.digest()


class _Digester:
    def __init__(self) -> None:
        # An entry keeps its object alive, so that no other gets its id.
        self._seen: dict[int, tuple[object, bytes]] = {}
        self._depth = 0
        self._too_deep: list[object] = []
        self._own_modules: list[types.ModuleType] = []
        self._installed: set[str] = set()
        self._names: set[str] = set()

    def whole(self, things: object) -> bytes:
        """A module can be passed around, so its members count if any of the code names them."""
        parts, done = [self._of(things)], set[tuple[int, str]]()
        while True:
            members = [
                (module, name)
                for module in self._own_modules
                for name in sorted(self._names & vars(module).keys())
                if (id(module), name) not in done and not name.startswith("__")
            ]
            done.update((id(module), name) for module, name in members)
            rest = [*self._too_deep, *((name, vars(module)[name]) for module, name in members)]
            if not rest:
                break
            self._too_deep = []
            parts += map(self._of, rest)
        places = map(_place, sorted({name.partition(".")[0] for name in self._installed}))
        parts += [_contents(place) for place in places if place]
        return hashlib.sha256(b"".join(parts)).digest() if parts[1:] else parts[0]

    def _of(self, thing: Any) -> bytes:
        kind = type(thing)
        if kind in _PLAIN or kind is int:
            return hashlib.sha256(ascii(hex(thing) if kind is int else [thing]).encode()).digest()
        if kind in (bytes, bytearray):
            return hashlib.sha256(b"b" + thing).digest()
        if id(thing) not in self._seen:
            if self._depth == _MAX_DEPTH:
                self._too_deep.append(thing)
                return b"deep"
            self._seen[id(thing)] = thing, b"cycle"
            self._depth += 1
            parts = [self._of(part) for part in self._parts(thing)]
            self._depth -= 1
            parts = sorted(parts) if isinstance(thing, (set, frozenset)) else parts
            whole = hashlib.sha256(b"".join([kind.__name__.encode(), *parts])).digest()
            self._seen[id(thing)] = thing, whole
        return self._seen[id(thing)][1]

    def _parts(self, thing: Any) -> list[Any]:
        match thing:
            case BaseModel():
                return [thing._current()._fingerprint()]
            case weakref.WeakKeyDictionary() | weakref.WeakValueDictionary() | weakref.WeakSet():
                return []
            case tuple() | list() | set() | frozenset():
                return [*thing, *_additions(thing)]
            case dict() | types.MappingProxyType():
                items = [item for item in thing.items() if type(item[1]) is not Provenance]
                return [*(part for item in items for part in item), *_additions(thing)]
            case types.ModuleType():
                if _is_own(thing):
                    self._own_modules.append(thing)
                else:
                    self._installed.add(thing.__name__)
                return [thing.__name__]
            case types.CodeType():
                handlers = getattr(thing, "co_exceptiontable", None)
                return [thing.co_code, thing.co_consts, thing.co_names, thing.co_varnames, handlers]
            case type() | types.FunctionType() if _is_installed(thing):
                self._installed.add(thing.__module__)
                return [thing.__module__, thing.__qualname__]
            case types.FunctionType():
                return self._of_function(thing)
            case types.MethodType():
                return [thing.__func__, thing.__self__]
            case type():
                own = vars(thing).keys() - _BOOKKEEPING - _CACHES
                members = {name: vars(thing)[name] for name in sorted(own)}
                return [thing.__name__, type(thing), thing.__bases__, members]
            case enum.Enum():
                return [type(thing), thing.name, thing.value]
            case property():
                return [thing.fget, thing.fset, thing.fdel]
            case staticmethod() | classmethod():
                return [thing.__func__]
        return self._of_instance(thing)

    def _of_instance(self, thing: Any) -> list[Any]:
        attributes = getattr(thing, "__dict__", {})
        # A package's wrapper, such as a cache or numba's, may hold what differs between runs.
        if "__wrapped__" in attributes and _is_installed(type(thing)):
            return [attributes["__wrapped__"]]
        try:
            reduce = copyreg.dispatch_table.get(type(thing))
            reduced = reduce(thing) if reduce else foreign.reduced(thing)
            reduced = thing.__reduce_ex__(4) if reduced is NotImplemented else reduced
        except Exception:
            return [] if _is_installed(type(thing)) else [type(thing), attributes]
        if isinstance(reduced, str):
            self._installed.add(getattr(thing, "__module__", None) or "builtins")
            return [reduced]
        return [*reduced[:3], *(list(items or ()) for items in reduced[3:5])]

    def _of_function(self, function: types.FunctionType) -> list[Any]:
        codes, scope = list(codes_in(original(function.__code__))), function.__globals__
        steps = [step for code in codes for step in dis.get_instructions(code)]
        read = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        used = [scope[name] for name in sorted(read & scope.keys())]
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):
                used.append(cell.cell_contents)
        for code in codes:
            self._names.update(code.co_names, (c for c in code.co_consts if type(c) is str))
        for step in steps:
            if step.opname == "IMPORT_NAME":
                used += self._imported(step.argval)
        defaults = function.__defaults__, function.__kwdefaults__
        return [codes[0], defaults, vars(function), used]

    def _imported(self, name: str) -> list[types.ModuleType]:
        """An own module is imported now, so that it counts the same before and after a search."""
        if is_own_file(_place(name)):
            with contextlib.suppress(Exception):
                return [importlib.import_module(name)]
        else:
            self._installed.add(name)
        return []


def _additions(container: object) -> list[object]:
    """What a subclass adds to a built-in container."""
    if type(container).__module__ == "builtins":
        return []
    parts = getattr(container, "__dict__", None), getattr(container, "default_factory", None)
    return [(type(container), *parts)]
