"""Objects of the program that a state holds too, and that are equal only to themselves.

A callback may test `state.owner is NOBODY`, or look `state.owner` up in a table. A copy of NOBODY
would fail both, so the state names the object, and callbacks get that very object back.

Callbacks also mention the initial state for other reasons, as in `len(nodes)`. The objects in it
that they change are the state's own, and are copied like any other value.
"""

import contextlib
import dis
import functools
import itertools
import sys
from collections import deque
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from ..._native import Codec
from ..bytecodes import codes_in
from .classes import Form, compares_by_identity, form_of
from .objects import ATOMS, contents, objects_in, put_back, slot_value, slots, snapshot

_MOST_ITEMS = 1000
_LIBRARIES = sys.stdlib_module_names | {"tiebreak", "numpy", "_pytest"}
"""Their code names no object of the model's, and through `sys` it reaches every one."""
_IS_MADE_AT_RUN_TIME = 1 << 9
"""`Py_TPFLAGS_HEAPTYPE`. Any other class holds nothing of the user's."""


def form_with_constants(
    cls: type[Any], callbacks: object, known: dict[type, list[Any]], initials: list[Any]
) -> Form:
    """As `form_of`, but instances that the callbacks refer to keep their identity.

    `known` keeps them by class, so that they have the same numbers in a copy of the model.
    """
    form = form_of(cls)
    if not (form.has_identity and compares_by_identity(cls)) or known.get(cls) == []:
        return form
    found = {id(each): each for each in referents(callbacks) if type(each) is cls}
    if found and initials and _belong_to_state(cls, callbacks, initials):
        found = {}
    earlier = {id(each): each for each in known.get(cls, ())}
    # A process that imported the callbacks has objects of its own, and finds them in this order.
    is_same_program = earlier.keys() <= found.keys()
    constants = known[cls] = [*(earlier | found if is_same_program else found).values()]
    if not constants:
        return form
    numbers = {id(each): number for number, each in enumerate(constants)}
    codec, first_seen = Codec(), dict[int, bytes]()

    def unchanged(number: int) -> Any:
        now = codec.encode(constants[number])
        if first_seen.setdefault(number, now) != now:
            raise TypeError(
                f"the callbacks also refer to this {cls.__name__} outside the state, and it has "
                "been changed. Put a copy of it in the state"
            )
        return constants[number]

    def flatten(value: Any) -> tuple[Any, ...]:
        number = numbers.get(id(value))
        return *form.flatten(value if number is None else unchanged(number)), number

    return form._replace(
        fields=None,
        flatten=flatten,
        rebuild=lambda p: form.rebuild(p[:-1]) if p[-1] is None else unchanged(p[-1]),
        show=lambda value, texts: form.show(value, texts[:-1]),
    )


def restorer(constant: object) -> Callable[[], None]:
    """A function that takes back what callbacks have done to it since now."""
    codec, saved = Codec(), snapshot(constant)

    def encoded() -> bytes | None:
        with contextlib.suppress(TypeError):
            return codec.encode(constant)
        return None

    def restore() -> None:
        if encoded() != before:
            for thing, parts in saved.values():
                put_back(thing, parts)

    before = encoded()
    return restore


def _belong_to_state(cls: type[Any], callbacks: object, initials: list[Any]) -> bool:
    """Whether callbacks change instances, reach them only in an initial state, and use no `is`."""
    parts = [each for initial in initials for each in objects_in(initial)]
    # Looking up a key or a member tests its identity.
    keys = (key for each in parts if isinstance(each, (dict, set, frozenset)) for key in each)
    addresses = {id(each) for each in parts}
    outside = list(referents(callbacks, lambda each: id(each) in addresses))
    if any(type(each) is cls for each in (*keys, *outside)):
        return False
    fields = {name for each in parts if type(each) is cls for name, _ in _attributes(each)}
    changes = False
    for function in referents(callbacks):
        if type(function) is not FunctionType or is_library(function):
            continue
        is_constructor = function.__name__ in ("__init__", "__post_init__", "__tiebreak_restore__")
        # The methods that dataclasses generates use `is` on classes.
        if is_constructor or function.__name__ in (
            "__eq__",
            "__repr__",
            "__setattr__",
            "__delattr__",
        ):
            continue
        for code in codes_in(function.__code__):
            for before, each in itertools.pairwise(dis.get_instructions(code)):
                if each.opname == "IS_OP" and before.opname != "LOAD_CONST":
                    return False
                changes |= each.opname == "STORE_ATTR" and each.argval in fields
    return changes


