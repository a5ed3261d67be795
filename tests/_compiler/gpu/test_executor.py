import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import gpu_cases
import numpy as np
import onnx
import pytest
import torch
from support import assert_same, graph_of, onnx_model, random
from torch._subclasses import FakeTensorMode
from torch.testing._internal.two_tensor import TwoTensor
from typer.testing import CliRunner

import ge
from ge._base.symbolic import Symbol
from ge._compiler.gpu.run.launching import Launcher
from ge._compiler.gpu.widths import are_narrow
from ge._compiler.streams import Fork
from ge._tools.cli.main import app
from ge.error import DataTypeError, InputError, ShapeError, UnsupportedError
from ge.es import all as es
from ge.torch_backend import compile_module, crossing
from ge.torch_backend.settings import Settings

PLACE = "cuda" if torch.cuda.is_available() else "cpu"
needs_gpu = pytest.mark.skipif(PLACE != "cuda", reason="there is no GPU")
FLOATS = np.float32


def compiled(function, *inputs, **options):
    return ge.compile(graph_of(function, *inputs), device="cuda", options=options)


def placed(array):
    return torch.from_numpy(array).to(PLACE)


def module_of(model):
    return model._variants.latest.module


def test_tensors_cross_without_a_copy_and_results_stay_apart(monkeypatch):
    seen, launch = [], Launcher.launch
    monkeypatch.setattr(Launcher, "launch", lambda *x: seen.append(x[2][:2]) or launch(*x))
    model = compiled(lambda x: x * 2, (["n"], FLOATS))
    inputs = [placed(random(n, seed=seed)) for seed, n in enumerate([5, 5, 5, 900, 5, 900, 900])]
    results = [model(x) for x in inputs]
    assert seen == [[x.data_ptr(), y.data_ptr()] for x, y in zip(inputs, results, strict=True)]
    assert all(torch.equal(y, x * 2) for x, y in zip(inputs, results, strict=True))


def test_strided_misaligned_and_mixed_inputs():
    model, x = compiled(lambda a, b: a - b, random(4, 4), random(4, 4)), placed(random(17))
    shifted = x[1:].view(4, 4)
    assert torch.equal(model(shifted, shifted.T), shifted - shifted.T)
    assert torch.equal(model(torch.nn.Parameter(shifted), np.zeros((4, 4), FLOATS)), shifted)
    with pytest.raises(DataTypeError, match=r'"input_0" must be float32, not torch\.float64'):
        model(shifted.double(), shifted)
    with pytest.raises(ShapeError, match=r"has shape \[17\]"):
        model(x, shifted)


class Tagged(torch.Tensor):
    pass


def test_a_subclass_is_read_as_its_elements():
    model, x = compiled(lambda x: -x, random(4)), placed(random(4))
    for given in (x.as_subclass(Tagged), torch.nn.Parameter(x), torch.nn.Buffer(x)):
        assert type(y := model(given)) is torch.Tensor and torch.equal(y, -x)


def test_a_tensor_without_its_elements_in_memory_is_refused():
    model, x = compiled(lambda x: -x, random(4)), placed(random(4))
    freed, cut = x.clone(), placed(random(8)).clone()[::2]
    freed.untyped_storage().resize_(0)
    cut.untyped_storage().resize_(16)
    refused = {
        "plain tensor, not a TwoTensor": TwoTensor(x, x),
        "plain tensor, not a FakeTensor": FakeTensorMode().from_tensor(x),
        "dense tensor": x.to_sparse(),
        "needs 16 bytes, but its storage has 0": freed,
        "needs 28 bytes, but its storage has 16": cut,
    }
    for message, given in refused.items():
        with pytest.raises(InputError, match=message):
            model(given)
    with pytest.raises(InputError, match="its storage has 0"):
        torch.vmap(model)(torch.stack([x, x]))


