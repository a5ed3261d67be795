"""`ge.onnxruntime` answers as the real one does, or refuses by name."""

import json
import pickle
import queue
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as real
import pytest
from onnx import numpy_helper
from support import assert_same, onnx_model, random

import ge.onnxruntime as ort
from ge.error import GeError, UnsupportedError
from ge.onnxruntime import backend
from ge.onnxruntime.capi import onnxruntime_pybind11_state as errors
from ge.onnxruntime.transformers.io_binding_helper import TypeHelper

PLAIN = """g (float[n, 2] x, float[2] w, int64 k) => (float[n, 2] y, float[?, ?] z, int64 r)
    <float[2] w = {1, 2}> { y = Add(x, w) z = Relu(x) r = Neg(k) }"""
STRUCTURED = """g (string[n] x, seq(float[]) s, optional(float[2]) p, map(int64, float) m)
    => (string[n] y, seq(float[]) u, optional(float[2]) q, seq(map(int64, float)) v) {
    y = Identity(x) u = Identity(s) q = Identity(p)
    row = ai.onnx.ml.DictVectorizer<int64_vocabulary = [1, 2]>(m)
    v = ai.onnx.ml.ZipMap<classlabels_int64s = [7, 8]>(row)
}"""
WEIGHTED = "g (float[n, 300] x) => (float[n, 300] y) { y = Add(x, w) }"
X, K, W = random(3, 2), np.array(4), random(300)
FEEDS = {"x": X, "k": K}
OTHERS = {"x": ["a"], "s": [X], "m": {1: 2.0}}


def both(text):
    model = onnx_model(text)
    onnx.helper.set_model_props(model, {"names": "cat, dog"})
    return [engine.InferenceSession(model.SerializeToString()) for engine in (ort, real)]


def weighted():
    model = onnx_model(WEIGHTED)
    model.graph.initializer.append(numpy_helper.from_array(W, "w"))
    model.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    return model


def weight_of(source, options=None):
    return ort.InferenceSession(source, options).run(None, {"x": np.zeros((1, 300), "f4")})[0][0]


@pytest.fixture(scope="module")
def plain():
    return both(PLAIN)


@pytest.fixture(scope="module")
def structured():
    return both(STRUCTURED)


def test_it_describes_a_model_as_the_real_one_does(plain, structured):
    for ours, theirs in (plain, structured):
        for side in ("get_inputs", "get_outputs", "get_overridable_initializers"):
            assert [*map(str, getattr(ours, side)())] == [*map(str, getattr(theirs, side)())]
        for name, value in vars(ours.get_modelmeta()).items():
            assert value == getattr(theirs.get_modelmeta(), name)
        assert ours.get_provider_options() == theirs.get_provider_options()


def test_the_enumerations_have_their_numbers():
    for name in (x for x in ort.__all__ if hasattr(getattr(ort, x), "__members__")):
        ours, theirs = (getattr(engine, name).__members__ for engine in (ort, real))
        assert {key: int(x) for key, x in ours.items()} == {k: int(x) for k, x in theirs.items()}


@pytest.mark.parametrize(
    ("names", "change"),
    [
        (None, {}),
        ([], {"x": [[1, 2]]}),
        (["r", "y", "r"], {"x": [X[0].astype("f8")]}),
        (("z",), {"x": np.asfortranarray(X)}),
        (["y"], {"w": X[0]}),
        (["y"], {"w": None, "unknown": None}),
        (["r"], {"k": [1.5]}),
        (["r"], {"k": np.array([[1, 2]])}),
    ],
)
def test_what_the_real_one_takes(plain, names, change):
    assert_same(*(session.run(names, FEEDS | change) for session in plain))


@pytest.mark.parametrize(
    "change", [{}, {"x": np.array([1, np.nan, "é"], object), "p": X[0]}, {"x": [3], "p": None}]
)
def test_values_that_are_not_tensors_of_numbers(structured, change):
    assert_same(*(session.run(None, OTHERS | change) for session in structured))


@pytest.mark.parametrize(
    ("names", "feeds", "text"),
    [
        (None, {"x": X}, "'k'"),
        (None, FEEDS | {"e": X}, 'no input "e"'),
        (["e"], FEEDS, 'no output "e"'),
        (None, FEEDS | {"x": X.astype("f8")}, "must be float32"),
        (None, FEEDS | {"x": X[0]}, '"x" has shape'),
        (None, FEEDS | {"x": [[1, 2, 3]]}, '"x" has shape'),
    ],
)
def test_a_handler_for_the_real_error_catches_ours(plain, names, feeds, text):
    with pytest.raises(Exception) as theirs:
        plain[1].run(names, feeds)
    with pytest.raises(getattr(errors, theirs.typename, theirs.type), match=text) as ours:
        plain[0].run(names, feeds)
    assert isinstance(ours.value, GeError)
    assert str(pickle.loads(pickle.dumps(ours.value))) == str(ours.value)


