"""The `tiebreak` command."""

import argparse
import ast
import contextlib
import dataclasses
import json
import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from typing import Any, TextIO

import tiebreak as tb

from ._native import OPTIONS

__all__ = ["main"]

_STATUS = {"exhausted": 0, "found": 1, "inconclusive": 3}
_BAD_INPUT, _MODEL_FAILED, _INTERNAL_ERROR = 2, 4, 70
_EPILOG = (
    "exit status: 0 exhausted or complete, 1 found, 2 bad usage or input, 3 inconclusive or "
    "incomplete, 4 the model failed"
)


def _flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "tiebreak", description="Search a state space for a counterexample.", epilog=_EPILOG
    )
    parser.add_argument("--version", action="version", version=f"tiebreak {tb.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    purposes = {
        "check": "search for a violation or goal",
        "explore": "count states, and check no property",
        "replay": "run a saved trace again",
    }
    for name, purpose in purposes.items():
        command = commands.add_parser(
            name, help=purpose, description=purpose, epilog=_EPILOG, allow_abbrev=False
        )
        add = command.add_argument
        add(
            "model",
            help="a .dve file, a C plug-in, a .py file with `model`, or a subject: 'clean(1,1,1)'",
        )
        add(
            "-p",
            "--param",
            action="append",
            default=[],
            metavar="NAME=VALUE",
            help="a parameter of the model",
        )
        add("--json", action="store_true", help="print one JSON object")
        if name != "explore":
            add(
                "--goal",
                action="append",
                default=[],
                metavar="EXPR",
                help="for a program: a condition to reach",
            )
            add(
                "--always",
                action="append",
                metavar="EXPR",
                help="for a program: an invariant; it can be given several times",
            )
            add(
                "--save", metavar="FILE", help="write the trace to a violation or a failed callback"
            )
            add("--whole-trace", action="store_true", help="print every step of a long trace")
        if name == "replay":
            add("trace", help="a saved trace")
            continue
        add("--progress", action=argparse.BooleanOptionalAction, help="default: on a terminal")
        for option, text, explores in OPTIONS:
            if explores or name == "check":
                add(
                    _flag(option),
                    action="append" if option in ("properties", "prefer") else "store",
                    help=text,
                )
    return parser


def _load(arguments: argparse.Namespace) -> tb.BaseModel:
    params = {}
    for param in arguments.param:
        name, equals, value = param.partition("=")
        if not equals:
            raise tb.UsageError(f"a parameter must be NAME=VALUE, not {param!r}")
        params[name] = value
        if arguments.model.endswith((".py", ")")) or arguments.model.isidentifier():
            with contextlib.suppress(ValueError, SyntaxError):
                params[name] = ast.literal_eval(value)
    goal, *more_goals = getattr(arguments, "goal", []) or [None]
    if more_goals:
        raise tb.UsageError("give --goal once: join conditions with `or`")
    try:
        always = getattr(arguments, "always", None)
        return tb.load(arguments.model, params=params, goal=goal, always=always)
    except (tb.UsageError, OSError):
        raise
    except (Exception, SystemExit) as error:
        _print_traceback(error)
        raise tb.UsageError(f"{arguments.model} could not be loaded") from None


def _print_traceback(error: BaseException) -> None:
    """Prints it from the user's own code on."""
    import traceback

    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").partition(".")[0] == "tiebreak":
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames)


def _replay(model: tb.BaseModel, arguments: argparse.Namespace) -> tb.Result:
    trace = tb.Trace.load(arguments.trace)
    try:
        return tb.replay(model, trace)
    except tb.UsageError as error:
        if str(error).startswith("unknown ") and isinstance(model._current(), tb.ProgramModel):
            raise tb.UsageError(f"{error}\ngive the --goal or --always of the search") from None
        raise


def _run(arguments: argparse.Namespace) -> tb.Result | tb.Exploration:
    save = getattr(arguments, "save", None)
    if save and (not os.path.isdir(os.path.dirname(save) or ".") or os.path.isdir(save)):
        raise tb.UsageError(f"--save {save}: not a file in a folder that exists")
    model = _load(arguments)
    if arguments.command == "replay":
        return _replay(model, arguments)
    given = {name: getattr(arguments, name, None) for name, _, _ in OPTIONS}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    search = tb.check if arguments.command == "check" else tb.explore
    return search(model, progress=arguments.progress, **options)


