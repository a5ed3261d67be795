"""Every way to compile runs the passes that are on, once."""

import json
import re
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from pass_samples import floats, graph_pass, node_of, register, rule, types, verified
from support import assert_same, graph_in, onnx_model, random
from typer.testing import CliRunner

import ge
from ge import _api as api
from ge import offline_compile, passes, pyatc
from ge._base import discovery
from ge._build.inputs import describe_inputs
from ge._compat.building import Settings
from ge._tools.cli.main import app
from ge.building import OptionWarning
from ge.error import GeError, InputError
from ge.es.all import AssignAdd, Conv2D, Exp, Neg
from ge.ge_global import GeApi
from ge.generator import GeGenerator
from ge.graph import Format
from ge.session import Session

ROOT, X = Path(__file__).parents[2], random(2, 3)
PLUGIN = """
from ge import passes

@passes.register_decompose_pass(name="{}", stage="AfterInferShape", op_types=["Neg"])
class Double(passes.DecomposePass):
    def replacement(self, inputs):
        return -inputs[0] * 2

if __name__ == "__main__":
    raise SystemExit("the main guard fired")
"""


@pytest.fixture
def doubling():
    """It changes results each time that it runs, so a test can count the times."""
    register(rule(lambda x: Neg(x[0]), lambda x: Neg(x[0]) * 2), "Double")


def atc(*flags):
    floats(Neg).save_to_air("neg.air")
    return pyatc.main(["--model=neg.air", "--framework=1", "--output=neg", *flags])


def names():
    return [each.pass_name for each in passes.get_registered_passes()]


def test_compile_runs_them_before_the_cache_is_asked(cache, tmp_path):
    assert_same(ge.compile(floats(Neg))(X), -X)
    register(rule(lambda x: Neg(x[0]), lambda x: Neg(x[0]) * 2))
    for _ in range(2):
        assert_same(ge.compile(floats(Neg))(X), -2 * X)
    assert len(list(cache.glob("*.om"))) == 2 and list(tmp_path.iterdir()) == [cache]


def test_a_gpu_gets_the_rewritten_graph(doubling, monkeypatch):
    def opened(offline, *_):
        return SimpleNamespace(weight_bytes=0, graph=graph_in(offline))

    ge.compile(floats(Neg)).save("neg.om")
    for module in ("ge._api", "ge._build.loading"):
        monkeypatch.setattr(f"{module}.open_model", opened)
    assert types(ge.compile(floats(Neg), device="cuda").graph) == ["Neg", "Mul"]
    assert types(ge.load("neg.om", device="cuda").graph) == ["Neg", "Mul"]


def test_a_session_shows_them_the_fed_shapes_and_its_options(doubling):
    seen = []

    def note(graph, context):
        values = map(context.get_option_value, ("ge.graphRunMode", "ge.oo.level"))
        seen.append((node_of(graph, "Neg").get_output_desc(0).shape, *values))

    register(graph_pass(note), "Note")
    GeApi.ge_initialize({"ge.graphRunMode": "1"})
    try:
        session = Session({"oo_level": "O3"})
        session.add_graph(0, floats(Neg, shape=None))
        session.add_graph(1, floats(Neg), {"ge.optimizationSwitch": "Double:off;Note:off"})
        for x in (X, X, X[0]):
            assert_same(session.run_graph(0, [x])[0].numpy(), -2 * x)
        assert_same(session.run_graph(1, [X])[0].numpy(), -X)
    finally:
        GeApi.ge_finalize()
    assert seen == [([2, 3], "1", "O3"), ([3], "1", "O3")]


def test_build_model_keeps_forced_precision(doubling):
    model = offline_compile.build_model(floats(Neg), {"precision_mode": "force_fp16"})
    offline_compile.save_model("neg", model)
    assert_same(ge.load("neg.om")(X), -2 * X.astype("f2").astype("f4"), 0)
    assert not Path("fusion_result.json").exists()


def test_a_stored_graph_is_not_rewritten_again(doubling):
    def accumulate(x):
        return AssignAdd(x.get_owner_builder().create_variable(0, "sum").set_shape([2, 3]), Neg(x))

    ge.compile(floats(accumulate)).save("variable.om")
    ge.compile(floats(Neg, shape=None)).save("deferred.om")
    target = "x86-64" if Settings().options.target.name == "neon" else "neon"
    offline_compile.save_model(
        "foreign", offline_compile.build_model(floats(Neg), {"target": target})
    )
    for name in ("variable", "deferred"):
        assert_same(ge.load(f"{name}.om")(X), -2 * X)
    with pytest.warns(UserWarning, match="compiled again"):
        assert_same(ge.load("foreign.om")(X), -2 * X)


