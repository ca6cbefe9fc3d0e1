"""A real Jupyter kernel, and the example notebooks."""

import nbformat
import psutil
import pytest
from conftest import EXAMPLES
from jupyter_client.manager import start_new_kernel
from nbclient import NotebookClient

from tiebreak._core import bars, progress

CELL = """
import dataclasses, tiebreak as tb

@dataclasses.dataclass
class State:
    n: int

def successors(state):
    yield "next", State(state.n + 1)

def model(goal):
    return tb.Model(State(0), successors, goal=lambda state: state.n == goal)
"""


@pytest.fixture(scope="module")
def kernel():
    manager, client = start_new_kernel()
    assert client.execute_interactive(CELL, timeout=60)["content"]["status"] == "ok"
    yield manager, client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def shown_by(client, code, on_output=lambda text: None):
    shown = []

    def collect(message):
        if "data" in message["content"]:
            shown.append(message["content"]["data"]["text/plain"])
            on_output(shown[-1])

    reply = client.execute_interactive(code, output_hook=collect, timeout=60)["content"]
    assert reply["status"] == "ok", reply
    return shown


def test_a_cells_functions_race_and_the_result_shows_its_trace(kernel):
    shown = shown_by(kernel[1], "tb.check(model(3), workers=2)")[-1]
    assert shown.startswith("found: goal after 3 steps")
    assert "next  n=3" in shown and "all 2 workers" in shown


def test_progress_shows_and_an_interrupt_keeps_the_result(kernel):
    manager, client = kernel
    interrupts = [manager.interrupt_kernel]
    code = (
        "try: tb.check(model(-1), workers=2)\n"
        "except tb.Interrupted as stop: partial = stop.result\n"
        "partial.reason"
    )
    shown = shown_by(client, code, lambda text: interrupts and interrupts.pop()())
    assert "states/s" in shown[0]
    assert shown[-2:] == ["", "'interrupted'"]
    assert psutil.Process(manager.provisioner.pid).children() == []


def test_a_program_takes_its_functions_from_several_cells(kernel):
    shown_by(kernel[1], "def add(g, n):\n    g.x += n")
    cell = """
p = tb.Program(x=0)

@p.thread(copies=2)
def worker(g):
    with tb.atomic():
        add(g, 2)

p.always("small", lambda g: g.x < 4)
tb.check(p, workers=2)"""
    assert "cell:5" in shown_by(kernel[1], cell)[-1]
    assert shown_by(kernel[1], "def add(g, n):\n    g.x = n\ntb.check(p).verdict") == [
        "'exhausted'"
    ]


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("notebooks/*.ipynb")), ids=lambda p: p.name)
def test_an_example_notebook_is_stored_without_outputs_and_runs(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in code)
    NotebookClient(notebook, timeout=120).execute(cwd=tmp_path)
    outputs = [output for cell in code for output in cell.outputs]
    assert outputs and not [each for each in outputs if each.get("name") == "stderr"]


def test_progress_is_cleared_if_its_first_drawing_is_interrupted(monkeypatch):
    drawn = []

    def display(bar, msg=None, pos=None):
        drawn.append(msg)
        if msg is None:
            raise KeyboardInterrupt

    monkeypatch.setattr(bars.LogBar, "display", display)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt), progress.progress_bar(True) as show:
        show(1, "working")
    assert drawn == [None, ""] and not bars.LogBar._lock._is_owned()
