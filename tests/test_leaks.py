"""Slips in a successor function that would make a false proof."""

import copy
import dataclasses
import enum
from collections import Counter, defaultdict, namedtuple

import numpy as np
import pytest

import tiebreak as tb

pytestmark = pytest.mark.usefixtures("with_or_without_source")
LEAKING, RIGHT = [], []
START = {"x": [0, 0], "n": 0}


def leaks(function):
    LEAKING.append(function)
    return function


def right(function):
    RIGHT.append(function)
    return function


def free(s):
    return (i for i in range(2) if s["x"][i] == 0)


def raised(t, i):
    t["x"][i] += 1
    return t


@leaks
def shallow_copy(s):
    for i in free(s):
        yield i, raised(dict(s), i)


@leaks
def changed_for_a_step_that_is_rejected(s):
    for i in range(2):
        t = raised(dict(s), i)
        if i == 1 and t["x"][i] == 1:
            yield i, t


def counted(s):
    return [("count", {"x": s["x"][:], "n": 1})] * (s["n"] == 0)


@leaks
def changed_in_a_guard(s):
    if s["n"] == 0:
        t = dict(s)
        if t["x"].pop() == 7:
            yield "seven", t
    yield from counted(s)


@leaks
def changed_in_a_guard_between_steps(s):
    yield "wait", copy.deepcopy(s)
    if s["x"] and s["x"].pop() == 7:
        yield "seven", copy.deepcopy(s)
    yield from counted(s)


@leaks
def changed_by_a_helper_that_gives_no_step(s):
    def take(s):
        last = s["x"].pop() if s["x"] else None
        if last == 7:
            yield "seven", copy.deepcopy(s)

    yield from take(s)
    yield from counted(s)


@right
def changed_for_all_steps_in_a_branch_that_has_none(s):
    if s["x"][0] == 0:
        s["x"][0] = 1
    if s["x"][0] == 7:
        yield "seven", copy.deepcopy(s)
    yield from counted(s)


@right
def undone_after_a_guard(s):
    if s["n"] == 0:
        s["x"][0] += 1
        if s["x"][0] == 7:
            yield "seven", copy.deepcopy(s)
        s["x"][0] -= 1
    yield from counted(s)


@leaks
def listed_with_a_helper(s):
    return [(0, raised(dict(s), 0)), (1, raised(dict(s), 1))] if s["x"] == [0, 0] else []


@leaks
def no_copy(s):
    for i in free(s):
        yield tb.Step(i, raised(s, i))


@leaks
def copy_after_the_change(s):
    for i in free(s):
        yield i, copy.deepcopy(raised(s, i))


@leaks
def one_copy_for_all(s):
    t = copy.deepcopy(s)
    for i in free(s):
        yield i, raised(t, i)


@leaks
def change_disables_the_next_step(s):
    for i in range(2):
        if not any(s["x"]):
            yield i, raised(dict(s), i)


@leaks
def copied_change_disables_the_next_step(s):
    for i in range(2):
        if not any(s["x"]):
            yield i, copy.deepcopy(raised(s, i))


@leaks
def reorders_a_dict(s):
    s["x"] = s.pop("x")
    yield "use x", s
    yield "count", {**s, "n": 1}


@leaks
def adds_an_empty_entry(s):
    for key in "ab":
        s[key] = []
        yield key, copy.deepcopy(s)


@leaks
def leaks_after_a_change_for_all_steps(s):
    s["n"] = 1
    yield "wait", copy.deepcopy(s)
    yield from shallow_copy(s)


@leaks
def change_hides_a_failure(s):
    if not s["x"][0]:
        yield 0, raised(dict(s), 0)
    if not s["x"][0]:
        yield tb.Fail("fail", "safe")


@leaks
def uses_up_the_state(s):
    while s["x"]:
        s["x"].pop()
        yield "drop", s


@leaks
def half_undone(s):
    for i in free(s):
        s["n"] += 1
        yield i, raised(s, i)
        s["x"][i] -= 1


@leaks
def only_in_a_late_state(s):
    if s["n"] < 3000:
        yield "count", {**s, "n": s["n"] + 1}
    else:
        yield from shallow_copy(s)


