"""The model that is made of Python functions."""

import collections
import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import FunctionType
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from .. import _native
from .._core.keywords import suggests_keywords
from .._native import Fail, Step, UsageError
from .base import MISSING, Heuristic, initial_states, named, names, preferred
from .encoded import EncodedModel
from .late_binding import loop_values
from .queries import Conditions, by_name
from .slips import refuse_message
from .states.local_copies import test_of_local_copies
from .temporal import FairnessClasses, class_strengths, expressions_in

if TYPE_CHECKING:
    from .view import ControlFlow, Status, ThreadState

Predicate: TypeAlias = Callable[[Any], object]
Successors: TypeAlias = Callable[[Any], Iterable[tuple[object, object] | Step | Fail]]


def _require_function(role: str, callback: object) -> None:
    foreign = type(callback).__module__.partition(".")[0] in ("numba", "_cffi_backend", "ctypes")
    if foreign and not hasattr(callback, "py_func"):
        raise TypeError(f"{role} is a C function: use tb.NativeModel")
    if not callable(callback):
        raise TypeError(f"{role} must be a function of a state, not {callback!r}")


def _thread_names(given: Iterable[str]) -> list[str]:
    # A set would number the threads differently in each process.
    if isinstance(given, (str, set, frozenset)) or not isinstance(given, Iterable):
        raise TypeError(f"thread_names must be a list of names, not {given!r}")
    listed = list(given)
    for name, count in collections.Counter(map(_require_thread_name, listed)).items():
        if count > 1:
            raise UsageError(f"thread_names has {name!r} twice")
    return listed


def _require_thread_name(name: object) -> str:
    if not isinstance(name, str) or not name:
        raise TypeError(f"each of thread_names must be a str that is not empty, not {name!r}")
    return name


def _numbered(prefer: Iterable[int | str], thread_names: list[str]) -> list[int]:
    given = [prefer] if isinstance(prefer, str) or not isinstance(prefer, Iterable) else [*prefer]
    for each in given:
        if isinstance(each, str) and each not in thread_names:
            raise UsageError(f"prefer names {each!r}, which is not in thread_names={thread_names}")
    return [thread_names.index(each) if isinstance(each, str) else each for each in given]


