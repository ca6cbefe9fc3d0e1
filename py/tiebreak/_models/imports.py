"""Gives each loaded model file its own helper modules.

Python keeps one module for each name. Two models that both import `protocol` would share the first
one's, and an edit would go unseen. So while a file loads, `sys.modules` and `sys.path` show its own
helpers and no other model's. They stay there afterwards, for the caller to import. A model that
imports inside its functions gets them put back whenever it is searched.
"""

import contextlib
import os
import re
import sys
import threading
import weakref
from collections.abc import Iterator, Sequence
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from .._core.package import is_library_file
from .._core.system import in_every_fork
from .bytecodes import codes_in, imported_packages

_MAY_IMPORT_LATE = re.compile(rb"[\n:;][ \t]+(import|from)\s|import_module|__import__")

_lock = threading.RLock()
_active: "list[Helpers]" = []
_owners: "dict[str, Helpers]" = {}
"""Whose helper was last put in `sys.modules` under each top-level name."""
_added: dict[str, str] = {}
"""The entries that loads put in `sys.path`. An equal but distinct string is the user's."""
_sources: "weakref.WeakKeyDictionary[ModuleType, tuple[object, bytes]]" = (
    weakref.WeakKeyDictionary()
)
"""Each helper's text when it was first seen, with its spec, which a reload replaces."""


def is_own_file(file: object) -> bool:
    """Whether it is a module's file that is neither installed nor Python's."""
    return isinstance(file, str) and not is_library_file(file)


def place_of(spec: ModuleSpec | None) -> str | None:
    """A module's file, or a package's folder."""
    folders = list(getattr(spec, "submodule_search_locations", None) or ())
    return folders[0] if folders else spec.origin if spec and spec.has_location else None


def spec_of(module: object) -> Any:
    """Reading an attribute would make a lazy module load."""
    is_module = issubclass(type(module), ModuleType)
    return object.__getattribute__(module, "__dict__").get("__spec__") if is_module else None


def _top(name: str) -> str:
    return name.partition(".")[0]


def _modules_under(names: set[str]) -> dict[str, ModuleType]:
    return {name: module for name, module in sys.modules.copy().items() if _top(name) in names}


def _source(module: ModuleType) -> bytes:
    with contextlib.suppress(OSError, TypeError, AttributeError):
        return Path(spec_of(module).origin).read_bytes()
    return b""


def _first_source(module: ModuleType) -> bytes:
    if module not in _sources or _sources[module][0] is not spec_of(module):
        _sources[module] = spec_of(module), _source(module)
    return _sources[module][1]


def _outdated(modules: dict[str, ModuleType]) -> set[str]:
    """The top-level names of those that were edited, and of those that may have imported them."""
    names = [_top(name) for name, each in modules.items() if _source(each) != _first_source(each)]
    # The loop also sees the names that it adds.
    for edited in names:
        mention = re.compile(rb"\b%s\b" % re.escape(edited.encode()))
        users = {
            _top(name) for name, each in modules.items() if mention.search(_first_source(each))
        }
        names += users.difference(names)
    return set(names)


class _Loader(SourceFileLoader):
    """Ignores `.pyc` files, which miss an edit of the same length within the same second."""

    def get_code(self, fullname: str) -> CodeType:
        source = self.get_data(self.path)
        if module := sys.modules.get(fullname):
            _sources[module] = spec_of(module), source
        if _active:
            return _active[-1].compile(source, self.path)
        return compile(source, self.path, "exec", dont_inherit=True)


