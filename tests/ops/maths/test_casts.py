"""Casts, and the types of 8 bits or fewer. The reference is ml_dtypes."""

import ml_dtypes
import numpy as np
import pytest
from support import graph_of, random

import ge
from ge._base.types import (
    NARROW_FLOATS,
    SMALL_FLOATS,
    SMALL_INTEGERS,
    SMALL_TYPES,
    bit_width,
    working_type,
)
from ge._runtime.target import TARGETS
from ge.error import DataTypeError, UnsupportedError
from ge.es import all as ops
from ge.graph import DataType, Tensor
from ge.graph.types import data_type_of

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SMALL = sorted(SMALL_TYPES, key=str)
ENCODED = sorted(SMALL_FLOATS | NARROW_FLOATS, key=str)
each_target = pytest.mark.parametrize("target", [t.name for t in TARGETS.values() if t.runs_here()])


def cast(x, dtype):
    return ops.Cast(x, dst_type=data_type_of(np.dtype(dtype)))


def every_code(dtype):
    return np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype)


def valid_codes(dtype):
    return every_code(dtype)[: 2 ** bit_width(dtype)]


def hard_to_round(dtype, source):
    """Every number of `dtype`, every tie between two, and the neighbours of both in `source`."""
    numbers = np.unique(valid_codes(dtype).astype(np.float64))
    numbers = numbers[np.isfinite(numbers)]
    beyond = numbers[-1] + (numbers[-1] - numbers[-2]) * np.array([0.5, 1, 2])
    numbers = np.concatenate([numbers, (numbers[1:] + numbers[:-1]) / 2, beyond, [1e-44, 3e38]])
    points = np.concatenate([numbers, -numbers]).astype(source)
    neighbours = [np.nextafter(points, source(side)) for side in (-np.inf, np.inf)]
    return np.concatenate([points, *neighbours, np.array([np.inf, -np.inf, np.nan], source)])


def assert_identical(got, want):
    """The same bytes, except that any NaN stands for any other."""
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    numbers = ~np.isnan(want.astype(np.float64))
    np.testing.assert_array_equal(~np.isnan(got.astype(np.float64)), numbers)
    unsigned = f"u{want.itemsize}"
    np.testing.assert_array_equal(got[numbers].view(unsigned), want[numbers].view(unsigned))


def nearest(array, dtype):
    """ml_dtypes' cast, or the code beside it where that is nearer: before 0.7 it may be one off."""
    best = array.astype(dtype)
    if array.dtype.kind != "f" or dtype not in ENCODED:
        return best
    numbers = np.unique(valid_codes(dtype).astype(np.float64))
    numbers, exact = numbers[np.isfinite(numbers)], array.astype(np.float64)
    above = np.searchsorted(numbers, exact).clip(1, len(numbers) - 1)
    low, high = numbers[above - 1], numbers[above]
    middle = (low + high) / 2
    is_inside = (exact > low) & (exact < high) & (exact != middle)
    best[is_inside] = np.copysign(np.where(exact < middle, low, high), exact)[is_inside]
    # Beyond the largest number, the tie is with one that the type lacks.
    tie = numbers[-1] + np.ldexp(0.5, np.frexp(numbers[-1])[1] - 1 - ml_dtypes.finfo(dtype).nmant)
    for beside, value in ((abs(exact) < tie, numbers[-1]), (abs(exact) > tie, 4 * numbers[-1])):
        chosen = beside & (abs(exact) > numbers[-1]) & ((exact > 0) | (numbers[0] < 0))
        best[chosen] = np.copysign(value, exact)[chosen].astype(np.float32)
    return best


