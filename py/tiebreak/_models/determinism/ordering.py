"""Sorting, which fixes an order unless its key can tie."""

from types import FunctionType

from . import heap
from .heap import Items
from .machine import Closure, Machine
from .syntax import keeps_apart
from .values import NONE, NOTHING, Arguments, Constant, Library, Live, Thing, origins_in


def _never_ties(m: Machine, key: Thing) -> bool:
    match key:
        case Constant(None) | Library("str" | "repr" | "tuple" | "sorted" | "dataclasses.astuple"):
            return True
        case Closure(node):
            return keeps_apart(node)
        case Live(function) if type(function) is FunctionType:
            found = m.texts.find(function)
            return not isinstance(found, str) and keeps_apart(found[1])
    return False


def sort(m: Machine, items: Items, arguments: Arguments) -> Items:
    key = arguments.keywords.get("key", NOTHING)
    order = NONE if all(_never_ties(m, each) for each in key.things) else items.order
    if key.things and key.constant is None:
        order |= origins_in(heap.content(m, m.call(key, Arguments([items.each]))))
    order |= origins_in(arguments.keywords.get("reverse", NOTHING).marks)
    return items._replace(order=order)
