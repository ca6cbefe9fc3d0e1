"""Hands out batches of trials, and turns what comes back into rows."""

import collections
import concurrent.futures as futures
import contextlib
import dataclasses
import os
import sys
from collections.abc import Callable, Iterable

from .._core.system import IS_POSIX
from .._native import UsageError
from .._run.calls import Flag
from .._run.executors.executor import Executor
from .._run.processes.supervisor import POLL_SECONDS
from .log import Log
from .plan import Cell
from .rows import Row
from .runners import AnyRunner, new_runner, wait_for
from .serialized import Models
from .task import run_batch
from .trials import Measure, Order
from .unsupervised import NOTE
from .validation import Job, Trial, Validator, needs_validation

_LARGEST_BATCH = 4096
_ATTEMPTS = 3


@dataclasses.dataclass(eq=False)
class _Backlog:
    cell: Cell
    seeds: collections.deque[int] = dataclasses.field(default_factory=collections.deque)
    batch_size: int = 1
    """Grows while batches are finished within their slice of time."""
    losses: int = 0
    """The batches in a row that the executor lost."""


@dataclasses.dataclass(eq=False)
class _Flight:
    backlog: _Backlog
    seeds: list[int]
    done: int = 0


class Dispatcher:
    """Runs the trials that a log lacks. It starts no thread, so every fork is of the caller's."""

    def __init__(
        self, cells: Iterable[Cell], log: Log, executor: Executor, hang_seconds: float
    ) -> None:
        self._log, self._executor, self._hang_seconds = log, executor, hang_seconds
        self._name = os.urandom(16).hex()
        self._backlogs: dict[Cell, _Backlog] = {}
        for cell in cells:
            left = [s for s in cell.seeds if (cell.subject.name, cell.config, s) not in log.rows]
            if left:
                self._backlogs[cell] = _Backlog(cell, collections.deque(left))
        self._waiting = collections.deque(self._backlogs.values())
        self._models = Models(list(self._backlogs), serialize=executor.remote is not None)
        self._validator = Validator(self._models, hang_seconds)
        self._runners: list[AnyRunner] = []
        self._local: dict[AnyRunner, _Flight] = {}
        self._validating: dict[AnyRunner, tuple[Job, list[Measure]]] = {}
        self._remote: dict[futures.Future[list[Measure]], _Flight] = {}
        self._finished: list[Trial] = []
        self._crowded: list[Trial] = []
        self._is_alone = False

    @property
    def notes(self) -> list[str]:
        ran_unsupervised = not IS_POSIX and self._executor.remote is None and self._runners
        return [*self._executor.notes, *([NOTE] if ran_unsupervised else [])] + [
            f"the model {name!r} behaves differently on the executor, so its trials ran on this "
            f"machine: {how}"
            for name, how in self._validator.differences.items()
        ]

    def run(self, report: Callable[[list[Row]], object]) -> None:
        try:
            with self._executor.channel() as wanted:
                self._work_off(report, wanted)
                self._is_alone = True
                for cell, seed, _ in self._crowded:
                    self._put_back(self._backlogs[cell], [seed])
                self._work_off(report, wanted)
        except KeyboardInterrupt:
            with contextlib.suppress(Exception):
                self._collect()
            self._record()
            raise
        finally:
            for future in self._remote:
                future.cancel()
            for runner in self._runners:
                runner.close()

    def _work_off(self, report: Callable[[list[Row]], object], wanted: Flag) -> None:
        while self._waiting or self._remote or self._busy_runners() or self._validator.has_jobs:
            self._launch(wanted)
            if self._remote and not self._busy_runners():
                futures.wait(self._remote, POLL_SECONDS, futures.FIRST_COMPLETED)
            else:
                wait_for(self._runners, 0 if self._remote else POLL_SECONDS)
            try:
                self._collect()
            finally:
                rows = self._record()
            report(rows)

    def _busy_runners(self) -> int:
        return len(self._local) + len(self._validating)

    def _launch(self, wanted: Flag) -> None:
        slots = 1 if self._is_alone else self._executor.slots
        local_slots = 1 if self._is_alone else self._executor.local_slots
        while self._validator.has_jobs and self._busy_runners() < local_slots:
            job, runner = self._validator.next_job(), self._idle_runner()
            self._validating[runner] = job, []
            runner.start(job.batch)
        remote = self._executor.remote
        runs_here = remote is None or bool(self._validator.differences)
        passed_over: list[_Backlog] = []
        while self._waiting:
            has_local_room = runs_here and self._busy_runners() < local_slots
            has_remote_room = remote and len(self._remote) < slots and not self._validator.is_full
            if not has_local_room and not has_remote_room:
                break
            backlog = self._waiting.popleft()
            is_local = remote is None or backlog.cell.subject.name in self._validator.differences
            if is_local and has_local_room:
                self._start_here(backlog, local_slots)
            elif remote and not is_local and has_remote_room:
                self._submit(remote, backlog, slots, wanted)
            else:
                passed_over.append(backlog)
        self._waiting.extendleft(reversed(passed_over))

    def _idle_runner(self) -> AnyRunner:
        if all(runner.batch for runner in self._runners):
            self._runners.append(new_runner(self._models.sources))
        return next(runner for runner in self._runners if not runner.batch)

    def _take(self, backlog: _Backlog, slots: int) -> tuple[_Flight, Order]:
        size = max(1, min(backlog.batch_size, len(backlog.seeds) // slots))
        flight = _Flight(backlog, [backlog.seeds.popleft() for _ in range(size)])
        if backlog.seeds:
            self._waiting.append(backlog)
        return flight, Order(flight.seeds, backlog.cell.origin.options, self._hang_seconds)

    def _start_here(self, backlog: _Backlog, slots: int) -> None:
        runner = self._idle_runner()
        self._local[runner], order = self._take(backlog, slots)
        runner.start(self._models.batch(backlog.cell, order))

    def _submit(
        self, remote: futures.Executor, backlog: _Backlog, slots: int, wanted: Flag
    ) -> None:
        cell, (flight, order) = backlog.cell, self._take(backlog, slots)
        order = order._replace(returns_traces=needs_validation(cell))
        batch = self._models.batch(cell, order, serialized=True)
        future = remote.submit(run_batch, self._name, cell.origin.version, batch, wanted)
        self._remote[future] = flight

    def _collect(self) -> None:
        """Takes in whatever has ended, without waiting."""
        for runner, flight in list(self._local.items()):
            self._finished += self._trials(flight, runner.poll())
            if not runner.batch:
                self._land(self._local.pop(runner))
        for runner, (_, measures) in list(self._validating.items()):
            measures += runner.poll()
            if not runner.batch:
                self._validator.finish(*self._validating.pop(runner))
        for future in [future for future in self._remote if future.done()]:
            flight = self._remote.pop(future)
            for trial in self._trials(flight, self._result(future, flight.backlog)):
                self._validator.add(trial)
            self._land(flight)
        while self._validator.rejected:
            cell, seed, _ = self._validator.rejected.pop()
            self._put_back(self._backlogs[cell], [seed])

    def _result(self, future: futures.Future[list[Measure]], backlog: _Backlog) -> list[Measure]:
        try:
            measures = future.result()
        except Exception as error:
            backlog.losses += 1
            if isinstance(error, UsageError) or backlog.losses > _ATTEMPTS + len(self._remote):
                raise
            return []
        backlog.losses = 0
        return measures

    def _trials(self, flight: _Flight, measures: list[Measure]) -> list[Trial]:
        """The flight's next trials, but for those that must run again alone."""
        trials: list[Trial] = []
        for measure in measures:
            trial = Trial(flight.backlog.cell, flight.seeds[flight.done], measure)
            flight.done += 1
            (self._crowded if self._was_crowded(trial) else trials).append(trial)
        return trials

    def _land(self, flight: _Flight) -> None:
        left = flight.seeds[flight.done :]
        size = flight.done if left else min(4 * flight.done, _LARGEST_BATCH)
        flight.backlog.batch_size = max(1, size)
        self._put_back(flight.backlog, left)

    def _put_back(self, backlog: _Backlog, seeds: list[int]) -> None:
        if seeds and not backlog.seeds:
            self._waiting.append(backlog)
        backlog.seeds.extendleft(reversed(seeds))

    def _record(self) -> list[Row]:
        trials = self._finished + self._validator.accepted
        self._finished, self._validator.accepted = [], []
        rows = []
        for cell, seed, measure in trials:
            fields = measure._asdict() | cell.origin._asdict()
            del fields["trace"], fields["variables"]
            for name in ("verdict", "reason", "property"):
                fields[name] = fields[name] and sys.intern(fields[name])
            rows.append(Row(cell.subject.name, cell.config, seed, **fields))
        self._log.append(rows)
        return rows

    def _was_crowded(self, trial: Trial) -> bool:
        """Whether other trials may have had the memory that this one lacked."""
        return (
            trial.measure.reason == "max_memory"
            and "max_memory" not in trial.cell.origin.options
            and self._executor.shares_machine
            and self._executor.slots > 1
            and not self._is_alone
        )
