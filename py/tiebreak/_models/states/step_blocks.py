"""Finds the blocks of a function that make a step from a variable which later steps use too."""

import ast
import functools
from collections.abc import Callable, Iterator
from types import CodeType
from typing import NamedTuple

from ..bytecodes import codes_in
from ..decompiler import tree_of
from ..decompiler.nesting import span
from ..threads.matching import Definition
from .flow import instructions, reached
from .guarded import given_in, gives_step, is_step, within
from .variables import (
    FREEZERS,
    assigned_in,
    copies_in,
    feeding,
    is_copy,
    may_change,
    names_in,
    parts_in,
    updated_in,
)


class Block(NamedTuple):
    """A loop's body, a branch, or a run of statements that ends in a step."""

    lines: range
    variable: str
    assigns: bool
    """Whether it assigns to a part of the state, and does not change a copy in place."""
    has_head: bool
    """Whether its loop's head is among its lines, so that a turn ends without leaving them."""


@functools.lru_cache(maxsize=1024)
def blocks_in(code: CodeType) -> list[Block]:
    """The outermost come first."""
    if code.co_name == "<lambda>" or not any(map(_may_give_steps, codes_in(code))):
        return []
    function = tree_of(code)
    parts = parts_in(function)
    copies = set(copies_in(function, parts))
    helpers = {own.name: own for own in ast.walk(function) if isinstance(own, ast.FunctionDef)}
    givers = {name for name, own in helpers.items() if gives_step(own)}
    every = {own.lineno for own, _ in _outputs(function, copies, givers)}
    found = []

    def ends_by_state(loop: ast.While) -> bool:
        changed = copies | (parts.keys() & (assigned_in(loop) | updated_in(loop)))
        tests = [_without_bound(own, updated_in(loop)) for own in _exit_tests(loop)]
        return bool(feeding(tests, loop, helpers) & changed)

    for head, body in _bodies(function, ends_by_state):
        block, lines = ast.Module(body, []), range(body[0].lineno, (body[-1].end_lineno or 0) + 1)
        # A step is of no interest if the function ends, or its loop does, right after it.
        is_loop = isinstance(head, (ast.For, ast.While))
        has_head = isinstance(head, ast.For) and head.lineno in lines
        followers = {head.lineno, lines.start} if is_loop else every
        outputs = _outputs(block, copies, givers)
        values = [own for at, own in outputs if has_head or reached(code, at.lineno) & followers]
        assigned = assigned_in(block)
        counters = assigned_in(head.target) if isinstance(head, ast.For) else set()
        if may_change(block):
            shared = feeding(values, block, helpers) & copies - assigned - counters
            found += [Block(lines, name, False, has_head) for name in sorted(shared)]
        labelled = feeding([*filter(_has_label, values)], block, {}) - counters
        changed = labelled & (assigned | updated_in(block))
        earlier = (name for name in sorted(changed & parts.keys()) if parts[name] < head.lineno)
        found += [Block(lines, name, True, has_head) for name in earlier]
    for own, step in _comprehensions(function):
        lines = range(own.lineno, span(own)[1] + 1)
        shared = feeding([step], step, helpers) & copies - assigned_in(own)
        found += [Block(lines, name, False, True) for name in sorted(shared) if may_change(own)]
    return found


def _may_give_steps(code: CodeType) -> bool:
    """Spares most helpers the making of their tree."""
    giving = "LIST_APPEND", "BUILD_LIST", "BUILD_MAP", "YIELD_VALUE", "YIELD_FROM"
    return "append" in code.co_names or any(own.opname in giving for own, _ in instructions(code))


