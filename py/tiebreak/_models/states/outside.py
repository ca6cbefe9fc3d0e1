"""Refuses a search that has changed an object which looks like part of the state, but is not."""

import contextlib
import dataclasses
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
