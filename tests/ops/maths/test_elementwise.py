"""Arithmetic, activations, logic and casts."""

import ml_dtypes
import numpy as np
import pytest
from scipy import special
from support import assert_same, graph_of, random
from tables import assert_refused, check_table

import ge
from ge.error import DataTypeError, GraphError, ShapeError
from ge.es import all as es

SPECIAL = np.array([0, -0.0, 1, -1, 0.5, -2.5, 7, 100, -100, np.inf, -np.inf, np.nan], np.float32)
INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]

BINARY = {
    es.Add: np.add,
    es.AddV2: np.add,
    es.Sub: np.subtract,
    es.Mul: np.multiply,
    es.Maximum: np.maximum,
    es.Minimum: np.minimum,
    es.SquaredDifference: lambda x, y: np.square(x - y),
    es.Equal: np.equal,
    es.NotEqual: np.not_equal,
    es.Less: np.less,
    es.LessEqual: np.less_equal,
    es.Greater: np.greater,
    es.GreaterEqual: np.greater_equal,
}
UNARY = {es.Abs: np.abs, es.Neg: np.negative, es.Sign: np.sign, es.Square: np.square}
UNARY |= {es.Floor: np.floor, es.Ceil: np.ceil, es.Relu: lambda x: np.maximum(x, 0)}
UNARY |= {es.Relu6: lambda x: np.clip(x, 0, 6), es.Identity: np.copy}
UNARY |= {es.TensorMove: np.copy, es.StopGradient: np.copy}


def rows(x, y, unary, binary):
    return [(kind(x), lambda x, y, f=f: f(x)) for kind, f in unary.items()] + [
        (kind(x, y), f) for kind, f in binary.items()
    ]


def test_floats():
    unary = UNARY | {es.Sqrt: np.sqrt, es.Rsqrt: lambda x: 1 / np.sqrt(x), es.Exp: np.exp}
    unary |= {es.Reciprocal: np.reciprocal, es.Log: np.log, es.Log1p: np.log1p, es.Tanh: np.tanh}
    unary |= {es.Expm1: np.expm1, es.Erf: special.erf}
    unary |= {es.IsNan: np.isnan, es.IsInf: np.isinf, es.IsFinite: np.isfinite}
    binary = BINARY | {es.Div: np.divide, es.RealDiv: np.divide, es.Pow: np.power}
    check_table(
        lambda x, y: rows(x, y, unary, binary),
        [SPECIAL[:, None], SPECIAL],
        [random(3, 35), random(35)],
        [random(1, 17), random(1)],
        [random(2, 1), random(0)],
    )


def test_the_sign_of_zero():
    def function(x):
        return [
            -x,
            abs(x),
            x * 0,
            x + 0,
            x - 0,
            es.Sqrt(x),
            es.Ceil(x - 0.5),
            es.Sign(x),
            es.Tanh(x),
        ]

    x = np.array([0, -0.0], np.float32)
    want = [-x, abs(x), x * 0, x + 0, x - 0, x, np.ceil(x - 0.5), x, x]
    assert np.signbit(ge.compile(graph_of(function, x))(x)).tolist() == np.signbit(want).tolist()


def truncated(x, y):
    pairs = zip(*(each.ravel().tolist() for each in np.broadcast_arrays(x, y)), strict=True)
    exact = [b and abs(a) // abs(b) * (-1 if a * b < 0 else 1) for a, b in pairs]
    return np.array([n % 2**64 for n in exact], np.uint64).astype(x.dtype).reshape(len(x), len(y))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_wrap_and_never_trap(dtype):
    limits = np.iinfo(dtype)
    values = np.array([0, 1, 2, 7, limits.max, limits.min, limits.max // 2 + 1], dtype)
    values = np.concatenate([values, ~values, values * 3])
    binary = BINARY | {es.Div: truncated, es.BitwiseAnd: np.bitwise_and}
    binary |= {es.BitwiseOr: np.bitwise_or, es.BitwiseXor: np.bitwise_xor}
    check_table(lambda x, y: rows(x, y, UNARY, binary), [values[:, None], values])


def test_integer_powers():
    check_table(
        lambda x, y: [(es.Pow(x, y), lambda x, y: np.trunc(x.astype(float) ** y).astype(x.dtype))],
        [np.int32([[-3], [-1], [1], [2]]), np.arange(-3, 15, dtype=np.int32)],
    )


def softplus(x):
    return np.logaddexp(x, np.float32(0))


def gelu_by_tanh(x):
    return x * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x**3))) / 2


def test_activations():
    def table(x):
        return [
            (es.LeakyRelu(x, negative_slope=0.1), lambda x: np.where(x < 0, 0.1 * x, x)),
            (es.Elu(x), lambda x: np.where(x > 0, x, np.expm1(x))),
            (
                es.Elu(x, alpha=2.0, scale=3.0, input_scale=0.5),
                lambda x: 3 * np.where(x > 0, x, 2 * np.expm1(x / 2)),
            ),
            (es.Selu(x), lambda x: 1.050701 * np.where(x > 0, x, 1.6732632 * np.expm1(x))),
            (es.Sigmoid(x), special.expit),
            (es.HardSigmoid(x), lambda x: np.clip(x / 6 + 0.5, 0, 1)),
            (es.HardSigmoid(x, alpha=0.2, beta=0.1), lambda x: np.clip(x / 5 + 0.1, 0, 1)),
            (es.HardSwish(x), lambda x: x * np.clip(x + 3, 0, 6) / 6),
            (es.Swish(x, scale=2.0), lambda x: x * special.expit(2 * x)),
            (es.Softplus(x), softplus),
            (es.Softsign(x), lambda x: x / (1 + abs(x))),
            (es.Mish(x), lambda x: x * np.tanh(softplus(x))),
            (es.Gelu(x), gelu_by_tanh),
            (es.GeluV2(x, approximate="tanh"), gelu_by_tanh),
            (es.GeluV2(x), lambda x: x * special.ndtr(x)),
            (es.FastGelu(x), lambda x: x * special.expit(1.702 * x)),
            (es.Exp(x, base=2.0, scale=0.5, shift=1.0), lambda x: 2 ** (x / 2 + 1)),
            (es.Log(x, base=10.0, scale=2.0, shift=1.0), lambda x: np.log10(2 * x + 1)),
        ]

    check_table(table, [SPECIAL], [random(35) * 4], [random(1)], [random(0)])


