"""Makes the order of a set a choice of the search, where it could differ in another process."""

import enum
import functools
import weakref
from collections.abc import Callable, Hashable
from datetime import date, time, timedelta
from pathlib import PurePath
from typing import Any
from uuid import UUID

from ..._native import Control
from ..set_order.hashes import NUMBERS, hashed_parts, hashes_by_address, varies_with_process
from .addresses import Address

Serial = Callable[[object], int]
"""Gives an object's age in the run."""

_MOST_ORDERS = 120
"""A run's strings take every order while there are no more than these. Any further ones come all
before the others, or all after."""


_KNOWN_BY_TEXT = *NUMBERS, str, bytes, date, time, timedelta, PurePath


def has_total_order(member: object) -> bool:
    """Whether sorting such members is known to give one result, whatever their order was."""
    if (parts := hashed_parts(member)) is not None:
        return not isinstance(member, frozenset) and all(map(has_total_order, parts))
    return isinstance(member, (*_KNOWN_BY_TEXT, enum.Enum))


def _is_handed_out(member: object) -> bool:
    """Whether its hash is that of a number which differs in each real run."""
    if (parts := hashed_parts(member)) is not None:
        return any(map(_is_handed_out, parts))
    return issubclass(type(member), (Address, UUID))


def sort_key(serial: Serial, member: Any) -> Any:
    """Sorts members in the same way in every process."""
    own: Any = member() if type(member) is weakref.ref else member
    if (parts := hashed_parts(own)) is not None:
        keys = (sort_key(serial, each) for each in parts)
        return 0, tuple(sorted(keys) if isinstance(own, frozenset) else keys), ""
    if issubclass(type(own), Address):
        return own.serial, (), ""
    if hashes_by_address(own):
        return serial(own), (), ""
    if isinstance(own, enum.Enum):
        return 0, (), f"{type(own).__name__}.{own._name_}"
    if own is None or isinstance(own, _KNOWN_BY_TEXT):
        return 0, (), repr(own)
    return serial(own), (), ""


class SetOrder:
    """The order in which one run meets the members of its sets."""

    def __init__(
        self, serial: Serial, note_sample: Callable[[], None], verb: str = "orders a set"
    ) -> None:
        self._serial, self._note_sample, self._verb = serial, note_sample, verb
        self._key = functools.partial(sort_key, serial)
        self._ranks: list[Hashable] = []
        self._orders = 1
        self._rest_comes_first: int | None = None

    def sorted(self, members: Any, with_strings: bool = True) -> list[Any] | None:
        """`None` if their own order is the same in every process."""
        varies = varies_with_process if with_strings else hashes_by_address
        differing = (varies(own) or _is_handed_out(own) for own in members)
        is_needed = len(members) > 1 and Control.quietly(any, differing)
        return Control.quietly(sorted, members, key=self._key) if is_needed else None

    def leave_to_chance(self, members: Any) -> None:
        """For a set that C code may loop over, where no hook can choose its order."""
        if self.sorted(members):
            self._note_sample()
            known = set(self._ranks)
            self._ranks += [name for name in map(self._name, members) if name not in known]

    def _name(self, member: object) -> Hashable:
        if hashes_by_address(member):
            return self._serial(member)
        return Control.quietly(self._key, member)  # type: ignore[no-any-return]

    def chosen(self, members: list[Any]) -> list[Any]:
        """What has been chosen for a member holds for the whole run."""
        ranks, named = self._ranks, dict[Hashable, list[Any]]()
        for each in members:
            named.setdefault(self._name(each), []).append(each)
        known = set(ranks)
        for name in (each for each in named if each not in known):
            places = [len(ranks), *(at for at, own in enumerate(ranks) if own in named)]
            self._orders *= 1 if type(name) is int else len(places)
            if type(name) is int or self._orders <= _MOST_ORDERS:
                ranks.insert(places[self._choose(len(places))], name)
                continue
            if self._rest_comes_first is None:
                self._note_sample()
                self._rest_comes_first = self._choose(2)
            ranks.insert(0 if self._rest_comes_first else len(ranks), name)
        return [each for name in ranks for each in named.get(name, ())]

    def _choose(self, count: int) -> int:
        return Control.choose(count, lambda _: self._verb) or 0
