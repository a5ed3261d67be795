"""Graph passes, decompose passes, and what every rewrite must keep."""

import numpy as np
import pytest
from pass_samples import (
    AFTER,
    BEFORE,
    floats,
    graph_pass,
    node_of,
    reasons,
    register,
    rule,
    types,
    verified,
)
from support import assert_same, graph_of, random

import ge
from ge import passes
from ge.es import GraphBuilder
from ge.es.all import (
    Abs,
    Assign,
    AssignAdd,
    Conv2D,
    Exp,
    Identity,
    If,
    Maximum,
    Neg,
    Relu,
    Reshape,
    Split,
    Square,
    Tanh,
)
from ge.graph import DataType, Format, Graph, Tensor
from ge.passes import SubgraphBoundary, SubgraphInput, SubgraphOutput, SubgraphRewriter

X = random(2, 3)
DOUBLE_NEGATION = rule(lambda x: Neg(Neg(x[0])), lambda x: x[0])


def boundary_of(inputs, outputs):
    boundary = SubgraphBoundary()
    for index, ports in enumerate(inputs):
        assert boundary.add_input(index, SubgraphInput(ports)) == 0
    for index, node in enumerate(outputs):
        assert boundary.add_output(index, SubgraphOutput(node, 0)) == 0
    return boundary


def decomposition(op_type, replacement, **methods):
    members = {"op_types": [op_type], "replacement": replacement, **methods}
    return type("Apart", (passes.DecomposePass,), members)


def branching(x, then, otherwise=Abs):
    branches = (graph_of(f, (None, "f4"), name=n) for f, n in ((then, "then"), (otherwise, "else")))
    return If(x.get_owner_builder().create_scalar_int32(1), [x], 1, *branches)


# Graph passes


def test_editing_edges_by_hand():
    def bypass(graph, context):
        node = node_of(graph, "Identity")
        assert passes.can_fuse([node]) == passes.FuseCheckResult(True)
        source = node.get_in_data_nodes_and_port_indexes(0)
        for reader in node.get_out_data_nodes_and_port_indexes(0):
            graph.remove_edge(node, 0, *reader)
            graph.add_data_edge(*source, *reader)
        passes.report_fuse([node], [], context)
        graph.remove_node(node)

    assert types(verified(graph_pass(bypass), floats(lambda x: Identity(Exp(x))))) == ["Exp"]


@pytest.mark.parametrize("status", [None, True, 0, np.int32(0)])
def test_statuses_of_success(status):
    assert passes.explain(graph_pass(lambda *_: status), floats(Neg)).name == "Edit"


@pytest.mark.parametrize(("status", "shown"), [(False, "False"), (7, "status 7"), ("ok", "'ok'")])
def test_statuses_of_failure(status, shown):
    register(graph_pass(lambda _, context: context.set_error_message("no luck") or status))
    problem = f'pass "Sample" failed on graph "graph": run returned {shown}: no luck'
    with pytest.raises(passes.PassError, match=problem):
        ge.compile(floats(Neg))


def test_an_exception_names_the_pass_and_the_line():
    register(type("Divide", (passes.FusionBasePass,), {"run": lambda *_: 1 / 0}))
    with pytest.raises(
        passes.PassError, match=r'(?s)"Sample".*ZeroDivisionError.*\.py:\d+'
    ) as caught:
        ge.compile(floats(Neg))
    assert "test_rewriting.py" in str(caught.value)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


@pytest.mark.parametrize(
    ("edit", "problem"),
    [
        (lambda g: g.remove_node(node_of(g, "Neg")), 'left input x of Exp "Exp_1" unconnected'),
        (lambda g: g.remove_node(node_of(g, "Exp")), "NetOutput.* is not connected"),
        (lambda g: g.remove_node(node_of(g, "Data")), r"left the inputs \[\]"),
        (lambda g: g.add_control_edge(node_of(g, "Exp"), node_of(g, "Neg")), "cycle"),
    ],
)
def test_a_pass_that_breaks_the_graph_is_named(edit, problem):
    with pytest.raises(passes.PassError, match=f'pass "Edit" failed .*{problem}'):
        passes.explain(graph_pass(lambda graph, _: edit(graph)), floats(lambda x: Exp(Neg(x))))


def test_an_error_in_a_new_node_names_its_pass():
    register(rule(lambda x: Neg(x[0]), lambda x: Reshape(x[0], [5])))
    with pytest.raises(ge.error.ShapeError, match='added by pass "Sample"'):
        ge.compile(floats(Neg))


