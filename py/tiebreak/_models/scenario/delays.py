"""How long a run has been held up by each *moment*: a reading of the clock, or the end of a sleep.

Each such delay is an unknown number of ticks. A moment cannot come before those that led to it, and
a comparison of two times bounds the difference of two delays, as in the zones of timed automata
(Dill, 1989). So the search branches only where the bounds so far allow both answers, and it misses
no length of delay.
"""

import math
from collections import defaultdict
from datetime import timedelta
from typing import Protocol

from ..._native import Control

TICK = 1e-6

_LONGEST = timedelta(days=400, hours=1, minutes=1, seconds=1).total_seconds()
"""No run is held up for longer, so a deadline that stands for "never" does not pass. It changes
each field of a date and a time."""
_FAR = 1e18
"""Stands for any gap that is larger, since an infinite one cannot be rounded."""

Terms = dict[int, float]
"""A sum of delays, each by its moment and with a factor."""

_Bound = tuple[int, int, int]
"""The first delay is at least the second plus so many ticks."""


class Observer(Protocol):
    """Hears of the uses of a time that the delays cannot account for."""

    def note_exact_use(self) -> None: ...
    def check_plain(self, value: object) -> None: ...


class Delays:
    def __init__(self, longest: float, observer: Observer) -> None:
        self._most, self.observer = round(min(longest, _LONGEST) / TICK), observer
        self._undelayed, self._least = [0], [0]
        """Each moment's time with no delay, and its least delay. The first is the run's start."""
        self._bounds = defaultdict[int, list[tuple[int, int]]](list)
        self.is_over = False

    def add(self, since: list[int], seconds: float) -> int:
        """A moment that is at least so long after each of those."""
        new, latest = len(self._least), max(self._undelayed[at] for at in since)
        for at in since:
            self._bounds[at].append((new, self._undelayed[at] - latest))
        self._least.append(max(self._undelayed[at] + self._least[at] for at in since) - latest)
        self._undelayed.append(latest + round(seconds / TICK))
        return new

    def undelayed(self, moment: int) -> float:
        return self._undelayed[moment] * TICK

    def earliest(self, moments: list[int]) -> float:
        """The earliest time by which they can all have passed."""
        return max(self._undelayed[at] + self._least[at] for at in moments) * TICK

    def seconds(self, terms: Terms) -> float:
        return sum(factor * self._least[at] for at, factor in terms.items()) * TICK

    def is_positive(self, seconds: float, terms: Terms) -> bool | None:
        """Of their sum. `None` unless the terms are one delay or a difference of two."""
        if len(terms) == 1:
            terms = {0: -sum(terms.values()), **terms}
        (earlier, less), *others, (later, more) = sorted(terms.items(), key=lambda own: own[1])
        if others or not math.isclose(more, -less):
            return None
        gap = round(max(-_FAR, min(-seconds / more, _FAR)) / TICK) + 1
        holds, fails = (later, earlier, gap), (earlier, later, 1 - gap)
        is_so = self._least[later] >= self._least[earlier] + gap
        bound = self._choose(*((holds, fails) if is_so else (fails, holds)))
        return bound == holds

    def fix(self, terms: Terms) -> None:
        """For code that needs a value. It tries only the shortest delay and the longest."""
        self.observer.note_exact_use()
        last = max(terms)
        if self._least[last] < self._most:
            self._choose((last, 0, 0), (last, 0, self._most))
        for at in terms:
            self._bounds[at].append((0, -self._least[at]))

    def _choose(self, usual: _Bound, other: _Bound) -> _Bound:
        """The least values are within the usual bound already."""
        bound = usual
        if raised := self._raised(*other):
            ticks = max(value - self._least[at] for at, value in raised.items())
            notes = None, f"finds that {ticks * TICK:.4g} s passed"
            if Control.choose(2, notes.__getitem__):
                bound = other
                for at, value in raised.items():
                    self._least[at] = value
            self._bounds[bound[1]].append((bound[0], bound[2]))
        return bound

    def _raised(self, later: int, earlier: int, gap: int) -> dict[int, int]:
        """The least delays that a new bound would change, or none if it cannot hold."""
        raised: dict[int, int] = {}
        pending = [(later, self._least[earlier] + gap)]
        while pending:
            at, value = pending.pop()
            if value > raised.get(at, self._least[at]):
                if at in (0, earlier) or value > self._most:
                    return {}
                raised[at] = value
                pending += [(own, value + ticks) for own, ticks in self._bounds[at]]
        return raised