def test_sizes_are_arguments_and_the_arena_grows():
    graph, _, _ = gpu_cases.CASES["transformer_layer"]()
    model, reference = ge.compile(graph, device="cuda"), ge.compile(graph)
    sizes = []
    assert any(kernel.name.startswith("matmul_max_sum") for kernel in model.kernels)
    for shape in [(1, 3)] * 3 + [(2, 20)] * 3 * (PLACE == "cuda") + [(1, 18), (1, 3)]:
        ids = abs(random(*shape, dtype=np.int64, seed=len(sizes)))
        assert_same(model(ids), reference(ids), 1e-4)
        sizes.append(model.arena_bytes)
    assert sizes[0] == sizes[-1] < sizes[-2]


def test_a_size_that_depends_on_data():
    def function(x, shape):
        return es.ReduceSum(es.Reshape(es.SoftmaxV2(x), shape), [0]), es.SoftmaxV2(x)

    model = compiled(function, random(12), np.array([1, 1]))
    reference = ge.compile(graph_of(function, random(12), np.array([1, 1])))
    for seed, shape in enumerate([[3, 4], [3, 4], [3, 4], [2, 6], [3, -1]]):
        inputs = [random(12, seed=seed), np.array(shape)]
        assert_same(model.run(inputs), reference.run(inputs))
    with pytest.raises(ShapeError, match="Reshape"):
        model(random(12), np.array([5, 5]))


def test_a_stray_index_is_an_error_only_where_it_is_used():
    def function(table, indices):
        return es.Pad(es.GatherV2(table, indices, 0), np.array([[2, 2], [0, 0]]))[:4]

    table = random(6, 3)
    model = compiled(function, table, np.arange(3))
    for _ in range(3):
        for stray in (6, -7, 2**40):
            with pytest.raises(InputError, match=f"index {stray} is out of range for size 6"):
                model(table, np.array([0, stray, 1]))
        assert_same(model(table, np.array([5, 1, 2]))[2:], table[[5, 1]])


def test_independent_branches_get_streams():
    def function(*inputs):
        branches = [es.Tanh(x @ random(n, 20)) for x, n in zip(inputs, (8, 16, 24), strict=True)]
        return es.ConcatV2(branches, 0, N=3)

    inputs = [random(5, 8), random(6, 16), random(7, 24)]
    wanted = ge.compile(graph_of(function, *inputs)).run(inputs)
    for streams in (True, False):
        model = compiled(function, *inputs, streams=streams)
        first = module_of(model).segments[0].steps[0]
        assert (len(first.streams) if isinstance(first, Fork) else 1) == (3 if streams else 1)
        for _ in range(3):
            assert_same(model.run(inputs), wanted)


@pytest.mark.parametrize(
    "shape", [[8, 4096, 64], [32, 12, 128, 32], [4, 32, 2048, 128], ["batch", 12, "n", 64]]
)
def test_attention_stores_no_scores(shape):
    model = compiled(gpu_cases.attend, *[(shape, FLOATS)] * 3)
    assert [kernel.name for kernel in model.kernels] == ["matmul_max_sum_0"]
    assert module_of(model).launches[-1].emitted(False).text.count("tl.dot") == 2 * 3


def test_indices_are_wide_when_they_must_be(monkeypatch):
    model = compiled(lambda x: es.Transpose(x, [1, 0]), (["rows", 1000], np.uint8))
    (launch,) = module_of(model).launches
    assert are_narrow(launch.integers, {Symbol("rows"): 2_000_000})
    assert not are_narrow(launch.integers, {Symbol("rows"): 2_200_000})
    monkeypatch.setattr("ge._compiler.gpu.run.launching.are_narrow", lambda *_: False)
    graph, calls, _ = gpu_cases.CASES["transformer_layer"]()
    assert_same(
        ge.compile(graph, device="cuda").run(calls[1]), ge.compile(graph).run(calls[1]), 1e-4
    )


