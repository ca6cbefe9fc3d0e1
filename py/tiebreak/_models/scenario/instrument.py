"""Gives code a hook before each instruction that may touch what threads share."""

import inspect
from types import CodeType

from ..rewriting import Rewriter
from .sites import site_at

_instrumented: dict[tuple[CodeType, str, str], CodeType] = {}
_originals: dict[int, CodeType] = {}


def original_of(code: CodeType) -> CodeType | None:
    """`None` unless it is instrumented."""
    return _originals.get(id(code))


def instrumented(code: CodeType) -> CodeType:
    """The functions that it defines are instrumented too."""
    # A class that a scenario defines may get new but equal code in each run.
    key = code, code.co_filename, getattr(code, "co_qualname", "")
    if key not in _instrumented:
        inner = [instrumented(c) if isinstance(c, CodeType) else c for c in code.co_consts]
        new = code.replace(co_consts=tuple(inner))
        new = Rewriter(new, site_at).rewrite() if code.co_flags & inspect.CO_NEWLOCALS else new
        _instrumented[key], _originals[id(new)] = new, code
    return _instrumented[key]
