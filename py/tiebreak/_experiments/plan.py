"""Checks what an experiment was asked to run, before any of it runs."""

import contextlib
import dataclasses
import json
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from .. import _native
from .._core.keywords import suggestion
from .._models.base import BaseModel, Heuristic
from .._models.digest import digest_of
from .._native import UsageError
from .._run.calls import current, guided, settings_from
from .log import Origin
from .surroundings import Surroundings

Factory: TypeAlias = Callable[[], BaseModel]
ModelSource: TypeAlias = BaseModel | Factory
Shard: TypeAlias = str | tuple[int, int]

_MAX_TRIALS = 10**8
OPTIONS = [name for name, _, _ in _native.OPTIONS]
IDLE_OPTIONS = ("minimize", "minimize_budget")
"""These change no row, since a trial keeps no trace."""


@dataclasses.dataclass(eq=False)
class Subject:
    """A model, and the function that makes it anew, if there is one."""

    name: str
    model: BaseModel
    factory: Factory | None
    surroundings: Surroundings
    must_be_remade: bool = False
    """Whether the factories set what the models share, so that only the last model is as made."""

    def digest(self) -> str:
        return self.surroundings.run(digest_of, self.model)


@dataclasses.dataclass(eq=False)
class Cell:
    """One model under one configuration."""

    subject: Subject
    config: str
    origin: Origin
    heuristic: Heuristic | None
    """The function that the configuration gave in place of a name."""
    seeds: list[int]


@contextlib.contextmanager
def blaming(place: str) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from None


def cells_of(
    models: Mapping[str, ModelSource],
    configs: Mapping[str, Mapping[str, Any]],
    shared: Mapping[str, Any],
    seeds: Iterable[int] | int,
    shard: Shard | None,
) -> list[Cell]:
    require_names("configs", configs, '{"rdfs": {"strategy": "rdfs"}}')
    require_options(shared)
    for name, config in configs.items():
        with blaming(f"the configuration {name!r}"):
            require_options(config)
    numbers, (index, count) = _seeds(seeds), _shard(shard)
    cells: list[Cell] = []
    for subject, digest in _digests(models).items():
        for name, config in configs.items():
            with blaming(f"the configuration {name!r} on the model {subject.name!r}"):
                given = {**shared, **config}
                options, function = subject.surroundings.run(_fitting, subject.model, given)
            own = digest if function is None else digest_of(digest, function)
            # Trials are dealt in turn, so every shard gets a like mix.
            first = (index - len(cells) * len(numbers)) % count
            origin = Origin(_native.VERSION, own, options)
            cells.append(Cell(subject, name, origin, function, numbers[first::count]))
    return cells


def require_names(role: str, given: object, example: str) -> None:
    if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
        raise TypeError(f"{role} must be a dict by name, as in {example}, not {given!r:.200}")
    if not given:
        raise UsageError(f"{role} is empty: give some, as in {example}")


def require_options(options: object) -> None:
    if not isinstance(options, Mapping):
        raise UsageError(f'give options of check, as in {{"strategy": "rdfs"}}, not {options!r}')
    if "seed" in options or "seeds" in options:
        raise UsageError("each trial has its own seed: give seeds, for the whole experiment")
    if "checkpoint" in options or "checkpoint_seconds" in options:
        raise UsageError("trials take no checkpoint: an experiment resumes from its results file")
    require_known("option", options, OPTIONS)


def require_known(kind: str, names: Iterable[object], known: list[str]) -> None:
    for name in names:
        if name not in known:
            fix = suggestion(str(name), known) or f": those are {', '.join(known)}"
            raise UsageError(f"unknown {kind} {name!r}{fix}")


def _fitting(model: BaseModel, given: dict[str, Any]) -> tuple[dict[str, Any], Heuristic | None]:
    """The options in one spelling, without those that change no row."""
    function = given["heuristic"] if callable(given.get("heuristic")) else None
    model, given["heuristic"] = guided(model, given.get("heuristic"))
    with model._engine() as engine:
        options = json.loads(_native.fitting_options(engine, settings_from(given)))
    idle = [*IDLE_OPTIONS, *(["workers"] if options.get("workers") == 1 else [])]
    return {name: value for name, value in options.items() if name not in idle}, function


def _digests(models: Mapping[str, ModelSource]) -> dict[Subject, str]:
    """Makes the models, and gives the digest that each had when it was made."""
    digests = {}
    for name, source in models.items():
        subject = _subject(name, source)
        digests[subject] = subject.digest()
    made = [subject for subject in digests if subject.factory]
    if any(subject.digest() != digests[subject] for subject in made[:-1]):
        for subject in made:
            subject.must_be_remade = True
    return digests


def _subject(name: str, source: ModelSource) -> Subject:
    with blaming(f"the model {name!r}"):
        surroundings = Surroundings()
        if callable(source):
            return Subject(name, current(surroundings.run(source)), source, surroundings)
        return Subject(name, current(source), None, surroundings)


def _seeds(seeds: Iterable[int] | int) -> list[int]:
    numbers: dict[int, None] = {}
    try:
        if isinstance(seeds, bool):
            raise TypeError
        given = seeds if isinstance(seeds, Iterable) else range(seeds)
        if isinstance(given, range) and given[_MAX_TRIALS:]:
            raise UsageError(f"an experiment takes at most {_MAX_TRIALS:,} seeds")
        for seed in map(operator.index, given):
            if seed in numbers:
                raise UsageError(f"seeds has {seed} twice, which would count one trial as two")
            if not 0 <= seed < 2**64:
                raise UsageError(f"a seed must be from 0 to 2^64 - 1, not {seed}")
            if len(numbers) == _MAX_TRIALS:
                raise UsageError(f"an experiment takes at most {_MAX_TRIALS:,} seeds")
            numbers[seed] = None
    except TypeError:
        raise UsageError(f"seeds must be a count or whole numbers, not {seeds!r:.200}") from None
    if not numbers:
        raise UsageError("seeds is empty")
    return list(numbers)


def _shard(shard: Shard | None) -> tuple[int, int]:
    if shard is None:
        return 0, 1
    with contextlib.suppress(ValueError, TypeError):
        index, count = map(int, shard.split("/") if isinstance(shard, str) else shard)
        if count > 0 and 0 <= index <= count:
            return index % count, count
    raise UsageError(f"shard must be I/N, with I from 1 to N or from 0 to N - 1, not {shard!r}")
