"""Input sizes such as `2 * s0`, which GE's C API states as text.

A call is matched against plain symbols, so such a size is a symbol too, named by its formula.
Lowering requires it to equal that formula.
"""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from ge._base.symbolic import (
    Size,
    Symbol,
    Variable,
    floor_divide,
    maximum,
    minimum,
    nonnegative,
    replace,
    stride_along,
    variables_of,
)
from ge._compiler.loops.program import Origin, require, require_equal
from ge._compiler.loops.tensor import Tensor, compute
from ge._compiler.loops.values import Value
from ge.error import ShapeError
from ge.graph import Node
from ge.graph.tensor_desc import Dimension
from ge.ops.core.lowering import Lowering

_MOST_PARTS = 48  # more could multiply out to a great many terms
_OPERATIONS: dict[object, Callable[..., Size]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: floor_divide,
    "min": minimum,
    "max": maximum,
}


def formula_of(text: str) -> Size:
    """Text that is no formula is a symbol's name."""
    try:
        tree = ast.parse(text.strip(), mode="eval").body
        if sum(isinstance(each, ast.expr) for each in ast.walk(tree)) <= _MOST_PARTS:
            return _value(tree)
    except (KeyError, MemoryError, RecursionError, SyntaxError, ValueError, ZeroDivisionError):
        return Symbol(text)
    raise ShapeError(f'the size "{text:.80}" has more than {_MOST_PARTS} parts')


def _value(node: ast.expr) -> Size:
    match node:
        case ast.Constant(int(number)):
            return number
        case ast.Name(name):
            return Symbol(name)
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand)
        case ast.BinOp(left, operation, right):
            return _OPERATIONS[type(operation)](_value(left), _value(right))
        case ast.Call(ast.Name(name), [_, *_] as operands, []):
            return _OPERATIONS[name.lower()](*map(_value, operands))
    raise KeyError(node)


def simplified(size: Dimension, known: Mapping[Dimension, Dimension]) -> Dimension:
    """The size in its one spelling, with the `known` symbols replaced."""
    if isinstance(size, int):
        return size
    values: dict[Variable, Size] = {
        Symbol(str(x)): formula_of(y) if isinstance(y, str) else y for x, y in known.items()
    }
    if isinstance(value := replace(formula_of(size), values), int) and value < 0:
        raise ShapeError(f'the size "{size}" is {value}')
    return value if isinstance(value, int) else str(value)


def relate_sizes(lowering: Lowering, nodes: Sequence[Node]) -> None:
    """Requires each formula whose symbols the inputs show, and tells the compiler of it."""
    shapes = {node: list(lowering.results[node][0].shape) for node in nodes}
    pending = {
        (node, axis): formula_of(size.name)
        for node, shape in shapes.items()
        for axis, size in enumerate(shape)
        if isinstance(size, Symbol)
    }
    known: dict[Variable, Size] = {x: x for x in pending.values() if isinstance(x, Symbol)}
    # A symbol that no input shows is solved for, as from 2*n + 1.
    for _ in pending:
        for (node, axis), formula in pending.items():
            _solve(formula, shapes[node][axis], known)
    for (node, axis), formula in pending.items():
        if (size := shapes[node][axis]) != formula and variables_of(formula) <= known.keys():
            value = replace(formula, known)
            problem = f"axis {axis} has size {{}}, but {size} is {{}}"
            with lowering.program.lowering(Origin(node.name, f'input "{node.name}"')):
                require_equal(size, value, problem)
                for symbol in variables_of(formula):
                    require(known[symbol], f"axis {axis} makes {symbol} {{}}", known[symbol])
            if nonnegative(value) and size not in variables_of(value):
                shapes[node][axis] = value
    for node, shape in shapes.items():
        if (x := lowering.results[node][0]).variable is None and tuple(shape) != x.shape:
            with lowering.program.lowering(Origin(node.name)):
                lowering.results[node] = [compute(shape, partial(_element, x))]


def _solve(formula: Size, size: Size, known: dict[Variable, Size]) -> None:
    unknown = variables_of(formula) - known.keys()
    for symbol in unknown if len(unknown) == 1 else ():
        if isinstance(step := stride_along(formula, symbol), int) and step > 0:
            known[symbol] = floor_divide(size - replace(formula, {**known, symbol: 0}), step)


def _element(x: Tensor, *at: Size) -> Value:
    return x[at]
