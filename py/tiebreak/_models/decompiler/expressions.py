"""The expression that an instruction makes of its operands."""

import ast
import dis
from typing import Any

_FUNCTION_CALLS = ("CALL", "CALL_METHOD", "CALL_FUNCTION", "CALL_FUNCTION_EX")
_KEYWORD_CALLS = ("CALL_KW", "CALL_FUNCTION_KW")


class InPlace(ast.BinOp):
    """The value that `+=` or the like is about to store."""


def unknown(parts: list[ast.expr]) -> ast.expr:
    """Stands for any operation on them."""
    return ast.BoolOp(ast.Or(), parts)


def constant(value: Any) -> ast.expr:
    if type(value) is tuple:
        return ast.Tuple([*map(constant, value)], ast.Load())
    if type(value) is slice:
        return _slice([constant(value.start), constant(value.stop)])
    return ast.Constant(value)


def _slice(bounds: list[ast.expr]) -> ast.Slice:
    lower, upper, *_ = (None if getattr(own, "value", 0) is None else own for own in bounds)
    return ast.Slice(lower, upper, None)


def expression(step: dis.Instruction, operands: list[ast.expr]) -> ast.expr:
    name = "BINARY_SUBSCR" if (step.opname, step.argrepr) == ("BINARY_OP", "[]") else step.opname
    match name, operands:
        case "LOAD_ATTR" | "LOAD_METHOD", [owner]:
            return ast.Attribute(owner, step.argval, ast.Load())
        case "BINARY_SUBSCR", [whole, key]:
            return ast.Subscript(whole, key, ast.Load())
        case "BINARY_SLICE", [whole, *bounds]:
            return ast.Subscript(whole, _slice(bounds), ast.Load())
        case "BUILD_SLICE", [_, _, *_]:
            return _slice(operands)
        case "BUILD_TUPLE", _:
            return ast.Tuple(operands, ast.Load())
        case "BUILD_LIST", _:
            return ast.List(operands, ast.Load())
        case "BUILD_SET", _:
            return ast.Set(operands)
        case "BUILD_MAP", _:
            return ast.Dict([*operands[::2]], operands[1::2])
        case "LIST_TO_TUPLE" | "CALL_INTRINSIC_1", [ast.List(items)]:
            return ast.Tuple(items, ast.Load())
        case "YIELD_VALUE", [value]:
            return ast.Yield(value)
        case "GET_YIELD_FROM_ITER", [value]:
            return ast.YieldFrom(value)
        case "GET_ITER" | "YIELD_FROM" | "END_SEND", [value, *_]:
            return value
        case _, [
            ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp() as own,
            items,
        ]:
            # A comprehension that is a function of its own is called with what it loops over.
            if name in _FUNCTION_CALLS:
                own.generators[0].iter = items
                return own
        case _, [callee, *arguments] if name in (*_FUNCTION_CALLS, *_KEYWORD_CALLS):
            return ast.Call(callee, arguments[: -1 if name in _KEYWORD_CALLS else None], [])
        case _, [left, right] if name.startswith("INPLACE") or (
            name == "BINARY_OP" and step.argrepr.endswith("=")
        ):
            return InPlace(left, ast.Add(), right)
    is_text = name.startswith(("FORMAT_", "BUILD_STRING"))
    return (
        ast.JoinedStr([ast.FormattedValue(own, -1, None) for own in operands])
        if is_text
        else unknown(operands)
    )


def target(step: dis.Instruction, operands: list[ast.expr]) -> ast.expr:
    """What a STORE or DELETE instruction changes."""
    use = ast.Store() if step.opname.startswith("STORE") else ast.Del()
    if not operands:
        return ast.Name(step.argval, use)
    if step.opname.endswith("ATTR"):
        return ast.Attribute(operands[0], step.argval, use)
    return ast.Subscript(operands[0], unknown(operands[1:]), use)


def add_to(collection: object, name: str, items: list[ast.expr]) -> None:
    """For the instructions that fill a display or a comprehension."""
    is_spread = name.endswith(("EXTEND", "UPDATE", "MERGE"))
    match collection, items:
        case ast.ListComp() | ast.SetComp() as own, [item]:
            own.elt = item
        case ast.DictComp() as own, [key, value]:
            own.key, own.value = key, value
        case ast.Dict(keys, values), [*first, value]:
            keys.append(first[0] if first else None)
            values.append(value)
        case ast.List(earlier) | ast.Set(earlier), [ast.Tuple(more)] if is_spread:
            earlier += more
        case ast.List(earlier) | ast.Set(earlier), [item]:
            earlier.append(ast.Starred(item, ast.Load()) if is_spread else item)


def comprehension_in(collection: object) -> ast.ListComp | ast.SetComp | ast.DictComp | None:
    """What it becomes if a loop starts while it is on the stack."""
    match collection:
        case ast.ListComp() | ast.SetComp() | ast.DictComp():
            return collection
        case ast.List([]):
            return ast.ListComp(unknown([]), [])
        case ast.Set([]):
            return ast.SetComp(unknown([]), [])
        case ast.Dict([]):
            return ast.DictComp(unknown([]), unknown([]), [])
    return None
