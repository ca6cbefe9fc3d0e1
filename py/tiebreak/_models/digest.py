"""A digest of a model's code and data, which is the same in every process that defines it alike.

A pickle will not serve: it holds paths, line numbers, the order of sets and ids of classes. Nor
will the source files: a script that is edited to run more seeds still has the same model. No digest
sees all that code may depend on, so experiments also repeat trials, and checkpoints expansions.
"""

import contextlib
import copyreg
import dis
import enum
import gc
import hashlib
import importlib
import importlib.util
import io
import os
import re
import sys
import types
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .._core.package import is_library_file
from .base import BaseModel
from .bytecodes import CachedFunction, codes_in, original
from .imports import is_own_file, place_of
from .native import foreign
from .provenance import Provenance, helpers_of
from .states.constants import referents, subclasses_of

_PLAIN = (type(None), bool, float, complex, str, range, type(...))
_WEAK = weakref.WeakKeyDictionary, weakref.WeakValueDictionary, weakref.WeakSet
_BOOKKEEPING = {"__module__", "__doc__", "__dict__", "__weakref__", "__firstlineno__", "_abc_impl"}
_CACHES = {"__slotnames__", "_value2member_map_", "__dataclass_fields__", "__annotate_func__"}
_SCHEMAS = re.compile(r"__pydantic_(.*_schema|validator|serializer|.*_namespace|.*_handlers)__")
"""What pydantic derives from a class's fields. It holds addresses."""
_ADDRESS = re.compile(r":\d{9,}|0x[0-9a-fA-F]+")
_READS_VARIABLES = {"environ", "getenv", "expandvars"}
_READS_GLOBALS = {"globals", "eval", "exec"}
_READS_MEMBERS = _READS_GLOBALS | {"getattr", "vars", "__dict__", "attrgetter", "methodcaller"}
_READS_FILES = re.compile(r"open|load|(?<![a-z])read|connect|fromfile")
_LONGEST_NAMING = 200
"""A longer string is not looked through for names."""
_MAX_DEPTH = 100
_LARGEST_FILE = 1 << 20
"""A package's larger files count by their length."""


def digest_of(*things: object) -> str:
    digester = _Digester(things)
    parts = [*digester.parts, *digester.environment(), *digester.packages()]
    return (hashlib.sha256(b"".join(parts)).digest() if parts[1:] else parts[0]).hex()[:32]


def variables_of(*things: object) -> dict[str, str]:
    """A digest of each variable of the environment that their code may read."""
    variables = _Digester(things).variables()
    return {name: hashlib.sha256(os.fsencode(text)).hexdigest() for name, text in variables.items()}


def digest_of_file(path: str) -> str:
    """A file that is missing has a digest too, since a callback may go on without it.

    A path that ends in a separator stands for the names in that folder.
    """
    is_listed = path.endswith(os.sep)
    if not (os.path.isdir(path) if is_listed else os.path.isfile(path)):
        return "missing"
    whole = hashlib.sha256()
    try:
        if is_listed:
            return digest_of(_names_in(path))
        with open(path, "rb") as file:
            while part := file.read(1 << 20):
                whole.update(part)
    except OSError:
        return "unreadable"
    return whole.hexdigest()[:32]


