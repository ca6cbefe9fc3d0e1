"""What a benchmark reports."""

import math
import statistics
from collections.abc import Callable, Sequence
from typing import NamedTuple

from measure import Job


class Row(NamedTuple):
    work: str
    measured: str
    target: str
    met: bool


Measurement = Callable[[int], list[Row]]


def faster(work: str, ours: Job, peers: list[Job], target: float) -> Row:
    peer = min(peers, key=lambda job: job.seconds)
    ratio = peer.seconds / ours.seconds
    times = f"{ours.seconds:.2f} s against {peer.seconds:.2f} s"
    return Row(
        work, f"{ratio:.2f}x {peer.name.split(',')[0]} ({times})", f"{target}x", ratio >= target
    )


def exponent(sizes: Sequence[float], times: Sequence[float]) -> float:
    """The power of the size that fits the times best."""
    return statistics.linear_regression([*map(math.log, sizes)], [*map(math.log, times)]).slope