def _comprehensions(function: Definition) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Those that give steps, each with its step. A turn of an inner one would look like theirs."""
    for own in within(function):
        if isinstance(own, (ast.ListComp, ast.GeneratorExp)) and is_step(own.elt):
            inner = (ast.ListComp, ast.SetComp, ast.DictComp)
            if not any(isinstance(each, inner) for each in within(own)):
                yield own, own.elt


def _without_bound(test: ast.expr, counters: set[str]) -> ast.expr:
    """Of `i < len(after)`, only the counter."""
    calls = [own for own in ast.walk(test) if isinstance(own, ast.Call)]
    is_length = calls and all(getattr(own.func, "id", "") == "len" for own in calls)
    rest = names_in(test) - names_in(calls[0]) if is_length else set()
    return ast.Name(min(rest), ast.Load()) if len(rest) == 1 and rest <= counters else test


def _exit_tests(loop: ast.While) -> list[ast.expr]:
    branches = (own for own in within(loop) if isinstance(own, ast.If))
    leaving = (ast.Break, ast.Return)
    exits = (own for own in branches if any(isinstance(each, leaving) for each in within(own)))
    return [loop.test, *(own.test for own in exits)]


def _bodies(
    node: ast.AST, ends_by_state: Callable[[ast.While], bool]
) -> Iterator[tuple[ast.stmt, list[ast.stmt]]]:
    """A `while` that its own changes bring to an end means to build on them, and has none."""
    for body in getattr(node, "body", []), getattr(node, "orelse", []):
        yield from ((own[0], own) for own in _runs_in(body))
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.While) and ends_by_state(child):
            continue
        if isinstance(child, (ast.For, ast.While, ast.If)) and child.body:
            yield child, child.body
        if isinstance(child, ast.If) and child.orelse:
            yield child, child.orelse
        if isinstance(child, ast.Match):
            yield from ((child, case.body) for case in child.cases)
        if not isinstance(child, (ast.FunctionDef, ast.ClassDef, ast.expr)):
            yield from _bodies(child, ends_by_state)


def _runs_in(body: list[ast.stmt]) -> list[list[ast.stmt]]:
    """In straight code, each step with the assignments just before it, if several steps have some.

    There are none if one assignment could undo another. One with a call, such as `m = queue.pop()`,
    is likely to be meant for all later steps. A `yield from` is a run by itself.
    """
    runs, pending, targets = list[list[ast.stmt]](), list[ast.stmt](), list[str]()
    for statement in body:
        match statement:
            case ast.Assign([ast.Name() | ast.Subscript() as target], value) | ast.AugAssign(
                target, _, value
            ) if not (is_copy(value) or _has_call(value)):
                pending.append(statement)
                targets.append(ast.dump(target))
            case ast.Expr(ast.YieldFrom(ast.Call())):
                runs.append([statement])
                pending = []
            case ast.Expr() if gives_step(statement) and pending:
                runs.append([*pending, statement])
                pending = []
            case _:
                pending = []
    return runs if len(runs) > 1 and len(set(targets)) == len(targets) else []


def _has_call(value: ast.expr) -> bool:
    return any(isinstance(own, ast.Call) for own in ast.walk(value))


def _outputs(
    node: ast.AST, copies: set[str], givers: set[str]
) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Where it gives a step, or a whole copy for its caller to label, and what it gives.

    `givers` are the inner functions that add a step to a list.
    """
    for each, value in given_in(node):
        if is_step(value) or _freezes(value, copies):
            yield each, value
    for own in within(node):
        match own:
            case ast.YieldFrom(value):
                yield own, value
            case ast.Assign([ast.Subscript(ast.Name(name)) as label], value) if name not in copies:
                yield from [(label, value)] if _freezes(value, copies) else ()
            case ast.Expr(ast.Call(ast.Name(name)) as call) if name in givers:
                yield call, call


def _freezes(value: ast.expr, copies: set[str]) -> bool:
    match value:
        case ast.Subscript(ast.Name(name), ast.Slice(None, None)):
            return name in copies
        case ast.Call(ast.Attribute(ast.Name(name), "copy"), []):
            return name in copies
        case ast.Call(ast.Name(name) | ast.Attribute(_, name), [*_, last]) if name in FREEZERS:
            return getattr(last, "id", None) in copies or _freezes(last, copies)
    return False


def _has_label(step: ast.expr) -> bool:
    """A pair of other things may be anything, such as a point."""
    match step:
        case ast.Tuple([ast.Tuple([label, *_]) | label, _]):
            return _is_text(label)
    return is_step(step)


def _is_text(value: ast.expr) -> bool:
    match value:
        case ast.JoinedStr() | ast.Constant(str()):
            return True
        case ast.Call(ast.Name("str") | ast.Attribute(_, "format")):
            return True
        case ast.BinOp(first) | ast.BoolOp(_, [first, *_]):
            return _is_text(first)
    return False
