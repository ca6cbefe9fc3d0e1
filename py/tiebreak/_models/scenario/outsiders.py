"""Notices that a scenario gives work to a thread that it did not start, as in a global pool."""

import queue
import time
import weakref
from typing import Any

ADVICE = (
    "work was given to a thread that the scenario did not start. A search cannot control that: "
    "make the thread or its pool inside the scenario"
)
_PATIENCE = 0.02


class Outsiders:
    def __init__(self) -> None:
        self.are_woken = False
        self._sizes: dict[int, tuple[weakref.ref[Any], int]] = {}
        """How many items the scenario's own calls have left in each simple queue."""

    def note_change(self, own: Any, change: int) -> None:
        """Call it before the scenario puts or gets an item."""
        size, known = queue.SimpleQueue.qsize(own), self._sizes.get(id(own))
        self.are_woken |= known is not None and known[0]() is own and size < known[1]
        self._sizes[id(own)] = weakref.ref(own), size + change

    def have_got_work(self) -> bool:
        if self._sizes:
            time.sleep(_PATIENCE)  # One may not have had its turn yet.
        for reference, _ in list(self._sizes.values()):
            if (own := reference()) is not None:
                self.note_change(own, 0)
        return self.are_woken
