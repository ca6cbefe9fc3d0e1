"""Runs a command in a child process, so that no code of the user's can choose the exit status."""

import argparse
import atexit
import contextlib
import ctypes
import functools
import json
import math
import os
import sys
import time
from collections.abc import Iterator
from typing import Any

import tiebreak as tb

from .. import _native
from .._run import calls
from .._run.processes.crashes import RecordedChild, search_again
from .._run.processes.supervisor import HANG_SECONDS, Parent, hang_limit, wait
from . import _c_programs, _commands, _streams
from ._answers import answer, complaint, seed_of
from ._output import BAD_INPUT, INCONCLUSIVE, INTERNAL_ERROR, MODEL_FAILED, Answer
from ._signals import interrupt, on_stop

_FINISHED = 113
"""The child's status after its last destructor. Any other is the doing of the user's code."""
_GRACE_SECONDS = 2.0
"""How long a callback may go on after Ctrl-C or --max-seconds."""
_OVERHEAD_SECONDS = 5.0
"""What loading and unloading may take beyond --max-seconds, as for a slow import."""
_ABANDONED_SECONDS = 1.0
"""A race that is out of time kills its workers. One that was in a call for this long had hung."""
_OTHER_SEEDS = 8
"""How many more searches look for the call at which one with an unknown seed died."""


def _portable(given: Answer, arguments: argparse.Namespace) -> Answer:
    """A long trace takes time to pickle, so it is sent only if it is to be saved."""
    return given if arguments.save else given._replace(trace=None)


def _seed_would_hold_back(model: tb.BaseModel, arguments: argparse.Namespace) -> bool:
    """A seed keeps a search on one worker, which the user has not asked for if it was drawn."""
    if not arguments.is_seed_drawn or arguments.workers not in (None, "auto") or model._holds_gil:
        return False
    if not model._has_callbacks or model._is_thread_safe:
        return True  # Asking its engine would compile a program outside the search's budget.
    with calls.engine_of(calls.current(model)) as engine:
        return not engine.single_worker


class _Recording(_commands.Observer):
    """Has the callbacks of the command's model recorded, and keeps the model alive."""

    def __init__(self, recorder: _native.Recorder) -> None:
        self._recorder = recorder

    def searching(self, model: tb.BaseModel, options: dict[str, Any]) -> None:
        if model._has_callbacks:
            calls.recorded = calls.Recording(model, self._recorder, self.loading)


class _Reporting(_Recording):
    """Also tells the parent what the command is doing."""

    def __init__(
        self, recorder: _native.Recorder, parent: Parent, arguments: argparse.Namespace
    ) -> None:
        super().__init__(recorder)
        self._parent, self._arguments, self._pid = parent, arguments, os.getpid()

    @contextlib.contextmanager
    def loading(self, name: str) -> Iterator[None]:
        if os.getpid() != self._pid:  # An experiment looks after its own trials.
            yield
            return
        self._parent.send(("loading", name, self._arguments.hang_seconds))
        self._parent.watch(True)
        try:
            yield
        finally:
            self._parent.watch(False)
            self._parent.send(("loaded",))

    def searching(self, model: tb.BaseModel, options: dict[str, Any]) -> None:
        super().searching(model, options)
        if self._arguments.command == "check":
            if "checkpoint" in options and self._arguments.is_seed_drawn:
                self._unseed(options)  # The checkpoint may have one.
            elif options.get("workers", "auto") != "auto" and model._has_callbacks:
                with calls.engine_of(calls.current(model)) as engine:
                    trials = _native.Race(engine, calls.settings_from(options)).trials()
                self._parent.send(("trials", json.loads(trials)))
            elif _seed_would_hold_back(model, self._arguments):
                self._unseed(options)

    def _unseed(self, options: dict[str, Any]) -> None:
        self._arguments.seed = None
        del options["seed"]
        self._parent.send(("unseeded",))


