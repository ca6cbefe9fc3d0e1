"""Runs bytecode on a stack of expressions, and lists the statements that it makes of them."""

import ast
import dis
import functools
import inspect
import itertools
import sys
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any

from ..bytecodes import JUMPS
from ..states.flow import instructions
from .expressions import InPlace, add_to, comprehension_in, constant, expression, target, unknown
from .nesting import EXIT, nested, span

_LEAVES = ("RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE")
_ALWAYS_JUMPS = ("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_ABSOLUTE", "SEND")
_FILLS = ("LIST_APPEND", "LIST_EXTEND", "SET_ADD", "SET_UPDATE", "MAP_ADD", "DICT_")
_ROTATIONS = {"ROT_TWO": 2, "ROT_THREE": 3, "ROT_FOUR": 4}
_LEAVES_STACK_ALONE = """NOP RESUME EXTENDED_ARG KW_NAMES PRECALL NOT_TAKEN TO_BOOL MAKE_CELL
COPY_FREE_VARS GEN_START POP_BLOCK SETUP_FINALLY""".split()  # noqa: SIM905

Entry = ast.AST | Callable[[ast.expr], None] | None
"""An expression, a loop under way, what takes the target of a loop or an unpacking, or a filler."""


def decompile(code: CodeType) -> ast.FunctionDef:
    machine = _Machine(code)
    machine.run()
    count = code.co_argcount + code.co_kwonlyargcount
    count += (code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)).bit_count()
    function: Any = ast.parse("def function(): pass").body[0]
    function.name, function.body = code.co_name, nested(machine.statements, machine.edges)
    function.args.args = [ast.arg(name) for name in code.co_varnames[:count]]
    function.lineno, function.end_lineno = code.co_firstlineno, max(machine.edges)[0]
    return function  # type: ignore[no-any-return]


def _function(code: CodeType) -> ast.AST:
    """A definition, a lambda or a comprehension."""
    function = decompile(code)
    nodes = [*ast.walk(function)]
    results = [own.value for own in nodes if isinstance(own, (ast.Return, ast.Yield)) and own.value]
    if code.co_name == "<lambda>":
        return ast.Lambda(function.args, results[0] if len(results) == 1 else unknown(results))
    if code.co_name == "<genexpr>":
        loops = (own for own in nodes if isinstance(own, ast.For))
        clauses = [ast.comprehension(own.target, own.iter, [], 0) for own in loops]
        clauses = clauses or [ast.comprehension(unknown([]), unknown([]), [], 1)]
        clauses[-1].ifs += (own.test for own in nodes if isinstance(own, ast.If))
        return ast.GeneratorExp(unknown(results) if len(results) != 1 else results[0], clauses)
    return results[0] if code.co_name.endswith("comp>") and results else function


def _parts_of(step: dis.Instruction) -> Iterator[dis.Instruction]:
    """From Python 3.13, one instruction may load or store two variables."""
    if "FAST" not in step.opname or type(step.argval) is not tuple:
        yield step
        return
    verbs = (own for own in step.opname.split("_") if own in ("LOAD", "STORE"))
    for verb, name in zip(verbs, step.argval, strict=True):
        yield step._replace(opname=f"{verb}_FAST", opcode=dis.opmap[f"{verb}_FAST"], argval=name)


def _effect(step: dis.Instruction, *, jumps: bool = False) -> int:
    if step.opname == "CALL":  # Python 3.11 counts a part of this for PRECALL.
        return -1 - (step.arg or 0)
    return dis.stack_effect(step.opcode, step.arg, jump=jumps)


