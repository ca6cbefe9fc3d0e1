"""Makes the order of a set a choice of the search, where it could differ in another process."""

import enum
import weakref
from collections.abc import Callable, Hashable
from typing import Any

from ..._native import Control
from .words import brief

Serial = Callable[[object], int]
"""Gives an object's age in the run."""

_MOST_PERMUTED = 3
"""So many strings of a run take every order. The rest come all before those, or all after."""


def _hashes_by_address(member: object) -> bool:
    if type(member) is tuple:
        return any(map(_hashes_by_address, member))
    return type(member) is weakref.ref or (
        member is not None and type(member).__hash__ is object.__hash__
    )


def _hashes_by_seed(member: object) -> bool:
    if type(member) is tuple:
        return any(map(_hashes_by_seed, member))
    return isinstance(member, (str, bytes, enum.Enum))


class SetOrder:
    """The order in which one run meets the members of its sets."""

    def __init__(self, serial: Serial) -> None:
        self._serial = serial
        self._ranks: list[Hashable] = []
        self._strings = 0
        self._rest_comes_first: int | None = None

    def key(self, member: Any) -> Any:
        """Sorts members in the same way in every process."""
        if type(member) is tuple:
            return 0, tuple(map(self.key, member)), ""
        own = member() if type(member) is weakref.ref else member
        if _hashes_by_address(own):
            return self._serial(own), (), ""
        if isinstance(own, enum.Enum):
            return 0, (), f"{type(own).__name__}.{own._name_}"
        return 0, (), repr(own) if type(own) in (str, bytes) else brief(own)

    def sorted(self, members: Any, with_strings: bool = True) -> list[Any] | None:
        """`None` if their own order is the same in every process."""
        varies = len(members) > 1 and (
            any(map(_hashes_by_address, members))
            or (with_strings and any(map(_hashes_by_seed, members)))
        )
        return sorted(members, key=self.key) if varies else None

    def chosen(self, members: list[Any]) -> list[Any]:
        """What has been chosen for a member holds for the whole run."""
        ranks, named = self._ranks, dict[Hashable, list[Any]]()
        for each in members:
            name = self._serial(each) if _hashes_by_address(each) else self.key(each)
            named.setdefault(name, []).append(each)
        known = set(ranks)
        for name in (each for each in named if each not in known):
            self._strings += type(name) is not int
            if type(name) is int or self._strings <= _MOST_PERMUTED:
                places = [len(ranks), *(at for at, own in enumerate(ranks) if own in named)]
                ranks.insert(places[_choose(len(places))], name)
                continue
            if self._rest_comes_first is None:
                self._rest_comes_first = _choose(2)
            ranks.insert(0 if self._rest_comes_first else len(ranks), name)
        return [each for name in ranks for each in named.get(name, ())]


def _choose(count: int) -> int:
    return Control.choose(count, lambda _: "orders a set") or 0
