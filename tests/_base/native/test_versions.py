"""Programs and graphs for one version of a prototype, against another."""

import runpy

import numpy as np
import pytest
from support import assert_same, graph_of, random
from toolchain import build, compiler, load, run

import ge
from ge._tools.esgen.command import main
from ge.error import GraphError, UnsupportedError

# The installed MatMul has the optional input bias, and both of the transposing attributes.
CORE = ".INPUT(x1, T).INPUT(x2, T).OUTPUT(y, T).ATTR(transpose_x1, Bool, false)"
INSTALLED = f"{CORE}.OPTIONAL_INPUT(bias, T).ATTR(transpose_x2, Bool, false)"
NEWER = f"{INSTALLED}.OPTIONAL_INPUT(scale, T).ATTR(epsilon, Float, 1e-7)"
X = random(3, 3)


def generate(folder, clauses, *flags, name="MatMul"):
    folder.mkdir(exist_ok=True)
    (folder / "proto.h").write_text(f"REG_OP({name}){clauses}.OP_END_FACTORY_REG({name})")
    main([f"--proto={folder / 'proto.h'}", f"--output_dir={folder}", *flags])
    return folder


def in_python(folder, clauses):
    return runpy.run_path(generate(folder, clauses) / "es_MatMul.py")["MatMul"]


def answer(function, tmp_path):
    graph_of(function, X).save_to_air(tmp_path / "graph.air")
    return ge.compile(tmp_path / "graph.air")(X)


def test_what_an_older_node_lacks_gets_its_default(tmp_path):
    MatMul = in_python(tmp_path, CORE)
    assert_same(answer(lambda x: MatMul(x, x, transpose_x1=True), tmp_path), X.T @ X)


def test_what_a_newer_node_has_must_be_unused(tmp_path):
    MatMul = in_python(tmp_path, NEWER)
    assert_same(answer(lambda x: MatMul(x, x, [1.0] * 3, epsilon=1e-7), tmp_path), X @ X + 1)
    with pytest.raises(UnsupportedError, match=r"(?s)uses input scale .* at test_versions\.py"):
        answer(lambda x: MatMul(x, x, None, x), tmp_path)
    with pytest.raises(UnsupportedError, match="uses attribute epsilon of a newer prototype"):
        answer(lambda x: MatMul(x, x, epsilon=1e-12), tmp_path)


def test_a_node_cannot_be_both_older_and_newer(tmp_path):
    MatMul = in_python(tmp_path, f"{CORE}.ATTR(epsilon, Float, 1e-7)")
    with pytest.raises(GraphError, match="has attribute epsilon and lacks input bias, attribute"):
        answer(lambda x: MatMul(x, x), tmp_path)


def c_program(arguments):
    return f"""#include "es_MatMul_c.h"
        int main(void) {{
            EsCGraphBuilder *b = EsCreateGraphBuilder("g");
            EsCTensorHolder *x = EsCreateGraphInput(b, 0);
            EsSetGraphOutput(EsMatMul(x, x, {arguments}), 0);
            EsCGraph *g = EsBuildGraphAndReset(b);
            EsDestroyGraphBuilder(b);
            uint32_t status = EsSaveGraph(g, "graph.air");
            EsFreeGraph(g);
            return (int)status;
        }}\n"""


@pytest.mark.parametrize(
    ("made_for", "arguments", "runs_with"),
    [(CORE, "true", NEWER), (NEWER, "NULL, NULL, true, false, 1e-7f", CORE)],
)
def test_a_binary_works_with_another_version_of_its_library(
    kit, tmp_path, made_for, arguments, runs_with
):
    def install(clauses):
        source, library = generate(tmp_path, clauses) / "es_MatMul.cpp", tmp_path / "libes_math.so"
        flags = ["-shared", "-fPIC", "-x", "none", kit.library, "-o", library]
        run(*compiler("c++"), source, *flags, folder=tmp_path)
        assert b"EsMatMul" in library.read_bytes()
        return library

    libraries = ["-Wl,--no-as-needed", install(made_for), kit.library]
    program = build(c_program(arguments), "c", tmp_path, tmp_path, *libraries)
    install(runs_with)
    run(program, folder=tmp_path)
    assert_same(ge.compile(tmp_path / "graph.air")(X), X.T @ X)


