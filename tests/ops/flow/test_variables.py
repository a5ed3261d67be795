from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_same, graph_of, random

import ge
from ge.error import FileError, GeError, GraphError, InputError, ShapeError
from ge.es import GraphBuilder
from ge.es import all as ops
from ge.es.graph_builder import InputType, control_dependency_scope
from ge.ge_global import GeApi
from ge.session import Session


def variable(builder, *shape, name="v"):
    return builder.create_variable(0, name).set_shape(shape)


def floats(*numbers):
    return np.array(numbers, np.float32)


@pytest.fixture
def session():
    GeApi.ge_initialize({"ge.graphRunMode": "1"})
    yield Session()
    GeApi.ge_finalize()


def test_a_variable_lives_across_runs_and_starts_at_zero():
    def function(x):
        total = variable(x.get_owner_builder(), 17)
        return [total * 1, ops.AssignSub(ops.AssignAdd(total, x), 1), total]

    model, x = ge.compile(graph_of(function, random(17))), random(17)
    assert [each.name for each in model.inputs] == ["input_0"] and len(model.outputs) == 3
    for run in range(3):
        results = model.run([x])
        assert_same(results, [(x - 1) * run, (x - 1) * (run + 1), (x - 1) * (run + 1)])
        results[1][:] = results[2][:] = 99


def test_graphs_of_a_session_share_variables_by_name(session):
    writer, reader = GraphBuilder("writer"), GraphBuilder("reader")
    ops.Assign(writer.create_variable(0, "w"), writer.create_input(0), validate_shape=False)
    session.add_graph(1, writer.build_and_reset([]))
    session.add_graph(2, reader.build_and_reset([reader.create_variable(0, "w") * 2]))
    with pytest.raises(GeError, match='variable "w" is read before it has a value'):
        session.run_graph(2, [])
    for value in (random(3, 2), random(0), random(35)):
        assert session.run_graph(1, [value]) == []
        assert_same(session.run_graph(2, [])[0].numpy(), value * 2)


def test_a_control_edge_orders_a_read_after_a_later_assignment():
    builder = GraphBuilder()
    v = variable(builder, 2)
    early, late = ops.Identity(v), ops.Identity(v)
    assigned = ops.Assign(v, floats(1, 2))
    builder.add_control_dependency(late, [assigned])
    with control_dependency_scope([late]):
        ops.AssignAdd(v, 10)
    model = ge.compile(builder.build_and_reset([late, early]))
    assert_same(model.run([]), [floats(1, 2), floats(0, 0)])
    assert_same(model.run([]), [floats(1, 2), floats(11, 12)])


def test_branches_and_loops_assign():
    then, otherwise, step = GraphBuilder("then"), GraphBuilder("else"), GraphBuilder("step")
    ops.AssignAdd(then.create_input(0), 1)
    otherwise.create_input(0)
    counter = step.create_input(0)
    branches = then.build_and_reset([]), otherwise.build_and_reset([])
    ops.If(counter > 2, [variable(step)], 0, *branches)
    body = step.build_and_reset([])

    def function(limit):
        v = variable(limit.get_owner_builder())
        ops.For(0, limit, 1, [], 0, body)
        return v

    model = ge.compile(graph_of(function, np.array(0)))
    assert [float(model(limit)) for limit in (10, 0, 4)] == [7, 7, 8]


def test_scatters_update_a_variable_and_a_failed_run_changes_nothing():
    def function(at, rows):
        v = variable(at.get_owner_builder(), 3, 2)
        return ops.ScatterNdUpdate(ops.ScatterUpdate(v, at, rows), [[0, 1]], [5.0])

    model = ge.compile(graph_of(function, (["n"], np.int32), (["n", 2], np.float32)))
    assert_same(model([2], [[1, 2]]), floats([0, 5], [0, 0], [1, 2]))
    with pytest.raises(InputError, match="index 3 is out of range for size 3"):
        model([1, 3], [[7, 7], [7, 7]])
    assert_same(model([], np.zeros((0, 2), np.float32)), floats([0, 5], [0, 0], [1, 2]))


def test_an_initial_value_and_concurrent_runs():
    builder = GraphBuilder()
    count = builder.create_variable(0, "count")
    count.node.set_attr("value", ge.graph.Tensor(np.array([100])))
    model = ge.compile(builder.build_and_reset([ops.AssignAdd(count, 1)]))
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(lambda _: int(model()[0]), range(200))) == list(range(101, 301))


def test_only_a_reference_input_is_written_back():
    builder = GraphBuilder()
    cache = builder.create_input(0, type_str=InputType.REF_DATA, shape=["n"])
    plain = builder.create_input(1, shape=["n"])
    model = ge.compile(builder.build_and_reset([ops.AssignAdd(x, 1) for x in (cache, plain)]))
    arrays = [floats(1, 2), floats(3, 4)]
    assert_same(model.run(arrays), [floats(2, 3), floats(4, 5)])
    assert_same(arrays, [floats(2, 3), floats(3, 4)])


def test_assignments_that_do_not_fit_are_refused():
    graph = graph_of(lambda x: ops.Assign(variable(x.get_owner_builder(), 2), x), random(3))
    with pytest.raises(ShapeError, match="has size 2 where its new value has 3"):
        ge.compile(graph)
    builder = GraphBuilder()
    graph = builder.build_and_reset([ops.AssignAdd(builder.create_variable(0, "v"), 1)])
    with pytest.raises(GraphError, match="read before it has a value"):
        ge.compile(graph)


def test_a_file_constant_is_read_whole(tmp_path):
    random(5, 7).tofile(path := tmp_path / "a weight.bin")

    def compiled(shape):
        builder = GraphBuilder()
        weight = ops.FileConstant(builder, file_path=str(path), shape=shape, dtype=np.float32)
        return ge.compile(builder.build_and_reset([weight]))

    assert_same(compiled([5, 7])(), random(5, 7))
    with pytest.raises(FileError, match="has 140 bytes where 160 are expected"):
        compiled([5, 8])
