"""`gen_esb`, and history registries."""

import inspect
import json
import runpy
import sys
from pathlib import Path

import pytest
from toolchain import COMMANDS, run

import ge
from ge._tools.esgen.changes import incompatibilities
from ge._tools.esgen.command import main
from ge._tools.esgen.sources import collect
from ge.error import UnsupportedError
from ge.es import GraphBuilder
from ge.graph.prototype import Prototype, Slot

FIRST = ".INPUT(x, TensorType({DT_FLOAT, DT_INT8})).OUTPUT(y, T).ATTR(e, Float, 1e-7f)"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def gen_esb(clauses, *flags, name="A"):
    Path("ops.h").write_text(f"REG_OP({name}){clauses}.OP_END_FACTORY_REG({name})")
    main(["--proto=ops.h", *flags])


def extract(clauses, version, day, *flags):
    release = [f"--release_version={version}", f"--release_date={day}"]
    gen_esb(clauses, "--es_mode=extract_history", "--output_dir=history", *release, *flags)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_files_have_the_names_of_ge():
    Path("more.h").write_text(
        "REG_OP(Data).OP_END_FACTORY_REG(Data) REG_OP(Out).OP_END_FACTORY_REG(Out)"
        "REG_OP(Raw).ATTR(b, Bytes, {}).OP_END_FACTORY_REG(Raw)"
        "REG_OP(Full).ATTR(t, Tensor, Tensor(desc)).OP_END_FACTORY_REG(Full)"
    )
    flags = ["--proto=more.h", "--module_name=nn", "--h_guard_prefix=MY", "--exclude_ops=Out, B"]
    gen_esb(FIRST, *flags, "--output_dir=new/out")
    files = contents("new/out")
    assert " ".join(sorted(files)) == (
        "es_A.cpp es_A.h es_A.py es_A_c.h es_log.h es_nn_ops.h es_nn_ops.py es_nn_ops_c.h"
    )
    assert b"#ifndef MY_" in files["es_A.h"] and b"float e = 1e-07f" in files["es_A.h"]
    for name in ("es_nn_ops.h", "es_nn_ops_c.h", "es_nn_ops.py"):
        assert all(b"No function for " + op in files[name] for op in (b"Data", b"Raw", b"Full"))
    function = runpy.run_path("new/out/es_nn_ops.py")["A"]
    assert inspect.signature(function).parameters["e"].default == 1e-7


def test_output_is_the_same_in_every_process(tmp_path):
    for seed in "12":
        flags = [f"--output_dir={seed}", f"--wheel_dir={seed}"]
        run(COMMANDS / "gen_esb", *flags, folder=tmp_path, PYTHONHASHSEED=seed)
    assert contents("1") == contents("2") and len(contents("1")) > 1000
    run(sys.executable, "es_all_ops.py", folder=tmp_path / "1")


def test_the_built_in_prototypes_survive_a_registry():
    main(["--es_mode=extract_history", "--release_version=1.0", "--branch_name=main"])
    read = collect([Path("registry/1.0/operators.json")])
    assert [
        x for pair in zip(collect([]), read, strict=True) for x in incompatibilities(*pair)
    ] == []
    main(["--check", "--history_registry=."])


def test_a_registry_has_the_format_of_ge():
    extract(FIRST, "9.1", "2026-05-01")
    extract(
        FIRST + ".DYNAMIC_GRAPH(g).ATTR(t, Type, DT_INT8)", "9.0", "2026-01-01", "--branch_name=b"
    )
    index, metadata, operators = (
        json.loads(Path("history", name).read_text())
        for name in ("index.json", "registry/9.0/metadata.json", "registry/9.0/operators.json")
    )
    assert index["version"] == "1.0.0"
    assert index["releases"][0] == {"release_version": "9.0", "release_date": "2026-01-01"}
    assert metadata == {"release_version": "9.0", "branch_name": "b"}
    (entry,) = operators["operators"]
    assert entry["outputs"] == [{"name": "y", "type": "OUTPUT", "dtype": "T"}]
    assert entry["subgraphs"] == [{"name": "g", "type": "DYNAMIC"}]
    assert [x["default_value"] for x in entry["attrs"]] == ["1e-07", '"DT_INT8"']
    with pytest.raises(SystemExit, match="already archived"):
        extract(FIRST, "9.1", "2026-06-01")
    flags = ["--es_mode=extract_history", "--release_version=10", "--history_registry=history"]
    gen_esb(FIRST, *flags, "--output_dir=merged")
    assert sorted(x.name for x in Path("merged/registry").iterdir()) == ["10", "9.0", "9.1"]