def test_several_operands():
    def table(x, y, mask):
        return [
            (es.AddN([x, y, x]), lambda x, y, mask: x + y + x),
            (es.AddN([x]), lambda x, y, mask: x),
            (es.BiasAdd(x, y), lambda x, y, mask: x + y),
            (
                es.BiasAdd(x, [1, 2], data_format="NCHW"),
                lambda x, y, mask: x + np.float32([[1], [2]]),
            ),
            (es.ClipByValue(x, -0.5, y), lambda x, y, mask: np.clip(x, -0.5, y)),
            (es.SelectV2(mask, x, y), lambda x, y, mask: np.where(mask, x, y)),
            (es.Select(x > y, x, -x), lambda x, y, mask: np.where(x > y, x, -x)),
            (es.Select(mask[:, 0, 0], x, -x), lambda x, y, mask: np.where(mask, x, -x)),
            (es.MaskedFill(x, mask, -np.inf), lambda x, y, mask: np.where(mask, -np.inf, x)),
            (es.LogicalAnd(mask, x > 0), lambda x, y, mask: mask & (x > 0)),
            (es.LogicalOr(mask, x > 0), lambda x, y, mask: mask | (x > 0)),
            (es.LogicalNot(mask), lambda x, y, mask: ~mask),
            (es.BitwiseXor(mask, x > 0), lambda x, y, mask: mask ^ (x > 0)),
            (es.IdentityN([x, mask], 2)[1], lambda x, y, mask: mask),
        ]

    sizes = [(5, 17), (1, 35), (3, 1), (0, 4)]
    check_table(
        table, *([random(m, 2, n), random(n), random(m, 1, 1, dtype=bool)] for m, n in sizes)
    )


def test_casts_between_all_types():
    types = [*INTEGERS, np.bool_, np.float16, ml_dtypes.bfloat16, np.float32, np.float64]
    for old in (np.int8, np.uint32, np.int64, np.bool_, np.float16, np.float64):
        check_table(
            lambda x: [
                (es.Cast(x, dst_type=new), lambda x, new=new: x.astype(new)) for new in types
            ],
            [(np.arange(35) * 2.75).astype(old)],
        )


def test_casts_to_integers_saturate():
    values = np.float32([np.nan, np.inf, -np.inf, 1e30, -1e30, -0.9, 1.9])

    def row(x, dtype):
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        like = es.CastLike(x, np.zeros(1, dtype))
        return like, lambda x: np.array([0, high, low, high, low, 0, 1], dtype)

    def table(x):
        folded = x.get_owner_builder().create_const(values)
        return [row(each, dtype) for each in (x, folded) for dtype in INTEGERS]

    check_table(table, [values])


def test_16_bit_floats_round_only_at_casts_and_outputs():
    def table(x):
        return [
            (x + 2048 - 2048, lambda x: x),
            (es.Cast(x + 2048, dst_type=np.float16) - 2048, lambda x: x + 2048 - 2048),
        ]

    check_table(table, [np.float16([0.5, 1.5, 3])])


@pytest.mark.parametrize(
    ("error", "text", "function"),
    [
        (ShapeError, "do not broadcast", lambda x: x + random(2)),
        (GraphError, "neither second nor last", lambda x: es.BiasAdd(x, x, data_format="nchw")),
        (ShapeError, "3 channels but bias has 2", lambda x: es.BiasAdd(x, random(2))),
        (ShapeError, "bias must have rank 1", lambda x: es.BiasAdd(x, x)),
        (DataTypeError, "takes integers, not float32", lambda x: es.BitwiseAnd(x, x)),
        (DataTypeError, "takes numbers, not bool", lambda x: -(x > 0)),
        (DataTypeError, "not supported", lambda x: es.Cast(x, dst_type=5)),
        (GraphError, "approximate", lambda x: es.GeluV2(x, approximate="fast")),
        (GraphError, "base", lambda x: es.Exp(x, base=0.0)),
        (GraphError, "3 outputs but computes 2", lambda x: es.IdentityN([x, x], 3)),
    ],
)
def test_errors(error, text, function):
    assert_refused(error, text, function, random(2, 3))


def test_a_doubled_size_is_never_broadcast():
    inputs = (("n",), np.float32), (("m",), np.float32)
    model = ge.compile(graph_of(lambda x, y: es.Tile(x, [2]) + y, *inputs))
    assert "broadcast" not in model.explain()
    for n, m in (0, 0), (0, 1), (1, 1), (1, 2), (3, 6):
        x, y = random(n), random(m)
        assert_same(model(x, y), np.tile(x, 2) + y)
    for n, m in (0, 2), (1, 0), (1, 3), (2, 2):
        with pytest.raises(ShapeError):
            model(random(n), random(m))
