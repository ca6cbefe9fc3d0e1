"""What each kind of outcome prints, and its exit status."""

import argparse
import dataclasses
import json
import shlex
from typing import Any, NamedTuple

import tiebreak as tb

from .._results import printable
from ._arguments import flag

PASSED, FOUND, BAD_INPUT, INCONCLUSIVE, MODEL_FAILED, INTERNAL_ERROR = 0, 1, 2, 3, 4, 70


class Answer(NamedTuple):
    status: int
    shown: dict[str, Any] | str
    trace: tb.Trace | None = None
    """What --save writes."""


def trace_fields(trace: tb.Trace | None) -> dict[str, Any]:
    saved = {} if trace is None else json.loads(trace._trace.to_json())
    return {"initial": saved.get("initial"), "trace": saved.get("steps")}


def _repeating(result: tb.Result, arguments: argparse.Namespace) -> str:
    words = ["tiebreak", "check", arguments.model]
    words += [word for param in arguments.param for word in ("-p", param)]
    for name, texts in {"--goal": arguments.goal, "--always": arguments.always or []}.items():
        words += [f"{name}={text}" for text in texts]
    for name, value in result._departures().items():
        for item in value if isinstance(value, list) else [value]:
            words += [flag(name), "none" if item is None else str(item)]
    return printable(shlex.join(words))


def _fields(outcome: Any, **replaced: Any) -> dict[str, Any]:
    fields = dataclasses.asdict(dataclasses.replace(outcome, **replaced))
    return {name: value for name, value in fields.items() if not name.startswith("_")}


def answer(outcome: Any, arguments: argparse.Namespace) -> Answer:
    if isinstance(outcome, tb.Result):
        status = {"exhausted": PASSED, "found": FOUND, "inconclusive": INCONCLUSIVE}[
            outcome.verdict
        ]
        if arguments.json:
            return Answer(
                status, _fields(outcome, trace=None) | trace_fields(outcome.trace), outcome.trace
            )
        text = outcome._text(
            whole_trace=arguments.whole_trace, repeat=_repeating(outcome, arguments)
        )
        return Answer(status, text, outcome.trace)
    if isinstance(outcome, tb.Exploration):
        counts = ("states", "transitions", "deadlocks", "failing_steps")
        fields = {name: getattr(outcome, name) for name in counts} | _fields(outcome)
        return Answer(
            PASSED if outcome.complete else INCONCLUSIVE, fields if arguments.json else str(outcome)
        )
    if arguments.command == "draw":
        if arguments.out:
            outcome.save(arguments.out)
        return Answer(PASSED, "" if arguments.out else outcome.dot.rstrip())
    if arguments.command == "optimal-traces":
        status = FOUND if outcome.traces else PASSED if outcome.complete else INCONCLUSIVE
        if arguments.json:
            return Answer(
                status, _fields(outcome, traces=[]) | {"traces": [*map(trace_fields, outcome)]}
            )
        return Answer(status, "\n\n".join(map(str, [outcome, *outcome])))
    word = outcome.grade if arguments.command == "audit" else outcome.status
    status = {"Det": PASSED, "passed": PASSED, "skipped": INCONCLUSIVE}.get(word, FOUND)
    status = status or (PASSED if getattr(outcome, "complete", True) else INCONCLUSIVE)
    return Answer(status, _fields(outcome) if arguments.json else str(outcome))
