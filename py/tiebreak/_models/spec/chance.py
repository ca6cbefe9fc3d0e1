"""Catches a spec that draws random numbers or reads a clock.

Running an action twice would miss a rare outcome, and a clock that has not yet moved.
"""

import contextlib
import datetime
import dis
import os
import random
import time
from collections.abc import Iterator
from types import FunctionType, ModuleType

from ..._core.package import is_library_file
from ..._native import UsageError
from ..bytecodes import codes_in, place
from ..states.constants import referents

_CLOCKS = [time.time, time.time_ns, time.monotonic, time.monotonic_ns, time.perf_counter]
_CLOCKS += [datetime.datetime.now, datetime.datetime.today, datetime.date.today]  # type: ignore[list-item]


def _is_chance(thing: object) -> bool:
    name = getattr(thing, "__module__", None), getattr(thing, "__name__", None)
    is_random = name[0] == "secrets" or name in (("uuid", "uuid1"), ("uuid", "uuid4"))
    return is_random or thing is os.urandom or any(thing == clock for clock in _CLOCKS)


def _refuse_named_chance(function: FunctionType) -> None:
    for code in codes_in(function.__code__):
        named: object = None
        for each in dis.get_instructions(code):
            if each.opname == "LOAD_GLOBAL":
                named = function.__globals__.get(each.argval)
            elif each.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(
                named, (ModuleType, type)
            ):
                named = getattr(named, each.argval, None)
            else:
                named = None
            if callable(named) and _is_chance(named):
                line = max(
                    at for start, at in dis.findlinestarts(code) if at and start <= each.offset
                )
                raise UsageError(
                    f"{place(code.co_filename, line)} uses {each.argval}, but a spec must depend "
                    "on nothing but its state: keep time in a variable, and draw with tb.choose"
                )


@contextlib.contextmanager
def refusing_chance(callbacks: object) -> Iterator[None]:
    """Also raises at the end, if a generator that the callbacks can reach has been used."""
    reached = [random.random if each is random else each for each in referents(callbacks)]
    for each in reached:
        if type(each) is FunctionType and not is_library_file(each.__code__.co_filename):
            _refuse_named_chance(each)
    owners = (getattr(each, "__self__", each) if callable(each) else each for each in reached)
    generators = [each for each in owners if type(each) is random.Random]
    before = [each.getstate() for each in generators]
    yield
    if before != [each.getstate() for each in generators]:
        raise UsageError(
            "the spec has drawn a random number, so the search saw only some of its runs: use "
            "tb.choose, and the search tries each outcome"
        )