def test_a_gather_from_past_two_to_the_31st():
    table = torch.empty(
        (2**21 + 8, 1024), dtype=torch.uint8, device=PLACE
    )  # untouched pages are free
    table[-1], table[3] = 7, 5
    model = compiled(lambda x, i: es.GatherV2(x, i, 0), (["n", 1024], np.uint8), ([2], np.int32))
    rows = model(table, np.array([2**21 + 7, 3], np.int32))
    assert rows.tolist() == [[7] * 1024, [5] * 1024]


@needs_gpu
def test_tensors_of_more_than_two_to_the_31st_elements():
    x = torch.randint(0, 100, (2**21 + 8, 1025), dtype=torch.uint8, device=PLACE)
    for shape in (["n", 1025], list(x.shape)):
        model = compiled(
            lambda x: [x + 1, es.Transpose(x, [1, 0]), es.ReduceMax(x, [1])], (shape, np.uint8)
        )
        assert all(map(torch.equal, model(x), [x + 1, x.T, x.amax(1)]))


@needs_gpu
def test_a_shape_is_captured_once_and_replayed(monkeypatch):
    replayed, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda x: replayed.append(x) or replay(x))
    model = compiled(
        lambda x: es.SoftmaxV2(x @ random(8, 300)) @ random(300, 4), (["n", 8], FLOATS)
    )
    results = [model(placed(random(n, 8))) for n in (5, 5, 5, 2, 2, 5)]
    assert len(replayed) == 4 and len(set(replayed)) == 2 and torch.equal(results[0], results[-1])


@needs_gpu
def test_another_library_s_tensor_crosses_by_dlpack():
    x = placed(random(5))

    class Foreign:
        __dlpack__, __dlpack_device__ = x.__dlpack__, x.__dlpack_device__

    assert torch.equal(compiled(lambda x: -x, random(5))(Foreign()), -x)


