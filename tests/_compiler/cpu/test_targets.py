"""Every target compiles and links against nothing; those that this machine runs are right."""

import re

import ml_dtypes
import numpy as np
import pytest
from fences import HOST_TARGETS, run_fenced
from scipy import special
from support import assert_same, graph_of, random, request_for

import ge
from ge._build.pipeline import run_pipeline
from ge._compiler.cpu.generate import emit_llvm
from ge._compiler.cpu.llvm import assembly
from ge._runtime.image import tables_of
from ge._runtime.target import TARGETS, find_target
from ge.error import UnsupportedError
from ge.es import all as es

TYPES = [
    np.float64,
    np.float32,
    np.float16,
    ml_dtypes.bfloat16,
    np.int64,
    np.uint64,
    np.int8,
    np.bool_,
]
INPUTS = [random(35, 19), random(35, dtype=np.float64), random(35, dtype=np.uint64)]
WEIGHT = random(19, 21)


def function(x, wide, whole):
    casts = [es.Cast(each, dst_type=dtype) for each in (abs(wide), whole) for dtype in TYPES]
    rounded = [kind(each) for each in (x, wide) for kind in (es.Floor, es.Ceil, es.Tanh, es.Erf)]
    powers = [es.Log(es.Exp(wide)), 2**x, es.Sqrt(abs(x)), whole / 3, whole**whole, casts[2] * 2]
    moved = [es.Transpose(x, [1, 0]), x[whole], es.Pad(x, [[1, 0], [0, 2]])]
    return [*casts, *rounded, *powers, *moved, es.SoftmaxV2(x @ WEIGHT), es.ReduceMax(x, [0])]


def reference(x, wide, whole):
    casts = [each.astype(dtype) for each in (abs(wide), whole) for dtype in TYPES]
    rounded = [
        kind(each) for each in (x, wide) for kind in (np.floor, np.ceil, np.tanh, special.erf)
    ]
    powers = [wide, 2**x, np.sqrt(abs(x)), whole // 3, whole**whole, casts[2] * 2]
    moved = [x.T, x[whole], np.pad(x, [[1, 0], [0, 2]])]
    return [*casts, *rounded, *powers, *moved, special.softmax(x @ WEIGHT, -1), x.max(0)]


def graph():
    return graph_of(function, *((["n", *x.shape[1:]], x.dtype) for x in INPUTS))


def assert_needs_no_library(source, target):
    _, imports = tables_of(
        run_pipeline(request_for(source, target=find_target(target))).binary.code
    )
    assert set(imports) <= {"memset", "memcpy", "memmove", "clock_gettime"}


@pytest.mark.parametrize("target", TARGETS)
def test_code_needs_no_library(target):
    assert_needs_no_library(graph(), target)


@pytest.mark.parametrize("target", HOST_TARGETS)
def test_answers(target):
    model = ge.compile(graph(), options={"target": target})
    assert_same(run_fenced(model, INPUTS), reference(*INPUTS))


def test_code_for_another_cpu_is_not_run():
    foreign = min(TARGETS.keys() - HOST_TARGETS)
    with pytest.raises(UnsupportedError, match=f"cannot run code for the {foreign} target"):
        ge.compile(graph_of(es.Relu, random(2)), options={"target": foreign})


@pytest.mark.parametrize("target", TARGETS)
def test_math_functions_need_no_library(target):
    unary = [es.Sin, es.Cos, es.Tan, es.Asin, es.Acos, es.Atan, es.Round]
    unary += [es.Sinh, es.Cosh, es.Asinh, es.Acosh, es.Atanh]
    unary += [es.Exp2, es.Log2, es.Log10, es.Erfc, es.Erfcx, es.Lgamma, es.Digamma]
    binary = [es.Atan2, es.Mod, es.FloorMod, es.FloorDiv, es.Pow, es.Hypot]

    def everything(*inputs):
        return [*(f(x) for f in unary for x in inputs), *(f(x, x) for f in binary for x in inputs)]

    source = graph_of(everything, ([3], np.float32), ([1], np.float64))
    assert_needs_no_library(source, target)


@pytest.mark.parametrize("target", HOST_TARGETS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_to_whole_numbers(target, dtype):
    whole = 2.0 ** np.finfo(dtype).nmant
    x = np.array([0, 0.3, 0.5, 0.7, 1.5, 2.5, whole - 0.5, whole + 1, 1e30, np.inf], dtype)
    x = np.concatenate([x, -x])
    source = graph_of(lambda x: [es.Floor(x), es.Ceil(x), es.Round(x)], x)
    results = ge.compile(source, options={"target": target})(x)
    assert [y.tobytes() for y in results] == [f(x).tobytes() for f in (np.floor, np.ceil, np.rint)]


@pytest.mark.parametrize("target", ["x86-64", "sse4", "avx2", "avx512"])
def test_a_target_uses_only_the_instructions_that_it_requires(target):
    chosen = find_target(target)
    text = run_pipeline(request_for(graph(), target=chosen), emit_llvm).text
    listing = assembly(text, chosen.processor)
    later = {
        "sse4.1": r"\b(roundp|roundss|pblendv|blendv|pmov[sz]x|pmulld|pminsd|insertps|ptest)",
        "sse4.2": r"\bpcmpgtq",
        "ssse3": r"\b(pshufb|pabs|palignr)",
        "avx": r"\bv[a-z]+ps\b",
        "avx512f": r"%zmm",
    }
    used = {feature for feature, pattern in later.items() if re.search(pattern, listing)}
    assert used <= chosen.needs and bool(used) == bool(chosen.needs)
