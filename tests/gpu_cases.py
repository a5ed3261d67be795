"""Graphs for the GPU back end, each with the lists of inputs to call it with."""

from functools import partial

import es_cases
import numpy as np
from support import common_form, graph_of, random

from ge.es import all as es

CASES = {}


def case(*calls, kernels=None):
    """Each call lists shapes or arrays. A size that differs between the calls is symbolic.

    `kernels` is the most that the graph may take.
    """

    def define(function):
        def build():
            fed = [
                [random(*x, seed=n) if isinstance(x, tuple) else x for n, x in enumerate(call)]
                for call in calls
            ]
            return graph_of(function, *map(common_form, zip(*fed, strict=True))), fed, kernels

        CASES[function.__name__] = build
        return function

    return define


def _es_case(each):
    return es_cases.in_python(each), [es_cases.inputs_of(each)], None


CASES |= {each["name"]: partial(_es_case, each) for each in es_cases.CASES}


def mean(x):
    return es.ReduceMean(x, [-1], keep_dims=True)


def weights(*shape, seed=0):
    return random(*shape, seed=seed) / np.float32(np.sqrt(np.prod(shape[:-1])))


@case([(9, 200), (200,)], kernels=1)
def bias_gelu(x, bias):
    y = x + bias
    return 0.5 * y * (1 + es.Tanh(0.7978845608 * (y + 0.044715 * y * y * y)))


@case([(9, 100), (9, 100), (100,), (100,)], kernels=1)
def add_layer_norm(x, skip, gain, bias):
    centred = x + skip - mean(x + skip)
    return centred / es.Sqrt(mean(centred * centred) + 1e-5) * gain + bias


@case([(3, 10, 50), (1, 10, 50)], kernels=1)
def masked_softmax(scores, mask):
    return es.SoftmaxV2(es.SelectV2(mask > -1, scores * 0.125, -1e4))


@case([(3, 11, 64), (64,), (11, 64), (11, 64)], kernels=1)
def rms_norm_rope(x, gain, cos, sin):
    y = x * es.Rsqrt(mean(x * x) + 1e-6) * gain
    return y * cos + es.ConcatV2([-y[..., 32:], y[..., :32]], -1, N=2) * sin


@case([(1003,)] * 4, kernels=1)
def adam_step(weight, grad, first, root):
    first, square = 0.9 * first + 0.1 * grad, 0.999 * root * root + 0.001 * grad * grad
    return weight - 1e-3 * first / (es.Sqrt(square) + 1e-3), first, square


@case([(1400, 100)] * 2, kernels=2)
def compare_cast_sum(a, b):
    return es.ReduceSum(es.Cast(a >= b, dst_type=np.float32) * a, [0])


@case([(2, 40, 50), (2, 50, 40)], kernels=1)
def transpose_sub_abs(a, b):
    return abs(es.Transpose(a, [0, 2, 1]) - b)


@case([(40, 24), (24, 150), (150,), (40, 1)], kernels=2)
def matmul_square_reduce(a, b, scale, shift):
    return abs(es.ReduceSum(es.Square(a @ b) * scale, [1], keep_dims=True) + shift)


def attend(q, k, v, mask=None):
    scores = es.BatchMatMul(q, k, adj_x2=True) * 0.125
    return es.SoftmaxV2(scores if mask is None else scores + mask) @ v


@case([(2, 150, 24)] * 3, kernels=2)
def attention(q, k, v):
    return attend(q, k, v)


@case([(2, 32, 32)], kernels=1)
def attention_of_a_square_to_itself(x):
    return attend(x, x, x)


def _masks(length):
    """Rows that start with a whole block of -inf, that are all -inf, and that hold a NaN."""
    mask = np.zeros((length, length), np.float32)
    mask[:1, :-1], mask[1:2], mask[2:3, -1:] = -np.inf, -np.inf, np.nan
    return mask


@case(*([(2, n, 16)] * 3 + [_masks(n)] for n in (140, 1, 0, 17)), kernels=2)
def attention_of_any_length(q, k, v, mask):
    return attend(q, k, v, mask)


@case([(3, 9000)], [(0, 5)], [(2, 0)], [(1, 1)], [_masks(3)], kernels=1)
def softmax_of_any_shape(x):
    return es.SoftmaxV2(x * 3e9)


@case([(2, 30), (2, 30)], [(3, 1), (3, 1)], kernels=1)
def two_sums_with_equal_blocks(x, y):
    return es.ReduceSum(x, [1]) + es.ReduceSum(y, [1])


@case([(1, 130, 128)] * 3 + [(130, 130)])
def attention_with_wide_heads(q, k, v, mask):
    return attend(q, k, v, mask)


