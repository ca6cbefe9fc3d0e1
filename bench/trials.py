"""Seeded searches in this process."""

import statistics
import time
from collections.abc import Iterable
from typing import Any, NamedTuple

import tiebreak as tb


class Trial(NamedTuple):
    found: bool
    states: int
    search_seconds: float
    seconds: float
    """The whole call, with the replay of its trace."""


def trial(model: tb.BaseModel, **options: Any) -> Trial:
    began = time.perf_counter()
    result = tb.check(model, minimize=None, progress=False, **options)
    seconds = time.perf_counter() - began
    return Trial(result.verdict == "found", result.stats.states, result.stats.seconds, seconds)


def median(trials: Iterable[Trial]) -> Trial:
    """Each field's median. A trial that ran out of its budget counts as what it spent."""
    found, *rest = map(statistics.median, zip(*trials, strict=True))
    return Trial(found > 0.5, *rest)