@leaks
def in_a_comprehension(s):
    return [(i, raised(dict(s), i)) for i in free(s)]


@leaks
def disables_in_a_comprehension(s):
    return [(i, raised(dict(s), i)) for i in range(2) if not any(s["x"])]


@leaks
def disables_in_a_named_comprehension(s):
    steps = [(i, raised(dict(s), i)) for i in range(2) if not any(s["x"])]
    return steps


@leaks
def in_a_literal(s):
    return [] if any(s["x"]) else [(0, raised(dict(s), 0)), (1, raised(dict(s), 1))]


@leaks
def undone_before_the_list_is_returned(s):
    steps = []
    for i in free(s):
        steps.append((i, raised(s, i)))
        s["x"][i] -= 1
    return steps


@right
def deep_copy(s):
    for i in free(s):
        yield i, raised(copy.deepcopy(s), i)


@right
def shares_what_does_not_change(s):
    yield "wait", s
    yield "count", {**s, "n": 1}
    yield "count again", {**s, "n": 1}


@right
def changes_and_yields_once(s):
    for i in free(s):
        yield i, raised(dict(s), i)
        break


@right
def changes_and_returns_once(s):
    return [] if s["x"][0] else [(0, raised(dict(s), 0))]


@right
def only_the_last_step_changes(s):
    yield "count", {"x": [*s["x"]], "n": 1}
    if not s["x"][0]:
        yield 0, raised(s, 0)


@right
def finishes_a_state_in_the_list(s):
    s["n"] = 1
    steps = []
    for i in free(s):
        steps.append((i, copy.deepcopy(s)))
        raised(steps[-1][1], i)
    return steps


@right
def undoes(s):
    for i in free(s):
        yield i, raised(s, i)
        s["x"][i] -= 1


@right
def undoes_on_a_copy(s):
    t = copy.deepcopy(s)
    for i in free(s):
        yield i, raised(t, i)
        t["x"][i] -= 1


@right
def overwrites(s):
    for n in range(3):
        s["n"] = n
        yield n, s


@leaks
def changes_in_the_first_steps_branch(s):
    if s["n"] == 0:
        s["n"] = 1
        yield "first", copy.deepcopy(s)
    yield from deep_copy(s)


def takes_for_one_step(s):
    if s["n"] == 0:
        s["n"] = 1
        yield "take", copy.deepcopy(s) | {"n": 2}


@leaks
def changes_in_the_first_steps_helper(s):
    yield from takes_for_one_step(s)
    yield from deep_copy(s)


def test_a_change_in_the_first_steps_branch_leaks_in_a_list_too():
    def successors(s):
        steps = []
        if s["n"] == 0:
            s["n"] = 1
            steps.append(("first", copy.deepcopy(s)))
        steps.append(("second", copy.deepcopy(s) | {"x": [1, 1]}))
        return steps

    with pytest.raises(tb.ModelError, match="after the step 'first'"):
        tb.explore(tb.Model(START, successors))


@right
def changes_for_all_steps_if_need_be(s):
    if s["n"] == 0:
        s["n"] = 1
    yield "wait", copy.deepcopy(s)
    yield from deep_copy(s)


@right
def changes_for_all_steps(s):
    s["n"] = 1
    yield from deep_copy(s)


@right
def first_step_is_only_the_common_change(s):
    if s["n"] < 3:
        s["n"] += 1
        yield "wait", copy.deepcopy(s)
        if s["n"] < 2:
            yield from deep_copy(s)


def common_change_and_a_last_step_in_place(s):
    if s["n"] < 2:
        s["n"] += 1
        yield "wait", copy.deepcopy(s)
        yield 0, raised(s, 0)


@right
def common_change_and_undoing(s):
    s["n"] = 1
    yield "wait", copy.deepcopy(s)
    yield from undoes(s)


@right
def guard_sets_a_default(s):
    for key in "ab":
        if len(s.setdefault(key, [])) < 2:
            t = copy.deepcopy(s)
            t[key].append(1)
            yield key, t


