"""How the state codec takes apart, rebuilds and shows instances of classes that are not built in.

A TypeError raised here continues the sentence "the T at P cannot be part of a state: ...".
"""

import dataclasses
import enum
import functools
import operator
import re
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from fractions import Fraction
from types import BuiltinFunctionType, MemberDescriptorType, SimpleNamespace
from typing import Any, NamedTuple

from ..._native import Fail, Step
from .symmetric import Symmetric, parts_of
from .symmetric import member as symmetric_value

LOADED_MODULE = "__tiebreak_model__"
"""The `__name__` under which `load` runs a file."""

_OPT_IN = (
    "give it a method __tiebreak_state__ that returns a plain value, "
    "and a classmethod __tiebreak_restore__ that takes one"
)
_FACTORIES: dict[str | None, Any] = {None: None} | {
    kind.__name__: kind
    for kind in (bool, int, float, str, bytes, tuple, list, set, frozenset, dict, deque, Counter)
}


class Form(NamedTuple):
    name: str
    """Identifies the class in every process."""
    flatten: Callable[[Any], tuple[Any, ...]]
    rebuild: Callable[[tuple[Any, ...]], Any]
    show: Callable[[Any, list[str]], str]
    """Takes an instance and the texts of its parts."""
    place: Callable[[int], str] = lambda _: ""
    """The expression for a part, in error messages."""
    immutable: bool = False
    has_identity: bool = False
    """Whether one instance that is held twice differs from two equal instances."""
    has_buffer: bool = False
    """Whether two instances may lie in the same memory."""
    fields: tuple[str, ...] | None = None
    """The attributes that are its parts, if the codec may read and set them directly."""
    has_dict: bool = False
    """Whether those are in the instance's `__dict__`, and not in slots."""
    members: tuple[object, ...] = ()
    """All instances, if the one part of each is its index here."""


def form_of(cls: type[Any]) -> Form:
    # A file gives the same encodings whether it is run or loaded.
    module = "__main__" if cls.__module__ == LOADED_MODULE else cls.__module__
    name = f"{module}.{cls.__qualname__}"
    numpy = sys.modules.get("numpy")
    if hasattr(cls, "__tiebreak_state__"):
        return _opted_in(cls, name)
    if issubclass(cls, enum.Enum):
        return _enum(cls, name)
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        return _namedtuple(cls, name)
    if dataclasses.is_dataclass(cls):
        return _dataclass(cls, name)
    if cls in _STANDARD:
        return _STANDARD[cls]
    if form := _library_value(cls):
        return form
    if numpy and (cls is numpy.ndarray or issubclass(cls, numpy.generic)):
        return _numpy(cls, name)
    if cls in (Fail, Step):
        raise TypeError("yield it alone, and not in a pair")
    raise TypeError(f"its type is not supported. Use a tuple or a dataclass, or {_OPT_IN}")


def label_of(label: object) -> str:
    """The text of a label that could not be a state. An address would differ in each process."""
    name = getattr(label, "__name__", None) if callable(label) else None
    return re.sub(r" at 0x[0-9a-fA-F]+", "", str(name or label))


def _call_text(name: str) -> Callable[[Any, list[str]], str]:
    return lambda _, texts: f"{name}({', '.join(texts)})"


def _is_frozen(cls: type[Any]) -> bool:
    return bool(getattr(getattr(cls, "__dataclass_params__", None), "frozen", False))


def compares_by_identity(cls: type[Any]) -> bool:
    return not any("__eq__" in vars(base) for base in cls.__mro__[:-1])


def _is_value(cls: type[Any]) -> bool:
    """Whether it is a dataclass whose instances only `is` can tell from their copies."""
    return _is_frozen(cls) and not compares_by_identity(cls)


def _opted_in(cls: type[Any], name: str) -> Form:
    if not hasattr(cls, "__tiebreak_restore__"):
        raise TypeError("it has __tiebreak_state__ but no classmethod __tiebreak_restore__")

    def rebuild(parts: tuple[Any, ...]) -> Any:
        value = cls.__tiebreak_restore__(parts[0])
        if type(value) is not cls:
            raise TypeError(f"{cls.__name__}.__tiebreak_restore__ returned {type(value).__name__}")
        return value

    return Form(
        name,
        lambda value: (value.__tiebreak_state__(),),
        rebuild,
        _call_text(cls.__name__),
        lambda _: ".__tiebreak_state__()",
        has_identity=not _is_value(cls),
    )


def _enum(cls: type[enum.Enum], name: str) -> Form:
    if issubclass(cls, enum.Flag):

        def show_flags(value: Any, texts: list[str]) -> str:
            named = [key for key, member in cls.__members__.items() if member is value]
            return f"{cls.__name__}.{named[0]}" if named else f"{cls.__name__}({texts[0]})"

        return Form(name, lambda v: (v.value,), lambda p: cls(p[0]), show_flags, immutable=True)
    members = list(cls)
    parts = {member.name: (index,) for index, member in enumerate(members)}
    return Form(
        name,
        lambda member: parts[member._name_],
        lambda parts: members[parts[0]],
        lambda member, _: f"{cls.__name__}.{member.name}",
        immutable=True,
        members=tuple(members),
    )


