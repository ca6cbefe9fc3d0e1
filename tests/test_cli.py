"""The command line, and its exit statuses."""

import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import EXAMPLES, run

TIEBREAK = Path(sys.executable).with_name("tiebreak")
COUNTER = EXAMPLES / "python/counter.py"
PROOF = "wrong_lock(1,1,fixed=True)"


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


def test_a_program_in_a_file_races():
    program = EXAMPLES / "python/lock_free_counter.py"
    run(TIEBREAK, "check", program, "-p", "modulus=3", "--workers", 2, status=1)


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
        (["check", COUNTER, "-p", "thread=1"], "did you mean 'threads'"),
        (["check", COUNTER, "--save", "nowhere/bug.json"], "not a file in a folder that exists"),
        (["explore", COUNTER, "--seed", "1"], "unrecognized arguments"),
        (["check", "--max-state", "1", COUNTER], "did you mean '--max-states'?"),
        (["chekc", COUNTER], "did you mean 'check'?"),
        (["--verison"], "did you mean '--version'?"),
        (["check", COUNTER, "-p", "threads=1", "-p", "threads=2"], "threads is given twice"),
        (["check", COUNTER, "--hang-seconds", "0"], "must be a number above 0"),
        (["replay", COUNTER, "broken.py"], "broken.py: not a valid trace"),
    ],
)
def test_bad_input(arguments, message, tmp_path):
    (tmp_path / "empty.py").touch()
    (tmp_path / "broken.py").write_text("def (")
    assert message in run(TIEBREAK, *arguments, status=2, cwd=tmp_path).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("kind", ["plug-in", "subject"])
def test_a_signal_prints_the_partial_result(number, send, kind, plugin):
    model = plugin(EXAMPLES / "c/anderson.c") if kind == "plug-in" else PROOF
    command = [TIEBREAK, "check", model, "--strategy", "walk", "--progress", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes, start_new_session=True) as process:
        assert "states/s" in process.stderr.readline()
        send(process.pid, number)
        assert json.loads(process.communicate(timeout=10)[0])["reason"] == "interrupted"
    assert process.returncode == 3


def redirected(arguments, redirection, status):
    return run("sh", "-c", f'"$@" {redirection}', "sh", TIEBREAK, *arguments, status=status)


@pytest.mark.parametrize("redirection", [">&-", "1</dev/null"])
@pytest.mark.parametrize(
    "arguments",
    [["check", PROOF], ["check", COUNTER, "-pthreads=2", "--json"], ["--help"], ["--version"]],
)
def test_output_that_cannot_be_written(arguments, redirection):
    (line,) = redirected(arguments, redirection, status=2).stderr.splitlines()
    assert line.startswith("tiebreak: cannot write to standard output")


@pytest.mark.parametrize("redirection", ["2>&-", "2</dev/null"])
def test_errors_that_cannot_be_written(redirection, tmp_path):
    assert not redirected(["check", "missing.dve"], redirection, status=2).stdout
    redirected(["check", "--wrong"], redirection, status=2)
    noisy = write_model(tmp_path, "lambda n: print(n, file=sys.stderr) or [], goal=bool")
    redirected(["check", noisy], redirection, status=2)
    redirected(["check", COUNTER, "-pthreads=2"], redirection, status=0)


def test_a_reader_that_has_gone_leaves_the_verdict():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([TIEBREAK, "check", PROOF], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(
    "arguments",
    [
        ["check", "\x1b[2J.dve"],
        ["check", "raises.py"],
        ["check", "model.py"],
        ["check", COUNTER, "--\x1b[2J"],
        ["check", COUNTER, "-p", "\x1b[2J=1"],
    ],
)
def test_errors_escape_control_characters(arguments, tmp_path):
    (tmp_path / "raises.py").write_text(r"raise ValueError('\x1b[2J')")
    write_model(tmp_path, r"lambda n: sys.exit('\x1b[2J'), goal=bool")
    status = 4 if "model.py" in arguments else 2
    errors = run(TIEBREAK, *arguments, status=status, cwd=tmp_path).stderr
    assert "[2J" in errors and "\x1b" not in errors


def test_a_false_parameter_is_false():
    run(TIEBREAK, "check", "wrong_lock(1,1)", "-p", "fixed=false", status=1)
    run(TIEBREAK, "check", "wrong_lock(1,1)", "-p", "fixed=TRUE", status=0)
    run(TIEBREAK, "check", "wrong_lock(1,1)", "-p", "fixed=flase", status=2)


def test_an_output_that_is_an_input_is_refused_before_the_work(tmp_path):
    here = {"cwd": tmp_path}
    model = write_model(tmp_path, "lambda n: print('ran') or [(0, 1)], goal=bool")
    run(TIEBREAK, "check", model, "--save", "bug.json", status=1, **here)
    (tmp_path / "plan.toml").write_text('seeds = 1\n[models]\nm = "model.py"\n[configs]\na = {}\n')
    run(TIEBREAK, "experiment", "plan.toml", **here)
    (tmp_path / "rules.theory").write_text("goal a.")
    links = {
        "m.json": model,
        "t.svg": "bug.json",
        "plan.html": "plan.jsonl",
        "r.dot": "rules.theory",
    }
    for name, target in links.items():
        (tmp_path / name).symlink_to(target)
    before = {file: file.read_bytes() for file in tmp_path.glob("*.*")}
    for command in [
        "check model.py --save m.json",
        "replay model.py bug.json --save ./bug.json",
        "minimize model.py bug.json --save bug.json",
        "draw model.py bug.json --out t.svg",
        "experiment plan.toml --out plan.toml",
        "experiment plan.toml --out m.json",
        "report plan.jsonl",
        "worlds rules.theory --draw r.dot",
    ]:
        assert not run(TIEBREAK, *command.split(), status=2, **here).stdout
    assert before == {file: file.read_bytes() for file in tmp_path.glob("*.*")}
    run(TIEBREAK, "minimize", model, "bug.json", "--save", "short.json", status=1, **here)


def test_a_callback_that_raises_in_a_crosscheck_is_no_failed_check(tmp_path):
    model = write_model(tmp_path, "lambda n: [(0, 1 // (1 - n))], goal=lambda n: n > 5")
    assert "ZeroDivisionError" in run(TIEBREAK, "crosscheck", model, status=4).stderr


def test_a_failed_start_is_no_verdict():
    code = "import sys; sys.modules['tiebreak._native'] = None; from tiebreak.__main__ import main"
    done = run(sys.executable, "-c", f"{code}; sys.exit(main())", "--version", status=2)
    assert done.stderr.startswith("tiebreak: cannot run: ") and done.stderr.count("\n") == 1
