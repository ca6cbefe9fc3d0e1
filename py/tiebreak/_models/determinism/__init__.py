"""Finds nondeterminism in a callback by reading its source.

It interprets the syntax tree over descriptions of values, taking every branch, and never runs the
user's code. A helper is read afresh at each place that calls it.

    calls ─▶ statements ─▶ expressions ─▶ loops, operators, objects ─▶ heap ─▶ machine ─▶ live
      └─▶ library, methods ─▶ sources
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, Literal

from . import heap
from .calls import Interpreter
from .machine import Exhausted
from .values import Arguments, Origin, origins_in

__all__ = ["Finding", "Reading", "read"]

Role = Literal["successors", "value", "action"]
"""What a callback gives: steps, a value, or changes to the state that it takes."""


@dataclasses.dataclass(frozen=True)
class Finding:
    grade: Literal["OrderNonDet", "NonDet"]
    file: str
    line: int
    """Where the nondeterminism enters."""
    source: str
    reason: str


@dataclasses.dataclass(frozen=True)
class Reading:
    findings: list[Finding]
    unread: list[str]
    """A sentence for each function that could not be read, or not to its end."""


def read(
    callback: Callable[[Any], object],
    *,
    role: Role,
    states: Sequence[object],
    sort_keys: bool = False,
) -> Reading:
    """Reads a callback and its helpers. The sample states tell where a state holds sets."""
    m = Interpreter(
        gives_steps=role == "successors", sort_keys=sort_keys, chooses_pops=role == "action"
    )
    findings: set[Finding] = set()
    try:
        findings = _findings(m, callback, states, role)
        # What one call changes for good, the next may read before changing it.
        if m.drift:
            findings = _findings(m, callback, states, role)
    except Exhausted:
        m.unread.add("the callback was not read to its end: it takes too much work")
    except Exception as error:
        m.unread.add(f"the callback was not read to its end: {type(error).__name__}: {error}")
    ordered = sorted(findings, key=lambda each: (each.file, each.line, each.grade, each.reason))
    return Reading(ordered, sorted(m.unread))


def _findings(
    m: Interpreter, callback: object, states: Sequence[object], role: Role
) -> set[Finding]:
    m.store = {}
    state = m.world.describe(list(states), shared=False) if len(states) else heap.unknown(m)
    result = m.call(m.world.value(callback), Arguments([state]))
    if m.gives_steps:
        steps = heap.iterate(m, result)
        content, order = heap.size(m, result) | heap.step_marks(m, steps.element), steps.order
    else:
        content, order = heap.content(m, state if role == "action" else result), frozenset()
    varying = origins_in(content)
    return {_finding("NonDet", each) for each in varying} | {
        _finding("OrderNonDet", each) for each in order - varying
    }


def _finding(grade: Literal["OrderNonDet", "NonDet"], origin: Origin) -> Finding:
    matters = origin.is_order and grade == "NonDet"
    reason = origin.reason + (", and the result depends on that order" if matters else "")
    return Finding(grade, origin.file, origin.line, origin.source, reason)
