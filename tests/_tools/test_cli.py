"""The commands of `ge`."""

import inspect
import json
import platform
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import NamedTuple

import huggingface_hub
import numpy as np
import onnx
import pytest
from support import assert_same, graph_of, onnx_model, random

from ge._tools.cli import gaps, main, peers, timing
from ge.es import all as es
from ge.frontends.onnx import converters

MODEL = """
scores (float[batch, 4] x, int64[batch] ids) => (float[batch, 4] y, int64[batch] file) {
    y = Relu(x)
    file = Add(ids, ids)
}"""
X, IDS = random(3, 4), np.arange(3)


class Result(NamedTuple):
    status: int
    out: str
    error: str

    @property
    def json(self):
        assert self.status == 0, self.error
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(onnx_model(MODEL), "m.onnx")
    onnx.save(onnx_model("one (float[n] x) => (float[n] y) { y = Log(x) }"), "one.onnx")
    np.save("x.npy", X)
    np.save("ids.npy", IDS)
    np.savez("both.npz", x=X, ids=IDS)


@pytest.fixture
def ge(monkeypatch, capsys):
    """Runs a command line. An exception that would print a traceback fails the test."""

    def command(line, *more):
        monkeypatch.setattr(sys, "argv", ["ge", *line.split(), *more])
        with pytest.raises(SystemExit) as caught:
            main.main()
        (out, error), code = capsys.readouterr(), caught.value.code
        return Result(1, out, error + code) if isinstance(code, str) else Result(code, out, error)

    return command


def assert_refused(result, *parts):
    assert (result.status, result.out) == (1, "")
    assert all(part in result.error for part in parts), result.error


def test_an_output_that_cannot_encode_a_character_gets_its_escape(monkeypatch):
    Path("猫.onnx").write_bytes(Path("m.onnx").read_bytes())
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    done = subprocess.run([sys.executable, "-m", "ge", "compile", "猫.onnx"], capture_output=True)
    assert done.returncode == 0 and rb"\u732b.om" in done.stdout


def test_as_a_process():
    def command(*arguments):
        line = [sys.executable, "-m", "ge", *arguments]
        return subprocess.run(line, capture_output=True, text=True)

    good, bad = command("run", "m.onnx", "-i", "both.npz"), command("run", "absent.onnx")
    assert (good.returncode, good.stderr) == (0, "")
    assert "output file: int64[3]  min 0  mean 2  max 4" in good.stdout
    assert (bad.returncode, bad.stdout) == (1, "")
    assert bad.stderr == "FileError: cannot read absent.onnx: No such file or directory\n"


def test_help(ge):
    assert all(word in ge("--help").out for word in ("run", "bench"))
    assert "hf://" in ge("bench --help").out
    assert ge("run").status == ge("run m.onnx --threads many").status == 2


@pytest.mark.parametrize(
    "inputs", ["-i both.npz", "-i ids.npy -i x.npy", "--input x=x.npy -i ids=ids.npy"]
)
def test_inputs_and_outputs(ge, inputs):
    assert ge(f"run m.onnx {inputs} -o out.npz").status == 0
    with np.load("out.npz") as saved:
        assert_same([saved["y"], saved["file"]], [np.maximum(X, 0), IDS * 2])


def test_arrays_as_users_save_them(ge):
    np.save("columns.npy", np.asfortranarray(X))
    np.save("big_endian.npy", X.astype(">f4"))
    np.savez_compressed("compressed.npz", x=X)
    np.savez("unnamed.npz", X)
    Path("lr=0.1 (copy).npy").write_bytes(Path("x.npy").read_bytes())
    for text in ("columns.npy", "big_endian.npy", "lr=0.1 (copy).npy", "unnamed.npz"):
        assert ge("run m.onnx -i ids.npy -o out.npz -i", f"x={text}").status == 0, text
        with np.load("out.npz") as saved:
            assert_same(saved["y"], np.maximum(X, 0))
    assert ge("run m.onnx -i ids.npy -i compressed.npz").status == 0
    np.savez("unnamed.npz", X[0])
    np.save("a=b.npy", X[0])
    assert ge("run one.onnx -i unnamed.npz").status == ge("run one.onnx -i a=b.npy").status == 0


