"""check, explore and replay."""

import os
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from .. import _native
from .._core.coverage import Coverage
from .._core.errors import ModelError
from .._core.keywords import suggests_keywords
from .._core.progress import Progress, reporter
from .._core.results import Exploration, Result, exploration_from, result_from
from .._core.trace import Trace
from .._models.base import BaseModel, Heuristic
from .._models.programs import ProgramModel
from .calls import (
    Flag,
    current,
    engine_of,
    guided,
    listener,
    saved_trace,
    settings_from,
    test_of,
    trace_of,
    unless_interrupted,
    with_states,
)
from .compiling import covers_compiling, stopped_exploration, stopped_result

if TYPE_CHECKING:
    from .._models.threads.vocabulary import Thread

Strategy = Literal[
    "auto",
    "bfs",
    "dfs",
    "rdfs",
    "walk",
    "pct",
    "gds",
    "rgds",
    "nbest",
    "novelty",
    "type-based",
    "astar",
    "idastar",
]

_COVERING: dict[str, Any] = {
    "coverage": True,
    "reduction": None,
    "max_seconds": None,
    "progress": None,
    "checkpoint": None,
    "checkpoint_seconds": None,
}
"""What changes when a search is repeated for its coverage."""

Store = Literal["exact", "hash", "bitstate"]
Reduction = Literal["auto", "none", "symmetry", "por", "all"]

_Answer = TypeVar("_Answer")

_SMALL_PROOF = 100_000
"""Up to this many transitions, printing a program's proof looks for steps that never ran."""


def _needs_processes(model: BaseModel, engine: _native.Model) -> bool:
    """Whether its callbacks cannot run on several threads at once."""
    holds_gil = model._holds_gil and getattr(sys, "_is_gil_enabled", lambda: True)()
    return holds_gil or engine.single_worker


def _resume(
    search: Callable[..., _Answer],
    model: BaseModel,
    engine: _native.Model,
    settings: list[tuple[str, str]],
    cancelled: Callable[[], bool] | None,
    report: Callable[[str], object] | None,
) -> _Answer:
    from .checkpoints import resumable

    needs_processes = _needs_processes(model, engine) and not engine.single_worker
    with resumable(model, engine, cancelled, report, needs_processes) as (
        engine,
        cancelled,
        report,
    ):
        return search(engine, settings, cancelled, report)


def _examine_short_proof(model: BaseModel, proof: Result) -> None:
    """Some slips, such as labels that are taken for states, give a very short proof."""
    from .._models.callbacks import Model

    if not isinstance(model, Model):
        return
    if proof.stats.states - proof.stats.dead_ends <= len(model._initials):
        from .._models.short_proofs import swapped_steps, undone_steps

        has_moved = proof.stats.states > len(model._initials)
        if message := swapped_steps(model) if has_moved else undone_steps(model):
            raise ModelError(message, None, proof.stats, proof.seed)


