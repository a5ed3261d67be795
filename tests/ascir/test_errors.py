"""A kernel that contradicts itself is refused, by the name of the node."""

import json

import numpy as np
import pytest
from ascir_cases import CASES, build
from support import graph_of, random

import ge
from ge import ascir
from ge.ascir import Kernel, ops, terse
from ge.error import DataTypeError, GeError, GraphError, ShapeError, UnsupportedError
from ge.es.all import AscGraph

F16 = np.float16


# fmt: off
CONTRADICTIONS = [
    ("brc_reduce", "abs0", "size", [2, 1, 6], ShapeError, "x has size 7 along z2, but its view 6"),
    ("brc_reduce", "abs0", "size", [2, 1], ShapeError, r"axes \[z0, z1, z2\] but 2 sizes"),
    ("brc_reduce", "abs0", "size", [2, -1, 7], ShapeError, "its size along z1 is -1"),
    ("brc_reduce", "abs0", "axis", [2, 1, 0], ShapeError, "(?s)axes .*only a Transpose"),
    ("brc_reduce", "abs0", "axis", [0, 0, 2], ShapeError, "names an axis twice"),
    ("brc_reduce", "brc0", "size", [4, 8, 7], ShapeError, "x has size 2 along z0, but its view 4"),
    ("brc_reduce", "max0", "size", [2, 4, 7], ShapeError, "x has size 8 along z1, but its view 4"),
    ("brc_reduce", "max0", "size", None, GraphError, "needs the sizes of its view"),
    ("brc_reduce", "x0", "strides", [7, 0, -1], ShapeError, "may not be negative"),
    ("brc_reduce", "load0", "strides", [8, 0, 1], ShapeError, "element 14 of a buffer of 14"),
    ("arg_max", "argmax0", "size", [32, 1, 1], ShapeError, r"one axis, not \[z1, z2\]"),
    ("concat_int32_aligned", "concat0", "size", [3, 6, 27], ShapeError, "along several axes"),
    ("load_matmul_elewise_brc", "matmul0", "size", [32, 8], ShapeError, "product has size 32"),
    ("brc_reduce", "load0", "dtype", F16, DataTypeError, "float32, but is declared as float16"),
    ("brc_reduce", "store0", "dtype", F16, DataTypeError, "(?s)float16.*only a Cast"),
    ("brc_reduce", "y0", "dtype", F16, DataTypeError, "declared as float16"),
    ("fused_compare_gt_scalar_concat", "x0", "dtype", F16, DataTypeError, "kernel has float32"),
]
# fmt: on


@pytest.mark.parametrize(("case", "node", "field", "value", "kind", "message"), CONTRADICTIONS)
def test_a_view_that_contradicts_another(case, node, field, value, kind, message):
    graph = build(CASES[case])
    result = graph.nodes[node].y
    setattr(result, field, [result.axis[n] for n in value] if field == "axis" else value)
    with pytest.raises(kind, match=message) as caught:
        ge.compile(graph)
    assert str(graph.nodes[node]) in str(caught.value)
    assert "built at ascir_cases.py" in str(caught.value)


def test_sizes_that_may_differ_are_compared_when_it_runs():
    kernel = Kernel()
    total = kernel.input("x{}", kernel.axes(z="n")) + 1
    total.result.size = [kernel.size("m")]
    kernel.output("y", total)
    with pytest.raises(ShapeError, match='Add "Add_3": x1 has size 3 along z, but its view 4'):
        ge.compile(kernel).run([random(3)], {"m": 4})


