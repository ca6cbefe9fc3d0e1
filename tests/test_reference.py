"""The engine agrees with a second implementation, node for node."""

import random

import pytest
import reference

import tiebreak as tb


def random_problem(seed, most_nodes):
    draw = random.Random(seed)
    nodes = range(draw.randint(1, most_nodes))
    graph = {
        n: [(draw.choice(nodes), draw.randint(0, 4)) for _ in range(draw.randint(0, 4))]
        for n in nodes
    }
    goals = set(draw.sample(nodes, draw.randint(0, 1)))
    return (
        graph,
        draw.choices(nodes, k=draw.randint(1, 3)),
        goals,
        {n: draw.randint(0, 5) for n in nodes},
    )


def greedy(sign, **limits):
    return lambda g, s, goals, h: reference.best_first(
        g, s, goals, lambda n, age: (h[n], sign * age), **limits
    )


def bfs(**limits):
    return lambda g, s, goals, h: reference.best_first(g, s, goals, lambda n, age: age, **limits)


CASES = [
    ({"strategy": "bfs"}, bfs()),
    ({"strategy": "bfs", "queue_bound": 5}, bfs(bound=5)),
    ({"strategy": "dfs"}, lambda g, s, goals, h: reference.dfs(g, s, goals)),
    ({"strategy": "gds"}, greedy(1)),
    ({"strategy": "gds", "ties": "newest"}, greedy(-1)),
    ({"strategy": "gds", "queue_bound": 30}, greedy(1, bound=30)),
    ({"strategy": "nbest", "n": 1}, greedy(1)),
    ({"strategy": "astar"}, lambda *problem: reference.astar(*problem, 1)),
    ({"strategy": "astar", "weight": 2.5}, lambda *problem: reference.astar(*problem, 2.5)),
    ({"strategy": "idastar"}, lambda *problem: reference.idastar(*problem, 1)),
]


@pytest.mark.parametrize(
    ("options", "search"), CASES, ids=lambda case: str(case) if isinstance(case, dict) else ""
)
def test_same_expansions_counts_and_path(options, search):
    for seed in range(300):
        graph, starts, goals, estimate = random_problem(
            seed, 12 if options["strategy"] == "idastar" else 300
        )
        asked = []

        def successors(node, graph=graph, asked=asked):
            asked.append(node)
            return [tb.Step("go", to, cost=cost) for to, cost in graph[node]]

        model = tb.Model(
            initials=starts, successors=successors, goal=goals.__contains__, heuristic=estimate.get
        )
        result = tb.check(model, minimize=None, **options)
        expected = search(graph, starts, goals, estimate)

        # The recheck asks twice at expansions 1, 2, 4 and so on, and then at every 256th.
        for count in [1, 2, 4, 8, 16, 32, 64, 128, *range(256, result.stats.expansions + 1, 256)]:
            if count <= result.stats.expansions:
                assert asked.pop(count) == asked[count - 1], seed

        # After the search come the calls of the replay, and those of a batch that was not needed.
        assert asked[: result.stats.expansions] == expected.expanded, seed
        assert (result.stats.states, result.stats.transitions) == (
            expected.states,
            expected.transitions,
        ), seed
        path = result.trace and [result.trace.initial, *(step.state for step in result.trace)]
        assert path == expected.path, seed