def _record(
    cls: type[Any],
    name: str,
    fields: Sequence[str],
    flatten: Callable[[Any], tuple[Any, ...]],
    rebuild: Callable[[tuple[Any, ...]], Any],
) -> Form:
    """The form of a class with named fields. An attribute beside them would be lost silently."""
    members = [item for base in cls.__mro__ for item in vars(base).items()]
    cached = {key for key, member in members if isinstance(member, functools.cached_property)}
    frozen = _is_frozen(cls)
    allowed = {*fields, "__orig_class__"}
    slots = {key for key, member in members if type(member).__name__ == "member_descriptor"}
    if slots - allowed:
        raise TypeError(
            f"its slot {min(slots - allowed)!r} is not a field. Make it one, or {_OPT_IN}"
        )
    has_dict = cls.__dictoffset__ != 0
    is_value = issubclass(cls, tuple) or _is_value(cls)

    def flatten_whole(value: Any) -> tuple[Any, ...]:
        if not allowed.issuperset(value.__dict__):
            for key in sorted(value.__dict__.keys() - allowed):
                # A cached value that nobody can have changed follows from the fields.
                if not (frozen and key in cached and isinstance(value.__dict__[key], Hashable)):
                    raise TypeError(
                        f"its attribute {key!r} is not a field. Make it one, or {_OPT_IN}"
                    )
        return flatten(value)

    def show(value: Any, texts: list[str]) -> str:
        if hasattr(cls, "__tiebreak_show__"):
            return str(value.__tiebreak_show__(*texts))
        return f"{cls.__name__}({', '.join(map('{}={}'.format, fields, texts))})"

    return Form(
        f"{name}({', '.join(fields)})",
        flatten_whole if has_dict else flatten,
        rebuild,
        show,
        lambda index: f".{fields[index]}",
        immutable=is_value and (frozen or not has_dict),
        has_identity=not is_value,
    )


def _namedtuple(cls: type[Any], name: str) -> Form:
    whole = functools.partial(tuple.__add__, ())
    return _record(cls, name, cls._fields, whole, functools.partial(tuple.__new__, cls))


def unannotated_containers(cls: Any) -> list[tuple[str, object]]:
    """The attributes of a dataclass that lack only an annotation to be fields, with their names."""
    own = (each for each in vars(cls).items() if type(each[1]) in (list, set, dict, deque))
    return [each for each in own if not (each[0] in cls.__dataclass_fields__ or each[0][:1] == "_")]


def _dataclass(cls: type[Any], name: str) -> Form:
    fields = [field.name for field in dataclasses.fields(cls)]
    if any(isinstance(vars(base).get("__new__"), BuiltinFunctionType) for base in cls.__mro__[:-1]):
        raise TypeError(f"it holds more than its fields, so {_OPT_IN}")
    for key, each in unannotated_containers(cls):
        if not each:
            raise TypeError(
                f"its attribute {key} has no annotation, so all states would share one. Make it "
                "a field with a default_factory, or annotate it as a ClassVar"
            )

    def rebuild(parts: tuple[Any, ...]) -> Any:
        # __init__ and __post_init__ have run once, and might not give the same fields again.
        value = object.__new__(cls)
        for field, part in zip(fields, parts, strict=True):
            object.__setattr__(value, field, part)
        return value

    form = _record(cls, name, fields, lambda v: tuple([getattr(v, f) for f in fields]), rebuild)
    if not _stores_plainly(cls, fields):
        return form
    return form._replace(fields=tuple(map(sys.intern, fields)), has_dict=cls.__dictoffset__ != 0)


def _stores_plainly(cls: type[Any], fields: list[str]) -> bool:
    """Whether no code of the class runs when a field is read, and all are stored in one way."""
    members = {key: each for base in cls.__mro__[-2::-1] for key, each in vars(base).items()}
    kinds = [type(members.get(field)) for field in fields]
    if "__getattribute__" in members:
        return False
    if cls.__dictoffset__ == 0:
        return all(kind is MemberDescriptorType for kind in kinds)
    return not any(hasattr(kind, "__set__") or hasattr(kind, "__delete__") for kind in kinds)


def _numpy(cls: type[Any], name: str) -> Form:
    from . import arrays

    # Scalar classes that differ only by their C name share a dtype, but not a name.
    form = Form(name, arrays.flatten, functools.partial(arrays.rebuild, cls), arrays.show)
    if cls.__name__ == "ndarray":
        return form._replace(has_identity=True, has_buffer=True)
    if cls.__module__ != "numpy":
        raise TypeError(f"it may hold more than its number, so {_OPT_IN}")
    if issubclass(cls, (str, bytes)):
        # An array would drop their trailing NULs.
        whole = (str if issubclass(cls, str) else bytes).__getitem__
        form = form._replace(flatten=lambda v: (whole(v, slice(None)),), rebuild=lambda p: cls(*p))
    return form._replace(immutable=True)


