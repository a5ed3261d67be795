"""Arrays in every form that people hold them in, at every place where arrays enter."""

import functools
import pickle
import tempfile
import warnings

import ml_dtypes
import numpy as np
import pytest
import torch
from support import assert_same, graph_in, graph_of, random
from typer.testing import CliRunner

import acl
import ge
from ge import custom_op
from ge._runtime.om.offline import read_offline
from ge._tools.cli.main import app
from ge.error import DataTypeError, GeError, InputError
from ge.es import GraphBuilder
from ge.es import all as es
from ge.es.graph_builder import InputType
from ge.ge_global import GeApi
from ge.graph import DataType, Graph, Tensor
from ge.ops import DEFINITIONS
from ge.runtime import TensorDesc
from ge.session import Session

X = random(19, 35)  # with tails at every vector width, and too large to be folded


def misaligned(x):
    (copy := np.ndarray(x.shape, x.dtype, bytearray(x.nbytes + 1), 1))[...] = x
    return copy


def mapped(x):
    with tempfile.TemporaryFile() as file:
        x.tofile(file)
        return np.memmap(file, x.dtype, "r", shape=x.shape)


def matrix(x):
    with warnings.catch_warnings(action="ignore"):
        return np.matrix(x)


def field(x):
    (records := np.zeros(x.shape, [("flag", "u1"), ("value", x.dtype)]))["value"] = x
    return records["value"]


class OnlyDLPack:
    def __init__(self, x):
        self.__dlpack__, self.__dlpack_device__ = x.__dlpack__, x.__dlpack_device__


# Each holds the numbers of its argument.
FORMS = {
    "with gaps": lambda x: np.repeat(x, 2, 1)[:, ::2],
    "Fortran": np.asfortranarray,
    "reversed": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": lambda x: np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape),
    "misaligned": misaligned,
    "byte-swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "field": field,
    "unmasked": lambda x: np.ma.array(x, mask=False),
    "matrix": matrix,
    "memmap": mapped,
    "DLPack": lambda x: OnlyDLPack(np.asfortranarray(x)),
    "torch transposed": lambda x: torch.tensor(x.T.copy()).T,
    "torch parameter": lambda x: torch.nn.Parameter(torch.tensor(x)),
    "torch with history": lambda x: torch.tensor(x, requires_grad=True) * 1,
    "torch lazily negated": lambda x: torch.tensor(x * -1j).conj().imag,
}
CASES = {name: (functools.partial(form, X), X) for name, form in FORMS.items()}
CASES["broadcast"] = lambda: np.broadcast_to(X[0], X.shape), np.tile(X[0], (19, 1))


def uses(x):
    """Vector loads, a reduction, a transposition, a gather, and both sides of a product."""
    turned = es.Transpose(x, [1, 0])
    return [x * 2, es.ReduceSum(x, [0]), turned, x[[3, 0]], x @ turned, x]


def expected(x):
    return [x * 2, x.sum(0), x.T, x[[3, 0]], x @ x.T, x]


@functools.cache
def model():
    return ge.compile(graph_of(uses, X))


@pytest.fixture
def session():
    GeApi.ge_initialize({"ge.graphRunMode": "0"})
    yield Session()
    GeApi.ge_finalize()


@pytest.fixture
def giving():
    """Makes a model whose Python operator gives `results[0]`."""

    @custom_op.register_op(op_type="Giver")
    def giver(x: TensorDesc) -> TensorDesc:
        return x

    @custom_op.register_op_impl(op_type="Giver")
    class Giver:
        def execute(self, x):
            return results[0]

    results = [None]
    yield ge.compile(graph_of(lambda x: giver(x) * 2, X)), results
    del DEFINITIONS["Giver"]
    custom_op.clear_registered_op_impls()


def each_case():
    for name, (make, plain) in CASES.items():
        print(name)  # shown with a failure
        yield make(), plain