def test_models_that_do_not_load(tmp_path):
    def model(node):
        return onnx_model(f"g (float[2] x, float[3] z) => (float[2] y) {{ y = {node} }}")

    for source, error, text in (
        (tmp_path / "absent.onnx", errors.NoSuchFile, "NO_SUCHFILE: .*absent.onnx"),
        (b"junk", errors.InvalidProtobuf, "not an ONNX model"),
        (b"\x14\0\0\0ORTM", errors.NotImplemented, ".ort format"),
        (model("Odd(x)").SerializeToString(), errors.NotImplemented, "Odd"),
        (model("Relu(e)").SerializeToString(), errors.InvalidGraph, '"e"'),
        (model("Add(x, z)").SerializeToString(), errors.Fail, "broadcast"),
        (model("Relu(x)"), TypeError, "ModelProto"),
    ):
        with pytest.raises(error, match=text):
            ort.InferenceSession(source)


def test_providers(plain):
    session = plain[0]
    with pytest.warns(UserWarning, match="Specified provider 'CUDAExecutionProvider'"):
        session.set_providers([("CUDAExecutionProvider", {"device_id": 0}), *session._providers])
    assert session.get_providers() == ort.get_available_providers() == ["CPUExecutionProvider"]
    for arguments in (
        [[3]],
        [["CPUExecutionProvider"], []],
        [[("CPUExecutionProvider", {})], [{}]],
    ):
        with pytest.raises(ValueError, match="provider"):
            session.set_providers(*arguments)


def test_settings_are_checked():
    options = ort.SessionOptions()
    for key, value in (
        ("session.intra_op.allow_spinning", "1"),
        ("session.set_denormal_as_zero", "0"),
        ("my.own.key", "x"),
    ):
        options.add_session_config_entry(key, value)
        assert options.get_session_config_entry(key) == value
    for action, name in (
        (lambda: options.add_session_config_entry("session.set_denormal_as_zero", "1"), "denormal"),
        (lambda: options.add_session_config_entry("session.of_a_later_release", "1"), "later"),
        (lambda: options.register_custom_ops_library("mine.so"), "mine.so"),
        (lambda: ort.SparseTensor.sparse_coo_from_numpy(), "SparseTensor"),
        (lambda: ort.OrtValue.ortvalue_from_numpy(X, "cuda"), "cuda"),
    ):
        with pytest.raises(UnsupportedError, match=name):
            action()
    with pytest.raises(AttributeError):
        options.intra_op_threads = 1
    with pytest.raises(TypeError, match="intra_op_num_threads"):
        options.intra_op_num_threads = "1"


def test_each_edit_has_its_own_entry_in_the_cache(cache, tmp_path, compilations):
    (path := tmp_path / "no_suffix").write_bytes(data := weighted().SerializeToString())
    named, denoted, replaced = (ort.SessionOptions() for _ in range(3))
    named.add_free_dimension_override_by_name("n", 5)
    denoted.add_free_dimension_override_by_denotation("data_batch", 6)
    replaced.add_initializer("w", ort.OrtValue.ortvalue_from_numpy(new := W + 1))
    for source in (data, path):
        for options, size in ((None, "n"), (named, 5), (denoted, 6)):
            session = ort.InferenceSession(source, options)
            assert session.get_inputs()[0].shape == session.get_outputs()[0].shape == [size, 300]
        assert_same([weight_of(source), weight_of(source, replaced)], [W, W + 1])
    assert len(compilations) == 4
    new += 1
    assert_same(weight_of(data, replaced), W + 2)
    replaced.add_initializer("w", ort.OrtValue.ortvalue_from_numpy(X))
    with pytest.raises(errors.InvalidArgument, match='initializer "w"'):
        weight_of(data, replaced)


def test_the_external_data_of_bytes(cache, tmp_path):
    onnx.save(weighted(), path := tmp_path / "m.onnx", save_as_external_data=True, location="w.bin")
    by_folder, by_file, by_value = (ort.SessionOptions() for _ in range(3))
    key = "session.model_external_initializers_file_folder_path"
    by_folder.add_session_config_entry(key, str(tmp_path))
    by_file.add_external_initializers_from_files_in_memory(["w.bin"], [W + 1], [W.nbytes])
    by_value.add_external_initializers(["w"], [ort.OrtValue.ortvalue_from_numpy(W + 2)])
    for step, options in enumerate((by_folder, by_file, by_value)):
        assert_same(weight_of(path.read_bytes(), options), W + step)
    with pytest.raises(errors.Fail, match=r"w\.bin"):
        weight_of(path.read_bytes())


