"""Checkpoints from Python, C and the command line, across processes, signals and full disks."""

import contextlib
import gzip
import io
import json
import os
import re
import resource
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import EXAMPLES, ROOT, WARNINGS, run

import tiebreak as tb

SIZE = 30_011

# Its states have classes that the initial one lacks, and it signals itself from a callback.
RING = """
import collections, dataclasses, enum, fractions, os
import tiebreak as tb

BAD = -1
Pair = collections.namedtuple("Pair", "n half")

class Parity(enum.Enum):
    EVEN = 0
    ODD = 1

@dataclasses.dataclass(frozen=True)
class Box:
    pair: Pair
    parity: Parity

def box(n):
    return Box(Pair(n, fractions.Fraction(n, 2)), Parity(n % 2)) if n else 0

def steps(state):
    n = state and state.pair.n
    yield "add", box((n + 1) % 3001)
    yield "leap", box((n * 7 + 3) % 3001)

def good(state):
    if state and state.pair.n == 2000 and os.path.islink("signal"):
        os.kill(os.getpid(), int(os.readlink("signal")))
    return not state or state.pair.n != BAD

model = tb.Model(0, steps, always=good)
if __name__ == "__main__":
    try:
        print(tb.check(model, strategy="bfs", checkpoint="search.ckpt"))
    except tb.Interrupted as stop:
        print(stop.result)
"""


def ring(bad=-1, calls=None):
    def steps(n):
        if calls is not None:
            calls.append(n)
        yield "add", (n + 1) % SIZE
        yield "leap", (n * 7 + 3) % SIZE

    return tb.Model(0, steps, always={"good": lambda n: n != bad})


def counts(stats):
    stats = stats if isinstance(stats, dict) else vars(stats)
    return [stats[name] for name in ("states", "transitions", "expansions", "depth")]


def command(*arguments):
    return [sys.executable, "-m", "tiebreak", *map(str, arguments), "--json"]


def answer(*arguments, **options):
    return json.loads(run(*command(*arguments), **options).stdout)


def saved_states(notes):
    return int(re.search(r"which had ([\d,]+) state", str(notes))[1].replace(",", ""))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "search.ckpt"


def test_the_same_call_goes_on_and_repeats_little(path):
    calls = []
    model = ring(calls=calls)
    first = tb.check(model, max_states=25_000, checkpoint=path)
    assert (first.reason, first.stats.states) == ("max_states", 25_000)
    before = len(calls)
    second = tb.check(model, checkpoint=path)
    repeated = len(calls)
    unbroken = tb.check(model, seed=first.seed)
    assert (second.verdict, counts(second.stats)) == ("exhausted", counts(unbroken.stats))
    assert before < repeated < 1.05 * (len(calls) - repeated)
    assert list(path.parent.iterdir()) == []


def test_max_seconds_is_for_each_call(path):
    model = tb.Model(0, lambda n: [("next", min(time.sleep(0.001) or n + 1, 400))])
    calls = [tb.explore(model, max_seconds=0.1, checkpoint=path)]
    while calls[-1].reason == "max_seconds" and len(calls) < 400:
        calls.append(tb.explore(model, max_seconds=0.1, checkpoint=path))
    assert (len(calls) > 2, calls[-1].levels) == (True, [1] * 401)


def test_python_callbacks_resume_on_one_worker_whatever_is_asked(path):
    tb.check(ring(), strategy="rdfs", workers=3, max_states=500, checkpoint=path)
    result = tb.check(ring(), strategy="rdfs", workers=2, checkpoint=path)
    assert (result.verdict, saved_states(result.notes) > 490) == ("exhausted", True)
    assert "ran 1 of 2 workers" in result.notes[0]


def test_a_heuristic_function_steers_a_resumed_program(path):
    model = tb.load(EXAMPLES / "dve/philosophers.dve")
    options = {"strategy": "gds", "heuristic": lambda state: len(str(state)), "minimize": None}
    tb.check(model, **options, max_states=4, checkpoint=path)
    with pytest.raises(tb.UsageError, match="another model"):
        tb.check(model, **options | {"heuristic": lambda _: 0}, checkpoint=path)
    assert tb.check(model, **options, checkpoint=path).trace == tb.check(model, **options).trace


def test_a_change_in_one_stored_state_is_refused(path):
    tb.check(ring(), strategy="bfs", max_states=25_000, checkpoint=path)
    before = path.read_bytes()
    with pytest.raises(tb.UsageError, match=r"search\.ckpt is of another model: its code or data"):
        tb.check(ring(bad=12_345), strategy="bfs", checkpoint=path)
    assert path.read_bytes() == before


def reading_in_one_state(read):
    return tb.Model(0, lambda n: [("next", (n + 1) % SIZE)], always=lambda n: n != 1234 or read())


