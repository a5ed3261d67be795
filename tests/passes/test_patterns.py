import numpy as np
import pytest
from pass_samples import floats, node_of, reasons, rule, types, verified
from support import graph_of

from ge import passes
from ge.es import GraphBuilder
from ge.es.all import (
    Abs,
    AddN,
    ConcatV2,
    Exp,
    Identity,
    If,
    LeakyRelu,
    MatMul,
    Maximum,
    Neg,
    Relu,
    Split,
    Square,
    Tanh,
)
from ge.es.graph_builder import attr_scope, control_dependency_scope
from ge.graph.names import DEFAULT_OF

DOUBLE_NEGATION = rule(lambda x: Neg(Neg(x[0])), lambda x: x[0])


def test_graph_style_with_captures():
    seen = {}

    class Subtract(passes.PatternFusionPass):
        def patterns(self):
            builder = GraphBuilder("add_negated")
            x, y = builder.create_inputs(2)
            negated = Neg(y)
            graph = builder.build_and_reset([x + negated])
            return [passes.create_pattern(graph).capture_tensor(negated).capture_tensor(y.node)]

        def meet_requirements(self, match):
            seen.update(match=match, name=match.get_pattern_graph_name(), text=str(match))
            assert [node.type for node in match.get_matched_nodes()] == ["Neg", "Add"]
            assert match.get_captured_tensor(0).node.type == "Neg"
            assert match.get_captured_tensor(1).node.name == "input_1"
            with pytest.raises(RuntimeError, match="captures 2 tensors"):
                match.get_captured_tensor(2)
            return True

        def replacement(self, match, context):
            builder = GraphBuilder()
            x, y = builder.create_inputs(2)
            graph = passes.create_replacement(builder.build_and_reset([x - y]))
            passes.infer_shape(graph, match)
            assert node_of(graph, "Sub").get_output_desc(0).shape == [2, 3]
            return graph

    assert types(verified(Subtract, floats(lambda x, y: x + Neg(y), 2))) == ["Sub"]
    assert seen["name"] == "add_negated" and 'Add "Add_1"' in seen["text"]
    with pytest.raises(RuntimeError, match="valid only during"):
        seen["match"].get_matched_nodes()


@pytest.mark.parametrize(
    "replacement",
    [
        lambda self, inputs: Square(inputs[0]),
        lambda self, inputs, match: match.get_captured_tensor(1) and [Square(inputs[0])],
        lambda self, inputs, context: context.get_pass_name() and (Square(inputs[0]),),
        lambda self, inputs, found, context: found.get_matched_nodes() and Square(inputs[0]),
        lambda self, inputs: floats(Square),
        staticmethod(lambda inputs: Square(inputs[0])),
    ],
)
def test_the_forms_of_a_replacement(replacement):
    square = rule(lambda x: x[0] * x[0], None, replacement=replacement)
    assert types(passes.explain(square, floats(lambda x: x * x)).graph) == ["Square"]


def test_patterns_run_in_order_and_are_inherited():
    class First(passes.PatternFusionPass):
        @passes.pattern
        def zeta(self, inputs):
            return Relu(Neg(inputs[0]))

        def replacement(self, inputs, match_result):
            names.append(match_result.get_pattern_graph_name())
            return Abs(inputs[0])

    class Second(First):
        @passes.pattern
        def alpha(self, inputs):
            return Exp(Abs(inputs[0]))

    names = []
    assert types(passes.explain(Second, floats(lambda x: Exp(Relu(Neg(x))))).graph) == ["Abs"]
    assert names == ["Second_zeta_pattern", "Second_alpha_pattern"]


def test_a_replacement_that_matches_again_is_not_revisited():
    result = passes.explain(rule(lambda x: Relu(x[0]), lambda x: Relu(Relu(x[0]))), floats(Relu))
    assert (types(result.graph), result.match_times, result.effect_times) == (["Relu"] * 2, 1, 1)


