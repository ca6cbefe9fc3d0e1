"""Compiled threads against CPython itself, on generated functions."""

import contextlib
import itertools
from types import SimpleNamespace

import pytest
from generated import PRELUDE, Writer, define

import tiebreak as tb

ERRORS = (ZeroDivisionError, IndexError)


def in_cpython(source, atomic):
    names = define(source)
    names["tb"] = SimpleNamespace(atomic=atomic)
    return names


@pytest.mark.parametrize("seeds", [range(n, n + 100) for n in range(0, 400, 100)], ids=str)
def test_a_sequential_function_does_what_cpython_does(seeds):
    endings = set()
    for seed in seeds:
        keep = ["for at, each in enumerate((a, b, c, sum(items), color.value)): g.out[at] = each"]
        source = PRELUDE + Writer(seed).function("main", [*keep, "g.done = True"])
        g, expected = SimpleNamespace(x=1, y=2, row=[0, 1], out=[0] * 5, done=False), "goal"
        p = tb.Program(**vars(g))
        p.thread(define(source)["main"])
        p.goal(lambda g: g.done)
        model = p.compile(fuse=seed % 4 > 0, backend="native" if seed % 3 else "interpreter")
        result = tb.check(model, strategy="bfs")
        try:
            in_cpython(source, contextlib.nullcontext)["main"](g)
        except (AssertionError, *ERRORS) as error:
            expected = "assert" if isinstance(error, AssertionError) else "runtime"
        endings.add(expected)
        assert result.property.split()[0] == expected, f"{source}\n{result}"
        if expected == "goal":
            assert {name: result.trace[-1].state[name] for name in vars(g)} == vars(g), source
    assert endings >= {"goal", "runtime"}


class Pause(BaseException):
    pass


class Rerun:
    """Takes one step of a thread by running it from its start, with the values that it read."""

    def __init__(self, memory, history):
        self.memory, self.history = dict(memory), list(history)
        self.accesses, self.depth, self.has_stepped, self.known = 0, 0, False, len(history)

    def begin_step(self):
        if self.accesses >= self.known and not self.depth:
            if self.has_stepped:
                raise Pause
            self.has_stepped = True

    def access(self, name, *value):
        self.begin_step()
        if self.accesses >= self.known:
            self.memory.update({name: value[0]} if value else {})
            self.history.append(self.memory[name])
        self.accesses += 1
        return self.history[self.accesses - 1]

    @contextlib.contextmanager
    def atomic(self):
        self.access("x")
        before, self.depth = dict(self.memory), self.depth + 1
        try:
            yield
        except Exception:
            self.memory = before
            raise
        finally:
            self.depth -= 1

    def shared(self):
        class Row(list):
            def __getitem__(_, at):
                return self.access(range(2)[at])

            def __setitem__(_, at, value):
                self.access(range(2)[at], value)

            def __iter__(row):
                return (row[at] for at in range(2))

        class Shared:
            row = Row([0, 0])

            def __getattr__(_, name):
                return self.access(name)

            def __setattr__(_, name, value):
                self.access(name, value)

        return Shared()


def interleavings(source, limit=1500):
    """Every (x, y) that two threads reach, and their failures. None if there are too many."""
    names, failures = in_cpython(source, None), set()
    first = ((("x", 1), ("y", 2), (0, 0), (1, 1)), ((), ()))
    seen, open_states = {first}, [first]
    while open_states and len(seen) < limit:
        memory, histories = open_states.pop()
        for thread, history in enumerate(histories):
            if history is None:
                continue
            run, after = Rerun(memory, history), None
            names["tb"].atomic = run.atomic
            try:
                names[f"thread{thread}"](run.shared())
            except Pause:
                after = tuple(run.history)
            except (AssertionError, *ERRORS) as error:
                failures.add("assert" if isinstance(error, AssertionError) else "runtime")
            state = (
                tuple(run.memory.items()),
                (*histories[:thread], after, *histories[thread + 1 :]),
            )
            if state not in seen:
                seen.add(state)
                open_states.append(state)
    return None if open_states else ({(m[0][1], m[1][1]) for m, _ in seen}, failures)


def test_threads_reach_what_cpython_reaches_with_and_without_fusing():
    compared = fewer = 0
    for seed in range(120):
        writer = Writer(seed, is_concurrent=True)
        source = PRELUDE + writer.function("thread0") + writer.function("thread1")
        expected, names = interleavings(source), define(source)
        if expected is None:
            continue
        p, values = tb.Program(x=1, y=2, row=[0, 1]), list(itertools.product(range(4), repeat=2))
        for name in ("thread0", "thread1"):
            p.thread(names[name])
        for x, y in values:
            p.always(f"{x} {y}", lambda g, x=x, y=y: g.x != x or g.y != y)
        tests = [line.partition("assert ")[1:] for line in source.splitlines()]
        models = [p.compile(fuse=fuse) for fuse in (True, False)]
        for model in models:

            def finds(name, model=model):
                with contextlib.suppress(tb.UsageError):
                    result = tb.check(model, strategy="bfs", properties=name, on_error="prune")
                    return result.verdict == "found"

            reached = {(x, y) for x, y in values if finds(f"{x} {y}")}
            failures = {"runtime"} if finds("runtime error") else set()
            failures |= {
                "assert" for test in tests if test[0] and finds(" ".join("".join(test).split()))
            }
            assert (reached, failures) == expected, source
        compared += 1
        fewer += tb.explore(models[0]).states < tb.explore(models[1]).states
    assert compared > 80 and fewer > 70
