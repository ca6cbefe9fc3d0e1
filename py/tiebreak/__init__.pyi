# The public names. `__init__.py` reads this file to learn where each one is.

from . import native, subjects, worlds
from ._core.coverage import Coverage
from ._core.diagram import SequenceDiagram
from ._core.errors import Interrupted, ModelError
from ._core.results import Exploration, Result, Stats, Verdict
from ._core.trace import Trace, TraceStep
from ._core.version import __version__
from ._experiments.analysis.comparison import Comparison
from ._experiments.analysis.summary import Spread, Summary
from ._experiments.analysis.survival import Median
from ._experiments.grid import grid
from ._experiments.results import Experiment
from ._experiments.rows import Row
from ._load.experiment import experiment
from ._load.models import load
from ._models.base import BaseModel
from ._models.callbacks import Model
from ._models.native.model import NativeModel
from ._models.native.plugin import get_include
from ._models.programs import ProgramModel
from ._models.scenario.scenario import Scenario
from ._models.spec.node import Node
from ._models.spec.roles import Role
from ._models.spec.spec import Spec
from ._models.states.symmetric import symmetric
from ._models.threads.program import Program
from ._models.threads.vocabulary import (
    Barrier,
    BoundedSemaphore,
    Condition,
    Event,
    Int,
    Lock,
    Queue,
    RLock,
    Semaphore,
    Thread,
    atomic,
    choose,
    wait_until,
)
from ._models.view import ControlFlow, ThreadState
from ._native import Fail, ReplayError, Step, UsageError, require
from ._run.check import check, explore, replay
from ._run.visitors import Transition
from ._tools.audit import audit
from ._tools.coverage import CoverageCurve, coverage
from ._tools.draw import Drawing, draw
from ._tools.examine import assert_exhausted, crosscheck, minimize, optimal_traces
from ._tools.explain import BugAccount, Explanation, Finding, explain
from ._tools.reports import Audit, Crosscheck, CrosscheckItem, OptimalTraces, Witness

__all__ = [
    "Audit",
    "Barrier",
    "BaseModel",
    "BoundedSemaphore",
    "BugAccount",
    "Comparison",
    "Condition",
    "ControlFlow",
    "Coverage",
    "CoverageCurve",
    "Crosscheck",
    "CrosscheckItem",
    "Drawing",
    "Event",
    "Experiment",
    "Explanation",
    "Exploration",
    "Fail",
    "Finding",
    "Int",
    "Interrupted",
    "Lock",
    "Median",
    "Model",
    "ModelError",
    "NativeModel",
    "Node",
    "OptimalTraces",
    "Program",
    "ProgramModel",
    "Queue",
    "RLock",
    "ReplayError",
    "Result",
    "Role",
    "Row",
    "Scenario",
    "Semaphore",
    "SequenceDiagram",
    "Spec",
    "Spread",
    "Stats",
    "Step",
    "Summary",
    "Thread",
    "ThreadState",
    "Trace",
    "TraceStep",
    "Transition",
    "UsageError",
    "Verdict",
    "Witness",
    "__version__",
    "assert_exhausted",
    "atomic",
    "audit",
    "check",
    "choose",
    "coverage",
    "crosscheck",
    "draw",
    "experiment",
    "explain",
    "explore",
    "get_include",
    "grid",
    "load",
    "minimize",
    "native",
    "optimal_traces",
    "replay",
    "require",
    "subjects",
    "symmetric",
    "wait_until",
    "worlds",
]
