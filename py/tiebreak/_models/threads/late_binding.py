"""Refuses a thread or a property that would see a later iteration of the loop that declares it.

Names are looked up when a search starts, as Python looks them up when a function runs. So
functions that a loop makes all see the last value of its variables. That is hardly ever meant, and
a search would then prove something of another program. Only what a loop assigns is held to the
value that it had in the declaring iteration, and so is whatever else changes before the next
iteration declares its function. Any other constant may change between searches.
"""

import contextlib
import dataclasses
import inspect
import linecache
import sys
import weakref
from collections.abc import Hashable, Iterator
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

from .binding_loops import BindingLoop, Target, loops_in
from .source import Source, unbound
from .surroundings import Change, Contents, Surroundings
from .values import Refusal, is_same
from .vocabulary import Int

_MISSING = object()


@dataclasses.dataclass(eq=False)
class _Binding:
    """The value that a loop gave a variable in one iteration."""

    holder: object
    """A module's globals, a function's code, or the object that the variable is part of."""
    value: object
    loop: BindingLoop
    is_known: bool
    """If not, the iteration had yet to assign it, and `value` is left over from an earlier one."""


_unknown: weakref.WeakValueDictionary[Hashable, _Binding] = weakref.WeakValueDictionary()
"""The bindings whose value the loop's next declaration will show."""

_unfollowed: "weakref.WeakValueDictionary[int, Iteration]" = weakref.WeakValueDictionary()
"""The declarations after which no later iteration has declared anything yet."""


class Iteration:
    """The loops that are running when a thread or a property is declared, and their variables."""

    def __init__(
        self, declared: FunctionType | MethodType | None = None, program: object = None
    ) -> None:
        function = unbound(declared)[0] if declared else None
        self._program, self._code = program, function and function.__code__
        self._loops: set[BindingLoop] = set()
        self._turns: dict[tuple[FrameType, BindingLoop], list[object]] = {}
        """For each running loop, the values of the variables that count its iterations."""
        self._surroundings = Surroundings(declared) if declared else None
        self._changes: dict[int, Change] = {}
        self._bindings: dict[Hashable, dict[int, _Binding]] = {}
        for frame, loop in running_loops(function) if function else ():
            self._loops.add(loop)
            counters = self._turns[frame, loop] = []
            for target, line in loop.assigned.items():
                holder, key, value = _read(frame, target)
                counters += [value] * (line == 0)
                binding = _Binding(holder, value, loop, is_known=line <= frame.f_lineno)
                if not binding.is_known:
                    binding = _awaited((loop, id(frame), id(holder), key), binding)
                self._bindings.setdefault(key, {})[id(holder)] = binding
        if declared:
            for reference in _unfollowed.valuerefs():
                if (earlier := reference()) and earlier._surroundings and self._follows(earlier):
                    earlier._changes, earlier._turns = earlier._surroundings.changes(), {}
                    _unfollowed.pop(id(earlier), None)
            _unfollowed[id(self)] = self

    def _follows(self, earlier: "Iteration") -> bool:
        """Whether this declaration repeats an earlier one, or its loop has moved on since."""
        common = self._turns.keys() & earlier._turns.keys()
        if self._code is earlier._code:
            return bool(common) or self._program is earlier._program
        return not all(acts_alike(earlier._turns[each], self._turns[each]) for each in common)

    def require_name(self, function: FunctionType, source: Source, name: str, now: object) -> None:
        """`now` is what the function finds under the name."""
        code, is_assigned = function.__code__, False
        for binding in self._bindings.get(name, {}).values():
            if name in code.co_freevars:
                is_its = isinstance(binding.holder, CodeType) and _lends(binding.holder, code, name)
            else:
                is_its = binding.holder is function.__globals__
            if is_its:
                _require_kept(binding, f"{name}={name}", now)
                is_assigned = True
        # A function that was put aside by a loop that has ended may be from any iteration.
        loop = source.binding_loops.get(name)
        is_foreign = loop not in self._loops and now is not function
        if loop and is_foreign and all(running != loop for _, running in running_loops(function)):
            raise _refusal(f"{name}={name}", loop)
        if not is_assigned:
            self._require_unchanged(id(function), name, now)

    def require_part(self, owner: object, key: object, now: object) -> None:
        """`now` is an attribute or an element of `owner`."""
        holders = self._bindings.get(key, {}) if isinstance(key, (str, int)) else {}
        if binding := holders.get(id(_holder(owner))):
            _require_kept(binding, "value=...", now)
        elif isinstance(key, str) and isinstance(getattr(type(owner), key, None), property):
            self.require_whole(owner)
        else:
            self._require_unchanged(id(owner), key, now)

    def require_whole(self, value: object) -> None:
        """All of the value is used. It may have grown, as a list of all the threads does."""
        if not (self._changes and self._surroundings):
            return
        for holder in self._surroundings.within(value):
            before, after = self._changes.get(holder, Change([], []))
            for key in before if isinstance(before, dict) else range(len(before)):
                if not acts_alike(_part(before, key), _part(after, key)):
                    raise _changed()

    def _require_unchanged(self, holder: int, key: object, now: object) -> None:
        if change := self._changes.get(holder):
            before, after = _part(change.before, key), _part(change.after, key)
            # What did not exist yet got its first value from the rest of the iteration.
            own = after if before is _MISSING else before
            if not acts_alike(before, after) and not acts_alike(own, now):
                raise _changed()


