import numpy as np
import pytest
from support import assert_same, graph_of, random

import ge
from ge.error import InputError
from ge.es import GraphBuilder
from ge.es import all as ops

GOOD, BAD = np.abs(random(40)), np.where(np.arange(40) == 33, -1, 1).astype(np.float32)


def checked(x):
    ops.Check(x >= 0, message="a value is {negative}")
    return x + 1


def body(name, function):
    builder = GraphBuilder(name)
    return builder.build_and_reset([function(builder.create_input(0))])


def test_a_check_runs_though_nothing_reads_it(tmp_path):
    ge.compile(graph_of(checked, (["n"], np.float32))).save(tmp_path / "checked.om")
    model = ge.load(tmp_path / "checked.om")
    with pytest.raises(InputError, match=r'Check ".*": a value is \{negative\}'):
        model(BAD)
    assert_same(model(GOOD), GOOD + 1)
    assert model(GOOD[:0]).shape == (0,)


def test_a_check_of_sizes_needs_no_kernel():
    def function(x):
        ops.Check(ops.Size(x) < 5, message="too long")
        return -x

    model = ge.compile(graph_of(function, (["n"], np.float32)))
    assert len(model.kernels) == 1
    assert_same(model(GOOD[:4]), -GOOD[:4])
    with pytest.raises(InputError, match="too long"):
        model(GOOD[:5])


def test_a_check_that_always_fails_does_so_when_it_runs():
    def function(x):
        ops.Check(x.get_owner_builder().create_const(np.array(False)), message="never")
        return -x

    model = ge.compile(graph_of(function, GOOD))
    with pytest.raises(InputError, match="never"):
        model(GOOD)


def in_a_branch(taken, x):
    ops.If(taken, [x], 1, body("then", checked), body("else", ops.Neg))
    return -x


def in_a_loop(taken, x):
    ops.For(0, ops.Cast(taken, dst_type=ge.graph.DataType.DT_INT32), 1, [x], 1, body("b", checked))
    return -x


def behind_a_switch(taken, x):
    checked(x.get_owner_builder().apply("Switch", [x, taken])[1])
    return -x


def behind_two_switches(taken, x):
    apply = x.get_owner_builder().apply
    inner = apply("Switch", [x, taken])[1]
    checked(apply("Switch", [inner, ops.Size(inner) < 0])[0])
    return -x


@pytest.mark.parametrize("function", [in_a_branch, in_a_loop, behind_a_switch, behind_two_switches])
def test_a_check_in_control_flow_runs_only_where_it_is_reached(function):
    model = ge.compile(graph_of(function, np.array(True), GOOD))
    assert_same(model(True, GOOD), -GOOD)
    assert_same(model(False, BAD), -BAD)
    with pytest.raises(InputError, match="negative"):
        model(True, BAD)
