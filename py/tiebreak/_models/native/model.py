"""The model that is made of C functions in this process."""

import contextlib
import ctypes
import pickle
from collections.abc import Callable, Iterable, Mapping
from ctypes import c_void_p
from typing import Any, NamedTuple

from ... import _native
from ..._core.keywords import suggests_keywords
from ..base import MISSING, CompiledModel, initial_states, named, names, preferred
from ..queries import Conditions, by_name
from ..temporal import FairnessClasses, class_strengths
from ..view import ControlFlow
from .foreign import as_compiled, ctypes_callback_at, library_code, python_function


class _Definition(NamedTuple):
    name: str
    initials: list[bytes]
    state_size: int
    successors: int
    always: list[tuple[str, int]]
    goal: int
    is_final: int
    failures: list[str]
    actions: list[str]
    sometimes: list[tuple[str, int]]
    propositions: list[tuple[str, int]]
    ltl: list[tuple[str, str]]
    fairness_classes: list[tuple[str, int, bool]]
    heuristics: list[tuple[str, int]]
    threads: int
    representative: int
    control_flow: _native.ControlFlow | None
    prefer: list[int]
    context: int
    thread_safe: bool
    label: Callable[[bytes, int], object] | None
    describe: Callable[[bytes], object] | None


class NativeModel(CompiledModel):
    """A model over states as bytes, which is searched without the GIL.

    A callback is a numba `@cfunc`, a cffi or ctypes function, or an address. Arguments that are
    not listed here are as in `Model`.

    Args:
        initial: Bytes, or anything with a buffer, such as a numpy array or a ctypes struct.
        actions: For coverage, the name of each action by its number.
        ltl: Its formulas can name only the propositions.
        fairness_classes: Some of the `actions`. Each is then treated as fairly as a thread.
        control_flow: Its locations are the numbers that `threads` gives.
        representative: It changes the copy of a state that it is given: see `tiebreak.native`.
        variable_size: Whether states may differ in size from the first.
        context: The address, or the ctypes or cffi pointer, that every callback gets first.
        thread_safe: Whether callbacks may run on several threads at once.
        label: A Python function of a state and an action that names the step.
        describe: A Python function of a state that gives its text.
    """

    @suggests_keywords
    def __init__(
        self,
        initial: Any = MISSING,
        successors: object = None,
        *,
        initials: Iterable[Any] | None = None,
        always: object | Mapping[str, object] = None,
        goal: object = None,
        final: object = None,
        ltl: Conditions | None = None,
        propositions: Mapping[str, object] | None = None,
        fairness_classes: FairnessClasses = (),
        failures: str | Iterable[str] = (),
        sometimes: object | Mapping[str, object] = None,
        actions: str | Iterable[str] = (),
        heuristic: object | Mapping[str, object] = None,
        threads: object = None,
        control_flow: ControlFlow | None = None,
        prefer: Iterable[int] = (),
        representative: object = None,
        variable_size: bool = False,
        context: object = None,
        thread_safe: bool = False,
        label: Callable[[bytes, int], object] | None = None,
        describe: Callable[[bytes], object] | None = None,
        name: str = "model",
    ) -> None:
        if successors is None:
            raise TypeError("a model needs successors=, a C function that emits a state's steps")
        self._owners: list[object] = []
        states = [memoryview(state).tobytes() for state in initial_states(initial, initials)]
        invariants, heuristics = named(always, "invariant"), named(heuristic, "heuristic")
        conditions = named(sometimes, "condition")
        atoms: dict[str, object] = named(propositions, "proposition")
        actions, classes = names(actions), class_strengths(fairness_classes)
        for key in {key for key, _ in classes}.difference(actions):
            raise _native.UsageError(f"the fairness class {key!r} is none of the actions")
        definition = _Definition(
            name=name,
            initials=states,
            state_size=0 if variable_size else len(states[0]),
            successors=self._address("successors", successors),
            always=[(key, self._address(key, test)) for key, test in invariants.items()],
            goal=self._address("goal", goal),
            is_final=self._address("final", final),
            failures=names(failures),
            actions=actions,
            propositions=[(key, self._address(key, test)) for key, test in atoms.items()],
            ltl=list(by_name("ltl", ltl).items()),
            fairness_classes=[(key, actions.index(key), strong) for key, strong in classes],
            sometimes=[(key, self._address(key, test)) for key, test in conditions.items()],
            heuristics=[(key, self._address(key, guess)) for key, guess in heuristics.items()],
            threads=self._address("threads", threads),
            representative=self._address("representative", representative),
            prefer=preferred(prefer, control_flow),
            control_flow=control_flow._graph(as_numbered=True) if control_flow else None,
            context=self._address("context", context),
            thread_safe=thread_safe,
            label=label,
            describe=describe,
        )
        super().__init__(_native.Model.from_addresses(definition))
        self._callbacks = {
            "successors": as_compiled(successors),
            "always": {key: as_compiled(test) for key, test in invariants.items()},
            "sometimes": {key: as_compiled(test) for key, test in conditions.items()},
            "propositions": {key: as_compiled(test) for key, test in atoms.items()},
            "goal": as_compiled(goal),
            "final": as_compiled(final),
            "heuristic": {key: as_compiled(guess) for key, guess in heuristics.items()},
            "threads": as_compiled(threads),
            "representative": as_compiled(representative),
            "context": context,
        }
        self._rest = {
            "initials": states,
            "failures": definition.failures,
            "actions": definition.actions,
            "ltl": dict(definition.ltl),
            "fairness_classes": {key: "strong" if strong else "weak" for key, strong in classes},
            "control_flow": control_flow,
            "prefer": definition.prefer,
            "variable_size": variable_size,
            "thread_safe": thread_safe,
            "label": label,
            "describe": describe,
        }

    def _with_ltl(self, ltl: dict[str, str]) -> "NativeModel":
        own: Any = self._rest["ltl"]
        for name in own.keys() & ltl.keys():
            raise _native.UsageError(f"the model has a property {name!r} already")
        other = _from_arguments(
            self._callbacks | self._rest | {"name": self.name, "ltl": own | ltl}
        )
        other._owners += self._owners
        return other

    def _fingerprint(self) -> object:
        def fingerprint(given: Any) -> object:
            if isinstance(given, dict):
                return {key: fingerprint(each) for key, each in given.items()}
            if given is None or hasattr(given, "__wrapped__"):
                return given
            return python_function(given) or library_code(_address_of("", given)) or _data(given)

        return fingerprint(self._callbacks), self._rest

    def __reduce__(self) -> tuple[object, ...]:
        if any(type(owner) is int for owner in self._owners):
            raise pickle.PicklingError("an address means nothing in another process")
        return _from_arguments, (self._callbacks | self._rest | {"name": self.name},)

    def _address(self, role: str, given: Any) -> int:
        if role != "context" and type(given) in (int, c_void_p):
            self._owners.append(given)
            given = ctypes_callback_at(_address_of(role, given)) or given
        if hasattr(given, "argtypes"):
            given = _guarded(given)
        self._owners.append(given)
        return _address_of(role, given)


def _from_arguments(arguments: dict[str, Any]) -> NativeModel:
    return NativeModel(**arguments)


def _address_of(role: str, given: Any) -> int:
    if given is None or (type(given) is int and given > 0):
        return given or 0
    if type(given).__module__ == "_cffi_backend":
        return int(__import__("_cffi_backend").FFI().cast("uintptr_t", given))
    if type(given).__name__ == "CFunc":
        return int(given.address)
    if not isinstance(given, (str, bytes, int)):
        with contextlib.suppress(ctypes.ArgumentError):
            return ctypes.cast(given, c_void_p).value or 0
    kinds = "a numba @cfunc, a cffi or ctypes function or pointer, or an address"
    raise TypeError(f"{role} must be {kinds}, not {given!r}")


def _data(context: Any) -> object:
    """What a context holds, where that can be read. An address differs in every run."""
    return None if type(context) is int else getattr(context, "contents", context)


def _guarded(function: Any) -> Any:
    """Makes a Python function behind ctypes return False when it raises.

    numba and cffi do so themselves. ctypes returns whatever is on the stack, which could read as
    a state with no successors.
    """
    inner = python_function(function)
    return function if inner is None else type(function)(_native.Guard(inner))
