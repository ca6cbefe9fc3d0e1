"""What the models have in common whose states are Python values."""

import contextlib
import copy
import functools
import weakref
from collections.abc import Iterator, Sequence
from types import FunctionType
from typing import Any

from .. import _native
from .base import BaseModel
from .iterators import refuse_shared_iterators
from .late_binding import LoopValue, reached_by, refuse_late_binding_among
from .set_order import hooking_sets
from .slips import refuse_slips
from .states.outside import class_attributes, enum_attributes, refusing_change


class EncodedModel(BaseModel):
    """Owns the codec, and the objects of the user's program that states name and do not copy."""

    _sort_keys = False
    _tests_set_order = True
    _is_spec = False
    _loop_values: Sequence[LoopValue] = ()

    def _state_callbacks(self) -> object:
        """The user's functions that get states."""
        raise NotImplementedError

    def _stepping_callback(self) -> object:
        """The one among them that yields steps, in an order that does not matter."""
        return None

    def _held_classes(self) -> list[type]:
        return self._initial_types

    def _lookalikes(self) -> Iterator[tuple[object, str]]:
        """Objects that a callback may mistake for parts of the state, each with a complaint."""
        classes = list(dict.fromkeys(self._held_classes()))
        yield from class_attributes(classes)
        yield from enum_attributes(classes)

    def _as_it_runs(self) -> BaseModel:
        model = copy.copy(self)
        model._tests_set_order = False
        return model

    def _native_model(self, functions: Sequence[FunctionType] = ()) -> _native.Model:
        """Made for each call: the collector could not see a cycle through a lasting one.

        `functions` are those of the user that the callbacks can come to.
        """
        raise NotImplementedError

    def _encode_initials(self, initials: list[Any]) -> None:
        self._constants: dict[type, list[Any]] = {}
        self._make_codec([])
        self._given = initials
        self._initials = [*map(self._codec.encode, initials)]
        self._given = []
        self._initial_types = self._codec.types()

    def _make_codec(self, types: list[type]) -> None:
        self._loans: list[contextlib.ExitStack] = []
        """For each call under way, what restores the program's objects that callbacks get."""
        # The collector could not see a cycle through the codec.
        forms = functools.partial(_form_of, weakref.ref(self))
        candidates = functools.partial(_candidates, weakref.ref(self))
        self._codec = _native.Codec(forms, self._sort_keys, types, candidates)

    @contextlib.contextmanager
    def _engine(self) -> Iterator[_native.Model]:
        self._refuse_redefined_classes()
        reached = reached_by(self._state_callbacks())
        functions = [each for each in reached if type(each) is FunctionType]
        refuse_shared_iterators(reached, functions)
        refuse_late_binding_among(functions)
        refuse_slips(functions)
        for each in self._loop_values:
            each.require_kept()
        with contextlib.ExitStack() as loan:
            loan.enter_context(refusing_change(self._lookalikes()))
            self._loans.append(loan)
            loan.callback(self._loans.remove, loan)
            for constants in list(self._constants.values()):
                _lend(constants, loan)
            if self._tests_set_order:
                roots = self._stepping_callback(), self._state_callbacks(), self._held_classes()
                has_set = any(map(self._codec.holds_set, self._initials))
                loan.enter_context(hooking_sets(roots, has_set, self._sort_keys, self._is_spec))
            yield self._native_model(functions)

    def _refuse_redefined_classes(self) -> None:
        """After a cell has defined a class again, its old instances equal none of the new one's."""
        own = {(cls.__module__, cls.__qualname__): cls for cls in self._held_classes()}
        if not any(module == "__main__" and "<" not in name for module, name in own):
            return
        from .states.constants import referents

        for each in referents(self._state_callbacks()):
            if (
                isinstance(each, type)
                and own.get((each.__module__, each.__qualname__), each) is not each
            ):
                raise _native.UsageError(
                    f"the class {each.__qualname__} has been defined again, and the model still "
                    "holds values of the old one: run the cells that make the model again"
                )

    def _fingerprint(self) -> object:
        return self.__getstate__() | {"name": None, "_constants": None}

    def _state_meanings(self) -> object:
        from .states.saved import constants_in_order

        return constants_in_order(self._state_callbacks())

    def __getstate__(self) -> dict[str, Any]:
        for each in self._loop_values:
            each.require_kept()
        # States stay encoded, since pickle would recurse over them and ignore how classes opt in.
        local = "_codec", "_loans", "_loop_values"
        return {key: item for key, item in vars(self).items() if key not in local}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._make_codec(self._initial_types)


def _form_of(reference: "weakref.ref[EncodedModel]", cls: type) -> object:
    from .states.classes import form_of
    from .states.constants import form_with_constants

    if (model := reference()) is None:
        return form_of(cls)
    form = form_with_constants(cls, model._state_callbacks(), model._constants, model._given)
    for loan in model._loans[:1]:
        _lend(model._constants.get(cls, []), loan)
    return form


def _candidates(reference: "weakref.ref[EncodedModel]") -> dict[str, list[type]]:
    from .states.saved import candidates

    model = reference()
    return candidates(model and model._state_callbacks())


def _lend(constants: list[Any], loan: contextlib.ExitStack) -> None:
    for constant in constants:
        from .states.constants import restorer

        loan.callback(restorer(constant))
