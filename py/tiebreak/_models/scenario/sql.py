"""The model of SQLite's `execute`, whose statement may read the clock, draw a number or sort."""

import re
from collections.abc import Callable
from typing import Any

from ..._native import Control
from . import visible
from .clock import Clock
from .names import Names

_READS_CLOCK = re.compile(r"'now'|\bcurrent_(time|date)|\b(unixepoch|julianday)\(\)", re.I)
_DRAWS = re.compile(r"\brandom(blob)?\s*\(", re.I)
_ORDERS = re.compile(r"\border\s+by\b", re.I)


class Sql:
    def __init__(self, clock: Clock, names: Names, note_use: Callable[[str], None]) -> None:
        self._clock, self._names, self._note_use = clock, names, note_use

    def execute(self, method: Any, own: Any, /, *arguments: Any) -> Any:
        """`method` is `execute`, `executemany` or `executescript`, of a connection or a cursor."""
        Control.note_value(None)
        statement = str(arguments[0]) if arguments else ""
        if _READS_CLOCK.search(statement):
            self._clock.note_real_time()
        if _DRAWS.search(statement):
            self._note_use("draws a random number in SQL")
        if _ORDERS.search(statement):
            self._names.note_order_of_all()
        given = [
            visible.call(list, each) if type(each) in (set, frozenset) else each
            for each in arguments
        ]
        return visible.call(method.__call__, own, *given)
