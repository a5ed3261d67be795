"""Holders, and the generated operator functions."""

import inspect

import numpy as np
import pytest
from support import check, graph_of, random

import ge
from ge._tools.esgen.built_in import PACKAGE, built_in_files
from ge._tools.esgen.signatures import WITHOUT_FUNCTIONS
from ge.error import ShapeError
from ge.es import GraphBuilder, TensorHolder
from ge.es import all as es
from ge.graph import DataType, Format, Tensor
from ge.ops import DEFINITIONS


@pytest.fixture
def x():
    return GraphBuilder().create_input(0, shape=["batch", 6])


def operand_types(holder):
    node = holder._get_node_snapshot()
    return [node.get_in_data_nodes_and_port_indexes(port)[0].type for port in (0, 1)]


def test_generated_functions_are_up_to_date():
    for name, text in built_in_files().items():
        assert (PACKAGE / name).read_text(encoding="utf-8") == text, "run `make generate`"


def test_every_function_is_exported_and_documented():
    for name in DEFINITIONS.keys() - WITHOUT_FUNCTIONS:
        assert name in es.__all__ and getattr(es, name).__doc__
    assert not any(hasattr(es, name) for name in WITHOUT_FUNCTIONS)


def test_arithmetic_makes_the_nodes_of_ge(x):
    results = [x + 1, x - 1, x * 1, x / 1, x.add(x), x.sub(x), x.mul(x), x.div(x)]
    assert [each._get_node_snapshot().type for each in results] == ["Add", "Sub", "Mul", "Div"] * 2
    assert operand_types(1 + x) == operand_types(2 * x) == ["Data", "Const"]
    assert operand_types(1 - x) == operand_types(2 / x) == ["Const", "Data"]


def test_python_operators():
    matrix = random(3, 3, seed=1)

    def function(x):
        products = [x @ matrix, matrix @ x, matrix - x, np.float32(2) * x]
        return [*products, -x, abs(x), x**2, 2**x, 1 / x, x < 0, x <= matrix, x > 0.5, matrix >= x]

    check(function, function, [random(3, 3)])


def test_indexing():
    keys = [1, -1, np.s_[1:], np.s_[::-1], np.s_[:, 4:0:-2], np.s_[..., 0], np.s_[None, :, None]]
    keys += [np.s_[0, ..., None, 1:99], np.s_[5:2], (), [1, -1], np.array([[0], [1]]), np.int64(0)]

    def function(x):
        return [x[key] for key in keys]

    check(function, function, [random(2, 5, 3)], [random(7, 2, 3)])


def test_what_a_holder_refuses(x):
    for misuse in (lambda: bool(x > 0), lambda: list(x), lambda: x[0.5], lambda: x[[True]]):
        with pytest.raises(TypeError):
            misuse()


def test_setters(x):
    assert x.set_shape([2, 3]).set_format(Format.FORMAT_NHWC).set_data_type(DataType.DT_INT8) is x
    description = x._get_node_snapshot().get_output_desc(0)
    assert description.shape == description.origin_shape == [2, 3]
    assert description.format == description.origin_format == Format.FORMAT_NHWC
    assert description.data_type == DataType.DT_INT8
    assert (x.name, x.get_owner_builder().name) == ("input_0", "graph")


def test_shape_and_type_are_known_while_building(x):
    flat = es.Reshape(x, [-1])
    assert (x.shape, flat.shape, (x @ random(6, 4)).shape) == (
        ("batch", 6),
        ("6*batch",),
        ("batch", 4),
    )
    assert flat.dtype == np.float32 and flat.dtype == DataType.DT_FLOAT and (x > 0).dtype == bool
    x.set_shape([2, 5]).set_data_type(np.int32)
    assert (flat.shape, flat.dtype) == ((10,), np.int32)
    unknown = x.get_owner_builder().create_input(1)
    assert (unknown.shape, unknown.dtype, (x + unknown).shape) == (None, np.float32, None)
    with pytest.raises(ShapeError, match="sizes 5 and 3"):
        _ = (x + random(3)).shape


