"""An action's parameters, and the functions that it becomes for their values."""

import dataclasses
import functools
import inspect
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import FunctionType
from typing import Any, Literal, TypeAlias

from ... import _native
from ..._native import UsageError
from ..bytecodes import place
from ..states.classes import label_of

Fairness: TypeAlias = Literal["weak", "strong"] | None
Domain: TypeAlias = Iterable[Any] | Callable[..., Iterable[Any]]
Chosen: TypeAlias = list[tuple[tuple[Any] | None, int]]
"""Each choice's value, if that could be part of a state, and its place among those like it."""

MAX_INSTANCES = 100_000


def text_of(value: object) -> str:
    try:
        return _native.Codec().describe(value)
    except TypeError:
        return label_of(value)


def source_of(function: object) -> str:
    code = getattr(inspect.unwrap(function), "__code__", None) if callable(function) else None
    return place(code.co_filename, code.co_firstlineno) if code else ""


@dataclasses.dataclass(frozen=True)
class Varying:
    """A domain that depends on the state, and on the parameters in `needs`."""

    function: Callable[..., Iterable[Any]]
    needs: tuple[str, ...]


@dataclasses.dataclass(frozen=True)
class Action:
    name: str
    function: Callable[..., object]
    domains: dict[str, tuple[Any, ...] | Varying]
    """In the order of the function's parameters."""
    order: tuple[str, ...]
    """The varying domains, in the order in which they were given and are asked."""
    fair: Fairness
    label: Callable[..., str] | None = None
    """Takes the arguments, in place of the usual `name(arguments)`."""
    is_fault: bool = False
    """Whether a state is stuck although this can happen in it, as a crash can."""
    collections: dict[str, Any] = dataclasses.field(default_factory=dict)
    """Those that gave a constant domain, and that the user can still change."""

    def require_same_domains(self) -> None:
        for name, collection in self.collections.items():
            if listed(collection) != self.domains[name]:
                raise UsageError(
                    f"the domain of {name} has been changed since the action {self.name} was "
                    "declared: declare the action again, or give it a copy of the domain"
                )

    def instances(self) -> Iterator["Instance"]:
        constant = {name: own for name, own in self.domains.items() if isinstance(own, tuple)}
        for values in itertools.product(*constant.values()):
            yield Instance(self, dict(zip(constant, values, strict=True)))

    def callbacks(self) -> list[object]:
        """The user's functions and constants."""
        return [self.function, *(getattr(own, "function", own) for own in self.domains.values())]


@dataclasses.dataclass(frozen=True)
class Instance:
    """An action with a value from each of its constant domains."""

    action: Action
    constants: dict[str, Any]

    def function(self) -> Callable[[Any], object]:
        if self.action.order:
            return self._with_varying
        function = self.action.function
        return functools.partial(function, **self.constants) if self.constants else function

    def _with_varying(self, g: Any) -> object:
        arguments = dict(self.constants)
        for name in self.action.order:
            domain: Any = self.action.domains[name]
            needed = map(arguments.__getitem__, domain.needs)
            arguments[name] = _native.argument(domain.function, g, *needed)
            if self.action.fair and type(arguments[name]).__hash__ is None:
                raise UsageError(
                    f"fairness is for each argument, and the argument {name} of {self.action.name} "
                    "can change: let the action take its key or index instead"
                )
        return self.action.function(g, **arguments)

    def for_reading(self) -> Callable[[Any], object]:
        """The action as a function of a plain state alone, for an audit to read."""
        others = dict.fromkeys(self.action.order)
        return functools.partial(self.action.function, **self.constants, **others)

    def label(self, chosen: Chosen) -> str:
        """A call that failed in a domain has no value for the later parameters."""
        action, count = self.action, len(self.action.order)
        values = [f"option {nth + 1}" if value is None else value[0] for value, nth in chosen]
        arguments = self.constants | dict(zip(action.order, values, strict=False))
        if action.label and len(arguments) == len(action.domains):
            text = action.label(**arguments)
        else:
            texts = [text_of(arguments[own]) if own in arguments else "?" for own in action.domains]
            text = f"{action.name}({', '.join(texts)})" if texts else action.name
        choices = ", ".join(map(text_of, values[count:]))
        return f"{text} chose {choices}" if choices else text


def require_one_step(name: str, function: Callable[..., object]) -> None:
    is_lazy = inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction
    if any(test(function) for test in is_lazy):
        raise UsageError(f"the action {name} is one step, so it cannot yield or be async")


def action_of(
    function: Callable[..., object], name: object, fair: object, given: Mapping[str, Domain]
) -> Action:
    if not callable(function):
        raise TypeError(f"an action must be a function, not {function!r}")
    name = getattr(function, "__name__", None) if name is None else name
    if not isinstance(name, str) or name in ("", "<lambda>"):
        raise UsageError(f"the action {label_of(function)} needs a name: give name=")
    if fair not in (None, "weak", "strong"):
        raise UsageError(f'fair must be "weak", "strong" or None, not {fair!r}')
    require_one_step(name, function)
    signature = inspect.signature(function)
    try:
        signature.bind(None, **given)
    except TypeError as error:
        raise UsageError(
            f"the action {name} must take the state, and then one parameter for each domain that "
            f"it is given, as `def send(g, n)` does under `@s.action(n=range(3))`: {error}"
        ) from None
    constant = {own for own, domain in given.items() if isinstance(domain, Iterable)}
    domains: dict[str, Any] = {}
    for own, domain in given.items():
        is_constant = own in constant
        domains[own] = (
            listed(domain) if is_constant else _varying(own, domain, {*constant, *domains})
        )
    if math.prod(len(domains[own]) for own in constant) > MAX_INSTANCES:
        raise UsageError(f"the action {name} has over {MAX_INSTANCES:,} choices of arguments")
    in_order = {own: domains[own] for own in (*signature.parameters, *given) if own in domains}
    order = tuple(own for own in given if own not in constant)
    kept = {own: each for own, each in given.items() if type(each) in (list, set, dict)}
    return Action(name, function, in_order, order, fair, collections=kept)


def listed(domain: Any) -> tuple[Any, ...]:
    values = tuple(itertools.islice(domain, MAX_INSTANCES + 1))
    if not values and isinstance(domain, Iterator):
        raise UsageError(f"the domain {label_of(domain)} is empty or used up: give a list of it")
    if not isinstance(domain, (set, frozenset)):
        return values
    # A set's order may differ between processes, and a seed must not.
    return tuple(sorted(values, key=lambda value: (len(text := text_of(value)), text)))


def _varying(name: str, domain: object, earlier: set[str]) -> Varying:
    if not isinstance(domain, FunctionType) and not inspect.ismethod(domain):
        raise TypeError(
            f"the domain of {name} must be a collection, or a function of the state that gives "
            f"one, not {domain!r}"
        )
    parameters = list(inspect.signature(domain).parameters.values())
    needs = tuple(each.name for each in parameters[1:] if each.default is each.empty)
    if not parameters or not earlier.issuperset(needs):
        raise UsageError(
            f"the domain of {name} must take the state, and then only parameters that are given "
            "before it"
        )
    return Varying(domain, needs)
