"""Keeps the collector away from the objects that are older than a search, and finds functions."""

import gc
import os
from types import FunctionType

_FROZEN_BY_PYTHON = 1000
"""Python 3.12 freezes a few hundred objects itself. `gc.freeze` always takes many more."""


def _unfrozen_functions() -> list[FunctionType]:
    return [each for each in gc.get_objects() if type(each) is FunctionType]


class Heap:
    """The collector runs between all runs, and in free-threaded Python it has no generations."""

    def __init__(self) -> None:
        self._was_frozen = gc.get_freeze_count() > _FROZEN_BY_PYTHON
        self._frozen_functions: list[FunctionType] = []
        self._process: int | None = None

    def freeze(self) -> None:
        """Does so once in each process, since a fork has frozen more."""
        if self._process != os.getpid():
            self._process = os.getpid()
            # The collector lists no frozen object, and a function without hooks hides its races.
            gc.unfreeze()
            self._frozen_functions = _unfrozen_functions()
            gc.freeze()

    def thaw(self) -> None:
        self._frozen_functions.clear()
        if not self._was_frozen:
            gc.unfreeze()

    def functions(self) -> list[FunctionType]:
        return self._frozen_functions + _unfrozen_functions()