def test_inputs():
    for value, plain in each_case():
        want = model()(plain)
        assert_same(want, expected(plain), 1e-4)
        for got in (model()(value), model().run({"input_0": value}), model()(Tensor(value))):
            assert_same(got, want, 0)
            assert all(type(x) is np.ndarray and x.flags.carray for x in got)
    assert_same(model()(X.tolist()), model()(tuple(X.astype(float))), 0)


def test_inputs_of_a_session(session):
    session.add_graph(1, graph_of(uses, X))
    stream, _ = acl.rt.create_stream()
    for value, plain in each_case():
        queued = session.run_graph_with_stream_async(1, stream, [value])
        for got in (session.run_graph(1, [value]), queued):
            assert_same([x.numpy() for x in got], expected(plain), 1e-4)
    acl.rt.destroy_stream(stream)


def test_lists_fed_to_a_session_have_the_declared_type(session):
    session.add_graph(1, graph_of(lambda x: x + 1, (["n"], "i8")))
    assert_same(session.run_graph(1, [[2**24 + 1]])[0].numpy(), np.array([2**24 + 2]))


def variable(builder, value):
    holder = builder.create_variable(0, f"variable {id(value)}")
    holder.node.set_attr("value", Tensor(value))
    return holder.set_shape(X.shape)


CONSTANTS = {
    "operand": lambda builder, value: value,
    "shared": lambda builder, value: builder.create_const(Tensor(value)),
    "typed": lambda builder, value: builder.create_const_float(value),
    "attribute": lambda builder, value: es.Const(builder, value=value),
    "variable": variable,
}


@pytest.mark.parametrize("door", CONSTANTS)
def test_weights(door, tmp_path):
    left, cases = random(4, 19), list(each_case())

    def network(x, row):
        weights = [CONSTANTS[door](x.get_owner_builder(), value) for value, _ in cases]
        return [y for weight in weights for y in (es.MatMul(x, weight), es.Add(row, weight))]

    graph = graph_of(network, left, X[0])
    want = [y for _, plain in cases for y in (left @ plain, X[0] + plain)]
    (compiled := ge.compile(graph)).save(tmp_path / "model.om")
    assert_same(compiled(left, X[0]), want, 1e-4)
    assert_same(ge.load(tmp_path / "model.om")(left, X[0]), want, 1e-4)
    if door == "shared":  # the only one that keeps the strides
        graph.save_to_air(tmp_path / "graph.air")
        assert_same(ge.compile(tmp_path / "graph.air")(left, X[0]), want, 1e-4)


def test_views_of_one_weight_stay_apart(tmp_path):
    w, x = random(40, 40), random(3, 40)
    views = [w, w.T, w[::-1], w[:, ::-1], np.broadcast_to(w[0], w.shape), w[:, :20], w[:, ::2]]

    def network(x):
        weights = [x.get_owner_builder().create_const(Tensor(view)) for view in views]
        return [y for weight in weights for y in (x @ weight, weight * x[0, 0])]

    want = [y for view in views for y in (x @ view, view * x[0, 0])]
    ge.compile(graph_of(network, x)).save(path := tmp_path / "model.om")
    assert_same(ge.load(path)(x), want, 1e-4)
    assert_same(ge.compile(graph_in(read_offline(path)))(x), want, 1e-4)


def test_a_graph_copies_the_arrays_that_it_is_given():
    w = X.copy()
    constants = [CONSTANTS[door] for door in ("operand", "typed", "attribute")]
    graph = graph_of(
        lambda x: [
            x + make(x.get_owner_builder(), y)
            for make in constants
            for y in (w, torch.from_numpy(w))
        ],
        ([], "f4"),
    )
    w[...] = 0
    assert_same(ge.compile(graph)(1.0), [X + 1] * 6)


def test_results_of_a_python_operator(giving):
    compiled, results = giving
    for results[0], plain in each_case():
        assert_same(compiled(X), plain * 2, 0)
    results[0] = X.astype(float)
    with pytest.raises(DataTypeError, match="float64"):
        compiled(X)


