"""A lock-free counter with an ABA bug, as threads. `counter.py` is the same model by hand.

Each thread reads the version, reads the value, and commits value + 1 if the version is unchanged.
But the version wraps around.
"""

from typing import Any

import tiebreak as tb


def model(threads: int = 4, increments: int = 2, modulus: int = 4) -> tb.Program:
    count = tb.Int(0, threads * increments)
    p = tb.Program("wrapping counter", val=count, ver=0, commits=count)

    @p.thread(copies=threads)
    def worker(g: Any) -> None:
        for _ in range(increments):
            while True:
                v = g.ver
                x = g.val
                with tb.atomic():
                    if g.ver == v:
                        g.val, g.ver = x + 1, (v + 1) % modulus
                        g.commits += 1
                        assert g.val == g.commits
                        break

    return p


if __name__ == "__main__":
    print(tb.check(model(), strategy="bfs"))