@suggests_keywords
@covers_compiling(stopped_result)
def check(
    model: BaseModel,
    *,
    strategy: Strategy | None = None,
    seed: int | None = None,
    workers: int | Literal["all", "auto"] = "auto",
    parallel: Literal["race", "shared"] | None = None,
    executor: Any = None,
    heuristic: str | Heuristic | None = None,
    prefer: "str | int | Thread | Iterable[str | int | Thread] | None" = None,
    history: int | None = None,
    k: int | None = None,
    ties: Literal["oldest", "newest", "key", "uniform", "siblings"] | None = None,
    n: int | None = None,
    d: int | None = None,
    mix: int | None = None,
    weight: float | None = None,
    queue_bound: int | None = None,
    max_states: int | None = None,
    max_depth: int | None = None,
    max_preemptions: int | None = None,
    max_seconds: float | None = None,
    max_memory: int | str | None = None,
    store: Store | None = None,
    reduction: Reduction | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_seconds: float | None = None,
    properties: str | Iterable[str] | None = None,
    fairness: Literal["none", "weak", "strong"] | None = None,
    on_error: Literal["inconclusive", "prune"] | None = None,
    order: Literal["model", "sorted"] | None = None,
    minimize: Literal["reduce", "canonical"] | None = "reduce",
    minimize_budget: int | None = None,
    coverage: bool | None = None,
    progress: Progress | bool | None = None,
    cancel: Flag | None = None,
) -> Result:
    """Searches `model` for a violation or goal.

    Args:
        strategy: By default "auto", in which several strategies take turns.
        seed: Drawn if not given, and always reported.
        workers: How many search at once. "auto" is every core once the search has proved long, or
            one if a seed is given or the callbacks are not thread-safe. Such callbacks, and those
            that hold the GIL, race in forks of this process if you ask for several.
        parallel: Whether workers "race", each with its own seed, or fill one "shared" table. By
            default "auto" and "bfs" share, and the others race.
        executor: A `concurrent.futures` executor or a Dask client, on which `workers` seeds race.
            By default there are as many as it runs at once.
        heuristic: The name of one of the model's, or a function of a state that gives a number or
            a tuple of numbers. A program has "goal-distance". A model that shows its threads also
            has "most-blocked", "prefer-thread", "interleaving", "minimize-preemption", "fsm",
            "efsm" and "efca".
        prefer: The threads for "prefer-thread", by name or number.
        history: How many recent steps "interleaving" looks at; 10 by default.
        k: How many return addresses "efsm" keeps; 1 by default.
        ties: For "gds", "oldest" or "newest". For "rgds", "key", "uniform", "siblings" or "newest".
            For "astar", any of these.
        n: How many of the best states "nbest" chooses from; 4 by default.
        d: The depth of bug that "pct" aims at; 3 by default.
        mix: Which member "auto" favours, by number. By default each worker has another.
        weight: The factor on the estimate in "astar" and "idastar".
        queue_bound: Beyond this many waiting states, the worst is dropped.
        max_states: For each worker in a race, and in all in a shared search.
        max_depth: Every violation within this many steps is found.
        max_preemptions: For a scenario, the most times in one run that a thread is stopped although
            it could go on. Every violation within that bound is found.
        max_memory: For all workers, or for each on an executor, in bytes or as "2G". By default,
            what is available.
        store: "exact" by default. "hash" saves memory if states are long and few wait for
            expansion, and "bitstate" goes on when memory is full. Both may miss states, and so end
            with the reason "lossy_store" where there would be a proof.
        reduction: Which states may be left out, since they cannot change the verdict. "auto", the
            default, uses "symmetry" and "por" (partial order) where they keep what the strategy
            promises. "all" asks for both, and "none" searches every state.
        checkpoint: A file in which the search saves itself, at intervals and when it is stopped.
            The same call goes on from there. A search that comes to its end deletes the file.
        checkpoint_seconds: The time between two checkpoints. By default 10, or as many more as
            keep saving under a twentieth of the time.
        properties: The names of those to check. By default all, or a DVE model's goal and
            invariants if it was given any.
        fairness: Which endless runs count against a temporal property. With "weak", the default,
            a thread that can always move does. With "strong", so does one that can again and
            again. With "none", every run counts. That is the default for a DVE property process,
            so there is none for such a process together with a formula.
        on_error: "prune" accepts failing steps whose property is not checked.
        order: "sorted" orders successors by label and encoding.
        minimize: "reduce" shortens the trace within a budget, "canonical" gives the least trace to
            its property, and None leaves it as it was found.
        minimize_budget: The steps that minimizing may generate. By default, in step with the
            search's own.
        coverage: Whether to record what is never reached, so that `.coverage` need not repeat the
            search. By default, if the model declares actions or `sometimes` conditions.
        progress: A function to call with `Stats` about ten times a second; True or False to show
            or hide a progress line. By default it shows on a terminal and in a notebook.
        cancel: A `threading.Event` or the like. Setting it ends the search as inconclusive.

    Raises:
        UsageError: An option is wrong, or the model has nothing to check.
        ModelError: A callback failed. The error has the path to the failure.
        Interrupted: Ctrl-C. The error has the partial result.
    """
    given = dict(locals())
    function = heuristic if callable(heuristic) else None
    unguided = current(model)
    model, given["heuristic"] = guided(unguided, heuristic)
    settings = settings_from(given)
    cancelled = test_of(cancel)
    is_left_to_us = (workers, seed, executor, checkpoint) == ("auto", None, None, None)
    if model._is_stateless and is_left_to_us:
        from .processes.race import race_when_long

        with reporter(progress) as report:
            outcome, trace, interrupted = race_when_long(
                lambda: engine_of(model), settings, cancelled, listener(report)
            )
    else:
        with engine_of(model) as engine, reporter(progress) as report:
            arguments = engine, settings, cancelled, listener(report)
            if executor is not None:
                from .executors.race import race_on

                outcome, trace, interrupted = race_on(executor, unguided, function, *arguments)
            elif checkpoint is not None:
                outcome, trace, interrupted = _resume(_native.check, model, *arguments)
            elif workers not in (1, "auto") and _needs_processes(model, engine):
                from .processes.race import race

                outcome, trace, interrupted = race(*arguments)
            else:
                outcome, trace, interrupted = _native.check(*arguments)
    result = result_from(outcome, trace_of(model, trace))
    if model._holds_gil and result.verdict == "exhausted":
        _examine_short_proof(model, result)
    for options in (result.options, result.member_options or {}):
        if function is not None and "heuristic" in options:
            options["heuristic"] = function
    _offer_coverage(
        result, model, check, result.options | {"minimize": None, "minimize_budget": None}
    )
    is_small_proof = result.verdict == "exhausted" and result.stats.transitions <= _SMALL_PROOF
    if is_small_proof and isinstance(model, ProgramModel) and coverage is None:
        # A reduced proof may be small although the whole space is not, and must stay quick.
        options, most = result.options, _SMALL_PROOF // (1 if result.reduction == "none" else 10)
        result._coverage.try_cheaply = lambda: _coverage_if_small(model, options, most)
    return unless_interrupted(result, interrupted)


