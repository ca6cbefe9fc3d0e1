"""Runs a scenario's function once, and says what has become of the run."""

import _thread
import gc
import importlib
import inspect
import random
import sys
import threading
import time
from collections.abc import Callable, Iterator
from types import FrameType, ModuleType
from typing import Any

from ..._native import Control, Pool, UsageError
from ..heap import Heap
from ..states.classes import LOADED_MODULE
from ..states.objects import differ
from . import visible, words
from .calls import Calls
from .inheritance import Inheritance
from .natures import held_by, large_array
from .readings import Reading, is_reading
from .sites import Origin, origin_of, places
from .threads import Member, Threads

_POLL_SECONDS = 0.02

BLOCKED_SECONDS, BUSY_SECONDS = 2.0, 30.0
"""A thread that passes no hook for this long is stuck in C, by whether it uses the processor."""

_DEBUGGERS = ("bdb.py", "pdb.py", "pydevd")


class Runtime(Calls):
    """`py/src/scenario` calls its public methods."""

    def __init__(self, function: Callable[[], object], longest_delay: float, heap: Heap) -> None:
        super().__init__(function, longest_delay, heap)
        self._heap = heap
        self._function, self.pool, self._runs = function, Pool(), 0
        self._loaded = _loaded_module(function)
        self._inheritance = Inheritance(function)
        self._named: set[str] = set()
        """The functions that a saved trace has switch points in."""
        self.error: BaseException | None = None
        """What ended the last run."""

    contents = staticmethod(held_by)
    differ = staticmethod(differ)
    large_array = staticmethod(large_array)

    time_class = Reading

    def locals(self, frame: FrameType) -> list[Any]:
        variables = frame.f_locals
        now = [part for entry in variables.items() for part in entry]
        if type(variables) is dict and {"locals", "vars"}.isdisjoint(frame.f_code.co_names):
            variables.clear()  # Before Python 3.13, this copy would keep objects alive.
        return now

    def are_same(self, now: list[Any], before: list[Any], has_read_clock: bool) -> bool:
        if has_read_clock and len(before) == len(now):
            # A loop that only watches the clock is idle, though it keeps the time in a variable.
            before = [new if is_reading(new) else old for new, old in zip(now, before, strict=True)]
        return not differ(now, before)

    def run(self, control: Control, is_profiled: bool, is_shown: bool) -> Iterator[None]:
        """Yields now and then while the run is under way. Closing it ends the run."""
        self._control, self._is_profiled, self._is_shown = control, is_profiled, is_shown
        self._threads = Threads(
            control,
            self.pool,
            self._clock,
            self._body,
            self._addresses,
            bool(self._uses_identifiers),
        )
        self._threads.is_shown, self._tracer = is_shown, sys.gettrace() if is_shown else None
        self._forget_run()
        self._refusal: BaseException | None = None
        self._stuck: int | None = None
        self.error = None
        self._heap.freeze()
        self.functions.want(self._named)
        self._clock.reset()
        random.seed(0)
        if self._runs % 64 == 0:
            self.pool.follow()
        self._runs += 1
        gc.collect(0 if self._runs % 64 else 1 if self._runs % 4096 else 2)
        is_lent = (
            self._loaded and sys.modules.setdefault(LOADED_MODULE, self._loaded) is self._loaded
        )
        # Ctrl-C may come at any point of this.
        try:
            self._threads.start_main(self._inheritance.passed_to(self._main))
            yield from self._wait()
            self._clean_up()
        except BaseException:
            if control.stop():
                for _ in self._wait(is_stopping=True):
                    pass
            self._clean_up()
            raise
        finally:
            if is_lent:
                del sys.modules[LOADED_MODULE]
        if self._refusal:
            raise self._refusal

    def _clean_up(self) -> None:
        self._locks.free(None)
        for loop in self._loops:
            loop.unretrieved()

    def _wait(self, *, is_stopping: bool = False) -> Iterator[None]:
        hooks, since, used, began = -1, 0.0, 0.0, time.monotonic()
        while not self._control.wait(_POLL_SECONDS):
            now = time.monotonic()
            if is_stopping and now - began > BLOCKED_SECONDS:
                self._control.insist()
            frame = (
                None
                if hooks != self._control.hooks
                else self._threads.frame_of(self._control.current)
            )
            if frame is None or _is_debugged(frame):
                hooks, since, used = self._control.hooks, now, time.process_time()
            is_busy = time.process_time() - used > (now - since) / 2 and not is_stopping
            if now - since > (BUSY_SECONDS if is_busy else BLOCKED_SECONDS) and self._stuck is None:
                self._refusal = UsageError(
                    f"{_place(frame)} has been in C code for {now - since:.0f} s, where no other "
                    "thread can run. Replace what it waits for with a fake, or if that is a file "
                    "which another thread is using, guard it with a threading.Lock"
                )
                self._stuck = self._control.desert(self.pool)
            yield

    def abandon_thread(self) -> None:
        """Leaves the calling thread asleep for good, since no exception ends it."""
        if self._stuck is None:
            self._refusal = UsageError(
                f"{_place(sys._getframe())} is in a loop that catches every exception, so its "
                "thread cannot be stopped when a run is over. Catch Exception instead"
            )
        self._stuck = self._control.desert(self.pool)
        threading.Event().wait()

    def _main(self) -> None:
        if inspect.iscoroutine(answer := visible.call(self._function)):
            visible.call(Control.quietly(importlib.import_module, "asyncio").run, answer)
        elif inspect.isgenerator(answer) or inspect.isasyncgen(answer):
            self.stop(UsageError("a scenario's function cannot yield"))

    def _profile(self, frame: FrameType, event: str, _: object) -> None:
        if event == "call" and Control.is_controlled():
            self.functions.notice(frame)
        elif event == "return" and self._control.current == 0 and Control.is_controlled():
            is_outermost = origin_of(frame.f_code.co_filename) is Origin.USER and not any(
                origin_of(file) is Origin.USER for file, _ in words.stack_of(frame.f_back)
            )
            if is_outermost and (name := self._lifetimes.left_to_collector()):
                self._note_sample(
                    f"an object of the class {name} dies whenever the garbage collector runs, "
                    "which was not tried: call gc.collect() once it is dropped"
                )

    def _body(self, member: Member, run: Callable[[], object]) -> None:
        control, tracer = self._control, self._tracer or threading.gettrace()
        try:
            if control.enter():
                if self._is_profiled:
                    sys.setprofile(self._profile)
                if tracer:
                    sys.settrace(tracer)
                self._run_thread(member, run)
        except BaseException as error:
            member.note_unwinding(error)
        finally:
            if waiting := self._clock.unwound.get(_thread.get_ident()):
                member.last_line = words.users_line(waiting)
            sys.setprofile(None)
            for loop in self._loops if control.is_over else ():
                loop.close_tasks()
            self._locks.free(_thread.get_ident())
            member.has_left = True
            control.leave(member.number)

    def _run_thread(self, member: Member, run: Callable[[], object]) -> None:
        try:
            visible.call(run)
        except BaseException as error:
            if self._control.is_over:
                raise
            is_exit = isinstance(error, SystemExit) and not (error.code and member.number == 0)
            if not is_exit:
                self._fail(error)
        # A pool's worker swallows the exception that unwinds it.
        if self._control.is_over:
            return
        self._threads.end(member)
        member.has_ended = True
        self._fail_if_unretrieved()

    def _run_job(self, job: Callable[[], object]) -> None:
        """Python waits for a job when it exits, and tells the idle workers to end."""
        self._threads.set_daemon(False)
        try:
            job()
        finally:
            self._threads.set_daemon(True)
        if not self._control.is_over:
            self._fail_if_unretrieved()

    def _fail_if_unretrieved(self) -> None:
        if all(each.has_ended or each.is_daemon for each in self._threads.members):
            lost = [error for loop in self._loops for error in Control.quietly(loop.unretrieved)]
            for each in (*lost, *self._futures.unretrieved()):
                self._fail(each, ", and nobody asks for that result")

    def _fail(self, error: BaseException, remark: str = "") -> None:
        kind = type(error).__name__
        is_assertion = isinstance(error, AssertionError) or kind == "Failed"
        if not (
            is_assertion or isinstance(error, (Exception, SystemExit)) or kind == "CancelledError"
        ):
            return self.stop(error)  # Such as a test that is skipped.
        line = words.users_line(words.lines_of(error))
        if kind == "OperationalError" and "is locked" in str(error) and self._threads.members[1:]:
            at = words.source_of(line)
            return self.stop(
                UsageError(
                    f"{at} waits for a database's lock in C code, where the thread that holds it "
                    "cannot run. Guard the transactions with a threading.Lock, or use a fake"
                )
            )
        if self._control.current == 0 and self._inheritance.is_about_caller(error):
            return self.stop(
                UsageError(
                    f"{words.source_of(line)} uses a SQLite connection that was opened outside the "
                    "scenario, which runs on a thread of its own. Open it inside, or with "
                    "check_same_thread=False"
                )
            )
        source, text = (Control.quietly(own, line) for own in (words.source_of, words.text_of))
        cause = Control.quietly(words.cause_of, error) or text.removeprefix("assert ")
        if self._control.fail(
            "assertion" if is_assertion else "runtime error",
            source,
            text,
            cause + remark * (not is_assertion),
        ):
            self.error = error

    def note_unraisable(self, usual: Callable[[Any], object], details: Any) -> None:
        """Python only prints the exception of a finalizer."""
        if not Control.is_controlled():
            usual(details)
        elif isinstance(details.exc_value, AssertionError):
            self._fail(details.exc_value)
        elif self._is_shown and not self._control.is_over:
            Control.quietly(usual, details)

    def stop(self, refusal: BaseException) -> None:
        if self._control.fail("", "", "", ""):
            self._refusal = refusal

    def _refuse(self, name: str, *_: object, **__: object) -> None:
        self.stop(
            UsageError(
                f"{_place(sys._getframe())} calls {name}, which waits for the world outside, and a "
                "search cannot repeat that. Replace it with a fake"
            )
        )
        raise ConnectionAbortedError(name)

    def _refuse_here(self, why: str) -> None:
        self.stop(UsageError(f"{_place(sys._getframe())} {why}"))

    def instrument_discovered(self) -> bool:
        """Says whether later runs will see more, or choose more, than the earlier ones."""
        adopted = [own.adopt() for own in self._findings.values()]
        return self.functions.instrument_discovered() or any(adopted)

    def got_hooks_late(self, *sites: int) -> bool:
        return self.functions.got_hooks_late(*(places[own].text.partition("+")[0] for own in sites))


def _loaded_module(function: Any) -> ModuleType | None:
    """Stands for the file that `load` ran, in which `pickle` and `dataclasses` look for classes."""
    scope = getattr(inspect.unwrap(getattr(function, "func", function)), "__globals__", {})
    if scope.get("__name__") != LOADED_MODULE:
        return None
    module = ModuleType(LOADED_MODULE)
    vars(module).update(scope)
    return module


def _place(frame: FrameType | None) -> str:
    line = words.line_of(frame)
    return f"{words.source_of(line)}, `{words.text_of(line)}`," if line else "a thread"


def _is_debugged(frame: FrameType | None) -> bool:
    while frame is not None and not any(own in frame.f_code.co_filename for own in _DEBUGGERS):
        frame = frame.f_back
    return frame is not None
