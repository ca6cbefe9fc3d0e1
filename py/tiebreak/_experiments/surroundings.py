"""What a model's file may set for its whole process: the working folder, and context variables.

An experiment makes all its models in one process. Each must run as it would alone, and not with the
folder or the precision of `decimal` that another has set.
"""

import contextlib
import contextvars
import os
import sys
from collections.abc import Callable
from typing import TypeVar

_Value = TypeVar("_Value")


class Surroundings:
    """They start as the caller's, and keep the changes that `run` makes."""

    def __init__(self) -> None:
        self._folder, self._context = _working_folder(), contextvars.copy_context()
        # Its context is changed in place.
        if decimal := sys.modules.get("decimal"):
            self._context.run(decimal.setcontext, decimal.getcontext().copy())

    def run(self, function: Callable[..., _Value], /, *arguments: object) -> _Value:
        outside = _working_folder()
        _change_folder(outside, self._folder)
        try:
            return self._context.run(function, *arguments)
        finally:
            self._folder = _working_folder()
            _change_folder(self._folder, outside)


def _working_folder() -> str | None:
    """`None` if it has been deleted."""
    with contextlib.suppress(FileNotFoundError):
        return os.getcwd()
    return None


def _change_folder(now: str | None, wanted: str | None) -> None:
    if wanted not in (now, None):
        os.chdir(wanted)
