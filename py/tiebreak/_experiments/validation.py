"""Validates what an executor's copy of a model did, on the caller's own model.

A pickle leaves out much that a callback may depend on, such as a changed module, the decimal
context or the environment. So no row of a copy is kept until forks of the caller have confirmed it:

- The variables of the environment that the model names must be the same there.
- Every trace that a copy found is replayed.
- For each configuration, one proof is repeated. The others then prove something that is true.
- For each model, one trial with each other verdict is repeated, and must give the same counts.
"""

import collections
from typing import Any, NamedTuple

from .._models.digest import variables_of
from .plan import Cell
from .runner import Batch
from .serialized import Models
from .trials import Measure, Order

_MAX_HELD_BYTES = 1 << 28
_MACHINE_LIMITS = ("max_seconds", "max_memory")


class Trial(NamedTuple):
    cell: Cell
    seed: int
    measure: Measure


class Job(NamedTuple):
    """A batch for the caller's own model, and the copy's trials that it is about."""

    batch: Batch
    trials: list[Trial]


def needs_validation(cell: Cell) -> bool:
    """A copy of a model that is only data cannot behave differently."""
    return cell.subject.model._has_callbacks or cell.heuristic is not None


class Validator:
    """Takes a copy's trials, and in the end puts each in `accepted` or in `rejected`."""

    def __init__(self, models: Models, hang_seconds: float) -> None:
        self.accepted: list[Trial] = []
        self.rejected: list[Trial] = []
        self.differences: dict[str, str] = {}
        """By name, how the copy of a model differed from it."""
        self._models, self._hang_seconds = models, hang_seconds
        self._confirmed: set[object] = set()
        self._waiting: dict[object, list[Trial]] = {}
        """The trials of each claim for which a repeat is due or running."""
        self._repeats: collections.deque[Trial] = collections.deque()
        self._replays: dict[Cell, list[Trial]] = {}
        self._held_bytes = 0
        self._variables: dict[int, dict[str, str]] = {}

    @property
    def has_jobs(self) -> bool:
        return bool(self._repeats or self._replays)

    @property
    def is_full(self) -> bool:
        """Whether so many traces are waiting that the executor should pause."""
        return self._held_bytes > _MAX_HELD_BYTES

    def add(self, trial: Trial) -> None:
        self._held_bytes += len(trial.measure.trace or "")
        if (theirs := trial.measure.variables) is not None:
            self._compare_variables(trial.cell, theirs)
        self._route(trial)

    def _compare_variables(self, cell: Cell, theirs: dict[str, str]) -> None:
        if (key := self._models.keys[cell]) not in self._variables:
            self._variables[key] = variables_of(cell.subject.model, cell.heuristic)
        for name, _ in sorted(theirs.items() ^ self._variables[key].items()):
            how = f"the environment variable {name} is not there what it is here"
            self.differences.setdefault(cell.subject.name, how)

    def next_job(self) -> Job:
        if self._repeats:
            trials = [self._repeats.popleft()]
            order = Order([trials[0].seed], _repeating(trials[0]), self._hang_seconds)
        else:
            trials = self._replays.pop(next(iter(self._replays)))
            traces = {trial.seed: trial.measure.trace or "" for trial in trials}
            order = Order(list(traces), {}, self._hang_seconds, replays=traces)
        return Job(self._models.batch(trials[0].cell, order), trials)

    def finish(self, job: Job, measures: list[Measure]) -> None:
        """Takes what the caller's model did in the first trials of the job."""
        is_replay = bool(job.batch.order.replays)
        for trial, own in zip(job.trials, measures, strict=False):
            if not (_same_verdict(trial.measure, own) if is_replay else _agrees(trial, own)):
                here = "its trace did not replay" if is_replay else f"it was {_text(own)}"
                self.differences.setdefault(
                    trial.cell.subject.name,
                    f"seed {trial.seed} of {trial.cell.config!r} was {_text(trial.measure)} there, "
                    f"but {here} here",
                )
            self._release(trial)
        unfinished = job.trials[len(measures) :]
        if not is_replay:
            claim = self._claim(job.trials[0])
            if measures:
                self._confirmed.add(claim)
            unfinished += self._waiting.pop(claim)
        for trial in unfinished:
            self._route(trial)

    def _route(self, trial: Trial) -> None:
        claim = self._claim(trial)
        if trial.cell.subject.name in self.differences or not needs_validation(trial.cell):
            self._release(trial)
        elif claim in self._waiting:
            self._waiting[claim].append(trial)
        elif claim is not None and claim not in self._confirmed:
            self._waiting[claim] = []
            self._repeats.append(trial)
        elif trial.measure.verdict == "found":
            self._replays.setdefault(trial.cell, []).append(trial)
        else:
            self._release(trial)

    def _release(self, trial: Trial) -> None:
        self._held_bytes -= len(trial.measure.trace or "")
        differs = trial.cell.subject.name in self.differences
        (self.rejected if differs else self.accepted).append(trial)

    def _claim(self, trial: Trial) -> object:
        """What repeating the trial would confirm, or None if it cannot be repeated."""
        cell, _, measure = trial
        if measure.verdict == "exhausted":
            return cell
        if "workers" in cell.origin.options or measure.states is None:
            return None
        if measure.reason in _MACHINE_LIMITS and measure.states < 2:
            return None
        return self._models.keys[cell], measure.verdict


def _repeating(trial: Trial) -> dict[str, Any]:
    """Options that repeat a trial on a slower machine, and end even if the model is endless."""
    options, measure = dict(trial.cell.origin.options), trial.measure
    states, transitions = measure.states or 0, measure.transitions or 0
    if "max_seconds" in options:
        options["max_seconds"] = 10 * options["max_seconds"] + 10
    if measure.reason in _MACHINE_LIMITS:
        options["max_states"] = states - 1
    options.setdefault("max_states", 2 * (states + transitions) + 1000)
    return options


def _same_verdict(copy: Measure, own: Measure) -> bool:
    return (copy.verdict, copy.property) == (own.verdict, own.property)


def _agrees(trial: Trial, own: Measure) -> bool:
    copy = trial.measure
    if copy.reason in _MACHINE_LIMITS or "workers" in trial.cell.origin.options:
        return _same_verdict(copy, own)
    counts = [(each.reason, each.states, each.transitions) for each in (copy, own)]
    return _same_verdict(copy, own) and counts[0] == counts[1]


def _text(measure: Measure) -> str:
    cause = measure.error or measure.reason
    verdict = f"{measure.verdict} ({cause})" if cause else measure.verdict
    if measure.states is None:
        return verdict
    return f"{verdict} after {measure.states:,} states and {measure.transitions:,} transitions"
