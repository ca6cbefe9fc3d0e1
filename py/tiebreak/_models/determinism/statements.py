"""Reads statements. Each function here tells whether the next statement can be reached."""

import ast
import sys

from . import heap, loops, objects, operators, static, writes
from .expressions import assign, closure, evaluate, items_of, test, used
from .heap import Items
from .machine import Loop, Machine, Store
from .syntax import rereads
from .values import NONE, PLAIN, Arguments, Cell, Library, Marks, Value, just, origins_in

_PARTS = ast.Subscript, ast.Attribute


def run(m: Machine, body: list[ast.stmt]) -> bool:
    frame = m.frame
    for node in body:
        m.spend()
        frame.node, frame.is_trusted = node, not _has_block(node) and frame.text.trusts(node)
        if m.is_cautious and not frame.is_trusted:
            _note_effects(m, node)
        goes_on = _compound(m, node) if _has_block(node) else _simple(m, node)
        frame.is_trusted = False
        if not goes_on:
            return False
    return True


def _note_effects(m: Machine, node: ast.stmt) -> None:
    """Whatever one round of a loop changes, the next may read. So may code that is not known."""
    changed: list[ast.expr] = []
    match node:
        case ast.Expr(ast.Call(ast.Attribute(owner, name)) as call):
            kinds = heap.kinds(m, evaluate(m, owner))
            if not (kinds == {"list"} and name in ("append", "extend")):
                changed = [owner]
            if "unknown" in kinds:
                for each in (*call.args, *(keyword.value for keyword in call.keywords)):
                    m.unfollowed |= origins_in(heap.content(m, evaluate(m, each)))
        case ast.Assign(targets) | ast.Delete(targets):
            parts = (each for target in targets for each in ast.walk(target))
            changed = [each.value for each in parts if isinstance(each, _PARTS)]
        case ast.AugAssign(target, _, operand) if not isinstance(operand, ast.Constant):
            changed = [target.value if isinstance(target, _PARTS) else target]
    for each in changed if m.unordered_loops() else ():
        cells = m.cells(evaluate(m, each))
        outer = [loop for _, cell in cells for loop in writes.outer_loops(m, cell)]
        m.unfollowed = m.unfollowed.union(
            *(loop.order for loop in (outer if cells else m.unordered_loops()))
        )


def _has_block(node: ast.stmt) -> bool:
    return hasattr(node, "body") or isinstance(node, ast.Match)


def _simple(m: Machine, node: ast.stmt) -> bool:
    frame = m.frame
    match node:
        case ast.Expr(value) | ast.Assert(value):
            evaluate(m, value)
        case ast.Assign(targets, value):
            result = used(m, value)
            for target in targets:
                assign(m, target, result, rereads(target, value))
        case ast.AnnAssign(target, _, value) if value:
            assign(m, target, used(m, value))
        case ast.AugAssign():
            _update(m, node)
        case ast.Delete(targets):
            for target in targets:
                if isinstance(target, ast.Subscript):
                    container = evaluate(m, target.value)
                    which = heap.content(m, evaluate(m, target.slice))
                    is_list = "list" in heap.kinds(m, container)
                    writes.remove(
                        m,
                        container,
                        which | (heap.iterate(m, container).order if is_list else NONE),
                    )
        case ast.Import(names):
            for each in names:
                name = each.name if each.asname else each.name.partition(".")[0]
                m.bind(each.asname or name, _module(m, name))
        case ast.ImportFrom(module, names, level):
            found = _module(m, "." * level + (module or ""))
            for each in names:
                m.bind(each.asname or each.name, objects.attribute(m, found, each.name))
        case ast.Return(value):
            leave(m, used(m, value))
            return False
        case ast.Raise():
            frame.left |= origins_in(m.guard)
            return False
        case ast.Break():
            loop = frame.loops[-1]
            loop.broken, loop.breaks = loop.broken | m.guard, m.merge(loop.breaks, m.store)
            return False
        case ast.Continue():
            loop = frame.loops[-1]
            loop.skipped, loop.continues = loop.skipped | m.guard, m.merge(loop.continues, m.store)
            return False
    return True


def leave(m: Machine, value: Value) -> None:
    frame = m.frame
    if m.gives_steps and len(m.frames) == 2 and "set" in heap.kinds(m, value):
        value = m.make(heap.iterate(m, value).as_list(), "steps")
    frame.result |= loops.returned(m, value)
    frame.left |= m.guard
    frame.returns = m.merge(frame.returns, m.store)


def _module(m: Machine, name: str) -> Value:
    """Importing would run code, so a module that is not loaded is known only by its name."""
    if name in sys.modules:
        return m.world.value(sys.modules[name])
    if name.partition(".")[0] not in (*sys.stdlib_module_names, "numpy"):
        m.gave_up(f"the module `{name}` is not imported yet")
    return just(Library(name))


def _update(m: Machine, node: ast.AugAssign) -> None:
    old, operand = evaluate(m, node.target), used(m, node.value)
    has_set = any(heap.may_be_set(m, cell) for _, cell in m.cells(operand))
    takes_set = has_set and "list" in heap.kinds(m, old)
    if isinstance(node.op, ast.Add) and (
        takes_set or isinstance(node.value, (ast.List, ast.ListComp))
    ):
        # Only a list takes a list or a set, and it changes in place.
        writes.add(m, old, objects.iterate(m, operand))
    new = operators.binary(m, node.op, old, operand)
    assign(m, node.target, heap.vouched_for(m, new) if m.frame.is_trusted else new, is_update=True)


