"""The lock-free counter of counter.py, with its threads as functions. The version wraps around."""

from typing import Any

import tiebreak as tb


def model(threads: int = 5, increments: int = 2, modulus: int = 8) -> tb.Program:
    p = tb.Program("counter", val=0, ver=0, commits=0)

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
    print(tb.check(model()))
