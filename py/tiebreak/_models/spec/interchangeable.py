"""Finds the sets of values that a spec treats alike."""

import ast
import contextlib
import dataclasses
import dis
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from types import FunctionType, ModuleType
from typing import Any

from ..decompiler import tree_of
from ..late_binding import value_of
from ..states.constants import is_library, reads_of_names, referents
from ..states.objects import ATOMS, objects_in
from ..states.symmetric import MAX_SYMMETRIC, Symmetric, member, parts_of

_TABLES = dict, list, tuple, set, frozenset
_DEEPEST = 6


def symmetric_sets(
    callbacks: object, declared: object, domains: Iterable[tuple[object, ...]]
) -> list[list[Symmetric]]:
    """A value that the code names, or that a constant singles out, is left out of its set."""
    reached = list(referents(callbacks))
    met = (each for each in (*reached, *objects_in(declared)) if type(each) is Symmetric)
    kinds = sorted({parts_of(each)[:2] for each in met})
    functions = [each for each in reached if type(each) is FunctionType] if kinds else []
    named = [value for function in functions for value in _named(function)]
    by_position = (value for function in functions for value in _read_by_position(function))
    singled = {each for each in (*named, *by_position) if type(each) is Symmetric}
    tables = [own for own in (*named, *domains) if isinstance(own, _TABLES) and _members(own)]
    sets: list[list[Symmetric]] = []
    for name, count in kinds:
        values = (member(name, count, index) for index in range(count))
        sets += _alike([each for each in values if each not in singled], tables)
    while sum(map(len, sets)) > MAX_SYMMETRIC:
        sets.pop()
    return sets


def _members(table: object) -> list[Symmetric]:
    return [each for each in objects_in(table) if type(each) is Symmetric]


def _alike(values: list[Symmetric], tables: list[Any]) -> list[list[Symmetric]]:
    """Two are alike if swapping them changes no table, as it would one of neighbours in a ring."""
    shapes, groups = [_shape(own, {}) for own in tables], list[list[Symmetric]]()
    for value in values:
        for group in groups:
            if shapes == [_shape(own, {value: group[0], group[0]: value}) for own in tables]:
                group.append(value)
                break
        else:
            groups.append([value])
    return [group for group in groups if len(group) > 1]


def _shape(value: Any, swap: dict[Symmetric, Symmetric], depth: int = _DEEPEST) -> Hashable:
    """What it holds, in no order. The search itself tests code that follows an order."""
    if type(value) is Symmetric:
        return swap.get(value, value)
    if type(value) in ATOMS or not depth:
        return value if type(value) in ATOMS else None
    if isinstance(value, dict):
        return frozenset(
            tuple(_shape(own, swap, depth - 1) for own in pair) for pair in value.items()
        )
    if isinstance(value, _TABLES):
        return frozenset(Counter(_shape(own, swap, depth - 1) for own in value).items())
    is_record = dataclasses.is_dataclass(value) and not isinstance(value, type)
    fields = [getattr(value, own.name) for own in dataclasses.fields(value)] if is_record else []
    return type(value), *(_shape(own, swap, depth - 1) for own in fields)


def _named(function: FunctionType) -> Iterator[object]:
    yield from (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):
            yield cell.cell_contents
    uses = reads_of_names(function.__code__)
    for use in uses:
        if use.opcode == dis.opmap["LOAD_GLOBAL"]:
            yield (value := function.__globals__.get(use.argval))
            if type(value) is ModuleType and not is_library(value):
                yield from (vars(value).get(own.argval) for own in uses)


def _read_by_position(function: FunctionType) -> Iterator[Symmetric]:
    """The members of each constant list that it indexes, as in `seats[seats.index(p) - 1]`."""
    if is_library(function):
        return
    for node in ast.walk(tree_of(function.__code__)):
        match node:
            case ast.Subscript(ast.Name(name)) | ast.Attribute(ast.Name(name), "index"):
                is_local = name in function.__code__.co_varnames
                if not is_local and type(table := value_of(function, name)) in (list, tuple):
                    yield from _members(table)
