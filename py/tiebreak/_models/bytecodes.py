"""Code objects: those inside one, the one that the user wrote, and how to name a place in it."""

import dis
import functools
import os
from collections.abc import Iterator
from types import CodeType, FunctionType

CachedFunction = type(functools.cache(len))
"""What `functools.cache` and `lru_cache` make of a function."""

JUMPS = frozenset(dis.hasjrel + dis.hasjabs)
"""Their opcodes."""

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


def imported_packages(code: CodeType) -> Iterator[str]:
    """The top-level name in each of its own `import` statements."""
    if (opcode := dis.opmap["IMPORT_NAME"]) in code.co_code[::2]:
        steps = dis.get_instructions(code)
        yield from (each.argval.partition(".")[0] for each in steps if each.opcode == opcode)


def lines_by_offset(code: CodeType) -> dict[int, int | None]:
    return {at: line for start, end, line in code.co_lines() for at in range(start, end, 2)}


def lines_in(code: CodeType) -> frozenset[int]:
    return frozenset(line or 0 for own in codes_in(code) for *_, line in own.co_lines())


def file_of(function: FunctionType) -> str:
    """Code that was generated belongs to the module in whose globals it runs."""
    file = function.__code__.co_filename
    return str(function.__globals__.get("__file__") or file) if file.startswith("<") else file


def name_of_file(file: str) -> str:
    """IPython names a cell's file by a number that differs in each session."""
    name = os.path.basename(file)
    return "cell" if name.removesuffix(".py").isdigit() else name


def place(file: str, line: int) -> str:
    name = name_of_file(file)
    return f"line {line}" if name == "cell" else f"{name}:{line}"
