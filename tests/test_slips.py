"""Slips that only a callback's text shows, each beside right code that looks like it."""

import copy
import dataclasses
import enum
import inspect
import itertools
import sys
import types

import pytest
from conftest import run

import tiebreak as tb
from tiebreak._models.digest import digest_of

pytestmark = pytest.mark.usefixtures("with_or_without_source")
LEAKING, RIGHT = [], []
START = (0, 0, 0)


def leaks(function):
    LEAKING.append(function)
    return function


def right(states):
    return lambda function: RIGHT.append((function, states)) or function


def free(s):
    return [i for i in range(3) if not s[i]]


@leaks
def copied_before_the_loop(s):
    after = list(s)
    for i in free(s):
        after[i] = 1
        yield f"set {i}", tuple(after)


@leaks
def copied_before_a_list(s):
    after, steps = [*s], []
    for i in range(3):
        if not s[i]:
            after[i] += 1
            state = tuple(after)
            steps.append((f"set {i}", state))
    return steps


@leaks
def copied_before_two_branches(s):
    after = list(s)
    if not s[0]:
        after[0] = 1
        yield "first", tuple(after)
    if not s[1]:
        after[1] = 1
        yield tb.Step("second", tuple(after))


@leaks
def changed_inside_a_nested_copy(s):
    rows = [[each] for each in s]
    for i in free(s):
        row = rows[i]
        row[0] = 1
        yield f"set {i}", tuple(each for (each,) in rows)


@leaks
def not_undone_when_rejected(s):
    after = list(s)
    for i in range(3):
        after[i] += 1
        if after[i] > 1:
            continue
        yield f"set {i}", tuple(after)
        after[i] -= 1


def setting(after, i):
    after[i] = 1
    yield f"set {i}", tuple(after)


@leaks
def changed_by_a_helper(s):
    after = list(s)
    for i in free(s):
        yield from setting(after, i)


def neighbours(s):
    after = list(s)
    for i in free(s):
        after[i] = 1
        yield tuple(after)


@leaks
def labels_what_a_helper_gives(s):
    return [("set", after) for after in neighbours(s)]


@leaks
def changed_by_an_inner_function(s):
    after = list(s)

    def raised(i):
        after[i] = 1
        return tuple(after)

    for i in free(s):
        yield f"set {i}", raised(i)


@leaks
def assigns_to_its_parts(s):
    a, b, c = s
    if not a:
        a += 1
        yield "first", (a, b, c)
    if not b:
        b = 1
        yield ("set", 1), (a, b, c)


@leaks
def assigns_to_the_state(s):
    for i in free(s):
        s = (*s[:i], 1, *s[i + 1 :])
        yield f"set {i}", s


def raised(after, i):
    after[i] = 1
    return tuple(after)


@leaks
def changed_in_a_comprehension(s):
    after = list(s)
    return [(f"set {i}", raised(after, i)) for i in free(s)]


@leaks
def changed_in_a_generator_expression(s):
    after = list(s)
    return (
        (f"set the counter with the number {i} to one, whatever it was before", raised(after, i))
        for i in range(3)
        if not s[i]
    )


@leaks
def copied_before_a_while(s):
    after, pending = list(s), free(s)
    while pending:
        i = pending.pop()
        after[i] = 1
        yield f"set {i}", tuple(after)


@leaks
def copied_before_a_match(s):
    after = list(s)
    for i in range(3):
        match s[i]:
            case 0:
                after[i] = 1
                yield f"set {i}", tuple(after)


@leaks
def added_with_an_operator(s):
    steps, after = [], list(s)
    for i in free(s):
        after[i] = 1
        steps += [(f"set {i}", tuple(after))]
    return steps


@leaks
def added_by_an_inner_function(s):
    steps, after = [], list(s)

    def emit(label, cells):
        steps.append((label, tuple(cells)))

    for i in free(s):
        after[i] = 1
        emit(f"set {i}", after)
    return steps


@leaks
def kept_by_label(s):
    steps, after = {}, list(s)
    for i in free(s):
        after[i] = 1
        steps[f"set {i}"] = tuple(after)
    return steps.items()


@dataclasses.dataclass
class World:
    cells: list

    def set(self, i):
        self.cells[i] = 1


@leaks
def changed_by_its_own_method(s):
    world = World(list(s))
    for i in free(s):
        world.set(i)
        yield f"set {i}", tuple(world.cells)


@leaks
def changed_in_two_turns_of_a_comprehension(s):
    after = list(s)
    return [(str(i), raised(after, i)) for i in range(2)]


@leaks
def counts_up_to_its_length(s):
    after, i = list(s), 0
    while i < len(after):
        after[i] = 1
        yield str(i), tuple(after)
        i += 1


@leaks
def assigns_under_a_label_that_is_joined(s):
    for i in free(s):
        s = (*s[:i], 1, *s[i + 1 :])
        yield "set " + str(i), s


@leaks
def gives_one_copy_to_two_helpers(s):
    after = list(s)
    yield from setting(after, 0)
    yield from setting(after, 1)


@leaks
def changed_in_straight_code(s):
    after = list(s)
    after[0] = 1
    yield "first", tuple(after)
    after[1] = 1
    yield "second", tuple(after)


@leaks
def assigned_in_straight_code(s):
    a, b, c = s
    a = 1
    yield "first", (a, b, c)
    b = 1
    yield "second", (a, b, c)


