"""Specs, against a plain Python loop over the same protocols and against Stateright.

Run this file alone to try each row at a small size.
"""

import sys
from typing import NamedTuple

import contenders
from contenders import PEERS, ROOT, STATES, UNREDUCED, tiebreak_command
from measure import Job, take_turns
from rows import Measurement, Row, faster


class Size(NamedTuple):
    states: int
    parameters: dict[str, int]


SIZES = {
    "two_phase_commit": Size(STATES["commit8"], {"managers": 8}),
    "lamport_mutex": Size(724_274, {"processes": 3, "max_clock": 6}),
    "paxos": Size(3_295_309, {"proposers": 2, "acceptors": 4}),
    "growing_set": Size(2**17, {"size": 17}),
    "dataclass_states": Size(296_448, {"managers": 7}),
}
SMALL_SIZES = {
    "two_phase_commit": Size(STATES["commit3"], {"managers": 3}),
    "lamport_mutex": Size(10_209, {"processes": 3, "max_clock": 3}),
    "paxos": Size(14_737, {"proposers": 3, "acceptors": 2}),
    "growing_set": Size(2**8, {"size": 8}),
    "dataclass_states": Size(STATES["commit3"], {"managers": 3}),
}


def loop(protocol: str, size: Size) -> Job:
    command = [sys.executable, PEERS / "python/protocols.py", protocol, *size.parameters.values()]
    return Job(f"the loop, {protocol}", [*map(str, command)], f"states {size.states}\n")


def ours(file: str, size: Size, *more: str, workers: int = 1) -> Job:
    parameters = [f"--param={name}={value}" for name, value in size.parameters.items()]
    search = "--strategy", "bfs", "--workers", workers, *UNREDUCED
    return tiebreak_command(
        f"{file.rpartition('/')[2]}, {workers}",
        f"(?s)^exhausted.* {size.states:,} states",
        *("check", ROOT / f"{file}.py", *parameters, *more, *search),
    )


class Protocol:
    """An example on one core and on two, and the loop."""

    def __init__(self, name: str, title: str, sizes: dict[str, Size], *more: str) -> None:
        file, size = f"examples/specs/{name}", sizes[name]
        self.title = f"{title}, {size.states:,} states"
        self.one, self.two = (ours(file, size, *more, workers=count) for count in (1, 2))
        self.loop = loop(name, size)

    def measure(self, rounds: int, target: float, peers: list[Job]) -> list[Row]:
        take_turns([self.one, self.two, self.loop], peers, rounds)
        gain = self.one.seconds / self.two.seconds
        return [
            faster(self.title, self.one, [self.loop], target),
            Row("the same on two cores", f"{gain:.2f}x one core", "1.6x", gain >= 1.6),
        ]


def specs(sizes: dict[str, Size] = SIZES) -> Measurement:
    commit = Protocol("two_phase_commit", "two-phase commit", sizes, "--param=symmetric=False")
    managers = sizes["two_phase_commit"].parameters["managers"]
    rust = [contenders.stateright(f"commit{managers}", order) for order in ("bfs", "dfs")]
    mutex = Protocol("lamport_mutex", "Lamport's mutex", sizes)
    paxos = Protocol("paxos", "Paxos with handlers", sizes, "--param=symmetric=False")
    growing, plain = sizes["growing_set"], sizes["dataclass_states"]
    worst, worst_loop = ours("bench/growing_set", growing), loop("growing_set", growing)
    model, model_loop = ours("bench/dataclass_states", plain), loop("two_phase_commit", plain)

    def measure(rounds: int) -> list[Row]:
        rows = commit.measure(rounds, 30, rust)
        share = commit.one.peak / commit.loop.peak
        rows += [
            Row("its peak memory", f"{share:.2f} of the loop's", "0.1", share <= 0.1),
            faster("the same, against Rust", commit.one, rust, 1),
            *mutex.measure(rounds, 20, []),
            *paxos.measure(rounds, 20, []),
        ]
        take_turns([worst, worst_loop, model, model_loop], [], max(rounds, 3))
        return [
            *rows,
            faster("a spec whose actions all read a growing set", worst, [worst_loop], 0.5),
            faster("tb.Model with dataclass states", model, [model_loop], 1),
        ]

    return measure


if __name__ == "__main__":
    print(*specs(SMALL_SIZES)(1), sep="\n")
