"""Tells whether a change that comes before a function's first step was made for that step alone.

It was if the code makes it on the way to that step, and can come to a later step without it.
"""

import traceback
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from .flow import instructions, reached

Lines = dict[FrameType, int]
"""The line that each frame of a stack is at, the innermost first."""


class FirstChange:
    """`watch` is a trace function for one call. `variable` names the list of steps, if any."""

    def __init__(self, encoded: Callable[[], object], variable: str | None) -> None:
        self._encoded, self._last, self._variable = encoded, encoded(), variable
        self._lines: Lines = {}
        self._changes: list[Lines] = []
        self._givers: dict[int, tuple[object, int, Lines]] = {}
        """By a value's address: the value, how many changes came before it, and who gave it."""

    def watch(self, frame: FrameType, event: str, value: object) -> Any:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package in ("tiebreak", "copy", "copyreg", "collections", "dataclasses"):
            return None
        if (now := self._encoded()) != self._last:
            known = (each for each, _ in traceback.walk_stack(frame) if each in self._lines)
            self._last = now
            self._changes.append({each: self._lines[each] for each in known})
        steps = frame.f_locals.get(self._variable) if self._variable else None
        if isinstance(steps, list) and steps and frame in self._lines:
            self._note(steps[0], frame)
        self._lines[frame] = frame.f_lineno
        if event == "return":
            self._note(value, frame)
        return self.watch

    def _note(self, value: object, frame: FrameType) -> None:
        givers = self._givers.setdefault(id(value), (value, len(self._changes), {}))[2]
        givers.setdefault(frame, self._lines[frame])

    def is_only_for(self, step: object) -> bool:
        _, count, givers = self._givers.get(id(step), (step, 0, {}))
        for change in self._changes[:count]:
            frames = [each for each in change if each in givers]
            for frame in frames:
                code, changed, given = frame.f_code, change[frame], givers[frame]
                later = reached(code, given) & _giving_lines(code, self._variable)
                without = reached(code, None, changed)
                is_in_helper = frame is not frames[0]
                if is_in_helper and later - (set() if changed == given else {given}):
                    return True
                if given not in without and later & without:
                    return True
        return False


def _giving_lines(code: CodeType, variable: str | None) -> set[int | None]:
    steps = instructions(code)
    naming = {line for each, line in steps if variable and each.argval == variable}
    returning = {line for each, line in steps if each.opname == "RETURN_VALUE"}
    adding = {line for each, line in steps if each.argval in ("append", "extend")}
    yielding = {line for each, line in steps if each.opname.startswith("YIELD")}
    return yielding | naming - (returning - adding)
