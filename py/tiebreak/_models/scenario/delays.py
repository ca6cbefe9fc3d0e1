"""How long a run has been held up by each time that it reads the clock.

Each such delay is an unknown number of ticks. A comparison of two times bounds the difference of
two delays, as in the zones of timed automata (Dill, 1989). So the search branches only where the
bounds so far allow both answers, and it misses no length of delay.
"""

import math
from collections import defaultdict
from collections.abc import Callable

from ..._native import Control

TICK = 1e-6

_YEAR = 365 * 24 * 3600
"""No run is held up for longer, so a deadline that stands for "never" does not pass."""

Terms = dict[int, float]
"""A sum of delays, each by its number and with a factor."""

_Bound = tuple[int, int, int]
"""The first delay is at least the second plus so many ticks."""


class Delays:
    def __init__(self, longest: float, note_sample: Callable[[], None]) -> None:
        self._most, self._note_sample = round(min(longest, _YEAR) / TICK), note_sample
        self._least = [0]
        """The least values within the bounds. The first is that of the run's start."""
        self._bounds = defaultdict[int, list[tuple[int, int]]](list)
        self.is_over = False

    def add(self) -> int:
        self._least.append(self._least[-1])
        return len(self._least) - 1

    def so_far(self) -> float:
        return self._least[-1] * TICK

    def seconds(self, terms: Terms) -> float:
        return sum(factor * self._least[at] for at, factor in terms.items()) * TICK

    def is_positive(self, seconds: float, terms: Terms) -> bool | None:
        """Of their sum. `None` unless the terms are one delay or a difference of two."""
        if len(terms) == 1:
            terms = {0: -sum(terms.values()), **terms}
        (earlier, less), *others, (later, more) = sorted(terms.items(), key=lambda own: own[1])
        if others or not math.isclose(more, -less):
            return None
        gap = round(max(-2.0 * _YEAR, min(-seconds / more, 2.0 * _YEAR)) / TICK) + 1
        holds, fails = (later, earlier, gap), (earlier, later, 1 - gap)
        is_so = self._least[later] >= self._least[earlier] + gap
        bound = self._choose(*((holds, fails) if is_so else (fails, holds)))
        return bound == holds

    def fix(self, terms: Terms) -> None:
        """For code that needs a value. It tries only the shortest delay and the longest."""
        self._note_sample()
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
        """The least values that a new bound would change. None if it contradicts the others."""
        raised: dict[int, int] = {}
        pending = [(later, self._least[earlier] + gap)]
        while pending:
            at, value = pending.pop()
            if at < len(self._least) and value > raised.get(at, self._least[at]):
                if at in (0, earlier) or value > self._most:
                    return {}
                raised[at] = value
                pending += [(own, value + ticks) for own, ticks in [(at + 1, 0), *self._bounds[at]]]
        return raised
