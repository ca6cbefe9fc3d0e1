import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import tiebreak as tb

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
