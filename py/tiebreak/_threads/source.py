"""Finds a function's syntax tree, and points errors at it."""

import ast
import builtins
import contextlib
import dis
import functools
import inspect
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from types import CodeType, FunctionType
from typing import Any, TypeAlias

from .._native import UsageError
from .values import Refusal

Definition: TypeAlias = ast.FunctionDef | ast.Lambda
Node: TypeAlias = ast.expr | ast.stmt

_OPERATIONS = ("BINARY_", "INPLACE_", "UNARY_", "COMPARE_OP", "CONTAINS_OP", "IS_OP")


def assigned_names(nodes: Sequence[ast.AST]) -> Counter[str]:
    """How many times each name is a target, in this scope."""
    names: Counter[str] = Counter()
    for node in nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names[node.id] += 1
        elif isinstance(node, ast.comprehension):
            names += assigned_names(node.ifs)
        else:
            names += assigned_names(list(ast.iter_child_nodes(node)))
    return names


class Source:
    """A function's tree, and the lines of its whole file."""

    def __init__(self, file: str, lines: Sequence[str], node: Definition) -> None:
        self.file, self.lines, self.node = file, lines, node
        self.name = node.name if isinstance(node, ast.FunctionDef) else "lambda"
        body = node.body
        self.body: list[ast.stmt] = (
            body if isinstance(body, list) else [ast.copy_location(ast.Return(body), body)]
        )
        self.assignments = assigned_names(self.body)
        names = (name for name in ast.walk(node) if isinstance(name, ast.Name))
        self.read_names = {name.id for name in names if isinstance(name.ctx, ast.Load)}

    def text(self, first: Node, last: Node | None = None) -> str:
        """The source from one node to another, on one line."""
        last = last or first
        lines = [line.encode() for line in self.lines[first.lineno - 1 : last.end_lineno]]
        lines[-1] = lines[-1][: last.end_col_offset]
        lines[0] = lines[0][first.col_offset :]
        return " ".join(b" ".join(lines).decode().split())

    def heading(self, node: ast.stmt) -> str:
        """A statement without its body."""
        match node:
            case ast.If(test=last) | ast.While(test=last) | ast.For(iter=last):
                text = self.text(node, last)
            case ast.With(items=[*_, item]):
                text = self.text(node, item.context_expr)
            case _:
                return self.text(node)
        return text + ")" * (text.count("(") - text.count(")"))

    @contextlib.contextmanager
    def blaming(self, node: Node) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            line = self.lines[node.lineno - 1].rstrip().encode()
            end = node.end_col_offset if node.end_lineno == node.lineno else None
            before, marked = line[: node.col_offset].decode(), line[node.col_offset : end].decode()
            margin = " " * len(str(node.lineno))
            raise UsageError(
                f"{self.file}:{node.lineno}:{len(before) + 1}: {refusal}\n"
                f"  {node.lineno} | {line.decode().expandtabs(1)}\n"
                f"  {margin} | {' ' * len(before)}{'^' * len(marked)}"
            ) from None


def _fingerprint(code: CodeType) -> tuple[object, ...]:
    """What an edit is likely to change, and the way of compiling is not."""
    steps = []
    for step in dis.get_instructions(code):
        if isinstance(step.argval, CodeType):
            steps.append(repr(_fingerprint(step.argval)))
        elif step.opname.startswith(_OPERATIONS) or type(step.argval) in (str, tuple):
            steps.append(f"{step.opname.partition('_')[0]} {step.argval}")
        elif "CONST" in step.opname or "SMALL_INT" in step.opname:
            steps.append(str(step.argval) if isinstance(step.argval, int) else "")
    # Nested functions carry their qualified names, which depend on what encloses them.
    return tuple(step for step in steps if "<" not in step.partition(" ")[2][1:])


def _compiles_to(node: Definition, code: CodeType) -> bool:
    module = ast.parse(f"def outer({', '.join(code.co_freevars)}): pass")
    statement = node if isinstance(node, ast.stmt) else ast.copy_location(ast.Return(node), node)
    vars(module.body[0])["body"] = [statement]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        future = code.co_flags & __import__("__future__").annotations.compiler_flag
        outer = compile(module, "", "exec", future, dont_inherit=True).co_consts[0]
    inner = [each for each in outer.co_consts if isinstance(each, CodeType)]
    return any(_fingerprint(each) == _fingerprint(code) for each in inner)


@functools.lru_cache(maxsize=8)
def _definitions(text: str) -> list[Definition]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        nodes = ast.walk(ast.parse(text))
    return [node for node in nodes if isinstance(node, (ast.FunctionDef, ast.Lambda))]


@functools.lru_cache(maxsize=1024)
def _find(code: CodeType, file: str) -> Source:
    try:
        lines, _ = inspect.findsource(code)
        definitions = _definitions("".join(lines))
    except (OSError, SyntaxError, ValueError):
        raise Refusal(
            f"the source of `{code.co_name}` is not available from {file}: define it in a file or "
            "a notebook cell, and not through exec, `python -c` or the plain prompt"
        ) from None
    # pytest rewrites the assertions of its test files, so such code is unlike its source.
    is_rewritten = "@pytest_ar" in code.co_names or "@py_builtins" in code.co_names
    for node in definitions:
        first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
        is_there = (first, getattr(node, "name", "<lambda>")) == (code.co_firstlineno, code.co_name)
        if is_there and (is_rewritten or _compiles_to(node, code)):
            return Source(file, lines, node)
    raise Refusal(f"{file} has changed since `{code.co_name}` was defined: run or import it again")


def source_of(function: FunctionType) -> Source:
    code = function.__code__
    if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        raise Refusal(f"`{code.co_name}` is async: write a plain function")
    if code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
        raise Refusal(f"`{code.co_name}` takes *args or **kwargs: name each parameter")
    return _find(code, code.co_filename)


def look_up(function: FunctionType, name: str) -> Any:
    """A name from the enclosing scope, as it is now."""
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    try:
        if name in cells:
            return cells[name].cell_contents
        return function.__globals__[name] if name in function.__globals__ else vars(builtins)[name]
    except (KeyError, ValueError):
        raise Refusal(f"`{name}` is not defined") from None
