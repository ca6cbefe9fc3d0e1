"""Models from shared libraries."""

import contextlib
import functools
import os
import re
from collections.abc import Sequence

from ... import _native
from ..._core.package import PACKAGE_FOLDER
from ..base import CompiledModel

_Pairs = Sequence[tuple[str, str]]
_OPENS_FILES = rb"open(?:64)?\0|ifstream"
_NAME_OF_FILE = rb"(?<![ -~])[ -~]{0,200}[./][ -~]{1,200}(?=\0)"


def get_include() -> str:
    """The folder that holds `tiebreak.h`, which is all that a C plug-in needs."""
    return os.path.join(PACKAGE_FOLDER, "include")


class Plugin(CompiledModel):
    """A model from a shared library."""

    def __init__(self, path: str, params: _Pairs, ltl: _Pairs = ()) -> None:
        self._path, self._params, self._ltl = os.path.abspath(path), params, ltl
        with open(path, "rb") as file:
            self._code = file.read()
        self._linked = _native.linked_code(self._code, self._path)
        self._named_files = {os.path.abspath(own): _stamp(own) for own in self._names_of_files()}
        super().__init__(_native.Model.from_plugin(path, params, ltl))

    def _names_of_files(self) -> set[str]:
        """Those that a parameter or a string in the code names."""
        codes = [own for own in (self._code, *self._linked) if re.search(_OPENS_FILES, own)]
        names = {os.fsdecode(text) for own in codes for text in re.findall(_NAME_OF_FILE, own)}
        return set(filter(os.path.isfile, names.union(value for _, value in self._params)))

    def _files_read(self) -> dict[str, str]:
        """A file that has changed since the load began is taken for its own output."""
        kept = (own for own in self._named_files.items() if _stamp(own[0]) == own[1])
        return {os.path.relpath(name): _digest(name, stamp) for name, stamp in kept}

    def _with_ltl(self, ltl: dict[str, str]) -> "Plugin":
        return _plugin_from(self._path, self._params, self._code, [*self._ltl, *ltl.items()])

    def _fingerprint(self) -> object:
        codes = [self._code, *self._linked]
        words = (re.findall(rb"[A-Za-z_]\w+(?=\0)", code) for code in codes if b"getenv" in code)
        names = sorted({word.decode() for own in words for word in own} & os.environ.keys())
        return *codes, sorted(self._params), *self._ltl, *([os.environ, names] if names else [])

    def __reduce__(self) -> tuple[object, ...]:
        return _plugin_from, (self._path, self._params, self._code, self._ltl)


def _stamp(path: str) -> tuple[int, int] | None:
    with contextlib.suppress(OSError):
        status = os.stat(path)
        return status.st_size, status.st_mtime_ns
    return None


@functools.lru_cache(maxsize=64)
def _digest(path: str, stamp: object) -> str:
    """An experiment asks after each trial."""
    from ..digest import digest_of_file

    return digest_of_file(path)


def _plugin_from(path: str, params: _Pairs, code: bytes, ltl: _Pairs) -> Plugin:
    """The file may have been built again since, or be on another machine."""
    import tempfile

    with contextlib.suppress(OSError), open(path, "rb") as file:
        if file.read() == code:
            return Plugin(path, params, ltl)
    with tempfile.TemporaryDirectory() as folder:
        with open(os.path.join(folder, os.path.basename(path)), "wb") as copy:
            copy.write(code)
        return Plugin(copy.name, params, ltl)
