"""The ONNX standard's own test cases. Each is right, or is refused by name."""

import re
import warnings

import numpy as np
import onnx
import pytest
from onnx.backend.test.case.node import collect_testcases

import ge
from ge.error import GeError, UnsupportedError

# These expect one stream of random numbers, which the standard does not fix.
RANDOM = re.compile(r"bernoulli|training_dropout(_default)?(_mask)?$")


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings(action="ignore"):
        return [case for case in collect_testcases(None) if not RANDOM.search(case.name)]


def plain(value):
    if isinstance(value, list):
        return list(map(plain, value))
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def is_refused(case):
    """Otherwise its answers are right, within the case's own tolerance."""
    for inputs, outputs in case.data_sets:
        try:
            results = ge.compile(case.model).run(plain(list(inputs)))
        except GeError:
            return True
        assert_right(case, results, plain(list(outputs)))
    return False


def assert_right(case, got, want):
    if isinstance(want, list):
        for one, other in zip(got, want, strict=True):
            assert_right(case, one, other)
    elif want is None or got.dtype == object:
        np.testing.assert_array_equal(got, want, case.name)
    else:
        want = np.asarray(want)
        assert (got.shape, got.dtype) == (want.shape, want.dtype), case.name
        if want.dtype.kind in "biu":
            np.testing.assert_array_equal(got, want, case.name)
        else:
            tolerances = {"rtol": tolerance_of(case, want), "atol": max(case.atol, 1e-6)}
            got, want = got.astype(float), want.astype(float)
            np.testing.assert_allclose(got, want, **tolerances, err_msg=case.name)


def tolerance_of(case, want):
    """The standard rounds 16-bit floats after every step, where we keep float32."""
    return max(case.rtol, {"float16": 2**-9, "bfloat16": 2**-6}.get(want.dtype.name, 0))


def test_one_case_of_each_operator(cases):
    chosen = {x.model.graph.node[0].op_type: x for x in cases if len(x.model.graph.node) == 1}
    refused = [operator for operator, case in chosen.items() if is_refused(case)]
    assert len(refused) < len(chosen) / 50, refused


def test_a_function_of_an_opset_that_onnx_does_not_know_is_refused():
    imports = f'<ir_version: 9, opset_import: ["": {onnx.defs.onnx_opset_version() + 1}]>'
    model = onnx.parser.parse_model(imports + "g (int64 n) => (float[] y) { y = HammingWindow(n) }")
    with pytest.raises(UnsupportedError, match=r"HammingWindow.*upgrade onnx"):
        ge.compile(model)


@pytest.mark.long
def test_every_case(cases):
    refused = [case.name for case in cases if is_refused(case)]
    print(f"onnx {onnx.__version__}: {len(cases) - len(refused)} right, {len(refused)} refused")
    assert len(refused) < len(cases) / 150, refused
