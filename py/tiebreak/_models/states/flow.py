"""Which lines of a function can follow which."""

import dis
import functools
import itertools
from collections import defaultdict
from types import CodeType

from ..bytecodes import JUMPS, lines_by_offset

_ENDS = {"RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE"}
_ENDS |= {"JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_ABSOLUTE"}


@functools.lru_cache(maxsize=256)
def instructions(code: CodeType) -> list[tuple[dis.Instruction, int | None]]:
    lines = lines_by_offset(code)
    return [(each, lines.get(each.offset)) for each in dis.get_instructions(code)]


@functools.lru_cache(maxsize=1024)
def reached(code: CodeType, start: int | None, avoided: int | None = None) -> set[int | None]:
    """The lines that can run after leaving the line `start`, or else after a call."""
    steps, after = instructions(code), defaultdict[int, list[int]](list)
    line_at = {each.offset: line for each, line in steps}
    for (each, _), (following, _) in itertools.pairwise([*steps, steps[-1]]):
        after[each.offset] += [each.argval] if each.opcode in JUMPS else []
        after[each.offset] += [] if each.opname in _ENDS else [following.offset]
    own = (to for at, line in line_at.items() if line == start for to in after[at])
    pending = [0] if start is None else [at for at in own if line_at[at] != start]
    seen = set()
    while pending:
        if (at := pending.pop()) not in seen and (avoided is None or line_at[at] != avoided):
            seen.add(at)
            pending += after[at]
    return {line_at[at] for at in seen}
