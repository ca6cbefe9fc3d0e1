"""Slips that only a callback's text shows, each beside right code that looks like it."""

import copy
import dataclasses
import enum
import itertools
import types

import pytest
from test_local_copies import START, free, setting

import tiebreak as tb
from tiebreak._models.digest import digest_of

pytestmark = pytest.mark.usefixtures("with_or_without_source")


@pytest.mark.parametrize("is_copied", [False, True])
def test_a_list_may_not_hold_an_object_whose_changes_were_undone(is_copied):
    def candidates(s):
        for i in range(2):
            s[i] += 1
            yield s[:] if is_copied else s
            s[i] -= 1

    model = tb.Model([0, 0], lambda s: [("up", t) for t in candidates(s)], goal=lambda s: any(s))
    if is_copied:
        assert tb.check(model).verdict == "found"
    else:
        with pytest.raises(tb.ModelError, match=r"leaks|undone"):
            tb.check(model)
    idle = tb.Model([0], lambda s: [("wait", s), ("rest", s)], goal=lambda s: any(s))
    assert tb.check(idle).verdict == "exhausted"


def test_an_attribute_that_all_states_share_may_be_read_but_not_changed():
    @dataclasses.dataclass
    class State:
        turn: int = 0
        flags = [0, 0]  # noqa: RUF012

    def raising(s):
        s.flags[0] = 1
        yield "raise", s

    assert tb.explore(tb.Model(State(), lambda s: [("go", State(len(s.flags)))])).states == 2
    with pytest.raises(tb.UsageError, match=r"changed .*State.flags, which has no annotation"):
        tb.explore(tb.Model(State(), raising))
    assert State.flags == [0, 0]


def test_an_action_may_not_change_a_first_value():
    accounts = [{"balance": 1}]
    spec = tb.Spec(accounts=accounts)

    @spec.action(account=accounts)
    def overdraw(g, account):
        account["balance"] = -1

    spec.always("solvent", lambda g: g.accounts[0]["balance"] >= 0)
    with pytest.raises(tb.UsageError, match="gave accounts its first value"):
        tb.check(spec)
    assert accounts == [{"balance": 1}]


def test_a_failure_that_is_not_yielded_is_refused():
    def successors(n):
        if n == 2:
            tb.Fail("up", "overflow")
        yield "up", min(n + 1, 3)

    with pytest.raises(tb.UsageError, match="makes a Fail and drops it"):
        tb.check(tb.Model(0, successors, failures="overflow"))


@pytest.mark.parametrize("test", [lambda n: {"small": n < 1}, lambda n: {n < 1}])
def test_an_invariant_may_not_return_a_collection_of_answers(test):
    with pytest.raises(tb.ModelError, match="not True or False"):
        tb.check(tb.Model(0, lambda n: [("up", 1)], always=test))


def forgets_to_delegate(s):
    for i in free(s):
        setting(list(s), i)
    yield "stay", s


def forgets_an_inner_generator(s):
    def own():
        yield "set", (1, 0, 0)

    own()
    yield "stay", s


@pytest.mark.parametrize("successors", [forgets_to_delegate, forgets_an_inner_generator])
def test_a_generator_that_is_only_called_is_refused(successors):
    with pytest.raises(tb.UsageError, match=r"test_slips.py:\d+ calls the generator .*yield from"):
        tb.check(tb.Model(START, successors, always=lambda s: s == START))


def with_one(s, i):
    return (*s[:i], 1, *s[i + 1 :])


def late_in_a_comprehension(s):
    rules = [(i, lambda: with_one(s, i)) for i in range(3)]  # noqa: B023
    return [(f"set {name}", rule()) for name, rule in rules]


def late_in_a_loop(s):
    rules = []
    for i in range(3):
        rules.append(lambda: with_one(s, i))  # noqa: B023
    return [("set", rule()) for rule in rules]


def bound_as_a_default(s):
    rules = [lambda i=i: with_one(s, i) for i in range(3)]
    return [("set", rule()) for rule in rules]


def used_in_its_own_turn(s):
    for i in range(3):
        rules = []
        rules.append(lambda: with_one(s, i))  # noqa: B023
        yield "set", rules[0]()


@pytest.mark.parametrize("successors", [late_in_a_comprehension, late_in_a_loop])
def test_functions_that_a_callback_makes_need_their_own_value(successors):
    with pytest.raises(tb.UsageError, match="all see the last value of i"):
        tb.explore(tb.Model(START, successors))


@pytest.mark.parametrize("successors", [bound_as_a_default, used_in_its_own_turn])
def test_functions_with_their_own_value_are_searched(successors):
    assert tb.explore(tb.Model(START, successors)).states == 8


