"""Changes collections and objects, under whatever branches and loops are open."""

from collections.abc import Hashable

from . import heap
from .heap import Items
from .machine import Loop, Machine
from .values import NONE, NOTHING, Cell, Existing, Marks, Origins, Thing, Tie, Value, origins_in

ANY_KEY = object()


def outer_loops(m: Machine, cell: Cell) -> list[Loop]:
    """The loops in no fixed order whose rounds all see this one object."""
    return [loop for loop in m.unordered_loops() if loop.number not in cell.born]


def _guard(m: Machine, target: Value) -> Marks:
    if m.frame.is_trusted:
        return NONE
    # To change an accumulator is not to read it.
    which = (each for each in target.marks if not (isinstance(each, Tie) and each.how == "running"))
    return m.guard.union(m.frame.inherited, which)


def _escapes(loop: Loop, marks: Marks) -> bool:
    """Whether the order of the rounds decides what gets written at all."""
    return loop.tie(marks, "running") or (loop.stops_early and loop.tie(marks, "element"))


def note_change(m: Machine, thing: Thing, key: Hashable = ANY_KEY) -> None:
    if isinstance(thing, Existing) and thing.shared:
        place = thing if key is ANY_KEY else (thing, key)
        m.drifts(place, "this changes a shared object, so each call sees another value")


def add(m: Machine, target: Value, items: Items) -> None:
    """Appends, adds or yields."""
    guard = _guard(m, target) | items.marks
    for thing, cell in m.cells(target):
        marks, order = guard, cell.order | items.order
        for loop in outer_loops(m, cell):
            involved = guard | heap.content(m, items.element)
            if _escapes(loop, involved):
                marks |= loop.order
            elif loop.tie(involved, "element", "branch") and not loop.stops_early:
                marks, order = marks | {Tie("branch", loop.number)}, order | loop.order
        m.store[thing] = cell.but(
            rest=cell.rest | items.element,
            marks=cell.marks | marks,
            order=NONE if cell.kind == "set" else order,
            length=None,
        )


def remove(m: Machine, target: Value, which: Marks) -> None:
    involved = _guard(m, target) | which
    for thing, cell in m.cells(target):
        escaped = (loop.order for loop in outer_loops(m, cell) if _escapes(loop, involved))
        marks = cell.marks.union(origins_in(involved), *escaped)
        m.store[thing] = (cell.shuffled() if cell.kind == "list" else cell).but(marks=marks)


def put(m: Machine, target: Value, key: Value, value: Value, is_update: bool = False) -> None:
    """Sets an item or attribute. An update combines the old value with the new."""
    guard, where, constant = _guard(m, target), heap.content(m, key), key.constant
    name = constant.value if constant else ANY_KEY
    for thing, cell in m.cells(target):
        marks, order, stored = where, cell.order, value.marked(guard)
        if is_update:
            note_change(m, thing, name)
        for loop in outer_loops(m, cell):
            involved = where | heap.content(m, value)
            if _escapes(loop, involved) or loop.tie(guard, "running"):
                stored = stored.marked(loop.order)
            elif loop.tie(where | target.marks, "element"):
                # The dicts of a state mostly have their keys already.
                if cell.kind == "dict" and not (is_update and cell.keys.things):
                    marks, order = marks | {Tie("branch", loop.number)}, order | loop.order
            elif loop.tie(involved, "element") and (not is_update or _is_sequence(m, value)):
                loop.overwritten.add((thing, name))
        if cell.kind == "dict":
            cell = cell.but(keys=cell.keys | key)
            marks |= NONE if name in cell.fields else origins_in(guard)
        elif cell.kind == "list":
            stored = stored.marked(cell.order)
        m.store[thing] = holding(cell, name, stored).but(marks=cell.marks | marks, order=order)


def _is_sequence(m: Machine, value: Value) -> bool:
    return value.may_be_text or "list" in heap.kinds(m, value)


def holding(cell: Cell, key: Hashable, value: Value) -> Cell:
    """It keeps the old value as a possibility, since one cell may stand for many objects."""
    if key is ANY_KEY or (cell.kind == "list" and key not in cell.fields):
        return cell.but(rest=cell.rest | value)
    return cell.but(fields={**cell.fields, key: cell.fields.get(key, NOTHING) | value})


def reorder(m: Machine, target: Value, order: Origins, marks: Marks = NONE) -> None:
    for thing, cell in m.cells(target):
        m.store[thing] = cell.shuffled().but(order=order, marks=cell.marks | marks)


def consumed(m: Machine, source: Value) -> Origins:
    """Taking from one iterator in each round pairs its items with the rounds."""
    return NONE.union(*(loop.order for _, cell in m.cells(source) for loop in outer_loops(m, cell)))
