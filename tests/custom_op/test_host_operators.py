import ctypes
import gc
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from support import assert_same, check, graph_of, onnx_model, random

import ge
from ge import custom_op, runtime
from ge._build.inputs import describe_inputs
from ge._compiler.options import Options
from ge._tools.deploy import emit_c
from ge.custom_op import get_execute_ctx, register_op, register_op_impl
from ge.error import DataTypeError, GeError, GraphError, ShapeError, UnsupportedError
from ge.graph import DataType
from ge.onnx_plugin import onnx_plugin
from ge.ops import Float, operator
from ge.runtime import TensorDesc

pytestmark = pytest.mark.usefixtures("forget_extensions")


def host(compute, infer=lambda x: x, name="Host"):
    """An operator of one tensor, from functions of an array and of a description."""

    @register_op(op_type=name)
    def declared(x: TensorDesc) -> TensorDesc:
        return infer(x)

    @register_op_impl(op_type=name)
    class Implementation:
        def execute(self, x):
            return compute(x.numpy())

    return declared


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int64])
def test_it_runs_between_kernels_at_any_size(dtype):
    ordered = host(np.sort)
    calls = ([random(*shape, dtype=dtype)] for shape in [(3, 7), (2, 900), (0, 4)])
    check(lambda x: ordered(x * 2) + x, lambda x: np.sort(x * 2) + x, *calls, tolerance=1e-3)


def test_a_size_that_it_chooses_and_its_place_among_the_kernels():
    unique = host(np.unique, lambda x: TensorDesc([-1], x.data_type))
    model, x = ge.compile(graph_of(lambda x: -unique(abs(x)), ([6], np.int64))), [1, -1, 5, 2, 2, 0]
    assert model(x).tolist() == [0, -1, -2, -5] and model([7] * 6).tolist() == [-7]
    assert [kernel.engine for kernel in model.kernels] == ["cpu", "host", "cpu"]
    assert model.profile([x], seconds=0).kernels[1].launches == 1
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: model([n] * 6).item(), range(40))) == [-n for n in range(40)]


def test_the_context_form_with_every_kind_of_port_and_attribute(tmp_path):
    @register_op(op_type="Mixer")
    def mixer(
        x: TensorDesc,
        bias: TensorDesc | None,
        others: list[TensorDesc],
        *,
        table: runtime.Tensor,
        kind: DataType = DataType.DT_INT32,
        grid: list[list[int]] = ((1, 2),),
    ) -> tuple[TensorDesc, list[TensorDesc]]:
        assert bias is None and x.shape.storage_shape.dims == [3]
        return TensorDesc(x.shape, kind), others

    @register_op_impl(op_type="Mixer")
    class Mixer(custom_op.EagerExecuteOp):
        def execute(self, ctx):
            x, given = ctx.get_required_input_tensor(0), ctx.get_attrs()
            assert get_execute_ctx() is ctx and ctx.get_optional_input_tensor(1) is None
            assert (ctx.get_input_num(), x.size, x.shape_size, given["grid"]) == (
                3,
                12,
                3,
                [[1, 2]],
            )
            ctypes.memmove(ctx.malloc_workspace(x.size), x.addr, x.size)
            y = ctx.malloc_output_tensor(0, x.shape, x.format, given["kind"])
            y.numpy()[:] = x.numpy() * given["table"].numpy()
            for n in range(ctx.get_dynamic_input_num(2)):
                ctx.make_output_ref_input(1 + n, 1 + n)

    def function(x):
        y, others = mixer(x, None, [x + 1, np.float32([4])], table=np.arange(3), output1_num=2)
        return y, *others

    x = np.float32([5, 6, 7])
    ge.compile(graph_of(function, x)).save(tmp_path / "net.om")
    assert_same(
        ge.load(tmp_path / "net.om").run([x]), [np.int32([0, 6, 14]), x + 1, np.float32([4])]
    )
    with pytest.raises(RuntimeError, match="only while"):
        get_execute_ctx()


