"""The functions and objects through which nondeterminism enters."""

import os

from . import live
from .machine import Machine
from .values import NONE, Origins

_CLOCKS = "time monotonic perf_counter process_time thread_time clock_gettime"
_GROUPS = {
    "reads a clock": [
        *(f"time.{name}{unit}" for name in _CLOCKS.split() for unit in ("", "_ns")),
        *(f"datetime.datetime.{name}" for name in ("now", "today", "utcnow")),
        "datetime.date.today",
        "os.times",
    ],
    "gives a random value": ["os.urandom", "os.getrandom", "uuid.uuid4", "tempfile.mktemp"],
    "depends on a clock": ["uuid.uuid1", "uuid.uuid6", "uuid.uuid7"],
    "reads the environment": ["os.getenv", "os.getenvb", "os.getcwd"],
    "differs between processes": [
        "os.getpid",
        "os.getppid",
        "multiprocessing.process.current_process",
    ],
    "differs between threads": [
        *(
            f"{module}.get_{name}"
            for module in ("thread", "threading")
            for name in ("ident", "native_id")
        ),
        "threading.current_thread",
    ],
    "gives an address, which differs between runs": ["id"],
    "can differ between processes": ["hash"],
}
_VARYING = {name: what for what, names in _GROUPS.items() for name in names}
# These read the clock unless they are given a time, as the argument with this index.
_NOW_BY_DEFAULT = {"ctime": 0, "asctime": 0, "gmtime": 0, "localtime": 0, "strftime": 1}
_LISTINGS = {"os.listdir", "os.scandir", "os.walk", "os.fwalk", "glob.glob", "glob.iglob"}
PATH_LISTINGS = {"iterdir", "glob", "rglob", "walk"}
_SEEDED = (
    "Random default_rng RandomState Generator SeedSequence PCG64 PCG64DXSM MT19937 Philox SFC64"
)


def is_random(name: str) -> bool:
    return name.startswith(("random.", "numpy.random.", "secrets.")) and "compare" not in name


def takes_seed(name: str) -> bool:
    return is_random(name) and name.rpartition(".")[2] in _SEEDED.split()


def of_call(m: Machine, name: str, argument_count: int) -> Origins:
    module, _, last = name.rpartition(".")
    if is_random(name):
        return m.origin(f"{name}() gives a random value")
    if module == "time" and argument_count <= _NOW_BY_DEFAULT.get(last, -1):
        return m.origin(f"{name}() reads a clock")
    return m.origin(f"{name}() {_VARYING[name]}") if name in _VARYING else NONE


def is_listing(name: str) -> bool:
    return name in _LISTINGS or (
        name.startswith("pathlib.") and name.rpartition(".")[2] in PATH_LISTINGS
    )


def of_listing(m: Machine, name: str) -> Origins:
    return m.origin(f"{name}() lists a directory in no fixed order", is_order=True)


def of_environment(m: Machine, item: object) -> Origins:
    is_environment = item is os.environ or item is vars(os).get("environb", os.environ)
    return m.origin("os.environ reads the environment") if is_environment else NONE


def of_object(m: Machine, item: object) -> Origins:
    """For any use of an object that outlives the call."""
    if live.is_generator(item):
        return m.origin("this draws from a shared random generator")
    if live.is_iterator(item):
        return m.origin("this advances an iterator that all calls share")
    return of_environment(m, item)