def _names_in(folder: str) -> list[str]:
    """Apart from Python's cache, and from a checkpoint in use with its lock and its draft."""
    names = {*os.listdir(folder)} - {"__pycache__"}
    locked = [own[1:].removesuffix(".lock") for own in names if re.fullmatch(r"\..+\.lock", own)]
    return sorted(names.difference(*((own, f".{own}.lock", f".{own}.part") for own in locked)))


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
    def __init__(self, things: tuple[object, ...]) -> None:
        # An entry keeps its object alive, so that no other gets its id.
        self._seen: dict[int, tuple[object, bytes]] = {}
        self._depth = 0
        self._too_deep: list[object] = []
        self._scopes: list[dict[str, Any]] = []
        """The globals that code can look a name up in, as those of a module that it has."""
        self._installed: set[str] = set()
        self._names: set[str] = set()
        self._strings: set[str] = set()
        model = next((thing for thing in things if isinstance(thing, BaseModel)), None)
        with helpers_of(model) if model else contextlib.nullcontext():
            self.parts = [self._of(things), *self._of_members()]

    def _of_members(self) -> Iterator[bytes]:
        """Modules get passed around, so a member counts if any of the code names it."""
        done = set[tuple[int, str]]()
        while True:
            is_named = self._naming(_READS_MEMBERS)
            members = {
                (id(scope), name): (name, scope[name])
                for scope in self._scopes
                for name in sorted(filter(is_named, scope.keys() - {"_"}))
                if (id(scope), name) not in done and not name.startswith("__")
            }
            done |= members.keys()
            rest, self._too_deep = [*self._too_deep, *members.values(), *self._subclasses()], []
            if not rest:
                return
            yield from map(self._of, rest)

    def _subclasses(self) -> list[type]:
        """Those that the code can list, and that have not been seen."""
        seen = (own for own, _ in self._seen.values()) if "__subclasses__" in self._names else ()
        bases = (own for own in seen if issubclass(type(own), type) and not _is_installed(own))
        return [each for own in bases for each in subclasses_of(own) if id(each) not in self._seen]

    def _naming(self, lookups: set[str]) -> Callable[[str], bool]:
        """Tells whether the code has a name, or could make it for one of these lookups."""
        if self._names.isdisjoint(lookups):
            return self._names.__contains__
        words = {word for text in self._strings for word in re.findall(r"\w+", text)}
        starts = tuple(word for word in words if word.endswith("_") and word.strip("_"))
        ends = tuple(word for word in words if word.startswith("_") and word.strip("_"))
        words |= self._names
        return lambda name: name in words or name.startswith(starts) or name.endswith(ends)

    def variables(self) -> dict[str, str]:
        if self._names.isdisjoint(_READS_VARIABLES):
            return {}
        # A shell sets `_` to the command.
        names = filter(self._naming(_READS_VARIABLES), os.environ.keys() - {"_"})
        return {name: os.environ[name] for name in sorted(names)}

    def environment(self) -> list[bytes]:
        return [*map(self._of, self.variables().items())]

    def packages(self) -> list[bytes]:
        places = map(_place, sorted({name.partition(".")[0] for name in self._installed}))
        return [_contents(place) for place in places if place]

    def _of(self, thing: Any) -> bytes:
        kind = type(thing)
        if kind is str and len(thing) <= _LONGEST_NAMING:
            self._strings.add(thing)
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
            # The `isinstance` of an abstract class fails on an object that hides its `__class__`.
            case _ if issubclass(type(thing), _WEAK):
                return []
            case _ if thing is os.environ:
                self._names.add("environ")
                return []
            case tuple() | list() | set() | frozenset():
                return [*thing, *_additions(thing)]
            case dict() | types.MappingProxyType():
                items = [item for item in thing.items() if type(item[1]) is not Provenance]
                return [*(part for item in items for part in item), *_additions(thing)]
            case types.ModuleType():
                if _is_own(thing):
                    self._scopes.append(vars(thing))
                else:
                    self._installed.add(thing.__name__)
                return [thing.__name__]
            case types.CodeType():
                return self._of_code(thing)
            case _ if issubclass(
                type(thing), getattr(sys.modules.get("sqlite3"), "Connection", ())
            ):
                return _tables_of(thing)
            case _ if _is_input(thing):
                return [digest_of_file(thing.name)]
            case type() | types.FunctionType() if _is_installed(thing):
                self._installed.add(thing.__module__)
                return [thing.__module__, thing.__qualname__]
            case types.FunctionType():
                return self._of_function(thing)
            case types.MethodType():
                return [thing.__func__, thing.__self__]
            case type():
                own = vars(thing).keys() - _BOOKKEEPING - _CACHES
                members = {
                    name: vars(thing)[name] for name in sorted(own) if not _SCHEMAS.match(name)
                }
                if decorators := members.get("__pydantic_decorators__"):
                    members["__pydantic_decorators__"] = _ADDRESS.sub("", repr(decorators))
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
            return [attributes["__wrapped__"], *_loaded_into(thing)]
        try:
            reduce = copyreg.dispatch_table.get(type(thing))
            reduced = reduce(thing) if reduce else foreign.reduced(thing)
            reduced = thing.__reduce_ex__(4) if reduced is NotImplemented else reduced
        except Exception:
            files = [each for each in attributes.values() if _is_input(each)]
            return files if _is_installed(type(thing)) else [type(thing), attributes]
        if isinstance(reduced, str):
            self._installed.add(getattr(thing, "__module__", None) or "builtins")
            return [reduced]
        return [*reduced[:3], *(list(items or ()) for items in reduced[3:5])]

    def _of_code(self, code: types.CodeType) -> list[Any]:
        """A constant counts where it is used, which a docstring is not."""
        steps = [*dis.get_instructions(code)]
        constants = [code.co_consts[each.arg or 0] for each in steps if each.opcode in dis.hasconst]
        plain = [(each.opcode, None if each.opcode in dis.hasconst else each.arg) for each in steps]
        handlers = getattr(code, "co_exceptiontable", None)
        return [repr(plain).encode(), constants, code.co_names, code.co_varnames, handlers]

    def _of_function(self, function: types.FunctionType) -> list[Any]:
        codes, scope = list(codes_in(original(function.__code__))), function.__globals__
        steps = [step for code in codes for step in dis.get_instructions(code)]
        read = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        used = [scope[name] for name in sorted(read & scope.keys())]
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):
                used.append(cell.cell_contents)
        for code in codes:
            self._names.update(code.co_names)
        self._names.update(step.argval for step in steps if _loads_text(step))
        finds_module = any({"sys", "modules"} <= {*code.co_names} for code in codes)
        if finds_module or read & _READS_GLOBALS:
            self._scopes += [] if is_library_file(codes[0].co_filename) else [scope]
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


