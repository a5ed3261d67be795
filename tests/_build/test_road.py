"""Every entry point compiles through the cache, and nothing is compiled twice."""

import shutil
import threading

import numpy as np
import pytest
from support import assert_same, graph_of, onnx_model, random

import ge
from ge._build import cache as caching
from ge._build import road
from ge._build.inputs import describe_inputs
from ge._compiler.options import Options
from ge._tools.deploy import emit_c
from ge.error import InputError, ShapeError
from ge.es import GraphBuilder
from ge.es import all as es
from ge.ge_global import GeApi
from ge.offline_compile import build_model
from ge.session import Session

WEIGHT = random(64, 64)


def summing():
    return graph_of(lambda x, axes: es.ReduceSum(x @ WEIGHT, axes), (["n", 64], "f4"), ([1], "i8"))


def test_the_entry_points_share_their_code(cache, compilations):
    x = random(2, 64)
    graph = graph_of(lambda x: x @ WEIGHT, x)
    want = ge.compile(graph)(x)
    build_model(graph)
    GeApi.ge_initialize({"ge.graphRunMode": "0"})
    try:
        (session := Session()).add_graph(1, graph)
        assert_same(session.run_graph(1, [x])[0].numpy(), want, 0)
    finally:
        GeApi.ge_finalize()
    assert len(compilations) == 1


def test_variants_and_c_programs_come_from_the_cache(cache, compilations, tmp_path):
    plain, x = graph_of(lambda x: x @ WEIGHT, (["n", 64], "f4")), random(3, 64)
    written = []
    for _ in range(2):
        assert_same(ge.compile(summing())(x, [1]), (x @ WEIGHT).sum(1), 1e-4)
        files = emit_c(plain, describe_inputs(plain, {}), Options(), tmp_path, "m")
        written.append([path.read_bytes() for path in files])
    assert len(compilations) == 2 and written[0] == written[1]


def test_cached_code_serves_another_line_and_its_errors_name_that_line(cache, compilations):
    for place in ("first.py", "{second}.py"):
        build_at = eval(compile("lambda x, at: es.Gather(x, at) + x", place, "eval"))
        model = ge.compile(graph_of(build_at, (["n"], "f4"), (["k"], "i8")))
        for error, at in ((InputError, [9]), (ShapeError, [0, 1])):
            with pytest.raises(error) as raised:
                model(random(3), at)
            assert f"  built at {place}:1" in str(raised.value).splitlines()
    assert len(compilations) == 1


def test_a_model_from_the_cache_saves_each_weight_once(cache, tmp_path):
    for name in ("compiled.om", "cached.om"):
        ge.compile(graph_of(lambda x: x @ WEIGHT, random(2, 64))).save(tmp_path / name)
    assert (tmp_path / "compiled.om").read_bytes() == (tmp_path / "cached.om").read_bytes()


def test_a_change_to_any_package_changes_the_key(tmp_path, monkeypatch):
    assert caching.PACKAGE.samefile(ge.__path__[0])
    copy = shutil.copytree(caching.PACKAGE, tmp_path / "ge", ignore=lambda *_: ["__pycache__"])
    monkeypatch.setattr(caching, "PACKAGE", copy)
    files, versions = sorted(copy.glob("*/__init__.py")), set()
    for path in files:
        path.write_text(path.read_text("utf-8") + "\n", "utf-8")
        versions.add(caching.compiler_version.__wrapped__())
    assert len(versions) == len(files) > 15


def test_a_variable_that_grows_is_compiled_once_more(compilations):
    builder = GraphBuilder("history")
    history = builder.create_variable(0, "history").set_shape([1, 4])
    longer = es.ConcatV2([history, builder.create_input(0, shape=[1, 4])], 0)
    model = ge.compile(builder.build_and_reset([es.Assign(history, longer, validate_shape=False)]))
    rows = random(5, 1, 4)
    assert_same([model(row) for row in rows][-1], np.concatenate([rows[0] * 0, *rows]))
    assert len(compilations) == 2


def test_an_input_with_a_default_is_compiled_once_more(compilations):
    text = """g (float[n] x, float[k] past) => (float[] y) <float[1] past = {7}> {
        y = Concat <axis = 0> (past, x) }"""
    model, x = ge.compile(onnx_model(text)), random(2)
    for past in map(random, (3, 0, 9)):
        assert_same(model(x=x, past=past), np.concatenate([past, x]))
    assert model(x)[0] == 7 and len(compilations) == 2


def test_a_fed_shape_is_compiled_once_for_each_rank(compilations):
    model = ge.compile(graph_of(es.Reshape, (["n"], "f4"), (["rank"], "i8")))
    for shape in ([2, 6], [3, 5], [1, 2, 3], [4, 1], [2, 2, 2]):
        assert_same(model(x := random(np.prod(shape)), shape), x.reshape(shape))
    assert len(compilations) == 2


def test_variants_hold_an_equal_weight_once():
    model, x, held = ge.compile(summing()), random(3, 64), []
    for axis in (0, 1):
        assert_same(model(x, [axis]), (x @ WEIGHT).sum(axis), 1e-4)
        held.append(max(model._variants.latest._weights, key=len))
    assert held[0] is held[1] and model.weight_bytes == WEIGHT.nbytes


def test_a_known_call_goes_on_while_a_variant_compiles(monkeypatch):
    model, x = ge.compile(summing()), random(3, 64)
    want, run_pipeline = model(x, [0]), road.run_pipeline
    compiling, served = threading.Event(), threading.Event()

    def waiting(request):
        compiling.set()
        assert served.wait(60)
        return run_pipeline(request)

    monkeypatch.setattr(road, "run_pipeline", waiting)
    (other := threading.Thread(target=model, args=(x, [1]))).start()
    assert compiling.wait(60)
    assert_same(model(x, [0]), want, 0)
    assert other.is_alive()
    served.set()
    other.join()
