""".air files and text dumps: ours, ones written as GE and torchair write them, and broken ones."""

import numpy as np
import pytest
from google.protobuf import text_format
from graph_samples import SAMPLES, control_flow, convolution
from support import assert_same, graph_of, random

import ge
from ge.error import DataTypeError, FileError, GraphError, UnsupportedError
from ge.graph import DataType, DumpFormat, Graph
from ge.graph.files import air, encode_graph
from ge.graph.files.schema import ModelDef


def loaded(path):
    (graph := Graph()).load_from_air(str(path))
    return graph


def ops_of(path):
    return {op.name: op for op in ModelDef.FromString(path.read_bytes()).graph[0].op}


@pytest.mark.parametrize("sample", SAMPLES)
def test_files_hold_the_whole_graph(sample, tmp_path):
    graph, inputs = sample()
    graph.save_to_air(str(tmp_path / "größe 1.AIR"))
    text = graph.dump_to_stream(DumpFormat.kTxt)
    (tmp_path / "dump.txt").write_text(text, encoding="utf-8-sig", newline="\r\n")
    for name in ("größe 1.AIR", "dump.txt"):
        assert encode_graph(loaded(tmp_path / name)) == encode_graph(graph)
    assert_same(ge.compile(tmp_path / "dump.txt").run(inputs), ge.compile(graph).run(inputs), 0)


def test_a_file_follows_the_conventions_of_ge(tmp_path):
    convolution()[0].save_to_air(path := tmp_path / "a.air")
    ops = ops_of(path)
    conv, concat = ops["Conv2D_1"], ops["ConcatD_3"]
    assert conv.input == ["input_0:0", "Const_0:0", "", ""]
    assert (conv.input_desc[2].dtype, conv.input_desc[2].layout) == (0, "FORMAT_RESERVED")
    assert (conv.attr["strides"].list.val_type, conv.attr["offset_x"].HasField("i")) == (2, True)
    assert concat.attr["_input_name_key"].list.s == [b"x0"]
    given = ops["input_0"].input_desc[0]
    assert (given.dtype, given.layout, given.shape.dim) == (1, "NHWC", [1, 5, 5, 2])

    control_flow()[0].save_to_air(path)
    graphs = {each.name: each for each in ModelDef.FromString(path.read_bytes()).graph}
    assert len(graphs) == 7
    assert graphs["else"].op[0].attr["_parent_node_index"].i == 1  # it follows the condition
    assert graphs["step"].op[-1].input_desc[1].attr["_parent_node_index"].i == 1


def test_large_weights_go_into_files_of_their_own(tmp_path, monkeypatch):
    monkeypatch.setattr(air, "MOST_INLINE_BYTES", 1000)
    weights, x = random(40, 30), random(2, 30)
    (tmp_path / "old").mkdir()
    graph_of(lambda x: x @ weights.T, x, name="a/b").save_to_air(tmp_path / "old/net.air")
    path = (tmp_path / "old").rename(tmp_path / "new") / "net.air"
    const = ops_of(path)["Const_0"]
    assert (const.attr["value"].t.data, const.attr["length"].i) == (b"", weights.nbytes)
    assert_same(ge.compile(path)(x), x @ weights.T)
    (file := path.parent / const.attr["location"].s.decode()).write_bytes(b"short")
    with pytest.raises(FileError, match=r'Const "Const_0".*has 5 bytes, but 4800 are wanted'):
        loaded(path)
    file.unlink()
    with pytest.raises(FileError, match=r"No such file|cannot find|not found"):
        loaded(path)


# As others write graphs: no attributes of ours, nodes in any order, and types not yet inferred.


def op(name, kind, inputs="", more="", outputs=1):
    edges = "".join(f'input: "{x}" input_desc {{}} ' for x in inputs.split())
    results = "output_desc { dtype: DT_FLOAT } " * outputs
    return f'op {{ name: "{name}" type: "{kind}" {edges} {more} {results} }}\n'


def attr(key, value):
    return f'attr {{ key: "{key}" value {{ {value} }} }} '


def data(name, more="", dims="dim: 3"):
    described = f"input_desc {{ dtype: DT_INT32 shape {{ {dims} }} }}"
    return op(name, "Data", more=f'input: "" {described} {more}')