def test_the_context():
    kept = []

    def run(graph, context):
        kept.append(context)
        assert context.get_error_message() == "" and context.get_option_value("winograd") == "False"
        context.set_pass_name("Other")
        assert context.get_pass_name() == "Other"
        with pytest.raises(RuntimeError, match='option "nothing" is not set'):
            context.get_option_value("nothing")

    register(graph_pass(run))
    ge.compile(floats(Neg), options={"winograd": False})
    with pytest.raises(RuntimeError, match="valid only while"):
        kept[0].get_pass_name()


def test_a_pass_may_compile():
    def fold(graph, _):
        constant = node_of(graph, "Const")
        constant.set_attr(
            "value", Tensor(ge.compile(floats(Neg))(constant.get_attr("value").numpy()))
        )

    register(graph_pass(fold))
    assert_same(ge.compile(floats(lambda x: x * X))(X), -X * X)


def test_the_callers_graph_and_weights_are_untouched():
    def meddle(graph, _):
        value = node_of(graph, "Const").get_attr("value")
        with pytest.raises(ValueError, match="read-only"):
            value.numpy()[...] = 0
        value.set_format(Format.FORMAT_NCHW)

    register(graph_pass(meddle), "Meddle")
    register(DOUBLE_NEGATION)
    graph = floats(lambda x: Neg(Neg(x * X)), shape=[-1, 3])
    before = graph.dump_to_stream(ge.graph.DumpFormat.kTxt)
    model = ge.compile(graph, {"input_0": [2, 3]})
    assert_same(model(X), X * X)
    assert [output.name for output in model.outputs] == ["Neg_3"]
    assert graph.dump_to_stream(ge.graph.DumpFormat.kTxt) == before


def test_the_rewriter():
    def run(graph, context):
        product, total = node_of(graph, "Mul"), node_of(graph, "Add")
        entry, end, boundary = SubgraphInput(), SubgraphOutput(), SubgraphBoundary()
        statuses = [
            entry.add_input(product, 0),
            entry.add_input(total, 1),
            end.set_output(total, 0),
        ]
        assert [*statuses, boundary.add_input(0, entry), boundary.add_output(0, end)] == [0] * 5
        assert boundary.add_output(0, end) != 0
        replacement = graph_of(lambda x: x * 3.0, (None, np.int8))
        passes.infer_shape(replacement, boundary)
        described = node_of(replacement, "Mul").get_output_desc(0)
        assert (described.shape, described.data_type) == ([2, 3], DataType.DT_FLOAT)
        assert SubgraphRewriter.replace(boundary, replacement, context=context) is None

    graph = verified(graph_pass(run), floats(lambda x: Exp(x * 2.0 + x)))
    assert types(graph) == ["Mul", "Exp"] and node_of(graph, "Const").get_attr("value").data == 3


def test_one_replacement_serves_many_regions_outside_a_pass():
    graph, replacement = floats(lambda x: Relu(Relu(x) - 1.0)), floats(lambda x: Maximum(x, 0.0))
    for node in [node for node in graph.get_direct_nodes() if node.type == "Relu"]:
        assert SubgraphRewriter.replace(boundary_of([[(node, 0)]], [node]), replacement) == 0
    assert types(graph) == ["Maximum", "Sub", "Maximum"]
    assert_same(ge.compile(graph)(X), np.maximum(X - 1, 0))


@pytest.mark.parametrize(
    ("inputs", "outputs", "problem"),
    [
        ([["Neg"]], [], "has no output"),
        ([], ["Neg"], 'the boundary is open: input 0 of Neg "Neg_0"'),
        ([["Neg", "Exp"]], ["Exp"], "must read one tensor"),
        ([["Neg"]], ["Exp"], 'Neg "Neg_0" is read from outside too'),
        ([["Exp"]], ["Exp", "Exp"], "has 1 outputs, but"),
        ([], ["Data"], "is an end of the graph"),
    ],
)
def test_a_bad_boundary_changes_nothing(inputs, outputs, problem):
    def run(graph, context):
        ports = [[(node_of(graph, name), 0) for name in names] for names in inputs]
        boundary = boundary_of(ports, [node_of(graph, name) for name in outputs])
        with pytest.raises(RuntimeError, match=problem):
            SubgraphRewriter.replace(boundary, floats(Abs), context=context)
        status = SubgraphRewriter.replace(boundary, floats(Abs))
        assert types(graph) == ["Neg", "Exp", "Tanh"]
        return status

    graph = floats(lambda x: [Exp(negated := Neg(x)), Tanh(negated)])
    with pytest.raises(passes.PassError, match=f"returned status 4294967295: .*{problem}"):
        passes.explain(graph_pass(run), graph)


