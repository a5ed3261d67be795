"""A function for each operator. Made by `make generate`: edit `ge.ops` instead."""

# ruff: noqa
# fmt: off

from __future__ import annotations

import typing as _typing
from collections.abc import Sequence

import numpy as np

from ge.es.graph_builder import GraphBuilder
from ge.es.tensor_holder import TensorHolder
from ge.es.tensor_like import Operand, resolve_builder
from ge.graph import DataType, Graph, Tensor
from ge.graph.types import DataTypeLike

__all__ = [
    "Abs",
    "Acos",
    "Acosh",
    "AdaptiveAvgPool2d",
    "AdaptiveMaxPool2d",
    "AdaptiveMaxPool2dOutput",
    "Add",
    "AddN",
    "AddRmsNorm",
    "AddRmsNormOutput",
    "AddRmsNormCast",
    "AddRmsNormCastOutput",
    "AddV2",
    "Addcdiv",
    "Addcmul",
    "Adds",
    "AdmitItems",
    "AlignFromAxis",
    "ApplyRotaryPosEmb",
    "ApplyRotaryPosEmbOutput",
    "ArgExtreme",
    "ArgExtremeOutput",
    "ArgMaxD",
    "ArgMaxV2",
    "ArgMaxWithValue",
    "ArgMaxWithValueOutput",
    "ArgMin",
    "ArgMinWithValue",
    "ArgMinWithValueOutput",
    "AsStrided",
    "AscGraph",
    "AscendAntiQuant",
    "AscendDequant",
    "AscendQuant",
    "AscendQuantV2",
    "Asin",
    "Asinh",
    "Assign",
    "AssignAdd",
    "AssignSub",
    "Atan",
    "Atan2",
    "Atanh",
    "Attention",
    "AttentionOutput",
    "AveragePooling",
    "AvgPool",
    "AvgPool3D",
    "AvgPoolV2",
    "Axpy",
    "AxpyV2",
    "BNInfer",
    "BNInference",
    "BNTrainingReduce",
    "BNTrainingReduceOutput",
    "BNTrainingUpdate",
    "BNTrainingUpdateOutput",
    "BatchGatherNd",
    "BatchMatMul",
    "BatchMatMulV2",
    "BatchNorm",
    "BatchNormOutput",
    "BatchNormTraining",
    "BatchNormTrainingOutput",
    "BatchNormV3",
    "BatchNormV3Output",
    "BatchToSpaceND",
    "BiasAdd",
    "BitCast",
    "BitShift",
    "Bitcast",
    "BitwiseAnd",
    "BitwiseNot",
    "BitwiseOr",
    "BitwiseXor",
    "BlankRows",
    "BroadcastTo",
    "Case",
    "Cast",
    "CastLike",
    "CastWithRounding",
    "Ceil",
    "CeluV2",
    "Check",
    "CheckIndices",
    "Chunk",
    "ClampedSlice",
    "ClipByValue",
    "ClipByValueV2",
    "ColumnsToImage",
    "CommonGRU",
    "CommonGRUOutput",
    "CommonLSTM",
    "CommonLSTMOutput",
    "CommonRNN",
    "CommonRNNOutput",
    "Concat",
    "ConcatD",
    "ConcatV2",
    "ConcatV2D",
    "Const",
    "Constant",
    "Conv2D",
    "Conv2DBackpropInput",
    "Conv2DBackpropInputD",
    "Conv2DTranspose",
    "Conv2DTransposeD",
    "Conv2DV2",
    "Conv3D",
    "Conv3DTranspose",
    "ConvInteger",
    "Convolution",
    "Cos",
    "Cosh",
    "CountNgrams",
    "CountValues",
    "CoupleProbabilities",
    "Cumprod",
    "Cumsum",
    "DFT",
    "DeformableConvolution",
    "DepthToSpace",
    "DepthwiseConv2D",
    "Dequantize",
    "DequantizeCodebook",
    "DequantizeExperts",
    "DequantizeLinear",
    "DequantizePacked",
    "Det",
    "Digamma",
    "Div",
    "Dropout",
    "DynamicAipp",
    "DynamicGRUV2",
    "DynamicGRUV2Output",
    "DynamicQuant",
    "DynamicQuantOutput",
    "DynamicQuantizeLinear",
    "DynamicQuantizeLinearOutput",
    "DynamicRNN",
    "DynamicRNNOutput",
    "Einsum",
    "Elu",
    "Empty",
    "EnsureShape",
    "Equal",
    "EraseItem",
    "EraseItemOutput",
    "Erf",
    "Erfc",
    "Erfcx",
    "Erfinv",
    "Exp",
    "Exp2",
    "Expand",
    "ExpandDims",
    "Expm1",
    "EyeLike",
    "FastGelu",
    "FileConstant",
    "Fill",
    "FindKeys",
    "FiniteLimit",
    "FittedConvolution",
    "FittedTransposedConvolution",
    "FlashAttentionScore",
    "FlashAttentionScoreOutput",
    "Flatten",
    "FlattenV2",
    "Floor",
    "FloorDiv",
    "FloorMod",
    "For",
    "FormatNumbers",
    "FusedInferAttentionScore",
    "FusedInferAttentionScoreOutput",
    "GEMM",
    "GLU",
    "Gather",
    "GatherBlockQuantized",
    "GatherElements",
    "GatherNd",
    "GatherV2",
    "GatherV2D",
    "GeGluV2",
    "GeGluV2Output",
    "Gelu",
    "GeluV2",
    "GlobalAveragePool",
    "Greater",
    "GreaterEqual",
    "GridSampler",
    "GridSampler2D",
    "GridSampler3D",
    "GroupNorm",
    "GroupNormOutput",
    "GroupNormSilu",
    "GroupNormSiluOutput",
    "GroupNormV2",
    "GroupNormV2Output",
    "GroupQueryAttention",
    "GroupQueryAttentionOutput",
    "GroupedMatmul",
    "GroupedMatmulFinalizeRouting",
    "HardMax",
    "HardSigmoid",
    "HardSwish",
    "Hardmax",
    "HcomAllGather",
    "HcomAllReduce",
    "HcomAllToAll",
    "HcomAllToAllV",
    "HcomBroadcast",
    "HcomReceive",
    "HcomReduce",
    "HcomReduceScatter",
    "HcomSend",
    "Hypot",
    "Identity",
    "IdentityN",
    "If",
    "IfWithSequences",
    "IncreFlashAttention",
    "IndexByTensor",
    "InplaceIndexAdd",
    "InsertItem",
    "InsertItemOutput",
    "InstanceNorm",
    "InstanceNormOutput",
    "Inverse",
    "Invert",
    "IsFinite",
    "IsInf",
    "IsNan",
    "ItemAt",
    "JoinItems",
    "JoinText",
    "LRN",
    "LayerNorm",
    "LayerNormOutput",
    "LayerNormV3",
    "LayerNormV3Output",
    "LayerNormV4",
    "LayerNormV4Output",
    "LeakyRelu",
    "LeftShift",
    "Lerp",
    "Less",
    "LessEqual",
    "Lgamma",
    "LinSpace",
    "ListLimits",
    "LocalResponseNorm",
    "Log",
    "Log10",
    "Log1p",
    "Log2",
    "LogSigmoid",
    "LogSoftmaxV2",
    "LogicalAnd",
    "LogicalNot",
    "LogicalOr",
    "Loop",
    "LpNormV2",
    "LpPooling",
    "MaskedFill",
    "MatMul",
    "MatMulInteger",
    "MatMulNBits",
    "MatMulV2",
    "MatMulV3",
    "MatchText",
    "MaxPool",
    "MaxPool3D",
    "MaxPoolV3",
    "MaxPoolWithArgmaxV1",
    "MaxPoolWithArgmaxV1Output",
    "MaxPoolWithArgmaxV3",
    "MaxPoolWithArgmaxV3Output",
    "MaxPooling",
    "MaxPoolingOutput",
    "MaxUnpool",
    "Maximum",
    "MelWeightMatrix",
    "Minimum",
    "MirrorPad",
    "Mish",
    "MixtureOfExperts",
    "Mod",
    "MoeComputeExpertTokens",
    "MoeFinalizeRouting",
    "MoeFinalizeRoutingV2",
    "MoeGatingTopK",
    "MoeGatingTopKOutput",
    "MoeGatingTopKSoftmax",
    "MoeGatingTopKSoftmaxOutput",
    "MoeInitRouting",
    "MoeInitRoutingOutput",
    "MoveAxis",
    "Mul",
    "Muls",
    "MultiHeadAttention",
    "MultiHeadAttentionOutput",
    "Multinomial",
    "NanToNum",
    "Neg",
    "NoOp",
    "NonMaxSuppressionV3",
    "NonMaxSuppressionV6",
    "NonZero",
    "NormaliseText",
    "NotEqual",
    "OneHot",
    "OnesLike",
    "PRelu",
    "Pack",
    "PackCodes",
    "Pad",
    "PadAxes",
    "PadD",
    "PadV2",
    "PadV3",
    "ParseNumbers",
    "PartitionedCall",
    "Permute",
    "Pow",
    "PromptFlashAttention",
    "QLinearMatMul",
    "QuantBatchMatmulV3",
    "Quantize",
    "QuantizeLinear",
    "ROIAlign",
    "RandomDropout",
    "RandomDropoutOutput",
    "RandomLike",
    "RandomUniform",
    "Range",
    "Rank",
    "ReadRows",
    "RealDiv",
    "Reciprocal",
    "ReduceAll",
    "ReduceAny",
    "ReduceLogSumExp",
    "ReduceMax",
    "ReduceMaxD",
    "ReduceMean",
    "ReduceMeanD",
    "ReduceMeanWithCast",
    "ReduceMin",
    "ReduceProd",
    "ReduceProdD",
    "ReduceStdV2",
    "ReduceStdV2Output",
    "ReduceStdWithMean",
    "ReduceSum",
    "ReduceSumD",
    "RegionAlign",
    "RegionMaxPool",
    "Relu",
    "Relu6",
    "RequantizeChannels",
    "Reshape",
    "ReshapeCopyingZeros",
    "Resize",
    "ResizeAxes",
    "ResizeBilinearV2",
    "ResizeNearestNeighborV2",
    "ReverseAxes",
    "ReverseSequence",
    "ReverseV2",
    "RightShift",
    "RmsNorm",
    "RmsNormOutput",
    "RmsNormFromAxis",
    "RmsNormFromAxisOutput",
    "RotaryEmbedding",
    "RotaryEmbeddingFromTables",
    "RotaryMul",
    "RotaryPositionEmbedding",
    "Round",
    "RoundBlocks",
    "RoundToBytes",
    "Rsqrt",
    "STFT",
    "Scan",
    "Scatter",
    "ScatterElements",
    "ScatterNd",
    "ScatterNdUpdate",
    "ScatterSlices",
    "ScatterUpdate",
    "SearchSorted",
    "Select",
    "SelectSlices",
    "SelectV2",
    "Selu",
    "Shape",
    "ShapeN",
    "ShortTimeDFT",
    "Shrink",
    "Sigmoid",
    "Sign",
    "Sin",
    "Sinh",
    "Size",
    "Slice",
    "SliceD",
    "SoftmaxFromAxis",
    "SoftmaxV2",
    "Softplus",
    "Softsign",
    "Sort",
    "SortOutput",
    "SpaceToBatchND",
    "SpaceToDepth",
    "SpaceToDepthV2",
    "Split",
    "SplitD",
    "SplitIntoItems",
    "SplitIntoItemsOutput",
    "SplitText",
    "SplitTextOutput",
    "SplitV",
    "SplitVD",
    "Sqrt",
    "Square",
    "SquaredDifference",
    "Squeeze",
    "SqueezeV3",
    "StackRows",
    "StatelessIf",
    "StatelessWhile",
    "StaticAipp",
    "StopGradient",
    "StridedSlice",
    "StridedSliceD",
    "StridedSliceV2",
    "StridedView",
    "Sub",
    "SwiGlu",
    "Swish",
    "Tan",
    "Tanh",
    "TensorMove",
    "TensorScatterUpdate",
    "ThresholdV2",
    "ThresholdedRelu",
    "Tile",
    "TileD",
    "TokeniseText",
    "TopK",
    "TopKOutput",
    "TopKV2",
    "TopKV2Output",
    "TransData",
    "Transpose",
    "TransposeD",
    "TransposedConvolution",
    "Tril",
    "Trilu",
    "Triu",
    "TruncateDiv",
    "Unfold",
    "Unique",
    "UniqueOutput",
    "UniqueSlices",
    "UniqueSlicesOutput",
    "Unpack",
    "UnpackCodes",
    "UnsortedSegmentSum",
    "Unsqueeze",
    "UnsqueezeV3",
    "UpdateCache",
    "ViewCopy",
    "WalkTrees",
    "WeightQuantBatchMatmulV2",
    "Where",
    "While",
    "WriteRows",
    "ZerosLike",
]


def Abs(x: TensorHolder) -> TensorHolder:
    """The absolute value."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Abs", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def Acos(x: TensorHolder) -> TensorHolder:
    """The arccosine, from 0 to pi."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Acos", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def Acosh(x: TensorHolder) -> TensorHolder:
    """The inverse hyperbolic cosine."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Acosh", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def AdaptiveAvgPool2d(
    x: TensorHolder,
    *,
    output_size: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
) -> TensorHolder:
    """The means of `output_size` windows that cover the image, as in PyTorch.

    `x` is NCHW unless it has a format. It may lack the axis N.
    """
    _attributes = {"output_size": output_size}
    _builder = resolve_builder(x)
    _results = _builder.apply("AdaptiveAvgPool2d", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


class AdaptiveMaxPool2dOutput(_typing.NamedTuple):
    y: TensorHolder
    argmax: TensorHolder


def AdaptiveMaxPool2d(
    x: TensorHolder,
    *,
    output_size: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
) -> AdaptiveMaxPool2dOutput:
    """The maxima of AdaptiveAvgPool2d's windows, and their `row * width + column` as int64."""
    _attributes = {"output_size": output_size}
    _builder = resolve_builder(x)
    _results = _builder.apply("AdaptiveMaxPool2d", [x], _attributes)
    return AdaptiveMaxPool2dOutput(*_results)


def Add(x1: Operand, x2: Operand) -> TensorHolder:
    """`x1 + x2`."""
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("Add", [x1, x2], {})
    return _typing.cast(TensorHolder, _results[0])


