"""Follows calls, into the user's functions where their source is known."""

import ast
from types import FunctionType

from ..bytecodes import original
from ..threads.matching import Definition
from . import heap, objects, static
from .library import call_library, call_unknown
from .machine import Closure, Frame, Machine, Scope
from .methods import call_method
from .statements import leave, run
from .syntax import body_of, names_of
from .text import Text
from .values import (
    NOTHING,
    PLAIN,
    Arguments,
    Cell,
    Constant,
    Library,
    Live,
    Marks,
    Method,
    Partial,
    Thing,
    Value,
    join,
    just,
)

MAX_CALL_DEPTH = 24
MAX_RECURSIVE_ROUNDS = 5


class Interpreter(Machine):
    def call(self, function: Value, arguments: Arguments) -> Value:
        self.spend(2)
        before, after, result = self.store, None, NOTHING
        if len(function.things) == 1:
            (only,) = function.things
            return self._call(only, function.marks, arguments).marked(function.marks)
        for thing in function.things:
            self.store = dict(before)
            result |= self._call(thing, function.marks, arguments)
            after = self.merge(after, self.store)
        self.store = before if after is None else after
        return result.marked(function.marks)

    def _call(self, thing: Thing, marks: Marks, given: Arguments) -> Value:
        match thing:
            case Library(name):
                if len(self.frames) == 1 and "." in name:
                    self.unread.add(f"`{name}` was not read: it is part of a library")
                return call_library(self, name, given)
            case Method():
                return call_method(self, thing, marks, given)
            case Partial(function, positional, keywords):
                given = given.after(*positional)
                given.keywords = dict(keywords) | given.keywords
                return self.call(function.marked(marks), given)
            case Closure(node, scope, text):
                return self._enter(thing, text, node, scope, marks, given)
            case Live(target) if type(target) is FunctionType:
                found = self.texts.find(target)
                if not isinstance(found, str):
                    self.entered.add(original(target.__code__))
                    return self._enter(thing, *found, target, marks, given)
                self.unread.add(found)
            case Live(target) if static.is_a(target, type):
                return objects.instantiate(self, thing, given)
            case _ if (cell := self.cell(thing)) and cell.cls:
                method = objects.attribute(self, just(thing), "__call__")
                if any(isinstance(each, Partial) for each in method.things):
                    return self.call(method.marked(marks), given)
        return call_unknown(self, given)

    def _enter(
        self,
        function: Thing,
        text: Text,
        node: Definition,
        outer: Scope | FunctionType,
        marks: Marks,
        given: Arguments,
    ) -> Value:
        if text.trusts(node):
            return heap.unknown(self)
        for frame in self.frames:
            if frame.function == function:
                frame.recursive_calls.append(given)
                return frame.result | frame.yields
        if self.is_tired or len(self.frames) > MAX_CALL_DEPTH:
            self.gave_up(
                "its calls take too much work" if self.is_tired else "its calls nest too deep"
            )
            return heap.unknown(self, heap.content(self, given.everything))
        scope = Scope(self.here(function), names_of(node), outer)
        inherited = self.guard | self.frame.inherited | marks
        frame = Frame(scope, text, node, function, inherited, first=given.get(0))
        self.frames.append(frame)
        try:
            self._run(frame, node, given)
        finally:
            self.frames.pop()
        if not frame.has_closures:
            for name in scope.names.local:
                self.store.pop((scope.number, name), None)
        return frame.yields if scope.names.is_generator else frame.result

    def _run(self, frame: Frame, node: Definition, given: Arguments) -> None:
        """Reads the body, and again for as long as its recursive calls add anything."""
        if frame.scope.names.is_generator:
            frame.yields = self.make(Cell("list"), "yields")
        parameters, previous = self._parameters(node, given), None
        for _ in range(MAX_RECURSIVE_ROUNDS):
            for name in frame.scope.names.local:
                self.store.pop((frame.scope.number, name), None)
            self.store.update({(frame.scope.number, key): each for key, each in parameters.items()})
            if run(self, body_of(node)):
                leave(self, just(Constant(None)))
            self.store = self.store if frame.returns is None else dict(frame.returns)
            if not frame.recursive_calls:
                return
            frame.node = node
            while frame.recursive_calls:
                again = self._parameters(node, frame.recursive_calls.pop())
                parameters = {key: each | again[key] for key, each in parameters.items()}
            result = frame.result | frame.yields
            summary = parameters, result, heap.content(self, result | join(parameters.values()))
            if summary == previous:
                return
            previous = summary
        self.gave_up("its recursion takes too much work")

    def _parameters(self, node: Definition, given: Arguments) -> dict[str, Value]:
        declared, keywords = node.args, dict(given.keywords)
        positional = [each.arg for each in declared.posonlyargs + declared.args]
        spread = given.spread.marked(given.spread_order)
        bound = dict(zip(positional, given.positional, strict=False))
        defaults = self._defaults(declared, positional)
        for name in positional[len(bound) :] + [each.arg for each in declared.kwonlyargs]:
            value = keywords.pop(name, None) or spread | defaults.get(name, NOTHING)
            bound[name] = value if value.things else PLAIN
        if declared.vararg:
            extra = given.positional[len(positional) :]
            cell = Cell("list", given.spread | join(extra), order=given.spread_order)
            many = self.make(cell, "*") if given.spread.things else heap.row(self, extra, "*")
            bound[declared.vararg.arg] = many
        if declared.kwarg:
            bound[declared.kwarg.arg] = self.make(
                Cell("dict", spread, dict(keywords.items())), "**"
            )
        return bound

    def _defaults(self, declared: ast.arguments, positional: list[str]) -> dict[str, Value]:
        function = self.frame.function
        if isinstance(function, Live) and type(function.target) is FunctionType:
            last = zip(positional[::-1], (function.target.__defaults__ or ())[::-1], strict=False)
            live = dict(last) | (function.target.__kwdefaults__ or {})
            return {name: self.world.value(each) for name, each in live.items()}
        nodes = [
            *zip(positional[::-1], declared.defaults[::-1], strict=False),
            *zip((each.arg for each in declared.kwonlyargs), declared.kw_defaults, strict=True),
        ]
        return {name: self.store.get((function, each), NOTHING) for name, each in nodes}