def test_atc_writes_the_counts(doubling):
    register(rule(lambda x: Neg(Exp(x[0])), print), "Other")
    assert atc("--export_compile_stat=0") == 0 and not Path("fusion_result.json").exists()
    assert atc() == 0
    assert_same(ge.load("neg.om")(X), -2 * X)
    (build,) = json.loads(Path("fusion_result.json").read_bytes()).values()
    assert build["graph_fusion"]["Double"] == {"match_times": "1", "effect_times": "1"}
    assert "stands where the pattern has Exp" in build["graph_fusion"]["Other"]["misses"][0]


def test_atc_without_passes_writes_only_the_model(tmp_path):
    assert atc() == 0 and {path.name for path in tmp_path.iterdir()} == {"neg.air", "neg.om"}


def test_atc_names_a_failing_pass(capsys):
    register(graph_pass(lambda *_: False), "Failing")
    assert atc() == 1 and 'E19999: pass "Failing" failed' in capsys.readouterr().err
    assert atc("--optimization_switch=Failing:off") == 0


def test_the_counts_of_every_build_that_asks(doubling):
    ge.compile(floats(Neg), options={"export_compile_stat": True})
    offline_compile.build_model(floats(Exp), {"ge.exportCompileStat": "2"})
    builds = json.loads(Path("fusion_result.json").read_bytes()).values()
    assert [each["graph_fusion"]["Double"]["effect_times"] for each in builds] == ["1", "0"]


@pytest.mark.parametrize("emit", ["om", "c"])
def test_the_ge_command(emit):
    floats(Neg).save_to_air("neg.air")
    command = ["compile", "neg.air", "--emit", emit]
    register(rule(lambda x: Neg(x[0]), lambda x: x[0] > 0))
    assert CliRunner().invoke(app, command).exit_code == 0
    assert "bool" in (Path("neg.h").read_text() if emit == "c" else str(ge.load("neg.om"))).lower()


def test_the_generator_describes_the_rewritten_graph(doubling):
    graph = GeGenerator().generate_infershape_graph(floats(Neg))
    assert node_of(graph, "Mul").get_output_desc(0).shape == [2, 3]


def test_dumps_show_the_graph_before_and_after(doubling, monkeypatch, tmp_path):
    for name, value in {"GE_GRAPH": "1", "GRAPH_FORMAT": "readable"}.items():
        monkeypatch.setenv(f"DUMP_{name}", value)
    ge.compile(floats(Neg))
    assert ["Mul" in x.read_text() for x in sorted(tmp_path.rglob("*.txt"))] == [False, True, True]


def test_without_passes_nothing_is_copied_or_imported():
    graph = floats(Neg)
    assert api.apply_passes(graph, [], Settings().options) is graph
    graph.save_to_air("neg.air")
    slow = {"ge.passes", "ge.es", "importlib.metadata"}
    code = f"import sys, ge; ge.compile('neg.air'); print({slow} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


# Switches


def switch_file(switches):
    return json.dumps({"Switch": {"GraphFusion": switches, "UBFusion": {"ALL": "on"}}}, indent=2)


def passes_that_run(**options):
    ran = []
    passes.clear_registered_passes()
    for name in "ABC":
        register(graph_pass(lambda _, context: ran.append(context.get_pass_name())), name)
    graph = floats(Neg)
    api.apply_passes(graph, describe_inputs(graph, {}), Settings.parse(options).options)
    return "".join(ran)


@pytest.mark.parametrize(
    ("option", "file", "wanted"),
    [
        ("", {}, "ABC"),
        (" A : OFF ; B:on; ", {}, "BC"),
        ("", {"ALL": "off", "B": "on"}, "B"),
        ("A:on;B:off", {"A": "off", "B": "on", "ALL": "off"}, "A"),
        ("ALL:off;C:on", {"A": "on"}, "C"),
    ],
)
def test_the_priority_of_switches(option, file, wanted):
    Path("switches.cfg").write_text(switch_file(file))
    assert passes_that_run(optimization_switch=option, fusion_switch_file="switches.cfg") == wanted


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(encoding):
    Path("switches.cfg").write_text(switch_file({"B": "off"}), encoding, newline="\r\n")
    assert passes_that_run(**{"ge.fusionSwitchFile": "switches.cfg"}) == "AC"


