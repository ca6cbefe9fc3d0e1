import importlib.util
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import tiebreak as tb
from tiebreak._models import decompiler, slips
from tiebreak._models.states import guarded, step_blocks

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples"
WARNINGS = ["-Wall", "-Wextra", "-Werror", "-pedantic"]

# A shell starts a background job with Ctrl-C ignored, and the tests' children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def run(*command, status=0, **options):
    """Runs a command, checks its exit status, and returns it with its output."""
    options["env"] = os.environ | options.get("env", {})
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=300, **options
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def unwrapped(shown):
    """Its text in one line, for finding words that a trace may have wrapped."""
    return " ".join(str(shown).split())


def python(code, **options):
    return run(sys.executable, "-c", code, **options)


@pytest.fixture(scope="session")
def plugin(tmp_path_factory):
    """Builds a plug-in from the wheel's header alone."""
    folder = tmp_path_factory.mktemp("plugins")

    def build(source):
        library = folder / f"{source.stem}.so"
        if not library.exists():
            flags = ["-std=c99", "-O2", "-shared", "-fPIC", "-Wl,--no-undefined", *WARNINGS]
            run("cc", *flags, f"-I{tb.get_include()}", source, "-o", library)
        return library

    return build


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Keeps the compiled C library out of the user's cache. The workers of a run share theirs."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        yield


@pytest.fixture(params=["clang", "ziglang"])
def compiler(request, monkeypatch):
    """Has C programs compiled by the oldest clang on the path, and then by the wheel's."""
    if request.param == "ziglang":
        name = importlib.util.find_spec("ziglang") and "ziglang"
    else:
        name = next(filter(shutil.which, (f"clang-{version}" for version in range(15, 40))), None)
    if name is None:
        pytest.skip(f"{request.param} is not installed")
    monkeypatch.setenv("TIEBREAK_CLANG", name)
    return name


@pytest.fixture(params=["with source", "without source"])
def with_or_without_source(request, monkeypatch):
    """Python keeps none for a script that it reads from its standard input."""
    if request.param == "without source":
        monkeypatch.setattr(decompiler, "source_of", lambda code: None)
    caches = step_blocks.blocks_in, guarded.guarded_in, slips._dropped_calls, slips._late_lambdas
    for each in caches:
        each.cache_clear()
    yield
    for each in caches:
        each.cache_clear()
