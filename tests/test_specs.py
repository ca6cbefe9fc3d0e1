"""What a spec can say, and what the search makes of it."""

import contextlib
import copy
import cProfile
import dataclasses
import itertools
import pickle
import random
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor

import cloudpickle
import numpy as np
import pytest
from conftest import python, run

import tiebreak as tb


def counter(limit=3, **options):
    s = tb.Spec(n=0)

    @s.action(**options)
    def add(g):
        tb.require(g.n < limit)
        g.n += 1

    return s


def with_action(function, /, **variables):
    s = tb.Spec(**variables)
    s.action(function, name="act")
    s.final(lambda g: True)
    return s


def grid(side, calls=None):
    s = tb.Spec(at=dict.fromkeys("abcde", 0), seen=set())

    @s.action(key="abcde")
    def move(g, key):
        calls is None or calls.append(key)
        g.at[key] = (g.at[key] + 1) % side
        if g.at[key] == 0:
            g.seen.add(key)

    return s


def labels(result):
    return [step.label for step in result.trace]


def test_a_dead_end_is_a_deadlock_unless_it_is_final():
    s = counter()
    result = tb.check(s)
    assert (result.property, result.trace[-1].state) == ("deadlock", {"n": 3})
    s.final(lambda g: g.n == 3)
    assert tb.check(s).verdict == "exhausted"


def test_python_runs_once_for_each_distinct_input():
    calls = []
    assert tb.explore(grid(5, calls)).stats.states == 10**5
    assert len(calls) < 8000


def test_arguments_and_choices_are_in_the_label_and_only_changes_in_the_trace():
    s = tb.Spec(mail={("hi", 0), ("hi", 1), ("hi", 2)}, log=[], unused=0)

    @s.action(m=lambda g: g.mail, k=lambda g, m, who: range(m[1] + who), who=[0])
    def take(g, who, m, k):
        g.mail.remove(m)
        g.log.append(k + tb.choose((10, 20)))

    s.goal(lambda g: g.log == [21])
    result = tb.check(s, strategy="bfs")
    assert labels(result) == ["take(0, ('hi', 2), 1) chose 20"]
    assert result.trace[0].changes == "mail -= {('hi', 2)}, log=[21]"


def test_a_mutable_argument_is_the_object_in_the_state():
    s = tb.Spec(boxes=[[], []])
    s.action(
        lambda g, box: tb.require(not box) or box.append(1), name="fill", box=lambda g: g.boxes
    )
    assert tb.explore(s).levels == [1, 2, 1]


def test_options_need_not_be_values_of_a_state():
    def act(g):
        g.n = tb.choose([min, max])(g.n, 1)

    assert tb.explore(with_action(act, n=0)).stats.transitions == 4


def test_several_initial_states():
    s = counter()

    @s.initial(start=range(5))
    def anywhere(g, start):
        tb.require(start != 2)
        g.n = start - tb.choose([0, 10])

    s.constraint(lambda g: g.n > -10)
    assert tb.explore(s).levels[0] == 7


@pytest.mark.parametrize(
    ("statement", "violated", "cause"),
    [
        ("assert g.n < 2, 'too many'", "assertion", "too many"),
        ("[0, 0][g.n]", "runtime error", "IndexError: list index out of range"),
        ("g.n == 2 and g.m", "runtime error", "unknown variable"),
    ],
)
def test_an_exception_in_an_action_is_a_finding(statement, violated, cause, tmp_path):
    scope = {}
    exec(compile(f"def act(g):\n g.n += 1\n {statement}", "mine.py", "exec"), scope)
    s = with_action(scope["act"], n=0)
    result = tb.check(s)
    assert (result.property, len(result.trace), result.trace[-1].source) == (
        violated,
        2,
        "mine.py:3",
    )
    assert cause in result.trace[-1].changes
    result.trace.save(tmp_path / "trace.json")
    assert tb.replay(s, tmp_path / "trace.json").verdict == "found"


def test_a_guard_counts_even_if_its_exception_is_swallowed():
    def act(g):
        with contextlib.suppress(BaseException):
            tb.require(g.n < 2)
        g.n += 1

    assert tb.explore(with_action(act, n=0)).stats.states == 3


def test_every_step_sees_both_states():
    s = counter()
    s.every_step("small", lambda a, b: a.n + b.n < 3)
    s.goal(lambda g: g.n == 3)
    result = tb.check(s, strategy="bfs")
    assert (result.property, len(result.trace), result.trace[-1].changes) == ("small", 2, "n=2")
    assert tb.check(s, properties="goal").property == "goal"


