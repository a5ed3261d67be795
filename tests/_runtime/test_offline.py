"""Saving and loading .om files, and the cache that is made of them."""

import os
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest
from fences import HOST_TARGETS
from support import assert_same, graph_of, onnx_model, random

import ge
from ge._api import build
from ge._build.inputs import describe_inputs
from ge._compiler.options import Options
from ge._runtime.limits import Limits
from ge._runtime.om.container import is_offline, read_container
from ge._runtime.om.offline import Bundle, read_offline
from ge._runtime.target import TARGETS, find_target
from ge.error import FileError, InputError, ShapeError, UnsupportedError
from ge.es import all as es

TABLE, WEIGHT, BIAS = random(300, 192), random(960, 192), random(960)
HALF, FILTER = random(960, 70).astype(ml_dtypes.bfloat16), random(48, 16, 3, 3)
TOKENS = np.array([5, 299, 0])


def network(tokens, weight=WEIGHT):
    rows = tokens.get_owner_builder().create_const(TABLE)[tokens]
    hidden = es.Tanh(es.MatMul(rows, weight, transpose_x2=True) + BIAS)
    image = es.Reshape(hidden, [-1, 16, 6, 10])
    return [es.Cast(hidden, dst_type=HALF.dtype) @ HALF, es.Convolution(image, FILTER)]


def graph(**weights):
    return graph_of(lambda tokens: network(tokens, **weights), (["n"], "i8"))


def offline(source, target=None, limits=None):
    options = Options(find_target(target))
    return build(source, describe_inputs(source, {}), options, None, limits or Limits())


@pytest.fixture(scope="module")
def model():
    return ge.compile(graph())


@pytest.mark.parametrize("external_weight", [0, 1, 2])
def test_a_saved_model_is_the_same_model(model, tmp_path, compilations, external_weight):
    model.save(path := tmp_path / "模型 1.om", external_weight)
    loaded = ge.load(path, threads=2)
    assert_same(loaded.run([TOKENS]), model.run([TOKENS]), 0)
    for name in ("inputs", "outputs", "kernels"):
        assert getattr(loaded, name) == getattr(model, name)
    assert (loaded.explain(), compilations) == (model.explain(), [])
    with pytest.raises(InputError, match=r"(?s)index 300 is out of range.*test_offline\.py"):
        loaded([300])
    assert (path.stat().st_size < WEIGHT.nbytes) == bool(external_weight)
    loaded.save(path)
    assert_same(ge.load(path.read_bytes()).run([TOKENS]), loaded.run([TOKENS]), 0)


def test_each_weight_is_stored_once(model):
    weights = TABLE.nbytes + WEIGHT.nbytes + BIAS.nbytes + HALF.nbytes + FILTER.nbytes
    assert (
        weights < len(dict(read_container(model._offline.to_bytes()).models[0])[1]) < 1.05 * weights
    )


