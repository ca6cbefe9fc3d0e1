"""Plain breadth-first search (set + deque, tuple states) over two BEEM models.

Usage: python3 bfs.py peterson4|anderson6
"""

import sys
import time
from collections import deque


def peterson4(s):
    """Layout: pos[4], step[4], then (pc, j, k) per process. pc: NCS CS WAIT Q2 Q3."""
    for i in range(4):
        b = 8 + 3 * i
        pc, j, k = s[b], s[b + 1], s[b + 2]
        if pc == 4:
            if k < 4 and (k == i or s[k] < j):
                t = list(s)
                t[b + 2] = k + 1
                yield tuple(t)
            if s[3 + j] != i or k == 4:
                t = list(s)
                t[b] = 2
                t[b + 1] = j + 1
                yield tuple(t)
            continue
        t = list(s)
        if pc == 0:
            t[b] = 2
            t[b + 1] = 1
        elif pc == 1:
            t[b] = 0
            t[i] = 0
        elif pc == 3:
            t[b] = 4
            t[3 + j] = i
            t[b + 2] = 0
        elif j < 4:
            t[b] = 3
            t[i] = j
        else:
            t[b] = 1
        yield tuple(t)


def anderson6(s):
    """Layout: slot[6], next, then (pc, place) per process. pc: NCS P1 P2 P3 CS."""
    for b in range(7, 19, 2):
        pc, place = s[b], s[b + 1]
        if pc == 2 and s[place] != 1:
            continue
        t = list(s)
        t[b] = (pc + 1) % 5
        if pc == 0:
            t[b + 1] = s[6]
            t[6] = s[6] + 1
        elif pc == 1:
            if place == 5:
                t[6] = s[6] - 6
            else:
                t[b + 1] = place % 6
        elif pc == 3:
            t[place] = 0
        elif pc == 4:
            t[(place + 1) % 6] = 1
        yield tuple(t)


MODELS = {"peterson4": ((0,) * 20, peterson4), "anderson6": ((1,) + (0,) * 18, anderson6)}


def bfs(init, successors):
    seen, queue = {init}, deque([init])
    while queue:
        for t in successors(queue.popleft()):
            if t not in seen:
                seen.add(t)
                queue.append(t)
    return len(seen)


if __name__ == "__main__":
    began = time.perf_counter()
    print("states", bfs(*MODELS[sys.argv[1]]), "seconds", time.perf_counter() - began)
