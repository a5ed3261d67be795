import numpy as np
import pytest
from support import assert_same, check, graph_of, random

import ge
from ge.error import DataTypeError, GraphError, InputError, ShapeError, UnsupportedError
from ge.es import GraphBuilder
from ge.es import all as ops


def body(name, function):
    builder = GraphBuilder(name)
    results = function(*builder.create_inputs(function.__code__.co_argcount))
    return builder.build_and_reset(list(results) if isinstance(results, tuple) else [results])


def int32(number):
    return np.array(number, np.int32)


@pytest.mark.parametrize("operator", [ops.If, ops.StatelessIf])
def test_branches_may_differ_in_shape(operator):
    def function(cond, x):
        doubled = body("then", lambda x: ops.ConcatD([x, x], concat_dim=0))
        return operator(cond, [x], 1, doubled, body("else", lambda x: -x))[0] + 1

    def reference(cond, x):
        return (np.concatenate([x, x]) if cond else -x) + 1

    calls = [[int32(c), random(n, 3)] for c, n in [(5, 17), (0, 35), (1, 0), (0, 1)]]
    check(function, reference, *calls)


def test_a_condition_with_axes_is_true_if_it_has_elements():
    def function(cond, x):
        return ops.If(cond, [x], 1, body("then", lambda x: x + 1), body("else", lambda x: x - 1))

    calls = [[np.zeros(n, np.float32), random(4)] for n in (2, 0)]
    check(function, lambda cond, x: x + (1 if cond.size else -1), *calls)


def test_case_takes_the_last_branch_for_any_other_index():
    def function(index, x):
        functions = [lambda x: x * 0, lambda x: x, lambda x: x + x]
        return ops.Case(index, [x], 1, list(map(body, "abc", functions)))

    calls = [[int32(index), random(5)] for index in (0, 1, 2, 3, -1)]
    check(function, lambda index, x: x * int(index if 0 <= index < 3 else 2), *calls)


def test_the_branch_that_is_not_taken_does_not_fail():
    def function(cond, x, at):
        reads = body("then", lambda x, at: ops.Gather(x, at))
        return ops.If(cond, [x, at], 1, reads, body("else", lambda x, at: ops.Reshape(x, [2])))

    model = ge.compile(graph_of(function, np.array(True), random(3), int32([0])))
    assert_same(model(True, random(3), int32([2])), random(3)[2:])
    with pytest.raises(InputError, match="index 7 is out of range"):
        model(True, random(3), int32([7]))
    with pytest.raises(ShapeError, match="cannot reshape 3 elements"):
        model(False, random(3), int32([7]))


def test_branches_of_different_rank_compile_once_each():
    def function(cond, x):
        return ops.If(cond, [x], 1, body("then", lambda x: x[0]), body("else", lambda x: x))

    calls = [[np.array(cond), random(2, 3)] for cond in (True, False, True)]
    check(function, lambda cond, x: x[0] if cond else x, *calls)


def test_branches_of_different_types_are_refused():
    def function(cond, x):
        return ops.If(cond, [x], 1, body("then", lambda x: x > 0), body("else", lambda x: x))

    with pytest.raises(DataTypeError, match=r"bool\[3\] or float32\[3\]"):
        ge.compile(graph_of(function, np.array(True), random(3)))


@pytest.mark.parametrize("operator", [ops.While, ops.StatelessWhile])
def test_a_loop_may_grow_its_state(operator):
    weight = random(8, 8) / 3

    def function(n, x):
        cond = body("cond", lambda n, x, w: n > 0)
        step = body("body", lambda n, x, w: (n - 1, ops.ConcatD([x, x[-1:] @ w], concat_dim=0), w))
        return operator([n, x, weight], 3, cond, step)[1]

    def reference(n, x):
        for _ in range(n):
            x = np.concatenate([x, x[-1:] @ weight])
        return x

    calls = [[int32(n), random(rows, 8)] for n, rows in [(40, 2), (0, 3), (3, 0), (1, 17)]]
    check(function, reference, *calls)


