"""Models of `concurrent.futures`, which would keep a job's exception to itself."""

import concurrent.futures.thread
import logging
import sys
from collections.abc import Callable
from types import TracebackType
from typing import Any

from . import models
from .models import Model

_Job = vars(concurrent.futures.thread)["_WorkItem"]


class Futures:
    """`run_job` runs a function as a job of a pool's worker."""

    def __init__(
        self,
        fail: Callable[[BaseException], None],
        run_job: Callable[[Callable[[], object]], None],
        is_over: Callable[[], bool],
    ) -> None:
        self._fail, self._run_job, self._is_over = fail, run_job, is_over
        self.forget_run()

    def forget_run(self) -> None:
        self._failed: dict[Any, tuple[BaseException, TracebackType | None]] = {}
        """Each future's exception, with its traceback at the time when it was set."""
        self._asked: set[Any] = set()
        self._answered: set[Any] = set()

    def models(self) -> dict[Any, Model]:
        future: Any = concurrent.futures.Future
        logger: Any = logging.Logger
        run, set_exception, log = map(
            models.hooked, (_Job.run, future.set_exception, logger.critical)
        )

        def fail_future(own: Any, exception: Any) -> None:
            self._failed[own] = exception, getattr(exception, "__traceback__", None)
            set_exception(own, exception)

        answering = future._Future__get_result, future.exception
        asking = future.result, future.cancel
        return {
            **{own: models.after(lambda it: self._answered.add(it), own) for own in answering},
            **{own: models.after(lambda it: self._asked.add(it), own) for own in asking},
            future.set_exception: fail_future,
            _Job.run: lambda *arguments: self._run_job(lambda: run(*arguments)),
            # A pool's worker logs the exception that unwinds it.
            logger.critical: lambda *a, **k: self._is_over() or log(*a, **k),
            logger.exception: models.after(self._note_logged, logger.exception),
        }

    def _note_logged(self, logger: logging.Logger) -> None:
        """A future only logs the exception of a callback."""
        if logger.name == "concurrent.futures" and (error := sys.exc_info()[1]):
            self._fail(error)
            raise error

    def unretrieved(self) -> list[BaseException]:
        """The exceptions that were raised, and went nowhere but into a future that nobody asked.

        A caller that times out or cancels has asked, and so has one that stopped at the first of
        several failures alike. Neither excuses an assertion.
        """
        known = {_origin(*self._failed[own]) for own in self._answered & self._failed.keys()}
        return [
            error
            for future, (error, traceback) in self._failed.items()
            if traceback and error.__traceback__ is traceback and future not in self._answered
            if isinstance(error, AssertionError)
            or not (future in self._asked or _origin(error, traceback) in known)
        ]


def _origin(error: BaseException, traceback: TracebackType | None) -> object:
    """Its class, and the place that raised it."""
    while traceback and traceback.tb_next:
        traceback = traceback.tb_next
    return type(error), traceback and (traceback.tb_frame.f_code, traceback.tb_lineno)
