"""One line that shows how long work is going, on a terminal or in a notebook."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from .results import Stats

if TYPE_CHECKING:
    from .bars import TerminalBar

Progress = Callable[[Stats], object]
Show = Callable[[int, str], None]
"""Takes the amount of work that is done, and a description."""

_QUIET_SECONDS = 1.0
"""Work that is over by then shows nothing, and so does without the slow import of tqdm."""


def _is_notebook() -> bool:
    shell = "IPython.display" in sys.modules and sys.modules["IPython"].get_ipython()
    return hasattr(shell, "kernel")


def _is_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


def _new_bar(**settings: Any) -> "TerminalBar":
    from .bars import LogBar, NotebookBar, TerminalBar

    kind = NotebookBar if _is_notebook() else TerminalBar if _is_terminal() else LogBar
    return kind(mininterval=kind.seconds_between, miniters=0, leave=False, **settings)


@contextlib.contextmanager
def progress_bar(wanted: bool | None, **settings: Any) -> Iterator[Show | None]:
    """A function to report to, or None if there is nowhere to show it. `settings` are tqdm's."""
    if not (wanted or (wanted is None and (_is_notebook() or _is_terminal()))):
        yield None
        return
    due, bar = time.monotonic() + _QUIET_SECONDS, None

    def show(done: int, text: str) -> None:
        nonlocal bar
        if bar is not None:
            bar.set_description_str(text, refresh=False)
            bar.update(done - bar.n)
        elif time.monotonic() >= due:
            # It is drawn only once it is known here, so that Ctrl-C cannot leave it on the screen.
            bar = _new_bar(initial=done, desc=text, delay=1, **settings)
            bar.delay = 0
            bar.refresh()

    try:
        yield show
    finally:
        if bar is not None:
            bar.close()


def _text(stats: Stats) -> str:
    return f"{stats}, {stats.states / max(stats.seconds, 1e-3):,.0f} states/s"


@contextlib.contextmanager
def reporter(progress: Progress | bool | None) -> Iterator[Progress | None]:
    """The function to report to, for the `progress` argument of a search."""
    if callable(progress):
        yield progress
        return
    with progress_bar(progress, bar_format="{desc}") as show:
        yield show and (lambda stats: show(stats.states, _text(stats)))