def referents(
    root: object, is_opaque: Callable[[object], bool] = lambda _: False
) -> Iterator[object]:
    """What the code in `root` can reach. It follows only attributes that the code reads.

    It does not look inside the objects that are opaque.
    """
    names: set[str] = set()
    unnamed: dict[str, list[object]] = {}
    seen: dict[int, object] = {}
    pending = deque([root])
    while pending:
        thing = pending.popleft()
        if type(thing) in ATOMS or id(thing) in seen:
            continue
        seen[id(thing)] = thing
        yield thing
        is_built_in = type(thing) is type and not thing.__flags__ & _IS_MADE_AT_RUN_TIME
        if is_built_in or is_opaque(thing) or is_library(thing):
            continue
        if type(thing) is FunctionType:
            cells = dict(zip(thing.__code__.co_freevars, thing.__closure__ or (), strict=True))
            for use in reads_of_names(thing.__code__):
                if use.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                    pending.append(thing.__globals__.get(use.argval))
                elif use.opname.endswith("DEREF"):
                    with contextlib.suppress(KeyError, ValueError):
                        pending.append(cells[use.argval].cell_contents)
                else:
                    names.add(use.argval)
                    pending += unnamed.pop(use.argval, ())
        pending += _held_by(thing)
        for name, each in _attributes(thing):
            is_special = name.startswith("__") and name != "__subclasses__"
            is_used = name in names or (is_special and callable(each))
            (pending if is_used else unnamed.setdefault(name, [])).append(each)


def is_large(thing: object) -> bool:
    """Whether it is a table that would take too long to look through for each search."""
    return type(thing) in (dict, list, tuple, deque, set, frozenset) and len(thing) > _MOST_ITEMS  # type: ignore[arg-type]


def is_library(thing: Any) -> bool:
    if issubclass(type(thing), ModuleType):
        module = vars(thing).get("__name__")
    elif type(thing) is FunctionType and "__wrapped__" not in vars(thing):
        module = thing.__globals__.get("__name__")
    else:
        return False
    return str(module).partition(".")[0] in _LIBRARIES


@functools.lru_cache(1 << 13)
def reads_of_names(code: CodeType) -> tuple[dis.Instruction, ...]:
    """Those of globals, cells and attributes, unless the value only goes to `len`."""
    return tuple(_reads_of_names(code))


def _reads_of_names(code: CodeType) -> Iterator[dis.Instruction]:
    for inner in codes_in(code):
        since_len: int | None = None
        for at, (each, after) in enumerate(itertools.pairwise(dis.get_instructions(inner))):
            if (each.opname, each.argval) == ("LOAD_GLOBAL", "len"):
                since_len = at
            elif since_len != at - 1 and each.opname != "LOAD_ATTR":
                since_len = None
            is_measured = since_len is not None and "CALL" in after.opname
            is_name = each.opcode in dis.hasname or each.opname.endswith("DEREF")
            if is_name and not (is_measured or each.opname.startswith(("STORE", "DELETE"))):
                yield each


def _held_by(thing: Any) -> Iterator[object]:
    kind = type(thing)
    if kind is FunctionType:
        yield from (thing.__defaults__, thing.__kwdefaults__)
    elif kind is MethodType:
        yield from (thing.__func__, thing.__self__)
    elif kind is functools.partial:
        yield from (thing.func, thing.args, thing.keywords)
    elif kind is property:
        yield thing.fget
    elif kind in (staticmethod, classmethod):
        yield thing.__func__
    elif issubclass(kind, (dict, list, tuple, deque, set, frozenset)):
        yield from contents(thing)
    elif issubclass(kind, type):
        yield from thing.__bases__
    yield kind


def _attributes(thing: Any) -> Iterator[tuple[str, object]]:
    kind: Any = type(thing)
    if kind.__dictoffset__:
        yield from list(getattr(thing, "__dict__", {}).items())
    yield from ((slot.__name__, slot_value(thing, slot)) for slot in slots(kind))
    if issubclass(kind, type) and str(thing.__module__).partition(".")[0] not in _LIBRARIES:
        yield from (("__subclasses__", each) for each in subclasses_of(thing))


def subclasses_of(cls: Any) -> list[type]:
    """A metaclass has this method twice: for itself, and for its instances."""
    return type.__subclasses__(cls)
