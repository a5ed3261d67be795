"""ONNX's experimental operators, and the versions of others before opset 7."""

import numpy as np
import pytest
from onnx_nodes import Weight, check_node, on_onnxruntime, run_node
from support import assert_same, random

from ge.error import ShapeError, UnsupportedError

X, VECTOR, MATRIX = random(2, 3, 4, 3), random(3), random(3, 4)
OVERWRITES = {"consumed_inputs": [0]}


@pytest.mark.parametrize(
    ("name", "operands", "settings"),
    [
        ("Affine", [X], {"alpha": 2.0, "beta": 0.5}),
        ("Scale", [X], {"scale": 0.3}),
        ("ScaledTanh", [X], {"alpha": 2.0, "beta": 0.5}),
        ("ParametricSoftplus", [X], {"alpha": 2.0, "beta": 0.5}),
        ("ThresholdedRelu", [X], {"alpha": 0.5}),
        ("ImageScaler", [X], {"scale": 0.5, "bias": [1.0, -2.0, 3.0]}),
        ("Crop", [X], {"border": [1, 0, 0, 2]}),
        ("Crop", [X], {"border": [1, 2, 0, 0], "scale": [2, 1]}),
        ("DynamicSlice", [X, np.int64([1]), np.int64([-1]), Weight(np.int64([2]))], {}),
        ("MeanVarianceNormalization", [X], {"across_channels": 0, "normalize_variance": 1}),
        ("MeanVarianceNormalization", [X], {"across_channels": 1, "normalize_variance": 0}),
        ("MeanVarianceNormalization", [X], {"opset": 13, "axes": [1, 3]}),
    ],
)
def test_experimental_operators(name, operands, settings):
    check_node(name, operands, **{"opset": 8, **settings})


@pytest.mark.parametrize("border", [[0, 3, 0, 2], [0, 3, 0, 9]])
def test_borders_must_not_overlap(border):
    with pytest.raises(ShapeError):
        run_node("Crop", [X], opset=8, border=border)


@pytest.mark.parametrize(
    ("name", "operands", "settings", "want"),
    [
        ("ConstantFill", [], {"shape": [2], "value": 3.0, "dtype": 6}, np.int32([3, 3])),
        ("ConstantFill", [VECTOR], {"extra_shape": [2]}, np.zeros((3, 2), np.float32)),
        ("ConstantFill", [np.int64([1, 2])], {"input_as_shape": 1}, np.float32([[0, 0]])),
        ("Add", [X, VECTOR], {"broadcast": 1, "axis": 1}, X + VECTOR[:, None, None]),
        ("Mul", [X, VECTOR], {"broadcast": 1, **OVERWRITES}, X * VECTOR),
        ("Less", [X, MATRIX], {"broadcast": 1, "axis": 1}, MATRIX[..., None] > X),
        ("Pow", [abs(X), VECTOR[:1]], {"broadcast": 1, "axis": 0}, abs(X) ** VECTOR[0]),
        ("Relu", [X], OVERWRITES, X.clip(0)),
        ("Sum", [X, X], OVERWRITES, X + X),
        ("Clip", [X], {"min": 0.0, "max": 1.0, **OVERWRITES}, X.clip(0, 1)),
        ("PRelu", [X, VECTOR], {}, np.where(X < 0, X * VECTOR[:, None, None], X)),
        (
            "Gemm",
            [MATRIX, MATRIX, VECTOR],
            {"broadcast": 1, "transB": 1},
            MATRIX @ MATRIX.T + VECTOR,
        ),
        ("Dropout", [X], {"is_test": 1}, X),
        ("Cast", [X], {"to": "INT32"}, X.astype(np.int32)),
        ("Concat", [X, X], {}, np.concatenate([X, X], 1)),
        ("Reshape", [X], {"shape": [0, -1]}, X.reshape(2, -1)),
        ("Split", [VECTOR], {"split": [1, 2], "outputs": 2}, [VECTOR[:1], VECTOR[1:]]),
        ("Tile", [MATRIX, Weight(np.float32(2)), Weight(np.float32(1))], {}, np.tile(MATRIX, 2)),
        ("Upsample", [X], {"height_scale": 2.0, "width_scale": 1.0}, X.repeat(2, 2)),
    ],
)
def test_the_first_opset(name, operands, settings, want):
    """onnxruntime runs none of these."""
    assert_same(run_node(name, operands, opset=1, **settings), want)


@pytest.mark.parametrize(
    ("name", "operands", "settings", "dropped"),
    [
        ("BatchNormalization", [X, VECTOR, VECTOR, VECTOR, abs(VECTOR)], {}, {"is_test": 1}),
        ("RNN", [X[0], X[:1, 0, :3], X[:1, 1, :3]], {"hidden_size": 3}, {"output_sequence": 1}),
    ],
)
def test_attributes_that_opset_7_dropped(name, operands, settings, dropped):
    want = on_onnxruntime(name, operands, opset=7, **settings)
    assert_same(run_node(name, operands, opset=6, **settings, **dropped), want)


@pytest.mark.parametrize(
    ("name", "settings", "culprit"),
    [("Dropout", {}, "is_test"), ("Relu", OVERWRITES, "consumed_inputs")],
)
def test_refusals(name, settings, culprit):
    with pytest.raises(UnsupportedError, match=culprit):
        run_node(name, [X], opset=6, **settings)
