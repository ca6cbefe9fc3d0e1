"""Puts what a run does in the words of its source."""

import contextlib
import inspect
import linecache
import re
import reprlib
import sys
import traceback
from collections import deque
from types import FrameType
from typing import Any

from ..._native import Site
from ..bytecodes import name_of_file
from ..rewriting import Kind
from .readings import earliest
from .sites import Origin, origin_of, places, users_frame

Line = tuple[str, int]
"""A file and a line in it."""

_MANGLED = re.compile(r"\b_[A-Z][A-Za-z0-9]*(?=__)")
_STOP = re.compile(r"(?:took option (\d+); )?(?:ends|stops at (.*?) #(\d+))?(?:; passed (.*))?")


class _Brief(reprlib.Repr):
    """It runs none of the user's code, and shows no address."""

    def repr_instance(self, value: object, level: int) -> str:
        value = earliest(value)
        is_plain = value is None or type(value) in (bool, float, bytes)
        return repr(value)[: self.maxother] if is_plain else f"<{type(value).__name__}>"


def brief(value: object) -> str:
    return _Brief().repr(value)


def source_of(line: Line | None) -> str:
    return f"{name_of_file(line[0])}:{line[1]}" if line else ""


def here() -> str:
    """The user's line that is running."""
    return source_of(line_of(sys._getframe()))


def text_of(line: Line | None) -> str:
    return (linecache.getline(*line).strip().removesuffix(":") if line else "") or "runs"


def line_of(frame: FrameType | None) -> Line | None:
    own = users_frame(frame)
    return own and (own.f_code.co_filename, own.f_lineno)


def users_line(lines: list[Line]) -> Line | None:
    """Of a stack whose innermost line is the last."""
    for wanted in Origin.USER, Origin.LIBRARY:
        for line in reversed(lines):
            if origin_of(line[0]) is wanted:
                return line
    return None


def stack_of(frame: FrameType | None) -> list[Line]:
    lines = []
    while frame is not None:
        lines.append((frame.f_code.co_filename, frame.f_lineno))
        frame = frame.f_back
    return lines[::-1]


def lines_of(error: BaseException) -> list[Line]:
    return [(frame.f_code.co_filename, at) for frame, at in traceback.walk_tb(error.__traceback__)]


def row(frame: FrameType, note: str | None, task: str | None) -> tuple[str, str, str | None]:
    """A step's source and label are the user's line. Frames beneath it are folded into its note."""
    own, inner = users_frame(frame), frame
    if own is None:
        return "", "ends" if note == "ends" else "waits", note if "pass" in (note or "") else None
    while inner.f_back and origin_of(inner.f_code.co_filename) is None:
        inner = inner.f_back
    if note and inner is not own:
        note = _folded(note, inner, own)
    label = text_of(line_of(own))
    return source_of(line_of(own)), f"{task}: {label}" if task else label, note


def _folded(note: str, inner: FrameType, own: FrameType) -> str | None:
    """The standard library's inner workings are left out, and a package's name their function."""
    code, called = inner.f_code, inner
    if origin_of(code.co_filename) is Origin.LIBRARY:
        return f"{_MANGLED.sub('', note)} in {code.co_name}"
    while called.f_back and called.f_back is not own:
        called = called.f_back
    if note == "takes the lock" and "waiter" in text_of((code.co_filename, inner.f_lineno)):
        return "is woken"
    is_plain = called is inner and code.co_name in ("__enter__", "__exit__", "is_set")
    is_of_time = note == "times out" or note.endswith(" s passed")
    return note.replace("reads _flag =", "gives") if is_plain or is_of_time else None


def _value_of(site: Site, operands: tuple[Any, ...], frame: FrameType) -> tuple[str, object]:
    match Kind(site.kind), operands:
        case (Kind.SET_ATTRIBUTE | Kind.SET_CELL, (value, _)) | (Kind.SET_GLOBAL, (value,)):
            return f"writes {site.name}", value
        case Kind.GET_ATTRIBUTE, (owner,):
            value = inspect.getattr_static(owner, site.name)
            return f"reads {site.name}", value.__get__(owner) if inspect.ismemberdescriptor(
                value
            ) else value
        case Kind.GET_GLOBAL, _:
            return f"reads {site.name}", frame.f_globals[site.name]
        case Kind.GET_CELL, (cell,):
            return f"reads {site.name}", cell.cell_contents
        case Kind.SET_ITEM, (value, _, key):
            return f"writes [{brief(key)}]", value
        case Kind.GET_ITEM, (container, key) if type(container) in (dict, list, deque):
            return f"reads [{brief(key)}]", container[key]
    raise LookupError


def note_on(site: Site, operands: tuple[Any, ...], frame: FrameType) -> str:
    with contextlib.suppress(Exception):
        what, value = _value_of(site, operands, frame)
        return f"{what} = {brief(value)}"
    kind = Kind(site.kind)
    if kind is Kind.CALL:
        owner, name = getattr(operands[0], "__self__", None), getattr(operands[0], "__name__", "it")
        is_method = owner is not None and not inspect.ismodule(owner)
        return (
            f"calls {brief(owner)}.{name}"
            if is_method
            else f"calls {name} on {brief(operands[1] if operands[1:] else None)}"
        )
    subject = operands[-1 if kind is Kind.CONTAINS else 0] if operands else None
    is_write = kind in (Kind.UPDATE, Kind.SET_ATTRIBUTE, Kind.SET_GLOBAL, Kind.SET_CELL)
    name = "" if kind in (Kind.READ, Kind.UPDATE) else site.name
    return f"{'changes' if is_write else 'reads'} {name or brief(subject)}"


FREES = " and may free"
"""Marks a site after which an object with a weak reference can die. A thread can stop at it."""


def description(
    option: int | None, stop: tuple[int, int] | None, passed: list[int], freeing: list[int]
) -> str:
    """Says where a row of a trace leaves its thread, which is all that a replay needs."""

    def text(site: int) -> str:
        return places[site].text + FREES * (site in freeing)

    parts = [] if option is None else [f"took option {option}"]
    parts.append("ends" if stop is None else f"stops at {text(stop[0])} #{stop[1]}")
    return "; ".join(parts + [f"passed {', '.join(map(text, passed))}"] * bool(passed))


def parse(text: str) -> tuple[int | None, tuple[str, int] | None, list[str]]:
    """Reads a `description`. The last of a deadlock has only the option."""
    found = _STOP.match(text)
    option, site, count, passed = found.groups() if found else [None] * 4
    stop = (site, int(count)) if site and count else None
    return int(option) if option else None, stop, passed.split(", ") if passed else []


def cause_of(error: BaseException) -> str:
    text = traceback.format_exception_only(error)[0].strip().partition("\n")[0]
    text = str(error).partition("\n")[0] if isinstance(error, AssertionError) else text
    return re.sub(r" at 0x[0-9a-f]+", "", text)


def caller() -> FrameType:
    """The frame that a hook was called from."""
    return sys._getframe(2)
