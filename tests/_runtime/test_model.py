"""`ge.compile` and `Model`: what they take, what they give, and what they say when it is wrong."""

import inspect

import numpy as np
import pytest
from support import assert_same, graph_of, onnx_model, random

import ge
from ge.error import DataTypeError, GeError, InputError, ShapeError, UnsupportedError
from ge.es import GraphBuilder
from ge.es import all as es

X, BIAS = random(3, 4), random(4)


def biased():
    builder = GraphBuilder()
    x = builder.create_input(0, name="tokens", shape=["batch", 4])
    bias = builder.create_input(1, name="bias", shape=[4])
    return builder.build_and_reset([x + bias, es.Reshape(x, [-1])])


@pytest.fixture(scope="module")
def model():
    return ge.compile(biased())


def next_line():
    return f"built at test_model.py:{inspect.currentframe().f_back.f_lineno + 1}"


def test_description(model):
    assert list(map(str, model.inputs)) == ["tokens: float32[batch, 4]", "bias: float32[4]"]
    assert [(x.name, x.shape) for x in model.outputs] == [
        ("Add_0", ("batch", 4)),
        ("Reshape_2", ("4*batch",)),
    ]


def test_ways_to_call(model):
    for outputs in (
        model.run([X, BIAS]),
        model.run({"bias": BIAS, "tokens": X}),
        model(X, BIAS),
        model(X, bias=BIAS),
        model(X.tolist(), tuple(BIAS.tolist())),
        model(np.asfortranarray(X), BIAS.astype(">f4")),
        model(ge.graph.Tensor(X), np.frombuffer(b"_" + BIAS.tobytes(), np.float32, offset=1)),
    ):
        assert_same(outputs, [X + BIAS, X.ravel()])


@pytest.mark.parametrize(
    ("error", "text", "feeds"),
    [
        (InputError, "expected 2 inputs but got 1", [X]),
        (InputError, "must be a dict or a list", X),
        (InputError, 'input "bias" is missing\n  takes tokens', {"tokens": X}),
        (InputError, 'no input "token" (is it "tokens"?)', {"token": X, "bias": BIAS}),
        (InputError, 'no input "extra"', {"tokens": X, "bias": BIAS, "extra": X}),
        (InputError, '"tokens" cannot be read', [[[1], [2, 3]], BIAS]),
        (DataTypeError, '"bias" must be float32, not float64\n  hint', [X, np.ones(4)]),
        (DataTypeError, '"bias" must be float32', [X, None]),
        (ShapeError, '"tokens" has shape [4, 3] where [batch, 4] is expected', [X.T, BIAS]),
        (ShapeError, '"bias" has shape [] where [4]', [X, 1.0]),
    ],
)
def test_bad_inputs(model, error, text, feeds):
    with pytest.raises(error) as caught:
        model.run(feeds)
    assert text in str(caught.value)
    assert_same(model(X, BIAS)[0], X + BIAS)


def test_python_numbers_must_fit():
    model = ge.compile(graph_of(lambda x: x + 1, ([2], "int8")))
    assert model([1, True]).tolist() == [2, 2]
    for values in ([1, 0.5], [1, 300]):
        with pytest.raises(GeError, match="int8"):
            model(values)


def test_sizes(model):
    assert_same(model.run([X, BIAS], sizes={"batch": 3})[0], X + BIAS)
    with pytest.raises(ShapeError, match="batch is 2 in sizes"):
        model.run([X, BIAS], sizes={"batch": 2})
    with pytest.raises(InputError, match='no size "rows"'):
        model.run([X, BIAS], sizes={"rows": 3})
    with pytest.raises(InputError, match="given twice"):
        model(X, tokens=X)


def test_input_shapes():
    def shape_for(given):
        return ge.compile(biased(), {"tokens": given}).inputs[0].shape

    assert shape_for([-2]) is None
    assert [shape_for(x) for x in [(2, 4), (-1, 4), ["n", 1], (2, None, 4)]] == [
        *((2, 4), ("batch", 4), ("n", 1), (2, "tokens.1", 4))
    ]


