"""Changes that leak between steps through a variable, and right code that looks like them."""

import copy
import dataclasses
import inspect
import sys

import pytest
from conftest import run

import tiebreak as tb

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
    with pytest.raises(tb.ModelError, match=r"leaks .* test_local_copies.py:\d+ changes \w+ for"):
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


def test_a_script_on_the_standard_input_is_examined_too():
    script = inspect.getsource(free) + inspect.getsource(copied_before_the_loop).removeprefix(
        "@leaks"
    )
    script += "import tiebreak as tb; tb.explore(tb.Model((0, 0, 0), copied_before_the_loop))"
    assert "<stdin>:7 changes after" in run(sys.executable, "-", input=script, status=1).stderr
