"""The files that a model's callbacks read, so that a later run can tell whether they changed."""

import contextlib
import functools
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


_OPEN, _OPEN_DESCRIPTOR, _STAT, _LIST, _SCAN, _CONNECT = range(6)
_in_note = threading.local()
_noting: dict[int, _Notes] = {}


@functools.cache
def _openers() -> tuple[object, ...]:
    """In the order of their numbers. Python can be built without SQLite."""
    sqlite = importlib.util.find_spec("_sqlite3") and importlib.import_module("_sqlite3")
    return io.open, os.open, os.stat, os.listdir, os.scandir, sqlite and sqlite.connect


@contextlib.contextmanager
def noted(files: dict[str, str]) -> Iterator[None]:
    """Adds to `files`, by its path, the digest of each file or folder that Python reads meanwhile.

    Other threads that are already running are left out.
    """
    others = {thread.ident for thread in threading.enumerate()} - {threading.get_ident()}
    _noting[id(files)] = _Notes(files, set(), set(), others)
    _native.redirect_open(_openers(), _note, True)
    try:
        yield
    finally:
        _native.redirect_open(_openers(), _note, False)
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


def _note_call(opener: int, values: tuple[Any, ...], keywords: tuple[str, ...]) -> None:
    count = len(values) - len(keywords)
    given = dict(zip(("path", "flags"), values[:count], strict=False))
    given.update(zip(keywords, values[count:], strict=True))
    path = os.fsdecode(given.get("path") or given.get("file") or given.get("database") or ".")
    if opener in (_LIST, _SCAN):
        _note_path(os.path.join(path, ""), os.O_RDONLY)
    elif opener == _CONNECT:
        path = path.removeprefix("file:").partition("?")[0]
        # While another connection is open, the latest changes are only in the log.
        for name in (path, f"{path}-wal") if os.path.isfile(path) else ():
            _note_path(name, os.O_RDONLY)
    else:
        flags = given.get("flags", given.get("mode", "r"))
        if isinstance(flags, str):
            is_fresh, is_read = bool({*"wx"} & {*flags}), bool({*"r+"} & {*flags})
            flags = os.O_TRUNC * is_fresh | os.O_WRONLY * (not is_read)
        _note_path(path, None if opener == _STAT else flags)


def _note(opener: int, values: tuple[Any, ...], keywords: tuple[str, ...] | None) -> None:
    """Taking a digest opens the file, and a warning reads a line of source only to show it."""
    caller = str(sys._getframe(1).f_globals.get("__name__"))
    is_import = opener in (_LIST, _SCAN) and "importlib" in caller
    if getattr(_in_note, "is_so", False) or caller == "tokenize" or is_import:
        return
    _in_note.is_so = True
    try:
        # A descriptor was noted when it was opened. Of a wrong call, Python itself will complain.
        with contextlib.suppress(TypeError, KeyError, ValueError, OSError):
            _note_call(opener, values, keywords or ())
    finally:
        _in_note.is_so = False


def _note_path(given: str, flags: int | None) -> None:
    """The name of a folder that is listed ends in a separator."""
    path, end = os.path.abspath(given), os.sep * given.endswith(os.sep)
    if flags is None and (path.endswith((".py", ".pyc", ".zip")) or os.path.isdir(path)):
        return  # An import looks for these.
    if path.endswith(".pyc"):
        path = importlib.util.source_from_cache(path)
    # An installed package's files are in the model's digest.
    for notes in list(_noting.values()) if is_own_file(path) else ():
        if threading.get_ident() not in notes.ignored_threads:
            # With a relative path, a copy of the experiment's folder is judged by its own files.
            notes.add(os.path.relpath(path) + end, flags)