def test_c_uses_of_a_newer_prototype_are_refused(kit, tmp_path):
    source = c_program("NULL, NULL, false, false, 1e-12f")
    run(build(source, "c", tmp_path, generate(tmp_path, NEWER), kit.library), folder=tmp_path)
    with pytest.raises(UnsupportedError, match="attribute epsilon"):
        ge.compile(tmp_path / "graph.air")(X)


# The clauses that each version adds, and calls with what each must connect or set.
HISTORIES = {
    "Plain": ([".INPUT(x, T)", ".OPTIONAL_INPUT(a, T)"], {"x": "x", "x, 1.5": "x a"}),
    "Text": (
        ['.INPUT(x, T).ATTR(mode, String, "")', ".OPTIONAL_INPUT(a, T)"],
        {"x": "x", 'x, "fast"': "x mode", "x, 2": "x a", 'x, x, "fast"': "x a mode"},
    ),
    "Number": (
        [".INPUT(x, T).ATTR(k, Int, 1)", ".OPTIONAL_INPUT(a, T)",
         ".OPTIONAL_INPUT(b, T).ATTR(e, Float, 1)"],
        {"x": "x", "x, 0": "x k", "x, x, 2": "x a k", "x, x, x, 1, 2": "x a b e",
         "x, EsTensorHolder(), x": "x b"},
    ),
    "Listed": (
        [".INPUT(x, T).ATTR(axes, ListInt, {1})", ".OPTIONAL_INPUT(a, T)"],
        {"x, {0}": "x axes", "x, {}": "x axes", "x, x, {0, 1}": "x a axes"},
    ),
    "Source": (
        [".ATTR(k, Int, 1)", ".OPTIONAL_INPUT(a, T)"], {"b, 2": "k", "x": "a", "1, &b": "a"},
    ),
    "Loose": (
        [".OPTIONAL_INPUT(x, T).ATTR(k, Int, 1)", ".OPTIONAL_INPUT(a, T)"],
        {"x, nullptr": "x", "x, nullptr, 0": "x k", "x, x": "x a"},
    ),
    "Table": (
        [".INPUT(x, T).INPUT(z, T).ATTR(t, Tensor, Tensor())", ".OPTIONAL_INPUT(a, T)"],
        {"x, x, nullptr": "x z", "x, x, x": "x z a"},
    ),
    "Broken": ([".INPUT(x, T)", ".INPUT(a, T)"], {"x, x": "x a"}),
}  # fmt: skip


@pytest.fixture(scope="module")
def overloaded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("overloaded")
    flags = [f"--proto={folder / 'proto.h'}", f"--output_dir={folder}"]
    for version in (1, 2, 3):
        (folder / "proto.h").write_text(
            "".join(
                f"REG_OP({name}){''.join(clauses[:version])}"
                f".OUTPUT(y, T).OP_END_FACTORY_REG({name})\n"
                for name, (clauses, _) in HISTORIES.items()
            )
        )
        main([*flags, "--es_mode=extract_history", f"--release_version={version}"])
    main([*flags, f"--history_registry={folder}"])
    return folder


def cpp_program(calls):
    return f"""#include "es_all_ops.h"
        using namespace ge::es;
        int main() {{
            EsGraphBuilder b("g");
            auto x = b.CreateInput(0);
            return int(b.BuildAndReset({{{", ".join(calls)}}})->SaveToFile("graph.air"));
        }}\n"""


