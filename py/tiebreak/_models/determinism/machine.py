"""The state of a reading: variables, cells, open calls and loops, and the work done."""

import ast
import builtins
import contextlib
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from types import CodeType, FunctionType
from typing import Any, TypeAlias

from ..threads.matching import Definition
from .live import World
from .syntax import Names
from .text import Text, Texts
from .values import (
    NONE,
    NOTHING,
    PLAIN,
    Arguments,
    Cell,
    Existing,
    Live,
    Made,
    Marks,
    Origin,
    Origins,
    Partial,
    Thing,
    Tie,
    Value,
    just,
)

MAX_WORK = 120_000
"""Beyond this no call is followed and no loop repeated. At twice as much, reading stops."""

Store: TypeAlias = dict[Hashable, Any]
"""The value of each variable, and the cell of each object that was made or changed."""


class Exhausted(Exception):
    pass


@dataclass(frozen=True)
class Scope:
    number: int
    names: Names = field(compare=False)
    outer: "Scope | FunctionType | None" = field(compare=False)


@dataclass(frozen=True)
class Closure(Thing):
    """A function that is defined during the call."""

    node: Definition
    scope: Scope
    text: Text


@dataclass
class Loop:
    number: int
    order: Origins
    stops_early: bool = False
    returns_differ: bool = False
    skipped: Marks = NONE
    broken: Marks = NONE
    continues: Store | None = None
    breaks: Store | None = None
    overwritten: set[tuple[Thing, Hashable]] = field(default_factory=set)
    """The places that keep what the last round put there."""

    def tie(self, marks: Marks, *ways: str) -> bool:
        return any((how, self.number) in marks for how in ways)


@dataclass
class Frame:
    scope: Scope
    text: Text
    node: ast.expr | ast.stmt
    """What is being read."""
    function: Thing | None = None
    inherited: Marks = NONE
    """What decides whether the call happens."""
    tests: Marks = NONE
    left: Marks = NONE
    """What decides whether it has returned by now."""
    loops: list[Loop] = field(default_factory=list)
    first: Value = NOTHING
    result: Value = NOTHING
    yields: Value = NOTHING
    returns: Store | None = None
    temporaries: set[str] = field(default_factory=set)
    has_closures: bool = False
    recursive_calls: list[Arguments] = field(default_factory=list)
    is_trusted: bool = False