def test_json_report(ge):
    report = ge("run m.onnx -i x.npy --shape ids=3 --threads 1 --json --explain").json
    assert (report["threads"], report["kernels"], report["arena_bytes"]) == (1, 2, 0)
    assert [(each["name"], each["random"]) for each in report["inputs"]] == [
        ("x", False),
        ("ids", True),
    ]
    assert report["outputs"][0]["shape"] == [3, 4] and report["outputs"][0]["max"] == X.max()
    assert (
        "stored" in report["explanation"] and "stored" in ge("run m.onnx -i both.npz --explain").out
    )


def test_outputs_that_are_not_finite_or_empty(ge):
    np.save("x.npy", np.array([-1, 0, 1], np.float32))
    (summary,) = ge("run one.onnx -i x.npy --json").json["outputs"]
    assert (summary["not_finite"], summary["max"]) == (2, 0)
    assert "2 not finite" in ge("run one.onnx -i x.npy").out
    assert ge("run one.onnx --shape x=0 --json").json["outputs"][0]["mean"] is None


@pytest.mark.parametrize("shape", ["x=2,4", "x=2x4", "x=[2, 4]", "x = (2, 4,)", "x=2X4", "x:2,4"])
def test_one_shape_settles_a_symbol_for_all_inputs(ge, shape):
    report = ge("run m.onnx --json --shape", shape).json
    assert [each["shape"] for each in report["inputs"]] == [[2, 4], [2]]


def test_the_seed_decides_random_inputs(ge):
    reports = [ge(f"run m.onnx --shape x=2,4 --json --seed {seed}").json for seed in (1, 1, 2)]
    assert reports[0]["outputs"] == reports[1]["outputs"] != reports[2]["outputs"]


@pytest.mark.parametrize(
    ("arguments", "parts"),
    [
        ("--shape x=2,5", ["ShapeError", '"x"', "[2, 5]", "[batch, 4]"]),
        ("--shape x=2", ["ShapeError", '"x"', "[2]"]),
        ("--shape x=2,4 --shape x=2,4", ["InputError", "twice"]),
        ("--shape id=2", ["InputError", 'is it "ids"?']),
        ("--shape 2,4", ["InputError", "ids=1,128"]),
        ("--shape x=-1,4", ["InputError", "x=-1,4"]),
        ("--shape x=99999999999999,4", ["InputError", "not enough memory"]),
        ("-i x.npy --shape x=2,4 --shape ids=2", ["ShapeError", "[3, 4]"]),
        ("-i x.npy", ["InputError", "missing ids: int64[batch]"]),
        ("-i both.npz -i x.npy", ["InputError", '"x" is given twice']),
        ("-i both.npz -i extra=x.npy", ["InputError", 'no input "extra"', "x, ids"]),
        ("-i x.npy -i ids=floats.npy", ["DataTypeError", '"ids" must be int64, not float32']),
        ("-i x=words.npy -i ids.npy", ["DataTypeError", '"x" must be float32']),
        ("-i x=both.npz", ["InputError", "names its own arrays"]),
        ("-i absent.npy", ["FileError", "absent.npy", "No such file"]),
        ("-i ~nobody_here/x.npy", ["FileError", "No such file"]),
        (f"-i x={'long' * 99}.npy", ["FileError", "too long"]),
        ("--shape x=n\N{SUPERSCRIPT TWO},4", ["InputError", "ids=1,128"]),
        ("-i both.npz -o ./m.onnx", ["InputError", "would replace m.onnx"]),
        ("-i .", ["FileError", "directory"]),
        ("-i both.npz --threads 0", ["InputError", "threads"]),
        ("-i both.npz -o absent/out.npz", ["FileError", "cannot write absent/out.npz"]),
        ("-i both.npz -o .", ["FileError", "cannot write"]),
    ],
)
def test_bad_arguments(ge, arguments, parts):
    np.save("floats.npy", X[:, 0])
    np.save("words.npy", X.astype(str))
    assert_refused(ge(f"run m.onnx {arguments}"), *parts)


def test_unreadable_inputs(ge):
    whole, archive = Path("x.npy").read_bytes(), Path("both.npz").read_bytes()
    damaged = [
        b"",
        b"1,2,3,4\r\n",
        whole[:-5],
        whole[:20],
        archive[:-30],
        whole.replace(b"(", b"(("),
    ]
    for content in damaged:
        Path("x.npy").write_bytes(content)
        assert_refused(ge("run one.onnx -i x.npy"), "FileError: x.npy is not")
    np.save("x.npy", {"x": X})  # a pickle
    assert_refused(ge("run one.onnx -i x.npy"), "FileError: x.npy is not")
    with zipfile.ZipFile("x.npz", "w") as other:  # as torch.save writes
        other.writestr("x", "not an array")
    assert_refused(ge("run one.onnx -i x.npz"), "FileError: x.npz is not")