def test_the_files_that_options_ask_for(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = ort.SessionOptions()
    options.enable_profiling, options.optimized_model_filepath = True, "saved.onnx"
    key = "session.optimized_model_external_initializers_file_name"
    options.add_session_config_entry(key, "saved.data")
    for _ in range(2):
        session = ort.InferenceSession(weighted().SerializeToString(), options)
    assert len([*Path().glob("*.json")]) == 1  # of the session that has gone
    for _ in range(2):
        session.run(None, {"x": W[None]})
    names = [event["name"] for event in json.loads(Path(session.end_profiling()).read_text())]
    assert names == ["session_initialization", "model_run", "y_kernel_time", "model_run"]
    assert session.end_profiling() == "" and Path("saved.data").stat().st_size == W.nbytes
    assert_same(weight_of("saved.onnx"), W)


def test_the_seed_and_the_threads(cache, monkeypatch):
    monkeypatch.setattr("ge.onnxruntime._environment.DEFAULTS.seed", None)
    data = onnx_model(
        "g () => (float[9] y) { y = RandomNormal<shape = [9]>() }"
    ).SerializeToString()
    (options := ort.SessionOptions()).intra_op_num_threads, draws = 3, []
    for seed in (1, 1, 2):
        ort.set_seed(seed)
        draws += (session := ort.InferenceSession(data, options)).run(None, {})
    assert (draws[0] == draws[1]).all() and (draws[0] != draws[2]).all()
    assert session._thread_count == 3


def test_running_on_another_thread_and_terminating(plain):
    session, answers, options = plain[0], queue.Queue(), ort.RunOptions()
    session.run_async(["r"], FEEDS, lambda *given: answers.put(given), "mine", options)
    assert answers.get(timeout=30) == ([-K], "mine", "")
    options.terminate = True
    session.run_async(["r"], FEEDS, lambda *given: answers.put(given), None, options)
    results, _, problem = answers.get(timeout=30)
    assert results == [] and "terminate" in problem


def test_values(plain, structured):
    ours, theirs = (engine.OrtValue.ortvalue_from_numpy(X.copy()) for engine in (ort, real))
    for name in ("shape", "data_type", "element_type", "device_name", "tensor_size_in_bytes"):
        assert getattr(ours, name)() == getattr(theirs, name)()
    for shared in (ort.OrtValue.from_dlpack(ours), ort.OrtValue.from_dlpack(ours.__dlpack__())):
        assert shared.data_ptr() == ours.data_ptr()
    ours.update_inplace(-X)
    assert_same(plain[0].run(["z"], FEEDS | {"x": ours}), [np.maximum(-X, 0)])
    with pytest.raises(errors.InvalidArgument, match=r"float\[2\] cannot replace float\[3, 2\]"):
        ours.update_inplace(X[0])
    u, q = structured[0].run_with_ort_values(["u", "q"], OTHERS)
    assert u.is_tensor_sequence() and not q.has_value()
    assert_same(structured[0].run(["u"], OTHERS | {"s": u, "p": q}), [[X]])


def test_binding(plain):
    session, x = plain[0], X.copy()
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
    binding.bind_cpu_input("k", K)
    binding.bind_output("r")
    binding.bind_output("y", "cpu", 0, onnx.TensorProto.FLOAT, x.shape, x.ctypes.data)
    for _ in range(2):
        session.run_with_iobinding(binding)
    assert_same(binding.copy_outputs_to_cpu(), [np.array(-4), X + np.float32([2, 4])])
    assert binding.get_outputs()[1].data_ptr() == x.ctypes.data
    binding.bind_ortvalue_output("z", ort.OrtValue.ortvalue_from_shape_and_type([6], np.float32))
    with pytest.raises(errors.InvalidArgument, match=r'"z" is float\[3, 2\], but its buffer'):
        session.run_with_iobinding(binding)
    assert_same(x, X + np.float32([2, 4]))


def test_the_backend_and_the_helper_for_types(plain):
    assert_same(backend.run(plain[0], [X, K]), plain[1].run(None, FEEDS))
    assert_same(backend.run(weighted(), W[None], intra_op_num_threads=1), [2 * W[None]])
    assert TypeHelper.get_io_numpy_type_map(plain[0])["k"] is np.int64
    assert TypeHelper.ort_type_to_onnx_type("tensor(bfloat16)") == onnx.TensorProto.BFLOAT16
