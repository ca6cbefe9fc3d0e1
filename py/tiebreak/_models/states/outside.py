"""Refuses a search that has changed an object which looks like part of the state, but is not."""

import contextlib
import dataclasses
import enum
import functools
from collections.abc import Iterable, Iterator

from ..._native import UsageError
from .classes import unannotated_containers
from .objects import changed_since, put_back, snapshot


def class_attributes(classes: Iterable[type]) -> Iterator[tuple[object, str]]:
    """The unannotated containers of those that are dataclasses, each with its complaint."""
    for cls in filter(dataclasses.is_dataclass, classes):
        for name, value in unannotated_containers(cls):
            yield (
                value,
                f"a callback changed {cls.__qualname__}.{name}, which has no annotation, so all "
                "states share it. Make it a field with a default_factory",
            )


def enum_attributes(classes: Iterable[type]) -> Iterator[tuple[object, str]]:
    """A state holds only a member's name. Flags and cached properties add attributes themselves."""
    for cls in classes:
        if issubclass(cls, enum.Enum) and not issubclass(cls, enum.Flag):
            members = (own for base in cls.__mro__ for own in vars(base).values())
            if not any(isinstance(own, functools.cached_property) for own in members):
                for member in cls:
                    yield (
                        vars(member),
                        f"a callback changed an attribute of {cls.__name__}.{member.name}, which "
                        "all states share. Keep that value in the state",
                    )


@contextlib.contextmanager
def refusing_change(objects: Iterable[tuple[object, str]]) -> Iterator[None]:
    """Puts back each object that is changed meanwhile, and raises the complaint of the first."""
    saved = [(snapshot(thing), why) for thing, why in objects]
    yield
    changed = [(each, why) for own, why in saved for each in changed_since(own).values()]
    for each, _ in changed:
        put_back(*each)
    if changed:
        raise UsageError(changed[0][1])
