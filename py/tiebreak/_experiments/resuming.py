"""Decides whether the rows in a results file are those that the plan would give now.

Another version, other options or another digest mean that they are not. Beyond that, trials are
repeated and compared with their rows: all for which there is a reason to doubt, and a sample of the
rest, for what leaves no record, such as the data on a server.
"""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import NoReturn

from .._models.digest import digest_of_file
from .._native import UsageError
from .log import Log
from .plan import Cell
from .rows import Row, TrialKey, trial_of
from .validation import needs_validation

_SAMPLE_SECONDS = 1.0
"""How long each model's sample took when it first ran. It has at least one trial."""
_TRIAL_SECONDS = 0.02
"""What any trial counts for, which also bounds the size of a sample."""
_ACCIDENTS = ("max_seconds", "max_memory", "interrupted", "cancelled", "crashed", "hung")
"""The reasons that say more about the machine than about the model."""

Run = Callable[[list[Cell], Log], object]


def require_same_rows(cells: list[Cell], log: Log, run: Run) -> None:
    """Raises a UsageError unless `log` can go on. `run` runs the trials of cells into a log."""
    stored: dict[tuple[str, str], list[Row]] = {}
    for row in log.rows.values():
        stored.setdefault((row.model, row.config), []).append(row)
    digest_now = functools.cache(digest_of_file)
    doubts: dict[TrialKey, str] = {}
    samples: dict[str, list[tuple[int, Row]]] = {}
    for cell in cells:
        rows = stored.get((cell.subject.name, cell.config), [])
        doubts |= dict(_doubts(cell, rows, log, digest_now))
        # A program is all in its digest, but an earlier release may have searched it otherwise.
        usable = [row for row in rows if row.files is None or needs_validation(cell)]
        usable = [row for row in usable if _can_be_sampled(row)]
        samples.setdefault(cell.subject.name, []).extend(enumerate(usable))
    for trial, doubt in doubts.items():
        if not _is_repeatable(log.rows[trial]):
            _refuse(log, f"{doubt}, and {_words(log.rows[trial])} cannot be repeated exactly")
    seeds: dict[tuple[str, str], dict[int, None]] = {}
    for model, config, seed in [*(t for rows in samples.values() for t in _sample(rows)), *doubts]:
        seeds.setdefault((model, config), {})[seed] = None
    # One trial of each comes first, since that shows most changes.
    for part in (slice(1), slice(1, None)):
        repeats, fresh = [], Log(None)
        for cell in cells:
            if chosen := [*seeds.get((cell.subject.name, cell.config), ())][part]:
                repeats.append(dataclasses.replace(cell, seeds=chosen))
        if repeats:
            run(repeats, fresh)
        for trial, new in fresh.rows.items():
            old, doubt = log.rows[trial], doubts.get(trial, "")
            if _outcome(new) != _outcome(old) and (doubt or _contradicts(new, old)):
                cause = doubt or "or something that it reads, or it does not repeat itself"
                change = f"{_words(old)} was {_summary(old)} and is {_summary(new)}"
                _refuse(log, f"the model {old.model!r} has changed ({cause}): {change}")


def _doubts(
    cell: Cell, rows: list[Row], log: Log, digest_now: Callable[[str], str]
) -> Iterator[tuple[TrialKey, str]]:
    """The trials that must be repeated, each with the reason."""
    names = cell.subject.name, cell.config
    earlier = log.origins.get(names, cell.origin)
    if change := cell.origin.difference(earlier, *names):
        _refuse(log, change)
    for row in rows:
        if edited := [name for name, old in (row.files or {}).items() if digest_now(name) != old]:
            yield trial_of(row), f"{edited[0]!r} is not what it read then"


def _sample(rows: list[tuple[int, Row]]) -> Iterator[TrialKey]:
    """Takes the configurations in turn, from the quickest."""
    spent = 0.0
    for _, row in sorted(rows, key=lambda placed: (placed[0], placed[1].seconds or 0)):
        cost = max(row.seconds or 0, _TRIAL_SECONDS)
        if not spent or spent + cost <= _SAMPLE_SECONDS:
            spent += cost
            yield trial_of(row)


def _is_repeatable(row: Row) -> bool:
    return row.reason not in _ACCIDENTS and row.options.get("workers", 1) == 1


def _can_be_sampled(row: Row) -> bool:
    return row.verdict == "exhausted" or (row.verdict != "error" and _is_repeatable(row))


def _contradicts(new: Row, old: Row) -> bool:
    """Whether a trial that ended otherwise than its row did so for more than chance."""
    if new.reason in ("max_seconds", "max_memory"):
        return _is_repeatable(old) and (new.states or 0) > (old.states or 0)
    # Several workers count differently each time, and so may also reach a budget.
    return _is_repeatable(old) or new.verdict in ("found", "error")


def _outcome(row: Row) -> tuple[object, ...]:
    return row.verdict, row.reason, row.property, row.states, row.transitions, row.trace_length


def _words(row: Row) -> str:
    return f"seed {row.seed} of {row.model!r} under {row.config!r}"


def _summary(row: Row) -> str:
    found = f" ({row.property or row.reason})" if row.property or row.reason else ""
    counts = f" after {row.states} states and {row.transitions} transitions"
    return row.verdict + found + ("" if row.states is None else counts)


def _refuse(log: Log, change: str) -> NoReturn:
    fix = "write to another file, or give what changed a new name"
    raise UsageError(f"{log.name} holds rows of another plan: {change}; {fix}")