def test_unreadable_models(ge):
    pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"
    for content in (b"", b"<!DOCTYPE html>", pointer, Path("m.onnx").read_bytes()[:-20]):
        Path("bad.onnx").write_bytes(content)
        assert_refused(ge("run bad.onnx"), "FileError: bad.onnx is not an ONNX model")
    assert_refused(ge("bench ."), "FileError", "directory")


def test_external_data(ge):
    model = onnx_model("g (float[2] x) => (float[2] y) { y = Add(x, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(X[0, :2], "w"))
    Path("folder").mkdir()
    onnx.save(
        model, "folder/m.onnx", save_as_external_data=True, location="w.bin", size_threshold=0
    )
    assert ge("run folder/m.onnx").status == 0
    Path("folder/w.bin").write_bytes(b"cut")
    assert_refused(ge("run folder/m.onnx"), "FileError")
    Path("folder/w.bin").unlink()
    assert_refused(ge("run folder/m.onnx"), "FileError", "w.bin")


def test_unsupported_operators_are_listed_together(ge):
    text = "g (float[2] x) => (float[2] y) { a = Frobnicate(x) b = Relu(a) y = local.Twiddle(b) }"
    onnx.save(onnx_model(text), "odd.onnx")
    assert_refused(ge("run odd.onnx"), "UnsupportedError", "Frobnicate, local.Twiddle")


def test_a_path_of_operators_that_does_not_exist(ge, monkeypatch):
    monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", "absent")
    assert_refused(ge("run m.onnx"), 'InputError: ASCEND_CUSTOM_OPP_PATH lists "absent"')


def test_hub(ge, monkeypatch):
    def download(repository, file):
        if (repository, file) != ("owner/repo", "onnx/model.onnx"):
            raise OSError("404 Client Error.\n\nEntry not found")
        return "m.onnx"

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    assert ge("run hf://owner/repo/onnx/model.onnx -i both.npz").status == 0
    assert_refused(ge("run hf://owner/repo/other.onnx"), "FileError", "Error. Entry not found")
    assert_refused(ge("run hf://owner/repo"), "InputError", "owner/repo/file")
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    assert_refused(ge("run hf://owner/repo/file"), 'pip install "anyge[hub]"')


def test_bench(ge):
    report = ge("bench m.onnx -i both.npz --seconds 0 --json -o out.npz").json
    assert list(report["engines"]) == ["ge"] and report["engines"]["ge"]["ratio"] == 1
    assert (
        report["engines"]["ge"]["p95_milliseconds"] <= report["engines"]["ge"]["p99_milliseconds"]
    )
    assert Path("out.npz").is_file()
    assert_refused(ge("bench m.onnx --shape x=1,5"), "ShapeError")


def test_the_statistics_of_a_timing():
    times = timing.Timing([[1.0] * 98, [1.0, 3.0], [101.0]])
    assert (times.median, times.percentile(95), times.percentile(99)) == (2, 1, 3)
    assert times.runs_per_second == 101 / 203


def test_bench_checks_its_peers(ge, monkeypatch):
    monkeypatch.setattr(peers, "installed_peers", lambda: ["onnxruntime"])
    line = "bench m.onnx -i both.npz --seconds 0 --compare"
    peer = ge(f"{line} --json").json["engines"]["onnxruntime"]
    assert (peer["agrees"], peer["difference"]) == (True, 0) and peer["milliseconds"] > 0

    monkeypatch.setitem(peers.PEERS, "onnxruntime", lambda *_: lambda feeds: [X, IDS * 2])
    result = ge(line)
    assert result.status == 1 and "DIFFERS" in result.out

    monkeypatch.setitem(peers.PEERS, "onnxruntime", lambda *_: {}["model"])
    assert "onnxruntime failed: 'model'" in ge(line).out

    monkeypatch.setattr(peers, "installed_peers", list)
    assert_refused(ge(line), "pip install onnxruntime")


def test_a_scalar_of_another_type(ge):
    onnx.save(onnx_model("g (bfloat16 x) => (bfloat16 y) { y = Neg(x) }"), "scalar.onnx")
    assert ge("run scalar.onnx --shape x= -o out.npz --json").json["inputs"][0]["shape"] == []
    with np.load("out.npz") as saved:
        assert (saved["y"].shape, saved["y"].dtype) == ((), np.float32)


def test_a_model_without_inputs(ge):
    onnx.save(onnx_model("g () => (int64 y) { y = Constant<value_int=3>() }"), "constant.onnx")
    assert ge("bench constant.onnx --seconds 0 --json").json["outputs"][0]["mean"] == 3
    assert_refused(ge("run constant.onnx -i x.npy"), 'no input "x"')


def test_bench_profiles_and_traces(ge):
    arguments = "bench", "m.onnx", "-i", "both.npz", "--seconds", "0", "--profile"
    profile = ge(*arguments, "--json", "--trace", "timeline.json").json["profile"]
    events = json.loads(Path("timeline.json").read_text())["traceEvents"]
    names = [kernel["name"] for kernel in profile["kernels"]]
    assert names == [event["name"] for event in events if event["ph"] == "X"] != []
    assert profile["peaks"]["gigaflops"] > 0 and "GFLOP/s" in ge(*arguments).out


def test_compile_and_run_the_file(ge):
    told = ge("compile", "m.onnx", "--shape", "x=rows,4").out
    assert "x: float32[rows, 4]" in told and "ids: int64[rows]" in told
    assert ge("run", "m.om", "-i", "both.npz", "-o", "out.npz").status == 0
    assert_same(np.load("out.npz")["y"], np.maximum(X, 0))
    report = ge("bench", "m.om", "--shape", "x=5,4", "--seconds", "0", "--json")
    assert report.json["outputs"][0]["shape"] == [5, 4]
    assert "for neon" in ge("compile", "m.onnx", "--target", "neon", "-o", "arm.om").out
    assert "would replace" in ge("compile", "m.onnx", "-o", "m.onnx").error
    Path("m.om").write_bytes(Path("m.om").read_bytes()[:999])
    assert "m.om is truncated" in ge("run", "m.om").error


def test_an_npy_file_gets_one_array(ge):
    np.save("positive.npy", x := abs(X[0]))
    for command in ("run", "bench --seconds 0"):
        assert ge(f"{command} one.onnx -i positive.npy -o out.npy").status == 0
        assert_same(np.load("out.npy"), np.log(x))
        Path("out.npy").unlink()


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("run m.onnx -o out.npy", "the model has 2 outputs"),
        ("bench m.onnx -o out.NPY", "the model has 2 outputs"),
        ("run m.onnx -o out.csv", "an .npz or an .npy file"),
        ("bench m.onnx --trace out.html", "its name says .html"),
        ("compile m.onnx -o out.air", "its name says .air"),
        ("compile m.onnx --emit c -o out.c", "would be a folder"),
    ],
)
def test_a_name_that_promises_another_format_is_refused_first(ge, line, text, monkeypatch):
    monkeypatch.delattr("ge._build.road.run_pipeline")
    assert_refused(ge(line), "InputError", text)
    assert not list(Path().glob("out*"))


