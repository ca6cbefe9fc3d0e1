"""`load` gives the model that is in the files now, and its traces say what it was made with."""

import ctypes
import json
import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import EXAMPLES, ROOT, run

import tiebreak as tb
from tiebreak._models.digest import digest_of

COUNTER = """
import importlib, os, sys
import tiebreak as tb
{}
def step(n):
    {}
    yield "inc", min(n + 1, LIMIT)
model = tb.Model(0, step, always=lambda n: True)
"""
OWN_PATH = "sys.path.append(os.path.join(os.path.dirname(__file__), 'lib'))"
LAYOUTS = {
    "module": ("protocol.py", "from protocol import LIMIT", ""),
    "package": ("wire/limits.py", "from wire import LIMIT", ""),
    "namespace": ("lib/limits.py", "from lib.limits import LIMIT", ""),
    "own path": ("lib/protocol.py", f"{OWN_PATH}; from protocol import LIMIT", ""),
    "indirect": ("protocol.py", "from middle import LIMIT", ""),
    "late": ("protocol.py", "", "from protocol import LIMIT"),
    "late by name": ("protocol.py", "", "LIMIT = importlib.import_module('protocol').LIMIT"),
    "late in a helper": ("protocol.py", "import lazy", "LIMIT = lazy.limit()"),
}
PLUGIN = """
#include <tiebreak.h>
#ifdef __cplusplus
inline int &limit() { static int n = LIMIT; return n; }
#else
static int n = LIMIT;
#define limit() n
#endif
#ifdef LINKED
int more(void);
#else
#define more() 0
#endif
static bool next(void *context, const void *state, size_t size, tb_sink *out) {
  unsigned char x = *(const unsigned char *)state + 1;
  if (x <= limit() + more()) tb_emit(out, &x, size, 0);
  return true;
}
static bool goal(void *context, const void *state, size_t size, bool *holds) {
  *holds = *(const unsigned char *)state == 5;
  return true;
}
TB_PLUGIN(loader) {
  static const unsigned char zero = 0;
  tb_model_def def = tb_model_def_init();
  limit() = tb_param_int(loader, "limit", limit(), 0, 99);
  def.state_size = 1, def.initial = &zero, def.successors = next, def.goal = goal;
  return tb_define(loader, &def);
}
"""