def test_a_constraint_bounds_the_search_and_makes_no_deadlock():
    s = counter(10**9)
    s.constraint(lambda g: g.n < 5)
    s.always("small", lambda g: g.n < 5)
    result = tb.check(s)
    assert (result.verdict, result.stats.states) == ("exhausted", 5)
    assert "constraints: the lambda at test_specs.py" in str(result)


def test_coverage_names_what_never_happened():
    s = counter()
    s.action(lambda g: tb.require(g.n > 7), name="idle")
    s.sometimes("two", lambda g: g.n == 2)
    s.sometimes("nine", lambda g: g.n == 9)
    s.final(lambda g: True)
    text = str(tb.check(s).coverage)
    assert "idle" in text and "nine" in text and "two" not in text and "add" not in text


@pytest.mark.parametrize("is_given_late", [False, True])
def test_a_heuristic_leads_the_way(is_given_late):
    s = grid(9)
    s.goal(lambda g: min(g.at.values()) == 8)

    def distance(g):
        return 40 - sum(g.at.values())

    options = {"heuristic": distance} if is_given_late else s.heuristic(distance) and {}
    assert tb.check(s, strategy="gds", **options).stats.states < 250


@pytest.mark.parametrize(("fair", "verdict"), [(None, "found"), ("weak", "exhausted")])
def test_only_a_fair_action_has_to_be_taken(fair, verdict, tmp_path):
    s = counter(fair=fair)
    s.final(lambda g: True)
    s.eventually("done", lambda g: g.n == 3)
    result = tb.check(s)
    assert result.verdict == verdict
    assert tb.explore(s).stats.transitions == 3
    if result.trace:
        result.trace.save(tmp_path / "lasso.json")
        assert tb.replay(s, tmp_path / "lasso.json").verdict == "found"


@pytest.mark.parametrize(("fair", "verdict"), [("weak", "found"), ("strong", "exhausted")])
def test_an_action_that_is_enabled_only_at_times_needs_strong_fairness(fair, verdict):
    s = tb.Spec(is_open=False, inside=False)
    s.action(lambda g: setattr(g, "is_open", not g.is_open), name="swing", fair="weak")

    @s.action(fair=fair)
    def enter(g):
        tb.require(g.is_open)
        g.inside = True

    s.leads_to("enters", lambda g: g.is_open, lambda g: g.inside)
    s.ltl("swings", "G F {not is_open}")
    assert tb.check(s).verdict == verdict


@pytest.mark.parametrize(("by_argument", "verdict"), [(True, "exhausted"), (False, "found")])
def test_each_argument_is_treated_fairly_and_a_choice_is_not(by_argument, verdict):
    def flip(g, job):
        g.noise = not g.noise
        g.done |= job == "b"

    s = tb.Spec(jobs={"a", "b"}, noise=False, done=False)
    if by_argument:
        s.action(flip, job=lambda g: g.jobs, fair="weak")
    else:
        s.action(lambda g: flip(g, tb.choose(g.jobs)), name="flip", fair="weak")
    s.eventually("b", lambda g: g.done)
    assert tb.check(s).verdict == verdict


def test_a_step_that_changes_nothing_does_not_satisfy_fairness():
    s = with_action(lambda g: None, n=0)
    s.action(lambda g: setattr(g, "n", max(g.n, tb.choose([0, 1]))), name="try", fair="weak")
    s.eventually("one", lambda g: g.n == 1)
    assert tb.check(s).verdict == "exhausted"


