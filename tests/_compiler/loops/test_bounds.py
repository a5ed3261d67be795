"""The bounds that docs/reference/math.md states, on some of tools/measure_math.py's samples."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import graph_of

import ge
from ge._compiler.loops.primitives import evaluate_primitive
from ge._runtime.target import TARGETS
from ge.es import all as ops

ROOT = Path(__file__).parents[3]
TOOL = runpy.run_path(str(ROOT / "tools/measure_math.py"))
RUNNABLE = [name for name, target in TARGETS.items() if target.runs_here()]
# The widest vectors, and the target without fused multiply-adds.
CHECKED_TARGETS = sorted({RUNNABLE[0], RUNNABLE[-1]})
SPECIAL = {"Erf": (4, 8), "Erfc": (6, 6), "Erfcx": (5, 5), "Lgamma": (1, 64), "Digamma": (1, 64)}
# test_functions.py has the circular and hyperbolic families.
NAMES = ["Exp", "Exp2", "Expm1", "Log", "Log2", "Log10", "Tanh", "Pow", "Hypot", *SPECIAL]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_error_is_within_its_bound(name, dtype):
    models = [TOOL["compiled"](name, dtype, target) for target in CHECKED_TARGETS]
    count = 40_000 if dtype == np.float32 else 800
    for error, arguments in TOOL["worst"](name, dtype, models, 65_521, count):
        assert error <= SPECIAL.get(name, (4, 4))[dtype == np.float64], arguments


def test_the_page_has_every_function():
    page = (ROOT / "docs/reference/math.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| (\w+) \| \d\.\d\d", page, re.M)) == {
        *TOOL["UNARY"],
        *TOOL["BINARY"],
    }


@pytest.mark.parametrize("target", CHECKED_TARGETS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_whole_results_are_exact(dtype, target):
    def run(function, x):
        graph = graph_of(function, x := np.array(x, dtype))
        return ge.compile(graph, options={"target": target})(x).tolist()

    limits = np.finfo(dtype)
    exponents = list(range(limits.minexp - limits.nmant, limits.maxexp))
    powers = [2.0**n for n in exponents]
    assert run(ops.Exp2, exponents) == powers
    assert run(lambda n: ops.Pow(2, n), exponents) == powers
    assert run(ops.Log2, powers) == exponents
    assert run(ops.Log10, [10**n for n in range(11)]) == list(range(11))
    assert run(lambda n: ops.Pow(10, n), range(11)) == [10**n for n in range(11)]
    assert run(lambda x: ops.Erfc(x) + ops.Erfcx(x), [0]) == [2]


@pytest.mark.parametrize("name", ["Erfc", "Erfcx", "Lgamma", "Digamma"])
def test_constants_fold_to_the_same_results(name):
    x = TOOL["scattered"](np.float32, 4000, np.random.default_rng(0))
    inputs = [np.concatenate([x, TOOL["edges"](np.float32)])]
    folded = evaluate_primitive(name.lower(), x.dtype, *inputs)
    assert TOOL["errors"](name, inputs, folded, *TOOL["reference"](name, inputs)).max() <= 1


def test_folding_needs_no_scipy():
    code = (
        "import sys, numpy; from ge._compiler.loops.primitives import PRIMITIVES as all_;"
        "[all_[x].evaluate(numpy.ones(1)) for x in ('erfc', 'erfcx', 'lgamma', 'digamma')];"
        "assert 'scipy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", ["Lgamma", "Digamma"])
def test_float64_keeps_its_digits_at_the_positive_roots(name):
    inputs = [abs(TOOL["scattered"](np.float64, 800, np.random.default_rng(1)))]
    got = TOOL["compiled"](name, np.float64, CHECKED_TARGETS[0])(*inputs)
    assert TOOL["errors"](name, inputs, got, *TOOL["reference"](name, inputs)).max() <= 8
