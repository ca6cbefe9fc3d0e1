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

_COPIERS = {"list", "dict", "set", "bytearray", "deque", "Counter", "array"}
_COPIERS |= {"copy", "deepcopy", "replace"}
_FREEZERS = _COPIERS | {"tuple", "frozenset", "bytes", "join", "map"}


class Block(NamedTuple):
    """A loop's body or a branch."""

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
    copies, parts = set(_copies_in(function)), _parts_in(function)
    helpers = {own.name: own for own in ast.walk(function) if isinstance(own, ast.FunctionDef)}
    givers = {name for name, own in helpers.items() if gives_step(own)}
    every = {own.lineno for own, _ in _outputs(function, copies, givers)}
    found = []

    def ends_by_state(loop: ast.While) -> bool:
        changed = copies | (parts.keys() & (_assigned_in(loop) | _updated_in(loop)))
        return bool(_feeding(_exit_tests(loop), loop, helpers) & changed)

    for head, body in _bodies(function, ends_by_state):
        block, lines = ast.Module(body, []), range(body[0].lineno, (body[-1].end_lineno or 0) + 1)
        # A step is of no interest if the function ends, or its loop does, right after it.
        is_loop = isinstance(head, (ast.For, ast.While))
        has_head = isinstance(head, ast.For) and head.lineno in lines
        followers = {head.lineno, lines.start} if is_loop else every
        outputs = _outputs(block, copies, givers)
        values = [own for at, own in outputs if has_head or reached(code, at.lineno) & followers]
        assigned = _assigned_in(block)
        counters = _assigned_in(head.target) if isinstance(head, ast.For) else set()
        if _may_change(block):
            shared = _feeding(values, block, helpers) & copies - assigned - counters
            found += [Block(lines, name, False, has_head) for name in sorted(shared)]
        labelled = _feeding([*filter(_has_label, values)], block, {}) - counters
        changed = labelled & (assigned | _updated_in(block))
        earlier = (name for name in sorted(changed & parts.keys()) if parts[name] < head.lineno)
        found += [Block(lines, name, True, has_head) for name in earlier]
    for own, step in _comprehensions(function):
        lines = range(own.lineno, span(own)[1] + 1)
        shared = _feeding([step], step, helpers) & copies - _assigned_in(own)
        found += [Block(lines, name, False, True) for name in sorted(shared) if _may_change(own)]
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


def _exit_tests(loop: ast.While) -> list[ast.expr]:
    branches = (own for own in within(loop) if isinstance(own, ast.If))
    leaving = (ast.Break, ast.Return)
    exits = (own for own in branches if any(isinstance(each, leaving) for each in within(own)))
    return [loop.test, *(own.test for own in exits)]


def _bodies(
    node: ast.AST, ends_by_state: Callable[[ast.While], bool]
) -> Iterator[tuple[ast.stmt, list[ast.stmt]]]:
    """A `while` that its own changes bring to an end means to build on them, and has none."""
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
        case ast.Call(ast.Name(name) | ast.Attribute(_, name), [*_, last]) if name in _FREEZERS:
            return getattr(last, "id", None) in copies or _freezes(last, copies)
    return False


def _has_label(step: ast.expr) -> bool:
    """A pair of other things may be anything, such as a point."""
    match step:
        case ast.Tuple([ast.Tuple([label, *_]) | label, _]):
            return isinstance(label, ast.JoinedStr) or type(getattr(label, "value", 0)) is str
    return is_step(step)


def _assignments(node: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    for each in within(node):
        match each:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                yield from zip(targets, values, strict=False)
            case ast.Assign([target, *_], value) | ast.AnnAssign(target, _, ast.expr() as value):
                yield target, value


def _copies_in(node: ast.AST) -> Iterator[str]:
    for target, value in _assignments(node):
        if isinstance(target, ast.Name) and _is_copy(value):
            yield target.id


def _is_copy(value: ast.expr) -> bool:
    match value:
        case ast.Call(ast.Name(name) | ast.Attribute(_, name), arguments):
            if name[:1].isupper() and any(map(_is_copy, arguments)):
                return True  # An object is made around a copy.
            return name in ("copy", "clone") or (name in _COPIERS and bool(arguments))
        case ast.List([ast.Starred()]) | ast.Dict([None]) | ast.Subscript(_, ast.Slice()):
            return True
    return isinstance(value, (ast.ListComp, ast.DictComp, ast.SetComp))


def _parts_in(function: Definition) -> dict[str, int]:
    """The parameters, and the variables that get a part of one, each with its first line."""
    parts = {own.arg: 0 for own in ast.walk(function.args) if isinstance(own, ast.arg)}
    for target, value in _assignments(function):
        whole = value
        while isinstance(whole, (ast.Attribute, ast.Subscript)):
            whole = whole.value
        is_part = whole is not value or isinstance(target, ast.Tuple)
        if is_part and getattr(whole, "id", None) in parts:
            parts = dict.fromkeys(_assigned_in(target), target.lineno) | parts
    return parts


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _assigned_in(node: ast.AST) -> set[str]:
    """`+=` may change a list in place, and so is no assignment here."""
    nodes = [node, *within(node)]
    updated = [each.target for each in nodes if isinstance(each, ast.AugAssign)]
    names = (each for each in nodes if isinstance(each, ast.Name) and each not in updated)
    return {each.id for each in names if isinstance(each.ctx, ast.Store)}


def _updated_in(node: ast.AST) -> set[str]:
    targets = (each.target for each in within(node) if isinstance(each, ast.AugAssign))
    return {each.id for each in targets if isinstance(each, ast.Name)}


def _feeding(
    values: list[ast.expr], block: ast.AST, helpers: dict[str, ast.FunctionDef]
) -> set[str]:
    """The variables that they are made from, also through assignments and inner functions."""
    names = set[str]().union(*map(_names, values))
    for target, value in reversed([*_assignments(block)]):
        if _assigned_in(target) & names:
            names |= _names(value)
    return names.union(*(_names(helpers[name]) for name in names & helpers.keys()))


def _may_change(block: ast.AST) -> bool:
    givers = [each for each, _ in given_in(block)]
    for each in within(block):
        match each:
            case ast.Subscript(ctx=ast.Store() | ast.Del()) | ast.Attribute(ctx=ast.Store()):
                return True
            case ast.AugAssign():
                return True
            case ast.Call(ast.Name(name) | ast.Attribute(_, name)) if each not in givers:
                if name not in _FREEZERS or (name == "set" and type(each.func) is ast.Attribute):
                    return True
    return False