@pytest.mark.parametrize(
    ("mapping", "violated"),
    [
        (lambda g: g.ticks // 2, None),
        (lambda g: g.ticks // 3 * 2, "refines counter"),
        (lambda g: min(g.ticks // 2 + 1, 3), "refines counter at the start"),
    ],
)
def test_refinement(mapping, violated):
    abstract = counter()
    abstract.name = "counter"
    for given in ([], {"n": mapping}), ([lambda g: {"n": mapping(g)}], {}):
        s = with_action(lambda g: setattr(g, "ticks", min(g.ticks + 1, 7)), ticks=0)
        s.refines(abstract, *given[0], **given[1])
        assert tb.check(s).property == violated


def test_refinement_compares_dicts_as_python_does():
    def put(g, key):
        g.table[key] = 1

    abstract, s = tb.Spec(table={}), tb.Spec(table={})
    for each in abstract, s:
        each.action(put, key="ab")
    s.refines(abstract, table=lambda g: dict(sorted(g.table.items())))
    assert tb.check(s).verdict == "exhausted"


def test_an_object_that_the_state_holds_twice_stays_one():
    def act(g):
        if g.b is None:
            g.b = g.a
        elif len(g.a) < 2:
            g.b.append(0)
        else:
            g.b = []

    s = with_action(act, a=[], b=None)
    s.goal(lambda g: (g.a, g.b) == ([0, 0], []))
    assert len(tb.check(s).trace) == 4


def test_views_of_one_array_and_named_objects_keep_their_identity():
    @dataclasses.dataclass(eq=False)
    class Owner:
        name: str

    nobody = Owner("nobody")

    def act(g):
        assert g.first is nobody and g.second is nobody
        g.part = g.whole[1:] if g.part is None else g.part
        g.part[0] = 7

    s = with_action(act, whole=np.zeros(2, int), part=None, first=nobody, second=nobody)
    s.goal(lambda g: g.whole[1] == 7)
    assert tb.check(s).property == "goal"


def test_a_deep_state_needs_no_deep_stack():
    def act(g):
        if g.depth < 300 and tb.choose([True, False]):
            g.chain, g.depth = (g.chain,), g.depth + 1
        elif g.depth:
            g.chain, g.depth = g.chain[0], g.depth - 1

    counts, before = [], threading.stack_size(256 << 10)
    try:
        thread = threading.Thread(
            target=lambda: counts.append(
                tb.explore(with_action(act, chain=(), depth=0)).stats.states
            )
        )
        thread.start()
        thread.join()
    finally:
        threading.stack_size(before)
    assert counts == [301]


def test_the_state_itself_can_be_copied_compared_and_shown():
    def act(g):
        before = copy.deepcopy(g)
        assert g == before and vars(g) == {"items": [1]} and repr(g) == "State(items=[1])"
        g.items.append(2)
        assert before.items == [1] and g != before and not hasattr(g, "other")
        g.items.pop()

    assert tb.check(with_action(act, items=[1])).verdict == "exhausted"


@pytest.mark.parametrize("kind", ["counter", "flag", "kept", "chance"])
def test_an_action_that_depends_on_more_than_the_state_is_caught(kind):
    ticks, memory = itertools.count(), []

    def act(g):
        g.n = (g.n + 1) % 4
        if kind == "counter":
            g.m = next(ticks) % 7 == 6
        elif kind == "flag":
            g.m = bool(memory) and g.n == 1
            memory.extend([1] * (g.n == 3))
        elif kind == "kept":
            memory.append(g)
            g.m = memory[0].m
        else:
            g.m = random.random() < 1e-9

    s = with_action(act, n=0, m=False, other=0)
    s.action(lambda g: setattr(g, "other", (g.other + 1) % 9), name="other")
    with pytest.raises(
        (tb.ModelError, tb.UsageError), match=r"nothing but the state|random number"
    ):
        tb.check(s)


@pytest.mark.parametrize(
    ("act", "test", "message"),
    [
        (lambda g: setattr(g, "itmes", []), bool, 'did you mean "items"'),
        (lambda g: g.items.append(object()), bool, r"object at state\['items'\]\[0\]"),
        (lambda g: {"items": [1]}, bool, "changed nothing, but returned"),
        (lambda g: g.items == [], bool, "tb.require for its guard"),
        (lambda g: tb.require(x for x in g.items), bool, "not a generator"),
        (lambda g: [tb.choose([0]) for _ in itertools.count()], bool, "over 1000 choices"),
        (lambda g: tb.choose(itertools.count()), bool, "options"),
        (lambda g: None, lambda g: not g.items.append(1), "'test' changes the state"),
        (lambda g: None, lambda g: tb.choose([True]), "only in an action"),
        (lambda g: None, lambda g: g.items.clear(), "returned None"),
    ],
)
def test_mistakes_in_a_search(act, test, message):
    s = with_action(act, items=[])
    s.always("test", lambda g: test(g))
    with pytest.raises(tb.ModelError, match=message):
        tb.check(s)


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda s: s.action(lambda g, r: None, name="a"), "one parameter for each domain"),
        (lambda s: s.action(lambda g: None, name="a", fiar="weak"), "fiar"),
        (lambda s: s.action(lambda g: None, name="a", fair=True), '"weak", "strong" or None'),
        (lambda s: s.action(lambda g, r: None, name="a", r=3), "must be a collection"),
        (lambda s: s.action(lambda g, r: None, name="a", r=itertools.count()), "over 100,000"),
        (lambda s: s.action(lambda g: None), "needs a name"),
        (lambda s: s.action(lambda g, r: None, name="a", r=iter([])), "used up"),
        (lambda s: tb.check(with_action(lambda g: setattr(g, "n", time.time()), n=0)), "uses time"),
        (lambda s: s.action(lambda g: None, name="add"), "'add' already"),
        (lambda s: s.action(lambda g: (yield), name="a"), "cannot yield"),
        (lambda s: s.every_step("a", lambda g: True), "before and after"),
        (lambda s: s.ltl("a", "F redy", ready=bool), "redy"),
        (lambda s: s.refines(tb.Spec(other=0)), "variable 'other'"),
        (lambda s: setattr(s, "always", {}), "cannot be assigned"),
        (lambda s: tb.Spec(file=sys.stdout), "cannot be part of a state"),
        (lambda s: tb.check(tb.Spec(n=0)), "has no action"),
        (lambda s: tb.require(True), "while the search is calling it"),
        (lambda s: sorted(tb.symmetric("r", 2)), "no order"),
    ],
)
def test_mistakes_in_a_declaration(declare, message):
    with pytest.raises((tb.UsageError, TypeError, AttributeError), match=message):
        declare(counter())


def test_properties_from_a_loop_that_all_see_its_last_value_are_refused():
    s = counter()
    for limit in 1, 9:
        s.always(f"below {limit}", lambda g: g.n < limit)  # noqa: B023
    with pytest.raises(tb.UsageError, match="last value of limit"):
        tb.check(s)


def test_a_cell_that_is_run_again_replaces_what_it_declared():
    scope = {"s": tb.Spec(n=0)}
    for stride, most in (1, 3), (2, 10):
        exec(
            f"@s.action\ndef add(g): g.n += {stride}\ns.constraint(lambda g: g.n <= {most})", scope
        )
    assert tb.explore(scope["s"]).stats.states == 6


def test_a_global_is_read_as_it_is_at_each_call():
    limits = [2]
    s = with_action(lambda g: setattr(g, "n", min(g.n + 1, limits[0])), n=0)
    assert tb.explore(s).stats.states == 3
    limits[0] = 4
    assert tb.explore(s).stats.states == 5


def test_all_workers_share_one_search():
    result = tb.check(grid(5), workers=2)
    assert (result.verdict, result.workers, result.stats.states) == ("exhausted", 2, 10**5)


def test_the_values_and_the_cache_count_against_max_memory():
    def act(g):
        g.n += 1
        g.text = "x" * 100_000 + str(g.n)

    result = tb.check(with_action(act, n=0, text=""), max_memory="40M")
    assert result.reason == "max_memory" and result.stats.states < 600


def test_a_full_cache_gives_way_to_the_search():
    s = grid(5)
    s.always("reads all", lambda g: len(str(vars(g))) > 0)
    assert tb.check(s, strategy="bfs", workers=1, max_memory="12M").verdict == "exhausted"


SCRIPT = """
import tiebreak as tb
NAMES = {"ann", "bo", "cy", "di"}
model = tb.Spec(pairs=set(), count=0)
@model.action(a=NAMES)
def meet(g, a):
    g.pairs.add((a, tb.choose([b for b in NAMES if (b, a) not in g.pairs and a != b])))
@model.action(pair=lambda g: g.pairs)
def part(g, pair):
    g.pairs.remove(pair)
    g.count = (g.count + 1) % 20
"""


def test_a_seed_repeats_under_any_hash_seed(monkeypatch):
    code = SCRIPT + "model.goal(lambda g: g.count == 9 and len(g.pairs) == 6)\n"
    code += "r = tb.check(model, seed=1, minimize=None); print(r.stats.states, r.trace)"
    texts = set()
    for seed in "123":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        texts.add(python(code).stdout)
    assert len(texts) == 1


def test_the_command_line_resumes_a_search_in_another_process(tmp_path):
    (tmp_path / "pairs.py").write_text(SCRIPT)
    command = "tiebreak", "check", tmp_path / "pairs.py", "--always", "count < 20", "--workers", "1"
    command += "--checkpoint", tmp_path / "saved"
    run(*command, "--max-states", "5000", status=3)
    assert f"{3**6 * 20:,} states" in run(*command).stdout


def test_a_spec_goes_to_other_processes_and_through_the_tools():
    s = grid(3)
    s.always("not all", lambda g: len(g.seen) < 3)
    assert tb.check(pickle.loads(cloudpickle.dumps(s)), strategy="bfs").trace[-1].state["seen"]
    with ProcessPoolExecutor(2) as pool:
        assert tb.check(s, executor=pool).property == "not all"
    assert len(tb.experiment({"grid": s}, {"rdfs": {"strategy": "rdfs"}}, seeds=3).rows) == 3
    assert len(tb.minimize(s, tb.check(s, strategy="dfs", minimize=None)).trace) == 9
    assert "not all" in str(tb.explain(s)) and "<svg" in tb.draw(counter()).svg
    assert tb.audit(s).grade == "Det" and tb.crosscheck(counter()).status == "passed"


def election(pick, **options):
    everyone = tb.symmetric("p", 4)
    s = tb.Spec(ready=set(), leader=None, votes=dict.fromkeys(everyone, 0))
    s.action(lambda g, p: g.ready.add(p), name="wake", p=everyone)

    @s.action
    def elect(g):
        tb.require(g.ready and g.leader is None)
        g.leader = pick([p for p in g.votes if p in g.ready])

    return tb.check(s, **options)


def test_a_loop_that_takes_the_first_value_turns_symmetry_off():
    assert election(tb.choose).reduction == "symmetry"
    result = election(lambda ready: next(iter(ready)))
    full = election(lambda ready: next(iter(ready)), reduction="none")
    assert (result.reduction, result.stats.states) == ("none", full.stats.states)
    assert "the action elect tells interchangeable values apart" in str(result)
    with pytest.raises(tb.ModelError, match="Set reduction to none"):
        election(lambda ready: next(iter(ready)), strategy="rdfs", workers=2)


def test_the_order_of_a_set_decides_nothing():
    def take(g):
        tb.require(g.left)
        g.left, g.got = g.left - 1, g.free.pop()

    assert tb.explore(with_action(take, free=set("abc"), left=3, got=None)).levels == [1, 3, 6, 3]
    s = with_action(lambda g: setattr(g, "got", [*g.free]), free=set("abcdef"), got=None)
    with pytest.raises(tb.ModelError, match="order of a set"):
        tb.check(s)


def take_from(members):
    return members.pop()


@pytest.mark.parametrize(
    "pop",
    [
        lambda g: g.free and g.free.pop(),
        lambda g: take_from(g.free),
        lambda g: set.pop(g.free),
        lambda g: (g.free - {"z"}).pop(),
    ],
)
@pytest.mark.parametrize("members", ["abc", (1, 2, 3)])
def test_every_pop_of_a_set_tries_each_member(pop, members):
    def take(g):
        tb.require(g.got is None)
        g.got = pop(g)
        assert len(g.free | {g.got}) == 3

    s = with_action(take, free=set(members), got=None)
    with cProfile.Profile():
        assert tb.explore(s).levels == [1, 3] and tb.check(s).verdict == "exhausted"
    assert tb.audit(s).grade == "Det"


def test_a_pop_in_an_installed_package_tries_each_member(tmp_path):
    source = """
def first(members):
    return members.pop()

def take(g):
    tb.require(g.got is None)
    g.got = first(g.free)
"""
    scope = {"tb": tb}
    exec(compile(source, tmp_path / "site-packages/protocol.py", "exec"), scope)
    s = tb.Spec(free={1, 2, 3}, got=None)
    s.action(scope["take"])
    assert tb.explore(s).levels == [1, 3]


def test_an_action_that_is_enabled_late_is_tested_for_the_order_of_sets():
    def take(g):
        g.count += 1
        tb.require(g.count < 9000)
        if g.count == 8999:
            g.got = next(iter(g.free))

    with pytest.raises(tb.ModelError, match="order of a set"):
        tb.check(with_action(take, count=0, free=set("abcdef"), got=None))


def test_an_audit_reads_the_actions():
    def act(g):
        g.got = [*g.free]

    assert tb.audit(with_action(act, free=frozenset("abc"), got=None)).grade == "NonDet"
    assert tb.audit(grid(2)).grade == "Det"


def test_a_class_that_a_cell_has_defined_again_is_refused():
    scope = {"tb": tb, "__name__": "__main__"}
    types = "import enum\nclass Light(enum.Enum): RED = 0"
    exec(f"{types}\ns = tb.Spec(x=Light.RED)\n@s.action\ndef go(g): assert g.x != Light.RED", scope)
    assert tb.check(scope["s"]).verdict == "found"
    exec(types, scope)
    with pytest.raises(tb.UsageError, match="Light has been defined again"):
        tb.check(scope["s"])


def test_a_failure_of_the_refined_spec_is_named():
    abstract = with_action(lambda g: g.done.add(0), done=frozenset())
    s = with_action(lambda g: setattr(g, "done", g.done | {0}), done=frozenset())
    s.refines(abstract)
    with pytest.raises(tb.ModelError, match="has no attribute 'add'"):
        tb.check(s)


def test_the_walks_before_a_search_keep_to_its_budget():
    s, calls = tb.Spec(n=0), itertools.count()

    @s.action
    def count(g):
        next(calls)
        g.n += 1

    assert tb.check(s, max_seconds=0).reason == "max_seconds"
    assert next(calls) < 5
