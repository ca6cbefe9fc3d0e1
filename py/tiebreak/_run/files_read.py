"""The files that a model's callbacks read, so that a later run can tell whether they changed."""

import contextlib
import importlib.util
import io
import os
import sys
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

from .. import _native
from .._models.digest import digest_of_file
from .._models.imports import is_own_file


class _Notes(NamedTuple):
    files: dict[str, str]
    written: set[str]
    """The files that were made afresh, and so bring in nothing from outside."""
    only_sought: set[str]
    """The files of which only the existence or the status was asked."""
    ignored_threads: set[int | None]

    def add(self, name: str, flags: int | None) -> None:
        if flags is None:
            if name not in self.files and name not in self.written:
                self.only_sought.add(name)
                self.files[name] = digest_of_file(name)
            return
        is_output = flags & (os.O_TRUNC | os.O_EXCL | os.O_WRONLY)
        if name in self.only_sought:
            self.only_sought.remove(name)
            if is_output:
                self.written.add(name)
                del self.files[name]
        if flags & (os.O_TRUNC | os.O_EXCL):
            self.written.add(name)
        elif not (is_output or name in self.files or name in self.written):
            self.files[name] = digest_of_file(name)


_OPENERS = io.open, os.open, os.stat
_STAT = 2
_in_note = threading.local()
_noting: dict[int, _Notes] = {}


@contextlib.contextmanager
def noted(files: dict[str, str]) -> Iterator[None]:
    """Adds to `files`, by its path, the digest of each file that Python reads meanwhile.

    Other threads that are already running are left out.
    """
    others = {thread.ident for thread in threading.enumerate()} - {threading.get_ident()}
    _noting[id(files)] = _Notes(files, set(), set(), others)
    _native.redirect_open(_OPENERS, _note, True)
    try:
        yield
    finally:
        _native.redirect_open(_OPENERS, _note, False)
        del _noting[id(files)]


@contextlib.contextmanager
def unnoted(files: dict[str, str]) -> Iterator[None]:
    """Within `noted`, leaves out what this thread reads meanwhile."""
    threads = _noting[id(files)].ignored_threads
    added = {threading.get_ident()} - threads
    threads |= added
    try:
        yield
    finally:
        threads -= added


def _path_and_flags(values: tuple[Any, ...], keywords: tuple[str, ...]) -> tuple[str, int]:
    """Those of a call to one of the `_OPENERS`."""
    count = len(values) - len(keywords)
    given = dict(zip(("path", "flags"), values[:count], strict=False))
    given.update(zip(keywords, values[count:], strict=True))
    flags = given.get("flags", given.get("mode", "r"))
    if isinstance(flags, str):
        is_fresh, is_read = bool({*"wx"} & {*flags}), bool({*"r+"} & {*flags})
        flags = os.O_TRUNC * is_fresh | os.O_WRONLY * (not is_read)
    return os.path.abspath(os.fsdecode(given.get("path") or given["file"])), flags


def _note(index: int, values: tuple[Any, ...], keywords: tuple[str, ...] | None) -> None:
    """Taking a digest opens the file, and a warning reads a line of source only to show it."""
    if (
        getattr(_in_note, "is_so", False)
        or sys._getframe(1).f_globals.get("__name__") == "tokenize"
    ):
        return
    _in_note.is_so = True
    try:
        # A descriptor was noted when it was opened. Of a wrong call, Python itself will complain.
        with contextlib.suppress(TypeError, KeyError, ValueError, OSError):
            path, flags = _path_and_flags(values, keywords or ())
            _note_path(path, None if index == _STAT else flags)
    finally:
        _in_note.is_so = False


def _note_path(path: str, flags: int | None) -> None:
    if flags is None and (path.endswith((".py", ".pyc", ".zip")) or os.path.isdir(path)):
        return  # An import looks for these.
    if path.endswith(".pyc"):
        path = importlib.util.source_from_cache(path)
    # An installed package's files are in the model's digest.
    for notes in list(_noting.values()) if is_own_file(path) else ():
        if threading.get_ident() not in notes.ignored_threads:
            # With a relative path, a copy of the experiment's folder is judged by its own files.
            notes.add(os.path.relpath(path), flags)
