"""`tb.Spec`."""

import contextlib
import copy
import functools
import inspect
import itertools
import keyword
import math
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Literal, TypeVar, overload

from ... import _native
from ..._core.keywords import suggests_keywords
from ..._native import Formula, UsageError
from ..base import BaseModel, Heuristic, names
from ..bytecodes import codes_in
from ..late_binding import LoopValue, loop_values
from ..provenance import provenance_of, record
from ..queries import Queries
from ..reruns import Origin
from ..slips import refuse_message
from ..temporal import Expression, require_python
from ..threads.source import name_of
from ..threads.values import Refusal
from .actions import Domain, Fairness, action_of, source_of
from .compiled import ASSERTION, DEADLOCK, RUNTIME_ERROR, CompiledSpec
from .declarations import Declarations, Predicate, Property, Refinement, Temporal
from .events import Diagrammer
from .network import Network
from .node import Node
from .roles import Nodes, Role, names_of
from .system import VARIABLES, System, with_nodes

_Function = TypeVar("_Function", bound=Callable[..., object])
_Kind = Literal[
    "initials",
    "actions",
    "properties",
    "constraints",
    "heuristics",
    "roles",
    "handlers",
    "networks",
]


def _require_function(role: str, function: object, count: int = 1) -> None:
    try:
        inspect.signature(function).bind(*[None] * count)  # type: ignore[arg-type]
    except TypeError:
        takes = "the state" if count == 1 else "the states before and after a step"
        raise TypeError(f"{role} must be a function of {takes}, not {function!r}") from None
    except ValueError:
        pass  # A built-in function may have no signature.


def _free_name(name: object) -> str:
    if not isinstance(name, str) or not name:
        raise TypeError(f"a property's name comes first, and must be a str, not {name!r}")
    if name in ("goal", DEADLOCK, ASSERTION, RUNTIME_ERROR):
        raise UsageError(f"{name!r} is the name of one of a spec's own properties")
    return name


def _require_variable(name: object) -> None:
    is_name = isinstance(name, str) and name.isidentifier() and not name.startswith("__")
    if not is_name or keyword.iskeyword(str(name)):
        raise UsageError(f"{name!r} cannot be the name of a variable")


def _names_in(function: object) -> set[str]:
    code = getattr(function, "__code__", None)
    return {name for inner in codes_in(code) for name in inner.co_names} if code else set()


def _name_of(function: object, otherwise: str) -> str:
    name = getattr(function, "__name__", "")
    return name if name.isidentifier() else otherwise