def test_loading_imports_no_compiler(tmp_path):
    ge.compile(graph_of(lambda x: x @ WEIGHT, random(64, 960))).save(tmp_path / "m.om")
    script = """if True:
        import sys, numpy, ge
        model = ge.load(sys.argv[1], threads=2)
        model(numpy.ones((64, 960), "f4")), model([[1] * 960] * 64)
        heavy = "ge._compiler.planning", "ge._compiler.cpu.builder", "ge.graph", "onnx", "ml_dtypes"
        sys.exit(", ".join(name for name in heavy if name in sys.modules) or 0)"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "m.om"], check=True)


def test_code_that_cannot_run_here_is_compiled_again(model):
    foreign = offline(graph(), min(TARGETS.keys() - HOST_TARGETS))
    own = model._offline.compiled
    outdated = replace(own, binary=replace(own.binary, interface=0))
    for stored in (foreign, replace(model._offline, compiled=outdated)):
        with pytest.warns(UserWarning, match="compiled again"):
            loaded = ge.load(stored.to_bytes())
        assert_same(loaded.run([TOKENS]), model.run([TOKENS]), 0)


def test_a_model_that_compiles_at_its_first_call():
    source = graph_of(lambda x, axes: es.ReduceSum(x * BIAS, axes), random(2, 960), np.array([0]))
    loaded, x = ge.load(offline(source).to_bytes()), random(2, 960)
    assert_same(loaded(x, [1]), (x * BIAS).sum(1), 1e-4)


def test_a_default_input_can_still_be_fed(tmp_path, compilations):
    text = "g (float[2] x, float[2] w) => (float[2] y) <float[2] w = {1, 2}> { y = Mul(x, w) }"
    ge.compile(onnx_model(text)).save(tmp_path / "m.om")
    loaded = ge.load(tmp_path / "m.om")
    assert (loaded([3, 3]).tolist(), len(compilations)) == ([3, 6], 1)
    assert loaded(x=[3, 3], w=[0, 1]).tolist() == [0, 3]


def test_a_file_constant_travels_with_the_model(tmp_path, cache):
    def function(x):
        builder, path = x.get_owner_builder(), str(tmp_path / "bias")
        return x + es.FileConstant(builder, file_path=path, shape=[960], dtype=np.float32)

    source = graph_of(function, BIAS)
    for factor in (1, 2):
        (BIAS * factor).tofile(tmp_path / "bias")
        ge.compile(source).save(tmp_path / "m.om")
        (tmp_path / "bias").unlink()
        assert_same(ge.load(tmp_path / "m.om")(BIAS), BIAS + BIAS * factor)


@pytest.mark.parametrize("external_weight", [0, 1, 2])
def test_a_bundle(model, tmp_path, external_weight):
    Bundle([model._offline, offline(graph_of(abs, BIAS))]).save(tmp_path / "b.om", external_weight)
    first, second = ge.load_bundle(tmp_path / "b.om")
    assert_same([*first(TOKENS), second(BIAS)], [*model(TOKENS), abs(BIAS)], 0)
    with pytest.raises(InputError, match="load_bundle"):
        ge.load(tmp_path / "b.om")


def test_limits_are_kept_and_checked():
    source = graph_of(lambda x, k: x * k, (["n"], "f4"), (["m"], "f4"))
    x, k = (node.name for node in source.input_nodes())
    limits = Limits({x: [(2, 4)]}, [{k: [1]}, {k: [3]}], {k: [(0, 5)]})
    loaded = ge.load(offline(source, limits=limits).to_bytes())
    assert loaded([1, 2], [5]).tolist() == [5, 10]
    with pytest.raises(ShapeError, match="sizes from 2 to 4 on axis 0"):
        loaded([1], [1])
    with pytest.raises(ShapeError, match="no gear"):
        loaded([1, 2], [1, 2])
    with pytest.raises(InputError, match="value nan, but the model was built for values from 0 to"):
        loaded([1, 2], [np.nan])


def test_any_damage_is_refused():
    whole = offline(graph_of(lambda x: x + BIAS, BIAS)).to_bytes()
    for position in [*range(400), *range(400, len(whole), 97)]:
        changed = bytearray(whole)
        changed[position] ^= 0x10
        for data in (bytes(changed), whole[:position]):
            with pytest.raises((FileError, UnsupportedError)):
                ge.load(data)


def test_the_cause_is_named(model, tmp_path):
    whole = model._offline.to_bytes()
    newer = whole[:128] + struct.pack("<I", 99) + whole[132:]
    ascend = whole[:120] + bytes(32) + whole[152:]
    cases = {"empty": b"", "truncated": whole[:-1], "not an .om": b"PK" * 200, "Ascend": ascend}
    cases |= {"format version 99": newer, "partition 1 does not": whole[:999] + b"?" + whole[1000:]}
    for cause, data in cases.items():
        (tmp_path / "m.om").write_bytes(data)
        with pytest.raises(ge.error.GeError, match=rf"m\.om .*{cause}"):
            ge.load(tmp_path / "m.om")
        assert is_offline(tmp_path / "m.om")


def test_external_weights_are_checked(model, tmp_path):
    model.save(tmp_path / "m.om", 2)
    (weights,) = (tmp_path / "weight").iterdir()
    weights.write_bytes(weights.read_bytes()[::-1])
    with pytest.raises(FileError, match="m_weight_combined is damaged"):
        ge.load(tmp_path / "m.om")
    weights.unlink()
    with pytest.raises(FileError, match=r"cannot read .*m_weight_combined"):
        ge.load(tmp_path / "m.om")


def test_a_failed_save_leaves_the_old_file(model, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "m.om").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(FileError, match="No space left"):
        model.save(tmp_path / "m.om")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_cache_is_keyed_on_content_and_options(cache, compilations):
    changed = WEIGHT.copy()
    changed[-1, -1] += 1
    source, other = graph(), graph(weight=changed)
    want = ge.compile(source).run([TOKENS])
    assert_same(ge.compile(graph(), threads=1).run([TOKENS]), want, 0)
    assert len(compilations) == 1
    ge.compile(other)
    ge.compile(source, options={"fusion": False})
    ge.compile(source, {source.input_nodes()[0].name: [3]})
    assert len(compilations) == len([*cache.glob("*.om")]) == 4


def test_a_bad_cache_only_costs_time(cache, monkeypatch, compilations):
    source = graph_of(abs, BIAS)
    ge.compile(source)
    (entry,) = cache.glob("*.om")
    entry.write_bytes(entry.read_bytes()[:-9])
    assert_same(ge.compile(source)(BIAS), abs(BIAS))
    assert read_offline(entry).compiled
    monkeypatch.setenv("GE_CACHE_DIR", str(entry / "no folder can be here"))
    assert_same(ge.compile(source)(BIAS), abs(BIAS))
    assert len(compilations) == 3


def test_the_cache_is_bounded_and_shared(cache, monkeypatch):
    monkeypatch.setenv("GE_CACHE_BYTES", str(3 * TABLE.nbytes))
    cache.mkdir()
    for name in (".dead.partial", "not ours"):
        (cache / name).write_text("?")
        os.utime(cache / name, (0, 0))

    def answer(number):
        return ge.compile(graph_of(lambda x: x + TABLE * number, TABLE))(TABLE)

    with ThreadPoolExecutor(4) as pool:
        for number, got in enumerate(pool.map(answer, [n // 2 for n in range(12)])):
            assert_same(got, TABLE + TABLE * (number // 2))
    answer(9)
    assert sum(path.stat().st_size for path in cache.rglob("*.o*")) <= 3 * TABLE.nbytes
    assert (cache / "not ours").exists() and not (cache / ".dead.partial").exists()


@pytest.mark.parametrize("option", ["fusion", "reuse_memory"])
def test_what_can_be_turned_off(option):
    def layers(x):
        for _ in range(4):
            x = es.Transpose(es.Tanh(x @ WEIGHT[:192] * 0.1 + 1), [1, 0])
        return x

    source, x = graph_of(layers, WEIGHT[:192]), WEIGHT[:192]
    usual, plain = ge.compile(source), ge.compile(source, options={option: False})
    assert_same(plain(x), usual(x), 1e-4)
    assert plain.arena_bytes > usual.arena_bytes or len(plain.kernels) >= 16 > len(usual.kernels)
