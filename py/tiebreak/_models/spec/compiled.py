"""A spec as it is at one moment, in the form that the engine takes."""

import contextlib
import copy
import dataclasses
import functools
import inspect
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import FunctionType, MemberDescriptorType, SimpleNamespace
from typing import Any, NamedTuple

from ... import _native
from ..._native import UsageError
from ..base import Heuristic, budget, named
from ..bytecodes import place
from ..encoded import EncodedModel
from ..late_binding import functions_in, refuse_late_binding
from ..states.constants import is_large, referents
from ..threads.vocabulary import choose
from .actions import Action, Chosen, source_of
from .bytecode import uses_in
from .chance import refusing_chance
from .declarations import Declarations, Predicate, Property, Refinement, Temporal
from .interchangeable import symmetric_sets
from .popping import may_pop, with_chosen_pops
from .refinement import Refiner
from .shared_defaults import refusing_shared_defaults

ASSERTION, RUNTIME_ERROR, DEADLOCK = "assertion", "runtime error", "deadlock"


class _Code(NamedTuple):
    """`Code` of `definition.rs`."""

    function: Callable[..., object]
    role: str
    label: Callable[[Chosen], str] | None = None
    action: int = 0
    fairness_class: int | None = None
    arguments: int = 0
    is_fault: bool = False


class _Definition:
    """`Definition` of `definition.rs`, which says what each field is."""

    def __init__(self, spec: "CompiledSpec") -> None:
        own = spec._declarations
        self.name, self.codec, self.has_cache = spec.name, spec._codec, spec._has_cache
        self.variables, self.declared = list(own.variables), spec._initials[0]
        self.sample_size, self.max_seconds = spec._sample_size, budget.get()
        self._may_pop = may_pop((spec._state_callbacks(), spec._held_classes()))
        self.codes: list[_Code] = []
        self.actions = [(name, source_of(each.function)) for name, each in own.actions.items()]
        self.fairness_classes: list[tuple[str, bool]] = []
        self.initials = self._instances(own.initials.values())
        self.initials = self.initials if own.initials else [self._add(lambda g: None, "the start")]
        self.steps = self._instances(own.actions.values())
        self.constraints = [
            self._add(f, f"the constraint {n!r}") for n, f in own.constraints.items()
        ]
        self.heuristics = [
            (n, self._add(f, f"the heuristic {n!r}")) for n, f in own.heuristics.items()
        ]
        self.scope = _scope(own)
        self.single_worker = _bound_to_thread(spec._state_callbacks())
        self.properties: list[tuple[str, str, int | None]] = []
        self.propositions: list[tuple[str, int]] = []
        self.formulas: list[tuple[str, _native.Formula]] = []
        domains = (each for action in own.all_actions() for each in action.domains.values())
        self.symmetric = symmetric_sets(
            spec._state_callbacks(),
            spec._codec.decode(self.declared),
            [each for each in domains if isinstance(each, tuple)]
            + [nodes.names for nodes in own.roles.values()],
        )
        self.uses_in = functools.partial(uses_in, takes_views=(len, choose))
        self.shape_of = functools.partial(_shape_of, spec._constants)
        self.failure_of = _failure_of

    def _add(self, function: Predicate, role: str) -> int:
        self.codes.append(_Code(function, role))
        return len(self.codes) - 1

    def _instances(self, actions: Iterable[Action]) -> list[int]:
        first = len(self.codes)
        for number, action in enumerate(actions):
            role, count = f"the action {action.name}", len(action.order)
            for instance in action.instances():
                fair = len(self.fairness_classes) if action.fair else None
                if action.fair:
                    name, taken = instance.label([]), {name for name, _ in self.fairness_classes}
                    name = f"{name} #{fair}" if name in taken else name
                    self.fairness_classes.append((name, action.fair == "strong"))
                function = instance.function()
                self.codes.append(
                    _Code(
                        with_chosen_pops(function) if self._may_pop else function,
                        role,
                        instance.label,
                        number,
                        fair,
                        count,
                        action.is_fault,
                    )
                )
        return list(range(first, len(self.codes)))

    def add_properties(self, own: Declarations) -> "_Definition":
        starts = functools.cache(_native.Steps(self).initial_states)
        for name, each in own.properties.items():
            if isinstance(each, Property):
                self._add_property(name, each.kind, each.function)
            elif isinstance(each, Temporal):
                self._add_formula(name, each)
            else:
                self._add_refinement(name, each, starts())
        if DEADLOCK not in own.properties:
            self.properties.append((DEADLOCK, DEADLOCK, None))
        self.properties += [(ASSERTION, "failure", None), (RUNTIME_ERROR, "failure", None)]
        return self

    def _add_property(self, name: str, kind: str, function: Predicate) -> None:
        self.properties.append((name, kind, self._add(function, f"the property {name!r}")))

    def _add_formula(self, name: str, temporal: Temporal) -> None:

        formula, texts = _native.Formula(name, temporal.formula, [*temporal.propositions]), []
        for atom in formula.atoms:
            texts.append(
                (
                    temporal.shown.get(atom, atom),
                    self._add(temporal.propositions[atom], f"the property {name!r}"),
                )
            )
        self.propositions += texts
        self.formulas.append((name, formula))

    def _add_refinement(self, name: str, own: Refinement, starts: list[dict[str, Any]]) -> None:
        abstract: CompiledSpec = own.abstract()
        variables = list(abstract._declarations.variables)
        refiner = Refiner(own.mapping, variables, lambda: _native.Steps(_Definition(abstract)))
        self._add_property(name, "failure", refiner.allows)
        # No step leads to an initial state, so one that is wrong violates an invariant.
        if wrong := [each for each in starts if not refiner.starts_well(_Variables(**each))]:
            self._add_property(f"{name} at the start", "invariant", lambda g: vars(g) not in wrong)


