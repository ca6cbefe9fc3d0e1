"""Worker processes, and the loop that listens to them.

Workers are new interpreters, so the caller is never forked and its script is never run again. A
pool such as loky's would do that too, but it cannot stop a running task and keep its partial
result, and it leaves helper processes behind.
"""

import contextlib
import json
import math
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from ._native import Race

_POLL_SECONDS = 0.05
_REPORT_SECONDS = 0.1
_GRACE_SECONDS = 0.5
"""How long a worker that should have stopped may stay silent, before it is killed."""

_Message = tuple[Any, ...]
_Inbox = queue.SimpleQueue[tuple["Worker", _Message]]


def command(module: str, *arguments: str) -> list[str]:
    """Calls `main` of one of this package's modules, in a new interpreter."""
    # The caller's path may be all that leads to this package, so it is set before the import.
    start = (
        "import json, sys; sys.path[:] = json.loads(sys.argv.pop()); "
        f"from tiebreak.{module} import main; main(*sys.argv[1:])"
    )
    return [sys.executable, "-c", start, *arguments, json.dumps([*map(os.fspath, sys.path)])]


class Worker:
    """A process, and the thread that talks to it. Closing its input tells it to stop."""

    def __init__(self, options: dict[str, Any], job: bytes, inbox: _Inbox) -> None:
        self.seed: int = options["seed"]
        self.stats = Race.total([])
        self.last_message: _Message | None = None
        self.heard_at = time.monotonic()
        self._sent = threading.Event()
        # In a session of its own it gets no Ctrl-C from the terminal, and can still report.
        self._process = subprocess.Popen(
            command("_worker"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        orders = pickle.dumps(options) + job
        self._thread = threading.Thread(target=self._talk, args=(orders, inbox), daemon=True)
        self._thread.start()

    def _talk(self, orders: bytes, inbox: _Inbox) -> None:
        assert self._process.stdin and self._process.stdout
        broken = OSError, ValueError, EOFError, pickle.UnpicklingError
        with contextlib.suppress(*broken), self._process.stdout:
            self._process.stdin.write(orders)
            self._process.stdin.flush()
            self._sent.set()
            while True:
                message = pickle.load(self._process.stdout)
                inbox.put((self, message))
                if message[0] != "alive":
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


class Referee:
    """Runs one worker for each trial, and stops them all when the race is decided."""

    def __init__(self, trials: list[dict[str, Any]], pickles: list[bytes]) -> None:
        self.workers: list[Worker] = []
        self.stopped_for: str | None = None
        self.interrupted = False
        self.failed: Worker | None = None
        self.deadline: float = time.monotonic() + trials[0].get("max_seconds", math.inf)
        self._unstarted = list(trials)
        self._job = pickle.dumps((sys.argv, self.deadline, pickles))
        self._inbox: _Inbox = queue.SimpleQueue()
        self._kill_at = math.inf
        self._report_at = time.monotonic() + _REPORT_SECONDS

    def run(
        self, cancelled: Callable[[], object] | None, progress: Callable[[str], object] | None
    ) -> None:
        try:
            while True:
                try:
                    if not self._is_running():
                        return
                    self._turn(cancelled, progress)
                except KeyboardInterrupt:
                    self.interrupted = True
                    self._stop("interrupted")
        finally:
            for worker in self.workers:
                worker.end()

    def _is_running(self) -> bool:
        now, waited_for = time.monotonic(), [w for w in self.workers if w.last_message is None]
        # Workers keep the deadline themselves. One that still talks after it is replaying a trace.
        heard = max([self.deadline, *(worker.heard_at for worker in waited_for)])
        if waited_for and now >= heard + _GRACE_SECONDS:
            self.stopped_for = self.stopped_for or "max_seconds"
            return False
        return now < self._kill_at and bool(waited_for or self._unstarted)

    def _turn(
        self, cancelled: Callable[[], object] | None, progress: Callable[[str], object] | None
    ) -> None:
        if self._unstarted:
            self.workers.append(Worker(self._unstarted.pop(0), self._job, self._inbox))
        else:
            with contextlib.suppress(queue.Empty):
                self._receive(*self._inbox.get(timeout=_POLL_SECONDS))
        if cancelled and cancelled():
            self._stop("cancelled")
        elif progress and time.monotonic() >= self._report_at:
            self._report_at = time.monotonic() + _REPORT_SECONDS
            progress(Race.total([worker.stats for worker in self.workers]))

    def _receive(self, worker: Worker, message: _Message) -> None:
        worker.heard_at = time.monotonic()
        if message[0] == "alive":
            worker.stats = message[1] or worker.stats
            return
        worker.last_message = message
        if message[0] != "outcome":
            self.failed = self.failed or (worker if self._kill_at == math.inf else None)
            self._stop(None)
        elif Race.is_decided_by(message[1]):
            self._stop(None)

    def _stop(self, reason: str | None) -> None:
        if self._kill_at == math.inf:
            self.stopped_for, self._kill_at = reason, time.monotonic() + _GRACE_SECONDS
            self._unstarted.clear()
            for worker in self.workers:
                worker.ask_to_stop()
