"""Applying one node's definition: gather and promote its operands, call it, cast its results."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ge import graph
from ge._base.limits import LARGEST_RANK, LARGEST_SIZE, MOST_TERMS
from ge._base.symbolic import Size
from ge._base.types import FLOAT16, FLOAT32, NARROW_FLOATS, SUPPORTED, DType
from ge._compiler.loops.tensor import Tensor
from ge.error import DataTypeError, GraphError, ShapeError, UnsupportedError
from ge.graph.names import EXACT_LITERAL
from ge.graph.node import InputPort, Node
from ge.graph.prototype import Arity, Attribute
from ge.graph.registry import DEFINITIONS, Definition
from ge.graph.types import numpy_type
from ge.ops.core.definition import NeedsNode, extras_of
from ge.ops.core.dialects import LIKE_FIRST_INPUT, check_ranks, variant_of
from ge.ops.core.promotion import common_type
from ge.ops.core.versions import check_version
from ge.ops.maths.casts import CastLike, saturated

ROUNDS_TO_FLOAT16 = "_rounds_to_float16"
"""Marks a node whose float32 operands and results are rounded to float16."""


def apply_definition(
    node: Node, operands: Sequence[Tensor | None], subgraphs: Sequence[object]
) -> list[Tensor]:
    """The node's results, for an operand at each of its input ports that is connected."""
    definition = DEFINITIONS[node.type]
    check_version(node, definition.prototype)
    check_ranks(node, operands)
    results = _run(node, definition, operands, subgraphs, None)
    expect_outputs(node, len(results))
    if LIKE_FIRST_INPUT in node.attributes and results and operands and operands[0] is not None:
        results[0] = CastLike(results[0], operands[0])
    declared = [port.description.declared_type for port in node.outputs]
    for index, data_type in enumerate(declared):
        if data_type is None or results[index].dtype == (dtype := numpy_type(data_type)):
            continue
        check_type(dtype, f"output {index}")
        if definition.keeps_type and definition.rule and dtype in definition.rule.allowed:
            results[index] = _run(node, definition, operands, subgraphs, dtype)[index]
        results[index] = results[index].astype(dtype)
    if EXACT_LITERAL in node.attributes:
        results = [_as_literal(results[0], node)]
    return results


def expect_outputs(node: Node, count: int) -> None:
    if count != len(node.outputs):
        raise GraphError(f"it has {len(node.outputs)} outputs but computes {count}")


def _run(
    node: Node,
    definition: Definition,
    operands: Sequence[Tensor | None],
    subgraphs: Sequence[object],
    dtype: DType | None,
) -> list[Tensor]:
    """Call the definition, with its promoted inputs cast to `dtype` or to their common type."""
    groups: dict[str, list[Tensor]] = {slot.name: [] for slot in definition.prototype.inputs}
    for port, x in zip(node.inputs, operands, strict=True):
        if x is not None:
            if port.group not in groups:
                raise GraphError(f"it has no input {port.group}: its inputs are {list(groups)}")
            groups[port.group].append(Tensor(x.source, x.exact, _format_at(port, x), x.variable))
    for slot in definition.prototype.inputs:
        ports = sum(port.group == slot.name for port in node.inputs)
        # A subgraph may do without inputs, and so may a user's operator.
        is_free = subgraphs or definition.is_custom or slot.name in definition.may_be_empty
        may_be_empty = is_free and slot.arity is Arity.DYNAMIC
        fewest = max(ports, not may_be_empty)
        if slot.arity is not Arity.OPTIONAL and len(groups[slot.name]) < fewest:
            raise GraphError(f"input {slot.name} is not connected")
    if definition.rule and (mixed := [x for name in definition.promoted for x in groups[name]]):
        dtype = common_type(mixed, definition.rule) if dtype is None else dtype
        for name in definition.promoted:
            groups[name] = [_promoted(x, dtype) for x in groups[name]]
    if rounds := ROUNDS_TO_FLOAT16 in node.attributes and dtype == FLOAT32:
        groups |= {name: list(map(_rounded, groups[name])) for name in definition.promoted}
    if definition.jumps:
        groups = {name: list(map(_as_stored, group)) for name, group in groups.items()}
    inputs = [
        group if slot.arity is Arity.DYNAMIC else group[0] if group else None
        for slot, group in zip(definition.prototype.inputs, groups.values(), strict=True)
    ]
    assert definition.lower
    lower = variant_of(node) or definition.lower
    extras = [] if definition.is_custom else [*extras_of(definition.lower), *extras_of(lower)]
    attributes = _attributes(node, [*definition.prototype.attributes, *extras])
    own: list[Node] = [node] if isinstance(definition.lower, NeedsNode) else []
    results = lower(*own, *inputs, *subgraphs, **attributes)
    results = [] if results is None else results
    results = list(results) if isinstance(results, Iterable) else [results]
    results = [x for group in results for x in (group if isinstance(group, list) else [group])]
    for result in results:
        if not isinstance(result, Tensor):
            raise GraphError(f"its definition gives a {type(result).__name__}, not a tensor")
        check_type(result.dtype, "its result")
        check_shape(result.shape, "its result")
    if rounds:
        results = list(map(_rounded, results))
    return [Tensor(result.source, format=result.format) for result in results]