def test_a_mutated_input_is_a_copy_and_others_cannot_be_written():
    @register_op(op_type="Bump", mutates_args=["x"])
    def bump(x: TensorDesc, by: TensorDesc) -> TensorDesc: ...

    @register_op_impl(op_type="Bump")
    class Bump:
        def execute(self, x, by):
            assert not by.numpy().flags.writeable
            x.numpy()[...] += by

    x = random(5)
    model = ge.compile(graph_of(lambda x: [bump(x, x), x * 1], x))
    assert_same([*model.run([x]), x], [random(5) * 2, random(5), random(5)])


def test_it_runs_in_a_loop_and_only_where_it_is_reached():
    seen = []
    noted = host(lambda x: seen.append(x.item()) or x + 1, name="Note")
    onnx_plugin(source="Note", domain="local", opsets=[1], target="Note")
    text = """net (int64 n, float x) => (float y) { y = Loop<body = step (int64 i, bool go, float a)
        => (bool more, float b) { more = Identity(go) b = local.Note(a) }>(n, "", x) }"""
    model = ge.compile(onnx_model(text))
    assert (model(3, 5.0), model(0, 1.0), seen, callable(noted)) == (8, 1, [5, 6, 7], True)


def test_a_view_that_is_kept_stays_readable():
    kept = []
    keep = host(lambda x: kept.append(x) or x)
    model = ge.compile(graph_of(lambda x: keep(x + 1), (["n"], np.float32)))
    for size in (2**20, 2**22):
        model(np.zeros(size, np.float32))
    del model
    gc.collect()
    assert [x.sum() for x in kept] == [2**20, 2**22]


