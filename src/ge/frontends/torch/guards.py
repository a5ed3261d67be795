"""What an exported program asks of its inputs' sizes: ranges, relations and recorded guards.

PyTorch checks these outside the graph, before it runs it. It keeps guards as Python expressions,
which are translated here and never executed.
"""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind
from torch.fx import Node
from torch.utils import _pytree as pytree
from torch.utils._sympy.printers import PythonPrinter

from ge._base.types import FLOAT64, INT64
from ge.error import UnsupportedError
from ge.es import GraphBuilder
from ge.es import all as ops
from ge.frontends.torch.holders import Holder, cast, constant, sizes_of
from ge.frontends.torch.tensors import type_of

# A traced size stands for 0 and 1 too, though its range starts at 2.
_LOWEST_TRACED_SIZE = 2
# A model's inputs are dense, however the example's lay in memory.
_LAYOUT_METHODS = (".stride(", ".storage_offset(")

_OPERATORS: dict[object, Callable[..., Holder]] = {
    ast.Add: ops.Add,
    ast.Sub: ops.Sub,
    ast.Mult: ops.Mul,
    ast.Div: lambda x, y: cast(x, FLOAT64) / cast(y, FLOAT64),
    ast.FloorDiv: ops.FloorDiv,
    ast.Mod: ops.FloorMod,
    ast.Pow: ops.Pow,
    ast.BitAnd: ops.BitwiseAnd,
    ast.BitOr: ops.BitwiseOr,
    ast.BitXor: ops.BitwiseXor,
    ast.USub: ops.Neg,
    ast.Not: ops.LogicalNot,
    ast.And: ops.LogicalAnd,
    ast.Or: ops.LogicalOr,
    ast.Eq: ops.Equal,
    ast.NotEq: ops.NotEqual,
    ast.Lt: ops.Less,
    ast.LtE: ops.LessEqual,
    ast.Gt: ops.Greater,
    ast.GtE: ops.GreaterEqual,
}
_FUNCTIONS: dict[str, Any] = {
    "abs": ops.Abs,
    "max": lambda *numbers: reduce(ops.Maximum, numbers),
    "min": lambda *numbers: reduce(ops.Minimum, numbers),
    "float": lambda x: cast(x, FLOAT64),
    "int": lambda x: cast(x, INT64),
    "trunc": lambda x: cast(x, INT64),
    "floor": lambda x: cast(ops.Floor(x), INT64),
    "ceil": lambda x: cast(ops.Ceil(x), INT64),
    "round": lambda x: cast(ops.Round(x), INT64),
    "sqrt": lambda x: ops.Sqrt(cast(x, FLOAT64)),
}


def check_inputs(
    program: ExportedProgram, builder: GraphBuilder, fed: Mapping[str, Holder]
) -> None:
    """`fed` has the model's inputs by name."""
    names = [
        x.arg.name for x in program.graph_signature.input_specs if x.kind is InputKind.USER_INPUT
    ]
    nodes = [node for node in program.graph.find_nodes(op="placeholder") if node.name in fed]
    paths = sorted(_paths(program, names), key=lambda pair: -len(pair[0]))
    conditions = list(_ranges_and_relations(nodes, program.range_constraints))
    for guard in getattr(program, "_guards_code", ()):
        if not any(method in guard for method in _LAYOUT_METHODS):
            conditions.append(reduce(lambda text, pair: text.replace(*pair), paths, guard))
    for condition in conditions:
        parsed = ast.parse(condition, mode="eval").body
        message = f"the program was exported for {ast.unparse(parsed)}"
        builder.origin = "guard", "from the exported program's conditions on its inputs"
        ops.Check(_Translator(builder, fed, message).visit(parsed), message=message)
    builder.origin = None


