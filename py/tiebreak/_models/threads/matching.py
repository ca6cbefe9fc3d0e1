"""Tells which definition in a file a code object was compiled from."""

import __future__

import ast
import bisect
import contextlib
import dis
import functools
import linecache
import warnings
from types import CodeType
from typing import NamedTuple, TypeAlias

from ..bytecodes import JUMPS, original
from .values import Refusal

Definition: TypeAlias = ast.FunctionDef | ast.Lambda

_OPERATIONS = ("BINARY_", "INPLACE_", "UNARY_", "COMPARE_OP", "CONTAINS_OP", "IS_OP", "BUILD_")


class Found(NamedTuple):
    node: Definition
    enclosing: tuple[ast.AST, ...]
    """The functions and classes around it, outermost first."""


def _mangle(node: ast.AST, owner: str) -> None:
    """In a class `C`, Python reads `__x` as `_C__x`."""
    field = {ast.Name: "id", ast.Attribute: "attr", ast.arg: "arg"}.get(type(node))
    name = getattr(node, field) if field else ""
    if field and owner and name.startswith("__") and not name.endswith("__"):
        setattr(node, field, f"_{owner}{name}")


@functools.lru_cache(maxsize=8)
def parsed(text: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(text)


@functools.lru_cache(maxsize=8)
def _definitions(text: str) -> list[Found]:
    pending: list[tuple[ast.AST, tuple[ast.AST, ...], str]] = [(parsed(text), (), "")]
    found = []
    while pending:
        node, enclosing, owner = pending.pop()
        _mangle(node, owner)
        if isinstance(node, (ast.FunctionDef, ast.Lambda)):
            found.append(Found(node, enclosing))
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)):
            enclosing = (*enclosing, node)
        if isinstance(node, ast.ClassDef):
            owner = node.name.lstrip("_")
        pending += [(child, enclosing, owner) for child in ast.iter_child_nodes(node)]
    return found


def _summary(step: dis.Instruction) -> object:
    """None for a step that depends on how the function was compiled."""
    kind, argument = step.opname.partition("_")[0], step.argval
    if isinstance(argument, CodeType):
        return _fingerprint(argument)
    if step.opcode in JUMPS:
        return step.opname
    if step.opcode in dis.hasconst or "SMALL_INT" in step.opname:
        # Nested functions carry their qualified names, which depend on what encloses them.
        is_qualified_name = isinstance(argument, str) and "<locals>" in argument
        return None if is_qualified_name else (type(argument), argument)
    if step.opname.startswith(_OPERATIONS) or type(argument) in (str, tuple):
        return kind, argument
    return None


def _fingerprint(code: CodeType) -> tuple[object, ...]:
    """What an edit is likely to change, and the way of compiling is not."""
    steps = [step for step in dis.get_instructions(code) if _summary(step) is not None]
    offsets = [step.offset for step in steps]
    targets = [bisect.bisect_left(offsets, step.argval) for step in steps if step.opcode in JUMPS]
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return parameters, targets, *map(_summary, steps)


def _recompiled(node: Definition, like: CodeType) -> CodeType | None:
    is_global = isinstance(node, ast.FunctionDef) and node.name not in like.co_freevars
    first = f"global {like.co_name}" if is_global else "pass"
    module = ast.parse(f"def outer({', '.join(like.co_freevars)}): {first}")
    statement = node if isinstance(node, ast.stmt) else ast.copy_location(ast.Return(node), node)
    vars(module.body[0])["body"].append(statement)
    future = like.co_flags & __future__.annotations.compiler_flag
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            outer = compile(module, "", "exec", future, dont_inherit=True).co_consts[0]
        except SyntaxError:
            return None
    # Any lambdas among its defaults come before it, and type parameters put a scope around it.
    inner = _nested(outer)[-1]
    return inner if inner.co_name == like.co_name else _nested(inner)[-1]


def _nested(code: CodeType) -> list[CodeType]:
    return [each for each in code.co_consts if isinstance(each, CodeType)]


def _columns(code: CodeType) -> set[object]:
    """Python 3.10 records none."""
    return set(getattr(code, "co_positions", tuple)())


def first_line(node: ast.stmt | ast.expr) -> int:
    """As in a code object, which starts at its first decorator."""
    return min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])


def _starts_as(node: Definition, code: CodeType) -> bool:
    start = first_line(node), getattr(node, "name", "<lambda>")
    return start == (code.co_firstlineno, code.co_name)


def definition_of(code: CodeType, text: str) -> Found | None:
    """None if the text has no such function."""
    there = [each for each in _definitions(text) if _starts_as(each.node, code)]
    # pytest rewrites the assertions of its test files, so such code is unlike its source.
    if there and ("@pytest_ar" in code.co_names or "@py_builtins" in code.co_names):
        return there[0]
    alike, wanted = [], _fingerprint(code)
    for each in there:
        if (again := _recompiled(each.node, code)) and _fingerprint(again) == wanted:
            alike.append((each, _columns(again) == _columns(code)))
    best = [each for each, is_in_place in alike if is_in_place] or [each for each, _ in alike]
    if len({ast.dump(each.node) for each in best}) > 1:
        raise Refusal(
            f"{code.co_filename}:{code.co_firstlineno}: the lambdas on this line cannot be told "
            "apart: give each a line of its own"
        )
    return best[0] if best else None


def source_of(code: CodeType) -> Definition | None:
    """None if its file is missing, has been edited, or leaves a doubt."""
    return _source_in("".join(linecache.getlines(code.co_filename)), original(code))


@functools.lru_cache(maxsize=64)
def _source_in(text: str, code: CodeType) -> Definition | None:
    with contextlib.suppress(Refusal, SyntaxError, ValueError):
        if found := definition_of(code, text):
            return found.node
    return None
