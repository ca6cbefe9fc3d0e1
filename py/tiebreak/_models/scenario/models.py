"""What a scenario calls in place of functions that wait, read the clock or leave the process."""

import _socket
import functools
import os
from collections.abc import Callable
from types import FunctionType
from typing import Any

from ..._native import Control
from .instrument import instrumented
from .set_order import Serial, sort_key
from .words import brief

Model = Callable[..., Any]

MAX_OPTIONS = 1 << 16

_SOCKET_CALLS = ["_accept", "connect", "connect_ex"]
_SOCKET_CALLS += ["recv", "recv_into", "recvfrom", "recvfrom_into", "recvmsg"]
_OUTSIDE = {
    *((_socket.socket, name) for name in _SOCKET_CALLS),
    *((os.name, name) for name in ("fork", "wait", "waitpid", "system", "read")),
    ("_winapi", "CreateProcess"),
    *(("select", name) for name in ("select", "poll", "epoll", "kqueue")),
    ("_posixsubprocess", "fork_exec"),
    ("_socket", "getaddrinfo"),
    ("builtins", "input"),
    ("signal", "pause"),
}


class Address(int):
    """What `id` gives. Addresses differ between runs, so these are ordered by age."""

    serial: int

    def __lt__(self, other: Any) -> bool:
        return self.serial < other.serial if type(other) is Address else int(self) < other

    def __gt__(self, other: Any) -> bool:
        return self.serial > other.serial if type(other) is Address else int(self) > other

    def __le__(self, other: Any) -> bool:
        return not self > other

    def __ge__(self, other: Any) -> bool:
        return not self < other

    def __reduce__(self) -> tuple[object, ...]:
        return int, (int(self),)


def address_of(serial: Serial, thing: object, /) -> int:
    address = Address(id(thing))
    address.serial = serial(thing)
    return address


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


def quiet(function: Model) -> Model:
    return lambda *arguments, **keywords: Control.quietly(function, *arguments, **keywords)


def after(notice: Callable[..., object], function: FunctionType) -> Model:
    """Tells `notice` of each call, and then runs the function with hooks."""

    @functools.cache
    def hooked() -> FunctionType:
        code, scope = instrumented(original), function.__globals__
        copy = FunctionType(code, scope, None, function.__defaults__, function.__closure__)
        copy.__kwdefaults__ = function.__kwdefaults__
        return copy

    def model(*arguments: Any, **keywords: Any) -> Any:
        notice(*arguments[:1])
        return Control.quietly(hooked)(*arguments, **keywords)

    original = function.__code__
    return model


def is_outside(owner: object, name: str) -> bool:
    return (owner, name) in _OUTSIDE