class Helpers:
    """The modules that one model file imports from its folder, or one that it adds to the path."""

    def __init__(self, path: list[str], imports_late: bool = False) -> None:
        self.imports_late = imports_late
        self._folder, self._path = path[0], path
        self._callers_path: list[str] = []
        self._names: set[str] = set()
        self._modules: dict[str, ModuleType] = {}
        self._as_left: dict[str, dict[str, object]] = {}
        self._load: object = None
        self._is_customized = False

    def __reduce__(self) -> tuple[object, ...]:
        return Helpers, ([self._folder, *self._path], self.imports_late)

    @classmethod
    @contextlib.contextmanager
    def loading(cls, folder: str, load: object) -> Iterator["Helpers"]:
        """Helpers for a file that is about to run. `load` is equal for loads that do the same."""
        helpers = cls([folder])
        helpers._load = load
        with _lock:
            sys.path_importer_cache.pop(folder, None)
            helpers._inherit()
            with helpers.in_place():
                yield helpers

    def _inherit(self) -> None:
        """Keeps what the caller has imported or may have changed, unless it was edited since."""
        owners = _present_owners()
        for earlier in set(owners.values()).difference(_active):
            is_customized = earlier._is_customized or earlier._was_changed()
            if earlier._folder == self._folder and (earlier._load == self._load or is_customized):
                self._is_customized |= is_customized
                self._modules |= _modules_under({n for n in owners if owners[n] is earlier})
                self.imports_late |= earlier.imports_late
        shared = _modules_under(self._callers_modules()[0])
        outdated = _outdated(self._modules | shared)
        self._names = {*map(_top, self._modules), *outdated}
        self._modules = {n: each for n, each in self._modules.items() if _top(n) not in outdated}
        for name, module in shared.items():
            if not self.imports_late and _MAY_IMPORT_LATE.search(source := _first_source(module)):
                with contextlib.suppress(SyntaxError, ValueError):
                    self.compile(source, name)

    def _was_changed(self) -> bool:
        return any(
            vars(self._modules[name]).get(key) is not value
            for name, variables in self._as_left.items()
            for key, value in variables.items()
        )

    def _callers_modules(self) -> tuple[set[str], set[str]]:
        """The names of the caller's modules that are this model's helpers too, and of those that
        only have a helper's name."""
        same, namesakes, owners = set[str](), set[str](), _present_owners()
        for name, module in sys.modules.copy().items():
            if "." in name or name == "__main__" or owners.get(name) not in (None, *_active):
                continue
            if is_own_file(theirs := place_of(spec_of(module))):
                spec = PathFinder.find_spec(name, self._path)
                # A bare folder gives way to a module anywhere on the path.
                if (
                    (ours := place_of(spec))
                    and spec
                    and (spec.origin or not spec_of(module).origin)
                ):
                    is_same = os.path.realpath(ours) == os.path.realpath(str(theirs))
                    (same if is_same else namesakes).add(name)
        return same, namesakes

    def compile(self, source: bytes, file: str) -> CodeType:
        """Also notes whether the code may import a helper after it has loaded."""
        module = compile(source, file, "exec", dont_inherit=True)
        for code in codes_in(module):
            self.imports_late |= not {"import_module", "__import__"}.isdisjoint(code.co_names)
            if code is not module:
                self.imports_late |= not all(map(self._is_foreign, imported_packages(code)))
        return module

    def _is_foreign(self, name: str) -> bool:
        is_known = name in sys.stdlib_module_names or name == "tiebreak"
        return is_known and PathFinder.find_spec(name, self._path) is None

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """As an entry of `sys.meta_path`, it claims the modules that come from its folders."""
        if _active[-1:] != [self] or (path is not None and _top(name) not in self._names):
            return None
        spec = PathFinder.find_spec(name, path, target)
        if spec is None or (place := place_of(spec)) is None:
            return None
        if path is None:
            folders = [self._folder, *(each for each in sys.path if each not in self._callers_path)]
            if os.path.realpath(os.path.dirname(place)) not in map(os.path.realpath, folders):
                return None
            self._names.add(name)
        if type(spec.loader) is SourceFileLoader:
            spec.loader = _Loader(name, spec.loader.path)
        return spec

    @contextlib.contextmanager
    def in_place(self) -> Iterator[None]:
        """Makes imports find these helpers. Other threads that need theirs wait meanwhile."""
        with _lock:
            if _active[-1:] == [self]:
                yield
                return
            self._is_customized |= self._was_changed()
            same, namesakes = self._callers_modules()
            for module in _modules_under(same).values():
                _first_source(module)
            self._names |= namesakes
            other_models = {name for name, each in _present_owners().items() if each not in _active}
            hidden, path = _modules_under(self._names | other_models), sys.path[:]
            for name in hidden:
                del sys.modules[name]
            sys.modules.update(self._modules)
            self._callers_path = [each for each in path if _added.get(each) is not each]
            sys.path[:] = dict.fromkeys([*self._path, *self._callers_path])
            sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
            _active.append(self)
            try:
                yield
            finally:
                _active.pop()
                sys.meta_path.remove(self)
                self._leave(hidden, other_models, path)

    def _leave(
        self, hidden: dict[str, ModuleType], other_models: set[str], path: list[str]
    ) -> None:
        """Gives the caller its modules back. The helpers stay where their names are free."""
        present = _modules_under(self._names)
        # Python cannot import compiled code twice, so a package that has some is shared.
        self._names -= {
            _top(name)
            for name, each in present.items()
            if isinstance(getattr(spec_of(each), "loader", None), ExtensionFileLoader)
        }
        self._modules = _modules_under(self._names)
        self._as_left = {n: dict(vars(each)) for n, each in self._modules.items() if spec_of(each)}
        is_guest = bool(_active) and _active[-1]._folder != self._folder
        callers = {*map(_top, hidden)} - other_models
        leaving = self._names if is_guest else self._names & callers
        for name in _modules_under(leaving):
            del sys.modules[name]
        taken = {*map(_top, sys.modules.copy())}
        sys.modules.update({name: each for name, each in hidden.items() if _top(name) not in taken})
        _owners.update(dict.fromkeys({*map(_top, self._modules)} - leaving, self))
        new = [each for each in sys.path if each not in self._callers_path]
        self._path = [*dict.fromkeys([*new, self._folder])]
        if not is_guest:
            _added.update({each: each for each in new})
            path = [*new, *(each for each in path if each not in new)]
        sys.path[:] = path


def _present_owners() -> dict[str, Helpers]:
    return {n: each for n, each in _owners.items() if sys.modules.get(n, n) is each._modules.get(n)}


def _forget_other_threads() -> None:
    global _lock
    _lock = threading.RLock()


in_every_fork(_forget_other_threads)
