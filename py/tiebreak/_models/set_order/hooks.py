"""Gives functions hooks where they may loop over a set, for the time of a call of the engine."""

import contextlib
import dis
import functools
import itertools
import threading
from collections import Counter
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from ..._native import SetHook, reset_hooks
from ..bytecodes import codes_in, original, originals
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
    lines_of: dict[FunctionType, Lines], caches_of: dict[object, list[Any]], chooses_pops: bool
) -> Iterator[None]:
    """`caches_of` has, for a function, each `lru_cache` that can answer in its place."""
    consumers = _CONSUMERS - {"pop"} if chooses_pops else _CONSUMERS
    hooks: list[tuple[SetHook, Any]] = []
    with contextlib.ExitStack() as undo:
        for function, lines in lines_of.items():
            code = original(function.__code__)
            hooked = _hooked(code, code.co_filename, lines, consumers)
            constants = (each for inner in codes_in(hooked) for each in inner.co_consts)
            if own := [each for each in constants if type(each) is SetHook]:
                clears = [each.cache_clear for each in caches_of.get(function, ())]
                hooks += [(each, clears) for each in own]
                for clear in clears:
                    clear()
                with _lock:
                    _users[function] += 1
                    undo.callback(_restore, function)
                    function.__code__ = hooked
        reset_hooks(hooks)
        if caches_of:
            # The hooks outlast the search, and must not keep the caches alive.
            undo.callback(reset_hooks, [(each, []) for each, _ in hooks])
        yield


def _restore(function: FunctionType) -> None:
    with _lock:
        _users[function] -= 1
        if not _users[function]:
            del _users[function]
            function.__code__ = original(function.__code__)


@functools.cache
def _hooked(code: CodeType, file: str, lines: Lines, consumers: frozenset[str]) -> CodeType:
    """Code from two files can be equal, so the `file` is part of the cache's key."""
    constants = [
        _hooked(each, file, lines, consumers) if isinstance(each, CodeType) else each
        for each in code.co_consts
    ]
    line_at = {at: line for start, end, line in code.co_lines() for at in range(start, end, 2)}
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
    }

    def is_wanted(step: Any, before: list[Any]) -> bool:
        is_call = step.name in _CALLS_AND_LOADS and step.lineno in calling
        is_loop = _loops(step.name, step.arg) and not _gives_sequence(before)
        is_text = step.lineno in suspect and (
            step.name in _FORMATS or (step.name, step.arg) == ("BINARY_OP", _REMAINDER)
        )
        return (is_call or is_loop or is_text) and step.lineno not in lines.trusted

    def site_at(_: CodeType, line: int, kind: Any, __: str, flags: tuple[bool, ...]) -> SetHook:
        names = consumers if kind.name == "CALL" else None
        return SetHook(names, kind.name == "READ", line in suspect, *flags[:2])

    hooked = code.replace(co_consts=tuple(constants))
    if calling or any(_loops(each.opname, each.arg) for each, _ in steps):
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
