"""Tells the hooks what a call or a loop does, and puts models in place of those that need one."""

import abc
import contextlib
import contextvars
import dataclasses
import functools
import gc
import importlib
import inspect
import os
import signal
import sys
import tempfile
import threading
import warnings
import weakref
from collections.abc import Callable
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from ..._native import Control
from ..confinement import LeavesMemory, is_confined
from ..heap import Heap
from ..set_order.hashes import varies_with_process
from ..threads.vocabulary import choose
from . import models, visible, words
from .addresses import Address, Addresses
from .chance import DRAWS, Chance, is_numpys_generator
from .clock import Clock
from .effects import Effect, effect_of_class, effect_of_function, owner_and_name, stays_in_memory
from .findings import Finding
from .functions import Functions
from .futures import Futures
from .instrument import original_of
from .lifetimes import Lifetimes, collect, has_finalizer
from .listings import Listings
from .locks import Guard, Locks
from .models import Model
from .names import Names
from .natures import LOCKS, Nature, nature_of, unsafe_to_share
from .reading_operands import with_plain_times
from .set_operands import SetOperands
from .set_order import SetOrder
from .signals import Signals
from .sites import Origin, calling_frame, is_called_from, mentions, origin_of
from .sql import Sql
from .threads import Threads
from .time_functions import make_datetime64, method_model, read_for_c, time_models

_THREAD_POOL = (
    "makes a ThreadPool of multiprocessing, whose threads wait on a pipe, and a search cannot "
    "repeat that. Use concurrent.futures.ThreadPoolExecutor"
)
_REAL_SELECTOR = (
    "waits in a real selector, as an event loop does that was made outside the scenario. Make the "
    "loop inside, as asyncio.run does"
)


