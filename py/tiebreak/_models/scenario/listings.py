"""Makes the order of a folder's listing a choice of the search, as each file system has its own."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

from ..._native import Control
from . import words
from .models import Model
from .set_order import Serial, SetOrder
from .sites import is_called_from

_IGNORES_ORDER = re.compile(
    r"\b(sorted|set|frozenset|len)\((list\(|[\w.]+ for \w+ in )?"
    r"[\w.]*(\(\w*\)\.)?(listdir|scandir|iterdir|r?glob)\("
)
_MAY_BE_RANDOM = re.compile(r"[a-z0-9_-]{8,}")


class Listings:
    def __init__(self, serial: Serial, note_sample: Callable[[str], None]) -> None:
        self._serial, self._note_sample = serial, note_sample
        self.forget_run()

    def forget_run(self) -> None:
        self._order = SetOrder(self._serial, self._note_large_folder, "orders a folder")
        self._numbers: dict[object, int] = {}
        """Stand for the names, since those of temporary files differ from run to run."""

    def models(self) -> dict[tuple[object, str], Model]:
        return {(os.name, "listdir"): self._list, (os.name, "scandir"): self._scan}

    def _note_large_folder(self) -> None:
        at = words.here()
        self._note_sample(
            f"only some orders of the listing at {at} were tried: write sorted(os.listdir(folder))"
        )

    def _list(self, *arguments: Any, **keywords: Any) -> list[Any]:
        Control.use_files()
        return self._ordered({name: name for name in os.listdir(*arguments, **keywords)})

    def _scan(self, *arguments: Any, **keywords: Any) -> "_Scan":
        Control.use_files()
        return _Scan(os.scandir(*arguments, **keywords), self._ordered)

    def _ordered(self, entries: dict[Any, Any]) -> list[Any]:
        names = Control.quietly(sorted, entries, key=_stable_key)
        if len(names) > 1 and not (is_called_from({"shutil"}) or Control.quietly(_ignores_order)):
            numbered = {self._numbers.setdefault(own, len(self._numbers)): own for own in names}
            names = [numbered[each] for each in self._order.chosen([*numbered])]
        return [entries[name] for name in names]


def _stable_key(name: str | bytes) -> tuple[str, str]:
    return _MAY_BE_RANDOM.sub("", os.fsdecode(name)), os.fsdecode(name)


def _ignores_order() -> bool:
    """Whether the line that lists the folder sorts or counts the result at once."""
    text = words.text_of(words.line_of(sys._getframe()))
    return bool(_IGNORES_ORDER.search(text)) and "key=" not in text


class _Scan:
    """Stands for what `os.scandir` gives. The system reads a small folder all at once."""

    def __init__(self, scan: Any, ordered: Callable[[dict[Any, Any]], list[Any]]) -> None:
        self._scan, self._ordered = scan, ordered
        self._rest: Iterator[Any] | None = None

    def __iter__(self) -> "_Scan":
        return self

    def __next__(self) -> Any:
        if self._rest is None:
            Control.use_files()
            self._rest = iter(self._ordered({entry.name: entry for entry in self._scan}))
        return next(self._rest)

    def close(self, *_: object) -> None:
        self._scan.close()
        self._rest = iter(())

    __enter__, __exit__ = __iter__, close
