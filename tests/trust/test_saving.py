"""A save harms no other model and exposes nothing, and a loaded model needs no file."""

import os
import resource
import shutil
import stat
from pathlib import Path

import numpy as np
import pytest
from support import assert_same, graph_of, random
from trust.loads import in_children

import ge
from ge import pyatc
from ge._runtime.om import external
from ge._runtime.om.offline import Bundle
from ge.error import FileError, InputError
from ge.generator import GeGenerator
from ge.graph.files import air

X, WEIGHTS = random(2, 40), [random(40, 40, seed=seed) for seed in range(3)]


def graph(number):
    return graph_of(lambda x: x @ WEIGHTS[number], X)


@pytest.fixture(scope="module")
def models():
    return [ge.compile(graph(number)) for number in range(3)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(air, "MOST_INLINE_BYTES", 0)
    before = os.umask(0o022)
    yield
    os.umask(before)


class Form:
    """A way to store a model: .air, or an .om file with this `external_weight`."""

    def __init__(self, kind, models):
        self.kind, self.models, self.suffix = kind, models, ".air" if kind == "air" else ".om"

    def save(self, number, stem):
        if self.kind == "air":
            graph(number).save_to_air(self.path(stem))
        else:
            self.models[number].save(self.path(stem), self.kind)

    def path(self, stem):
        return Path(stem + self.suffix)

    def expect(self, number, stem):
        read = ge.compile if self.kind == "air" else ge.load
        assert_same(read(self.path(stem))(X), X @ WEIGHTS[number], 1e-4)


@pytest.fixture
def form(request, models):
    return Form(request.param, models)


EVERY_FORM = pytest.mark.parametrize("form", [0, 1, 2, "air"], indirect=True)


def files():
    return {path for path in Path().rglob("*") if path.is_file()}


def mode_of(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@pytest.mark.parametrize("names", [("net.v1", "net.v2"), ("net", "net.om"), ("模型", "模型.om")])
def test_names_that_start_alike(models, names):
    for number in (0, 1, 0):
        models[number].save(names[number], 2)
    assert_same([ge.load(name)(X) for name in names], [model(X) for model in models[:2]], 0)
    assert len(files()) == 4


def test_a_bundles_member_and_a_model_of_its_name(models):
    models[2].save("net_0.om", 2)
    Bundle([model._offline for model in models[:2]]).save("net.om", 2)
    for _ in range(2):
        loaded = [*ge.load_bundle("net.om"), ge.load("net_0.om")]
        assert_same([model(X) for model in loaded], [model(X) for model in models], 0)
        models[2].save("net_0.om", 2)


@EVERY_FORM
@pytest.mark.parametrize("keep", [shutil.copy, os.rename, os.link])
def test_an_earlier_save_that_was_set_aside(form, keep):
    for number in (0, 1):
        form.save(number, "net")
        keep(form.path("net"), form.path(f"old_{number}"))
    form.save(2, "net")
    for number, stem in enumerate(["old_0", "old_1", "net"]):
        form.expect(number, stem)


@pytest.mark.parametrize("form", [2, "air"], indirect=True)
def test_saving_again_leaves_no_weights_behind(form):
    form.save(0, "net")
    shutil.copy(form.path("net"), form.path("old"))
    for number in (1, 2):
        form.save(number, "net")
    assert len(files()) == 4
    form.expect(2, "net")


def test_the_combined_file_keeps_its_name(models):
    for model in models:
        model.save("net.om", 2)
        assert files() == {Path("net.om"), Path("weight/net_weight_combined")}


@pytest.mark.parametrize("form", [1, 2, "air"], indirect=True)
def test_folders_that_share_their_weights_through_a_link(form):
    Path("store").mkdir()
    for number, home in enumerate("ab"):
        Path(home).mkdir()
        Path(home, "air_weight" if form.kind == "air" else "weight").symlink_to("../store")
        form.save(number, f"{home}/net")
    assert len(list(Path("store").rglob("*_*"))) == 2 + (form.kind == 1)  # one table of offsets
    if form.kind != "air":  # a graph may not name what lies outside its folder
        form.expect(0, "a/net")
        form.expect(1, "b/net")


@EVERY_FORM
def test_a_link_stands_for_its_file(form):
    Path("release").mkdir()
    form.save(0, "release/net")
    form.path("stable").symlink_to(form.path("release/net"))
    form.path("current").symlink_to(form.path("stable"))
    form.expect(0, "current")
    form.save(1, "current")
    for stem in ("current", "release/net"):
        form.expect(1, stem)
    assert form.path("current").is_symlink() and len(list(Path().iterdir())) == 3


def test_weights_beside_the_link_are_found_too(models):
    models[0].save("net.om", 2)
    Path("blobs").mkdir()
    Path("net.om").symlink_to(Path("net.om").rename("blobs/1"))
    assert_same(ge.load("net.om")(X), models[0](X), 0)


def test_a_link_that_leads_to_itself(models):
    Path("net.om").symlink_to("net.om")
    for action in (ge.load, models[0].save):
        with pytest.raises(FileError, match="levels of symbolic links"):
            action("net.om")


@EVERY_FORM
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o444])
def test_permissions_stay_and_cover_new_weights(form, mode):
    form.save(0, "net")
    assert set(map(mode_of, files())) == {0o644}
    form.path("net").chmod(mode)
    before = {path: path.read_bytes() for path in files()}
    form.save(1, "net")
    assert {mode_of(x) for x in files() if before.get(x) != x.read_bytes()} == {mode}


