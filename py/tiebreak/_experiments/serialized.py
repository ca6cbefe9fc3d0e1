"""An experiment's models by number: as the caller has them, and pickled for an executor."""

from collections.abc import Sequence

from .._models.native.model import NativeModel
from .._models.pickling import pickles
from .._models.provenance import helpers_of
from .._native import UsageError
from .plan import Cell
from .runner import Batch
from .trials import Order, Source


class Models:
    """A model has one number for each function that a configuration gives it as its heuristic."""

    def __init__(self, cells: Sequence[Cell], *, serialize: bool) -> None:
        self.keys: dict[Cell, int] = {}
        self.sources: dict[int, Source] = {}
        self._pickles: dict[int, list[bytes]] = {}
        known: dict[tuple[object, int], int] = {}
        for cell in cells:
            key = self.keys[cell] = known.setdefault((cell.subject, id(cell.heuristic)), len(known))
            if key not in self.sources:
                subject = cell.subject
                self.sources[key] = (
                    Source(subject.factory, cell.heuristic)
                    if subject.factory and subject.must_be_remade
                    else Source(subject.model, cell.heuristic, subject.surroundings)
                )
                self._pickles[key] = _serialized(cell) if serialize else []

    def batch(self, cell: Cell, order: Order, *, serialized: bool = False) -> Batch:
        key = self.keys[cell]
        return Batch(cell.subject.name, key, self._pickles[key] if serialized else [], order)


def _serialized(cell: Cell) -> list[bytes]:
    model, factory = cell.subject.model, cell.subject.factory
    # C functions may rest on anything in this process, which only a factory repeats.
    sources = [factory, model] if isinstance(model, NativeModel) else [model, factory]
    failure = None
    for source in filter(None, sources):
        try:
            with helpers_of(model):
                return pickles((source, cell.heuristic))
        except Exception as error:
            failure = failure or error
    raise UsageError(
        f"the model {cell.subject.name!r} cannot be sent to other processes ({failure}): "
        "give a function that makes it, or the path of its file"
    ) from failure
