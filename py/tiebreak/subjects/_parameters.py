"""What the subjects share."""

from typing import Any, TypeAlias

from .._threads.vocabulary import require_count

Shared: TypeAlias = Any


def require_positive(**parameters: int) -> None:
    for name, value in parameters.items():
        require_count(name, value, 1, 255)
