"""What many tests share: building a graph from a function, and checking it against a reference."""

import re

import numpy as np
import onnx

import ge
from ge.es import GraphBuilder


def random(*shape, dtype=np.float32, seed=0):
    """Normal floats, integers from -9 (or 0) to 9, or booleans. The same for the same arguments."""
    generator, dtype = np.random.default_rng([seed, *shape]), np.dtype(dtype)
    if dtype.kind in "biu":
        low, high = {"b": (0, 2), "i": (-9, 10), "u": (0, 10)}[dtype.kind]
        return generator.integers(low, high, shape).astype(dtype)
    return generator.standard_normal(shape).astype(dtype)


def graph_of(function, *inputs, name="graph"):
    """The graph of `function`, for inputs given as arrays or as (shape, dtype) pairs."""
    builder = GraphBuilder(name)
    described = [x if isinstance(x, tuple) else (x.shape, x.dtype) for x in inputs]
    holders = [
        builder.create_input(index, shape=shape, data_type=np.dtype(dtype))
        for index, (shape, dtype) in enumerate(described)
    ]
    results = function(*holders)
    return builder.build_and_reset(results if isinstance(results, list | tuple) else [results])


def assert_same(got, want, tolerance=1e-5):
    """Equal shapes, types and integers, and close floats. Each side is an array or a list."""
    got, want = (x if isinstance(x, list | tuple) else [x] for x in (got, want))
    assert len(got) == len(want)
    for one, other in zip(got, want, strict=True):
        if other is None or isinstance(other, list | dict):
            _assert_same_container(one, other, tolerance)
            continue
        other = np.asarray(other)
        assert (one.shape, one.dtype) == (other.shape, other.dtype)
        if other.dtype.kind in "biuO":
            np.testing.assert_array_equal(one, other)
        else:
            np.testing.assert_allclose(one.astype(float), other.astype(float), tolerance, tolerance)


def _assert_same_container(got, want, tolerance):
    assert type(got) is type(want)
    if isinstance(want, dict):
        assert sorted(got) == sorted(want)
        np.testing.assert_allclose(
            [got[key] for key in want], [*want.values()], tolerance, tolerance
        )
    elif want is not None:
        assert_same(got, want, tolerance)


def check(function, reference, inputs, *more, tolerance=1e-5):
    """Compare a graph with `reference`, a function of arrays.

    It is compiled for the static shapes of `inputs`. If `more` lists of inputs follow, it is also
    compiled once for them all, with a symbol for each size that differs between them.
    """
    model = ge.compile(graph_of(function, *inputs))
    assert_same(model.run(inputs), reference(*inputs), tolerance)
    if more:
        calls = [inputs, *more]
        model = ge.compile(graph_of(function, *map(common_form, zip(*calls, strict=True))))
        for arrays in calls:
            assert_same(model.run(arrays), reference(*arrays), tolerance)


def common_form(arrays):
    axes = zip(*(array.shape for array in arrays), strict=True)
    shape = [n[0] if len(set(n)) == 1 else "n_" + "_".join(map(str, n)) for n in axes]
    return shape, arrays[0].dtype


def onnx_model(text, opset=21):
    """A model from the text of its graph, which functions may follow. Other domains get opset 1."""
    domains = dict.fromkeys(re.findall(r"= ([a-z][a-z.]*)\.\w+ *[(<]", text))
    imports = ", ".join([f'"" : {opset}', *(f'"{domain}" : 1' for domain in domains)])
    return onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{imports}]>\n{text}")


def check_onnx(text, *calls, opset=21, tolerance=1e-5):
    """Compare one compiled model with onnxruntime, unoptimised, on each dict of inputs."""
    return check_onnx_model(onnx_model(text, opset), *calls, tolerance=tolerance)


def check_onnx_model(source, *calls, tolerance=1e-5):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(source.SerializeToString(), options)
    model = ge.compile(source)
    for feeds in calls:
        assert_same(model.run(feeds), session.run(None, feeds), tolerance)
    return model


def request_for(graph, inputs=None, **options):
    """What the pipeline takes. `options` are the fields of `Options`."""
    from ge._build.inputs import describe_inputs
    from ge._build.request import Request, StoredGraph
    from ge._compiler.options import Options

    inputs = describe_inputs(graph, {}) if inputs is None else inputs
    return Request(StoredGraph(graph, b"", ()), tuple(inputs), Options(**options))


def graph_in(offline):
    """The graph that an offline model holds."""
    from ge._build.request import StoredGraph

    return StoredGraph.of_model(offline).graph
