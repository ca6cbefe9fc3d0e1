"""Races a model that needs the GIL, with one process for each trial.

Workers are new interpreters, so the caller is never forked and its script is never run again. They
get the model through cloudpickle, which also carries functions from a notebook. A pool such as
loky's would do that too, but it cannot stop a running task and keep its partial result, and it
leaves helper processes behind.
"""

import contextlib
import json
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

import cloudpickle

from . import _native
from ._model import BaseModel
from ._native import Failure, Race, ReplayError, UsageError

_POLL_SECONDS = 0.05
_REPORT_SECONDS = 0.1
_GRACE_SECONDS = 0.5
"""How long a worker that was told to stop has to send its result, before it is killed."""

_NO_STATS = Race.total([])
_Message = tuple[Any, ...]
_Inbox = queue.SimpleQueue[tuple["_Worker", _Message]]

# The caller's path may be all that leads to this package, so it is set before the import.
_START = (
    "import json, sys; sys.path[:] = json.loads(sys.argv.pop()); "
    "from tiebreak._worker import main; main()"
)


class _RemoteTraceback(Exception):
    """Where in a worker process an exception was raised."""


class _Worker:
    """A process, and the thread that talks to it. Closing its input tells it to stop."""

    def __init__(self, options: dict[str, Any], model: bytes, inbox: _Inbox) -> None:
        self.seed: int = options["seed"]
        self.stats = _NO_STATS
        self.last_message: _Message | None = None
        self._sent = threading.Event()
        # In a session of its own it gets no Ctrl-C from the terminal, and can still report.
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, json.dumps([os.fspath(entry) for entry in sys.path])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        job = pickle.dumps((sys.argv, options, model))
        self._thread = threading.Thread(target=self._talk, args=(job, inbox), daemon=True)
        self._thread.start()

    def _talk(self, job: bytes, inbox: _Inbox) -> None:
        assert self._process.stdin and self._process.stdout
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError), self._process.stdout:
            self._process.stdin.write(job)
            self._process.stdin.flush()
            self._sent.set()
            while True:
                message = pickle.load(self._process.stdout)
                inbox.put((self, message))
                if message[0] != "progress":
                    return
        inbox.put((self, ("died", self._process.wait())))

    def ask_to_stop(self) -> None:
        if self._sent.is_set():
            self._close_input()
        else:
            self._process.kill()

    def end(self) -> None:
        self._process.kill()
        self._process.wait()
        self._thread.join(_GRACE_SECONDS)
        self._close_input()

    def _close_input(self) -> None:
        with contextlib.suppress(OSError):
            if self._process.stdin:
                self._process.stdin.close()


class _Referee:
    """Collects the workers' messages, and stops them all when the race is decided."""

    def __init__(self) -> None:
        self.workers: list[_Worker] = []
        self.inbox: _Inbox = queue.SimpleQueue()
        self.stopped_for: str | None = None
        self.failed: _Worker | None = None
        self._kill_at: float | None = None

    def stop(self, reason: str | None) -> None:
        if self._kill_at is None:
            self.stopped_for, self._kill_at = reason, time.monotonic() + _GRACE_SECONDS
            for worker in self.workers:
                worker.ask_to_stop()

    def is_running(self) -> bool:
        in_time = self._kill_at is None or time.monotonic() < self._kill_at
        return in_time and any(worker.last_message is None for worker in self.workers)

    def listen(self) -> None:
        try:
            worker, message = self.inbox.get(timeout=_POLL_SECONDS)
        except queue.Empty:
            return
        if message[0] == "progress":
            worker.stats = message[1]
            return
        worker.last_message = message
        if message[0] != "outcome" and self._kill_at is None:
            self.failed = worker
        if message[0] != "outcome" or Race.is_decided_by(message[1]):
            self.stop(None)


def race(
    model: BaseModel,
    engine: _native.Model,
    settings: list[tuple[str, str]],
    cancelled: Callable[[], object] | None,
    progress: Callable[[str], object] | None,
) -> tuple[str, _native.Trace | None] | None:
    """What `_native.check` would return, or None if the search has only one trial."""
    plan = Race(engine, settings)
    trials = json.loads(plan.trials())
    if len(trials) == 1:
        return None
    began = next_report = time.monotonic()
    deadline = began + trials[0].get("max_seconds", float("inf"))
    pickled = _pickled(model)
    referee = _Referee()
    try:
        while len(referee.workers) < len(trials) or referee.is_running():
            try:
                if referee.stopped_for is not None:
                    del trials[len(referee.workers) :]
                if len(referee.workers) < len(trials):
                    referee.workers.append(
                        _Worker(trials[len(referee.workers)], pickled, referee.inbox)
                    )
                else:
                    referee.listen()
                if time.monotonic() >= deadline:
                    referee.stop("max_seconds")
                elif cancelled and cancelled():
                    referee.stop("cancelled")
                elif progress and time.monotonic() >= next_report + _REPORT_SECONDS:
                    next_report = time.monotonic()
                    progress(Race.total([worker.stats for worker in referee.workers]))
            except KeyboardInterrupt:
                referee.stop("interrupted")
    finally:
        for worker in referee.workers:
            worker.end()
    return _conclude(plan, engine, referee)


def _pickled(model: BaseModel) -> bytes:
    try:
        return bytes(cloudpickle.dumps(model))
    except Exception as error:
        raise UsageError(_cannot_ship(repr(error))) from error


def _cannot_ship(cause: str) -> str:
    fix = "use workers=1, or keep files, locks and the like out of its functions"
    return f"the model cannot be sent to worker processes ({cause}): {fix}"


def _conclude(
    plan: Race, engine: _native.Model, referee: _Referee
) -> tuple[str, _native.Trace | None]:
    results, lost = {}, []
    for worker in referee.workers:
        match worker.last_message:
            case ("outcome", outcome, trace):
                results[worker.seed] = outcome, trace
            case _:
                lost.append(worker.stats)
    outcome = plan.decide([result[0] for result in results.values()], lost, referee.stopped_for)
    fields = json.loads(outcome)
    if fields["verdict"] != "found":
        if referee.failed is not None:
            raise _failure(engine, referee.failed)
        return outcome, None
    seed = fields["options"]["seed"]
    try:
        # Following it here gives its states this process's own classes.
        trace = _native.replay_path(engine, _native.Trace.from_json(results[seed][1]))
    except ReplayError as error:
        why = "a worker's trace did not repeat in this process, so the model is not deterministic"
        raise Failure(f"{why}: {error}", None, None, json.dumps(fields["stats"]), seed) from None
    return outcome, trace


def _failure(engine: _native.Model, worker: _Worker) -> Exception:
    match worker.last_message:
        case ("unloadable", cause):
            return UsageError(_cannot_ship(cause))
        case ("failure", message, pickled_cause, where, path, stats):
            cause = trace = None
            if where is not None:
                cause = _RemoteTraceback(f"\n{where}")
                with contextlib.suppress(Exception):
                    original = pickle.loads(pickled_cause)
                    original.__cause__, cause = cause, original
            if path is not None:
                trace = _native.Trace.from_json(path)
                with contextlib.suppress(ReplayError, Failure):
                    trace = _native.replay_path(engine, trace)
            return Failure(message, cause, trace, stats, worker.seed)
        case last:
            status = last[1] if last else None
            message = (
                f"a worker process died with status {status}; workers=1 with its seed shows why"
            )
            return Failure(f"{message}: seed={worker.seed}", None, None, worker.stats, worker.seed)
