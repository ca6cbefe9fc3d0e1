"""Gives hooks to the functions of installed packages that the callbacks turn out to call.

A callback can reach thousands of a package's functions and call ten, so they are not hooked ahead.
"""

import contextlib
import importlib.util
import itertools
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from types import CodeType, FrameType, FunctionType

from ..._core.package import is_installed
from ..._native import repeat_after
from ..bytecodes import codes_in, file_of, imported_packages, original
from ..heap import Heap
from ..imports import place_of, spec_of
from .libraries import is_unknown_library

_BLIND = {"tiebreak", "numpy", "numba", "llvmlite", "attr", "_pytest", "pytest", "bytecode"}
"""The order of a set that these make for themselves shows in none of their results."""
_WEAK_SETS = {"weakref", "_weakrefset"}
"""No other part of the standard library loops over a set of its own in a way that shows."""

_lock = threading.Lock()
_found = weakref.WeakSet[FunctionType]()
"""Finding a function by its code takes a pass over the heap, so later searches start with these."""


def may_hide_sets(reached: list[object], functions: list[FunctionType]) -> bool:
    """Whether a library must be watched. `functions` are the user's, which may be installed too."""
    own = {_top(each.__globals__.get("__name__")) for each in functions}
    return any(
        package in _WEAK_SETS or (package not in _BLIND | own and is_installed(file or ""))
        for package, file in itertools.chain(map(_home, reached), _imported_late(functions))
    )


def _top(module: object) -> str:
    return str(module).partition(".")[0]


def _home(thing: object) -> tuple[str, str | None]:
    """The package and the file of a function, a class or a module."""
    if type(thing) is FunctionType:
        return _top(thing.__globals__.get("__name__")), file_of(thing)
    if issubclass(type(thing), type):
        thing = sys.modules.get(str(vars(thing).get("__module__")))
    spec = spec_of(thing)
    return _top(getattr(spec, "name", "")), place_of(spec)


def _imported_late(functions: list[FunctionType]) -> Iterator[tuple[str, str | None]]:
    codes = (code for each in functions for code in codes_in(each.__code__))
    for package in {name for code in codes for name in imported_packages(code)}:
        # The search will meet any failure by itself.
        with contextlib.suppress(Exception):
            yield package, place_of(importlib.util.find_spec(package))


class Discovery:
    """`own` has the addresses of the user's code, which has its hooks already."""

    def __init__(self, own: set[int], hook: Callable[[FunctionType], None]) -> None:
        self._own, self._hook = own, hook
        self._new: dict[int, CodeType] = {}
        self._old: dict[int, CodeType] = {}
        with _lock:
            for function in _found:
                if id(original(function.__code__)) not in own:
                    hook(function)

    def notice(self, frame: FrameType) -> bool:
        """Says whether later calls of this code are of no interest."""
        code = frame.f_code
        is_known = id(code) in self._old or id(code) in self._own or original(code) is not code
        module = str(frame.f_globals.get("__name__"))
        # The standard library may be given a set that another library has made.
        if is_known or _top(module) in _BLIND or not is_unknown_library(module):
            return True
        if self._is_under_callback(frame):
            self._new[id(code)] = code
            repeat_after(self._add_hooks)
        return False

    def _is_under_callback(self, frame: FrameType | None) -> bool:
        """An import runs much code, and only once."""
        while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
            if id(original(frame.f_code)) in self._own:
                return True
            frame = frame.f_back
        return False

    def _add_hooks(self) -> None:
        with _lock:
            new, heap = self._new.copy(), Heap()
            if new.keys() <= self._old.keys():
                return
            heap.freeze()
            functions = [each for each in heap.functions() if id(original(each.__code__)) in new]
            heap.thaw()
            _found.update(functions)
            for function in functions:
                self._hook(function)
            self._old |= new
