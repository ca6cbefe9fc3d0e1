"""Calls: of helper functions, which get a real frame, and of everything else."""

import ast
import functools
import inspect
import sys
from collections.abc import Callable, Mapping
from types import FunctionType, MethodType
from typing import Any

from . import (
    annotations,
    assignments,
    builtin,
    expressions,
    predicates,
    statements,
    sync,
    vocabulary,
)
from .frame import Copy, Frame, new_slot
from .source import look_up, signature_of, source_of
from .terms import FALSE, Variable
from .unit import Unit
from .values import (
    NONE,
    Constant,
    Items,
    Ref,
    Refusal,
    Scalar,
    Thunk,
    Value,
    describe,
    is_local_list,
    is_new_list,
    known,
    parts,
    pattern,
    within,
)

_INSTEAD = {
    "random": "use tb.choose, and the search tries each outcome",
    "time": "remove it, since the search tries every timing anyway",
    "threading": "declare threads with @p.thread, and locks as in tb.Program(lock=tb.Lock())",
    "_thread": "declare the lock, as in tb.Program(lock=tb.Lock())",
    "queue": "declare the queue, as in tb.Program(jobs=tb.Queue(2))",
    "print": "remove it, since a trace shows every change",
}


def call(frame: Frame, node: ast.Call) -> Value:
    if any(keyword.arg is None for keyword in node.keywords):
        raise Refusal("`**` is not supported: name each argument")
    function = node.func
    if isinstance(function, ast.Attribute):
        owner = expressions.evaluate(frame, function.value)
        if isinstance(owner, (Ref, Items)):
            return _method(frame, node, owner, function.attr)
        callee = expressions.attribute(frame, owner, function.attr)
    else:
        callee = expressions.evaluate(frame, function)
    if not isinstance(callee, Constant) or not callable(callee.value):
        raise Refusal(f"{describe(callee)} cannot be called")
    target: Any = callee.value
    first = []
    if target is vocabulary.wait_until:
        return _wait_until(frame, node)
    if target is vocabulary.atomic:
        raise Refusal("write `with tb.atomic():`")
    if (value := builtin.call(frame, target, node)) is not None:
        return value
    if isinstance(target, MethodType):
        first.append(frame.unit.lift(target.__self__))
        target = target.__func__
    module = str(
        getattr(target, "__module__", None) or type(getattr(target, "__self__", 0)).__module__
    )
    is_library = module.partition(".")[0] in sys.stdlib_module_names and _is_installed(target)
    if isinstance(target, FunctionType) and not is_library:
        return _helper(frame, node, target, first)
    name = frame.source.text(function)
    hint = _INSTEAD.get(module) or _INSTEAD.get(module.lstrip("_")) or _INSTEAD.get(name)
    raise Refusal(
        f"`{name}` cannot be called in a program: {hint or 'write it as a plain function'}"
    )


def _is_installed(target: object) -> bool:
    """A user's file may have the name of a module of Python's own."""
    library = getattr(functools, "__file__", "").rpartition("functools")[0]
    return not isinstance(target, FunctionType) or target.__code__.co_filename.startswith(
        (library, "<frozen")
    )


def arguments(frame: Frame, node: ast.Call, *first: Value) -> tuple[list[Value], dict[str, Value]]:
    nodes = [*node.args, *(keyword.value for keyword in node.keywords)]
    thunks: list[Thunk] = [functools.partial(lambda value: value, each) for each in first]
    values = frame.operands(thunks + [expressions.thunk(frame, each) for each in nodes])
    count = len(first) + len(node.args)
    return values[:count], {
        str(k.arg): v for k, v in zip(node.keywords, values[count:], strict=True)
    }


def bound(
    function: Callable[..., Any], name: str, *args: Any, **kwargs: Any
) -> inspect.BoundArguments:
    try:
        return signature_of(function).bind(*args, **kwargs)
    except TypeError as error:
        raise Refusal(f"`{name}` cannot be called so: {error}") from None


def parameters(
    unit: Unit, function: FunctionType, /, *args: Value, **kwargs: Value
) -> dict[str, Value]:
    """Each parameter's value, in order."""
    given = bound(function, function.__name__, *args, **kwargs)
    return {
        name: given.arguments[name] if name in given.arguments else unit.lift(each.default)
        for name, each in given.signature.parameters.items()
    }


