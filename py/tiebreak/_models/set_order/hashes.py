"""Tells what else may differ in another process: the hashes of some objects, and random numbers."""

import dataclasses
import enum
import weakref
from decimal import Decimal
from fractions import Fraction
from typing import Any
from uuid import UUID

NUMBERS = int, float, complex, Decimal, Fraction, UUID

_DRAWS = """random choice choices randint randrange uniform sample getrandbits gauss expovariate
rand integers permutation shuffle"""
DRAWS = frozenset(_DRAWS.split())
"""The names of the usual methods of a random generator."""


def hashes_by_address(member: object) -> bool:
    if type(member) is tuple:
        return any(map(hashes_by_address, member))
    return type(member) is weakref.ref or (
        member is not None and type(member).__hash__ is object.__hash__
    )


def hashed_parts(member: Any) -> list[Any] | None:
    """Those that its hash is made from. This runs none of the user's code."""
    if isinstance(member, (tuple, frozenset)):
        return list((tuple if isinstance(member, tuple) else frozenset).__iter__(member))  # type: ignore[arg-type]
    if dataclasses.is_dataclass(type(member)) and not hashes_by_address(member):
        names = (each.name for each in dataclasses.fields(member) if each.compare)
        return [object.__getattribute__(member, each) for each in names]
    return None


def varies_with_process(member: object) -> bool:
    """Whether its hash may. Only that of a number is known not to."""
    if (parts := hashed_parts(member)) is not None:
        return any(map(varies_with_process, parts))
    is_number = issubclass(type(member), NUMBERS)
    return not (is_number or member is None) or isinstance(member, enum.Enum)
