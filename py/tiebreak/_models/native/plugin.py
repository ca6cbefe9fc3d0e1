"""Models from shared libraries."""

import os
from collections.abc import Sequence

from ... import _native
from ..._core.package import PACKAGE_FOLDER
from ..base import CompiledModel

_Pairs = Sequence[tuple[str, str]]


def get_include() -> str:
    """The folder that holds `tiebreak.h`, which is all that a C plug-in needs."""
    return os.path.join(PACKAGE_FOLDER, "include")


class Plugin(CompiledModel):
    """A model from a shared library."""

    def __init__(self, path: str, params: _Pairs, ltl: _Pairs = ()) -> None:
        super().__init__(_native.Model.from_plugin(path, params, ltl))
        self._path, self._params, self._ltl = os.path.abspath(path), params, ltl
        with open(path, "rb") as file:
            self._code = file.read()
        self._linked = _native.linked_code(self._code, self._path)

    def _with_ltl(self, ltl: dict[str, str]) -> "Plugin":
        return _plugin_from(self._path, self._params, self._code, [*self._ltl, *ltl.items()])

    def _fingerprint(self) -> object:
        import re

        codes = [self._code, *self._linked]
        words = (re.findall(rb"[A-Za-z_]\w+(?=\0)", code) for code in codes if b"getenv" in code)
        names = sorted({word.decode() for own in words for word in own} & os.environ.keys())
        return *codes, sorted(self._params), *self._ltl, *([os.environ, names] if names else [])

    def __reduce__(self) -> tuple[object, ...]:
        return _plugin_from, (self._path, self._params, self._code, self._ltl)


def _plugin_from(path: str, params: _Pairs, code: bytes, ltl: _Pairs) -> Plugin:
    """The file may have been built again since, or be on another machine."""
    import contextlib
    import tempfile

    with contextlib.suppress(OSError), open(path, "rb") as file:
        if file.read() == code:
            return Plugin(path, params, ltl)
    with tempfile.TemporaryDirectory() as folder:
        with open(os.path.join(folder, os.path.basename(path)), "wb") as copy:
            copy.write(code)
        return Plugin(copy.name, params, ltl)
