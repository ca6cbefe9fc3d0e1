"""On the command line, a model that exits, crashes or hangs gives status 4 and the path there."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT, run

import tiebreak as tb

TIEBREAK = Path(sys.executable).with_name("tiebreak")
CAUSES = {
    "exit0": "exited with status 0",
    "exit1": "exited with status 1",
    "_exit": "exited with status 0",
    "abort": f"died of signal {signal.SIGABRT:d}",
    "segv": f"died of signal {signal.SIGSEGV:d}",
    "hang": "hung",
}
SCRIPT = """
import atexit, ctypes, os, sys, time, tiebreak as tb
def successors(n):
    if n == 5:
        {callback}
    return [("up", n + 1)] if n < 9 else []
model = tb.Model(0, successors, always=lambda n: n < 10)
{top}
"""


@pytest.fixture
def library(plugin):
    return plugin(ROOT / "tests/c/misbehaving_plugin.c")


@pytest.fixture
def faulty(library):
    """The arguments for a plug-in that misbehaves."""
    return lambda how, where="successors": [library, "-p", f"how={how}", "-p", f"where={where}"]


@pytest.fixture
def script(tmp_path):
    def write(callback="pass", top=""):
        (tmp_path / "model.py").write_text(SCRIPT.format(callback=callback, top=top))
        return tmp_path / "model.py"

    return write


def failure(*arguments, command="check"):
    return json.loads(run(TIEBREAK, command, *arguments, "--json", status=4).stdout)


def assert_leads_to_the_state(fields):
    assert (len(fields["trace"]), fields["trace"][-1]["state"]) == (7, "a=4 b=3")


def limit(how):
    return ["--hang-seconds", 1] if "hang" in how or "sleep" in how else []


@pytest.mark.parametrize("how", CAUSES)
def test_a_c_callback(how, faulty, tmp_path):
    fields = failure(*faulty(how), *limit(how), "--save", tmp_path / "path.json")
    assert f"the successor callback failed: the process {CAUSES[how]}" in fields["error"]
    assert_leads_to_the_state(fields)
    assert json.loads((tmp_path / "path.json").read_text())["steps"] == fields["trace"]


def test_a_drawn_seed_repeats_the_path(faulty):
    arguments = [*faulty("exit0", "invariant"), "--strategy", "rdfs"]
    first = failure(*arguments)
    assert 'the property "fine" failed' in first["error"]
    assert failure(*arguments, "--seed", first["seed"])["trace"] == first["trace"]
    text = run(TIEBREAK, "check", *arguments, "--seed", first["seed"], status=4)
    assert f"after 7 steps, from seed {first['seed']}" in text.stderr and not text.stdout


@pytest.mark.parametrize("how", ["_exit", "hang"])
@pytest.mark.parametrize("options", ["--strategy=rdfs", "--strategy=bfs", "-psafe=0"])
def test_several_workers(how, options, faulty):
    fields = failure(*faulty(how), *limit(how), "--workers", 3, options, "--seed", 1)
    assert CAUSES[how] in fields["error"]
    assert_leads_to_the_state(fields)


@pytest.mark.parametrize(
    "command", ["explore", "explain", "coverage", "audit", "crosscheck", "optimal-traces"]
)
def test_other_commands(command, faulty):
    fields = failure(*faulty("exit0"), command=command)
    assert "exited with status 0" in fields["error"]
    assert fields["trace"][-1]["state"] == "a=4 b=3"


def test_a_state_that_also_kills_the_printer(faulty):
    fields = failure(*faulty("segv", "successors,printer"), "--strategy", "bfs")
    assert "the successor callback" in fields["error"] and fields["trace"][-1]["state"] == "0403"


@pytest.mark.parametrize("how", ["exit0", "segv", "hang"])
@pytest.mark.parametrize(
    ("where", "when"), [("loading", "loading"), ("atexit", "after the search")]
)
def test_outside_the_search(how, where, when, faulty):
    how = "_exit" if (how, where) == ("exit0", "atexit") else how
    error = failure(*faulty(how, where), *limit(how))["error"]
    assert when in error and CAUSES[how] in error


def test_what_c_prints_is_kept_apart_from_json(faulty):
    done = run(TIEBREAK, "check", *faulty("print"), "--json")
    assert json.loads(done.stdout)["verdict"] == "exhausted" and "noise" in done.stderr


@pytest.mark.parametrize(
    ("callback", "cause"),
    [
        ("sys.exit(0)", "SystemExit"),
        ("raise GeneratorExit", "GeneratorExit"),
        ("os._exit(1)", "exited with status 1"),
        ("ctypes.string_at(0)", "died of signal"),
        ("time.sleep(600)", "hung"),
    ],
)
@pytest.mark.parametrize("workers", [1, 2])
def test_a_python_callback(callback, cause, workers, script):
    hang = ["--hang-seconds", 3] if cause == "hung" else []
    fields = failure(script(callback), *hang, "--workers", workers)
    assert cause in fields["error"] and isinstance(fields["seed"], int)
    assert [step["state"] for step in fields["trace"]] == list("12345")


@pytest.mark.parametrize("top", ["sys.exit(0)", "os._exit(0)", "atexit.register(os._exit, 1)"])
def test_a_python_file(top, script, tmp_path):
    assert "exit" in failure(script(top=top))["error"]
    (tmp_path / "plan.toml").write_text('seeds = 1\n[models]\nm = "model.py"\n[configs]\na = {}\n')
    run(TIEBREAK, "experiment", tmp_path / "plan.toml", status=4)


def test_exit_handlers_run_once(script):
    done = run(TIEBREAK, "check", script(top="atexit.register(print, 'bye')"))
    assert done.stdout.count("bye\n") == 1


@pytest.mark.parametrize("command", ["audit", "crosscheck"])
def test_a_request_to_exit_is_no_finding(command, script):
    assert "exit" in failure(script("sys.exit(0)"), command=command)["error"].lower()


def test_slow_callbacks_are_no_hang(script):
    slow = "model = tb.Model(0, lambda n: time.sleep(0.2) or [(0, (n + 1) % 12)], final=bool)"
    run(TIEBREAK, "check", script(top=slow), "--hang-seconds", 2, "--strategy", "bfs")


@pytest.mark.parametrize("options", [[], ["-psafe=0", "--workers=2"]])
def test_max_seconds_stops_a_hung_callback(options, faulty):
    assert_leads_to_the_state(failure(*faulty("hang"), "--max-seconds", 2, *options))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_hung_callback(number, faulty):
    command = [TIEBREAK, "check", *faulty("hang"), "--hang-seconds=inf", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        assert process.stderr.readline() == "hanging\n"
        process.send_signal(number)
        assert_leads_to_the_state(json.loads(process.communicate(timeout=60)[0]))
    assert process.returncode == 4


def test_a_race_in_python_gives_the_path_too(library):
    model = tb.load(library, params={"how": "_exit", "where": "successors", "safe": 0})
    with pytest.raises(tb.ModelError, match="exited with status 0") as caught:
        tb.check(model, workers=2, seed=1)
    assert (len(caught.value.trace), caught.value.trace[-1].description) == (7, "a=4 b=3")


def test_a_death_while_a_trace_is_minimized_has_its_path(tmp_path):
    (tmp_path / "model.py").write_text(
        "import os, tiebreak as tb\n"
        "def successors(n):\n"
        "    if n == -1:\n"
        "        os._exit(0)\n"
        "    return [('up', n + 1), ('aside', -1)][: 1 + (n == 0)]\n"
        "model = tb.Model(0, successors, always=lambda n: n < 9)\n"
    )
    words = tmp_path / "model.py", "--strategy", "dfs"
    run(TIEBREAK, "check", *words, "--minimize", "none", status=1)
    assert [step["label"] for step in failure(*words)["trace"]] == ["aside"]


def test_two_outputs_may_not_be_one_file(script, tmp_path):
    same = tmp_path / "same.svg"
    refused = run(TIEBREAK, "check", script(), "--save", same, "--diagram", same, status=2)
    assert "--save and --diagram both name" in refused.stderr and not same.exists()