def appending(successors):
    """The same steps, each copied and added to a list."""

    def appends(s):
        steps = []
        for step in successors(s):
            is_pair = isinstance(step, tuple)
            steps.append(copy.deepcopy(step) if is_pair else step)
        return steps

    return appends


@pytest.mark.parametrize("successors", LEAKING)
def test_a_leak_is_an_error(successors):
    for function in (successors, lambda s: list(successors(s))):
        with pytest.raises(tb.ModelError, match="leaks from one step into the next"):
            tb.explore(tb.Model(START, function, failures="safe"))


@pytest.mark.parametrize("successors", [shallow_copy, no_copy, change_disables_the_next_step])
def test_a_leak_is_found_while_a_list_grows(successors):
    with pytest.raises(tb.ModelError, match="the step 0") as caught:
        tb.explore(tb.Model(START, appending(successors)))
    assert caught.value.trace is not None


@pytest.mark.parametrize("successors", RIGHT)
def test_a_change_that_does_not_leak_is_allowed(successors):
    states = [START]
    for state in states:
        for _, after in successors(copy.deepcopy(state)):
            states += [] if after in states else [copy.deepcopy(after)]
    for function in (successors, appending(successors)):
        assert tb.explore(tb.Model(START, function)).states == len(states) > 1


@dataclasses.dataclass(slots=True)
class Pair:
    a: int = 0
    b: int = 0

    def __getitem__(self, i):
        return getattr(self, "ab"[i])

    def __setitem__(self, i, value):
        setattr(self, "ab"[i], value)


@pytest.mark.parametrize("x", [np.zeros(2), bytearray(2), {0: 0, 1: 0}, defaultdict(int), Pair()])
def test_leaks_through_other_containers(x):
    with pytest.raises(tb.ModelError, match="leaks"):
        tb.explore(tb.Model({"x": x}, shallow_copy))
    assert tb.explore(tb.Model({"x": x}, deep_copy, sort_keys=True)).complete


def test_the_last_step_may_change_the_argument_after_a_common_change():
    # The counter n is 0, 1 or 2, and x[0] is at most n.
    assert tb.explore(tb.Model(START, common_change_and_a_last_step_in_place)).states == 1 + 2 + 3


def adding(amount, keys):
    def successors(s):
        for key in keys:
            if s[key] < 2 * amount:
                s[key] += amount
                yield key, s
                s[key] -= amount

    return successors


@pytest.mark.parametrize("start", [Counter(), defaultdict(int)])
def test_undoing_may_leave_an_entry_of_zero(start):
    successors, states = adding(1, "ab"), [[]]
    for items in states:
        state = start.copy()
        dict.update(state, items)
        for _, after in successors(state):
            states += [] if [*after.items()] in states else [[*after.items()]]
    assert tb.explore(tb.Model(start, successors)).states == len(states) >= 9


def test_undoing_that_rounds_is_named():
    with pytest.raises(tb.ModelError, match=r"float 0\.10000000000000003 in place of 0\.1"):
        tb.explore(tb.Model([0.1, 0.1], adding(0.2, [0, 1])))


def test_audit_grades_a_leak():
    assert tb.audit(tb.Model(START, shallow_copy)).grade == "NonDet"


Move = enum.Enum("Move", "UP")


@pytest.mark.parametrize(
    ("state", "after", "label"),
    [
        ((0, 0), (1, 0), "up"),
        ((0, 0), (1, 0), ("up", 0)),
        ((), (1,), Move.UP),
        (0, 1, "up"),
        ({"x": 0}, {"x": 1}, 7),
        (Pair(), Pair(1), "up"),
    ],
)
def test_a_swapped_label_and_state_is_an_error(state, after, label):
    def explore(*steps):
        return tb.explore(tb.Model(state, lambda s: steps if s == state else []))

    assert explore((label, after)).states == 2
    for steps in [(after, label)], [tb.Step(after, label)], [("fine", after), (after, label)]:
        with pytest.raises(tb.ModelError, match="look swapped"):
            explore(*steps)


