"""Models of the locks and the queue that are written in C, on which `threading` is built.

A thread first waits in the run's schedule, and then takes the real lock, which is free by then. So
a lock that was made at import time works too, and threads outside the scenario can share it.

A model must call no Python function of the standard library, since that may have hooks.
"""

import _thread
import queue
import weakref
from collections.abc import Callable
from typing import Any

from ..._native import Control
from .clock import NO_WAIT, Clock
from .outsiders import Outsiders
from .readings import earliest

_FOREIGN_HOLD = 0.005
"""A lock that no thread of the scenario holds gets this long to become free."""


class _Hold:
    """A lock that is held, with its owner if it is reentrant."""

    def __init__(self, lock: Any, owner: int | None) -> None:
        self.lock, self.owner, self.count = weakref.ref(lock), owner, 1


class Locks:
    def __init__(self, clock: Clock, is_over: Callable[[], bool]) -> None:
        self._clock, self._is_over = clock, is_over
        self._held: dict[int, _Hold] = {}
        self.outsiders = Outsiders()

    def models(self) -> dict[tuple[type, str], Callable[..., Any]]:
        common: dict[str, Any] = {"acquire": self.acquire, "__enter__": self.acquire}
        common |= {"release": self.release, "__exit__": self.release, "locked": self.locked}
        common |= {"_release_save": self.release_save, "_acquire_restore": self.acquire_restore}
        common |= {f"{name}_lock": common[name] for name in ("acquire", "release", "locked")}
        simple: dict[str, Any] = {"put": self.put, "put_nowait": self.put, "get": self.get}
        simple |= {"get_nowait": lambda own: self.get(own, False)}
        simple |= {"qsize": self.qsize, "empty": lambda own: not self.qsize(own)}
        locks: list[type] = [_thread.LockType, _thread.RLock]
        by_class = dict.fromkeys(locks, common) | {queue.SimpleQueue: simple}
        return {(cls, name): own[name] for cls, own in by_class.items() for name in own}

    def _hold_of(self, lock: Any) -> "_Hold | None":
        hold = self._held.get(id(lock))
        return hold if hold and hold.lock() is lock else None

    def _is_free(self, lock: Any) -> bool:
        if self._hold_of(lock):
            return False
        if type(lock) is not _thread.LockType or not lock.locked():
            return True
        if is_free := lock.acquire(timeout=_FOREIGN_HOLD):
            lock.release()
        return is_free

    def acquire(self, lock: Any, /, blocking: bool = True, timeout: float = -1) -> bool:
        if earliest(timeout) != -1 and (timeout < 0 or not blocking):
            return bool(lock.acquire(blocking, earliest(timeout)))  # It raises.
        owner = None if type(lock) is _thread.LockType else _thread.get_ident()
        if owner and lock._is_owned() and (hold := self._hold_of(lock)):
            hold.count += 1
            return bool(lock.acquire())
        patience = 0 if not blocking else None if earliest(timeout) == -1 else timeout
        if not self._clock.wait(lock, patience, "takes the lock", is_ready=self._is_free(lock)):
            return self._is_over()
        if lock.acquire(not self._is_over()):
            self._held[id(lock)] = _Hold(lock, owner)
        Control.set_ready(lock, False)
        return True

    def release(self, lock: Any, /, *_: object) -> None:
        if (hold := self._hold_of(lock)) and hold.count > 1:
            lock.release()
            hold.count -= 1
            return
        Control.touch(lock, True, NO_WAIT, False, "releases the lock")
        try:
            lock.release()
        except RuntimeError:
            # Code that unwinds a finished run only seems to get its locks.
            if not self._is_over():
                raise
        else:
            # A condition wakes a thread by releasing the lock that this has taken.
            self.outsiders.are_woken |= not (self._held.pop(id(lock), None) or self._is_over())
            Control.set_ready(lock, True)

    def locked(self, lock: Any, /) -> bool:
        return not Control.touch(lock, False, NO_WAIT, self._is_free(lock), "looks at the lock")

    def release_save(self, lock: Any, /) -> int:
        count = hold.count if (hold := self._hold_of(lock)) else 1
        for _ in range(count):
            self.release(lock)
        return count

    def acquire_restore(self, lock: Any, count: int, /) -> None:
        for _ in range(count):
            self.acquire(lock)

    def free(self, owner: int | None) -> None:
        """Releases the reentrant locks that a thread has left held, or with `None` the others."""
        for key in [key for key, hold in self._held.items() if hold.owner == owner]:
            hold = self._held.pop(key)
            if (lock := hold.lock()) is not None and (lock._is_owned() if owner else lock.locked()):
                for _ in range(hold.count):
                    lock.release()

    def put(self, own: Any, /, item: Any, block: bool = True, timeout: float | None = None) -> None:
        Control.touch(own, True, NO_WAIT, not queue.SimpleQueue.empty(own), "puts an item")
        self.outsiders.note_change(own, 1)
        queue.SimpleQueue.put(own, item)
        Control.set_ready(own, True)

    def get(self, own: Any, /, block: bool = True, timeout: float | None = None) -> Any:
        if block and timeout is not None and timeout < 0:
            raise ValueError("'timeout' must be a non-negative number")
        patience, is_ready = timeout if block else 0, not queue.SimpleQueue.empty(own)
        if not self._clock.wait(own, patience, "gets an item", is_ready=is_ready):
            raise queue.Empty
        self.outsiders.note_change(own, -1)
        item = queue.SimpleQueue.get_nowait(own)
        Control.note_value(queue.SimpleQueue.qsize(own))
        Control.set_ready(own, not queue.SimpleQueue.empty(own))
        return item

    def qsize(self, own: Any, /) -> int:
        Control.touch(own, False, NO_WAIT, not queue.SimpleQueue.empty(own), "looks at the queue")
        return queue.SimpleQueue.qsize(own)


class Guard:
    """Stands for a lock in a `with` statement."""

    def __init__(self, locks: Locks, lock: Any) -> None:
        self._locks, self._lock = locks, lock

    def __enter__(self) -> bool:
        return self._locks.acquire(self._lock)

    def __exit__(self, *_: object) -> None:
        self._locks.release(self._lock)