def _paths(program: ExportedProgram, names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each way in which a guard may spell an input, with that input's name."""
    positional, named = pytree.tree_unflatten(names, program.call_spec.in_spec)
    signature = program.module_call_graph[0].signature
    parameters = (signature and signature.forward_arg_names) or ()
    scope: dict[str, Any] = {"flat_args": list(names), "kwargs": named, **named}
    for parameter, value in zip(parameters, positional, strict=False):
        scope[parameter] = value
        # The members of `*args` are listed as args_0, args_1 and so on.
        group, _, number = parameter.rpartition("_")
        if number.isdigit() and group not in parameters:
            scope.setdefault(group, {})[int(number)] = value
    for path, name in pytree.tree_leaves_with_path(scope):
        if name:
            yield f"L{pytree.keystr(path)}", name


def _ranges_and_relations(nodes: Sequence[Node], ranges: Mapping[Any, Any]) -> Iterator[str]:
    sizes: list[tuple[str, Any]] = []
    for node in nodes:
        value = node.meta["val"]
        shape = enumerate(value.shape if isinstance(value, torch.Tensor) else ())
        found = [(node.name, value), *((f"{node.name}.size()[{n}]", size) for n, size in shape)]
        sizes += [(text, x.node.expr) for text, x in found if isinstance(x, torch.SymInt)]
    # A symbol is read from a size that is just that, or else solved for, as in 2 * half + 1.
    sources: dict[Any, str] = {}
    for text, formula in sorted(sizes, key=lambda size: not size[1].is_Symbol):
        offset, term = formula.as_coeff_Add()
        factor, symbol = term.as_coeff_Mul()
        if symbol.is_Symbol:
            shifted = f"({text} - {offset})" if offset else text
            sources.setdefault(symbol, shifted if factor == 1 else f"({shifted} // {factor})")
    spelled = {symbol.name: text for symbol, text in sources.items()}
    for text, formula in sizes:
        if formula.free_symbols <= sources.keys() and sources.get(formula) != text:
            words = re.split(r"(\w+)", PythonPrinter().doprint(formula))
            yield f"{text} == {''.join(map(spelled.get, words, words))}"
        if (bounds := ranges.get(formula)) is not None:
            if bounds.lower > _LOWEST_TRACED_SIZE:
                yield f"{text} >= {bounds.lower}"
            if float(bounds.upper) < math.inf:
                yield f"{text} <= {bounds.upper}"


class _Translator(ast.NodeVisitor):
    def __init__(self, builder: GraphBuilder, fed: Mapping[str, Holder], message: str) -> None:
        self.builder, self.fed, self.message = builder, fed, message

    def generic_visit(self, node: ast.AST) -> Any:
        raise UnsupportedError(f"{self.message}, and {ast.unparse(node)} cannot be checked")

    def _apply(self, node: ast.AST, operator: ast.AST, *operands: Holder) -> Holder:
        if type(operator) not in _OPERATORS:
            self.generic_visit(node)
        return _OPERATORS[type(operator)](*operands)

    def visit_Constant(self, node: ast.Constant) -> Any:
        if not isinstance(node.value, int | float):
            return self.generic_visit(node)
        return constant(self.builder, node.value, type_of(node.value))

    def visit_Name(self, node: ast.Name) -> Any:
        return self.fed[node.id] if node.id in self.fed else self.generic_visit(node)

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        match node:
            case ast.Subscript(ast.Call(ast.Attribute(x, "size")), ast.Constant(int(axis))):
                return constant(self.builder, sizes_of(self.visit(x))[axis], INT64)
        return self.generic_visit(node)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Holder:
        return self._apply(node, node.op, self.visit(node.operand))

    def visit_BinOp(self, node: ast.BinOp) -> Holder:
        return self._apply(node, node.op, self.visit(node.left), self.visit(node.right))

    def visit_BoolOp(self, node: ast.BoolOp) -> Any:
        return reduce(_OPERATORS[type(node.op)], map(self.visit, node.values))

    def visit_Compare(self, node: ast.Compare) -> Holder:
        pairs = zip(
            node.ops, pairwise(map(self.visit, [node.left, *node.comparators])), strict=True
        )
        return reduce(ops.LogicalAnd, (self._apply(node, each, *pair) for each, pair in pairs))

    def visit_IfExp(self, node: ast.IfExp) -> Holder:
        return ops.SelectV2(*map(self.visit, (node.test, node.body, node.orelse)))

    def visit_Call(self, node: ast.Call) -> Any:
        # math.floor, torch.sym_float and torch._sym_sqrt go by their last words.
        name = ast.unparse(node.func).rpartition(".")[2].rpartition("sym_")[2]
        if name not in _FUNCTIONS or (name == "round" and len(node.args) > 1):
            return self.generic_visit(node)
        return _FUNCTIONS[name](*map(self.visit, node.args))
