"""The places in bytecode that report to a run, and whose code each is in."""

import enum
import functools
import os
import reprlib
import sys
from types import CodeType, FrameType
from typing import NamedTuple

from ... import _native
from ..._core.package import PACKAGE_FOLDER, STANDARD_LIBRARY, is_installed
from ..bytecodes import name_of_file
from ..late_binding import functions_in
from ..rewriting import Kind
from ..states.constants import reads_of_names

_VISIBLE = os.path.join(os.path.dirname(__file__), "visible.py")

_UNHOOKED = {"importlib", "zipimport", "re", "sre_compile", "sre_parse", "typing", "abc", "enum"}
_UNHOOKED |= {"inspect", "traceback", "linecache"}
_UNHOOKED |= {"encodings", "codecs", "bdb", "pdb", "cmd", "annotationlib", "pprint", "reprlib"}
"""These share nothing among threads but caches, so a call of one is a single step."""
_CALLED_BACK = {enum.__file__: ("__hash__", "__repr__", "__str__"), reprlib.__file__: ("wrapper",)}
"""But C code calls these while it loops over a container, and other threads can run then."""


class Origin(enum.IntEnum):
    """`Origin` of `site.rs`."""

    USER, LIBRARY, SYNCHRONIZATION, STANDARD = range(4)


@functools.cache
def origin_of(file: str) -> Origin | None:
    """`None` for code that gets no hooks."""
    if file.startswith(PACKAGE_FOLDER):
        return Origin.STANDARD if file == _VISIBLE else None
    parts = file.split(os.sep)
    if is_installed(file):
        is_reporting = "_pytest" in parts and not {"assertion", "_io", "_code"}.isdisjoint(parts)
        return None if is_reporting or "pydevd" in file else Origin.LIBRARY
    if not file.startswith((STANDARD_LIBRARY, "<frozen ")):
        return Origin.USER
    module = file.removeprefix(STANDARD_LIBRARY).removeprefix("<frozen ").split(os.sep)[0]
    module = module.removesuffix(">").partition(".")[0]
    if module in _UNHOOKED:
        return None
    return Origin.SYNCHRONIZATION if module in ("threading", "queue") else Origin.STANDARD


def is_users(file: str) -> bool:
    """Whether it is the user's own, or of a package that the user has installed."""
    return origin_of(file) in (Origin.USER, Origin.LIBRARY)


def origin_of_code(code: CodeType) -> Origin | None:
    is_namedtuples = code.co_filename == "<string>" and code.co_varnames[:1] == ("_cls",)
    is_callback = code.co_name in _CALLED_BACK.get(code.co_filename, ())
    return Origin.STANDARD if is_callback or is_namedtuples else origin_of(code.co_filename)


def calling_frame(*passed_modules: str) -> FrameType:
    """The innermost that is neither in this package nor in one of those modules."""
    frame = sys._getframe(1)
    while frame.f_back and (
        frame.f_globals.get("__package__") == __package__
        or frame.f_globals.get("__name__") in passed_modules
    ):
        frame = frame.f_back
    return frame


def is_called_from(packages: set[str]) -> bool:
    return calling_frame().f_globals.get("__name__", "").partition(".")[0] in packages


def users_frame(frame: FrameType | None) -> FrameType | None:
    """The innermost that is the user's own, or else the outermost of an installed package."""
    library = None
    while frame is not None:
        origin = origin_of(frame.f_code.co_filename)
        if (origin is Origin.USER and frame.f_code.co_filename != "<string>") or _is_main(frame):
            return frame
        library = frame if origin is Origin.LIBRARY else library
        frame = frame.f_back
    return library


def _is_main(frame: FrameType) -> bool:
    """Whether it is in the code of `python -c`, and not in a method that was generated."""
    is_generated = frame.f_code.co_name.startswith("__")
    return frame.f_code.co_filename == "<string>" and not is_generated


def mentions(function: object, attribute: str, name: str = "") -> bool:
    """Whether the user's code that it can come to reads such an attribute, or uses such a name."""
    uses = (use for each in functions_in(function) for use in reads_of_names(each.__code__))
    return any(
        use.argval == name or (use.argval, use.opname) == (attribute, "LOAD_ATTR") for use in uses
    )


class Place(NamedTuple):
    text: str
    """Names a site in saved traces. It stays the same when code elsewhere in its file is edited."""
    file: str
    line: int


places: list[Place] = [Place("the start", "", 0)]
_numbers: dict[str, int] = {places[0].text: 0}


def number_of(text: str) -> int:
    if text not in _numbers:
        _numbers[sys.intern(text)] = len(places)
        places.append(Place(text, "", 0))
    return _numbers[text]


def function_text(code: CodeType) -> str:
    return f"{name_of_file(code.co_filename)}:{code.co_name}"


def site_at(
    code: CodeType, line: int, kind: Kind, name: str, flags: tuple[bool, bool, bool]
) -> _native.Site:
    what = f"{kind.name.lower()} {name}".strip()
    number = number_of(f"{function_text(code)}{line - code.co_firstlineno:+} {what}")
    places[number] = places[number]._replace(file=code.co_filename, line=line)
    return _native.Site(number, kind, origin_of_code(code) or 0, name, flags)