class _Variables(SimpleNamespace):
    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]


def _bound_to_thread(callbacks: object) -> str | None:
    """Why no other thread can run them, if so."""
    connection = getattr(sys.modules.get("sqlite3"), "Connection", ())
    for kind in {*map(type, referents(callbacks, is_large))}:
        if issubclass(kind, (threading.local, connection)):
            return f"its code uses a {kind.__module__}.{kind.__name__}, which belongs to one thread"
    return None


def _scope(own: Declarations) -> str | None:
    limits: dict[str, Iterable[str]]
    limits = {"runs with": own.fault_bounds, "the states within the constraints:": own.constraints}
    parts = [f"only {what} {', '.join(names)}" for what, names in limits.items() if names]
    if own.constraints and any(isinstance(each, Temporal) for each in own.properties.values()):
        parts.append("no run that leaves them, though such a run may violate a temporal property")
    return f"the proof covers {'; and '.join(parts)}" if parts else None


def _shape_of(constants: dict[type, list[Any]], cls: type[Any]) -> tuple[list[str], bool, bool]:
    """Only a dataclass or a named tuple has fields, and only if no code of its own reads them."""
    is_tuple = issubclass(cls, tuple) and hasattr(cls, "_fields")
    fields = (
        [each.name for each in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    )
    fields = list(cls._fields) if is_tuple else fields

    def is_stored(field: str) -> bool:
        member = inspect.getattr_static(cls, field, None)
        is_slot = (
            isinstance(member, MemberDescriptorType) or type(member).__name__ == "_tuplegetter"
        )
        return is_slot or not hasattr(type(member), "__get__")

    has_constants = bool(constants.get(cls))
    is_plain = (
        not (has_constants or hasattr(cls, "__tiebreak_state__"))
        and not inspect.isfunction(cls.__getattribute__)
        and all(map(is_stored, fields))
    )
    is_settable = is_plain and not is_tuple and not inspect.isfunction(cls.__setattr__)
    return fields if is_plain else [], is_settable, has_constants


def _failure_of(error: Exception) -> tuple[str, str, str]:
    frames = traceback.extract_tb(error.__traceback__)
    own = (each for each in reversed(frames) if not each.filename.startswith(_PACKAGE))
    frame = next(own, None)
    source = place(frame.filename, frame.lineno or 0) if frame else ""
    if isinstance(error, AssertionError):
        return ASSERTION, source, str(error) or (frame.line if frame else None) or ""
    return RUNTIME_ERROR, source, traceback.format_exception_only(error)[-1].strip()


_PACKAGE = _native.__file__.rpartition("_native")[0]


class CompiledSpec(EncodedModel):
    """A state in its traces is a dict of the variables."""

    _is_spec = True
    _has_cache = True
    _sample_size: int | None = None
    """How many values the layout of states is chosen by. Tests change both."""

    def __init__(self, name: str, declarations: Declarations) -> None:
        if not declarations.actions:
            raise UsageError(f"the spec {name!r} has no action: add one with @s.action")
        self.name, self._declarations = name, declarations.copy()
        for action in declarations.all_actions():
            action.require_same_domains()
        for kind in declarations.actions, declarations.initials:
            refuse_late_binding(
                {name: own.function for name, own in kind.items() if not own.domains}
            )
        refuse_late_binding(dict(declarations.predicates()))
        self._encode_initials([declarations.variables])
        self._first_values = dict(declarations.variables)
        self._declarations.variables = dict.fromkeys(declarations.variables)

    def _state_callbacks(self) -> object:
        actions = [action.callbacks() for action in self._declarations.all_actions()]
        actions += [[each.function] for each in self._declarations.handlers.values()]
        actions += [[each.state] for each in self._declarations.roles.values()]
        return actions, [function for _, function in self._declarations.predicates()]

    @contextlib.contextmanager
    def _engine(self) -> Iterator[_native.Model]:
        callbacks = self._state_callbacks()
        with (
            refusing_chance(callbacks),
            refusing_shared_defaults(functions_in(callbacks)),
            super()._engine() as engine,
        ):
            yield engine

    def _lookalikes(self) -> Iterator[tuple[object, str]]:
        yield from super()._lookalikes()
        for name, value in self._first_values.items():
            yield (
                value,
                f"an action changed the object that gave {name} its first value, and not the "
                f"state. Reach it as g.{name}, also in a domain such as `lambda g: g.{name}`",
            )

    def _held_classes(self) -> list[type]:
        domains = [action.domains.values() for action in self._declarations.all_actions()]
        constants = [each for own in domains for each in own if isinstance(each, tuple)]
        held = (type(each) for each in referents(constants) if not callable(each))
        return [*self._initial_types, *held]

    def _native_model(self, functions: Sequence[FunctionType] = ()) -> _native.Model:
        definition = _Definition(self).add_properties(self._declarations)
        model, self._reader = _native.Spec.model(definition)
        return model

    def _decode(self, state: bytes) -> dict[str, Any]:
        return self._reader.decode(state)

    def _decoder_of(self, trace: _native.Trace) -> Callable[[bytes], Any]:
        """A trace must not keep all the values of its search alive."""
        states = [trace.initial, *(trace.step(index)[3] for index in range(len(trace)))]
        codec, distinct = self._codec, {state[1] for state in states if state and state[1]}
        encoded = {state: codec.encode(self._decode(state)) for state in distinct}
        return lambda state: codec.decode(encoded[state])

    def _guided_by(self, heuristic: Heuristic) -> "CompiledSpec":
        guided = copy.copy(self)
        guided._declarations = dataclasses.replace(
            self._declarations, heuristics=named(heuristic, "heuristic")
        )
        return guided

    @property
    def _heuristics(self) -> dict[str, Predicate]:
        return self._declarations.heuristics

    def __getstate__(self) -> dict[str, Any]:
        own: dict[str, Any] = super().__getstate__() | {"_first_values": {}}
        return {key: item for key, item in own.items() if key != "_reader"}