def test_an_input_that_is_assigned_changes_in_place():
    builder = GraphBuilder()
    cache = builder.create_input(0, type_str=InputType.REF_DATA, shape=X.shape)
    compiled = ge.compile(builder.build_and_reset([es.AssignAdd(cache, 1)]))
    for name in ("with gaps", "reversed", "misaligned", "byte-swapped", "torch transposed"):
        compiled(value := FORMS[name](X))
        assert np.array_equal(np.asarray(value), X + 1), name


def test_files_fed_to_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model().save("model.om")
    command = ["run", "model.om", "-i", "x.npy", "-o", "y.npz"]
    for name in ("Fortran", "byte-swapped"):
        np.save("x.npy", FORMS[name](X))
        assert CliRunner().invoke(app, command).exit_code == 0
        assert_same(list(np.load("y.npz").values()), model()(X), 0)
    np.save("x.npy", X.astype(float))
    assert "must be float32, not float64" in str(CliRunner().invoke(app, command).exception)


def test_acl_takes_only_what_it_can_point_at():
    for name in ("read-only", "misaligned", "memmap"):
        pointer = acl.util.numpy_to_ptr(value := FORMS[name](X))
        assert acl.util.ptr_to_bytes(pointer, value.nbytes) == X.tobytes()
    for name in ("with gaps", "Fortran", "reversed", "byte-swapped", "torch parameter"):
        assert acl.util.numpy_to_ptr(FORMS[name](X)) == 0, name
    assert acl.util.numpy_to_ptr(np.ma.masked_less(X, 0)) == 0


def test_torch_compile():
    def function(x):
        return x * 2 + x.sum(0)

    torch.compiler.reset()
    compiled = torch.compile(function, backend="ge", dynamic=False, options={"strict": True})
    x = torch.tensor(X)
    odd = torch.frombuffer(bytearray(b"." + X.tobytes()), dtype=x.dtype, offset=1).view(x.shape)
    # The second has the first one's strides, so only its sign tells them apart.
    lazy = FORMS["torch lazily negated"](X)
    for value in (x, odd, torch.tensor(X * 1j).imag, lazy, x[0].expand(x.shape)):
        torch.testing.assert_close(compiled(value), function(value))


def test_masked_elements_are_refused(giving):
    masked, builder = np.ma.masked_less(X, 0), GraphBuilder()
    compiled, results = giving
    results[0] = masked
    doors = [model(), Tensor, builder.create_const, builder.create_const_float]
    doors += [builder.create_input(0).add, lambda x: es.Const(builder, value=x)]
    for door in (*doors, lambda x: Graph().set_attr("a", x), lambda _: compiled(X)):
        with pytest.raises(InputError, match="masked elements"):
            door(masked)


@pytest.mark.parametrize("name", ["bfloat16", "float16", "float8_e4m3fn"])
def test_narrow_floats_of_torch(name):
    tensor = torch.tensor(X).to(getattr(torch, name)).T
    want, dtype = tensor.float().numpy(), np.dtype(getattr(ml_dtypes, name, name))
    graph = graph_of(
        lambda x: [
            es.Cast(y, dst_type=np.float32) for y in (x, x.get_owner_builder().create_const(tensor))
        ],
        (want.shape, dtype),
    )
    assert_same(ge.compile(graph)(tensor), [want, want], 0)
    with pytest.raises(DataTypeError, match=f"must be float32, not {name}"):
        model()(tensor.T)


def test_tensors_without_plain_memory_are_refused():
    for tensor in (torch.tensor(X).to_sparse(), torch.empty(X.shape, device="meta")):
        for door in (model(), Tensor):
            with pytest.raises(InputError, match="PyTorch tensor cannot be read"):
                door(tensor)


def test_scalars():
    compiled = ge.compile(graph_of(lambda x: x + 1, ([], "f4")))
    three = np.array(3, "f4")
    for value in (
        3,
        3.0,
        three,
        three[()],
        three.astype(">f4"),
        misaligned(three),
        torch.tensor(3.0),
    ):
        assert_same(compiled(value), np.array(4, "f4"), 0)
    for value in ([3.0], np.float64(3), "3", b"\0\0\0\0", None, 3j, {3}):
        with pytest.raises(GeError, match="input_0"):
            compiled(value)


