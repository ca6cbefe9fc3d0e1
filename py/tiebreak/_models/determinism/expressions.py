"""Evaluates expressions."""

import ast
from collections.abc import Hashable

from . import heap, loops, objects, operators, writes
from .heap import Items
from .machine import Closure, Machine, Scope
from .syntax import Names, bound_by
from .values import (
    NONE,
    NOTHING,
    PLAIN,
    TEXT,
    Arguments,
    Cell,
    Constant,
    Live,
    Marks,
    Value,
    join,
    just,
    origins_in,
)

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def evaluate(m: Machine, node: ast.expr | None) -> Value:
    """Afterwards the frame is at the node that it was at before."""
    if node is None:
        return just(Constant(None))
    frame = m.frame
    before, frame.node = frame.node, node
    value = _evaluate(m, node)
    m.spend(1 + len(value.things))
    # Names keep their objects, so that calls and changes on a trusted line still reach them.
    if frame.text.trusts(node) and not isinstance(node, (ast.Name, ast.Attribute, ast.Lambda)):
        value = heap.vouched_for(m, value)
    frame.node = before
    return value if value.things else value | PLAIN


def used(m: Machine, node: ast.expr | None) -> Value:
    """The value of an expression that is kept, tested or passed on."""
    value, frame = evaluate(m, node), m.frame
    is_trusted = frame.is_trusted or (node is not None and frame.text.trusts(node))
    return heap.vouched_for(m, value) if is_trusted else value


def test(m: Machine, node: ast.expr) -> Marks:
    return heap.size(m, used(m, node))


def items_of(m: Machine, node: ast.expr) -> Items:
    value, frame = evaluate(m, node), m.frame
    before, frame.node = frame.node, node
    items = objects.iterate(m, value)
    frame.node = before
    if frame.is_trusted or frame.text.trusts(node):
        return Items(Value(items.element.things))
    return items


def _evaluate(m: Machine, node: ast.expr) -> Value:
    match node:
        case ast.Constant(literal):
            return just(Constant(literal))
        case ast.Name(name):
            return m.load(name)
        case ast.Attribute(owner, name):
            return objects.attribute(m, evaluate(m, owner), name)
        case ast.Subscript(owner, ast.Slice(lower, upper, step)):
            whole = evaluate(m, owner)
            return operators.sliced(m, whole, [evaluate(m, each) for each in (lower, upper, step)])
        case ast.Subscript(owner, index):
            container, key = evaluate(m, owner), evaluate(m, index)
            own = objects.special(m, container, "__getitem__", key)
            return own if own.things else heap.item(m, container, key)
        case ast.Call(function):
            return m.call(evaluate(m, function), _arguments(m, node))
        case ast.BinOp(left, op, right):
            return operators.binary(m, op, evaluate(m, left), evaluate(m, right))
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number))):
            return just(Constant(-number))
        case ast.UnaryOp(ast.Not(), operand):
            return PLAIN.marked(test(m, operand))
        case ast.BoolOp(_, operands):
            result, tests = NOTHING, Marks()
            for operand in operands:
                with m.guarded(tests):
                    value = evaluate(m, operand)
                result, tests = result | value.marked(tests), tests | heap.size(m, value)
            return result
        case ast.Compare(left, ops, others):
            values = [evaluate(m, each) for each in (left, *others)]
            pairs = zip(ops, values, values[1:], strict=False)
            return PLAIN.marked(NONE.union(*(operators.compare(m, *each) for each in pairs)))
        case ast.IfExp(condition, first, second):
            marks = test(m, condition)
            with m.guarded(marks):
                return (evaluate(m, first) | evaluate(m, second)).marked(marks)
        case ast.Tuple(parts) | ast.List(parts) | ast.Set(parts):
            return _display(m, parts, isinstance(node, ast.Set))
        case ast.Dict():
            return _dict(m, node)
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            return _comprehension(m, node)
        case ast.JoinedStr(parts):
            return TEXT.marked(join(evaluate(m, each) for each in parts).marks)
        case ast.FormattedValue(inner, _, form):
            return objects.text(m, evaluate(m, inner)).marked(evaluate(m, form).marks)
        case ast.NamedExpr(ast.Name(name), inner):
            m.bind(name, value := used(m, inner))
            return value
        case ast.Lambda():
            return closure(m, node)
        case ast.Yield(inner):
            _yield(m, Items(used(m, inner)))
            return PLAIN
        case ast.YieldFrom(inner):
            _yield(m, items_of(m, inner))
            return PLAIN
    inside = (each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr))
    return PLAIN.marked(heap.content(m, join(evaluate(m, each) for each in inside)))


def _yield(m: Machine, items: Items) -> None:
    if m.gives_steps and len(m.frames) == 2:
        # The engine encodes a step at once, so later changes to its parts do not count.
        items = items._replace(element=PLAIN.marked(heap.step_marks(m, items.element)))
    writes.add(m, m.frame.yields, items)


def closure(m: Machine, node: ast.FunctionDef | ast.Lambda) -> Value:
    made = Closure(node, m.frame.scope, m.frame.text)
    m.frame.has_closures = True
    for default in filter(None, [*node.args.defaults, *node.args.kw_defaults]):
        m.store[made, default] = evaluate(m, default)
    return just(made)


