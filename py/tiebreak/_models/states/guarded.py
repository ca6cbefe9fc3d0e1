"""Finds the parts of a function that exist to give steps, but may give none."""

import ast
import functools
from collections.abc import Iterator
from types import CodeType
from typing import NamedTuple

from ..decompiler import tree_of

_FUNCTIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda


class Guarded(NamedTuple):
    """Ranges of lines."""

    branches: tuple[range, ...] = ()
    """Each `if` that has a step in it, with its test."""
    body: tuple[range, ...] = ()
    """The whole function, if it has a step."""


@functools.lru_cache(maxsize=1024)
def guarded_in(code: CodeType) -> Guarded:
    function = tree_of(code)
    if not (isinstance(function, ast.FunctionDef) and gives_step(function)):
        return Guarded()
    branches = (own for own in within(function) if isinstance(own, ast.If) and gives_step(own))
    return Guarded(tuple(map(_lines, branches)), (_lines(function),))


def _lines(node: ast.stmt) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def within(node: ast.AST) -> Iterator[ast.AST]:
    """All that it has, in the order of the source, apart from other functions."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, _FUNCTIONS):
            yield child
            yield from within(child)


def given_in(node: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Each expression that yields a value or adds one to a list, with that value."""
    for each in within(node):
        match each:
            case ast.Yield(ast.expr() as value):
                yield each, value
            case ast.Call(ast.Attribute(ast.Name(), "append"), [value]):
                yield each, value
            case ast.Call(ast.Attribute(ast.Name(), "extend"), [ast.List(values)]):
                yield from ((each, value) for value in values)
            case ast.AugAssign(ast.Name() as name, _, ast.List(values)):
                yield from ((name, value) for value in values)


def gives_step(node: ast.AST) -> bool:
    return any(is_step(value) for _, value in given_in(node))


def is_step(node: ast.AST) -> bool:
    match node:
        case ast.Tuple([_, _]) | ast.Call(ast.Name("Step") | ast.Attribute(_, "Step")):
            return True
    return False
