"""Tells the instructions whose result could depend on the characters of a random name."""

import contextlib
import re
from typing import Any

from ..rewriting import Kind
from .sites import Origin

_LIKELY = re.compile(r"[0-9a-z_]{1,3}|[0-9a-f]{4}")
"""The texts that a name of `tempfile` or `uuid4` contains often enough to matter."""

_COMPUTE = re.compile(r"int|from_bytes|crc32|adler32")
_DIGEST = re.compile(r"(openssl_)?(md5|sha\w*|blake2[bs])")
_MATCH = re.compile(r"(full)?match|search|find(all|iter)|subn?")
_SEARCH = re.compile(r"r?(split|partition|find|index)|count|replace|(start|end)swith")


def texts_examined(kind: int, origin: int, operands: list[Any]) -> list[Any]:
    """The operands in which a name would be more than a unique label."""
    first, *rest = operands
    if kind == Kind.CONTAINS:
        return rest if _is_likely(first) else []
    if kind != Kind.CALL:
        return [first] if _is_short_part(first, rest) else []
    name, owner = str(getattr(first, "__name__", "")), getattr(first, "__self__", None)
    if name == "b2a_base64" or (origin <= Origin.LIBRARY and _COMPUTE.fullmatch(name)):
        return rest[:1]
    if origin != Origin.USER or not rest:
        return []
    if type(owner) is str:
        strips = name.endswith("strip") and any(map(_is_likely, str(rest[0] or "")))
        return [owner] if strips or (_SEARCH.fullmatch(name) and _is_likely(rest[0])) else []
    is_pattern = type(owner) is re.Pattern or getattr(first, "__module__", "") == "re"
    is_digest = _DIGEST.fullmatch(name) or (name == "update" and hasattr(owner, "hexdigest"))
    return rest if is_digest or (is_pattern and _MATCH.fullmatch(name)) else []


def _is_likely(part: object) -> bool:
    return type(part) is str and bool(_LIKELY.fullmatch(part))


def _is_short_part(text: str, indices: list[Any]) -> bool:
    """A longer text, such as a path, may be asked for a part that is not random."""
    with contextlib.suppress(IndexError, TypeError):
        part = text[indices[0] if len(indices) == 1 else slice(*indices)]
        return bool(re.fullmatch(r"[0-9a-f-]+", text)) and len(part) < 4
    return False