def test_can_fuse():
    graph = floats(lambda x: Tanh(Neg(Exp(x))))
    first, middle, last = (node_of(graph, name) for name in ("Exp", "Neg", "Tanh"))
    assert passes.can_fuse([first, middle, last]).ok
    assert "cycle through Neg" in passes.can_fuse([first, last]).reason
    assert "different graphs" in passes.can_fuse([first, node_of(floats(Neg), "Neg")]).reason
    assert not passes.can_fuse([])
    graph.remove_node(last)
    assert "in no graph" in passes.can_fuse([middle, last]).reason
    with pytest.raises(TypeError, match="each of nodes must be a Node"):
        passes.can_fuse(["Neg"])


def test_a_loaded_graph_can_be_rewritten(tmp_path):
    floats(Neg).save_to_air(tmp_path / "neg.air")
    graph = Graph()
    graph.load_from_air(tmp_path / "neg.air")
    node = node_of(graph, "Neg")
    assert node.graph is graph
    assert SubgraphRewriter.replace(boundary_of([[(node, 0)]], [node]), floats(Abs)) == 0
    assert types(graph) == ["Abs"]


def test_infer_shape():
    node = node_of(floats(lambda x: Reshape(x.set_format(Format.FORMAT_NC), [3, -1])), "Reshape")
    replacement = graph_of(Reshape, (None, "f4"), (None, "f4"))
    passes.infer_shape(replacement, node)
    reshape = node_of(replacement, "Reshape")
    assert reshape.get_output_desc(0).shape == [3, 2]
    assert reshape.get_input_desc(0).format is Format.FORMAT_NC
    with pytest.raises(RuntimeError, match="Reshape"):
        passes.infer_shape(floats(lambda x, _: Reshape(x, [5]), 2), node)
    with pytest.raises(RuntimeError, match="is empty"):
        passes.infer_shape(Graph(), node)
    with pytest.raises(TypeError, match="source must be"):
        passes.infer_shape(replacement, replacement)


# Decompose passes


def test_a_decomposition_has_one_input_for_each_distinct_tensor():
    square = decomposition(
        "Mul",
        lambda self, node, context: floats(Square),
        meet_requirements=lambda self, node: node.inputs[0].source == node.inputs[1].source,
    )
    result = passes.verify(square, floats(lambda x: x * x * x))
    assert result.ok and types(result.result.graph) == ["Square", "Mul"]
    assert (result.result.match_times, result.result.effect_times) == (2, 1)


def test_a_decomposition_has_every_output_and_is_not_revisited():
    def halves(self, inputs, node):
        assert inputs[1].shape == (2, 3)
        return [Neg(half) for half in Split(inputs[0], Neg(inputs[1]), node.get_outputs_size())]

    graph = verified(decomposition("Split", halves), floats(lambda x: Split(0, x, 2)[1]))
    assert types(graph) == ["Neg", "Split", "Neg", "Neg"]


@pytest.mark.parametrize("stage", [BEFORE, AFTER])
def test_an_unknown_operator_can_be_decomposed(stage):
    graph, shapes = floats(lambda x: Exp(Abs(x))), []
    node_of(graph, "Abs").retype("Swish9")
    apart = decomposition("Swish9", lambda self, inputs: inputs[0] * Tanh(inputs[0]))
    passes.register_decompose_pass(name="Apart", stage=stage, op_types=["Swish9"])(apart)
    register(graph_pass(lambda g, _: shapes.append(node_of(g, "Exp").get_output_desc(0).shape)))
    assert_same(ge.compile(graph)(X), np.exp(X * np.tanh(X)))
    assert shapes == [[2, 3]]


# What a rewrite keeps


@pytest.mark.parametrize("after", [lambda x: x[0], lambda x: x[0] * 1])
def test_a_declared_type_is_still_a_cast(after):
    graph = floats(lambda x: [Neg(Neg(x)).set_data_type(DataType.DT_DOUBLE), x])
    assert "Neg" not in types(verified(rule(lambda x: Neg(Neg(x[0])), after), graph))


@pytest.mark.parametrize("stage", [BEFORE, AFTER])
def test_formats_still_reach_their_readers(stage):
    def convolve(x, filter):
        return Conv2D(x, filter, None, None, strides=[1] * 4, pads=[0] * 4)

    graph = floats(lambda x, w: convolve(x, Neg(Neg(w)).set_format(Format.FORMAT_NCHW)), 2, [2] * 4)
    assert "Neg" not in types(
        verified(register(rule(lambda x: Neg(Neg(x[0])), lambda x: x[0]), "A", stage), graph)
    )
    graph = floats(convolve, 2, [2] * 4)
    node = node_of(graph, "Conv2D")
    node.update_input_desc(1, node.get_input_desc(1).set_format(Format.FORMAT_NCHW))
    again = rule(lambda x: convolve(*x[:2]), lambda x: convolve(*x[:2]) * 1)
    assert types(verified(register(again, "B", stage), graph)) == ["Conv2D", "Mul"]


