"""audit: the engine's own, and for Python callbacks what only Python can try."""

import contextlib
import dataclasses
import json
import math
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Literal

from .. import _native
from .._core.errors import ModelError
from .._core.keywords import suggests_keywords
from .._models.base import BaseModel
from .._models.callbacks import Model
from .._models.spec.compiled import CompiledSpec
from .._run.calls import Flag, engine_of, settings_from, test_of, unless_interrupted, with_states
from .._run.compiling import covers_compiling
from .reports import Audit, audit_from

_HASH_SEEDS = ("1", "2", "3", "4")
"""A set of two keeps its order under half of all seeds."""

_STATES_FOR_READING = 50
_PATIENCE_SECONDS = 30
"""How much longer than this process another may take."""


@suggests_keywords
@covers_compiling(lambda stop: Audit(stop.detail, "Det", {}, [], 0, False, [stop.detail]))
def audit(
    model: BaseModel,
    *,
    seed: int | None = None,
    max_states: int | None = None,
    max_seconds: float | None = None,
    cancel: Flag | None = None,
) -> Audit:
    """Grades each callback "Det", "OrderNonDet" or "NonDet". Print the report.

    It runs them again on a sample of states: at once, in another order and on another thread.
    Python callbacks are also run in fresh processes under other hash seeds, and their source is
    read. A representative is also compared with each state of the sample, and is graded "Wrong" if
    they behave differently.

    Args:
        seed: Draws the sample; 0 by default.
        max_states: The size of the sample; 1,000 by default.

    Raises:
        ModelError: A callback failed the first time that it was given some state.
    """
    # A set's order and a leak are graded here, where a search would stop at them.
    given, began = with_states(model, "audit"), time.monotonic()
    model = given._as_it_runs()
    settings = settings_from(locals())
    if isinstance(model, Model):
        model._refuses_leaks = False
    with engine_of(model) as engine:
        report = _native.Audit(engine, settings, test_of(cancel))
    interrupted = report.interrupted
    if isinstance(model, CompiledSpec) and not interrupted:
        _read_spec(model, report)
        try:
            with engine_of(given) as engine:
                interrupted = _native.Audit(engine, settings, test_of(cancel)).interrupted
        except ModelError as error:
            # This audit differs from the first only in that it tries sets in other orders.
            report.add(
                json.dumps({"callback": "successors", "grade": "NonDet", "reason": str(error)})
            )
    if isinstance(model, Model) and not interrupted:
        spent = time.monotonic() - began
        deadline = began + (math.inf if max_seconds is None else float(max_seconds))

        def is_over() -> bool:
            return time.monotonic() > deadline or bool(cancel and cancel.is_set())

        try:
            _read_source(model, report)
            _watch_arguments(model, report, is_over)
            patience = time.monotonic() + _PATIENCE_SECONDS + len(_HASH_SEEDS) * spent
            _rerun_elsewhere(model, report, lambda: is_over() or time.monotonic() > patience)
        except KeyboardInterrupt:
            interrupted = True
        if interrupted or is_over():
            report.cut_short("it was stopped, or ran out of time")
    return unless_interrupted(audit_from(*report.report()), interrupted)


def _callbacks(model: Model) -> Iterator[tuple[str, Any]]:
    """By the engine's names for them."""
    yield "successors", model._successors
    yield from ((f"property {name}", test) for name, _, test in model._properties if test)
    yield from ((f"heuristic {name}", each) for name, each in model._heuristics.items())
    if model._threads:
        yield "threads", model._threads
    if model._representative is not None:
        yield "representative", model._representative
    if model._describe is not None:
        yield "describe", model._describe