class Calls(abc.ABC):
    _control: Control
    _threads: Threads
    _is_shown: bool

    def __init__(self, function: object, longest_delay: float, heap: Heap) -> None:
        clock = Clock(longest_delay, self._note_sample, self._refuse_here)
        self._clock, self._locks = clock, Locks(clock, lambda: self._control.is_over)
        self.sampled: str | None = None
        """Says what the runs have tried only a sample of, if anything."""
        self._names = Names(self._note_use)
        self._sql = Sql(clock, self._names, self._note_use)
        self._chance = Chance(self._note_sample, function, self._names)
        self._uses_identifiers = Finding(mentions(function, "ident", "get_ident"))
        self._addresses = Addresses(self._serial, self._note_use, self._uses_identifiers.note)
        self._findings = {
            "identifiers are reused; ": self._uses_identifiers,
            "names are ordered; ": self._names.are_ordered,
        }
        """By the words with which a saved trace begins if its run had them."""
        self._lifetimes = Lifetimes()
        self._listings = Listings(self._serial, self._note_sample, lambda: self._threads.is_alone())
        self._futures = Futures(self._fail, self._run_job, lambda: self._control.is_over)
        self._signals = Signals(lambda: self._control.current == 0, self._refuse)
        self._in_c = time_models(clock) | self._listings.models() | self._models_in_c()
        self._in_c.update(self._locks.models().items())
        self._in_python = self._models_in_python()
        self.functions = Functions(self._in_python, heap)
        for helper in visible.call, visible.call_partial, visible.standard_output:
            self.functions.instrument(helper)
        self._is_confined = is_confined.get()
        self._forget_run()

    def _forget_run(self) -> None:
        self._loops: list[Any] = []
        self._lifetimes.forget_run()
        self._signals.handlers.clear()
        self._chance.forget_run()
        self._names.forget_run()
        self._addresses.forget_run()
        self._futures.forget_run()
        self._listings.forget_run()
        self._set_order = SetOrder(self._serial, self._note_large_set)

    def _note_sample(self, what: str) -> None:
        self.sampled = self.sampled or what

    def _note_use(self, what: str) -> None:
        self._note_sample(f"{words.here()} {what}, which the search cannot vary")

    def _note_large_set(self) -> None:
        at = words.here()
        self._note_sample(
            f"only some orders of the set at {at} were tried: loop over sorted(a_set)"
        )

    @abc.abstractmethod
    def _fail(self, error: BaseException) -> None:
        """Ends the run with a violation."""

    @abc.abstractmethod
    def _run_job(self, job: Callable[[], object]) -> None:
        """Runs it on the calling thread, which is a pool's worker."""

    @abc.abstractmethod
    def _refuse(self, name: str, *_: object, **__: object) -> None:
        """Ends the search at a call that waits for the world outside."""

    @abc.abstractmethod
    def _refuse_here(self, why: str) -> None:
        """Ends the search with an error that names the line."""

    @abc.abstractmethod
    def stop(self, refusal: BaseException) -> None:
        """Ends the search with an error."""

    def _stay_in_memory(self, *_: object, **__: object) -> None:
        self.stop(LeavesMemory())
        raise LeavesMemory

    def _fail_if_controlled(self, error: BaseException) -> None:
        if Control.is_controlled():
            self._fail(error)

    def _models_in_c(self) -> dict[tuple[object, str], Model]:
        def pop(members: set[Any], /) -> Any:
            # This is the write that other threads see. None of them runs before the rest.
            visible.call(set.update, members)
            ordered = self._set_order.sorted(members)
            if ordered is None:
                return set.pop(members)
            first = self._set_order.chosen(ordered)[0]
            Control.quietly(set.remove, members, first)
            return first

        def hash_of(thing: object, /) -> int:
            caller = calling_frame().f_code
            is_used = caller.co_name != "__hash__" and origin_of(caller.co_filename) is Origin.USER
            if is_used and (varies_with_process(thing) or isinstance(thing, Address)):
                at = words.here()
                self._note_sample(f"the hash at {at} differs from one process to the next")
            return hash(thing)

        start = lambda *arguments: self._threads.start_function(*arguments)  # noqa: E731
        return self._chance.models() | {
            ("builtins", "print"): models.printing(lambda: self._is_shown),
            ("builtins", "hash"): hash_of,
            ("builtins", "id"): self._addresses.address,
            ("builtins", "__import__"): models.quiet(__import__),
            ("sys", "addaudithook"): models.add_audit_hook,
            ("gc", "collect"): collect,
            ("gc", "freeze"): lambda: None,
            (contextvars.Context, "run"): models.run_in,
            ("_thread", "start_new_thread"): start,
            ("_warnings", "warn"): models.warn,
            # `warn` would wait for this lock of Python 3.14 in C.
            ("_warnings", "_acquire_lock"): lambda: None,
            ("_warnings", "_release_lock"): lambda: None,
            ("_warnings", "_filters_mutated_lock_held"): models.quiet(
                vars(warnings)["_filters_mutated"]
            ),
            ("_weakref", "proxy"): self._lifetimes.make_proxy,
            ("_signal", "set_wakeup_fd"): lambda *_, **__: -1,
            (os.name, "read"): functools.partial(models.read, self._refuse),
            (os.name, "kill"): self._signals.kill,
            (set, "pop"): pop,
        }

    def _models_in_python(self) -> dict[CodeType, Model]:
        thread = threading.Thread
        by_function: dict[Any, Model] = self._futures.models() | {
            thread.__init__: models.quiet(thread.__init__),
            thread.start: lambda own: self._threads.start(own),
            thread.join: lambda own, timeout=None: self._threads.join(own, timeout),
            thread.is_alive: lambda own: self._threads.is_alive(own),
            threading.enumerate: lambda: self._threads.enumerate(),
            threading.active_count: lambda: len(self._threads.enumerate()),
            vars(tempfile)["_get_candidate_names"]: self._names.for_files,
            signal.signal: self._signals.install,
            signal.getsignal: self._signals.get,
            vars(dataclasses)["_process_class"]: models.quiet(self._process_dataclass),
            importlib.import_module: models.quiet(importlib.import_module),
            importlib.reload: models.quiet(importlib.reload),
            choose: functools.partial(models.choose, self._serial),
        }
        if asyncio := sys.modules.get("asyncio"):
            # It makes a set of coroutines, which nothing has given an age yet.
            age = lambda own: [*map(self._serial, own)] if isinstance(own, (list, tuple)) else None  # noqa: E731
            by_function[asyncio.as_completed] = models.after(age, asyncio.as_completed)
        return {function.__code__: model for function, model in by_function.items()}

    def _process_dataclass(self, *arguments: Any, **keywords: Any) -> type:
        cls: type = vars(dataclasses)["_process_class"](*arguments, **keywords)
        self.functions.instrument_class(cls, again=True)
        return cls

    def _serial(self, thing: object) -> int:
        return self._control.serial(thing)

    def _refuse_call(self, why: str, /, *_: object, **__: object) -> None:
        self._refuse_here(why)
        raise ConnectionAbortedError

    def delegate(self, iterable: Any) -> Any:
        is_plain = nature_of(type(iterable)) is not Nature.INSTANCE and not hasattr(
            iterable, "send"
        )
        self.functions.instrument(visible.delegate)
        return visible.delegate(iterable) if is_plain else iterable

    def nature(self, cls: type) -> int:
        # A decorator may have added methods since the class was first seen.
        self.functions.instrument_class(cls, again=True)
        return nature_of(cls)

    def callee(self, callee: Any) -> tuple[int, Model | None]:
        if type(callee) is FunctionType:
            code = callee.__code__
            if code in self._in_python or original_of(code):
                return Effect.NONE, self._in_python.get(code)
            self.functions.instrument(callee)
            is_own = callee.__globals__.get("__package__") == __package__
            if original_of(callee.__code__):
                return Effect.UNPREPARED, None
            return Effect.NONE if is_own else Effect.READS, None
        if isinstance(callee, type):
            return self._class_callee(callee)
        if isinstance(callee, functools.partial):
            return Effect.NONE, visible.call_partial
        self.functions.instrument_class(type(callee))
        if type(inspect.getattr_static(type(callee), "__call__", None)) is FunctionType:
            return Effect.NONE, None
        if hasattr(type(callee), "cache_info"):
            for each in gc.get_referents(callee):
                self.functions.instrument(each)
        if is_numpys_generator(callee):
            self._note_sample(DRAWS)
        owner, name = owner_and_name(callee)
        key = owner or getattr(callee, "__module__", None), name
        if models.is_outside(*key):
            return Effect.NONE, functools.partial(self._refuse, name)
        if getattr(owner, "__module__", "") == "select" and name in ("poll", "control"):
            return Effect.NONE, functools.partial(self._refuse_call, _REAL_SELECTOR)
        if key == (getattr(sys.modules.get("asyncio"), "Task", 0), "cancel"):
            return Effect.NONE, models.cancel_task
        if owner and owner.__module__ == "sqlite3" and name.startswith("execute"):
            return Effect.NONE, functools.partial(self._sql.execute, vars(owner)[name])
        model = self._in_c.get(key) or method_model(self._clock, callee, owner)
        is_unmodelled = model is None or key in self._listings.models()
        if is_unmodelled and self._is_confined and not stays_in_memory(callee):
            return Effect.NONE, self._stay_in_memory
        return effect_of_function(callee), model

    def _class_callee(self, cls: type) -> tuple[int, Model | None]:
        if cls is threading.Thread:
            return Effect.NONE, models.quiet(cls)
        if cls.__module__.startswith("asyncio.") and cls.__name__.endswith("EventLoop"):
            return Effect.NONE, self._new_loop
        if (cls.__module__, cls.__name__) == ("multiprocessing.pool", "ThreadPool"):
            return Effect.NONE, functools.partial(self._refuse_call, _THREAD_POOL)
        if (cls.__module__, cls.__name__) == ("numpy", "datetime64"):
            return Effect.NONE, functools.partial(make_datetime64, self._clock, cls)
        if self._is_confined and not stays_in_memory(cls):
            return Effect.NONE, self._stay_in_memory
        self.functions.instrument_class(cls)
        if issubclass(cls, weakref.ref):
            return Effect.NONE, functools.partial(self._lifetimes.make_reference, cls)
        effect = effect_of_class(cls)
        if effect is Effect.NONE and has_finalizer(cls):
            return effect, functools.partial(self._lifetimes.make_finalized, cls)
        return effect, None

    def _new_loop(self, *_: object) -> object:
        from .loop import Loop

        for name in "call_soon", "call_later", "call_at", "create_task", "call_exception_handler":
            self.functions.instrument(getattr(Loop.__base__, name))
        self._loops.append(
            Control.quietly(Loop, self._clock, self._serial, self._fail_if_controlled, self._refuse)
        )
        return self._loops[-1]

    def bind(self, model: Model, callee: Any) -> Model:
        if model is visible.call_partial:
            return MethodType(model, callee)
        owner = getattr(callee, "__self__", None)
        return model if owner is None or isinstance(owner, ModuleType) else MethodType(model, owner)

    def guard(self, manager: object) -> object:
        if isinstance(manager, LOCKS):
            return Guard(self._locks, manager)
        is_manager = isinstance(manager, contextlib.AbstractContextManager)
        return models.WatchedContext(manager, self._lifetimes.note_exit) if is_manager else manager

    def watch_file(self, file: object) -> object:
        self._lifetimes.watch_file(file)
        return unsafe_to_share(file)

    with_plain_times = staticmethod(with_plain_times)

    def read_for_c(self, index: int, owner: object, arguments: tuple[Any, ...]) -> Any:
        return read_for_c(self._clock, index, owner, arguments)

    def note_file_time(self, status: object) -> None:
        if type(status) is os.stat_result and not is_called_from({"shutil"}):
            self._clock.note_file_time(status.st_mtime)

    def watch_names(self, kind: int, origin: int, operands: list[Any]) -> list[Any]:
        return Control.quietly(self._names.watch, kind, origin, operands)

    def pass_idle_turn(self) -> None:
        self._clock.pass_idle_turn()

    def in_order(self, kind: int, effect: int, is_starred: bool, operands: list[Any]) -> list[Any]:
        return SetOperands(self._set_order, words.caller()).replaced(
            kind, effect, is_starred, operands
        )

    def preload(self, name: str, operands: tuple[int, Any]) -> None:
        """Only the first run would import a module, so that is no part of any."""
        with contextlib.suppress(Exception):
            __import__(name, words.caller().f_globals, None, operands[1], operands[0])
