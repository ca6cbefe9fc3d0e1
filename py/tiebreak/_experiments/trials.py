"""What a process that runs trials does."""

import json
import math
import os
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, NoReturn, Protocol

from .. import _native
from .._core.errors import ModelError
from .._core.results import Stats
from .._models.base import BaseModel, Heuristic
from .._models.digest import variables_of
from .._models.pickling import unpickled
from .._models.programs import ProgramModel
from .._run import files_read
from .._run.calls import current, engine_of
from .._run.check import check
from .._run.processes.fork import flush, hint_for
from .._run.processes.supervisor import Parent, hang_limit
from .surroundings import Surroundings

_SLICE_SECONDS = 0.25
"""After this long a batch starts no more trials, so that its rows and other seeds go back."""


class Measure(NamedTuple):
    """The fields of a row that come from running it, and the trace if that was asked for."""

    verdict: Any
    reason: str | None
    property: str | None = None
    states: int | None = None
    transitions: int | None = None
    seconds: float | None = None
    peak_memory: int | None = None
    trace_length: int | None = None
    error: str | None = None
    files: dict[str, str] | None = None
    cpu_seconds: float | None = None
    trace: str | None = None
    variables: dict[str, str] | None = None
    """Of a copy of a model: a digest of each variable of the environment that it may read."""


class Order(NamedTuple):
    seeds: list[int]
    options: dict[str, Any]
    hang_seconds: float
    returns_traces: bool = False
    replays: Mapping[int, str] = {}
    """By seed, a trace to replay in place of the search."""


class Source(NamedTuple):
    model: BaseModel | Callable[[], BaseModel]
    heuristic: Heuristic | None
    """The function that stands for the heuristic's name."""
    surroundings: Surroundings | None = None
    """Those in which an inherited model was made."""


class Watcher(Protocol):
    """What a trial uses of its process's `Parent`."""

    def is_set(self) -> bool: ...

    def watch(self, watched: bool) -> None: ...


class _Heartbeat:
    """A trial's `cancel`, which the engine asks between callbacks."""

    def __init__(self, order: Order, parent: Watcher) -> None:
        self._parent = parent
        budget = order.options.get("max_seconds", math.inf)
        self._last = time.monotonic() + budget + order.hang_seconds

    def is_set(self) -> bool:
        # Of several workers, one may hang while the thread that asks goes on.
        return time.monotonic() < self._last and self._parent.is_set()


def _measure(
    verdict: str, reason: str | None, name: str | None, stats: Stats, **rest: Any
) -> Measure:
    counts = stats.states, stats.transitions, stats.seconds, stats.peak_memory
    return Measure(verdict, reason, name, *counts, **rest)


def _search(model: BaseModel, seed: int, order: Order, heartbeat: _Heartbeat) -> Measure:
    options: dict[str, Any] = {"workers": 1} | order.options
    result = check(model, seed=seed, minimize=None, progress=False, cancel=heartbeat, **options)
    trace = (
        result.trace._trace.to_json() if order.returns_traces and result.trace is not None else None
    )
    verdict = result.verdict.value, result.reason, result.property
    return _measure(*verdict, result.total_stats, trace_length=result.found_length, trace=trace)


def _replay(model: BaseModel, saved: str, heartbeat: _Heartbeat) -> Measure:
    try:
        with engine_of(model) as engine:
            answer = _native.replay(engine, _native.Trace.from_json(saved), [], heartbeat.is_set)
    except _native.ReplayError as error:
        return Measure("error", "model_error", error=str(error))
    outcome = json.loads(answer[0])
    return Measure(outcome["verdict"], outcome["reason"], outcome["property"])