def _work(arguments: argparse.Namespace, parent: Parent, recorder: _native.Recorder) -> None:
    parent.watch(False)
    atexit._clear()
    _streams.take_over()
    hang_limit.set(math.inf)  # The recorder shows the parent the workers of a race too.
    _commands.observer = _Reporting(recorder, parent, arguments)
    on_stop(interrupt)
    if parent.is_set():
        raise KeyboardInterrupt
    given = _portable(answer(arguments), arguments)
    on_stop(lambda _: None)
    parent.send(("answer", given, _streams.failed_writes))
    parent.watch(True)
    calls.recorded = None
    # Unlike the `os._exit` of other children, this runs exit handlers and closes the model's files.
    ctypes.pythonapi.Py_Exit(_FINISHED)


def _repeat(arguments: argparse.Namespace, recorder: _native.Recorder) -> Answer | None:
    _commands.observer = _Recording(recorder)
    given = answer(arguments)
    return _portable(given, arguments) if given.status == MODEL_FAILED else None


class _Supervisor:
    """Follows the child of one command."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments
        self._hang_seconds: float = arguments.hang_seconds or HANG_SECONDS
        self._max_seconds = _seconds(getattr(arguments, "max_seconds", None))
        self._deadline = self._interrupted_at = math.inf
        self._interrupts = 0
        self._loading: str | None = None
        self._trials: list[dict[str, Any]] = []
        self._is_seed_used = True
        """Otherwise the engine has drawn its own, which is lost if the child dies."""
        self._answer: Answer | None = None
        self._child = RecordedChild(functools.partial(_work, arguments))

    def run(self) -> Answer:
        child = self._child
        try:
            on_stop(self._pass_on)
            while child.ending is None:
                is_late = time.monotonic() - _GRACE_SECONDS > min(
                    self._deadline, self._interrupted_at
                )
                limit = min(self._hang_seconds, _GRACE_SECONDS if is_late else math.inf)
                child.hang_seconds = child.call_seconds = limit
                wait([child])
                for message in child.poll():
                    self._receive(*message)
            return self._conclude()
        finally:
            child.kill()
            on_stop(interrupt)

    def _pass_on(self, number: int) -> None:
        self._interrupts += 1
        self._interrupted_at = min(self._interrupted_at, time.monotonic())
        self._child.ask_to_stop()
        if self._child.ending is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._child.pid, number)

    def _receive(self, *message: Any) -> None:
        budget_ends = time.monotonic() + self._max_seconds
        match message:
            case ("loading", name, hang_seconds):
                self._loading, self._deadline = name, budget_ends + _OVERHEAD_SECONDS
                self._hang_seconds = hang_seconds or HANG_SECONDS
            case ("loaded",):
                self._loading, self._deadline = None, budget_ends
            case ("trials", trials):
                self._trials = trials
            case ("unseeded",):
                self._is_seed_used = False
            case ("answer", given, failed_writes):
                self._answer, self._deadline = given, budget_ends + _OVERHEAD_SECONDS
                _streams.failed_writes += failed_writes

    def _conclude(self) -> Answer:
        child, given, ending = self._child, self._answer, self._child.ending
        assert ending is not None
        if given is None and ending.how == "raised":
            if self._interrupts:
                return complaint(INCONCLUSIVE, "interrupted", self._arguments)
            return complaint(INTERNAL_ERROR, f"internal error: {ending.value}", self._arguments)
        if given is None and self._loading is not None:
            return self._advised(self._failure(f"while {self._loading} was loading"))
        has_lost_worker = (
            given is not None
            and given.status == INCONCLUSIVE
            and not self._interrupts
            and child.longest_call >= _ABANDONED_SECONDS
        )
        if has_lost_worker:
            child.ending = ending._replace(how="hung")
            child.call_seconds = _ABANDONED_SECONDS
        if given is None or has_lost_worker:
            when = "in a callback" if child.suspects() else "while no callback was running"
            return self._advised(self._with_path() or self._failure(when))
        # Python gives up its signal handlers shortly before it exits.
        is_clean = ending[:2] == ("exited", _FINISHED) or (
            self._interrupts and ending.how == "signal"
        )
        if is_clean or given.status in (BAD_INPUT, MODEL_FAILED, INTERNAL_ERROR):
            return given
        late = self._failure("after the search, in an exit handler, a destructor or a thread")
        if isinstance(given.shown, dict) and isinstance(late.shown, dict):
            given = given._replace(shown=late.shown | given.shown)
        return self._advised(given._replace(status=MODEL_FAILED, complaint=late.complaint))

    def _failure(self, when: str) -> Answer:
        """A death that has no path."""
        seed = seed_of(self._arguments) if self._is_seed_used and not self._loading else None
        message = f"the model failed {when}: {self._child.cause()}"
        message += "" if seed is None else f"; the seed was {seed}"
        failure = complaint(MODEL_FAILED, message, self._arguments)
        if isinstance(failure.shown, dict):
            failure.shown.update(seed=seed, stats=None, initial=None, trace=None)
        return failure

    def _advised(self, failure: Answer) -> Answer:
        ending = self._child.ending
        if ending and ending.how == "hung" and self._child.call_seconds == self._hang_seconds:
            advice = "if the model needs that long, give it more with --hang-seconds"
            return failure._replace(complaint=f"{failure.complaint}\n{advice}")
        return failure

    def _with_path(self) -> Answer | None:
        if sys.stderr.isatty() and self._child.suspects():
            _streams.complain(f"tiebreak: {self._child.cause()}; searching again for the path")
        allowed = (0 if self._interrupts else self._max_seconds) + _OVERHEAD_SECONDS
        deadline, interrupts = time.monotonic() + allowed, self._interrupts
        may_share = self._arguments.command in ("check", "explore", "crosscheck")
        for commands in _repetitions(self._arguments, self._trials, self._is_seed_used):
            found = search_again(
                self._child,
                [functools.partial(_repeat, command) for command in commands],
                lambda: self._interrupts > interrupts or time.monotonic() > deadline,
                workers=(os.cpu_count() or 1) if may_share else 1,
            )
            if found:
                return found
        return None


def _repetitions(
    arguments: argparse.Namespace, trials: list[dict[str, Any]], is_seed_used: bool
) -> Iterator[list[argparse.Namespace]]:
    """Commands that may come to the same call again, in groups that run side by side."""
    same = vars(arguments) | {"aut": None, "checkpoint": None, "checkpoint_seconds": None}
    if arguments.command in ("audit", "crosscheck", "draw", "minimize", "optimal-traces"):
        # These do not always say how they came to a state, so plain searches try first.
        yield _plain_searches(same)
    if arguments.command in ("check", "explore"):
        same["workers"] = "1"
    same["max_seconds"] = None
    yield [argparse.Namespace(**same | trial | {"max_seconds": None}) for trial in trials or [{}]]
    if not is_seed_used:
        # That seed was not the dead search's, and may have led to a violation or nowhere near.
        seeds = range(int(arguments.seed) + 1, int(arguments.seed) + 1 + _OTHER_SEEDS)
        yield [argparse.Namespace(**same | {"seed": str(seed)}) for seed in seeds]
    if arguments.command == "check":
        yield _plain_searches(same)  # Minimizing does not say either.


def _plain_searches(arguments: dict[str, Any]) -> list[argparse.Namespace]:
    names = ["model", "files", "param", "goal", "always", "ltl", "terminates", "json", "save"]
    plain = {name: arguments[name] for name in (*names, *_c_programs.OPTIONS)} | {"workers": "1"}
    return [
        argparse.Namespace(**plain | {"command": "explore"}),
        argparse.Namespace(**plain | {"command": "check", "seed": "0", "whole_trace": False}),
    ]


def _seconds(text: str | None) -> float:
    """The engine refuses a wrong --max-seconds, so here it just sets no limit."""
    with contextlib.suppress(TypeError, ValueError):
        return float(text or "inf")
    return math.inf


def supervised(arguments: argparse.Namespace) -> Answer:
    """What `answer` gives, or status 4 if the user's code ends or holds up the process."""
    arguments.is_seed_drawn = getattr(arguments, "seed", "") is None
    if arguments.is_seed_drawn:
        # A seed that the engine chose would be lost with its process.
        is_drawn = arguments.command in ("check", "coverage")
        arguments.seed = str(int.from_bytes(os.urandom(4), "little") if is_drawn else 0)
    return _Supervisor(arguments).run()
