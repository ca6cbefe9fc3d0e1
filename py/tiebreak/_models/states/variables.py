"""What a function's syntax says about its variables: which are copies, and what changes them."""

import ast
from collections.abc import Iterable, Iterator

from ..threads.matching import Definition
from .guarded import given_in, within

_COPIERS = {"list", "dict", "set", "bytearray", "deque", "Counter", "array"}
_COPIERS |= {"copy", "deepcopy", "replace"}
FREEZERS = _COPIERS | {"tuple", "frozenset", "bytes", "join", "map"}


def _assignments(node: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    for each in within(node):
        match each:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                yield from zip(targets, values, strict=False)
            case ast.Assign([target, *_], value) | ast.AnnAssign(target, _, ast.expr() as value):
                yield target, value


def copies_in(node: ast.AST, parts: Iterable[str]) -> Iterator[str]:
    """An object that is made from a part of the state counts as one."""
    for target, value in _assignments(node):
        is_made = isinstance(value, ast.Call) and getattr(value.func, "id", "")[:1].isupper()
        is_own = is_copy(value) or (is_made and not names_in(value).isdisjoint(parts))
        if isinstance(target, ast.Name) and is_own:
            yield target.id


def is_copy(value: ast.expr) -> bool:
    match value:
        case ast.Call(ast.Name(name) | ast.Attribute(_, name), arguments):
            return name in ("copy", "clone") or (name in _COPIERS and bool(arguments))
        case ast.List([ast.Starred()]) | ast.Dict([None]) | ast.Subscript(_, ast.Slice()):
            return True
    return isinstance(value, (ast.ListComp, ast.DictComp, ast.SetComp))


def parts_in(function: Definition) -> dict[str, int]:
    """The parameters, and the variables that get a part of one, each with its first line."""
    parts = {own.arg: 0 for own in ast.walk(function.args) if isinstance(own, ast.arg)}
    for target, value in _assignments(function):
        whole = value
        while isinstance(whole, (ast.Attribute, ast.Subscript)):
            whole = whole.value
        is_part = whole is not value or isinstance(target, ast.Tuple)
        if is_part and getattr(whole, "id", None) in parts:
            parts = dict.fromkeys(assigned_in(target), target.lineno) | parts
    return parts


def names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def assigned_in(node: ast.AST) -> set[str]:
    """`+=` may change a list in place, and so is no assignment here."""
    nodes = [node, *within(node)]
    updated = [each.target for each in nodes if isinstance(each, ast.AugAssign)]
    names = (each for each in nodes if isinstance(each, ast.Name) and each not in updated)
    return {each.id for each in names if isinstance(each.ctx, ast.Store)}


def updated_in(node: ast.AST) -> set[str]:
    targets = (each.target for each in within(node) if isinstance(each, ast.AugAssign))
    return {each.id for each in targets if isinstance(each, ast.Name)}


def feeding(
    values: list[ast.expr], block: ast.AST, helpers: dict[str, ast.FunctionDef]
) -> set[str]:
    """The variables that they are made from, also through assignments and inner functions."""
    names = set[str]().union(*map(names_in, values))
    for target, value in reversed([*_assignments(block)]):
        if assigned_in(target) & names:
            names |= names_in(value)
    return names.union(*(names_in(helpers[name]) for name in names & helpers.keys()))


def may_change(block: ast.AST) -> bool:
    givers = [each for each, _ in given_in(block)]
    for each in within(block):
        match each:
            case ast.Subscript(ctx=ast.Store() | ast.Del()) | ast.Attribute(ctx=ast.Store()):
                return True
            case ast.AugAssign():
                return True
            case ast.Call(ast.Name(name) | ast.Attribute(_, name)) if each not in givers:
                if name not in FREEZERS or (name == "set" and type(each.func) is ast.Attribute):
                    return True
    return False
