"""The numbers that the system hands out: the addresses of objects, and the identifiers of threads.

They differ from one real run to the next. So the search chooses their order when code asks for it,
and to compute with one rules out a proof.
"""

import sys
from collections import defaultdict
from collections.abc import Callable
from types import FrameType
from typing import Any

from ..._native import Control
from .sites import Origin, calling_frame, is_users, origin_of

_ARITHMETIC = "add sub mul truediv floordiv mod divmod and or xor rshift"
_MOST_KEPT = 100
_ONLY_LABEL = "__hash__", "__repr__", "__str__"


class Address(int):
    """What `id` gives."""

    serial: int
    """Stands for it in each run of one schedule."""
    owner: "Addresses"

    def __lt__(self, other: Any) -> bool:
        if type(other) is type(self):
            return int(self) != int(other) and self.owner.is_less(self.serial, other.serial)
        if isinstance(other, int) and other > 0:
            self.owner.note_value(calling_frame())
        return bool(int(self) < other)

    def __gt__(self, other: Any) -> bool:
        return int(self) != other and not self < other

    def __le__(self, other: Any) -> bool:
        return not self > other

    def __ge__(self, other: Any) -> bool:
        return not self < other

    def __reduce__(self) -> tuple[object, ...]:
        return int, (int(self),)

    @property  # type: ignore[misc]
    def __class__(self) -> type[int]:  # type: ignore[override]
        return int


class Identifier(Address):
    """What `get_ident` gives."""


def _noting(name: str, notice: str) -> Callable[..., Any]:
    method = getattr(int, name)

    def noting(own: Address, *arguments: object) -> Any:
        getattr(own.owner, notice)(sys._getframe(1))
        return method(own, *arguments)

    return noting


for _name in _ARITHMETIC.split():
    setattr(Address, f"__{_name}__", _noting(f"__{_name}__", "note_value"))
for _name in "__eq__", "__ne__", "__hash__", "__repr__", "__format__", "__int__":
    setattr(Identifier, _name, _noting(_name, "note_identity"))


class Addresses:
    """`note_identifiers` is called when code tells threads apart by their identifiers."""

    def __init__(
        self,
        serial: Callable[[object], int],
        note_use: Callable[[str], None],
        note_identifiers: Callable[[], None],
    ) -> None:
        self._serial, self._note_use, self._note_identifiers = serial, note_use, note_identifiers
        self.forget_run()

    def forget_run(self) -> None:
        self._above = defaultdict[int, set[int]](set)
        """For each, all that the run's choices have made greater."""
        self._kept: list[tuple[Address, type]] = []
        """Those that the user's code has asked for, each with its object's class."""

    def address(self, thing: object, /) -> Address:
        address = self._make(Address, id(thing), self._serial(thing))
        if origin_of(calling_frame().f_code.co_filename) is Origin.USER:
            self._note_reuse(type(thing))
            self._kept.append((address, type(thing)))
        return address

    def _note_reuse(self, cls: type) -> None:
        """A new object often gets the address of one that has died, but a run keeps many alive."""
        # The tuple and the call hold two references.
        self._kept = [own for own in self._kept[-_MOST_KEPT:] if sys.getrefcount(own[0]) > 2]
        if Control.has_any_died([own.serial for own, kind in self._kept if kind is cls]):
            self._note_use("may get the id of an object that has died, and whose id was kept")

    def identifier(self, value: int, worker: int) -> Address:
        return self._make(Identifier, value, ~worker)

    def _make(self, cls: type[Address], value: int, serial: int) -> Address:
        made = cls(value)
        made.serial, made.owner = serial, self
        return made

    def is_less(self, first: int, second: int) -> bool:
        above = self._above
        if second not in above[first] and first not in above[second]:
            low, high = sorted((first, second), key=abs)
            if Control.choose(2, lambda _: "orders two addresses"):
                low, high = high, low
            greater = above[high] | {high}
            for each in [low, *(own for own in above if low in above[own])]:
                above[each] |= greater
        return second in above[first]

    def note_value(self, frame: FrameType) -> None:
        if is_users(frame.f_code.co_filename) and frame.f_code.co_name not in _ONLY_LABEL:
            self._note_use("computes with an address or a thread's identifier")

    def note_identity(self, frame: FrameType) -> None:
        if is_users(frame.f_code.co_filename):
            self._note_identifiers()
