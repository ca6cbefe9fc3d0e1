"""The examples give their published answers, in C and in Python."""

import sys

import pytest
from conftest import EXAMPLES, run

import tiebreak as tb

# The 8-puzzle's and the 15-puzzle's levels from the goal.
EIGHT = "1 2 4 8 16 20 39 62 116 152 286 396 748 1024 1893 2512 4485 5638 9529 10878 16993 17110 "
EIGHT += "23952 20224 24047 15578 14560 6274 3910 760 221 2"
FIFTEEN = "1 2 4 10 24 54 107 212 446 946 1948 3938 7808 15544 30821 60842 119000"
FEWEST_MOVES = {
    "14 1 9 6 4 8 12 5 7 2 3 0 10 11 13 15": 45,
    "0 1 9 7 11 13 5 3 14 12 4 2 8 6 10 15": 42,
    "13 8 14 3 9 1 0 7 15 5 4 10 12 2 6 11": 41,
}


@pytest.fixture(params=["c", "python"])
def example(request, plugin):
    def load(name, **params):
        in_c = request.param == "c"
        path = plugin(EXAMPLES / f"c/{name}.c") if in_c else EXAMPLES / f"python/{name}.py"
        return tb.load(path, params=params)

    return load


def solved(cells):
    return " ".join(map(str, range(cells)))


def test_peterson_has_the_counts_of_beem(example):
    counts = tb.explore(example("peterson"))
    assert (counts.complete, counts.states, counts.transitions) == (True, 1_119_560, 3_864_896)
    assert (len(counts.levels), counts.deadlocks) == (104, 0)


@pytest.mark.parametrize("strategy", ["bfs", "dfs", "rdfs", "gds", "rgds", "nbest", "astar"])
@pytest.mark.parametrize("workers", [1, 2])
def test_every_strategy_exhausts_peterson_with_one_count(plugin, strategy, workers):
    result = tb.check(
        tb.load(plugin(EXAMPLES / "c/peterson.c")), strategy=strategy, workers=workers
    )
    assert (result.verdict, result.stats.states) == ("exhausted", 1_119_560)


def test_anderson_has_the_counts_of_beem(plugin):
    counts = tb.explore(tb.load(plugin(EXAMPLES / "c/anderson.c")))
    assert (counts.states, counts.transitions, len(counts.levels)) == (18_206_917, 86_996_322, 181)

    # In Python it would take minutes: compare the first levels, and BEEM's smaller instances.
    source = EXAMPLES / "python/anderson.py"
    assert tb.explore(tb.load(source), max_depth=14).levels == counts.levels[:15]
    for processes, states, transitions in [(3, 1459, 3705), (4, 29_641, 97_516)]:
        result = tb.check(tb.load(source, params={"processes": processes}))
        assert (result.verdict, result.stats.states, result.stats.transitions) == (
            "exhausted",
            states,
            transitions,
        )


def test_the_counters_shortest_counterexample(example):
    result = tb.check(example("counter"), strategy="bfs", workers=1)
    assert (result.property, len(result.trace), result.stats.states) == (
        "no lost update",
        15,
        63_169,
    )
    assert tb.check(example("counter", threads=2), strategy="bfs").verdict == "exhausted"


def test_rgds_on_two_workers_finds_the_bug_that_bfs_cannot_reach(example, plugin):
    params = {"threads": 5, "increments": 2, "modulus": 8}
    in_c = tb.load(plugin(EXAMPLES / "c/counter.c"), params=params)
    assert tb.check(in_c, strategy="bfs", max_states=1_000_000).reason == "max_states"

    model = example("counter", **params)
    result = tb.check(model, strategy="rgds", workers=2, seed=1, max_states=1_000_000)
    assert (result.verdict, result.workers) == ("found", 2)
    assert len(result.trace) >= 27
    assert tb.replay(model, result.trace).verdict == "found"
    assert tb.check(model, **result.options).trace == result.trace


def test_the_levels_of_the_sliding_tiles(example):
    counts = tb.explore(example("tiles", board=solved(9)))
    assert (counts.states, counts.levels) == (181_440, list(map(int, EIGHT.split())))
    counts = tb.explore(example("tiles", board=solved(16)), max_depth=16)
    assert (counts.reason, counts.levels) == ("max_depth", list(map(int, FIFTEEN.split())))


@pytest.mark.parametrize(("board", "moves"), FEWEST_MOVES.items())
def test_the_fewest_moves(example, board, moves):
    model = example("tiles", board=board)
    assert len(tb.check(model, strategy="astar").trace) == moves
    assert moves <= len(tb.check(model, strategy="astar", weight=2).trace) <= 2 * moves
    if not isinstance(model, tb.Model):
        assert len(tb.check(model, strategy="idastar").trace) == moves


def test_bfs_astar_and_idastar_agree_on_the_hardest_eight_puzzle(example):
    for strategy in ("bfs", "astar", "idastar"):
        assert len(tb.check(example("tiles"), strategy=strategy).trace) == 31


def test_a_board_with_two_tiles_swapped_is_unsolvable(example):
    result = tb.check(example("tiles", board="0 2 1 3 4 5 6 7 8"))
    assert (result.verdict, result.stats.states) == ("exhausted", 181_440)


def count_job_takers(jobs):
    """The states and steps of the program in vm.c, by what it does and with no machine.

    A thread is its line, its job, and what it last read from the lock.
    """

    def step(lock, taken, done, line, job, value):
        match line:
            case 0:
                return lock, taken, done, (1, job, 1)
            case 1:
                return 1, taken, done, (2, job, lock)
            case 2:
                return lock, taken, done, (1 if value else 3, job, value)
            case 3:
                return lock, taken, done, (4, taken, value)
            case 5:
                return lock, taken, done, (15 if job == jobs else 6, job, value)
            case 7:
                return lock, job + 1, done, (8, job, value)
            case 8 | 15:
                return 0, taken, done, (line + 1, job, value)
            case 11:
                return lock, taken, done | {job}, (12, job, value)
            case 13:
                return lock, taken, done, (14, 0, value)
        # What the other lines compute follows from the line and the job.
        return lock, taken, done, ((line + 1) % 15, job, value)

    start = (0, 0, frozenset(), ((0, 0, 0),) * 4)
    seen, waiting, transitions = {start}, [start], 0
    while waiting:
        *shared, threads = waiting.pop()
        for i, thread in enumerate(threads):
            if thread[0] != 16:
                *after, moved = step(*shared, *thread)
                state = (*after, (*threads[:i], moved, *threads[i + 1 :]))
                transitions += 1
                if state not in seen:
                    seen.add(state)
                    waiting.append(state)
    return len(seen), transitions


def test_the_virtual_machine_has_the_counts_of_its_program(plugin):
    model = tb.load(plugin(EXAMPLES / "c/vm.c"), params={"jobs": 2})
    result = tb.check(model, strategy="bfs")
    assert result.verdict == "exhausted"
    assert (result.stats.states, result.stats.transitions) == count_job_takers(2)


def test_without_its_lock_the_virtual_machine_does_a_job_twice(plugin):
    model = tb.load(plugin(EXAMPLES / "c/vm.c"), params={"jobs": 1, "locked": 0})
    result = tb.check(model, seed=1, minimize_budget=100_000)
    assert result.property == "each job is done once"
    assert len({step.thread for step in result.trace}) == 2


@pytest.mark.parametrize(
    ("name", "verdict"), [("anderson", "exhausted"), ("counter", "found"), ("tiles", "found")]
)
def test_the_python_examples_run_as_scripts(name, verdict):
    assert verdict in run(sys.executable, EXAMPLES / f"python/{name}.py").stdout