def test_other_types_are_refused_and_no_integer_wraps():
    compiled = ge.compile(graph_of(lambda x: x + 1, ([1], "i4")))
    for value in (X.astype(float), torch.tensor(X).double(), X.view("i4"), X.view(">u4")):
        with pytest.raises(DataTypeError, match="must be float32"):
            model()(value)
    for value in (np.array([1]), np.array([1], "u4"), [1.5], ["1"]):
        with pytest.raises(DataTypeError, match="must be int32"):
            compiled(value)
    for value in ([2**31], [np.int64(2**31)], [np.array(2**31)], [torch.tensor(-(2**40))]):
        with pytest.raises(InputError, match=r"input_0.* out of bounds"):
            compiled(value)
    assert compiled([np.int64(2**31 - 2)]) == 2**31 - 1


@pytest.mark.parametrize(
    ("data", "data_type"),
    [
        (np.array([2**31]), DataType.DT_INT32),
        (np.array([-1]), DataType.DT_UINT64),
        (np.array([2**63], "u8"), DataType.DT_INT64),
        (np.array([np.nan]), DataType.DT_INT32),
        (np.array([2.0**63]), DataType.DT_INT64),
        (np.array([8]), DataType.DT_INT4),
        ([np.arange(200)], DataType.DT_INT8),
        (torch.tensor([256]), DataType.DT_UINT8),
    ],
)
def test_a_tensor_refuses_numbers_that_its_type_cannot_hold(data, data_type):
    with pytest.raises(ValueError, match="out of bounds"):
        Tensor(data, data_type=data_type)


def test_a_tensor_converts_those_that_it_can():
    assert Tensor(np.array([-8, 7.9]), data_type=DataType.DT_INT4).data == [-8, 7]
    assert Tensor(np.array([-8, 7], ml_dtypes.int4), data_type=np.int64).data == [-8, 7]
    assert Tensor(torch.tensor([2.5]).bfloat16(), data_type=np.uint8).data == [2]
    assert Tensor([2**53 + 1, 1.0], data_type=np.int64).data == [2**53 + 1, 1]
    assert_same(Tensor(X.astype(">f8"), data_type=np.float32).numpy(), X, 0)
    for data in (np.array([1j]), np.array(["1"]), np.array(["2020"], "M8[D]")):
        with pytest.raises(TypeError):
            Tensor(data, data_type=np.float32)


@pytest.mark.parametrize("length", [5, 700])
def test_any_byte_but_zero_is_true(length):
    """Image libraries make such masks, with 255 for true."""
    odd = np.resize(np.array([2, 0, 255, 1, 128], "u1"), length).view(bool)
    plain = odd.view("u1") != 0

    def logic(mask, true):
        count = es.Cast(mask, dst_type=np.int32)
        return [
            *(es.ReduceSum(count, [0]), es.LogicalNot(mask), es.LogicalAnd(mask, true)),
            *(es.Equal(mask, true), es.SelectV2(mask, count, -1), es.NonZero(mask)),
        ]

    def network(fed, true):
        known = [fed.get_owner_builder().create_const(x) for x in (odd, np.ones(length, bool))]
        return [*logic(fed, true), *logic(known[0], true), *logic(*known)]

    want = [plain.sum(dtype="i4"), ~plain, plain, plain, np.where(plain, 1, -1).astype("i4")]
    got = ge.compile(graph_of(network, odd, odd))(odd, np.ones(length, bool))
    assert_same(got, [*want, np.argwhere(plain)] * 3)


def test_surplus_arguments_are_refused():
    with pytest.raises(InputError, match="expected 1 inputs but got 2"):
        model()(X, X, other=X)


def test_pickling_a_model_says_what_to_do():
    with pytest.raises(TypeError, match="use its `save`"):
        pickle.dumps(model())
