"""Gives functions hooks where they may loop over a set, for the time of a call of the engine."""

import contextlib
import dis
import functools
import itertools
import threading
from collections import Counter
from collections.abc import Iterator
from types import CodeType, FrameType, FunctionType
from typing import Any

from ..._native import HookedSearch, SetHook
from ..bytecodes import codes_in, lines_by_offset, original, originals, place
from ..states.identity import IdentityHook
from ..watching import hearing_calls
from .discovery import Discovery
from .hashes import DRAWS
from .suspects import Lines

_NAMES = """list tuple dict deque Counter OrderedDict bytes iter enumerate zip map filter min max
sorted join extend extendleft update fromkeys reduce nsmallest nlargest accumulate batched chain pop
from_iterable combinations combinations_with_replacement compress cycle dropwhile filterfalse tee
groupby islice pairwise permutations product starmap takewhile zip_longest sum mode multimode"""
_CONSUMERS = frozenset(_NAMES.split())
"""The functions of Python's own through which the order of a set can show."""

_LOOPS = {"GET_ITER", "GET_YIELD_FROM_ITER", "UNPACK_SEQUENCE", "UNPACK_EX", "LIST_EXTEND"}
_LOOPS |= {"INPLACE_ADD"}
_FORMATS = {"FORMAT_VALUE", "FORMAT_SIMPLE", "FORMAT_WITH_SPEC", "CONVERT_VALUE", "BINARY_MODULO"}
_INPLACE_ADD, _REMAINDER = 13, 6
"""From Python 3.11, `+=` and `%` are a `BINARY_OP` with these arguments."""
_CALLS = ("CALL", "CALL_KW", "CALL_METHOD", "CALL_FUNCTION", "CALL_FUNCTION_KW", "CALL_FUNCTION_EX")
_CALLS_AND_LOADS = (*_CALLS, "PRECALL", "KW_NAMES", "PUSH_NULL", "LOAD_ATTR", "LOAD_METHOD")

_lock = threading.Lock()
_users = Counter[FunctionType]()
"""Searches on several threads can share a function."""


@contextlib.contextmanager
def hooking(
    lines_of: dict[FunctionType, Lines],
    caches_of: dict[object, list[Any]],
    is_spec: bool,
    uses_libraries: bool,
) -> Iterator[None]:
    """`caches_of` has, for a function, each cache that can answer in its place."""
    # A spec makes `pop` a choice, and refuses random numbers by itself.
    consumers = _CONSUMERS - {"pop"} if is_spec else _CONSUMERS
    in_own_code = consumers | {"hash"} | (set() if is_spec else DRAWS)
    trusted: dict[int, frozenset[int]] = {}
    vouches = any(lines.trusted for lines in lines_of.values())
    search = HookedSearch(functools.partial(_place_of, trusted), vouches)
    with contextlib.ExitStack() as undo:

        def hook(function: FunctionType, lines: Lines, is_library: bool = False) -> None:
            code = original(function.__code__)
            names = consumers if is_library else in_own_code
            hooked = _hooked(code, code.co_filename, lines, names, is_library)
            constants = (each for inner in codes_in(hooked) for each in inner.co_consts)
            own = [each for each in constants if type(each) is SetHook]
            clears = [each.cache_clear for each in caches_of.get(function, ()) if own]
            for clear in clears:
                clear()
            for each in own:
                each.join(search, clears)
                if clears:
                    # The hooks outlast the search, and must not keep the caches alive.
                    undo.callback(each.join, search, [])
            # A library's function is known by its new code, even if that has no hook.
            if own or is_library or lines.identities:
                with _lock:
                    _users[function] += 1
                    undo.callback(_restore, function)
                    function.__code__ = hooked

        for function, lines in lines_of.items():
            hook(function, lines)
            # Hooked code may have been made from an earlier function's equal code.
            trusted |= dict.fromkeys(map(id, codes_in(original(function.__code__))), lines.trusted)
        if uses_libraries:
            unread = functools.partial(hook, lines=Lines(frozenset(), frozenset()), is_library=True)
            undo.enter_context(hearing_calls(Discovery(set(trusted), unread).notice))
        yield


