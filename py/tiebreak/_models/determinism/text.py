"""Finds a function's source, and the lines that the user vouches for."""

import ast
import contextlib
import linecache
import re
import tokenize
from types import CodeType, FunctionType

from ..bytecodes import original
from ..threads.matching import Definition, definition_of
from ..threads.values import Refusal

_TRUST = re.compile(r"#\s*tiebreak:\s*det\b")


class Text:
    def __init__(self, file: str, lines: list[str]) -> None:
        self.file, self.lines = file, lines
        self.trusted: set[int] = set()
        if any(map(_TRUST.search, lines)):
            with contextlib.suppress(tokenize.TokenError, SyntaxError):
                for token in tokenize.generate_tokens(iter(lines).__next__):
                    is_alone = token.line.lstrip().startswith("#")
                    if token.type == tokenize.COMMENT and not is_alone:
                        self.trusted.update(token.start[:1] if _TRUST.search(token.string) else ())

    def line(self, number: int) -> str:
        return self.lines[number - 1].strip() if 0 < number <= len(self.lines) else ""

    def trusts(self, node: ast.expr | ast.stmt) -> bool:
        if isinstance(node, ast.FunctionDef):
            heading = range(node.lineno, max(node.body[0].lineno, node.lineno + 1))
            return not self.trusted.isdisjoint(heading)
        # A formatter moves the comment of a statement that it wraps to the last line.
        is_simple = isinstance(node, ast.stmt) and not hasattr(node, "body")
        ends_trusted = is_simple and not isinstance(node, ast.Match) and node.end_lineno
        return node.lineno in self.trusted or ends_trusted in self.trusted


class Texts:
    """Reads each file and finds each function once."""

    def __init__(self) -> None:
        self._files: dict[str, Text] = {}
        self._found: dict[int, tuple[Text, Definition] | str] = {}

    def find(self, function: FunctionType) -> tuple[Text, Definition] | str:
        """The definition, or a sentence on why there is none."""
        code = original(function.__code__)
        if id(code) not in self._found:
            self._found[id(code)] = self._search(code)
        return self._found[id(code)]

    def _search(self, code: CodeType) -> tuple[Text, Definition] | str:
        file = code.co_filename
        if file not in self._files:
            linecache.checkcache(file)
            self._files[file] = Text(file, linecache.getlines(file))
        text = self._files[file]
        why = (
            "it is async, or the file has changed" if text.lines else "its source is not available"
        )
        try:
            if found := definition_of(code, "".join(text.lines)):
                return text, found.node
        except Refusal:
            why = "the lambdas on its line cannot be told apart"
        except (SyntaxError, ValueError, IndexError):
            pass
        return f"`{code.co_name}` ({file}:{code.co_firstlineno}) was not read: {why}"
