"""Elementwise operators, casts, quantisation and reductions."""

import numpy as np
from onnx import TensorProto, helper

from fuzz.cases import is_float
from fuzz.growing import BOOL, FLOAT32, TYPES, Kind, need

SMOOTH = [
    *("Exp", "Log", "Sqrt", "Reciprocal", "Tanh", "Erf", "Sigmoid", "Sin", "Cos", "Tan", "Asin"),
    *("Acos", "Atan", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh", "Softplus", "Softsign", "Mish"),
    *("Gelu", "Elu", "Selu", "Celu", "LeakyRelu", "HardSigmoid", "HardSwish"),
]
SMOOTH_IN_GE = ["Rsqrt", "Expm1", "Log1p", "Swish", "FastGelu", "Erfc", "Exp2", "Log2", "Lgamma"]


def unary(g):
    x = g.number()
    g.apply(g.choice(["Abs"] + ["Neg", "Relu"] * (x.dtype.kind != "u")), [x])


def smooth(g):
    if g.coin(0.15):
        g.apply_ge(g.choice(SMOOTH_IN_GE), [g.real()], Kind.ROUNDS)
    else:
        g.apply(g.choice(SMOOTH), [g.real()], Kind.ROUNDS)


def stepwise(g):
    x = g.real()
    name = g.choice(
        ["Floor", "Ceil", "Round", "Sign", "IsNaN", "IsInf", "ThresholdedRelu", "Shrink"]
    )
    g.apply(name, [x], Kind.JUMPS)


def binary(g):
    x = g.number()
    name = g.choice(["Add", "Add", "Sub", "Mul", "Mul", "Max", "Min"])
    g.apply(name, g.sample([x, g.partner(x)], 2), Kind.MOVES if name[1] in "ai" else Kind.SUMS)


def divide(g):
    x = g.number()
    operands = [x, g.choice([g.partner(x), g.constant(g.choice([2, 3, 7]), x.dtype)])]
    name = g.choice(["Div", "Div", "Mod", "FloorDiv", "FloorMod"])
    if name == "Div":
        g.apply(name, operands, Kind.ROUNDS)
    elif name == "Mod":
        g.apply(name, operands, Kind.JUMPS, fmod=int(is_float(x.dtype) or g.coin()))
    else:
        need(g.flavour != "real")
        g.apply_ge(name, operands, Kind.JUMPS)


def power(g):
    x = g.number()
    exponents = [2, 3, 0.5, -1, 1.5] if is_float(x.dtype) else [0, 1, 2, 3, 5]
    exponent = g.partner(x) if g.coin(0.3) else g.constant(g.choice(exponents), x.dtype)
    need(not exponent.error)
    g.apply("Pow", [x, exponent], Kind.ROUNDS)


def clip(g):
    x = g.number()
    numbers = [g.choice([n, n, [n]]) for n in (g.choice([0, 1]), 2)]
    bounds = [g.choice([None, g.given([n] * g.calls, x.dtype)]) for n in numbers]
    g.apply(
        "Clip", [x, *bounds], is_last=any(np.isinf(each.astype(float)).any() for each in x.arrays)
    )


def bitwise(g):
    x = g.pick(lambda x: x.dtype.kind in "biu")
    name = "Bitwise" * (x.dtype != BOOL) + g.choice(["And", "Or", "Xor", "Not"])
    if x.dtype.kind == "u" and g.coin(0.3):
        count = g.leaf(x.shape[-1:], x.dtype, below=g.same(8 * x.dtype.itemsize))
        g.apply("BitShift", [x, count], direction=g.choice(["LEFT", "RIGHT"]))
    else:
        g.apply(name, [x] if name.endswith("Not") else [x, g.partner(x)])


def compare(g):
    x = g.number()
    name = g.choice(["Less", "Equal", "GreaterOrEqual", "Greater", "LessOrEqual"])
    g.apply(name, [x, g.partner(x)], Kind.JUMPS)


def select(g):
    x = g.pick()
    g.apply("Where", [g.partner(x, BOOL), *g.sample([x, g.partner(x)], 2)])


def cast(g):
    x, dtype = g.pick(), g.choice([*TYPES, BOOL, *[g.dtype] * 10])
    kind = Kind.SUMS if is_float(dtype) else Kind.JUMPS
    g.apply("Cast", [x], kind, to=helper.np_dtype_to_tensor_dtype(dtype))


def narrow(g):
    """To a type of 8 bits or fewer, and back."""
    x = g.real()
    code = g.choice(["FLOAT8E4M3FN", "FLOAT8E5M2", "FLOAT8E4M3FNUZ", "FLOAT4E2M1", "INT4", "UINT4"])
    g.apply("Cast", [x], Kind.JUMPS, to=getattr(TensorProto, code))
    g.apply("Cast", [g.tensors.pop()], Kind.JUMPS, to=helper.np_dtype_to_tensor_dtype(x.dtype))


def quantise(g):
    x = g.real(1, lambda x: x.dtype == FLOAT32)
    axis, dtype = g.axis_of(x), np.dtype(g.choice(["int8", "uint8", "int16"]))
    shape = g.choice([[], [x.shape[axis]]])
    scale = g.given([2.0**n for n in g.arrays(shape, FLOAT32, below=g.same(3))], FLOAT32)
    zero = g.leaf(shape, dtype, below=g.same(9))
    codes = g.apply("QuantizeLinear", [x, scale, zero], Kind.JUMPS, axis=axis)
    if g.coin(0.7):
        g.apply("DequantizeLinear", [codes, scale, zero], Kind.SUMS, axis=axis)


def reduce(g):
    x = g.number(1)
    axes = sorted({g.axis_of(x), *g.sample(range(x.rank), g.choice([0, 0, 1, x.rank]))})
    kinds = {"Max": Kind.MOVES, "Min": Kind.MOVES} | dict.fromkeys(["L1", "SumSquare"], Kind.SUMS)
    if is_float(x.dtype):
        kinds |= dict.fromkeys(["Mean", "L2", "LogSumExp"], Kind.ROUNDS)
    if x.size < 40 or not is_float(x.dtype):  # a longer product of floats may overflow on its way
        kinds["Prod"] = Kind.ROUNDS
    name, kind = g.choice([*kinds.items(), *[("Sum", Kind.SUMS)] * 4])
    g.apply(
        "Reduce" + name,
        [x, [axis - x.rank * g.coin() for axis in axes]],
        kind,
        keepdims=g.coin(0.6),
    )


def reduce_truths(g):
    x = g.pick(lambda x: x.dtype == BOOL and x.rank)
    g.apply_ge(g.choice(["ReduceAll", "ReduceAny"]), [x, [g.axis_of(x)]], keep_dims=g.coin() > 0)


STEPS = [
    unary, smooth, smooth, stepwise, binary, divide, power, clip, bitwise, compare, select, cast,
    cast, narrow, quantise, reduce, reduce, reduce, reduce_truths,
]  # fmt: skip
