"""Takes back what a loop's turn, a branch or a helper did to the state if it gave no step.

Such code made its change and then found its guard false. The change was for that step alone.
"""

import dis
import functools
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from ..bytecodes import place
from .flow import instructions, reached
from .guarded import guarded_in
from .objects import is_step

Undo = Callable[[], bool]
"""Puts the state back to what it was, and says whether it had changed."""
_Attempt = tuple[Undo, int]
"""With the number of steps that had been listed."""


class RejectedSteps:
    """`watch` is a trace function for one call. `save` notes what the state is now."""

    def __init__(self, save: Callable[[], Undo]) -> None:
        self._save = save
        self._turns: dict[FrameType, dict[int, _Attempt]] = {}
        """By its loop's line, each turn that has yielded nothing."""
        self._parts: dict[FrameType, dict[range, _Attempt | None]] = {}
        """By its lines, each branch or helper that is under way, or None once it has yielded."""
        self._given: dict[CodeType, list[object]] = {}
        self._undone_loops: dict[CodeType, int] = {}
        self._undone_parts: list[str] = []
        self._root: FrameType | None = None

    def watch(self, frame: FrameType, event: str, value: object) -> Any:
        code = frame.f_code
        if str(frame.f_globals.get("__name__")).startswith(("tiebreak.", "copy")):
            return None
        self._root = self._root or frame
        if not (_loops_over_steps(code) or guarded_in(code).body):
            return None
        parts = self._parts.setdefault(frame, {})
        if event == "return":
            self._given.setdefault(code, []).extend(value if type(value) is list else [value])
            self._turns.pop(frame, None)
            if value is None or type(value) is list:
                self._leave_parts(frame, -1)
            parts.update(dict.fromkeys(parts))
        elif event == "line":
            self._leave_parts(frame, frame.f_lineno)
            branches, body = guarded_in(code)
            for lines in (*(body if frame is not self._root else ()), *branches):
                if frame.f_lineno in lines and lines not in parts:
                    parts[lines] = self._save(), _listed(frame)
            if frame.f_lineno in _loops_over_steps(code):
                self._begin_turn(frame, frame.f_lineno)
        return self.watch

    def _leave_parts(self, frame: FrameType, line: int) -> None:
        parts = self._parts[frame]
        for lines in [own for own in reversed(parts) if line not in own]:
            if _is_undone(parts.pop(lines), frame):
                self._undone_parts.append(place(frame.f_code.co_filename, lines.start))

    def _begin_turn(self, frame: FrameType, line: int) -> None:
        turns = self._turns.get(frame, {})
        if _is_undone(turns.get(line), frame):
            self._undone_loops.setdefault(frame.f_code, line)
        # The loops inside this one start again.
        self._turns[frame] = {head: turn for head, turn in turns.items() if head < line}
        self._turns[frame][line] = self._save(), _listed(frame)

    def culprit(self, steps: list[object]) -> str | None:
        """What was undone first, unless a loop was that only gave other things than steps."""
        addresses, loops = set(map(id, steps)), self._undone_loops
        if not all(addresses.intersection(map(id, self._given.get(own, ()))) for own in loops):
            return None
        turns = (f"a turn of the loop at {place(own.co_filename, at)}" for own, at in loops.items())
        return next(turns, None) or next((f"the code at {at}" for at in self._undone_parts), None)


def _listed(frame: FrameType) -> int:
    lists = (own for own in frame.f_locals.values() if type(own) is list and own)
    return sum(len(own) for own in lists if is_step(own[-1]))


def _is_undone(attempt: _Attempt | None, frame: FrameType) -> bool:
    return attempt is not None and attempt[1] == _listed(frame) and attempt[0]()


@functools.lru_cache(maxsize=1024)
def _loops_over_steps(code: CodeType) -> set[int | None]:
    """The line of each `for` that can go on after it has yielded, or added to a list."""
    steps = instructions(code)
    return {
        head
        for loop, head in steps
        if loop.opname == "FOR_ITER"
        and any(
            _gives(each) and loop.offset < each.offset < loop.argval and head in reached(code, line)
            for each, line in steps
        )
    }


def _gives(each: dis.Instruction) -> bool:
    return each.opname.startswith("YIELD") or each.argval in ("append", "extend")