def _trace_fields(trace: tb.Trace | None) -> dict[str, Any]:
    saved = {} if trace is None else json.loads(trace._trace.to_json())
    return {"initial": saved.get("initial"), "trace": saved.get("steps")}


def _fields(outcome: tb.Result | tb.Exploration) -> dict[str, Any]:
    if isinstance(outcome, tb.Result):
        return dataclasses.asdict(dataclasses.replace(outcome, trace=None)) | _trace_fields(
            outcome.trace
        )
    counts = ("states", "transitions", "deadlocks", "failing_steps")
    return {name: getattr(outcome, name) for name in counts} | dataclasses.asdict(outcome)


def _text(outcome: tb.Result | tb.Exploration, arguments: argparse.Namespace) -> str:
    if isinstance(outcome, tb.Exploration):
        return str(outcome)
    text = outcome._text(whole_trace=arguments.whole_trace)
    if outcome.trace is None or arguments.command == "replay":
        return text
    words = ["tiebreak", "check", arguments.model]
    words += [word for param in arguments.param for word in ("-p", param)]
    for flag, texts in {"--goal": arguments.goal, "--always": arguments.always or []}.items():
        words += [f"{flag}={text}" for text in texts]
    for name, value in outcome.options.items():
        for item in value if isinstance(value, list) else [value]:
            words += [_flag(name), str(item)]
    return f"{text}\nrepeat with: {shlex.join(words)}"


@contextlib.contextmanager
def _reserved_stdout(*, reserve: bool) -> Iterator[TextIO]:
    """Standard output, with what a model prints in Python or C sent to standard error."""
    if not reserve:
        yield sys.stdout
        return
    # It is not put back, because C flushes its buffers only when the process ends.
    with os.fdopen(os.dup(1), "w") as output:
        os.dup2(2, 1)
        yield output


def _answer(arguments: argparse.Namespace) -> tuple[int, dict[str, Any] | str, tb.Trace | None]:
    """The exit status, what to print, and the trace to save."""
    outcome: tb.Result | tb.Exploration
    try:
        outcome = _run(arguments)
    except tb.Interrupted as interrupt:
        outcome = interrupt.result
    except tb.ModelError as error:
        if error.__cause__ is not None:
            _print_traceback(error.__cause__)
        print(f"tiebreak: {error}", file=sys.stderr)
        fields = {
            "error": error.args[0],
            "seed": error.seed,
            "stats": dataclasses.asdict(error.stats),
        }
        return (
            _MODEL_FAILED,
            fields | _trace_fields(error.trace) if arguments.json else "",
            error.trace,
        )
    shown = _fields(outcome) if arguments.json else _text(outcome, arguments)
    if isinstance(outcome, tb.Exploration):
        return _STATUS["exhausted" if outcome.complete else "inconclusive"], shown, None
    return _STATUS[outcome.verdict], shown, outcome.trace


def _complain(
    status: int, message: object, arguments: argparse.Namespace
) -> tuple[int, dict[str, Any] | str, None]:
    if isinstance(message, OSError) and message.filename:
        message = f"{message.filename}: {message.strerror}"
    print(f"tiebreak: {message}", file=sys.stderr)
    return status, {"error": str(message)} if arguments.json else "", None


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command, and returns its exit status."""
    arguments = _parser().parse_args(argv)
    with _reserved_stdout(reserve=arguments.json) as output:
        # Python's own statuses for these, 0 and 1 among them, would read as verdicts.
        try:
            status, shown, trace = _answer(arguments)
        except (tb.UsageError, OSError) as error:
            status, shown, trace = _complain(_BAD_INPUT, error, arguments)
        except KeyboardInterrupt:
            status, shown, trace = _complain(_STATUS["inconclusive"], "interrupted", arguments)
        except SystemExit:
            status, shown, trace = _complain(_MODEL_FAILED, "the model called exit", arguments)
        except Exception as error:
            sys.excepthook(type(error), error, error.__traceback__)
            status, shown, trace = _complain(_INTERNAL_ERROR, f"internal error: {error}", arguments)
        if trace is not None and arguments.save:
            try:
                trace.save(arguments.save)
            except OSError as error:
                status = _complain(_BAD_INPUT, error, arguments)[0]
        if shown:
            _print(json.dumps(shown) if arguments.json else str(shown), output)
    return status


def _print(text: str, output: TextIO) -> None:
    encoding = output.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=output, flush=True)
    except BrokenPipeError:
        # The reader has gone, as `head` does. The exit status still holds the verdict.
        os.dup2(os.open(os.devnull, os.O_WRONLY), output.fileno())
