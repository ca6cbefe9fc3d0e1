"""asyncio's own event loop, with a model in place of its selector.

Callbacks still run first in, first out, and timers by their deadlines. What a real loop leaves open
is how much time its callbacks take. That decides which timers are due at each turn, and whether a
new timer comes before or after those that are set already.
"""

import asyncio
from collections.abc import Callable
from typing import Any

from ..._native import Control
from .clock import Clock, raise_signal
from .delays import TICK
from .natures import Signal
from .readings import earliest
from .set_order import Serial
from .sites import is_called_from


class Loop(asyncio.BaseEventLoop):
    _scheduled: list[asyncio.TimerHandle]

    def __init__(self, clock: Clock, serial: Serial, fail: Callable[[BaseException], None]) -> None:
        super().__init__()
        self._clock, self._serial, self._fail = clock, serial, fail
        self._selector, self._wake = self, Signal()
        self.tasks: list[asyncio.Task[Any]] = []
        self.stuck: list[Any] = []
        """The names and the frames of the tasks that were waiting when the run ended."""

    def time(self) -> float:
        return (
            self._clock.monotonic()
            if is_called_from({"asyncio"})
            else self._clock.read("monotonic")
        )

    def call_at(self, when: float, *arguments: Any, **keywords: Any) -> asyncio.TimerHandle:  # type: ignore[override]
        return super().call_at(earliest(when), *arguments, **keywords)

    def _take_time(self, until: float, least: int) -> None:
        """Lets time pass until `until` has overtaken `least` or more of the later deadlines."""
        deadlines = sorted({each.when() for each in self._scheduled if not each.cancelled()})
        delays = [0.0, *(each - until + TICK for each in deadlines if each > until)][least:] or [
            0.0
        ]
        delays = [each for each in delays if each - delays[0] <= self._clock.longest_delay]
        delay = delays[Control.choose(len(delays), lambda at: _passing(delays[at])) or 0]
        if delay:
            self._clock.advance(delay)

    def call_later(self, delay: float, *arguments: Any, **keywords: Any) -> asyncio.TimerHandle:  # type: ignore[override]
        self._clock.tick()
        if delay is not None and self._scheduled:
            self._take_time(self._clock.monotonic() + earliest(delay), 0)
        return super().call_later(delay, *arguments, **keywords)

    def select(self, timeout: float | None) -> list[Any]:
        is_idle = timeout != 0
        try:
            if is_idle and self._clock.wait_until_woken(self._wake, timeout):
                Control.set_ready(self._wake, False)
                is_idle = False
        except BaseException:
            self.stuck = self.stuck or [
                (self._name(task), _innermost(task)) for task in self.tasks if not task.done()
            ]
            raise
        if self._scheduled:
            self._take_time(self._clock.monotonic(), is_idle)
        return []

    def _process_events(self, events: object) -> None:
        pass

    def _write_to_self(self) -> None:
        raise_signal(self._wake, "wakes the loop")

    def create_task(self, *arguments: Any, **keywords: Any) -> asyncio.Task[Any]:
        self.tasks.append(super().create_task(*arguments, **keywords))
        self._serial(self.tasks[-1])  # That gives it its place in a set.
        return self.tasks[-1]

    async def shutdown_default_executor(self, timeout: float | None = None) -> None:
        """The timeout only guards against a hang, which the search finds by itself."""
        await super().shutdown_default_executor()

    def name_of_current_task(self) -> str | None:
        """`None` for the first, which is the thread's own code."""
        task = asyncio.current_task(self) if asyncio._get_running_loop() is self else None
        return self._name(task) if task in self.tasks[1:] else None

    def _name(self, task: Any) -> str:
        names = [getattr(each.get_coro(), "__name__", "task") for each in self.tasks]
        at = self.tasks.index(task)
        return f"{names[at]}[{names[:at].count(names[at])}]"

    def default_exception_handler(self, context: dict[str, Any]) -> None:
        if "exception" in context:
            self._fail(context["exception"])

    def unretrieved(self) -> list[BaseException]:
        """The exceptions that have ended tasks, and that nothing has asked for."""
        failed = [task for task in self.tasks if task._log_traceback]
        return [error for task in failed if (error := task.exception())]

    def __del__(self) -> None:
        """A run that was cut short leaves its loop open."""


def _passing(delay: float) -> str:
    return f"{delay:.4g} s pass" if delay else "no time passes"


def _innermost(task: asyncio.Task[Any]) -> Any:
    frames = []
    waiting: Any = task.get_coro()
    while frame := getattr(waiting, "cr_frame", None):
        frames.append((frame.f_code.co_filename, frame.f_lineno))
        waiting = getattr(waiting, "cr_await", None)
    return frames
