"""Peterson's filter lock for four processes: peterson.4 of BEEM (Pelánek, 2007).

It is correct, and has 1,119,560 states and 3,864,896 transitions. A state is a flat tuple: each
process's level, the last process to come to each level, then (place, j, k) for each process.
"""

from collections.abc import Iterator

import tiebreak as tb

State = tuple[int, ...]
IDLE, CRITICAL, WAIT, YIELD, SCAN = range(5)


def successors(state: State) -> Iterator[tuple[str, State]]:
    for i in range(4):
        at = 8 + 3 * i
        place, j, k = state[at], state[at + 1], state[at + 2]
        if place == SCAN:
            if k < 4 and (k == i or state[k] < j):
                new = list(state)
                new[at + 2] = k + 1
                yield "check", tuple(new)
            if state[3 + j] != i or k == 4:
                new = list(state)
                new[at], new[at + 1] = WAIT, j + 1
                yield "pass", tuple(new)
            continue
        new = list(state)
        if place == IDLE:
            label, new[at], new[at + 1] = "request", WAIT, 1
        elif place == CRITICAL:
            label, new[at], new[i] = "leave", IDLE, 0
        elif place == YIELD:
            label, new[at] = "give way", SCAN
            new[3 + j], new[at + 2] = i, 0
        elif j < 4:
            label, new[at], new[i] = "climb", YIELD, j
        else:
            label, new[at] = "enter", CRITICAL
        yield label, tuple(new)


model = tb.Model(
    (0,) * 20,
    successors,
    always={"mutual exclusion": lambda state: state[8::3].count(CRITICAL) <= 1},
    heuristic={"levels left": lambda state: 12 - sum(state[:4])},
    name="peterson.4",
)

if __name__ == "__main__":
    print(tb.explore(model))
