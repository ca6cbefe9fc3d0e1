"""Models, specs and rules that a loop makes never silently see its last value."""

import pytest

import tiebreak as tb

LIMIT = 0


def count(n):
    yield "inc", min(n + 1, LIMIT)


def small(n):
    return n < 5


def in_comprehension():
    return [tb.Model(0, lambda n: [("inc", min(n + 1, k))], always=small) for k in (9, 3)]  # noqa: B023


def over_global():
    global LIMIT
    models = []
    for LIMIT in (9, 3):  # noqa: B007
        models.append(tb.Model(0, count, always=small))
    return models


def of_specs():
    specs = []
    for k in (9, 3):
        most = k
        specs.append(s := tb.Spec(n=0))

        @s.action
        def inc(g):
            g.n = min(g.n + 1, most)  # noqa: B023

        s.always("small", lambda g: g.n < 5)
    return specs


@pytest.mark.parametrize("make", [in_comprehension, over_global, of_specs])
def test_a_model_of_an_earlier_iteration_is_refused(make):
    first, last = make()
    assert tb.check(last).verdict == "exhausted"
    with pytest.raises(tb.UsageError, match=r"the loop at line \d+ has changed"):
        tb.check(first)
    with pytest.raises(tb.UsageError, match="another iteration's value"):
        tb.experiment({"m": first}, {"a": {}}, 1)


def test_a_model_is_searched_in_its_own_iteration_and_with_a_changed_setting():
    global LIMIT
    verdicts = []
    for k in (9, 3):
        LIMIT = k
        model = tb.Model(0, count, always=small)
        verdicts.append(tb.check(model).verdict)
        LIMIT = 12 - k
        verdicts.append(tb.check(model).verdict)
    assert verdicts == ["found", "exhausted", "exhausted", "found"]


def test_rules_need_their_own_value():
    def model(rules):
        return tb.Model((0, 0), lambda s: [("set", f(s)) for f in rules], always=lambda s: not s[0])

    late = [lambda s: (*s[:i], 1, *s[i + 1 :]) for i in range(2)]  # noqa: B023
    with pytest.raises(tb.UsageError, match="all see the last value of i"):
        tb.check(model(late))
    bound = [lambda s, i=i: (*s[:i], 1, *s[i + 1 :]) for i in range(2)]
    assert tb.check(model(bound)).verdict == "found"
