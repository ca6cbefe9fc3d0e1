"""Finds a change to a state that was made for one step and reached another.

A successor function may change its argument: to yield it once, or to yield it and undo the change.
So a change proves nothing. The function is run again, with the state put back after each step,
and there is a leak if it then gives other steps. The engine asks only when it has seen a change.

A change that comes before the first step may be meant for all steps. It is taken to be so, unless
that step holds the changed object, the function leaves another such change for a later step, or its
code can come to a later step without making the change. A change by code that then gave no
step is put back in a run of its own.
"""

import contextlib
import copy
import dis
import functools
import itertools
import reprlib
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable
from types import CodeType, FrameType
from typing import Any, NamedTuple

from ..._native import Codec
from .first_change import FirstChange
from .flow import instructions
from .objects import (
    ATOMS,
    Snapshot,
    contents,
    differ,
    is_step,
    objects_in,
    put_back,
    snapshot,
    state_of,
)
from .rejected import RejectedSteps
from .tracing import tracing

_ADVICE = (
    "Make each step's state from its own deep copy, such as copy.deepcopy(state). If a change is "
    "meant for all steps, make it on a deep copy too"
)
_PLAIN = ATOMS | {tuple, list, deque, set, frozenset, dict}


class _Maker(NamedTuple):
    """Where the steps are made, if a function returns a list of them."""

    code: CodeType
    variable: str | None
    """The list's name in `code`, if it starts as a literal and then grows."""
    helpers: set[CodeType]
    """Those that yield or return single steps."""
    is_hidden: bool
    """Whether some steps are made out of sight, as in a comprehension."""
    pairing: set[int]
    """In a list that is written out, the offsets of the calls that give a pair its state."""


class _Made(NamedTuple):
    """A step, as it was when it was yielded or added to the list."""

    step: Any
    successor: bytes | None
    argument: bytes | None
    is_changed: bool
    """Whether the argument was."""
    holds_change: bool


def refuse_leak(
    successors: Callable[[Any], Any], codec: Codec, state: bytes, is_list: bool
) -> None:
    """Raises a RuntimeError if a change leaks from one of the steps of `state` into another."""
    maker, count = _find_maker(successors, codec.decode(state)) if is_list else (None, 0)
    if maker and count <= 1 and not (maker.variable or maker.helpers or maker.is_hidden):
        return
    run = _Run(codec, state)
    run.call(successors, maker)
    leak = _leak_in_list(run, maker) or _leak_into_later_steps(run, successors, maker)
    if leak := leak or _leak_from_rejected_step(run, successors):
        raise RuntimeError(
            f"a change to the state leaks from one step into the next: {leak}. {_ADVICE}"
        )


def _leak_in_list(run: "_Run", maker: _Maker | None) -> str | None:
    if maker is None:
        return None
    states = [state_of(made.step) for made in run.made]
    for made, state in zip(run.made, states, strict=True):
        # A state that shares nothing may well be finished after it is put in the list.
        if run.encode(state) != made.successor and (
            run.holds_change(state) or sum(state is other for other in states) > 1
        ):
            return f"the state of {_name(made.step)} changes after it is put in the list"
    for made, after in zip(run.made, [*run.made[1:], None], strict=False):
        is_followed = after is not None and after.argument == made.argument
        # A change that was made out of sight may have disabled the later steps.
        may_disable = made.holds_change or (after is None and run.carries_change(made))
        if (made.holds_change and is_followed) or (maker.is_hidden and may_disable):
            return f"{_name(made.step)} changes the state that the other steps start from"
    return None