def check_casts(arrays, dtypes, target):
    """Each array to its type, compiled with a symbolic length and also folded as a constant."""

    def function(*inputs):
        constants = [inputs[0].get_owner_builder().create_const(array) for array in arrays]
        return [cast(x, t) for x, t in zip([*inputs, *constants], dtypes * 2, strict=True)]

    graph = graph_of(function, *(([f"n{i}"], x.dtype) for i, x in enumerate(arrays)))
    results = ge.compile(graph, options={"target": target}).run(arrays)
    for result, array, dtype in zip(results, arrays * 2, dtypes * 2, strict=True):
        assert_identical(result, nearest(array, dtype))


@each_target
def test_every_code_is_read(target):
    dtypes = [*ENCODED, *sorted(SMALL_INTEGERS, key=str)]
    check_casts([every_code(t) for t in dtypes], [working_type(t) for t in dtypes], target)


@each_target
@pytest.mark.parametrize("source", [np.float32, np.float64])
def test_floats_round_to_nearest_even(source, target):
    check_casts([hard_to_round(dtype, source) for dtype in ENCODED], ENCODED, target)


@each_target
def test_integers_wrap_to_small_ones(target):
    dtypes = sorted(SMALL_INTEGERS, key=str)
    check_casts([np.arange(-300, 301, dtype=np.int32)] * len(dtypes), dtypes, target)


def test_a_float_outside_a_small_integer_becomes_zero():
    x = np.array([np.nan, -np.inf, -9, -8.9, -0.9, 7.9, 8, 15.9, 16, 1e10], np.float32)

    def function(fed):
        sources = fed, cast(fed, np.float64), fed.get_owner_builder().create_const(x)
        return [cast(each, t) for each in sources for t in (ml_dtypes.int4, ml_dtypes.uint4)]

    signed, unsigned = [0, 0, 0, -8, 0, 7, 0, 0, 0, 0], [0, 0, 0, 0, 0, 7, 8, 15, 0, 0]
    assert [y.tolist() for y in ge.compile(graph_of(function, x))(x)] == [signed, unsigned] * 3


def test_a_cast_in_the_middle_rounds():
    x = (random(35) * 20).astype(np.int32)
    graph = graph_of(lambda x: [cast(cast(x, dtype), np.float32) for dtype in SMALL], x)
    for result, dtype in zip(ge.compile(graph)(x), SMALL, strict=True):
        assert_identical(result, x.astype(dtype).astype(np.float32))


@pytest.mark.parametrize("dtype", SMALL, ids=str)
def test_elements_move_unchanged(dtype):
    def function(x, indices, choice):
        joined = ops.ConcatD(
            [x, ops.Reshape(ops.TransposeD(x, perm=[1, 0]), [-1, 2])], concat_dim=0
        )
        return joined, ops.SelectV2(choice, ops.GatherV2(joined, indices, 0), x[:1])

    graph = graph_of(function, (["n", 2], dtype), ([17], np.int64), ([17, 1], np.bool_))
    x, indices, choice = valid_codes(dtype).reshape(-1, 2), np.arange(17) % 4, random(17, 1) > 0
    joined, chosen = ge.compile(graph)(x, indices, choice)
    assert_identical(joined, np.concatenate([x, x.T.reshape(-1, 2)]))
    assert_identical(chosen, np.where(choice, joined[indices], x[:1]))


@pytest.mark.parametrize("dtype", [ml_dtypes.float8_e4m3fn, ml_dtypes.int4])
def test_a_table_takes_one_byte_an_element(dtype):
    table, indices = (random(64, 1024) * 2).astype(dtype), np.array([5, 1023, 0])

    def function(indices):
        rows = ops.TransposeD(indices.get_owner_builder().create_const(table), perm=[1, 0])
        return cast(ops.GatherV2(rows, indices, 0), np.float32)

    model = ge.compile(graph_of(function, indices))
    assert_identical(model(indices), table.T[indices].astype(np.float32))
    assert model.weight_bytes == table.size