def test_only_a_year_of_history_counts():
    second = FIRST + ".OPTIONAL_INPUT(a, T)"
    extract(FIRST, "1", "2020-01-01")
    extract(second, "2", "2020-12-31")
    extract(second, "3", "2021-01-01")
    for version, overloads in (("2", 2), ("3", 1), ("", 1)):
        gen_esb(second, "--history_registry=history", f"--release_version={version}")
        assert Path("es_A.h").read_text().count("inline ") == overloads


@pytest.mark.parametrize(
    ("clauses", "problem"),
    [
        (FIRST + ".OPTIONAL_INPUT(a, T).ATTR(k, Int, 0)", None),
        (FIRST.replace("{DT_FLOAT, DT_INT8}", "NumberType").replace("1e-7f", "0.0000001"), None),
        (FIRST.replace(", DT_INT8", ""), "x no longer takes DT_INT8"),
        (FIRST.replace("1e-7f", "1e-12f"), r"default 1e-07\) has become e \(Float, default 1e-12"),
        (FIRST + ".INPUT(a, T)", "input a is new, and not optional"),
        (FIRST + ".OUTPUT(z, T)", "output z is new"),
        (FIRST + ".REQUIRED_ATTR(k, Int)", r"has become k \(Int, required"),
        (".OPTIONAL_INPUT(a, T)" + FIRST, r"input x \(required\) has become a"),
        (FIRST.partition(".ATTR")[0], "attribute e is gone"),
    ],
)
def test_check(clauses, problem):
    extract(FIRST, "1", "2020-01-01")
    if problem:
        with pytest.raises(SystemExit, match=f"A, since 1: .*{problem}"):
            gen_esb(clauses, "--check", "--history_registry=history")
    else:
        gen_esb(clauses, "--check", "--history_registry=history")
    with pytest.raises(SystemExit, match="A, since 1: it is gone"):
        gen_esb(clauses, "--check", "--history_registry=history", name="B")
    assert not list(Path().glob("es_*"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--es_mode=extract_history", "needs --release_version"),
        ("--es_mode=extract_history --release_version=../up", "cannot name a release"),
        ("--release_date=01/02/2026", "YYYY-MM-DD"),
        ("--module_name=a-b", "letters, digits and underscores"),
        ("--output_dir=ops.h/inside", "cannot make the folder"),
        ("--proto=absent.h", "cannot read absent.h"),
        ("--history_registry=absent", "cannot read absent/index.json"),
        ("--history_registry=history --release_version=7", 'no release "7"'),
        ("--check", "needs a --history_registry"),
        ("--modul_name=a", "unrecognized"),
    ],
)
def test_bad_flags(flags, message):
    extract(FIRST, "1", "2020-01-01")
    with pytest.raises(SystemExit, match=message):
        gen_esb(FIRST, *flags.split())


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("index.json", "1.0.0", "2.0.0", "upgrade anyge"),
        ("index.json", "2020-01-01", "soon", "index.json: .*soon"),
        ("registry/1/metadata.json", '"1"', '"2"', "describes release 2"),
        ("registry/1/operators.json", '"A"', '"A(); evil"', "operator 0: .*no identifier"),
        (
            "registry/1/operators.json",
            '"OUTPUT"',
            '"OUT"',
            "operator 0: 'OUT' is missing or unknown",
        ),
        ("registry/1/operators.json", "]", "", "operators.json: .*line"),
    ],
)
def test_a_damaged_registry(file, old, new, message):
    extract(FIRST, "1", "2020-01-01")
    text = (path := Path("history", file)).read_text()
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    gen_esb(FIRST, "--check", "--history_registry=history")
    path.write_text(text.replace(old, new))
    with pytest.raises(SystemExit, match=message):
        gen_esb(FIRST, "--check", "--history_registry=history")


