"""Finds out what a function does with each attribute or item, as soon as it has read it.

In `g.log[i] = x`, the result of `g.log` goes straight to an assignment of one item, and no other
code can see it. It may therefore be a view that notes that one write. In `sorted(g.log)` or `log =
g.log` it escapes, and must be the real list.

The analysis follows Python's stack through straight-line code. All that is on the stack escapes at
a jump, or at an instruction that is not known here. So a new version of Python can make a spec
slower, but not wrong.
"""

import dis
import sys
from collections.abc import Callable, Collection
from types import CodeType, FrameType, ModuleType

ATTRIBUTE, ITEM, METHOD, ACCESSED, RETURNED = 1, 2, 4, 8, 16
"""What an instruction reads, and what becomes of the result. `view.rs` has the same bits."""

_PUSH = ("LOAD_FAST", "LOAD_CONST", "LOAD_SMALL_INT", "LOAD_DEREF", "PUSH_NULL")
_COMPUTE = ("BINARY_", "INPLACE_", "UNARY_", "BUILD_", "FORMAT_", "COMPARE_OP", "IS_OP", "TO_BOOL")
_IGNORED = ("EXTENDED_ARG", "NOP", "PRECALL", "RESUME")
_CALLS = {"CALL_FUNCTION": 1, "CALL_METHOD": 2, "CALL": 2}
"""How many entries lie under a call's arguments."""


class _Entry:
    """A value on the stack."""

    def __init__(self, known: object = None) -> None:
        self.known = known
        """The global that it is, if it is one."""
        self.uses = 0
        self.escapes = False


class _Stack:
    def __init__(self) -> None:
        self._entries: list[_Entry] = []

    def _reach(self, count: int) -> None:
        self._entries[:0] = [_Entry() for _ in range(count - len(self._entries))]

    def push(self, entry: _Entry, count: int = 1) -> None:
        self._entries += [entry] * count

    def take(self, use: int) -> _Entry:
        self._reach(1)
        self._entries[-1].uses |= use
        return self._entries.pop()

    def escape(self, count: int | None = None) -> None:
        for _ in range(len(self._entries) if count is None else count):
            self.take(0).escapes = True

    def peek(self, depth: int) -> _Entry:
        self._reach(depth)
        return self._entries[-depth]

    def swap(self, depth: int) -> None:
        self._reach(depth)
        self._entries[-1], self._entries[-depth] = self._entries[-depth], self._entries[-1]

    def rotate(self, depth: int) -> None:
        self._reach(depth)
        self._entries.insert(len(self._entries) - depth, self._entries.pop())


def uses_in(frame: FrameType, takes_views: Collection[Callable[..., object]]) -> bytes:
    """The bits for each instruction of the frame's code, by half its offset.

    A view may also be the one argument of a function in `takes_views`.
    """
    code: CodeType = frame.f_code
    stack, results = _Stack(), list[tuple[int, int, _Entry]]()
    names = {function.__name__ for function in takes_views}
    for each in dis.get_instructions(code):
        name, number = each.opname, each.arg or 0
        effect = dis.stack_effect(each.opcode, each.arg)
        if each.is_jump_target:
            stack.escape()
        if name in ("LOAD_ATTR", "LOAD_METHOD"):
            owner = stack.take(ACCESSED).known
            is_named = isinstance(owner, ModuleType) and each.argval in names
            result = _Entry(getattr(owner, each.argval, None) if is_named else None)
            results.append((each.offset, ATTRIBUTE | METHOD * effect, result))
            stack.push(result, 1 + effect)
        elif name == "BINARY_SUBSCR" or (name, each.argrepr) == ("BINARY_OP", "[]"):
            stack.escape(1)
            stack.take(ACCESSED)
            results.append((each.offset, ITEM, _Entry()))
            stack.push(results[-1][2])
        elif name in ("STORE_ATTR", "STORE_SUBSCR", "CONTAINS_OP"):
            stack.escape(name == "STORE_SUBSCR")
            stack.take(ACCESSED)
            stack.escape(1)
            stack.push(_Entry(), name == "CONTAINS_OP")
        elif name in _CALLS:
            under = [stack.peek(number + at + 1).known for at in range(_CALLS[name])]
            if number == 1 and any(one is other for one in under for other in takes_views):
                stack.take(ACCESSED)
            else:
                stack.escape(number)
            stack.escape(_CALLS[name])
            stack.push(_Entry())
        elif name == "LOAD_GLOBAL":
            known = frame.f_globals.get(each.argval, frame.f_builtins.get(each.argval))
            stack.push(_Entry(known), effect)
        elif name == "RETURN_VALUE":
            stack.take(RETURNED)
            stack.escape()
        elif not _move(stack, name, number, effect):
            stack.escape()
    uses = bytearray(len(code.co_code) // 2)
    for offset, kind, result in results:
        uses[offset // 2] = kind | (0 if result.escapes else result.uses)
    return bytes(uses)


def _move(stack: _Stack, name: str, number: int, effect: int) -> bool:
    """Follows an instruction that uses no view, and says whether it is known."""
    if name.startswith(_PUSH):
        stack.push(_Entry(), effect)
    elif name.startswith(_COMPUTE):
        stack.escape(1 - effect)
        stack.push(_Entry())
    elif name == "UNPACK_SEQUENCE":
        stack.escape(1)
        stack.push(_Entry(), number)
    elif name in ("COPY", "DUP_TOP", "DUP_TOP_TWO"):
        for _ in range(effect):
            stack.push(stack.peek(number or effect))
    elif name == "SWAP":
        stack.swap(number)
    elif name in ("ROT_TWO", "ROT_THREE") and sys.version_info < (3, 11):
        stack.rotate(2 if name == "ROT_TWO" else 3)
    else:
        return name in _IGNORED
    return True