def test_the_switches_of_compile(doubling):
    (file := Path("switches.cfg")).write_text(switch_file({"Double": "off"}))
    assert_same(ge.compile(floats(Neg), options={"fusion_switch_file": file})(X), -X)
    with pytest.warns(OptionWarning, match=r'no registered pass.*Duble \(is it "Double"\?\)'):
        assert_same(
            ge.compile(floats(Neg), options={"optimization_switch": "Duble:off"})(X), -2 * X
        )
    with pytest.raises(
        InputError, match='optimization_switch="Double": "Double" is not one switch'
    ):
        ge.compile(floats(Neg), options={"optimization_switch": "Double"})
    for key in ("optimization_switch", "export_compile_stat"):
        with pytest.raises(TypeError, match=f"{key} must be a"):
            ge.compile(floats(Neg), options={key: ["Double"]})


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("A", "is not one switch"),
        ("A:on,B:off", "is not one switch"),
        ("A:on, B:off", "is not one switch"),
        ("A:maybe", 'pass "A" must be "on" or "off", not "maybe"'),
        ("A:on;A:off", "given twice"),
    ],
)
def test_bad_switches(text, problem):
    with pytest.raises(InputError, match=f"E10001: ge.optimizationSwitch=.*{problem}"):
        Settings.parse({"ge.optimizationSwitch": text})


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (None, "cannot read the file"),
        (b"A:off;B:off", "line 1 .*or write JSON"),
        (b'{"Switch": {\n"GraphFusion": {},}}', "not JSON: .*line 2"),
        (b'{"Switch": "\xe9"}', 'no object "Switch"'),
        (b"[]", 'no object "Switch"'),
        (b'{"Switch": {"A": "off"}}', 'holds "A" where an object GraphFusion'),
        (b'{"Switch": {"GraphFusion": {"A": false}}}', 'must be "on" or "off", not false'),
        (b'{"Switch": {"GraphFusion": {"A": "on", "A": "off"}}}', "given twice"),
    ],
)
def test_bad_switch_files(content, problem):
    if content is not None:
        Path("bad.cfg").write_bytes(content)
    with pytest.raises(InputError, match=f'E10001: fusion_switch_file="bad.cfg": .*{problem}'):
        Settings.parse({"fusion_switch_file": "bad.cfg"})


# Discovery


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_the_path_is_scanned_in_name_order_and_once(tmp_path, monkeypatch):
    folder = tmp_path / "plugins"
    write(folder / "c.py", "from _shared import NAME\n" + PLUGIN.format("C"))
    write(folder / "_shared.py", "NAME = 1")
    write(folder / "_skipped.py", "1 / 0")
    write(folder / "notes.txt", "")
    write(folder / "deeper/d.py", "1 / 0")
    write(folder / "b_package/__init__.py", "from . import inner")
    write(folder / "b_package/inner.py", PLUGIN.format("B"))
    (tmp_path / "link.py").symlink_to(write(folder / "a.py", PLUGIN.format("A")))
    monkeypatch.setenv("ASCEND_GE_PY_PASS_PATH", f"{folder}::link.py: {folder}/ :")
    before, modules = list(sys.path), passes.bootstrap.load_pass_plugins()
    assert re.fullmatch(
        r"_ge_py_pass_a_\w+ b_package _ge_py_pass_c_\w+", " ".join(x.__name__ for x in modules)
    )
    assert passes.bootstrap.load_pass_plugins() == modules and sys.path == before
    assert_same(ge.compile(floats(Neg))(X), -8 * X)
    assert names() == ["A", "B", "C"]


@pytest.mark.parametrize(("first", "second"), ["ab", "ba"])
def test_a_plug_in_that_a_neighbour_imports_runs_once(first, second, tmp_path, monkeypatch):
    write(tmp_path / f"plug_{first}.py", f"import plug_{second}")
    write(tmp_path / f"plug_{second}.py", PLUGIN.format("Once"))
    monkeypatch.setenv("ASCEND_GE_PY_PASS_PATH", str(tmp_path))
    assert len(passes.bootstrap.load_pass_plugins()) == 2 and names() == ["Once"]