def test_nested_loops_and_branches_count_collatz_steps():
    def function(limit):
        odd, even = body("odd", lambda n: n * 3 + 1), body("even", lambda n: n / 2)
        step = body("step", lambda n, k: (ops.If(n - n / 2 * 2, [n], 1, odd, even)[0], k + 1))
        going = body("going", lambda n, k: n > 1)
        each = body("each", lambda n, total: ops.While([n, total], 2, going, step)[1])
        return ops.For(int32(1), limit, int32(1), [0], 1, each)

    def steps(n):
        return 0 if n == 1 else 1 + steps(3 * n + 1 if n % 2 else n // 2)

    calls = [[int32(limit)] for limit in (30, 1, -4)]
    check(function, lambda limit: np.int64(sum(map(steps, range(1, limit)))), *calls)


def test_for_counts_like_range_and_may_omit_the_counter():
    def function(start, limit, delta):
        sums = ops.For(start, limit, delta, [int32(0)], 1, body("sum", lambda i, s: s + i))
        return sums + ops.For(start, limit, delta, [int32(0)], 1, body("count", lambda s: s + 1))

    def reference(*bounds):
        return [int32(sum(range(*bounds))), int32(len(range(*bounds)))]

    calls = [[*map(int32, x)] for x in [(0, 10, 3), (9, -3, -4), (5, 5, 1), (1, 0, 3), (0, 1, -3)]]
    check(function, reference, *calls)
    with pytest.raises(ShapeError, match="delta is 0"):
        ge.compile(graph_of(function, *calls[0]))(0, 1, 0)


def test_a_loop_over_float16_keeps_its_state_unrounded():
    def function(x):
        return ops.For(0, 100, 1, [x], 1, body("body", lambda x: x + 0.25))

    check(function, lambda x: x + np.float16(25), [np.full(3, 1024, np.float16)], tolerance=0)


def test_a_failure_ends_an_endless_loop():
    def function(x):
        cond = body("cond", lambda i, x: ops.Gather(x, i) < 100)
        return ops.While([0, x], 2, cond, body("body", lambda i, x: (i + 1, x)))[0]

    with pytest.raises(InputError, match="index 4 is out of range for size 4"):
        ge.compile(graph_of(function, random(4)))(random(4))


@pytest.mark.parametrize(
    ("step", "error", "text"),
    [
        (lambda x: x[0], ShapeError, r"changes from float32\[2, 2\] to float32\[2\]"),
        (lambda x: x > 0, DataTypeError, "changes from float32"),
        (lambda x: (x, x), GraphError, "takes 1 values but gives 2"),
        (lambda x, y: x, GraphError, 'subgraph "body" takes 2 inputs but gets 1'),
    ],
)
def test_a_body_that_does_not_fit_is_refused(step, error, text):
    cond = body("cond", lambda x: ops.Size(x) > 0)
    graph = graph_of(lambda x: ops.While([x], 1, cond, body("body", step)), random(2, 2))
    with pytest.raises(error, match=text):
        ge.compile(graph)


def test_a_call_fuses_with_its_surroundings():
    def function(x):
        return ops.PartitionedCall([x + 1], 1, body("f", lambda x: x * x))[0] - 2

    check(function, lambda x: (x + 1) ** 2 - 2, [random(17)], [random(0)])
    assert len(ge.compile(graph_of(function, random(17))).kernels) == 1


def test_deep_nesting_is_refused():
    graph = body("innermost", lambda x: x)
    for depth in range(40):
        builder = GraphBuilder(f"level{depth}")
        graph = builder.build_and_reset(
            ops.PartitionedCall([builder.create_input(0, shape=[1])], 1, graph)
        )
    with pytest.raises(UnsupportedError, match="nested more than 32 deep"):
        ge.compile(graph)


def test_switch_and_merge_run_one_side():
    def function(cond, x, at):
        builder = x.get_owner_builder()
        unless, when = builder.apply("Switch", [x, cond])
        return builder.apply("Merge", [[ops.Gather(when, at), unless * 2]])

    def reference(cond, x, at):
        return [x[at], int32(0)] if cond else [x * 2, int32(1)]

    calls = [[np.array(c), random(n), int32([at])] for c, n, at in [(True, 5, 1), (False, 0, 9)]]
    check(function, reference, *calls)
    unmerged = graph_of(lambda c, x, _: x.get_owner_builder().apply("Switch", [x, c]), *calls[0])
    with pytest.raises(GraphError, match="behind a Switch"):
        ge.compile(unmerged)