@pytest.mark.parametrize(
    ("function", "kind", "message"),
    [
        (lambda x, i: x + i, DataTypeError, "differ in type: float32 and int32"),
        (lambda x, i: terse.Exp(i), DataTypeError, "it takes floats, not int32"),
        (lambda x, i: i * 0.5, DataTypeError, "int32 cannot hold the value 0.5"),
        (lambda x, i: i + 2**31, DataTypeError, "int32 cannot hold the value 2147483648"),
        (lambda x, i: x + "much", GraphError, "'much' is not a number"),
        (lambda x, i: x << i, DataTypeError, "it takes integers"),
        (lambda x, i: x.gather(x.axes[0], x), DataTypeError, "indices must be integers"),
        (lambda x, i: terse.Add(x), TypeError, "Add takes 2 operands, not 1"),
        (lambda x, i: terse.Axpy(x, x, alpha="1"), TypeError, "alpha must be a finite number"),
        (lambda x, i: terse.Axpy(x, x, beta=1), AttributeError, "no attribute beta: it has alpha"),
        (lambda x, i: terse.Sum(x), AttributeError, "Sum is not elementwise"),
        (lambda x, i: x if x > 0 else i, TypeError, "use Where"),
        (lambda x, i: x.sum().sum(x.axes[0]), ShapeError, "has no axis z"),
        (lambda x, i: x + Kernel("other").input("x", []), GraphError, 'HintGraph "other"'),
    ],
)
def test_a_wrong_operand(function, kind, message):
    kernel = Kernel()
    axes = kernel.axes(z=4)
    with pytest.raises(kind, match=message):
        kernel.output("y", function(kernel.input("x", axes), kernel.input("i", axes, np.int32)))
        ge.compile(kernel)


def edited(change):
    graph = build(CASES["brc_reduce"])
    change(graph, **graph.nodes)
    return graph


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda g, **n: ops.Exp("lone", g), 'Exp "lone": input x is not connected'),
        (lambda g, **n: ops.Exp("abs0", g), 'already has a node "abs0"'),
        (lambda g, **n: setattr(n["abs0"], "x", n["max0"]), "has a cycle"),
        (lambda g, **n: setattr(n["abs0"], "x", n["x0"]), "must be read by a Load"),
        (lambda g, **n: setattr(n["y0"], "x", n["max0"]), "x must be a Store"),
        (lambda g, **n: setattr(n["x0"].attr.ir_attr, "index", 1), 'Data "x0" has index 1'),
        (lambda g, **n: ops.Data("more", g), 'Data "more": attribute index is missing'),
        (lambda g, **n: ops.Scalar("c", g), 'Scalar "c": attribute value is missing'),
        (lambda g, **n: setattr(n["abs0"].y, "axis", [ascir.Axis("z0", 2)]), "is not an axis of"),
        (lambda g, **n: ops.Exp("exp", ascir.FusedGraph("f")), "belongs in a HintGraph"),
    ],
)
def test_a_malformed_graph(change, message):
    with pytest.raises(GraphError, match=message):
        ge.compile(edited(change))


def test_a_slip_of_the_pen_is_not_ignored():
    node = ops.Add("sum")
    with pytest.raises(AttributeError, match="has no input x: it has x1, x2"):
        node.x = node.y
    with pytest.raises(AttributeError, match="no stride"):
        node.y.stride = [1]
    with pytest.raises(TypeError, match='size of Add "sum"'):
        node.y.size = [1.5]
    with pytest.raises(AttributeError, match=r'Sigmod is not supported \(is it "Sigmoid"'):
        ops.Sigmod("y")


def compile_text(text):
    return ge.compile(graph_of(lambda x: AscGraph([x], 1, ascgraph=text), random(2, 1, 7)))


def text_of_kernel():
    return build(CASES["brc_reduce"]).as_graph().nodes["case"].get_attr("ascgraph")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('{"version"', "\x08\x01", "not a kernel that ge.ascir wrote"),
        ('"version":1', '"version":2', "version 2"),
        ('"Abs"', '"Mystery"', 'unsupported ASCIR operators: Mystery "abs0"'),
    ],
)
def test_a_kernel_from_elsewhere(old, new, message):
    with pytest.raises(UnsupportedError, match=message):
        compile_text(text_of_kernel().replace(old, new))


def damaged(entry):
    """Each copy in which one part is missing, or is of another kind."""
    yield from (None, -1, "z0", [], {})
    keys = entry if isinstance(entry, dict) else range(len(entry) if type(entry) is list else 0)
    for key in keys:
        (shorter := entry.copy()).pop(key)
        yield shorter
        for part in damaged(entry[key]):
            (changed := entry.copy())[key] = part
            yield changed


def test_a_damaged_kernel_is_an_error_and_never_a_crash():
    refused = 0
    for document in damaged(json.loads(text_of_kernel())):
        x = ge.es.GraphBuilder().create_input(0, shape=[2, 1, 7])
        try:
            # Inference gives no type for what is unsupported.
            refused += AscGraph([x], 1, ascgraph=json.dumps(document))[0].dtype is None
        except GeError:
            refused += 1
    assert refused > 500
