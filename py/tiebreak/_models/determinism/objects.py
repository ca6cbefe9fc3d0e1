"""Attributes, special methods and new instances of the user's classes."""

import dataclasses
import functools
from collections.abc import Hashable
from types import FunctionType, ModuleType
from typing import Any

from ..._core.package import is_library_file
from . import heap, live, static
from .heap import Items
from .machine import Machine
from .static import ABSENT, is_a
from .values import (
    NONE,
    NOTHING,
    PLAIN,
    Arguments,
    Cell,
    Library,
    Live,
    Method,
    Partial,
    Super,
    Thing,
    Value,
    join,
    just,
)


def attribute(m: Machine, owner: Value, name: str) -> Value:
    found = (
        _attribute(m, each, name).marked(m.drift.get((each, name), NONE)) for each in owner.things
    )
    return join(found).marked(owner.marks)


def _attribute(m: Machine, thing: Thing, name: str) -> Value:
    match thing:
        case Library():
            return just(Library(f"{thing.name}.{name}"))
        case Super(instance, after):
            classes = [cell.cls for _, cell in m.cells(instance) if cell.cls] or [after]
            members = (static.member(each.target, name, after.target) for each in classes)
            return join(_bound(m, each, instance, after) or PLAIN for each in members)
        case Live(target) if is_a(target, ModuleType):
            inside = static.attributes(target)
            if name in inside:
                return m.world.value(inside[name])
            return live.library(inside.get("__name__"), name)
        case Live(target) if is_a(target, type):
            return _bound(m, static.member(target, name), None, thing) or just(Method(thing, name))
        case Live(target) if type(target) is FunctionType:
            return m.world.value(static.attributes(target).get(name))
    cell = m.cell(thing)
    if cell is None:
        return just(Method(thing, name))
    if cell.cls and name in (names := static.field_names(cell.cls.target)):
        return heap.part(m, thing, cell, names.index(name))
    if cell.kind == "record" and name in cell.fields:
        return heap.part(m, thing, cell, name)
    if cell.cls:
        if name == "__class__":
            return just(cell.cls)
        if found := _bound(m, static.member(cell.cls.target, name), just(thing), cell.cls):
            return found
    method = just(Method(thing, name))
    return (
        method | heap.part(m, thing, cell, name) if cell.kind in ("record", "unknown") else method
    )


def _is_users(member: object) -> bool:
    """The methods that `dataclass` and `namedtuple` generate are not."""
    if type(member) is not FunctionType:
        return False
    file = member.__code__.co_filename
    return not is_library_file(file) and file != "<string>"


def _bound(m: Machine, member: Any, instance: Value | None, cls: Live) -> Value | None:
    """A member of a class, as seen from the class or an instance. None unless it is the user's."""
    if member is ABSENT:
        return None
    if type(member) is staticmethod:
        return m.world.value(member.__func__)
    if type(member) is classmethod:
        own = _is_users(member.__func__)
        return just(Partial(m.world.value(member.__func__), (just(cls),))) if own else None
    if type(member) is property or type(member) is functools.cached_property:
        getter = member.fget if isinstance(member, property) else member.func
        return m.call(m.world.value(getter), Arguments([instance])) if instance else PLAIN
    value = m.world.value(member)
    if static.member(type(member), "__get__") is ABSENT:
        return value
    if not any(isinstance(each, Live) and _is_users(each.target) for each in value.things):
        return None
    return just(Partial(value, (instance,))) if instance else value


def special(m: Machine, value: Value, name: str, *arguments: Value) -> Value:
    """Calls a special method, if the user has defined it."""
    result = NOTHING
    for thing, cell in m.cells(value):
        method = cell.cls and static.member(cell.cls.target, name)
        if cell.cls and (bound := _bound(m, method, just(thing), cell.cls)) and method is not None:
            result |= m.call(bound, Arguments(list(arguments))).marked(value.marks)
    return result


def iterate(m: Machine, value: Value) -> Items:
    own = special(m, value, "__iter__")
    source = own if own.things else value
    step = special(m, source, "__next__")
    return Items(step, marks=step.marks) if step.things else heap.iterate(m, source)


def text(m: Machine, value: Value) -> Value:
    own = special(m, value, "__str__")
    own = own if own.things else special(m, value, "__repr__")
    return heap.text(m, own if own.things else value)


def instantiate(m: Machine, cls: Live, arguments: Arguments) -> Value:
    spread = arguments.spread.marked(arguments.spread_order)
    given = dataclasses.replace(arguments, spread=spread)
    if names := static.field_names(cls.target):
        defaults = m.world.value(static.member(cls.target, "_field_defaults"))
        fallback = {key: each for _, cell in m.cells(defaults) for key, each in cell.fields.items()}
        values = (
            given.get(at, name) | fallback.get(name, NOTHING) for at, name in enumerate(names)
        )
        return m.make(Cell("list", fields=dict(enumerate(values)), length=len(names), cls=cls))
    initializer = static.member(cls.target, "__init__")
    declared = static.member(cls.target, "__dataclass_fields__")
    if type(declared) is dict and not _is_users(initializer):
        instance = m.make(Cell("record", fields=_dataclass_fields(m, declared, given), cls=cls))
        special(m, instance, "__post_init__")
        return instance
    bases = static.bases(cls.target)
    if any(base is set or base is frozenset for base in bases):
        return m.make(iterate(m, arguments.get(0)).as_set().but(cls=cls))
    instance = m.make(Cell("record", cls=cls))
    if bound := _bound(m, initializer, instance, cls):
        m.call(bound, arguments)
        return instance
    return m.make(Cell("unknown", cls=cls)).marked(heap.content(m, arguments.everything))


def _dataclass_fields(
    m: Machine, declared: dict[str, Any], given: Arguments
) -> dict[Hashable, Value]:
    fields: dict[Hashable, Value] = {}
    position = 0
    for name, each in declared.items():
        if type(each) is not dataclasses.Field or each._field_type.name == "_FIELD_CLASSVAR":  # type: ignore[attr-defined]
            continue
        is_positional = each.init and each.kw_only is not True
        value = given.get(position if is_positional else len(given.positional), name)
        position += is_positional
        if not value.things and each.default_factory is not dataclasses.MISSING:
            made = m.call(m.world.value(each.default_factory), Arguments([]))
            value = heap.copy(m, made, path=(name,))
        elif not value.things and each.default is not dataclasses.MISSING:
            value = m.world.value(each.default)
        fields[name] = value
    return fields


def replaced(m: Machine, original: Value, arguments: Arguments) -> Value:
    """For `_replace` and `dataclasses.replace`."""
    result = heap.copy(m, original)
    for thing, cell in m.cells(result):
        names = static.field_names(cell.cls.target) if cell.cls else ()
        changes: dict[Hashable, Value] = {
            names.index(name) if name in names else name: value
            for name, value in arguments.keywords.items()
        }
        m.store[thing] = cell.but(
            fields={**cell.fields, **changes}, rest=cell.rest | arguments.spread
        )
    if not m.cells(result):
        return heap.unknown(m, heap.content(m, arguments.everything | original))
    return result
