"""The values of the formulas in which a model states its outputs' sizes."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Mapping, Sequence

from ge._runtime.signature import TensorInfo

UNKNOWN = -1

_OPERATIONS: dict[object, Callable[..., int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.USub: operator.neg,
    ast.FloorDiv: lambda dividend, divisor: dividend // max(1, divisor),
    "min": min,
    "max": max,
    "broadcast": lambda *sizes: next((size for size in sizes if size != 1), 1),
}


def evaluate(size: int | str, symbols: Mapping[str, int]) -> int:
    """The size, or -1 if it needs another symbol, such as one that depends on data."""
    if isinstance(size, int):
        return size
    if size in symbols or not symbols:
        return symbols.get(size, UNKNOWN)
    # A symbol's name need not be an identifier, so numbers replace the names before parsing.
    names = "|".join(map(re.escape, sorted(symbols, key=len, reverse=True)))
    text = re.sub(rf"(?<![\w.])({names})(?![\w.(])", lambda name: str(symbols[name[0]]), size)
    try:
        return max(0, _value(ast.parse(text, mode="eval").body))
    except (SyntaxError, KeyError):
        return UNKNOWN


def dims_of(info: TensorInfo, symbols: Mapping[str, int]) -> tuple[int, ...]:
    """In GE's form: -1 is an unknown size, and a lone -2 an unknown rank."""
    return (-2,) if info.shape is None else tuple(evaluate(size, symbols) for size in info.shape)


def symbols_in(inputs: Sequence[TensorInfo], shapes: Mapping[str, Sequence[int]]) -> dict[str, int]:
    return {
        symbol: size
        for info in inputs
        for symbol, size in zip(info.shape or (), shapes.get(info.name, ()), strict=False)
        if isinstance(symbol, str) and size != UNKNOWN
    }


def _value(node: ast.expr) -> int:
    match node:
        case ast.Constant(int(number)):
            return number
        case ast.UnaryOp(operation, operand):
            return _OPERATIONS[type(operation)](_value(operand))
        case ast.BinOp(left, operation, right):
            return _OPERATIONS[type(operation)](_value(left), _value(right))
        case ast.Call(ast.Name(name), operands):
            return _OPERATIONS[name](*map(_value, operands))
    raise KeyError(node)
