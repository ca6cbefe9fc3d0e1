"""The methods of built-in collections, strings, random generators and unknown objects."""

from . import heap, live, objects, ordering, sources, static, writes
from .heap import Items
from .machine import Machine
from .operators import combined, merged
from .values import (
    NONE,
    NOTHING,
    PLAIN,
    TEXT,
    Arguments,
    Cell,
    Constant,
    Live,
    Marks,
    Method,
    Thing,
    Value,
    join,
    just,
    origins_in,
)

_SET_ALGEBRA = "union", "intersection", "difference", "symmetric_difference"


def call_method(m: Machine, method: Method, marks: Marks, arguments: Arguments) -> Value:
    thing, name = method.receiver, method.name
    receiver, cell = just(thing).marked(marks), m.cell(thing)
    if isinstance(thing, Live):
        return _of_live(m, thing, name, arguments)
    if cell and cell.kind == "random":
        drawn = marks | cell.marks | writes.consumed(m, receiver)
        return draw(m, name, drawn, arguments)
    found = None
    if cell and cell.kind == "dict":
        found = _of_dict(m, receiver, cell, name, arguments)
    if found is None and cell:
        found = _changing(m, thing, receiver, cell, name, arguments)
    return _reading(m, receiver, name, arguments) if found is None else found


def draw(m: Machine, name: str, marks: Marks, arguments: Arguments) -> Value:
    """A method of a random generator, whose numbers depend on the marks."""
    first = arguments.get(0)
    if name == "shuffle":
        order = heap.iterate(m, first).order | origins_in(marks)
        writes.reorder(m, first, order)
        return PLAIN
    if name == "choice":
        return objects.iterate(m, first).one.marked(marks)
    if name in ("sample", "choices"):
        items = objects.iterate(m, first)
        marks |= heap.content(m, arguments.without_first().everything)
        return m.make(Cell("list", items.one, marks=marks | items.order))
    return heap.unknown(m, marks | heap.content(m, arguments.everything))


def _of_live(m: Machine, thing: Live, name: str, arguments: Arguments) -> Value:
    if static.is_a(thing.target, type):
        if name == "_make":
            items = objects.iterate(m, arguments.get(0))
            return objects.instantiate(m, thing, Arguments([], spread=items.one))
        if name in ("now", "today", "utcnow"):
            return PLAIN.marked(m.origin(f"{name}() reads a clock"))
    marks = sources.of_object(m, thing.target)
    if live.is_generator(thing.target):
        return draw(m, name, marks, arguments)
    return heap.unknown(m, marks | heap.content(m, arguments.everything))


def _of_dict(m: Machine, receiver: Value, cell: Cell, name: str, given: Arguments) -> Value | None:
    items, key = heap.iterate(m, receiver), given.get(0)
    match name:
        case "keys":
            return m.make(items.as_list().but(kind="view"))
        case "values":
            held = heap.item(m, receiver, PLAIN)
            return m.make(items._replace(element=held).as_list())
        case "items" | "most_common" | "popitem":
            pair = heap.row(m, [items.each, heap.item(m, receiver, PLAIN)], "pair")
            if name == "popitem":
                writes.remove(m, receiver, items.order)
                return pair.marked(items.order)
            cut = items.order | key.marks if key.things else NONE
            pairs = Items(pair, items.order, items.marks | cut).as_list()
            return m.make(pairs.but(kind="view") if name == "items" else pairs)
        case "get" | "__getitem__":
            return heap.item(m, receiver, key) | given.get(1)
        case "pop":
            found = heap.item(m, receiver, key) | given.get(1)
            writes.remove(m, receiver, heap.content(m, key))
            return found
        case "setdefault":
            # The default lives on in the dict, through the later rounds of any loop.
            for thing, default in m.cells(given.get(1)):
                m.store[thing] = default.but(born=cell.born)
            writes.put(m, receiver, key, given.get(1))
            return heap.item(m, Value(receiver.things), key)
        case "update" | "subtract":
            new = merged(m, *given.operands)
            for field, value in [*new.fields.items(), *given.keywords.items()]:
                writes.put(m, receiver, just(Constant(field)), value.marked(new.marks))
            if new.rest.things:
                writes.put(m, receiver, (new.keys | PLAIN).marked(new.marks), new.rest)
            for thing, old in m.cells(receiver):
                m.store[thing] = old.but(order=old.order | new.order)
            return PLAIN
        case "total":
            return PLAIN.marked(heap.content(m, cell.held) | items.marks)
        case "elements":
            return m.make(items.as_list())
    return None