@pytest.fixture(autouse=True)
def own_imports(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    yield
    for name in list(sys.modules):
        if name.partition(".")[0] in ("protocol", "wire", "lib", "middle", "lazy"):
            del sys.modules[name]


def write(file, text):
    """Every version of a file has one time, as when edits follow within a second."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    os.utime(file, (1e9, 1e9))
    return file


def counter(folder, limit, layout="module"):
    helper, early, late = LAYOUTS[layout]
    write(folder / helper, f"LIMIT = {limit}")
    write(folder / "wire/__init__.py", "from .limits import LIMIT")
    write(folder / "middle.py", "from protocol import LIMIT")
    write(folder / "lazy.py", "def limit():\n    import protocol\n    return protocol.LIMIT")
    return write(folder / "model.py", COUNTER.format(early, late))


def limit_of(model):
    return tb.explore(model).states - 1


@pytest.mark.parametrize("layout", LAYOUTS)
def test_models_with_helpers_of_one_name_each_get_their_own(tmp_path, layout):
    models = {str(n): tb.load(counter(tmp_path / str(n), n, layout)) for n in (3, 7)}
    assert [limit_of(models[name]) for name in "3737"] == [3, 7, 3, 7]
    with ThreadPoolExecutor(2) as threads:
        assert [*threads.map(limit_of, [*models.values()] * 4)] == [3, 7] * 4
        for executor in (None, threads):
            done = tb.experiment(models, {"a": {}}, 1, workers=1, executor=executor)
            assert [row.states for row in done.rows] == [4, 8] and not done.notes


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_new_load_sees_an_edited_helper_and_the_old_model_does_not(tmp_path, layout):
    old = tb.load(counter(tmp_path, 3, layout))
    assert limit_of(old) == 3
    assert limit_of(tb.load(counter(tmp_path, 7, layout))) == 7
    assert limit_of(old) == 3


def test_the_callers_own_module_is_shared_until_it_is_edited(tmp_path, monkeypatch):
    file = counter(tmp_path / "a", 3, "indirect")
    monkeypatch.syspath_prepend(file.parent)
    import protocol

    protocol.LIMIT = 5
    assert limit_of(tb.load(file)) == 5
    assert limit_of(tb.load(counter(tmp_path / "b", 7))) == 7
    assert sys.modules["protocol"] is protocol
    assert limit_of(tb.load(counter(tmp_path / "a", 9, "indirect"))) == 9


def test_a_helper_that_the_caller_changes_after_a_load_stays_changed(tmp_path):
    tb.load(file := counter(tmp_path, 3))
    import protocol

    protocol.LIMIT = 5
    assert limit_of(tb.load(file)) == 5
    assert limit_of(tb.load(write(tmp_path / "other.py", file.read_text()))) == 5


def test_loads_with_other_parameters_do_not_share_a_helpers_globals(tmp_path):
    write(tmp_path / "protocol.py", "def step(n): yield 'inc', min(n + 1, LIMIT)")
    text = "import protocol, tiebreak as tb\ndef model(limit):\n    protocol.LIMIT = limit\n"
    file = write(tmp_path / "model.py", text + "    return tb.Model(0, protocol.step)")
    models = [tb.load(file, params={"limit": limit}) for limit in (3, 7)]
    assert [*map(limit_of, models)] == [3, 7]


def test_a_file_that_loads_another_keeps_its_own_helpers(tmp_path):
    inner, outer = counter(tmp_path / "inner", 3), counter(tmp_path / "outer", 7)
    write(outer, f"import tiebreak\ntiebreak.load({str(inner)!r})\n{outer.read_text()}")
    assert limit_of(tb.load(outer)) == 7


def build(folder, limit, *flags, compiler="cc"):
    source, library = write(folder / "plugin.c", PLUGIN), folder / "plugin.so"
    flags = [f"-I{tb.get_include()}", f"-DLIMIT={limit}", *flags]
    run(*compiler.split(), "-shared", "-fPIC", source, *flags, "-o", folder / "built")
    library.write_bytes((folder / "built").read_bytes())  # In place, as `cp` does.
    return library


@pytest.mark.parametrize("compiler", ["cc", "c++ -xc++"])
def test_each_load_of_a_plugin_has_its_own_code_and_statics(tmp_path, compiler):
    old = tb.load(build(tmp_path, 3, compiler=compiler))
    new = tb.load(library := build(tmp_path, 9, "-O2", compiler=compiler))
    other = tb.load(library, params={"limit": 6})
    models = [old, new, other, pickle.loads(pickle.dumps(old))]
    assert [*map(limit_of, models)] == [3, 9, 6, 3]
    assert sorted(os.listdir(tmp_path)) == ["built", "plugin.c", "plugin.so"]


def test_a_plugin_that_the_host_has_opened_too_still_runs_its_new_code(tmp_path):
    ctypes.CDLL(str(library := build(tmp_path, 3)))
    models = [tb.load(library, params={"limit": limit}) for limit in (2, 6)]
    library.unlink()
    assert [*map(limit_of, [*models, tb.load(build(tmp_path, 9))])] == [2, 6, 9]


@pytest.mark.skipif(sys.platform != "linux", reason="$ORIGIN is ELF's")
def test_a_plugin_finds_its_libraries_by_origin_and_never_gets_an_old_one(tmp_path):
    source = write(tmp_path / "lib/more.c", "int more(void) { return 4; }")
    run("cc", "-shared", "-fPIC", source, "-o", tmp_path / "lib/libmore.so")
    flags = "-DLINKED", f"-L{tmp_path}/lib", "-lmore", "-Wl,-rpath,$ORIGIN/../lib"
    model = tb.load(library := build(tmp_path / "bin", 3, *flags))
    assert limit_of(model) == 7 == limit_of(tb.load(library))
    write(source, "int more(void) { return 5; }")
    run("cc", "-shared", "-fPIC", source, "-o", tmp_path / "lib/libmore.so")
    with pytest.raises(tb.UsageError, match=r"another version of libmore\.so"):
        tb.load(library)
    del model
    assert limit_of(tb.load(library)) == 8


@pytest.mark.skipif(sys.platform != "linux", reason="$ORIGIN is ELF's")
def test_a_plugins_digest_covers_its_libraries_and_their_variables(tmp_path, monkeypatch):
    def digest(more):
        text = f'#include <stdlib.h>\nint more(void) {{ return {more} + !getenv("TEST_MORE"); }}'
        run(
            "cc",
            "-shared",
            "-fPIC",
            write(tmp_path / "more.c", text),
            "-o",
            tmp_path / "libmore.so",
        )
        flags = "-DLINKED", f"-L{tmp_path}", "-lmore", "-Wl,-rpath,$ORIGIN"
        return digest_of(tb.load(build(tmp_path, 3, *flags)))

    first = digest(4)
    monkeypatch.setenv("TEST_OTHER", "1")
    assert digest(4) == first != digest(5)
    monkeypatch.setenv("TEST_MORE", "1")
    assert digest(4) != first


def test_a_replay_that_fails_names_the_parameters_that_differ(tmp_path):
    text = """import tiebreak as tb
def model(stride=1, most=4):
    return tb.Model(0, lambda n: [("inc", n + stride)], always={"small": lambda n: n < most})"""
    file, saved = write(tmp_path / "model.py", text), tmp_path / "trace"
    tb.check(tb.load(file)).trace.save(saved)
    assert json.loads(saved.read_text())["parameters"] == {"stride": "1", "most": "4"}
    assert tb.replay(tb.load(file, params={"most": 3}), saved).verdict == "found"
    with pytest.raises(tb.ReplayError, match=r"differ from the trace's: stride was 1 and is 2$"):
        tb.replay(tb.load(file, params={"stride": 2}), saved)
    assert "most was 4 and is 9" in str(tb.replay(tb.load(file, params={"most": 9}), saved))
    for older in ({}, {"parameters": [1, 2]}):
        fields = json.loads(saved.read_text())
        fields.pop("parameters", None)
        saved.write_text(json.dumps(fields | older))
        assert "parameters" not in str(tb.replay(tb.load(file, params={"most": 9}), saved))


def test_subjects_plugins_and_questions_have_parameters_too(tmp_path):
    library, bank = build(tmp_path, 9), EXAMPLES / "dve/bank.dve"
    for old, new, change in [
        (tb.load(library), tb.load(library, params={"limit": 2}), "limit was 9 and is 2"),
        (
            tb.load("reorder(2,1)"),
            tb.load("reorder(2,1,fixed=True)"),
            "fixed was False and is True",
        ),
        (
            tb.load(bank, goal="1 == 1"),
            tb.load(bank, goal="1 == 2"),
            "goal was 1 == 1 and is 1 == 2",
        ),
        (tb.load(bank, always="1 == 2"), tb.load(bank), "always was 1 == 2 and is unset"),
    ]:
        try:
            answer = tb.replay(new, tb.check(old, seed=0).trace)
        except tb.UsageError as error:
            answer = error
        assert change in str(answer)


def test_a_misspelt_keyword_or_parameter_gets_a_suggestion(tmp_path):
    with pytest.raises(TypeError, match="did you mean 'params'"):
        tb.load("reorder(2,1)", parms={})
    file = write(tmp_path / "model.py", "def model(limit): pass")
    for path, params, meant in [
        (file, {"limt": 1}, "limit"),
        ("reorder(2,1)", {"fixd": True}, "fixed"),
        ("reorder(2,1,fixd=True)", {}, "fixed"),
    ]:
        with pytest.raises(tb.UsageError, match=f"did you mean '{meant}'"):
            tb.load(path, params=params)


def test_another_encoding_is_harmless_in_a_comment_and_named_elsewhere(tmp_path):
    from tiebreak._load.plan_file import read_plan

    lock = (ROOT / "tests/fixtures/lock.dve").read_text()
    plan = '[models]\nm = "reorder(2,1)"\n[configs]\n'
    for name, read, harmless, harmful in [
        ("a.dve", tb.load, f"// café\n{lock}", f"byte café;\n{lock}"),
        ("a.theory", tb.load, "% café\na if b.", "a if café."),
        ("a.toml", read_plan, f"# café\n{plan}a = {{}}", f'{plan}"café" = {{}}'),
    ]:
        for encoding in ("latin-1", "utf-16", "utf-8-sig"):
            (tmp_path / name).write_text(harmless, encoding=encoding)
            assert read(str(tmp_path / name))
        for text, encoding in [
            (harmful, "latin-1"),
            (harmless, "utf-16-le"),
            (harmless, "utf-16-be"),
        ]:
            (tmp_path / name).write_text(text, encoding=encoding)
            with pytest.raises(tb.UsageError, match="not UTF-8 text"):
                read(str(tmp_path / name))
