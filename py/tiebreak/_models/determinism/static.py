"""Looks into live objects without running their code.

Even `isinstance`, `==` and `getattr` can run it, so nothing here applies them to a user's object.
"""

import contextlib
import sys
from types import GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any

from ..._core.package import is_library_file

ABSENT: Any = object()


def is_a(item: object, *classes: type) -> bool:
    return any(base is cls for base in bases(type(item)) for cls in classes)


def of_class(cls: object, name: str) -> Any:
    """One of the attributes that every class has, whatever its metaclass says."""
    return vars(type)[name].__get__(cls)


def bases(cls: object) -> tuple[type, ...]:
    return tuple(of_class(cls, "__mro__"))


def member(cls: object, name: str, after: object = None) -> Any:
    classes = bases(cls)
    start = next((index + 1 for index, each in enumerate(classes) if each is after), 0)
    for base in classes[start:]:
        if name in (members := of_class(base, "__dict__")):
            return members[name]
    return ABSENT


def attributes(item: object) -> dict[str, Any]:
    found: dict[str, Any] = {}
    slot = member(type(item), "__dict__")
    if is_a(slot, GetSetDescriptorType, MemberDescriptorType):
        with contextlib.suppress(AttributeError, TypeError):
            found = {key: each for key, each in dict.items(slot.__get__(item)) if type(key) is str}
    for base in bases(type(item)):
        members = of_class(base, "__dict__")
        for name, slot in members.items() if "__slots__" in members else ():
            if type(slot) is MemberDescriptorType:
                with contextlib.suppress(AttributeError, TypeError):
                    found[name] = slot.__get__(item)
    return found


def field_names(cls: object) -> tuple[str, ...]:
    """Of a namedtuple."""
    names = member(cls, "_fields")
    return names if type(names) is tuple and all(type(each) is str for each in names) else ()


def is_library_module(name: object) -> bool:
    if type(name) is not str or name == "__main__":
        return False
    module = sys.modules.get(name)
    file = attributes(module).get("__file__") if is_a(module, ModuleType) else None
    if type(file) is str:
        return is_library_file(file)
    return name.partition(".")[0] in (*sys.stdlib_module_names, "tiebreak")


def module_of(cls: object) -> str:
    try:
        name = of_class(cls, "__module__")
    except AttributeError:
        return ""
    return name if type(name) is str else ""


def is_library_class(cls: object) -> bool:
    # `make_dataclass` and `type(...)` may leave the name of the module that did the work.
    made = member(cls, "__dataclass_fields__") is not ABSENT or field_names(cls)
    return not made and is_library_module(module_of(cls))