def test_a_private_save_does_not_lock_others_out_of_shared_weights(models):
    models[0].save("public.om", 1)
    Path("private.om").touch(0o600)
    models[0].save("private.om", 1)
    assert set(map(mode_of, Path("weight").iterdir())) == {0o644}


def test_a_damaged_shared_weight_is_written_again(models):
    models[0].save("net.om", 1)
    for path in Path("weight").iterdir():
        path.write_bytes(bytes(path.stat().st_size))
    models[0].save("net.om", 1)
    assert_same(ge.load("net.om")(X), models[0](X), 0)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_the_owner_stays(models):
    Path("net.om").touch(0o640)
    os.chown("net.om", 1234, 5678)
    models[0].save("net.om", 2)
    assert {(x.stat().st_uid, x.stat().st_gid, mode_of(x)) for x in files()} == {
        (1234, 5678, 0o640)
    }


def test_more_weights_than_descriptors():
    weights = [random(40, seed=seed) for seed in range(90)]
    model = ge.compile(graph_of(lambda x: sum((x * each for each in weights), x), X))

    def child():
        highest = max(map(int, os.listdir("/proc/self/fd")))
        resource.setrlimit(resource.RLIMIT_NOFILE, (highest + 8, highest + 8))
        model.save("net.om", 1)
        assert_same(ge.load("net.om")(X), model(X), 0)

    in_children(child)
    assert len(list(Path(external.FOLDER).iterdir())) >= 90


def expect_to_outlive_all_files(model):
    for content in (bytes(2**20), b""):
        for path in files():
            path.write_bytes(content)
        assert_same(model(X), X @ WEIGHTS[0], 1e-4)
    model.save("again.om")
    assert_same(ge.load("again.om")(X), X @ WEIGHTS[0], 1e-4)


@pytest.mark.parametrize("external_weight", [0, 1, 2])
def test_writing_into_its_files_does_not_harm_a_loaded_model(models, external_weight):
    models[0].save("net.om", external_weight)
    in_children(lambda: expect_to_outlive_all_files(ge.load("net.om")))


def test_writing_into_the_cache_does_not_harm_a_model_from_it(cache):
    ge.compile(source := graph(0))
    in_children(lambda: expect_to_outlive_all_files(ge.compile(source)))
    assert len(list(cache.glob("*.om"))) == 1


def test_a_name_that_promises_another_format(models):
    writers = {"net.onnx": models[0].save, "net.txt": graph(0).save_to_air}
    for name, write in (writers | {"page.om": models[0].explain().save}).items():
        with pytest.raises(InputError, match=f"{name} would be .*, but its name says"):
            write(name)
    assert not files()


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch, models):
    (home := tmp_path / "home").mkdir()
    monkeypatch.delenv("GE_CACHE_BYTES")
    variables = {"HOME": str(home), "GE_CACHE_DIR": "~/cache", "DUMP_GRAPH_PATH": "~/dumps"}
    for name, value in (variables | {"DUMP_GE_GRAPH": "3"}).items():
        monkeypatch.setenv(name, value)
    graph(0).save_to_air("~/net.air")
    ge.compile("~/net.air").save("~/net.om")
    GeGenerator({"ge.graph_compiler_cache_dir": "~/own"}).generate_offline_model(graph(0), "~/a/b")
    assert pyatc.main(["--model=~/net.air", "--framework=1", "--output=~/atc/net"]) == 0
    assert pyatc.main(["--mode=1", "--om=~/atc/net.om", "--json=~/json/net.json"]) == 0
    assert_same(ge.load("~/net.om")(X), ge.load("~/a/b.om")(X), 0)
    assert list(Path().iterdir()) == [Path("home")]
    assert {"cache", "dumps", "own", "atc", "json"} <= {path.name for path in home.iterdir()}
    GeGenerator().generate_offline_model(graph(0), "./~/net")
    assert np.array_equal(ge.load("./~/net.om")(X), models[0](X)) and Path("~").is_dir()
