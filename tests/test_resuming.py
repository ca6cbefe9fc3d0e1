"""A run that goes on from a results file never reports the rows of a model that has changed."""

import sys

import pytest
from conftest import python

import tiebreak as tb
from tiebreak._experiments import resuming

MODEL = """
import collections, functools, os
import tiebreak as tb
{}
def step(n):
    yield "inc", min(n + 1, limit())
model = tb.Model(0, step, always={{"small": lambda n: n < 5}})
"""
WAYS = {
    "file": "def limit(): return int(open('limit.txt').read())",
    "kept file": "@functools.cache\ndef limit(): return int(open('limit.txt').read())",
    "file that was kept at import": """
@functools.lru_cache
def limit(): return int(open('limit.txt').read())
limit()""",
    "open file": "file = open('limit.txt')\ndef limit(): file.seek(0); return int(file.read())",
    "archive of arrays": """
import numpy
numpy.savez("limits", most=LIMIT)
limits = numpy.load("limits.npz")
def limit(): return int(limits["most"])""",
    "computed global": "def on_a(): return LIMIT\ndef limit(k='a'): return globals()[f'on_{k}']()",
    "computed member": "import settings\ndef limit(): return eval('settings.MOST + 0')",
    "computed variable": """
os.environ["TEST_MOST"] = "LIMIT"
def limit(name="most"): return int(os.environ["TEST_" + name.upper()])""",
    "setter": """
class Box:
    value = property(lambda self: self.n, lambda self, _: setattr(self, "n", LIMIT))
def limit():
    box = Box(); box.value = 0
    return box.value""",
    "module as an argument": """
import settings
def of(module): return module.MOST
def limit(): return of(settings)""",
    "late import": "def limit():\n    from settings import MOST\n    return MOST",
    "factory": "d = collections.defaultdict(lambda: LIMIT)\ndef limit(): return d['x']",
    "singledispatch": """
@functools.singledispatch
def of(n): raise TypeError
@of.register
def _(n: int): return LIMIT
def limit(): return of(0)""",
    "attribute of a function": "def limit(): return limit.most\nlimit.most = LIMIT",
    "wrapper": """
class Capped:
    def __init__(self, function): functools.update_wrapper(self, function)
    def __call__(self): return LIMIT
@Capped
def limit(): pass""",
    "deep": """
chain = functools.reduce(lambda inner, _: [inner], range(300), LIMIT)
def limit(): return functools.reduce(lambda outer, _: outer[0], range(300), chain)""",
    "installed": "import vendor\ndef limit(): return vendor.most()",
}


@pytest.fixture
def define(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("TEST_MOST", "")
    (packages := tmp_path / "site-packages").mkdir()
    monkeypatch.syspath_prepend(packages)

    def write(way, limit):
        (tmp_path / "limit.txt").write_text(str(limit))
        (tmp_path / "settings.py").write_text(f"MOST = {limit}")
        (packages / "vendor.py").write_text(f"def most(): return {limit}")
        (tmp_path / "model.py").write_text(MODEL.format(way.replace("LIMIT", str(limit))))
        sys.modules.pop("vendor", None)

    yield write
    for name in ("vendor", "settings"):
        sys.modules.pop(name, None)


def experiment(seeds=2):
    return tb.experiment({"m": "model.py"}, {"a": {}}, seeds, out="rows", workers=1)


def assert_refused(tmp_path, message="has changed"):
    kept = (tmp_path / "rows").read_bytes()
    with pytest.raises(tb.UsageError, match=message):
        experiment(4)
    assert (tmp_path / "rows").read_bytes() == kept


@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.parametrize("way", WAYS)
def test_an_edit_is_noticed_even_without_a_sample(define, tmp_path, monkeypatch, way):
    monkeypatch.setattr(resuming, "_sample", lambda rows: [])
    define(WAYS[way], 3)
    first = experiment().rows
    assert experiment(3).rows[:2] == first and first[0].verdict == "exhausted"
    define(WAYS[way], 9)
    assert_refused(tmp_path)


def test_a_sample_notices_what_leaves_no_record(define, tmp_path):
    define("def limit(): return int(os.readlink('most'))", 0)
    (tmp_path / "most").symlink_to("3")
    assert experiment().rows == experiment().rows
    (tmp_path / "most").unlink()
    (tmp_path / "most").symlink_to("9")
    assert_refused(tmp_path, "was exhausted after 4 states .* and is found")


@pytest.mark.parametrize("text", ["", '"""The most."""', '"""The limit."""'])
def test_a_docstring_is_no_edit(define, text):
    define('def limit():\n    """The limit."""\n    return LIMIT', 300)
    first = experiment().rows
    define(f"def limit():\n    {text}\n    return LIMIT", 300)
    assert experiment(3).rows[:2] == first


def test_an_edit_of_a_file_that_changes_no_row_lets_the_run_go_on(define, tmp_path):
    define(WAYS["file"], 3)
    first = experiment().rows
    (tmp_path / "limit.txt").write_text("  3\n")
    assert experiment(3).rows[:2] == first


def test_a_digest_is_the_same_in_another_process_and_after_a_search(define):
    for way in ("singledispatch", "late import", "installed"):
        define(WAYS[way], 3)
        code = """import tiebreak as tb, sys
from tiebreak._models.digest import digest_of
sys.path.append("site-packages")
model = tb.load("model.py")
print(digest_of(model))
tb.check(model)
print(digest_of(model))"""
        runs = [python(code, env={"PYTHONHASHSEED": seed}) for seed in "12"]
        digests = [digest for each in runs for digest in each.stdout.split()]
        assert digests == digests[:1] * 4
