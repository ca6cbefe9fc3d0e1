"""Models of the calls after which code can tell when an object dies."""

import contextlib
import gc
import io
import weakref
from types import FunctionType
from typing import Any

from ..._native import Control
from .sites import calling_frame, is_users

_BUFFERED = io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom


def has_finalizer(cls: type) -> bool:
    """Those of the standard library only close things, or warn."""
    own = getattr(cls, "__del__", None)
    return type(own) is FunctionType and is_users(own.__code__.co_filename)


class _Loan:
    """Garbage that holds the run's objects, and brings them back to life when it is collected."""

    def __init__(self, back: list[tuple[int, object]]) -> None:
        self.lent, self._back, self._cycle = Control.lend(), back, self

    def __del__(self) -> None:
        self._back += self.lent
        self.lent = []


def collect(generation: int = 2) -> int:
    """`gc.collect`, as if the run held no object."""
    back: list[tuple[int, object]] = []
    loan = weakref.ref(_Loan(back))
    try:
        return gc.collect(generation)
    finally:
        if uncollected := loan():  # Another collection is under way.
            uncollected.__del__()
        Control.take_back(back)


class Lifetimes:
    def __init__(self) -> None:
        self.forget_run()

    def forget_run(self) -> None:
        self._watched: dict[int, weakref.ref[object]] = {}
        self._observed: list[weakref.ref[object]] = []
        """The objects whose death the user's code or a package can see."""

    def make_finalized(self, cls: type, /, *arguments: Any, **keywords: Any) -> object:
        Control.free_promptly()
        made = cls(*arguments, **keywords)
        with contextlib.suppress(TypeError):
            self._observed.append(weakref.ref(made))
        return made

    def make_reference(self, cls: type, /, *arguments: Any, **keywords: Any) -> object:
        made = cls(*arguments, **keywords)
        self._watch(weakref.ref.__call__(made))
        return made

    def make_proxy(self, thing: object, callback: Any = None, /) -> object:
        made = weakref.proxy(thing, callback)
        self._watch(thing)
        return made

    def watch_file(self, file: Any) -> None:
        with contextlib.suppress(ValueError):  # It is closed.
            if type(file) in _BUFFERED and file.writable():
                self._watch_death(file)

    def note_exit(self, manager: object) -> None:
        """A file has nothing left to flush after its `with`."""
        if type(manager) in _BUFFERED:
            self._watched.pop(id(manager), None)

    def _watch_death(self, thing: object) -> None:
        # The newest callback is called first, so no other's hooks hide the site that frees it.
        self._watched[id(thing)] = weakref.ref(thing, lambda _: Control.note_freeing())

    def _watch(self, thing: object) -> None:
        if thing is None:
            return
        self._watch_death(thing)
        if is_users(calling_frame("weakref", "_weakrefset").f_code.co_filename):
            self._observed.append(weakref.ref(thing))
            Control.free_promptly()

    def left_to_collector(self) -> str | None:
        """The class of an observed object that only a cycle keeps alive. This frees it."""
        alive = [(own, type(own()).__name__) for own in self._observed if own() is not None]
        if alive:
            collect()
        return next((name for own, name in alive if own() is None), None)
