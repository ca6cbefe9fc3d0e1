"""Pickles a model for another process, which must search the same model.

A process that imported the user's modules afresh would miss a global that was set at run time, or
see an edit that the caller has not. So their functions and classes are sent whole, as cloudpickle
sends those of a script or a notebook. Installed packages are imported.
"""

import contextlib
import functools
import io
import marshal
import pickle
import sys
import threading
from collections.abc import Callable, Iterator
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

from .bytecodes import CachedFunction, original
from .imports import is_own_file
from .native import foreign

_registering = threading.Lock()


def own_modules() -> dict[str, str]:
    """The files of the user's imported modules, by name."""
    own = {}
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if type(module) is ModuleType else None
        if name != "__main__" and is_own_file(file):
            own[name] = str(file)
    return own


@contextlib.contextmanager
def _sending_own_modules_whole() -> Iterator[None]:
    own = own_modules()
    # Compiled code can only be imported, and a package is registered with all that is in it.
    compiled = {name.partition(".")[0] for name, file in own.items() if not file.endswith(".py")}
    with _registering, contextlib.ExitStack() as undo:
        for name in own.keys() - cloudpickle.list_registry_pickle_by_value():
            module = sys.modules[name]
            if module.__name__ == name and name.partition(".")[0] not in compiled:
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, CachedFunction):
            return _cached, (item.__wrapped__, item.cache_parameters())
        if isinstance(item, CodeType):
            # cloudpickle may drop the file's name, which an error must give.
            return marshal.loads, (marshal.dumps(original(item)),)
        reduced = foreign.reduced(item)
        if reduced is NotImplemented:
            reduced = super().reducer_override(item)
        # cloudpickle rebuilds a class without its qualified name, by which states know it.
        match reduced:
            case (_, _, (dict() as attributes, _), *_) if isinstance(item, type):
                attributes["__qualname__"] = item.__qualname__
        return reduced


def _dumps(model: object) -> bytes:
    file = io.BytesIO()
    _Pickler(file).dump(model)
    return file.getvalue()


def pickles(model: object) -> list[bytes]:
    """Pickles to try in turn: with the user's modules whole if that works, then with imports."""
    whole = []
    with contextlib.suppress(Exception), _sending_own_modules_whole():
        whole.append(_dumps(model))
    try:
        with _registering:
            return [*whole, _dumps(model)]
    except Exception:
        if not whole:
            raise
        return whole


def unpickled(pickles: list[bytes]) -> Any:
    """The model from the first of `pickles` that loads."""
    for pickled in pickles[:-1]:
        with contextlib.suppress(Exception):
            return pickle.loads(pickled)
    return pickle.loads(pickles[-1])