def AddN(x: Sequence[Operand], *, N: int | None = None) -> TensorHolder:
    """The sum of a list of tensors."""
    _attributes = {"N": N}
    _builder = resolve_builder(x)
    _results = _builder.apply("AddN", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


class AddRmsNormOutput(_typing.NamedTuple):
    y: TensorHolder
    rstd: TensorHolder
    x: TensorHolder


def AddRmsNorm(
    x1: Operand,
    x2: Operand,
    gamma: Operand,
    *,
    epsilon: float = 1e-06,
) -> AddRmsNormOutput:
    """RmsNorm of `x = x1 + x2`, and that sum."""
    _attributes = {"epsilon": epsilon}
    _builder = resolve_builder(x1, x2, gamma)
    _results = _builder.apply("AddRmsNorm", [x1, x2, gamma], _attributes)
    return AddRmsNormOutput(*_results)


class AddRmsNormCastOutput(_typing.NamedTuple):
    y1: TensorHolder
    y2: TensorHolder
    rstd: TensorHolder
    x: TensorHolder


def AddRmsNormCast(
    x1: Operand,
    x2: Operand,
    gamma: Operand,
    *,
    epsilon: float = 1e-06,
) -> AddRmsNormCastOutput:
    """AddRmsNorm whose result comes twice: as float32, and in the operands' type."""
    _attributes = {"epsilon": epsilon}
    _builder = resolve_builder(x1, x2, gamma)
    _results = _builder.apply("AddRmsNormCast", [x1, x2, gamma], _attributes)
    return AddRmsNormCastOutput(*_results)


def AddV2(x1: Operand, x2: Operand) -> TensorHolder:
    """`x1 + x2`, under TensorFlow's newer name."""
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("AddV2", [x1, x2], {})
    return _typing.cast(TensorHolder, _results[0])


def Addcdiv(input_data: Operand, x1: Operand, x2: Operand, value: Operand) -> TensorHolder:
    """`input_data + value * x1 / x2`."""
    _builder = resolve_builder(input_data, x1, x2, value)
    _results = _builder.apply("Addcdiv", [input_data, x1, x2, value], {})
    return _typing.cast(TensorHolder, _results[0])


def Addcmul(input_data: Operand, x1: Operand, x2: Operand, value: Operand) -> TensorHolder:
    """`input_data + value * x1 * x2`."""
    _builder = resolve_builder(input_data, x1, x2, value)
    _results = _builder.apply("Addcmul", [input_data, x1, x2, value], {})
    return _typing.cast(TensorHolder, _results[0])


def Adds(x: TensorHolder, *, value: float) -> TensorHolder:
    """`x + value`, in the type of `x`."""
    _attributes = {"value": value}
    _builder = resolve_builder(x)
    _results = _builder.apply("Adds", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def AdmitItems(
    length: Operand,
    limits: Operand,
    indices: Operand,
    items: Operand,
    *,
    is_push: bool = False,
) -> TensorHolder:
    """`length`, if the `items` for `indices` fit `limits`. A push must fit the greatest length.

    This operator is not part of GE.
    """
    _attributes = {"is_push": is_push}
    _builder = resolve_builder(length, limits, indices, items)
    _results = _builder.apply("AdmitItems", [length, limits, indices, items], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def AlignFromAxis(x: Operand, other: Operand, *, axis: int) -> TensorHolder:
    """Appends axes of size 1 to `x`, so that it broadcasts against `other` from `axis` on.

    This operator is not part of GE.
    """
    _attributes = {"axis": axis}
    _builder = resolve_builder(x, other)
    _results = _builder.apply("AlignFromAxis", [x, other], _attributes)
    return _typing.cast(TensorHolder, _results[0])


class ApplyRotaryPosEmbOutput(_typing.NamedTuple):
    ref_query: TensorHolder
    ref_key: TensorHolder


def ApplyRotaryPosEmb(
    query: Operand,
    key: Operand,
    cos: Operand,
    sin: Operand,
    *,
    layout: int = 1,
    rotary_mode: str = 'half',
) -> ApplyRotaryPosEmbOutput:
    """RotaryPositionEmbedding of `query` and `key`, for "half", "interleave" or "quarter".

    `cos` and `sin` have the same `layout` as the other two, with one head.
    """
    _attributes = {"layout": layout, "rotary_mode": rotary_mode}
    _builder = resolve_builder(query, key, cos, sin)
    _results = _builder.apply("ApplyRotaryPosEmb", [query, key, cos, sin], _attributes)
    return ApplyRotaryPosEmbOutput(*_results)


class ArgExtremeOutput(_typing.NamedTuple):
    indices: TensorHolder
    values: TensorHolder


def ArgExtreme(
    x: TensorHolder,
    *,
    axis: int,
    smallest: bool = False,
    last: bool = False,
    keep_dims: bool = False,
    dtype: DataTypeLike = DataType.DT_INT64,
) -> ArgExtremeOutput:
    """The first or `last` index of the largest or `smallest` element, and that element.

    This operator is not part of GE.
    """
    _attributes = {
        "axis": axis,
        "smallest": smallest,
        "last": last,
        "keep_dims": keep_dims,
        "dtype": dtype,
    }
    _builder = resolve_builder(x)
    _results = _builder.apply("ArgExtreme", [x], _attributes)
    return ArgExtremeOutput(*_results)


def ArgMaxD(
    x: TensorHolder,
    *,
    dimension: int,
    dtype: DataTypeLike = DataType.DT_INT64,
) -> TensorHolder:
    """ArgMaxV2 with its axis as an attribute."""
    _attributes = {"dimension": dimension, "dtype": dtype}
    _builder = resolve_builder(x)
    _results = _builder.apply("ArgMaxD", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ArgMaxV2(
    x: Operand,
    dimension: Operand,
    *,
    dtype: DataTypeLike = DataType.DT_INT64,
) -> TensorHolder:
    """The first index of the largest element along `dimension`, or of a NaN."""
    _attributes = {"dtype": dtype}
    _builder = resolve_builder(x, dimension)
    _results = _builder.apply("ArgMaxV2", [x, dimension], _attributes)
    return _typing.cast(TensorHolder, _results[0])


class ArgMaxWithValueOutput(_typing.NamedTuple):
    indice: TensorHolder
    values: TensorHolder


def ArgMaxWithValue(
    x: TensorHolder,
    *,
    dimension: int,
    keep_dims: bool = False,
    indice_dtype: DataTypeLike = DataType.DT_INT32,
) -> ArgMaxWithValueOutput:
    """ArgMaxV2, and the element that it finds."""
    _attributes = {"dimension": dimension, "keep_dims": keep_dims, "indice_dtype": indice_dtype}
    _builder = resolve_builder(x)
    _results = _builder.apply("ArgMaxWithValue", [x], _attributes)
    return ArgMaxWithValueOutput(*_results)


def ArgMin(
    x: Operand,
    dimension: Operand,
    *,
    dtype: DataTypeLike = DataType.DT_INT64,
) -> TensorHolder:
    """The first index of the smallest element along `dimension`, or of a NaN."""
    _attributes = {"dtype": dtype}
    _builder = resolve_builder(x, dimension)
    _results = _builder.apply("ArgMin", [x, dimension], _attributes)
    return _typing.cast(TensorHolder, _results[0])


class ArgMinWithValueOutput(_typing.NamedTuple):
    indice: TensorHolder
    values: TensorHolder


def ArgMinWithValue(
    x: TensorHolder,
    *,
    dimension: int,
    keep_dims: bool = False,
) -> ArgMinWithValueOutput:
    """ArgMin as int32, and the element that it finds."""
    _attributes = {"dimension": dimension, "keep_dims": keep_dims}
    _builder = resolve_builder(x)
    _results = _builder.apply("ArgMinWithValue", [x], _attributes)
    return ArgMinWithValueOutput(*_results)


def AsStrided(x: Operand, size: Operand, stride: Operand, storage_offset: Operand) -> TensorHolder:
    """PyTorch's `as_strided` of the elements of `x` in row-major order."""
    _builder = resolve_builder(x, size, stride, storage_offset)
    _results = _builder.apply("AsStrided", [x, size, stride, storage_offset], {})
    return _typing.cast(TensorHolder, _results[0])


def AscGraph(x: Sequence[Operand], y_num: int, *, ascgraph: str) -> list[TensorHolder]:
    """The outputs of the ASCIR kernel in `ascgraph`. Input i feeds its Data of index i.

    This operator is not part of GE.
    """
    _attributes = {"ascgraph": ascgraph}
    _builder = resolve_builder(x)
    _results = _builder.apply("AscGraph", [x], _attributes, [y_num])
    return _typing.cast(list[TensorHolder], _results[0])


def AscendAntiQuant(
    x: TensorHolder,
    *,
    scale: float,
    offset: float,
    dtype: int | DataTypeLike = 0,
    sqrt_mode: bool = False,
) -> TensorHolder:
    """`(x + offset) * scale` as the `DataType` `dtype`. `sqrt_mode` applies the scale twice."""
    _attributes = {"scale": scale, "offset": offset, "dtype": dtype, "sqrt_mode": sqrt_mode}
    _builder = resolve_builder(x)
    _results = _builder.apply("AscendAntiQuant", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def AscendDequant(
    x: Operand,
    deq_scale: Operand,
    *,
    sqrt_mode: bool = False,
    relu_flag: bool = False,
    dtype: int | DataTypeLike = 0,
) -> TensorHolder:
    """`x * deq_scale`, then Relu if asked. `sqrt_mode` applies the scale twice.

    There is one scale, or one for each channel: axis 1 if the format of `x` starts with NC, else
    the last axis. Scales that are encoded in a uint64 are refused.
    """
    _attributes = {"sqrt_mode": sqrt_mode, "relu_flag": relu_flag, "dtype": dtype}
    _builder = resolve_builder(x, deq_scale)
    _results = _builder.apply("AscendDequant", [x, deq_scale], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def AscendQuant(
    x: TensorHolder,
    *,
    scale: float,
    offset: float,
    sqrt_mode: bool = False,
    round_mode: str = 'Round',
    dst_type: int | DataTypeLike = 2,
) -> TensorHolder:
    """`x * scale + offset`, rounded and saturated. `sqrt_mode` applies the scale twice.

    `round_mode` is Round (ties to even), Floor, Ceil or Trunc. A small float takes only the first.
    """
    _attributes = {
        "scale": scale,
        "offset": offset,
        "sqrt_mode": sqrt_mode,
        "round_mode": round_mode,
        "dst_type": dst_type,
    }
    _builder = resolve_builder(x)
    _results = _builder.apply("AscendQuant", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def AscendQuantV2(
    x: Operand,
    scale: Operand,
    offset: Operand | None = None,
    *,
    sqrt_mode: bool = False,
    round_mode: str = 'round',
    dst_type: int | DataTypeLike = 2,
    axis: int = -1,
) -> TensorHolder:
    """AscendQuant with one scale and offset, or one for each index of `axis`.

    `round_mode` is round, floor, ceil or trunc.
    """
    _attributes = {
        "sqrt_mode": sqrt_mode,
        "round_mode": round_mode,
        "dst_type": dst_type,
        "axis": axis,
    }
    _builder = resolve_builder(x, scale, offset)
    _results = _builder.apply("AscendQuantV2", [x, scale, offset], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Asin(x: TensorHolder) -> TensorHolder:
    """The arcsine, from -pi/2 to pi/2."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Asin", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def Asinh(x: TensorHolder) -> TensorHolder:
    """The inverse hyperbolic sine."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Asinh", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def Assign(
    ref: Operand,
    value: Operand,
    *,
    validate_shape: bool = True,
    use_locking: bool = False,
) -> TensorHolder:
    """Sets the variable to `value`, whose shape may differ only without `validate_shape`."""
    _attributes = {"validate_shape": validate_shape, "use_locking": use_locking}
    _builder = resolve_builder(ref, value)
    _results = _builder.apply("Assign", [ref, value], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def AssignAdd(ref: Operand, value: Operand, *, use_locking: bool = False) -> TensorHolder:
    """Adds `value`, which broadcasts, to the variable."""
    _attributes = {"use_locking": use_locking}
    _builder = resolve_builder(ref, value)
    _results = _builder.apply("AssignAdd", [ref, value], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def AssignSub(var: Operand, value: Operand, *, use_locking: bool = False) -> TensorHolder:
    """Subtracts `value`, which broadcasts, from the variable."""
    _attributes = {"use_locking": use_locking}
    _builder = resolve_builder(var, value)
    _results = _builder.apply("AssignSub", [var, value], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Atan(x: TensorHolder) -> TensorHolder:
    """The arctangent, from -pi/2 to pi/2."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Atan", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def Atan2(x1: Operand, x2: Operand) -> TensorHolder:
    """The angle of the point (`x2`, `x1`), from -pi to pi."""
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("Atan2", [x1, x2], {})
    return _typing.cast(TensorHolder, _results[0])


def Atanh(x: TensorHolder) -> TensorHolder:
    """The inverse hyperbolic tangent."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Atanh", [x], {})
    return _typing.cast(TensorHolder, _results[0])


class AttentionOutput(_typing.NamedTuple):
    y: TensorHolder
    present_key: TensorHolder
    present_value: TensorHolder
    scores: TensorHolder


def Attention(
    query: Operand,
    key: Operand,
    value: Operand,
    mask: Operand | None = None,
    past_key: Operand | None = None,
    past_value: Operand | None = None,
    key_lengths: Operand | None = None,
    scale: Operand | None = None,
    *,
    query_heads: int = 0,
    key_heads: int = 0,
    before: int = -1,
    after: int = -1,
    softcap: float = 0.0,
    pads_mask: bool = False,
    scores_stage: int = 0,
) -> AttentionOutput:
    """ONNX's attention, in the layout BNSD or, given the numbers of heads, BSH.

    A boolean `mask` is true at the keys that are seen; any other is added to the scores. With
    `pads_mask`, keys beyond its end are hidden. A query sees `before` keys before its own place
    and `after` after it, or all for -1. `scores` are taken after the scale, the soft cap, the
    masks or the softmax, for a `scores_stage` of 0 to 3. `scale` defaults to `1 / sqrt(D)`.

    This operator is not part of GE.
    """
    _attributes = {
        "query_heads": query_heads,
        "key_heads": key_heads,
        "before": before,
        "after": after,
        "softcap": softcap,
        "pads_mask": pads_mask,
        "scores_stage": scores_stage,
    }
    _builder = resolve_builder(query, key, value, mask, past_key, past_value, key_lengths, scale)
    _results = _builder.apply(
        "Attention",
        [query, key, value, mask, past_key, past_value, key_lengths, scale],
        _attributes,
    )
    return AttentionOutput(*_results)


def AveragePooling(
    x: TensorHolder,
    *,
    kernel_shape: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    strides: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    pads: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    dilations: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    auto_pad: str = 'NOTSET',
    ceil_mode: bool = False,
    count_include_pad: bool = False,
) -> TensorHolder:
    """ONNX's AveragePool, with the windows of MaxPooling.

    What `ceil_mode` adds past the padding is not counted, as in PyTorch and onnxruntime. ONNX's
    own reference counts it. For dilated windows, which PyTorch lacks, nothing settles that, so
    they may not hang over the end with `count_include_pad`.

    This operator is not part of GE.
    """
    _attributes = {
        "kernel_shape": kernel_shape,
        "strides": strides,
        "pads": pads,
        "dilations": dilations,
        "auto_pad": auto_pad,
        "ceil_mode": ceil_mode,
        "count_include_pad": count_include_pad,
    }
    _builder = resolve_builder(x)
    _results = _builder.apply("AveragePooling", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def AvgPool(
    x: TensorHolder,
    *,
    ksize: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    strides: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    padding: str,
    data_format: str = 'NHWC',
) -> TensorHolder:
    """The mean of each window, in which padding does not count. `padding` is SAME or VALID."""
    _attributes = {
        "ksize": ksize,
        "strides": strides,
        "padding": padding,
        "data_format": data_format,
    }
    _builder = resolve_builder(x)
    _results = _builder.apply("AvgPool", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def AvgPool3D(
    x: TensorHolder,
    *,
    ksize: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    strides: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    pads: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int = 0,
    data_format: str = 'NDHWC',
) -> TensorHolder:
    """AvgPoolV2 with the windows of MaxPool3D."""
    _attributes = {
        "ksize": ksize,
        "strides": strides,
        "pads": pads,
        "ceil_mode": ceil_mode,
        "count_include_pad": count_include_pad,
        "divisor_override": divisor_override,
        "data_format": data_format,
    }
    _builder = resolve_builder(x)
    _results = _builder.apply("AvgPool3D", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def AvgPoolV2(
    x: TensorHolder,
    *,
    ksize: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    strides: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    padding_mode: str = 'CALCULATED',
    pads: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (0, 0, 0, 0),
    data_format: str = 'NCHW',
    global_pooling: bool = False,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: int = 0,
) -> TensorHolder:
    """The mean of each window of MaxPoolV3. Padding counts unless `exclusive`.

    A `divisor_override` other than 0 replaces the count.
    """
    _attributes = {
        "ksize": ksize,
        "strides": strides,
        "padding_mode": padding_mode,
        "pads": pads,
        "data_format": data_format,
        "global_pooling": global_pooling,
        "ceil_mode": ceil_mode,
        "exclusive": exclusive,
        "divisor_override": divisor_override,
    }
    _builder = resolve_builder(x)
    _results = _builder.apply("AvgPoolV2", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Axpy(x1: Operand, x2: Operand, *, alpha: float) -> TensorHolder:
    """`x1 + alpha * x2`."""
    _attributes = {"alpha": alpha}
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("Axpy", [x1, x2], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def AxpyV2(x1: Operand, x2: Operand, alpha: Operand) -> TensorHolder:
    """Axpy with `alpha` as an input."""
    _builder = resolve_builder(x1, x2, alpha)
    _results = _builder.apply("AxpyV2", [x1, x2, alpha], {})
    return _typing.cast(TensorHolder, _results[0])


def BNInfer(
    x: Operand,
    scale: Operand,
    offset: Operand,
    mean: Operand,
    variance: Operand,
    *,
    epsilon: float,
) -> TensorHolder:
    """`(x - mean) / sqrt(variance + epsilon) * scale + offset`.

    The channels are axis 1, unless the format of `x` ends with C.
    """
    _attributes = {"epsilon": epsilon}
    _builder = resolve_builder(x, scale, offset, mean, variance)
    _results = _builder.apply("BNInfer", [x, scale, offset, mean, variance], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def BNInference(
    x: Operand,
    mean: Operand,
    variance: Operand,
    momentum: Operand,
    scale: Operand | None = None,
    offset: Operand | None = None,
    *,
    epsilon: float = 1e-05,
    use_global_stats: bool = True,
    mode: int = 1,
) -> TensorHolder:
    """Caffe's batch norm: `mean` and `variance` are divided by `momentum`, or are 0 if it is.

    Without `use_global_stats` it uses the batch's own. Without a format, channels are axis 1.
    """
    _attributes = {"epsilon": epsilon, "use_global_stats": use_global_stats, "mode": mode}
    _builder = resolve_builder(x, mean, variance, momentum, scale, offset)
    _results = _builder.apply(
        "BNInference",
        [x, mean, variance, momentum, scale, offset],
        _attributes,
    )
    return _typing.cast(TensorHolder, _results[0])


class BNTrainingReduceOutput(_typing.NamedTuple):
    sum: TensorHolder
    square_sum: TensorHolder


def BNTrainingReduce(x: TensorHolder) -> BNTrainingReduceOutput:
    """The sum and the sum of squares of each channel, in float32 at least."""
    _builder = resolve_builder(x)
    _results = _builder.apply("BNTrainingReduce", [x], {})
    return BNTrainingReduceOutput(*_results)


class BNTrainingUpdateOutput(_typing.NamedTuple):
    y: TensorHolder
    ref_mean: TensorHolder
    ref_variance: TensorHolder
    batch_mean: TensorHolder
    batch_variance: TensorHolder


def BNTrainingUpdate(
    x: Operand,
    sum: Operand,
    square_sum: Operand,
    scale: Operand,
    offset: Operand,
    mean: Operand,
    variance: Operand,
    *,
    factor: float,
    epsilon: float,
) -> BNTrainingUpdateOutput:
    """BNInfer by the statistics that BNTrainingReduce's sums give.

    `mean` and `variance`, which may be variables, move toward those by `factor`. As in PyTorch,
    `variance` takes the unbiased one.
    """
    _attributes = {"factor": factor, "epsilon": epsilon}
    _builder = resolve_builder(x, sum, square_sum, scale, offset, mean, variance)
    _results = _builder.apply(
        "BNTrainingUpdate",
        [x, sum, square_sum, scale, offset, mean, variance],
        _attributes,
    )
    return BNTrainingUpdateOutput(*_results)


def BatchGatherNd(
    x: Operand,
    indices: Operand,
    *,
    batch_dims: int = 0,
    wraps: bool = True,
) -> TensorHolder:
    """GatherNd within each entry of the first `batch_dims` axes, which the two operands share.

    This operator is not part of GE.
    """
    _attributes = {"batch_dims": batch_dims, "wraps": wraps}
    _builder = resolve_builder(x, indices)
    _results = _builder.apply("BatchGatherNd", [x, indices], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def BatchMatMul(
    x1: Operand,
    x2: Operand,
    *,
    adj_x1: bool = False,
    adj_x2: bool = False,
) -> TensorHolder:
    """`x1 @ x2` over the last two axes. The others broadcast."""
    _attributes = {"adj_x1": adj_x1, "adj_x2": adj_x2}
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("BatchMatMul", [x1, x2], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def BatchMatMulV2(
    x1: Operand,
    x2: Operand,
    bias: Operand | None = None,
    offset_w: Operand | None = None,
    *,
    adj_x1: bool = False,
    adj_x2: bool = False,
    offset_x: int = 0,
) -> TensorHolder:
    """BatchMatMul plus `bias`. The quantisation offsets must be left out."""
    _attributes = {"adj_x1": adj_x1, "adj_x2": adj_x2, "offset_x": offset_x}
    _builder = resolve_builder(x1, x2, bias, offset_w)
    _results = _builder.apply("BatchMatMulV2", [x1, x2, bias, offset_w], _attributes)
    return _typing.cast(TensorHolder, _results[0])


class BatchNormOutput(_typing.NamedTuple):
    y: TensorHolder
    batch_mean: TensorHolder
    batch_variance: TensorHolder
    reserve_space_1: TensorHolder
    reserve_space_2: TensorHolder
    reserve_space_3: TensorHolder


def BatchNorm(
    x: Operand,
    scale: Operand,
    offset: Operand,
    mean: Operand | None = None,
    variance: Operand | None = None,
    *,
    epsilon: float = 0.0001,
    data_format: str = 'NHWC',
    is_training: bool = True,
    exponential_avg_factor: float = 1.0,
) -> BatchNormOutput:
    """TensorFlow's FusedBatchNormV3. Unless `is_training`, it uses `mean` and `variance`.

    In training, `batch_variance` is unbiased, and both statistics are blended into the given ones
    by `exponential_avg_factor`. The reserves are the mean and variance that `y` used, and a zero.
    """
    _attributes = {
        "epsilon": epsilon,
        "data_format": data_format,
        "is_training": is_training,
        "exponential_avg_factor": exponential_avg_factor,
    }
    _builder = resolve_builder(x, scale, offset, mean, variance)
    _results = _builder.apply("BatchNorm", [x, scale, offset, mean, variance], _attributes)
    return BatchNormOutput(*_results)


class BatchNormTrainingOutput(_typing.NamedTuple):
    y: TensorHolder
    running_mean: TensorHolder
    running_variance: TensorHolder
    batch_mean: TensorHolder
    batch_variance: TensorHolder


def BatchNormTraining(
    x: Operand,
    scale: Operand,
    offset: Operand,
    mean: Operand,
    variance: Operand,
    *,
    epsilon: float = 1e-05,
    momentum: float = 0.9,
) -> BatchNormTrainingOutput:
    """ONNX's BatchNormalization in training mode. Channels are axis 1, and variances biased.

    This operator is not part of GE.
    """
    _attributes = {"epsilon": epsilon, "momentum": momentum}
    _builder = resolve_builder(x, scale, offset, mean, variance)
    _results = _builder.apply("BatchNormTraining", [x, scale, offset, mean, variance], _attributes)
    return BatchNormTrainingOutput(*_results)


class BatchNormV3Output(_typing.NamedTuple):
    y: TensorHolder
    ref_running_mean: TensorHolder
    ref_running_var: TensorHolder
    save_mean: TensorHolder
    save_rstd: TensorHolder


def BatchNormV3(
    x: Operand,
    weight: Operand,
    bias: Operand,
    running_mean: Operand,
    running_var: Operand,
    *,
    epsilon: float = 1e-05,
    momentum: float = 0.1,
    is_training: bool = True,
) -> BatchNormV3Output:
    """PyTorch's batch norm, with channels as in BNInfer.

    Training moves the running statistics, which may be variables, toward the batch's by `momentum`.
    The last outputs are the mean and the `1 / sqrt(variance + epsilon)` that `y` used.
    """
    _attributes = {"epsilon": epsilon, "momentum": momentum, "is_training": is_training}
    _builder = resolve_builder(x, weight, bias, running_mean, running_var)
    _results = _builder.apply(
        "BatchNormV3",
        [x, weight, bias, running_mean, running_var],
        _attributes,
    )
    return BatchNormV3Output(*_results)


def BatchToSpaceND(x: Operand, block_shape: Operand, crops: Operand) -> TensorHolder:
    """The inverse of SpaceToBatchND: `crops` removes what its `paddings` added."""
    _builder = resolve_builder(x, block_shape, crops)
    _results = _builder.apply("BatchToSpaceND", [x, block_shape, crops], {})
    return _typing.cast(TensorHolder, _results[0])


def BiasAdd(x: Operand, bias: Operand, *, data_format: str = 'NHWC') -> TensorHolder:
    """Adds one value per channel: axis 1 if `data_format` starts with NC, else the last axis."""
    _attributes = {"data_format": data_format}
    _builder = resolve_builder(x, bias)
    _results = _builder.apply("BiasAdd", [x, bias], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def BitCast(x: TensorHolder, *, dst_type: int | DataTypeLike) -> TensorHolder:
    """The same bits as the `DataType` `dst_type`, which must have the same width.

    A NaN in a float of fewer than 32 bits keeps its sign but not its other bits.

    This operator is not part of GE.
    """
    _attributes = {"dst_type": dst_type}
    _builder = resolve_builder(x)
    _results = _builder.apply("BitCast", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def BitShift(x: Operand, count: Operand, *, left: bool) -> TensorHolder:
    """`x << count` or `x >> count`. A negative count, or one above the width, shifts all out.

    This operator is not part of GE.
    """
    _attributes = {"left": left}
    _builder = resolve_builder(x, count)
    _results = _builder.apply("BitShift", [x, count], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Bitcast(x: TensorHolder, *, type: DataTypeLike, keep_dim: bool = False) -> TensorHolder:
    """BitCast to a type of any width, with the lowest bits first.

    A narrower type adds a last axis, and a wider one consumes it. With `keep_dim` the last axis
    grows or shrinks instead.
    """
    _attributes = {"type": type, "keep_dim": keep_dim}
    _builder = resolve_builder(x)
    _results = _builder.apply("Bitcast", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def BitwiseAnd(x1: Operand, x2: Operand) -> TensorHolder:
    """`x1 & x2`."""
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("BitwiseAnd", [x1, x2], {})
    return _typing.cast(TensorHolder, _results[0])


def BitwiseNot(x: TensorHolder) -> TensorHolder:
    """`~x`.

    This operator is not part of GE.
    """
    _builder = resolve_builder(x)
    _results = _builder.apply("BitwiseNot", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def BitwiseOr(x1: Operand, x2: Operand) -> TensorHolder:
    """`x1 | x2`."""
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("BitwiseOr", [x1, x2], {})
    return _typing.cast(TensorHolder, _results[0])


def BitwiseXor(x1: Operand, x2: Operand) -> TensorHolder:
    """`x1 ^ x2`."""
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("BitwiseXor", [x1, x2], {})
    return _typing.cast(TensorHolder, _results[0])


def BlankRows(length: Operand, item_shape: Operand, *, dtype: DataTypeLike) -> TensorHolder:
    """`length` rows of zeros, or no rows if `item_shape` is -1 or has a size of -1.

    This operator is not part of GE.
    """
    _attributes = {"dtype": dtype}
    _builder = resolve_builder(length, item_shape)
    _results = _builder.apply("BlankRows", [length, item_shape], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def BroadcastTo(x: Operand, shape: Operand) -> TensorHolder:
    """Broadcasts `x` to exactly `shape`."""
    _builder = resolve_builder(x, shape)
    _results = _builder.apply("BroadcastTo", [x, shape], {})
    return _typing.cast(TensorHolder, _results[0])


def Case(
    branch_index: Operand,
    input: Sequence[Operand],
    output_num: int,
    branches: Sequence[Graph],
) -> list[TensorHolder]:
    """Runs `branches[branch_index]` on `input`, or the last if there is no such branch."""
    _builder = resolve_builder(branch_index, input)
    _results = _builder.apply("Case", [branch_index, input], {}, [output_num], [branches])
    return _typing.cast(list[TensorHolder], _results[0])


def Cast(x: TensorHolder, *, dst_type: int | DataTypeLike) -> TensorHolder:
    """Converts to the `DataType` `dst_type`.

    Floats become integers toward zero, saturating; one that does not fit a 2-bit or 4-bit integer
    becomes 0. Integers wrap. An 8-bit float overflows to infinity, or to NaN if it has none.
    """
    _attributes = {"dst_type": dst_type}
    _builder = resolve_builder(x)
    _results = _builder.apply("Cast", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def CastLike(x: Operand, target: Operand) -> TensorHolder:
    """Converts to the type of `target`."""
    _builder = resolve_builder(x, target)
    _results = _builder.apply("CastLike", [x, target], {})
    return _typing.cast(TensorHolder, _results[0])


def CastWithRounding(
    x: Operand,
    like: Operand,
    *,
    saturate: bool = False,
    round_mode: str = 'nearest',
) -> TensorHolder:
    """CastLike in which, with `saturate`, 8-bit floats stop at their largest number.

    `round_mode` (up, down or nearest) is for float8_e8m0, which takes the magnitude of `x`.

    This operator is not part of GE.
    """
    _attributes = {"saturate": saturate, "round_mode": round_mode}
    _builder = resolve_builder(x, like)
    _results = _builder.apply("CastWithRounding", [x, like], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Ceil(x: TensorHolder) -> TensorHolder:
    """Rounds up."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Ceil", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def CeluV2(x: TensorHolder, *, alpha: float = 1.0) -> TensorHolder:
    """`x` where it is positive, else `alpha * expm1(x / alpha)`."""
    _attributes = {"alpha": alpha}
    _builder = resolve_builder(x)
    _results = _builder.apply("CeluV2", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Check(condition: TensorHolder, *, message: str) -> TensorHolder:
    """Ends the run with an `InputError` that holds `message`, unless all of `condition` is true.

    This operator is not part of GE.
    """
    _attributes = {"message": message}
    _builder = resolve_builder(condition)
    _results = _builder.apply("Check", [condition], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def CheckIndices(indices: Operand, size: Operand, *, wraps: bool = False) -> TensorHolder:
    """Ends the run unless every index is below `size`, and at least 0, or `-size` if it `wraps`.

    This operator is not part of GE.
    """
    _attributes = {"wraps": wraps}
    _builder = resolve_builder(indices, size)
    _results = _builder.apply("CheckIndices", [indices, size], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Chunk(
    x: TensorHolder,
    y_num: int | None = None,
    *,
    count: int | None = None,
    axis: int = 0,
) -> list[TensorHolder]:
    """Cuts `x` into `count` equal pieces, of which the last may be shorter.

    This operator is not part of GE.
    """
    _attributes = {"count": count, "axis": axis}
    _builder = resolve_builder(x)
    _results = _builder.apply("Chunk", [x], _attributes, [y_num])
    return _typing.cast(list[TensorHolder], _results[0])


def ClampedSlice(
    x: Operand,
    begin: Operand,
    end: Operand,
    axes: Operand | None,
    strides: Operand,
) -> TensorHolder:
    """ONNX's Slice. It differs from StridedSliceV2 only where a stride is negative.

    There a `begin` before the first element is moved to it, and an `end` that is the greatest
    int32 or int64 runs to the first element, as in onnxruntime.

    This operator is not part of GE.
    """
    _builder = resolve_builder(x, begin, end, axes, strides)
    _results = _builder.apply("ClampedSlice", [x, begin, end, axes, strides], {})
    return _typing.cast(TensorHolder, _results[0])


def ClipByValue(x: Operand, clip_value_min: Operand, clip_value_max: Operand) -> TensorHolder:
    """`x` raised to the minimum, then lowered to the maximum."""
    _builder = resolve_builder(x, clip_value_min, clip_value_max)
    _results = _builder.apply("ClipByValue", [x, clip_value_min, clip_value_max], {})
    return _typing.cast(TensorHolder, _results[0])


def ClipByValueV2(x: Operand, clip_value_min: Operand, clip_value_max: Operand) -> TensorHolder:
    """ClipByValue, under the name that torchair gives PyTorch's `clamp`."""
    _builder = resolve_builder(x, clip_value_min, clip_value_max)
    _results = _builder.apply("ClipByValueV2", [x, clip_value_min, clip_value_max], {})
    return _typing.cast(TensorHolder, _results[0])


def ColumnsToImage(
    x: Operand,
    image_shape: Operand,
    block_shape: Operand,
    *,
    strides: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    pads: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    dilations: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
) -> TensorHolder:
    """ONNX's Col2Im: adds up the windows in `x`, which is [N, C * taps, windows].

    This operator is not part of GE.
    """
    _attributes = {"strides": strides, "pads": pads, "dilations": dilations}
    _builder = resolve_builder(x, image_shape, block_shape)
    _results = _builder.apply("ColumnsToImage", [x, image_shape, block_shape], _attributes)
    return _typing.cast(TensorHolder, _results[0])


class CommonGRUOutput(_typing.NamedTuple):
    y: TensorHolder
    y_h: TensorHolder


def CommonGRU(
    x: Operand,
    w: Operand,
    r: Operand,
    b: Operand | None = None,
    sequence_lens: Operand | None = None,
    initial_h: Operand | None = None,
    *,
    hidden_size: int,
    activation_alpha: Sequence[float] | np.ndarray[_typing.Any, _typing.Any] = (),
    activation_beta: Sequence[float] | np.ndarray[_typing.Any, _typing.Any] = (),
    activations: Sequence[str] | np.ndarray[_typing.Any, _typing.Any] = (),
    clip: float = -1.0,
    direction: str = 'forward',
    linear_before_reset: int = 0,
) -> CommonGRUOutput:
    """ONNX's GRU, with time on the first axis. A `hidden_size` of 0 is taken from `r`."""
    _attributes = {
        "hidden_size": hidden_size,
        "activation_alpha": activation_alpha,
        "activation_beta": activation_beta,
        "activations": activations,
        "clip": clip,
        "direction": direction,
        "linear_before_reset": linear_before_reset,
    }
    _builder = resolve_builder(x, w, r, b, sequence_lens, initial_h)
    _results = _builder.apply("CommonGRU", [x, w, r, b, sequence_lens, initial_h], _attributes)
    return CommonGRUOutput(*_results)


class CommonLSTMOutput(_typing.NamedTuple):
    y: TensorHolder
    y_h: TensorHolder
    y_c: TensorHolder


def CommonLSTM(
    x: Operand,
    w: Operand,
    r: Operand,
    b: Operand | None = None,
    sequence_lens: Operand | None = None,
    initial_h: Operand | None = None,
    initial_c: Operand | None = None,
    p: Operand | None = None,
    *,
    hidden_size: int,
    activation_alpha: Sequence[float] | np.ndarray[_typing.Any, _typing.Any] = (),
    activation_beta: Sequence[float] | np.ndarray[_typing.Any, _typing.Any] = (),
    activations: Sequence[str] | np.ndarray[_typing.Any, _typing.Any] = (),
    clip: float = -1.0,
    direction: str = 'forward',
    input_forget: int = 0,
) -> CommonLSTMOutput:
    """ONNX's LSTM, with time on the first axis. A `hidden_size` of 0 is taken from `r`."""
    _attributes = {
        "hidden_size": hidden_size,
        "activation_alpha": activation_alpha,
        "activation_beta": activation_beta,
        "activations": activations,
        "clip": clip,
        "direction": direction,
        "input_forget": input_forget,
    }
    _builder = resolve_builder(x, w, r, b, sequence_lens, initial_h, initial_c, p)
    _results = _builder.apply(
        "CommonLSTM",
        [x, w, r, b, sequence_lens, initial_h, initial_c, p],
        _attributes,
    )
    return CommonLSTMOutput(*_results)


class CommonRNNOutput(_typing.NamedTuple):
    y: TensorHolder
    y_h: TensorHolder


def CommonRNN(
    x: Operand,
    w: Operand,
    r: Operand,
    b: Operand | None = None,
    sequence_lens: Operand | None = None,
    initial_h: Operand | None = None,
    *,
    hidden_size: int,
    activation_alpha: Sequence[float] | np.ndarray[_typing.Any, _typing.Any] = (),
    activation_beta: Sequence[float] | np.ndarray[_typing.Any, _typing.Any] = (),
    activations: Sequence[str] | np.ndarray[_typing.Any, _typing.Any] = (),
    clip: float = -1.0,
    direction: str = 'forward',
) -> CommonRNNOutput:
    """ONNX's RNN, with time on the first axis. A `hidden_size` of 0 is taken from `r`.

    This operator is not part of GE.
    """
    _attributes = {
        "hidden_size": hidden_size,
        "activation_alpha": activation_alpha,
        "activation_beta": activation_beta,
        "activations": activations,
        "clip": clip,
        "direction": direction,
    }
    _builder = resolve_builder(x, w, r, b, sequence_lens, initial_h)
    _results = _builder.apply("CommonRNN", [x, w, r, b, sequence_lens, initial_h], _attributes)
    return CommonRNNOutput(*_results)


def Concat(concat_dim: Operand, x: Sequence[Operand], *, N: int | None = None) -> TensorHolder:
    """Joins the tensors of `x` along `concat_dim`."""
    _attributes = {"N": N}
    _builder = resolve_builder(concat_dim, x)
    _results = _builder.apply("Concat", [concat_dim, x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ConcatD(x: Sequence[Operand], *, concat_dim: int, N: int | None = None) -> TensorHolder:
    """Concat with its axis as an attribute."""
    _attributes = {"concat_dim": concat_dim, "N": N}
    _builder = resolve_builder(x)
    _results = _builder.apply("ConcatD", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ConcatV2(x: Sequence[Operand], concat_dim: Operand, *, N: int | None = None) -> TensorHolder:
    """Concat with its axis last."""
    _attributes = {"N": N}
    _builder = resolve_builder(x, concat_dim)
    _results = _builder.apply("ConcatV2", [x, concat_dim], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ConcatV2D(x: Sequence[Operand], *, concat_dim: int, N: int | None = None) -> TensorHolder:
    """ConcatV2 with its axis as an attribute."""
    _attributes = {"concat_dim": concat_dim, "N": N}
    _builder = resolve_builder(x)
    _results = _builder.apply("ConcatV2D", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Const(
    owner_graph_builder: GraphBuilder,
    *,
    value: Tensor | np.ndarray[_typing.Any, _typing.Any] | None = None,
) -> TensorHolder:
    """The tensor `value`."""
    _attributes = {"value": value}
    _builder = resolve_builder(owner_graph_builder)
    _results = _builder.apply("Const", [], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Constant(
    owner_graph_builder: GraphBuilder,
    *,
    value: Tensor | np.ndarray[_typing.Any, _typing.Any] | None = None,
) -> TensorHolder:
    """The tensor `value`, as Const."""
    _attributes = {"value": value}
    _builder = resolve_builder(owner_graph_builder)
    _results = _builder.apply("Constant", [], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Conv2D(
    x: Operand,
    filter: Operand,
    bias: Operand | None = None,
    offset_w: Operand | None = None,
    *,
    strides: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    pads: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    dilations: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (1, 1, 1, 1),
    groups: int = 1,
    data_format: str = 'NHWC',
    offset_x: int = 0,
) -> TensorHolder:
    """A convolution over images. `pads` is top, bottom, left, right. int8 operands give int32.

    A format set on `x` overrides `data_format`. The filter's format is HWCN, NCHW or NHWC, where N
    counts output channels; if none is set, it is HWCN for an NHWC `x` and NCHW otherwise.
    """
    _attributes = {
        "strides": strides,
        "pads": pads,
        "dilations": dilations,
        "groups": groups,
        "data_format": data_format,
        "offset_x": offset_x,
    }
    _builder = resolve_builder(x, filter, bias, offset_w)
    _results = _builder.apply("Conv2D", [x, filter, bias, offset_w], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Conv2DBackpropInput(
    input_size: Operand,
    filter: Operand,
    out_backprop: Operand,
    *,
    strides: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    pads: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    dilations: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (1, 1, 1, 1),
    groups: int = 1,
    data_format: str = 'NHWC',
) -> TensorHolder:
    """The gradient of Conv2D with respect to its input: Conv2DTranspose of `out_backprop`."""
    _attributes = {
        "strides": strides,
        "pads": pads,
        "dilations": dilations,
        "groups": groups,
        "data_format": data_format,
    }
    _builder = resolve_builder(input_size, filter, out_backprop)
    _results = _builder.apply(
        "Conv2DBackpropInput",
        [input_size, filter, out_backprop],
        _attributes,
    )
    return _typing.cast(TensorHolder, _results[0])


def Conv2DBackpropInputD(
    filter: Operand,
    out_backprop: Operand,
    *,
    input_size: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    strides: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    pads: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    dilations: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (1, 1, 1, 1),
    groups: int = 1,
    data_format: str = 'NHWC',
) -> TensorHolder:
    """Conv2DBackpropInput with `input_size` as an attribute."""
    _attributes = {
        "input_size": input_size,
        "strides": strides,
        "pads": pads,
        "dilations": dilations,
        "groups": groups,
        "data_format": data_format,
    }
    _builder = resolve_builder(filter, out_backprop)
    _results = _builder.apply("Conv2DBackpropInputD", [filter, out_backprop], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Conv2DTranspose(
    input_size: Operand,
    x: Operand,
    filter: Operand,
    bias: Operand | None = None,
    offset_w: Operand | None = None,
    *,
    strides: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    pads: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    dilations: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (1, 1, 1, 1),
    groups: int = 1,
    data_format: str = 'NHWC',
    output_padding: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (0, 0, 0, 0),
    offset_x: int = 0,
) -> TensorHolder:
    """The transpose of the Conv2D that takes shape `input_size` to the shape of `x`.

    The filter and the attributes are that Conv2D's. If `input_size` is all zeros, it is computed.
    """
    _attributes = {
        "strides": strides,
        "pads": pads,
        "dilations": dilations,
        "groups": groups,
        "data_format": data_format,
        "output_padding": output_padding,
        "offset_x": offset_x,
    }
    _builder = resolve_builder(input_size, x, filter, bias, offset_w)
    _results = _builder.apply(
        "Conv2DTranspose",
        [input_size, x, filter, bias, offset_w],
        _attributes,
    )
    return _typing.cast(TensorHolder, _results[0])


def Conv2DTransposeD(
    x: Operand,
    filter: Operand,
    bias: Operand | None = None,
    offset_w: Operand | None = None,
    *,
    input_size: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    strides: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    pads: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    dilations: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (1, 1, 1, 1),
    groups: int = 1,
    data_format: str = 'NHWC',
    output_padding: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (0, 0, 0, 0),
    offset_x: int = 0,
) -> TensorHolder:
    """Conv2DTranspose with `input_size` as an attribute."""
    _attributes = {
        "input_size": input_size,
        "strides": strides,
        "pads": pads,
        "dilations": dilations,
        "groups": groups,
        "data_format": data_format,
        "output_padding": output_padding,
        "offset_x": offset_x,
    }
    _builder = resolve_builder(x, filter, bias, offset_w)
    _results = _builder.apply("Conv2DTransposeD", [x, filter, bias, offset_w], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Conv2DV2(
    x: Operand,
    filter: Operand,
    bias: Operand | None = None,
    offset_w: Operand | None = None,
    *,
    strides: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    pads: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (0, 0, 0, 0),
    dilations: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (1, 1, 1, 1),
    groups: int = 1,
    data_format: str = 'NCHW',
    offset_x: int = 0,
    pad_mode: str = 'SPECIFIC',
    enable_hf32: bool = False,
) -> TensorHolder:
    """Conv2D with a `pad_mode`: SPECIFIC (use `pads`), VALID, SAME, SAME_UPPER or SAME_LOWER."""
    _attributes = {
        "strides": strides,
        "pads": pads,
        "dilations": dilations,
        "groups": groups,
        "data_format": data_format,
        "offset_x": offset_x,
        "pad_mode": pad_mode,
        "enable_hf32": enable_hf32,
    }
    _builder = resolve_builder(x, filter, bias, offset_w)
    _results = _builder.apply("Conv2DV2", [x, filter, bias, offset_w], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Conv3D(
    x: Operand,
    filter: Operand,
    bias: Operand | None = None,
    offset_w: Operand | None = None,
    *,
    strides: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    pads: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    dilations: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (1, 1, 1, 1, 1),
    groups: int = 1,
    data_format: str = 'NDHWC',
    offset_x: int = 0,
) -> TensorHolder:
    """Conv2D with a depth axis, whose pair of pads comes first. The filter is DHWCN or NCDHW."""
    _attributes = {
        "strides": strides,
        "pads": pads,
        "dilations": dilations,
        "groups": groups,
        "data_format": data_format,
        "offset_x": offset_x,
    }
    _builder = resolve_builder(x, filter, bias, offset_w)
    _results = _builder.apply("Conv3D", [x, filter, bias, offset_w], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Conv3DTranspose(
    input_size: Operand,
    x: Operand,
    filter: Operand,
    bias: Operand | None = None,
    offset_w: Operand | None = None,
    *,
    strides: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    pads: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    dilations: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (1, 1, 1, 1, 1),
    groups: int = 1,
    data_format: str = 'NDHWC',
    output_padding: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (0, 0, 0, 0, 0),
    offset_x: int = 0,
) -> TensorHolder:
    """The transpose of a Conv3D, as Conv2DTranspose."""
    _attributes = {
        "strides": strides,
        "pads": pads,
        "dilations": dilations,
        "groups": groups,
        "data_format": data_format,
        "output_padding": output_padding,
        "offset_x": offset_x,
    }
    _builder = resolve_builder(input_size, x, filter, bias, offset_w)
    _results = _builder.apply(
        "Conv3DTranspose",
        [input_size, x, filter, bias, offset_w],
        _attributes,
    )
    return _typing.cast(TensorHolder, _results[0])


def ConvInteger(
    x: Operand,
    filter: Operand,
    x_zero_point: Operand | None = None,
    filter_zero_point: Operand | None = None,
    *,
    strides: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    pads: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    dilations: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    groups: int = 1,
    auto_pad: str = 'NOTSET',
    kernel_shape: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
) -> TensorHolder:
    """Convolution of the operands less their zero points, exactly, in int32.

    The filter may have a zero point for each output channel.

    This operator is not part of GE.
    """
    _attributes = {
        "strides": strides,
        "pads": pads,
        "dilations": dilations,
        "groups": groups,
        "auto_pad": auto_pad,
        "kernel_shape": kernel_shape,
    }
    _builder = resolve_builder(x, filter, x_zero_point, filter_zero_point)
    _results = _builder.apply(
        "ConvInteger",
        [x, filter, x_zero_point, filter_zero_point],
        _attributes,
    )
    return _typing.cast(TensorHolder, _results[0])


def Convolution(
    x: Operand,
    filter: Operand,
    bias: Operand | None = None,
    *,
    strides: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    pads: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    dilations: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    groups: int = 1,
    auto_pad: str = 'NOTSET',
    kernel_shape: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
) -> TensorHolder:
    """ONNX's Conv, of any rank: `x` is [N, C, *spatial] and `filter` [out, C / groups, *kernel].

    `pads` has every start, then every end. `auto_pad` may be VALID, SAME_UPPER or SAME_LOWER.

    This operator is not part of GE.
    """
    _attributes = {
        "strides": strides,
        "pads": pads,
        "dilations": dilations,
        "groups": groups,
        "auto_pad": auto_pad,
        "kernel_shape": kernel_shape,
    }
    _builder = resolve_builder(x, filter, bias)
    _results = _builder.apply("Convolution", [x, filter, bias], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Cos(x: TensorHolder) -> TensorHolder:
    """The cosine of an angle in radians."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Cos", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def Cosh(x: TensorHolder) -> TensorHolder:
    """The hyperbolic cosine."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Cosh", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def CountNgrams(x: Operand, ngrams: Operand, *, skips: int = 0) -> TensorHolder:
    """How often each row of `ngrams` occurs along the last axis of `x`, as float32.

    The tokens of an occurrence lie evenly apart, with up to `skips` others between each two.

    This operator is not part of GE.
    """
    _attributes = {"skips": skips}
    _builder = resolve_builder(x, ngrams)
    _results = _builder.apply("CountNgrams", [x, ngrams], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def CountValues(x: TensorHolder, *, count: int) -> TensorHolder:
    """How often each number below `count` occurs along the last axis. Others are passed over.

    This operator is not part of GE.
    """
    _attributes = {"count": count}
    _builder = resolve_builder(x)
    _results = _builder.apply("CountValues", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def CoupleProbabilities(wins: TensorHolder) -> TensorHolder:
    """Each class's probability, where `wins[n, i, j]` is that of class i against class j.

    It is the second method of Wu, Lin and Weng (2004). It stops when LIBSVM does, since the models
    were trained and checked with that.

    This operator is not part of GE.
    """
    _builder = resolve_builder(wins)
    _results = _builder.apply("CoupleProbabilities", [wins], {})
    return _typing.cast(TensorHolder, _results[0])


def Cumprod(
    x: Operand,
    axis: Operand,
    *,
    exclusive: bool = False,
    reverse: bool = False,
) -> TensorHolder:
    """Running products, as Cumsum."""
    _attributes = {"exclusive": exclusive, "reverse": reverse}
    _builder = resolve_builder(x, axis)
    _results = _builder.apply("Cumprod", [x, axis], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Cumsum(
    x: Operand,
    axis: Operand,
    *,
    exclusive: bool = False,
    reverse: bool = False,
) -> TensorHolder:
    """Running sums along `axis`. With `exclusive`, each leaves out its own element."""
    _attributes = {"exclusive": exclusive, "reverse": reverse}
    _builder = resolve_builder(x, axis)
    _results = _builder.apply("Cumsum", [x, axis], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def DFT(
    x: Operand,
    length: Operand | None,
    axis: Operand,
    *,
    inverse: bool = False,
    onesided: bool = False,
) -> TensorHolder:
    """The discrete Fourier transform along `axis`, of a signal that is cut or padded to `length`.

    The last axis is 1 for real and 2 for complex numbers. With `onesided`, the spectrum is only its
    first half, and its inverse is real.

    This operator is not part of GE.
    """
    _attributes = {"inverse": inverse, "onesided": onesided}
    _builder = resolve_builder(x, length, axis)
    _results = _builder.apply("DFT", [x, length, axis], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def DeformableConvolution(
    x: Operand,
    filter: Operand,
    offset: Operand,
    bias: Operand | None = None,
    mask: Operand | None = None,
    *,
    strides: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    pads: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    dilations: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    groups: int = 1,
    offset_groups: int = 1,
    kernel_shape: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
) -> TensorHolder:
    """ONNX's DeformConv: Convolution with each tap moved by `offset` and scaled by `mask`.

    This operator is not part of GE.
    """
    _attributes = {
        "strides": strides,
        "pads": pads,
        "dilations": dilations,
        "groups": groups,
        "offset_groups": offset_groups,
        "kernel_shape": kernel_shape,
    }
    _builder = resolve_builder(x, filter, offset, bias, mask)
    _results = _builder.apply("DeformableConvolution", [x, filter, offset, bias, mask], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def DepthToSpace(
    x: TensorHolder,
    *,
    block_size: int,
    mode: str = 'DCR',
    data_format: str = 'NHWC',
) -> TensorHolder:
    """Spreads channels over square blocks. The new channel varies fastest in DCR, least in CRD."""
    _attributes = {"block_size": block_size, "mode": mode, "data_format": data_format}
    _builder = resolve_builder(x)
    _results = _builder.apply("DepthToSpace", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def DepthwiseConv2D(
    x: Operand,
    filter: Operand,
    bias: Operand | None = None,
    offset_w: Operand | None = None,
    *,
    strides: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    pads: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    dilations: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (1, 1, 1, 1),
    data_format: str = 'NHWC',
    offset_x: int = 0,
) -> TensorHolder:
    """Conv2D of each channel alone. The filter is [H, W, C, multiplier] unless it has a format.

    Its axis C may also have size 1, with C * multiplier filters on its axis N.
    """
    _attributes = {
        "strides": strides,
        "pads": pads,
        "dilations": dilations,
        "data_format": data_format,
        "offset_x": offset_x,
    }
    _builder = resolve_builder(x, filter, bias, offset_w)
    _results = _builder.apply("DepthwiseConv2D", [x, filter, bias, offset_w], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Dequantize(
    x: Operand,
    min_range: Operand,
    max_range: Operand,
    *,
    mode: str = 'MIN_COMBINED',
) -> TensorHolder:
    """Maps the range of an integer type to float32 from `min_range` to `max_range`.

    The modes are TensorFlow's. MIN_COMBINED maps the ends to each other, MIN_FIRST first moves
    `min_range` to a whole number of steps from 0, and SCALED keeps 0 at 0.
    """
    _attributes = {"mode": mode}
    _builder = resolve_builder(x, min_range, max_range)
    _results = _builder.apply("Dequantize", [x, min_range, max_range], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def DequantizeCodebook(
    codes: Operand,
    scales: Operand,
    *,
    codebook: str,
    rows: int,
    columns: int,
    block_size: int,
) -> TensorHolder:
    """Decodes a matrix of bitsandbytes, whose `codebook` is "fp4" or "nf4".

    Each byte holds two codes, the first in its upper half. Blocks run on from row to row.

    This operator is not part of GE.
    """
    _attributes = {"codebook": codebook, "rows": rows, "columns": columns, "block_size": block_size}
    _builder = resolve_builder(codes, scales)
    _results = _builder.apply("DequantizeCodebook", [codes, scales], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def DequantizeExperts(
    codes: Operand,
    scales: Operand,
    zero_points: Operand | None = None,
    *,
    bits: int = 4,
    block_size: int = 0,
) -> TensorHolder:
    """Decodes matrices (expert, out, in) whose rows are packed into bytes, lowest bits first.

    `scales` is (expert, out), or (expert, out, block) for blocks along a row. The zero points are
    packed along their last axis likewise, and are by default the middle code.

    This operator is not part of GE.
    """
    _attributes = {"bits": bits, "block_size": block_size}
    _builder = resolve_builder(codes, scales, zero_points)
    _results = _builder.apply("DequantizeExperts", [codes, scales, zero_points], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def DequantizeLinear(
    x: Operand,
    scale: Operand,
    zero_point: Operand | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    dst_type: int | DataTypeLike = -1,
) -> TensorHolder:
    """`(x - zero_point) * scale`, with the scales laid out as for QuantizeLinear.

    The result has `dst_type`, else the scale's type; float32 if that is float8_e8m0.

    This operator is not part of GE.
    """
    _attributes = {"axis": axis, "block_size": block_size, "dst_type": dst_type}
    _builder = resolve_builder(x, scale, zero_point)
    _results = _builder.apply("DequantizeLinear", [x, scale, zero_point], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def DequantizePacked(
    x: TensorHolder,
    *,
    format: str,
    shape: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    dst_type: int | DataTypeLike = 0,
) -> TensorHolder:
    """Decodes the bytes `x`, which are blocks in a `format` such as "gguf:q4_k", to `shape`.

    The formats that need a codebook (iq1, iq2 and iq3) are refused.

    This operator is not part of GE.
    """
    _attributes = {"format": format, "shape": shape, "dst_type": dst_type}
    _builder = resolve_builder(x)
    _results = _builder.apply("DequantizePacked", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Det(x: TensorHolder) -> TensorHolder:
    """The determinant of each square matrix in the last two axes.

    This operator is not part of GE.
    """
    _builder = resolve_builder(x)
    _results = _builder.apply("Det", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def Digamma(x: TensorHolder) -> TensorHolder:
    """The derivative of Lgamma. It is NaN at the negative whole numbers.

    This operator is not part of GE.
    """
    _builder = resolve_builder(x)
    _results = _builder.apply("Digamma", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def Div(x1: Operand, x2: Operand) -> TensorHolder:
    """`x1 / x2`. Integers round toward zero, and give 0 where `x2` is 0."""
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("Div", [x1, x2], {})
    return _typing.cast(TensorHolder, _results[0])


def Dropout(
    x: TensorHolder,
    *,
    dropout_ratio: float = 0.5,
    scale_train: bool = True,
    alpha: float = 1.0,
    beta: float = 0.0,
) -> TensorHolder:
    """Caffe's dropout in inference: `x`, times `1 - dropout_ratio` unless training scaled it up."""
    _attributes = {
        "dropout_ratio": dropout_ratio,
        "scale_train": scale_train,
        "alpha": alpha,
        "beta": beta,
    }
    _builder = resolve_builder(x)
    _results = _builder.apply("Dropout", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def DynamicAipp(
    images: Operand,
    settings: Operand,
    like: Operand | None = None,
    *,
    shape: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    padding_value: float = 0.0,
    data_format: str = 'NCHW',
    dst_type: int | DataTypeLike = 0,
) -> TensorHolder:
    """StaticAipp whose settings come with each run, as bytes. `images` is a vector of bytes.

    `shape` is the result's, as [N, H, W, C]. If it has a -1, the empty `like` is [0, N, H, W, C].

    This operator is not part of GE.
    """
    _attributes = {
        "shape": shape,
        "padding_value": padding_value,
        "data_format": data_format,
        "dst_type": dst_type,
    }
    _builder = resolve_builder(images, settings, like)
    _results = _builder.apply("DynamicAipp", [images, settings, like], _attributes)
    return _typing.cast(TensorHolder, _results[0])


class DynamicGRUV2Output(_typing.NamedTuple):
    y: TensorHolder
    output_h: TensorHolder
    update: TensorHolder
    reset: TensorHolder
    new: TensorHolder
    hidden_new: TensorHolder


def DynamicGRUV2(
    x: Operand,
    weight_input: Operand,
    weight_hidden: Operand,
    bias_input: Operand | None = None,
    bias_hidden: Operand | None = None,
    seq_length: Operand | None = None,
    init_h: Operand | None = None,
    *,
    direction: str = 'UNIDIRECTIONAL',
    cell_depth: int = 1,
    keep_prob: float = 1.0,
    cell_clip: float = -1.0,
    num_proj: int = 0,
    time_major: bool = True,
    activation: str = 'tanh',
    gate_order: str = 'zrh',
    reset_after: bool = True,
    is_training: bool = True,
) -> DynamicGRUV2Output:
    """A GRU that gives every step's state and gates. The weights are `[rows, 3 * hidden]`."""
    _attributes = {
        "direction": direction,
        "cell_depth": cell_depth,
        "keep_prob": keep_prob,
        "cell_clip": cell_clip,
        "num_proj": num_proj,
        "time_major": time_major,
        "activation": activation,
        "gate_order": gate_order,
        "reset_after": reset_after,
        "is_training": is_training,
    }
    _builder = resolve_builder(
        x,
        weight_input,
        weight_hidden,
        bias_input,
        bias_hidden,
        seq_length,
        init_h,
    )
    _results = _builder.apply(
        "DynamicGRUV2",
        [x, weight_input, weight_hidden, bias_input, bias_hidden, seq_length, init_h],
        _attributes,
    )
    return DynamicGRUV2Output(*_results)


class DynamicQuantOutput(_typing.NamedTuple):
    y: TensorHolder
    scale: TensorHolder


def DynamicQuant(
    x: Operand,
    smooth_scales: Operand | None = None,
    group_index: Operand | None = None,
    *,
    dst_type: int | DataTypeLike = 2,
) -> DynamicQuantOutput:
    """Quantises each row of `x * smooth_scales` so that its largest magnitude just fits.

    A row of zeros has scale 0. `group_index` must be left out.
    """
    _attributes = {"dst_type": dst_type}
    _builder = resolve_builder(x, smooth_scales, group_index)
    _results = _builder.apply("DynamicQuant", [x, smooth_scales, group_index], _attributes)
    return DynamicQuantOutput(*_results)


class DynamicQuantizeLinearOutput(_typing.NamedTuple):
    y: TensorHolder
    scale: TensorHolder
    zero_point: TensorHolder


def DynamicQuantizeLinear(x: TensorHolder) -> DynamicQuantizeLinearOutput:
    """Quantises to uint8 with the scale and zero point that just cover `x` and 0, as in ONNX.

    This operator is not part of GE.
    """
    _builder = resolve_builder(x)
    _results = _builder.apply("DynamicQuantizeLinear", [x], {})
    return DynamicQuantizeLinearOutput(*_results)


class DynamicRNNOutput(_typing.NamedTuple):
    y: TensorHolder
    output_h: TensorHolder
    output_c: TensorHolder
    i: TensorHolder
    j: TensorHolder
    f: TensorHolder
    o: TensorHolder
    tanhc: TensorHolder


def DynamicRNN(
    x: Operand,
    w: Operand,
    b: Operand,
    seq_length: Operand | None = None,
    init_h: Operand | None = None,
    init_c: Operand | None = None,
    wci: Operand | None = None,
    wcf: Operand | None = None,
    wco: Operand | None = None,
    mask: Operand | None = None,
    *,
    cell_type: str = 'LSTM',
    direction: str = 'UNIDIRECTIONAL',
    cell_depth: int = 1,
    use_peephole: bool = False,
    keep_prob: float = 1.0,
    cell_clip: float = -1.0,
    num_proj: int = 0,
    time_major: bool = True,
    activation: str = 'tanh',
    forget_bias: float = 0.0,
    gate_order: str = 'ijfo',
    is_training: bool = True,
) -> DynamicRNNOutput:
    """An LSTM that gives every step's state and gates, as TensorFlow's BlockLSTM.

    `w` is `[input + hidden, 4 * hidden]`. The `direction` REDIRECTIONAL runs backwards.
    """
    _attributes = {
        "cell_type": cell_type,
        "direction": direction,
        "cell_depth": cell_depth,
        "use_peephole": use_peephole,
        "keep_prob": keep_prob,
        "cell_clip": cell_clip,
        "num_proj": num_proj,
        "time_major": time_major,
        "activation": activation,
        "forget_bias": forget_bias,
        "gate_order": gate_order,
        "is_training": is_training,
    }
    _builder = resolve_builder(x, w, b, seq_length, init_h, init_c, wci, wcf, wco, mask)
    _results = _builder.apply(
        "DynamicRNN",
        [x, w, b, seq_length, init_h, init_c, wci, wcf, wco, mask],
        _attributes,
    )
    return DynamicRNNOutput(*_results)


def Einsum(x: Sequence[Operand], *, equation: str, N: int | None = None) -> TensorHolder:
    """NumPy's `einsum`. Operands are multiplied in pairs, the smallest product first.

    As in PyTorch, an ellipsis that the result leaves out is summed over.
    """
    _attributes = {"equation": equation, "N": N}
    _builder = resolve_builder(x)
    _results = _builder.apply("Einsum", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Elu(
    x: TensorHolder,
    *,
    alpha: float = 1.0,
    scale: float = 1.0,
    input_scale: float = 1.0,
) -> TensorHolder:
    """`scale * x` where `x` is positive, else `scale * alpha * expm1(input_scale * x)`."""
    _attributes = {"alpha": alpha, "scale": scale, "input_scale": input_scale}
    _builder = resolve_builder(x)
    _results = _builder.apply("Elu", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Empty(
    shape: TensorHolder,
    *,
    dtype: int | DataTypeLike = 3,
    init: bool = False,
) -> TensorHolder:
    """A tensor of `shape`. It holds zeros, though GE promises that only with `init`."""
    _attributes = {"dtype": dtype, "init": init}
    _builder = resolve_builder(shape)
    _results = _builder.apply("Empty", [shape], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def EnsureShape(
    x: TensorHolder,
    *,
    shape: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
) -> TensorHolder:
    """`x`, which must have `shape`. A size of -1 stands for any.

    This operator is not part of GE.
    """
    _attributes = {"shape": shape}
    _builder = resolve_builder(x)
    _results = _builder.apply("EnsureShape", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Equal(x1: Operand, x2: Operand) -> TensorHolder:
    """`x1 == x2`."""
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("Equal", [x1, x2], {})
    return _typing.cast(TensorHolder, _results[0])


class EraseItemOutput(_typing.NamedTuple):
    new_rows: TensorHolder
    new_shapes: TensorHolder


def EraseItem(rows: Operand, shapes: Operand, position: Operand | None = None) -> EraseItemOutput:
    """A sequence without the item at `position`, or without its last.

    This operator is not part of GE.
    """
    _builder = resolve_builder(rows, shapes, position)
    _results = _builder.apply("EraseItem", [rows, shapes, position], {})
    return EraseItemOutput(*_results)


def Erf(x: TensorHolder) -> TensorHolder:
    """The error function."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Erf", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def Erfc(x: TensorHolder) -> TensorHolder:
    """`1 - erf(x)`, accurate where it is small."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Erfc", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def Erfcx(x: TensorHolder) -> TensorHolder:
    """`exp(x**2) * erfc(x)`, also where the two factors overflow and vanish.

    This operator is not part of GE.
    """
    _builder = resolve_builder(x)
    _results = _builder.apply("Erfcx", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def Erfinv(input_x: TensorHolder) -> TensorHolder:
    """The inverse of Erf. It is infinite at -1 and 1, and NaN beyond."""
    _builder = resolve_builder(input_x)
    _results = _builder.apply("Erfinv", [input_x], {})
    return _typing.cast(TensorHolder, _results[0])


def Exp(
    x: TensorHolder,
    *,
    base: float = -1.0,
    scale: float = 1.0,
    shift: float = 0.0,
) -> TensorHolder:
    """`base ** (scale * x + shift)`. A base of -1 means e."""
    _attributes = {"base": base, "scale": scale, "shift": shift}
    _builder = resolve_builder(x)
    _results = _builder.apply("Exp", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Exp2(x: TensorHolder) -> TensorHolder:
    """`2 ** x`, exact at whole numbers.

    This operator is not part of GE.
    """
    _builder = resolve_builder(x)
    _results = _builder.apply("Exp2", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def Expand(x: Operand, shape: Operand) -> TensorHolder:
    """Broadcasts `x` and `shape` against each other."""
    _builder = resolve_builder(x, shape)
    _results = _builder.apply("Expand", [x, shape], {})
    return _typing.cast(TensorHolder, _results[0])


def ExpandDims(x: Operand, axis: Operand) -> TensorHolder:
    """Inserts one axis of size 1."""
    _builder = resolve_builder(x, axis)
    _results = _builder.apply("ExpandDims", [x, axis], {})
    return _typing.cast(TensorHolder, _results[0])


def Expm1(x: TensorHolder) -> TensorHolder:
    """`exp(x) - 1`, accurate near zero."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Expm1", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def EyeLike(x: TensorHolder, *, diagonal: int = 0) -> TensorHolder:
    """A matrix of the shape and type of `x`, with ones on `diagonal` and zeros elsewhere.

    This operator is not part of GE.
    """
    _attributes = {"diagonal": diagonal}
    _builder = resolve_builder(x)
    _results = _builder.apply("EyeLike", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def FastGelu(x: TensorHolder) -> TensorHolder:
    """`x * sigmoid(1.702 * x)`."""
    _builder = resolve_builder(x)
    _results = _builder.apply("FastGelu", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def FileConstant(
    owner_graph_builder: GraphBuilder,
    *,
    shape: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    dtype: DataTypeLike,
    file_path: str = '',
    file_id: str = '',
) -> TensorHolder:
    """The tensor whose row-major bytes are the whole of `file_path`. It is read while compiling."""
    _attributes = {"shape": shape, "dtype": dtype, "file_path": file_path, "file_id": file_id}
    _builder = resolve_builder(owner_graph_builder)
    _results = _builder.apply("FileConstant", [], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Fill(dims: Operand, value: Operand) -> TensorHolder:
    """A tensor of shape `dims`, every element of which is `value`."""
    _builder = resolve_builder(dims, value)
    _results = _builder.apply("Fill", [dims, value], {})
    return _typing.cast(TensorHolder, _results[0])


def FindKeys(x: Operand, keys: Operand) -> TensorHolder:
    """The position of each element among `keys`, or else their number. The keys must rise, after
    a NaN if they have one, which matches any NaN.

    This operator is not part of GE.
    """
    _builder = resolve_builder(x, keys)
    _results = _builder.apply("FindKeys", [x, keys], {})
    return _typing.cast(TensorHolder, _results[0])


def FiniteLimit(x: TensorHolder, *, greatest: bool) -> TensorHolder:
    """The greatest or the lowest finite number of the type of `x`, as a scalar.

    This operator is not part of GE.
    """
    _attributes = {"greatest": greatest}
    _builder = resolve_builder(x)
    _results = _builder.apply("FiniteLimit", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def FittedConvolution(
    x: Operand,
    filter: Operand,
    *,
    strides: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    pads: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    dilations: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    same: bool = False,
    depthwise: bool = False,
    data_format: str = 'NHWC',
) -> TensorHolder:
    """Conv2D or Conv3D in as many groups as the filter, [*kernel, in, out], leaves room for.

    `same` pads as TensorFlow's SAME, in place of `pads`. If `depthwise`, each channel is a group
    that gives `out` channels.

    This operator is not part of GE.
    """
    _attributes = {
        "strides": strides,
        "pads": pads,
        "dilations": dilations,
        "same": same,
        "depthwise": depthwise,
        "data_format": data_format,
    }
    _builder = resolve_builder(x, filter)
    _results = _builder.apply("FittedConvolution", [x, filter], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def FittedTransposedConvolution(
    input_size: Operand,
    filter: Operand,
    x: Operand,
    *,
    strides: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    pads: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    dilations: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    same: bool = False,
    data_format: str = 'NHWC',
) -> TensorHolder:
    """The transpose of the FittedConvolution that takes shape `input_size` to the shape of `x`.

    This operator is not part of GE.
    """
    _attributes = {
        "strides": strides,
        "pads": pads,
        "dilations": dilations,
        "same": same,
        "data_format": data_format,
    }
    _builder = resolve_builder(input_size, filter, x)
    _results = _builder.apply("FittedTransposedConvolution", [input_size, filter, x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


class FlashAttentionScoreOutput(_typing.NamedTuple):
    softmax_max: TensorHolder
    softmax_sum: TensorHolder
    softmax_out: TensorHolder
    attention_out: TensorHolder


def FlashAttentionScore(
    query: Operand,
    key: Operand,
    value: Operand,
    real_shift: Operand | None = None,
    drop_mask: Operand | None = None,
    padding_mask: Operand | None = None,
    atten_mask: Operand | None = None,
    prefix: Operand | None = None,
    actual_seq_qlen: Operand | None = None,
    actual_seq_kvlen: Operand | None = None,
    q_start_idx: Operand | None = None,
    kv_start_idx: Operand | None = None,
    *,
    head_num: int,
    input_layout: str,
    scale_value: float = 1.0,
    keep_prob: float = 1.0,
    pre_tockens: int = 2147483647,
    next_tockens: int = 2147483647,
    inner_precise: int = 0,
    sparse_mode: int = 0,
    pse_type: int | DataTypeLike = 1,
) -> FlashAttentionScoreOutput:
    """Attention with the statistics of its softmax, and masks as in PromptFlashAttention.

    `real_shift` is added before the scale if `pse_type` is 1, and after it if 0. `softmax_max` and
    `softmax_sum` are float32 of shape (batch, head, query, 8), with each number eight times.
    `softmax_out` is empty. Dropout and the remaining inputs are not supported.
    """
    _attributes = {
        "head_num": head_num,
        "input_layout": input_layout,
        "scale_value": scale_value,
        "keep_prob": keep_prob,
        "pre_tockens": pre_tockens,
        "next_tockens": next_tockens,
        "inner_precise": inner_precise,
        "sparse_mode": sparse_mode,
        "pse_type": pse_type,
    }
    _builder = resolve_builder(
        query,
        key,
        value,
        real_shift,
        drop_mask,
        padding_mask,
        atten_mask,
        prefix,
        actual_seq_qlen,
        actual_seq_kvlen,
        q_start_idx,
        kv_start_idx,
    )
    _results = _builder.apply(
        "FlashAttentionScore",
        [query, key, value, real_shift, drop_mask, padding_mask, atten_mask, prefix, actual_seq_qlen, actual_seq_kvlen, q_start_idx, kv_start_idx],
        _attributes,
    )
    return FlashAttentionScoreOutput(*_results)


def Flatten(x: TensorHolder, *, axis: int = 1) -> TensorHolder:
    """A matrix whose rows are the axes before `axis`."""
    _attributes = {"axis": axis}
    _builder = resolve_builder(x)
    _results = _builder.apply("Flatten", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def FlattenV2(x: TensorHolder, *, axis: int = 1, end_axis: int = -1) -> TensorHolder:
    """Merges the axes from `axis` to `end_axis`, both included."""
    _attributes = {"axis": axis, "end_axis": end_axis}
    _builder = resolve_builder(x)
    _results = _builder.apply("FlattenV2", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Floor(x: TensorHolder) -> TensorHolder:
    """Rounds down."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Floor", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def FloorDiv(x1: Operand, x2: Operand) -> TensorHolder:
    """Python's `x1 // x2`, which rounds down. Integers give 0 where `x2` is 0."""
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("FloorDiv", [x1, x2], {})
    return _typing.cast(TensorHolder, _results[0])


def FloorMod(x1: Operand, x2: Operand) -> TensorHolder:
    """What FloorDiv leaves, which has the sign of `x2`. Integers give 0 where `x2` is 0."""
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("FloorMod", [x1, x2], {})
    return _typing.cast(TensorHolder, _results[0])


def For(
    start: Operand,
    limit: Operand,
    delta: Operand,
    input: Sequence[Operand],
    output_num: int,
    body: Graph,
) -> list[TensorHolder]:
    """Replaces `input` by what `body` makes of it, for each of `range(start, limit, delta)`.

    A body that has one more input gets the counter first, as in TensorFlow.
    """
    _builder = resolve_builder(start, limit, delta, input)
    _results = _builder.apply("For", [start, limit, delta, input], {}, [output_num], [body])
    return _typing.cast(list[TensorHolder], _results[0])


def FormatNumbers(x: TensorHolder) -> TensorHolder:
    """Each number as a string. A float gets 8 significant digits.

    This operator is not part of GE.
    """
    _builder = resolve_builder(x)
    _results = _builder.apply("FormatNumbers", [x], {})
    return _typing.cast(TensorHolder, _results[0])


class FusedInferAttentionScoreOutput(_typing.NamedTuple):
    attention_out: TensorHolder
    softmax_lse: TensorHolder


def FusedInferAttentionScore(
    query: Operand,
    key: Sequence[Operand],
    value: Sequence[Operand],
    pse_shift: Operand | None = None,
    atten_mask: Operand | None = None,
    actual_seq_lengths: Operand | None = None,
    actual_seq_lengths_kv: Operand | None = None,
    dequant_scale1: Operand | None = None,
    quant_scale1: Operand | None = None,
    dequant_scale2: Operand | None = None,
    quant_scale2: Operand | None = None,
    quant_offset2: Operand | None = None,
    antiquant_scale: Operand | None = None,
    antiquant_offset: Operand | None = None,
    block_table: Operand | None = None,
    query_padding_size: Operand | None = None,
    kv_padding_size: Operand | None = None,
    key_antiquant_scale: Operand | None = None,
    key_antiquant_offset: Operand | None = None,
    value_antiquant_scale: Operand | None = None,
    value_antiquant_offset: Operand | None = None,
    key_shared_prefix: Operand | None = None,
    value_shared_prefix: Operand | None = None,
    actual_shared_prefix_len: Operand | None = None,
    query_rope: Operand | None = None,
    key_rope: Operand | None = None,
    key_rope_antiquant_scale: Operand | None = None,
    dequant_scale_query: Operand | None = None,
    learnable_sink: Operand | None = None,
    q_start_idx: Operand | None = None,
    kv_start_idx: Operand | None = None,
    *,
    num_heads: int,
    scale: float = 1.0,
    pre_tokens: int = 2147483647,
    next_tokens: int = 2147483647,
    input_layout: str = 'BSH',
    num_key_value_heads: int = 0,
    sparse_mode: int = 0,
    inner_precise: int = 0,
    block_size: int = 0,
    antiquant_mode: int = 0,
    softmax_lse_flag: bool = False,
    key_antiquant_mode: int = 0,
    value_antiquant_mode: int = 0,
    query_quant_mode: int = 0,
    pse_type: int | DataTypeLike = 0,
    out_dtype: int | DataTypeLike = 0,
) -> FusedInferAttentionScoreOutput:
    """PromptFlashAttention with IncreFlashAttention's lists of keys and values.

    With one query, a mask of rank 2 is (batch, key). `softmax_lse` is the logarithm of each
    query's sum of `exp(score)`, as float32 of shape (batch, head, query, 1), or else is empty
    without `softmax_lse_flag`. The inputs that those two operators lack or refuse are refused.
    """
    _attributes = {
        "num_heads": num_heads,
        "scale": scale,
        "pre_tokens": pre_tokens,
        "next_tokens": next_tokens,
        "input_layout": input_layout,
        "num_key_value_heads": num_key_value_heads,
        "sparse_mode": sparse_mode,
        "inner_precise": inner_precise,
        "block_size": block_size,
        "antiquant_mode": antiquant_mode,
        "softmax_lse_flag": softmax_lse_flag,
        "key_antiquant_mode": key_antiquant_mode,
        "value_antiquant_mode": value_antiquant_mode,
        "query_quant_mode": query_quant_mode,
        "pse_type": pse_type,
        "out_dtype": out_dtype,
    }
    _builder = resolve_builder(
        query,
        key,
        value,
        pse_shift,
        atten_mask,
        actual_seq_lengths,
        actual_seq_lengths_kv,
        dequant_scale1,
        quant_scale1,
        dequant_scale2,
        quant_scale2,
        quant_offset2,
        antiquant_scale,
        antiquant_offset,
        block_table,
        query_padding_size,
        kv_padding_size,
        key_antiquant_scale,
        key_antiquant_offset,
        value_antiquant_scale,
        value_antiquant_offset,
        key_shared_prefix,
        value_shared_prefix,
        actual_shared_prefix_len,
        query_rope,
        key_rope,
        key_rope_antiquant_scale,
        dequant_scale_query,
        learnable_sink,
        q_start_idx,
        kv_start_idx,
    )
    _results = _builder.apply(
        "FusedInferAttentionScore",
        [query, key, value, pse_shift, atten_mask, actual_seq_lengths, actual_seq_lengths_kv, dequant_scale1, quant_scale1, dequant_scale2, quant_scale2, quant_offset2, antiquant_scale, antiquant_offset, block_table, query_padding_size, kv_padding_size, key_antiquant_scale, key_antiquant_offset, value_antiquant_scale, value_antiquant_offset, key_shared_prefix, value_shared_prefix, actual_shared_prefix_len, query_rope, key_rope, key_rope_antiquant_scale, dequant_scale_query, learnable_sink, q_start_idx, kv_start_idx],
        _attributes,
    )
    return FusedInferAttentionScoreOutput(*_results)


def GEMM(
    a: Operand,
    b: Operand,
    c: Operand,
    alpha: Operand,
    beta: Operand,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
) -> TensorHolder:
    """`alpha * a @ b + beta * c`, where `alpha` and `beta` have one element each."""
    _attributes = {"transpose_a": transpose_a, "transpose_b": transpose_b}
    _builder = resolve_builder(a, b, c, alpha, beta)
    _results = _builder.apply("GEMM", [a, b, c, alpha, beta], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def GLU(x: TensorHolder, *, dim: int = -1) -> TensorHolder:
    """`a * sigmoid(b)`, where `a` is the first half of `x` along `dim` and `b` the second."""
    _attributes = {"dim": dim}
    _builder = resolve_builder(x)
    _results = _builder.apply("GLU", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Gather(
    x: Operand,
    indices: Operand,
    *,
    validate_indices: bool = True,
    batch_dims: int = 0,
    is_preprocessed: bool = False,
    negative_index_support: bool = False,
) -> TensorHolder:
    """The slices of `x` at `indices`, along the first axis after `batch_dims`."""
    _attributes = {
        "validate_indices": validate_indices,
        "batch_dims": batch_dims,
        "is_preprocessed": is_preprocessed,
        "negative_index_support": negative_index_support,
    }
    _builder = resolve_builder(x, indices)
    _results = _builder.apply("Gather", [x, indices], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def GatherBlockQuantized(
    codes: Operand,
    indices: Operand,
    scales: Operand,
    zero_points: Operand | None = None,
    *,
    axis: int = 0,
    block_axis: int = 1,
    block_size: int = 128,
    bits: int = 4,
) -> TensorHolder:
    """Gathers along `axis` from a table that is quantised in blocks along `block_axis`.

    Only what is gathered is decoded. uint8 codes and zero points have `bits` each and are packed
    along the last axis, and their zero point defaults to the middle code. A `block_size` of 0 is
    the whole axis. A negative index counts from the end, and one out of range gives zeros.

    This operator is not part of GE.
    """
    _attributes = {"axis": axis, "block_axis": block_axis, "block_size": block_size, "bits": bits}
    _builder = resolve_builder(codes, indices, scales, zero_points)
    _results = _builder.apply(
        "GatherBlockQuantized",
        [codes, indices, scales, zero_points],
        _attributes,
    )
    return _typing.cast(TensorHolder, _results[0])


def GatherElements(x: Operand, index: Operand, *, dim: int = 0) -> TensorHolder:
    """NumPy's `take_along_axis`. A negative index counts from the end."""
    _attributes = {"dim": dim}
    _builder = resolve_builder(x, index)
    _results = _builder.apply("GatherElements", [x, index], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def GatherNd(x: Operand, indices: Operand, *, negative_index_support: bool = False) -> TensorHolder:
    """The slices of `x` whose leading indices lie along the last axis of `indices`."""
    _attributes = {"negative_index_support": negative_index_support}
    _builder = resolve_builder(x, indices)
    _results = _builder.apply("GatherNd", [x, indices], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def GatherV2(
    x: Operand,
    indices: Operand,
    axis: Operand,
    *,
    batch_dims: int = 0,
    is_preprocessed: bool = False,
    negative_index_support: bool = False,
) -> TensorHolder:
    """The slices of `x` at `indices` along `axis`, as NumPy's `take`."""
    _attributes = {
        "batch_dims": batch_dims,
        "is_preprocessed": is_preprocessed,
        "negative_index_support": negative_index_support,
    }
    _builder = resolve_builder(x, indices, axis)
    _results = _builder.apply("GatherV2", [x, indices, axis], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def GatherV2D(x: Operand, indices: Operand, *, axis: int) -> TensorHolder:
    """GatherV2 with its axis as an attribute."""
    _attributes = {"axis": axis}
    _builder = resolve_builder(x, indices)
    _results = _builder.apply("GatherV2D", [x, indices], _attributes)
    return _typing.cast(TensorHolder, _results[0])


class GeGluV2Output(_typing.NamedTuple):
    y: TensorHolder
    gelu: TensorHolder


def GeGluV2(
    x: TensorHolder,
    *,
    dim: int = -1,
    approximate: int = 1,
    activate_left: bool = False,
) -> GeGluV2Output:
    """`gelu` is the GELU of the second half of `x` along `dim`, and `y` that times the other half.

    `activate_left` takes the first half instead. `approximate` is 0 for erf and 1 for tanh.
    """
    _attributes = {"dim": dim, "approximate": approximate, "activate_left": activate_left}
    _builder = resolve_builder(x)
    _results = _builder.apply("GeGluV2", [x], _attributes)
    return GeGluV2Output(*_results)


def Gelu(x: TensorHolder) -> TensorHolder:
    """The tanh approximation of the Gaussian error linear unit."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Gelu", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def GeluV2(x: TensorHolder, *, approximate: str = 'none') -> TensorHolder:
    """The Gaussian error linear unit. `approximate` is "none" or "tanh"."""
    _attributes = {"approximate": approximate}
    _builder = resolve_builder(x)
    _results = _builder.apply("GeluV2", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def GlobalAveragePool(x: TensorHolder) -> TensorHolder:
    """The mean over the spatial axes, which stay with size 1. Without a format, C is axis 1."""
    _builder = resolve_builder(x)
    _results = _builder.apply("GlobalAveragePool", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def Greater(x1: Operand, x2: Operand) -> TensorHolder:
    """`x1 > x2`."""
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("Greater", [x1, x2], {})
    return _typing.cast(TensorHolder, _results[0])


def GreaterEqual(x1: Operand, x2: Operand) -> TensorHolder:
    """`x1 >= x2`."""
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("GreaterEqual", [x1, x2], {})
    return _typing.cast(TensorHolder, _results[0])


def GridSampler(
    x: Operand,
    grid: Operand,
    *,
    mode: str = 'linear',
    padding_mode: str = 'zeros',
    align_corners: bool = False,
) -> TensorHolder:
    """ONNX's GridSample, of any rank: `x` is [N, C, *spatial] and `grid` [N, *points, axes].

    Coordinates run from -1 to 1, and are listed from the last axis to the first.

    This operator is not part of GE.
    """
    _attributes = {"mode": mode, "padding_mode": padding_mode, "align_corners": align_corners}
    _builder = resolve_builder(x, grid)
    _results = _builder.apply("GridSampler", [x, grid], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def GridSampler2D(
    x: Operand,
    grid: Operand,
    *,
    interpolation_mode: str = 'bilinear',
    padding_mode: str = 'zeros',
    align_corners: bool = False,
) -> TensorHolder:
    """PyTorch's `grid_sample`: `grid` is [N, H, W, 2], with (x, y) from -1 to 1.

    `x` is NCHW unless it has a format. The modes are bilinear, nearest and bicubic.
    """
    _attributes = {
        "interpolation_mode": interpolation_mode,
        "padding_mode": padding_mode,
        "align_corners": align_corners,
    }
    _builder = resolve_builder(x, grid)
    _results = _builder.apply("GridSampler2D", [x, grid], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def GridSampler3D(
    x: Operand,
    grid: Operand,
    *,
    interpolation_mode: str = 'bilinear',
    padding_mode: str = 'zeros',
    data_format: str = 'NCDHW',
    align_corners: bool = False,
) -> TensorHolder:
    """GridSampler2D for volumes: `grid` is [N, D, H, W, 3]. The modes are bilinear and nearest."""
    _attributes = {
        "interpolation_mode": interpolation_mode,
        "padding_mode": padding_mode,
        "data_format": data_format,
        "align_corners": align_corners,
    }
    _builder = resolve_builder(x, grid)
    _results = _builder.apply("GridSampler3D", [x, grid], _attributes)
    return _typing.cast(TensorHolder, _results[0])


class GroupNormOutput(_typing.NamedTuple):
    y: TensorHolder
    mean: TensorHolder
    variance: TensorHolder


def GroupNorm(
    x: Operand,
    gamma: Operand,
    beta: Operand,
    *,
    num_groups: int,
    data_format: str = 'NCHW',
    eps: float = 0.0001,
    is_training: bool = True,
) -> GroupNormOutput:
    """Standardises each group of channels of each sample. The statistics are [N, num_groups].

    As in GE, `x` is (N, C, ...) whatever `data_format` says.
    """
    _attributes = {
        "num_groups": num_groups,
        "data_format": data_format,
        "eps": eps,
        "is_training": is_training,
    }
    _builder = resolve_builder(x, gamma, beta)
    _results = _builder.apply("GroupNorm", [x, gamma, beta], _attributes)
    return GroupNormOutput(*_results)


class GroupNormSiluOutput(_typing.NamedTuple):
    y: TensorHolder
    mean: TensorHolder
    variance: TensorHolder


def GroupNormSilu(
    x: Operand,
    gamma: Operand | None = None,
    beta: Operand | None = None,
    *,
    num_groups: int,
    eps: float = 0.0001,
) -> GroupNormSiluOutput:
    """GroupNormV2, and then Swish. The third output is that operator's, whatever its name says."""
    _attributes = {"num_groups": num_groups, "eps": eps}
    _builder = resolve_builder(x, gamma, beta)
    _results = _builder.apply("GroupNormSilu", [x, gamma, beta], _attributes)
    return GroupNormSiluOutput(*_results)


class GroupNormV2Output(_typing.NamedTuple):
    y: TensorHolder
    mean: TensorHolder
    rstd: TensorHolder


def GroupNormV2(
    x: Operand,
    gamma: Operand,
    beta: Operand,
    *,
    num_groups: int,
    data_format: str = 'NHWC',
    eps: float = 1e-05,
    is_training: bool = True,
) -> GroupNormV2Output:
    """GroupNorm that gives `1 / sqrt(variance + eps)` in place of the variance."""
    _attributes = {
        "num_groups": num_groups,
        "data_format": data_format,
        "eps": eps,
        "is_training": is_training,
    }
    _builder = resolve_builder(x, gamma, beta)
    _results = _builder.apply("GroupNormV2", [x, gamma, beta], _attributes)
    return GroupNormV2Output(*_results)


class GroupQueryAttentionOutput(_typing.NamedTuple):
    y: TensorHolder
    present_key: TensorHolder
    present_value: TensorHolder
    scores: TensorHolder


def GroupQueryAttention(
    query: Operand,
    key: Operand | None,
    value: Operand | None,
    past_key: Operand | None,
    past_value: Operand | None,
    last_positions: Operand,
    total_length: Operand,
    cos: Operand | None = None,
    sin: Operand | None = None,
    positions: Operand | None = None,
    score_bias: Operand | None = None,
    sinks: Operand | None = None,
    query_lengths: Operand | None = None,
    scale: Operand | None = None,
    *,
    query_heads: int,
    key_heads: int,
    causal: bool = True,
    window: int = -1,
    softcap: float = 0.0,
    interleaved: bool = False,
    scores_stage: int = 0,
) -> GroupQueryAttentionOutput:
    """Attention in the layout BSH that appends its keys and values to a cache in BNSD.

    Without `key` and `value`, `query` holds the heads of all three. After this step each entry of
    the batch has tokens up to its `last_positions`, and none has more than `total_length`. The new
    tokens are the last of them; a prompt that is shorter than S, or has `query_lengths`, is padded
    on the right. The present is as long as the past or `total_length`, and ends in zeros.

    `cos` and `sin` rotate the new queries and keys, by their places or by `positions`. A query
    sees the last `window` keys, its own included, or all for -1. `sinks` has a score for each head,
    which only adds to the softmax's sum. `scores` are taken before the softmax, or after it for a
    `scores_stage` of 1, and are 0 at the keys that are not seen.

    This operator is not part of GE.
    """
    _attributes = {
        "query_heads": query_heads,
        "key_heads": key_heads,
        "causal": causal,
        "window": window,
        "softcap": softcap,
        "interleaved": interleaved,
        "scores_stage": scores_stage,
    }
    _builder = resolve_builder(
        query,
        key,
        value,
        past_key,
        past_value,
        last_positions,
        total_length,
        cos,
        sin,
        positions,
        score_bias,
        sinks,
        query_lengths,
        scale,
    )
    _results = _builder.apply(
        "GroupQueryAttention",
        [query, key, value, past_key, past_value, last_positions, total_length, cos, sin, positions, score_bias, sinks, query_lengths, scale],
        _attributes,
    )
    return GroupQueryAttentionOutput(*_results)


def GroupedMatmul(
    x: Sequence[Operand],
    weight: Sequence[Operand],
    bias: Sequence[Operand],
    scale: Sequence[Operand],
    offset: Sequence[Operand],
    antiquant_scale: Sequence[Operand],
    antiquant_offset: Sequence[Operand],
    group_list: Operand | None,
    per_token_scale: Operand | None,
    y_num: int,
    *,
    split_item: int = 0,
    dtype: int | DataTypeLike = 0,
    transpose_weight: bool = False,
    transpose_x: bool = False,
    group_type: int | DataTypeLike = -1,
    group_list_type: int | DataTypeLike = 0,
    act_type: int | DataTypeLike = 0,
    tuning_config: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (0,),
) -> list[TensorHolder]:
    """`x[i] @ weight[i] + bias[i]` for each group i, of floats.

    With `group_type` 0, one `x` is cut into groups of rows by `group_list`: running totals for
    `group_list_type` 0 and counts for 1. `weight` and `bias` may each be one stack. `split_item` 0
    and 1 give an output for each group. 2 and 3 give one, with zeros in the rows beyond the groups.
    The inputs for quantisation must be unused.
    """
    _attributes = {
        "split_item": split_item,
        "dtype": dtype,
        "transpose_weight": transpose_weight,
        "transpose_x": transpose_x,
        "group_type": group_type,
        "group_list_type": group_list_type,
        "act_type": act_type,
        "tuning_config": tuning_config,
    }
    _builder = resolve_builder(
        x,
        weight,
        bias,
        scale,
        offset,
        antiquant_scale,
        antiquant_offset,
        group_list,
        per_token_scale,
    )
    _results = _builder.apply(
        "GroupedMatmul",
        [x, weight, bias, scale, offset, antiquant_scale, antiquant_offset, group_list, per_token_scale],
        _attributes,
        [y_num],
    )
    return _typing.cast(list[TensorHolder], _results[0])


def GroupedMatmulFinalizeRouting(
    x: Operand,
    w: Operand,
    scale: Operand | None = None,
    bias: Operand | None = None,
    pertoken_scale: Operand | None = None,
    group_list: Operand | None = None,
    shared_input: Operand | None = None,
    logit: Operand | None = None,
    row_index: Operand | None = None,
    offset: Operand | None = None,
    *,
    dtype: int | DataTypeLike = 0,
    shared_input_weight: float = 1.0,
    shared_input_offset: int = 0,
    transpose_x: bool = False,
    transpose_w: bool = False,
    output_bs: int = 0,
    group_list_type: int | DataTypeLike = 1,
    tuning_config: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (0,),
) -> TensorHolder:
    """GroupedMatmul of 8-bit operands, whose rows are added up into `output_bs` rows of float32.

    Row i, of expert e, adds `((x[i] @ w[e]) * scale[e] * pertoken_scale[i] + bias[e]) * logit[i]`
    to row `row_index[i]`. Rows beyond the groups add nothing. `shared_input * shared_input_weight`
    is added from row `shared_input_offset` on. An `offset` must be all zeros.
    """
    _attributes = {
        "dtype": dtype,
        "shared_input_weight": shared_input_weight,
        "shared_input_offset": shared_input_offset,
        "transpose_x": transpose_x,
        "transpose_w": transpose_w,
        "output_bs": output_bs,
        "group_list_type": group_list_type,
        "tuning_config": tuning_config,
    }
    _builder = resolve_builder(
        x,
        w,
        scale,
        bias,
        pertoken_scale,
        group_list,
        shared_input,
        logit,
        row_index,
        offset,
    )
    _results = _builder.apply(
        "GroupedMatmulFinalizeRouting",
        [x, w, scale, bias, pertoken_scale, group_list, shared_input, logit, row_index, offset],
        _attributes,
    )
    return _typing.cast(TensorHolder, _results[0])


def HardMax(x: TensorHolder, *, axis: int = -1) -> TensorHolder:
    """1 at the first largest element along `axis`, and 0 elsewhere."""
    _attributes = {"axis": axis}
    _builder = resolve_builder(x)
    _results = _builder.apply("HardMax", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def HardSigmoid(
    input_x: TensorHolder,
    *,
    alpha: float = 0.16666666,
    beta: float = 0.5,
) -> TensorHolder:
    """`alpha * x + beta`, clipped to the range 0 to 1."""
    _attributes = {"alpha": alpha, "beta": beta}
    _builder = resolve_builder(input_x)
    _results = _builder.apply("HardSigmoid", [input_x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def HardSwish(x: TensorHolder) -> TensorHolder:
    """`x * relu6(x + 3) / 6`."""
    _builder = resolve_builder(x)
    _results = _builder.apply("HardSwish", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def Hardmax(x: TensorHolder, *, axis: int = -1) -> TensorHolder:
    """HardMax, under ONNX's spelling.

    This operator is not part of GE.
    """
    _attributes = {"axis": axis}
    _builder = resolve_builder(x)
    _results = _builder.apply("Hardmax", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def HcomAllGather(
    x: TensorHolder,
    *,
    rank_size: int,
    group: str,
    fusion: int = 0,
    fusion_id: int = -1,
) -> TensorHolder:
    """The `x` of every rank, joined along the first axis."""
    _attributes = {"rank_size": rank_size, "group": group, "fusion": fusion, "fusion_id": fusion_id}
    _builder = resolve_builder(x)
    _results = _builder.apply("HcomAllGather", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def HcomAllReduce(
    x: TensorHolder,
    *,
    reduction: str,
    group: str,
    fusion: int = 1,
    fusion_id: int = -1,
) -> TensorHolder:
    """The sum, prod, max or min of `x` over the group's ranks."""
    _attributes = {"reduction": reduction, "group": group, "fusion": fusion, "fusion_id": fusion_id}
    _builder = resolve_builder(x)
    _results = _builder.apply("HcomAllReduce", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def HcomAllToAll(x: TensorHolder, *, group: str) -> TensorHolder:
    """Sends an equal block of `x`'s elements to each rank, and joins those that arrive."""
    _attributes = {"group": group}
    _builder = resolve_builder(x)
    _results = _builder.apply("HcomAllToAll", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def HcomAllToAllV(
    send_data: Operand,
    send_counts: Operand,
    send_displacements: Operand,
    recv_counts: Operand,
    recv_displacements: Operand,
    *,
    group: str,
) -> TensorHolder:
    """As HcomAllToAll, with a count and a displacement, in elements, for each rank.

    The result is flat. It ends with the last block, and is zero between blocks.
    """
    _attributes = {"group": group}
    _builder = resolve_builder(
        send_data,
        send_counts,
        send_displacements,
        recv_counts,
        recv_displacements,
    )
    _results = _builder.apply(
        "HcomAllToAllV",
        [send_data, send_counts, send_displacements, recv_counts, recv_displacements],
        _attributes,
    )
    return _typing.cast(TensorHolder, _results[0])


def HcomBroadcast(
    x: Sequence[Operand],
    y_num: int,
    *,
    root_rank: int,
    group: str,
    fusion: int = 0,
    fusion_id: int = -1,
) -> list[TensorHolder]:
    """The tensors of `root_rank`, on every rank."""
    _attributes = {"root_rank": root_rank, "group": group, "fusion": fusion, "fusion_id": fusion_id}
    _builder = resolve_builder(x)
    _results = _builder.apply("HcomBroadcast", [x], _attributes, [y_num])
    return _typing.cast(list[TensorHolder], _results[0])


def HcomReceive(
    owner_graph_builder: GraphBuilder,
    *,
    group: str,
    sr_tag: int,
    src_rank: int,
    shape: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    dtype: DataTypeLike,
) -> TensorHolder:
    """What the HcomSend of `src_rank` with the same tag sends. A size of -1 is the sender's."""
    _attributes = {
        "group": group,
        "sr_tag": sr_tag,
        "src_rank": src_rank,
        "shape": shape,
        "dtype": dtype,
    }
    _builder = resolve_builder(owner_graph_builder)
    _results = _builder.apply("HcomReceive", [], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def HcomReduce(
    x: TensorHolder,
    *,
    root_rank: int,
    reduction: str,
    group: str,
    fusion: int = 0,
    fusion_id: int = -1,
) -> TensorHolder:
    """The reduction of `x` over the ranks, on `root_rank`. The others get zeros."""
    _attributes = {
        "root_rank": root_rank,
        "reduction": reduction,
        "group": group,
        "fusion": fusion,
        "fusion_id": fusion_id,
    }
    _builder = resolve_builder(x)
    _results = _builder.apply("HcomReduce", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def HcomReduceScatter(
    x: TensorHolder,
    *,
    reduction: str,
    group: str,
    rank_size: int,
    fusion: int = 0,
    fusion_id: int = -1,
) -> TensorHolder:
    """This rank's block, along the first axis, of the reduction of `x` over the ranks."""
    _attributes = {
        "reduction": reduction,
        "group": group,
        "rank_size": rank_size,
        "fusion": fusion,
        "fusion_id": fusion_id,
    }
    _builder = resolve_builder(x)
    _results = _builder.apply("HcomReduceScatter", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def HcomSend(x: TensorHolder, *, group: str, sr_tag: int, dest_rank: int) -> TensorHolder:
    """Sends `x` to the HcomReceive of `dest_rank` that has the same tag. It does not wait."""
    _attributes = {"group": group, "sr_tag": sr_tag, "dest_rank": dest_rank}
    _builder = resolve_builder(x)
    _results = _builder.apply("HcomSend", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Hypot(x1: Operand, x2: Operand) -> TensorHolder:
    """`sqrt(x1**2 + x2**2)`, also where the squares overflow or vanish.

    This operator is not part of GE.
    """
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("Hypot", [x1, x2], {})
    return _typing.cast(TensorHolder, _results[0])


def Identity(x: TensorHolder) -> TensorHolder:
    """`x` itself."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Identity", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def IdentityN(x: Sequence[Operand], y_num: int) -> list[TensorHolder]:
    """Each tensor of `x` itself."""
    _builder = resolve_builder(x)
    _results = _builder.apply("IdentityN", [x], {}, [y_num])
    return _typing.cast(list[TensorHolder], _results[0])


def If(
    cond: Operand,
    input: Sequence[Operand],
    output_num: int,
    then_branch: Graph,
    else_branch: Graph,
) -> list[TensorHolder]:
    """Runs one of two subgraphs on `input`.

    A scalar `cond` is true if it is not zero, and any other if it has elements.
    """
    _builder = resolve_builder(cond, input)
    _results = _builder.apply("If", [cond, input], {}, [output_num], [then_branch, else_branch])
    return _typing.cast(list[TensorHolder], _results[0])


def IfWithSequences(
    cond: Operand,
    input: Sequence[Operand],
    output_num: int,
    then_branch: Graph,
    else_branch: Graph,
    *,
    ragged: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
) -> list[TensorHolder]:
    """If, whose outputs at the positions `ragged` are the rows of sequences, of any rank.

    This operator is not part of GE.
    """
    _attributes = {"ragged": ragged}
    _builder = resolve_builder(cond, input)
    _results = _builder.apply(
        "IfWithSequences",
        [cond, input],
        _attributes,
        [output_num],
        [then_branch, else_branch],
    )
    return _typing.cast(list[TensorHolder], _results[0])


def IncreFlashAttention(
    query: Operand,
    key: Sequence[Operand],
    value: Sequence[Operand],
    pse_shift: Operand | None = None,
    atten_mask: Operand | None = None,
    actual_seq_lengths: Operand | None = None,
    dequant_scale1: Operand | None = None,
    quant_scale1: Operand | None = None,
    dequant_scale2: Operand | None = None,
    quant_scale2: Operand | None = None,
    quant_offset2: Operand | None = None,
    antiquant_scale: Operand | None = None,
    antiquant_offset: Operand | None = None,
    block_table: Operand | None = None,
    kv_padding_size: Operand | None = None,
    *,
    num_heads: int,
    scale_value: float = 1.0,
    input_layout: str = 'BSH',
    num_key_value_heads: int = 1,
    block_size: int = 0,
    inner_precise: int = 1,
) -> TensorHolder:
    """PromptFlashAttention for one step of decoding.

    `key` and `value` each hold the whole batch, or parts of it that have one length.
    `actual_seq_lengths` counts keys, and a mask of rank 2 is (batch, key). The inputs for
    paging, padding and quantised operands must be left out.
    """
    _attributes = {
        "num_heads": num_heads,
        "scale_value": scale_value,
        "input_layout": input_layout,
        "num_key_value_heads": num_key_value_heads,
        "block_size": block_size,
        "inner_precise": inner_precise,
    }
    _builder = resolve_builder(
        query,
        key,
        value,
        pse_shift,
        atten_mask,
        actual_seq_lengths,
        dequant_scale1,
        quant_scale1,
        dequant_scale2,
        quant_scale2,
        quant_offset2,
        antiquant_scale,
        antiquant_offset,
        block_table,
        kv_padding_size,
    )
    _results = _builder.apply(
        "IncreFlashAttention",
        [query, key, value, pse_shift, atten_mask, actual_seq_lengths, dequant_scale1, quant_scale1, dequant_scale2, quant_scale2, quant_offset2, antiquant_scale, antiquant_offset, block_table, kv_padding_size],
        _attributes,
    )
    return _typing.cast(TensorHolder, _results[0])


def IndexByTensor(
    x: Operand,
    indices: Sequence[Operand],
    *,
    indices_mask: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
) -> TensorHolder:
    """NumPy's indexing by tensors of integers, which broadcast against each other.

    `indices_mask` has 1 for each leading axis that takes the next of `indices`, and 0 for one
    that is taken whole. By default they index the first axes.
    """
    _attributes = {"indices_mask": indices_mask}
    _builder = resolve_builder(x, indices)
    _results = _builder.apply("IndexByTensor", [x, indices], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def InplaceIndexAdd(
    var: Operand,
    indices: Operand,
    updates: Operand,
    alpha: Operand | None = None,
    *,
    axis: int,
) -> TensorHolder:
    """PyTorch's `index_add_`: adds `alpha * updates` to the slices at `indices` along `axis`."""
    _attributes = {"axis": axis}
    _builder = resolve_builder(var, indices, updates, alpha)
    _results = _builder.apply("InplaceIndexAdd", [var, indices, updates, alpha], _attributes)
    return _typing.cast(TensorHolder, _results[0])


class InsertItemOutput(_typing.NamedTuple):
    new_rows: TensorHolder
    new_shapes: TensorHolder


def InsertItem(
    rows: Operand,
    shapes: Operand,
    item: Operand,
    position: Operand | None = None,
) -> InsertItemOutput:
    """A sequence with `item` before `position`, or at its end.

    This operator is not part of GE.
    """
    _builder = resolve_builder(rows, shapes, item, position)
    _results = _builder.apply("InsertItem", [rows, shapes, item, position], {})
    return InsertItemOutput(*_results)


class InstanceNormOutput(_typing.NamedTuple):
    y: TensorHolder
    mean: TensorHolder
    variance: TensorHolder


def InstanceNorm(
    x: Operand,
    gamma: Operand,
    beta: Operand,
    *,
    data_format: str = 'NDHWC',
    epsilon: float = 1e-06,
) -> InstanceNormOutput:
    """Standardises each channel of each sample. The statistics keep the rank of `x`.

    GE leaves `data_format` at its default whatever `x` is. So that default counts only for an `x`
    of rank 5 that has no format. Any other follows its own format, and with none is (N, C, ...).
    """
    _attributes = {"data_format": data_format, "epsilon": epsilon}
    _builder = resolve_builder(x, gamma, beta)
    _results = _builder.apply("InstanceNorm", [x, gamma, beta], _attributes)
    return InstanceNormOutput(*_results)


def Inverse(x: TensorHolder) -> TensorHolder:
    """The inverse of each square matrix in the last two axes. A singular one's is not finite.

    This operator is not part of GE.
    """
    _builder = resolve_builder(x)
    _results = _builder.apply("Inverse", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def Invert(x: TensorHolder) -> TensorHolder:
    """`~x`."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Invert", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def IsFinite(x: TensorHolder) -> TensorHolder:
    """False at NaN and the infinities."""
    _builder = resolve_builder(x)
    _results = _builder.apply("IsFinite", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def IsInf(x: TensorHolder) -> TensorHolder:
    """True at either infinity."""
    _builder = resolve_builder(x)
    _results = _builder.apply("IsInf", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def IsNan(x: TensorHolder) -> TensorHolder:
    """True at NaN."""
    _builder = resolve_builder(x)
    _results = _builder.apply("IsNan", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def ItemAt(rows: Operand, shapes: Operand, position: Operand) -> TensorHolder:
    """The item of a sequence at `position`. It must have the highest rank among the items.

    This operator is not part of GE.
    """
    _builder = resolve_builder(rows, shapes, position)
    _results = _builder.apply("ItemAt", [rows, shapes, position], {})
    return _typing.cast(TensorHolder, _results[0])


def JoinItems(rows: Operand, shapes: Operand, *, axis: int, stacks: bool = False) -> TensorHolder:
    """A sequence's items, concatenated along `axis` or, if it `stacks`, along a new one.

    This operator is not part of GE.
    """
    _attributes = {"axis": axis, "stacks": stacks}
    _builder = resolve_builder(rows, shapes)
    _results = _builder.apply("JoinItems", [rows, shapes], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def JoinText(x1: Operand, x2: Operand) -> TensorHolder:
    """Each string of `x1`, followed by that of `x2`.

    This operator is not part of GE.
    """
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("JoinText", [x1, x2], {})
    return _typing.cast(TensorHolder, _results[0])


def LRN(
    x: TensorHolder,
    *,
    depth_radius: int = 5,
    bias: float = 1.0,
    alpha: float = 1.0,
    beta: float = 0.5,
    norm_region: str = 'ACROSS_CHANNELS',
) -> TensorHolder:
    """`x / (bias + alpha * sum(x * x)) ** beta` over the channels within `depth_radius`.

    As in TensorFlow, `x` is NHWC unless it has a format.
    """
    _attributes = {
        "depth_radius": depth_radius,
        "bias": bias,
        "alpha": alpha,
        "beta": beta,
        "norm_region": norm_region,
    }
    _builder = resolve_builder(x)
    _results = _builder.apply("LRN", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


class LayerNormOutput(_typing.NamedTuple):
    y: TensorHolder
    mean: TensorHolder
    variance: TensorHolder


def LayerNorm(
    x: Operand,
    gamma: Operand,
    beta: Operand,
    *,
    begin_norm_axis: int = 0,
    begin_params_axis: int = 0,
    epsilon: float = 1e-07,
) -> LayerNormOutput:
    """Standardises the axes from `begin_norm_axis` on, then applies `gamma` and `beta`."""
    _attributes = {
        "begin_norm_axis": begin_norm_axis,
        "begin_params_axis": begin_params_axis,
        "epsilon": epsilon,
    }
    _builder = resolve_builder(x, gamma, beta)
    _results = _builder.apply("LayerNorm", [x, gamma, beta], _attributes)
    return LayerNormOutput(*_results)


class LayerNormV3Output(_typing.NamedTuple):
    y: TensorHolder
    mean: TensorHolder
    rstd: TensorHolder


def LayerNormV3(
    x: Operand,
    gamma: Operand,
    beta: Operand,
    *,
    begin_norm_axis: int = 0,
    begin_params_axis: int = 0,
    epsilon: float = 1e-05,
) -> LayerNormV3Output:
    """LayerNorm that gives `1 / sqrt(variance + epsilon)` in place of the variance."""
    _attributes = {
        "begin_norm_axis": begin_norm_axis,
        "begin_params_axis": begin_params_axis,
        "epsilon": epsilon,
    }
    _builder = resolve_builder(x, gamma, beta)
    _results = _builder.apply("LayerNormV3", [x, gamma, beta], _attributes)
    return LayerNormV3Output(*_results)


class LayerNormV4Output(_typing.NamedTuple):
    y: TensorHolder
    mean: TensorHolder
    rstd: TensorHolder


def LayerNormV4(
    x: Operand,
    normalized_shape: Operand,
    gamma: Operand | None = None,
    beta: Operand | None = None,
    *,
    epsilon: float = 1e-05,
) -> LayerNormV4Output:
    """LayerNormV3 over the trailing axes, whose sizes are `normalized_shape`."""
    _attributes = {"epsilon": epsilon}
    _builder = resolve_builder(x, normalized_shape, gamma, beta)
    _results = _builder.apply("LayerNormV4", [x, normalized_shape, gamma, beta], _attributes)
    return LayerNormV4Output(*_results)


def LeakyRelu(x: TensorHolder, *, negative_slope: float = 0.0) -> TensorHolder:
    """`x`, times `negative_slope` where it is negative."""
    _attributes = {"negative_slope": negative_slope}
    _builder = resolve_builder(x)
    _results = _builder.apply("LeakyRelu", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def LeftShift(x: Operand, y: Operand) -> TensorHolder:
    """`x << y`, as BitShift."""
    _builder = resolve_builder(x, y)
    _results = _builder.apply("LeftShift", [x, y], {})
    return _typing.cast(TensorHolder, _results[0])


def Lerp(start: Operand, end: Operand, weight: Operand) -> TensorHolder:
    """`start + weight * (end - start)`."""
    _builder = resolve_builder(start, end, weight)
    _results = _builder.apply("Lerp", [start, end, weight], {})
    return _typing.cast(TensorHolder, _results[0])


def Less(x1: Operand, x2: Operand) -> TensorHolder:
    """`x1 < x2`."""
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("Less", [x1, x2], {})
    return _typing.cast(TensorHolder, _results[0])


def LessEqual(x1: Operand, x2: Operand) -> TensorHolder:
    """`x1 <= x2`."""
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("LessEqual", [x1, x2], {})
    return _typing.cast(TensorHolder, _results[0])


def Lgamma(x: TensorHolder) -> TensorHolder:
    """The logarithm of the gamma function's absolute value."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Lgamma", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def LinSpace(start: Operand, stop: Operand, num: Operand) -> TensorHolder:
    """`num` evenly spaced numbers from `start` to `stop`, both included."""
    _builder = resolve_builder(start, stop, num)
    _results = _builder.apply("LinSpace", [start, stop, num], {})
    return _typing.cast(TensorHolder, _results[0])


def ListLimits(most: Operand, item_shape: Operand) -> TensorHolder:
    """A list's greatest length and the declared shape of its items, in one vector.

    -1 leaves the length, a size or the whole shape open.

    This operator is not part of GE.
    """
    _builder = resolve_builder(most, item_shape)
    _results = _builder.apply("ListLimits", [most, item_shape], {})
    return _typing.cast(TensorHolder, _results[0])


def LocalResponseNorm(
    x: TensorHolder,
    *,
    size: int,
    bias: float = 1.0,
    alpha: float = 0.0001,
    beta: float = 0.75,
) -> TensorHolder:
    """ONNX's LRN: `x / (bias + alpha * mean(x * x)) ** beta` over `size` channels on axis 1.

    This operator is not part of GE.
    """
    _attributes = {"size": size, "bias": bias, "alpha": alpha, "beta": beta}
    _builder = resolve_builder(x)
    _results = _builder.apply("LocalResponseNorm", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Log(
    x: TensorHolder,
    *,
    base: float = -1.0,
    scale: float = 1.0,
    shift: float = 0.0,
) -> TensorHolder:
    """The logarithm of `scale * x + shift`. A base of -1 means e."""
    _attributes = {"base": base, "scale": scale, "shift": shift}
    _builder = resolve_builder(x)
    _results = _builder.apply("Log", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Log10(x: TensorHolder) -> TensorHolder:
    """The logarithm to base 10.

    This operator is not part of GE.
    """
    _builder = resolve_builder(x)
    _results = _builder.apply("Log10", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def Log1p(x: TensorHolder) -> TensorHolder:
    """`log(1 + x)`, accurate near zero."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Log1p", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def Log2(x: TensorHolder) -> TensorHolder:
    """The logarithm to base 2, exact at its powers.

    This operator is not part of GE.
    """
    _builder = resolve_builder(x)
    _results = _builder.apply("Log2", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def LogSigmoid(x: TensorHolder) -> TensorHolder:
    """`log(sigmoid(x))`."""
    _builder = resolve_builder(x)
    _results = _builder.apply("LogSigmoid", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def LogSoftmaxV2(
    logits: TensorHolder,
    *,
    axes: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (-1,),
) -> TensorHolder:
    """The logarithm of the softmax over `axes`."""
    _attributes = {"axes": axes}
    _builder = resolve_builder(logits)
    _results = _builder.apply("LogSoftmaxV2", [logits], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def LogicalAnd(x1: Operand, x2: Operand) -> TensorHolder:
    """True where both are."""
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("LogicalAnd", [x1, x2], {})
    return _typing.cast(TensorHolder, _results[0])


def LogicalNot(x: TensorHolder) -> TensorHolder:
    """True where `x` is not."""
    _builder = resolve_builder(x)
    _results = _builder.apply("LogicalNot", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def LogicalOr(x1: Operand, x2: Operand) -> TensorHolder:
    """True where either is."""
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("LogicalOr", [x1, x2], {})
    return _typing.cast(TensorHolder, _results[0])


def Loop(
    trip_count: Operand | None,
    cond: Operand | None,
    input: Sequence[Operand],
    fixed: Sequence[Operand],
    output_num: int,
    body: Graph,
    *,
    ragged: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
) -> list[TensorHolder]:
    """ONNX's loop: at most `trip_count` trips, for as long as the condition holds, if given.

    `body` takes the trip's number, the condition, `input` and `fixed`. It gives the next condition,
    the next `input`, and values that are stacked along a new first axis. The `input` at the
    positions `ragged` is the rows of a sequence, whose rank may grow.

    This operator is not part of GE.
    """
    _attributes = {"ragged": ragged}
    _builder = resolve_builder(trip_count, cond, input, fixed)
    _results = _builder.apply(
        "Loop",
        [trip_count, cond, input, fixed],
        _attributes,
        [output_num],
        [body],
    )
    return _typing.cast(list[TensorHolder], _results[0])


def LpNormV2(
    x: TensorHolder,
    *,
    p: float = 2.0,
    axes: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    keepdim: bool = False,
    epsilon: float = 1e-12,
) -> TensorHolder:
    """PyTorch's `p`-norm over `axes`, or over all if there are none. `epsilon` is not used."""
    _attributes = {"p": p, "axes": axes, "keepdim": keepdim, "epsilon": epsilon}
    _builder = resolve_builder(x)
    _results = _builder.apply("LpNormV2", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def LpPooling(
    x: TensorHolder,
    *,
    kernel_shape: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    strides: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    pads: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    dilations: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    auto_pad: str = 'NOTSET',
    ceil_mode: bool = False,
    p: float = 2.0,
) -> TensorHolder:
    """ONNX's LpPool: the `p`-norm of each window of MaxPooling.

    This operator is not part of GE.
    """
    _attributes = {
        "kernel_shape": kernel_shape,
        "strides": strides,
        "pads": pads,
        "dilations": dilations,
        "auto_pad": auto_pad,
        "ceil_mode": ceil_mode,
        "p": p,
    }
    _builder = resolve_builder(x)
    _results = _builder.apply("LpPooling", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def MaskedFill(x: Operand, mask: Operand, value: Operand) -> TensorHolder:
    """`value` where `mask` holds, else `x`. All three broadcast."""
    _builder = resolve_builder(x, mask, value)
    _results = _builder.apply("MaskedFill", [x, mask, value], {})
    return _typing.cast(TensorHolder, _results[0])


def MatMul(
    x1: Operand,
    x2: Operand,
    bias: Operand | None = None,
    *,
    transpose_x1: bool = False,
    transpose_x2: bool = False,
) -> TensorHolder:
    """`x1 @ x2 + bias`, with either operand transposed first."""
    _attributes = {"transpose_x1": transpose_x1, "transpose_x2": transpose_x2}
    _builder = resolve_builder(x1, x2, bias)
    _results = _builder.apply("MatMul", [x1, x2, bias], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def MatMulInteger(
    a: Operand,
    b: Operand,
    a_zero_point: Operand | None = None,
    b_zero_point: Operand | None = None,
) -> TensorHolder:
    """`(a - a_zero_point) @ (b - b_zero_point)`, exactly, in int32.

    There is one zero point, or one for each row of `a` or column of `b`.

    This operator is not part of GE.
    """
    _builder = resolve_builder(a, b, a_zero_point, b_zero_point)
    _results = _builder.apply("MatMulInteger", [a, b, a_zero_point, b_zero_point], {})
    return _typing.cast(TensorHolder, _results[0])


def MatMulNBits(
    x: Operand,
    codes: Operand,
    scales: Operand,
    zero_points: Operand | None = None,
    block_indices: Operand | None = None,
    bias: Operand | None = None,
    *,
    depth: int,
    columns: int,
    block_size: int,
    bits: int = 4,
    accuracy_level: int = 0,
) -> TensorHolder:
    """`x @ ((codes - zero_points) * scales) + bias`, for a matrix of `depth` by `columns` codes.

    The bytes `codes` hold one column after another, lowest bits first, in whole blocks. Each block
    has a scale and a zero point, which is a float, or a code packed likewise, or else the middle
    code. `block_indices` gives the block of each row, if they are not in order. `accuracy_level`
    allows `x` to be rounded: 2 to float16, 3 to bfloat16 and 4 to int8. Only the last is done.

    This operator is not part of GE.
    """
    _attributes = {
        "depth": depth,
        "columns": columns,
        "block_size": block_size,
        "bits": bits,
        "accuracy_level": accuracy_level,
    }
    _builder = resolve_builder(x, codes, scales, zero_points, block_indices, bias)
    _results = _builder.apply(
        "MatMulNBits",
        [x, codes, scales, zero_points, block_indices, bias],
        _attributes,
    )
    return _typing.cast(TensorHolder, _results[0])


def MatMulV2(
    x1: Operand,
    x2: Operand,
    bias: Operand | None = None,
    offset_w: Operand | None = None,
    *,
    transpose_x1: bool = False,
    transpose_x2: bool = False,
    offset_x: int = 0,
) -> TensorHolder:
    """MatMul with ports for quantisation offsets, which must be left out."""
    _attributes = {"transpose_x1": transpose_x1, "transpose_x2": transpose_x2, "offset_x": offset_x}
    _builder = resolve_builder(x1, x2, bias, offset_w)
    _results = _builder.apply("MatMulV2", [x1, x2, bias, offset_w], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def MatMulV3(
    x1: Operand,
    x2: Operand,
    bias: Operand | None = None,
    offset_w: Operand | None = None,
    *,
    transpose_x1: bool = False,
    transpose_x2: bool = False,
    offset_x: int = 0,
    opImplMode: int = 1,
) -> TensorHolder:
    """MatMulV2 with a hint for GE's hardware, which is ignored."""
    _attributes = {
        "transpose_x1": transpose_x1,
        "transpose_x2": transpose_x2,
        "offset_x": offset_x,
        "opImplMode": opImplMode,
    }
    _builder = resolve_builder(x1, x2, bias, offset_w)
    _results = _builder.apply("MatMulV3", [x1, x2, bias, offset_w], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def MatchText(x: TensorHolder, *, pattern: str) -> TensorHolder:
    """Whether each whole string matches a pattern in RE2's syntax.

    This operator is not part of GE.
    """
    _attributes = {"pattern": pattern}
    _builder = resolve_builder(x)
    _results = _builder.apply("MatchText", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def MaxPool(
    x: TensorHolder,
    *,
    ksize: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    strides: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    padding: str,
    data_format: str = 'NHWC',
) -> TensorHolder:
    """The maximum of each window. `padding` is SAME or VALID, as in TensorFlow."""
    _attributes = {
        "ksize": ksize,
        "strides": strides,
        "padding": padding,
        "data_format": data_format,
    }
    _builder = resolve_builder(x)
    _results = _builder.apply("MaxPool", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def MaxPool3D(
    x: TensorHolder,
    *,
    ksize: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    strides: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    padding: str,
    pads: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (0, 0, 0, 0, 0, 0),
    dilation: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (1, 1, 1, 1, 1),
    ceil_mode: int = 0,
    data_format: str = 'NDHWC',
) -> TensorHolder:
    """MaxPoolV3 with a depth axis, whose pair of pads comes first. Lists have 1, 3 or 5 entries."""
    _attributes = {
        "ksize": ksize,
        "strides": strides,
        "padding": padding,
        "pads": pads,
        "dilation": dilation,
        "ceil_mode": ceil_mode,
        "data_format": data_format,
    }
    _builder = resolve_builder(x)
    _results = _builder.apply("MaxPool3D", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def MaxPoolV3(
    x: TensorHolder,
    *,
    ksize: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    strides: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    padding_mode: str = 'CALCULATED',
    pads: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (0, 0, 0, 0),
    data_format: str = 'NCHW',
    global_pooling: bool = False,
    ceil_mode: bool = False,
) -> TensorHolder:
    """MaxPool whose mode CALCULATED takes `ceil_mode` and `pads`: top, bottom, left, right."""
    _attributes = {
        "ksize": ksize,
        "strides": strides,
        "padding_mode": padding_mode,
        "pads": pads,
        "data_format": data_format,
        "global_pooling": global_pooling,
        "ceil_mode": ceil_mode,
    }
    _builder = resolve_builder(x)
    _results = _builder.apply("MaxPoolV3", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


class MaxPoolWithArgmaxV1Output(_typing.NamedTuple):
    y: TensorHolder
    argmax: TensorHolder


def MaxPoolWithArgmaxV1(
    x: TensorHolder,
    *,
    ksize: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    strides: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    pads: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    dtype: int | DataTypeLike = 3,
    dilation: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (1, 1, 1, 1),
    ceil_mode: bool = False,
) -> MaxPoolWithArgmaxV1Output:
    """MaxPoolWithArgmaxV3 whose lists are [1, h, w, 1]. `x` is NCHW unless it has a format.

    `argmax` is that operator's too, where Ascend gives a mask in a layout of its hardware.
    """
    _attributes = {
        "ksize": ksize,
        "strides": strides,
        "pads": pads,
        "dtype": dtype,
        "dilation": dilation,
        "ceil_mode": ceil_mode,
    }
    _builder = resolve_builder(x)
    _results = _builder.apply("MaxPoolWithArgmaxV1", [x], _attributes)
    return MaxPoolWithArgmaxV1Output(*_results)


class MaxPoolWithArgmaxV3Output(_typing.NamedTuple):
    y: TensorHolder
    argmax: TensorHolder


def MaxPoolWithArgmaxV3(
    x: TensorHolder,
    *,
    ksize: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    strides: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    pads: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    dtype: int | DataTypeLike = 3,
    dilation: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (1, 1),
    ceil_mode: bool = False,
    data_format: str = 'NCHW',
) -> MaxPoolWithArgmaxV3Output:
    """PyTorch's `max_pool2d_with_indices`. The lists are [h, w], and `pads` is for both sides.

    `argmax` is `row * width + column`. `x` may lack the axis N.
    """
    _attributes = {
        "ksize": ksize,
        "strides": strides,
        "pads": pads,
        "dtype": dtype,
        "dilation": dilation,
        "ceil_mode": ceil_mode,
        "data_format": data_format,
    }
    _builder = resolve_builder(x)
    _results = _builder.apply("MaxPoolWithArgmaxV3", [x], _attributes)
    return MaxPoolWithArgmaxV3Output(*_results)


class MaxPoolingOutput(_typing.NamedTuple):
    y: TensorHolder
    indices: TensorHolder


def MaxPooling(
    x: TensorHolder,
    *,
    kernel_shape: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    strides: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    pads: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    dilations: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    auto_pad: str = 'NOTSET',
    ceil_mode: bool = False,
    column_major: bool = False,
    last_nan: bool = False,
) -> MaxPoolingOutput:
    """ONNX's MaxPool over [N, C, *spatial]. With no `kernel_shape`, the window is everything.

    An index is that of the first maximum or NaN. `last_nan` takes the last NaN, as PyTorch does.

    This operator is not part of GE.
    """
    _attributes = {
        "kernel_shape": kernel_shape,
        "strides": strides,
        "pads": pads,
        "dilations": dilations,
        "auto_pad": auto_pad,
        "ceil_mode": ceil_mode,
        "column_major": column_major,
        "last_nan": last_nan,
    }
    _builder = resolve_builder(x)
    _results = _builder.apply("MaxPooling", [x], _attributes)
    return MaxPoolingOutput(*_results)


def MaxUnpool(x: Operand, indices: Operand, shape: Operand) -> TensorHolder:
    """Zeros of `shape`, with each element of `x` at the row-major position that `indices` has.

    This operator is not part of GE.
    """
    _builder = resolve_builder(x, indices, shape)
    _results = _builder.apply("MaxUnpool", [x, indices, shape], {})
    return _typing.cast(TensorHolder, _results[0])


def Maximum(x1: Operand, x2: Operand) -> TensorHolder:
    """The larger of the two, or NaN if either is."""
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("Maximum", [x1, x2], {})
    return _typing.cast(TensorHolder, _results[0])


def MelWeightMatrix(
    bands: Operand,
    length: Operand,
    sample_rate: Operand,
    lowest: Operand,
    highest: Operand,
    *,
    dtype: DataTypeLike = DataType.DT_FLOAT,
) -> TensorHolder:
    """Triangular filters that are evenly spaced in mels, from `lowest` to `highest` hertz.

    It has a row for each frequency of a one-sided DFT of `length`, and a column for each band.

    This operator is not part of GE.
    """
    _attributes = {"dtype": dtype}
    _builder = resolve_builder(bands, length, sample_rate, lowest, highest)
    _results = _builder.apply(
        "MelWeightMatrix",
        [bands, length, sample_rate, lowest, highest],
        _attributes,
    )
    return _typing.cast(TensorHolder, _results[0])


def Minimum(x1: Operand, x2: Operand) -> TensorHolder:
    """The smaller of the two, or NaN if either is."""
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("Minimum", [x1, x2], {})
    return _typing.cast(TensorHolder, _results[0])


def MirrorPad(x: Operand, paddings: Operand, *, mode: str) -> TensorHolder:
    """Pads with a mirror image, which repeats the edge in `mode` SYMMETRIC and not in REFLECT."""
    _attributes = {"mode": mode}
    _builder = resolve_builder(x, paddings)
    _results = _builder.apply("MirrorPad", [x, paddings], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Mish(x: TensorHolder) -> TensorHolder:
    """`x * tanh(softplus(x))`."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Mish", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def MixtureOfExperts(
    x: Operand,
    logits: Operand,
    up: Operand,
    up_bias: Operand | None,
    down: Operand,
    down_bias: Operand | None = None,
    linear: Operand | None = None,
    linear_bias: Operand | None = None,
    shares: Operand | None = None,
    *,
    k: int = 1,
    normalises: bool = False,
    activation: str = 'relu',
    fusion: int = 0,
    alpha: float = 1.0,
    beta: float = 0.0,
    limit: float = float("inf"),
) -> TensorHolder:
    """Each token's `k` experts with the highest `logits`, weighted by their softmax or `shares`.

    The weights of a token sum to 1 if it `normalises`. Matrices are (expert, out, in). An expert is
    `down(activation(up(x)) * linear(x))`. For swiglu and geglu, `up` may hold `linear` too: in
    every other row for `fusion` 1, or in its second half for 2. swiglu is
    `swish(min(gate, limit), alpha) * (clip(linear, -limit, limit) + beta)`.

    This operator is not part of GE.
    """
    _attributes = {
        "k": k,
        "normalises": normalises,
        "activation": activation,
        "fusion": fusion,
        "alpha": alpha,
        "beta": beta,
        "limit": limit,
    }
    _builder = resolve_builder(x, logits, up, up_bias, down, down_bias, linear, linear_bias, shares)
    _results = _builder.apply(
        "MixtureOfExperts",
        [x, logits, up, up_bias, down, down_bias, linear, linear_bias, shares],
        _attributes,
    )
    return _typing.cast(TensorHolder, _results[0])


def Mod(x1: Operand, x2: Operand) -> TensorHolder:
    """C's `fmod`, which has the sign of `x1`. Integers give 0 where `x2` is 0."""
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("Mod", [x1, x2], {})
    return _typing.cast(TensorHolder, _results[0])


def MoeComputeExpertTokens(sorted_experts: TensorHolder, *, num_experts: int) -> TensorHolder:
    """Entry e counts the `sorted_experts` that are at most e: GroupedMatmul's running totals."""
    _attributes = {"num_experts": num_experts}
    _builder = resolve_builder(sorted_experts)
    _results = _builder.apply("MoeComputeExpertTokens", [sorted_experts], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def MoeFinalizeRouting(
    expanded_x: Operand,
    x1: Operand,
    x2: Operand | None,
    bias: Operand,
    scales: Operand,
    expanded_row_idx: Operand,
    expanded_expert_idx: Operand,
) -> TensorHolder:
    """Undoes MoeInitRouting: `x1 + x2` plus each row's results, weighted by `scales` (row, k).

    Each result first gets the row of `bias` that `expanded_expert_idx`, (row, k), names.
    """
    _builder = resolve_builder(
        expanded_x,
        x1,
        x2,
        bias,
        scales,
        expanded_row_idx,
        expanded_expert_idx,
    )
    _results = _builder.apply(
        "MoeFinalizeRouting",
        [expanded_x, x1, x2, bias, scales, expanded_row_idx, expanded_expert_idx],
        {},
    )
    return _typing.cast(TensorHolder, _results[0])


def MoeFinalizeRoutingV2(
    expanded_x: Operand,
    expanded_row_idx: Operand,
    x1: Operand | None = None,
    x2: Operand | None = None,
    bias: Operand | None = None,
    scales: Operand | None = None,
    expert_idx: Operand | None = None,
    *,
    drop_pad_mode: int = 0,
    K: int = 1,
) -> TensorHolder:
    """MoeFinalizeRouting without the terms that are left out. Without `scales`, k is `K`."""
    _attributes = {"drop_pad_mode": drop_pad_mode, "K": K}
    _builder = resolve_builder(expanded_x, expanded_row_idx, x1, x2, bias, scales, expert_idx)
    _results = _builder.apply(
        "MoeFinalizeRoutingV2",
        [expanded_x, expanded_row_idx, x1, x2, bias, scales, expert_idx],
        _attributes,
    )
    return _typing.cast(TensorHolder, _results[0])


class MoeGatingTopKOutput(_typing.NamedTuple):
    y: TensorHolder
    expert_idx: TensorHolder
    y2: TensorHolder


def MoeGatingTopK(
    x: Operand,
    bias: Operand | None = None,
    input_ids: Operand | None = None,
    tid2eid: Operand | None = None,
    *,
    k: int,
    k_group: int = 1,
    group_count: int = 1,
    group_select_mode: int = 0,
    renorm: int = 0,
    norm_type: int | DataTypeLike = 0,
    out_flag: bool = False,
    routed_scaling_factor: float = 1.0,
    eps: float = 1e-20,
) -> MoeGatingTopKOutput:
    """Chooses `k` experts for each row of `x`, from its `k_group` best groups of experts.

    `y2`, in float32, is the softmax (`norm_type` 0) or the sigmoid (1) of `x`. Experts are ranked
    by that plus `bias`, and the `group_count` groups by their best expert (`group_select_mode` 0)
    or the sum of their best two (1). `y` is the chosen part of `y2`, scaled to sum to
    `routed_scaling_factor`. `input_ids` and `tid2eid` must be left out.
    """
    _attributes = {
        "k": k,
        "k_group": k_group,
        "group_count": group_count,
        "group_select_mode": group_select_mode,
        "renorm": renorm,
        "norm_type": norm_type,
        "out_flag": out_flag,
        "routed_scaling_factor": routed_scaling_factor,
        "eps": eps,
    }
    _builder = resolve_builder(x, bias, input_ids, tid2eid)
    _results = _builder.apply("MoeGatingTopK", [x, bias, input_ids, tid2eid], _attributes)
    return MoeGatingTopKOutput(*_results)


class MoeGatingTopKSoftmaxOutput(_typing.NamedTuple):
    y: TensorHolder
    expert_idx: TensorHolder
    row_idx: TensorHolder


def MoeGatingTopKSoftmax(
    x: Operand,
    finished: Operand | None = None,
    *,
    k: int,
) -> MoeGatingTopKSoftmaxOutput:
    """The `k` largest of the softmax over the last axis, their experts, and `j * rows + i`.

    A row that is `finished` gets the number of experts, which is no expert's.
    """
    _attributes = {"k": k}
    _builder = resolve_builder(x, finished)
    _results = _builder.apply("MoeGatingTopKSoftmax", [x, finished], _attributes)
    return MoeGatingTopKSoftmaxOutput(*_results)


class MoeInitRoutingOutput(_typing.NamedTuple):
    expanded_x: TensorHolder
    expanded_row_idx: TensorHolder
    expanded_expert_idx: TensorHolder


def MoeInitRouting(
    x: Operand,
    row_idx: Operand,
    expert_idx: Operand,
    *,
    active_num: int,
) -> MoeInitRoutingOutput:
    """Copies each row of `x` for each of its experts, in the order of the experts.

    The indices are MoeGatingTopKSoftmax's. `expanded_row_idx[n]` is the place of the copy whose
    `row_idx` is n. Only the first `active_num * k` copies are made.
    """
    _attributes = {"active_num": active_num}
    _builder = resolve_builder(x, row_idx, expert_idx)
    _results = _builder.apply("MoeInitRouting", [x, row_idx, expert_idx], _attributes)
    return MoeInitRoutingOutput(*_results)


def MoveAxis(x: TensorHolder, *, source: int, destination: int) -> TensorHolder:
    """Transpose that moves one axis and keeps the order of the others, whatever the rank.

    This operator is not part of GE.
    """
    _attributes = {"source": source, "destination": destination}
    _builder = resolve_builder(x)
    _results = _builder.apply("MoveAxis", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Mul(x1: Operand, x2: Operand) -> TensorHolder:
    """`x1 * x2`."""
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("Mul", [x1, x2], {})
    return _typing.cast(TensorHolder, _results[0])


def Muls(x: TensorHolder, *, value: float) -> TensorHolder:
    """`x * value`, in the type of `x`."""
    _attributes = {"value": value}
    _builder = resolve_builder(x)
    _results = _builder.apply("Muls", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


class MultiHeadAttentionOutput(_typing.NamedTuple):
    y: TensorHolder
    present_key: TensorHolder
    present_value: TensorHolder
    scores: TensorHolder


def MultiHeadAttention(
    query: Operand,
    key: Operand | None = None,
    value: Operand | None = None,
    bias: Operand | None = None,
    mask: Operand | None = None,
    score_bias: Operand | None = None,
    past_key: Operand | None = None,
    past_value: Operand | None = None,
    scale: Operand | None = None,
    *,
    heads: int,
    causal: bool = False,
    mask_value: float = -10000.0,
) -> MultiHeadAttentionOutput:
    """Attention in the layout BSH, with a past and a present in BNSD.

    `query` may instead hold all three operands as (B, S, N, 3, D), and `key` the last two as
    (B, S, N, 2, D). `bias` holds their three biases in a row. Keys and values in BNSD are a cache,
    which has had its bias. `mask_value` is added to the scores of the keys that `mask` hides.
    That is 0 at those keys, as (batch, key) or (batch, query, key), or it is a vector: where the
    keys of each entry end, and then perhaps where they start. `scores` are those of the softmax.

    This operator is not part of GE.
    """
    _attributes = {"heads": heads, "causal": causal, "mask_value": mask_value}
    _builder = resolve_builder(
        query,
        key,
        value,
        bias,
        mask,
        score_bias,
        past_key,
        past_value,
        scale,
    )
    _results = _builder.apply(
        "MultiHeadAttention",
        [query, key, value, bias, mask, score_bias, past_key, past_value, scale],
        _attributes,
    )
    return MultiHeadAttentionOutput(*_results)


def Multinomial(
    logits: Operand,
    num_samples: Operand,
    *,
    dtype: DataTypeLike = DataType.DT_INT64,
    seed: int = 0,
    seed2: int = 0,
) -> TensorHolder:
    """For each row of `logits`, `num_samples` class numbers drawn by its softmax."""
    _attributes = {"dtype": dtype, "seed": seed, "seed2": seed2}
    _builder = resolve_builder(logits, num_samples)
    _results = _builder.apply("Multinomial", [logits, num_samples], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def NanToNum(x: TensorHolder, *, nan: float, posinf: float, neginf: float) -> TensorHolder:
    """`x` with NaN and the two infinities replaced."""
    _attributes = {"nan": nan, "posinf": posinf, "neginf": neginf}
    _builder = resolve_builder(x)
    _results = _builder.apply("NanToNum", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Neg(x: TensorHolder) -> TensorHolder:
    """`-x`."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Neg", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def NoOp(owner_graph_builder: GraphBuilder) -> TensorHolder:
    """Does nothing. Control edges can meet at it."""
    _builder = resolve_builder(owner_graph_builder)
    _results = _builder.apply("NoOp", [], {})
    return _typing.cast(TensorHolder, _results[0])


def NonMaxSuppressionV3(
    boxes: Operand,
    scores: Operand,
    max_output_size: Operand,
    iou_threshold: Operand,
    score_threshold: Operand,
    *,
    offset: int = 0,
) -> TensorHolder:
    """The int32 indices of the kept boxes, best first. `offset` is added to each side's length."""
    _attributes = {"offset": offset}
    _builder = resolve_builder(boxes, scores, max_output_size, iou_threshold, score_threshold)
    _results = _builder.apply(
        "NonMaxSuppressionV3",
        [boxes, scores, max_output_size, iou_threshold, score_threshold],
        _attributes,
    )
    return _typing.cast(TensorHolder, _results[0])


def NonMaxSuppressionV6(
    boxes: Operand,
    scores: Operand,
    max_output_size: Operand | None = None,
    iou_threshold: Operand | None = None,
    score_threshold: Operand | None = None,
    *,
    center_point_box: int = 0,
    max_boxes_size: int = 0,
) -> TensorHolder:
    """ONNX's NonMaxSuppression, with int32 rows (batch, class, box) for just the kept boxes."""
    _attributes = {"center_point_box": center_point_box, "max_boxes_size": max_boxes_size}
    _builder = resolve_builder(boxes, scores, max_output_size, iou_threshold, score_threshold)
    _results = _builder.apply(
        "NonMaxSuppressionV6",
        [boxes, scores, max_output_size, iou_threshold, score_threshold],
        _attributes,
    )
    return _typing.cast(TensorHolder, _results[0])


def NonZero(
    x: TensorHolder,
    *,
    transpose: bool = False,
    dtype: DataTypeLike = DataType.DT_INT64,
) -> TensorHolder:
    """The index of each nonzero element: a row of `[count, rank]`, or a column if `transpose`."""
    _attributes = {"transpose": transpose, "dtype": dtype}
    _builder = resolve_builder(x)
    _results = _builder.apply("NonZero", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def NormaliseText(
    x: TensorHolder,
    *,
    case: str = 'NONE',
    stop_words: Sequence[str] | np.ndarray[_typing.Any, _typing.Any] = (),
    heeds_case: bool = False,
) -> TensorHolder:
    """A row of strings without the stop words, in "LOWER" or "UPPER" case. Of none, "" is left.

    This operator is not part of GE.
    """
    _attributes = {"case": case, "stop_words": stop_words, "heeds_case": heeds_case}
    _builder = resolve_builder(x)
    _results = _builder.apply("NormaliseText", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def NotEqual(x1: Operand, x2: Operand) -> TensorHolder:
    """`x1 != x2`."""
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("NotEqual", [x1, x2], {})
    return _typing.cast(TensorHolder, _results[0])


def OneHot(
    x: Operand,
    depth: Operand,
    on_value: Operand,
    off_value: Operand,
    *,
    axis: int = -1,
) -> TensorHolder:
    """A new `axis` of size `depth`, which holds `on_value` at index `x` and `off_value` elsewhere.

    An index that is negative or too large gives `off_value` throughout.
    """
    _attributes = {"axis": axis}
    _builder = resolve_builder(x, depth, on_value, off_value)
    _results = _builder.apply("OneHot", [x, depth, on_value, off_value], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def OnesLike(x: TensorHolder) -> TensorHolder:
    """Ones in the shape and type of `x`."""
    _builder = resolve_builder(x)
    _results = _builder.apply("OnesLike", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def PRelu(x: Operand, weight: Operand) -> TensorHolder:
    """`x * weight` where `x` is negative, else `x`.

    A vector has one slope, or one for each channel: axis 1, unless the format of `x` ends with C.
    Any other `weight` broadcasts.
    """
    _builder = resolve_builder(x, weight)
    _results = _builder.apply("PRelu", [x, weight], {})
    return _typing.cast(TensorHolder, _results[0])


def Pack(x: Sequence[Operand], *, axis: int = 0, N: int | None = None) -> TensorHolder:
    """Stacks tensors of one shape along a new `axis`."""
    _attributes = {"axis": axis, "N": N}
    _builder = resolve_builder(x)
    _results = _builder.apply("Pack", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def PackCodes(
    x: TensorHolder,
    *,
    radix: int,
    group_size: int = 1,
    axis: int = -1,
    dst_type: int | DataTypeLike = 4,
) -> TensorHolder:
    """Packs uint8 codes below `radix` into uint8 or uint32 words along `axis`.

    Each `group_size` codes are the digits, lowest first, of a number in as few bits as it needs.

    This operator is not part of GE.
    """
    _attributes = {"radix": radix, "group_size": group_size, "axis": axis, "dst_type": dst_type}
    _builder = resolve_builder(x)
    _results = _builder.apply("PackCodes", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Pad(x: Operand, paddings: Operand) -> TensorHolder:
    """Adds zeros. `paddings` has a row (before, after) for each axis."""
    _builder = resolve_builder(x, paddings)
    _results = _builder.apply("Pad", [x, paddings], {})
    return _typing.cast(TensorHolder, _results[0])


def PadAxes(
    x: Operand,
    paddings: Operand,
    constant_values: Operand | None,
    axes: Operand,
    *,
    mode: str = 'constant',
) -> TensorHolder:
    """PadV3 on the listed `axes`. `paddings` has all starts, then all ends.

    This operator is not part of GE.
    """
    _attributes = {"mode": mode}
    _builder = resolve_builder(x, paddings, constant_values, axes)
    _results = _builder.apply("PadAxes", [x, paddings, constant_values, axes], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def PadD(
    x: TensorHolder,
    *,
    paddings: Sequence[Sequence[int] | np.ndarray[_typing.Any, _typing.Any]] | np.ndarray[_typing.Any, _typing.Any],
) -> TensorHolder:
    """Pad with its paddings as an attribute."""
    _attributes = {"paddings": paddings}
    _builder = resolve_builder(x)
    _results = _builder.apply("PadD", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def PadV2(x: Operand, paddings: Operand, constant_values: Operand) -> TensorHolder:
    """Pad with the scalar `constant_values` in place of zeros."""
    _builder = resolve_builder(x, paddings, constant_values)
    _results = _builder.apply("PadV2", [x, paddings, constant_values], {})
    return _typing.cast(TensorHolder, _results[0])


def PadV3(
    x: Operand,
    paddings: Operand,
    constant_values: Operand | None = None,
    *,
    mode: str = 'constant',
    paddings_contiguous: bool = True,
) -> TensorHolder:
    """Pads in `mode` constant, reflect, edge, symmetric or circular. Negative amounts crop.

    `paddings` has a pair for each axis if `paddings_contiguous`; else all starts, then all ends.
    """
    _attributes = {"mode": mode, "paddings_contiguous": paddings_contiguous}
    _builder = resolve_builder(x, paddings, constant_values)
    _results = _builder.apply("PadV3", [x, paddings, constant_values], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ParseNumbers(x: TensorHolder, *, dtype: DataTypeLike) -> TensorHolder:
    """The number that each string spells.

    This operator is not part of GE.
    """
    _attributes = {"dtype": dtype}
    _builder = resolve_builder(x)
    _results = _builder.apply("ParseNumbers", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def PartitionedCall(
    args: Sequence[Operand],
    output_num: int,
    f: Graph,
    *,
    config: str = '',
    config_proto: str = '',
    executor_type: str = '',
) -> list[TensorHolder]:
    """Runs `f` on `args`. It is compiled in place, and fuses with what surrounds it."""
    _attributes = {"config": config, "config_proto": config_proto, "executor_type": executor_type}
    _builder = resolve_builder(args)
    _results = _builder.apply("PartitionedCall", [args], _attributes, [output_num], [f])
    return _typing.cast(list[TensorHolder], _results[0])


def Permute(
    x: TensorHolder,
    *,
    order: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (0,),
) -> TensorHolder:
    """TransposeD in which the axes that `order` leaves out follow the others, as in Caffe."""
    _attributes = {"order": order}
    _builder = resolve_builder(x)
    _results = _builder.apply("Permute", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Pow(x1: Operand, x2: Operand) -> TensorHolder:
    """`x1` to the power `x2`."""
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("Pow", [x1, x2], {})
    return _typing.cast(TensorHolder, _results[0])


def PromptFlashAttention(
    query: Operand,
    key: Operand,
    value: Operand,
    pse_shift: Operand | None = None,
    atten_mask: Operand | None = None,
    actual_seq_lengths: Operand | None = None,
    actual_seq_lengths_kv: Operand | None = None,
    deq_scale1: Operand | None = None,
    quant_scale1: Operand | None = None,
    deq_scale2: Operand | None = None,
    quant_scale2: Operand | None = None,
    quant_offset2: Operand | None = None,
    *,
    num_heads: int,
    scale_value: float = 1.0,
    pre_tokens: int = 214748647,
    next_tokens: int = 0,
    input_layout: str = 'BSH',
    num_key_value_heads: int = 0,
    sparse_mode: int = 0,
    inner_precise: int = 1,
) -> TensorHolder:
    """`softmax(scale_value * query @ key.T + pse_shift) @ value`, for each head.

    A true entry of `atten_mask` hides a key. The mask is (query, key), (batch, query, key) or
    (batch, head, query, key). A query that sees no key, or lies past its length, gives zeros.

    In `sparse_mode` 0 and 1 the mask alone decides. The other modes do not read it: 2 is causal
    from the first key, 3 is causal from the last key, and 4 is a band of `pre_tokens` and
    `next_tokens` around the diagonal of 3.

    With `quant_scale2` the result is `round(result * quant_scale2 + quant_offset2)` as int8. Each
    has one element, or one for each channel of all heads. The other scales must be left out.
    """
    _attributes = {
        "num_heads": num_heads,
        "scale_value": scale_value,
        "pre_tokens": pre_tokens,
        "next_tokens": next_tokens,
        "input_layout": input_layout,
        "num_key_value_heads": num_key_value_heads,
        "sparse_mode": sparse_mode,
        "inner_precise": inner_precise,
    }
    _builder = resolve_builder(
        query,
        key,
        value,
        pse_shift,
        atten_mask,
        actual_seq_lengths,
        actual_seq_lengths_kv,
        deq_scale1,
        quant_scale1,
        deq_scale2,
        quant_scale2,
        quant_offset2,
    )
    _results = _builder.apply(
        "PromptFlashAttention",
        [query, key, value, pse_shift, atten_mask, actual_seq_lengths, actual_seq_lengths_kv, deq_scale1, quant_scale1, deq_scale2, quant_scale2, quant_offset2],
        _attributes,
    )
    return _typing.cast(TensorHolder, _results[0])


def QLinearMatMul(
    a: Operand,
    a_scale: Operand,
    a_zero_point: Operand,
    b: Operand,
    b_scale: Operand,
    b_zero_point: Operand,
    y_scale: Operand,
    y_zero_point: Operand,
) -> TensorHolder:
    """The product of two quantised matrices, quantised. Scales go by row and by column.

    This operator is not part of GE.
    """
    _builder = resolve_builder(
        a,
        a_scale,
        a_zero_point,
        b,
        b_scale,
        b_zero_point,
        y_scale,
        y_zero_point,
    )
    _results = _builder.apply(
        "QLinearMatMul",
        [a, a_scale, a_zero_point, b, b_scale, b_zero_point, y_scale, y_zero_point],
        {},
    )
    return _typing.cast(TensorHolder, _results[0])


def QuantBatchMatmulV3(
    x1: Operand,
    x2: Operand,
    scale: Operand,
    offset: Operand | None = None,
    bias: Operand | None = None,
    pertoken_scale: Operand | None = None,
    *,
    dtype: int | DataTypeLike,
    transpose_x1: bool = False,
    transpose_x2: bool = False,
) -> TensorHolder:
    """`(x1 @ x2 + bias) * scale * pertoken_scale + offset` of 8-bit operands, as `dtype`.

    A float `bias` is added after scaling. `scale` and `offset` have one element or one for each
    column, and `pertoken_scale` one for each row. An integer result is rounded, and saturates.
    """
    _attributes = {"dtype": dtype, "transpose_x1": transpose_x1, "transpose_x2": transpose_x2}
    _builder = resolve_builder(x1, x2, scale, offset, bias, pertoken_scale)
    _results = _builder.apply(
        "QuantBatchMatmulV3",
        [x1, x2, scale, offset, bias, pertoken_scale],
        _attributes,
    )
    return _typing.cast(TensorHolder, _results[0])


def Quantize(
    x: Operand,
    scales: Operand,
    zero_points: Operand | None = None,
    *,
    dtype: str,
    axis: int = 1,
) -> TensorHolder:
    """`round(x / scales) + zero_points`, saturated, with one scale or one for each index of `axis`.

    `dtype` is a PyTorch name, such as "torch.qint8", "torch.quint8" or "torch.qint32".
    """
    _attributes = {"dtype": dtype, "axis": axis}
    _builder = resolve_builder(x, scales, zero_points)
    _results = _builder.apply("Quantize", [x, scales, zero_points], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def QuantizeLinear(
    x: Operand,
    scale: Operand,
    zero_point: Operand | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    dst_type: int | DataTypeLike = -1,
    precision_type: int | DataTypeLike = -1,
    saturate: bool = True,
) -> TensorHolder:
    """`round(x / scale) + zero_point`, with ties to even and saturating, as in ONNX.

    There is one scale, or one for each position on `axis`, or one for each `block_size` of them.
    The result has `dst_type`, else the zero point's type, else uint8. The division is done in
    `precision_type`, else in the scale's type. Without `saturate`, an 8-bit float overflows.

    This operator is not part of GE.
    """
    _attributes = {
        "axis": axis,
        "block_size": block_size,
        "dst_type": dst_type,
        "precision_type": precision_type,
        "saturate": saturate,
    }
    _builder = resolve_builder(x, scale, zero_point)
    _results = _builder.apply("QuantizeLinear", [x, scale, zero_point], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ROIAlign(
    features: Operand,
    rois: Operand,
    rois_n: Operand | None = None,
    *,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
    sample_num: int = 2,
    roi_end_mode: int = 1,
) -> TensorHolder:
    """RegionAlign over regions (image, x1, y1, x2, y2). `rois_n` must be left out.

    `roi_end_mode` 0 takes them as they are, 1 adds one to x2 and y2, and 2 shifts them by half a
    pixel. `features` is NCHW unless it has a format.
    """
    _attributes = {
        "spatial_scale": spatial_scale,
        "pooled_height": pooled_height,
        "pooled_width": pooled_width,
        "sample_num": sample_num,
        "roi_end_mode": roi_end_mode,
    }
    _builder = resolve_builder(features, rois, rois_n)
    _results = _builder.apply("ROIAlign", [features, rois, rois_n], _attributes)
    return _typing.cast(TensorHolder, _results[0])


class RandomDropoutOutput(_typing.NamedTuple):
    y: TensorHolder
    mask: TensorHolder


def RandomDropout(
    x: Operand,
    ratio: Operand,
    training: Operand,
    *,
    seed: int = 0,
) -> RandomDropoutOutput:
    """In `training`, zeroes each element with the chance `ratio`, and scales the rest up.

    This operator is not part of GE.
    """
    _attributes = {"seed": seed}
    _builder = resolve_builder(x, ratio, training)
    _results = _builder.apply("RandomDropout", [x, ratio, training], _attributes)
    return RandomDropoutOutput(*_results)


def RandomLike(x: TensorHolder, *, normal: bool = False, seed: int = 0) -> TensorHolder:
    """Numbers in the shape and type of `x`: as RandomUniform's, or else standard `normal` ones.

    This operator is not part of GE.
    """
    _attributes = {"normal": normal, "seed": seed}
    _builder = resolve_builder(x)
    _results = _builder.apply("RandomLike", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def RandomUniform(
    shape: TensorHolder,
    *,
    dtype: DataTypeLike,
    seed: int = 0,
    seed2: int = 0,
) -> TensorHolder:
    """Numbers from 0 up to but not including 1. If both seeds are 0, a random seed is used."""
    _attributes = {"dtype": dtype, "seed": seed, "seed2": seed2}
    _builder = resolve_builder(shape)
    _results = _builder.apply("RandomUniform", [shape], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Range(
    start: Operand,
    limit: Operand,
    delta: Operand,
    *,
    is_closed: bool = False,
) -> TensorHolder:
    """From `start` in steps of `delta`, up to `limit`, which only `is_closed` includes."""
    _attributes = {"is_closed": is_closed}
    _builder = resolve_builder(start, limit, delta)
    _results = _builder.apply("Range", [start, limit, delta], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Rank(x: TensorHolder) -> TensorHolder:
    """The number of axes of `x`."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Rank", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def ReadRows(
    rows: Operand,
    length: Operand,
    limits: Operand,
    item_shape: Operand,
    *,
    is_checked: bool = False,
) -> TensorHolder:
    """`rows`, or else zeros if it has none and `item_shape` tells what `limits` left open.

    If `is_checked`, the items must have `item_shape`, in which -1 stands for any size.

    This operator is not part of GE.
    """
    _attributes = {"is_checked": is_checked}
    _builder = resolve_builder(rows, length, limits, item_shape)
    _results = _builder.apply("ReadRows", [rows, length, limits, item_shape], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def RealDiv(x1: Operand, x2: Operand) -> TensorHolder:
    """`x1 / x2` in floating point."""
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("RealDiv", [x1, x2], {})
    return _typing.cast(TensorHolder, _results[0])


def Reciprocal(x: TensorHolder) -> TensorHolder:
    """`1 / x`."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Reciprocal", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def ReduceAll(x: Operand, axes: Operand, *, keep_dims: bool = False) -> TensorHolder:
    """True where every element along `axes` is."""
    _attributes = {"keep_dims": keep_dims}
    _builder = resolve_builder(x, axes)
    _results = _builder.apply("ReduceAll", [x, axes], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ReduceAny(x: Operand, axes: Operand, *, keep_dims: bool = False) -> TensorHolder:
    """True where some element along `axes` is."""
    _attributes = {"keep_dims": keep_dims}
    _builder = resolve_builder(x, axes)
    _results = _builder.apply("ReduceAny", [x, axes], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ReduceLogSumExp(
    x: Operand,
    axes: Operand,
    *,
    keep_dims: bool = False,
    noop_with_empty_axes: bool = False,
) -> TensorHolder:
    """`log(sum(exp(x)))` over `axes`, without overflow."""
    _attributes = {"keep_dims": keep_dims, "noop_with_empty_axes": noop_with_empty_axes}
    _builder = resolve_builder(x, axes)
    _results = _builder.apply("ReduceLogSumExp", [x, axes], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ReduceMax(
    x: Operand,
    axes: Operand,
    *,
    keep_dims: bool = False,
    noop_with_empty_axes: bool = True,
) -> TensorHolder:
    """The maximum over `axes`, which are read as in ReduceSum."""
    _attributes = {"keep_dims": keep_dims, "noop_with_empty_axes": noop_with_empty_axes}
    _builder = resolve_builder(x, axes)
    _results = _builder.apply("ReduceMax", [x, axes], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ReduceMaxD(
    x: TensorHolder,
    *,
    axes: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    keep_dims: bool = False,
) -> TensorHolder:
    """ReduceMax with its axes as an attribute."""
    _attributes = {"axes": axes, "keep_dims": keep_dims}
    _builder = resolve_builder(x)
    _results = _builder.apply("ReduceMaxD", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ReduceMean(
    x: Operand,
    axes: Operand,
    *,
    keep_dims: bool = False,
    noop_with_empty_axes: bool = True,
) -> TensorHolder:
    """The mean over `axes`, which are read as in ReduceSum."""
    _attributes = {"keep_dims": keep_dims, "noop_with_empty_axes": noop_with_empty_axes}
    _builder = resolve_builder(x, axes)
    _results = _builder.apply("ReduceMean", [x, axes], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ReduceMeanD(
    x: TensorHolder,
    *,
    axes: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    keep_dims: bool = False,
    noop_with_empty_axes: bool = False,
) -> TensorHolder:
    """ReduceMean with its axes as an attribute."""
    _attributes = {
        "axes": axes,
        "keep_dims": keep_dims,
        "noop_with_empty_axes": noop_with_empty_axes,
    }
    _builder = resolve_builder(x)
    _results = _builder.apply("ReduceMeanD", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ReduceMeanWithCast(
    x: Operand,
    axes: Operand,
    *,
    keep_dims: bool = False,
    noop_with_empty_axes: bool = True,
    dtype: DataTypeLike = DataType.DT_UNDEFINED,
) -> TensorHolder:
    """ReduceMean of `x` cast to `dtype`, if that is given."""
    _attributes = {
        "keep_dims": keep_dims,
        "noop_with_empty_axes": noop_with_empty_axes,
        "dtype": dtype,
    }
    _builder = resolve_builder(x, axes)
    _results = _builder.apply("ReduceMeanWithCast", [x, axes], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ReduceMin(
    x: Operand,
    axes: Operand,
    *,
    keep_dims: bool = False,
    noop_with_empty_axes: bool = True,
) -> TensorHolder:
    """The minimum over `axes`, which are read as in ReduceSum."""
    _attributes = {"keep_dims": keep_dims, "noop_with_empty_axes": noop_with_empty_axes}
    _builder = resolve_builder(x, axes)
    _results = _builder.apply("ReduceMin", [x, axes], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ReduceProd(
    x: Operand,
    axes: Operand,
    *,
    keep_dims: bool = False,
    noop_with_empty_axes: bool = True,
) -> TensorHolder:
    """The product over `axes`, which are read as in ReduceSum."""
    _attributes = {"keep_dims": keep_dims, "noop_with_empty_axes": noop_with_empty_axes}
    _builder = resolve_builder(x, axes)
    _results = _builder.apply("ReduceProd", [x, axes], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ReduceProdD(
    x: TensorHolder,
    *,
    axes: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    keep_dims: bool = False,
) -> TensorHolder:
    """ReduceProd with its axes as an attribute."""
    _attributes = {"axes": axes, "keep_dims": keep_dims}
    _builder = resolve_builder(x)
    _results = _builder.apply("ReduceProdD", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


class ReduceStdV2Output(_typing.NamedTuple):
    std: TensorHolder
    mean: TensorHolder


def ReduceStdV2(
    x: TensorHolder,
    *,
    dim: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    correction: int = 1,
    keepdim: bool = False,
    is_mean_out: bool = True,
) -> ReduceStdV2Output:
    """The standard deviation and the mean over `dim`, or over all axes if it is empty.

    The squares are divided by their count less `correction`.
    """
    _attributes = {
        "dim": dim,
        "correction": correction,
        "keepdim": keepdim,
        "is_mean_out": is_mean_out,
    }
    _builder = resolve_builder(x)
    _results = _builder.apply("ReduceStdV2", [x], _attributes)
    return ReduceStdV2Output(*_results)


def ReduceStdWithMean(
    x: Operand,
    mean: Operand,
    *,
    dim: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    unbiased: bool = True,
    keepdim: bool = False,
    invert: bool = False,
    epsilon: float = 0.001,
    correction: int = 1,
) -> TensorHolder:
    """ReduceStdV2's deviation about a given `mean`. Unless `unbiased` there is no correction.

    With `invert` it gives `1 / sqrt(variance + epsilon)`.
    """
    _attributes = {
        "dim": dim,
        "unbiased": unbiased,
        "keepdim": keepdim,
        "invert": invert,
        "epsilon": epsilon,
        "correction": correction,
    }
    _builder = resolve_builder(x, mean)
    _results = _builder.apply("ReduceStdWithMean", [x, mean], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ReduceSum(
    x: Operand,
    axes: Operand,
    *,
    keep_dims: bool = False,
    noop_with_empty_axes: bool = True,
) -> TensorHolder:
    """The sum over `axes`. No axes means none, or all if `noop_with_empty_axes` is false."""
    _attributes = {"keep_dims": keep_dims, "noop_with_empty_axes": noop_with_empty_axes}
    _builder = resolve_builder(x, axes)
    _results = _builder.apply("ReduceSum", [x, axes], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ReduceSumD(
    x: TensorHolder,
    *,
    axes: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    keep_dims: bool = False,
) -> TensorHolder:
    """ReduceSum with its axes as an attribute."""
    _attributes = {"axes": axes, "keep_dims": keep_dims}
    _builder = resolve_builder(x)
    _results = _builder.apply("ReduceSumD", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def RegionAlign(
    x: Operand,
    rois: Operand,
    batch_indices: Operand,
    *,
    output_size: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (1, 1),
    mode: str = 'avg',
    sampling_ratio: int = 0,
    spatial_scale: float = 1.0,
    half_pixel: bool = True,
) -> TensorHolder:
    """ONNX's RoiAlign: pools bilinear samples in each bin of each region (x1, y1, x2, y2).

    A `sampling_ratio` of 0 takes about one sample a pixel.

    This operator is not part of GE.
    """
    _attributes = {
        "output_size": output_size,
        "mode": mode,
        "sampling_ratio": sampling_ratio,
        "spatial_scale": spatial_scale,
        "half_pixel": half_pixel,
    }
    _builder = resolve_builder(x, rois, batch_indices)
    _results = _builder.apply("RegionAlign", [x, rois, batch_indices], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def RegionMaxPool(
    x: Operand,
    rois: Operand,
    *,
    output_size: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    spatial_scale: float = 1.0,
) -> TensorHolder:
    """ONNX's MaxRoiPool, over regions (image, x1, y1, x2, y2). An empty bin gives 0.

    This operator is not part of GE.
    """
    _attributes = {"output_size": output_size, "spatial_scale": spatial_scale}
    _builder = resolve_builder(x, rois)
    _results = _builder.apply("RegionMaxPool", [x, rois], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Relu(x: TensorHolder) -> TensorHolder:
    """`max(x, 0)`."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Relu", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def Relu6(x: TensorHolder) -> TensorHolder:
    """`x` clipped to the range 0 to 6."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Relu6", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def RequantizeChannels(
    x: Operand,
    bias: Operand | None,
    x_scale: Operand,
    channel_scales: Operand,
    y_scale: Operand,
    y_zero_point: Operand,
) -> TensorHolder:
    """Quantises `(x + bias) * x_scale * channel_scales`, where `x` holds int32 sums.

    `bias` and `channel_scales` have one element, or one for each position on axis 1.

    This operator is not part of GE.
    """
    _builder = resolve_builder(x, bias, x_scale, channel_scales, y_scale, y_zero_point)
    _results = _builder.apply(
        "RequantizeChannels",
        [x, bias, x_scale, channel_scales, y_scale, y_zero_point],
        {},
    )
    return _typing.cast(TensorHolder, _results[0])


def Reshape(x: Operand, shape: Operand, *, axis: int = 0, num_axes: int = -1) -> TensorHolder:
    """The same elements in `shape`, where one size may be -1.

    `shape` replaces `num_axes` axes starting at `axis`; by default, all of them.
    """
    _attributes = {"axis": axis, "num_axes": num_axes}
    _builder = resolve_builder(x, shape)
    _results = _builder.apply("Reshape", [x, shape], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ReshapeCopyingZeros(x: Operand, shape: Operand) -> TensorHolder:
    """Reshape in which a size of 0 stands for the size that `x` has there, as in ONNX.

    This operator is not part of GE.
    """
    _builder = resolve_builder(x, shape)
    _results = _builder.apply("ReshapeCopyingZeros", [x, shape], {})
    return _typing.cast(TensorHolder, _results[0])


def Resize(
    x: Operand,
    roi: Operand | None = None,
    scales: Operand | None = None,
    sizes: Operand | None = None,
    *,
    coordinate_transformation_mode: str = 'half_pixel',
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
    mode: str = 'nearest',
    nearest_mode: str = 'round_prefer_floor',
) -> TensorHolder:
    """ONNX's Resize in opset 13. `scales` or `sizes` has an entry for every axis."""
    _attributes = {
        "coordinate_transformation_mode": coordinate_transformation_mode,
        "cubic_coeff_a": cubic_coeff_a,
        "exclude_outside": exclude_outside,
        "extrapolation_value": extrapolation_value,
        "mode": mode,
        "nearest_mode": nearest_mode,
    }
    _builder = resolve_builder(x, roi, scales, sizes)
    _results = _builder.apply("Resize", [x, roi, scales, sizes], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ResizeAxes(
    x: Operand,
    roi: Operand | None = None,
    scales: Operand | None = None,
    sizes: Operand | None = None,
    *,
    coordinate_transformation_mode: str = 'half_pixel',
    cubic_coeff_a: float = -0.75,
    exclude_outside: bool = False,
    extrapolation_value: float = 0.0,
    mode: str = 'nearest',
    nearest_mode: str = 'round_prefer_floor',
    antialias: bool = False,
    axes: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    keep_aspect_ratio_policy: str = 'stretch',
) -> TensorHolder:
    """ONNX's Resize, on `axes` or on all. Interpolated integers are rounded, and saturate.

    `nearest_mode` may also be ceil_if_shrinking, which is how opsets before 11 round.

    This operator is not part of GE.
    """
    _attributes = {
        "coordinate_transformation_mode": coordinate_transformation_mode,
        "cubic_coeff_a": cubic_coeff_a,
        "exclude_outside": exclude_outside,
        "extrapolation_value": extrapolation_value,
        "mode": mode,
        "nearest_mode": nearest_mode,
        "antialias": antialias,
        "axes": axes,
        "keep_aspect_ratio_policy": keep_aspect_ratio_policy,
    }
    _builder = resolve_builder(x, roi, scales, sizes)
    _results = _builder.apply("ResizeAxes", [x, roi, scales, sizes], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ResizeBilinearV2(
    x: Operand,
    size: Operand,
    *,
    align_corners: bool = False,
    half_pixel_centers: bool = False,
    dtype: DataTypeLike = DataType.DT_FLOAT,
    scales: Sequence[float] | np.ndarray[_typing.Any, _typing.Any] = (0.0, 0.0),
) -> TensorHolder:
    """TensorFlow's ResizeBilinear to `size`, in `dtype`. `x` is NHWC unless it has a format."""
    _attributes = {
        "align_corners": align_corners,
        "half_pixel_centers": half_pixel_centers,
        "dtype": dtype,
        "scales": scales,
    }
    _builder = resolve_builder(x, size)
    _results = _builder.apply("ResizeBilinearV2", [x, size], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ResizeNearestNeighborV2(
    x: Operand,
    size: Operand,
    *,
    align_corners: bool = False,
    half_pixel_centers: bool = False,
    scales: Sequence[float] | np.ndarray[_typing.Any, _typing.Any] = (0.0, 0.0),
) -> TensorHolder:
    """TensorFlow's ResizeNearestNeighbor to `size`. `x` is NHWC unless it has a format."""
    _attributes = {
        "align_corners": align_corners,
        "half_pixel_centers": half_pixel_centers,
        "scales": scales,
    }
    _builder = resolve_builder(x, size)
    _results = _builder.apply("ResizeNearestNeighborV2", [x, size], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ReverseAxes(x: TensorHolder) -> TensorHolder:
    """Transpose that reverses the order of the axes, whatever the rank.

    This operator is not part of GE.
    """
    _builder = resolve_builder(x)
    _results = _builder.apply("ReverseAxes", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def ReverseSequence(
    x: Operand,
    seq_lengths: Operand,
    *,
    seq_dim: int,
    batch_dim: int = 0,
) -> TensorHolder:
    """Reverses the first `seq_lengths[b]` elements along `seq_dim`, for each b of `batch_dim`."""
    _attributes = {"seq_dim": seq_dim, "batch_dim": batch_dim}
    _builder = resolve_builder(x, seq_lengths)
    _results = _builder.apply("ReverseSequence", [x, seq_lengths], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ReverseV2(x: Operand, axis: Operand) -> TensorHolder:
    """Reverses the order of the elements along each axis that `axis` lists."""
    _builder = resolve_builder(x, axis)
    _results = _builder.apply("ReverseV2", [x, axis], {})
    return _typing.cast(TensorHolder, _results[0])


def RightShift(x: Operand, y: Operand) -> TensorHolder:
    """`x >> y`, as BitShift. A signed number keeps its sign."""
    _builder = resolve_builder(x, y)
    _results = _builder.apply("RightShift", [x, y], {})
    return _typing.cast(TensorHolder, _results[0])


class RmsNormOutput(_typing.NamedTuple):
    y: TensorHolder
    rstd: TensorHolder


def RmsNorm(x: Operand, gamma: Operand, *, epsilon: float = 1e-06) -> RmsNormOutput:
    """`x * rstd * gamma`, with `rstd = 1 / sqrt(mean(x * x) + epsilon)` over `gamma`'s axes."""
    _attributes = {"epsilon": epsilon}
    _builder = resolve_builder(x, gamma)
    _results = _builder.apply("RmsNorm", [x, gamma], _attributes)
    return RmsNormOutput(*_results)


class RmsNormFromAxisOutput(_typing.NamedTuple):
    y: TensorHolder
    rstd: TensorHolder


def RmsNormFromAxis(
    x: Operand,
    gamma: Operand,
    *,
    axis: int = -1,
    epsilon: float = 1e-05,
) -> RmsNormFromAxisOutput:
    """RmsNorm over `axis` and all later axes, against which `gamma` broadcasts.

    This operator is not part of GE.
    """
    _attributes = {"axis": axis, "epsilon": epsilon}
    _builder = resolve_builder(x, gamma)
    _results = _builder.apply("RmsNormFromAxis", [x, gamma], _attributes)
    return RmsNormFromAxisOutput(*_results)


def RotaryEmbedding(
    x: Operand,
    cos: Operand,
    sin: Operand,
    positions: Operand | None = None,
    *,
    heads: int = 0,
    interleaved: bool = False,
    features: int = 0,
) -> TensorHolder:
    """ONNX's rotary embedding of the first `features` of each head, or of all for 0.

    `x` is BNSD or, given `heads`, BSH. `cos` and `sin` hold one angle for each pair. They are
    (batch, sequence, pair), or tables whose rows `positions` picks.

    This operator is not part of GE.
    """
    _attributes = {"heads": heads, "interleaved": interleaved, "features": features}
    _builder = resolve_builder(x, cos, sin, positions)
    _results = _builder.apply("RotaryEmbedding", [x, cos, sin, positions], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def RotaryEmbeddingFromTables(
    x: Operand,
    positions: Operand,
    cos: Operand,
    sin: Operand,
    *,
    heads: int = 0,
    interleaved: bool = False,
    features: int = 0,
) -> TensorHolder:
    """onnxruntime's RotaryEmbedding, which infers more than ONNX's.

    `positions` is (batch, sequence), or one number: the position of the first token. Without
    `heads` or `features`, a head of `x` in BSH is as wide as the tables' angles can rotate.

    This operator is not part of GE.
    """
    _attributes = {"heads": heads, "interleaved": interleaved, "features": features}
    _builder = resolve_builder(x, positions, cos, sin)
    _results = _builder.apply("RotaryEmbeddingFromTables", [x, positions, cos, sin], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def RotaryMul(x: Operand, r1: Operand, r2: Operand) -> TensorHolder:
    """RotaryPositionEmbedding in mode 0, with the cosines `r1` and the sines `r2`."""
    _builder = resolve_builder(x, r1, r2)
    _results = _builder.apply("RotaryMul", [x, r1, r2], {})
    return _typing.cast(TensorHolder, _results[0])


def RotaryPositionEmbedding(
    x: Operand,
    cos: Operand,
    sin: Operand,
    *,
    mode: int = 0,
) -> TensorHolder:
    """`x * cos + turned(x) * sin`, where `turned` makes each pair (a, b) of the last axis (-b, a).

    `mode` 0 pairs the two halves, 1 neighbours, and 2 neighbouring quarters. 3 is 0 after the even
    features have been moved to the first half. `cos` and `sin` broadcast to `x`.
    """
    _attributes = {"mode": mode}
    _builder = resolve_builder(x, cos, sin)
    _results = _builder.apply("RotaryPositionEmbedding", [x, cos, sin], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Round(x: TensorHolder, *, decimals: int = 0) -> TensorHolder:
    """Rounds half to even, at `decimals` places after the point, or before it if negative."""
    _attributes = {"decimals": decimals}
    _builder = resolve_builder(x)
    _results = _builder.apply("Round", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def RoundBlocks(x: TensorHolder, *, length: int = 32) -> TensorHolder:
    """`x`, with each block of its last axis rounded to 127 steps on either side of 0.

    This operator is not part of GE.
    """
    _attributes = {"length": length}
    _builder = resolve_builder(x)
    _results = _builder.apply("RoundBlocks", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def RoundToBytes(
    x: TensorHolder,
    *,
    axes: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (-1,),
) -> TensorHolder:
    """`x`, rounded to the 256 steps that just cover 0 and its elements along `axes`.

    This operator is not part of GE.
    """
    _attributes = {"axes": axes}
    _builder = resolve_builder(x)
    _results = _builder.apply("RoundToBytes", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Rsqrt(x: TensorHolder) -> TensorHolder:
    """`1 / sqrt(x)`."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Rsqrt", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def STFT(
    x: Operand,
    window: Operand | None = None,
    *,
    n_fft: int,
    hop_length: int = 0,
    win_length: int = 0,
    normalized: bool = False,
    onesided: bool = True,
    return_complex: bool = True,
) -> TensorHolder:
    """PyTorch's `stft` of a real signal, without centring: ([batch,] frequency, frame, 2).

    `hop_length` is by default a quarter of `n_fft`. A shorter window lies in the middle of the
    frame. There are no complex types, so `return_complex` must be false.
    """
    _attributes = {
        "n_fft": n_fft,
        "hop_length": hop_length,
        "win_length": win_length,
        "normalized": normalized,
        "onesided": onesided,
        "return_complex": return_complex,
    }
    _builder = resolve_builder(x, window)
    _results = _builder.apply("STFT", [x, window], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Scan(
    state: Sequence[Operand],
    x: Sequence[Operand],
    fixed: Sequence[Operand],
    output_num: int,
    body: Graph,
    *,
    input_axes: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    input_directions: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    output_axes: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    output_directions: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
) -> list[TensorHolder]:
    """ONNX's scan: `body` takes `state`, one slice of each of `x`, and `fixed`.

    It gives the next `state`, and values that are stacked. A direction of 1 means backwards.

    This operator is not part of GE.
    """
    _attributes = {
        "input_axes": input_axes,
        "input_directions": input_directions,
        "output_axes": output_axes,
        "output_directions": output_directions,
    }
    _builder = resolve_builder(state, x, fixed)
    _results = _builder.apply("Scan", [state, x, fixed], _attributes, [output_num], [body])
    return _typing.cast(list[TensorHolder], _results[0])


def Scatter(
    var: Operand,
    indices: Operand,
    updates: Operand,
    *,
    reduce: str,
    axis: int = 0,
) -> TensorHolder:
    """Updates a cache: `updates[b]` replaces the slice of `var[b]` that starts at `indices[b]`
    along `axis`. `reduce` must be "update".
    """
    _attributes = {"reduce": reduce, "axis": axis}
    _builder = resolve_builder(var, indices, updates)
    _results = _builder.apply("Scatter", [var, indices, updates], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ScatterElements(
    data: Operand,
    indices: Operand,
    updates: Operand,
    *,
    axis: int = 0,
    reduction: str = 'none',
) -> TensorHolder:
    """NumPy's `put_along_axis`, on a copy. `reduction` is none, add, mul, max, min or mean."""
    _attributes = {"axis": axis, "reduction": reduction}
    _builder = resolve_builder(data, indices, updates)
    _results = _builder.apply("ScatterElements", [data, indices, updates], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ScatterNd(indices: Operand, x: Operand, shape: Operand) -> TensorHolder:
    """Zeros of `shape`, with the slices of `x` added at `indices`."""
    _builder = resolve_builder(indices, x, shape)
    _results = _builder.apply("ScatterNd", [indices, x, shape], {})
    return _typing.cast(TensorHolder, _results[0])


def ScatterNdUpdate(
    var: Operand,
    indices: Operand,
    updates: Operand,
    *,
    use_locking: bool = False,
) -> TensorHolder:
    """Sets slices of the variable, as TensorScatterUpdate does."""
    _attributes = {"use_locking": use_locking}
    _builder = resolve_builder(var, indices, updates)
    _results = _builder.apply("ScatterNdUpdate", [var, indices, updates], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ScatterSlices(
    x: Operand,
    indices: Operand,
    updates: Operand,
    *,
    reduction: str = 'none',
) -> TensorHolder:
    """TensorScatterUpdate with negative indices, and a `reduction` as in ScatterElements.

    This operator is not part of GE.
    """
    _attributes = {"reduction": reduction}
    _builder = resolve_builder(x, indices, updates)
    _results = _builder.apply("ScatterSlices", [x, indices, updates], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ScatterUpdate(
    var: Operand,
    indices: Operand,
    updates: Operand,
    *,
    use_locking: bool = False,
) -> TensorHolder:
    """Sets the variable's rows at `indices` to `updates`."""
    _attributes = {"use_locking": use_locking}
    _builder = resolve_builder(var, indices, updates)
    _results = _builder.apply("ScatterUpdate", [var, indices, updates], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def SearchSorted(
    sorted_sequence: Operand,
    values: Operand,
    sorter: Operand | None = None,
    *,
    dtype: DataTypeLike = DataType.DT_INT64,
    right: bool = False,
) -> TensorHolder:
    """The first place, or the last if `right`, at which each value fits into its sorted row.

    There is one row, or one for each row of `values`. `sorter` holds the indices that sort it.
    """
    _attributes = {"dtype": dtype, "right": right}
    _builder = resolve_builder(sorted_sequence, values, sorter)
    _results = _builder.apply("SearchSorted", [sorted_sequence, values, sorter], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Select(condition: Operand, x1: Operand, x2: Operand) -> TensorHolder:
    """`x1` where `condition` holds, else `x2`. A vector condition chooses whole rows."""
    _builder = resolve_builder(condition, x1, x2)
    _results = _builder.apply("Select", [condition, x1, x2], {})
    return _typing.cast(TensorHolder, _results[0])


def SelectSlices(x: Operand, condition: Operand, *, axis: int = 0) -> TensorHolder:
    """The slices of `x` along `axis` at which the vector `condition` holds.

    This operator is not part of GE.
    """
    _attributes = {"axis": axis}
    _builder = resolve_builder(x, condition)
    _results = _builder.apply("SelectSlices", [x, condition], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def SelectV2(condition: Operand, then: Operand, in_else: Operand) -> TensorHolder:
    """`then` where `condition` holds, else `else`. All three broadcast."""
    _builder = resolve_builder(condition, then, in_else)
    _results = _builder.apply("SelectV2", [condition, then, in_else], {})
    return _typing.cast(TensorHolder, _results[0])


def Selu(x: TensorHolder) -> TensorHolder:
    """Elu with the constants that make a network self-normalising."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Selu", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def Shape(x: TensorHolder, *, dtype: int | DataTypeLike = 3) -> TensorHolder:
    """The sizes of `x`, as a vector of the `DataType` `dtype`."""
    _attributes = {"dtype": dtype}
    _builder = resolve_builder(x)
    _results = _builder.apply("Shape", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ShapeN(
    x: Sequence[Operand],
    y_num: int,
    *,
    dtype: int | DataTypeLike = 3,
) -> list[TensorHolder]:
    """The Shape of each tensor of `x`."""
    _attributes = {"dtype": dtype}
    _builder = resolve_builder(x)
    _results = _builder.apply("ShapeN", [x], _attributes, [y_num])
    return _typing.cast(list[TensorHolder], _results[0])


def ShortTimeDFT(
    x: Operand,
    step: Operand,
    window: Operand | None = None,
    length: Operand | None = None,
    *,
    onesided: bool = True,
) -> TensorHolder:
    """The DFT of each frame of `length` samples times `window`, with one frame every `step`.

    `x` is (batch, sample, 1 or 2), and the result (batch, frame, frequency, 2). A real
    signal may also be (batch, sample).

    This operator is not part of GE.
    """
    _attributes = {"onesided": onesided}
    _builder = resolve_builder(x, step, window, length)
    _results = _builder.apply("ShortTimeDFT", [x, step, window, length], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Shrink(input_x: TensorHolder, *, lambd: float = 0.5, bias: float = 0.0) -> TensorHolder:
    """`x + bias` below `-lambd`, `x - bias` above `lambd`, and 0 between."""
    _attributes = {"lambd": lambd, "bias": bias}
    _builder = resolve_builder(input_x)
    _results = _builder.apply("Shrink", [input_x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Sigmoid(x: TensorHolder) -> TensorHolder:
    """`1 / (1 + exp(-x))`."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Sigmoid", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def Sign(x: TensorHolder) -> TensorHolder:
    """-1, 0 or 1. NaN stays NaN."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Sign", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def Sin(x: TensorHolder) -> TensorHolder:
    """The sine of an angle in radians."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Sin", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def Sinh(x: TensorHolder) -> TensorHolder:
    """The hyperbolic sine."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Sinh", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def Size(x: TensorHolder, *, dtype: int | DataTypeLike = 3) -> TensorHolder:
    """The number of elements of `x`."""
    _attributes = {"dtype": dtype}
    _builder = resolve_builder(x)
    _results = _builder.apply("Size", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Slice(x: Operand, offsets: Operand, size: Operand) -> TensorHolder:
    """The block of `size` that starts at `offsets`. A size of -1 runs to the end."""
    _builder = resolve_builder(x, offsets, size)
    _results = _builder.apply("Slice", [x, offsets, size], {})
    return _typing.cast(TensorHolder, _results[0])


def SliceD(
    x: TensorHolder,
    *,
    offsets: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    size: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
) -> TensorHolder:
    """Slice with its bounds as attributes."""
    _attributes = {"offsets": offsets, "size": size}
    _builder = resolve_builder(x)
    _results = _builder.apply("SliceD", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def SoftmaxFromAxis(x: TensorHolder, *, axis: int = 1, logarithm: bool = False) -> TensorHolder:
    """The softmax, or its logarithm, over `axis` and all later axes: ONNX's before opset 13.

    This operator is not part of GE.
    """
    _attributes = {"axis": axis, "logarithm": logarithm}
    _builder = resolve_builder(x)
    _results = _builder.apply("SoftmaxFromAxis", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def SoftmaxV2(
    x: TensorHolder,
    *,
    axes: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (-1,),
    half_to_float: bool = False,
) -> TensorHolder:
    """Exponentials scaled to sum to one over `axes`. `half_to_float` widens a 16-bit result."""
    _attributes = {"axes": axes, "half_to_float": half_to_float}
    _builder = resolve_builder(x)
    _results = _builder.apply("SoftmaxV2", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Softplus(x: TensorHolder) -> TensorHolder:
    """`log(1 + exp(x))`."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Softplus", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def Softsign(x: TensorHolder) -> TensorHolder:
    """`x / (1 + abs(x))`."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Softsign", [x], {})
    return _typing.cast(TensorHolder, _results[0])


class SortOutput(_typing.NamedTuple):
    y1: TensorHolder
    y2: TensorHolder


def Sort(
    x: TensorHolder,
    *,
    axis: int = -1,
    descending: bool = False,
    stable: bool = False,
    y2_dtype: DataTypeLike = DataType.DT_INT32,
) -> SortOutput:
    """The sorted values along `axis`, and the indices that they came from."""
    _attributes = {"axis": axis, "descending": descending, "stable": stable, "y2_dtype": y2_dtype}
    _builder = resolve_builder(x)
    _results = _builder.apply("Sort", [x], _attributes)
    return SortOutput(*_results)


def SpaceToBatchND(x: Operand, block_shape: Operand, paddings: Operand) -> TensorHolder:
    """Pads with zeros, then makes a batch of each position in a block, as in TensorFlow.

    The blocks cover the axes after N, or after C if the format of `x` starts with NC.
    """
    _builder = resolve_builder(x, block_shape, paddings)
    _results = _builder.apply("SpaceToBatchND", [x, block_shape, paddings], {})
    return _typing.cast(TensorHolder, _results[0])


def SpaceToDepth(x: TensorHolder, *, block_size: int, data_format: str = 'NHWC') -> TensorHolder:
    """Moves each square block into the channels: the inverse of DepthToSpace in mode DCR."""
    _attributes = {"block_size": block_size, "data_format": data_format}
    _builder = resolve_builder(x)
    _results = _builder.apply("SpaceToDepth", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def SpaceToDepthV2(
    x: TensorHolder,
    *,
    block_size: int,
    mode: str = 'DCR',
    data_format: str = 'NHWC',
) -> TensorHolder:
    """The inverse of DepthToSpace, in either `mode`.

    This operator is not part of GE.
    """
    _attributes = {"block_size": block_size, "mode": mode, "data_format": data_format}
    _builder = resolve_builder(x)
    _results = _builder.apply("SpaceToDepthV2", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Split(
    split_dim: Operand,
    x: Operand,
    y_num: int | None = None,
    *,
    num_split: int | None = None,
) -> list[TensorHolder]:
    """Cuts `x` into equal pieces along `split_dim`."""
    _attributes = {"num_split": num_split}
    _builder = resolve_builder(split_dim, x)
    _results = _builder.apply("Split", [split_dim, x], _attributes, [y_num])
    return _typing.cast(list[TensorHolder], _results[0])


def SplitD(
    x: TensorHolder,
    y_num: int | None = None,
    *,
    split_dim: int,
    num_split: int | None = None,
) -> list[TensorHolder]:
    """Split with its axis as an attribute."""
    _attributes = {"split_dim": split_dim, "num_split": num_split}
    _builder = resolve_builder(x)
    _results = _builder.apply("SplitD", [x], _attributes, [y_num])
    return _typing.cast(list[TensorHolder], _results[0])


class SplitIntoItemsOutput(_typing.NamedTuple):
    rows: TensorHolder
    shapes: TensorHolder


def SplitIntoItems(
    x: Operand,
    lengths: Operand | None = None,
    *,
    axis: int = 0,
    keeps_axis: bool = True,
) -> SplitIntoItemsOutput:
    """A sequence of the pieces of `x` along `axis`.

    A scalar in `lengths` is that of each piece, and the last may be shorter. Without `lengths` each
    has length 1, and then loses the axis unless it `keeps_axis`.

    This operator is not part of GE.
    """
    _attributes = {"axis": axis, "keeps_axis": keeps_axis}
    _builder = resolve_builder(x, lengths)
    _results = _builder.apply("SplitIntoItems", [x, lengths], _attributes)
    return SplitIntoItemsOutput(*_results)


class SplitTextOutput(_typing.NamedTuple):
    pieces: TensorHolder
    counts: TensorHolder


def SplitText(x: TensorHolder, *, delimiter: str = '', most_splits: int = -1) -> SplitTextOutput:
    """Each string's pieces along a new last axis, and their number. No `delimiter` means spaces.

    This operator is not part of GE.
    """
    _attributes = {"delimiter": delimiter, "most_splits": most_splits}
    _builder = resolve_builder(x)
    _results = _builder.apply("SplitText", [x], _attributes)
    return SplitTextOutput(*_results)


def SplitV(
    x: Operand,
    size_splits: Operand,
    split_dim: Operand,
    y_num: int | None = None,
    *,
    num_split: int | None = None,
) -> list[TensorHolder]:
    """Cuts `x` into pieces of the given sizes, of which one may be -1."""
    _attributes = {"num_split": num_split}
    _builder = resolve_builder(x, size_splits, split_dim)
    _results = _builder.apply("SplitV", [x, size_splits, split_dim], _attributes, [y_num])
    return _typing.cast(list[TensorHolder], _results[0])


def SplitVD(
    x: TensorHolder,
    y_num: int | None = None,
    *,
    size_splits: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    split_dim: int,
    num_split: int | None = None,
) -> list[TensorHolder]:
    """SplitV with its sizes and its axis as attributes."""
    _attributes = {"size_splits": size_splits, "split_dim": split_dim, "num_split": num_split}
    _builder = resolve_builder(x)
    _results = _builder.apply("SplitVD", [x], _attributes, [y_num])
    return _typing.cast(list[TensorHolder], _results[0])


def Sqrt(x: TensorHolder) -> TensorHolder:
    """The square root."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Sqrt", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def Square(x: TensorHolder) -> TensorHolder:
    """`x * x`."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Square", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def SquaredDifference(x1: Operand, x2: Operand) -> TensorHolder:
    """`(x1 - x2) ** 2`."""
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("SquaredDifference", [x1, x2], {})
    return _typing.cast(TensorHolder, _results[0])


def Squeeze(
    x: TensorHolder,
    *,
    axis: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
) -> TensorHolder:
    """Removes the listed axes, which must have size 1; with none listed, all of size 1."""
    _attributes = {"axis": axis}
    _builder = resolve_builder(x)
    _results = _builder.apply("Squeeze", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def SqueezeV3(x: Operand, axes: Operand | None = None) -> TensorHolder:
    """Squeeze with its axes as an input."""
    _builder = resolve_builder(x, axes)
    _results = _builder.apply("SqueezeV3", [x, axes], {})
    return _typing.cast(TensorHolder, _results[0])


def StackRows(
    rows: Operand,
    limits: Operand,
    item_shape: Operand,
    *,
    expected_length: int = -1,
) -> TensorHolder:
    """`rows`, which must be `expected_length` many unless that is -1.

    If there are none, `limits` and `item_shape` together must tell the whole shape of an item.

    This operator is not part of GE.
    """
    _attributes = {"expected_length": expected_length}
    _builder = resolve_builder(rows, limits, item_shape)
    _results = _builder.apply("StackRows", [rows, limits, item_shape], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def StatelessIf(
    cond: Operand,
    input: Sequence[Operand],
    output_num: int,
    then_branch: Graph,
    else_branch: Graph,
) -> list[TensorHolder]:
    """If, under the name that TensorFlow gives one without side effects."""
    _builder = resolve_builder(cond, input)
    _results = _builder.apply(
        "StatelessIf",
        [cond, input],
        {},
        [output_num],
        [then_branch, else_branch],
    )
    return _typing.cast(list[TensorHolder], _results[0])


def StatelessWhile(
    input: Sequence[Operand],
    output_num: int,
    cond: Graph,
    body: Graph,
    *,
    parallel_iterations: int = 10,
) -> list[TensorHolder]:
    """While, under the name that TensorFlow gives one without side effects."""
    _attributes = {"parallel_iterations": parallel_iterations}
    _builder = resolve_builder(input)
    _results = _builder.apply("StatelessWhile", [input], _attributes, [output_num], [cond, body])
    return _typing.cast(list[TensorHolder], _results[0])


def StaticAipp(
    images: TensorHolder,
    *,
    input_format: str,
    rbuv_swap: bool = False,
    ax_swap: bool = False,
    crop: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    matrix: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    input_bias: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (0, 0, 0),
    output_bias: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (0, 0, 0),
    mean: Sequence[float] | np.ndarray[_typing.Any, _typing.Any] = (0.0, 0.0, 0.0),
    scale: Sequence[float] | np.ndarray[_typing.Any, _typing.Any] = (1.0, 1.0, 1.0),
    pads: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (0, 0, 0, 0),
    padding_value: float = 0.0,
    data_format: str = 'NCHW',
    dst_type: int | DataTypeLike = 0,
) -> TensorHolder:
    """Crops, converts, normalises and pads uint8 pictures. `insert_op_conf` adds this node.

    `images` is [N, H, W, C], or [N, 1.5 H, W, 1] for YUV420SP_U8. `crop` is left, top, width and
    height, and `pads` top, bottom, left and right. The result has a channel for each of `mean`.

    This operator is not part of GE.
    """
    _attributes = {
        "input_format": input_format,
        "rbuv_swap": rbuv_swap,
        "ax_swap": ax_swap,
        "crop": crop,
        "matrix": matrix,
        "input_bias": input_bias,
        "output_bias": output_bias,
        "mean": mean,
        "scale": scale,
        "pads": pads,
        "padding_value": padding_value,
        "data_format": data_format,
        "dst_type": dst_type,
    }
    _builder = resolve_builder(images)
    _results = _builder.apply("StaticAipp", [images], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def StopGradient(x: TensorHolder) -> TensorHolder:
    """`x` itself. It matters only when differentiating."""
    _builder = resolve_builder(x)
    _results = _builder.apply("StopGradient", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def StridedSlice(
    x: Operand,
    begin: Operand,
    end: Operand,
    strides: Operand,
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> TensorHolder:
    """`x[begin:end:strides]` on the leading axes, with TensorFlow's masks."""
    _attributes = {
        "begin_mask": begin_mask,
        "end_mask": end_mask,
        "ellipsis_mask": ellipsis_mask,
        "new_axis_mask": new_axis_mask,
        "shrink_axis_mask": shrink_axis_mask,
    }
    _builder = resolve_builder(x, begin, end, strides)
    _results = _builder.apply("StridedSlice", [x, begin, end, strides], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def StridedSliceD(
    x: TensorHolder,
    *,
    begin: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    end: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    strides: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> TensorHolder:
    """StridedSlice with its bounds as attributes."""
    _attributes = {
        "begin": begin,
        "end": end,
        "strides": strides,
        "begin_mask": begin_mask,
        "end_mask": end_mask,
        "ellipsis_mask": ellipsis_mask,
        "new_axis_mask": new_axis_mask,
        "shrink_axis_mask": shrink_axis_mask,
    }
    _builder = resolve_builder(x)
    _results = _builder.apply("StridedSliceD", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def StridedSliceV2(
    x: Operand,
    begin: Operand,
    end: Operand,
    axes: Operand | None = None,
    strides: Operand | None = None,
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> TensorHolder:
    """StridedSlice on the listed `axes`, with strides of 1 by default."""
    _attributes = {
        "begin_mask": begin_mask,
        "end_mask": end_mask,
        "ellipsis_mask": ellipsis_mask,
        "new_axis_mask": new_axis_mask,
        "shrink_axis_mask": shrink_axis_mask,
    }
    _builder = resolve_builder(x, begin, end, axes, strides)
    _results = _builder.apply("StridedSliceV2", [x, begin, end, axes, strides], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def StridedView(x: Operand, sizes: Operand, strides: Operand, offset: Operand) -> TensorHolder:
    """PyTorch's `as_strided` of the last axis, which becomes axes of `sizes`. Element `i` of
    those is the one at `offset + sum(i * strides)`.

    This operator is not part of GE.
    """
    _builder = resolve_builder(x, sizes, strides, offset)
    _results = _builder.apply("StridedView", [x, sizes, strides, offset], {})
    return _typing.cast(TensorHolder, _results[0])


def Sub(x1: Operand, x2: Operand) -> TensorHolder:
    """`x1 - x2`."""
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("Sub", [x1, x2], {})
    return _typing.cast(TensorHolder, _results[0])


def SwiGlu(x: TensorHolder, *, dim: int = -1) -> TensorHolder:
    """`swish(a) * b`, where `a` is the first half of `x` along `dim` and `b` the second."""
    _attributes = {"dim": dim}
    _builder = resolve_builder(x)
    _results = _builder.apply("SwiGlu", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Swish(x: TensorHolder, *, scale: float = 1.0) -> TensorHolder:
    """`x * sigmoid(scale * x)`."""
    _attributes = {"scale": scale}
    _builder = resolve_builder(x)
    _results = _builder.apply("Swish", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Tan(x: TensorHolder) -> TensorHolder:
    """The tangent of an angle in radians."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Tan", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def Tanh(x: TensorHolder) -> TensorHolder:
    """The hyperbolic tangent."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Tanh", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def TensorMove(x: TensorHolder) -> TensorHolder:
    """A copy of `x`."""
    _builder = resolve_builder(x)
    _results = _builder.apply("TensorMove", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def TensorScatterUpdate(x: Operand, indices: Operand, updates: Operand) -> TensorHolder:
    """`x` with slices replaced. The last axis of `indices` indexes the leading axes of `x`."""
    _builder = resolve_builder(x, indices, updates)
    _results = _builder.apply("TensorScatterUpdate", [x, indices, updates], {})
    return _typing.cast(TensorHolder, _results[0])


def ThresholdV2(x: Operand, threshold: Operand, value: Operand | None = None) -> TensorHolder:
    """`x` where it exceeds `threshold`, else `value` or 0."""
    _builder = resolve_builder(x, threshold, value)
    _results = _builder.apply("ThresholdV2", [x, threshold, value], {})
    return _typing.cast(TensorHolder, _results[0])


def ThresholdedRelu(x: TensorHolder, *, alpha: float = 1.0) -> TensorHolder:
    """`x` where it exceeds `alpha`, else 0."""
    _attributes = {"alpha": alpha}
    _builder = resolve_builder(x)
    _results = _builder.apply("ThresholdedRelu", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Tile(x: Operand, multiples: Operand) -> TensorHolder:
    """Repeats `x` along each axis."""
    _builder = resolve_builder(x, multiples)
    _results = _builder.apply("Tile", [x, multiples], {})
    return _typing.cast(TensorHolder, _results[0])


def TileD(
    x: TensorHolder,
    *,
    multiples: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
) -> TensorHolder:
    """Tile with its multiples as an attribute."""
    _attributes = {"multiples": multiples}
    _builder = resolve_builder(x)
    _results = _builder.apply("TileD", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def TokeniseText(
    x: TensorHolder,
    *,
    pattern: str = '',
    separators: Sequence[str] | np.ndarray[_typing.Any, _typing.Any] = (),
    shortest: int = 1,
    marks: bool = False,
    filler: str = '',
) -> TensorHolder:
    """Each string's tokens along a new last axis: what matches `pattern`, or what lies between
    `separators`, of which "" parts all letters. With `marks`, U+0002 and U+0003 enclose them.

    This operator is not part of GE.
    """
    _attributes = {
        "pattern": pattern,
        "separators": separators,
        "shortest": shortest,
        "marks": marks,
        "filler": filler,
    }
    _builder = resolve_builder(x)
    _results = _builder.apply("TokeniseText", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


class TopKOutput(_typing.NamedTuple):
    values: TensorHolder
    indices: TensorHolder


def TopK(
    x: Operand,
    k: Operand,
    *,
    sorted: bool = True,
    largest: bool = True,
    dim: int = -1,
) -> TopKOutput:
    """TopKV2 with int32 indices."""
    _attributes = {"sorted": sorted, "largest": largest, "dim": dim}
    _builder = resolve_builder(x, k)
    _results = _builder.apply("TopK", [x, k], _attributes)
    return TopKOutput(*_results)


class TopKV2Output(_typing.NamedTuple):
    values: TensorHolder
    indices: TensorHolder


def TopKV2(
    x: Operand,
    k: Operand,
    *,
    sorted: bool = True,
    dim: int = -1,
    largest: bool = True,
    indices_dtype: int | DataTypeLike = 3,
) -> TopKV2Output:
    """The `k` largest or smallest values along `dim`, in order, and their indices."""
    _attributes = {"sorted": sorted, "dim": dim, "largest": largest, "indices_dtype": indices_dtype}
    _builder = resolve_builder(x, k)
    _results = _builder.apply("TopKV2", [x, k], _attributes)
    return TopKV2Output(*_results)


def TransData(
    src: TensorHolder,
    *,
    src_format: str,
    dst_format: str,
    src_subformat: int = 0,
    dst_subformat: int = 0,
    groups: int = 1,
) -> TensorHolder:
    """Reorders named axes, as from NCHW to NHWC. Blocked formats such as NC1HWC0 are refused."""
    _attributes = {
        "src_format": src_format,
        "dst_format": dst_format,
        "src_subformat": src_subformat,
        "dst_subformat": dst_subformat,
        "groups": groups,
    }
    _builder = resolve_builder(src)
    _results = _builder.apply("TransData", [src], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Transpose(x: Operand, perm: Operand) -> TensorHolder:
    """Reorders axes: axis i of the result is axis `perm[i]` of `x`."""
    _builder = resolve_builder(x, perm)
    _results = _builder.apply("Transpose", [x, perm], {})
    return _typing.cast(TensorHolder, _results[0])


def TransposeD(
    x: TensorHolder,
    *,
    perm: Sequence[int] | np.ndarray[_typing.Any, _typing.Any],
) -> TensorHolder:
    """Transpose with its permutation as an attribute."""
    _attributes = {"perm": perm}
    _builder = resolve_builder(x)
    _results = _builder.apply("TransposeD", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def TransposedConvolution(
    x: Operand,
    filter: Operand,
    bias: Operand | None = None,
    *,
    strides: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    pads: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    dilations: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    groups: int = 1,
    auto_pad: str = 'NOTSET',
    kernel_shape: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    output_padding: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
    output_shape: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
) -> TensorHolder:
    """ONNX's ConvTranspose: `x` is [N, C, *spatial] and `filter` [C, out / groups, *kernel].

    This operator is not part of GE.
    """
    _attributes = {
        "strides": strides,
        "pads": pads,
        "dilations": dilations,
        "groups": groups,
        "auto_pad": auto_pad,
        "kernel_shape": kernel_shape,
        "output_padding": output_padding,
        "output_shape": output_shape,
    }
    _builder = resolve_builder(x, filter, bias)
    _results = _builder.apply("TransposedConvolution", [x, filter, bias], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Tril(x: TensorHolder, *, diagonal: int = 0) -> TensorHolder:
    """Zeros above `diagonal` of the last two axes. 0 is the main one, and 1 lies above it."""
    _attributes = {"diagonal": diagonal}
    _builder = resolve_builder(x)
    _results = _builder.apply("Tril", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Trilu(x: Operand, k: Operand | None = None, *, upper: int = 0) -> TensorHolder:
    """Tril or, if `upper`, Triu, with the diagonal `k` as an input."""
    _attributes = {"upper": upper}
    _builder = resolve_builder(x, k)
    _results = _builder.apply("Trilu", [x, k], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Triu(x: TensorHolder, *, diagonal: int = 0) -> TensorHolder:
    """Zeros below `diagonal` of the last two axes. 0 is the main one, and 1 lies above it."""
    _attributes = {"diagonal": diagonal}
    _builder = resolve_builder(x)
    _results = _builder.apply("Triu", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def TruncateDiv(x1: Operand, x2: Operand) -> TensorHolder:
    """`x1 / x2`, rounded toward zero. Integers give 0 where `x2` is 0."""
    _builder = resolve_builder(x1, x2)
    _results = _builder.apply("TruncateDiv", [x1, x2], {})
    return _typing.cast(TensorHolder, _results[0])


def Unfold(x: TensorHolder, *, axis: int, size: int, step: int = 1) -> TensorHolder:
    """The windows of `size` that start at every `step` of `axis`. A new last axis runs in each.

    This operator is not part of GE.
    """
    _attributes = {"axis": axis, "size": size, "step": step}
    _builder = resolve_builder(x)
    _results = _builder.apply("Unfold", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


class UniqueOutput(_typing.NamedTuple):
    y: TensorHolder
    idx: TensorHolder


def Unique(x: TensorHolder, *, out_idx: DataTypeLike = DataType.DT_INT32) -> UniqueOutput:
    """The distinct values of a vector as they first occur, and where each element is among them."""
    _attributes = {"out_idx": out_idx}
    _builder = resolve_builder(x)
    _results = _builder.apply("Unique", [x], _attributes)
    return UniqueOutput(*_results)


class UniqueSlicesOutput(_typing.NamedTuple):
    y: TensorHolder
    first: TensorHolder
    inverse: TensorHolder
    counts: TensorHolder


def UniqueSlices(x: TensorHolder, *, axis: int = 0, sorted: bool = True) -> UniqueSlicesOutput:
    """NumPy's `unique` along `axis`, with all of its extras. Unsorted, the order is that in `x`.

    This operator is not part of GE.
    """
    _attributes = {"axis": axis, "sorted": sorted}
    _builder = resolve_builder(x)
    _results = _builder.apply("UniqueSlices", [x], _attributes)
    return UniqueSlicesOutput(*_results)


def Unpack(
    x: TensorHolder,
    y_num: int | None = None,
    *,
    num: int | None = None,
    axis: int = 0,
) -> list[TensorHolder]:
    """The `num` slices of `x` along `axis`, without that axis."""
    _attributes = {"num": num, "axis": axis}
    _builder = resolve_builder(x)
    _results = _builder.apply("Unpack", [x], _attributes, [y_num])
    return _typing.cast(list[TensorHolder], _results[0])


def UnpackCodes(
    x: Operand,
    count: Operand,
    *,
    radix: int,
    group_size: int = 1,
    axis: int = -1,
) -> TensorHolder:
    """The inverse of PackCodes: the `count` codes that the words along `axis` hold.

    This operator is not part of GE.
    """
    _attributes = {"radix": radix, "group_size": group_size, "axis": axis}
    _builder = resolve_builder(x, count)
    _results = _builder.apply("UnpackCodes", [x, count], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def UnsortedSegmentSum(
    x: Operand,
    segment_ids: Operand,
    num_segments: Operand,
    *,
    is_preprocessed: bool = False,
    check_ids: bool = False,
) -> TensorHolder:
    """The sum of the slices of `x` that have each id. Those with a negative id are left out."""
    _attributes = {"is_preprocessed": is_preprocessed, "check_ids": check_ids}
    _builder = resolve_builder(x, segment_ids, num_segments)
    _results = _builder.apply("UnsortedSegmentSum", [x, segment_ids, num_segments], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def Unsqueeze(
    x: TensorHolder,
    *,
    axes: Sequence[int] | np.ndarray[_typing.Any, _typing.Any] = (),
) -> TensorHolder:
    """Inserts axes of size 1, which are at `axes` in the result."""
    _attributes = {"axes": axes}
    _builder = resolve_builder(x)
    _results = _builder.apply("Unsqueeze", [x], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def UnsqueezeV3(x: Operand, axes: Operand) -> TensorHolder:
    """Unsqueeze with its axes as an input."""
    _builder = resolve_builder(x, axes)
    _results = _builder.apply("UnsqueezeV3", [x, axes], {})
    return _typing.cast(TensorHolder, _results[0])


def UpdateCache(
    cache: Operand,
    update: Operand,
    starts: Operand | None = None,
    *,
    axis: int = -2,
    circular: bool = False,
) -> TensorHolder:
    """`cache` with `update` written along `axis`, from `starts[b]` on for batch entry b.

    This operator is not part of GE.
    """
    _attributes = {"axis": axis, "circular": circular}
    _builder = resolve_builder(cache, update, starts)
    _results = _builder.apply("UpdateCache", [cache, update, starts], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def ViewCopy(
    dst: Operand,
    dst_size: Operand,
    dst_stride: Operand,
    dst_storage_offset: Operand,
    src: Operand,
    src_size: Operand,
    src_stride: Operand,
    src_storage_offset: Operand,
) -> TensorHolder:
    """Copies an AsStrided view of `src` into one of `dst`. The rest of `dst` stays."""
    _builder = resolve_builder(
        dst,
        dst_size,
        dst_stride,
        dst_storage_offset,
        src,
        src_size,
        src_stride,
        src_storage_offset,
    )
    _results = _builder.apply(
        "ViewCopy",
        [dst, dst_size, dst_stride, dst_storage_offset, src, src_size, src_stride, src_storage_offset],
        {},
    )
    return _typing.cast(TensorHolder, _results[0])


def WalkTrees(
    x: Operand,
    nodes: Operand,
    thresholds: Operand,
    trees: Operand,
    values: Operand,
    *,
    targets: int,
    combiner: str = 'add',
) -> TensorHolder:
    """For each row of `x`, the values of the leaves that it reaches, combined in the trees' order.

    A row of `nodes` has a `Test`, a feature, and the next node if the test is passed and if it is
    failed. A leaf has its row of `values` for a feature, and is its own next node. A row of `trees`
    has a root, the depth, and the first of the `targets` that its leaves' values are for.

    This operator is not part of GE.
    """
    _attributes = {"targets": targets, "combiner": combiner}
    _builder = resolve_builder(x, nodes, thresholds, trees, values)
    _results = _builder.apply("WalkTrees", [x, nodes, thresholds, trees, values], _attributes)
    return _typing.cast(TensorHolder, _results[0])


def WeightQuantBatchMatmulV2(
    x: Operand,
    weight: Operand,
    antiquant_scale: Operand,
    antiquant_offset: Operand | None = None,
    quant_scale: Operand | None = None,
    quant_offset: Operand | None = None,
    bias: Operand | None = None,
    *,
    transpose_x: bool = False,
    transpose_weight: bool = False,
    antiquant_group_size: int = 0,
    dtype: int | DataTypeLike = -1,
    inner_precise: int = 0,
) -> TensorHolder:
    """`x @ ((weight + antiquant_offset) * antiquant_scale) + bias`.

    There is one scale, one for each column, or one for each column of each `antiquant_group_size`
    rows, which is then transposed like `weight`. With `quant_scale` the result is
    `round(result * quant_scale + quant_offset)` as int8.
    """
    _attributes = {
        "transpose_x": transpose_x,
        "transpose_weight": transpose_weight,
        "antiquant_group_size": antiquant_group_size,
        "dtype": dtype,
        "inner_precise": inner_precise,
    }
    _builder = resolve_builder(
        x,
        weight,
        antiquant_scale,
        antiquant_offset,
        quant_scale,
        quant_offset,
        bias,
    )
    _results = _builder.apply(
        "WeightQuantBatchMatmulV2",
        [x, weight, antiquant_scale, antiquant_offset, quant_scale, quant_offset, bias],
        _attributes,
    )
    return _typing.cast(TensorHolder, _results[0])


def Where(x: TensorHolder) -> TensorHolder:
    """The index of each nonzero element, as a row of an int64 matrix."""
    _builder = resolve_builder(x)
    _results = _builder.apply("Where", [x], {})
    return _typing.cast(TensorHolder, _results[0])


def While(
    input: Sequence[Operand],
    output_num: int,
    cond: Graph,
    body: Graph,
    *,
    parallel_iterations: int = 10,
) -> list[TensorHolder]:
    """Replaces `input` by what `body` makes of it, for as long as `cond` gives true, as in If."""
    _attributes = {"parallel_iterations": parallel_iterations}
    _builder = resolve_builder(input)
    _results = _builder.apply("While", [input], _attributes, [output_num], [cond, body])
    return _typing.cast(list[TensorHolder], _results[0])


def WriteRows(rows: Operand, length: Operand, indices: Operand, items: Operand) -> TensorHolder:
    """`rows`, extended with zeros to `length` rows, with `items` at `indices`.

    If `rows` has no rows, its other sizes do not matter. Of equal indices, the last holds.

    This operator is not part of GE.
    """
    _builder = resolve_builder(rows, length, indices, items)
    _results = _builder.apply("WriteRows", [rows, length, indices, items], {})
    return _typing.cast(TensorHolder, _results[0])


def ZerosLike(x: TensorHolder) -> TensorHolder:
    """Zeros in the shape and type of `x`."""
    _builder = resolve_builder(x)
    _results = _builder.apply("ZerosLike", [x], {})
    return _typing.cast(TensorHolder, _results[0])
