"""The operators and spellings that upstream's graphs leave out, and the terse form."""

import numpy as np
import pytest
from ascir_cases import CASES, FUNCTIONS
from support import assert_same, random

import ge
from ge import ascir
from ge.ascir import Kernel, dtypes, ops, terse
from ge.error import InputError


def outputs(kernel, *terms):
    for number, term in enumerate(terms):
        kernel.output(f"y{number}", term)
    return ge.compile(kernel)


def test_every_operator_is_tested():
    used = {node["op"] for case in CASES.values() for node in case["nodes"]}
    here = {"Ln", "Ne", "Lt", "Min", "Mean", "Prod", "Split", "BatchMatMul", "Select", "AscBackend"}
    assert set(ops.__all__) == used | here


def test_further_elementwise_operators():
    kernel = Kernel()
    axes = kernel.axes(z="n")
    a, b = kernel.input("a", axes), kernel.input("b", axes)
    model = outputs(kernel, terse.Ln(abs(a)), terse.Ne(a, b), a < b, terse.Select(a > 0, 2, -b))
    a, b = np.ceil(random(50)) + 0.5, np.ceil(random(50, seed=1)) + 0.5
    masks = [FUNCTIONS[name](a, b).astype(np.uint8) for name in ("Ne", "Lt")]
    assert_same(model.run([a, b]), [np.log(abs(a)), *masks, np.where(a > 0, 2, -b)])


def test_integers():
    kernel = Kernel()
    axes = kernel.axes(z="n")
    a, b = kernel.input("a", axes, np.int64), kernel.input("b", axes, np.int64)
    small = a.astype(np.uint8)
    terms = terse.TruncDiv(a, b), a // b, a % b, terse.Mod(a, b), a + (2**62 + 1), small << b * 64
    a, b = np.array([-7, 7, -7, 5]), np.array([2, -2, 4, 0])
    wanted = [[-3, -3, -1, 0], [-4, -4, -2, 0], [1, -1, 1, 0], [-1, 1, -3, 0], a + (2**62 + 1)]
    assert_same(
        outputs(kernel, *terms).run([a, b]),
        [*map(np.array, wanted), np.array([0, 0, 0, 5], np.uint8)],
    )


def test_reductions():
    kernel = Kernel()
    a, b, c = kernel.axes(a="s0", b="s1", c="s2")
    x = kernel.input("x", [a, b, c])
    model = outputs(kernel, x.min(a, c), x.mean(b), x.prod(c), x.sum(), x.argmax(b))
    for x in (random(3, 5, 7), random(1, 1, 1)):
        assert_same(model.run([x]), [x.min((0, 2)), x.mean(1), x.prod(2), x.sum(), x.argmax(1)])


def test_softmax_is_one_kernel():
    kernel = Kernel()
    row, column = kernel.axes(row="m", column="n")
    x = kernel.input("x", [row, column])
    weights = terse.Exp(x - x.max(column))
    model, x = outputs(kernel, weights / weights.sum(column)), random(9, 70)
    assert_same(model(x), np.exp(x) / np.exp(x).sum(1, keepdims=True))
    assert len(model.kernels) == 1


def test_axes_are_matched_by_name():
    kernel = Kernel()
    i, j = kernel.axes(i="m", j="n")
    a, b, c = kernel.input("a", [i]), kernel.input("b", [j]), kernel.input("c", [j, i])
    model = outputs(kernel, np.float32(2) * a * b + c, a.broadcast(j, i), c.sum(j) - a)
    a, b, c = random(3), random(5), random(5, 3)
    assert_same(model.run([a, b, c]), [2 * np.outer(a, b) + c.T, np.tile(a, (5, 1)), c.sum(0) - a])


def test_products():
    kernel = Kernel()
    batch, i, k, j = kernel.axes(batch="b", i="m", k="d", j="n")
    a, b = kernel.input("a", [batch, i, k]), kernel.input("b", [j, k])
    rectified = kernel.add("BatchMatMul", [a, b], [batch, i, j], adj_x2=True, has_relu=True)
    model = outputs(kernel, a.sum(batch) @ b.transpose(k, j), rectified)
    a, b = random(2, 5, 9), random(7, 9)
    assert_same(model.run([a, b]), [a.sum(0) @ b.T, np.maximum(a @ b.T, 0)])


def test_concat_and_split():
    kernel = Kernel()
    row, left, right = kernel.axes(row="m", left="a", right="b")
    both = kernel.axis("both", left.size + right.size)
    joined = terse.concat([kernel.input("a", [row, left]), kernel.input("b", [row, right])], both)
    model = outputs(kernel, *joined.split(both, [right, left]))
    for a, b in ((random(3, 4), random(3, 19)), (random(2, 0), random(2, 1))):
        assert_same(model.run([a, b]), np.hsplit(np.hstack([a, b]), [b.shape[1]]))


def test_gather_checks_its_indices():
    kernel = Kernel()
    row, column, picks = kernel.axes(row="m", column="n", picks="p")
    table, indices = kernel.input("table", [row, column]), kernel.input("at", [picks], np.int32)
    model, x = outputs(kernel, table.gather(row, indices, True)), random(4, 3)
    assert_same(model(x, [3, -4, 0]), x[[3, -4, 0]])
    with pytest.raises(InputError, match='Gather "Gather_4": index 4 is out of range for size 4'):
        model(x, [4])


def negation():
    """As upstream's scripts do it: only the Data is told its graph, and nothing has a view."""
    graph = ascir.HintGraph("negation")
    graph.create_axis("z0", ascir.SizeExpr([graph.create_size("s0"), ascir.SizeExpr(2)]))
    last = data = ops.Data("x", graph)
    data.attr.ir_attr.index, data.y.dtype = 0, dtypes.float16
    for name in ("Load", "Neg", "Store", "Output"):
        node = getattr(ops, name)(name.lower())
        node.x, last = last, node
        node.attr.api.compute_type = "anything"
    last.attr.ir_attr.index = 0
    return graph


def test_types_are_inferred():
    graph = negation()
    graph.infer_dtypes()
    assert {node.y.dtype for node in graph.nodes.values()} == {dtypes.float16}


def test_the_autofuser_gives_a_model():
    fused = ascir.FusedGraph("fused")
    data = ops.Data("x", fused)
    first, second = (ops.AscBackend(name, negation(), fused) for name in ("first", "second"))
    data.attr.ir_attr.index, first.x, second.x = 0, [data.y], first.y
    for index, node in enumerate((first, second)):
        output = ops.Output(f"y{index}", fused)
        output.x, output.attr.ir_attr.index = node.y[0], index
    fused.infer_dtypes()
    assert output.y.dtype == dtypes.float16
    fuser = ascir.Autofuser(ascir.AutofuserOptions(threads=1))
    model, x = fuser.codegen(fuser.schedule(fused)), random(6, dtype=np.float16)
    assert_same(model.run({"x": x}), [-x, x])
    assert [each.name for each in model.outputs] == ["y0", "y1"]
