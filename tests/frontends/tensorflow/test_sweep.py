"""Edge values, checks and rejected inputs, against what TensorFlow did with them.

tools/tensorflow_fixtures.py stores these calls of tools/tensorflow_operators.py.
"""

import gzip
import inspect
import json
from collections import defaultdict
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import ge
from ge.error import GeError, InputError
from ge.frontends.onnx.converters import CONVERTERS as ONNX_CONVERTERS
from ge.frontends.tensorflow import import_object
from ge.frontends.tensorflow.converters import CONVERTERS
from ge.frontends.tensorflow.schema import GraphDef
from ge.graph.files import air
from ge.ops import DEFINITIONS
from ge.ops.core.dialects import VARIANTS

STORED = Path(__file__).parent / "fixtures/sweep.json.gz"
RECORDS = defaultdict(list)
for _record in json.loads(gzip.decompress(STORED.read_bytes())):
    RECORDS[_record["name"].split()[0]].append(_record)


def unpacked(name, shape, data):
    return np.frombuffer(bytes.fromhex(data), getattr(ml_dtypes, name, name)).reshape(shape)


def graph_of(record):
    definition = GraphDef.FromString(bytes.fromhex(record["graph"]))
    return import_object(definition, outputs=record["outputs"])


def run(model, feed):
    return model.run({x.name: unpacked(*feed[int(x.name[1:])]) for x in model.inputs})


def check(record, source=graph_of):
    model, name = None, record["name"]
    for feed, results in record["calls"]:
        if results is None:
            with pytest.raises(GeError) as caught:
                run(model := model or ge.compile(source(record)), feed)
            assert "unsupported TensorFlow" not in str(caught.value), name
            continue
        model = model or ge.compile(source(record))
        for found, result in zip(run(model, feed), results, strict=True):
            wanted = unpacked(*result)
            assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape), name
            if wanted.dtype.kind in "iub":
                np.testing.assert_array_equal(found, wanted, name)
                continue
            found, wanted = found.astype(float), wanted.astype(float)
            np.testing.assert_allclose(found, wanted, 1e-6, 2e-6, err_msg=name)
            if record["is_elementwise"]:
                assert (np.signbit(found) == np.signbit(wanted))[wanted == 0].all(), name


@pytest.mark.parametrize("name", RECORDS)
def test_does_as_tensorflow(name):
    for record in RECORDS[name]:
        check(record)


@pytest.mark.parametrize("name", ["FloorDiv", "MatMul", "by_switches"])
def test_tensorflows_rules_survive_an_air_file(name, tmp_path):
    def stored(record):
        air.save_air(graph_of(record), tmp_path / "saved.air")
        return tmp_path / "saved.air"

    for record in RECORDS[name][: 1 if name == "FloorDiv" else None]:
        check(record, stored)


def test_every_variant_takes_what_its_operator_does():
    for dialect, variants in VARIANTS.items():
        framework, _, name = dialect.partition(".")
        assert name in {"tensorflow": CONVERTERS, "onnx": ONNX_CONVERTERS}[framework]
        for name, function in variants.items():
            prototype = DEFINITIONS[name].prototype
            attributes = {each.name: None for each in prototype.attributes}
            inspect.signature(function).bind(*prototype.inputs, **attributes)


def stored_model(name, form):
    (record,) = (each for each in RECORDS[name] if each["name"].endswith(form))
    return ge.compile(graph_of(record))


@pytest.mark.parametrize("form", ["v1", "lowered"])
def test_a_message_has_the_constant_text(form):
    model, x = stored_model("assertions", form), np.ones((2, 3), np.float32)
    with pytest.raises(InputError, match=r"x has a sign.*Condition x >= 0 did not hold"):
        model.run([-x, np.int32(0)])
    with pytest.raises(InputError, match=r"assertion failed: n is is \{\}"):
        model.run([x, np.int32(3)])
    np.testing.assert_array_equal(model.run([x, np.int32(0)])[0], 2 * x)
