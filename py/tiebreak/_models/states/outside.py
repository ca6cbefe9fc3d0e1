"""Refuses a search that has changed an object which looks like part of the state, but is not."""

import contextlib
import dataclasses
from collections import deque
from collections.abc import Iterable, Iterator

from ..._native import UsageError
from .objects import contents, differ, put_back, snapshot


def class_attributes(classes: Iterable[type]) -> Iterator[tuple[object, str]]:
    """Those of dataclasses that lack only an annotation to be fields, each with its complaint."""
    for cls in filter(dataclasses.is_dataclass, classes):
        for name, value in vars(cls).items():
            is_declared = name in cls.__dataclass_fields__ or name.startswith("_")
            if type(value) in (list, set, dict, deque) and not is_declared:
                yield (
                    value,
                    f"a callback changed {cls.__qualname__}.{name}, which has no annotation, so "
                    "all states share it. Make it a field with a default_factory",
                )


@contextlib.contextmanager
def refusing_change(objects: Iterable[tuple[object, str]]) -> Iterator[None]:
    """Puts back each object that is changed meanwhile, and raises the complaint of the first."""
    saved = [(each, why) for thing, why in objects for each in snapshot(thing).values()]
    yield
    changed = [(each, why) for each, why in saved if differ(contents(each[0]), each[1])]
    for each, _ in changed:
        put_back(*each)
    if changed:
        raise UsageError(changed[0][1])
