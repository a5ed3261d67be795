"""The same graphs from C and from Python."""

import numpy as np
import pytest
from es_cases import CASES, constant, data_type, evaluate, in_python, inputs_of, nodes_of, operands
from support import assert_same
from toolchain import build, load, run

import ge
from ge._tools.esgen.c import literal
from ge._tools.esgen.signatures import in_call_order
from ge.graph import Tensor
from ge.graph.prototype import Arity
from ge.ops import DEFINITIONS


def array(item_type, items):
    items = list(map(str, items))
    return f"({item_type}[]){{{', '.join(items)}}}, {len(items)}" if items else "NULL, 0"


def call(node, values):
    prototype, arguments = DEFINITIONS[node["op"]].prototype, []
    given = operands(node, values) + ["NULL"] * len(prototype.inputs)
    for slot, x in zip(prototype.inputs, given, strict=False):
        arguments.append(array("EsCTensorHolder *", x) if slot.arity is Arity.DYNAMIC else x)
    for each in in_call_order(prototype):
        value = node.get("attrs", {}).get(each.name, each.default)
        is_list = each.kind == "ListInt"
        arguments.append(array("int64_t", value) if is_list else literal(each.kind, value))
    return f"Es{node['op']}({', '.join(arguments)})"


def in_c(case):
    lines, values = [f'EsCGraphBuilder *b = EsCreateGraphBuilder("{case["name"]}");'], {}

    def define(spec, expression):
        values[spec["name"]] = name = f"v{len(values)}"
        lines.append(f"EsCTensorHolder *{name} = {expression};")

    for index, spec in enumerate(case["inputs"]):
        kind = f"C_{data_type(spec['dtype']).name}, C_FORMAT_ND, {array('int64_t', spec['shape'])}"
        define(spec, f'EsCreateGraphInputWithDetails(b, {index}, "{spec["name"]}", NULL, {kind})')
    for spec in case["constants"]:
        data = "".join(f"\\{byte:o}" for byte in constant(spec).tobytes())
        kind = f"{array('int64_t', spec['shape'])}, C_{data_type(spec['dtype']).name}, C_FORMAT_ND"
        define(spec, f'EsCreateConstOfType(b, "{data}", {kind})')
    nodes, outputs = nodes_of(case)
    for node in nodes:
        define(node, call(node, values))
        if "dtype" in node:
            lines.append(
                f"EsSetDataType({values[node['name']]}, C_{data_type(node['dtype']).name});"
            )
    lines += [f"EsSetGraphOutput({values[name]}, {n});" for n, name in enumerate(outputs)]
    lines += [f"(void){name};" for name in values.values()]
    lines.append(f'EsCGraph *g = EsBuildGraphAndReset(b); EsSaveGraph(g, "{case["name"]}.air");')
    return "{\n" + "\n".join(lines) + "\nEsFreeGraph(g); EsDestroyGraphBuilder(b);\n}\n"


@pytest.fixture(scope="module")
def saved(kit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    source = f'#include "es_all_ops_c.h"\nint main(void) {{\n{"".join(map(in_c, CASES))}}}\n'
    assert run(build(source, "c", folder, kit.headers, kit.library), folder=folder).stderr == ""
    return folder


def described(node):
    """All of a node but its place, and with the defaults that C leaves unset."""
    own = DEFINITIONS[node.type].prototype.attributes if node.type in DEFINITIONS else ()
    values = {x.name: x.checked(x.default) for x in own if x.default is not None}
    values |= {key: x for key, x in node.attributes.items() if not key.startswith("_ir_")}
    return (
        node.name,
        node.type,
        {k: repr(np.asarray(x)) if isinstance(x, Tensor) else x for k, x in values.items()},
        [(x.group, x.source and (x.source.node.name, x.source.port)) for x in node.inputs],
        [(x.group, x.description.state()[:4]) for x in node.outputs],
    )


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_a_graph_from_c_is_that_from_python(saved, case):
    graph, inputs = load(saved / f"{case['name']}.air"), inputs_of(case)
    assert [*map(described, graph.nodes.values())] == [
        *map(described, in_python(case).nodes.values())
    ]
    model = ge.compile(graph)
    assert_same(model.run(inputs), evaluate(case, inputs), 4e-3 if "float16" in str(case) else 2e-5)
    assert len(model.kernels) <= case["max_kernels"]