@pytest.mark.parametrize(
    ("compute", "error", "message"),
    [
        (lambda x: 1 // 0, GeError, r'Host "Host_0", built at .*: ZeroDivisionError'),
        (lambda x: x[1:], ShapeError, r"output 0 has shape \[2\], but was inferred as \[3\]"),
        (lambda x: x.astype(float), DataTypeError, "float64, but was inferred as float32"),
        (lambda x: None, GeError, "neither returns nor allocates output 0"),
        (lambda x: 4, GeError, "status 4"),
        (lambda x: (x, x), GeError, "2 outputs where 1"),
        (lambda x: sys.exit(3), SystemExit, "3"),
    ],
)
def test_a_failure_names_the_node_and_the_model_goes_on(compute, error, message):
    model = ge.compile(graph_of(host(lambda x: compute(x) if x[0] else -x), random(3)))
    with pytest.raises(error, match=message):
        model([1, 2, 3])
    assert model([0, 1, 2]).tolist() == [0, -1, -2]


def test_what_cannot_be_compiled(tmp_path):
    with pytest.raises(GraphError, match="must describe 1 outputs, but gives None"):
        ge.compile(graph_of(host(abs, lambda x: None, "Vague"), random(3)))
    with pytest.raises(ShapeError, match="needs a rank"):
        ge.compile(
            graph_of(host(abs, lambda x: TensorDesc([-2], x.data_type), "Rankless"), random(3))
        )
    graph = graph_of(host(abs), random(3))
    with pytest.raises(UnsupportedError, match="runs Python, which a C program cannot"):
        emit_c(graph, describe_inputs(graph, {}), Options(), tmp_path, "net")
    custom_op.clear_registered_op_impls()
    with pytest.raises(UnsupportedError, match="nothing implements operator Host"):
        ge.compile(graph)


def test_registration():
    host(abs)
    (found,) = custom_op.get_registered_op_impls()
    assert custom_op.get_registered_op_impl_by_descriptor_key(found.descriptor_key) is found
    assert custom_op.get_registered_op_impl_dicts()[0]["op_type"] == "Host"
    with pytest.raises(ValueError, match="implemented already"):
        host(abs)
    with pytest.raises(UnsupportedError, match="Ascend kernel"):
        register_op_impl(op_type="Launch")(type("Launch", (), {"declare_launch_args": abs}))

    def wrong(x: ge.graph.TensorDesc) -> None: ...
    def fine(x: TensorDesc) -> None: ...

    with pytest.raises(TypeError, match=r"x must be a ge\.runtime\.TensorDesc"):
        register_op(op_type="Wrong")(wrong)
    with pytest.raises(ValueError, match="cannot tie input x to output 0"):
        register_op(op_type="Fine", mutates_args=["x"])(fine)


def test_an_onnx_plugin_reaches_a_fused_operator():
    @operator()
    def Leak(x: Float, *, slope: float) -> Float:
        return x.maximum(x * slope)

    plugin = onnx_plugin(source="Soft", domain="local", opsets=range(1, 3), target="Leak")
    source = onnx_model(
        "net (float[4] x) => (float[4] y) { a = Neg(x) y = local.Soft<percent = 50>(a) }"
    )
    with pytest.raises(UnsupportedError, match='"y": Leak has no attribute percent'):
        ge.compile(source)

    @plugin.parse_node
    def parse(node, target):
        assert (node.origin_type, node.inputs, target.type) == ("Soft", ("a",), "Leak")
        target.set_attr("slope", node.attrs["percent"] / 100)
        target.register_input("x")
        target.register_output("y")

    model = ge.compile(source)
    assert model([1, -1, 4, 0]).tolist() == [-0.5, 1, -2, 0] and len(model.kernels) == 1
    with pytest.raises(ValueError, match="has a parse_node already"):
        plugin.parse_node(parse)
    with pytest.raises(ValueError, match="local::2::Soft is mapped to Leak"):
        onnx_plugin(source="Soft", domain="local", opsets=[2], target="Abs").parse_node(parse)
    with pytest.raises(TypeError, match="source"):
        onnx_plugin(source="a::b", domain="local", opsets=[1], target="Abs")


PLUGIN = """
import numpy as np
from ge.custom_op import register_op, register_op_impl
from ge.onnx_plugin import onnx_plugin
from ge.runtime import TensorDesc

@register_op(op_type="Roll Over")
def roll(x: TensorDesc, *, by: int) -> TensorDesc:
    return x

@register_op_impl(op_type="Roll Over")
class Roll:
    def execute(self, x, *, by):
        return np.roll(x, by)

onnx_plugin(source="Roll", domain="local", opsets=[1], target="Roll Over")
"""


def test_the_commands_discover_plugins(tmp_path):
    (tmp_path / "rolling.py").write_text(PLUGIN)
    onnx.save(
        onnx_model("net (float[3] x) => (float[3] y) { y = local.Roll<by = 1>(x) }"),
        tmp_path / "net.onnx",
    )
    np.save(tmp_path / "x.npy", np.float32([1, 2, 3]))
    environment = os.environ | {"ASCEND_CUSTOM_OPP_PATH": str(tmp_path)}
    for line in ("compile net.onnx", "run net.om -i x=x.npy -o y.npz"):
        command = [sys.executable, "-m", "ge", *line.split()]
        subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert np.load(tmp_path / "y.npz")["y"].tolist() == [3, 1, 2]


def test_an_operator_without_outputs_runs_with_all_of_its_arguments():
    @register_op(op_type="Witness")
    def log(
        x: TensorDesc,
        in_: TensorDesc | None,
        more: list[TensorDesc],
        *,
        lambda_: int = 1,
        table: runtime.Tensor,
    ) -> None: ...

    @register_op_impl(op_type="Witness")
    class Log:
        def execute(self, x, in_, more, *, lambda_, table):
            seen.append((x.numpy().item(), in_, more, lambda_, table.numpy().item()))

    def function(x):
        log(x + 1, more=[], lambda_=9, table=runtime.Tensor(np.array([3])))
        return -x

    seen = []
    ge.compile(graph_of(function, np.array(4)))(4)
    assert seen == [(5, None, [], 9, 3)]
