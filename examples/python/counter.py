"""A lock-free counter with an ABA bug.

Each thread reads the version, reads the value, and commits value + 1 if the version is unchanged.
But the version wraps around. With the default parameters, the shortest counterexample has 15 steps.
"""

from collections.abc import Iterator
from typing import NamedTuple

import tiebreak as tb


class Thread(NamedTuple):
    """What it has read in this attempt, and how often it has committed."""

    version: int | None = None
    value: int | None = None
    done: int = 0


class State(NamedTuple):
    value: int
    version: int
    commits: int
    threads: tuple[Thread, ...]


def model(threads: int = 4, increments: int = 2, modulus: int = 4) -> tb.Model:
    def move(state: State, me: Thread) -> tuple[str, State, Thread]:
        if me.version is None:
            return "read version", state, me._replace(version=state.version)
        if me.value is None:
            return "read value", state, me._replace(value=state.value)
        if me.version != state.version:
            return "retry", state, Thread(done=me.done)
        committed = State(me.value + 1, (state.version + 1) % modulus, state.commits + 1, ())
        return "commit", committed, Thread(done=me.done + 1)

    def successors(state: State) -> Iterator[tb.Step]:
        for i, me in enumerate(state.threads):
            if me.done < increments:
                label, shared, me = move(state, me)
                everyone = (*state.threads[:i], me, *state.threads[i + 1 :])
                yield tb.Step(label, shared._replace(threads=everyone), thread=i)

    def until_wrap(state: State) -> int:
        """The commits until the version that some thread is about to compare comes round again."""
        missed = [state.value - me.value for me in state.threads if me.value is not None]
        return min(
            (-count % modulus if count else modulus for count in missed), default=modulus + 1
        )

    return tb.Model(
        State(0, 0, 0, (Thread(),) * threads),
        successors,
        always={"no lost update": lambda state: state.value == state.commits},
        heuristic={"until wrap": until_wrap},
        name="wrapping counter",
    )


if __name__ == "__main__":
    result = tb.check(model(), strategy="rgds", workers=2)
    for step in result.trace or ():
        value, _, commits, _ = step.state
        print(f"thread {step.thread}: {step.label:12}  value={value} commits={commits}")
    print(repr(result))
