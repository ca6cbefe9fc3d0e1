"""Makes `pop` of a set a choice. Python's own takes whichever member comes first in this process.

An action works on real sets, whose methods cannot be replaced. But a profile function hears of each
call of C code, so it can leave only the chosen member in the set for the time of that call.
"""

import dis
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

from ..._core.package import PACKAGE_FOLDER, is_installed, is_library_file
from ..bytecodes import codes_in, original
from ..states.constants import referents
from ..threads.vocabulary import choose
from ..watching import Profiling

Function = Callable[[Any], object]


def may_pop(callbacks: object) -> bool:
    """Whether their code may use a `pop` with no argument. Profiling slows all others."""
    return any(_may_pop(own.__code__) for own in referents(callbacks) if type(own) is FunctionType)


def _may_pop(code: CodeType) -> bool:
    if is_library_file(file := code.co_filename):
        # `referents` does not follow an installed package to its helpers.
        return is_installed(file) and not file.startswith(PACKAGE_FOLDER)
    for inner in (each for each in codes_in(original(code)) if "pop" in each.co_names):
        steps = list(dis.get_instructions(inner))
        for owner, one, after in zip(steps, steps[1:], steps[2:], strict=False):
            has_argument = after.opname.startswith("LOAD_") and owner.argval != "set"
            if one.argval == "pop" and not has_argument:
                return True
    return False


def with_chosen_pops(function: Function) -> Function:
    def run(g: Any) -> object:
        others: set[object] = set()

        def watch(_: object, event: str, callee: Any) -> None:
            if not event.startswith("c_") or callee.__name__ != "pop":
                return
            if isinstance(members := callee.__self__, set):
                if event == "c_call" and len(members) > 1:
                    others.update(members - {choose(members)})
                    members -= others
                else:
                    members |= others
                    others.clear()

        with Profiling(watch):
            return function(g)

    return run
