"""The time that a scenario sees. It passes in sleeps and timeouts, and while the run is held up."""

import _thread
import math
import operator
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from ..._native import Control
from .delays import TICK, Delays
from .natures import Signal
from .readings import earliest, fixed, reading
from .sites import calling_frame
from .words import Line, stack_of

NO_WAIT, WAIT, WAIT_OR_TIME_OUT, WAIT_FOR_ALL, TRY = range(5)
"""The ways of `Control.touch` to wait."""

_MEASURE_ONLY_THEMSELVES = {"threading", "queue", "concurrent", "logging"}
"""These read the clock for a deadline or a stamp of their own. Each thread's own waiting is then
all that counts, since any timeout may fire anyway."""

_READS_BEFORE_TIME_PASSES = 8


class Clock:
    def __init__(self, longest_delay: float, note_sample: Callable[[], None]) -> None:
        self.longest_delay, self._note_sample = longest_delay, note_sample
        self._delays = Delays(longest_delay, note_sample)
        self._starts = {"time": time.time(), "monotonic": math.ceil(time.monotonic())}
        self.reset()

    def reset(self) -> None:
        self._passed = 0.0
        self.unwound: dict[int, list[Line]] = {}
        """The stack of each thread that was waiting when the run ended."""
        self._waited = defaultdict[int, float](float)
        self._reads = defaultdict[int, int](int)
        self._delays.is_over = True
        self._delays = Delays(self.longest_delay, self._note_sample)

    def advance(self, seconds: float) -> None:
        Control.touch_clock(False, True)
        self._passed += seconds
        self._waited[_thread.get_ident()] += seconds
        self._reads[_thread.get_ident()] = 0

    def tick(self) -> None:
        """Two timers that are set one after the other never have quite the same deadline."""
        self._passed += TICK

    def monotonic(self) -> float:
        Control.touch_clock(True, False)
        return self._starts["monotonic"] + self._passed + self._delays.so_far()

    def read(self, name: str) -> float:
        """Stands for the function of this name in `time`."""
        start, me = (
            self._starts.get(name.removesuffix("_ns"), self._starts["monotonic"]),
            _thread.get_ident(),
        )
        now = (
            start + self._waited[me]
            if is_called_from(_MEASURE_ONLY_THEMSELVES)
            else self._now(start)
        )
        return int(fixed(now) * 1e9) if name.endswith("_ns") else now

    def _now(self, start: float) -> float:
        me = _thread.get_ident()
        # A loop that watches the clock must see it move.
        reads = self._reads[me] + 1
        if reads > _READS_BEFORE_TIME_PASSES:
            self.advance(TICK * 2 ** min(reads - _READS_BEFORE_TIME_PASSES, 32))
        self._reads[me] = reads
        Control.touch_clock(True, self.longest_delay > 0)
        terms = {self._delays.add(): 1.0} if self.longest_delay else {}
        return reading(start + self._passed, terms, self._delays)  # type: ignore[no-any-return]

    def sleep(self, seconds: Any, /) -> None:
        seconds = seconds if isinstance(seconds, float) else operator.index(seconds)
        if not seconds >= 0:
            raise ValueError("sleep length must be non-negative")
        self.advance(max(earliest(seconds), 0))

    def _waiting(self, timeout: float | None) -> int:
        if timeout is None or timeout <= 0:
            return WAIT if timeout is None else TRY
        return WAIT_OR_TIME_OUT if timeout <= self.longest_delay else WAIT_FOR_ALL

    def wait_until_woken(self, signal: Signal, timeout: float | None) -> bool:
        """As `wait`, for an event loop, which then chooses how much time has passed."""
        return bool(Control.touch(signal, True, self._waiting(timeout), False, "is woken"))

    def wait(
        self, thing: Any, timeout: float | None, verb: str, *, is_ready: bool, writes: bool = True
    ) -> bool:
        """Waits for a lock or a `Signal`, and says whether it became ready in time."""
        timeout = earliest(timeout)
        try:
            if Control.touch(thing, writes, self._waiting(timeout), is_ready, verb):
                return True
        except BaseException:
            self.unwound.setdefault(_thread.get_ident(), stack_of(sys._getframe()))
            raise
        if timeout and timeout > 0:
            # Rounding must not leave a little of the timeout to wait for.
            self.advance(timeout + TICK)
        return False


def is_called_from(packages: set[str]) -> bool:
    return calling_frame().f_globals.get("__name__", "").partition(".")[0] in packages


def raise_signal(signal: Signal, verb: str) -> None:
    Control.touch(signal, True, NO_WAIT, False, verb)
    Control.set_ready(signal, True)
