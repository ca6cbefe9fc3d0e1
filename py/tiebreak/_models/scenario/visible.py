"""Helpers that get hooks, as a library's code does."""

import functools
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any


def call(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    return function(*arguments, **keywords)


def call_partial(partial: functools.partial[Any], /, *arguments: Any, **keywords: Any) -> Any:
    return partial.func(*partial.args, *arguments, **{**partial.keywords, **keywords})


def delegate(iterable: Iterable[Any]) -> Iterator[Any]:
    """`yield from` would take each item with no hook."""
    for each in iterable:  # noqa: UP028
        yield each


def standard_output() -> Any:
    return sys.stdout


def count_warning_filters() -> int:
    return len(warnings.filters)


def write(file: Any, values: tuple[object, ...], sep: str, end: str) -> None:
    for at, value in enumerate(values):
        if at:
            file.write(sep)
        file.write(str(value))
    file.write(end)
