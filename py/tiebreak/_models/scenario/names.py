"""The names that `uuid4` and `tempfile` draw. The search chooses the order in which they sort."""

import itertools
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import Any

from ..._native import Control
from ..rewriting import Kind
from ..states.constants import is_large, referents
from ..states.objects import contents, objects_in
from .characters import texts_examined
from .findings import Finding

_LETTERS = "0123456789abcdefghijklmnopqrstuvwxyz"
_MOST_ORDERED = 5
"""So many names have 120 orders."""
_KNOWN_BY = 6
"""A name is recognized in a text by so many of its first characters."""

_ORDER = re.compile(r"sort(ed)?|min|max|_?heap\w+|(bisect|insort)\w*|lt|le|gt|ge")


class Names:
    """`note_use` takes what the code does with a value that the search does not vary."""

    def __init__(self, note_use: Callable[[str], None]) -> None:
        self._note_use = note_use
        self.are_ordered = Finding()
        """Until code is seen to order them, they only rise and fall, for what no hook can see."""
        self.forget_run()

    def forget_run(self) -> None:
        self._beginnings: list[str] = []
        self._ranks: list[float] = []
        self._counts = defaultdict[int, int](int)
        self._direction = 0

    def for_uuid(self, size: int) -> bytes:
        drawn = int(self._rank() * (1 << 16)).to_bytes(2, "big") + os.urandom(size - 2)
        self._beginnings.append(drawn.hex()[:_KNOWN_BY])
        return drawn

    def for_files(self) -> Iterator[str]:
        while True:
            first, second = divmod(int(self._rank() * len(_LETTERS) ** 2), len(_LETTERS))
            name = _LETTERS[first] + _LETTERS[second] + os.urandom(3).hex()
            self._beginnings.append(name[:_KNOWN_BY])
            yield name

    def _rank(self) -> float:
        """Between 0 and 1. It gives a name its start, so that a repeated run sorts them alike."""
        Control.watch_names()
        ranks = self._ranks
        if self.are_ordered and len(ranks) < _MOST_ORDERED:
            gap = len(ranks) - (Control.choose(len(ranks) + 1, lambda _: "draws a name") or 0)
            ranks.insert(gap, sum([0, *ranks, 1][gap : gap + 2]) / 2)
            return ranks[gap]
        # They follow the order of their threads, and then that of their drawing.
        thread, _ = Control.known_events(False) or (0, [])
        offset = thread / 32 + self._counts[thread] / len(_LETTERS) ** 2
        self._counts[thread] += 1
        if offset and not self._direction:
            notes = "draws names that rise", "draws names that fall"
            self._direction = -1 if Control.choose(2, notes.__getitem__) else 1
        return (0.5 + 1 / 4096 + self._direction * offset) % 1

    def watch(self, kind: int, origin: int, operands: list[Any]) -> list[Any]:
        """Notes what an instruction does with names, and gives the operands that it must use."""
        first, *rest = operands
        name = str(getattr(first, "__name__", "")) if kind == Kind.CALL else ""
        if kind == Kind.COMPARE:
            self._note_order(self._names_in(operands))
        elif _ORDER.fullmatch(name) and len(self._beginnings) > 2:
            # A key may look the names up in whatever it refers to.
            keys = [own for own in rest if callable(own)]
            owners = (getattr(own, "__self__", None) for own in (first, *keys))
            self._note_order(self._names_in([*rest, *owners, *referents(keys, is_large)]))
            return [first, *map(self._watched, rest)]
        elif self._names_in(texts_examined(kind, origin, operands)):
            self._note_use("depends on the characters of a random name")
        return operands

    def _watched(self, operand: Any) -> Any:
        """An iterator's items cannot be seen beforehand."""
        seen: set[str] = set()

        def note(item: object) -> object:
            seen.update(Control.quietly(self._names_in, item))
            self._note_order(seen)
            return item

        return map(note, operand) if isinstance(operand, Iterator) else operand

    def note_order_of_all(self) -> None:
        self._note_order({*self._beginnings})

    def _note_order(self, names: set[str]) -> None:
        if len(names) > 1 and len(self._beginnings) > 2:
            self.are_ordered.note()
        if len(names) > 1 and len(self._beginnings) > _MOST_ORDERED:
            self._note_use(f"orders more than {_MOST_ORDERED} random names")

    def _names_in(self, value: object) -> set[str]:
        parts = itertools.chain([value], *map(_parts_of, objects_in(value)))
        text = " ".join(map(_text_of, parts))
        return {own for own in self._beginnings if own in text}


def _parts_of(thing: Any) -> list[Any]:
    is_view = type(thing) in map(type, ({}.keys(), {}.values(), {}.items()))
    if is_view:
        return [part for each in objects_in([*thing]) for part in contents(each)]
    return [thing] if issubclass(type(thing), PurePath) else contents(thing)


def _text_of(part: Any) -> str:
    if type(part) is int and part >> 64:
        return f"{part:032x}"
    if type(part) is bytes:
        return f"{part.hex()} {part!r}"
    return str(part) if issubclass(type(part), (str, PurePath)) else ""
