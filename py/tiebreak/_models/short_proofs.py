"""Finds the slips that end a search at its first steps, such as a state before its label."""

import contextlib
import itertools
import reprlib
import sys
from collections.abc import Iterator, Sequence
from types import FrameType
from typing import Any

from .._core.package import is_library_file
from .._native import Step
from .callbacks import Model
from .states.objects import Snapshot, changed_since, snapshot, state_of
from .states.tracing import tracing

_MOST_STEPS = 1000
"""How many steps of a state, and how many states, the search for a swap looks at."""


def swapped_steps(model: Model) -> str | None:
    """For a model whose first steps all lead to dead ends, says why its pairs look wrong.

    Types alone cannot tell. The evidence is that the labels, when they are taken for states, lead
    to the very value that a property looks for.
    """
    # Callbacks owe nothing to a value that is not a state, so they may raise anything.
    with contextlib.suppress(Exception):
        initials = [*map(model._decode, model._initials)]
        firsts = [pair for each in model._initials for pair in _pairs(model, each)]
        kinds = {type(each) for each in initials}
        is_all_text = all(type(label) is type(state) is str for label, state in firsts)
        if not is_all_text and any(type(state) in kinds for _, state in firsts):
            return None
        for pair in firsts if tuple in kinds else ():
            if name := _sought_by(model, pair):
                return (
                    f"the successor function gave {reprlib.repr(pair)} as a label and a state, but "
                    f"{name!r} looks for it as a whole state: give a label before it"
                )
        known = {*model._initials, *(model._codec.encode(state) for _, state in firsts)}
        pending = list(firsts)
        for at, (label, _) in enumerate(itertools.islice(pending, _MOST_STEPS)):
            if (encoded := model._codec.encode(label)) in known:
                continue
            known.add(encoded)
            # A step may well have the name of a bad state, but not lead on from another label.
            if not (is_all_text and at < len(firsts)) and (name := _sought_by(model, label)):
                first, second = map(reprlib.repr, firsts[0])
                return (
                    f"the successor function gave the label {first} and the state {second}, which "
                    f"look swapped: the label comes first. No such state has a step, and {name!r} "
                    f"looks for {reprlib.repr(label)}, which is only ever a label"
                )
            pending += _pairs(model, encoded)
    return None


def undone_steps(model: Model) -> str | None:
    """For a model whose steps all lead nowhere, says if their object was changed back."""
    changed: Snapshot = {}
    seen: Snapshot = {}

    def watch(frame: FrameType, *_: object) -> Any:
        if is_library_file(frame.f_code.co_filename):
            return None
        frame.f_trace_opcodes = True  # One line may make a change and undo it.
        changed.update(changed_since(seen))
        for value in list(frame.f_locals.values()):
            seen.update(snapshot(value) | seen)
        return watch

    with contextlib.suppress(Exception):
        initial = model._decode(model._initials[0])
        sys._getframe().f_trace_opcodes = True  # Python 3.12 needs this before tracing starts.
        with tracing(watch):
            steps = model._successors(initial)
        states = [state_of(step) for step in steps] if isinstance(steps, Sequence) else []
        if len(states) > 1 and all(own is states[0] for own in states) and id(states[0]) in changed:
            return (
                "a change to the state leaks from one step into the next: the steps in the list "
                "all hold one object, and undoing a change has undone them all. Give each a copy"
            )
    return None


def _pairs(model: Model, state: bytes) -> Iterator[tuple[Any, Any]]:
    for step in itertools.islice(model._successors(model._decode(state)), _MOST_STEPS):
        if isinstance(step, Step):
            yield step.label, step.state
        elif isinstance(step, tuple):
            yield step


def _sought_by(model: Model, value: object) -> str | None:
    """An invariant or a goal that picks out this value, and not just anything that is no state."""
    test: Any
    for name, kind, test in model._properties:
        if kind in ("invariant", "goal"):
            with contextlib.suppress(Exception):
                others = type(value)(), object()
                if _picks(test, kind, value) and not any(_picks(test, kind, x) for x in others):
                    return name
    return None


def _picks(test: Any, kind: str, value: object) -> bool:
    with contextlib.suppress(Exception):
        return bool(test(value)) == (kind == "goal")
    return False