@right(3)
def takes_one_item_for_two_steps(s):
    for i in range(len(s) - 2):
        rest, total = list(s[1:]), s[0]
        item = rest.pop(i)
        yield "drop", (total, *rest)
        total += item + 1
        yield "deliver", (total, *rest)


@right(4)
def undone_in_straight_code(s):
    after = list(s)
    after[0] ^= 1
    yield "first", tuple(after)
    after[0] ^= 1
    after[1] ^= 1
    yield "second", tuple(after)


@right(8)
def undone_on_the_line_of_its_loop(s):
    after = list(s)
    for i in range(3): after[i] ^= 1; yield f"flip {i}", tuple(after); after[i] ^= 1  # fmt: skip  # noqa: E701, E702


@right(8)
def copies_in_a_comprehension(s):
    common = list(s)
    return [(f"set {i}", raised(common[:], i)) for i in free(s)]


@right(3)
def slides_to_the_edge(s):
    x, y, z = s
    while x < 2:
        x, y = x + 1, y + 1
        yield "slide", (x, y, z)


@right(3)
def slides_until_it_breaks(s):
    x, y, z = s
    while True:
        x += 1
        y += 1
        if x > 2: break  # fmt: skip  # noqa: E701
        yield "slide", (x, y, z)


@right(4)
def ends_by_another_name(s):
    after = list(s)
    is_full = lambda: after[0] == 3  # noqa: E731
    while not is_full():
        after[0] += 1
        yield "pour", tuple(after)


@right(3)
def assigns_in_branches_that_exclude_each_other(s):
    a, b, c = s
    if a == 0:
        a += 1
        yield "start", (a, b, c)
    elif a == 1:
        a += 1
        yield "end", (a, b, c)


@right(4)
def says_that_it_goes_on_from_the_last_step(s):
    so_far = s
    for i in free(s):
        so_far = (*so_far[:i], 1, *so_far[i + 1 :])
        yield f"set up to {i}", so_far


def knights_path(row, column):
    for down, across in (1, 0), (1, 0), (0, 1):
        row, column = row + down, column + across
        yield row, column


@right(4)
def uses_a_helper_whose_pairs_are_no_steps(s):
    return [("go", (*each, 1)) for each in knights_path(0, 0)]


@right(8)
def undone(s):
    after = list(s)
    for i in free(s):
        after[i] += 1
        yield f"set {i}", tuple(after)
        after[i] -= 1


@right(8)
def copied_again(s):
    common = list(s)
    for i in free(s):
        after = common.copy()
        after[i] = 1
        yield f"set {i}", tuple(after)


@right(4)
def overwritten_in_each_turn(s):
    after = list(s)
    for value in range(4):
        after[0] = value
        yield f"choose {value}", tuple(after)


@right(5)
def pours_more_in_each_turn(s):
    after = list(s)
    for litres in range(1, 5 - s[0]):
        after[0] += 1
        yield f"pour {litres}", tuple(after)


@right(4)
def says_that_it_builds_on_earlier_turns(s):
    after = list(s)
    for i in free(s):
        after = copy.copy(after)
        after[i] = 1
        yield f"set up to {i}", tuple(after)


@right(3)
def branches_that_exclude_each_other(s):
    after = list(s)
    if s[0] == 0:
        after[0] = 1
        yield "start", tuple(after)
    if s[0] == 1:
        after[0] = 2
        yield "end", tuple(after)


@right(3)
def builds_one_step_and_may_give_up(s):
    after = list(s)
    for i in range(3):
        after[i] = 1 if i < 2 else s[0]
        if i == 2 and s[0]:
            yield "give up", tuple(after)
            return
    yield "all", tuple(after)


@pytest.mark.parametrize("successors", LEAKING)
def test_a_change_to_a_local_copy_leaks(successors):
    with pytest.raises(tb.ModelError, match=r"leaks .* test_slips.py:\d+ changes \w+ for"):
        tb.explore(tb.Model(START, successors), max_states=1000)


@pytest.mark.parametrize(("successors", "states"), RIGHT)
def test_right_uses_of_a_local_copy_are_searched(successors, states):
    assert tb.explore(tb.Model(START, successors)).states == states


def test_a_leak_in_a_late_phase_is_found():
    def successors(state):
        time, s = state
        if time < 2000:
            yield f"tick {time}", (time + 1, s)
            return
        after = list(s)
        for i in free(s):
            after[i] = 1
            yield f"commit {i}", (time, tuple(after))

    with pytest.raises(tb.ModelError, match="leaks"):
        tb.explore(tb.Model((0, START), successors))


def test_a_list_may_hold_the_copy_itself():
    def successors(s):
        after, steps = list(s), []
        if s[0] == 0:
            after[0] = 1
            steps.append(("start", after))
        if s[0] == 1:
            after[0] = 2
            steps.append(("end", after))
        return steps

    assert tb.explore(tb.Model([0], successors)).states == 3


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


def test_a_script_on_the_standard_input_is_examined_too():
    script = inspect.getsource(free) + inspect.getsource(copied_before_the_loop).removeprefix(
        "@leaks"
    )
    script += "import tiebreak as tb; tb.explore(tb.Model((0, 0, 0), copied_before_the_loop))"
    assert "<stdin>:7 changes after" in run(sys.executable, "-", input=script, status=1).stderr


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
