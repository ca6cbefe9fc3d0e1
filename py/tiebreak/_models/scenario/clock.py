"""The time that a scenario sees. It passes in sleeps and timeouts, and while the run is held up.

Each thread has its own idea of the time: the latest of all that has happened before its next step.
So the sleeps of two threads overlap, and to read the clock conflicts with nothing.
"""

import _thread
import bisect
import math
import operator
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from typing import Any

from ..._native import Control, UsageError
from .delays import TICK, Delays
from .natures import Signal
from .readings import earliest, reading
from .sites import is_called_from
from .words import Line, here, stack_of

NO_WAIT, WAIT, WAIT_OR_TIME_OUT, WAIT_FOR_ALL, TRY = range(5)
"""The ways of `Control.touch` to wait."""

_MEASURE_ONLY_THEMSELVES = {"threading", "queue", "concurrent"}
"""These read the clock for a deadline of their own. Each thread's own waiting is then all that
counts, since any timeout may fire anyway."""

_READS_BEFORE_TIME_PASSES = 200
_UNFAIR_SLEEPS = 1000
"""After so many, a thread that counts its ticks must let the others run."""
_MOST_SLEEPS = 20_000
"""After so many, a daemon that others wait for is taken to count for ever."""

_MIXES = (
    "mixes the scenario's clock with the real one, as a file, a database or numpy has it. "
    "Give that its times from time.time(), or replace it with a fake"
)
_COARSE = 0.009
"""The times of files may be this far behind, so a shorter sleep need not show in them."""

_IS_FINE = time.get_clock_info("monotonic").resolution < TICK / 10
"""Whether two readings of the monotonic clock always differ."""


class Clock:
    def __init__(
        self,
        longest_delay: float,
        note_sample: Callable[[str], None],
        refuse: Callable[[str], None],
    ) -> None:
        self.longest_delay, self._note_sample, self._refuse = longest_delay, note_sample, refuse
        self._starts = {"time": time.time(), "monotonic": math.ceil(time.monotonic())}
        self._has_given_plain_time = False
        self._delays = Delays(longest_delay, self)
        self.reset()

    def reset(self) -> None:
        self.unwound: dict[int, list[Line]] = {}
        """The stack of each thread that was waiting when the run ended."""
        self._waited = defaultdict[int, float](float)
        self._reads, self._idle_turns = defaultdict[int, int](int), defaultdict[int, int](int)
        """Of each thread, since it last slept."""
        self._moments = defaultdict[int, list[tuple[int, int]]](list)
        """Those of each thread, with the number of events that it had had."""
        self._processor_reads = self._sleeps = 0
        self._delays.is_over = True
        self._delays = Delays(self.longest_delay, self)

    def _known(self, *, is_read: bool = False) -> list[int]:
        """The last moment of each thread that has happened before the caller's next step."""
        _, counts = Control.known_events(is_read) or (0, [])
        places = (
            (own, bisect.bisect(own, (counts[at], 0)))
            for at, own in self._moments.items()
            if at < len(counts)
        )
        return [0, *(own[place - 1][1] for own, place in places if place)]

    def _pass(self, seconds: float, since: list[int]) -> int:
        moment = self._delays.add(since, seconds)
        if known := Control.known_events(False):
            me, counts = known
            self._moments[me].append((counts[me] - 1, moment))
        return moment

    def advance(self, seconds: float, since: list[int] | None = None) -> None:
        me = _thread.get_ident()
        if seconds:
            self._pass(seconds, since or self._known())
            self._waited[me] += seconds
            self._reads[me] = self._idle_turns[me] = 0
            self._sleeps += 1
            if self._sleeps > _UNFAIR_SLEEPS:
                Control.hasten(self._sleeps > _MOST_SLEEPS)

    def tick(self) -> None:
        """Two timers that are set one after the other never have quite the same deadline."""
        self._pass(TICK, self._known())

    def pass_idle_turn(self) -> None:
        """A loop that only watches the clock must see it move."""
        me = _thread.get_ident()
        if self._idle_turns[me]:
            self._pass(TICK * 2 ** min(self._idle_turns[me], 32), self._known())
        self._idle_turns[me] += 1

    def monotonic(self) -> float:
        return self._starts["monotonic"] + self._delays.earliest(self._known(is_read=True))

    def read(self, name: str) -> Any:
        """Stands for the function of this name in `time`."""
        start, me = self._starts.get(name, self._starts["monotonic"]), _thread.get_ident()
        if is_called_from(_MEASURE_ONLY_THEMSELVES):
            return start + self._waited[me]
        seconds = TICK if name != "time" and _IS_FINE else 0
        self._reads[me] += 1
        if (excess := self._reads[me] - _READS_BEFORE_TIME_PASSES) > 0:
            self._note("reads the clock so often that it was made to move")
            seconds = TICK * 2 ** min(excess, 32)
        moment = self._pass(seconds, self._known(is_read=True))
        return reading(start + self._delays.undelayed(moment), {moment: 1.0}, self._delays)

    def processor_time(self) -> float:
        """It grows ever faster, so that a loop which watches it ends."""
        self._note("reads the processor's time, of which only one course was tried")
        self._processor_reads += 1
        Control.known_events(True)  # A turn of a loop that reads a clock is not idle.
        return TICK * self._processor_reads**3

    def _note(self, what: str) -> None:
        self._note_sample(f"{here()} {what}")

    def note_exact_use(self) -> None:
        self._has_given_plain_time = True
        Control.note_value(None)
        if self.longest_delay:
            self._note(
                "uses the exact value of a time, and only some were tried: with longest_delay=0, "
                "only sleeps and timeouts move the clock"
            )

    def check_plain(self, value: object) -> None:
        """A plain time from while the search ran can only be of the real clock."""
        if type(value) is datetime and 2000 < value.year < 3000:
            value = value.timestamp()
        is_real = type(value) is float and self._starts["time"] < value < Control.quietly(time.time)
        if is_real and not self._has_given_plain_time:
            self._refuse_real_time()

    def note_real_time(self) -> None:
        """Code that cannot be redirected reads the real clock."""
        self._note("reads the real clock, which the search cannot vary")
        if self._delays.earliest(self._known()) > 0.5:
            self._refuse_real_time()

    def note_file_time(self, changed: float) -> None:
        """A hook calls it, so it must raise its error."""
        if changed > self._starts["time"] - _COARSE:
            self._note("reads when a file was changed, which the search cannot vary")
            if max(self._waited.values(), default=0) > _COARSE:
                raise UsageError(f"{here()} {_MIXES}")

    def _refuse_real_time(self) -> None:
        self._refuse(_MIXES)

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
        waiting, start = self._waiting(timeout), self._known() if timeout and timeout > 0 else []
        try:
            is_in_time = bool(Control.touch(thing, writes, waiting, is_ready, verb))
        except BaseException:
            self.unwound.setdefault(_thread.get_ident(), stack_of(sys._getframe()))
            raise
        if timeout and start and not is_in_time:
            # Rounding must not leave a little of the timeout to wait for.
            self.advance(timeout + TICK, start)
        elif timeout and waiting == WAIT_FOR_ALL:
            taken = self._delays.earliest(self._known()) - self._delays.earliest(start)
            if taken + self.longest_delay > timeout:
                self._note("can wait until its timeout, which was not tried: raise longest_delay")
        return is_in_time


def raise_signal(signal: Signal, verb: str) -> None:
    Control.touch(signal, True, NO_WAIT, False, verb)
    Control.set_ready(signal, True)
