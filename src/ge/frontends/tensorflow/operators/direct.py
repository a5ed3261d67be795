"""Operators that GE has with the same inputs, and at most other names."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any

from ge.frontends.nodes import reading_as
from ge.frontends.tensorflow.converters import CONVERTERS, Converter, Site
from ge.frontends.tensorflow.values import Holder
from ge.graph import DataType, Format
from ge.graph.prototype import Arity
from ge.ops import DEFINITIONS

REQUIRED, NHWC = inspect.Parameter.empty, Format.FORMAT_NHWC
COMPARISONS = """Equal NotEqual Greater GreaterEqual Less LessEqual IsFinite IsInf IsNan LogicalAnd
    LogicalNot LogicalOr""".split()  # noqa: SIM905

_SAME = """Abs Acos Acosh Add AddV2 Asin Asinh Atan Atan2 Atanh BitwiseAnd BitwiseOr
    BitwiseXor BroadcastTo Ceil ClipByValue Cos Cosh Digamma Div Elu Erf Erfc Exp ExpandDims Expm1
    Floor FloorDiv FloorMod Invert Lgamma Log Log1p Maximum Minimum Mod Mul Neg OnesLike Pad PadV2
    Pow Range Rank RealDiv Reciprocal Relu Relu6 Reshape ReverseV2 Round Rsqrt Select SelectV2 Selu
    Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Square SquaredDifference Sub
    Tan Tanh Tile Transpose TruncateDiv UnsortedSegmentSum Where ZerosLike AddN"""
_RENAMED = {
    "Inv": "Reciprocal",
    "LogSoftmax": "LogSoftmaxV2",
    "MatrixDeterminant": "Det",
    "Rint": "Round",
    "Softmax": "SoftmaxV2",
    "TruncateMod": "Mod",
}


def _direct(
    name: str,
    ours: str = "",
    renamed: Mapping[str, str] | None = None,
    outputs: str = "",
    hints: str = "",
    layout: Format | None = None,
    **defaults: Any,
) -> None:
    """`defaults` has TensorFlow's attributes, and `renamed` our names for them."""
    prototype, names = DEFINITIONS[ours or name].prototype, renamed or {}
    slots = [slot for slot in prototype.inputs if slot.arity is not Arity.OPTIONAL]
    is_variadic = slots[0].arity is Arity.DYNAMIC

    def convert(*inputs: Holder, site: Site, **attributes: Any) -> list[Holder]:
        values = {names.get(key, key): x for key, x in (defaults | attributes).items()}
        results = site.builder.apply(prototype.name, [inputs] if is_variadic else inputs, values)
        flat = [x for group in results for x in (group if isinstance(group, list) else [group])]
        return flat if layout is None else [reading_as(layout, x) for x in flat]

    make = inspect.Parameter
    kind = make.VAR_POSITIONAL if is_variadic else make.POSITIONAL_ONLY
    parameters = [make(f"input_{n}", kind, annotation=Holder) for n in range(len(slots))]
    for key, default in {"site": REQUIRED, **defaults}.items():
        parameters.append(make(key, make.KEYWORD_ONLY, default=default, annotation=object))
    signature = inspect.Signature(parameters)
    CONVERTERS[name] = Converter(convert, signature, outputs.split(), hints.split())


for _name in _SAME.split():
    _direct(_name)
for _name in COMPARISONS:
    # Shapes that do not broadcast are an error here, even where TensorFlow would give a scalar.
    _direct(_name, hints="incompatible_shape_error")
for _name, _ours in _RENAMED.items():
    _direct(_name, _ours)
for _name in ("All", "Any", "Max", "Mean", "Min", "Prod", "Sum"):
    _direct(_name, f"Reduce{_name}", keep_dims=False)
for _name in ("BatchMatMul", "BatchMatMulV2"):
    _sides = {"adj_x": "adj_x1", "adj_y": "adj_x2"}
    _direct(_name, renamed=_sides, hints="grad_x grad_y", adj_x=False, adj_y=False)
for _name in ("Cumprod", "Cumsum"):
    _direct(_name, exclusive=False, reverse=False)
for _name in ("DepthToSpace", "SpaceToDepth"):
    _direct(_name, block_size=REQUIRED, data_format="NHWC")
for _name in ("ResizeBilinear", "ResizeNearestNeighbor"):
    _direct(_name, f"{_name}V2", layout=NHWC, align_corners=False, half_pixel_centers=False)
for _name in ("BatchToSpaceND", "SpaceToBatchND"):
    _direct(_name, layout=NHWC)
for _name in ("Shape", "Size"):
    _direct(_name, renamed={"out_type": "dtype"}, out_type=DataType.DT_INT32)
_direct("ArgMax", "ArgMaxV2", {"output_type": "dtype"}, output_type=DataType.DT_INT64)
_direct("ArgMin", "ArgMin", {"output_type": "dtype"}, output_type=DataType.DT_INT64)
_direct("AvgPool", ksize=REQUIRED, strides=REQUIRED, padding=REQUIRED, data_format="NHWC")
_direct("BiasAdd", data_format="NHWC")
_direct("Einsum", equation=REQUIRED)
_direct("Fill", hints="index_type")
_direct("Gather", hints="validate_indices")
_direct("GatherV2", batch_dims=0)
_direct("LeakyRelu", renamed={"alpha": "negative_slope"}, alpha=0.2)
_direct("LRN", layout=NHWC, depth_radius=5, bias=1.0, alpha=1.0, beta=0.5)
_direct(
    "MatMul",
    "MatMulV2",
    renamed={"transpose_a": "transpose_x1", "transpose_b": "transpose_x2"},
    hints="grad_a grad_b",
    transpose_a=False,
    transpose_b=False,
)
_direct("MirrorPad", mode=REQUIRED)
_direct("NonMaxSuppressionV3")
_direct("OneHot", axis=-1)
_direct("Pack", axis=0)
_direct("RandomUniform", dtype=REQUIRED, seed=0, seed2=0)
_direct("ReverseSequence", seq_dim=REQUIRED, batch_dim=0)
_direct("Split", num_split=REQUIRED)
_direct("SplitV", num_split=REQUIRED)
_direct("Squeeze", renamed={"squeeze_dims": "axis"}, squeeze_dims=())
_direct(
    "StridedSlice",
    hints="Index",
    begin_mask=0,
    end_mask=0,
    ellipsis_mask=0,
    new_axis_mask=0,
    shrink_axis_mask=0,
)
_direct("Slice", hints="Index")
_direct(
    "TopKV2",
    renamed={"index_type": "indices_dtype"},
    outputs="values indices",
    sorted=True,
    index_type=DataType.DT_INT32,
)
_direct("Unique", outputs="y idx", out_idx=DataType.DT_INT32)
_direct("Unpack", num=REQUIRED, axis=0)
