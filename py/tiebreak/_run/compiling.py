"""Makes `max_seconds` and `cancel` cover the compiling of a `Program`, which precedes a search."""

import dataclasses
import functools
import math
import re
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar, cast

from .._core.coverage import LazyCoverage
from .._core.results import Exploration, Result, Stats, Verdict
from .._models.base import budget
from .calls import test_of, unless_interrupted

_Call = TypeVar("_Call", bound=Callable[..., Any])

_NEGLIGIBLE_SECONDS = 0.005


class _Stopped(Exception):
    """Ends compiling. Its argument is the reason, as in `Result`."""


class Stop(NamedTuple):
    """A call that ended while its program was being compiled."""

    reason: str
    detail: str
    stats: Stats
    options: dict[str, Any]


def covers_compiling(if_stopped: Callable[[Stop], object]) -> Callable[[_Call], _Call]:
    """Decorates a call. `if_stopped` makes what it returns if it has not searched at all."""

    def decorate(call: _Call) -> _Call:
        @functools.wraps(call)
        def budgeted(model: Any, *args: Any, **options: Any) -> Any:
            __tracebackhide__ = True
            # Another process must prepare a checkpoint's model in the same way.
            limit = math.inf if options.get("checkpoint") else _limit(options.get("max_seconds"))
            token = budget.set(limit)
            try:
                if not hasattr(model, "_current_polling"):
                    return call(model, *args, **options)
                return _compile_and_call(call, if_stopped, model, *args, **options)
            finally:
                budget.reset(token)

        return cast(_Call, budgeted)

    return decorate


def _compile_and_call(
    call: Callable[..., Any],
    if_stopped: Callable[[Stop], object],
    model: Any,
    /,
    *args: Any,
    **options: Any,
) -> Any:
    """Compiles a call's `Program` within its budget, and gives the call the time that is left."""
    __tracebackhide__ = True
    began, limit = time.monotonic(), _limit(options.get("max_seconds"))
    is_cancelled = test_of(options.get("cancel"))

    def poll() -> None:
        if is_cancelled and is_cancelled():
            raise _Stopped("cancelled")
        if time.monotonic() - began > limit:
            raise _Stopped("max_seconds")

    try:
        compiled = model._current_polling(poll)
    except (_Stopped, KeyboardInterrupt) as error:
        reason = error.args[0] if isinstance(error, _Stopped) else "interrupted"
    else:
        spent = time.monotonic() - began
        if limit == math.inf or spent < _NEGLIGIBLE_SECONDS:
            return call(compiled, *args, **options)
        left = {"max_seconds": max(0.0, limit - spent)}
        return _naming(limit, call(compiled, *args, **options | left))
    _require_arguments(call, model, *args, **options)
    outcome = if_stopped(_stop(reason, time.monotonic() - began, options))
    return unless_interrupted(outcome, reason == "interrupted")


def _limit(max_seconds: Any) -> float:
    """A value that is no limit is left for the engine to refuse."""
    try:
        return float(max_seconds) if float(max_seconds) >= 0 else math.inf
    except (TypeError, ValueError, OverflowError):
        return math.inf


def _require_arguments(call: Callable[..., Any], /, *args: Any, **options: Any) -> None:
    import inspect

    inspect.signature(call).bind(*args, **options)


def _naming(limit: float, outcome: Any) -> Any:
    """The outcome with the user's limit, where the engine names the part of it that was left."""
    if "max_seconds" in getattr(outcome, "options", ()):
        outcome.options["max_seconds"] = limit
    texts = {
        name: re.sub(r"(?<=max_seconds=)\d+(\.\d+)?", f"{limit:g}", text)
        for name, text in vars(outcome).items()
        if type(text) is str
    }
    return dataclasses.replace(outcome, **texts)


def _stop(reason: str, seconds: float, given: Mapping[str, Any]) -> Stop:
    how = reason
    if reason == "max_seconds":
        how = f"stopped at max_seconds={_limit(given['max_seconds']):g}"
    counts: dict[str, Any] = {field.name: 0 for field in dataclasses.fields(Stats)}
    counts["seconds"] = seconds
    options = {
        name: value
        for name, value in given.items()
        if value is not None and name not in ("cancel", "executor", "progress", "trace")
    }
    detail = f"{how} while the program was being compiled"
    return Stop(reason, detail, Stats(**counts), options)


def stopped_result(stop: Stop) -> Result:
    return Result(
        verdict=Verdict.INCONCLUSIVE,
        reason=stop.reason,
        detail=stop.detail,
        property=None,
        checked=[],
        fairness=None,
        vacuities=[],
        trace=None,
        minimality=None,
        optimality=None,
        found_length=None,
        safe_depth=None,
        omissions=None,
        reduction="none",
        seed=stop.options.get("seed"),
        strategy=None,
        member=None,
        member_options=None,
        options=stop.options,
        workers=0,
        stats=stop.stats,
        total_stats=stop.stats,
        notes=[],
        _coverage=LazyCoverage(None),
        _headline=f"inconclusive: {stop.detail}",
        _work_lines=[],
    )


def stopped_exploration(stop: Stop) -> Exploration:
    return Exploration(
        complete=False,
        reason=stop.reason,
        detail=stop.detail,
        levels=[],
        omissions=None,
        reduction="none",
        stats=stop.stats,
        workers=0,
        notes=[],
        _coverage=LazyCoverage(None),
    )