def test_calls_for_every_release_still_mean_the_same(kit, overloaded, tmp_path):
    calls = {f"{op}({x})": used for op, (_, uses) in HISTORIES.items() for x, used in uses.items()}
    run(build(cpp_program(calls), "c++", tmp_path, overloaded, kit.library), folder=tmp_path)
    found = [
        [x.group for x in node.inputs if x.source] + [x for x in node.attributes if x[0] != "_"]
        for node, _ in load(tmp_path / "graph.air").outputs()
    ]
    assert dict(zip(calls, map(" ".join, found), strict=True)) == calls
    assert (overloaded / "es_Plain.h").read_text().count("inline") == 1
    assert "@warning" in (overloaded / "es_Broken.h").read_text()


def test_nullptr_is_refused_where_it_could_mean_two_things(overloaded, tmp_path):
    (tmp_path / "call.txt").write_text(cpp_program(["Text(x, nullptr)"]))
    command = [*compiler("c++", overloaded), "-fsyntax-only", "call.txt"]
    assert "delete" in run(*command, folder=tmp_path, succeeds=False).stderr


EVERY_KIND = r"""
    .OPTIONAL_INPUT(else, T).OPTIONAL_INPUT(from, T).DYNAMIC_OUTPUT(from, T).OUTPUT(class, T)
    .ATTR(from, Int, -9223372036854775807 - 1).ATTR(es_arguments, Float, 1.f / 3)
    .ATTR(on, Bool, true)
    .ATTR(text, String, "*/ \"\\ ??/ 文").ATTR(kind, Type, DT_INT8).ATTR(table, Tensor, Tensor())
    .ATTR(sizes, ListInt, {1, 2}).ATTR(sizes_num, ListFloat, {1e-30, -INFINITY})
    .ATTR(flags, ListBool, {true}).ATTR(kinds, ListType, {DT_BF16}).ATTR(texts, ListString, {"a"})
    .ATTR(rows, ListListInt, {{}}).REQUIRED_ATTR(lambda, Int)"""


def test_every_kind_of_attribute_and_awkward_names(kit, tmp_path):
    generate(tmp_path, EVERY_KIND, name="Odd")
    table = "b.CreateTensor<int8_t>({7}, {1}, ge::DT_INT8)"
    given = f'1, 2.5f, false, "t", ge::DT_BOOL, {table}, '
    given += '{}, {0.5f}, {0, 2}, {}, {"b", ""}, {{3}, {}}'
    calls = [
        "Odd(x, 1, nullptr, 2, 9).out_class",
        f"Odd(nullptr, nullptr, &b, 1, 9, {given}).ref_from[0]",
    ]
    run(build(cpp_program(calls), "c++", tmp_path, tmp_path, kit.library), folder=tmp_path)
    run(*compiler("c", tmp_path), "-fsyntax-only", "es_Odd.cpp", folder=tmp_path)

    Odd = runpy.run_path(tmp_path / "es_Odd.py")["Odd"]
    values = {
        "es_arguments": 2.5, "flags": [False, True], "from": 1, "kind": ge.graph.DataType.DT_BOOL,
        "kinds": [], "lambda": 9, "on": False, "rows": [[3], []], "sizes": [], "sizes_num": [0.5],
        "table": np.int8([7]), "text": "t", "texts": ["b", ""],
    }  # fmt: skip
    renamed = ("es_arguments", "from", "lambda")
    named = {"attr_" * (key in renamed) + key: value for key, value in values.items()}
    graph_of(
        lambda x: [
            Odd(x, 1, None, 2, attr_lambda=9).out_class,
            Odd(None, None, x.get_owner_builder(), 1, **named).ref_from[0],
        ],
        X,
    ).save_to_air(tmp_path / "python.air")
    for file in ("graph.air", "python.air"):
        (plain, last), (full, first) = load(tmp_path / file).outputs()
        assert ([x for x in plain.attributes if x[0] != "_"], last, first) == (["lambda"], 2, 0)
        found = {key: full.get_attr(key) for key in full.attributes if key[0] != "_"}
        assert found | {"table": found["table"].data} == values | {"table": [7]}
