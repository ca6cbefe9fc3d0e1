"""tqdm's bar, for each place where progress can be shown."""

import sys
import threading
from typing import Any

from tqdm import tqdm


def _if_known(size: int | None) -> int | None:
    return size if size is not None and size > 0 else None


class TerminalBar(tqdm):  # type: ignore[type-arg]
    """A search may fork or be short of memory, so this starts no thread and makes no semaphore."""

    monitor_interval = 0
    _lock = threading.RLock()
    seconds_between = 0.2

    def refresh(self, nolock: bool = False, lock_args: Any = None) -> None:
        # After Ctrl-C, tqdm's own would keep the lock, and a bar in another thread would hang.
        with self._lock:
            super().refresh(nolock=True)

    def display(self, msg: str | None = None, pos: int | None = None) -> Any:
        # A terminal that was never given a size reports 0 by 0, on which tqdm would show nothing.
        self.ncols, self.nrows = _if_known(self.ncols), _if_known(self.nrows)
        return super().display(msg, pos)


class LogBar(TerminalBar):
    """Writes whole lines, for a pipe or a file."""

    seconds_between = 1.0

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        if msg is None:
            print(self, file=sys.stderr, flush=True)


class NotebookBar(TerminalBar):
    """Updates one plain output. tqdm's own bar for notebooks would need ipywidgets."""

    seconds_between = 0.5
    _handle: Any = None

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        shown = {"text/plain": str(self) if msg is None else msg}
        if self._handle is None:
            self._handle = sys.modules["IPython.display"].DisplayHandle()
            self._handle.display(shown, raw=True)
        else:
            self._handle.update(shown, raw=True)
