"""Fits a model's parameters to the function that makes it."""

import ast
from collections.abc import Mapping
from typing import TYPE_CHECKING

from .._native import UsageError

if TYPE_CHECKING:
    from inspect import Parameter, Signature

_TRUTHS = {"true": True, "false": False}
_ANSWERS = {"yes": True, "no": False, "on": True, "off": False, "y": True, "n": False}
_NOTHING = ("none", "null", "nil")
_COLLECTIONS: dict[str, type] = {own.__name__: own for own in (tuple, list, set, frozenset, dict)}


class Typed(str):
    """A value from a command line. A plug-in gets the text, and a Python function its meaning."""


def fitted(signature: "Signature", params: Mapping[str, object]) -> dict[str, object]:
    """Reads the values that were typed on a command line, and refuses text in place of a bool.

    Any text but "" is true in Python, so a "false" that got through would check another model.
    """
    values = {}
    for name, given in params.items():
        kind = _kind(signature.parameters.get(name))
        value = _read(name, str(given), kind) if isinstance(given, Typed) else given
        if kind is bool and isinstance(value, (str, *_COLLECTIONS.values())):
            raise UsageError(f"the parameter {name} must be True or False, not {given!r}")
        values[name] = value
    return values


def _kind(parameter: "Parameter | None") -> type | None:
    """The type that its annotation or else its default shows, if that is a simple one."""
    if parameter is None:
        return None
    kinds: dict[str, type] = {"bool": bool, "int": int, "float": float, "str": str} | _COLLECTIONS
    if parameter.annotation is parameter.empty:
        return kinds.get(type(parameter.default).__name__)
    written = getattr(parameter.annotation, "__name__", str(parameter.annotation))
    return kinds.get(written.removesuffix(" | None").partition("[")[0])


def _read(name: str, text: str, kind: type | None) -> object:
    try:
        value = ast.literal_eval(text.strip())
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text if kind is str else _read_word(name, text, kind)
    if kind is int and isinstance(value, float) and "e" in text.lower() and value.is_integer():
        return int(value)
    return value


def _read_word(name: str, text: str, kind: type | None) -> object:
    """Reads what is no Python literal, for a parameter that is not known to take text."""
    word = text.strip().lower()
    if word in _TRUTHS:
        return _TRUTHS[word]
    if kind is bool:
        return _ANSWERS.get(word, text)
    if word in _NOTHING:
        return None
    for number in (int, float):
        try:
            return number(word)
        except ValueError:
            pass
    has_truths = not _TRUTHS.keys().isdisjoint(map(str.strip, word.split(",")))
    if kind or has_truths or word in ("", *_ANSWERS) or word.startswith(("[", "(", "{")):
        wanted = (
            "a number" if kind in (int, float) else "a Python literal, such as False, 3 or [1, 2]"
        )
        raise UsageError(
            f"the parameter {name} must be {wanted}, not {text!r}; "
            f'if you mean text, write -p "{name}={text!r}"'
        )
    return text