def _part(contents: Contents, key: Any) -> object:
    try:
        return contents[key]
    except (LookupError, TypeError):
        return _MISSING


def running_loops(function: FunctionType) -> Iterator[tuple[FrameType, BindingLoop]]:
    """The loops that are under way in the function's module and in that of Tiebreak's caller."""
    frames: list[FrameType] = []
    frame: FrameType | None = sys._getframe()
    while frame:
        if frames or not str(frame.f_globals.get("__name__")).startswith("tiebreak._"):
            frames.append(frame)
        frame = frame.f_back
    for frame in reversed(frames):
        if frame.f_globals is function.__globals__ or frame.f_globals is frames[0].f_globals:
            code = frame.f_code
            try:
                loops = loops_in("".join(linecache.getlines(code.co_filename, frame.f_globals)))
            except (SyntaxError, ValueError):
                continue
            scope = code.co_name, 0 if code.co_name == "<module>" else code.co_firstlineno
            yield from (
                (frame, x) for x in loops.of_scope.get(scope, ()) if frame.f_lineno in x.body
            )


def _holder(owner: object) -> object:
    return vars(owner) if isinstance(owner, ModuleType) else owner


def _read(frame: FrameType, target: Target) -> tuple[object, Hashable, object]:
    """What holds a target, its key there, and its value."""
    code, name = frame.f_code, target.name
    is_local = code.co_flags & inspect.CO_OPTIMIZED and name in (
        code.co_varnames + code.co_cellvars + code.co_freevars
    )
    value: Any = (frame.f_locals if is_local else frame.f_globals).get(name, _MISSING)
    if target.key is None:
        return code if is_local else frame.f_globals, name, value
    part = _MISSING
    if target.is_attribute:
        with contextlib.suppress(Exception):
            part = getattr(value, str(target.key))
    elif isinstance(value, dict):
        # Indexing would add the key to a defaultdict.
        part = value.get(target.key, _MISSING)
    else:
        with contextlib.suppress(Exception):
            part = value[target.key]
    return _holder(value), target.key, part


def _awaited(place: Hashable, binding: _Binding) -> _Binding:
    """A variable that an iteration assigns after a declaration has that value at the next one."""
    earlier = _unknown.get(place)
    if earlier and earlier.value is binding.value:
        return earlier
    if earlier and binding.value is not _MISSING:
        earlier.value, earlier.is_known = binding.value, True
    _unknown[place] = binding
    return binding


def _lends(outer: CodeType, inner: CodeType, name: str) -> bool:
    """Whether a free variable of `inner` is the variable of that name in `outer`."""
    nested = (each for each in outer.co_consts if isinstance(each, CodeType))
    return any(
        each is inner or _lends(each, inner, name) for each in nested if name in each.co_freevars
    )


def acts_alike(old: Any, new: Any) -> bool:
    """Also true of what each iteration makes anew in the same way."""
    if isinstance(old, FunctionType) and isinstance(new, FunctionType):
        return old.__code__ is new.__code__ and acts_alike(_kept_by(old), _kept_by(new))
    if type(old) is type(new) and type(old) in (list, tuple):
        return len(old) == len(new) and all(map(acts_alike, old, new))
    if type(old) is type(new) is dict:
        return acts_alike([*old.items()], [*new.items()])
    if type(old) is type(new) and (type(old) is set or isinstance(old, Int)):
        return bool(old == new)
    return is_same(old, new)


def _kept_by(function: FunctionType) -> list[object]:
    cells = [id(cell) for cell in function.__closure__ or ()]
    return [function.__defaults__, function.__kwdefaults__, cells]


def _require_kept(binding: _Binding, parameter: str, now: object) -> None:
    is_settled = binding.is_known and binding.value is not _MISSING
    if is_settled and binding.value is not now and not acts_alike(binding.value, now):
        raise _refusal(parameter, binding.loop)


def _refusal(parameter: str, loop: BindingLoop) -> Refusal:
    return Refusal(
        f"the loop at line {loop.line} assigns this, so the functions of all its iterations would "
        f"see only the last value: keep each one's in a parameter, as in `*, {parameter}`, or "
        "move the loop's body into a function"
    )


def _changed() -> Refusal:
    return Refusal(
        "this changed between two declarations, as in a loop, so all of their functions would see "
        "only the last value: keep each one's in a parameter, as in `*, value=...`"
    )
