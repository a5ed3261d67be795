"""A full disk gives a clear error, and leaves the old files and no others."""

import os
import resource
from contextlib import contextmanager

import pytest
from support import assert_same, graph_of, random
from trust.loads import expect_scaling, in_children

import ge
from ge._base.files import write_pieces
from ge._build.inputs import describe_inputs
from ge._compiler.options import Options
from ge._tools.deploy import emit_c
from ge.error import FileError, GeError
from ge.graph.files import air

ROOM = 1000  # bytes, for each file: the weights below fit, and nothing else does


def graph(seed):
    def function(x):
        for number in range(12):
            x = x * random(3, seed=seed) + number
        return x

    return graph_of(function, ([3], "f4"))


@contextmanager
def full_disk():
    """Only in a child, since the limit also holds for pytest's own files."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (ROOM, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def save_large_air(graph, folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(air, "MOST_INLINE_BYTES", 0)
        graph.save_to_air(folder / "model.air")


def dump(graph, folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("DUMP_GE_GRAPH", "1")
        ge.compile(graph)


WRITERS = {
    "om": lambda graph, folder: ge.compile(graph).save(folder / "model.om"),
    "separate weights": lambda graph, folder: ge.compile(graph).save(folder / "model.om", 1),
    "combined weights": lambda graph, folder: ge.compile(graph).save(folder / "model.om", 2),
    "air": lambda graph, folder: graph.save_to_air(folder / "model.air"),
    "large air": save_large_air,
    "dumps": dump,
    "c": lambda graph, folder: emit_c(graph, describe_inputs(graph, {}), Options(), folder, "net"),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_saving(kind, tmp_path):
    WRITERS[kind](graph(1), tmp_path)
    before = contents(tmp_path)

    def child():
        with pytest.raises(GeError, match=r"cannot write .*: File too large"), full_disk():
            WRITERS[kind](graph(2), tmp_path)

    in_children(child)
    assert before and contents(tmp_path) == before


def test_a_disk_that_is_found_full_only_when_the_file_is_flushed(tmp_path, monkeypatch):
    def refuse(_):
        raise OSError(28, os.strerror(28))

    write_pieces(path := tmp_path / "file", [b"old"])
    monkeypatch.setattr(os, "fsync", refuse)
    with pytest.raises(FileError, match=r"cannot write .*file: No space left on device"):
        write_pieces(path, [b"new"])
    assert contents(tmp_path) == {path: b"old"}


def test_compiling_needs_no_room_in_the_cache(cache):
    def child():
        with full_disk():
            expect_scaling(2)

    in_children(child)
    assert not contents(cache)


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_pieces(path, [b"a", b"b"])
        assert reader.read() == b"ab" and path.is_fifo()


@pytest.mark.parametrize("external_weight", [0, 2])
def test_a_loaded_model_outlives_its_file(external_weight, tmp_path):
    x, weights, path = random(99), [random(99, 99), random(99, 2)], tmp_path / "model.om"
    loaded = []
    for weight in weights:
        ge.compile(graph_of(lambda x, w=weight: x @ w, x)).save(path, external_weight)
        loaded.append(ge.load(path))
    path.unlink()
    assert_same([model(x) for model in loaded], [x @ weight for weight in weights], 1e-4)