def _method(frame: Frame, node: ast.Call, owner: Ref | Items, name: str) -> Value:
    if isinstance(owner, Items) or isinstance(owner.storage, Variable) or owner.shape:
        return builtin.list_method(frame, owner, name, *arguments(frame, node))
    method = sync.method(owner, name, is_property=frame.thread is None)
    if name == "wait_for":
        [at] = parts(frame.held(owner))
        return method(frame, at.term, _predicate(frame, node)) or NONE
    [owner_now, *args], kwargs = arguments(frame, node, owner)
    [at] = parts(owner_now)
    args, kwargs = list(map(frame.quiet, args)), {k: frame.quiet(v) for k, v in kwargs.items()}
    if known(kwargs.pop("timeout", NONE)) is not None or (name in ("wait", "join") and args):
        raise Refusal("a timeout is not supported: use a form that does not block, or tb.choose")
    given = bound(method, name, frame, at.term, *args, **kwargs)
    return method(*given.args, **given.kwargs) or NONE


def _predicate(frame: Frame, node: ast.Call) -> ast.expr:
    """The expression that a call waits for."""
    if len(node.args) != 1 or node.keywords:
        raise Refusal("give exactly one argument: the condition. A timeout is not supported")
    [given] = node.args
    if not isinstance(given, ast.Lambda):
        return given
    if ast.unparse(given.args):
        raise Refusal("the lambda takes no parameters: it can use the function's own names")
    return given.body


def _wait_until(frame: Frame, node: ast.Call) -> Value:
    if not frame.thread:
        raise Refusal("a property cannot wait")
    with frame.code.one_step("Sleep"):
        frame.code.do(guard=expressions.condition(frame, _predicate(frame, node)))
    return NONE


def _helper(frame: Frame, node: ast.Call, function: FunctionType, first: list[Value]) -> Value:
    source_of(function)
    args, kwargs = arguments(frame, node, *first)
    given = parameters(frame.unit, function, *args, **kwargs)
    if not frame.thread:
        return predicates.inline(frame.unit, function, given)
    if any(map(assignments.list_shape, given.values())):
        given = {name: frame.quiet(value) for name, value in given.items()}
    given = {name: _passable(frame, name, value) for name, value in given.items()}
    callee = compiled(frame.unit, frame.thread, function, given, is_atomic=frame.code.is_atomic)
    terms = [part.term for value in given.values() for part in parts(value)]
    if callee is frame:
        terms = [frame.spill(term) if term.reads & {*frame.parameters} else term for term in terms]
    result = NONE if node is frame.discarded else _result(frame, callee)
    into = [part.term.detail for part in parts(result)]
    lists = (each for value in given.values() for each in within(value) if is_local_list(each))
    lends = [each.storage for each in lists if isinstance(each, Ref)]
    fields = {"function": callee.number, "arguments": terms, "lends": lends, "into": into}
    frame.code.emit({"Call": fields}, terms, into, is_visible=True)
    return result


def _passable(frame: Frame, name: str, value: Value) -> Value:
    if assignments.list_shape(value):
        return assignments.store_list(frame, f"({name})", value, None)
    if any(map(is_new_list, within(value))):
        raise Refusal("only a list of numbers can be passed: use a tuple")
    return value


def _result(frame: Frame, callee: Frame) -> Value:
    """Where the caller gets a function's result."""
    callee.is_result_used = True
    if callee.result is None and not callee.is_finished:
        # A recursive call comes before any `return`, so nothing has shown its type yet.
        statements.make_result(callee, Scalar(FALSE))
    if callee.result is None:
        return NONE
    if callee.may_return_none:
        raise Refusal(f"`{callee.source.name}` may end without returning a value")
    bounds = iter(variable.bounds for variable in callee.result.variables)
    return new_slot(callee.result.value, lambda _: frame.temporary(next(bounds)).detail).value


def compiled(
    unit: Unit, thread: Copy, function: FunctionType, given: Mapping[str, Value], *, is_atomic: bool
) -> Frame:
    """The thread's copy of a function, for arguments like these. The first is the thread's own."""
    key = function, is_atomic, bool(thread.functions), *map(pattern, given.values())
    if key in thread.functions:
        return thread.functions[key]
    source = source_of(function)
    frame = Frame(
        unit,
        thread,
        source,
        functools.partial(look_up, function),
        is_atomic=is_atomic,
        function=function,
    )
    thread.functions[key] = frame
    frame.declared_bounds = annotations.of_function(frame)
    statements.compile_function(frame, given)
    return frame
