"""A quick slice of the differential test, and proof that it notices what it looks for."""

import signal
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest

from fuzz.__main__ import failure
from fuzz.cases import Case
from fuzz.checking import check
from fuzz.growing import Grower, Kind
from fuzz.shrinking import shrink
from fuzz.steps import random_case
from ge._compiler.cpu.emit import kernels
from ge._compiler.cpu.emit.blocks import Scope
from ge._compiler.loops.functions import EXPANSIONS


@pytest.mark.parametrize("seed", range(100))
def test_a_random_graph_agrees_with_numpy_and_onnxruntime(seed):
    print(case := random_case(seed))
    check(case)


def chain(*op_types):
    g = Grower(0)
    x = g.fed([np.linspace(1, 2, 35).reshape(5, 7)] * g.calls, np.float32)
    for op_type in op_types:
        x = g.apply(op_type, [x], Kind.ROUNDS)
    return Case(g.nodes, [x], [0])


def test_a_wrong_answer_is_noticed_and_shrinks_to_its_node():
    case = chain("Abs", "Sqrt", "Tanh", "Neg", "Exp")
    assert failure(case, "cpu") is None
    with mock.patch.dict(EXPANSIONS, tanh=lambda x: x * 0.75):
        small = shrink(case, lambda case: failure(case, "cpu"))
        assert "35 of 35 differ" in failure(small, "cpu")
    assert [node.proto.op_type for node in small.nodes] == ["Tanh"]


@pytest.mark.parametrize("apart", ["start", "end"])
@pytest.mark.parametrize("kind", ["weight", "intermediate", "scratch"])
def test_a_buffer_that_slips_by_one_element_is_a_crash(kind, apart):
    g = Grower(0)
    x = g.fed([np.ones((300, 304))] * g.calls, np.float32)
    y = g.apply("Softmax", [g.apply("Mul", [x, g.constant(np.arange(304), np.float32)])])
    case = Case(g.nodes, [y], [0], {"streams": False, "fusion": kind == "scratch"}, apart)
    case.outputs[0].error = 1e-6
    assert failure(case, "cpu") is None
    slip, address = (4 if apart == "end" else -4), Scope.address

    def slipped_address(scope, source):
        own = scope.storage.weight_offsets if kind == "weight" else scope.block.arena_offsets
        return address(scope, source) + slip * (source in own)

    def slipped_scratch(module, schedule):
        scratch = tuple((buffer, offset + slip) for buffer, offset in schedule.scratch)
        return emit_tiles(module, replace(schedule, scratch=scratch))

    emit_tiles = kernels._emit_tiles
    patches = (kernels, "_emit_tiles", slipped_scratch), (Scope, "address", slipped_address)
    with mock.patch.object(*patches[kind != "scratch"]):
        assert failure(case, "cpu") == signal.strsignal(signal.SIGSEGV)