@pytest.mark.parametrize("before", ["yes", None])
def test_an_edited_file_that_one_state_read_is_refused(tmp_path, path, before):
    setting = tmp_path / "setting.txt"

    def read():
        try:
            return setting.read_text() == "yes"
        except FileNotFoundError:
            return True

    if before:
        setting.write_text(before)
    for most in (5000, 9000):
        tb.check(reading_in_one_state(read), max_states=most, checkpoint=path)
    setting.write_text("no")
    with pytest.raises(tb.UsageError, match=r'setting\.txt" is not what it read then'):
        tb.check(reading_in_one_state(read), checkpoint=path)
    setting.write_text(before) if before else setting.unlink()
    assert saved_states(tb.check(reading_in_one_state(read), checkpoint=path).notes) == 9000


@pytest.mark.parametrize(
    "opened",
    [
        lambda name, open=open: open(name, "rb"),
        lambda name, open=open: open(mode="a+", file=os.fsencode(name)),
        lambda name: os.fdopen(os.open(name, os.O_RDONLY)),
        lambda name: os.fdopen(os.open(flags=os.O_RDWR, mode=0o600, path=name)),
        io.open_code,
        gzip.open,
    ],
)
def test_each_way_to_open_a_file_is_noted(tmp_path, path, opened):
    setting = tmp_path / "setting"

    def read(name=str(setting)):
        with opened(name):
            return True

    setting.write_text("yes")
    tb.check(reading_in_one_state(read), max_states=5000, checkpoint=path)
    setting.write_text("no")
    with pytest.raises(tb.UsageError, match='setting" is not what it read then'):
        tb.check(reading_in_one_state(read), checkpoint=path)


@pytest.mark.parametrize(
    "read",
    [
        lambda: os.getenv("SETTING") != "no",
        lambda name="SETTING": os.environ.get(name) != "no",
        lambda variables=os.environ: variables.get("SETTING") != "no",
    ],
)
def test_only_an_environment_variable_that_is_read_must_stay_the_same(path, monkeypatch, read):
    tb.check(reading_in_one_state(read), max_states=5000, checkpoint=path)
    monkeypatch.setenv("JOB_NUMBER", "2")
    tb.check(reading_in_one_state(read), max_states=9000, checkpoint=path)
    monkeypatch.setenv("SETTING", "no")
    with pytest.raises(tb.UsageError, match="another model"):
        tb.check(reading_in_one_state(read), checkpoint=path)


def test_a_file_that_was_sought_must_stay_away_unless_it_is_a_log(tmp_path, path):
    flag, log = tmp_path / "flag", tmp_path / "log"

    def read():
        heading = "" if log.exists() else "visits\n"
        with log.open("a") as file:
            file.write(heading + "one\n")
        return not flag.exists()

    for most in (5000, 7000, 9000):
        tb.check(reading_in_one_state(read), max_states=most, checkpoint=path)
    flag.touch()
    with pytest.raises(tb.UsageError, match='flag" is not what it read then'):
        tb.check(reading_in_one_state(read), checkpoint=path)


@pytest.mark.parametrize("listed", [os.listdir, lambda folder: list(Path(folder).glob("*"))])
def test_a_folder_that_was_listed_must_have_the_same_names(tmp_path, path, listed):
    model = reading_in_one_state(lambda folder=str(tmp_path): "stop" not in str(listed(folder)))
    for most in (5000, 7000, 9000):
        tb.check(model, max_states=most, checkpoint=path)
    (tmp_path / "stop").touch()
    with pytest.raises(tb.UsageError, match='/" is not what it read then'):
        tb.check(model, checkpoint=path)


@pytest.mark.parametrize("journal", ["delete", "wal"])
@pytest.mark.parametrize("is_held", [False, True])
def test_a_database_that_was_read_must_stay_the_same(tmp_path, path, journal, is_held):
    name = str(tmp_path / "limits.db")
    with contextlib.closing(sqlite3.connect(name, isolation_level=None)) as own:
        own.executescript(f"pragma journal_mode={journal}; create table stops(n)")

        def read(held=own if is_held else None):
            with contextlib.closing(sqlite3.connect(":memory:" if held else name)) as fresh:
                return not (held or fresh).execute("select * from stops").fetchall()

        for most in (5000, 7000, 9000):
            tb.check(reading_in_one_state(read), max_states=most, checkpoint=path)
        own.execute("insert into stops values (1)")
        with pytest.raises(tb.UsageError, match="another model"):
            tb.check(reading_in_one_state(read), checkpoint=path)