def _changing(
    m: Machine, thing: Thing, receiver: Value, cell: Cell, name: str, given: Arguments
) -> Value | None:
    result = PLAIN
    match name:
        case "append" | "appendleft" | "add" | "put":
            writes.add(m, receiver, Items(given.get(0)))
        case "insert":
            writes.add(m, receiver, Items(given.get(1), marks=given.get(0).marks))
        case "extend" | "extendleft" | "update" | "symmetric_difference_update":
            writes.add(m, receiver, combined(m, *given.operands))
        case "remove" | "discard":
            writes.remove(m, receiver, heap.content(m, given.get(0)))
        case "difference_update" | "intersection_update" | "clear" | "reverse" | "rotate":
            writes.remove(m, receiver, heap.members(m, join(given.operands)))
            return PLAIN
        case "pop" | "popleft":
            if cell.kind == "set" and m.chooses_pops:
                which: Marks = frozenset()
            elif m.is_cautious and heap.may_be_set(m, cell) and not given.operands:
                which = heap.set_order(m) | cell.order
            elif cell.kind == "set":
                which = m.origin("set.pop() takes an arbitrary element")
            else:
                which = cell.order | given.get(0).marks | writes.consumed(m, receiver)
            result = heap.iterate(m, receiver).each.marked(which)
            writes.remove(m, receiver, which)
        case "sort":
            items = ordering.sort(m, heap.iterate(m, receiver), given)
            writes.reorder(m, receiver, items.order, items.marks | origins_in(m.guard))
            return PLAIN
        case "fill":
            writes.put(m, receiver, PLAIN, given.get(0))
            return PLAIN
        case _:
            return None
    writes.note_change(m, thing)
    return result


def _reading(m: Machine, receiver: Value, name: str, given: Arguments) -> Value:
    first = given.get(0)
    match name:
        case _ if name in _SET_ALGEBRA:
            return m.make(combined(m, receiver, *given.operands).as_set())
        case "issubset" | "issuperset" | "isdisjoint":
            return PLAIN.marked(heap.members(m, receiver | first))
        case "count" | "__contains__":
            return PLAIN.marked(heap.members(m, receiver) | heap.content(m, first))
        case "__len__":
            return PLAIN.marked(heap.size(m, receiver))
        case "__getitem__":
            return heap.item(m, receiver, first)
        case "copy":
            return heap.copy(m, receiver)
        case "_replace":
            return objects.replaced(m, receiver, given)
        case "_asdict":
            return m.make(as_dict(m, receiver))
        case "join":
            return TEXT.marked(receiver.marks | heap.content(m, objects.iterate(m, first).one))
        case "format":
            return objects.text(m, given.everything).marked(receiver.marks)
        case "keys" | "items":
            return m.make(heap.iterate(m, receiver).as_list().but(kind="view"))
        case _ if name in sources.PATH_LISTINGS:
            marks = heap.content(m, receiver | given.everything)
            return m.make(Cell("list", PLAIN, marks=marks, order=sources.of_listing(m, name)))
    marks = heap.content(m, receiver | given.everything)
    return heap.unknown(m, marks) | (TEXT if receiver.may_be_text else NOTHING)


def as_dict(m: Machine, record: Value) -> Cell:
    result = Cell("dict", keys=TEXT, marks=record.marks)
    for _, cell in m.cells(record):
        names = dict[object, str](
            enumerate(static.field_names(cell.cls.target) if cell.cls else ())
        )
        fields = {names.get(key, key): value for key, value in cell.fields.items()}
        result |= Cell("dict", cell.rest, fields, marks=cell.marks)
    return result