def test_a_declared_type_casts_the_operands_that_share_it():
    def function(x):
        return [(x + x).set_data_type(np.int32), (x > 99).set_data_type(np.float32)]

    want = [np.array([200, 2], np.int32), np.array([1, 0], np.float32)]
    check(function, lambda x: want, [np.array([100, 1], np.int8)])


@pytest.mark.parametrize(
    ("dtype", "other", "result"),
    [
        ("float16", 0.5, "float16"),
        ("int32", 0.5, "float32"),
        ("uint8", 2, "uint8"),
        ("uint8", 300, "int64"),
        ("float32", np.ones(2, np.int64), "float32"),
        ("float32", np.float64(1), "float32"),
        ("float32", np.ones(2), "float64"),
        ("uint8", np.ones(2, np.int8), "int16"),
    ],
)
def test_mixed_types(dtype, other, result):
    assert (
        GraphBuilder().create_input(0, shape=[2], data_type=np.dtype(dtype)) + other
    ).dtype == result


def test_a_literal_keeps_its_digits_beside_float64():
    assert ge.compile(graph_of(lambda x: x * 0.1, ([], "float64")))(1.0) == 0.1


def test_parameter_order():
    def parameters(function):
        return [each.name for each in inspect.signature(function).parameters.values()]

    assert parameters(es.MatMul) == ["x1", "x2", "bias", "transpose_x1", "transpose_x2"]
    assert parameters(es.Split) == ["split_dim", "x", "y_num", "num_split"]
    assert parameters(es.Const) == ["owner_graph_builder", "value"]
    assert parameters(es.If) == ["cond", "input", "output_num", "then_branch", "else_branch"]
    assert parameters(es.SelectV2) == ["condition", "then", "in_else"]


def test_results(x):
    normal = es.LayerNorm(x, 1.0, 0.0)
    assert tuple(normal) == (normal.y, normal.mean, normal.variance)
    for pieces in (es.Split(1, x, 3, num_split=3), es.Split(1, x, 3), es.Split(1, x, num_split=3)):
        assert [piece.shape for piece in pieces] == [("batch", 2)] * 3
    assert es.ConcatV2((x, x), 1)._get_node_snapshot().get_attr("N") == 2
    nothing = es.NoOp(x.get_owner_builder())
    assert isinstance(nothing, TensorHolder)
    x.get_owner_builder().add_control_dependency(x, [nothing])
    with pytest.raises(RuntimeError, match="0 outputs"):
        x + nothing


def test_attribute_values(x):
    assert es.Cast(x, dst_type=DataType.DT_INT8)._get_node_snapshot().get_attr("dst_type") == 2
    assert es.Cast(x, dst_type=np.int8).dtype == np.int8
    assert es.Unsqueeze(x, axes=np.array([0])).shape == es.Unsqueeze(x=x, axes=(0,)).shape
    value, builder = Tensor([1.0, 2.0], shape=[2]), x.get_owner_builder()
    assert es.Const(builder, value=value).shape == (2,)
    with pytest.raises(RuntimeError, match="already the attribute"):
        es.Const(builder, value=value)


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (TypeError, lambda x: es.Cast(x)),
        (TypeError, lambda x: es.SoftmaxV2(x, [0])),
        (TypeError, lambda x: es.SoftmaxV2(x, axes=0)),
        (TypeError, lambda x: es.SoftmaxV2(x, axes=[0.5])),
        (TypeError, lambda x: es.MatMul(x, x, transpose_x1=1)),
        (TypeError, lambda x: es.LeakyRelu(x, negative_slope="1")),
        (TypeError, lambda x: es.Add(x, None)),
        (TypeError, lambda x: es.ConcatV2(x, 0)),
        (TypeError, lambda x: es.Split(0, x)),
        (ValueError, lambda x: es.Split(0, x, 2, num_split=3)),
        (ValueError, lambda x: es.ConcatV2([x, x], 0, N=3)),
    ],
)
def test_bad_arguments_add_no_node(x, error, call):
    with pytest.raises(error):
        call(x)
    assert len(x.get_owner_builder().build_and_reset().get_all_nodes()) == 2