def _read_source(model: Model, report: _native.Audit) -> None:
    from .._models.determinism import read

    everything = report.states()
    spread = everything[:: max(1, len(everything) // _STATES_FOR_READING)]
    states = [model._decode(state) for state in spread]
    for name, callback in _callbacks(model):
        role: Literal["successors", "value"] = "successors" if name == "successors" else "value"
        reading = read(callback, role=role, states=states, sort_keys=model._sort_keys)
        for finding in reading.findings:
            if not (finding.grade == "OrderNonDet" and model._always_sort):
                report.add(json.dumps({"callback": name, **dataclasses.asdict(finding)}))
        for sentence in reading.unread:
            report.note(f"{name}: {sentence}")


def _read_spec(model: CompiledSpec, report: _native.Audit) -> None:
    from .._models.determinism import read

    everything, own = report.states(), model._declarations
    spread = everything[:: max(1, len(everything) // _STATES_FOR_READING)]
    states = [SimpleNamespace(**model._decode(state)) for state in spread]
    firsts = (each for action in own.actions.values() for each in islice(action.instances(), 1))
    readings = [
        ("successors", read(each.for_reading(), role="action", states=states)) for each in firsts
    ]
    for name, test in own.predicates():
        readings.append((f"property {name}", read(test, role="value", states=states)))
    for name, reading in readings:
        for finding in reading.findings:
            report.add(json.dumps({"callback": name, **dataclasses.asdict(finding)}))
        for sentence in reading.unread:
            report.note(f"{name}: {sentence}")


def _watch_arguments(model: Model, report: _native.Audit, is_over: Callable[[], bool]) -> None:
    """The engine passes copies, so it cannot see a callback change one."""
    for name, callback in _callbacks(model):
        # It gives only one state, so nothing later could see a change to its copy.
        if name == "representative":
            continue
        for encoded in report.states():
            if is_over():
                return
            state = model._decode(encoded)
            # The engine has reported any failure, and how many steps are too many.
            with contextlib.suppress(Exception):
                answer = callback(state)
                for _ in zip(
                    answer if name in ("successors", "threads") else (),
                    range(1 << 16),
                    strict=False,
                ):
                    pass
                if model._codec.encode(state) != encoded:
                    before = repr(model._decode(encoded))
                    reason = "it changes its copy of the state, and its later steps see that"
                    witness = {"reason": reason, "state": before, "results": [before, repr(state)]}
                    report.add(json.dumps({"callback": name, "grade": "NonDet", **witness}))
                    break


def _rerun_elsewhere(model: Model, report: _native.Audit, is_over: Callable[[], bool]) -> None:
    from .._models.pickling import pickles

    try:
        job = pickle.dumps((sys.argv, pickles(model), report.survey()))
    except Exception as error:
        return report.note(f"no other process was tried, since the model cannot be sent: {error!r}")
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as cleanup:
        Path(folder, "job").write_bytes(job)
        processes = {}
        for seed in _HASH_SEEDS:
            processes[seed] = subprocess.Popen(
                _command(folder),
                env=os.environ | {"PYTHONHASHSEED": seed},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            cleanup.callback(processes[seed].wait)
            cleanup.callback(processes[seed].kill)
        while any(each.poll() is None for each in processes.values()) and not is_over():
            time.sleep(0.01)
        problems = set()
        for seed, process in processes.items():
            status, file = process.poll(), Path(folder, seed)
            silence = "it ran out of time" if status is None else f"it died with status {status}"
            answer = json.loads(file.read_text()) if status == 0 and file.exists() else silence
            if isinstance(answer, str):
                problems.add(answer)
            else:
                for witness in answer:
                    report.add(json.dumps(witness))
        for problem in sorted(problems):
            report.note(f"another process gave no answer: {problem}")


def _command(folder: str) -> list[str]:
    """Calls `main` in a new interpreter."""
    # The caller's path may be all that leads to this package, so it is set before the import.
    start = (
        "import json, sys; sys.path[:] = json.loads(sys.argv.pop()); "
        "from tiebreak._tools.audit import main; main(sys.argv[1])"
    )
    return [sys.executable, "-c", start, folder, json.dumps([*map(os.fspath, sys.path)])]


def main(folder: str) -> None:
    """The fresh process. It leaves its witnesses, or why it has none, in a file."""
    from .._models.pickling import unpickled

    sys.argv[:], pickles, survey = pickle.loads(Path(folder, "job").read_bytes())
    seed = os.environ["PYTHONHASHSEED"]
    when = f"in a new process with PYTHONHASHSEED={seed}"

    def witnesses(pickles: list[bytes]) -> str:
        with unpickled(pickles)._engine() as engine:
            return _native.Audit.compare(engine, survey, when)

    try:
        answer = witnesses(pickles)
        # A module that is sent whole no longer shares its globals with its own functions.
        if json.loads(answer) and len(pickles) > 1:
            with contextlib.suppress(Exception):
                answer = min(answer, witnesses(pickles[1:]), key=lambda own: len(json.loads(own)))
    except Exception as error:
        answer = json.dumps(repr(error))
    Path(folder, seed).write_text(answer)
    os._exit(0)
