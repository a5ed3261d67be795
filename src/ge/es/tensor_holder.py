"""A handle on one output of a node, with Python's operators."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np

from ge._base.arrays import array_of, is_array
from ge.error import GeError
from ge.graph import Format, Node, TensorDesc
from ge.graph.checks import expect_integer
from ge.graph.tensor_desc import Dimensions
from ge.graph.types import DataTypeLike

if TYPE_CHECKING:
    from ge.es.graph_builder import GraphBuilder
    from ge.es.tensor_like import Operand

_COMPARISONS = ("Less", "LessEqual", "Greater", "GreaterEqual")


class TensorHolder:
    """A tensor of a graph under construction. Builders and operator functions return them."""

    node: Node
    port: int  # -1 if the node has no output: the holder then serves only for control edges
    _builder: GraphBuilder

    # NumPy then leaves `array + holder` to this class.
    __array_ufunc__ = None

    def __init__(self) -> None:
        raise GeError("a TensorHolder cannot be constructed directly: use a GraphBuilder")

    @classmethod
    def of(cls, builder: GraphBuilder, node: Node, port: int) -> TensorHolder:
        holder = cls.__new__(cls)
        holder._builder, holder.node, holder.port = builder, node, port
        return holder

    @property
    def name(self) -> str:
        """The name of the node that produces it."""
        return self.node.name

    @property
    def shape(self) -> tuple[int | str, ...] | None:
        """Sizes and symbol names, or None if they depend on an input of undeclared rank."""
        return self._builder.describe(self)[0]

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """The element type, which equals the matching `DataType` too, or None if not known."""
        return self._builder.describe(self)[1]

    def get_owner_builder(self) -> GraphBuilder:
        return self._builder

    def _get_node_snapshot(self) -> Node:
        return self.node

    def __repr__(self) -> str:
        return f"<TensorHolder for output {self.port} of {self.node}>"

    def set_data_type(self, data_type: DataTypeLike) -> Self:
        """Declare the type. An operator's operands that share its result's type are cast to it."""
        self._description().set_data_type(data_type)
        return self

    def set_format(self, format: Format) -> Self:
        self._description().set_format(format).set_origin_format(format)
        return self

    def set_shape(self, shape: Dimensions) -> Self:
        """Declare an input's shape. An operator's result always has its inferred shape."""
        self._description().set_shape(shape).set_origin_shape(shape)
        return self

    def _description(self) -> TensorDesc:
        self._builder.forget_inference(self.node)
        return self.node.output(self.port).description

    def _apply(self, op_type: str, *operands: Operand | None, **attributes: object) -> TensorHolder:
        holder: TensorHolder = self._builder.apply(op_type, operands, attributes)[0]
        return holder

    def add(self, other: Operand) -> TensorHolder:
        return self._apply("Add", self, other)

    def sub(self, other: Operand) -> TensorHolder:
        return self._apply("Sub", self, other)

    def mul(self, other: Operand) -> TensorHolder:
        return self._apply("Mul", self, other)

    def div(self, other: Operand) -> TensorHolder:
        return self._apply("Div", self, other)

    __add__ = __radd__ = add
    __mul__ = __rmul__ = mul
    __sub__ = sub
    __truediv__ = div

    def __rsub__(self, other: Operand) -> TensorHolder:
        return self._apply("Sub", other, self)

    def __rtruediv__(self, other: Operand) -> TensorHolder:
        return self._apply("Div", other, self)

    def __matmul__(self, other: Operand) -> TensorHolder:
        return self._apply("BatchMatMul", self, other)

    def __rmatmul__(self, other: Operand) -> TensorHolder:
        return self._apply("BatchMatMul", other, self)

    def __pow__(self, other: Operand) -> TensorHolder:
        return self._apply("Pow", self, other)

    def __rpow__(self, other: Operand) -> TensorHolder:
        return self._apply("Pow", other, self)

    def __neg__(self) -> TensorHolder:
        return self._apply("Neg", self)

    def __abs__(self) -> TensorHolder:
        return self._apply("Abs", self)

    def __lt__(self, other: Operand) -> TensorHolder:
        return self._apply("Less", self, other)

    def __le__(self, other: Operand) -> TensorHolder:
        return self._apply("LessEqual", self, other)

    def __gt__(self, other: Operand) -> TensorHolder:
        return self._apply("Greater", self, other)

    def __ge__(self, other: Operand) -> TensorHolder:
        return self._apply("GreaterEqual", self, other)

    def __bool__(self) -> bool:
        # `if x > 0:` and `0 < x < 1` would otherwise build a wrong graph in silence.
        if self.node.type in _COMPARISONS:
            raise TypeError("a comparison of holders has no value until the graph runs")
        return True

    def __iter__(self) -> NoReturn:
        raise TypeError("a TensorHolder cannot be iterated: use Unpack or Split")

    def __getitem__(self, key: Any) -> TensorHolder:
        """NumPy's basic indexing, or one tensor of indices into the first axis."""
        if isinstance(key, TensorHolder | list) or (is_array(key) and not np.isscalar(key)):
            if not isinstance(key, TensorHolder) and array_of(key).dtype == bool:
                raise TypeError("a holder cannot be indexed by a mask")
            return self._apply("GatherV2", self, key, 0, negative_index_support=True)
        masks = dict.fromkeys(("begin", "end", "ellipsis", "new_axis", "shrink_axis"), 0)
        bounds: dict[str, list[int]] = {"begin": [], "end": [], "strides": []}
        for entry, item in enumerate(key if isinstance(key, tuple) else (key,)):
            if isinstance(item, slice):
                given = [item.start, item.stop, item.step]
                marks = [name for name, x in zip(masks, given[:2], strict=False) if x is None]
            elif item is None or item is Ellipsis:
                given, marks = [None] * 3, ["new_axis" if item is None else "ellipsis"]
            else:
                given, marks = [item, None, None], ["shrink_axis"]
            for values, value, default in zip(bounds.values(), given, (0, 0, 1), strict=True):
                values.append(default if value is None else expect_integer(value, "an index"))
            for mark in marks:
                masks[mark] |= 1 << entry
        attributes = {f"{name}_mask": mask for name, mask in masks.items()}
        return self._apply("StridedSliceD", self, **bounds, **attributes)
