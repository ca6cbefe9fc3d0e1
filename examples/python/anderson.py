"""Anderson's queue lock: anderson.6 of BEEM (Pelánek, 2007).

It is correct. With six processes it has 18,206,917 states, which take minutes in Python; with
three it has 1,459 and with four 29,641.
"""

from collections.abc import Iterator
from typing import NamedTuple

import tiebreak as tb

IDLE, TICKET, WAIT, READY, CRITICAL = range(5)
LABELS = "take ticket", "wrap", "await", "enter", "leave"


class State(NamedTuple):
    open: tuple[int, ...]
    next_ticket: int
    at: tuple[int, ...]
    place: tuple[int, ...]


def put(items: tuple[int, ...], index: int, item: int) -> tuple[int, ...]:
    return (*items[:index], item, *items[index + 1 :])


def successors(state: State) -> Iterator[tb.Step]:
    count = len(state.at)
    for i, (at, place) in enumerate(zip(state.at, state.place, strict=True)):
        slots, ticket = state.open, state.next_ticket
        if at == IDLE:
            place, ticket = ticket, ticket + 1
        elif at == TICKET and place == count - 1:
            ticket -= count
        elif at == TICKET:
            place %= count
        elif at == WAIT and not slots[place]:
            continue
        elif at == READY:
            slots = put(slots, place, 0)
        elif at == CRITICAL:
            slots = put(slots, (place + 1) % count, 1)
        new = State(slots, ticket, put(state.at, i, (at + 1) % 5), put(state.place, i, place))
        yield tb.Step(LABELS[at], new, thread=i)


def model(processes: int = 6) -> tb.Model:
    zeros = (0,) * processes
    return tb.Model(
        State(put(zeros, 0, 1), 0, zeros, zeros),
        successors,
        always={"mutual exclusion": lambda state: state.at.count(CRITICAL) <= 1},
        heuristic={"steps left": lambda state: CRITICAL * processes - sum(state.at)},
        name="anderson",
    )


if __name__ == "__main__":
    print(tb.check(model(processes=4)))