@needs_gpu
def test_calls_that_do_not_wait_on_several_streams():
    model = compiled(lambda x: es.Tanh(x @ x) @ x, random(512, 512))
    inputs = [placed(random(512, 512, seed=seed)) for seed in range(8)]
    wanted, results = [model(x).cpu() for x in inputs], []
    streams = [torch.cuda.Stream() for _ in range(3)]
    for number in range(200):
        with torch.cuda.stream(streams[number // 7 % 3]):
            results.append(model(inputs[number % 8]))
    torch.cuda.synchronize()
    assert all(torch.equal(y.cpu(), wanted[number % 8]) for number, y in enumerate(results))


def test_threads_share_models():
    models = [compiled(lambda x, n=n: es.SoftmaxV2(x) * n, (["n"], FLOATS)) for n in (1, 2)]

    def total(number):
        return models[number % 2](random(1 + number % 3)).sum()

    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_allclose(list(pool.map(total, range(24))), [1, 2] * 12, 1e-5)


def test_variables_and_fed_axes():
    def function(x, axes):
        total = x.get_owner_builder().create_variable(0, "total").set_shape([2, 3])
        return es.ReduceSum(es.AssignAdd(total, x), axes)

    x = random(2, 3)
    model = compiled(function, x, np.array([0]))
    assert_same([model(placed(x), [0]).cpu().numpy(), model(x, [1])], [x.sum(0), 2 * x.sum(1)])
    model = compiled(es.ReduceSum, x, np.array([0]))
    assert_same(model(placed(x), placed(np.array([1]))).cpu().numpy(), x.sum(1))


def test_small_floats_keep_their_type():
    model = compiled(lambda x: es.Cast(x, dst_type=np.dtype("float8_e5m2")), random(2))
    assert model(placed(np.float32([1, -3]))).float().tolist() == [1, -3]


def test_what_has_no_formula_is_refused_by_name():
    with pytest.raises(UnsupportedError, match=r'"Sort_0" needs a sort\n  "Cumsum_\d" needs a'):
        compiled(lambda x: es.Cumsum(es.Sort(x)[0], 0), random(500))


def test_a_saved_model_loads_on_either_device(tmp_path):
    x = random(3, 20)
    compiled(lambda x: x @ random(20, 20), x).save(tmp_path / "net.om")
    ge.load(tmp_path / "net.om").save(tmp_path / "again.om")
    for device in ("cpu", "cuda"):
        model = ge.load(tmp_path / "again.om", device=device)
        assert_same(model(x), x @ random(20, 20))
        assert model.kernels[0].engine == device


@pytest.mark.parametrize("command", [["run"], ["bench", "--seconds", "0", "--compare"]])
def test_the_command_line(tmp_path, command):
    source = onnx_model("net (float[2, 5] x) => (float[2, 5] y) { y = Softmax(x) }")
    onnx.save(source, tmp_path / "net.onnx")
    done = CliRunner().invoke(app, [*command, str(tmp_path / "net.onnx"), "--device", "cuda"])
    assert done.exit_code == 0 and "1 kernels on cuda" in done.output


def test_the_torch_compile_backend_trains():
    torch.manual_seed(0)
    layers = torch.nn.Linear(20, 24), torch.nn.GELU(), torch.nn.LayerNorm(24)
    module, x = torch.nn.Sequential(*layers).to(PLACE), placed(random(18, 20))
    options = {"strict": True} | ({} if PLACE == "cuda" else {"device": "cuda"})
    ours = torch.compile(module, backend=compile_module, fullgraph=True, options=options)
    for _ in range(3):
        losses = [(each(x) * x[:, :1]).sin().sum() for each in (ours, module)]
        gradients = [torch.autograd.grad(loss, [*module.parameters()]) for loss in losses]
        torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)
        module[0].weight.data -= 0.1 * gradients[0][0]


def test_the_backend_compiles_with_the_tensors_own_gpu_current(monkeypatch):
    current = [0]

    def exchange(index):
        before, current[0] = current[0], index
        return before

    monkeypatch.setattr(torch.cuda, "_exchange_device", exchange)
    monkeypatch.setattr(torch.cuda, "_maybe_exchange_device", exchange)
    monkeypatch.setattr("ge._api.compile", lambda *_: current[0])
    assert (Settings.of({}).compile(None, torch.device("cuda:1")), current) == (1, [0])


def test_the_backend_moves_a_scalar_to_the_device_of_its_segment():
    scalar, elsewhere = torch.tensor(2.0), torch.device("meta")
    assert crossing.tensor_feeder(scalar, elsewhere, False)(scalar).device == elsewhere


@needs_gpu
@pytest.mark.parametrize("index", range(max(torch.cuda.device_count(), 1)))
def test_a_segment_whose_only_input_is_a_scalar_on_the_cpu(index):
    def scaled(scalar):
        return torch.arange(5.0, device=f"cuda:{index}") * scalar

    ours = torch.compile(scaled, backend=compile_module, fullgraph=True, options={"strict": True})
    torch.testing.assert_close(ours(torch.tensor(2.0)), scaled(torch.tensor(2.0)))


@pytest.mark.parametrize(
    ("hidden", "message"), [("triton", "needs Triton: pip install"), ("nothing", "needs a GPU")]
)
def test_the_error_says_what_is_missing(hidden, message):
    script = f"""
import sys; sys.modules["{hidden}"] = None
import ge
builder = ge.es.GraphBuilder("g")
ge.compile(builder.build_and_reset([-builder.create_input(0, shape=[2])]), device="cuda")"""
    environment = os.environ | {"TRITON_INTERPRET": "0", "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert f'UnsupportedError: device "cuda" {message}' in done.stderr.decode()


def test_the_page_shows_the_triton_source():
    page = compiled(es.SoftmaxV2, random(3, 5)).explain([random(3, 5)]).html
    assert '"language": "Triton"' in page and "def max_sum(" in page
