"""Puts hooks into the bytecode of a function, before the instructions that use an object.

A hook packs the instruction's operands into a tuple, computes `operands @ site`, and unpacks the
result. Those few instructions are alike in every version of Python, and the hook can replace an
operand, as it replaces `time.sleep`. Tracing is left to debuggers and coverage.
"""

import enum
import inspect
import sys
from collections.abc import Callable
from types import CodeType
from typing import Any

from bytecode import BinaryOp, Bytecode, Instr, Label
from bytecode.instr import InstrLocation


class Kind(enum.IntEnum):
    """`Kind` of `site.rs`, which says what each is."""

    (
        GET_ATTRIBUTE, SET_ATTRIBUTE, GET_GLOBAL, SET_GLOBAL, GET_CELL, SET_CELL, GET_ITEM,
        SET_ITEM, READ, COMPARE, CONTAINS, TEST, UPDATE, ITERATE, NEXT, WITH, CALL, IMPORT,
        LOOP_HEAD, ENTRY, RETURN, DELEGATE, UNPACK, MATCH,
    ) = range(24)  # fmt: skip


_VERSION = sys.version_info[:2]
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR

_HOOKS: dict[str, tuple[Kind, int]] = {
    "LOAD_ATTR": (Kind.GET_ATTRIBUTE, 1),
    "LOAD_METHOD": (Kind.GET_ATTRIBUTE, 1),
    "LOAD_SUPER_ATTR": (Kind.GET_ATTRIBUTE, 1),
    "STORE_ATTR": (Kind.SET_ATTRIBUTE, 2),
    "DELETE_ATTR": (Kind.SET_ATTRIBUTE, 1),
    "LOAD_GLOBAL": (Kind.GET_GLOBAL, 0),
    "STORE_GLOBAL": (Kind.SET_GLOBAL, 1),
    "DELETE_GLOBAL": (Kind.SET_GLOBAL, 0),
    "LOAD_DEREF": (Kind.GET_CELL, 0),
    "STORE_DEREF": (Kind.SET_CELL, 1),
    "DELETE_DEREF": (Kind.SET_CELL, 0),
    "BINARY_SUBSCR": (Kind.GET_ITEM, 2),
    "STORE_SUBSCR": (Kind.SET_ITEM, 3),
    "DELETE_SUBSCR": (Kind.UPDATE, 2),
    "BINARY_SLICE": (Kind.READ, 3),
    "STORE_SLICE": (Kind.SET_ITEM, 4),
    "COMPARE_OP": (Kind.COMPARE, 2),
    "CONTAINS_OP": (Kind.CONTAINS, 2),
    "GET_ITER": (Kind.ITERATE, 1),
    "FOR_ITER": (Kind.NEXT, 1),
    "SETUP_WITH": (Kind.WITH, 1),
    "BEFORE_WITH": (Kind.WITH, 1),
    "IMPORT_NAME": (Kind.IMPORT, 2),
    "GET_YIELD_FROM_ITER": (Kind.DELEGATE, 1),
    "MATCH_KEYS": (Kind.READ, 2),
    "MATCH_CLASS": (Kind.MATCH, 3),
    **dict.fromkeys(["TO_BOOL", "UNARY_NOT", "GET_LEN"], (Kind.TEST, 1)),
    **dict.fromkeys(["UNPACK_SEQUENCE", "UNPACK_EX", "LIST_EXTEND"], (Kind.UNPACK, 1)),
    **dict.fromkeys(["SET_UPDATE", "DICT_UPDATE", "DICT_MERGE"], (Kind.READ, 1)),
}
"""What each instruction does, and how many operands it takes."""

_MOST_PUSHED = 4
"""How many entries a hook may add to the stack."""

_PROLOGUE = ("COPY_FREE_VARS", "MAKE_CELL", "RESUME")
_BEFORE_A_CALL = ("PRECALL", "KW_NAMES")
_GIVES_BOOL = ("CONTAINS_OP", "IS_OP", "COMPARE_OP", "CHECK_EXC_MATCH", "WITH_EXCEPT_START")


def _name_in(argument: object) -> str:
    parts = argument if isinstance(argument, tuple) else (argument,)
    names = (getattr(each, "name", each) for each in parts if not isinstance(each, int))
    return str(next(names, ""))


