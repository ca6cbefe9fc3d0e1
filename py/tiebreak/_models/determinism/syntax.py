"""Facts that the syntax tree alone gives: scopes, exits, and updates that are blind to order."""

import ast
import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..threads.matching import Definition

_SCOPES = ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef
_COMMUTING: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "+",
    ast.Mult: "*",
    ast.BitOr: "|",
    ast.BitAnd: "&",
    ast.BitXor: "^",
    ast.And: "&",
    ast.Or: "|",
}
_FOLDS = {"min", "max", "gcd", "lcm", "union", "intersection", "difference"}


@dataclass(frozen=True)
class Names:
    function: str = "callback"
    local: frozenset[str] = frozenset()
    declared_global: frozenset[str] = frozenset()
    is_generator: bool = False


def within(nodes: Iterable[ast.AST], *closed: type) -> Iterator[ast.AST]:
    """The nodes of one scope, without the insides of those of the given types."""
    pending = list(nodes)
    while pending:
        yield (node := pending.pop())
        if isinstance(node, ast.comprehension):
            pending += [node.iter, *node.ifs]
        elif not isinstance(node, _SCOPES + closed):
            pending += ast.iter_child_nodes(node)


def bound_by(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name, ctx=ast.Store()):
            return name
        case ast.alias():
            return node.asname or node.name.partition(".")[0]
        case ast.MatchMapping():
            return node.rest
    return getattr(node, "name", None)


def body_of(node: Definition) -> list[ast.stmt]:
    body = node.body
    return body if isinstance(body, list) else [ast.copy_location(ast.Return(body), body)]


@functools.lru_cache(maxsize=1024)
def names_of(function: Definition) -> Names:
    nodes = list(within(body_of(function)))
    outer = {name for each in nodes if isinstance(each, ast.Nonlocal) for name in each.names}
    declared = {name for each in nodes if isinstance(each, ast.Global) for name in each.names}
    local = {name for each in nodes if (name := bound_by(each))}
    local |= {each.arg for each in within([function.args]) if isinstance(each, ast.arg)}
    return Names(
        getattr(function, "name", "<lambda>"),
        frozenset(local - outer - declared),
        frozenset(declared),
        any(isinstance(each, (ast.Yield, ast.YieldFrom)) for each in nodes),
    )


def _same(first: ast.AST, second: ast.AST) -> bool:
    return type(first) is type(second) and ast.unparse(first) == ast.unparse(second)


def rereads(target: ast.expr, value: ast.expr) -> bool:
    """Whether the value is computed from what the target held."""
    for node in ast.walk(value):
        match node, target:
            case ast.Call(ast.Attribute(owner, "get"), [key, *_]), ast.Subscript(base, index):
                if _same(owner, base) and _same(key, index):
                    return True
        if _same(node, target):
            return True
    return False


def _fold(target: ast.expr, value: ast.expr) -> str | None:
    """The operation, if the value is the target combined with something else in a commuting way."""
    operands: list[ast.expr]
    match value:
        case ast.BinOp(left, op, right) if type(op) in _COMMUTING:
            how, operands = _COMMUTING[type(op)], [left, right]
            if isinstance(op, ast.Sub) and rereads(target, right):
                return None
        case ast.BoolOp(op, operands):
            how = _COMMUTING[type(op)]
        case ast.Call(ast.Name(how), operands) if how in _FOLDS:
            pass
        case ast.Call(ast.Attribute(owner, how), others) if how in _FOLDS:
            operands = [owner, *others]
        case ast.Tuple(items) | ast.List(items) | ast.Set(items):
            how, operands = "+", [each.value for each in items if isinstance(each, ast.Starred)]
        case ast.IfExp(test, new, old) if _same(old, target):
            return "extreme" if _compares(test, target, new) else _fold(target, new)
        case ast.IfExp(test, old, new) if _same(old, target):
            return "extreme" if _compares(test, target, new) else _fold(target, new)
        case _:
            return None
    own = [each for each in operands if rereads(target, each)]
    return (
        how if len(own) == 1 and (_same(own[0], target) or _fold(target, own[0]) == how) else None
    )


def _compares(test: ast.expr, target: ast.expr, value: ast.expr) -> bool:
    for node in ast.walk(test):
        match node:
            case ast.Compare(left, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE()], [right]):
                pairs = (left, right), (right, left)
                if any(_same(old, target) and _same(new, value) for old, new in pairs):
                    return True
    return False


@dataclass(frozen=True)
class Body:
    """What a loop does."""

    assigned: dict[str, set[str]]
    """The different ways in which each name is set."""
    accumulated: dict[str, str]
    """The names that only gather, each with its one operation."""
    stops_early: bool
    returns_differ: bool


@functools.lru_cache(maxsize=1024)
def loop_body(loop: ast.For) -> Body:
    nodes = list(within([loop.target, *loop.body]))
    ways: dict[ast.AST, str] = {}
    folds: dict[ast.AST, str | None] = {}
    for node in nodes:
        match node:
            case ast.AugAssign(target, op, value) if not rereads(target, value):
                folds[target] = _COMMUTING.get(type(op))
            case ast.Assign([target], value):
                ways[target] = ast.dump(value)
                folds.setdefault(target, _fold(target, value))
            case ast.If(test, body):
                for each in body:
                    if isinstance(each, ast.Assign) and _compares(
                        test, each.targets[0], each.value
                    ):
                        folds[each.targets[0]] = "extreme"
    assigned: dict[str, set[str]] = {}
    operations: dict[str, set[str | None]] = {}
    for node in nodes:
        if name := bound_by(node):
            assigned.setdefault(name, set()).add(ways.get(node, str(id(node))))
            operations.setdefault(name, set()).add(folds.get(node))
    returns = {ast.dump(each) for each in nodes if isinstance(each, ast.Return)}
    breaks = any(isinstance(each, ast.Break) for each in within(loop.body, ast.For, ast.While))
    return Body(
        assigned,
        {name: how for name, (how, *others) in operations.items() if how and not others},
        stops_early=breaks or bool(returns),
        returns_differ=len(returns) + breaks > 1,
    )


def keeps_apart(key: Definition) -> bool:
    """Whether a sort key holds the element itself, so that no two elements tie."""
    parameters = [each.arg for each in key.args.posonlyargs + key.args.args]

    def holds(node: ast.expr | None) -> bool:
        match node:
            case ast.Name(name):
                return name in parameters[:1]
            case ast.Tuple(items) | ast.List(items):
                return any(map(holds, items))
            case ast.UnaryOp(ast.USub(), inner) | ast.Starred(inner):
                return holds(inner)
            case ast.Call(ast.Name("str" | "repr" | "tuple" | "sorted" | "astuple"), [inner]):
                return holds(inner)
        return False

    return all(holds(each.value) for each in within(body_of(key)) if isinstance(each, ast.Return))