def check_type(dtype: DType, what: str) -> None:
    if dtype not in SUPPORTED:
        raise DataTypeError(f"{what} has type {dtype}, which is not supported")


def check_shape(shape: Sequence[Size], what: str) -> None:
    if len(shape) > LARGEST_RANK:
        raise ShapeError(f"{what} has rank {len(shape)}, above the limit of {LARGEST_RANK}")
    sizes = [size for size in shape if isinstance(size, int) and size]
    if min(sizes, default=0) < 0:
        raise ShapeError(f"{what} has a negative size: {list(shape)}")
    if math.prod(sizes) > LARGEST_SIZE:
        raise ShapeError(f"{what} is too large: {list(shape)} is above the limit of 2**48 elements")
    # Repeatedly squaring a sum of symbols would make the polynomials grow exponentially.
    formulas = (size.terms for size in shape if not isinstance(size, int))
    if math.prod(sum(len(atoms) or 1 for atoms, _ in terms) for terms in formulas) > MOST_TERMS:
        raise ShapeError(f"the sizes of {what} multiply out to more than {MOST_TERMS:,} terms")


def _format_at(port: InputPort, x: Tensor) -> str:
    """An operand's format: the first that is set on the port, the producer's output, or `x`."""
    label = port.description.format
    if label is graph.Format.FORMAT_ND and port.source:
        label = port.source.node.output(port.source.port).description.format
    return x.format if label is graph.Format.FORMAT_ND else label.name.removeprefix("FORMAT_")


def _promoted(x: Tensor, dtype: DType) -> Tensor:
    return x if x.dtype == dtype else Tensor(x.astype(dtype).source, format=x.format)


def _as_stored(x: Tensor) -> Tensor:
    return Tensor(x.astype(x.dtype).source, format=x.format) if x.dtype in NARROW_FLOATS else x


def _rounded(x: Tensor) -> Tensor:
    """Round float32 to float16. It saturates, as on Ascend, so that a large mask stays finite."""
    if x.dtype != FLOAT32:
        return x
    return Tensor(saturated(x, FLOAT16).astype(FLOAT32).source, format=x.format)


def _as_literal(result: Tensor, node: Node) -> Tensor:
    """Attach the literal's exact value to a Const, unless a pass has changed the Const's value."""
    exact: graph.Tensor = node.attributes[EXACT_LITERAL]
    value = node.attributes["value"].numpy()
    unchanged = result.dtype == value.dtype and (
        exact.numpy().astype(value.dtype).tobytes() == value.tobytes()
    )
    return Tensor(result.source, exact.numpy()) if unchanged else result


def _attributes(node: Node, declared: Sequence[Attribute]) -> dict[str, Any]:
    values = {}
    for attribute in declared:
        if attribute.name in node.attributes:
            try:
                values[attribute.name] = attribute.checked(node.attributes[attribute.name])
            except TypeError as problem:
                raise GraphError(f"attribute {problem}") from None
        elif attribute.required:
            raise GraphError(f"attribute {attribute.name} is missing")
        # Check the count now, or a huge one would make the definition build that many results.
        if attribute.counts == "y" and values.get(attribute.name, 0) > len(node.outputs):
            expect_outputs(node, values[attribute.name])
    # GE's parsers leave these attributes for a later step to turn into `pads`. If the definition
    # does not take one, ignoring it would give wrong results.
    for name in ("padding", "auto_pad") if "pads" in values else ():
        mode = None if name in values else node.attributes.get(name)
        if str(mode).startswith("SAME") or (mode == "VALID" and np.any(values["pads"])):
            raise UnsupportedError(f'attribute {name}="{mode}" is not supported: give only pads')
    return values
