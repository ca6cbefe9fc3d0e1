"""Makes the order of a folder's listing a choice of the search, as each file system has its own."""

import os
import re
import shutil
import traceback
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from ..._native import Control
from . import words
from .models import Model
from .set_order import Serial, SetOrder
from .sites import calling_frame

_IGNORES_ORDER = re.compile(
    r"\b(sorted|set|frozenset|len)\((list\(|[\w.]+ for \w+ in )?"
    r"[\w.]*(\(\w*\)\.)?(listdir|scandir|iterdir|r?glob)\("
)


class Listings:
    """`is_alone` says whether all other threads have ended."""

    def __init__(
        self, serial: Serial, note_sample: Callable[[str], None], is_alone: Callable[[], bool]
    ) -> None:
        self._serial, self._note_sample, self._is_alone = serial, note_sample, is_alone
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
        names = sorted(entries)
        if len(names) > 1 and not Control.quietly(self._ignores_order, calling_frame()):
            numbered = {self._numbers.setdefault(own, len(self._numbers)): own for own in names}
            names = [numbered[each] for each in self._order.chosen([*numbered])]
        return [entries[name] for name in names]

    def _ignores_order(self, caller: FrameType) -> bool:
        """Whether the result is sorted or counted at once, or nothing can see it being used up."""
        if _module_of(caller) == "shutil":
            is_cleanup = any(
                _module_of(own) == "tempfile" for own, _ in traceback.walk_stack(caller)
            )
            copier = caller.f_locals.get("copy_function", shutil.copy2)
            return is_cleanup or (self._is_alone() and copier in (shutil.copy, shutil.copy2))
        text = words.text_of(words.line_of(caller))
        return bool(_IGNORES_ORDER.search(text)) and "key=" not in text


def _module_of(frame: FrameType) -> object:
    return frame.f_globals.get("__name__")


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
