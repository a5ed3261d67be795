"""A state's tensors stay on the device from run to run."""

import copy

import numpy as np
import pytest
import torch
from support import assert_same, graph_of, onnx_model, random

import ge
from ge._compiler.gpu.run import executable, tensors
from ge.error import InputError, ShapeError
from ge.es import all as es

PLACE = "cuda" if torch.cuda.is_available() else "cpu"
APPEND = """
append (T[1, new, 4] x, T[1, old, 4] past, int64[1] at)
    => (T[1, 1, 4] picked, T[1, all, 4] present) {
    doubled = Add(x, x)
    present = Concat<axis = 1>(past, doubled)
    picked = Gather<axis = 1>(present, at)
}"""
ATTENTION = """
attention (float[1, new, 64] q, float[1, new, 32] k, float[1, new, 32] v,
           float[1, 2, old, 16] past_k, float[1, 2, old, 16] past_v, int32[1] last, int32 total)
    => (float[1, new, 64] y, float[1, 2, all, 16] present_k, float[1, 2, all, 16] present_v) {
    y, present_k, present_v = com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 2>(
        q, k, v, past_k, past_v, last, total)
}"""


def appending(kind="float"):
    source = onnx_model(APPEND.replace("T[", f"{kind}["))
    return ge.compile(source, device="cuda", carry={"present": "past"})


@pytest.mark.parametrize(("kind", "dtype"), [("float", "f4"), ("float16", "f2"), ("int64", "i8")])
def test_a_concatenation_appends(kind, dtype, tmp_path):
    appending(kind).save(tmp_path / "m.om")
    model, whole = ge.load(tmp_path / "m.om", device="cuda"), np.zeros((1, 0, 4), dtype)
    state = model.new_state(sizes={"old": 0})
    for count in (1, 0, 70, 1):
        x = random(1, count, 4, dtype=dtype)
        whole = np.concatenate([whole, 2 * x], 1)
        assert_same(model(x, [-1], state=state), whole[:, -1:], 0)
    assert_same(state["past"], whole, 0)


def test_only_inputs_and_outputs_cross(monkeypatch):
    model, x, crossed = appending(), random(1, 1, 4), []
    state = model.new_state({"past": random(1, 50, 4)})
    model(x, [0], state=state)
    for module, name in (
        (executable, "uploaded"),
        (executable, "downloaded"),
        (tensors, "downloaded"),
    ):
        move = getattr(module, name)
        monkeypatch.setattr(module, name, lambda x, y, f=move: crossed.append(x.nbytes) or f(x, y))
    assert_same(model(x, [-1], state=state), 2 * x, 0)
    assert crossed == [16, 8, 16]
    picked = model(torch.from_numpy(x).to(PLACE), [50], state=state)
    assert picked.tolist() == (2 * x).tolist() and isinstance(picked, torch.Tensor)
    assert crossed == [16, 8, 16, 8]


def test_copies_cuts_and_failures_leave_other_states_alone():
    model, first, x = appending(), random(1, 5, 4), random(1, 1, 4)
    state, longer = model.new_state({"past": first}), np.concatenate([first, 2 * x], 1)
    model(x, [0], state=state)
    other = copy.deepcopy(state)
    state["past"][...] = 0
    with pytest.raises(InputError, match="index 999 is out of range"):
        model(x, [999], state=state)
    with pytest.raises(ShapeError, match="has shape"):
        model(random(2, 1, 4), [0], state=state)
    assert model.explain([x, [0]], state=state).html
    assert_same(state["past"], longer, 0)
    state.truncate(2, axis=1)
    model(x, [0], state=state)
    assert_same([state["past"], other["past"]], [longer[:, [0, 1, 5]], longer], 0)


def test_a_cache_of_fixed_size_is_updated():
    def update(cache, x, start):
        return es.UpdateCache(cache, x, start), es.ReduceSum(cache, [1])

    want, x = np.zeros((1, 6, 4), np.float32), random(1, 2, 4)
    graph = graph_of(update, want, x, np.array([0]))
    plain = ge.compile(graph)
    model = ge.compile(graph, device="cuda", carry={plain.outputs[0].name: plain.inputs[0].name})
    state = model.new_state()
    for start in (0, 4, 1, 1):
        assert_same(model(x, [start], state=state), want.sum(1))
        want[:, start : start + 2] = x
    assert_same([*state.values()], [want], 0)


def test_a_carried_axis_chooses_the_variant():
    def reduced(x, axis):
        return es.ReduceSum(x, axis), 1 - axis

    graph = graph_of(reduced, x := random(2, 3), np.array([0]))
    plain = ge.compile(graph)
    model = ge.compile(graph, device="cuda", carry={plain.outputs[1].name: plain.inputs[1].name})
    state = model.new_state()
    for axis in (0, 1, 0):
        assert_same(model(x, state=state), x.sum(axis))


def test_grouped_attention_agrees_with_the_cpu():
    source, length = onnx_model(ATTENTION), 0
    source.opset_import.add(domain="com.microsoft", version=1)
    models = [ge.compile(source, device=x, carry={"present_*": "past_*"}) for x in ("cuda", "cpu")]
    states = [model.new_state(sizes={"old": 0}) for model in models]
    for count in (9, 1, 1):
        length += count
        feeds = {x: random(1, count, 64 if x == "q" else 32, seed=length + ord(x)) for x in "qkv"}
        feeds |= {"last": np.int32([length - 1]), "total": np.array(length, np.int32)}
        assert_same(*(x.run(feeds, state=y) for x, y in zip(models, states, strict=True)))
    assert_same(*([*state.values()] for state in states), 0)