def _coverage_if_small(model: BaseModel, options: dict[str, Any], most: int) -> Coverage | None:
    bounded: dict[str, Any] = {**options, **_COVERING, "max_states": most + 1}
    repeated = check(model, **bounded)
    return repeated._coverage.known if repeated.verdict == "exhausted" else None


def _offer_coverage(
    outcome: Result | Exploration,
    model: BaseModel,
    search: Callable[..., Any],
    options: dict[str, Any],
) -> None:
    options = options | _COVERING
    if outcome.reason in ("max_seconds", "max_memory", "cancelled", "interrupted"):
        options["max_states"] = max(1, outcome.stats.states)
    outcome._coverage.repeat = lambda: search(model, **options)._coverage.get()


@suggests_keywords
@covers_compiling(stopped_exploration)
def explore(
    model: BaseModel,
    *,
    workers: int | Literal["all", "auto"] = "auto",
    visitor: object = None,
    aut: str | os.PathLike[str] | None = None,
    max_states: int | None = None,
    max_depth: int | None = None,
    max_seconds: float | None = None,
    max_memory: int | str | None = None,
    store: Store | None = None,
    reduction: Reduction | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_seconds: float | None = None,
    coverage: bool | None = None,
    progress: Progress | bool | None = None,
    cancel: Flag | None = None,
) -> Exploration:
    """Counts the states of `model` breadth first, and checks no property.

    The other arguments, and the errors, are those of `check`.

    Args:
        reduction: "none" by default, so that the counts are the model's. "symmetry" counts one
            state for each orbit, and "por" keeps every deadlock.
        visitor: Its method `state(number, depth, state)` gets every state, numbered from 0, and its
            method `transition(transition)` gets every step as a `Transition`. One of them will do.
            It gets no step from a state at `max_depth`.
        aut: A file for the whole graph, in the Aldebaran format. It is written only if the
            exploration is complete, and replaces no file but another such graph. Give either this
            or `visitor`.
    """
    settings = settings_from(locals())
    model = with_states(model, "explore")
    cancelled = test_of(cancel)
    if visitor is None and aut is None:
        with engine_of(model) as engine, reporter(progress) as report:
            arguments = engine, settings, cancelled, listener(report)
            if checkpoint is None:
                counts, interrupted = _native.explore(*arguments)
            else:
                counts, interrupted = _resume(_native.explore, model, *arguments)
    else:
        from .visitors import explore_graph

        if progress:
            raise _native.UsageError("an exploration with a visitor or aut reports no progress")
        counts, interrupted = explore_graph(model, settings, cancelled, visitor, aut)
    exploration = exploration_from(counts)
    _offer_coverage(exploration, model, explore, dict(settings))
    return unless_interrupted(exploration, interrupted)


@suggests_keywords
@covers_compiling(stopped_result)
def replay(
    model: BaseModel,
    trace: Trace | Result | str | os.PathLike[str],
    *,
    max_seconds: float | None = None,
    max_memory: int | str | None = None,
    cancel: Flag | None = None,
) -> Result:
    """Runs a trace, or a saved one, on `model` again.

    The verdict is "found" if it still violates its property. If every step applies but nothing is
    violated, the verdict is "inconclusive" for the reason "trace_passes".

    Raises:
        ReplayError: A step does not apply. The error names it, and what the model does there.
        ModelError: A callback failed.
    """
    settings = settings_from(locals())
    model, saved = current(model)._as_it_runs(), saved_trace(trace)
    with engine_of(model) as engine:
        outcome, replayed, interrupted = _native.replay(
            engine, saved._trace, settings, test_of(cancel)
        )
    return unless_interrupted(result_from(outcome, trace_of(model, replayed)), interrupted)
