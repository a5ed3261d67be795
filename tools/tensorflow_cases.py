"""Calls of single TensorFlow operators, for tools/tensorflow_operators.py.

An operand is `Data`, which takes the type under test, an array, which is fed as it is, or a Python
number or list, which becomes a constant.
"""

import inspect
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import ml_dtypes
import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

FLOATS = [np.dtype(x) for x in (np.float32, np.float64, np.float16, ml_dtypes.bfloat16)]
TYPES = [*FLOATS, *map(np.dtype, ["i4", "i8", "i2", "i1", "u1", "u2", "u4", "u8", "?"])]
NAN, INF, LOWEST, HIGHEST = np.nan, np.inf, -(2**31), 2**31 - 1


class Case(NamedTuple):
    """`build` makes a graph of placeholders. Those in `constants` then become constants."""

    name: str
    detail: str
    build: Callable[..., object]
    feeds: Sequence[Sequence[np.ndarray]]
    constants: Sequence[int] = ()
    is_static: bool = False  # it is compiled for each shape, not once with symbols
    form: str = "v2"  # of its control flow


class Data:
    def __init__(self, *shape: int) -> None:
        self.shape = shape


def edges(dtype: np.dtype) -> np.ndarray:
    """Subnormal numbers are left out, because TensorFlow's threads flush them to zero."""
    if dtype in FLOATS:
        limits = ml_dtypes.finfo(dtype)
        sizes = [0, float(limits.tiny) * 4, 1e-3, 0.1, 0.2, 0.5, 1, 1.5, 2, 2.5, 3, 6, 7, 20, 100]
        sizes += [3e4, float(limits.max), INF]
        return np.array([*sizes, *(-float(x) for x in sizes), NAN]).astype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    numbers = {low, low + 1, -7, -2, -1, 0, 1, 2, 3, 7, 64, high // 2 + 1, high - 1, high}
    return np.array(sorted(x for x in numbers if x >= low), dtype)


def sample(shape: Sequence[int], dtype: np.dtype, seed: int, is_edgy: bool = False) -> np.ndarray:
    """Few distinct numbers, so that there are ties, and sums are exact in any order."""
    random = np.random.default_rng(seed)
    numbers = random.integers(0 if dtype.kind in "ub" else -3, 2 if dtype.kind == "b" else 4, shape)
    values = np.array(numbers / 2 if dtype in FLOATS else numbers).astype(dtype)
    if is_edgy:
        odd = np.array([NAN, INF, -INF, -0.0]).astype(dtype) if dtype in FLOATS else edges(dtype)
        share = 0.3 if values.size < 40 else 0.04
        values = np.where(random.random(shape) < share, random.choice(odd, shape), values)
    return values


def types_of(name: str) -> list[np.dtype]:
    """Those that TensorFlow's definition allows for the operator's data."""
    for attribute in op_def_registry.get(name).attr:
        if attribute.name in ("T", "Tparams", "SrcT") and attribute.type == "type":
            allowed = attribute.allowed_values.list.type
            return [x for x in TYPES if not allowed or tf.as_dtype(x).as_datatype_enum in allowed]
    return [np.dtype(bool)]


def calling(name: str, attributes: dict) -> Callable[..., object]:
    def build(*inputs: tf.Tensor) -> object:
        function, slots = getattr(tf.raw_ops, name), op_def_registry.get(name).input_arg
        keys = [x for x in inspect.signature(function).parameters if x not in attributes]
        remaining, arguments = iter(inputs), {}
        for key, slot in zip(keys, slots, strict=False):
            count = len(inputs) - len(slots) + 1
            is_list = slot.number_attr or slot.type_list_attr
            arguments[key] = [*itertools.islice(remaining, count)] if is_list else next(remaining)
        results = function(**arguments, **attributes)
        return results[:3] if name.startswith("FusedBatchNorm") else results

    return build


def constant(value: object) -> np.ndarray:
    array = np.array(value)
    narrow = {"i": np.int32, "f": np.float32 if array.size else np.int32}
    is_typed = isinstance(value, np.generic) or array.dtype == bool
    return array if is_typed else array.astype(narrow[array.dtype.kind])


def resized(shapes: dict[int, tuple[int, ...]]) -> Iterator[dict[int, tuple[int, ...]]]:
    """Each size as 0 and as 1 wherever it occurs, and then each axis wrong on its own."""
    for old in sorted({size for shape in shapes.values() for size in shape}):
        for new in (0, 1):
            yield {n: tuple(new if x == old else x for x in shape) for n, shape in shapes.items()}
    for n, shape in shapes.items() if len(shapes) > 1 else ():
        for axis, size in enumerate(shape):
            for new in (1, size + 1):
                yield shapes | {n: (*shape[:axis], new, *shape[axis + 1 :])}


_swept: set[str] = set()


def call(names: str, *operands: object, static: bool = False, **attributes) -> Iterator[Case]:
    """An operator's first call is made in every type, and with each operand in other ranks."""
    for name in names.split():
        is_first, types = name not in _swept, types_of(name)
        _swept.add(name)
        has_data = any(isinstance(x, Data) for x in operands)
        for dtype in types if is_first and has_data else types[:1]:
            yield _case(name, operands, attributes, dtype, static, dtype == types[0])
        for position, operand in enumerate(operands) if is_first else ():
            for other in _in_other_ranks(operand):
                changed = [*operands[:position], other, *operands[position + 1 :]]
                yield _case(name, changed, attributes, types[0], True, False)


def _in_other_ranks(operand: object) -> list[object]:
    if isinstance(operand, Data):
        shapes = {(1, *operand.shape), operand.shape[1:], operand.shape[-1:], ()} - {operand.shape}
        return [Data(*shape) for shape in sorted(shapes)]
    array = np.array(operand)
    others = [array[None], *([array[0, ...], array.ravel()] if array.ndim and array.size else [])]
    others = list({x.shape: x for x in others if x.shape != array.shape}.values())
    return others if isinstance(operand, np.ndarray) else [x.tolist() for x in others]


def _case(
    name: str, operands: Sequence, attributes: dict, dtype: np.dtype, static: bool, varies: bool
) -> Case:
    shapes = {n: x.shape for n, x in enumerate(operands) if isinstance(x, Data)}
    constants = [n for n, x in enumerate(operands) if not isinstance(x, Data | np.ndarray)]

    def feed(shapes: dict[int, tuple[int, ...]], seed: int = 0) -> list[np.ndarray]:
        return [
            sample(shapes[n], dtype, 10 * seed + n, seed > 0)
            if n in shapes
            else (constant(x) if n in constants else x)
            for n, x in enumerate(operands)
        ]

    feeds = [feed(shapes, seed) for seed in range(4 if shapes else 1)]
    feeds += map(feed, resized(shapes) if varies and not static else ())
    shown = [
        f"{dtype}{list(x.shape)}" if n in shapes else str(np.array(x).tolist())[:60]
        for n, x in enumerate(operands)
    ]
    shown += [f"{key}={getattr(x, 'name', x)}" for key, x in attributes.items()]
    return Case(name, ", ".join(shown), calling(name, attributes), feeds, constants, static)


def on_edges(names: str, count: int, **attributes: object) -> Iterator[Case]:
    """Every combination of edge values, then without those that integers may not be divided by."""
    for name in names.split():
        for dtype in types_of(name):
            values = edges(dtype)
            lasts = (
                [values] if dtype in FLOATS else [values, values[values != 0], values[values > 0]]
            )
            grids = [np.meshgrid(*[values] * (count - 1), last) for last in lasts]
            feeds = [[x.ravel() for x in grid] for grid in grids]
            feeds.append([values[:0]] * count)
            feeds += [[values[:2], values[-3:]], [values[:0], values[:1] * 0]] * (count == 2)
            feeds = [[x.astype(dtype) for x in feed] for feed in feeds]
            shown = "".join(f", {key}={getattr(x, 'name', x)}" for key, x in attributes.items())
            yield Case(name, f"edges of {dtype}{shown}", calling(name, attributes), feeds)


def integers(*values: object, dtype: type = np.int32) -> np.ndarray:
    return np.array(values, dtype)


def floats(*values: object) -> np.ndarray:
    return np.array(values, np.float32)


UNARY = """Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Digamma Elu Erf Erfc Exp Expm1 Floor
    Inv Invert IsFinite IsInf IsNan LeakyRelu Lgamma Log Log1p LogicalNot Neg OnesLike Reciprocal
    Relu Relu6 Rint Round Rsqrt Selu Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Square Tan Tanh
    ZerosLike Identity Snapshot StopGradient PreventGradient"""
BINARY = """Add AddV2 Atan2 BitwiseAnd BitwiseOr BitwiseXor Div DivNoNan Equal FloorDiv FloorMod
    Greater GreaterEqual Less LessEqual LogicalAnd LogicalOr Maximum Minimum Mod Mul MulNoNan
    NotEqual Pow RealDiv SquaredDifference Sub TruncateDiv TruncateMod"""


def elementwise() -> Iterator[Case]:
    yield from on_edges(UNARY, 1)
    yield from on_edges(BINARY, 2)
    yield from on_edges("ClipByValue", 3)
    for alpha in (0.0, -1.0, 2.0):
        yield from on_edges("LeakyRelu", 1, alpha=alpha)
    for dtype in TYPES:
        yield from on_edges("Cast", 1, DstT=tf.as_dtype(dtype))
    yield from call("CheckNumerics CheckNumericsV2", Data(3), message="text")
    yield from call("Equal NotEqual", Data(2, 3), Data(3), incompatible_shape_error=False)
    yield from call("AddN", Data(2, 3), Data(2, 3), Data(2, 3))
    yield from call("AddN", Data(2))
    for divisor in (0.1, 0.2, 3.0, 0.0):
        yield from call("FloorDiv TruncateDiv FloorMod", floats(1, 6, -7, 21, 0.6, INF), divisor)
    for divisor in (0, -1, 3):
        yield from call("FloorDiv Div FloorMod Pow", integers(7, -7, 0), divisor)
    yield from call("ClipByValue", Data(2, 3), Data(), Data())
    yield from call("ClipByValue", Data(2, 3), Data(2, 3), Data(2, 3))
    yield from call("BiasAdd", Data(2, 4, 3), Data(3))
    for shape in ((2, 3), (2, 3, 4), (2, 3, 4, 5)):
        yield from call("BiasAdd", Data(*shape), Data(3), data_format="NCHW")
    mask = np.array([[True, False, True], [False, False, True]])
    for condition in (mask, mask[:, 0], mask[0], mask[0, 0, ...], mask[:1], mask[0, :1]):
        yield from call("Select SelectV2", condition, Data(2, 3), Data(2, 3))


def reductions() -> Iterator[Case]:
    every = "Sum Mean Max Min Prod All Any"
    for axes in ([1], [0, -1], [], 2, [1, 1], [1, -2], [3], [-4]):
        yield from call(every, Data(2, 5, 3), axes)
    yield from call(every, Data(2, 40), [1], keep_dims=True)
    yield from call(every, Data(), [])
    for axis in (1, -1, 0, 3):
        yield from call("ArgMax ArgMin Cumsum Cumprod", Data(4, 5, 3), axis)
    for dtype in (tf.int32, tf.int16, tf.uint16):
        yield from call("ArgMax", Data(3, 70), np.int64(1), output_type=dtype)
    yield from call("ArgMin", Data(70), 0, output_type=tf.int32)
    extreme = floats([NAN, NAN], [-INF, -INF], [NAN, -INF], [INF, INF], [NAN, INF], [-INF, NAN])
    yield from call("ArgMax ArgMin Max Min", extreme, 1)
    for exclusive, reverse in ((True, False), (False, True), (True, True)):
        yield from call("Cumsum Cumprod", Data(2, 5), 1, exclusive=exclusive, reverse=reverse)
    yield from call("Softmax LogSoftmax", Data(2, 4, 3))
    yield from call("Softmax LogSoftmax", extreme)
    for k in (2, 0, 1, 6, 7, -1):
        yield from call("TopKV2", Data(3, 6), k)
    yield from call("TopKV2", Data(3, 6), np.int64(2), index_type=tf.int64)
    yield from call("Unique", Data(12))
    yield from call("Unique", floats(NAN, 0, -0.0, NAN, 1, 0), out_idx=tf.int64)
    yield from call("Where", Data(3, 4))
    for ids, count in (([2, 0, 2], 4), ([-1, 0, 1], 2), ([0, 1, 2], 2), ([-1] * 3, 0), ([0], -1)):
        yield from call("UnsortedSegmentSum", Data(3, 2), integers(*ids), count)


def products() -> Iterator[Case]:
    for first, second in itertools.product((False, True), repeat=2):
        left, right = (2, 3)[:: -1 if first else 1], (3, 4)[:: -1 if second else 1]
        yield from call("MatMul", Data(*left), Data(*right), transpose_a=first, transpose_b=second)
        operands = Data(5, *left), Data(5, *right)
        yield from call("BatchMatMul BatchMatMulV2", *operands, adj_x=first, adj_y=second)
    yield from call("Einsum", Data(2, 3), Data(3, 4), equation="ab,bc->ac")
    for equation in (
        "...ab,...bc->...ac",
        "nab,nbc->ca",
        "...ab,...bc->ac",
        "nab,mbc->",
    ):
        yield from call("Einsum", Data(5, 2, 3), Data(5, 3, 4), equation=equation)
    for equation in ("aa->a", "aa->", "ab->ba", "ab->aa", "a...->..."):
        yield from call("Einsum", Data(3, 3), equation=equation)
    yield from call("MatrixDeterminant", Data(4, 3, 3))
    yield from call("MatrixDeterminant", Data(2, 3))
    for lower, upper in ((1, 0), (-1, 1), (0, -2), (3, 4), (4, 0), (0, 5), (LOWEST, 0)):
        yield from call("MatrixBandPart", Data(2, 3, 4), lower, upper)


def views() -> Iterator[Case]:
    x = Data(2, 3, 4)
    yield from call("Shape Size Rank", x)
    yield from call("ShapeN IdentityN", x, Data(5))
    yield from call("Shape Size ShapeN", x, out_type=tf.int64)
    for shape in ([2, -1, 4], [2, 3, 4], [2, 3], [-1, -1, 5], None, []):
        sizes = None if shape is None else [None if n < 0 else n for n in shape]
        yield from call("EnsureShape", x, shape=sizes)
    for shape in ([4, -1], [-1], [24], [5, -1], [-1, -1], [0, -1], [-2, 12], [], [2, 0, -1]):
        yield from call("Reshape", x, shape)
    for axis in (1, -1, 3, -4, 4, -5, [0, 1]):
        yield from call("ExpandDims", x, axis)
    for axes in ([1], [-2, 1], [0], [3]):
        yield from call("Squeeze", Data(2, 1, 3), axis=axes)
    yield from call("Squeeze", Data(1, 2, 1), static=True)
    for order in ([2, 0, 1], [0, 0, 1], [0, 1], [-1, 0, 1], [0, 1, 3]):
        yield from call("Transpose", x, order)
    for axes in ([1], [0, -1], [], [1, -2], [3]):
        yield from call("ReverseV2", x, axes)
    for shape in ([2, 3, 4], [3, 4], [4], [0, 3, 0], [-1, 3, 4], [2, 1, 4]):
        yield from call("BroadcastTo", Data(3, 1), shape)
    for counts in ([2, 1, 3], [0, 1, 1], [-1, 1, 1], [2, 2]):
        yield from call("Tile", x, counts)
    for shape in ([2, 3], [], [0], [-1], [2]):
        yield from call("Fill", shape, Data())
    for axis in (1, -1, 2, -3):
        yield from call("Concat", axis, Data(2, 3), Data(2, 4))
        yield from call("ConcatV2", Data(2, 3), Data(2, 4), axis)
        yield from call("Pack", Data(2, 3), Data(2, 3), axis=axis)
        yield from call("Unpack", Data(2, 3), num=3, axis=axis)
        yield from call("Split", axis, Data(3, 4), num_split=2)
    yield from call("ConcatV2", Data(), Data(), 0)
    for sizes in ([1, 3], [-1, 1], [0, -1], [-1, -1], [2, 3], [5, -1], [-2, 6], [4]):
        yield from call("SplitV", Data(3, 4), sizes, 1, num_split=2)
    yield from call("SplitV", Data(3, 0), [-1, -1], 1, num_split=2)
    for begin, size in (
        ([1, 0], [2, -1]), ([3, 4], [0, -1]), ([-1, 0], [1, 1]), ([0, 0], [4, 1]),
        ([0, 0], [-2, 1]), ([0, 5], [1, -1]), ([0], [1]),
    ):  # fmt: skip
        yield from call("Slice", Data(3, 4), begin, size)
    for bounds in (
        ([0, 1], [2, 3], [1, 1]), ([-1, 9], [-9, -9], [-1, -2]), ([0, 0], [1, 1], [1, 0]),
        ([LOWEST, HIGHEST], [HIGHEST, LOWEST], [2, -1]), ([-9, 2], [9, 1], [-1, 1]),
        ([0], [1, 1], [1, 1]), ([0] * 4, [1] * 4, [1] * 4), ([], [], []),
    ):  # fmt: skip
        yield from call("StridedSlice", x, *bounds)
    masks = "begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"
    random = np.random.default_rng(0)
    for _ in range(40):
        chosen = {x: int(random.integers(8) & random.integers(8)) for x in masks}
        bounds = *random.integers(-3, 4, (2, 3)).tolist(), random.choice([1, 1, 2, -1], 3).tolist()
        yield from call("StridedSlice", x, *bounds, **chosen)
    for pads in ([[1, 2], [0, 1]], [[3, 0], [0, 0]], [[0, 4], [0, 0]], [[-1, 0], [0, 0]], [[1, 1]]):
        yield from call("Pad", Data(3, 4), pads)
        yield from call("PadV2", Data(3, 4), pads, Data())
        for mode in ("REFLECT", "SYMMETRIC"):
            yield from call("MirrorPad", Data(3, 4), pads, mode=mode)
    yield from call("Pad", Data(3), [[1], [1]])
    for block, layout in itertools.product((2, 3), ("NHWC", "NCHW")):
        operand = Data(3, 4, 6, 8)
        yield from call("DepthToSpace SpaceToDepth", operand, block_size=block, data_format=layout)
    for blocks, pads in (
        ([2, 2], [[1, 0], [0, 2]]), ([2], [[0, 1]]), ([2, 2], [[0, 0], [0, 0]]), ([0], [[0, 0]]),
        ([2], [[-1, 0]]), ([2], [[4, 3]]), ([1, 1, 1, 1], [[0, 0]] * 4),
    ):  # fmt: skip
        yield from call("SpaceToBatchND BatchToSpaceND", Data(4, 3, 6, 2), blocks, pads)


def indexing() -> Iterator[Case]:
    x = Data(3, 4, 2)
    for indices in ([2, 0], [[1], [1]], [3], [-1], [], [HIGHEST]):
        yield from call("Gather", x, integers(*indices))
        yield from call("GatherV2", x, integers(*indices, dtype=np.int64), -2)
    yield from call("Gather", x, integers(3), validate_indices=False)
    for axis, batch in ((1, 1), (2, 1), (1, -1), (0, 1), (2, 2), (3, 0), (2, 3), (-1, -2)):
        yield from call("GatherV2", x, integers([1], [0], [1]), axis, batch_dims=batch)
    for indices in ([[2, 1], [0, 3]], [[2, 1], [2, 1]], [[3, 0], [0, 0]], [[0, -1], [0, 0]]):
        for policy in ("", "ERROR"):
            chosen, options = integers(*indices), {"bad_indices_policy": policy}
            yield from call("GatherNd", x, chosen, **options)
            yield from call("ScatterNd", chosen, Data(2, 5), [3, 4, 5], **options)
            yield from call("TensorScatterUpdate", Data(3, 4, 5), chosen, Data(2, 5), **options)
    for shape in ((2, 0), (0, 2), (1, 4)):
        chosen = np.zeros(shape, np.int32)
        yield from call("GatherNd", x, chosen, static=True)
        yield from call("ScatterNd", chosen, Data(shape[0], 2), [3, 4, 2], static=True)
    for lengths in ([2, 4, 0], [5, 1, 1], [-1, 1, 1], [1, 1]):
        yield from call("ReverseSequence", x, integers(*lengths), seq_dim=1)
    for time, batch in ((0, 2), (2, 2), (-2, 2), (0, -1), (3, 2)):
        yield from call("ReverseSequence", x, integers(1, 2), seq_dim=time, batch_dim=batch)
    hot = integers([0, 2], [-1, 3])
    for depth, axis in ((3, -1), (3, 0), (3, 2), (0, 1), (-1, -1), (3, -2), (3, 3)):
        yield from call("OneHot", hot, depth, Data(), Data(), axis=axis)
    yield from call("OneHot", integers(0, 255, dtype=np.uint8), 300, 1.0, 0.0)
    yield from call("Range", 0, 5, 2)
    for dtype in (np.int32, np.int64, *FLOATS):
        bounds = [(0, 5, 2), (5, 0, -2), (3, 3, 1), (5, 0, 1), (0, 5, -1), (0, 5, 0), (3, 3, -1)]
        if dtype in FLOATS:
            bounds += [(0, 1, 0.1), (1, 1.3, 0.1), (0, 30, 0.3), (0, NAN, 1), (0, INF, 1)]
            bounds += [(0, 1, INF), (0, 1, NAN)]
        else:
            bounds += [(LOWEST, HIGHEST, 2**30), (HIGHEST, 0, LOWEST)]
        bounds += [(2**60, 2**60 + 3, 1), (0, 2**60 + 1, 2**59)] * (dtype == np.int64)
        feeds = [[np.array(x, dtype) for x in each] for each in bounds]
        yield Case("Range", f"fed {np.dtype(dtype)}", calling("Range", {}), feeds)
    yield from call("Range", 5, 0, 1)


def windows() -> Iterator[Case]:
    x, volume, ones = Data(2, 7, 6, 4), Data(2, 5, 7, 6, 4), [1, 1, 1, 1]
    explicit = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 1, 0, 2, 1, 0, 0]}
    for strides, padding in itertools.product(([1, 2, 2, 1], ones), ("SAME", "VALID", None)):
        sliding = {"strides": strides, **({"padding": padding} if padding else explicit)}
        yield from call("Conv2D DepthwiseConv2dNative", x, Data(3, 3, 4, 5), **sliding)
        yield from call("MaxPool" + " AvgPool" * bool(padding), x, ksize=[1, 3, 3, 1], **sliding)
        sizes = {"SAME": (7, 6), "VALID": (5, 4), None: (6, 7)}[padding]
        given = Data(2, *(-(-size // strides[1]) for size in sizes), 5)
        yield from call("Conv2DBackpropInput", [*x.shape], Data(3, 3, 4, 5), given, **sliding)
    plain = {"strides": ones, "padding": "SAME"}
    yield from call("Conv2DBackpropInput", [7, 6], Data(3, 3, 4, 5), Data(2, 7, 6, 5), **plain)
    for depth, features in ((2, 6), (2, 5), (3, 6)):
        yield from call("Conv2D", x, Data(3, 2, depth, features), static=True, **plain)
    for odd in (
        {"dilations": [1, 2, 3, 1]}, {"dilations": [2, 1, 1, 1]}, {"strides": [1, 2, 1, 1]},
        {"strides": [2, 1, 1, 1]}, {"strides": [1, 0, 0, 1]}, {"strides": [1, 1]},
    ):  # fmt: skip
        yield from call("Conv2D", x, Data(3, 2, 4, 5), **plain | odd)
    yield from call("DepthwiseConv2dNative", x, Data(3, 2, 4, 5), dilations=[1, 2, 2, 1], **plain)
    first = plain | {"data_format": "NCHW"}
    yield from call("Conv2D DepthwiseConv2dNative", x, Data(3, 3, 7, 5), **first)
    yield from call("MaxPool AvgPool", x, ksize=[1, 1, 3, 2], **first)
    for window, strides in (
        ([1, 8, 1, 1], ones), ([1, 9, 1, 1], ones), ([2, 1, 1, 1], ones), ([1, 0, 1, 1], ones),
        ([1, 1, 1, 2], [1, 1, 1, 2]), ([1, 1, 2, 1], [1, 3, 1, 1]), ([1, 9, 1, 1], [1, 3, 1, 1]),
    ):  # fmt: skip
        yield from call("MaxPool AvgPool", x, ksize=window, strides=strides, padding="VALID")
    yield from call("MaxPool", x, ksize=[1, 2, 2, 1], strides=ones, **explicit)
    deep = {"ksize": [1, 1, 1, 2], "strides": [1, 1, 1, 2], "padding": "VALID"}
    yield from call("MaxPool", floats([[[1, 2, 4, 3]]]), **deep)
    yield from call("MaxPool", np.full((1, 2, 2, 1), -INF, np.float32), ksize=[1, 2, 2, 1], **plain)
    for padding, sizes in (("SAME", (5, 4, 3)), ("VALID", (3, 3, 2))):
        sliding, weights = {"strides": [1, 1, 2, 2, 1], "padding": padding}, Data(3, 3, 3, 4, 8)
        yield from call("Conv3D", volume, weights, **sliding)
        yield from call("MaxPool3D AvgPool3D", volume, ksize=[1, 2, 3, 2, 1], **sliding)
        given = Data(2, *sizes, 8)
        # TensorFlow aborts on some empty shapes, so these are not varied.
        operands = [*volume.shape], weights, given
        yield from call("Conv3DBackpropInputV2", *operands, static=True, **sliding)


def images() -> Iterator[Case]:
    x, vector, scale = Data(2, 5, 6, 3), Data(3), floats(1, 2, 0.5)
    every = "FusedBatchNormV3 FusedBatchNormV2 FusedBatchNorm"
    yield from call(every, x, scale, -scale, scale - 1, scale, is_training=False)
    yield from call(every, x, vector, vector, floats(), floats(), epsilon=0.01)
    yield from call(every, x, vector, vector, vector, vector, exponential_avg_factor=0.25)
    yield from call(every, Data(2, 3, 5, 6), vector, vector, vector, vector, data_format="NCHW")
    yield from call("FusedBatchNormV3", Data(2, 2, 5, 6, 3), *[vector] * 4, data_format="NDHWC")
    yield from call("FusedBatchNormV3", Data(2, 5, 6, 0), *[floats()] * 4, static=True)
    yield from call("LRN", Data(2, 3, 4, 7))
    for radius, beta in ((0, 1.0), (1, 0.75), (-1, 0.5)):
        yield from call("LRN", Data(2, 3, 4, 7), depth_radius=radius, alpha=0.5, beta=beta)
    every = "ResizeBilinear ResizeNearestNeighbor"
    for corners, centres in itertools.product((False, True), repeat=2):
        options = {"align_corners": corners, "half_pixel_centers": centres}
        for size in ([7, 4], [10, 6], [5, 6], [1, 1], [0, 2], [-1, 2], [2, 2, 2]):
            yield from call(every, x, size, **options)
        pairs = [*itertools.product(range(1, 50), range(1, 50)), (1000, 2999), (4097, 4000)]
        feeds = [
            [np.arange(old, dtype=np.float32).reshape(1, old, 1, 1) % 7, integers(new, 1)]
            for old, new in pairs[: 1 if corners and centres else None]
        ]
        for name in every.split():
            yield Case(name, f"many sizes, {options}", calling(name, options), feeds)
            for old, factor in ((3, 41), (7, 47), (5, 2), (1100, 3)):
                row = np.arange(old, dtype=np.float32).reshape(1, 1, old, 1) % 7
                yield from call(name, row, [1, old * factor], static=True, **options)
    boxes = floats([0, 0, 2, 2], [2, 2, 0, 0], [0, 1, 2, 3], [1, 1, 1, 1], [5, 5, 6, 6])
    scores = floats(0.5, 0.5, 0.9, 0.7, 0.1)
    for limits in (
        (9, 0.5, 0.0), (2, 0.5, 0.0), (0, 0.5, 0.0), (-1, 0.5, 0.0), (9, 1 / 3, 0.1),
        (9, 0.0, -INF), (9, 1.0, 0.5), (9, 1.5, 0.0), (9, -0.5, 0.0), (9, NAN, 0.0), (9, 0.5, NAN),
    ):  # fmt: skip
        yield from call("NonMaxSuppressionV3", boxes, scores, *limits)
    for seed in range(5):
        grid = sample((30, 4), FLOATS[0], seed), sample((30,), FLOATS[0], seed, is_edgy=True)
        yield from call("NonMaxSuppressionV3", *grid, 20, 0.25, -1.0)
    yield from call("NonMaxSuppressionV3", Data(9, 4), Data(9), 5, 0.25, -1.0)


def single_operators() -> Iterator[Case]:
    _swept.clear()
    for family in (elementwise, reductions, products, views, indexing, windows, images):
        yield from family()
