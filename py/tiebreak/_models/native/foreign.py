"""Takes C callbacks apart, to make them again in another process or to tell whether they changed.

Only a callback that was made from a Python function can be made again. A function of a C library
cannot: the library's data may have been set up by calls that nobody recorded.
"""

import ctypes
import gc
import operator
import pickle
import types
from collections.abc import Callable
from typing import Any

from ..._core.system import IS_POSIX
from ..._native import UsageError
from . import abi


def python_function(callback: object) -> Callable[..., Any] | None:
    """What a numba, ctypes or cffi callback was made from.

    ctypes and cffi have no public way to it, but the collector has.
    """
    held = gc.get_referents(callback)
    if type(callback).__name__ == "CFunc":
        held = [getattr(callback, "__wrapped__", None)]
    elif type(callback).__name__.startswith("__CDataOwnGC"):
        held = [parts[1] for parts in held if isinstance(parts, tuple)]
    elif not any(type(item).__name__ == "CThunkObject" for item in held):
        return None
    return next((item for item in held if callable(item) and item is not type(callback)), None)


def ctypes_callback_at(address: int) -> object:
    """The one that was made from a Python function, if there is such a one."""
    base = vars(ctypes)["_CFuncPtr"]
    pointers = (own for own in gc.get_objects() if issubclass(type(own), base))
    there = (own for own in pointers if ctypes.cast(own, ctypes.c_void_p).value == address)
    return next(filter(python_function, there), None)


def as_compiled(callback: Any) -> Any:
    """numba reads globals once, so its function is kept with their present values."""
    if type(callback).__name__ != "CFunc":
        return callback
    source = callback.__wrapped__
    scope = dict(source.__globals__)
    frozen = types.FunctionType(source.__code__, scope, closure=source.__closure__)
    return _NumbaSource(frozen, callback._sig)


class _NumbaSource:
    def __init__(self, function: Callable[..., Any], signature: object) -> None:
        self.__wrapped__, self._signature = function, signature

    def __reduce__(self) -> tuple[Any, ...]:
        return _numba_callback, (self.__wrapped__, self._signature)


def _numba_callback(function: Callable[..., Any], signature: object) -> Any:
    return __import__("numba").cfunc(signature)(function)


def _ffi(declarations: list[str]) -> Any:
    ffi = __import__("cffi").FFI()
    for text in declarations:
        ffi.cdef(text)
    return ffi


def _cffi_callback(kind: str, function: Callable[..., Any]) -> Any:
    return _ffi([]).callback(kind, function)


def _own_function(name: str) -> Any:
    return getattr(abi, name)


def reduced(item: Any) -> Any:
    """For `Pickler.reducer_override`."""
    if isinstance(item, type):
        if issubclass(item, ctypes._CFuncPtr) and item.__name__ == "CFunctionType":  # type: ignore[attr-defined]
            return ctypes.CFUNCTYPE, (vars(item)["_restype_"], *vars(item)["_argtypes_"])
        if issubclass(item, ctypes._Pointer):
            return ctypes.POINTER, (item._type_,)
        if issubclass(item, ctypes.Array):
            return operator.mul, (item._type_, item._length_)
    elif isinstance(item, ctypes._Pointer):
        target: Any = (item._objects or {}).get("1")
        if type(target) is item._type_:
            return ctypes.pointer, (target,)
    elif isinstance(item, ctypes._CFuncPtr):  # type: ignore[attr-defined]
        for name in ("emit", "fail", "add_thread"):
            if item is getattr(abi, name):
                return _own_function, (name,)
        if function := python_function(item):
            return type(item), (function,)
        raise pickle.PicklingError("it calls a function of a C library")
    elif type(item).__name__ == "CFunc":
        return as_compiled(item).__reduce__()
    elif type(item).__module__ == "cffi.api" and type(item).__name__ == "FFI":
        return _ffi, (item._cdefsources,)
    elif type(item).__module__ == "_cffi_backend" and (function := python_function(item)):
        return _cffi_callback, (_ffi([]).typeof(item).cname, function)
    return NotImplemented


def library_code(address: int) -> tuple[bytes, int] | None:
    """The contents of the shared library that `address` lies in, and its place there."""
    if not IS_POSIX:
        # Without it, a digest would not notice that the library has been rebuilt.
        problem = "this system has no dladdr to find the library of a C function"
        raise UsageError(
            f"{problem}, which an experiment or a checkpoint needs: load it as a plug-in"
        )
    info = (ctypes.c_size_t * 4)()
    if not ctypes.CDLL(None).dladdr(ctypes.c_void_p(address), info):
        return None
    try:
        with open(ctypes.string_at(info[0]), "rb") as file:
            return file.read(), address - info[1]
    except OSError:
        return None
