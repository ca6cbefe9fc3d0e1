"""Reads from collections and objects, and tells what their contents depend on."""

from collections.abc import Hashable
from typing import NamedTuple

from . import sources
from .machine import Machine
from .values import (
    NONE,
    NOTHING,
    PLAIN,
    TEXT,
    Cell,
    Existing,
    Kind,
    Live,
    Marks,
    Origins,
    Scalar,
    Thing,
    Value,
    join,
    just,
)

MAX_DEPTH = 5


class Items(NamedTuple):
    """What iterating gives."""

    element: Value = NOTHING
    order: Origins = NONE
    marks: Marks = NONE

    def __or__(self, other: "Items") -> "Items":
        return Items(
            self.element | other.element, self.order | other.order, self.marks | other.marks
        )

    @property
    def one(self) -> Value:
        """The element at some position."""
        return (self.element if self.element.things else PLAIN).marked(self.order | self.marks)

    @property
    def each(self) -> Value:
        return self._replace(order=NONE).one

    def as_list(self) -> Cell:
        return Cell("list", self.element, marks=self.marks, order=self.order)

    def as_set(self) -> Cell:
        return Cell("set", self.element, marks=self.marks)


def unknown(m: Machine, marks: Marks = NONE) -> Value:
    """An object that stands for its own parts too, so that changes to them are kept."""
    return m.make(Cell("unknown")).marked(marks)


def row(m: Machine, values: list[Value], tag: Hashable = None) -> Value:
    return m.make(Cell("list", fields=dict(enumerate(values)), length=len(values)), tag)


def kinds(m: Machine, value: Value) -> set[str]:
    return {cell.kind for _, cell in m.cells(value)}


def may_be_set(m: Machine, cell: Cell) -> bool:
    return cell.kind == "set" or (m.is_cautious and cell.kind == "unknown")


def set_order(m: Machine) -> Origins:
    return m.origin("a set is iterated in no fixed order", is_order=True)


def iterate(m: Machine, value: Value) -> Items:
    items = Items(marks=value.marks)
    for thing in value.things:
        cell = m.cell(thing)
        if cell is None:
            drawn = sources.of_object(m, thing.target) if isinstance(thing, Live) else NONE
            items |= Items(PLAIN, marks=drawn)
            continue
        element = cell.keys if cell.kind == "dict" else cell.held
        if cell.kind == "unknown":
            element |= just(thing)
        order = set_order(m) if may_be_set(m, cell) else cell.order
        items |= Items(element, order, cell.marks | m.drift.get(thing, NONE))
    return items


def part(m: Machine, thing: Thing, cell: Cell, key: Hashable, is_known: bool = True) -> Value:
    """What is stored under one key."""
    if is_known and cell.kind == "list" and type(key) is int and key < 0 and cell.length:
        key += cell.length
    if is_known and key in cell.fields:
        found = cell.fields[key] | cell.rest
    else:
        found = cell.rest if is_known and cell.kind in ("dict", "record") else cell.held
    if cell.kind == "unknown":
        found |= just(thing)
    # A dict's order changes a value only if a key was given twice.
    marks = cell.marks | (NONE if cell.kind == "dict" and not m.is_cautious else cell.order)
    if m.drift:
        keys = [key] if is_known else cell.fields
        marks = marks.union(
            *(m.drift.get(each, NONE) for each in [thing, *((thing, k) for k in keys)])
        )
    return (found if found.things else found | PLAIN).marked(marks)


def item(m: Machine, container: Value, key: Value) -> Value:
    constant, found = key.constant, NOTHING
    for thing in container.things:
        if cell := m.cell(thing):
            found |= part(m, thing, cell, constant and constant.value, constant is not None)
        else:
            found |= iterate(m, just(thing)).one
    return found.marked(container.marks | content(m, key))


def unpack(m: Machine, value: Value, count: int) -> list[Value]:
    parts = [Value(marks=value.marks)] * count
    for thing in value.things:
        cell = m.cell(thing)
        if cell and cell.kind == "list" and cell.length == count:
            parts = [each | part(m, thing, cell, index) for index, each in enumerate(parts)]
        else:
            items = iterate(m, just(thing))
            parts = [each | (items.each if count == 1 else items.one) for each in parts]
    return parts


def size(m: Machine, value: Value) -> Marks:
    """What its length, and so its truth, depends on."""
    marks = value.marks
    for thing, cell in m.cells(value):
        marks |= cell.marks | m.drift.get(thing, NONE)
        if cell.kind in ("set", "unknown"):
            marks |= content(m, cell.held)
    return marks


def content(m: Machine, value: Value, as_text: bool = False, as_state: bool = False) -> Marks:
    """What it and everything in it depend on.

    Only text shows the order of a set. Text and states show that of a dict.
    """
    marks, seen, pending = set(value.marks), set[Thing](), [(value, 0)]
    while pending:
        value, depth = pending.pop()
        m.spend()
        marks |= value.marks
        # Among mixed possibilities, the one that gets printed is seldom the set.
        shows = as_text and (
            m.is_cautious or not any(isinstance(each, Scalar) for each in value.things)
        )
        for thing in value.things - seen:
            seen.add(thing)
            if isinstance(thing, Live):
                marks |= sources.of_environment(m, thing.target)
            # Nothing can have been changed inside an object that was never looked into.
            is_untouched = isinstance(thing, Existing) and thing not in m.world.cells
            if is_untouched and not (shows and depth < MAX_DEPTH):
                continue
            if cell := m.cell(thing):
                marks |= cell.marks | m.drift.get(thing, NONE)
                if as_text or as_state or cell.kind != "dict" or cell.keeps_order:
                    marks |= cell.order
                if shows and may_be_set(m, cell):
                    marks |= set_order(m)
                inside = cell.rest, cell.keys, *cell.fields.values()
                pending += [(each, depth + 1) for each in inside if each.things or each.marks]
    return frozenset(marks)


def members(m: Machine, value: Value) -> Marks:
    """What its elements depend on, whatever their order."""
    return content(m, iterate(m, value).each)


def text(m: Machine, value: Value) -> Value:
    return TEXT.marked(content(m, value, as_text=True))


def step_marks(m: Machine, step: Value) -> Marks:
    """What a step depends on. The engine turns its label into text."""
    labels = join(cell.fields.get(0, NOTHING) for _, cell in m.cells(step))
    return content(m, step, as_state=not m.sort_keys) | text(m, labels).marks


def copy(m: Machine, value: Value, depth: int = 1, path: tuple[Hashable, ...] = ()) -> Value:
    """New objects down to that depth, which can be changed apart from the old ones."""
    if depth == 0 or (path and m.is_tired):
        return value
    alike: dict[tuple[Kind, Live | None], Cell] = {}
    for thing, cell in m.cells(value):
        cell = cell.but(marks=cell.marks | m.drift.get(thing, NONE))
        sort = cell.kind, cell.cls
        alike[sort] = alike[sort] | cell if sort in alike else cell
    result = Value(frozenset(each for each in value.things if not m.cell(each)), value.marks)
    for sort, cell in alike.items():
        inner = (*path, sort)
        fields = {key: copy(m, old, depth - 1, (*inner, key)) for key, old in cell.fields.items()}
        rest = copy(m, cell.rest, depth - 1, inner)
        result |= m.make(cell.but(fields=fields, rest=rest), ("copy", path))
    return result


def vouched_for(m: Machine, value: Value) -> Value:
    """The value as Det. What happens to it later still counts."""
    if m.cells(value) or any(isinstance(each, Live) for each in value.things):
        return m.make(Cell("unknown"), "trusted")
    return Value(value.things)
