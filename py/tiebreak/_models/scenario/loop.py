"""asyncio's own event loop, with a model in place of its selector.

Callbacks still run first in, first out, and timers by their deadlines. What a real loop leaves open
is how much time its callbacks take. That decides which timers are due at each turn, and whether a
new timer comes before or after those that are set already.
"""

import asyncio
import contextlib
import functools
import math
import weakref
from collections.abc import Callable
from typing import Any

from ..._native import Control
from . import visible
from .clock import Clock, raise_signal
from .delays import TICK
from .models import Model
from .natures import Signal
from .readings import earliest
from .set_order import Serial
from .sites import is_called_from

_OUTSIDE = """add_reader add_writer connect_accepted_socket connect_read_pipe connect_write_pipe
create_connection create_datagram_endpoint create_server create_unix_connection create_unix_server
sock_accept sock_connect sock_recv sock_recv_into sock_recvfrom sock_recvfrom_into sock_sendall
sock_sendfile sock_sendto subprocess_exec subprocess_shell"""

_UNFAIR_TURNS = 2000
"""A timer that is so many turns old must get its chance, though tasks are always ready."""


class Loop(asyncio.BaseEventLoop):
    _scheduled: list[asyncio.TimerHandle]

    def __init__(
        self, clock: Clock, serial: Serial, fail: Callable[[BaseException], None], refuse: Model
    ) -> None:
        super().__init__()
        for name in _OUTSIDE.split():
            setattr(self, name, functools.partial(refuse, name))
        self._ages: dict[int, tuple[asyncio.TimerHandle, int]] = {}
        """For how many turns each timer has been set."""
        self._handled: set[int] = set()
        self._clock, self._serial, self._fail = clock, serial, fail
        self._selector, self._wake = self, Signal()
        self.tasks: list[asyncio.Task[Any]] = []
        self._futures: list[weakref.ref[Any]] = []
        """One that dies reports its own exception, but a cycle may keep it alive."""
        self.stuck: list[Any] = []
        """The names and the frames of the tasks that were waiting when the run ended."""

    def time(self) -> float:
        return (
            self._clock.monotonic()
            if is_called_from({"asyncio"})
            else self._clock.read("monotonic")
        )

    def call_at(self, when: float, *arguments: Any, **keywords: Any) -> asyncio.TimerHandle:  # type: ignore[override]
        if earliest(when) == math.inf:  # It never fires, so it is not queued.
            return asyncio.TimerHandle(math.inf, arguments[0], arguments[1:], self)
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
        if delay is not None and self._scheduled and earliest(delay) < math.inf:
            self._take_time(self._clock.monotonic() + earliest(delay), 0)
        return super().call_later(delay, *arguments, **keywords)

    def run_forever(self) -> None:
        if not Control.is_controlled():
            raise RuntimeError("an event loop that a scenario has made runs only in that scenario")
        try:
            visible.call(super().run_forever)
        except BaseException:
            self.stuck = self.stuck or [
                (self._name(task), _innermost(task)) for task in self.tasks if not task.done()
            ]
            raise

    def close_tasks(self) -> None:
        """The collector would do this with no hooks, which a task may need in order to end."""
        for task in [] if self.is_running() else self.tasks:
            with contextlib.suppress(BaseException):
                task.get_coro().close()

    def select(self, timeout: float | None) -> list[Any]:
        # A timer that keeps getting older may yet end a loop that otherwise repeats itself.
        timers = (each for each in self._scheduled if not each.cancelled())
        self._ages = {id(each): (each, self._ages.get(id(each), (0, 0))[1] + 1) for each in timers}
        Control.note_value(oldest := max((age for _, age in self._ages.values()), default=0))
        if oldest > _UNFAIR_TURNS:
            Control.hasten(False)
        is_idle = timeout != 0
        if is_idle and self._clock.wait_until_woken(self._wake, timeout):
            Control.set_ready(self._wake, False)
            is_idle = False
        if self._scheduled:
            self._take_time(self._clock.monotonic(), is_idle)
        return []

    def add_signal_handler(self, sig: int, *_: Any) -> None:  # type: ignore[override]
        self._handled.add(sig)

    def remove_signal_handler(self, sig: int) -> bool:
        was_handled = sig in self._handled
        self._handled.discard(sig)
        return was_handled

    def _process_events(self, events: object) -> None:
        pass

    def _write_to_self(self) -> None:
        raise_signal(self._wake, "wakes the loop")

    def create_future(self) -> asyncio.Future[Any]:
        future = super().create_future()
        self._futures.append(weakref.ref(future))
        return future

    def create_task(self, *arguments: Any, **keywords: Any) -> asyncio.Task[Any]:
        self.tasks.append(super().create_task(*arguments, **keywords))
        self._serial(self.tasks[-1])  # That gives it its place in a set.
        return self.tasks[-1]

    async def shutdown_default_executor(self, timeout: float | None = None) -> None:
        """The timeout only guards against a hang, which the search finds by itself."""
        await visible.call(super().shutdown_default_executor)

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
        """The exceptions that have ended tasks or futures, and that nothing has asked for.

        `gather` asks for some only to drop them, so an assertion must also have been raised again.
        """
        futures = filter(None, (each() for each in self._futures))
        ended = [task for task in (*self.tasks, *futures) if task.done() and not task.cancelled()]
        return [
            error
            for task, is_unasked in [(task, task._log_traceback) for task in ended]
            if (error := task.exception()) and (is_unasked or _is_dropped_assertion(error, task))
        ]

    def __del__(self) -> None:
        """A run that was cut short leaves its loop open."""


def _is_dropped_assertion(error: BaseException, task: asyncio.Task[Any]) -> bool:
    last = isinstance(error, AssertionError) and hasattr(task, "get_coro") and error.__traceback__
    return bool(last and last.tb_frame.f_code is getattr(task.get_coro(), "cr_code", None))


def _passing(delay: float) -> str:
    return f"{delay:.4g} s pass" if delay else "no time passes"


def _innermost(task: asyncio.Task[Any]) -> Any:
    frames = []
    waiting: Any = task.get_coro()
    while frame := getattr(waiting, "cr_frame", None):
        frames.append((frame.f_code.co_filename, frame.f_lineno))
        waiting = getattr(waiting, "cr_await", None)
    return frames
