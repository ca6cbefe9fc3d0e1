"""What a scenario calls in place of functions that wait, read the clock or leave the process."""

import _socket
import contextvars
import functools
import io
import os
import stat
import sys
import warnings
from collections.abc import Callable
from types import FunctionType
from typing import Any

from ..._native import Control
from . import visible
from .clock import NO_WAIT
from .instrument import instrumented
from .set_order import Serial, sort_key
from .words import brief

Model = Callable[..., Any]

MAX_OPTIONS = 1 << 16

_SOCKET_CALLS = ["_accept", "connect", "connect_ex"]
_SOCKET_CALLS += ["recv", "recv_into", "recvfrom", "recvfrom_into", "recvmsg"]
_SIGNAL_CALLS = ["pause", "alarm", "setitimer", "raise_signal", "pthread_kill", "sigwait"]
_OUTSIDE = {
    *((_socket.socket, name) for name in _SOCKET_CALLS),
    *((os.name, name) for name in ("fork", "wait", "waitpid", "system")),
    ("_winapi", "CreateProcess"),
    *(("select", name) for name in ("select", "poll", "epoll", "kqueue")),
    ("_posixsubprocess", "fork_exec"),
    ("_socket", "getaddrinfo"),
    ("builtins", "input"),
    *(("_signal", name) for name in _SIGNAL_CALLS),
}


def choose(serial: Serial, options: Any) -> Any:
    is_set = isinstance(options, (set, frozenset))
    listed = (
        sorted(options, key=functools.partial(sort_key, serial))
        if is_set
        else [each for each, _ in zip(options, range(MAX_OPTIONS + 1), strict=False)]
    )
    if not 0 < len(listed) <= MAX_OPTIONS:
        raise ValueError(f"tb.choose takes from 1 to {MAX_OPTIONS} options")
    return listed[Control.choose(len(listed), lambda at: f"chooses {brief(listed[at])}") or 0]


def printing(is_shown: Callable[[], bool]) -> Model:
    """Stands for `print`, which writes to the terminal only in a run that is shown."""
    terminals = sys.stdout, sys.stderr

    def write(
        *values: object, sep: Any = None, end: Any = None, file: Any = None, flush: bool = False
    ) -> None:
        file = visible.standard_output() if file is None else file
        if file is None:
            return None
        if any(file is own for own in terminals) and not hasattr(file, "getvalue"):
            file = file if is_shown() else io.StringIO()
            return print(*values, sep=sep, end=end, file=file, flush=flush)
        texts = " " if sep is None else sep, "\n" if end is None else end
        visible.call(visible.write, file, values, *texts)
        if flush:
            visible.call(file.flush)

    return write


def run_in(context: contextvars.Context, /, *arguments: Any, **keywords: Any) -> Any:
    """Only one thread can be in a context. An event loop runs its own from one thread."""
    if sys._getframe(1).f_globals.get("__package__") == "asyncio":
        return context.run(visible.call, *arguments, **keywords)

    def work() -> Any:
        try:
            return visible.call(*arguments, **keywords)
        finally:
            Control.touch(context, True, NO_WAIT, False, "leaves the context")

    Control.touch(context, True, NO_WAIT, False, "enters the context")
    return context.run(work)


def add_audit_hook(hook: Model, /) -> None:
    """Python calls it in the middle of the run's own work too, where no other thread may run."""
    sys.addaudithook(functools.partial(Control.quietly, hook))


def cancel_task(task: Any, /, msg: object = None) -> bool:
    """asyncio would forget the exception of a task that has failed."""
    return not task.done() and sys.modules["asyncio"].Task.cancel(task, msg)


def warn(message: Any, category: Any = None, stacklevel: int = 1, *rest: Any, **more: Any) -> None:
    visible.call(visible.count_warning_filters)
    warnings.warn(message, category, max(stacklevel, 1) + 1, *rest, **more)


class WatchedContext:
    """Gives hooks to the calls that `with` makes of a context manager that is written in C."""

    def __init__(self, manager: Any, on_exit: Callable[[Any], None]) -> None:
        self._manager, self._on_exit = manager, on_exit

    def __enter__(self) -> Any:
        return visible.call(self._manager.__enter__)

    def __exit__(self, *details: object) -> Any:
        answer = visible.call(self._manager.__exit__, *details)
        self._on_exit(self._manager)
        return answer


def read(refuse: Model, descriptor: int, size: int, /) -> bytes:
    """Stands for `os.read`, which never waits for a regular file."""
    if not stat.S_ISREG(visible.call(os.fstat, descriptor).st_mode):
        refuse("read")
    return os.read(descriptor, size)


def quiet(function: Model) -> Model:
    return lambda *arguments, **keywords: Control.quietly(function, *arguments, **keywords)


def hooked(function: FunctionType) -> Model:
    """The function with hooks, for its own model to call."""
    original = function.__code__

    @functools.cache
    def make() -> FunctionType:
        code, scope = instrumented(original), function.__globals__
        copy = FunctionType(code, scope, None, function.__defaults__, function.__closure__)
        copy.__kwdefaults__ = function.__kwdefaults__
        return copy

    return lambda *arguments, **keywords: Control.quietly(make)(*arguments, **keywords)


def after(notice: Callable[..., object], function: FunctionType) -> Model:
    """Tells `notice` of each call, and then runs the function with hooks."""
    run = hooked(function)

    def model(*arguments: Any, **keywords: Any) -> Any:
        notice(*arguments[:1])
        return run(*arguments, **keywords)

    return model


def is_outside(owner: object, name: str) -> bool:
    return (owner, name) in _OUTSIDE