class Spec(BaseModel):
    """Variables and guarded actions, written in plain Python.

    Each keyword declares a variable and its first value, which may be anything that a state can
    hold. `name` names the model in saved traces. The functions that are added to a spec get the
    state as their first argument, usually called `g`, whose attributes are the variables.

    What a later notebook cell declares replaces what has the same name.
    """

    _is_thread_safe = True

    def __init__(self, name: str = "spec", /, **variables: Any) -> None:
        if not isinstance(name, str):
            raise TypeError("give a spec its variables as keywords, as in tb.Spec(count=0)")
        for each in variables:
            _require_variable(each)
        _native.Codec().encode(variables)
        self.name = name
        self._declarations = Declarations(variables)
        self._origins: dict[tuple[_Kind, str], Origin] = {}
        self._loop_values: dict[tuple[_Kind, str], list[LoopValue]] = {}

    def _declare(self, kind: _Kind, name: str, thing: object) -> None:
        origin, declared = Origin(), getattr(self._declarations, kind)
        earlier = self._origins.get((kind, name))
        if name in declared and not (earlier and origin.is_rerun_of(earlier)):
            if kind == "properties" and name in (DEADLOCK, "goal"):
                call = "final" if name == DEADLOCK else name
                raise UsageError(f"a spec has only one {call}: join the conditions with `or`")
            if kind in ("handlers", "networks"):
                raise UsageError(f"{name!r} is declared twice, and the spec can have only one")
            what = "property" if kind == "properties" else kind.removesuffix("s")
            raise UsageError(
                f"the spec has the {what} {name!r} already: give this one another name"
            )
        declared[name], self._origins[kind, name] = thing, origin
        given = thing if callable(thing) else [*getattr(thing, "__dict__", {}).values()]
        self._loop_values = self._loop_values | {(kind, name): loop_values(given)}

    @overload
    def action(self, function: _Function, /, **domains: Any) -> _Function: ...
    @overload
    def action(self, /, **domains: Any) -> Callable[[_Function], _Function]: ...
    def action(self, function: Callable[..., object] | None = None, /, **domains: Any) -> Any:
        """Adds an action, usually as a decorator.

        The function changes the state in place, as one step. It calls `tb.require` for its guard,
        and `tb.choose` to pick among options. If it raises, the search reports that as a violation.

        Args:
            **domains: For each further parameter of the function, the values that it can take. That
                is a collection, or a function that gives one for the state and for any earlier
                parameters that it names. Two more keywords are options, unless the function has
                such a parameter. `name` is what traces call the action. `fair` is "weak" if, for
                each choice of arguments, the action must be taken when it stays enabled, and
                "strong" if it must when it is enabled again and again.
        """
        if function is None:
            return functools.partial(self.action, **domains)
        return self._add_action("actions", function, domains)

    @overload
    def initial(self, function: _Function, /, **domains: Any) -> _Function: ...
    @overload
    def initial(self, /, **domains: Any) -> Callable[[_Function], _Function]: ...
    def initial(self, function: Callable[..., object] | None = None, /, **domains: Any) -> Any:
        """Adds initial states, with a function that is written as an action is.

        It runs on the declared values, and each of its results is an initial state. The declared
        values are then no initial state by themselves.
        """
        if function is None:
            return functools.partial(self.initial, **domains)
        return self._add_action("initials", function, domains)

    def _add_action(
        self, kind: _Kind, function: _Function, domains: dict[str, Domain]
    ) -> _Function:
        own = inspect.signature(function).parameters if callable(function) else {}
        name, fair = (None if each in own else domains.pop(each, None) for each in ("name", "fair"))
        action = action_of(function, name, fair, domains)
        self._declare(kind, action.name, action)
        return function

    @suggests_keywords
    def nodes(
        self,
        role: str,
        state: type[Node],
        named: Iterable[Hashable],
        /,
        *,
        durable: str | Iterable[str] = (),
        crashes: float = 0,
        restarts: bool = True,
        timeouts: float = math.inf,
    ) -> Role:
        """Adds nodes that run the same code, and returns the `Role` to which that code is added.

        Args:
            role: The name of a new variable, a dict of each node's state by the node's name.
            state: A dataclass that extends `tb.Node`. Each node starts with its defaults.
            named: The nodes' names: ints, strs or the values of `tb.symmetric`.
            durable: The fields that a crash keeps. The others go back to their defaults.
            crashes: The most crashes of these nodes in one run, which may be `math.inf`.
            restarts: Whether a node that has crashed comes back.
            timeouts: The most times that their timers fire in one run.
        """
        own = self._declarations
        _require_variable(role)
        for taken in {role, *VARIABLES} & (own.variables.keys() - own.roles.keys()):
            raise UsageError(f"the spec has a variable {taken!r} already, and nodes need that name")
        if role in VARIABLES:
            raise UsageError(f"a role cannot be called {role!r}, since nodes add such a variable")
        kept = tuple(names(durable))
        nodes = Nodes(role, state, names_of(named), kept, crashes, restarts, timeouts)
        self._declare("roles", role, nodes)
        own.variables[role] = None
        return Role(nodes, self._declare)

    @suggests_keywords
    def network(
        self,
        *,
        ordered: bool = False,
        drops: float = 0,
        duplicates: float = 0,
        in_flight: float = math.inf,
        fair: Fairness = "weak",
    ) -> None:
        """Says how messages travel. By default each arrives exactly once, in any order.

        Args:
            ordered: Whether those from one node to another arrive in the order of their sending.
            drops: The most messages that are lost in one run, which may be `math.inf`.
            duplicates: Likewise, the most times that a message arrives and also stays in flight.
            in_flight: A constraint on the number of messages that are in flight at once.
            fair: The fairness of each message's delivery.
        """
        self._declare("networks", "network", Network(ordered, drops, duplicates, in_flight, fair))

    def _ask(self, name: str, kind: str, predicate: _Function, states: int = 1) -> _Function:
        _require_function(f"the property {name!r}", predicate, states)
        if kind not in ("goal", "sometimes"):
            refuse_message(name, predicate)
        self._declare("properties", name, Property(kind, predicate))
        return predicate

    @suggests_keywords
    def always(self, name: str, predicate: _Function) -> _Function:
        """Adds an invariant: a function of the state that must hold in every one."""
        return self._ask(_free_name(name), "invariant", predicate)

    @suggests_keywords
    def every_step(self, name: str, predicate: _Function) -> _Function:
        """Adds a function of the states before and after a step, which must hold for every step."""
        return self._ask(_free_name(name), "failure", predicate, 2)

    @suggests_keywords
    def sometimes(self, name: str, predicate: _Function) -> _Function:
        """Adds a condition that should hold in some state. A result's coverage says if it did."""
        return self._ask(_free_name(name), "sometimes", predicate)

    @suggests_keywords
    def goal(self, predicate: _Function) -> _Function:
        """Looks for a state in which a function of the state holds."""
        return self._ask("goal", "goal", predicate)

    @suggests_keywords
    def final(self, predicate: _Function) -> _Function:
        """Says in which states it is right that no action is enabled. Any other is a deadlock."""
        return self._ask(DEADLOCK, DEADLOCK, predicate)

    @suggests_keywords
    def constraint(self, predicate: _Function) -> _Function:
        """Bounds the search: a state in which this does not hold is neither stored nor checked.

        A lambda has no name, so it replaces one from an earlier cell that uses the same names.
        """
        _require_function("a constraint", predicate)
        constraints, name = self._declarations.constraints, _name_of(predicate, "")
        if not name:
            now, unnamed = (
                Origin(),
                [
                    each
                    for each, old in constraints.items()
                    if not each.isidentifier() and _names_in(old) == _names_in(predicate)
                ],
            )
            for each in unnamed:
                if (earlier := self._origins.get(("constraints", each))) and now.is_rerun_of(
                    earlier
                ):
                    del constraints[each]
            name = f"the lambda at {source_of(predicate)}"
            name += f" ({len(constraints) + 1})" if name in constraints else ""
        self._declare("constraints", name, predicate)
        return predicate

    @suggests_keywords
    def heuristic(self, estimate: Heuristic) -> Heuristic:
        """Adds an estimate of the distance to a violation or goal; lower is closer."""
        _require_function("a heuristic", estimate)
        self._declare("heuristics", _name_of(estimate, "heuristic"), estimate)
        return estimate

    @suggests_keywords
    def eventually(self, name: str, predicate: _Function) -> _Function:
        """Demands that a function of the state holds at some point of every fair run."""
        self._demand(name, "F condition", condition=predicate)
        return predicate

    @suggests_keywords
    def leads_to(self, name: str, trigger: Predicate, response: Predicate) -> None:
        """Demands that whenever `trigger` holds in a fair run, `response` does then or later."""
        self._demand(name, "G (trigger -> F response)", trigger=trigger, response=response)

    def _demand(self, name: str, formula: str, **propositions: Predicate) -> None:
        self.ltl(name, formula, **propositions)
        temporal: Any = self._declarations.properties[name]
        for atom, function in propositions.items():
            with contextlib.suppress(Refusal, AttributeError, TypeError):
                temporal.shown[atom] = name_of(function)  # type: ignore[arg-type]

    def ltl(self, name: str, formula: str, /, **propositions: Predicate) -> None:
        """Adds a formula of linear temporal logic, which every fair run must satisfy.

        It can name the `propositions` and the variables. Braces hold a Python expression over the
        variables, as in "G ({count > 0} -> F done)".
        """
        if not isinstance(formula, str):
            raise TypeError(f'a formula must be a str, as "G F ready", not {formula!r}')
        parsed = Formula(_free_name(name), formula, [*propositions, *self._declarations.variables])
        for unused in propositions.keys() - parsed.atoms:
            raise UsageError(f"the formula of {name!r} does not use the proposition {unused!r}")
        for atom in parsed.atoms:
            if atom in propositions:
                _require_function(f"a condition of {name!r}", propositions[atom])
            else:
                require_python(parsed, atom)
                propositions[atom] = Expression(atom)
        self._declare("properties", name, Temporal(formula, propositions))

    def refines(
        self, abstract: "Spec", mapping: Predicate | None = None, /, **variables: Predicate
    ) -> None:
        """Demands that each step of this spec is one of `abstract`, or changes nothing there.

        Each keyword names a variable of `abstract`, and gives a function of this spec's state for
        its value. A variable that is left out has the value of this spec's own of that name. Or
        `mapping` is one function that gives a dict of all. The fairness and the properties of
        `abstract` are not checked.
        """
        if not isinstance(abstract, Spec) or abstract is self:
            raise TypeError(f"refines takes another tb.Spec, not {abstract!r}")
        theirs = abstract._declarations.variables
        if mapping is not None and variables:
            raise TypeError("give refines either one function, or one for each variable")
        for role, function in (variables if mapping is None else {"it": mapping}).items():
            _require_function(f"the mapping of {role}", function)
        for unknown in variables.keys() - theirs.keys():
            raise UsageError(f"{abstract.name!r} has no variable {unknown!r}")
        if mapping is None:
            for missing in theirs.keys() - variables.keys() - self._declarations.variables.keys():
                raise UsageError(f"refines needs a function for the variable {missing!r}")
        refinement = Refinement(abstract._current, mapping or variables)
        self._declare("properties", f"refines {abstract.name}", refinement)

    def _asked(self, queries: Queries, backend: object) -> "Spec":
        """A copy with more properties, given as text."""
        if queries.terminates:
            raise UsageError("terminates is for programs: give a spec a formula instead")
        other = copy.copy(self)
        other._declarations, other._origins = self._declarations.copy(), {}
        for name, text in queries.always.items():
            other.always(name, Expression(text))
        if queries.goal is not None:
            other._declarations.properties.pop("goal", None)
            other.goal(Expression(queries.goal))
        for name, text in queries.ltl.items():
            other.ltl(name, text)
        return other

    def _current(self) -> CompiledSpec:
        own = self._declarations
        if own.networks and not own.roles:
            raise UsageError(f"the spec {self.name!r} has a network but no nodes: call s.nodes")
        if not own.variables:
            raise UsageError("give a spec its variables as keywords, as in tb.Spec(count=0)")
        system = System(own) if own.roles else None
        compiled = CompiledSpec(self.name, with_nodes(own, system) if system else own)
        for each in itertools.chain(*self._loop_values.values()):
            each.require_kept()
        if system:
            compiled._diagram_of = Diagrammer([*system.role_of], system.network)
        return record(compiled, provenance_of(self))

    def _fingerprint(self) -> object:
        return self._current()._fingerprint()
