"""Gives functions instrumented code for the time of one search."""

import functools
import inspect
import weakref
from collections import Counter
from collections.abc import Callable, Container
from types import CodeType, FrameType, FunctionType

from ..._native import UsageError
from ..heap import Heap
from .instrument import instrumented, original_of
from .sites import function_text, origin_of_code

_MAX_DISCOVERIES = 8


class Functions:
    """A function is instrumented when a hook sees it called, and an operator with its class.

    The few that only C code calls are found by profiling a run.
    """

    def __init__(self, modelled: Container[CodeType], heap: Heap) -> None:
        self._modelled, self._heap = modelled, heap
        self._classes: weakref.WeakSet[type] = weakref.WeakSet()
        self._discovered: dict[int, CodeType] = {}
        self._discoveries = Counter[tuple[str, str, int]]()
        self._wanted: set[str] = set()
        self._excused: set[str] = set()

    def lacks_hooks(self, code: CodeType) -> bool:
        is_exempt = origin_of_code(code) is None or code in self._modelled
        return original_of(code) is None and not is_exempt

    def instrument(self, function: object) -> None:
        if type(function) is FunctionType and self.lacks_hooks(code := function.__code__):
            try:
                function.__code__ = instrumented(code)
            except Exception as error:
                raise UsageError(
                    f"{code.co_name}, at {code.co_filename}:{code.co_firstlineno}, cannot be "
                    f"instrumented: {error!r}"
                ) from error

    def instrument_class(self, cls: type, *, again: bool = False) -> None:
        """That is, whatever Python may call for it without a call in the bytecode."""
        for base in (*cls.__mro__, *type(cls).__mro__):
            if base in self._classes and not (again and base is cls):
                continue
            self._classes.add(base)
            for name, member in list(vars(base).items()):
                if isinstance(member, property):
                    for accessor in member.fget, member.fset, member.fdel:
                        self.instrument(accessor)
                elif name.startswith("__"):
                    is_wrapped = isinstance(member, (staticmethod, classmethod))
                    self.instrument(member.__func__ if is_wrapped else member)
                    if type(member) is FunctionType:
                        self.instrument(vars(member).get("__wrapped__"))
                elif (
                    type(member) is FunctionType and function_text(member.__code__) in self._wanted
                ):
                    self.instrument(member)
                elif isinstance(member, functools.cached_property):
                    self.instrument_class(functools.cached_property)

    def got_hooks_late(self, before: str, first: str, second: str) -> bool:
        """Whether a repeated run may have come to the function `second` just as the first run did.

        Both were in `before`, and the first went on in `first`. Code with no hooks may have called
        `second` there before that got its own, as `map(cls, items)` calls `__init__`.
        """
        if is_late := second not in (before, first, *self._excused):
            self._excused.add(second)
        return is_late

    def want(self, texts: set[str]) -> None:
        """Instruments the functions with these names, and such methods of classes yet to come."""
        if not texts <= self._wanted:
            self._wanted |= texts
            self._instrument_where(lambda code: function_text(code) in texts)

    def _instrument_where(self, is_wanted: Callable[[CodeType], bool]) -> None:
        for function in self._heap.functions():
            if is_wanted(function.__code__):
                self.instrument(function)

    def notice(self, frame: FrameType) -> None:
        code = frame.f_code
        if code.co_flags & inspect.CO_NEWLOCALS and self.lacks_hooks(code):
            self._discovered[id(code)] = code

    def instrument_discovered(self) -> bool:
        """Says whether a run has called any function that had no hooks."""
        discovered, self._discovered = self._discovered, {}
        for place in {
            (own.co_name, own.co_filename, own.co_firstlineno) for own in discovered.values()
        }:
            self._discoveries[place] += 1
            if self._discoveries[place] > _MAX_DISCOVERIES:
                raise UsageError(
                    "{}, at {}:{}, is made anew in each run and called only by C code or by "
                    "`exec`, so it cannot be watched. Define it outside the scenario".format(*place)
                )
        self._wanted.update(map(function_text, discovered.values()))
        if discovered:
            self._instrument_where(lambda code: id(code) in discovered)
        return bool(discovered)

    def restore(self) -> None:
        """Instrumented code has made functions of its own, so all are looked at."""
        for function in self._heap.functions():
            if original := original_of(function.__code__):
                function.__code__ = original