@pytest.mark.parametrize(
    ("error", "text", "arguments"),
    [
        (InputError, 'is it "tokens"', {"input_shapes": {"token": [1, 4]}}),
        (ShapeError, "must be a list", {"input_shapes": {"tokens": 4}}),
        (ShapeError, "5 and 4", {"input_shapes": {"tokens": [1, 5]}}),
        (ShapeError, "2\\*\\*48", {"input_shapes": {"tokens": [2**47, 4]}}),
        (TypeError, "input_shapes", {"input_shapes": [(1, 4), (4,)]}),
        (InputError, "threads", {"threads": 0}),
        (TypeError, "threads", {"threads": 1.5}),
        (UnsupportedError, "npu", {"device": "npu"}),
        (UnsupportedError, "speed", {"options": {"speed": "high"}}),
        (TypeError, "options", {"options": "avx2"}),
        (UnsupportedError, "choose from", {"options": {"target": "z80"}}),
        (TypeError, "not GraphBuilder", {"source": GraphBuilder()}),
    ],
)
def test_bad_arguments(error, text, arguments):
    with pytest.raises(error, match=text):
        ge.compile(**{"source": biased()} | arguments)


def test_an_error_shows_operands_place_and_hint():
    builder = GraphBuilder()
    x = builder.create_input(0, name="x", shape=["rows", 8])
    place = next_line()
    y = es.MatMul(x, random(5, 8))
    with pytest.raises(ShapeError) as caught:
        ge.compile(builder.build_and_reset([y]))
    assert str(caught.value).splitlines() == [
        'MatMul "MatMul_1": x1 has 8 columns but x2 has 5 rows',
        '  x1  float32[rows, 8]  from Data "x"',
        '  x2  float32[5, 8]     from Const "Const_0"',
        f"  {place}",
        "  hint: the sizes agree with transpose_x2=True",
    ]


def test_errors_at_run_time_name_the_line_too():
    place = next_line()
    graph = graph_of(lambda x, y, i: (x + y)[i], (["m"], "f4"), (["n"], "f4"), (["k"], "i8"))
    model = ge.compile(graph)
    with pytest.raises(ShapeError, match=f'Add "Add_0": sizes 2 and 3 do not broadcast\n  {place}'):
        model([1, 2], [1, 2, 3], [0])
    with pytest.raises(InputError, match=f"index 2 is out of range for size 2\n  {place}"):
        model([1, 2], [1], [0] * 40 + [2])
    assert model([1, 2], [1], [-1, 0]).tolist() == [3, 2]


def test_an_onnx_error_names_the_onnx_node():
    source = onnx_model("g (float[2] x, float[3] y) => (float[2] z) { [total] z = Add(x, y) }")
    with pytest.raises(ShapeError, match='from ONNX Add "total"'):
        ge.compile(source)


def test_unsupported_operators_are_listed_together():
    for shape in ([2], None):
        graph = graph_of(lambda x: es.Relu(es.Exp(es.Abs(x))), (shape, "f4"))
        graph.find_node_by_name("Abs_0").type = "Frobnicate"
        graph.find_node_by_name("Relu_2").type = "Twiddle"
        with pytest.raises(UnsupportedError, match=r"Frobnicate, Twiddle\n.*built at test_model"):
            ge.compile(graph)


@pytest.mark.parametrize("size", [5, 100_000])
def test_outputs_alias_nothing(size):
    weight = random(size, seed=1)

    def function(x):
        constant = x.get_owner_builder().create_const(weight)
        return [x, es.Identity(x), total := x + 1, total, es.Reshape(total, [1, -1]), constant]

    model = ge.compile(graph_of(function, x := random(size)))
    first = model(x)
    view = first[2][1:]
    arrays = [x, weight, *first, *model(x)]
    assert not any(np.shares_memory(a, b) for n, a in enumerate(arrays) for b in arrays[:n])
    first[5][:] = 0
    del first, arrays
    later = [model(x * 2) for _ in range(3)]
    assert_same([view, x, later[-1][5]], [x[1:] + 1, random(size), weight])


def test_an_output_too_large_for_memory():
    model = ge.compile(graph_of(lambda x: es.Tile(x, [2**45]), (["n"], "f4")))
    with pytest.raises(GeError, match="not enough memory"):
        model([1, 2])
    with pytest.raises(GeError, match="too large"):
        model(np.ones(2**20, np.float32))
    assert model([]).shape == (0,)


def test_an_input_may_start_at_any_byte():
    def function(x, w):
        return x @ w, ge.es.all.Transpose(x, [1, 0]) * 2, x[:, ::3]

    x, w = random(37, 70), random(70, 50)
    moved = [np.frombuffer(b"-" + a.tobytes(), a.dtype, offset=1).reshape(a.shape) for a in (x, w)]
    assert not moved[0].flags.aligned
    assert_same(ge.compile(graph_of(function, x, w)).run(moved), [x @ w, x.T * 2, x[:, ::3]], 1e-4)
