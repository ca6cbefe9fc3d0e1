"""Reads a loop until nothing changes, and decides what its order leaves behind."""

import ast
import contextlib
from collections.abc import Callable, Iterator

from . import heap, writes
from .heap import Items
from .machine import Loop, Machine, retied
from .syntax import Body, loop_body
from .values import NONE, Marks, Tie, Value

MAX_ROUNDS = 12


@contextlib.contextmanager
def opened(m: Machine, items: Items) -> Iterator[tuple[Loop, Value]]:
    """Opens a loop, and gives its element."""
    frame, loop = m.frame, Loop(m.here("loop"), items.order)
    frame.loops.append(loop)
    try:
        with m.guarded(items.marks):
            yield (
                loop,
                items.each.marked(frozenset([Tie("element", loop.number)] if loop.order else [])),
            )
    finally:
        frame.loops.pop()
        frame.left = _untied(frame.left, loop)
    for thing, key in loop.overwritten:
        if cell := m.cell(thing):
            m.store[thing] = writes.holding(cell, key, Value(marks=loop.order))


def _untied(marks: Marks, loop: Loop) -> Marks:
    return frozenset(
        each for each in marks if not (isinstance(each, Tie) and each.loop == loop.number)
    )


def repeat(m: Machine, loop: Loop, round_: Callable[[], bool], carry: Callable[[], None]) -> None:
    """Leaves what holds after any number of whole rounds."""
    for done in range(MAX_ROUNDS):
        before, exits = dict(m.store), (loop.broken, m.frame.left)
        loop.skipped, loop.continues = NONE, None
        after = m.merge(m.store if round_() else None, loop.continues)
        if after is not None:
            m.store = after
            carry()
            after = m.store
        m.store = m.merge(before, after) or {}
        is_stable = all(m.store[key] == item for key, item in before.items())
        if (
            is_stable
            and exits == (loop.broken, m.frame.left)
            and (done or len(m.store) == len(before))
        ):
            return
        if m.is_tired:
            break
    m.gave_up("a loop takes too much work")


def for_each(m: Machine, node: ast.For, items: Items, round_: Callable[[Value], bool]) -> Loop:
    if not items.order:
        with opened(m, items) as (loop, element):
            repeat(m, loop, lambda: round_(element), lambda: None)
        return loop
    body, frame = loop_body(node), m.frame
    keys = {name: m.variable(name)[0] for name in body.assigned}
    # A name that has no value before the loop is taken to be set in each round before its use.
    fresh = {name for name in keys if keys[name] not in m.store or name in frame.temporaries}
    fresh &= frame.scope.names.local
    last: dict[str, Value] = {}

    def start(element: Value) -> bool:
        for name, key in keys.items():
            if name in fresh:
                m.store.pop(key, None)
            else:
                m.store[key] = m.load(name).marked(frozenset([Tie("running", loop.number)]))
        return round_(element)

    def carry() -> None:
        _settle(m, loop, body, last)
        for name in fresh:
            m.store.pop(keys[name], None)

    for name in fresh:
        m.store.pop(keys[name], None)
    with opened(m, items) as (loop, element):
        loop.stops_early, loop.returns_differ = body.stops_early, body.returns_differ
        repeat(m, loop, lambda: start(element), carry)
        if loop.breaks is not None:
            ended, m.store = m.store, loop.breaks
            _settle(m, loop, body, {}, is_cut_short=True)
            m.store = ended
    m.store.update({keys[name]: last[name] for name in fresh & last.keys()})
    frame.temporaries |= fresh
    return loop


def _settle(
    m: Machine,
    loop: Loop,
    body: Body,
    last: dict[str, Value],
    is_cut_short: bool = False,
) -> None:
    """Turns the ties of what outlives a round into Det, OrderNonDet or NonDet."""
    for name, ways in body.assigned.items():
        key, _ = m.variable(name)
        if key not in m.store:
            continue
        value: Value = m.store[key]
        marks = heap.content(m, value)
        from_element = loop.tie(marks, "element")
        varies = depends = from_element or (len(ways) > 1 and loop.tie(marks, "branch"))
        if how := body.accumulated.get(name):
            varies = is_cut_short and from_element
            varies |= depends and how == "+" and value.may_be_text
            for thing, cell in m.cells(value) if depends else ():
                if (how, cell.kind) in (("+", "list"), ("+", "dict"), ("|", "dict")):
                    m.store[thing] = cell.but(order=cell.order | loop.order)
        settled = Value(value.things, _untied(value.marks, loop))
        m.store[key] = last[name] = settled.marked(loop.order if varies else NONE)


def returned(m: Machine, value: Value) -> Value:
    """The value as it leaves the open loops of its function."""
    if m.frame.is_trusted:
        return value
    guard = m.guard
    for loop in m.frame.loops:
        if loop.order:
            if loop.returns_differ or loop.tie(heap.content(m, value), "element", "running"):
                value = value.marked(loop.order)
            guard = _untied(guard, loop)
    return value.marked(retied(guard, "branch", "element"))