@pytest.mark.parametrize(
    ("state", "steps"),
    [
        ("idle", [(("go", 1), "busy"), ("go", (1, 2))]),
        ((0, 0), [(("finish", 1), "done"), ("crash", "crashed")]),
        ((0, 0), [((0, 1), "off the board"), ((1, 0), (1, 0))]),
        (0, [(1, "won"), (2, 2)]),
        (None, [(None, "started"), (1, 1)]),
    ],
)
def test_string_states_and_tuple_labels_are_not_taken_for_swapped(state, steps):
    assert tb.explore(tb.Model(state, lambda s: steps if s == state else [])).states == 3


@pytest.mark.parametrize(
    ("start", "steps", "bad"),
    [
        (namedtuple("P", "x y")(0, 0), lambda s: [("up", (1, 0))] * (s == (0, 0)), (1, 0)),
        (None, lambda s: [("up", (1, 0))] * (s is None), (1, 0)),
        ("", lambda s: [(("add", c), s + c) for c in "ab" if len(s) < 2], "ab"),
        ("a", lambda s: {"a": [("start", "b")], "b": [("crash", "c")]}.get(s, []), "c"),
    ],
)
def test_a_swap_that_types_do_not_show_gives_no_proof(start, steps, bad):
    assert tb.check(tb.Model(start, steps, always=lambda s: s != bad)).verdict == "found"
    by_method = {"always": (lambda s: not s.startswith("c")) if bad == "c" else lambda s: s != bad}
    for sought in {"always": lambda s: s != bad}, {"goal": lambda s: s == bad}, by_method:
        with pytest.raises(tb.ModelError, match="look swapped"):
            tb.check(tb.Model(start, lambda s: [step[::-1] for step in steps(s)], **sought))


@pytest.mark.parametrize(
    ("start", "step", "invariant"),
    [
        ("idle", ("error", "handled"), lambda s: s != "error"),
        (None, ((1, 0), "moved"), lambda s: s in (None, "moved")),
        (None, ("start", 1), lambda s: not isinstance(s, str)),
        (0, (7, 1), lambda s: s != 7),
    ],
)
def test_a_short_proof_is_not_taken_for_a_swap(start, step, invariant):
    model = tb.Model(start, lambda s: [step] * (s == start), always=invariant)
    assert tb.check(model).verdict == "exhausted"


def test_a_forgotten_label_gives_no_proof():
    model = tb.Model(
        ("idle", 0), lambda s: [("busy", 1)] * (s == ("idle", 0)), goal=lambda s: s == ("busy", 1)
    )
    with pytest.raises(tb.ModelError, match="give a label before it"):
        tb.check(model)


@pytest.mark.parametrize("role", ["always", "sometimes", "heuristic"])
def test_callbacks_that_all_see_a_loops_last_value_are_refused(role):
    scope = {}
    exec("tests = {}\nfor i in range(2): tests[f'x{i}'] = lambda s: s[i] < 5", scope)
    for tests in scope["tests"], {f"x{i}": lambda s: s[i] < 5 for i in range(2)}:  # noqa: B023
        with pytest.raises(tb.UsageError, match=r"'x0' and 'x1' .* i=i"):
            tb.Model((0, 0), lambda s: [], **{role: tests})


def test_callbacks_that_keep_a_loops_value_are_accepted():
    def small(i):
        return lambda s: s[i] < 5

    for tests in (
        {f"x{i}": lambda s, i=i: s[i] < 5 for i in range(2)},
        {f"x{i}": small(i) for i in range(2)},
        {f"x{i}": lambda s: max(s) < 5 for i in range(2)},
        dict.fromkeys(["x0", "x1"], small(0)),
    ):
        assert tb.check(tb.Model((0, 0), lambda s: [("a", (5, 0))], always=tests)).property == "x0"


def test_an_invariant_that_returns_a_message_is_refused():
    model = tb.Model(0, lambda n: [("inc", (n + 1) % 5)], always=lambda n: n < 3 or f"{n} is big")
    with pytest.raises(tb.ModelError, match="returned '3 is big'"):
        tb.check(model)


def test_a_list_that_all_states_would_share_is_refused():
    @dataclasses.dataclass
    class Locks:
        held = []  # noqa: RUF012

    with pytest.raises((TypeError, tb.ModelError, tb.UsageError), match="held has no annotation"):
        tb.explore(tb.Model(Locks(), lambda s: []))