READING_PLUGIN = r"""
#include <stdio.h>
#include <tiebreak.h>
static unsigned forbidden;

static bool next(void *context, const void *state, size_t size, tb_sink *out) {
  const unsigned after = (*(const unsigned *)state + 1) % 100000;
  return (void)context, tb_emit(out, &after, size, 0), true;
}

static bool is_forbidden(void *context, const void *state, size_t size, bool *holds) {
  return (void)context, (void)size, *holds = *(const unsigned *)state == forbidden, true;
}

TB_PLUGIN(loader) {
  static const unsigned zero = 0;
  FILE *input = fopen(NAME, "r"), *log = fopen("loads.log", "a");
  const bool is_read = fscanf(input, "%u", &forbidden) == 1;
  fputs("loaded\n", log), fclose(input), fclose(log);
  tb_model_def def = tb_model_def_init();
  def.state_size = sizeof zero, def.initial = &zero, def.successors = next, def.goal = is_forbidden;
  return is_read && tb_define(loader, &def);
}
"""


@pytest.mark.parametrize("name", ['"forbidden.txt"', 'tb_param(loader, "input")'])
def test_a_file_that_a_plugin_names_must_stay_the_same(tmp_path, path, plugin, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    source, given = tmp_path / f"reading{len(name)}.c", tmp_path / "forbidden.txt"
    source.write_text(READING_PLUGIN.replace("NAME", name))
    library, params = plugin(source), {"input": given} if "param" in name else {}
    given.write_text("200000")
    for most in (50_000, 60_000, 70_000):
        tb.check(tb.load(library, params=params), max_states=most, checkpoint=path)
    given.write_text("1235")
    with pytest.raises(tb.UsageError, match=r'forbidden\.txt" is not what it read then'):
        tb.check(tb.load(library, params=params), checkpoint=path)


def test_files_that_are_no_input_of_the_model_may_change(tmp_path, path):
    scratch, made, polled = (tmp_path / name for name in ("scratch", "made", "polled"))

    def read():
        scratch.write_text("yes")
        subprocess.run(["cp", scratch, made], check=True)
        texts = scratch.read_text(), made.read_text()
        made.unlink()
        return texts == ("yes", "yes")

    class Stop:
        def is_set(self):
            return polled.read_text() == "stop"

    polled.write_text("go")
    options = {"checkpoint": path, "cancel": Stop(), "progress": lambda _: polled.read_text()}
    tb.check(reading_in_one_state(read), max_states=5000, **options)
    scratch.unlink()
    polled.write_text("go on")
    assert saved_states(tb.check(reading_in_one_state(read), **options).notes) == 5000


def test_interned_states_are_refused_without_their_table(path):
    def interning():
        values = [0]

        def steps(index):
            value = (values[index] + 7) % 1000
            values.extend({value} - {*values})
            yield "next", values.index(value)

        return tb.Model(0, steps)

    tb.explore(interning(), max_states=500, checkpoint=path)
    with pytest.raises(tb.UsageError, match=r"another model: in a saved state.*IndexError"):
        tb.explore(interning(), checkpoint=path)


def test_an_edited_program_is_refused(tmp_path, path):
    source = tmp_path / "count.dve"
    text = (
        "byte x; process P { state s; init s; trans s -> s { guard x < 200; effect x = x + 1; }; }"
    )
    source.write_text(text + " system async;")
    answer("explore", source, "--max-states", 50, "--checkpoint", path, status=3)
    source.write_text(text.replace("200", "201") + " system async;")
    assert "another model" in answer("explore", source, "--checkpoint", path, status=2)["error"]


def test_another_version_is_refused(path):
    tb.check(ring(), max_states=9, checkpoint=path)
    path.write_bytes(old := path.read_bytes().replace(tb.__version__.encode(), b"0.0.1", 1))
    with pytest.raises(tb.UsageError, match=r"another version: it has version 0\.0\.1"):
        tb.check(ring(), checkpoint=path)
    assert path.read_bytes() == old


def test_what_cannot_be_resumed_is_refused(path, plugin):
    pointing = tb.load(plugin(ROOT / "tests/c/careless_plugin.c"), params={"fault": 4})
    for message, call in [
        ("holds an address", lambda: tb.explore(pointing, checkpoint=path)),
        ("visitor or aut", lambda: tb.explore(ring(), aut=f"{path}.aut", checkpoint=path)),
        (
            "no checkpoint",
            lambda: tb.experiment({"m": ring()}, {"c": {"checkpoint": path}}, seeds=1),
        ),
    ]:
        with pytest.raises(tb.UsageError, match=message):
            call()
    with pytest.raises(TypeError, match="path of a file"):
        tb.check(ring(), checkpoint=True)
    assert not path.exists()


@pytest.mark.parametrize(
    ("arguments", "number", "status"),
    [
        (["ring.py"], signal.SIGINT, 0),
        (["ring.py"], signal.SIGTERM, -signal.SIGTERM),
        *(
            (["-m", "tiebreak", "check", "ring.py", "--checkpoint", "search.ckpt"], number, 3)
            for number in (signal.SIGINT, signal.SIGTERM)
        ),
    ],
)
def test_a_signal_inside_a_property_saves_the_search(tmp_path, path, arguments, number, status):
    # Python polls for the signal now and then, so the search must last beyond it.
    slow = "        __import__('time').sleep(0.1)\n    return not state"
    (tmp_path / "ring.py").write_text(RING.replace("    return not state", slow))
    (tmp_path / "signal").symlink_to(str(int(number)))
    run(sys.executable, *arguments, cwd=tmp_path, status=status)
    assert path.exists()
    (tmp_path / "signal").unlink()
    shown = run(sys.executable, *arguments, cwd=tmp_path).stdout
    assert "3,001 states, 6,002 transitions" in shown and saved_states(shown) > 1


def test_an_edited_python_file_is_refused_unless_only_comments_changed(tmp_path, path):
    source, flags = tmp_path / "ring.py", ["--checkpoint", path]
    source.write_text(RING)
    answer("check", source, *flags, "--max-states", 2000, status=3)
    source.write_text(RING.replace("BAD = -1", "BAD = 1500"))
    assert "another model" in answer("check", source, *flags, status=2)["error"]
    source.write_text("# A comment.\n" + RING)
    assert answer("check", source, *flags)["stats"]["states"] == 3001


def test_kill_9_leaves_a_whole_checkpoint(plugin, path):
    model = plugin(EXAMPLES / "c/peterson.c")
    unbroken, flags = answer("explore", model), ["--checkpoint", path, "--checkpoint-seconds", 0]
    draft = path.with_name(f".{path.name}.part")

    def version():
        return path.stat().st_mtime_ns if path.exists() else None

    for workers in (1, 3, 2, 1):
        arguments, old = command("explore", model, *flags, "--workers", workers), version()
        with subprocess.Popen(arguments, start_new_session=True) as search:
            # It has saved once, and is writing again.
            while search.poll() is None and (version() == old or not draft.exists()):
                time.sleep(0.0005)
            os.killpg(search.pid, signal.SIGKILL)
    resumed = answer("explore", model, *flags[:2])
    assert (resumed["levels"], saved_states(resumed["notes"]) > 0) == (unbroken["levels"], True)
    assert list(path.parent.iterdir()) == []


def small_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))


