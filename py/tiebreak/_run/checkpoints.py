"""What Python adds to a checkpoint: digests, and signals that wait for a clean stop."""

import contextlib
import functools
import os
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from .. import _native
from .._models.base import BaseModel
from .._models.digest import digest_of, digest_of_file
from .._models.encoded import EncodedModel
from .files_read import noted, unnoted

_Test = Callable[[], bool] | None
_Report = Callable[[str], object] | None


@contextlib.contextmanager
def resumable(
    model: BaseModel,
    engine: _native.Model,
    cancelled: _Test,
    report: _Report,
    needs_processes: bool,
) -> Iterator[tuple[_native.Model, _Test, _Report]]:
    """What a search with a checkpoint takes in place of `engine`, `cancelled` and `report`."""
    files: dict[str, str] = {}

    def digest() -> str:
        return digest_of(model, model._state_meanings())

    files_read = functools.partial(_files_read, model, files)
    if not (model._holds_gil or isinstance(model, EncodedModel)):
        yield (
            _native.with_fingerprint(engine, digest, files_read, needs_processes),
            cancelled,
            report,
        )
        return
    aside = unnoted(files)
    engine = _native.with_fingerprint(engine, aside(digest), files_read, needs_processes)
    cancelled, report = cancelled and aside(cancelled), report and aside(report)
    with noted(files):
        if threading.current_thread() is threading.main_thread():
            with _DeferredSignals(cancelled) as deferred:
                yield engine, deferred.poll, report
        else:
            yield engine, cancelled, report


def _files_read(model: BaseModel, files: dict[str, str], earlier: list[str]) -> dict[str, str]:
    """A file that was there when it was read, and is gone now, was a temporary one."""
    files |= {name: digest_of_file(name) for name in earlier if name not in files}
    return {
        os.fsencode(name).decode(errors="replace"): digest
        for name, digest in (files | model._files_read()).items()
        if digest == "missing" or os.path.exists(name)
    }


class _DeferredSignals:
    """Keeps what a signal's handler raises out of the callback that happens to be running.

    The search could not be saved with that callback half done. The exception is raised when the
    engine next polls. A second one is raised at once, for a callback that does not return.
    """

    def __init__(self, cancelled: _Test) -> None:
        self._cancelled = cancelled
        self._handlers: dict[int, tuple[Any, Any]] = {}
        self._has_deferred = False
        self._pending: BaseException | None = None

    def __enter__(self) -> "_DeferredSignals":
        for number in (signal.SIGINT, signal.SIGTERM):
            if callable(handler := signal.getsignal(number)):
                self._handlers[number] = handler, functools.partial(self._handle, handler)
                signal.signal(number, self._handlers[number][1])
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        for number, (handler, own) in self._handlers.items():
            if signal.getsignal(number) is own:
                signal.signal(number, handler)
        if failure is None:
            self._raise_pending()

    def poll(self) -> bool:
        self._raise_pending()
        return self._cancelled is not None and self._cancelled()

    def _handle(self, handler: Callable[..., object], number: int, frame: FrameType | None) -> None:
        try:
            handler(number, frame)
        except BaseException as error:
            if self._has_deferred:
                self._pending = None
                raise
            self._has_deferred, self._pending = True, error

    def _raise_pending(self) -> None:
        error, self._pending = self._pending, None
        if error is not None:
            raise error
