"""Code objects: those inside one, the one that the user wrote, and how to name a place in it."""

import functools
import os
from collections.abc import Iterator
from types import CodeType

CachedFunction = type(functools.cache(len))
"""What `functools.cache` and `lru_cache` make of a function."""

originals: dict[int, tuple[CodeType, CodeType]] = {}
"""By its address, each code that has hooks for the order of sets, and what it was made from."""


def original(code: CodeType) -> CodeType:
    return originals.get(id(code), (code, code))[1]


def codes_in(code: CodeType) -> Iterator[CodeType]:
    """It and the functions, classes and comprehensions that are written inside it."""
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from codes_in(inner)


def name_of_file(file: str) -> str:
    """IPython names a cell's file by a number that differs in each session."""
    name = os.path.basename(file)
    return "cell" if name.removesuffix(".py").isdigit() else name


def place(file: str, line: int) -> str:
    name = name_of_file(file)
    return f"line {line}" if name == "cell" else f"{name}:{line}"
