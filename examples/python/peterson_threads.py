"""Peterson's lock for several threads (the filter lock), as threads."""

from typing import Any

import tiebreak as tb


def model(threads: int = 4) -> tb.Program:
    p = tb.Program("peterson", level=[0] * threads, victim=[0] * threads, inside=tb.Int(0, threads))

    @p.thread(copies=threads)
    def process(g: Any, me: int) -> None:
        while True:
            for level in range(1, threads):
                g.level[me] = level
                g.victim[level] = me
                for other in range(threads):
                    while other != me and g.level[other] >= level and g.victim[level] == me:
                        pass
            g.inside += 1
            g.inside -= 1
            g.level[me] = 0

    p.always("mutual exclusion", lambda g: g.inside <= 1)
    return p


if __name__ == "__main__":
    print(tb.check(model(), strategy="bfs"))
