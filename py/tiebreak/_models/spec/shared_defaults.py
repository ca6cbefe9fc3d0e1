"""Catches a default argument, as in `def __init__(self, log=[])`, that gets into a state.

In Python all calls share that one list, which is a well-known bug. A state holds copies, so a
search would hide it.
"""

import contextlib
from collections.abc import Iterable, Iterator
from types import FunctionType
from typing import Any

from ..._native import UsageError
from ..bytecodes import place


def _marked(value: Any, function: FunctionType) -> Any:
    """An empty container becomes one that cannot be encoded. Its copies can."""
    kind = type(value)
    if kind not in (list, dict, set) or value:
        return value

    def refuse(*_: object) -> None:
        at = place(function.__code__.co_filename, function.__code__.co_firstlineno)
        raise UsageError(
            f"all calls of {function.__name__}, at {at}, share the {kind.__name__} that is its "
            "default argument, and the state now holds that. Make a new one in each call"
        )

    members = {"__tiebreak_state__": refuse, "__tiebreak_restore__": refuse, "__slots__": ()}
    members["__reduce_ex__"] = lambda own, _: (kind, (kind(own),))
    return type(kind.__name__, (kind,), members)()


@contextlib.contextmanager
def refusing_shared_defaults(functions: Iterable[FunctionType]) -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        for function in functions:
            positional, named = function.__defaults__, function.__kwdefaults__
            if positional:
                undo.callback(setattr, function, "__defaults__", positional)
                function.__defaults__ = tuple(_marked(own, function) for own in positional)
            if named:
                undo.callback(setattr, function, "__kwdefaults__", named)
                function.__kwdefaults__ = {
                    key: _marked(own, function) for key, own in named.items()
                }
        yield