def _place_of(trusted: dict[int, frozenset[int]], frame: FrameType) -> str | None:
    """A library's line comes with the user's own. `trusted` has all of the user's code."""
    caller: FrameType | None = frame
    while caller and id(original(caller.f_code)) not in trusted:
        caller = caller.f_back
    if caller and caller.f_lineno in trusted[id(original(caller.f_code))]:
        return None
    here = place(frame.f_code.co_filename, frame.f_lineno)
    if caller is None or caller is frame:
        return here
    return f"{place(caller.f_code.co_filename, caller.f_lineno)} (in {here})"


def _restore(function: FunctionType) -> None:
    with _lock:
        _users[function] -= 1
        if not _users[function]:
            del _users[function]
            function.__code__ = original(function.__code__)


@functools.cache
def _hooked(
    code: CodeType, file: str, lines: Lines, consumers: frozenset[str], is_library: bool
) -> CodeType:
    """Code from two files can be equal, so the `file` is part of the cache's key."""
    constants = [
        _hooked(each, file, lines, consumers, is_library) if isinstance(each, CodeType) else each
        for each in code.co_consts
    ]
    if code.co_name == "__hash__":
        consumers -= {"hash"}  # Other numbers would lose the members of the sets that exist.
    line_at = lines_by_offset(code)
    steps = [(each, line_at.get(each.offset)) for each in dis.get_instructions(code)]
    # A loop has the line on which its comprehension begins, and its operand may come later.
    suspect = lines.suspect | {
        line
        for (_, before), (each, line) in itertools.pairwise(steps)
        if each.opname in _LOOPS and before in lines.suspect
    }
    calling = suspect | {
        line
        for each, line in steps
        if each.opname == "CALL_FUNCTION_EX"
        or (type(each.argval) is str and each.argval in consumers)
        or (is_library and each.argval in ("str", "repr", "format", "fromiter"))
        # A library may call a function that it was given, which may be `list`.
        or (is_library and each.opname in ("PUSH_NULL", "CALL_FUNCTION"))
    }

    identities = dict(sorted(lines.identities))

    def is_wanted(step: Any, before: list[Any]) -> bool:
        is_call = step.name in _CALLS_AND_LOADS and step.lineno in calling
        is_loop = _loops(step.name, step.arg) and not _gives_sequence(before)
        is_text = (is_library or step.lineno in suspect) and (
            step.name in _FORMATS or (step.name, step.arg) == ("BINARY_OP", _REMAINDER)
        )
        is_test = step.name == "IS_OP" and step.lineno in identities
        return (is_call or is_loop or is_text or is_test) and step.lineno not in lines.trusted

    def site_at(_: CodeType, line: int, kind: Any, __: str, flags: tuple[bool, ...]) -> object:
        if kind.name == "COMPARE":
            return IdentityHook(identities[line])
        names = consumers if kind.name == "CALL" else None
        return SetHook(names, kind.name == "READ", line in suspect, is_library, *flags[:2])

    hooked = code.replace(co_consts=tuple(constants))
    if calling or identities or any(_loops(each.opname, each.arg) for each, _ in steps):
        from ..rewriting import Rewriter

        hooked = Rewriter(hooked, site_at).rewrite_only(is_wanted)
    originals[id(hooked)] = hooked, code
    return hooked


def _loops(name: str, argument: object) -> bool:
    return name in _LOOPS or (name == "BINARY_OP" and argument == _INPLACE_ADD)


def _gives_sequence(steps: list[Any]) -> bool:
    """Whether they surely leave no set on the stack, so that a hook would only cost time."""
    *_, first, last = "", "", *(getattr(each, "name", "") for each in steps)
    is_constant = last == "LOAD_CONST" and type(steps[-1].arg) is not frozenset
    is_slice = last == "BINARY_SLICE" or (first, last) == ("BUILD_SLICE", "BINARY_SUBSCR")
    return is_constant or is_slice or last in ("BUILD_TUPLE", "BUILD_LIST")