def const(content=r"\1\0\0\0", more="", dtype="DT_INT32"):
    return op(
        "one",
        "Const",
        more=attr("value", f't {{ desc {{ dtype: {dtype} }} data: "{content}" }}') + more,
    )


def written(tmp_path, text):
    (path := tmp_path / "graph.txt").write_text(text)
    return path


X = np.array([4, 5, 6], np.int32)


def test_a_bare_graph_as_torchair_dumps_it(tmp_path):
    names = attr("_input_name_key", 'list { s: "x1" s: "x0" s: "concat_dim" }')
    names += attr("_input_name_value", "list { i: 2 i: 1 i: 0 }")
    text = (
        op("joined", "Concat", "zero:0 sum:0 b:0", names + attr("N", "i: 2") + 'input: "a:-1"')
        + op("sum", "Add", "a:0 one:0")
        + op("zero", "Sub", "one:0 one:0")
        + data("a", attr("index", "i: 5"))
        + data("b")
        + const()
    )
    assert_same(ge.compile(written(tmp_path, text))(X, -X), np.concatenate([X + 1, -X]))


def test_subgraphs_are_wired_by_the_numbers_of_their_parent(tmp_path):
    def parent(number):
        return attr("_parent_node_index", f"i: {number}")

    def branch(name, kind):
        crossed = (
            f'input: "c:0" input: "b:0" input_desc {{ {parent(1)} }} input_desc {{ {parent(0)} }}'
        )
        nodes = data("b", parent(2)) + data("a", parent(1)) + op("c", kind, "a:0 b:0")
        return f'graph {{ name: "{name}" {nodes} {op("out", "NetOutput", "", crossed, 0)} }}'

    choice = op("if", "If", "c:0 a:0 b:0", 'subgraph_name: "yes" subgraph_name: "no"', 2)
    root = data("c", dims="") + data("a") + data("b") + choice + 'output: "if:1" output: "if:0"'
    text = f"graph {{ {root} }} {branch('yes', 'Sub')} {branch('no', 'Mul')}"
    model = ge.compile(written(tmp_path, text))
    assert_same(model.run([1, X, 3 * X]), [-2 * X, 3 * X])
    assert_same(model.run([0, X, 3 * X]), [3 * X * X, 3 * X])


def test_what_is_unknown_is_kept(tmp_path):
    kinds = {
        "descriptor": "td { dtype: DT_INT8 }",
        "named": 'func { name: "f" }',
        "graph": 'g { name: "g" }',
        "formula": 'expression: "s0"',
        "floats": "list { val_type: VT_LIST_FLOAT }",
        "rows": "list_list_float { list_list_f { list_f: 0.5 } }",
        "descriptors": "list { td {} val_type: VT_LIST_TENSOR_DESC }",
        "latin": r's: "\351"',
        "strings": 't { desc { dtype: DT_STRING } data: "abc" }',
    }
    more = "".join(map(attr, kinds, kinds.values())) + 'id: 7 output_desc { name: "y" size: 64 }'
    text = (
        f"version: 3 {attr('tool', 'i: 1')} graph {{ {data('a')} {op('n', 'Novel', 'a:0', more)} }}"
    )
    loaded(written(tmp_path, text)).save_to_air(path := tmp_path / "again.air")
    before, after = text_format.Parse(text, ModelDef()), ModelDef.FromString(path.read_bytes())
    old, new = before.graph[0].op[1], after.graph[0].op[1]
    assert {key: new.attr[key] for key in kinds} == dict(old.attr)
    assert (new.type, new.id, new.output_desc[0].size) == ("Novel", 7, 64)
    assert (after.version, after.attr["tool"].i) == (3, 1)
    with pytest.raises(UnsupportedError, match="unsupported operators: Novel"):
        ge.compile(path)


def file_constant(where):
    more = attr("shape", "list { i: 3 }") + attr("dtype", f"dt: {int(DataType.DT_INT32)}")
    return op("w", "FileConstant", more=more + where)


def test_file_constants_are_read_from_the_folder_of_the_graph(tmp_path):
    X.tofile(tmp_path / "alone")
    np.concatenate([-X, X, -X]).tofile(tmp_path / "all")
    part = attr("location", 's: "all"') + attr("offset", "i: 12") + attr("length", "i: 12")
    for where in (attr("file_path", 's: "alone"'), part):
        assert_same(ge.compile(written(tmp_path, file_constant(where)))(), X)