@pytest.fixture
def c_program(tmp_path):
    prefix = Path(os.environ.get("TIEBREAK_PREFIX", ROOT / "build/prefix"))

    def build(*flags):
        library = [prefix / "lib/libtiebreak.so", f"-Wl,-rpath,{prefix}/lib"]
        source, program = ROOT / "tests/c/resuming.c", tmp_path / "program"
        run(
            "cc",
            "-std=c99",
            *WARNINGS,
            *flags,
            f"-I{prefix}/include",
            source,
            *library,
            "-o",
            program,
        )
        return program

    return build


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_c_program_is_saved_before_a_signal_ends_it(c_program, path, number):
    program, options = c_program(), ["strategy", "bfs", "checkpoint", path]
    run(program, 1_000_003, int(number), *options, status=-number)
    shown = run(program, 1_000_003, 0, *options).stdout
    assert "1,000,003 states, 2,000,006 transitions" in shown
    assert int(shown.split()[-1]) < 1_000_003


def test_a_c_program_with_other_code_or_data_is_refused(c_program, path):
    options = ["strategy", "bfs", "checkpoint", path]
    run(c_program(), SIZE, 0, *options, "max_states", 25_000)
    assert "changed in the state" in run(c_program(), SIZE + 2, 0, *options, status=1).stdout
    other = c_program("-DFORBIDDEN=12345")
    assert "its code or data have changed" in run(other, SIZE, 0, *options, status=1).stdout


def test_a_full_disk_loses_neither_the_checkpoint_nor_the_search(c_program, path):
    search = [c_program(), SIZE, 0, "strategy", "bfs", "checkpoint", path]
    run(*search, "max_states", 500)
    before = path.read_bytes()
    shown = run(*search, "max_states", 29_000, preexec_fn=small_disk).stdout
    assert "29,000 states" in shown and "search.ckpt failed 1 time: file too large" in shown
    assert "not saved where it stopped" in shown
    assert (path.read_bytes(), len(list(path.parent.iterdir()))) == (before, 2)
    shown = run(*search, "checkpoint_seconds", 0, preexec_fn=small_disk).stdout
    assert "exhausted" in shown and "30,011 states" in shown
