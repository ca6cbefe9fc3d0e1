"""Finds the parts of a function's source that exist to give steps, but may give none."""

import ast
import functools
import linecache
from collections.abc import Iterator
from types import CodeType
from typing import NamedTuple

_FUNCTIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda


class Guarded(NamedTuple):
    """Ranges of lines."""

    branches: tuple[range, ...] = ()
    """Each `if` that has a step in it, with its test."""
    body: tuple[range, ...] = ()
    """The whole function, if it has a step."""


@functools.lru_cache(maxsize=1024)
def guarded_in(code: CodeType) -> Guarded:
    text = "".join(linecache.getlines(code.co_filename))
    function = _functions_in(text).get((code.co_name, code.co_firstlineno))
    if function is None or not _gives_step(function):
        return Guarded()
    branches = (own for own in _within(function) if isinstance(own, ast.If) and _gives_step(own))
    return Guarded(tuple(map(_lines, branches)), (_lines(function),))


@functools.lru_cache(maxsize=16)
def _functions_in(text: str) -> dict[tuple[str, int], ast.FunctionDef]:
    try:
        nodes = ast.walk(ast.parse(text))
    except (SyntaxError, ValueError):
        return {}
    functions = (own for own in nodes if isinstance(own, ast.FunctionDef))
    return {
        (own.name, min([own.lineno, *(each.lineno for each in own.decorator_list)])): own
        for own in functions
    }


def _lines(node: ast.stmt) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def _within(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, _FUNCTIONS):
            yield child
            yield from _within(child)


def _gives_step(node: ast.AST) -> bool:
    for each in _within(node):
        match each:
            case ast.Yield(value) | ast.Call(ast.Attribute(ast.Name(), "append"), [value]):
                if _is_step(value):
                    return True
    return False


def _is_step(node: ast.AST | None) -> bool:
    match node:
        case ast.Tuple([_, _]) | ast.Call(ast.Name("Step") | ast.Attribute(_, "Step")):
            return True
    return False
