"""What all models have in common, and the checks of the arguments that they share."""

import _thread
import contextlib
import contextvars
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias, TypeVar

from .. import _native
from .._native import UsageError

Heuristic: TypeAlias = Callable[[Any], float | tuple[float, ...]]

_Callback = TypeVar("_Callback")

budget = contextvars.ContextVar("budget", default=math.inf)
"""The `max_seconds` of the call for which a model is being made ready."""


class _Missing:
    def __repr__(self) -> str:
        return "..."


MISSING: Any = _Missing()

_ARGUMENTS = {"initial", "initials", "successors", "always", "goal", "final", "failures"}
_ARGUMENTS |= {"sometimes", "actions", "heuristic", "threads", "control_flow", "prefer", "order"}
_ARGUMENTS |= {"ltl", "propositions", "fairness_classes", "representative", "thread_names"}


class BaseModel:
    """Anything that `check` can search: a `Model`, a `NativeModel`, or what `load` returns."""

    name: str
    _has_callbacks = True
    """Whether a search runs code of the user's. A program or a theory is only data."""
    _holds_gil = False
    """Whether some of its callbacks are Python functions."""
    _is_stateless = False
    """Whether it can only be run, and has no states to look at."""
    _is_thread_safe = False
    """Whether that is known of its callbacks without asking its engine."""
    _diagram_of: Callable[[Any], Any] | None = None
    """Draws a trace as a sequence diagram, for a model with nodes."""

    def _current(self) -> "BaseModel":
        """The model to search, for one that is compiled when it is needed."""
        return self

    def _as_it_runs(self) -> "BaseModel":
        """The model without the test that stops a search if the order of a set matters."""
        return self

    def _engine(self) -> contextlib.AbstractContextManager[_native.Model]:
        """Lends the engine's form of the model for one call."""
        raise NotImplementedError

    def _decode(self, state: bytes) -> Any:
        return state

    def _decoder_of(self, trace: _native.Trace) -> Callable[[bytes], Any]:
        """What decodes the states of a trace, long after the call that gave it."""
        return self._decode

    def _fingerprint(self) -> object:
        """The code and data that decide what a search of it finds."""
        raise NotImplementedError

    def _files_read(self) -> dict[str, str]:
        """By its path, the digest of each file that its C code may have read."""
        return {}

    def _state_meanings(self) -> object:
        """What else decides the meaning of a state's bytes, and may differ between processes."""
        return None

    def __setattr__(self, name: str, value: object) -> None:
        """A search would ignore an attribute, and so prove less than its user thinks."""
        # A user's subclass may keep data for its own methods.
        is_own = type(self).__module__.partition(".")[0] != "tiebreak" and name not in _ARGUMENTS
        if not (is_own or name == "name" or name.startswith("_")):
            raise AttributeError(
                f"{name!r} cannot be assigned on a {type(self).__name__}, and no search would see "
                "it. Give properties and callbacks as arguments when the model is made or loaded, "
                "such as always= or goal=, and give options to check"
            )
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"<tiebreak.{type(self).__name__} {self.name!r}>"


class CompiledModel(BaseModel):
    """A model whose callbacks run without the GIL."""

    def __init__(self, model: _native.Model) -> None:
        self.name = model.name
        self._model = model
        # This is `threading.RLock`, without the import that would slow every command's start.
        self._in_use = _thread.RLock()

    @contextlib.contextmanager
    def _engine(self) -> Iterator[_native.Model]:
        with self._in_use if self._model.single_worker else contextlib.nullcontext():
            yield self._model


def named(given: _Callback | Mapping[str, _Callback] | None, default: str) -> dict[str, _Callback]:
    """Callbacks by name, from one or a dict of them."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        name = getattr(given, "__name__", "")
        return {name if name.isidentifier() else default: given}
    for name in given:
        if not isinstance(name, str):
            raise TypeError(f"the name of each {default} must be a str, not {name!r}")
    codes = [each.__code__ for each in given.values() if hasattr(each, "__code__")]
    if len(set(map(id, codes))) < len(codes):
        from .late_binding import refuse_late_binding

        refuse_late_binding(given)
    return dict(given)


def names(given: str | Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def initial_states(initial: Any, initials: Iterable[Any] | None) -> list[Any]:
    if (initial is MISSING) == (initials is None):
        raise TypeError("give a model either one initial state, or several as initials=")
    states = [initial] if initials is None else list(initials)
    if not states:
        raise UsageError("initials is empty: a model needs an initial state")
    return states


def preferred(prefer: Iterable[int], control_flow: object) -> list[int]:
    """Checks the arguments that declare threads."""
    if control_flow is not None and not hasattr(control_flow, "_graph"):
        raise TypeError(f"control_flow must be a tb.ControlFlow, not {control_flow!r}")
    numbers = list(prefer) if isinstance(prefer, Iterable) else [prefer]
    if not all(type(number) is int and 0 <= number < 2**31 for number in numbers):
        raise TypeError(f"prefer must be the numbers of threads, not {prefer!r}")
    return numbers
