"""Gives a function's syntax tree even if it has no source, as when Python reads it from stdin.

A tree that is rebuilt from bytecode cannot be run. It has the function's loops, branches,
assignments and calls, at their lines. It lacks operators, keywords and exception handlers.
"""

import functools
from types import CodeType

from ..bytecodes import original
from ..threads.matching import Definition, source_of


def tree_of(code: CodeType) -> Definition:
    return source_of(code) or _decompiled(original(code), code.co_filename)


@functools.lru_cache(maxsize=256)
def _decompiled(code: CodeType, _file: str) -> Definition:
    from .statements import decompile

    return decompile(code)
