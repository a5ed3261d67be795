"""One file has code for several targets, and each weight once."""

import json
import weakref
from unittest import mock

import ml_dtypes
import numpy as np
import pytest
from fences import HOST_TARGETS
from support import assert_same, graph_of, random

import ge
from ge._api import build
from ge._build.inputs import describe_inputs
from ge._build.opening import open_model
from ge._compiler.options import Options
from ge._runtime.extras import Variables
from ge._runtime.om import container
from ge._runtime.om.offline import read_offline
from ge._runtime.target import TARGETS, Target
from ge.error import FileError, UnsupportedError
from ge.es import all as es

NAMES = ["x86-64", "neondot", "avx512vnni", "avx2", "neon"]
X, IMAGE = random(5, 256), random(1, 32, 16, 16)
CODES = np.random.default_rng(0).integers(0, 256, (200, 256), np.uint8)
FOREIGN = min(TARGETS.keys() - HOST_TARGETS)
pytestmark = pytest.mark.skipif(len(HOST_TARGETS) < 2, reason="this CPU runs one target")


def network(x, image):
    in_blocks = {"depth": 256, "columns": 200, "block_size": 32, "accuracy_level": 4}
    return [
        x @ random(256, 300) + random(300),
        x @ random(256, 10),  # so few columns take several terms at a time in a wide vector
        x @ random(256, 200).astype(ml_dtypes.bfloat16),
        es.Convolution(image, random(64, 32, 3, 3)),  # Winograd's method changes these weights
        es.MatMulInteger(es.Cast(abs(x), dst_type=np.uint8), CODES.T.view(np.int8)[::-1].copy()),
        es.MatMulNBits(x, CODES, random(200, 8), bits=8, **in_blocks),  # signed only on neondot
        es.MatMulNBits(x, CODES[:, :128].copy(), random(200, 8, seed=1), **in_blocks),
    ]


def built(target):
    graph = graph_of(network, X, IMAGE)
    return build(graph, describe_inputs(graph, {}), Options.of({"target": target}))


def on_a_cpu_with(*names):
    return mock.patch.object(Target, "runs_here", lambda target: target.name in names)


@pytest.fixture(scope="module")
def fleet():
    return built(",".join(NAMES))


@pytest.fixture(scope="module")
def singles():
    return {name: built(name) for name in NAMES}


def test_each_target_gets_the_code_and_weights_of_a_file_of_its_own(fleet, singles):
    tensors = [fleet.tensor(n).tobytes() for n in range(len(fleet.tensors))]
    current = fleet
    for name in [*NAMES[1:], *NAMES[::2]]:  # each file is saved by the machine before
        with on_a_cpu_with(name):
            current = read_offline(current.to_bytes()).for_this_cpu()
        got, want = current.compiled.binary, singles[name].compiled.binary
        assert (got.target, got.code, got.pool_code) == (name, want.code, want.pool_code)
        assert got.weights.tobytes() == want.weights.tobytes()
        assert [current.tensor(n).tobytes() for n in range(len(tensors))] == tensors
        assert sorted(code.binary.target for code in current.codes) == sorted(NAMES)


def test_the_weights_are_held_once(fleet, singles):
    assert sum(x.data.size for x in fleet.fleet.spares) < fleet.compiled.binary.weights.size / 100
    parts, alone = (
        dict(container.read_container(x.to_bytes()).models[0]) for x in (fleet, singles[NAMES[0]])
    )
    assert len(parts[container.Part.WEIGHTS]) < 1.01 * len(alone[container.Part.WEIGHTS])


@pytest.mark.parametrize("external_weight", [0, 1, 2])
@pytest.mark.filterwarnings("error")
def test_loading_picks_the_fastest_that_runs(
    fleet, singles, external_weight, tmp_path, compilations
):
    fleet.save(tmp_path / "net.om", external_weight)
    runnable = [name for name in HOST_TARGETS if name in NAMES]
    for count, name in enumerate(runnable):
        with on_a_cpu_with(*runnable[count:]):
            model = ge.load(tmp_path / "net.om")
        assert (model.target, compilations) == (name, [])
        assert_same(model(X, IMAGE), open_model(singles[name], 2, Variables())(X, IMAGE), 0)


def test_the_files_copy_of_the_weights_is_freed(fleet):
    stored = read_offline(fleet.to_bytes())
    whole = weakref.ref(stored.compiled.binary.weights.base.base.obj)
    with on_a_cpu_with("avx2"):
        stored = stored.for_this_cpu()
    assert whole() is None


def doubled(target):
    return ge.compile(graph_of(lambda x: x * 2, X), options={"target": target})


def test_compiling_takes_a_list_and_saving_keeps_it(tmp_path):
    model = doubled([FOREIGN, HOST_TARGETS[-1], HOST_TARGETS[0], FOREIGN])
    assert model.target == HOST_TARGETS[0]
    assert_same(model(X), X * 2)
    model.save(tmp_path / "net.om")
    assert len(read_offline(tmp_path / "net.om").codes) == 3
    assert doubled(None).target == HOST_TARGETS[0]
    assert doubled(f"{FOREIGN}, {HOST_TARGETS[-1]}").target == HOST_TARGETS[-1]


def test_a_cpu_that_runs_none_compiles_again(fleet):
    other = next((name for name in HOST_TARGETS if name not in NAMES), None)
    if other is None:
        pytest.skip("the file has every target of this CPU")
    with on_a_cpu_with(other), mock.patch("ge._runtime.target.find_target", lambda: TARGETS[other]):
        small = build(graph := graph_of(es.Relu, X), describe_inputs(graph, {}), options_for(NAMES))
        with pytest.warns(UserWarning, match="x86-64 and neondot and .* cannot run here"):
            assert ge.load(small.to_bytes()).target == other


def options_for(names):
    first, *others = (TARGETS[name] for name in names)
    return Options(first, further_targets=(*others,))


@pytest.mark.parametrize(
    ("target", "error"),
    [("avx2,avx3", UnsupportedError), ("avx2,", UnsupportedError), ([], TypeError), (2, TypeError)],
)
def test_a_bad_list_is_refused(target, error):
    with pytest.raises(error, match="target"):
        doubled(target)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("weight_sources", -1),
        ("weight_sources", 3),
        ("weight_offsets", 2**40),
        ("weight_layouts", [1, 256, 300, 4, 2**40, 1, 0]),
        ("weight_layouts", [1, 256, 300, 4, 0, 0, 0]),
    ],
)
def test_sources_that_do_not_fit_are_refused(fleet, key, value):
    parts = {x: [y] for x, y in container.read_container(fleet.to_bytes()).models[0]}
    manifest = json.loads(bytes(parts[container.Part.MANIFEST][0]))
    manifest["alternatives"][0][key][0] = value
    parts[container.Part.MANIFEST] = [json.dumps(manifest).encode()]
    damaged = container.container_pieces("net", container.ModelType.SINGLE, "", parts)
    with pytest.raises(FileError, match="manifest is malformed"):
        ge.load(b"".join(damaged))
