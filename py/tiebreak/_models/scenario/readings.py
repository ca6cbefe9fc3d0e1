"""The times that a scenario reads, and what it computes from them.

Each is a float, a datetime or a timedelta that also knows which unknown delays it includes. Sums,
multiples and comparisons keep those unknown. Any other use fixes them, and gets a plain value.
"""

import math
import operator
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from ..._native import Control
from .delays import Delays, Terms
from .sites import is_called_from


def is_only_shown() -> bool:
    """Whether the caller is the standard logging, in which a time decides nothing."""
    return is_called_from({"logging"})


class Reading:
    _undelayed: Any
    _terms: Terms
    _delays: Delays

    def __new__(cls, *arguments: Any) -> Any:
        """Code that converts its result to the type of its input gets a plain value."""
        return cls.__bases__[1](*arguments)

    def __deepcopy__(self, _: object) -> "Reading":
        return self


def reading(undelayed: Any, terms: Terms, delays: Delays) -> Any:
    terms = {at: factor for at, factor in terms.items() if abs(factor) > 1e-15}
    cls = _CLASSES.get(type(undelayed))
    if cls is None or not terms or (type(undelayed) is float and not math.isfinite(undelayed)):
        return undelayed
    value = _later(undelayed, delays.seconds(terms))
    arguments = [value] if type(value) is float else value.__reduce_ex__(4)[1]
    own: Any = value.__class__.__new__(cls, *arguments)
    own._undelayed, own._terms, own._delays = undelayed, terms, delays
    return own


def is_reading(value: object) -> bool:
    """`isinstance` would run the code of a mock."""
    return issubclass(type(value), Reading)


def earliest(value: Any) -> Any:
    """The plain value if no more time has passed than the run has found. It fixes nothing."""
    if not is_reading(value):
        return value
    return _later(value._undelayed, value._delays.seconds(value._terms))


def fixed(value: Any) -> Any:
    """The plain value, which holds for the rest of the run."""
    if _is_unknown(value) and not is_only_shown():
        value._delays.fix(value._terms)
    return earliest(value)


def converted(convert: Callable[[Any], Any], value: Any) -> Any:
    """The same time in another form."""
    undelayed, terms = _parts(value)
    return reading(convert(undelayed), terms, value._delays) if terms else convert(undelayed)


def _is_unknown(value: Any) -> bool:
    """A trace is described outside the run, and must not change it."""
    return is_reading(value) and not value._delays.is_over and Control.is_controlled()


def _later(value: Any, seconds: float) -> Any:
    return value + (seconds if type(value) is float else timedelta(seconds=seconds))


def _parts(value: Any) -> tuple[Any, Terms]:
    return (value._undelayed, value._terms) if _is_unknown(value) else (earliest(value), {})


def _is_time(value: object) -> bool:
    return is_reading(value) or type(value) in (int, float, datetime, timedelta)


def _sum(first: Terms, factor: float, second: Terms) -> Terms:
    return {at: first.get(at, 0) + factor * second.get(at, 0) for at in first | second}


def _compute(name: str, left: Any, right: Any) -> Any:
    apply = getattr(operator, name)
    (a, first), (b, second) = _parts(left), _parts(right)
    terms = None
    if name in ("add", "sub") and _is_time(a) and _is_time(b):
        terms = _sum(first, 1 if name == "add" else -1, second)
        for own, other in (left, right), (right, left):
            if _is_unknown(own) and not is_reading(other):
                own._delays.observer.check_plain(other)
    elif name in ("mul", "truediv") and type(b) in (int, float) and not second:
        terms = _sum({}, apply(1, b), first)
    elif name == "mul" and type(a) in (int, float) and not first:
        terms = _sum({}, a, second)
    if terms is None:
        return apply(fixed(left), fixed(right))
    return reading(apply(a, b), terms, (left if first or not is_reading(right) else right)._delays)


def _exceeds(left: Any, right: Any) -> bool:
    if _is_unknown(gap := _compute("sub", left, right)):
        undelayed = gap._undelayed
        seconds = undelayed if type(undelayed) is float else undelayed.total_seconds()
        answer: bool | None = gap._delays.is_positive(seconds, gap._terms)
        return fixed(left) > fixed(right) if answer is None else answer
    return bool(earliest(left) > earliest(right))


_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "gt": _exceeds,
    "lt": lambda a, b: _exceeds(b, a),
    "ge": lambda a, b: not _exceeds(b, a),
    "le": lambda a, b: not _exceeds(a, b),
    "eq": lambda a, b: not (_exceeds(a, b) or _exceeds(b, a)),
    "ne": lambda a, b: _exceeds(a, b) or _exceeds(b, a),
}


def _compare(name: str, own: Any, other: Any) -> Any:
    mine, plain = earliest(own), earliest(other)
    # Python's own answer says whether the two can be compared at all.
    answer = getattr(mine, f"__{name}__")(plain)
    if answer is NotImplemented or (_is_time(plain) and not (plain > mine or plain <= mine)):
        return answer
    if _is_time(plain):
        return _COMPARISONS[name](own, other)
    return getattr(fixed(own), f"__{name}__")(plain)


def _converted(name: str, own: Any, *arguments: Any, **keywords: Any) -> Any:
    return converted(operator.methodcaller(name, *arguments, **keywords), own)


def _on_fixed(name: str, own: Any, *arguments: Any) -> Any:
    return getattr(fixed(own), name)(*map(fixed, arguments))


def _fixed_attribute(name: str, own: Any) -> Any:
    return getattr(fixed(own), name)


def _method(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    return lambda *arguments, **keywords: function(name, *arguments, **keywords)


_ARITHMETIC = "add sub mul truediv floordiv mod pow"
_CONVERSIONS = "timestamp total_seconds astimezone"
_NEED_A_VALUE = "int float round floor ceil trunc divmod rdivmod str repr format reduce reduce_ex"
_SAME_AT_ANY_TIME = "tzinfo tzname utcoffset dst min max resolution"


def _class_for(base: type) -> type:
    public = (
        name for name in dir(base) if name[0] != "_" and name not in _SAME_AT_ANY_TIME.split()
    )
    members: dict[str, Any] = {name: property(_method(_fixed_attribute, name)) for name in public}
    members |= {name: _method(_converted, name) for name in _CONVERSIONS.split()}
    members |= {f"__{name}__": _method(_on_fixed, f"__{name}__") for name in _NEED_A_VALUE.split()}
    members |= {f"__{name}__": _method(_compare, name) for name in _COMPARISONS}
    for name in _ARITHMETIC.split():
        members[f"__{name}__"] = _method(_compute, name)
        members[f"__r{name}__"] = _method(lambda name, a, b: _compute(name, b, a), name)
    members |= {
        "__neg__": lambda own: own * -1,
        "__pos__": lambda own: own,
        "__abs__": lambda own: -own if own < base() else own,
        "__bool__": lambda own: own != base(),
        "__hash__": base.__hash__,
        "__class__": property(lambda _: base),
    }
    had = {name: member for name, member in members.items() if hasattr(base, name)}
    return type(base.__name__, (Reading, base), had)


_CLASSES = {base: _class_for(base) for base in (float, datetime, timedelta)}