def test_arithmetic_is_in_the_working_type():
    x, y = np.array([7, -8], ml_dtypes.int4), np.array([448, 0.5], ml_dtypes.float8_e4m3fn)
    graph = graph_of(lambda x, y: [x + x, y * y, ops.Less(y, 1000), ops.Maximum(x, 0)], x, y)
    total, square, less, larger = ge.compile(graph)(x, y)
    assert_identical(total, np.array([14, -16], np.int8))
    assert_identical(square, np.array([448 * 448, 0.25], np.float32))
    assert less.all()
    assert_identical(larger, np.array([7, 0], ml_dtypes.int4))


def test_saturation():
    x = np.array([1e9, -np.inf, np.nan, 3], np.float32)
    dtypes = [dtype for dtype in SMALL if str(dtype).startswith(("float8_e4", "float8_e5"))]
    graph = graph_of(
        lambda x: [ops.CastWithRounding(x, np.ones(1, t), saturate=True) for t in dtypes], x
    )
    for result, dtype in zip(ge.compile(graph)(x), dtypes, strict=True):
        largest = float(ml_dtypes.finfo(dtype).max)
        assert_identical(result, np.array([largest, -largest, np.nan, 3]).astype(dtype))


@pytest.mark.parametrize(
    ("round_mode", "saturate", "codes"),
    [
        ("up", True, [127, 128, 128, 128, 1, 0, 0, 254, 254, 255]),
        ("down", True, [127, 127, 127, 127, 0, 0, 0, 254, 254, 255]),
        ("nearest", False, [127, 127, 128, 128, 0, 255, 255, 255, 255, 255]),
    ],
)
def test_rounding_to_a_power_of_two(round_mode, saturate, codes):
    x = np.array([1, 1.01, 1.5, 1.99, 1.25 * 2**-127, 1e-40, 0, 3e38, np.inf, np.nan], np.float32)
    like = np.ones(1, ml_dtypes.float8_e8m0fnu)
    graph = graph_of(
        lambda x: ops.CastWithRounding(x, like, saturate=saturate, round_mode=round_mode), x
    )
    assert ge.compile(graph)(x).view(np.uint8).tolist() == codes


def test_bit_casts_of_every_code():
    unsigned = {2: ml_dtypes.uint2, 4: ml_dtypes.uint4, 8: np.uint8, 16: np.uint16}
    dtypes = [dtype for dtype in [*SMALL, *NARROW_FLOATS] if bit_width(dtype) in unsigned]
    numbers = [valid_codes(dtype) for dtype in dtypes]
    numbers = [x[~np.isnan(x.astype(np.float32))] for x in numbers]
    codes = [x.view(unsigned[bit_width(x.dtype)]) for x in numbers]
    inputs, wanted = numbers + codes, codes + numbers

    def function(*holders):
        pairs = zip(holders, wanted, strict=True)
        return [ops.BitCast(x, dst_type=data_type_of(want.dtype)) for x, want in pairs]

    for got, want in zip(ge.compile(graph_of(function, *inputs)).run(inputs), wanted, strict=True):
        assert_identical(got, want)


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: ops.BitCast(x, dst_type=DataType.DT_INT4), DataTypeError, "int4 has 4"),
        (lambda x: ops.Cast(x, dst_type=DataType.DT_HIFLOAT8), DataTypeError, "DT_HIFLOAT8"),
        (lambda x: ops.Cast(x, dst_type=DataType.DT_COMPLEX64), DataTypeError, "complex64"),
        (lambda x: ops.CastWithRounding(x, x, round_mode="odd"), UnsupportedError, "round_mode"),
    ],
)
def test_refusals(function, error, message):
    with pytest.raises(error, match=message):
        ge.compile(graph_of(function, ([3], np.int8)))


def test_data_types_that_ge_lacks_lie_beyond_its_own():
    assert DataType.DT_MAX == 43
    tensor = Tensor([1, 15], data_type=DataType.DT_UINT4)
    assert tensor.data_type > DataType.DT_MAX
    assert_identical(tensor.numpy(), np.array([1, 15], ml_dtypes.uint4))
