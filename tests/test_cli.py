"""The command line, and its exit statuses."""

import json
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import EXAMPLES, run

TIEBREAK = Path(sys.executable).with_name("tiebreak")
COUNTER = EXAMPLES / "python/counter.py"


def write_model(folder, arguments):
    path = folder / "model.py"
    path.write_text(f"import sys, tiebreak as tb\nmodel = tb.Model(0, {arguments})\n")
    return path


@pytest.mark.parametrize("language", ["c", "python"])
def test_find_save_repeat_and_replay(language, plugin, tmp_path):
    model = plugin(EXAMPLES / "c/counter.c") if language == "c" else COUNTER
    # A bare file name must mean the file in this folder.
    model, here = model.name, {"cwd": model.parent}
    saved = tmp_path / "bug.json"
    found = run(
        TIEBREAK,
        "check",
        model,
        "-p",
        "modulus=3",
        "--workers",
        2,
        "--save",
        saved,
        status=1,
        **here,
    )
    repeat = shlex.split(found.stdout.splitlines()[0].partition("repeat with: tiebreak")[2])
    again = json.loads(run(TIEBREAK, *repeat, "--json", status=1, **here).stdout)
    assert (again["verdict"], again["property"], again["workers"]) == ("found", "no lost update", 1)
    assert again["trace"] == json.loads(saved.read_text())["steps"]
    assert (
        "found" in run(TIEBREAK, "replay", model, saved, "-p", "modulus=3", status=1, **here).stdout
    )
    assert (
        "does not apply"
        in run(TIEBREAK, "replay", model, saved, "-p", "modulus=50", status=2, **here).stderr
    )


def test_proofs_and_budgets():
    assert run(TIEBREAK, "check", COUNTER, "-p", "threads=2").stdout.startswith("exhausted")
    for flag, value in [
        ("--max-states", "1e2"),
        ("--max-memory", "20K"),
        ("--max-depth", "3"),
        ("--queue-bound", "1"),
    ]:
        done = run(TIEBREAK, "check", COUNTER, "-p", "modulus=9", flag, value, "--json", status=3)
        assert json.loads(done.stdout)["reason"] == flag[2:].replace("-", "_")
    counts = json.loads(run(TIEBREAK, "explore", COUNTER, "-p", "threads=1", "--json").stdout)
    assert (counts["complete"], counts["states"], counts["deadlocks"], counts["levels"]) == (
        True,
        7,
        1,
        [1] * 7,
    )
    assert run(TIEBREAK, "explore", COUNTER, "--max-states", 5, status=3).stdout.startswith(
        "incomplete"
    )


def test_a_failing_model(tmp_path):
    model = write_model(
        tmp_path, "lambda n: [('next', n + 1 + 0 // (n - 2))], goal=lambda n: False"
    )
    done = run(TIEBREAK, "check", model, "--json", status=4)
    assert "ZeroDivisionError" in done.stderr and "model.py" in done.stderr
    assert len(json.loads(done.stdout)["trace"]) == 2
    run(TIEBREAK, "check", write_model(tmp_path, "lambda n: sys.exit(0), goal=bool"), status=4)


def test_a_model_that_prints_does_not_spoil_the_output(tmp_path):
    model = write_model(tmp_path, r"lambda n: print('noise') or [('\x1b[2Jé', 1)], goal=bool")
    done = run(TIEBREAK, "check", model, "--json", status=1)
    assert json.loads(done.stdout)["verdict"] == "found" and "noise" in done.stderr
    assert (
        "\x1b"
        not in run(TIEBREAK, "check", model, status=1, env={"PYTHONIOENCODING": "ascii"}).stdout
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "missing.py"], "missing.py: No such file"),
        (["check", "empty.py"], "defines no `model`"),
        (["check", "broken.py"], "line 1"),
        (["check", COUNTER, "--strategy", "bsf"], 'did you mean "bfs"'),
        (["check", COUNTER, "--max-states", "many"], "max_states must be a whole number"),
        (["check", COUNTER, "-p", "thread=1"], "unexpected keyword argument 'thread'"),
        (["check", COUNTER, "--save", "nowhere/bug.json"], "not a file in a folder that exists"),
        (["explore", COUNTER, "--seed", "1"], "unrecognized arguments"),
        (["replay", COUNTER, "broken.py"], "broken.py: not a valid trace"),
    ],
)
def test_bad_input(arguments, message, tmp_path):
    (tmp_path / "empty.py").touch()
    (tmp_path / "broken.py").write_text("def (")
    assert message in run(TIEBREAK, *arguments, status=2, cwd=tmp_path).stderr


def test_ctrl_c_prints_the_partial_result(plugin):
    command = [
        TIEBREAK,
        "check",
        plugin(EXAMPLES / "c/anderson.c"),
        "--strategy",
        "walk",
        "--progress",
        "--json",
    ]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        assert "states/s" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert json.loads(process.communicate(timeout=10)[0])["reason"] == "interrupted"
    assert process.returncode == 3