class _Machine:
    """It passes each instruction once, and joins the stacks of the paths that lead there."""

    def __init__(self, code: CodeType) -> None:
        self._steps, self._line = instructions(code), code.co_firstlineno
        self._stack: list[Entry] = []
        self._arrivals: dict[int, list[tuple[list[Entry], set[int]]]] = {0: [([], {self._line})]}
        """By offset, each way to get there: its stack, and the lines that it may have come from."""
        self._lines: set[int] = set()
        """Those of the statement that is under way."""
        self._duplicates: list[Entry] = []
        """What has been on the stack twice, and so may be dropped without being a statement."""
        self.statements: list[ast.stmt] = []
        """Loops and branches have no bodies yet."""
        self.edges = {(self._line, self._line)}
        """Each line with one that can run next."""

    def run(self) -> None:
        lines = {step.offset: line for step, line in self._steps}
        is_shortcut = False
        for (step, line), (after, _) in itertools.pairwise([*self._steps, self._steps[-1]]):
            if not (ways := self._arrivals.pop(step.offset, None)):
                continue
            sources = set[int]().union(*(own for _, own in ways))
            self._line = line or max(sources)
            if line:
                self.edges.update((source, line) for source in sources)
                sources = {line}
            self._lines.add(self._line)
            count = len(self.statements)
            self._stack = functools.reduce(self._joined, (stack for stack, _ in ways))
            jumps = step.opcode in JUMPS and not step.opname.startswith("SETUP")
            if jumps:
                self._arrivals.setdefault(step.argval, []).append((self._jump(step), sources))
                self.edges.update((source, lines[step.argval] or source) for source in sources)
            else:
                for part in _parts_of(step):
                    self._execute(part)
            if len(self.statements) > count or not any(
                isinstance(own, ast.expr) for own in self._stack
            ):
                self._lines.clear()
            # Python 3.14 compiles `any(...)` and the like twice, and jumps to the plain call.
            if not (step.opname.startswith((*_LEAVES, *_ALWAYS_JUMPS)) or (jumps and is_shortcut)):
                self._arrivals.setdefault(after.offset, []).append((self._stack, sources))
            is_shortcut &= not jumps
            is_shortcut |= (step.opname, after.opname) == ("LOAD_COMMON_CONSTANT", "IS_OP")

    def _joined(self, first: list[Entry], second: list[Entry]) -> list[Entry]:
        """Tops differ after `a if test else b`, whose test was then no statement."""
        parts = [own for own in (*first[-1:], *second[-1:]) if isinstance(own, ast.expr)]
        if len(parts) < 2 or parts[0] is parts[1]:
            return first
        start = span(unknown(parts))[0]
        while self.statements and isinstance(last := self.statements[-1], ast.If):
            if last.lineno < start:
                break
            parts.append(last.test)
            self._lines.add(last.lineno)
            self.statements.pop()
        return [*first[:-1], self._here(unknown(parts))]

    def _here(self, node: Any) -> Any:
        node.lineno = self._line
        return node

    def _emit(self, statement: ast.stmt) -> None:
        statement.lineno, statement.end_lineno = min(self._lines), max(self._lines)
        self._lines = {self._line}
        self.statements.append(statement)

    def _pop(self, count: int) -> list[Entry]:
        return [self._stack.pop() if self._stack else None for _ in range(count)][::-1]

    def _operands(self, count: int) -> list[ast.expr]:
        return [own for own in self._pop(count) if isinstance(own, ast.expr)]

    def _jump(self, step: dis.Instruction) -> list[Entry]:
        """Gives the stack after the jump, and leaves that for the next instruction."""
        if step.opname == "FOR_ITER":
            self._begin_loop()
        top, effect = self._stack[-1:], _effect(step, jumps=True)
        taken = self._stack[: len(self._stack) + effect] + [None] * effect
        if step.opname == "FOR_ITER":
            self._stack.append(functools.partial(setattr, top[0], "target"))
        elif "_IF_" in step.opname:
            test = unknown(self._operands(1))
            clauses = [own for own in self._stack if isinstance(own, ast.comprehension)]
            if clauses:
                clauses[-1].ifs.append(test)
            elif step.opname.startswith("POP"):
                self._emit(ast.If(test, [], []))
        return taken

    def _begin_loop(self) -> None:
        items, stack = unknown(self._operands(1)), self._stack
        below = [at for at, own in enumerate(stack) if not isinstance(own, ast.comprehension)]
        if below and (whole := comprehension_in(stack[below[-1]])):
            whole.generators.append(ast.comprehension(unknown([]), items, [], 0))
            stack[below[-1]] = whole if whole is stack[below[-1]] else self._here(whole)
            stack.append(whole.generators[-1])
        else:
            self._emit(ast.For(unknown([]), items, [], []))
            stack.append(self.statements[-1])

    def _execute(self, step: dis.Instruction) -> None:
        name, count = step.opname, step.arg or 0
        if name in _LEAVES_STACK_ALONE or self._shuffle(name, count):
            return
        effect = _effect(step)
        if name.startswith(("STORE", "DELETE")):
            value, *parts = self._pop(-effect) if name[0] == "S" else [None, *self._pop(-effect)]
            place = self._here(target(step, [own for own in parts if isinstance(own, ast.expr)]))
            self._emit(ast.Delete([place])) if name[0] == "D" else self._assign(place, value)
        elif name.startswith("UNPACK"):
            places: list[ast.expr] = [unknown([]) for _ in range(effect + 1)]
            self._assign(self._here(ast.Tuple(places, ast.Store())), *self._pop(1))
            self._stack += [functools.partial(places.__setitem__, ~at) for at in range(effect + 1)]
        elif name.startswith(_FILLS):
            items = self._operands(-effect)
            add_to(next(iter(self._stack[-count:]), None), name, items)
        elif name in _LEAVES:
            self.edges.add((self._line, EXIT))
            results = self._operands(name == "RETURN_VALUE")
            if results and getattr(results[0], "value", 0) is not None:
                self._emit(ast.Return(results[0]))
        elif name.startswith(("POP_", "END_FOR")):
            for value in self._operands(-effect):
                if value not in self._duplicates:
                    self._emit(ast.Expr(value))
        else:
            self._compute(step, effect)

    def _shuffle(self, name: str, count: int) -> bool:
        if name in ("COPY", "DUP_TOP", "DUP_TOP_TWO"):
            top = self._pop(count or 1 + name.endswith("TWO"))
            self._stack += top + (top[:1] if count else top)
            self._duplicates += top
        elif name == "SWAP":
            first, *between, last = self._pop(count)
            self._stack += [last, *between, first]
        elif name.startswith("ROT_"):
            *rest, last = self._pop(_ROTATIONS.get(name, count))
            self._stack += [last, *rest]
        elif name in ("PUSH_NULL", "LOAD_FAST_AND_CLEAR", "RETURN_GENERATOR"):
            self._stack.append(None)
        elif name == "SET_FUNCTION_ATTRIBUTE":
            self._stack += self._pop(2)[1:]
        else:
            return False
        return True

    def _compute(self, step: dis.Instruction, effect: int) -> None:
        name = step.opname
        value: ast.AST
        if step.opcode in dis.hasconst or name == "LOAD_SMALL_INT":
            value = constant(step.argval)
        elif name.startswith(("LOAD_FAST", "LOAD_DEREF", "LOAD_GLOBAL")):
            value = ast.Name(step.argval, ast.Load())
        elif name == "MAKE_FUNCTION":
            *_, code = self._operands(1 - effect)[: -1 if sys.version_info < (3, 11) else None]
            value = _function(vars(code)["value"])
        else:
            takes_one = name in ("LOAD_ATTR", "LOAD_METHOD")
            value = expression(step, self._operands(1 if takes_one else 1 - effect))
            effect += takes_one
        if not hasattr(value, "lineno"):
            self._here(value)
        self._stack += [*[None] * (effect - 1), value]

    def _assign(self, place: ast.expr, value: Entry) -> None:
        if isinstance(value, InPlace):
            self._emit(ast.AugAssign(place, value.op, value.right))  # type: ignore[arg-type]
        elif isinstance(value, ast.expr):
            self._emit(ast.Assign([place], value))
        elif isinstance(value, ast.FunctionDef):
            self.statements.append(value)
        elif callable(value):
            value(place)
