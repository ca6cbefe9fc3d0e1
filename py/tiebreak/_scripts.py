"""Models from Python files, and subjects by name."""

import ast
import difflib
import inspect
import sys
import threading
import types
from pathlib import Path

from ._classes import LOADED_MODULE
from ._model import BaseModel
from ._native import UsageError

_loading = threading.RLock()


def load_subject(text: str, params: dict[str, object]) -> BaseModel:
    from . import subjects

    name = text.partition("(")[0].strip()
    if name not in subjects.__all__:
        near = difflib.get_close_matches(name, subjects.__all__, 1)
        fix = f"did you mean {near[0]}?" if near else f"those are {', '.join(subjects.__all__)}"
        raise UsageError(f"{text} is neither a file nor a subject: {fix}")
    subject = getattr(subjects, name)
    signature = inspect.signature(subject)
    try:
        call = ast.parse(text.strip() if "(" in text else f"{name}()", mode="eval").body
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
            raise ValueError(text)
        args = [ast.literal_eval(each) for each in call.args]
        named = {str(each.arg): ast.literal_eval(each.value) for each in call.keywords}
        given = signature.bind(*args, **named, **params)
    except (SyntaxError, ValueError, TypeError):
        usage = ", ".join(
            each if each != "fixed" else "fixed=False" for each in signature.parameters
        )
        raise UsageError(f"{text}: write {name}({usage}), with numbers") from None
    model: BaseModel = subject(*given.args, **given.kwargs)
    return model


def load_script(path: str, params: dict[str, object]) -> BaseModel:
    file = Path(path)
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
        expected = "a tb.Model, a tb.Program, or a function that returns one"
        found = "defines no `model`" if model is None else f"gives {model!r} as its `model`"
        raise UsageError(f"{file} {found}: it should be {expected}")
    return model