def _leak_into_later_steps(
    run: "_Run", successors: Callable[[Any], Any], maker: _Maker | None
) -> str | None:
    # A change that comes before all steps, and is part of none, is meant for them all.
    is_common = all(made.argument == run.last and not run.carries_change(made) for made in run.made)
    is_first_only = functools.cache(lambda: _is_for_first_step(run, successors, maker))
    if (run.is_restored or (is_common and not is_first_only())) and not run.reused:
        return None
    ours = [made.successor for made in run.made]
    arguments = [made.argument for made in run.made]
    undoes_later_changes = len(set(arguments)) > 1 and run.last == arguments[0]
    for keeps_first in (False, True):
        again = _Run(run.codec, run.state, undoes=run, keeps_first=keeps_first)
        # The function's own undoing may fail on a state that has been put back.
        with contextlib.suppress(Exception):
            again.call(successors, maker)
        theirs = [made.successor for made in again.made]
        if ours == theirs:
            return None
        repeats = any(made.is_changed and not made.holds_change for made in again.made[1:])
        if run.made[0].holds_change or (repeats and not undoes_later_changes) or is_first_only():
            break
    same = next((at for at, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b), None)
    before = run.made[max(0, (min(len(ours), len(theirs)) if same is None else same) - 1)]
    return f"the steps after {_name(before.step)} start from a state that was changed for it" + (
        run.failed_undoing() if run.last != run.made[-1].argument else ""
    )


def _leak_from_rejected_step(run: "_Run", successors: Callable[[Any], Any]) -> str | None:
    if run.last == run.state:
        return None
    again = _Run(run.codec, run.state)
    rejected = RejectedSteps(again.undoing)
    with contextlib.suppress(Exception), tracing(rejected.watch):
        again.call(successors, None)
    if not (culprit := rejected.culprit([own.step for own in again.made])):
        return None
    usual = _Run(run.codec, run.state)
    usual.call(successors, None)
    if [made.successor for made in usual.made] == [made.successor for made in again.made]:
        return None
    return f"{culprit} changes the state for the later steps, and gives no step itself"


def _is_for_first_step(run: "_Run", successors: Callable[[Any], Any], maker: _Maker | None) -> bool:
    if not (run.made and run.made[0].is_changed):
        return False
    argument = run.codec.decode(run.state)
    change = FirstChange(lambda: run.encode(argument), maker.variable if maker else None)
    with tracing(change.watch):
        steps = iter(successors(argument))
        first = next(steps, None)
    return change.is_only_for(first)


