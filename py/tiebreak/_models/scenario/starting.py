"""Does the bookkeeping of `Thread.start`, for a thread that runs on a worker of the pool."""

import _thread
import contextvars
import functools
import sys
import threading
from collections.abc import Callable
from typing import Any

from ..._native import borrow_identifier


def as_started(
    thread: Any, identity: tuple[int, int], run: Callable[[], None]
) -> Callable[[], None]:
    """Gives what the worker must call."""
    active: dict[int, threading.Thread] = vars(threading)["_active"]
    thread._ident, thread._native_id = identity
    thread._started._flag = True
    if sys.version_info >= (3, 13):
        handle = vars(_thread)["_make_thread_handle"](identity[0])
        setattr(thread, "_handle" if sys.version_info < (3, 14) else "_os_thread_handle", handle)
        finish = handle._set_done
    else:
        thread._tstate_lock = _thread.allocate_lock()
        thread._tstate_lock.acquire()
        finish = thread._tstate_lock.release
    context = vars(thread).get("_context") if sys.version_info >= (3, 14) else None
    if context is None and getattr(sys.flags, "thread_inherit_context", False):
        context = contextvars.copy_context()
    run = run if context is None else functools.partial(context.run, run)

    def body() -> None:
        active[int(identity[0])] = thread
        borrow_identifier(identity[0])
        try:
            run()
        finally:
            borrow_identifier(None)
            del active[identity[0]]
            finish()

    return body


def as_main(thread: Any, identifier: int, run: Callable[[], None]) -> Callable[[], None]:
    """As `as_started`, for a worker that stands in for the main thread."""

    def body() -> None:
        kept = vars(thread).copy()
        # In a fork, the main thread may be a daemon, which new threads would inherit.
        thread._daemonic, thread._ident = False, identifier
        borrow_identifier(identifier)
        try:
            run()
        finally:
            borrow_identifier(None)
            for name in vars(thread).keys() - kept.keys():
                delattr(thread, name)
            vars(thread).update(kept)

    return body
