"""The values that stand for a constant where an operator takes a tensor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, cast, overload

import numpy as np

from ge._base.arrays import is_array
from ge.es.tensor_holder import TensorHolder
from ge.graph import Tensor
from ge.graph.attributes import write_attribute
from ge.graph.checks import Uncopyable
from ge.graph.names import EXACT_LITERAL

if TYPE_CHECKING:
    from ge.es.graph_builder import GraphBuilder

TensorLike: TypeAlias = int | float | np.generic | np.ndarray[Any, Any] | Tensor | Sequence[Any]
"""A number, nested lists or tuples of numbers, an array of any library or a `Tensor`."""

Operand: TypeAlias = TensorHolder | TensorLike


class Builder(Uncopyable):
    """The base of `GraphBuilder`, by which the modules that it is built on recognise one."""


@overload
def convert_to_tensor_holder(value: None, owner_builder: GraphBuilder) -> None: ...
@overload
def convert_to_tensor_holder(value: Operand, owner_builder: GraphBuilder) -> TensorHolder: ...
def convert_to_tensor_holder(
    value: Operand | None, owner_builder: GraphBuilder
) -> TensorHolder | None:
    """A holder for `value`. Python ints become int64 constants and floats float32 ones, which
    follow the type of the other operand when the graph is compiled."""
    if value is None or isinstance(value, TensorHolder):
        return value
    if is_array(value):
        return owner_builder.create_const(value)
    exact = _literal_array(value)
    with np.errstate(over="ignore"):
        holder = owner_builder.create_const(exact.astype("f4") if exact.dtype == "f8" else exact)
    write_attribute(holder.node.attributes, EXACT_LITERAL, Tensor(exact))
    return holder


def _literal_array(value: object) -> np.ndarray[Any, Any]:
    level = [value]
    shape: list[int] = []
    while level and any(isinstance(item, list | tuple) for item in level):
        lengths = {len(item) if isinstance(item, list | tuple) else None for item in level}
        if 0 in lengths and shape:
            raise TypeError("an inner list of a tensor-like value is empty")
        if len(lengths) > 1:
            raise ValueError("the lists of a tensor-like value differ in length")
        if len(shape) == 32:
            raise ValueError("a tensor-like value is nested more than 32 deep")
        shape.append(lengths.pop() or 0)
        level = [inner for item in level if isinstance(item, list | tuple) for inner in item]
    for item in level:
        if not isinstance(item, int | float | np.number | np.bool_):
            raise TypeError(f"a tensor-like value cannot hold a {type(item).__name__}")
    floating = any(isinstance(item, float | np.floating) for item in level)
    try:
        return np.array(level, np.float64 if floating else np.int64).reshape(shape)
    except OverflowError:
        raise ValueError("an integer of a tensor-like value does not fit int64") from None


def resolve_builder(*values: object) -> GraphBuilder:
    """The first builder among `values`, or the builder of the first holder."""
    for value in values:
        for item in value if isinstance(value, list | tuple) else (value,):
            if isinstance(item, Builder):
                return cast("GraphBuilder", item)
            if isinstance(item, TensorHolder):
                return item.get_owner_builder()
    raise ValueError("at least one operand must be a TensorHolder, to tell which graph is meant")
