"""Puts a flat list of statements into its loops and branches, by which lines can follow which."""

import ast
import bisect
import sys
from collections import defaultdict

EXIT = sys.maxsize
"""The line that a function goes to when it ends."""


def span(node: ast.AST) -> tuple[int, int]:
    """Its first line and its last."""
    lines = [line for each in ast.walk(node) if (line := getattr(each, "lineno", 0))]
    return min(lines, default=0), max(lines, default=0)


def nested(statements: list[ast.stmt], edges: set[tuple[int, int]]) -> list[ast.stmt]:
    """`edges` has each line with one that can run next."""
    covered = {line for own in statements for line in range(own.lineno, _end(own) + 1)}
    bare = {line for edge in edges for line in edge} - covered - {EXIT}
    flat = [*statements, *(ast.Pass(lineno=line, end_lineno=line, col_offset=0) for line in bare)]
    flat.sort(key=lambda own: own.lineno)
    return _Nester(flat, edges).block(0, len(flat), range(len(flat) + 1))


def _end(statement: ast.stmt) -> int:
    return statement.end_lineno or statement.lineno


class _Nester:
    """A statement is known by its position in the list. The first of a line stands for them all."""

    def __init__(self, flat: list[ast.stmt], edges: set[tuple[int, int]]) -> None:
        self._flat, self._starts = flat, [own.lineno for own in flat]
        self._next = defaultdict[int, set[int]](set)
        for source, to in ((self._at(source), self._at(to)) for source, to in edges):
            if source != to:
                self._next[source].add(to)

    def _at(self, line: int) -> int:
        if line == EXIT:
            return len(self._flat)
        start = self._starts[max(bisect.bisect_right(self._starts, line) - 1, 0)]
        return bisect.bisect_left(self._starts, start)

    def block(self, at: int, end: int, loop: range) -> list[ast.stmt]:
        """`loop` has the positions of the innermost loop around it."""
        block = []
        while at < end:
            own = self._flat[at]
            last = max((by for by in range(at, end) if at in self._next[by]), default=None)
            if isinstance(own, ast.For) or (last is not None and at != loop.start):
                own, at = self._loop(at, last or at, end)
            elif isinstance(own, ast.If):
                at = self._fill_branch(own, at, end, loop)
            else:
                is_break = isinstance(own, ast.Pass) and self._next[at].isdisjoint(loop)
                own, at = ast.copy_location(ast.Break(), own) if is_break else own, at + 1
            own.end_lineno = max(_end(own), span(own)[1])
            block.append(own)
        return block

    def _loop(self, at: int, last: int, end: int) -> tuple[ast.stmt, int]:
        """`last` is the last statement that goes back to its head."""
        head = self._flat[at]
        body, stop = self._body(at, end)
        if isinstance(head, ast.For):
            head.body = self.block(body, stop, range(at, stop))
            return head, stop
        test: ast.expr = ast.Constant(True)
        if isinstance(head, ast.If) and stop > last:
            test = head.test
        else:
            body, stop = at, last + 1
        loop = ast.While(test, self.block(body, stop, range(at, stop)), [])
        return ast.copy_location(loop, head), stop

    def _body(self, at: int, end: int) -> tuple[int, int]:
        """Where the body of a loop or a test starts, and where it stops."""
        head, body = self._flat[at], at + 1
        stop = bisect.bisect_right(self._starts, _end(head))
        # A test with `and` or `or` is several, and that of a `while` is compiled twice.
        while (
            body < stop
            and isinstance(head, ast.If)
            and isinstance(more := self._flat[body], ast.If)
        ):
            head.test = ast.BoolOp(ast.And(), [head.test, more.test])
            body += 1
        if body == stop:
            sources = range(self._at(head.lineno), body)
            stop = max((to for by in sources for to in self._next[by] if to > body), default=end)
        return body, min(stop, end)

    def _fill_branch(self, branch: ast.If, at: int, end: int, loop: range) -> int:
        body, stop = self._body(at, end)
        if all(isinstance(own, ast.If) for own in self._flat[body:stop]) and stop < end:
            return at + 1  # It is a line of a longer test.
        branch.body = self.block(body, stop, loop)
        head = self._at(branch.lineno)
        after = {to for by in range(body, stop) for to in self._next[by] if to >= stop}
        if body < stop and self._starts[body] <= _end(branch):
            after = self._next[head] - {stop} or {stop}  # Its body is on its own line.
        join = min(*after, end) if after else end
        if any(to not in loop for to in self._next[head]):
            branch.orelse = [ast.copy_location(ast.Break(), branch)]
        elif stop < join and not isinstance(self._flat[stop - 1], (ast.Return, ast.Pass)):
            branch.orelse = self.block(stop, join, loop)
            return join
        return stop