@pytest.mark.parametrize("location", ["../weights", "{}/weights", "link"])
def test_weights_outside_the_folder_are_refused(tmp_path, location):
    X.tofile(tmp_path / "weights")
    (folder := tmp_path / "model").mkdir()
    (folder / "link").symlink_to(tmp_path / "weights")
    if location == "link" and not (folder / "link").is_symlink():
        pytest.skip("Wine makes no links")
    place = f's: "{location.format(tmp_path.as_posix())}"'
    external = const("", attr("location", place) + attr("length", "i: 4"))
    for text in (external, file_constant(attr("file_path", place))):
        with pytest.raises(FileError, match="outside the folder"):
            loaded(written(folder, text))


def calls(name):
    return op("call", "PartitionedCall", more=f'subgraph_name: "{name}"')


BROKEN = {
    "is empty": "",
    "ge_proto dump.*line 1": 'graph("readable"):',
    "ge_proto dump.*line 2": data("a") + 'op { name: "cut',
    "cycle through": op("a", "Neg", "b:0") + op("b", "Neg", "a:0"),
    'Neg "a": it reads "gone:0"': op("a", "Neg", "gone:0"),
    "none at index 1": data("a") + op("b", "Neg", "a:1"),
    "has 0 inputs": data("a") + op("b", "Neg", more='input: "a:0"'),
    'already has a node "a"': data("a") * 2,
    r'Const "one".*3 bytes of data do not fill int32\[\]': const("abc"),
    'Const "one": it has no weights': op("one", "Const"),
    "no weights; a dump is complete only with DUMP_GE_GRAPH=1": const(""),
    'no format "SIDEWAYS"': op("a", "Data", more='output_desc { layout: "SIDEWAYS" }'),
    "may only hold sizes": data("a", dims="dim: -7"),
    'subgraph "f", which is not in the file': calls("f"),
    "runs itself": f'graph {{ {data("a")} }} graph {{ name: "f" {calls("f")} }}',
    "nested too deeply": "op { " + 'attr { key: "k" value { g { op { ' * 2000,
}


@pytest.mark.parametrize("message", BROKEN)
def test_a_broken_graph_is_refused(tmp_path, message):
    with pytest.raises(FileError, match=rf"graph\.txt: .*{message}"):
        ge.compile(written(tmp_path, BROKEN[message]))


def test_a_truncated_file_is_refused(tmp_path):
    control_flow()[0].save_to_air(path := tmp_path / "cut.air")
    content = path.read_bytes()
    for length in [*range(0, len(content), 97), len(content) - 1]:
        path.write_bytes(content[:length])
        with pytest.raises(FileError, match=r"cut\.air"):
            loaded(path)


def test_what_would_be_misread_does_not_compile(tmp_path):
    names = attr("_input_name_key", 'list { s: "left" }') + attr(
        "_input_name_value", "list { i: 0 }"
    )
    with pytest.raises(GraphError, match="it has no input left"):
        ge.compile(written(tmp_path, data("a") + op("b", "Neg", "a:0", names)))
    with pytest.raises(DataTypeError, match="encoding of DT_INT4"):
        ge.compile(written(tmp_path, const("a", dtype="DT_INT4")))
    with pytest.raises(UnsupportedError, match="HiAI"):
        ge.compile(written(tmp_path, data("a") + attr("hiai_version", 's: "ir"')))
    graph, _ = convolution()
    graph.nodes["Conv2D_1"].type = "Conv2DV2"
    graph.nodes["Conv2D_1"].set_attr("padding", "SAME")
    with pytest.raises(UnsupportedError, match='padding="SAME"'):
        ge.compile(graph)


def test_wrong_paths(tmp_path):
    (path := tmp_path / "model.bin").write_bytes(b"IMOD" + bytes(300))
    with pytest.raises(FileError, match=r"open it with ge\.load"):
        ge.compile(path)
    with pytest.raises(FileError, match=r"No such file|cannot find|not found"):
        loaded(tmp_path / "missing.air")
    with pytest.raises(FileError, match="cannot write"):
        Graph().save_to_air(tmp_path / "no/folder.air")
    with pytest.raises(TypeError, match="file_path"):
        Graph().save_to_air(3)
