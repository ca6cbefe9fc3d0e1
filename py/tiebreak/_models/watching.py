"""Hears of the calls that Python code makes, beside any profiler that the user is running."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any

from .._native import UsageError

Listener = Callable[[FrameType], bool]
"""Gets a frame that has just started. It says whether it has no more interest in that code."""


class Profiling:
    """Makes `watch` this thread's profile function. The one before it still gets its events."""

    def __init__(self, watch: Callable[[FrameType, str, Any], None]) -> None:
        self._watch = watch

    def __enter__(self) -> None:
        self._before: Any = sys.getprofile()
        sys.setprofile(self._both if callable(self._before) else self._watch)

    def _both(self, frame: FrameType, event: str, argument: object) -> None:
        self._before(frame, event, argument)
        self._watch(frame, event, argument)

    def __exit__(self, *_: object) -> None:
        if hasattr(self._before, "enable"):
            self._before.enable()  # Before Python 3.12, nothing else sets cProfile back.
        else:
            sys.setprofile(self._before)


if sys.version_info >= (3, 12):
    _lock, _listeners = threading.Lock(), list[Listener]()
    _tool = 0

    def _started(_: CodeType, __: int) -> object:
        frame = sys._getframe(1)
        answers = [listener(frame) for listener in _listeners.copy()]
        return sys.monitoring.DISABLE if all(answers) else None

    @contextlib.contextmanager
    def hearing_calls(listener: Listener) -> Iterator[None]:
        """Code that is of no more interest runs at full speed."""
        global _tool
        monitoring, start = sys.monitoring, sys.monitoring.events.PY_START
        with _lock:
            if not _listeners:
                # Debuggers, coverage and profilers expect the first three for themselves.
                free = [each for each in (4, 3, 5, 2, 1, 0) if monitoring.get_tool(each) is None]
                if not free:
                    raise UsageError("other tools have taken all the ids of sys.monitoring")
                monitoring.use_tool_id(_tool := free[0], "tiebreak")
                monitoring.register_callback(_tool, start, _started)
                monitoring.set_events(_tool, start)
            _listeners.append(listener)
            monitoring.restart_events()
        try:
            yield
        finally:
            with _lock:
                _listeners.remove(listener)
                if not _listeners:
                    monitoring.set_events(_tool, 0)
                    monitoring.free_tool_id(_tool)

else:

    def hearing_calls(listener: Listener) -> contextlib.AbstractContextManager[None]:
        """Only this thread is heard, which under the GIL is the one that runs callbacks."""
        known: dict[int, CodeType] = {}

        def watch(frame: FrameType, event: str, _: object) -> None:
            if event == "call" and id(code := frame.f_code) not in known and listener(frame):
                known[id(code)] = code

        return Profiling(watch)
