"""Refuses callbacks that a loop made, if they all see the last value of its variable."""

import builtins
import contextlib
import dataclasses
import dis
import functools
import linecache
import sys
from collections.abc import Iterator, Mapping
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

from .._core.package import is_library_file
from .._native import UsageError
from .bytecodes import JUMPS, codes_in, file_of, place
from .states.constants import is_large, reads_of_names, referents
from .states.objects import contents, differ
from .threads.matching import source_of

if TYPE_CHECKING:
    from .threads.binding_loops import BindingLoop


def refuse_late_binding(callbacks: Mapping[str, object]) -> None:
    """Raises if a loop made two of them, and both see the last value of its variable."""
    for other_name, name, function in _twins(callbacks):
        if free := _free_names(function):
            raise UsageError(
                f"{other_name!r} and {name!r} are the same test, since functions that are made "
                f"in a loop all see the last value of {' or '.join(free)}. "
                + advice_to_bind(free[0])
            )


def refuse_late_binding_among(functions: list[FunctionType]) -> None:
    """The same for the functions that callbacks can come to, such as a list of rules."""
    for *_, function in _twins({str(at): each for at, each in enumerate(functions)}):
        for name in _loops_around(function).keys() & _free_names(function):
            raise UsageError(
                f"the functions that a loop made at {_place_of(function)} all see the last value "
                f"of {name}. {advice_to_bind(name)}"
            )


@dataclasses.dataclass(frozen=True)
class LoopValue:
    """What a callback found under a name, in the iteration of a loop that gave it to a model."""

    function: Any
    name: str
    value: object
    loop: "BindingLoop"

    def require_kept(self) -> None:
        from .threads.binding_loops import Target
        from .threads.late_binding import acts_alike, running_loops

        if acts_alike(self.value, value_of(self.function, self.name)):
            return
        # Its own iteration may still change a setting between two searches.
        is_counter = self.loop.assigned[Target(self.name)] == 0
        if is_counter or all(loop != self.loop for _, loop in running_loops(self.function)):
            raise UsageError(
                f"the loop at line {self.loop.line} has changed {self.name} since it made this "
                f"model, so the function at {_place_of(self.function)} would see another "
                f"iteration's value. {advice_to_bind(self.name)}, or make the model in a function"
            )


def loop_values(callbacks: object) -> list[LoopValue]:
    """Call it at the moment when the user gives the callbacks."""
    if not _is_called_in_loop():
        return []
    from .threads.late_binding import running_loops

    found = []
    for function in functions_in(callbacks):
        # The others among them are running, or else have ended and leave their values alone.
        loops = {name: loop for name, loop in _loops_around(function).items() if not loop.body}
        for frame, loop in running_loops(function):
            known = (target for target, line in loop.assigned.items() if line <= frame.f_lineno)
            loops |= {target.name: loop for target in known if target.key is None}
        read = loops.keys() & _free_names(function)
        for name in sorted(read and read - _assigned_by(function)):
            found.append(LoopValue(function, name, value_of(function, name), loops[name]))
    return found


def advice_to_bind(name: str) -> str:
    return f"Bind the loop's variable as a default, as in `lambda state, {name}={name}: ...`"


def _place_of(function: FunctionType) -> str:
    return place(function.__code__.co_filename, function.__code__.co_firstlineno)


def _twins(callbacks: Mapping[str, object]) -> Iterator[tuple[str, str, FunctionType]]:
    """The names of each two functions that cannot act differently, and one of those."""
    earlier: dict[tuple[int, ...], list[tuple[str, FunctionType]]] = {}
    for name, function in callbacks.items():
        if not isinstance(function, FunctionType):
            continue
        parts = function.__code__, function.__globals__, *(function.__closure__ or ())
        alike = earlier.setdefault(tuple(map(id, parts)), [])
        for other_name, other in alike:
            if other is not function and not differ(_defaults(other), _defaults(function)):
                yield other_name, name, function
                break
        else:
            alike.append((name, function))


def _is_foreign(thing: object) -> bool:
    return type(thing) is FunctionType and is_library_file(file_of(thing))


def reached_by(callbacks: object) -> list[object]:
    """What the user's own code among them can come to, apart from the functions of libraries."""
    reached = referents(callbacks, lambda each: is_large(each) or _is_foreign(each))
    return [each for each in reached if not _is_foreign(each)]


def functions_in(callbacks: object) -> list[FunctionType]:
    return [each for each in reached_by(callbacks) if type(each) is FunctionType]


def _is_called_in_loop() -> bool:
    """A quick test of the caller's module, which saves most models the reading of their source."""
    frame: FrameType | None = sys._getframe()
    while frame and str(frame.f_globals.get("__name__")).startswith("tiebreak._"):
        frame = frame.f_back
    scope = frame and frame.f_globals
    while frame:
        if frame.f_globals is scope and any(frame.f_lasti in own for own in _jumps(frame.f_code)):
            return True
        frame = frame.f_back
    return False


@functools.lru_cache(maxsize=64)
def _jumps(code: CodeType) -> list[range]:
    """The offsets that each jump backwards passes over."""
    return [
        range(own.argval, own.offset) for own in dis.get_instructions(code) if own.opcode in JUMPS
    ]


def _loops_around(function: FunctionType) -> dict[str, "BindingLoop"]:
    """For each name that a loop around its definition assigns, the innermost such loop."""
    from .threads.binding_loops import loops_in

    text = "".join(linecache.getlines(function.__code__.co_filename, function.__globals__))
    node = source_of(function.__code__)
    return loops_in(text).around.get((node.lineno, node.col_offset), {}) if node else {}


def value_of(function: FunctionType, name: str) -> object:
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    with contextlib.suppress(ValueError):
        return cells[name].cell_contents if name in cells else function.__globals__.get(name)
    return None


def _assigned_by(function: FunctionType) -> set[str]:
    steps = (each for code in codes_in(function.__code__) for each in dis.get_instructions(code))
    return {each.argval for each in steps if each.opname in ("STORE_GLOBAL", "STORE_DEREF")}


def _defaults(function: FunctionType) -> list[Any]:
    return [*(function.__defaults__ or ()), *contents(function.__kwdefaults__ or {})]


def _free_names(function: FunctionType) -> list[str]:
    """Those that a loop could have changed."""
    scope = function.__globals__
    read = (use.argval for use in reads_of_names(function.__code__) if "GLOBAL" in use.opname)
    own = (name for name in read if not isinstance(scope.get(name, builtins), ModuleType))
    return list(dict.fromkeys([*function.__code__.co_freevars, *own]))