class Model(EncodedModel):
    """A state space, given as functions of plain Python values.

    Args:
        initial: The first state. It is copied at once.
        successors: Yields each step from a state as `(label, next_state)`, a `Step` or a `Fail`.
            It gets a copy of the state, which it may change. It is an error if a change that was
            made for one step reaches another.
        initials: Several first states, in place of `initial`.
        always: Invariants by name, or one function.
        goal: A state to reach, reported as "goal".
        final: If given, a state with no step is a "deadlock" unless this holds in it.
        ltl: Formulas of linear temporal logic that every fair run must satisfy: one, several, or
            a dict of them by name. Braces hold a Python expression over `state` or its fields.
        propositions: The conditions on a state that formulas can name.
        fairness_classes: The names that steps give as their `fairness_class`. Such a class is
            treated as fairly as a thread. A dict can make the fairness of some "strong".
        failures: The properties that its `Fail` steps name.
        sometimes: Conditions by name that should each hold in some state. A result's coverage
            lists those that never did, and `properties=name` looks for one.
        actions: For coverage, the kinds of step. A step takes the one that starts its label:
            "send" for "send 3" or ("send", 3).
        heuristic: Estimates the distance to a violation or goal; lower is closer. It gives a
            number, or a tuple of numbers that are compared in order. Of a dict of heuristics,
            "auto" uses all, and other strategies the first.
        thread_names: What traces call the threads, in the order of their numbers. A `Step` or a
            `Fail` can give one of these as its `thread`.
        threads: Gives each thread of a state, in order, as a `ThreadState` or just its status.
        control_flow: The graph that the threads' locations lie in.
        prefer: The numbers or names of the threads for "prefer-thread".
        representative: Gives the one state that stands for all that are symmetric to its argument,
            as by sorting the parts that are alike. `check` then stores only those. It gets a copy,
            which it may change and return. States with one representative must agree on every
            property, and have steps of the same costs to states with the same representatives.
            A search tests that on a sample, and so does `audit`.
        order: "sorted" orders every state's successors by label and encoding. Otherwise those of a
            state that holds a set are ordered by encoding, so that seeds repeat under any
            PYTHONHASHSEED.
        sort_keys: Declares that the order of a dict's keys does not matter. States that differ
            only in that are then one, and callbacks get each dict's keys in a fixed order.
        describe: Gives a state's text in traces. It may leave things out.
        name: Names the model in saved traces.
    """

    _holds_gil = True
    _refuses_leaks = True

    @suggests_keywords
    def __init__(
        self,
        initial: Any = MISSING,
        successors: Successors = MISSING,
        *,
        initials: Iterable[Any] | None = None,
        always: Predicate | Mapping[str, Predicate] | None = None,
        goal: Predicate | None = None,
        final: Predicate | None = None,
        ltl: Conditions | None = None,
        propositions: Mapping[str, Predicate] | None = None,
        fairness_classes: FairnessClasses = (),
        failures: str | Iterable[str] = (),
        sometimes: Predicate | Mapping[str, Predicate] | None = None,
        actions: str | Iterable[object] = (),
        heuristic: Heuristic | Mapping[str, Heuristic] | None = None,
        thread_names: Iterable[str] = (),
        threads: "Callable[[Any], Iterable[ThreadState | Status]] | None" = None,
        control_flow: "ControlFlow | None" = None,
        prefer: Iterable[int | str] = (),
        representative: Callable[[Any], object] | None = None,
        order: Literal["model", "sorted"] = "model",
        sort_keys: bool = False,
        describe: Callable[[Any], str] | None = None,
        name: str = "model",
    ) -> None:
        if successors is MISSING:
            raise TypeError("a model needs successors=, a function that yields a state's steps")
        if order not in ("model", "sorted"):
            raise UsageError(f'order must be "model" or "sorted", not {order!r}')
        self.name = name
        self._successors = successors
        self._always_sort = order == "sorted"
        self._heuristics: dict[str, Heuristic] = named(heuristic, "heuristic")
        invariants: dict[str, Predicate] = named(always, "invariant")
        conditions: dict[str, Predicate] = named(sometimes, "condition")
        self._actions = [actions] if isinstance(actions, str) else [*map(str, actions)]
        if isinstance(actions, (set, frozenset)):
            self._actions.sort()
        self._properties: list[tuple[str, str, object]] = [
            *((key, "invariant", test) for key, test in invariants.items()),
            *([] if goal is None else [("goal", "goal", goal)]),
            *([] if final is None else [("deadlock", "deadlock", final)]),
            *((key, "sometimes", test) for key, test in conditions.items()),
        ]
        _require_function("successors", successors)
        for key, kind, test in self._properties:
            roles = {"goal": "goal", "deadlock": "final", "invariant": f"always[{key!r}]"}
            _require_function(roles.get(kind, f"sometimes[{key!r}]"), test)
            if kind in ("invariant", "deadlock"):
                refuse_message(key, test)
        self._propositions: dict[str, Predicate] = named(propositions, "proposition")
        for key, test in self._propositions.items():
            _require_function(f"the proposition {key!r}", test)
        self._ltl: list[tuple[str, str]] = []
        self._add_ltl(by_name("ltl", ltl))
        self._fairness_classes = class_strengths(fairness_classes)
        for key, estimate in self._heuristics.items():
            _require_function(f"the heuristic {key!r}", estimate)
        if threads is not None:
            _require_function("threads", threads)
        self._threads, self._thread_names = threads, _thread_names(thread_names)
        self._prefer = preferred(_numbered(prefer, self._thread_names), control_flow)
        self._control_flow = control_flow
        if representative is not None:
            _require_function("representative", representative)
        self._representative = representative
        if describe is not None:
            _require_function("describe", describe)
        self._describe = describe
        self._properties += [(key, "failure", None) for key in names(failures)]
        self._sort_keys = bool(sort_keys)
        self._loop_values = loop_values(self._state_callbacks())
        self._encode_initials(initial_states(initial, initials))
        if isinstance(initials, (set, frozenset)):
            self._initials.sort()
        self._native_model()

    def _add_ltl(self, ltl: dict[str, str]) -> None:
        self._propositions = self._propositions | expressions_in(ltl, self._propositions)
        self._ltl = [*self._ltl, *ltl.items()]

    def _with_ltl(self, ltl: dict[str, str]) -> "Model":
        other = copy.copy(self)
        other._add_ltl(ltl)
        other._native_model()
        return other

    def _state_callbacks(self) -> object:
        others = self._threads, self._representative, self._describe, *self._propositions.values()
        return self._successors, self._properties, *others

    def _stepping_callback(self) -> object:
        return self._successors

    def _native_model(self, functions: Sequence[FunctionType] = ()) -> _native.Model:
        tested = functions if self._refuses_leaks else ()
        return _native.Model.from_functions(
            self.name,
            self._codec,
            self._initials,
            self._successors,
            self._properties,
            list(self._heuristics.items()),
            self._actions,
            self._always_sort,
            self._refuses_leaks,
            test_of_local_copies(self._successors, tested, self._codec),
            (
                self._threads,
                self._thread_names,
                self._prefer,
                self._control_flow._graph() if self._control_flow else None,
                self._control_flow._numbers if self._control_flow else {},
            ),
            (list(self._propositions.items()), self._ltl, self._fairness_classes),
            self._representative,
            self._describe,
        )

    def _decode(self, state: bytes) -> Any:
        return self._codec.decode(state)

    def _guided_by(self, heuristic: Heuristic) -> "Model":
        guided = copy.copy(self)
        guided._heuristics = named(heuristic, "heuristic")
        return guided