def _library_value(cls: type[Any]) -> Form | None:
    """The forms of immutable classes whose modules are imported only if a state needs them."""
    import datetime
    import decimal
    import uuid
    import zoneinfo

    def fields(*names: str) -> Callable[[Any], tuple[Any, ...]]:
        return operator.attrgetter(*names)

    def zone_key(zone: zoneinfo.ZoneInfo) -> tuple[str]:
        # Python subtracts and compares times differently if their zones are two objects.
        if zone.key is None or zoneinfo.ZoneInfo(zone.key) is not zone:
            raise TypeError("only a zone that ZoneInfo(key) gives is supported")
        return (zone.key,)

    def show_time(value: Any, texts: list[str]) -> str:
        zone = [] if value.tzinfo is None else [f"tzinfo={texts[-2]}"]
        return f"{cls.__name__}({', '.join(texts[:-2] + zone + ['fold=1'] * value.fold)})"

    day, clock = ("year", "month", "day"), ("hour", "minute", "second", "microsecond", "tzinfo")
    flatten = {
        datetime.date: fields(*day),
        datetime.time: fields(*clock, "fold"),
        datetime.datetime: fields(*day, *clock, "fold"),
        datetime.timedelta: fields("days", "seconds", "microseconds"),
        datetime.timezone: lambda zone: zone.__getinitargs__(),
        zoneinfo.ZoneInfo: zone_key,
        decimal.Decimal: lambda number: (decimal.Context(capitals=1).to_sci_string(number),),
        uuid.UUID: fields("int", "is_safe"),
    }.get(cls)
    if flatten is None:
        return None
    form = _standard(cls, flatten)[1]
    if cls in (datetime.time, datetime.datetime):
        return form._replace(rebuild=lambda p: cls(*p[:-1], fold=p[-1]), show=show_time)
    if cls is uuid.UUID:
        return form._replace(
            rebuild=lambda p: cls(int=p[0], is_safe=p[1]), show=lambda value, _: repr(value)
        )
    return form


def _flatten_defaultdict(value: defaultdict[Any, Any]) -> tuple[Any, ...]:
    for name, factory in _FACTORIES.items():
        if value.default_factory is factory:
            return name, dict(value)
    raise TypeError("its default_factory is not a built-in type such as int, list or set")


def _show_deque(_: Any, texts: list[str]) -> str:
    bound = "" if texts[0] == "None" else f", maxlen={texts[0]}"
    return f"deque([{', '.join(texts[1:])}]{bound})"


def _standard(cls: type[Any], flatten: Callable[[Any], tuple[Any, ...]]) -> tuple[type[Any], Form]:
    """The form of an immutable class whose parts are its constructor's arguments."""
    name = cls.__name__
    return cls, Form(name, flatten, lambda parts: cls(*parts), _call_text(name), immutable=True)


def _mapping(cls: type[Any], entries: Callable[[Any], object]) -> tuple[type[Any], Form]:
    """The form of a kind of dict whose instances can have attributes too."""

    def flatten(value: Any) -> tuple[Any, ...]:
        return (entries(value), vars(value)) if vars(value) else (entries(value),)

    def rebuild(parts: tuple[Any, ...]) -> Any:
        value = cls(parts[0])
        vars(value).update(*parts[1:])
        return value

    name, places = cls.__name__, ("", ".__dict__")
    return cls, Form(
        name, flatten, rebuild, _call_text(name), places.__getitem__, has_identity=True
    )


def _rebuild_namespace(parts: tuple[Any, ...]) -> SimpleNamespace:
    value = SimpleNamespace()
    vars(value).update(parts[0])
    return value


_STANDARD: dict[type[Any], Form] = dict(
    [
        _mapping(Counter, dict),
        _mapping(OrderedDict, lambda mapping: list(mapping.items())),
        _standard(complex, lambda number: (number.real, number.imag)),
        _standard(Fraction, Fraction.as_integer_ratio),
        _standard(range, lambda span: (span.start, span.stop, span.step)),
    ]
) | {
    Symmetric: Form(
        "symmetric",
        parts_of,
        lambda p: symmetric_value(*p),
        lambda value, _: repr(value),
        immutable=True,
    ),
    bytearray: Form(
        "bytearray",
        lambda data: (bytes(data),),
        lambda parts: bytearray(*parts),
        _call_text("bytearray"),
        has_identity=True,
        has_buffer=True,
    ),
    deque: Form(
        "deque",
        lambda items: (items.maxlen, *items),
        lambda parts: deque(parts[1:], parts[0]),
        _show_deque,
        lambda index: f"[{index - 1}]",
        has_identity=True,
    ),
    defaultdict: Form(
        "defaultdict",
        _flatten_defaultdict,
        lambda parts: defaultdict(_FACTORIES[parts[0]], parts[1]),
        lambda _, texts: f"defaultdict({texts[0].strip(chr(39))}, {texts[1]})",
        has_identity=True,
    ),
    SimpleNamespace: Form(
        "SimpleNamespace",
        lambda value: (vars(value),),
        _rebuild_namespace,
        _call_text("SimpleNamespace"),
        lambda _: ".__dict__",
        has_identity=True,
    ),
}