@case([(300_000,)], kernels=2)
def long_sum(x):
    return es.ReduceMean(x * x, [0])


@case(*([np.abs(random(b, n, dtype=np.int64))] for b, n in ((2, 19), (1, 1))))
def transformer_layer(ids):
    def linear(x, columns, seed):
        return x @ weights(columns[0], columns[1], seed=seed) + random(columns[1], seed=seed)

    def norm(x):
        return es.LayerNorm(x, random(64), random(64), begin_norm_axis=2)[0]

    x = norm(es.GatherV2(ids.get_owner_builder().create_const(random(10, 64)), ids, 0))
    split = es.ConcatV2([es.Shape(ids, dtype=np.int64), np.array([2, 32])], 0, N=2)
    projected = (es.Reshape(linear(x, (64, 64), seed), split) for seed in range(3))
    heads = (es.Transpose(each, [0, 2, 1, 3]) for each in projected)
    joined = es.Reshape(es.Transpose(attend(*heads), [0, 2, 1, 3]), es.Shape(x))
    x = norm(x + linear(joined, (64, 64), 3))
    return norm(x + linear(es.Gelu(linear(x, (64, 96), 4)), (96, 64), 5))


@case([(2, 3, 12, 12)])
def convolutional_network(x):
    def layer(x, *shape, **attributes):
        filter = random(*shape) / np.float32(np.sqrt(np.prod(shape[1:])))
        return es.Relu(es.Convolution(x, filter, random(shape[0]), **attributes))

    x = layer(x, 16, 3, 3, 3, pads=[1] * 4)
    x = es.MaxPool(x, ksize=[1, 1, 2, 2], strides=[1, 1, 2, 2], padding="VALID", data_format="NCHW")
    x = x + layer(layer(x, 16, 1, 3, 3, pads=[1] * 4, groups=16), 16, 16, 1, 1)
    x = layer(x, 24, 8, 3, 3, strides=[2, 2], groups=2)
    return es.SoftmaxV2(es.ReduceMean(x, [2, 3]) @ weights(24, 10))


@case([(20, 1024), (1, 1024)])
def deep_products(x, row):
    matrix = weights(1024, 40)
    return es.Relu(x @ matrix), es.MatMul(row, matrix.T.copy(), transpose_x2=True)


@case([(1, 200)])
def batch_of_one(x):
    return es.SoftmaxV2(es.Tanh(x @ weights(200, 300)) @ weights(300, 100))


@case([(20, 128), np.abs(random(20, 128, dtype=np.int8))])
def narrow_products(x, codes):
    constant = x.get_owner_builder().create_const
    small = constant(random(128, 32, dtype=np.int8).clip(-8, 7).astype("int4"))
    decoded = es.DequantizeLinear(small, random(4, 32), axis=0, block_size=32)
    return x @ decoded, es.MatMulInteger(codes, random(128, 32, dtype=np.int8))


@case([random(20, 17, dtype=np.float64), random(17, 9, dtype=np.float64)])
def double_precision(a, b):
    return es.SoftmaxV2(a @ b), es.Sqrt(abs(a)) / es.Erf(a)


_AWKWARD = np.array(
    [0, -0.0, 0.5, -1.5, 2.5, 1e-42, -1e-42, 3e9, -1e30, np.inf, -np.inf, np.nan], "f"
)


@case([_AWKWARD[:, None], _AWKWARD])
def awkward_numbers(x, y):
    functions = es.Exp, es.Log, es.Sin, es.Floor, es.Round, es.Sqrt, es.Relu
    zeros = (1 / x for x in (-y, es.Round(y), es.Ceil(y)))  # shows their signs
    pairs = es.Maximum, es.Div, es.FloorMod, es.Pow
    extremes = es.ReduceMax(x + y[:-1], [1]), es.ReduceMin(y, [0]), es.ReduceProd(y[2:5], [0])
    return [*(f(y) for f in functions), *zeros, *(f(x, y) for f in pairs), *extremes]


@case([_AWKWARD, np.array([-128, -7, -1, 0, 1, 5, 127], np.int8)])
def casts_and_integers(x, n):
    types = ["float16", "bfloat16", "float8_e4m3fn", "int8", "uint32", "int64", "uint64", "bool"]
    column = es.Reshape(n, [-1, 1])
    divisions = [f(column, n) for f in (es.Div, es.FloorDiv, es.Mod)]
    totals = es.ReduceSum(n, [0]), es.ReduceAny(column > n, [1]), es.ArgMaxV2(x, 0)
    return [*(es.Cast(x, dst_type=np.dtype(name)) for name in types), *divisions, *totals]