def test_timings_name_each_step(ge):
    assert all(word in ge("compile m.onnx --timings").out for word in ("fuse_stages", "total"))


def test_a_tilde_in_an_option(ge, monkeypatch):
    (home := Path("home").absolute()).mkdir()
    monkeypatch.setenv("HOME", str(home))
    for line in ("compile m.onnx --output=~/m.om", "compile m.onnx --emit=c --output=~/c"):
        assert ge(line).status == 0
    assert ge("bench ~/m.om --seconds=0 --output=~/y.npz --trace=~/t.json").status == 0
    assert {path.name for path in home.iterdir()} == {"m.om", "c", "y.npz", "t.json"}
    assert_refused(ge("run ~/m.om -o home/m.om"), "would replace")


def test_running_a_stored_model_imports_nothing_slow(ge):
    assert ge("compile m.onnx").status == 0
    line = [sys.executable, "-X", "importtime", "-m", "ge", "run", "m.om", "-o", "out.npz"]
    imported = subprocess.run(line, capture_output=True, text=True, check=True).stderr.split()
    assert "ge._build.loading" in imported and not {
        "ml_dtypes",
        "onnx",
        "ge._compiler.planning",
    } & {*imported}


def test_one_name_on_two_sizes_is_refused_once_it_is_stated(ge):
    assert ge("compile m.onnx -o labels.om").status == 0
    assert ge("compile m.onnx --shape x=batch,4 -o stated.om").status == 0
    graph_of(lambda x, ids: [x, ids], (["batch", 4], "f4"), (["batch"], "i8")).save_to_air("m.air")
    for name in ("m.onnx", "labels.om"):
        report = ge(f"run {name} --shape x=2,4 --shape ids=3 --json").json
        assert [each["shape"] for each in report["outputs"]] == [[2, 4], [3]]
    assert_refused(ge("run stated.om --shape x=2,4 --shape ids=3"), "ShapeError", "batch is 2")
    assert_refused(ge("run m.air --shape input_0=2,4 --shape input_1=3"), "batch is 2")


