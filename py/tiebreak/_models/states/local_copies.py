"""Finds a change that leaks from one step into the next through a local copy of the state.

Such a function makes `after = list(state)` once, changes it for each step, and yields
`tuple(after)`. The source shows where that may happen. The function is then run again, with the
copy put back after each turn or branch there, and there is a leak if that gives a new successor. A
loop that means to build on its earlier turns, as in pouring 1, 2 or 3 litres, gives none.
"""

import ast
import contextlib
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

from ..._native import Codec
from ..bytecodes import original, place
from ..threads.matching import source_of
from .flow import reached
from .guarded import steps_in, within
from .objects import Snapshot, contents, differ, objects_in, put_back, snapshot, state_of
from .tracing import tracing

_COPIERS = {"list", "dict", "set", "bytearray", "deque", "Counter", "array"}
_COPIERS |= {"copy", "deepcopy", "replace"}
_MOST_STEPS = 1000


class _Block(NamedTuple):
    """A loop's body or a branch that makes a step from a copy which other steps use too."""

    lines: range
    variable: str


def test_of_local_copies(
    successors: Callable[[Any], Any], functions: Iterable[FunctionType], codec: Codec
) -> Callable[[bytes], None] | None:
    """A function that raises if a change leaks between a state's steps. None if none can."""
    codes = (original(each.__code__) for each in functions)
    blocks = {code: own for code in codes if (own := _blocks_in(code))}
    return functools.partial(_refuse_leak, successors, blocks, codec) if blocks else None


def _refuse_leak(
    successors: Callable[[Any], Any],
    blocks: dict[CodeType, list[_Block]],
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
        name, at = undoer.first
        raise RuntimeError(
            f"a change to the state leaks from one step into the next: the code at {at} changes "
            f"{name} for its step, and later steps start from that. Make the copy there. If they "
            f"are meant to build on it, begin there with `{name} = copy.copy({name})`"
        )


class _Undoer:
    """`watch` is a trace function that takes back what each of the blocks does to its copy."""

    def __init__(self, blocks: dict[CodeType, list[_Block]]) -> None:
        self._blocks = blocks
        self._saved: dict[FrameType, dict[_Block, Snapshot]] = {}
        self.changed: dict[int, object] = {}
        self.first: tuple[str, str] | None = None
        """The variable that was put back first, and the place of its block."""

    def watch(self, frame: FrameType, event: str, _: object) -> Any:
        if not (blocks := self._blocks.get(original(frame.f_code))):
            return None
        if event == "line":
            saved, line = self._saved.setdefault(frame, {}), frame.f_lineno
            for block in [own for own in reversed(saved) if line not in own.lines]:
                if self._put_back(saved.pop(block)) and not self.first:
                    self.first = block.variable, place(frame.f_code.co_filename, block.lines.start)
            for block in blocks:
                if line in block.lines and block not in saved:
                    saved[block] = snapshot(frame.f_locals.get(block.variable))
        return self.watch

    def _put_back(self, saved: Snapshot) -> bool:
        changed = [own for own in saved.values() if differ(contents(own[0]), own[1])]
        for thing, before in changed:
            put_back(thing, before)
            self.changed[id(thing)] = thing
        return bool(changed)


@functools.lru_cache(maxsize=1024)
def _blocks_in(code: CodeType) -> list[_Block]:
    has_variables = code.co_nlocals > code.co_argcount or code.co_cellvars
    if not (has_variables and (function := source_of(code))):
        return []
    copies = set(_copies_in(function))
    every = {own.lineno for own in steps_in(function, delegated=True)}
    found = []
    for head, body in _bodies(function) if copies else ():
        block = ast.Module(body, [])
        # A step is of no interest if the function ends, or its loop does, right after it.
        followers = {head.lineno} if isinstance(head, ast.For) else every
        steps = [*steps_in(block, delegated=True)]
        steps = [own for own in steps if reached(code, own.lineno) & followers]
        if steps and _may_change(block):
            lines = range(body[0].lineno, (body[-1].end_lineno or 0) + 1)
            shared = copies - _assigned_in(block) - _assigned_in(getattr(head, "target", block))
            found += [_Block(lines, name) for name in sorted(shared & _feeding(steps, block))]
    return found


def _bodies(node: ast.AST) -> Iterator[tuple[ast.stmt, list[ast.stmt]]]:
    """Outermost first. None is in a `while`, which putting a copy back could make endless."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (ast.For, ast.If)):
            yield child, child.body
        if isinstance(child, ast.If) and child.orelse:
            yield child, child.orelse
        if isinstance(child, ast.Match):
            yield from ((child, case.body) for case in child.cases)
        if not isinstance(child, (ast.While, ast.FunctionDef, ast.ClassDef, ast.expr)):
            yield from _bodies(child)


def _assignments(node: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    for each in within(node):
        match each:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                yield from zip(targets, values, strict=False)
            case ast.Assign([target, *_], value) | ast.AnnAssign(target, _, ast.expr() as value):
                yield target, value


def _copies_in(node: ast.AST) -> Iterator[str]:
    for target, value in _assignments(node):
        if isinstance(target, ast.Name) and _is_copy(value):
            yield target.id


def _is_copy(value: ast.expr) -> bool:
    match value:
        case ast.Call(ast.Name(name) | ast.Attribute(_, name), arguments):
            return name == "copy" or (name in _COPIERS and bool(arguments))
        case ast.List([ast.Starred()]) | ast.Dict([None]) | ast.Subscript(_, ast.Slice()):
            return True
    return isinstance(value, (ast.ListComp, ast.DictComp, ast.SetComp))


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _assigned_in(node: ast.AST) -> set[str]:
    """`+=` changes a list in place, and so is no assignment here."""
    nodes = [node, *within(node)]
    updated = [each.target for each in nodes if isinstance(each, ast.AugAssign)]
    names = (each for each in nodes if isinstance(each, ast.Name) and each not in updated)
    return {each.id for each in names if isinstance(each.ctx, ast.Store)}


def _feeding(steps: list[ast.expr], block: ast.AST) -> set[str]:
    """The variables that the steps are made from, directly or through the block's assignments."""
    names = set[str]().union(*map(_names, steps))
    for target, value in reversed([*_assignments(block)]):
        if _assigned_in(target) & names:
            names |= _names(value)
    return names


def _may_change(block: ast.AST) -> bool:
    steps = [*steps_in(block)]
    for each in within(block):
        match each:
            case ast.Subscript(ctx=ast.Store() | ast.Del()) | ast.Attribute(ctx=ast.Store()):
                return True
            case ast.AugAssign() | ast.YieldFrom() | ast.Attribute(_, "pop" | "popleft"):
                return True
            case ast.Expr(ast.Call() as call) if call not in steps:
                return True
    return False