def test_control_edges_move_to_the_replacement():
    def function(x):
        first, inner, last = Exp(x), Neg(x), Tanh(x)
        outer = Neg(inner)
        x.get_owner_builder().add_control_dependency(inner, [first])
        x.get_owner_builder().add_control_dependency(last, [inner])
        return outer, last

    node = node_of(verified(DOUBLE_NEGATION, floats(function)), "Identity")
    assert [x.type for x in node.get_in_control_nodes()] == ["Exp"]
    assert [x.type for x in node.get_out_control_nodes()] == ["Tanh"]


def test_variables_are_still_read_in_order():
    builder = GraphBuilder()
    x, total = (
        builder.create_input(0, shape=[3]),
        builder.create_variable(0, "total").set_shape([3]),
    )
    before = Exp(total)
    Assign(total, x)
    graph = builder.build_and_reset([before + total])
    assert "Exp" in types(verified(rule(lambda x: Exp(x[0]), lambda x: Exp(x[0]) * 1), graph))
    across = rule(lambda x: Exp(x[0]) + x[0], lambda x: Exp(x[0]) + x[0])
    assert "runs between the nodes" in reasons(across, graph)[0]
    passthrough = rule(lambda x: Exp(x[0]), lambda x: x[0])
    register(passthrough)
    assert_same(ge.compile(graph)(X[0]), X[0])


def test_subgraphs_are_visited_after_the_root():
    visited = []
    graph = floats(lambda x: branching(Neg(Neg(x)), lambda y: Exp(Neg(Neg(y)))))
    passes.explain(graph_pass(lambda each, _: visited.append(each.name)), graph)
    assert visited == ["graph", "then", "else"]
    assert types(verified(DOUBLE_NEGATION, graph)) == ["If", "Exp", "Abs"]


def test_subgraphs_come_and_go_with_their_nodes():
    wrap = decomposition("Exp", lambda self, inputs: branching(inputs[0], Exp))
    graph = verified(wrap, floats(lambda x: branching(Exp(x), lambda y: Exp(Exp(y)))))
    assert len(graph.get_all_subgraphs()) == 8 and types(graph).count("Exp") == 3
    assert all(graph.get_subgraph(each.name) is each for each in graph.get_all_subgraphs())
    unwrap = decomposition(
        "If",
        lambda self, inputs: Exp(inputs[1]),
        meet_requirements=lambda self, node: node.name.startswith("Exp"),
    )
    assert [each.name for each in verified(unwrap, graph).get_all_subgraphs()] == ["then", "else"]


# verify


def test_verify_reports_what_changed():
    graph = floats(lambda x: [Exp(x), Abs(x)], shape=["n", 3])
    x = np.float32([[1, 2, -3]])
    report = passes.verify(rule(lambda x: Abs(x[0]), lambda x: Relu(x[0])), graph, {"input_0": x})
    assert not report and str(report) == (
        'pass "Rule": 1 matched, 1 rewritten\n'
        '  output 1 ("Abs_1") differs in 1 of 3 elements: at [0, 2] it is 0.0, and was 3.0'
    )
    for after, problem in (
        (lambda x: Abs(x[0])[0], "is float32[3], and was float32[3, 3]"),
        (lambda x: x[0] > 0, "is bool[3, 3], and was float32[3, 3]"),
        (lambda x: Reshape(x[0], [7]), "with the pass, the graph fails"),
    ):
        assert problem in str(passes.verify(rule(lambda x: Abs(x[0]), after), graph))


def test_verify_has_a_tolerance_and_ignores_other_passes():
    register(graph_pass(lambda *_: False), "Failing")
    register(rule(lambda x: Neg(x[0]), lambda x: x[0] * -1.001), "Rough")
    assert not passes.verify("Rough", floats(Neg))
    assert passes.verify("Rough", floats(Neg), tolerance=0.01)


def test_verify_compares_variables():
    def accumulate(x):
        AssignAdd(x.get_owner_builder().create_variable(0, "total").set_shape([2, 3]), Abs(x))
        return x

    wrong = rule(lambda x: Abs(x[0]), lambda x: Neg(x[0]))()
    assert 'variable "total" differs' in str(passes.verify(wrong, floats(accumulate)))


def test_verify_with_bad_arguments():
    with pytest.raises(passes.PassError, match='no pass "Absent"'):
        passes.verify("Absent", floats(Neg))
    with pytest.raises(TypeError, match="expected a pass"):
        passes.verify(print, floats(Neg))
    with pytest.raises(ge.error.InputError, match='rank of input "input_0" is not declared'):
        passes.verify(DOUBLE_NEGATION, floats(Neg, shape=None))
    with pytest.raises(ge.error.InputError, match="expected 1 inputs"):
        passes.verify(DOUBLE_NEGATION, floats(Neg), [X, X])