def test_finding_no_operator_is_no_error(capsys):
    main(["--proto=."])
    assert "no operators" in capsys.readouterr().out and not list(Path().iterdir())


def test_an_operator_without_a_lowering_is_saved_but_not_compiled():
    builder = GraphBuilder()
    prototype = Prototype("Elsewhere", "", (Slot("x"),), (Slot("y"),), ())
    (total,) = builder.apply(prototype, [builder.create_input(0, shape=[2])])
    builder.build_and_reset([total]).save_to_air("graph.air")
    with pytest.raises(UnsupportedError, match="unsupported operators: Elsewhere"):
        ge.compile("graph.air")


def test_a_change_shows_in_one_header_and_leaves_nothing_stale():
    gen_esb(FIRST, "--output_dir=out", "--module_name=m")
    before = contents("out")
    gen_esb(FIRST.replace("1e-7f", "1"), "--output_dir=out", "--module_name=m")
    assert contents("out")["es_log.h"] != before["es_log.h"] and b"es_log.h" in before["es_A_c.h"]
    gen_esb(FIRST, "--output_dir=out", "--module_name=m", "--exclude_ops=A")
    assert sorted(contents("out")) == ["es_log.h", "es_m_ops.h", "es_m_ops.py", "es_m_ops_c.h"]


@pytest.mark.parametrize(
    ("middle", "reason"),
    [
        ("REG_OP(Bad).ATRR(a, Int, 0).OP_END_FACTORY_REG(Bad)", "there is no clause ATRR"),
        ("REG_OP(Bad).INPUT(x, T({A}).OP_END_FACTORY_REG(Bad)", "lacks a closing parenthesis"),
        ("REG_OP(Bad).ATTR(a, Int, kLimit).OP_END_FACTORY_REG(Bad)", "kLimit is not a constant"),
        ("REG_OP(Bad).INPUT(x, T)", "never reaches"),
        ("REG_OP(Bad).ATTR(b, Bytes, {}).OP_END_FACTORY_REG(Bad)", "has type Bytes"),
        (
            "REG_OP(Bad).OP_END_FACTORY_REG(Bad) REG_OP(Bad).INPUT(x, T).OP_END_FACTORY_REG(Bad)",
            "differs from its definition",
        ),
    ],
    ids=range(6),
)
def test_an_unusable_prototype_is_reported_unless_it_is_excluded(middle, reason, capsys):
    early, late = (f"REG_OP({x}){FIRST}.OP_END_FACTORY_REG({x})" for x in ("Early", "Late"))
    Path("proto").mkdir()
    Path("proto/ops.h").write_text(f"{early}\n{middle}\n{late}")
    Path("proto/ops.cc").write_text('#include "ops.h"')
    main(["--proto=proto", "--output_dir=loud"])
    said = capsys.readouterr().err
    assert said.count("warning") == 1 and " Bad: " in said and reason in said
    main(["--proto=proto", "--output_dir=quiet", "--exclude_ops=Bad"])
    assert capsys.readouterr().err == ""
    for folder in ("loud", "quiet"):
        assert sorted(x.stem for x in Path(folder).glob("*.cpp")) == ["es_Early", "es_Late"]


def test_a_file_that_cannot_be_read_stops_only_a_command_that_names_it(capsys):
    Path("wide.h").write_text("int x;", encoding="utf-16")
    gen_esb(FIRST, "--proto=.")
    assert "wide.h is not text in UTF-8" in capsys.readouterr().err and Path("es_A.h").exists()
    with pytest.raises(SystemExit, match="is not text in UTF-8"):
        gen_esb(FIRST, "--proto=wide.h")
    with pytest.raises(SystemExit, match="no prototype can be used"):
        gen_esb(".INPT(x, T)")
    assert Path("es_A.h").exists()
