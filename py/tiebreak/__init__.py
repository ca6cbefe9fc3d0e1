"""Tiebreak searches a state space for a counterexample.

>>> import tiebreak as tb
>>> model = tb.Model(1, lambda n: [("double", n * 2), ("add 3", n + 3)], goal=lambda n: n == 10)
>>> [step.label for step in tb.check(model, strategy="bfs").trace]
['double', 'add 3', 'double']
"""

import importlib
from typing import TYPE_CHECKING, Any

from ._errors import Interrupted, ModelError
from ._load import get_include, load
from ._model import BaseModel, Model
from ._native import VERSION as __version__
from ._native import Fail, ReplayError, Step, UsageError
from ._programs import ProgramModel
from ._results import Exploration, Result, Stats, Verdict
from ._search import check, explore, replay
from ._trace import Trace, TraceStep

if TYPE_CHECKING:
    from . import native
    from .native import NativeModel

# These are imported when first used, so that the command line starts sooner.
_LAZY = {"NativeModel": "native", "native": "native"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = importlib.import_module(f".{_LAZY[name]}", __name__)
    return module if name == _LAZY[name] else getattr(module, name)


def __dir__() -> list[str]:
    return __all__


__all__ = [
    "BaseModel",
    "Exploration",
    "Fail",
    "Interrupted",
    "Model",
    "ModelError",
    "NativeModel",
    "ProgramModel",
    "ReplayError",
    "Result",
    "Stats",
    "Step",
    "Trace",
    "TraceStep",
    "UsageError",
    "Verdict",
    "__version__",
    "check",
    "explore",
    "get_include",
    "load",
    "native",
    "replay",
]