def _with_safe_columns(instruction: Instr) -> Instr:
    """`bytecode` 0.19 writes a column from 128 wrongly, and CPython 3.11 then overruns a buffer."""
    at = instruction.location
    if at and at.lineno == at.end_lineno and max(at.col_offset or 0, at.end_col_offset or 0) > 127:
        instruction.location = InstrLocation(at.lineno, at.lineno, None, None)
    return instruction


class Rewriter:
    """`site_at` makes the site for a line, a kind, a name and the flags of `site.rs`."""

    def __init__(
        self,
        code: CodeType,
        site_at: Callable[[CodeType, int, Kind, str, tuple[bool, bool, bool]], object],
    ) -> None:
        self._code, self._site_at = code, site_at
        self._bytecode = Bytecode.from_code(code, conserve_exception_block_stackdepth=True)
        self._old: list[Any] = list(self._bytecode)
        self._new: list[Any] = []
        if getattr(self._old[0], "name", "") == "GEN_START":
            # Without a line here, a generator that is written on one line would lose its number.
            self._old[0].lineno = code.co_firstlineno
        self._instruction: Any = None

    def rewrite(self) -> CodeType:
        heads = self._loop_heads()
        is_head, has_entered = False, not heads or bool(self._code.co_flags & _SUSPENDS)
        for at, each in enumerate(self._old):
            if not has_entered and getattr(each, "name", "") not in _PROLOGUE:
                self._instruction = next(own for own in self._old[at:] if isinstance(own, Instr))
                self._hook(Kind.ENTRY, 0)
                has_entered = True
            if not isinstance(each, Instr):
                is_head |= isinstance(each, Label) and each in heads
                self._new.append(each)
                continue
            self._instruction = _with_safe_columns(each)
            if is_head and each.name not in ("FOR_ITER", "GET_ANEXT"):
                self._hook(Kind.LOOP_HEAD, 0)
            is_head = False
            self._add_hooks(at)
            self._add_as_function(each)
        return self._finish()

    def rewrite_only(self, is_wanted: Callable[[Instr, list[Any]], bool]) -> CodeType:
        """Hooks only the instructions that `is_wanted` picks, given each and the two before it.

        The call of a method needs its load to be among them.
        """
        for at, each in enumerate(self._old):
            if not isinstance(each, Instr):
                self._new.append(each)
                continue
            self._instruction = _with_safe_columns(each)
            is_picked = is_wanted(each, self._old[max(at - 2, 0) : at])
            if is_picked and each.name == "IS_OP":
                self._hook(Kind.COMPARE, 2)
            elif is_picked and each.name not in ("LOAD_ATTR", "LOAD_METHOD"):
                self._add_hooks(at)
            # Python 3.10 would crash if only one half of a method's call were changed.
            if is_picked or _VERSION < (3, 11):
                self._add_as_function(each)
            else:
                self._new.append(each)
        return self._finish()

    def _finish(self) -> CodeType:
        self._bytecode[:] = self._new
        # Hooks leave the stack as they found it. Finding its depths again would double the time.
        stack = self._code.co_stacksize + _MOST_PUSHED
        return self._bytecode.to_code(stacksize=stack, compute_exception_stack_depths=False)

    def _loop_heads(self) -> set[Label]:
        seen, heads = set(), set()
        for each in self._old:
            if isinstance(each, Label):
                seen.add(each)
            elif isinstance(each, Instr) and each.has_jump() and "NO_INTERRUPT" not in each.name:
                heads.update(seen & {each.arg})
        return heads

    def _add(self, name: str, *argument: Any) -> None:
        self._new.append(Instr(name, *argument, location=self._instruction.location))

    def _multiply(
        self, kind: Kind, name: str = "", *, split: bool = False, starred: bool = False
    ) -> None:
        line = self._instruction.lineno or self._code.co_firstlineno
        flags = split, starred, bool(self._code.co_flags & _SUSPENDS)
        self._add("LOAD_CONST", self._site_at(self._code, line, kind, name, flags))
        if _VERSION >= (3, 11):
            self._add("BINARY_OP", BinaryOp.MATRIX_MULTIPLY)
        else:
            self._add("BINARY_MATRIX_MULTIPLY")

    def _hook(self, kind: Kind, count: int, name: str = "", *, starred: bool = False) -> None:
        self._add("BUILD_TUPLE", count)
        self._multiply(kind, name, starred=starred)
        self._add("UNPACK_SEQUENCE", count)

    def _hook_call(self, count: int, *, starred: bool = False) -> None:
        """There are `count` entries on the stack above the function, or above the null after it."""
        if _VERSION < (3, 13):
            return self._hook(Kind.CALL, count + 1, starred=starred)
        self._add("BUILD_TUPLE", count)
        self._add("COPY", 3)
        self._add("BUILD_TUPLE", 2)
        self._multiply(Kind.CALL, split=True, starred=starred)
        self._add("UNPACK_SEQUENCE", count + 1)
        self._add("SWAP", count + 3)
        self._add("POP_TOP")

    def _neighbour(self, at: int, step: int) -> str:
        """The name of the instruction that surely runs just before or after."""
        while 0 <= (at := at + step) < len(self._old) and not isinstance(self._old[at], Label):
            if isinstance(self._old[at], Instr):
                return str(self._old[at].name)
        return ""

    def _add_hooks(self, at: int) -> None:
        name, argument = self._instruction.name, self._instruction.arg
        before, after = self._neighbour(at, -1), self._neighbour(at, 1)
        kind, count = _HOOKS.get(name, (None, 0))
        if kind in (Kind.GET_CELL, Kind.SET_CELL):
            self._add("LOAD_CLOSURE" if _VERSION < (3, 13) else "LOAD_FAST", argument)
            self._hook(kind, count + 1, _name_in(argument))
            self._add("POP_TOP")
        elif kind is Kind.COMPARE:
            self._hook(kind, count, "" if argument.name.startswith(("EQ", "NE")) else "order")
        elif kind is not None:
            self._hook(
                kind,
                count,
                _name_in(argument) if kind <= Kind.SET_GLOBAL or kind is Kind.IMPORT else "",
            )
        elif name in _BEFORE_A_CALL or name in ("CALL", "CALL_FUNCTION", "CALL_METHOD"):
            call = next(
                each for each in self._old[at:] if getattr(each, "name", "").startswith("CALL")
            )
            if before not in _BEFORE_A_CALL:
                self._hook_call(call.arg)
        elif name in ("CALL_KW", "CALL_FUNCTION_KW"):
            self._hook_call(argument + 1)
        elif name == "CALL_FUNCTION_EX" and _VERSION < (3, 14):
            self._hook_call(1 + (argument & 1), starred=True)
        elif "CALL_FUNCTION_EX" in (name, after) and _VERSION >= (3, 14):
            # A null stands for keywords that are not there.
            if name == "PUSH_NULL" or (name == "CALL_FUNCTION_EX" and before != "PUSH_NULL"):
                self._hook_call(1 if name == "PUSH_NULL" else 2, starred=True)
        elif name.startswith(("BINARY_", "INPLACE_")):
            operator = BinaryOp(argument).name if name == "BINARY_OP" else name
            kind = Kind.UPDATE if operator.startswith("INPLACE") else Kind.READ
            counts = operator in ("INPLACE_ADD", "INPLACE_SUBTRACT")
            self._hook(Kind.GET_ITEM if operator == "SUBSCR" else kind, 2, "counter" * counts)
        elif name in ("RETURN_VALUE", "RETURN_CONST", "YIELD_VALUE") and before != "SEND":
            self._hook(Kind.RETURN, 0)
        elif name.startswith("FORMAT_") or name == "CONVERT_VALUE":
            has_spec = name == "FORMAT_WITH_SPEC" or (name == "FORMAT_VALUE" and argument & 4)
            self._hook(Kind.READ, 2 if has_spec else 1, "as text")
        elif name == "COPY" and after == "LOAD_SPECIAL" and self._old[at + 1].arg == 1:
            self._hook(Kind.WITH, 1)
        elif (
            _VERSION < (3, 13)
            and ("IF_TRUE" in name or "IF_FALSE" in name)
            and before not in _GIVES_BOOL
        ):
            self._hook(Kind.TEST, 1)

    def _add_as_function(self, each: Any) -> None:
        """A method is loaded as a bound one, so that the hook of its call finds it in one place."""
        if each.name == "CALL_METHOD":
            return self._add("CALL_FUNCTION", each.arg)
        if each.name == "LOAD_METHOD":
            self._add("LOAD_ATTR", each.arg)
        elif each.name in ("LOAD_ATTR", "LOAD_SUPER_ATTR") and _VERSION >= (3, 12) and each.arg[0]:
            self._add(each.name, (False, *each.arg[1:]))
        else:
            return self._new.append(each)
        if _VERSION >= (3, 11):
            self._add("PUSH_NULL")
        if _VERSION in ((3, 11), (3, 12)):
            self._add("SWAP", 2)
