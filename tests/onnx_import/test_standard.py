"""A sample of the ONNX standard's own test cases. Each is right, or is refused by name."""

import re
import warnings

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases
from support import assert_same

import ge
from ge.error import GeError

# These expect one stream of random numbers, which the standard does not fix.
RANDOM = re.compile("bernoulli|training_dropout")


def plain(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def test_one_case_of_each_operator():
    with warnings.catch_warnings(action="ignore"):
        cases = [case for case in collect_testcases(None) if not RANDOM.search(case.name)]
    chosen = {x.model.graph.node[0].op_type: x for x in cases if len(x.model.graph.node) == 1}
    refused = []
    for operator, case in chosen.items():
        (inputs, outputs), *_ = case.data_sets
        try:
            got = ge.compile(case.model).run([plain(value) for value in inputs])
        except GeError:
            refused.append(operator)
            continue
        try:
            assert_same(got, [np.asarray(plain(value)) for value in outputs], 4e-3)
        except AssertionError as problem:
            problem.add_note(case.name)
            raise
    assert len(refused) < len(chosen) / 6, refused
