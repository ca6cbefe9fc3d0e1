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

from ..._native import SetHook
from ..bytecodes import original, originals

_NAMES = """list tuple dict deque Counter OrderedDict bytes iter enumerate zip map filter min max
sorted join extend extendleft update fromkeys reduce nsmallest nlargest accumulate batched chain pop
from_iterable combinations combinations_with_replacement compress cycle dropwhile filterfalse tee
groupby islice pairwise permutations product starmap takewhile zip_longest sum"""
_CONSUMERS = frozenset(_NAMES.split())
"""The functions of Python's own through which the order of a set can show."""

_LOOPS = ("GET_ITER", "GET_YIELD_FROM_ITER", "UNPACK_SEQUENCE", "UNPACK_EX", "LIST_EXTEND")
_CALLS = ("CALL", "CALL_KW", "CALL_METHOD", "CALL_FUNCTION", "CALL_FUNCTION_KW", "CALL_FUNCTION_EX")
_CALLS_AND_LOADS = (*_CALLS, "PRECALL", "KW_NAMES", "PUSH_NULL", "LOAD_ATTR", "LOAD_METHOD")

_lock = threading.Lock()
_users = Counter[FunctionType]()
"""Searches on several threads can share a function."""


@contextlib.contextmanager
def hooking(suspects: dict[FunctionType, frozenset[int]], chooses_pops: bool) -> Iterator[None]:
    consumers = _CONSUMERS - {"pop"} if chooses_pops else _CONSUMERS
    with contextlib.ExitStack() as undo:
        for function, lines in suspects.items():
            code = original(function.__code__)
            hooked = _hooked(code, code.co_filename, lines, consumers)
            with _lock:
                _users[function] += 1
                undo.callback(_restore, function)
                function.__code__ = hooked
        yield


def _restore(function: FunctionType) -> None:
    with _lock:
        _users[function] -= 1
        if not _users[function]:
            del _users[function]
            function.__code__ = original(function.__code__)


@functools.cache
def _hooked(
    code: CodeType, file: str, lines: frozenset[int], consumers: frozenset[str]
) -> CodeType:
    """Code from two files can be equal, so the `file` is part of the cache's key."""
    constants = [
        _hooked(each, file, lines, consumers) if isinstance(each, CodeType) else each
        for each in code.co_consts
    ]
    line_at = {at: line for start, end, line in code.co_lines() for at in range(start, end, 2)}
    steps = [(each, line_at.get(each.offset)) for each in dis.get_instructions(code)]
    # A loop has the line on which its comprehension begins, and its operand may come later.
    looping = {
        line
        for (_, before), (each, line) in itertools.pairwise(steps)
        if each.opname in _LOOPS and (line in lines or before in lines)
    }
    calling = lines & {
        line
        for each, line in steps
        if each.opname == "CALL_FUNCTION_EX"
        or (type(each.argval) is str and each.argval in consumers)
    }

    def is_wanted(step: Any) -> bool:
        is_loop = step.name in _LOOPS and step.lineno in looping
        return is_loop or (step.name in _CALLS_AND_LOADS and step.lineno in calling)

    def site_at(_: CodeType, __: int, kind: Any, ___: str, flags: tuple[bool, ...]) -> SetHook:
        return SetHook(consumers if kind.name == "CALL" else None, *flags[:2])

    hooked = code.replace(co_consts=tuple(constants))
    if calling or looping:
        from ..rewriting import Rewriter

        hooked = Rewriter(hooked, site_at).rewrite_only(is_wanted)
    originals[id(hooked)] = hooked, code
    return hooked