class _Run:
    """One call of the successor function, watched step by step.

    Args:
        undoes: An earlier call. The argument is then put back after each step.
        keeps_first: Whether it is put back only to what it was at the first step.
    """

    def __init__(
        self, codec: Codec, state: bytes, undoes: "_Run | None" = None, keeps_first: bool = False
    ) -> None:
        self.codec, self.state, self._undoes = codec, state, undoes
        self._keeps_first = keeps_first
        self.argument = codec.decode(state)
        self.made: list[_Made] = []
        self._is_list = False
        self._ever_changed: set[int] = set()
        self._saved: Snapshot = {}
        self._save(self.argument)

    def _save(self, value: object) -> None:
        # What both runs hold belongs to the program, and not to the state.
        shared = self._undoes._saved if self._undoes else {}
        self._saved |= {key: each for key, each in snapshot(value).items() if key not in shared}

    def encode(self, value: object) -> bytes | None:
        try:
            return self.codec.encode(value)
        except TypeError:
            return None

    def call(self, successors: Callable[[Any], Any], maker: _Maker | None) -> None:
        if maker is None:
            for step in successors(self.argument):
                self._note([step])
            return

        early: dict[int, tuple[str, object]] = {}
        """By its state's address, what stands for a step that has no label yet."""

        def note_new(steps: Iterable[Any]) -> None:
            labelled = {id(early.get(id(state_of(own)))): own for own in steps if is_step(own)}
            self.made = [
                own._replace(step=labelled.get(id(own.step), own.step)) for own in self.made
            ]
            known = {id(made.step) for made in self.made}
            self._note([step for step in steps if id(step) not in known and is_step(step)])

        def watch(frame: FrameType, event: str, value: object) -> Any:
            if event == "return" and frame.f_code in maker.helpers:
                note_new([value])
            caller = frame.f_back
            is_paired = caller and caller.f_code is maker.code and caller.f_lasti in maker.pairing
            if is_paired and event == "return":
                self._note([early.setdefault(id(value), ("", value))])
            if maker.variable and frame.f_code is maker.code:
                steps = frame.f_locals.get(maker.variable)
                note_new(steps if isinstance(steps, list) else ())
            is_maker = frame.f_code is maker.code or frame.f_code in maker.helpers
            return watch if is_maker or is_paired else None

        with tracing(watch):
            steps = successors(self.argument)
        note_new(steps)
        self._is_list = True

    def _note(self, steps: list[Any]) -> None:
        if not steps:
            return
        if self._keeps_first and not self.made:
            self._save(self.argument)
        argument = self.encode(self.argument)
        successors = [self.encode(state_of(step)) for step in steps]
        held = [set(map(id, objects_in(state_of(step)))) for step in steps]
        if argument not in successors:
            self._accept_empty_entries(self._changed().difference(*held))
        changed = self._changed()
        self._ever_changed |= changed
        for step, successor, own in zip(steps, successors, held, strict=True):
            self.made.append(_Made(step, successor, argument, bool(changed), bool(changed & own)))
        if self._undoes is None:
            return
        if len(self.made) > len(self._undoes.made):
            raise RuntimeError("a loop that uses up the state would never end")
        ends_as_at_first = self._keeps_first and self._undoes.last == self.made[0].argument
        if not (self._undoes.is_restored or ends_as_at_first):
            for key in changed:
                put_back(*self._saved[key])
        if len(self.made) in self._undoes.reused:
            _overwrite(state_of(steps[-1]), self.codec.decode(self.state))

    def undoing(self) -> Callable[[], bool]:
        """A function that puts the argument back to what it is now, and says if that was needed."""
        turn = copy.copy(self)
        turn.state, turn._saved = self.encode(self.argument) or b"", snapshot(self.argument)
        return turn._put_back

    def _put_back(self) -> bool:
        if self._is_equal(self.encode(self.argument)):
            return False
        self._accept_empty_entries(self._changed())
        changed = self._changed()
        for key in changed:
            put_back(*self._saved[key])
        return bool(changed)

    def _accept_empty_entries(self, keys: set[int]) -> None:
        """A guard such as `state.setdefault(key, [])` adds an entry, but only means to read it."""
        for thing, before in [self._saved[key] for key in keys]:
            now = contents(thing)
            added = now[len(before) :]
            if (
                isinstance(thing, dict)
                and not differ(now[: len(before)], before)
                and all(type(each) in _PLAIN and not each for each in added[1::2])
            ):
                before += added
                self._save(added[1::2])

    def _changed(self) -> set[int]:
        return {key for key, saved in self._saved.items() if _is_changed(*saved)}

    def holds_change(self, state: object) -> bool:
        """Whether `state` holds a part of the argument that has been changed at any time."""
        return not (self._ever_changed | self._changed()).isdisjoint(map(id, objects_in(state)))

    def carries_change(self, made: _Made) -> bool:
        """Whether the step holds a changed part of the argument, or is a copy of all of it."""
        successor = self.encode(state_of(made.step)) if self._is_list else made.successor
        return made.holds_change or successor == made.argument != self.state

    @functools.cached_property
    def last(self) -> bytes | None:
        """The argument, as the call left it."""
        return self.encode(self.argument)

    @functools.cached_property
    def is_restored(self) -> bool:
        """Whether the call undid its changes, if only as far as `==` can tell."""
        # A change that `==` never saw, such as to the order of a dict, was not undone.
        return self.last == self.state or (
            self._is_equal(self.last) and not all(self._is_equal(m.argument) for m in self.made)
        )

    def _is_equal(self, other: bytes | None) -> bool:
        """Whether it equals the state, apart from the entries that only hold a default."""
        if other is None or other == self.state:
            return other is not None
        ours, theirs = (_without_defaults(self.codec, each) for each in (self.state, other))
        # An array has no truth value.
        with contextlib.suppress(Exception):
            return self.encode(ours) == self.encode(theirs) or bool(ours == theirs)
        return False

    def failed_undoing(self) -> str:
        """Says what is left of a change, as the end of a sentence."""
        for thing, before in self._saved.values():
            if _is_changed(thing, before):
                now = contents(thing)
                for new, old in zip(now, before, strict=False):
                    if type(new) is type(old) is float and new != old:
                        return f", since undoing it leaves the float {new!r} in place of {old!r}"
                return f", since undoing it leaves {reprlib.repr(thing)}, which is not as it was"
        return ""

    @functools.cached_property
    def reused(self) -> set[int]:
        """The numbers, from 1, of the steps whose state was changed to serve the next step too."""
        states = [state_of(made.step) for made in self.made]
        return {
            at
            for at in range(1, len(states))
            if states[at] is states[at - 1] is not self.argument
            and self.made[at].successor != self.made[at - 1].successor
            and self.encode(states[at]) != self.state
        }