def says_so(n):
    if n == 3:
        return "bad"
    return True


@pytest.mark.parametrize(
    "test", [says_so, lambda n: n < 3 or "bad", lambda n: "bad" if n == 3 else True]
)
def test_an_invariant_that_can_return_a_word_is_refused(test):
    with pytest.raises(tb.UsageError, match="can return the text 'bad'"):
        tb.Model(0, lambda n: [], always=test)
    with pytest.raises(tb.UsageError, match="can return the text 'bad'"):
        tb.Spec(n=0).always("small", test)


def test_an_invariant_may_return_a_name_from_the_state():
    steps = lambda s: [("take", (True, "ada")), ("lose", (True, ""))]  # noqa: E731
    result = tb.check(tb.Model((False, ""), steps, always=lambda s: not s[0] or s[1]))
    assert result.trace[-1].label == "lose"


def test_a_callback_that_stops_after_many_calls_gives_no_proof():
    calls = itertools.count()
    model = tb.Model(0, lambda n: [("up", n + 1)] * (next(calls) < 1000), goal=lambda n: n == 5000)
    with pytest.raises(tb.ModelError, match="at the end of the search"):
        tb.check(model)


@pytest.mark.parametrize("is_copied", [False, True])
def test_a_default_argument_may_not_get_into_the_state_of_a_spec(is_copied):
    def node(log=[]):  # noqa: B006
        return {"log": copy.copy(log) if is_copied else log}

    spec = tb.Spec(nodes=[])

    @spec.action
    def join(g):
        tb.require(len(g.nodes) < 2)
        g.nodes.append(node())

    if is_copied:
        assert tb.explore(spec).states == 3
    else:
        with pytest.raises(tb.ModelError, match=r"all calls of node, .* share the list"):
            tb.explore(spec)
    assert type(node.__defaults__[0]) is list


def test_a_domain_may_not_change_after_its_action_is_declared():
    values, spec = [0], tb.Spec(x=0)
    spec.action(lambda g, v: setattr(g, "x", v), name="write", v=values)
    assert tb.explore(spec).states == 1
    values.append(1)
    with pytest.raises(tb.UsageError, match="the domain of v has been changed"):
        tb.explore(spec)


def test_code_that_is_reached_through_subclasses_is_part_of_the_model():
    def model(value):
        class Rule:
            pass

        class Reset(Rule):
            def after(self):
                return value

        rules = lambda n: [("rule", each().after()) for each in Rule.__subclasses__()]  # noqa: E731
        return tb.Model(0, rules), Reset

    first, same, other = model(0), model(0), model(1)
    assert digest_of(first[0]) == digest_of(same[0]) != digest_of(other[0])


def test_a_change_that_one_line_makes_and_undoes_is_seen():
    def successors(s):
        steps = []
        for i in range(2):
            s[i] += 1; steps.append(("up", s)); s[i] -= 1  # fmt: skip  # noqa: E702
        return steps

    with pytest.raises(tb.ModelError, match=r"leaks|undone"):
        tb.check(tb.Model([0, 0], successors, goal=lambda s: any(s)))


def count_up(n):
    return [("up", min(n + 1, 9))]


@pytest.mark.parametrize(
    "make", [lambda: map(int, "78"), lambda: (n for n in (7, 8)), lambda: itertools.chain([7, 8])]
)
def test_callbacks_may_not_share_an_iterator(make):
    bad, holder = make(), types.SimpleNamespace(worse=make())
    tests = {"bad": lambda n: n not in bad, "worse": lambda n: n not in holder.worse}
    for name, test in tests.items():
        with pytest.raises(tb.UsageError, match=f"{name} is an iterator"):
            tb.check(tb.Model(0, count_up, always=test))
    spec = tb.Spec(n=0)
    spec.action(lambda g: tb.require(g.n in bad), name="look")
    with pytest.raises(tb.UsageError, match="bad is an iterator"):
        tb.check(spec)


def test_a_table_may_be_filled_from_a_generator():
    squares, known = (n * n for n in itertools.count()), []

    def square(n):
        while len(known) <= n:
            known.append(next(squares))
        return known[n]

    assert len(tb.check(tb.Model(0, count_up, goal=lambda n: square(n) == 49)).trace) == 7


def test_a_member_of_an_enum_may_not_keep_a_count():
    class Light(enum.Enum):
        RED = 1

        def __init__(self, _):
            self.uses = 0

    def successors(light):
        light.uses = 1
        yield "use", light

    with pytest.raises(tb.UsageError, match=r"an attribute of Light\.RED"):
        tb.check(tb.Model(Light.RED, successors, always=lambda light: light.uses < 2))
    assert Light.RED.uses == 0
