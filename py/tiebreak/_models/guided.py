"""Lets a Python function be the heuristic of a compiled model."""

import contextlib
from collections.abc import Iterator
from typing import Any

from .. import _native
from .base import BaseModel, Heuristic, named
from .provenance import lent


class GuidedModel(BaseModel):
    """The function gets each state as a trace would show it: bytes, or a dict for a program."""

    _holds_gil = True

    def __init__(self, model: BaseModel, heuristic: Heuristic) -> None:
        self.name = model.name
        self._model = model
        self._heuristics: dict[str, Heuristic] = named(heuristic, "heuristic")

    @contextlib.contextmanager
    def _engine(self) -> Iterator[_native.Model]:
        [(name, function)], decode = self._heuristics.items(), self._model._decode
        with lent(self._model) as engine:
            yield _native.with_heuristic(engine, name, lambda state: function(decode(state)))

    def _decode(self, state: bytes) -> Any:
        return self._model._decode(state)

    def _fingerprint(self) -> object:
        return self._model, self._heuristics

    def _files_read(self) -> dict[str, str]:
        return self._model._files_read()
