"""Tensors of the types that NumPy lacks, which the onnx package decodes for us."""

import numpy as np
import pytest
from onnx import TensorProto
from support import onnx_model

import ge

# By the standard's tables, so that no encoder of the installed packages vouches for its decoder.
CODES = {
    "BFLOAT16": ("803f00c0", [1, -2]),
    "FLOAT8E4M3FN": ("38c0", [1, -2]),
    "FLOAT8E4M3FNUZ": ("40c8", [1, -2]),
    "FLOAT8E5M2": ("3cc0", [1, -2]),
    "FLOAT8E5M2FNUZ": ("40c4", [1, -2]),
    "FLOAT4E2M1": ("c2", [1, -2]),
    "INT4": ("e1", [1, -2]),
    "UINT4": ("e1", [1, 14]),
}


@pytest.mark.parametrize("name", CODES)
def test_a_weight_and_a_cast(name):
    (codes, values), number = CODES[name], getattr(TensorProto, name)
    model = onnx_model(f"""g (float[2] x) => (float[2] y, float[2] z) {{
        y = Cast<to = 1>(w)
        narrow = Cast<to = {number}>(x)
        z = Cast<to = 1>(narrow) }}""")
    model.graph.initializer.add(name="w", data_type=number, dims=[2], raw_data=bytes.fromhex(codes))
    results = ge.compile(model)(np.array(values, np.float32))
    assert [each.tolist() for each in results] == [values, values]
