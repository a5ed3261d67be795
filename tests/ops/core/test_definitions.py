import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import assert_same, check, graph_of, random

import ge
from ge.error import GraphError, InputError, ShapeError, UnsupportedError
from ge.es import GraphBuilder
from ge.ops import Float, Ints, Tensor, checked_index, compute, math, operator, require_equal

pytestmark = pytest.mark.usefixtures("forget_extensions")


def define_scale(factor):
    @operator()
    def Scaled(x: Float, shift: Float | None, *, power: int = 1) -> Float:
        y = x**power * factor
        return y if shift is None else y + shift

    return Scaled


def test_the_example_fuses_into_one_kernel():
    example = Path(__file__).parents[3] / "examples/custom_operator.py"
    printed = subprocess.run([sys.executable, example], capture_output=True, text=True, check=True)
    assert "sum_0" in printed.stdout and "sum_1" not in printed.stdout
    assert "float32 ('tokens', 768)" in printed.stdout and "agrees" in printed.stdout


def test_one_function_builds_infers_promotes_and_composes():
    scaled = define_scale(3)

    @operator(outputs="total *rows")
    def Apart(x: Float, *, picks: Ints) -> tuple[Float, list[Float]]:
        return math.exp(scaled(x, None)).sum([0]), [x.row(n) for n in picks]

    def function(x, n):
        total, rows = Apart(x, picks=[2, 0], rows_num=2)
        assert rows[0].shape == x.shape[1:]
        return scaled(n, power=2), scaled(x=x, shift=1.5), total, *rows

    def reference(x, n):
        return np.float32(3 * n * n), 3 * x + 1.5, np.exp(3 * x).sum(0), x[2], x[0]

    n = random(4, dtype=np.int32)
    check(function, reference, [random(3, 5), n], [random(3, 40), n], tolerance=1e-4)


def test_checks_name_the_node():
    @operator()
    def Pick(table: Tensor, rows: Tensor) -> Tensor:
        require_equal(table.shape[1], rows.shape[0], "{} columns need as many rows, not {}")
        return compute(rows.shape, lambda i: table[checked_index(rows[i], table.shape[0]), i])

    model = ge.compile(graph_of(Pick, random(3, 2), (["n"], np.int64)))
    assert_same(model(random(3, 2), [2, 0]), random(3, 2)[[2, 0], [0, 1]])
    with pytest.raises(InputError, match=r'Pick "Pick_0": index 3 is out.*\n  built at'):
        model(random(3, 2), [3, 0])
    with pytest.raises(ShapeError, match="2 columns need as many rows, not 1"):
        model(random(3, 2), [0])


def test_an_om_file_runs_without_the_definition(tmp_path):
    ge.compile(graph_of(define_scale(3), random(4))).save(tmp_path / "net.om")
    graph_of(define_scale(3), random(4)).save_to_air(str(tmp_path / "net.air"))
    assert_same(ge.compile(tmp_path / "net.air")(random(4)), random(4) * 3)
    del ge.ops.DEFINITIONS["Scaled"]
    assert_same(ge.load(tmp_path / "net.om")(random(4)), random(4) * 3)
    with pytest.raises(UnsupportedError, match="unsupported operators: Scaled"):
        ge.compile(tmp_path / "net.air")


def test_the_cache_never_serves_an_earlier_definition(cache):
    for factor in (2, 3):
        assert_same(
            ge.compile(graph_of(define_scale(factor), random(4)))(random(4)), random(4) * factor
        )


def test_an_operator_without_inputs_takes_the_builder():
    @operator()
    def Ramp(*, length: int) -> Tensor:
        return compute([length], ge._compiler.loops.values.size_value)

    builder = GraphBuilder("ramp")
    with pytest.raises(TypeError, match="Ramp needs length"):
        Ramp(owner_builder=builder)
    graph = builder.build_and_reset([Ramp(owner_builder=builder, length=100)])
    assert_same(ge.compile(graph)(), np.arange(100))


def test_mistakes_in_a_definition():
    def Add(x: Float): ...
    def Bare(x): ...
    def Positional(x: Float, epsilon: float): ...
    def Table(x: Float, *, table: dict): ...
    def Many(*x: Float): ...
    def Mixed(x: Float, y: ge.ops.Bool): ...

    for function, problem in [
        (Add, "Add is already defined"),
        (Bare, "x of Bare needs an annotation"),
        (Positional, "epsilon must be a tensor"),
        (Table, "attribute table must be an int"),
        (Many, "use a list"),
        (Mixed, "need one annotation"),
    ]:
        with pytest.raises((TypeError, ValueError), match=problem):
            operator()(function)
    with pytest.raises(TypeError, match="parentheses"):
        operator(Bare)

    @operator()
    def Number(x: Float):
        return 1.5

    with pytest.raises(GraphError, match="gives a float, not a tensor"):
        ge.compile(graph_of(Number, random(2)))