@pytest.mark.parametrize(
    ("name", "error"), [("absent.py", FileNotFoundError), ("a.so", ValueError)]
)
def test_a_bad_path(name, error, monkeypatch):
    Path("a.so").touch()
    monkeypatch.setenv("ASCEND_GE_PY_PASS_PATH", name)
    with pytest.raises(error, match=f'ASCEND_GE_PY_PASS_PATH lists "{name}"'):
        passes.bootstrap.load_pass_plugins()
    with pytest.raises(InputError, match=name):
        ge.compile(floats(Neg))


def test_a_broken_plug_in_fails_until_it_is_mended(tmp_path, monkeypatch):
    path = write(tmp_path / "broken.py", PLUGIN.format("Double") + "1 / 0")
    monkeypatch.setenv("ASCEND_GE_PY_PASS_PATH", str(path))
    for _ in range(2):
        with pytest.raises(GeError, match=r"cannot load .*broken\.py.*ZeroDivisionError"):
            ge.compile(floats(Neg))
    path.write_text(PLUGIN.format("Double"))
    assert_same(ge.compile(floats(Neg))(X), -2 * X)


def install(folder, target):
    write(folder / "sample-1.dist-info/METADATA", "Name: sample\nVersion: 1\n")
    write(folder / "sample-1.dist-info/entry_points.txt", f"[ge.passes]\nmine = {target}\n")


def test_a_process_finds_entry_points_and_the_path_by_itself(tmp_path, monkeypatch):
    install(tmp_path, "installed_passes")
    write(tmp_path / "installed_passes.py", PLUGIN.format("Installed"))
    path = write(tmp_path / "listed/more.py", PLUGIN.format("Listed"))
    floats(Neg, shape=[]).save_to_air("neg.air")
    code = (
        "import os, ge; print(ge.compile('neg.air')(1.0));"
        f"os.environ['ASCEND_GE_PY_PASS_PATH'] = {str(path)!r}; print(ge.compile('neg.air')(1.0))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == [
        "-2.0",
        "-4.0",
    ]


def test_an_entry_point_may_be_a_function_and_a_broken_one_is_named(tmp_path, monkeypatch):
    install(tmp_path, "late_passes:register")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(discovery, "_groups", set())
    with pytest.raises(GeError, match='entry point "mine = late_passes:register" of'):
        ge.compile(floats(Neg))
    write(
        tmp_path / "late_passes.py",
        f"def register(): exec({PLUGIN.format('Late')!r}, dict(globals()))",
    )
    monkeypatch.syspath_prepend(tmp_path)  # which makes the import system look again
    passes.bootstrap.load_pass_plugins()
    assert names() == ["Late"]


# What users are shown


@pytest.mark.parametrize("name", ["gemm_pass", "grouped_convolution_pass"])
def test_the_examples_check_themselves(name, capsys):
    runpy.run_path(str(ROOT / f"examples/{name}.py"), run_name="__main__")
    assert "the results are the same" in capsys.readouterr().out


def test_the_examples_as_plug_ins_on_an_onnx_model(monkeypatch):
    paths = (ROOT / f"examples/{name}_pass.py" for name in ("gemm", "grouped_convolution"))
    monkeypatch.setenv("ASCEND_GE_PY_PASS_PATH", ":".join(map(str, paths)))
    model = onnx_model("""
        net (float[n, 2, 3] x, float[6, 5] m, float[5] b) => (float[n, 5] y) {
            f = Flatten(x)
            p = MatMul(f, m)
            y = Add(b, p)
        }""")
    assert "GEMM" in types(verified("MatMulAddToGemm", model))
    assert names() == ["MatMulAddToGemm", "SplitGroupedConvolution"]


def test_the_decomposition_with_channels_last_and_a_labelled_filter():
    example = runpy.run_path(str(ROOT / "examples/grouped_convolution_pass.py"))

    def convolve(x, filter):
        filter.set_format(Format.FORMAT_NCHW)
        return Conv2D(x, filter, None, None, strides=[1, 2, 2, 1], pads=[0] * 4, groups=2)

    graph = floats(convolve, 2)
    inputs = [random(1, 5, 5, 4), random(6, 2, 3, 3)]
    for node, array in zip(graph.input_nodes(), inputs, strict=True):
        node.outputs[0].description.set_shape(array.shape)
    assert types(verified(example["SplitGroupedConvolution"], graph)).count("Conv2D") == 2
