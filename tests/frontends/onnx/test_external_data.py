"""External data: its extent, the layouts of a Hugging Face cache, and `hf://`."""

import hashlib
from pathlib import Path

import huggingface_hub
import ml_dtypes
import numpy as np
import onnx
import pytest
from support import assert_same, graph_of, onnx_model, random

import ge
from ge import pyatc
from ge._tools.cli.job import start_job
from ge.error import FileError
from ge.graph.files import air

X, WEIGHT, COMMIT = random(5), random(5, seed=1), "0123456789" * 4


def with_external_data(weights, location="m.data", **entries):
    """A model that adds its weights to x, and their bytes end to end."""
    casts = " ".join(f"c{n} = Cast<to = 1>(w{n})" for n in range(len(weights)))
    terms = ", ".join(f"c{n}" for n in range(len(weights)))
    model, data = (
        onnx_model(f"g (float[5] x) => (float[5] y) {{ {casts} y = Sum(x, {terms}) }}"),
        b"",
    )
    for number, weight in enumerate(weights):
        tensor = onnx.numpy_helper.from_array(weight, f"w{number}")
        for key, value in {"location": location, "offset": len(data), **entries}.items():
            tensor.external_data.add(key=key, value=str(value))
        data += tensor.raw_data
        tensor.ClearField("raw_data")
        tensor.data_location = onnx.TensorProto.EXTERNAL
        model.graph.initializer.append(tensor)
    return model.SerializeToString(), data


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(target)
    return path


@pytest.mark.parametrize("entries", [{}, {"length": 0}, {"length": ""}])
def test_without_a_length_a_tensor_takes_what_its_shape_needs(tmp_path, entries):
    weights = [np.arange(5).astype(each) for each in (ml_dtypes.int4, "f2", "i8", "f4")]
    model, data = with_external_data(weights, **entries)
    write(tmp_path / "m.data", data + b"padding")
    assert_same(
        ge.compile(path := write(tmp_path / "m.onnx", model))(X), X + 4 * np.arange(5, dtype="f4")
    )
    write(tmp_path / "m.data", data[:-1])
    with pytest.raises(FileError, match=r'"w3".* but 20 are wanted'):
        ge.compile(path)


def cached(cache, name, data, is_shared):
    """A file as the hub's client keeps it. Large ones are in a store that repositories share."""
    digest, repository = hashlib.sha256(data).hexdigest(), cache / "models--owner--repo"
    blob = repository / "blobs" / digest
    if is_shared:
        link(blob, write(cache / "blobs" / digest[:2] / digest, data))
    else:
        write(blob, data)
    return link(repository / "snapshots" / COMMIT / name, blob)


@pytest.mark.parametrize("shares_model", [False, True])
@pytest.mark.parametrize("shares_data", [False, True])
def test_blobs_in_different_folders(tmp_path, shares_model, shares_data):
    model, data = with_external_data([WEIGHT])
    path = cached(tmp_path, "onnx/m.onnx", model, shares_model)
    weights = cached(tmp_path, "onnx/m.data", data, shares_data)
    assert_same(ge.compile(path)(X), X + WEIGHT)
    # No link may lead out of the stores, whichever it is.
    for each in (weights.readlink(), weights):
        link(each, write(tmp_path / "secret", data))
        with pytest.raises(FileError, match="outside the folder"):
            ge.compile(path)


def test_a_link_finds_the_data_beside_its_file(tmp_path):
    model, data = with_external_data([WEIGHT])
    write(tmp_path / "release/m.data", data)
    path = link(tmp_path / "service/current.onnx", write(tmp_path / "release/m.onnx", model))
    assert_same(ge.compile(path)(X), X + WEIGHT)


class Hub:
    def __init__(self, cache):
        self.cache, self.files, self.asked = cache, {}, []

    def download(self, repository, file, revision=None):
        self.asked.append((repository, file, revision))
        if file not in self.files:
            raise OSError("404 Client Error.\n\nEntry not found")
        return str(cached(self.cache, file, self.files[file], "onnx" not in file))


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hub = Hub(tmp_path / "hub")
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", hub.download)
    model, data = with_external_data([WEIGHT, WEIGHT], "./m.data")
    hub.files = {"a/m.onnx": model, "a/m.data": data}
    return hub


@pytest.mark.parametrize(
    ("spelled", "revision"),
    [("", None), ("@v1.0", "v1.0"), ("@refs/pr/3", "refs/pr/3"), ("@my%2Fbranch", "my/branch")],
)
def test_the_data_comes_from_the_models_commit(hub, spelled, revision):
    assert_same(ge.compile(f"hf://owner/repo{spelled}/a/m.onnx")(X), X + 2 * WEIGHT)
    assert hub.asked == [("owner/repo", "a/m.onnx", revision), ("owner/repo", "a/m.data", COMMIT)]


def test_atc_takes_an_address(hub):
    assert pyatc.main(["--model=hf://owner/repo/a/m.onnx", "--framework=5", "--output=net"]) == 0
    assert_same(ge.load("net.om")(X), X + 2 * WEIGHT)


def test_data_that_the_hub_lacks(hub):
    del hub.files["a/m.data"]
    with pytest.raises(FileError, match=r"download m\.data, which hf://.* needs: 404"):
        ge.compile("hf://owner/repo/a/m.onnx")


@pytest.mark.parametrize("location", ["../m.data", "/m.data", "b/../../m.data"])
def test_data_outside_the_folder_is_not_asked_for(hub, location):
    hub.files["a/m.onnx"], _ = with_external_data([WEIGHT], location)
    with pytest.raises(FileError, match="outside the folder"):
        ge.compile("hf://owner/repo/a/m.onnx")
    assert len(hub.asked) == 1


@pytest.mark.parametrize("name", ["net.air", "net.om"])
def test_our_own_formats_bring_their_weights(hub, name, monkeypatch):
    monkeypatch.setattr(air, "MOST_INLINE_BYTES", 0)
    (upload := Path("upload")).mkdir()
    (graph := graph_of(lambda x: x + WEIGHT, X)).save_to_air(upload / "net.air")
    ge.compile(graph).save(upload / "net.om", 1)
    hub.files = {str(path): path.read_bytes() for path in upload.rglob("*") if path.is_file()}
    job = start_job(f"hf://owner/repo/upload/{name}", [], [], 1, 0, print)
    assert_same(job.outputs[0], *(each + WEIGHT for each in job.feeds.values()))
    assert len(hub.asked) == 2 + (name == "net.om")  # its table of offsets is a file too