def test_any_file_name_gives_a_name_in_c(ge):
    Path("m.onnx").rename("3d net.onnx")
    assert "model_3d_net.h" in ge("compile --emit c --shape x=2x4", "3d net.onnx").out


def test_the_mean_of_the_largest_floats(ge):
    onnx.save(onnx_model("g (double[3] x) => (double[3] y) { y = Abs(x) }"), "wide.onnx")
    np.save("x.npy", np.full(3, sys.float_info.max))
    assert ge("run wide.onnx -i x.npy --json").json["outputs"][0]["mean"] > 1e308


def test_a_size_that_nothing_fixes_is_one(ge):
    result = ge("run m.onnx --json")
    assert [each["shape"] for each in result.json["inputs"]] == [[1, 4], [1]]
    assert result.error == "taking 1 for batch: --shape x=SIZES gives others\n"


def test_the_profile_sums_kernels_by_layer_the_slowest_first(ge):
    model = onnx_model("""g (float[1, 128, 28, 28] x) => (float[] y) {
        [wide] a = Conv<pads = [1, 1, 1, 1]>(x, w)
        [soft] y = Softmax<axis = 2>(a)
    }""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(random(128, 128, 3, 3), "w"))
    onnx.save(model, "net.onnx")
    assert ge("compile", "net.onnx", "-o", "net.om").status == 0
    for file in ("net.onnx", "net.om"):
        profile = ge("bench", file, "--seconds", "0", "--profile", "--json").json["profile"]
        layers = profile["layers"]
        assert len({layer["name"]: layer for layer in layers}["wide"]["kernels"]) > 1
        times = [layer["milliseconds"] for layer in layers]
        assert times == sorted(times, reverse=True)
        assert sum(times) == pytest.approx(sum(x["milliseconds"] for x in profile["kernels"]))
        assert sum(layer["share_of_time"] for layer in layers) == pytest.approx(1)


def test_bench_takes_the_options_of_compile(ge, compilations):
    arguments = "-i", "both.npz", "--seconds", "0"
    target = "x86-64" if platform.machine() == "x86_64" else "neon"
    assert ge("bench", "m.onnx", *arguments, "--target", target, "--open-sizes").status == 0
    assert (compilations[0].binary.target, compilations[0].binary.symbols) == (target, ("batch",))
    assert ge("compile", "m.onnx", "-o", "m.om").status == 0
    assert "compiled already" in ge("bench", "m.om", *arguments, "--no-winograd").error


def test_a_compiled_model_is_compared_with_the_peers_on_its_source(ge, monkeypatch):
    monkeypatch.setattr(peers, "installed_peers", lambda: ["onnxruntime"])
    arguments = "-i", "both.npz", "--seconds", "0", "--compare", "--json"
    for name in ("m.om", "other.om"):
        assert ge("compile", "m.onnx", "-o", name).status == 0
    for words in (["m.om"], ["other.om", "--source", "m.onnx"]):
        assert ge("bench", *words, *arguments).json["engines"]["onnxruntime"]["agrees"]
    assert "with --source" in ge("bench", "other.om", *arguments).error
    assert "no such file" in ge("bench", "m.om", "--source", "gone.onnx", *arguments).error


CLASSIFIER = """g (float[n, 2] x) => (string[n] label, seq(map(string, float)) chances) {
    label, scores = ai.onnx.ml.LinearClassifier<
        classlabels_strings = ["cat", "dog"], coefficients = [1.0, 0.0, 0.0, 1.0],
        intercepts = [0.0, 0.0]>(x)
    chances = ai.onnx.ml.ZipMap<classlabels_strings = ["cat", "dog"]>(scores)
}"""
CONTAINERS = """g (string[n] x, seq(float[n]) s, optional(float[2]) p, map(string, float) m)
    => (string[n] y, seq(float[n]) u, optional(float[2]) q, float[1, 2] row) {
    y = Identity(x) u = Identity(s) q = Identity(p)
    row = ai.onnx.ml.DictVectorizer<string_vocabulary = ["a", "b"]>(m)
}"""


@pytest.mark.parametrize(
    ("text", "port"),
    [(CLASSIFIER, "chances: sequence of maps of float32"), (CONTAINERS, "m: map of float32")],
    ids=["classifier", "containers"],
)
def test_every_command_takes_values_that_are_not_numbers(ge, text, port, cache, monkeypatch):
    monkeypatch.setattr(peers, "installed_peers", lambda: ["onnxruntime"])
    onnx.save(onnx_model(text), "v.onnx")
    assert "/" not in ge("compile v.onnx").out
    for file in ("v.onnx", "v.om"):
        assert port in ge("inspect", file).out and port in ge("run", file).out
        assert ge("bench --seconds 0 --compare --json", file).json["engines"]["onnxruntime"][
            "agrees"
        ]
    assert ge("explain v.onnx --seconds 0 -o page.html").status == 0
    assert ge("check v.onnx --json").json["comparison"]["agrees"]


def test_the_files_of_values_that_are_not_numbers(ge, cache):
    onnx.save(onnx_model(CONTAINERS), "v.onnx")
    parts = {"x": ["é", "b"], "s/0": X[0], "s/1": X[1, :2], "m/keys": ["b"], "m/values": [3.0]}
    np.savez("in.npz", **parts)
    outputs = ge("run v.onnx -i in.npz -o out.npz --json").json["outputs"]
    assert (outputs[0]["first"], outputs[1]["length"], outputs[2]["length"]) == (
        ["é", "b"],
        2,
        None,
    )
    with np.load("out.npz") as saved:
        assert list(saved) == ["y", "u/0", "u/1", "row"] and saved["row"].tolist() == [[0, 3]]
    rest = "--shape x=2 --shape m=2 --json"
    assert ge(f"run v.onnx -i s=x.npy {rest}").json["outputs"][1]["length"] == len(X)
    assert_refused(ge("run v.onnx -i m=x.npy"), '"m/keys" and "m/values"')
    onnx.save(onnx_model("g (seq(float[2]) s) => (seq(float[2]) u) { u = Identity(s) }"), "s.onnx")
    assert_refused(ge("run s.onnx -o out.npy"), '"u" is not a tensor')


def test_check_lists_all_that_is_refused(ge):
    text = """g (float[2, 3] x, bool c, seq(seq(float[2])) deep) => (float[] y) {
        [odd] a = local.Odd(x)
        [unknown_attribute] b = Relu<slope = 1>(a)
        [fine] d = Concat<axis = 1>(b, x)
        [odd_again] e = local.Odd(d)
        [layout] f = RNN<layout = 2, hidden_size = 1>(e, e, e)
        [sizes] h = MatMul(x, x)
        [unused] i = MatMul(x, x)
        [branch] j = If(c) <
            then_branch = t () => (float[] k) { [inner] k = local.Inner(x) },
            else_branch = u () => (float[] l) { [other] l = Tanh<fast = 1>(x) }>
        [types] m = BitwiseNot(x)
        [mode] n = Gelu<approximate = "odd">(e)
        y = Sum(f, h, j, m, n)
    }"""
    onnx.save(onnx_model(text), "odd.onnx")
    result = ge("check odd.onnx --json")
    names = [each["node"] for each in json.loads(result.out)["refused"]]
    refused = "deep inner layout mode odd odd_again other sizes types unknown_attribute"
    assert (result.status, " ".join(sorted(names))) == (1, refused)
    assert 'not supported\n  at "odd"\n  at "odd_again"' in ge("check odd.onnx").out
    assert "does not run: ShapeError" in ge("check m.onnx --shape x=2,5").out
    assert_refused(ge("check m.air"), "takes an ONNX file")


def wrong_operator(monkeypatch, name, function):
    converter = converters.Converter(function, inspect.signature(function))
    monkeypatch.setitem(converters.CONVERTERS, name, {1: converter})


def test_check_names_the_node_that_is_wrong_and_not_one_that_magnifies_rounding(ge, monkeypatch):
    text = """g (float[9] x) => (float[9] y) {
        noise = RandomNormalLike(x)
        [near] a = Abs(x)
        [magnifies] b = Greater(a, x)
        c = Where(b, noise, x)
        [wrong] y = Neg(c)
    }"""
    onnx.save(onnx_model(text), "c.onnx")
    assert "agrees with onnxruntime (4 tensors" in ge("check c.onnx").out

    def first(*more):
        result = ge("check c.onnx --json", *more)
        assert result.status == 1
        found = json.loads(result.out)["comparison"]["first"]
        return found["node"], found["cause"]

    def near(x):
        return es.Abs(x) * 1.00001

    def wrong(x):
        return x * -1.01

    wrong_operator(monkeypatch, "Abs", near)
    assert first() == ("magnifies", "rounding")
    assert first("--tolerance", "1e-6") == ("near", "node")
    wrong_operator(monkeypatch, "Neg", wrong)
    assert first() == ("wrong", "node")
    assert 'first at Neg "wrong", whose output "y" differs by' in ge("check c.onnx").out


def test_a_mask_excuses_no_error_and_nan_equals_nan():
    ours = np.float32([-1e30, np.nan, 0.5])
    assert gaps.gap_between(ours, ours.copy(), 0).agrees
    assert not gaps.gap_between(ours, ours + np.float32(0.01), 1e-3).agrees
    assert gaps.gap_between(np.float32([1e-8]), np.float32([-1e-8]), 1e-3).agrees
    assert "at [1] we give nan" in gaps.gap_between(ours, np.nan_to_num(ours), 1).detail


def test_quantize_keeps_the_layer_that_hurts(ge):
    """One huge weight in each column leaves no steps for the others, and its input is zero."""
    source = onnx_model("""layers (float[n, 64] x) => (float[n, 64] y) {
        [first] a = MatMul(x, u)
        [second] b = MatMul(a, v)
        [third] y = MatMul(b, w)
    }""")
    u, v, w = (random(64, 64, seed=seed) for seed in range(3))
    u[:, 0], v[0] = 0, 1000
    source.graph.initializer.extend(map(onnx.numpy_helper.from_array, (u, v, w), "uvw"))
    onnx.save(source, "layers.onnx")
    np.savez("sample.npz", x=(x := random(9, 64)))
    command = "quantize layers.onnx --sample sample.npz"
    assert ge(f"{command} --json").json["error"] > 0.5
    report = ge(f"{command} --json --max-error 0.03").json
    assert (report["kept"], report["layers"]) == (["second"], 3) and report["error"] <= 0.03
    assert ge("run layers_int8.om -i sample.npz -o y.npy").status == 0
    gap = np.linalg.norm(np.load("y.npy") - x @ u @ v @ w) / np.linalg.norm(x @ u @ v @ w)
    assert gap == pytest.approx(report["error"], 0.01)
    assert_refused(ge(f"{command} --max-error 0"), "no layer can be int8")
    np.savez("blank.npz", x=x * np.nan)
    assert_refused(ge(f"{command} --sample blank.npz"), "gives NaN for blank.npz")
    assert "int8 * int4" in ge("explain layers.onnx --precision int4").out


def test_quantize_finds_the_layer_that_hurts_within_a_branch(ge):
    source = onnx_model("""layers (float[n, 64] x, bool is_deep) => (float[n, 64] y) {
        [first] a = MatMul(x, u)
        y = If(is_deep)<
            then_branch = deep () => (float[n, 64] b) { [second] b = MatMul(a, v) },
            else_branch = shallow () => (float[n, 64] c) { c = Identity(a) }>
    }""")
    u, v = (random(64, 64, seed=seed) for seed in range(2))
    u[:, 0], v[0] = 0, 1000
    source.graph.initializer.append(onnx.numpy_helper.from_array(u, "u"))
    source.graph.node[1].attribute[0].g.initializer.append(onnx.numpy_helper.from_array(v, "v"))
    onnx.save(source, "layers.onnx")
    np.savez("sample.npz", x=random(9, 64), is_deep=True)
    report = ge("quantize layers.onnx --sample sample.npz --json --max-error 0.03").json
    assert (report["kept"], report["layers"]) == (["second"], 2) and report["error"] <= 0.03