def _compound(m: Machine, node: ast.stmt) -> bool:
    match node:
        case ast.If(condition, body, otherwise):
            with m.guarded(test(m, condition)):
                before = dict(m.store)
                return _continue_with(
                    m, m.merge(_path(m, before, body), _path(m, before, otherwise))
                )
        case ast.For(target, source, body, otherwise):
            items = items_of(m, source)

            def round_(element: Value) -> bool:
                m.frame.node = node
                assign(m, target, element)
                return run(m, body)

            return _after_loop(m, loops.for_each(m, node, items, round_), otherwise, items.marks)
        case ast.While():
            return _while(m, node)
        case ast.With(entries, body):
            for entry in entries:
                manager = used(m, entry.context_expr)
                entered = objects.special(m, manager, "__enter__")
                if entry.optional_vars:
                    assign(m, entry.optional_vars, entered if entered.things else manager)
            # A context manager may swallow an exception.
            return run(m, body) or any(isinstance(each, ast.Raise) for each in body)
        case ast.Match():
            return _match(m, node)
        case ast.FunctionDef(name):
            function = closure(m, node)
            for decorator in reversed(node.decorator_list):
                m.frame.node = decorator
                function = m.call(evaluate(m, decorator), Arguments([function]))
            m.bind(name, function)
        case ast.ClassDef(name) | ast.AsyncFunctionDef(name):
            m.gave_up(f"`{name}` is a class or coroutine that is defined during the call")
        case _ if hasattr(node, "handlers"):
            return _try(m, node)  # type: ignore[arg-type]
    return True


def _path(m: Machine, start: Store, body: list[ast.stmt]) -> Store | None:
    m.store = dict(start)
    return m.store if run(m, body) else None


def _continue_with(m: Machine, store: Store | None) -> bool:
    if store is not None:
        m.store = store
    return store is not None


def _after_loop(m: Machine, loop: Loop, otherwise: list[ast.stmt], marks: Marks) -> bool:
    with m.guarded(marks | loop.broken):
        return _continue_with(m, m.merge(_path(m, m.store, otherwise), loop.breaks))


def _while(m: Machine, node: ast.While) -> bool:
    def round_() -> bool:
        loop.broken |= test(m, node.test)
        return run(m, node.body)

    with loops.opened(m, Items()) as (loop, _):
        loops.repeat(m, loop, round_, lambda: None)
    test(m, node.test)
    if isinstance(node.test, ast.Constant) and node.test.value:
        return _continue_with(m, loop.breaks)
    return _after_loop(m, loop, node.orelse, NONE)


def _try(m: Machine, node: ast.Try) -> bool:
    interrupted: Store | None = dict(m.store)
    goes_on = True
    for each in node.body:
        goes_on = goes_on and run(m, [each])
        interrupted = m.merge(interrupted, m.store)
    after = _path(m, m.store, node.orelse) if goes_on else None
    for handler in node.handlers:
        after = m.merge(after, _path(m, interrupted or {}, handler.body))
    m.store = (interrupted or {}) if after is None else after
    return run(m, node.finalbody) and after is not None


def _match(m: Machine, node: ast.Match) -> bool:
    subject = used(m, node.subject)
    before, marks = m.store, heap.size(m, subject)
    after: Store | None = None
    for case in node.cases:
        m.store, m.frame.node = dict(before), node
        marks |= _pattern(m, case.pattern, subject)
        marks |= test(m, case.guard) if case.guard else NONE
        with m.guarded(marks):
            after = m.merge(after, _path(m, m.store, case.body))
        if isinstance(case.pattern, ast.MatchAs) and not case.pattern.pattern and not case.guard:
            return _continue_with(m, after)
    return _continue_with(m, m.merge(after, before))


def _pattern(m: Machine, node: ast.pattern, value: Value) -> Marks:
    """Binds its names, and gives what decides whether it matches."""
    parts: list[tuple[ast.pattern, Value]] = []
    match node:
        case ast.MatchAs(inner, name):
            if name:
                m.bind(name, value)
            return _pattern(m, inner, value) if inner else NONE
        case ast.MatchStar(str(name)):
            m.bind(name, m.make(Cell("list", value), node))
        case ast.MatchOr(choices):
            parts = [(each, value) for each in choices]
        case ast.MatchSequence(inner):
            lists = Value(
                frozenset(t for t, cell in m.cells(value) if cell.kind != "set"), value.marks
            )
            has_star = any(isinstance(each, ast.MatchStar) for each in inner)
            found = (
                [heap.iterate(m, lists).one] * len(inner)
                if has_star
                else heap.unpack(m, lists, len(inner))
            )
            parts = list(zip(inner, found, strict=True))
        case ast.MatchMapping(keys, inner, name):
            if name:
                m.bind(name, value)
            found = [heap.item(m, value, evaluate(m, key)) for key in keys]
            parts = list(zip(inner, found, strict=True))
        case ast.MatchClass(_, inner, names, named):
            parts = [(each, _positional(m, value, index)) for index, each in enumerate(inner)]
            found = [objects.attribute(m, value, name) for name in names]
            parts += zip(named, found, strict=True)
    return heap.size(m, value).union(*(_pattern(m, *each) for each in parts))


def _positional(m: Machine, value: Value, index: int) -> Value:
    found = PLAIN.marked(value.marks)
    for thing, cell in m.cells(value):
        names = static.member(cell.cls.target, "__match_args__") if cell.cls else None
        if type(names) is not tuple:
            found |= just(thing)
        elif index < len(names) and type(names[index]) is str:
            found |= objects.attribute(m, just(thing), names[index])
    return found
