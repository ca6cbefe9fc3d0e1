"""Loads a model, and calls the function that a command stands for."""

import argparse
import contextlib
import os
from collections.abc import Iterator
from typing import Any

import tiebreak as tb

from .._native import OPTIONS, FileKind
from . import _c_programs
from ._arguments import COUNTS
from ._streams import complain


class Observer:
    """Hears how far a command has come. That matters only in a supervised process."""

    def loading(self, name: str) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def searching(self, model: tb.BaseModel, options: dict[str, Any]) -> None:
        pass


observer = Observer()


def _load(arguments: argparse.Namespace) -> tb.BaseModel:
    params = {}
    for param in arguments.param or []:
        from .._load.parameters import Typed

        name, equals, value = param.partition("=")
        if not equals:
            raise tb.UsageError(f"a parameter must be NAME=VALUE, not {param!r}")
        if name in params:
            raise tb.UsageError(f"the parameter {name} is given twice")
        params[name] = Typed(value)
    goal, *more_goals = arguments.goal or [None]
    if more_goals:
        raise tb.UsageError("give --goal once: join conditions with `or`")
    with loading(arguments.model):
        for_c = _c_programs.options(arguments)
        asked = {name: getattr(arguments, name) for name in ("always", "ltl", "terminates")}
        return tb.load(arguments.files, params=params, goal=goal, **asked, **for_c)


@contextlib.contextmanager
def loading(model: str) -> Iterator[None]:
    """Whatever a model's file raises is bad input, unless it asks to exit."""
    try:
        with observer.loading(model):
            yield
    except (tb.UsageError, OSError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        complain(traceback_of(error).rstrip())
        raise tb.UsageError(f"{model} could not be loaded") from None


def traceback_of(error: BaseException | None, *, whole: bool = False) -> str:
    """Its traceback from the user's own code on."""
    if error is None:
        return ""
    import traceback

    frames = error.__traceback__
    ours = () if whole else ("tiebreak", "contextlib")
    while frames and frames.tb_frame.f_globals.get("__name__", "").partition(".")[0] in ours:
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))


def require_writable(flag: str, file: str, kind: FileKind, inputs: list[str]) -> None:
    """Refuses an output before the work is done that it is to hold."""
    if not os.path.isdir(os.path.dirname(file) or ".") or os.path.isdir(file):
        raise tb.UsageError(f"{flag} {file}: not a file in a folder that exists")
    kind.require_replaceable(file, inputs)


def _require_distinct_outputs(arguments: argparse.Namespace) -> None:
    flags: dict[str, str] = {}
    for flag in ("save", "checkpoint", "diagram", "aut"):
        file = getattr(arguments, flag, None)
        if file and (first := flags.setdefault(os.path.realpath(file), flag)) != flag:
            raise tb.UsageError(f"--{first} and --{flag} both name {file}: give each its own file")


def _check_outputs(arguments: argparse.Namespace) -> None:
    from .._core.outputs import ALDEBARAN, TRACE, drawing_kind

    inputs = [*arguments.files]
    if getattr(arguments, "trace", None):
        inputs.append(arguments.trace)
    if arguments.save:
        require_writable("--save", arguments.save, TRACE, inputs)
    elif getattr(arguments, "aut", None) is not None:
        require_writable("--aut", arguments.aut, ALDEBARAN, inputs)
    else:
        require_writable("--out", arguments.out, drawing_kind(arguments.out), inputs)


def _check_diagram(file: str, model: tb.BaseModel, arguments: argparse.Namespace) -> None:
    from .._core.outputs import diagram_kind

    require_writable("--diagram", file, diagram_kind(file), [*arguments.files])
    if model._current()._diagram_of is None:
        raise tb.UsageError(f"--diagram is for a spec with nodes, and {arguments.model} has none")


def run(arguments: argparse.Namespace) -> object:
    _require_distinct_outputs(arguments)
    if arguments.save or getattr(arguments, "out", None) or getattr(arguments, "aut", None):
        _check_outputs(arguments)
    model, function = _load(arguments), getattr(tb, arguments.command.replace("-", "_"))
    if diagram := getattr(arguments, "diagram", None):
        _check_diagram(diagram, model, arguments)
    names = [name for name, _, _ in OPTIONS] + [
        "progress",
        "aut",
        *(name for name, _ in COUNTS.values()),
    ]
    given = {name: getattr(arguments, name, None) for name in names}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    observer.searching(model, options)
    if getattr(arguments, "trace", None) is None:
        return function(model, **options)
    return function(model, tb.Trace.load(arguments.trace), **options)