def test_an_input_is_the_same_tensor_at_every_use():
    square = rule(lambda x: x[0] * x[0], lambda x: Square(x[0]))
    assert reasons(square, floats(lambda x, y: x * y, 2)) == [
        'input 0 would be both Data "input_0" and Data "input_1"'
    ]
    subtract = rule(lambda x: x[0] + Neg(x[1]), lambda x: x[0] - x[1])
    assert types(verified(subtract, floats(lambda x: x + Neg(x)))) == ["Sub"]


def test_commuted_operands_are_an_option():
    sides = lambda x: Exp(x[0]) * (x[1] + Neg(x[2])), lambda x: Exp(x[0]) * (x[1] - x[2])
    graph = floats(lambda x, y, z: (Neg(z) + y) * Exp(x), 3)
    assert reasons(rule(*sides), graph) == ['Add "Add_1" stands where the pattern has Exp']
    assert types(verified(rule(*sides, "commutative"), graph)) == ["Exp", "Sub", "Mul"]
    subtraction = rule(lambda x: x[0] - Neg(x[1]), lambda x: x[0] + x[1], "commutative")
    assert len(reasons(subtraction, floats(lambda x, y: Neg(x) - y, 2))) == 1


def test_the_other_order_is_offered_if_one_is_declined():
    def constant_last(self, match):
        return match.get_captured_tensor(1).node.type == "Const"

    clamp = rule(
        lambda x: Maximum(x[0], x[1]),
        lambda x: Relu(x[0]),
        "commutative",
        meet_requirements=constant_last,
    )
    result = passes.verify(clamp, floats(lambda x: Maximum(0.0, x)))
    assert result.ok and (result.result.match_times, result.result.effect_times) == (1, 1)
    assert reasons(clamp, floats(Maximum, 2)) == ["meet_requirements declined"]


def test_constants():
    sides = lambda x: x[0] + 0.0, lambda x: x[0]
    assert types(passes.explain(rule(*sides), floats(lambda x: x + 5)).graph) == []
    exact = rule(*sides, "const_value")
    assert reasons(exact, floats(lambda x: x + 0)) == [
        'Const "Const_0" is int64[] [0], not float32[] [0.]'
    ]
    assert reasons(exact, floats(lambda x, y: x + y, 2)) == ['Data "input_1" is not a constant']
    graph = floats(lambda x: x + 0.0)
    assert [node.type for node in verified(exact, graph).get_all_nodes()] == ["Data", "NetOutput"]
    node_of(graph, "Const").set_attr(DEFAULT_OF, "offset")
    assert reasons(exact, graph) == ['Const "Const_0" is not a constant']


def test_a_constant_that_others_read_stays():
    def shared(x):
        zero = x.get_owner_builder().create_scalar_float(0)
        return Maximum(x + zero, zero)

    assert types(verified(rule(lambda x: x[0] + 0.0, lambda x: x[0]), floats(shared))) == [
        "Maximum"
    ]


def test_attributes_are_an_option():
    sides = lambda x: LeakyRelu(x[0]), lambda x: Relu(x[0])
    graph = floats(lambda x: LeakyRelu(x, negative_slope=0.5))
    assert passes.explain(rule(*sides), graph).effect_times == 1
    strict = rule(*sides, "ir_attr")
    assert reasons(strict, graph) == ['LeakyRelu "LeakyRelu_0" has negative_slope=0.5, not 0.0']
    node_of(graph, "LeakyRelu").attributes = {"_private": 1}
    assert types(verified(strict, graph)) == ["Relu"]
    config = strict().matcher_config
    assert config.is_enable_ir_attr_match() and not config.is_enable_const_value_match()
    assert not config.is_enable_commutative_match()


def test_an_optional_input_counts():
    product = rule(lambda x: MatMul(x[0], x[1]), lambda x: x[0] @ x[1])
    assert reasons(product, floats(MatMul, 3, (3, 3))) == [
        'MatMul "MatMul_0" has 1 operands at input bias, not 0'
    ]


