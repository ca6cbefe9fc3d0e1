"""Models of the functions that read a clock, in `time`, `datetime` and numpy."""

import datetime
import functools
import time
from collections.abc import Callable
from typing import Any

from .clock import Clock
from .models import Model
from .readings import converted, fixed, is_only_shown
from .sites import calling_frame, origin_of

_CLOCKS = ["time", "monotonic", "perf_counter"]
_PROCESSOR_CLOCKS = ["process_time", "thread_time"]

_REDIRECTED = [name + unit for name in _CLOCKS for unit in ("", "_ns")]


def clock_functions() -> list[Any]:
    """For `redirect_clocks`."""
    return [datetime.datetime.now, datetime.datetime.utcnow, *map(vars(time).get, _REDIRECTED)]


def time_models(clock: Clock) -> dict[tuple[object, str], Model]:
    def nanoseconds(name: str) -> Any:
        now = clock.read(name)
        return now * 1e9 if is_only_shown() else int(fixed(now) * 1e9)

    def name_of(number: int) -> str:
        return "time" if number == vars(time)["CLOCK_REALTIME"] else "monotonic"

    def of_seconds(convert: Model, seconds: float | None = None, /) -> Any:
        return convert(fixed(clock.read("time") if seconds is None else seconds))

    def of_fields(convert: Model, count: int, /, *arguments: Any) -> Any:
        now = [of_seconds(time.localtime)] if len(arguments) < count else []
        return convert(*arguments, *now)

    models: dict[str, Model] = {
        **{name: functools.partial(clock.read, name) for name in _CLOCKS},
        **{f"{name}_ns": functools.partial(nanoseconds, name) for name in _CLOCKS},
        **dict.fromkeys(_PROCESSOR_CLOCKS, clock.processor_time),
        **{f"{name}_ns": lambda: int(clock.processor_time() * 1e9) for name in _PROCESSOR_CLOCKS},
        "clock_gettime": lambda number: clock.read(name_of(number)),
        "clock_gettime_ns": lambda number: nanoseconds(name_of(number)),
        "gmtime": functools.partial(of_seconds, time.gmtime),
        "localtime": functools.partial(of_seconds, time.localtime),
        "ctime": functools.partial(of_seconds, time.ctime),
        "asctime": functools.partial(of_fields, time.asctime, 1),
        "strftime": functools.partial(of_fields, time.strftime, 2),
        "sleep": clock.sleep,
    }
    return {("time", name): model for name, model in models.items()}


def method_model(clock: Clock, callee: Any, owner: type | None) -> Model | None:
    """For a method in C. Its object or its class is the model's first argument."""
    name = getattr(callee, "__name__", "")
    return _date_models(clock).get(name) if owner and issubclass(owner, datetime.date) else None


def _date_models(clock: Clock) -> dict[str, Model]:
    def at_this_time(own: Any, make: Callable[[float], Any]) -> Any:
        seconds = clock.read("time")
        return converted(make, seconds) if own is datetime.datetime else make(fixed(seconds))

    def now(own: Any, tz: object = None) -> Any:
        return at_this_time(own, lambda at: own.fromtimestamp(at, tz))

    return {
        "now": now,
        "today": lambda own: at_this_time(own, own.fromtimestamp),
        "utcnow": lambda own: at_this_time(
            own, lambda at: own.fromtimestamp(at, datetime.timezone.utc).replace(tzinfo=None)
        ),
    }


def make_datetime64(clock: Clock, cls: type, /, *arguments: Any) -> Any:
    if arguments and isinstance(arguments[0], str) and arguments[0].lower() in ("now", "today"):
        clock.note_real_time()
    return cls(*map(fixed, arguments))


def read_for_c(clock: Clock, index: int, owner: Any, arguments: tuple[Any, ...]) -> Any:
    """`None` for code that is no part of the run, such as a debugger."""
    if origin_of(calling_frame().f_code.co_filename) is None:
        return None
    name = ["now", "utcnow", *_REDIRECTED][index]
    if isinstance(owner, type):
        return fixed(_date_models(clock)[name](owner, *arguments))
    return fixed(time_models(clock)["time", name]())
