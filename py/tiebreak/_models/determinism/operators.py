"""Operators, comparisons and slices."""

import ast
from typing import Any

from . import heap, objects
from .heap import Items
from .machine import Machine
from .values import NOTHING, PLAIN, TEXT, Cell, Marks, Value

_SET_OPERATORS = ast.BitOr, ast.BitAnd, ast.BitXor, ast.Sub
_METHODS = {
    "Mult": "mul",
    "Div": "truediv",
    "MatMult": "matmul",
    "NotEq": "ne",
    "LtE": "le",
    "GtE": "ge",
}


def _overloaded(m: Machine, op: ast.AST, left: Value, right: Value) -> Value:
    name = _METHODS.get(type(op).__name__, type(op).__name__.removeprefix("Bit").lower())
    return objects.special(m, left, f"__{name}__", right)


def combined(m: Machine, *values: Value) -> Items:
    items = Items()
    for value in values:
        items |= objects.iterate(m, value)
    return items


def merged(m: Machine, *values: Value) -> Cell:
    """A dict of the entries of mappings or of sequences of pairs."""
    result = Cell("dict")
    for value in values:
        result = result.but(marks=result.marks | value.marks)
        for thing in value.things:
            cell = m.cell(thing)
            if cell and cell.kind == "dict":
                result |= cell
            else:
                items = objects.iterate(m, Value(frozenset([thing])))
                key, held = heap.unpack(m, items.each, 2)
                result |= Cell("dict", held, keys=key, marks=items.marks, order=items.order)
    return result


def binary(m: Machine, op: ast.operator, left: Value, right: Value) -> Value:
    if (own := _overloaded(m, op, left, right)).things:
        return own
    kinds, result = heap.kinds(m, left | right), NOTHING
    if isinstance(op, ast.Mod) and left.may_be_text:
        return heap.text(m, left | right)
    if isinstance(op, _SET_OPERATORS) and kinds & {"set", "view"}:
        items = combined(m, left, right)
        # An item of a mixed collection may be a number as well as a set.
        result = m.make(items.as_set()) | (PLAIN if PLAIN.things <= left.things else NOTHING)
    elif "dict" in kinds and isinstance(op, (*_SET_OPERATORS, ast.Add)):
        result = m.make(merged(m, left, right))
    elif "list" in kinds and isinstance(op, (ast.Add, ast.Mult)):
        lists = [
            Value(
                frozenset(thing for thing, cell in m.cells(each) if cell.kind != "set"), each.marks
            )
            for each in (left, right)
        ]
        result = m.make(combined(m, *lists).as_list())
    if result.things:
        return result
    marks = heap.content(m, left | right)
    if "unknown" in kinds:
        return heap.unknown(m, marks)
    return (TEXT if left.may_be_text and isinstance(op, (ast.Add, ast.Mult)) else PLAIN).marked(
        marks
    )


def compare(m: Machine, op: ast.cmpop, left: Value, right: Value) -> Marks:
    if isinstance(op, (ast.Is, ast.IsNot)):
        return left.marks | right.marks
    if isinstance(op, (ast.In, ast.NotIn)):
        own = objects.special(m, right, "__contains__", left)
        return own.marks | heap.content(m, left) | heap.members(m, right)
    if "view" in heap.kinds(m, left | right):
        return heap.members(m, left | right)
    return _overloaded(m, op, left, right).marks | heap.content(m, left | right)


def sliced(m: Machine, value: Value, bounds: list[Value]) -> Value:
    marks = value.marks.union(*(each.marks for each in bounds))
    known: list[Any] = [each.constant.value for each in bounds if each.constant]
    is_whole = known[:2] == [None, None] and known[2:] in ([None], [1], [-1])
    is_exact = len(known) == 3 and all(each is None or type(each) is int for each in known)
    result, whole = NOTHING, None
    for thing in value.things:
        cell = m.cell(thing)
        if cell is None or cell.kind != "list":
            result |= Value(frozenset([thing])) if cell else TEXT if value.may_be_text else PLAIN
            continue
        if is_exact and cell.length is not None and known[2] != 0:
            chosen = range(cell.length)[slice(*known)]
            fields = {new: cell.fields.get(old, NOTHING) for new, old in enumerate(chosen)}
            cell = cell.but(fields=fields, length=len(chosen))
        else:
            cell = cell.shuffled()
        cell = cell.but(cls=None, marks=cell.marks if is_whole else cell.marks | cell.order)
        whole = whole | cell if whole else cell
    return (result | (m.make(whole) if whole else NOTHING)).marked(marks)
