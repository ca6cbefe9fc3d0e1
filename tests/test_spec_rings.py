"""A constant that tells interchangeable values apart must not be reduced away."""

import itertools

import pytest

import tiebreak as tb


def table(count):
    seats = list(tb.symmetric("p", count))
    spec = tb.Spec(eating=set())

    @spec.action(p=seats)
    def flip(g, p):
        tb.require(p in g.eating or len(g.eating) < 2)
        g.eating ^= {p}

    return spec, seats


@pytest.mark.parametrize("count", [5, 6, 7])
@pytest.mark.parametrize("form", ["dict", "pairs", "index"])
def test_a_ring_is_not_symmetric(count, form):
    spec, seats = table(count)
    opposite = dict(zip(seats, seats[2:] + seats[:2], strict=True))
    pairs = list(opposite.items())
    tests = {
        "dict": lambda g: not any(opposite[p] in g.eating for p in g.eating),
        "pairs": lambda g: not any({a, b} <= g.eating for a, b in pairs),
        "index": lambda g: not any(seats[seats.index(p) - 2] in g.eating for p in g.eating),
    }
    spec.always("none two seats apart", tests[form])
    assert len(tb.check(spec).trace) == 2


def test_tables_that_treat_all_alike_keep_the_reduction():
    spec, seats = table(6)
    triples, weights = list(itertools.combinations(seats, 3)), dict.fromkeys(seats, 1)
    spec.always("no three", lambda g: not any({*own} <= g.eating for own in triples))
    spec.always("light", lambda g: sum(weights[p] for p in g.eating) < 3)
    assert tb.check(spec).stats.states == 3