def test_a_node_that_is_read_from_outside_stays():
    graph = floats(lambda x: [Neg(inner := Neg(x)), Exp(inner)])
    assert (
        reasons(DOUBLE_NEGATION, graph)[1] == 'Neg "Neg_0" is read from outside too, by Exp "Exp_2"'
    )
    twice = rule(lambda x: Neg(x[0]) + x[1], lambda x: x[1] - x[0])
    graph = floats(lambda x: (inner := Neg(x)) + inner)
    assert reasons(twice, graph) == ['Neg "Neg_0" would be both replaced and an input']


def test_several_outputs_backtrack():
    pair = rule(
        lambda x: [Exp(x[0]), Tanh(Neg(x[0]))], lambda x: [Exp(x[0]), Identity(Neg(Tanh(x[0])))]
    )
    graph = floats(lambda x, y: [Abs(Neg(x)), Tanh(Neg(y)), Exp(x), Tanh(Neg(x))], 2)
    assert types(verified(pair, graph)).count("Identity") == 1
    assert reasons(pair, floats(lambda x: [Exp(x), Abs(Neg(x))])) == ['no Tanh reads Neg "Neg_1"']


def test_outputs_that_share_nothing_and_the_cycle_between_them():
    pair = rule(lambda x: [Exp(x[0]), Tanh(x[1])], lambda x: [Exp(x[0]), Tanh(x[1])])
    assert passes.explain(pair, floats(lambda x, y: [Exp(x), Tanh(y)], 2)).effect_times == 1
    assert reasons(pair, floats(lambda x: Tanh(Neg(Exp(x))))) == [
        'fusing would form a cycle through Neg "Neg_1"'
    ]
    twins = rule(lambda x: [Exp(x[0]), Exp(x[0])], lambda x: [Exp(x[0])] * 2)
    assert "two nodes of the pattern" in reasons(twins, floats(Exp))[0]
    assert types(verified(twins, floats(lambda x: Exp(x) + Exp(x)))) == ["Exp", "Add"]


def test_variadic_operators_match_by_their_counts_and_ports():
    undo = rule(lambda x: ConcatV2(Split(x[1], x[0], 2), x[1]), lambda x: x[0])

    def rejoined(count, step=1):
        def function(x):
            axis = x.get_owner_builder().create_scalar_int64(0)
            return ConcatV2(Split(axis, x, count)[::step], axis)

        return floats(function, shape=[6])

    assert types(verified(undo, rejoined(2))) == []
    assert "has 3 operands at input x, not 2" in reasons(undo, rejoined(3))[0]
    assert 'reads output 1 of Split "Split_1", not output 0' in reasons(undo, rejoined(2, -1))[0]


@pytest.mark.parametrize("count", [1, 4])
def test_any_number_of_operands(count):
    def lengths(self, match):
        return len(match.get_captured_tensors(0)) == count

    inwards = rule(
        lambda x: Relu(ConcatV2(x.any_number(0), x[1])),
        lambda x: ConcatV2([Relu(each) for each in x[0]], x[1]),
        "ir_attr",
        meet_requirements=lengths,
    )
    graph = verified(inwards, floats(lambda *x: Relu(ConcatV2(x, 1)), count))
    assert types(graph) == [*["Relu"] * count, "ConcatV2"]


def test_add_n_commutes():
    subtract = rule(
        lambda x: AddN([x[0], x[1], Neg(x[2])]), lambda x: x[0] + x[1] - x[2], "commutative"
    )
    graph = floats(lambda x, y, z: AddN([Neg(x), y, z]), 3)
    assert types(verified(subtract, graph)) == ["Add", "Sub"]


def test_nodes_on_different_streams_are_not_fused():
    def labelled(first, second):
        def function(x):
            for label in (first, second):
                with attr_scope({"_user_stream_label": label}):
                    x = Relu(x)
            return x

        return floats(function)

    once = rule(lambda x: Relu(Relu(x[0])), lambda x: Relu(x[0]))
    assert "disagree on _user_stream_label" in reasons(once, labelled("a", "b"))[1]
    graph = passes.explain(once, labelled("a", "a")).graph
    assert node_of(graph, "Relu").get_attr("_user_stream_label") == "a"


