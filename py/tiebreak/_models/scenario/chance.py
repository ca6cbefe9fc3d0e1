"""Notices the random numbers that a scenario draws, since a search then sees only a sample."""

import _random
import functools
import os
import random
from collections.abc import Callable
from typing import Any

from ..._native import Control
from .clock import NO_WAIT
from .models import Model
from .names import Names
from .sites import Origin, calling_frame, mentions, origin_of

DRAWS = (
    "the scenario draws random numbers, and only some were tried: use tb.choose, or the module "
    "random with a seed that the scenario sets"
)


def is_numpys_generator(callee: object) -> bool:
    return str(getattr(callee, "__module__", "")).startswith("numpy.random")


def _is_for_user() -> bool:
    """Otherwise a library such as `uuid` or `tempfile` draws, to make a name."""
    return origin_of(calling_frame("random", "secrets").f_code.co_filename) is Origin.USER


class Chance:
    def __init__(self, note_sample: Callable[[str], None], function: object, names: Names) -> None:
        self._note_sample, self._names = note_sample, names
        self._computes_with_uuids = mentions(function, "int")
        self.forget_run()

    def forget_run(self) -> None:
        self._seeded: set[int] = set()
        """The addresses of the generators that this run has given a seed."""
        self._entropy: Any = None

    def models(self) -> dict[tuple[object, str], Model]:
        names = "random", "getrandbits", "seed"
        draws = {(_random.Random, name): functools.partial(self._draw, name) for name in names}
        return {**draws, (os.name, "urandom"): self._urandom}  # type: ignore[dict-item]

    def _draw(self, name: str, generator: Any, /, *arguments: Any) -> Any:
        Control.touch(generator, True, NO_WAIT, False, "draws a random number")
        if name == "seed":
            has_seed = any(each is not None for each in arguments)
            (self._seeded.add if has_seed else self._seeded.discard)(id(generator))
            if not has_seed and _is_for_user():
                arguments = (self._random_bits(64),)
        elif id(generator) not in self._seeded and (
            generator is random.random.__self__ or _is_for_user()  # type: ignore[attr-defined]
        ):
            self._note_sample(DRAWS)
        return getattr(_random.Random, name)(generator, *arguments)

    def _urandom(self, size: int, /) -> bytes:
        is_uuid = calling_frame().f_globals.get("__name__") == "uuid"
        if size > 0 and (_is_for_user() or (is_uuid and self._computes_with_uuids)):
            self._note_sample(DRAWS)
            return self._random_bits(8 * size).to_bytes(size, "little")
        # A loop that draws until it likes the number must not look idle.
        Control.touch(bytearray(), True, NO_WAIT, False, "draws a random number")
        return self._names.for_uuid(size) if is_uuid else os.urandom(size)

    def _random_bits(self, count: int) -> int:
        """Stands for the system's, so that a schedule can be repeated."""
        self._entropy = self._entropy or _random.Random(0)
        Control.touch(self._entropy, True, NO_WAIT, False, "draws a random number")
        return int(self._entropy.getrandbits(count))
