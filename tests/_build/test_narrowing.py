"""The option `precision`."""

import numpy as np
import pytest
from support import graph_of, random

import ge
from ge._compat.building.settings import Settings
from ge._compat.building.steps import build_offline
from ge.error import UnsupportedError
from ge.es import all as ops

TABLE, FIRST, SECOND = random(100, 64), random(96, 64) / 8, random(96, 192) / 8


def network(words):
    table = words.get_owner_builder().create_const(TABLE)
    hidden = ops.MatMul(ops.GatherV2(table, words, 0), FIRST, transpose_x2=True)
    return ops.Relu(hidden) @ SECOND


def error(got, want):
    return np.linalg.norm(got - want) / np.linalg.norm(want)


@pytest.mark.parametrize(
    ("precision", "types", "least", "most", "share"),
    [
        ("float16", "float32 * float16", 1e-5, 1e-3, 0.55),
        ("bfloat16", "float32 * bfloat16", 1e-3, 1e-2, 0.55),
        ("int8", "int8 * int8", 3e-3, 3e-2, 0.33),
        ("int4", "int8 * int4", 3e-2, 0.2, 0.23),
    ],
)
def test_each_precision_is_smaller_and_close(precision, types, least, most, share, tmp_path):
    graph, words = graph_of(network, (["count"], np.int64)), np.arange(0, 100, 3)
    wide, narrow = ge.compile(graph), ge.compile(graph, precision=precision)
    assert least < error(narrow(words), wide(words)) < most
    assert narrow.explain().count(types) == 2 and narrow.outputs == wide.outputs
    assert narrow.weight_bytes < share * wide.weight_bytes
    narrow.save(tmp_path / "m.om")
    loaded = ge.load(tmp_path / "m.om")
    np.testing.assert_array_equal(loaded(words), narrow(words))
    assert loaded.kernels[-1].types.endswith(types)


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_convolutions(layout):
    weights = random(32, 32, 3, 3) if layout == "NCHW" else random(3, 3, 32, 32)
    window = {"strides": [1] * 4, "pads": [1] * 4, "data_format": layout}
    x = random(2, 32, 32, 32) * np.float32([1, 1000]).reshape(2, 1, 1, 1)
    graph = graph_of(lambda x: ops.Conv2D(x, weights, **window), x)
    narrow = ge.compile(graph, precision="int8")
    assert "int8 * int8" in str(narrow.profile([x], seconds=0.01))
    assert max(map(error, narrow(x), ge.compile(graph)(x))) < 0.02


@pytest.mark.parametrize("precision", ["int8", "int4"])
def test_a_row_that_is_not_finite_spoils_only_itself(precision):
    x = random(4, 96)
    x[0], x[1, 5], x[2, 40] = 0, np.nan, np.inf
    y = ge.compile(graph_of(lambda x: x @ SECOND, x), precision=precision)(x)
    assert (y[0] == 0).all() and np.isnan(y[1:3]).all() and error(y[3], x[3] @ SECOND) < 0.2


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_weights_beyond_the_range_of_float16_stay_as_they_are(scale):
    x, weights = random(4, 96), SECOND * np.float32(scale)
    y = ge.compile(graph_of(lambda x: x @ weights, x), precision="float16")(x)
    assert error(y, x @ weights) < 1e-5


def test_the_mixed_modes_of_ge():
    graph = graph_of(network, ([5], np.int64))
    settings = Settings.parse({"precision_mode_v2": "mixed_bfloat16"})
    assert build_offline(graph, settings).compiled.explanation.count("* bfloat16") == 2
    with pytest.raises(UnsupportedError, match="there is no precision 'int2': choose from float16"):
        ge.compile(graph, precision="int2")