def test_depth_needs_no_recursion():
    def chain(x, length):
        for _ in range(length):
            x = Neg(x)
        return x

    graph = graph_of(lambda x: chain(x, 1200), (None, np.float32))
    assert passes.explain(DOUBLE_NEGATION, graph).effect_times == 600
    graph = graph_of(lambda x: Exp(chain(x, 1200)), (None, np.float32))
    deep = rule(lambda x: Exp(chain(x[0], 1200)), lambda x: Exp(x[0]))
    assert types(passes.explain(deep, graph).graph) == ["Exp"]


def ordered(x):
    with control_dependency_scope([Abs(x[0])]):
        return Neg(x[0])


@pytest.mark.parametrize(
    ("pattern", "problem"),
    [
        (lambda x: floats(lambda y: []), "it has no output"),
        (lambda x: x[0], "is not an operator"),
        (lambda x: Neg(x[1]), 'no output depends on Data "input_0"'),
        (ordered, "has a control edge"),
        (
            lambda x: If(x[0], [x[0]], 1, floats(Neg), graph_of(Abs, ([], "f4"), name="b")),
            "a subgraph",
        ),
        (lambda x: AddN([*x.any_number(0), x[1]]), "has others too"),
        (lambda x: AddN(x[:7]), "commuting more than 6 operands is not supported"),
        (lambda x: x[-1], "ValueError: .* negative"),
        (lambda x: x[1:], "ValueError: .* needs an end"),
        (lambda x: x[0:4:2], "ValueError: .* no step"),
        (list, "TypeError: inputs cannot be iterated"),
        (lambda x: None, "only must return a tensor"),
    ],
)
def test_bad_patterns(pattern, problem):
    with pytest.raises(passes.PassError, match=f'pass "Rule" failed .*{problem}'):
        passes.explain(rule(pattern, print, "commutative"), floats(Neg))


@pytest.mark.parametrize(
    ("replacement", "problem"),
    [
        (lambda self, inputs: inputs[1], "has 1 inputs, so no input 1"),
        (lambda self, inputs: [inputs[0]] * 2, '"Rule_replacement" has 2 outputs, but .* has 1'),
        (lambda self, match: floats(Maximum, 2), "has 2 inputs, but .* has 1"),
        (lambda self, match: None, "must be a Graph, not NoneType"),
    ],
)
def test_bad_replacements(replacement, problem):
    with pytest.raises(passes.PassError, match=f'{problem}\n  at Neg "Neg_0"'):
        passes.explain(rule(lambda x: Neg(x[0]), None, replacement=replacement), floats(Neg))


def test_a_pattern_keeps_a_holders_port_until_it_is_released():
    builder = GraphBuilder()
    halves = Split(0, builder.create_input(0), 2)
    pattern = passes.Pattern(builder.build_and_reset(halves))
    split = halves[0].node
    pattern.capture_tensor(halves[1]).capture_tensor(halves[1], 0)
    pattern.capture_tensor(passes.NodeIo(split, 1))
    assert pattern.get_captured_tensors() == [passes.NodeIo(split, port) for port in (1, 0, 1)]
    with pytest.raises(RuntimeError, match="none at index 2"):
        pattern.capture_tensor(split, 2)
    with pytest.raises(RuntimeError, match="is not a node of pattern"):
        pattern.capture_tensor(GraphBuilder().create_input(0))
    with pytest.raises(TypeError, match="source must be"):
        pattern.capture_tensor("x")
    assert pattern.is_valid() and pattern.release() and not pattern.is_valid()
    with pytest.raises(RuntimeError, match="released"):
        pattern.get_captured_tensors()


def test_no_patterns():
    nothing = type("Nothing", (passes.PatternFusionPass,), {"patterns": lambda self: None})
    assert reasons(nothing, floats(Neg)) == []
    with pytest.raises(passes.PassError, match="neither @pattern methods nor patterns"):
        passes.explain(type("Empty", (passes.PatternFusionPass,), {}), floats(Neg))
