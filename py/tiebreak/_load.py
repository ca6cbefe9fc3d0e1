"""Models from files."""

import inspect
import os
import sys
import threading
import types
from collections.abc import Mapping
from pathlib import Path

from . import _native
from ._classes import LOADED_MODULE
from ._model import BaseModel, CompiledModel
from ._native import UsageError
from ._programs import Backend, Conditions, load_dve

_loading = threading.RLock()


def get_include() -> str:
    """The folder that holds `tiebreak.h`, which is all that a C plug-in needs."""
    return str(Path(__file__).parent / "include")


class Plugin(CompiledModel):
    """A model from a shared library."""

    def __init__(self, path: Path, params: list[tuple[str, str]]) -> None:
        super().__init__(_native.Model.from_plugin(path, params))
        self._source = path.absolute(), params

    def __reduce__(self) -> tuple[object, ...]:
        return Plugin, self._source


def load(
    path: str | os.PathLike[str],
    *,
    params: Mapping[str, object] | None = None,
    goal: str | None = None,
    always: Conditions | None = None,
    backend: Backend | None = None,
) -> BaseModel:
    """Returns the model of a DVE file, a C plug-in or a Python file.

    A Python file defines `model`: a model, or a function that makes one from `params`. As for a
    script, its folder joins `sys.path`. A plug-in gets `params` as text. The other arguments are
    for DVE.

    Args:
        goal: An expression to make true.
        always: Expressions that must hold in every state: one, several, or a dict of them by name.
            With this or a goal, deadlocks, assertions and runtime errors are checked only when
            `properties` names them.
        backend: "native" (default) compiles the model, and "interpreter" does not.
    """
    file, params = Path(path), dict(params or {})
    if file.suffix.lower() == ".dve":
        if params:
            raise UsageError(f"{file} is a DVE model, which takes no parameters")
        return load_dve(file, goal, always, backend or "native")
    with file.open("rb"):
        pass
    for name, value in {"goal": goal, "always": always, "backend": backend}.items():
        if value is not None:
            raise UsageError(f"{name} is for a .dve file, and {file} is not one")
    if file.suffix == ".py":
        return _load_python(file, params)
    if file.suffix in (".c", ".cc", ".cpp"):
        command = f"cc -O2 -shared -fPIC -I{get_include()} {file} -o {file.with_suffix('.so')}"
        raise UsageError(f"{file} is source code. Build a plug-in from it first: {command}")
    if not {".so", ".dylib", ".dll"}.intersection(file.suffixes):
        raise UsageError(f"{file} is neither a .dve or .py file nor a plug-in (.so, .dylib, .dll)")
    texts = {name: int(value) if type(value) is bool else value for name, value in params.items()}
    return Plugin(file, [(name, str(value)) for name, value in texts.items()])


def _load_python(file: Path, params: dict[str, object]) -> BaseModel:
    folder = str(file.resolve().parent)
    if folder not in sys.path:
        sys.path.insert(0, folder)
    module = types.ModuleType(LOADED_MODULE)
    module.__file__ = str(file)
    # Defining a dataclass needs the module in sys.modules. Afterwards it must be gone, so that its
    # functions are sent to workers whole, and not as names to import.
    with _loading:
        outer = sys.modules.get(LOADED_MODULE)
        sys.modules[LOADED_MODULE] = module
        try:
            exec(compile(file.read_bytes(), file, "exec"), vars(module))
            return _model_from(vars(module).get("model"), file, params)
        finally:
            sys.modules.pop(LOADED_MODULE)
            sys.modules.update({LOADED_MODULE: outer} if outer else {})


def _model_from(model: object, file: Path, params: dict[str, object]) -> BaseModel:
    if callable(model):
        signature = inspect.signature(model)
        try:
            signature.bind(**params)
        except TypeError as error:
            raise UsageError(f"{file}: model{signature}: {error}") from None
        model = model(**params)
    elif params and model is not None:
        raise UsageError(f"{file}: `model` is not a function, so it takes no parameters")
    if not isinstance(model, BaseModel):
        expected = "a tb.Model or a function that returns one"
        found = "defines no `model`" if model is None else f"gives {model!r} as its `model`"
        raise UsageError(f"{file} {found}: it should be {expected}")
    return model