def _find_maker(successors: Callable[[Any], Any], state: object) -> tuple[_Maker | None, int]:
    """Also counts the steps in the list. A function that returns an iterator has neither."""
    # By the address of a step, and each with its object, which keeps that address taken.
    helpers: dict[int, tuple[object, CodeType]] = {}
    lists: dict[int, tuple[object, CodeType, int, list[str]]] = {}

    results: dict[tuple[CodeType, int], list[object]] = {}

    def watch(frame: FrameType, event: str, value: Any) -> Any:
        frame.f_trace_lines = False
        if event == "return" and (caller := frame.f_back):
            results.setdefault((caller.f_code, caller.f_lasti), []).append(value)
        if event == "return" and is_step(value):
            helpers.setdefault(id(value), (value, frame.f_code))
        if event == "return" and isinstance(value, (list, tuple)) and value:
            names = [name for name, each in frame.f_locals.items() if each is value]
            lists.setdefault(id(value[0]), (value[0], frame.f_code, frame.f_lasti, names))
        return watch

    with tracing(watch):
        steps = successors(state)
    if not (isinstance(steps, (list, tuple)) and steps and id(steps[0]) in lists):
        return None, 0
    _, code, offset, names = lists[id(steps[0])]
    offsets, variables = _literals(code)
    variable = next((name for name in names if name in variables), None)
    codes = [helpers[id(step)][1] for step in steps if id(step) in helpers]
    is_hidden = not (variable or offset in offsets or len(codes) == len(steps))
    states = Counter(id(state_of(step)) for step in steps if is_step(step))
    pairing = {
        at
        for (caller, at), (value, *others) in results.items()
        if caller is code and not (variable or is_hidden or codes or others)
        if states[id(value)] == 1 and _next_operation(code, at) == "BUILD_TUPLE"
    }
    is_all = len(pairing) == len(steps)
    return _Maker(code, variable, set(codes), is_hidden, pairing if is_all else set()), len(steps)


def _next_operation(code: CodeType, offset: int) -> str:
    return next((each.opname for each, _ in instructions(code) if each.offset > offset), "")


@functools.lru_cache(maxsize=64)
def _literals(code: CodeType) -> tuple[set[int], set[str]]:
    """The offsets that follow a list or tuple that is written out, and the names that get one."""
    pairs = itertools.pairwise(dis.get_instructions(code))
    afters = [after for each, after in pairs if each.opname in ("BUILD_LIST", "BUILD_TUPLE")]
    # Some instructions store to one name and then use another.
    stored = [after.argval for after in afters if after.opname.startswith("STORE")]
    names = {each[0] if isinstance(each, tuple) else each for each in stored}
    return {after.offset for after in afters}, names


def _is_changed(thing: Any, before: list[Any]) -> bool:
    now = contents(thing)
    # Reading a defaultdict adds keys, which is no change that the function meant to make.
    if type(thing) is defaultdict and thing.default_factory:
        default = thing.default_factory()
        if all(
            type(each) is type(default) and each == default for each in now[len(before) + 1 :: 2]
        ):
            now = now[: len(before)]
    return differ(now, before)


def _without_defaults(codec: Codec, state: bytes) -> Any:
    value = codec.decode(state)
    # What two copies share belongs to the program, and must stay as it is.
    shared = snapshot(codec.decode(state))
    for thing in list(objects_in(value)):
        factory = type(thing) is defaultdict and thing.default_factory
        if (factory or type(thing) is Counter) and id(thing) not in shared:
            default = (factory or int)()
            for key, item in list(thing.items()):
                if type(item) is type(default) and item == default:
                    del thing[key]
    return value


def _overwrite(target: Any, source: Any) -> None:
    if type(target) is not type(source):
        return
    if isinstance(target, tuple):
        for pair in zip(target, source, strict=False):
            _overwrite(*pair)
    else:
        put_back(target, contents(source))
    if hasattr(target, "__dict__") and target is not source:
        put_back(vars(target), contents(vars(source)))


def _name(step: Any) -> str:
    return f"the step {reprlib.repr(step[0] if isinstance(step, tuple) else step.label)}"
