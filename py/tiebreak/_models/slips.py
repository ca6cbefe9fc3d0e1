"""Refuses slips of the pen that Python lets pass, and that would give a proof of another model."""

import ast
import dis
import functools
import inspect
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType

from .._native import Fail, Step, UsageError
from .bytecodes import codes_in, original, place
from .decompiler import tree_of
from .late_binding import advice_to_bind, value_of
from .states.guarded import within

_STEPS = {"Fail": Fail, "Step": Step}


def refuse_message(name: str, predicate: object) -> None:
    """A text that is written in a predicate, as in `n < 9 or "overflow"`, counts as true."""
    if type(predicate) is FunctionType and (text := _returned_text(original(predicate.__code__))):
        raise UsageError(
            f"the property {name!r} can return the text {text!r}, which Python counts as true: "
            "return True or False"
        )


@functools.lru_cache(maxsize=256)
def _returned_text(code: CodeType) -> str | None:
    steps = [*dis.get_instructions(code)]
    by_offset = {each.offset: each for each in steps}
    for each, after in zip(steps, [*steps[1:], steps[-1]], strict=True):
        while after.opname == "JUMP_FORWARD":
            after = by_offset[after.argval]
        is_text = each.opcode in dis.hasconst and type(each.argval) is str and each.argval
        if is_text and (each.opname == "RETURN_CONST" or after.opname == "RETURN_VALUE"):
            return str(each.argval)
    return None


def refuse_slips(functions: Iterable[FunctionType]) -> None:
    for function in functions:
        code = original(function.__code__)
        generators = _generators_of(function)
        for name, line in _dropped_calls(code) if generators else ():
            if name in generators:
                raise UsageError(
                    f"{place(code.co_filename, line)} calls the generator {name} and drops the "
                    f"result, so none of its code runs. Write `yield from {name}(...)`"
                )
        for name, line in _dropped_calls(code) if {*_STEPS} & {*code.co_names} else ():
            if name in _STEPS and (value_of(function, name) or _STEPS[name]) is _STEPS[name]:
                raise UsageError(
                    f"{place(code.co_filename, line)} makes a {name} and drops it: yield it"
                )
        for name, line in _late_lambdas(code):
            raise UsageError(
                f"the functions that a loop makes at {place(code.co_filename, line)} all see the "
                f"last value of {name}. {advice_to_bind(name)}"
            )


def _generators_of(function: FunctionType) -> set[str]:
    """The names by which it can call a generator function."""
    own, *inner = codes_in(original(function.__code__))
    values = {name: value_of(function, name) for name in (*own.co_names, *own.co_freevars)}
    codes = {name: each.__code__ for name, each in values.items() if type(each) is FunctionType}
    codes = {name: code for name, code in codes.items() if name not in own.co_varnames}
    codes |= {each.co_name: each for each in inner if each.co_name.isidentifier()}
    return {name for name, code in codes.items() if code.co_flags & inspect.CO_GENERATOR}


@functools.lru_cache(maxsize=1024)
def _dropped_calls(code: CodeType) -> list[tuple[str, int]]:
    """Each statement that only calls a name, such as `f` or `tb.Fail`, with its line."""
    found = []
    for node in ast.walk(tree_of(code)):
        match node:
            case ast.Expr(
                ast.Call(ast.Name(name) | ast.Attribute(ast.Name("tb" | "tiebreak"), name))
            ):
                found.append((name, node.lineno))
    return found


@functools.lru_cache(maxsize=1024)
def _late_lambdas(code: CodeType) -> list[tuple[str, int]]:
    """Each variable of a loop that is read by a lambda which outlives its turn, with the line."""
    inner = [*codes_in(code)][1:]
    has_closure = any(each.co_name == "<lambda>" and each.co_freevars for each in inner)
    found = []
    for targets, kept in _kept_by_loops(tree_of(code)) if has_closure else ():
        for function in _lambdas_in(kept):
            parameters = {own.arg for own in ast.walk(function.args) if isinstance(own, ast.arg)}
            free = _names([function.body], ast.Load) - _names([function.body], ast.Store)
            late = free & _names(targets, ast.Store) - parameters
            found += [(name, function.lineno) for name in sorted(late)]
    return found


def _kept_by_loops(source: ast.AST) -> Iterator[tuple[list[ast.expr], ast.expr]]:
    """A loop's targets, with what each turn adds to a collection that is used after the loop."""
    for node in ast.walk(source):
        match node:
            case ast.ListComp(kept, loops) | ast.DictComp(_, kept, loops):
                yield [own.target for own in loops], kept
            case ast.For(target):
                used = [own.id for own in ast.walk(node) if isinstance(own, ast.Name)]
                added = [*_additions(node)]
                if not any(isinstance(own, (ast.Break, ast.Return)) for own in within(node)):
                    names = [name for name, _ in added]
                    only_added = (
                        kept for own, kept in added if used.count(own) == names.count(own)
                    )
                    yield from (([target], kept) for kept in only_added)


def _additions(loop: ast.For) -> Iterator[tuple[str, ast.expr]]:
    for each in within(loop):
        match each:
            case ast.Call(ast.Attribute(ast.Name(name), "append"), [kept]):
                yield name, kept


def _lambdas_in(value: ast.expr) -> Iterator[ast.Lambda]:
    if isinstance(value, ast.Lambda):
        yield value
    for each in value.elts if isinstance(value, (ast.Tuple, ast.List)) else ():
        yield from _lambdas_in(each)


def _names(nodes: Iterable[ast.AST], use: type[ast.expr_context]) -> set[str]:
    names = (own for node in nodes for own in ast.walk(node) if isinstance(own, ast.Name))
    return {own.id for own in names if isinstance(own.ctx, use)}
