"""The generator's builds of whole graphs."""

import numpy as np
import pytest
from support import assert_same, graph_of, random

import ge
from ge._runtime.om.offline import read_offline
from ge.error import GeError, ShapeError
from ge.es import GraphBuilder
from ge.es import all as ops
from ge.generator import GeGenerator
from ge.graph import TensorDesc

WEIGHTS = random(64, 32)


def product():
    return graph_of(lambda x: ops.MatMul(x, WEIGHTS), ((-1, 64), "float32"), name="product")


def test_a_file_and_a_buffer_hold_the_same_model(tmp_path):
    generator, x = GeGenerator({"target": "x86-64"}, "Onnx"), random(3, 64)
    path = generator.generate_offline_model(product(), tmp_path / "new" / "net.v1")
    assert path == tmp_path / "new" / "net.v1.om"
    assert path.read_bytes() == generator.generate_online_model(product())
    assert_same(ge.load(GeGenerator().generate_online_model(product()))(x), x @ WEIGHTS, 1e-4)
    saved = read_offline(path)
    assert saved.name == "product"
    assert saved.metadata["atc_version"].startswith("anyge ")
    wanted = {"arch_type": "x86-64", "host_env_cpu": "x86_64", "framework_type": "Onnx"}
    assert saved.metadata.items() >= wanted.items()


def test_external_weights_lie_beside_the_file(tmp_path):
    path = GeGenerator({"ge.externalWeight": "1"}).generate_offline_model(product(), tmp_path / "n")
    assert list((tmp_path / "weight").iterdir())
    assert_same(ge.load(path)(random(3, 64)), random(3, 64) @ WEIGHTS, 1e-4)


def test_described_inputs_replace_those_of_the_graph():
    graph = product()
    model = ge.load(GeGenerator().generate_online_model(graph, [TensorDesc([5, 64])]))
    assert model.outputs[0].shape == (5, 32)
    assert graph.input_nodes()[0].get_output_desc(0).shape == [-1, 64]
    with pytest.raises(GeError, match=r"E13025: .*1 inputs, but 2"):
        GeGenerator().generate_online_model(graph, [TensorDesc([5, 64])] * 2)


def test_the_infershape_graph_describes_every_port():
    inferred = GeGenerator({"input_shape": "input_0:7,64"}).generate_infershape_graph(product())
    ((node, port),) = inferred.outputs()
    assert node.get_output_desc(port).shape == [7, 32]


def counter(step, shape=(2,)):
    builder = GraphBuilder(f"add_{step}")
    total = builder.create_variable(0, "total").set_shape(shape).set_data_type(np.dtype("float32"))
    x = builder.create_input(0, name="x", shape=[-1])
    return builder.build_and_reset([ops.AssignAdd(total, x * step)])


def test_a_bundle_keeps_order_and_options_and_shares_variables(tmp_path):
    graphs = [(counter(1.0), {"input_shape": "x:2"}), (counter(10.0), {"input_shape": "x:1~2"})]
    path = GeGenerator().generate_offline_bundle(graphs, tmp_path / "both")
    assert path.read_bytes() == GeGenerator().generate_online_bundle(graphs)
    first, second = ge.load_bundle(path)
    assert_same(first([1, 2]), np.float32([1, 2]))
    assert_same(second([1, 2]), np.float32([11, 22]))
    with pytest.raises(ShapeError):
        first([1])


def test_a_bundle_is_checked():
    with pytest.raises(GeError, match=r"E10001: .*at least two"):
        GeGenerator().generate_online_bundle([(product(), {})])
    with pytest.raises(GeError, match=r"E10001: .*total"):
        GeGenerator().generate_online_bundle([(counter(1.0), {}), (counter(2.0, (3,)), {})])


def test_a_finalised_generator_builds_nothing_until_it_is_initialised():
    with GeGenerator() as generator:
        generator.finalize()
    with pytest.raises(GeError, match="E10062"):
        generator.generate_online_model(product())
    generator.initialize({"input_shape": "input_0:1,64"})
    assert ge.load(generator.generate_online_model(product())).inputs[0].shape == (1, 64)


def test_excluding_the_only_engine_is_refused():
    with pytest.raises(GeError, match=r"E14001: .*leaves no engine"):
        GeGenerator({"ge.exec.exclude_engines": "cpu"}).generate_online_model(product())
