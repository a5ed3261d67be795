"""Files that earlier releases wrote open whole."""

import warnings
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from compat.sample import FILTERS, WEIGHTS
from support import assert_same, random

import ge
from ge._runtime.binary import Binary
from ge._runtime.om.container import FORMAT_VERSION, read_container
from ge._tools.esgen.changes import types_in
from ge._tools.esgen.history import Registry
from ge.graph import Graph

HERE = Path(__file__).parent
VERSIONS = range(1, FORMAT_VERSION + 1)


def assert_answers(model):
    assert [str(each) for each in model.inputs] == [
        "x: float32[batch, 16]",
        "image: float32[1, 4, 3, 3]",
    ]
    for x, factor in ((abs(random(5, 16)), 0.1), (-abs(random(1, 16)), -3)):
        image, weights = random(1, 4, 3, 3), np.exp(np.maximum(x @ WEIGHTS, 0))
        mixed = np.einsum("nchw,fc->nfhw", image, FILTERS[:, :, 0, 0])
        assert_same(model.run([x, image]), [weights / weights.sum(1)[:, None], mixed * factor])


@pytest.mark.parametrize("version", VERSIONS)
def test_an_offline_model_runs(version):
    path = HERE / f"version_{version}/sample.om"
    assert read_container(path).format_version == version
    with warnings.catch_warnings(action="ignore"):  # another machine compiles it again
        assert_answers(ge.load(path))


@pytest.mark.parametrize("version", VERSIONS[1:])
def test_a_model_for_several_targets_runs(version):
    with warnings.catch_warnings(action="ignore"):  # a later interface compiles it again
        assert_answers(ge.load(HERE / f"version_{version}/fleet.om"))


def test_weights_that_are_named_without_the_models_suffix_are_found():
    with warnings.catch_warnings(action="ignore"):
        assert_answers(ge.load(HERE / "version_1/external.v1"))


@pytest.mark.parametrize("version", VERSIONS)
def test_the_graph_inside_an_offline_model_compiles(version, monkeypatch):
    path = HERE / f"version_{version}/sample.om"
    monkeypatch.setattr(
        "ge._runtime.om.manifest.Binary", lambda *fields, **more: Binary(*fields[:-1], -1, **more)
    )
    with pytest.warns(UserWarning, match="again"):
        assert_answers(ge.load(path))


@pytest.mark.parametrize("version", VERSIONS)
def test_a_graph_file_loads_and_compiles(version):
    (graph := Graph()).load_from_air(HERE / f"version_{version}/sample.air")
    scores, scaled = (node for node, _ in graph.outputs())
    assert scores.get_attr("note") == "概率"
    assert scaled.get_in_control_nodes() == [scores]
    assert sorted(graph.subgraphs) == ["down", "up"]
    assert_answers(ge.compile(graph))


def test_a_history_registry_opens():
    registry = Registry(HERE / "registry_1")
    (release,) = registry.releases
    (blend,) = registry.prototypes(release)
    assert (release.version, blend.name) == ("1.0", "Blend")
    assert [slot.arity.value for slot in blend.inputs] == ["required", "required", "optional"]
    assert [(x.name, x.default) for x in blend.attributes] == [("share", None), ("epsilon", 1e-7)]
    assert types_in(blend.outputs[0].types) == {"DT_FLOAT", "DT_FLOAT16"}


@pytest.mark.parametrize("name", ["renamed.air", "renamed.om", "saved again"])
def test_operators_whose_names_went_to_ge_keep_their_meaning(name, tmp_path):
    """`renamed_0_1.txt` wrote these files."""
    if name == "renamed.om":
        with pytest.warns(UserWarning, match="again"):
            model = ge.load(HERE / "version_1" / name)
    else:
        (graph := Graph()).load_from_air(HERE / "version_1/renamed.air")
        if name == "saved again":
            graph.save_to_air(tmp_path / "new.air")
        model = ge.compile(tmp_path / "new.air" if name == "saved again" else graph)
    for x, triangle in (abs(random(3, 8)), np.triu), (-abs(random(3, 8)), np.tril):
        small = np.clip(x * 1000, -448, 448).astype(ml_dtypes.float8_e4m3fn).astype("f")
        spectra = np.fft.rfft(np.lib.stride_tricks.sliding_window_view(x, 4, 1)[:, ::2])
        wanted = [
            small,
            x[::2],
            x,
            np.ones(x.shape, bool),
            np.int32(x.argmax(1)[:, None].repeat(2, 1)),
        ]
        wanted += [np.float32(np.stack([spectra.real, spectra.imag], -1)), triangle(x, 1)]
        assert_same(model.run([x]), wanted)
