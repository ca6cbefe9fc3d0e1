"""Gives a scenario's first thread what is local to the caller's, as a plain call would have it."""

import _thread
import contextvars
import sys
from collections.abc import Callable

from ..._native import Control
from ..states.constants import is_large, referents


class Inheritance:
    """It must be made on the caller's thread."""

    def __init__(self, function: object) -> None:
        self._context, self._caller = contextvars.copy_context(), _thread.get_ident()
        reached = referents(function, is_large)
        self._locals = [(own, vars(own).copy()) for own in reached if _is_local(own)]

    def passed_to(self, function: Callable[[], None]) -> Callable[[], None]:
        def inherit() -> None:
            for own, values in self._locals:
                vars(own).update(values)
            # A change of the precision must not outlast the run.
            if decimal := sys.modules.get("decimal"):
                decimal.setcontext(decimal.getcontext().copy())

        def run() -> None:
            Control.quietly(inherit)
            function()

        return lambda: self._context.copy().run(run)

    def is_about_caller(self, error: BaseException) -> bool:
        """Whether SQLite complains that a connection belongs to the caller's thread."""
        is_sqlite = type(error).__module__ == "sqlite3"
        return is_sqlite and f"created in thread id {self._caller} " in str(error)


def _is_local(thing: object) -> bool:
    """asyncio's has the caller's own event loop, which a scenario cannot use."""
    kind = type(thing)
    return issubclass(kind, _thread._local) and not kind.__module__.startswith("asyncio")