def _loads_text(step: dis.Instruction) -> bool:
    return step.opcode in dis.hasconst and type(step.argval) is str


def _is_input(thing: Any) -> bool:
    """Whether it is a file that was opened by name, and only for reading."""
    is_file = type(thing) in (io.BufferedReader, io.TextIOWrapper, io.FileIO)
    return is_file and getattr(thing, "mode", "") in ("r", "rb", "rt") and type(thing.name) is str


def _tables_of(connection: Any) -> list[bytes]:
    whole = hashlib.sha256()
    # It may be closed, or belong to another thread. Callbacks cannot use it then either.
    with contextlib.suppress(Exception):
        for statement in connection.iterdump():
            whole.update(ascii(statement).encode())
    return [whole.digest()]


def _loaded_into(wrapper: object) -> list[object]:
    """What a cache has from files, which no callback will open again. Any other only saves time."""
    if not (isinstance(wrapper, CachedFunction) and wrapper.cache_info().currsize):
        return []
    functions = (
        each for each in referents(wrapper.__wrapped__) if type(each) is types.FunctionType
    )
    codes = (code for each in functions for code in codes_in(each.__code__))
    is_loader = any(_READS_FILES.search(name) for code in codes for name in code.co_names)
    return [each for each in gc.get_referents(wrapper) if is_loader and each is not vars(wrapper)]


def _additions(container: object) -> list[object]:
    """What a subclass adds to a built-in container."""
    if type(container).__module__ == "builtins":
        return []
    parts = getattr(container, "__dict__", None), getattr(container, "default_factory", None)
    return [(type(container), *parts)]
