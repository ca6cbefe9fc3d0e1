"""The messages in flight, which a spec keeps in the variable `network`.

Each method touches only the messages that it is given, so that a step does not depend on the rest.
"""

import dataclasses
import itertools
import math
import weakref
from collections.abc import Iterable
from typing import Any, NamedTuple

from ..._native import UsageError, require
from ..states.classes import form_of
from ..states.objects import ATOMS
from .actions import Domain, Fairness


class Envelope(NamedTuple):
    """A message in flight."""

    sender: Any
    receiver: Any
    message: Any
    copy: int = 0
    """Equal messages are numbered from 0, so that a set can hold them all."""

    def __tiebreak_show__(self, sender: str, receiver: str, message: str, copy: str) -> str:
        return f"{message} from {sender} to {receiver}" + (f" (copy {copy})" if self.copy else "")


def require_bound(name: str, value: object) -> None:
    if value != math.inf and (type(value) is not int or value < 0):
        raise UsageError(f"{name} must be a whole number from 0, or math.inf, not {value!r}")


@dataclasses.dataclass(frozen=True)
class Network:
    """What `Spec.network` was given."""

    ordered: bool = False
    drops: float = 0
    duplicates: float = 0
    in_flight: float = math.inf
    fair: Fairness = "weak"

    def __post_init__(self) -> None:
        if not isinstance(self.ordered, bool):
            raise TypeError(f"ordered must be True or False, not {self.ordered!r}")
        if self.fair not in (None, "weak", "strong"):
            raise UsageError(f'fair must be "weak", "strong" or None, not {self.fair!r}')
        for name in "drops", "duplicates", "in_flight":
            require_bound(name, getattr(self, name))


def require_message_class(cls: object) -> None:
    """A named tuple will not do: `Ping(1) == Pong(1)`, so a set would take one for the other."""
    params = getattr(cls, "__dataclass_params__", None) if isinstance(cls, type) else None
    name = getattr(cls, "__name__", repr(cls))
    if not (params and params.frozen):
        raise UsageError(f"the type of a message must be a @dataclass(frozen=True), not {name}")
    if not (params.eq and all(each.compare for each in dataclasses.fields(cls))):  # type: ignore[arg-type]
        raise UsageError(f"== must compare all the fields of {name}, since it is sent in a message")


def require_immutable(value: Any, place: str) -> None:
    """A sender that kept a part of its message could otherwise change it in flight."""
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        raise UsageError(
            f"{place} holds a {type(value).__name__}, and named tuples of different classes can be "
            "equal, so the network could confuse them: make it a frozen dataclass"
        )
    if isinstance(value, (tuple, frozenset)):
        for each in value:
            require_immutable(each, place)
    elif dataclasses.is_dataclass(value) and type(value).__dataclass_params__.frozen:  # type: ignore[union-attr]
        require_message_class(type(value))
        for field in dataclasses.fields(value):
            require_immutable(getattr(value, field.name), f"{place}.{field.name}")
    elif type(value) not in ATOMS and (
        value.__hash__ is None or not form_of(type(value)).immutable
    ):
        raise UsageError(
            f"a message must not change, and {place} holds a {type(value).__name__}: send a tuple, "
            "a frozenset or a frozen dataclass"
        )


_sent = weakref.WeakKeyDictionary["Unordered", dict[Envelope, Envelope]]()
"""For each network, the first of the equal envelopes that it has been given."""


def _refuse_lookalike(network: "Unordered", envelope: Envelope) -> None:
    first = _sent.setdefault(network, {}).setdefault(envelope, envelope)
    if _types(first.message) != _types(envelope.message):
        raise UsageError(
            f"the messages {first.message} and {envelope.message} are equal, so the network could "
            "confuse them: give the field one type"
        )


def _types(value: Any) -> object:
    if dataclasses.is_dataclass(value):
        return tuple(_types(getattr(value, each.name)) for each in dataclasses.fields(value))
    if isinstance(value, frozenset):
        return frozenset((each, _types(each)) for each in value)
    return tuple(map(_types, value)) if isinstance(value, tuple) else type(value)


class Unordered:
    """A set of envelopes, any of which may arrive next."""

    def __init__(self, merges: bool) -> None:
        self._merges = merges
        """Whether equal messages are kept as one, since it can arrive any number of times."""

    def empty(self) -> object:
        return set()

    def domains(self) -> dict[str, Domain]:
        """Those of an action that takes an `envelope` that may arrive next."""
        return {"envelope": self._next}

    def _next(self, g: Any) -> Any:
        return g.network

    def _copies(self, g: Any, envelope: Envelope) -> int:
        count = 0
        while envelope._replace(copy=count) in g.network:
            count += 1
        return count

    def add(self, g: Any, envelope: Envelope) -> None:
        _refuse_lookalike(self, envelope)
        new = envelope if self._merges else envelope._replace(copy=self._copies(g, envelope))
        g.network.add(new)

    def take(self, g: Any, envelope: Envelope, *, keeps: bool = False) -> None:
        """The first copy stands for all. The last is removed, so that the numbers have no gap."""
        require(envelope.copy == 0)
        if not keeps:
            last = envelope._replace(copy=self._copies(g, envelope) - 1)
            g.network.discard(last)

    def count(self, g: Any) -> int:
        return len(g.network)

    def envelopes(self, network: Any) -> list[Envelope]:
        return [each._replace(copy=0) for each in network]


class Ordered:
    """A dict with a tuple of messages, the oldest first, for each sender and receiver."""

    def __init__(self, names: Iterable[Any]) -> None:
        self._names = tuple(names)

    def empty(self) -> object:
        return dict.fromkeys(itertools.product(self._names, repeat=2), ())

    def domains(self) -> dict[str, Domain]:
        return {"sender": self._names, "receiver": self._names, "envelope": self._next}

    def _next(self, g: Any, sender: Any, receiver: Any) -> list[Envelope]:
        return [Envelope(sender, receiver, first) for first in g.network[sender, receiver][:1]]

    def add(self, g: Any, envelope: Envelope) -> None:
        g.network[envelope.sender, envelope.receiver] += (envelope.message,)

    def take(self, g: Any, envelope: Envelope, *, keeps: bool = False) -> None:
        if not keeps:
            pair = envelope.sender, envelope.receiver
            g.network[pair] = g.network[pair][1:]

    def count(self, g: Any) -> int:
        return sum(len(g.network[pair]) for pair in itertools.product(self._names, repeat=2))

    def envelopes(self, network: Any) -> list[Envelope]:
        return [Envelope(a, b, each) for (a, b), queue in network.items() for each in queue]