def _expanded(m: Machine, node: ast.expr) -> list[Value] | Items:
    """The parts of `*node`, one by one if their number is known."""
    value = evaluate(m, node)
    lengths = {cell.length if (cell := m.cell(each)) else None for each in value.things}
    if len(lengths) == 1 and (length := lengths.pop()) is not None:
        items = heap.iterate(m, value)
        if not items.order and not items.marks:
            return heap.unpack(m, value, length)
    return objects.iterate(m, value)


def _display(m: Machine, parts: list[ast.expr], is_set: bool) -> Value:
    known: list[Value] = []
    rest: Items | None = None
    for part in parts:
        found = _expanded(m, part.value) if isinstance(part, ast.Starred) else [used(m, part)]
        if rest is None and isinstance(found, list):
            known += found
        else:
            rest = (rest or Items()) | (Items(join(found)) if isinstance(found, list) else found)
    if is_set:
        return m.make((Items(join(known)) | (rest or Items())).as_set())
    if rest is None and len(known) <= 64:
        return heap.row(m, known)
    return m.make((Items(join(known)) | (rest or Items())).as_list())


def _dict(m: Machine, node: ast.Dict) -> Value:
    cell = Cell("dict")
    for key_node, value_node in zip(node.keys, node.values, strict=True):
        key, value = evaluate(m, key_node), used(m, value_node)
        if key_node is None:
            cell |= operators.merged(m, value)
        elif key.constant:
            cell = cell.but(fields={**cell.fields, key.constant.value: value}, keys=cell.keys | key)
        else:
            cell |= Cell("dict", value, keys=key)
    return m.make(cell)


def _arguments(m: Machine, node: ast.Call) -> Arguments:
    given = Arguments([])
    for each in node.args:
        found = _expanded(m, each.value) if isinstance(each, ast.Starred) else [used(m, each)]
        if isinstance(found, Items):
            given.spread, given.spread_order = (
                given.spread | found.each,
                given.spread_order | found.order,
            )
        elif given.spread.things:
            given.spread |= join(found)
        else:
            given.positional += found
    for keyword in node.keywords:
        value = used(m, keyword.value)
        if keyword.arg:
            given.keywords[keyword.arg] = value
            continue
        cell = operators.merged(m, value)
        given.keywords |= {str(key): each.marked(cell.marks) for key, each in cell.fields.items()}
        given.spread |= cell.rest.marked(cell.marks) if cell.rest.things else NOTHING
    return given


def _comprehension(m: Machine, node: Comprehension) -> Value:
    frame, outer = m.frame, m.frame.scope
    is_dict, is_set = isinstance(node, ast.DictComp), isinstance(node, ast.SetComp)
    result = m.make(Cell("dict" if is_dict else "set" if is_set else "list"))
    targets = (each for clause in node.generators for each in ast.walk(clause.target))
    names = Names(outer.names.function, frozenset(filter(None, map(bound_by, targets))))
    inner = Scope(m.here("scope"), names, outer)

    def run(clauses: list[ast.comprehension]) -> None:
        if not clauses:
            if isinstance(node, ast.DictComp):
                writes.put(m, result, used(m, node.key), used(m, node.value))
            else:
                writes.add(m, result, Items(used(m, node.elt)))
            return
        items = items_of(m, clauses[0].iter)
        frame.scope, frame.node = inner, clauses[0].iter
        with loops.opened(m, items) as (_, element):
            assign(m, clauses[0].target, element)
            with m.guarded(NONE.union(*(test(m, each) for each in clauses[0].ifs))):
                run(clauses[1:])

    # What guards the whole comprehension says nothing of its contents.
    saved = frame.tests, frame.left
    frame.tests = frame.left = NONE
    run(node.generators)
    frame.scope, frame.node, (frame.tests, frame.left) = outer, node, saved
    return result


def assign(m: Machine, target: ast.expr, value: Value, is_update: bool = False) -> None:
    """An update computes the value from what the target held."""
    match target:
        case ast.Name(name):
            key, function = m.variable(name)
            if is_update and function and key not in m.store:
                m.drifts(key, f"`{name}` outlives the call, and each call changes it")
            if function and (origins := origins_in(heap.content(m, value))):
                m.drift[key] = m.drift.get(key, NONE) | origins
            m.bind(name, value)
        case ast.Attribute(owner, name):
            _set_attribute(m, evaluate(m, owner), name, value, is_update)
        case ast.Subscript(owner, ast.Slice() as bounds):
            container, marks = evaluate(m, owner), evaluate(m, bounds).marks
            writes.add(m, container, objects.iterate(m, value) | Items(marks=marks))
        case ast.Subscript(owner, index):
            container, where = evaluate(m, owner), evaluate(m, index)
            if not objects.special(m, container, "__setitem__", where, value).things:
                writes.put(m, container, where, value, is_update)
        case ast.Tuple(parts) | ast.List(parts):
            if any(isinstance(each, ast.Starred) for each in parts):
                items = objects.iterate(m, value)
                rest = m.make(Cell("list", items.one, marks=items.marks), target)
                values = [rest if isinstance(each, ast.Starred) else items.one for each in parts]
            else:
                values = heap.unpack(m, value, len(parts))
            for part, each in zip(parts, values, strict=True):
                assign(m, part.value if isinstance(part, ast.Starred) else part, each)


def _set_attribute(m: Machine, owner: Value, name: Hashable, value: Value, is_update: bool) -> None:
    writes.put(m, owner, just(Constant(name)), value, is_update)
    for thing in owner.things if is_update else ():
        if isinstance(thing, Live):
            m.drifts((thing, name), f"`{name}` outlives the call, and each call changes it")
