"""An `is` that a copy of the state would answer otherwise is an error, and any other works."""

import dataclasses
import enum

import pytest

import tiebreak as tb


@dataclasses.dataclass(frozen=True)
class Node:
    name: str


@dataclasses.dataclass
class Worker:
    is_busy: bool = False


class Phase(enum.Enum):
    IDLE, BUSY = range(2)


LEADER, IDLE, EMPTY, PAIR = Node("a"), "idle state", [], (1, 2)


@pytest.mark.parametrize(
    ("first", "guard"),
    [
        (LEADER, lambda value: value is LEADER),
        (LEADER, lambda value: LEADER is value),
        (IDLE, lambda value: value is IDLE),
        (EMPTY, lambda value: value is EMPTY),
        ((PAIR, PAIR), lambda value: value[0] is value[1]),
        ((LEADER, (LEADER,)), lambda value: any(each is value[0] for each in value[1])),
    ],
)
def test_a_step_that_python_takes_is_not_lost(first, guard):
    assert guard(first)
    model = tb.Model(
        (first, 0), lambda s: [("go", (s[0], 1))] if guard(s[0]) else [], always=lambda s: s[1] == 0
    )
    with pytest.raises(tb.ModelError, match=r"`is` compares two copies .* use =="):
        tb.check(model)


@pytest.mark.parametrize(
    ("first", "guard"),
    [
        (Phase.IDLE, lambda value: value is Phase.IDLE),
        (None, lambda value: value is None),
        (Node("b"), lambda value: value is not LEADER),
        ((Worker(), Worker()), lambda value: value[0] is not value[1]),
        ((Worker(),) * 2, lambda value: value[0] is value[1]),
        ((LEADER, Node("b")), lambda value: sum(a is b for a in value for b in value) == 2),
    ],
)
def test_an_is_that_copies_answer_alike_works(first, guard):
    assert guard(first)
    model = tb.Model(
        (first, 0), lambda s: [("go", (s[0], 1))] if guard(s[0]) else [], always=lambda s: s[1] == 0
    )
    assert tb.check(model).verdict == "found"
