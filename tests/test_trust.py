"""audit, crosscheck, minimize and assert_exhausted, from Python and the command line."""

import json
import random
import sys
import threading
import time

import pytest
from conftest import EXAMPLES, ROOT, run

import tiebreak as tb

NAMES = {"ada", "bo", "cy", "di", "ed"}


def tiebreak(*arguments, **options):
    return run(sys.executable, "-m", "tiebreak", *arguments, **options)


def ring(n):
    yield "on", (n + 1) % 5


@pytest.mark.parametrize("file", ["python/counter.py", "python/tiles.py", "dve/bank.dve"])
def test_the_examples_are_deterministic(file):
    report = tb.audit(tb.load(EXAMPLES / file), max_states=100)
    assert (report.grade, report.witnesses, report.notes) == ("Det", [], [])


def test_a_function_that_works_through_a_modules_global_is_deterministic(tmp_path, monkeypatch):
    source = "total = 0\ndef add():\n    global total\n    total += 1\n"
    (tmp_path / "audited_sum.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    import audited_sum

    def successors(n):
        audited_sum.total = n
        audited_sum.add()
        yield "add", min(audited_sum.total, 9)

    report = tb.audit(tb.Model(0, successors))
    del sys.modules["audited_sum"]
    assert (report.grade, report.notes) == ("Det", [])


def test_another_hash_seed_shows_the_order_of_a_set():
    def successors(chosen):
        for name in NAMES:
            yield name, name

    report = tb.audit(tb.Model("", successors))
    assert report.callbacks == {"initial": "Det", "successors": "OrderNonDet", "describe": "Det"}
    ran, read = sorted(report.witnesses, key=lambda witness: witness.line or 0)
    assert "PYTHONHASHSEED" in ran.reason and ran.results[0] != ran.results[1]
    assert (read.file, read.source) == (__file__, "for name in NAMES:")
    assert tb.audit(tb.Model("", successors, order="sorted")).grade == "Det"


def test_a_witness_has_the_state_the_step_and_both_results():
    def successors(n):
        yield "on", (n + 1) % 5
        if n == 3:
            yield "roll", random.random()

    report = tb.audit(tb.Model(0, successors), max_states=5)
    [witness] = [each for each in report.witnesses if each.results]
    assert (report.grade, witness.state, witness.step) == ("NonDet", "3", '"roll"')
    assert float(witness.results[0]) != float(witness.results[1])


def test_reading_finds_a_clock_that_no_run_reaches():
    def is_late(n):
        return n > 99 and time.time() > 0

    report = tb.audit(tb.Model(0, ring, goal=is_late))
    [witness] = report.witnesses
    assert (witness.callback, witness.line) == (
        "property goal",
        is_late.__code__.co_firstlineno + 1,
    )
    assert f"{__file__}:{witness.line}: " in str(report)


def test_a_callback_that_changes_its_state_is_caught():
    def successors(items):
        if len(items) < 2:
            items.append(1)
            yield "add", items

    [witness] = tb.audit(tb.Model([], successors)).witnesses
    assert (witness.grade, witness.results) == ("NonDet", ["[]", "[1]"])


def test_what_an_audit_left_out_is_said():
    lock = threading.Lock()
    report = tb.audit(tb.Model(0, lambda n: [("on", int(lock.locked()))]))
    assert any("no other process was tried" in note for note in report.notes)
    with pytest.raises(tb.ModelError, match="in the state 4"):
        tb.audit(tb.Model(0, ring, goal=lambda n: 1 / (n - 4) > 9))


@pytest.mark.parametrize(("fault", "words"), [(1, "bytes 1-3 of a"), (2, "changes the state")])
def test_slips_in_c(plugin, fault, words):
    library = plugin(ROOT / "tests/c/careless_plugin.c")
    assert tb.audit(tb.load(library)).grade == "Det"
    report = json.loads(
        tiebreak("audit", library, "-p", f"fault={fault}", "--json", status=1).stdout
    )
    assert report["grade"] == "NonDet" and words in report["witnesses"][0]["reason"]


def test_check_refuses_a_model_that_does_not_repeat():
    model = tb.Model(0.0, lambda x: [("roll", random.random())], goal=lambda x: x > 1)
    with pytest.raises(tb.ModelError, match="not deterministic"):
        tb.check(model, max_states=1000)


def test_crosscheck_passes_sound_models_and_names_an_overestimate():
    def model(factor):
        def moves(n):
            return [("one", min(n + 1, 9)), ("three", min(n + 3, 9))]

        return tb.Model(0, moves, goal=lambda n: n == 9, heuristic=lambda n: factor * (9 - n) / 3)

    others = {c.name: c.status for c in tb.crosscheck(model(1)) if c.status != "passed"}
    assert others == {"reductions": "skipped"}
    report = tb.crosscheck(model(2))
    assert (report.status, report["admissible"].status) == ("failed", "failed")
    assert "skipped  admissible" in tiebreak("crosscheck", "two_stage(1,1)").stdout


@pytest.mark.parametrize("kind", ["python", "c", "program"])
def test_every_kind_of_model_reduces_and_has_one_canonical_trace(kind, plugin):
    model = {
        "python": lambda: tb.load(EXAMPLES / "python/counter.py", params={"modulus": 2}),
        "c": lambda: tb.load(plugin(EXAMPLES / "c/counter.c"), params={"modulus": 2}),
        "program": lambda: tb.load(EXAMPLES / "python/lock_free_counter.py", params={"modulus": 2}),
    }[kind]()
    runs = [("rdfs", 1), ("rdfs", 2), ("auto", 3), ("pct", 4), ("bfs", 5)]
    results = [tb.check(model, strategy=s, seed=seed, minimize="canonical") for s, seed in runs]
    assert all(r.trace == results[0].trace and r.minimality == "canonical" for r in results)
    long = tb.check(model, strategy="rdfs", seed=1, minimize=None)
    short = tb.minimize(model, long)
    assert (long.minimality, short.found_length, len(short.trace)) == (
        "as found",
        len(long.trace),
        9,
    )
    assert tb.check(model, **long.options).trace == long.trace


def test_the_counter_reduces_to_its_known_shortest_length():
    model = tb.load(EXAMPLES / "python/counter.py")
    assert {len(tb.check(model, strategy="rdfs", seed=seed).trace) for seed in range(5)} == {15}


def test_minimizing_a_saved_trace_on_the_command_line(tmp_path):
    model, long, short = "wrong_lock(1,9)", tmp_path / "long.json", tmp_path / "short.json"
    tiebreak(
        "check", model, "--strategy=walk", "--seed=1", "--minimize=none", "--save", long, status=1
    )
    shown = json.loads(
        tiebreak("minimize", model, long, "--save", short, "--json", status=1).stdout
    )
    assert shown["found_length"] == len(tb.Trace.load(long)) > len(tb.Trace.load(short)) == 11
    assert tb.replay(tb.load(model), short).property == shown["property"]


def test_optimal_traces_of_a_grid_are_a_binomial_coefficient():
    def moves(at):
        return [("east", (at[0] + 1, at[1])), ("north", (at[0], at[1] + 1))]

    model = tb.Model((0, 0), moves, goal=lambda at: at == (4, 3))
    everything, some = tb.optimal_traces(model), tb.optimal_traces(model, limit=34)
    assert len({tuple(step.label for step in trace) for trace in everything}) == 35
    assert (everything.complete, len(some), some.complete) == (True, 34, False)
    assert tiebreak("optimal-traces", EXAMPLES / "dve/bank.dve", status=1).stdout.startswith(
        "6 opt"
    )


def test_a_search_as_a_test():
    assert tb.assert_exhausted(tb.Model(0, ring, always=lambda n: n < 5)).stats.states == 5
    with pytest.raises(AssertionError, match=r"(?s)after 4 steps.*seed 7.*\n4  on +4"):
        tb.assert_exhausted(tb.Model(0, ring, always=lambda n: n < 4), seed=7)
    endless = tb.Model(0, lambda n: [("on", n + 1)], always=lambda n: n >= 0)
    with pytest.raises(AssertionError, match="inconclusive: stopped at max_states=9"):
        tb.assert_exhausted(endless, max_states=9)
    assert tb.assert_exhausted(endless, max_states=9, allow_inconclusive=True).reason


@pytest.mark.parametrize("name", ["audit", "crosscheck", "optimal_traces", "minimize", "draw"])
def test_ctrl_c_in_a_callback_ends_each_call_at_once(name):
    calls = []

    def successors(n):
        calls.append(n)
        if len(calls) == stop_at:
            raise KeyboardInterrupt
        return [(step, n + step) for step in (1, 2, 3)]

    model, stop_at = tb.Model(0, successors, goal=lambda n: n >= 60), 0
    trace = tb.check(model, strategy="dfs", minimize=None).trace
    stop_at = len(calls) + (100 if name == "minimize" else 20)
    with pytest.raises(KeyboardInterrupt):
        getattr(tb, name)(model, *[trace] * (name == "minimize"))
    assert len(calls) <= stop_at + len(trace)


def test_an_unfinished_audit_is_not_a_pass():
    done = tiebreak("audit", EXAMPLES / "dve/bank.dve", "--max-seconds=0", status=3)
    assert "unfinished" in done.stdout.splitlines()[0]
