"""Models that Tiebreak reads and compiles."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias

from . import _native
from ._model import CompiledModel

Backend: TypeAlias = Literal["native", "interpreter"]
Conditions: TypeAlias = str | Iterable[str] | Mapping[str, str]


class ProgramModel(CompiledModel):
    """A program, such as `load` makes from a DVE file. A pickle holds all of it.

    A state in its traces is a dict of each process's location and each variable's value.
    """

    def __init__(self, program: _native.Program, backend: Backend) -> None:
        super().__init__(program.model())
        self._program, self._wanted_backend = program, backend

    @property
    def backend(self) -> Backend:
        """What runs it. Asking waits until a large program has been compiled."""
        return self._program.backend()

    def _decode(self, state: bytes) -> dict[str, Any]:
        return self._program.values(state)

    def __reduce__(self) -> tuple[object, ...]:
        return _from_bytes, (self._program.to_bytes(), self._wanted_backend)


def _from_bytes(program: bytes, backend: Backend) -> ProgramModel:
    return ProgramModel(_native.Program.from_bytes(program, backend), backend)


def _expression(role: str, given: object) -> str:
    if not isinstance(given, str):
        raise TypeError(f'{role} must be a DVE expression in a str, as "x > 1", not {given!r}')
    return given


def load_dve(
    file: str, goal: str | None, always: Conditions | None, backend: Backend
) -> ProgramModel:
    if isinstance(always, Mapping):
        invariants = {name: _expression("always", text) for name, text in always.items()}
    else:
        several = isinstance(always, Iterable) and not isinstance(always, (str, bytes))
        given: Any = always if several else [] if always is None else [always]
        texts = [_expression("always", text) for text in given]
        invariants = {" ".join(text.split()): text for text in texts}
    goal = None if goal is None else _expression("goal", goal)
    program = _native.Program.from_dve(file, goal, list(invariants.items()), backend)
    return ProgramModel(program, backend)
