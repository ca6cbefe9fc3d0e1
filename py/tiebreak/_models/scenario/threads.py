"""The threads of one run, and the models of what starts and joins them."""

import dataclasses
import functools
import re
import sys
import threading
from collections import Counter
from collections.abc import Callable
from types import FrameType
from typing import Any

from ..._native import Control, Pool
from .addresses import Addresses
from .clock import NO_WAIT, Clock, raise_signal
from .natures import Signal
from .starting import as_main, as_started
from .words import Line, lines_of, users_line

_MADE_UP = re.compile(
    r"Thread-\d+( \((?P<target>.*)\))?|(?P<pool>ThreadPoolExecutor)-\d+_\d+|asyncio_\d+"
)
"""Names that Python numbers by a counter of the whole process."""

Body = Callable[["Member", Callable[[], object]], None]


@dataclasses.dataclass(eq=False)
class Member:
    thread: threading.Thread
    name: str
    number: int
    is_daemon: bool
    worker: int
    """The number of the system's thread that it runs on, which gives it its identifier."""
    end: Signal = dataclasses.field(default_factory=Signal)
    has_ended: bool = False
    has_left: bool = False
    last_line: Line | None = None
    """Where it was when the run ended, if it had not."""

    def note_unwinding(self, error: BaseException) -> None:
        while (
            error.__context__ is not None
            and type(error.__context__) is not Exception
            and not isinstance(error.__context__, Exception)
        ):
            error = error.__context__
        self.last_line = users_line(lines_of(error))


class Threads:
    """With `reuses_identifiers`, a new thread may get that of any thread that has ended."""

    def __init__(
        self,
        control: Control,
        pool: Pool,
        clock: Clock,
        body: Body,
        addresses: Addresses,
        reuses_identifiers: bool,
    ) -> None:
        self._control, self._pool, self._clock, self._body = control, pool, clock, body
        self._addresses, self._reuses_identifiers = addresses, reuses_identifiers
        self.members: list[Member] = []
        self._by_thread: dict[int, Member] = {}
        self._on_worker: dict[int, Member] = {}

    def start_main(self, function: Callable[[], object]) -> None:
        member = Member(threading.main_thread(), "main", 0, False, 0)
        self._pool.identity(0)
        identifier = self._addresses.identifier(member.thread.ident or 0, 0)
        run = functools.partial(self._body, member, function)
        self._spawn(member, "_main", as_main(member.thread, identifier, run))

    def _spawn(self, member: Member, role: str, body: Callable[[], None]) -> None:
        self.members.append(member)
        self._by_thread[id(member.thread)] = self._on_worker[member.worker] = member
        self._control.spawn(self._pool, member.worker, member.is_daemon, role, body)

    def start(self, thread: threading.Thread, /) -> None:
        ended = self._choose_ended() if self._reuses_identifiers else None
        Control.quietly(self._start, thread, ended.worker if ended else len(self._on_worker))
        Control.pass_freeing()

    def _choose_ended(self) -> Member | None:
        ended = [each for each in self.members[1:] if not self.is_alive(each.thread)]
        # Another thread may have taken a worker during those steps.
        options = [
            None,
            *(own for own in ended if own.has_left and self._on_worker[own.worker] is own),
        ]
        notes = "starts a thread", "starts a thread, with the identifier of one that has ended"
        return options[Control.choose(len(options), lambda at: notes[at > 0]) or 0]

    def _start(self, thread: threading.Thread, worker: int) -> None:
        if id(thread) in self._by_thread or thread.ident is not None:
            raise RuntimeError("threads can only be started once")
        if self._control.is_over:
            return
        made_up = _MADE_UP.fullmatch(thread.name)
        target = getattr(thread, "_target", None)
        is_pooled = getattr(target, "__module__", "") == "concurrent.futures.thread"
        role = "pool" if is_pooled else getattr(target, "__name__", type(thread).__name__)
        name = role.strip("<>") if made_up else thread.name
        member = Member(thread, name, len(self.members), thread.daemon or is_pooled, worker)
        run = functools.partial(self._body, member, thread.run)
        identifier, native = self._pool.identity(worker)
        identity = self._addresses.identifier(identifier, worker), native
        self._spawn(member, role, as_started(thread, identity, run))

    def start_function(
        self, function: Any, arguments: Any = (), keywords: Any = None, /
    ) -> int | None:
        thread = Control.quietly(
            threading.Thread, None, function, None, arguments, keywords, daemon=True
        )
        self.start(thread)
        return thread.ident

    def set_daemon(self, is_daemon: bool) -> None:
        """Of the calling thread."""
        if (number := Control.set_daemon(is_daemon)) is not None:
            self.members[number].is_daemon = is_daemon

    def is_alone(self) -> bool:
        return sum(not each.has_ended for each in self.members) == 1

    def end(self, member: Member) -> None:
        raise_signal(member.end, "ends")

    def join(self, thread: threading.Thread, /, timeout: float | None = None) -> None:
        member = self._by_thread.get(id(thread))
        if member is None or member.number == self._control.current:
            return Control.quietly(threading.Thread.join, thread, timeout)
        verb = f"joins {Control.quietly(self.names)[member.number] if self.is_shown else ''}"
        self._clock.wait(member.end, timeout, verb, is_ready=False, writes=False)

    is_shown = False

    def is_alive(self, thread: threading.Thread, /) -> bool:
        if member := self._by_thread.get(id(thread)):
            return not Control.touch(member.end, False, NO_WAIT, False, "sees whether it has ended")
        return Control.quietly(threading.Thread.is_alive, thread)

    def enumerate(self) -> list[threading.Thread]:
        return [each.thread for each in self.members if self.is_alive(each.thread)]

    def names(self) -> list[str]:
        counts, seen = Counter(each.name for each in self.members), Counter[str]()
        names = []
        for each in self.members:
            names.append(f"{each.name}[{seen[each.name]}]" if counts[each.name] > 1 else each.name)
            seen[each.name] += 1
        return names

    def frame_of(self, number: int) -> FrameType | None:
        return sys._current_frames().get(self._pool.identity(self.members[number].worker)[0])
