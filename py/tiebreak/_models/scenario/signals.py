"""Lets a scenario install handlers for signals, as a real main thread could. None is ever sent."""

import os
import signal
from collections.abc import Callable
from typing import Any

from . import visible
from .models import Model


class Signals:
    def __init__(self, is_main: Callable[[], bool], refuse: Model) -> None:
        self._is_main, self._refuse = is_main, refuse
        self.handlers: dict[int, Any] = {}

    def get(self, signalnum: int) -> Any:
        usual = signal.default_int_handler if signalnum == signal.SIGINT else signal.SIG_DFL
        return visible.call(self.handlers.get, int(signalnum), usual)

    def install(self, signalnum: int, handler: Any) -> Any:
        if not self._is_main():
            raise ValueError("signal only works in main thread of the main interpreter")
        before = self.get(signalnum)
        visible.call(self.handlers.__setitem__, int(signalnum), handler)
        return before

    def kill(self, process: int, number: int, /) -> None:
        """Signal 0 only asks whether a process is there."""
        if number:
            self._refuse("kill")
        os.kill(process, 0)
