"""Runs each of Tiebreak's front ends from an installation. Run it in an empty folder.

It needs `tiebreak[c]` and pytest. With `--bare` it needs neither, and leaves out their two parts.
"""

import os
import subprocess
import sys
import sysconfig
import threading
from pathlib import Path

import tiebreak as tb

TIEBREAK = Path(sysconfig.get_path("scripts"), "tiebreak")

MARKED_TEST = """
import pytest
from job import two_adders

@pytest.mark.tiebreak
def test_two_adders():
    two_adders()
"""

C_PROGRAM = """
#include <assert.h>
#include <pthread.h>

_Atomic int seats = 1;

void *sell(void *unused) {
  if (seats > 0)
    seats--;
  return NULL;
}

int main(void) {
  pthread_t agent;
  pthread_create(&agent, NULL, sell, NULL);
  sell(NULL);
  pthread_join(agent, NULL);
  assert(seats == 0);
}
"""


def output_of(*command, status, **variables):
    done = subprocess.run(
        command, capture_output=True, text=True, errors="replace", env=os.environ | variables
    )
    assert done.returncode == status, done
    return done.stdout


def lost_update():
    p = tb.Program(counter=0)

    @p.thread(copies=2)
    def worker(g):
        g.counter += 1

    @p.thread
    def main(g):
        for thread in worker:
            thread.join()
        assert g.counter == 2

    return p


class Counter:
    def __init__(self):
        self.value = 0

    def add(self):
        self.value += 1


def two_adders():
    counter = Counter()
    thread = threading.Thread(target=counter.add)
    thread.start()
    counter.add()
    thread.join()
    assert counter.value == 2


def callbacks():
    model = tb.Model(1, lambda n: [("double", 2 * n), ("add 3", n + 3)], goal=lambda n: n == 10)
    assert len(tb.check(model, workers=2).trace) == 3


def program():
    p = lost_update()
    assert tb.check(p, workers=2).property == "assert g.counter == 2"
    assert p.compile().backend == "native"
    assert tb.explain(p).accounts[0].findings


def dve_file():
    Path("up.dve").write_text(
        "byte x; process P { state s; init s; trans s -> s { effect x = x + 1; }; } system async;"
    )
    assert len(tb.check(tb.load("up.dve", goal="x==5")).trace) == 5
    assert "after 5 steps" in output_of(TIEBREAK, "check", "up.dve", "--goal", "x==5", status=1)


def spec():
    s = tb.Spec(inside=set())

    @s.action(who=("ann", "bob"))
    def enter(g, who):
        tb.require(who not in g.inside)
        g.inside.add(who)

    s.always("one at a time", lambda g: len(g.inside) < 2)
    assert tb.check(s).property == "one at a time"


def scenario():
    result = tb.check(tb.Scenario(two_adders))
    assert result.property == "assertion"
    assert "self.value += 1" in str(result.trace)


def experiment():
    configs = {"rdfs": {"strategy": "rdfs"}}
    results = tb.experiment({"p": lost_update()}, configs, seeds=4, out="rows.jsonl")
    assert results.summary("p", "rdfs").density == 1
    try:
        results.to_pandas()
        sys.exit("this installation has the analysis extra")
    except ImportError as error:
        assert "tiebreak[analysis]" in str(error)
    plan = 'seeds = 2\n[models]\nm = "reorder(2,1)"\n[configs]\nauto = {}\n'
    Path("plan.toml").write_text(plan)
    output_of(TIEBREAK, "experiment", "plan.toml", status=0)


def header():
    assert (Path(tb.get_include()) / "tiebreak.h").read_bytes().count(b"tb_check") > 1


def pytest_plugin():
    Path("test_marked.py").write_text(MARKED_TEST)
    pytest = sys.executable, "-m", "pytest", "test_marked.py"
    shown = output_of(*pytest, status=1, PYTHONPATH=str(Path(__file__).parent))
    assert "1 failed" in shown and "writes value = 1" in shown, shown


def c_program():
    Path("seats.c").write_text(C_PROGRAM)
    # Without the variable, a clang on the path would hide a fault in the extra.
    shown = output_of(TIEBREAK, "check", "seats.c", status=1, TIEBREAK_CLANG="ziglang")
    assert "at seats.c:18, with assertion: seats == 0" in shown, shown


if __name__ == "__main__":
    assert Path(sys.prefix).resolve() in Path(tb.__file__).resolve().parents
    parts = [callbacks, program, dve_file, spec, scenario, experiment, header]
    if sys.argv[1:] != ["--bare"]:
        parts += [pytest_plugin, c_program]
    for part in parts:
        part()
    print("ok")