class Machine:
    def __init__(
        self, gives_steps: bool, sort_keys: bool, chooses_pops: bool, is_cautious: bool = False
    ) -> None:
        self.is_cautious = is_cautious
        """Whether it must miss no order that matters. It then takes what is unknown for a set."""
        self.unfollowed = NONE
        """If so, the orders that reach an effect which it may not follow to its end."""
        self.has_given_up = False
        self.entered: set[CodeType] = set()
        self.chooses_pops = chooses_pops
        self.sort_keys = sort_keys
        self.gives_steps = gives_steps
        self.world, self.texts = World(), Texts()
        self.store: Store = {}
        self.unread: set[str] = set()
        self.drift: dict[Hashable, Origins] = {}
        """The shared variables, objects and fields that each call changes further."""
        outside = ast.Pass(lineno=0, end_lineno=0)
        self.frames = [Frame(Scope(-1, Names(), None), Text("<callback>", []), outside)]
        self._numbers: dict[Hashable, int] = {}
        self._work = 0

    def call(self, function: Value, arguments: Arguments) -> Value:
        raise NotImplementedError

    @staticmethod
    def is_function(thing: Thing) -> bool:
        is_live = isinstance(thing, Live) and type(thing.target) is FunctionType
        return is_live or isinstance(thing, (Closure, Partial))

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    def spend(self, work: int = 1) -> None:
        self._work += work
        if self._work + self.world.work // 4 > 2 * MAX_WORK:
            raise Exhausted

    @property
    def is_tired(self) -> bool:
        return self._work + self.world.work // 4 > MAX_WORK

    def gave_up(self, why: str) -> None:
        self.has_given_up = True
        function = self.frames[min(1, len(self.frames) - 1)]
        name = function.scope.names.function
        self.unread.add(f"`{name}` ({function.text.file}) was not read in full: {why}")

    def here(self, tag: Hashable = None) -> int:
        """A number for this place, as reached by the open calls."""
        key = self.frame.scope.number, self.frame.node, tag
        return self._numbers.setdefault(key, len(self._numbers))

    def origin(self, reason: str, is_order: bool = False) -> Origins:
        frame = self.frame
        text, line = frame.text, frame.node.lineno
        if frame.is_trusted or line in text.trusted:
            return NONE
        node = frame.node.iter if isinstance(frame.node, ast.For) else frame.node
        last_line = node.end_lineno or line
        return frozenset([Origin(text.file, line, last_line, text.line(line), reason, is_order)])

    @property
    def guard(self) -> Marks:
        """What decides, within this call, whether this place is reached."""
        frame = self.frame
        if frame.is_trusted:
            return NONE
        return frame.tests.union(frame.left, *(each.skipped | each.broken for each in frame.loops))

    @contextlib.contextmanager
    def guarded(self, test: Marks) -> Iterator[None]:
        frame, before = self.frame, self.frame.tests
        frame.tests |= retied(test, "element", "branch")
        try:
            yield
        finally:
            frame.tests = before

    def unordered_loops(self) -> list[Loop]:
        if self.frame.is_trusted:
            return []
        return [loop for frame in self.frames for loop in frame.loops if loop.order]

    def make(self, cell: Cell, tag: Hashable = None) -> Value:
        thing = Made(self.here((cell.kind, cell.cls, tag)))
        born = frozenset(loop.number for frame in self.frames for loop in frame.loops)
        self.store[thing] = cell.but(born=born)
        return just(thing)

    def cell(self, thing: Thing) -> Cell | None:
        cell: Cell | None = self.store.get(thing)
        return self.world.cell(thing) if cell is None and isinstance(thing, Existing) else cell

    def cells(self, value: Value) -> list[tuple[Thing, Cell]]:
        self.spend(len(value.things))
        return [(thing, cell) for thing in value.things if (cell := self.cell(thing))]

    def merge(self, first: Store | None, second: Store | None) -> Store | None:
        """What holds after either of two paths. None is a path that does not get here."""
        if first is None or second is None:
            return first if second is None else dict(second)
        self.spend(len(second) // 32)
        merged = first | second
        for key, item in first.items():
            if merged[key] is not item:
                merged[key] = item | merged[key]
        return merged

    def variable(self, name: str) -> tuple[Hashable, FunctionType | None]:
        """Its key in the store and, if it outlives the call, the function that sees it."""
        scope: Scope | FunctionType | None = self.frame.scope
        is_global = False
        while isinstance(scope, Scope):
            is_global |= name in scope.names.declared_global
            if name in scope.names.local and not is_global:
                return (scope.number, name), None
            scope = scope.outer
        if scope is None:
            return name, None
        if name in scope.__code__.co_freevars and scope.__closure__ and not is_global:
            return ("cell", id(scope.__closure__[scope.__code__.co_freevars.index(name)])), scope
        return ("global", id(scope.__globals__), name), scope

    def load(self, name: str) -> Value:
        key, function = self.variable(name)
        if key in self.store or function is None:
            value: Value = self.store.get(key, PLAIN)
            return value
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        try:
            if name in cells:
                found = cells[name].cell_contents
            else:
                found = dict.get(function.__globals__, name, vars(builtins).get(name))
        except ValueError:
            return PLAIN
        value = self.world.value(found)
        return (value | PLAIN).marked(self.drift[key]) if key in self.drift else value

    def bind(self, name: str, value: Value) -> None:
        key, _ = self.variable(name)
        is_own = key == (self.frame.scope.number, name)
        guard = self.guard if is_own else self.guard | self.frame.inherited
        self.store[key] = value.marked(retied(guard, "running", "branch"))
        self.frame.temporaries.discard(name)

    def drifts(self, key: Hashable, reason: str) -> None:
        if origin := self.origin(reason):
            self.drift[key] = self.drift.get(key, NONE) | origin


def retied(marks: Marks, old: str, new: Any) -> Marks:
    return frozenset(
        Tie(new, mark.loop) if isinstance(mark, Tie) and mark.how == old else mark for mark in marks
    )
