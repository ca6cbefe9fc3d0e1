"""`tb.Scenario`."""

import _thread
import contextlib
import functools
import gc
import inspect
import math
import random
import sys
from collections.abc import Callable, Iterator
from typing import Any

from ... import _native
from ..._core.keywords import suggests_keywords
from ..._native import Control, UsageError
from ..base import BaseModel
from ..heap import Heap

_GET_IDENT = _thread.get_ident
_one_at_a_time = _thread.RLock()
"""A search changes the code of functions, which all threads share."""


class Scenario(BaseModel):
    """A function of ordinary Python code, which the search runs under one schedule after another.

    It may use `threading`, `queue`, `concurrent.futures`, `asyncio` and any library, and may be an
    `async def`. It must make its own state anew in each run. The search finds failed assertions,
    exceptions that end a thread or a task, deadlocks, and runs that never end.

    Args:
        function: It is called with no arguments.
        longest_delay: The most seconds for which a run may be held up. A longer timeout then
            fires only when nothing else can happen. By default any may fire, and any deadline
            within 400 days may pass.
        name: Names the model in saved traces. By default, the function's name.
    """

    _holds_gil = True
    _is_stateless = True

    @suggests_keywords
    def __init__(
        self,
        function: Callable[[], object],
        *,
        longest_delay: float = math.inf,
        name: str | None = None,
    ) -> None:
        if inspect.iscoroutine(function):
            function.close()
            raise TypeError("give Scenario the async function itself, and do not call it")
        try:
            inspect.signature(function, follow_wrapped=False).bind()
        except TypeError:
            raise TypeError(
                f"a scenario must be a function of no arguments, not {function!r}: give it its "
                "arguments with functools.partial"
            ) from None
        if not isinstance(longest_delay, (int, float)) or not longest_delay >= 0:
            raise UsageError(f"longest_delay must be a number of seconds, not {longest_delay!r}")
        self.name = name or getattr(function, "__name__", "scenario")
        self._function, self._longest_delay = function, longest_delay
        self._error: BaseException | None = None

    @property
    def error(self) -> BaseException | None:
        """The exception that ended its last run, with its traceback. That is the run of the trace,
        after a search or a replay that has found one."""
        return self._error

    @contextlib.contextmanager
    def _engine(self) -> Iterator[_native.Model]:
        from .reports import ReportingRuntime
        from .time_functions import clock_functions

        if Control.is_controlled():
            raise UsageError("a scenario cannot search another scenario")
        with _one_at_a_time, contextlib.ExitStack() as undo:
            undo.callback(random.setstate, random.getstate())
            # The collector would run finalizers at other moments in each run.
            undo.callback(gc.enable if gc.isenabled() else gc.disable)
            gc.disable()
            heap = Heap()
            undo.callback(heap.thaw)
            runtime = ReportingRuntime(self._function, self._longest_delay, heap)
            undo.callback(runtime.functions.restore)
            undo.callback(runtime.pool.close)
            undo.callback(setattr, sys, "unraisablehook", sys.unraisablehook)
            sys.unraisablehook = functools.partial(runtime.note_unraisable, sys.unraisablehook)
            clocks = clock_functions()
            undo.callback(_native.redirect_clocks, clocks, False)
            _native.redirect_clocks(clocks, True)
            undo.callback(_native.redirect_identifiers, _GET_IDENT, False)
            _native.redirect_identifiers(_GET_IDENT, True)
            yield _native.scenario_model(self.name, runtime)
            self._error = runtime.error

    def _decode(self, state: bytes) -> None:
        return None

    def _fingerprint(self) -> object:
        return self._function, self._longest_delay

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_error": None}
