"""Finds a change that leaks from one step into the next through a variable of the function.

Such a function makes `after = list(state)` once, changes it for each step, and yields
`tuple(after)`. Or it unpacks the state, and assigns to a part for each step. Its syntax shows where
that may happen. The function is then run again, with the variable put back after each turn or
branch there, and there is a leak if that gives a new successor. A loop that means to build on its
earlier turns, as in pouring 1, 2 or 3 litres, gives none.
"""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from types import CodeType, FrameType, FunctionType
from typing import Any

from ..._native import Codec
from ..bytecodes import codes_in, original, place
from .objects import Snapshot, changed_since, objects_in, put_back, snapshot, state_of
from .step_blocks import Block, blocks_in
from .tracing import tracing

_MOST_STEPS = 1000
_ADVICE_ON_COPY = (
    "Make the copy there. If they are meant to build on it, begin there with `{0} = copy.copy({0})`"
)
_ADVICE_ON_NAME = (
    "Give the new value a name of its own. If they are meant to build on it, write `so_far = {0}` "
    "before them, and change that"
)


def test_of_local_copies(
    successors: Callable[[Any], Any], functions: Iterable[FunctionType], codec: Codec
) -> Callable[[bytes], None] | None:
    """A function that raises if a change leaks between a state's steps. None if none can."""
    codes = (original(each.__code__) for each in functions)
    blocks = {own: found for code in codes if (found := blocks_in(code)) for own in _scopes(code)}
    return functools.partial(_refuse_leak, successors, blocks, codec) if blocks else None


def _scopes(code: CodeType) -> list[CodeType]:
    """It, and those of its comprehensions that run in frames of their own."""
    return [code, *(own for own in codes_in(code) if own.co_name in ("<listcomp>", "<genexpr>"))]


def _refuse_leak(
    successors: Callable[[Any], Any],
    blocks: dict[CodeType, list[Block]],
    codec: Codec,
    state: bytes,
) -> None:
    def successors_in(undoer: _Undoer) -> Iterator[bytes]:
        steps = successors(codec.decode(state))
        for step in itertools.islice(steps, _MOST_STEPS):
            # In a list, putting a copy back has also changed any step that shares a part with it.
            held = () if isinstance(steps, Iterator) else objects_in(state_of(step))
            if undoer.changed.keys().isdisjoint(map(id, held)):
                yield codec.encode(state_of(step))

    undoer, missed = _Undoer(blocks), set[bytes]()
    # The function's own undoing may fail on a copy that has been put back.
    with contextlib.suppress(Exception):
        with tracing(undoer.watch):
            theirs = set(successors_in(undoer))
        ours = [*successors_in(_Undoer({}))] if undoer.first else []
        missed = theirs.difference(ours) if len(ours) < _MOST_STEPS else missed
    if undoer.first and missed:
        block, file = undoer.first
        name, at = block.variable, place(file, block.lines.start)
        raise RuntimeError(
            f"a change to the state leaks from one step into the next: the code at {at} changes "
            f"{name} for its step, and later steps start from that. "
            + (_ADVICE_ON_NAME if block.assigns else _ADVICE_ON_COPY).format(name)
        )


class _Undoer:
    """`watch` is a trace function that takes back what each of the blocks does to its variable."""

    def __init__(self, blocks: dict[CodeType, list[Block]]) -> None:
        self._blocks = blocks
        self._saved: dict[FrameType, dict[Block, tuple[object, Snapshot]]] = {}
        self._last: dict[FrameType, tuple[int, int]] = {}
        """The offset and the line of each frame's last event."""
        self._count = 0
        self.changed: Snapshot = {}
        self.first: tuple[Block, str] | None = None
        """The block that was undone first, and its file."""

    def watch(self, frame: FrameType, event: str, _: object) -> Any:
        if not (blocks := self._blocks.get(original(frame.f_code))):
            return None
        if event == "line":
            saved, line = self._saved.setdefault(frame, {}), frame.f_lineno
            variables = frame.f_locals
            last_offset, last_line = self._last.get(frame, (-1, -1))
            has_turned = frame.f_lasti <= last_offset or line == last_line
            self._last[frame] = frame.f_lasti, line
            for block in [*reversed(saved)]:
                is_left = line not in block.lines or (has_turned and block.has_head)
                if is_left and self._undo(block, variables, *saved.pop(block)):
                    self.first = self.first or (block, frame.f_code.co_filename)
                    self._count += 1
            if self._count > _MOST_STEPS:
                raise RuntimeError("putting the variable back has made a loop endless")
            for block in blocks:
                if line in block.lines and block not in saved and block.variable in variables:
                    value = variables[block.variable]
                    saved[block] = value, {} if block.assigns else snapshot(value)
        return self.watch

    def _undo(self, block: Block, variables: Any, value: object, saved: Snapshot) -> bool:
        changed = changed_since(saved)
        for each in changed.values():
            put_back(*each)
        self.changed |= changed
        is_assigned = variables.get(block.variable) is not value
        variables[block.variable] = value
        return is_assigned or bool(changed)
