"""The deterministic strategies, written plainly and sharing nothing with the engine.

A graph maps each node to its (successor, cost) pairs. Each search returns its log: the nodes that
it expanded, the number of states and transitions, and the path to a goal if it found one.
"""

import heapq
import itertools
import math
from dataclasses import dataclass, field


@dataclass
class Log:
    expanded: list = field(default_factory=list)
    states: int = 0
    transitions: int = 0
    path: list | None = None

    def expand(self, graph, node):
        self.expanded.append(node)
        self.transitions += len(graph[node])
        return graph[node]


def best_first(graph, starts, goals, rank, bound=math.inf):
    """`rank(node, age)` orders the frontier."""
    log, paths, frontier = Log(), {}, []

    def generate(nodes, path):
        for node in nodes:
            if node not in paths:
                paths[node] = [*path, node]
                log.states += 1
                if node in goals:
                    log.path = paths[node]
                    return
                frontier.append((rank(node, log.states), node))
        frontier.sort()
        while len(frontier) > bound:
            frontier.pop()

    generate(starts, [])
    while frontier and not log.path:
        _, node = frontier.pop(0)
        generate([to for to, _ in log.expand(graph, node)], paths[node])
    return log


def dfs(graph, starts, goals):
    log, seen = Log(), set()

    def descend(nodes, path):
        for node in nodes:
            if node not in seen:
                seen.add(node)
                log.states += 1
                if node in goals:
                    return [*path, node]
        for node in nodes:
            if node not in log.expanded:
                found = descend([to for to, _ in log.expand(graph, node)], [*path, node])
                if found:
                    return found
        return None

    log.path = descend(starts, [])
    return log


def astar(graph, starts, goals, estimate, weight):
    log, best, heap, ages = Log(), {}, [], itertools.count()

    def offer(node, cost, path):
        if cost < best.get(node, math.inf):
            best[node] = cost
            log.states = len(best)
            total = cost + weight * estimate[node]
            heapq.heappush(heap, (total, estimate[node], next(ages), cost, [*path, node]))

    for node in starts:
        offer(node, 0, [])
    while heap:
        *_, cost, path = heapq.heappop(heap)
        if cost > best[path[-1]]:
            continue
        if path[-1] in goals:
            log.path = path
            break
        for to, step in log.expand(graph, path[-1]):
            offer(to, cost + step, path)
    return log


def idastar(graph, starts, goals, estimate, weight):
    log, over = Log(), []

    def visit(node, cost, path, bound):
        total = cost + weight * estimate[node]
        if node in path:
            return None
        if total > bound:
            over.append(total)
            return None
        log.states += 1
        if node in goals:
            return [*path, node]
        tries = (
            visit(to, cost + step, [*path, node], bound) for to, step in log.expand(graph, node)
        )
        return next(filter(None, tries), None)

    over += [weight * estimate[node] for node in starts]
    while over and not log.path:
        bound = min(over)
        over.clear()
        log.path = next(filter(None, (visit(node, 0, [], bound) for node in starts)), None)
    return log
