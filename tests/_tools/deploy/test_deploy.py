"""Models that run from a C program, built with a real compiler and its sanitizers."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import assert_same, graph_of, onnx_model, random
from toolchain import LANGUAGES, STRICT, build, run

import ge
from ge._base.native import RUNTIME_HEADER
from ge._build.inputs import describe_inputs
from ge._compiler.options import Options
from ge._runtime import context
from ge._tools.deploy import emit_c
from ge.error import InputError, UnsupportedError
from ge.es import GraphBuilder
from ge.es import all as es
from ge.frontends import read_graph

WEIGHT = random(200, 300)


class Program:
    def __init__(self, folder, graph=None, language="c"):
        self.folder = folder
        if graph:
            emit_c(graph, describe_inputs(graph, {}), Options(), folder, "net")
        sources = ["-x", language, Path(__file__).with_name("driver.c"), "-x", "none", "net.o"]
        command = [*LANGUAGES[language], *STRICT, "-I.", *sources, "-pthread", "-o", "driver"]
        subprocess.run(command, cwd=folder, check=True)

    def start(self, *arrays, runs=1, weights="net.weights"):
        words = ["./driver", weights, 2, runs]
        for number, array in enumerate(arrays):
            array.tofile(self.folder / f"input{number}")
            words += [array.ndim, *array.shape, f"input{number}"]
        return subprocess.run([*map(str, words)], cwd=self.folder, capture_output=True, text=True)

    def run(self, *arrays, runs=1):
        finished = self.start(*arrays, runs=runs)
        assert (finished.returncode, finished.stderr) == (0, "")
        lines = (line.split() for line in finished.stdout.splitlines())
        return [
            np.fromfile(self.folder / str(number), dtype).reshape([*map(int, shape)])
            for number, (*shape, dtype) in enumerate(lines)
        ]


def network(x, rows):
    scores = es.SoftmaxV2(x @ WEIGHT)
    return [scores, es.NonZero(scores[rows] > 0.5), es.ReduceSum(x * rows[:, None], [0, 1])]


@pytest.mark.parametrize("language", LANGUAGES)
def test_symbolic_sizes_give_pythons_bits(tmp_path, language):
    graph = graph_of(network, (["n", 200], "f4"), (["n"], "i8"))
    program, model = Program(tmp_path, graph, language), ge.compile(graph)
    for n in (0, 1, 333):
        inputs = random(n, 200), np.arange(n)[::-1].copy()
        assert_same(program.run(*inputs, runs=3), model.run(inputs), 0)


def test_errors_name_their_cause_and_names_stay_text(tmp_path):
    builder, name = GraphBuilder(), 'x"*/ %s ??/ {} \\ 输入'
    x = builder.create_input(0, name=name, shape=["n", 4])
    rows = builder.create_input(1, name="rows", shape=["n"], data_type=np.int64)
    program = Program(tmp_path, builder.build_and_reset([x[rows]]))
    x, rows = random(2, 4), np.array([0, 1])
    (tmp_path / "other").write_bytes((tmp_path / "net.weights").read_bytes()[::-1])
    failures = {
        f'input "{name}" has rank 1 where 2': program.start(x[0], rows),
        "has size 3 on axis 1 where 4": program.start(x[:, :3], rows),
        "has size 1 on axis 0 where n = 2": program.start(x, rows[:1]),
        "index 7 is out of range for size 2": program.start(x, rows + 6 * rows),
        "cannot read absent": program.start(x, rows, weights="absent"),
        "other is not the weights file": program.start(x, rows, weights="other"),
    }
    for cause, finished in failures.items():
        assert finished.returncode == 1 and cause in finished.stderr


def product(weight=WEIGHT):
    return graph_of(lambda x: x @ weight, (["n", len(weight)], "f4"))


def test_damaged_weights_are_refused(tmp_path):
    program, x = Program(tmp_path, product(random(400, 300))), random(1, 400)
    whole = (tmp_path / "net.weights").read_bytes()
    signs = np.frombuffer(whole, np.uint64).copy()
    signs[[100, 102]] ^= np.uint64(2**63)  # a plain sum of words would miss it
    damaged = [
        whole[:4096] + bytes(4096) + whole[8192:],
        whole[:-1] + bytes([whole[-1] ^ 1]),
        whole[:64] + whole[128:192] + whole[64:128] + whole[192:],
        whole + b"?",
        signs.tobytes(),
    ]
    for data, cause in [*((each, "is damaged") for each in damaged), (whole[:-8], "is truncated")]:
        (tmp_path / "bad").write_bytes(data)
        finished = program.start(x, weights="bad")
        assert finished.returncode == 1 and f"bad {cause}" in finished.stderr


def test_files_of_two_builds_do_not_mix(tmp_path, capfd):
    other = product(random(200, 299))
    emit_c(other, describe_inputs(other, {}), Options(), tmp_path / "other", "net")
    finished = Program(tmp_path, product()).start(random(1, 200), weights="other/net.weights")
    assert finished.returncode == 1 and "is not the weights file" in finished.stderr
    (tmp_path / "other/net.o").replace(tmp_path / "net.o")
    with pytest.raises(subprocess.CalledProcessError):
        Program(tmp_path)
    assert "undefined" in capfd.readouterr().err


SHARING = r"""
#include "net.h"
#define EXPECT(condition) if (!(condition)) return printf("line %d\n", __LINE__)
static float x[200] = {1};
int main(void) {
    ge_model first, second, third;
    ge_tensor input = {x, 2, {1, 200}}, output;
    EXPECT(!ge_open(&first, &net_program, "net.weights", 0));
    EXPECT(!ge_open(&second, &net_program, "net.weights", 0) && first.weights == second.weights);
    fclose(fopen("net.weights", "w"));
    EXPECT(ge_open(&third, &net_program, "net.weights", 0));
    ge_close(&first);
    EXPECT(!ge_run(&second, &input, &output));
    printf("%.9g", ((const float *)output.data)[299]);
    ge_close(&second);
    EXPECT(!ge_open_weights_1);
    return 0;
}
"""


def test_open_models_share_one_copy_that_outlives_the_file(tmp_path):
    emit_c(graph := product(), describe_inputs(graph, {}), Options(), tmp_path, "net")
    program = build(SHARING, "c", tmp_path, tmp_path, "net.o")
    assert np.float32(run(program, folder=tmp_path).stdout) == WEIGHT[0, 299]


def test_variables_live_from_run_to_run(tmp_path):
    def function(x):
        total = x.get_owner_builder().create_variable(0, "total")
        total.set_shape([5])
        return es.AssignAdd(total, x)

    x = np.arange(5, dtype=np.float32)
    assert_same(Program(tmp_path, graph_of(function, x)).run(x, runs=4), 4 * x)


def test_the_command(tmp_path):
    onnx.save(
        onnx_model("g (float[n,m] x) => (float[n,m] y) { y = Abs(x) }"), tmp_path / "net.onnx"
    )
    command = [sys.executable, "-m", "ge", "compile", "net.onnx", "--emit", "c", "-o", "out"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert_same(Program(tmp_path / "out").run(WEIGHT), abs(WEIGHT))


def test_what_needs_a_compiler_is_refused(tmp_path):
    graph = graph_of(es.ReduceSum, WEIGHT, np.array([0]))
    with pytest.raises(UnsupportedError, match="cannot compile at its first run"):
        emit_c(graph, describe_inputs(graph, {}), Options(), tmp_path, "net")
    with pytest.raises(InputError, match="cannot name a model"):
        emit_c(graph, describe_inputs(graph, {}), Options(), tmp_path, "../net")
    assert not any(tmp_path.iterdir())


def test_the_header_agrees_with_the_code_generator():
    text = RUNTIME_HEADER.read_text()
    words = re.findall(r"GE_(WORD|POOL|WORKER)_(\w+) = (\d+)", text)
    assert len(words) > 10 and f"#define GE_INTERFACE {context.INTERFACE}\n" in text
    for kind, name, number in words:
        assert getattr(context, kind.title())[name] == int(number)


CARRYING = """
carrying (float[2, old] past, float[2, n] x, float[1] sum, int64[1] at)
    => (float[2, all] next_past, float[2, 1] y, float[1] next_sum) {
    next_past = Concat<axis = 1>(past, x)
    y = Gather<axis = 1>(next_past, at)
    more = ReduceSum<keepdims = 0>(x)
    next_sum = Add(sum, more)
}"""


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_state(tmp_path, language):
    onnx.save(onnx_model(CARRYING), tmp_path / "net.onnx")
    words = "compile", "net.onnx", "--emit", "c", "--carry", "next_*=*"
    run(sys.executable, "-m", "ge", *words, folder=tmp_path)
    sources = ["-x", language, Path(__file__).with_name("state.c"), "-x", "none", "net.o"]
    run(*LANGUAGES[language], *STRICT, "-I.", *sources, "-pthread", "-o", "main", folder=tmp_path)
    run("./main", folder=tmp_path)


CUTTING = """#include "net.h"
int main(void) {
    const float x[2][3] = {{1, 2, 3}, {4, 5, 6}};
    const ge_tensor input = {x, 2, {2, 3}};
    ge_tensor y;
    ge_model model;
    if (ge_open(&model, &net_program, "net.weights", 1) || ge_run(&model, &input, &y)) return 1;
    if (!ge_truncate(&model, 4) || ge_truncate(&model, 1) || ge_run(&model, &input, &y)) return 2;
    for (int n = 0; n < 2 * y.shape[1]; n++) printf("%g ", ((const float *)y.data)[n]);
    ge_close(&model);
    return 0;
}"""


def test_a_state_is_cut_back(tmp_path):
    text = """g (float[2, n] x, float[2, old] past) => (float[2, all] y, float[2, all] present) {
        present = Concat<axis = 1>(past, x)  y = Identity(present) }"""
    graph = read_graph(onnx_model(text), {})
    options = Options(carry=(("present", "past"),))
    emit_c(graph, describe_inputs(graph, {}), options, tmp_path, "net")
    (tmp_path / "main.c").write_text(CUTTING)
    run(*LANGUAGES["c"], *STRICT, "main.c", "net.o", "-pthread", "-o", "main", folder=tmp_path)
    assert subprocess.check_output("./main", cwd=tmp_path, text=True) == "1 1 2 3 4 4 5 6 "
