"""What is known of a value without running anything.

A value is NonDet if an `Origin` marks it, and a collection is OrderNonDet if it is a set or its
cell has an `order`. Inside a loop over such a collection, a `Tie` marks what depends on the current
element. That is harmless until it outlives the round.
"""

import dataclasses
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias


class Origin(NamedTuple):
    file: str
    line: int
    last_line: int
    source: str
    reason: str
    is_order: bool


class Tie(NamedTuple):
    how: Literal["element", "branch", "running"]
    """It comes from the element, is guarded by a test of it, or sums up the rounds so far."""
    loop: int


Marks: TypeAlias = frozenset[Origin | Tie]
Origins: TypeAlias = frozenset[Origin]
NONE: Origins = frozenset()


def origins_in(marks: Marks) -> Origins:
    return frozenset(mark for mark in marks if isinstance(mark, Origin))


class Thing:
    """One possibility for what a value is."""


@dataclass(frozen=True)
class Constant(Thing):
    value: Hashable


@dataclass(frozen=True)
class Scalar(Thing):
    """Something with no parts worth following."""

    is_text: bool


@dataclass(frozen=True)
class Library(Thing):
    """A function, class or module that is known only by its dotted name."""

    name: str


@dataclass(frozen=True)
class Made(Thing):
    """The objects that one place makes during the call."""

    place: int


@dataclass(frozen=True, eq=False)
class Existing(Thing):
    """Objects of one type that exist already. Unless shared, they are parts of the state."""

    objects: tuple[object, ...]
    shared: bool


@dataclass(frozen=True, eq=False)
class Live(Thing):
    """The user's function or class, a module, or an object that is itself a source."""

    target: object


@dataclass(frozen=True)
class Value:
    things: frozenset[Thing] = frozenset()
    marks: Marks = NONE

    def __or__(self, other: "Value") -> "Value":
        if other is self or (other.things <= self.things and other.marks <= self.marks):
            return self
        return Value(self.things | other.things, self.marks | other.marks)

    def marked(self, marks: Marks) -> "Value":
        return self if marks <= self.marks else Value(self.things, self.marks | marks)

    @property
    def constant(self) -> Constant | None:
        only = next(iter(self.things)) if len(self.things) == 1 else None
        return only if isinstance(only, Constant) else None

    @property
    def may_be_text(self) -> bool:
        constants = (each.value for each in self.things if isinstance(each, Constant))
        return TEXT.things <= self.things or any(type(each) in (str, bytes) for each in constants)


def just(thing: Thing) -> Value:
    return Value(frozenset([thing]))


def join(values: Iterable[Value]) -> Value:
    result = NOTHING
    for value in values:
        result |= value
    return result


NOTHING = Value()
PLAIN = just(Scalar(is_text=False))
TEXT = just(Scalar(is_text=True))


@dataclass(frozen=True)
class Method(Thing):
    """A method that is not the user's."""

    receiver: Thing
    name: str


@dataclass(frozen=True)
class Partial(Thing):
    """A callable with some arguments given, such as the user's bound method."""

    function: Value
    positional: tuple[Value, ...]
    keywords: tuple[tuple[str, Value], ...] = ()


@dataclass(frozen=True)
class Super(Thing):
    instance: Value
    after: Live


Kind: TypeAlias = Literal["list", "set", "dict", "view", "record", "random", "unknown"]


@dataclass(frozen=True)
class Cell:
    """The contents of an object. Any sequence or iterator is a "list"."""

    kind: Kind
    rest: Value = NOTHING
    """What it holds under keys or at positions that are not known."""
    fields: Mapping[Hashable, Value] = field(default_factory=dict)
    keys: Value = NOTHING
    marks: Marks = NONE
    """What decides which entries it has."""
    order: Origins = NONE
    length: int | None = None
    cls: Live | None = None
    keeps_order: bool = False
    """It is an OrderedDict."""
    born: frozenset[int] = frozenset()
    """The loops that make it anew in each round."""

    @property
    def held(self) -> Value:
        return self.rest | join(self.fields.values())

    def but(self, **changes: object) -> "Cell":
        return dataclasses.replace(self, **changes)  # type: ignore[arg-type]

    def shuffled(self) -> "Cell":
        return self.but(rest=self.held, fields={}, length=None)

    def __or__(self, other: "Cell") -> "Cell":
        if other is self:
            return self
        changed = {key: each | self.fields.get(key, NOTHING) for key, each in other.fields.items()}
        return self.but(
            rest=self.rest | other.rest,
            fields={**self.fields, **changed},
            keys=self.keys | other.keys,
            marks=self.marks | other.marks,
            order=self.order | other.order,
            length=self.length if self.length == other.length else None,
        )


@dataclass
class Arguments:
    positional: list[Value]
    keywords: dict[str, Value] = field(default_factory=dict)
    spread: Value = NOTHING
    """Any number more, from a `*` or `**` of unknown size."""
    spread_order: Origins = NONE

    def get(self, index: int, name: str = "") -> Value:
        if index < len(self.positional):
            return self.positional[index]
        return self.keywords.get(name, self.spread)

    def after(self, *first: Value) -> "Arguments":
        return dataclasses.replace(self, positional=[*first, *self.positional])

    def without_first(self) -> "Arguments":
        return dataclasses.replace(self, positional=self.positional[1:])

    @property
    def operands(self) -> list[Value]:
        return self.positional + ([self.spread] if self.spread.things else [])

    @property
    def everything(self) -> Value:
        return join([*self.operands, *self.keywords.values()]).marked(self.spread_order)
