"""Sizes such as 2*s0, in a graph that is marked as the C API marks it."""

import numpy as np
import pytest
from support import assert_same, random

import ge
from ge.error import ShapeError
from ge.es import GraphBuilder
from ge.es import all as ops
from ge.graph.names import SIZE_FORMULAS


def graph_of(formula, *sizes, is_marked=True):
    builder = GraphBuilder("sizes")
    inputs = [builder.create_input(n, name=f"x{n}", shape=[size]) for n, size in enumerate(sizes)]
    graph = builder.build_and_reset([formula(*inputs)])
    graph.attributes |= {SIZE_FORMULAS: True} if is_marked else {}
    return graph


def doubled(x, y):
    return ops.ConcatD([x, x], concat_dim=0, N=2) + y


def test_the_compiler_knows_a_formula_and_a_run_must_meet_it():
    model = ge.compile(graph_of(doubled, "(s0 + 0)", "(s0 * 2)"))
    assert [each.shape for each in (*model.inputs, *model.outputs)] == [("s0",), *[("2*s0",)] * 2]
    x, y = random(3), random(6)
    assert_same(model(x, y), np.tile(x, 2) + y)
    with pytest.raises(ShapeError, match=r'"x1": axis 0 has size 1, but 2\*s0 is 6'):
        model(x, y[:1])


def test_fixing_a_symbol_fixes_its_formulas():
    model = ge.compile(graph_of(doubled, "s0", "2*s0"), input_shapes={"x0": [4]})
    assert model.inputs[1].shape == (8,)
    with pytest.raises(ShapeError, match='"n - 5" is -1'):
        ge.compile(graph_of(doubled, "n", "n - 5"), input_shapes={"x0": [4]})


def test_a_symbol_that_no_input_shows_is_solved_for():
    model = ge.compile(graph_of(lambda x, y: y * 2, "2*n + 1", "Max(n, 1) * 3"))
    assert model(random(5), random(6)).shape == (6,)
    for sizes in ((5, 5), (4, 3), (0, 3)):
        with pytest.raises(ShapeError, match="axis 0"):
            model(*map(random, sizes))


@pytest.mark.parametrize(("size", "is_marked"), [("2*s0", False), ("a*b", True), ("a b", True)])
def test_any_other_text_is_a_name(size, is_marked):
    model = ge.compile(graph_of(lambda x, y: y * 2, "s0", size, is_marked=is_marked))
    assert model(random(3), random(5)).shape == (5,)
