"""The options of `GeApi` and `Session`, and the habits of GE's scripts that are easy to miss."""

import numpy as np
import pytest
from support import assert_same, graph_of, random

from ge.building import OptionWarning
from ge.error import InputError, ShapeError, UnsupportedError
from ge.es import GraphBuilder
from ge.es.all import Conv2D, If, ReduceSum, Reshape, TopKV2
from ge.ge_global import GeApi
from ge.graph import DataType, Format, Tensor
from ge.session import GeError, Session

CONFIG = {"ge.exec.deviceId": "0", "ge.graphRunMode": "0"}


@pytest.fixture(autouse=True)
def initialised():
    GeApi.ge_initialize(CONFIG)
    yield
    GeApi.ge_finalize()


def doubling(shape=(-1, 3)):
    return graph_of(lambda x: x * 2, (list(shape), "float32"))


def run(graph, *inputs, options=None, session=None):
    session = session or Session()
    session.add_graph(0, graph, options)
    outputs = session.run_graph(0, inputs)
    session.remove_graph(0)
    return [each.numpy() for each in outputs]


def test_global_then_session_then_graph():
    def output_type(session, options=None):
        return run(doubling(), random(1, 3), options=options, session=session)[0].dtype

    early = Session()  # before the options that it inherits
    GeApi.ge_initialize({"ge.outputDatatype": "FP16"})
    assert output_type(early) == np.float16
    session = Session({"ge.outputDatatype": "INT8"})
    assert output_type(session, {"output_type": "DOUBLE"}) == np.float64
    assert output_type(session) == np.int8


def test_gears_from_options_of_several_levels(capsys):
    session = Session({"ge.inputShape": "input_0:-1,3", "log": "info"})
    session.add_graph(0, doubling([7]), {"ge.dynamicDims": "1;4", "ge.dynamicNodeType": "1"})
    for x in (random(1, 3), random(4, 3)):
        assert_same(session.run_graph(0, [x])[0].numpy(), x * 2)
    assert capsys.readouterr().err.count("built") == 1
    with pytest.raises(ShapeError, match=r"^RunGraph failed; graph_id=0; no gear"):
        session.run_graph(0, [random(2, 3)])


@pytest.mark.parametrize(
    ("options", "builds"),
    [
        ({}, 3),
        ({"ge.jit_compile": "1"}, 3),
        ({"ge.jit_compile": "0"}, 1),
        ({"ge.jit_compile": "2"}, 1),
        ({"ge.compile_dynamic_mode": "1"}, 1),
        ({"ge.shape_generalized_build_mode": "shape_generalized"}, 1),
        ({"ge.inputShape": "input_0:1~8,5"}, 1),
    ],
)
def test_when_a_declared_unknown_size_survives(options, builds, capsys):
    session = Session({"log": "info"})
    session.add_graph(0, doubling(), options)
    assert not capsys.readouterr().err  # nothing compiles before the first run
    for x in (random(rows, 5) for rows in (1, 2, 3, 2)):
        assert_same(session.run_graph(0, [x])[0].numpy(), x * 2)
    assert capsys.readouterr().err.count("built") == builds


def test_a_shape_in_the_options_is_not_replaced():
    with pytest.raises(ShapeError, match=r"\[2, 3\] is expected"):
        run(doubling(), random(5, 3), options={"ge.inputShape": "input_0:2,3"})


def test_the_cache_folder(cache, tmp_path):
    options = {"ge.graph_compiler_cache_dir": str(tmp_path / "own"), "ge.graph_key": "same"}
    x = random(2, 3)
    assert_same(run(doubling(), x, options=options), x * 2)
    assert_same(run(graph_of(lambda x: x * 3, x), x, options=options), x * 3)
    assert len(list((tmp_path / "own").rglob("*.om"))) == 2 and not cache.exists()


def test_bad_options_fail_the_call_that_takes_them():
    with pytest.raises(InputError, match=r"^GEInitialize failed; E10001"):
        GeApi.ge_initialize({"ge.graphRunMode": "7"})
    with pytest.raises(UnsupportedError, match=r"^CreateSession failed; .*ge.compressionOpt"):
        Session({"ge.compressionOptimizeConf": "compress.cfg"})
    session = Session()
    with pytest.raises(InputError, match=r"^AddGraph failed; graph_id=0; E10016"):
        session.add_graph(0, doubling(), {"ge.inputShape": "x:1"})
    with pytest.warns(OptionWarning, match='is it "ge.inputShape"') as seen:
        assert session.add_graph(0, doubling(), {"ge.inputShapes": "x:1"}) == 0
    assert seen[0].filename == __file__


def test_a_fed_format_replaces_the_declared_one():
    def convolve(x):
        ones = np.ones((1, 1, 1, 1), np.float32)
        return Conv2D(x.set_format(Format.FORMAT_NHWC), ones, None, strides=[1] * 4, pads=[0] * 4)

    graph, first, last = (
        graph_of(convolve, ([1], "float32")),
        random(1, 1, 2, 3),
        random(1, 2, 3, 1),
    )
    assert_same(run(graph, Tensor(first, format=Format.FORMAT_NCHW)), first)
    assert_same(run(graph, last), last)


def test_undeclared_inputs_mixed_types_and_int64_literals():
    builder = GraphBuilder()
    x, whole = builder.create_input(0), builder.create_input(1, data_type=DataType.DT_INT64)
    total = x + whole + builder.create_scalar_int64(1)
    flat = Reshape(ReduceSum(total, builder.create_vector_int64([0])), [6])
    graph = builder.build_and_reset([TopKV2(flat, builder.create_scalar_int64(2))[0]])
    a, b = random(4, 2, 3), random(4, 2, 3, dtype=np.int64)
    want = np.sort((a + b + 1).sum(0), None)[:-3:-1].astype(np.float32)
    assert_same(run(graph, a, b), want)


@pytest.mark.parametrize("has_output", [False, True])
def test_an_if_on_an_int32_whose_branches_use_one_name(has_output):
    def branch(name, factor):
        builder = GraphBuilder(name)
        return builder.build_and_reset([builder.create_input(0, name="input") * factor])

    builder = GraphBuilder()
    flag, x = builder.create_input(0, data_type=DataType.DT_INT32), builder.create_input(1)
    results = If(flag, [x], 1, branch("then", 2), branch("else", 3))
    graph = builder.build_and_reset(results if has_output else None)
    for truth, want in [(5, 2), (0, 3)]:
        outputs = run(graph, Tensor([truth], data_type=DataType.DT_INT32), Tensor([1.0]))
        assert outputs == [want] * has_output


def test_finalising_while_a_session_lives():
    session = Session()
    session.add_graph(0, doubling())
    (result,) = session.run_graph(0, [np.ones(1)])
    assert GeApi.ge_finalize() == 0
    with pytest.raises(GeError, match="E10062"):
        session.run_graph(0, [np.ones(1)])
    assert session.remove_graph(0) is None
    assert result.data == [2]