def _cpu_seconds() -> float:
    """Of this process, and of the workers of its races, which have ended when a search returns."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def _trial(
    model: BaseModel, seed: int, order: Order, parent: Watcher, gets_interrupts: bool
) -> Measure:
    heartbeat = _Heartbeat(order, parent)
    hang_limit.set(order.hang_seconds)
    parent.watch(True)
    try:
        if seed in order.replays:
            return _replay(model, order.replays[seed], heartbeat)
        return _search(model, seed, order, heartbeat)
    except ModelError as error:
        message = error.args[0] + hint_for(error.__cause__)
        return _measure("error", "model_error", None, error.stats, error=message)
    except (SystemExit, KeyboardInterrupt) as error:
        if gets_interrupts and isinstance(error, KeyboardInterrupt):
            raise
        return Measure("error", "crashed", error=f"a callback raised {error!r}")
    finally:
        parent.watch(False)


def _ready(source: Source) -> tuple[BaseModel, dict[str, Any]]:
    given, function = source.model, source.heuristic
    model = current(given() if callable(given) else given)
    if isinstance(model, ProgramModel):
        _ = model.backend  # No trial's time should include compiling.
    return model, {} if function is None else {"heuristic": function}


class Host:
    """Keeps models by their keys, and runs their trials.

    Args:
        gets_interrupts: Whether Ctrl-C reaches this process. If not, a KeyboardInterrupt is the
            doing of a callback.
    """

    def __init__(
        self, inherited: Mapping[int, Source], parent: Watcher, *, gets_interrupts: bool = False
    ) -> None:
        self._inherited, self._parent, self._gets_interrupts = inherited, parent, gets_interrupts
        # A factory is kept, since its globals may own what its model only points to.
        self._sources = dict(inherited)
        self._models: dict[int, tuple[BaseModel, dict[str, Any]]] = {}
        # A model's earlier trials count too, since a callback may keep what it read.
        self._files: dict[int, dict[str, str]] = {}
        self._variables: dict[int, dict[str, str]] = {}
        self._surroundings: dict[int, Surroundings] = {}
        self._made_last: int | None = None

    def load(self, key: int, pickles: list[bytes]) -> str | None:
        """Returns a complaint if it fails."""
        self._parent.watch(True)
        try:
            self._sources[key] = self._sources.get(key) or Source(*unpickled(pickles))
            self._make(key)
            if key not in self._inherited:
                self._variables[key] = variables_of(
                    self._models[key][0], self._sources[key].heuristic
                )
        except Exception as error:
            return repr(error)
        return None

    def _make(self, key: int) -> None:
        source = self._sources[key]
        surroundings = self._surroundings[key] = source.surroundings or Surroundings()
        self._models[key], self._made_last = surroundings.run(_ready, source), key

    def run(self, key: int, order: Order) -> Iterator[Measure]:
        """Runs the first trials of the order."""
        if (
            key in self._inherited
            and callable(self._inherited[key].model)
            and key != self._made_last
        ):
            # Another factory has since set the globals that this one's model depends on.
            self._make(key)
        model, replaced = self._models[key]
        order = order._replace(options=order.options | replaced)
        files, end = self._files.setdefault(key, {}), time.monotonic() + _SLICE_SECONDS
        for seed in order.seeds:
            with files_read.noted(files):
                began = _cpu_seconds()
                given = model, seed, order, self._parent, self._gets_interrupts
                measure = self._surroundings[key].run(_trial, *given)
                spent = None if measure.seconds is None else round(_cpu_seconds() - began, 9)
            variables = self._variables.get(key)
            read = files | model._files_read()
            yield measure._replace(files=read, cpu_seconds=spent, variables=variables)
            if time.monotonic() >= end:
                break


def serve(inherited: Mapping[int, Source], parent: Parent) -> NoReturn:
    """Answers ("load", key, pickles) with a complaint or None, and ("run", key, order) with a
    measure for each trial and then None."""
    host = Host(inherited, parent)
    while True:
        parent.watch(False)
        verb, key, content = parent.receive()
        if verb == "load":
            parent.send(host.load(key, content))
            continue
        for measure in host.run(key, content):
            parent.send(tuple(measure))
        flush()
        parent.send(None)
