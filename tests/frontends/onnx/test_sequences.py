"""Sequences and optional values, against onnxruntime."""

import numpy as np
import pytest
from support import assert_same, check_onnx, onnx_model, random

import ge
from ge.error import DataTypeError, InputError, ShapeError, UnsupportedError

RAGGED = [random(2, 3), random(0, 3), random(4, 3), random(1, 3)]


def test_a_position_may_come_from_the_call():
    text = """g (seq(float[a, b]) items, float[n, 3] x, int64 at)
            => (seq(float[]) longer, seq(float[]) shorter, float[] item, int64 count) {
        longer = SequenceInsert(items, x, at)  shorter = SequenceErase(items, at)
        item = SequenceAt(items, at)  count = SequenceLength(longer) }"""
    calls = [{"items": RAGGED, "x": random(5, 3), "at": np.array(n)} for n in range(-4, 4)]
    model = check_onnx(text, *calls)
    assert str(model.inputs[0]) == "items: sequence of float32"
    assert [each.container for each in model.outputs] == ["sequence", "sequence", "", ""]
    with pytest.raises(ShapeError, match="position 7 is outside a sequence of 4 items"):
        model.run(calls[0] | {"at": np.array(7)})
    with pytest.raises(InputError, match='input "items" must be a list, not ndarray'):
        model.run(calls[0] | {"items": random(2, 2, 3)})
    with pytest.raises(InputError, match='input "items" is missing'):
        model.run({"x": random(5, 3), "at": np.array(0)})
    with pytest.raises(ShapeError, match='input "items" has an item of rank 3, above 2'):
        model.run(calls[0] | {"items": [random(1, 1, 1)]})


@pytest.mark.parametrize("axis", [0, -1])
def test_items_of_several_lengths_are_joined(axis):
    text = f"g (seq(float[a, b]) items) => (y) {{ y = ConcatFromSequence<axis={axis}>(items) }}"
    items = RAGGED if axis == 0 else [item.T.copy() for item in RAGGED]
    model = check_onnx(text, {"items": items}, {"items": items[2:3]})
    with pytest.raises(InputError, match="do not fit together"):
        model.run({"items": [random(2, 3), random(3, 2)]})
    with pytest.raises(ShapeError, match="the sequence is empty"):
        model.run({"items": []})


@pytest.mark.parametrize("split", ["x", "x, three", "x, lengths"])
@pytest.mark.parametrize("keeps", [0, 1])
def test_splitting(split, keeps):
    keeps = keeps if split == "x" else 1
    text = f"""g (float[n, 7] x) => (seq(float[]) items, float[] last)
            <int64 three = {{3}}, int64[3] lengths = {{2, 0, 5}}, int64 at = {{-1}}> {{
        items = SplitToSequence<axis=1, keepdims={keeps}>({split})
        last = SequenceAt(items, at) }}"""
    model = check_onnx(text, {"x": random(2, 7)}, {"x": random(5, 7)})
    assert model.outputs[1].shape == ("n", *([5] if "lengths" in split else [1] * keeps))


def test_a_sequence_that_is_known_on_import_costs_nothing():
    text = """g (float[3] a, float[2, 2] b) => (float[] y) <int64 one = {1}, int64 zero = {0}> {
        first = SequenceConstruct(a, b)  more = SequenceInsert(first, a, zero)
        fewer = SequenceErase(more, one)  item = SequenceAt(fewer, one)  y = Relu(item) }"""
    model = check_onnx(text, {"a": random(3), "b": random(2, 2)})
    assert len(model.kernels) == 1 and model.outputs[0].shape == (2, 2)


GROWING = """g (float[n, 3] x, int64 trips) => (seq(float[]) items)
        <bool go = {1}, int64[1] zero = {0}> {
    empty = SequenceEmpty<dtype=1>()
    items = Loop(trips, go, empty) <
        body = b (int64 i, bool c, seq(float[]) old) => (bool k, seq(float[]) new) {
        k = Identity(c)  end = Unsqueeze(i, zero)  item = Slice(x, zero, end)
        two = Constant<value_int=2>()  is_late = Greater(i, two)
        new = If(is_late) <
            then_branch = t () => (seq(float[]) same) { same = Identity(old) },
            else_branch = e () => (seq(float[]) more) { more = SequenceInsert(old, item) }> }> }"""


def test_the_items_that_a_loop_gives_can_be_read():
    outputs = "(float[] joined, float[] last)"
    text = GROWING.replace("(seq(float[]) items)", outputs).removesuffix("}")
    text += """joined = ConcatFromSequence<axis=0>(items)
        back = Constant<value_int=-1>()  last = SequenceAt(items, back) }"""
    check_onnx(text, {"x": random(4, 3), "trips": np.array(5)})


def test_a_loop_and_a_branch_grow_a_sequence(tmp_path):
    calls = [{"x": random(4, 3), "trips": np.array(n)} for n in (5, 0, 2)]
    model = check_onnx(GROWING, *calls)
    model.save(tmp_path / "m.om")
    assert_same(ge.load(tmp_path / "m.om").run(calls[0]), model.run(calls[0]))
    assert model.profile(calls[0], seconds=0.01)


def test_items_may_differ_in_rank():
    text = """g (seq(float[]) items, float[2] x) => (seq(float[]) more) {
        more = SequenceInsert(items, x) }"""
    calls = [[random(), random(2, 1, 3)], [], [random()]]
    check_onnx(text, *({"items": items, "x": random(2)} for items in calls))


def test_optional_values():
    text = """g (optional(float[n]) x, float[2] other) => (float[] y, optional(float[]) same) {
        has = OptionalHasElement(x)  same = Identity(x)
        y = If(has) <then_branch = t () => (float[] a) { a = OptionalGetElement(x) },
                     else_branch = e () => (float[] b) { b = Neg(other) }> }"""
    model = check_onnx(text, {"x": random(3), "other": random(2)}, {"x": None, "other": random(2)})
    assert_same(model.run({"other": random(2)}), [-random(2), None])
    model = ge.compile(
        onnx_model(
            "g (optional(seq(float[n])) x) => (seq(float[]) y) { y = OptionalGetElement(x) }"
        )
    )
    assert model([]) == []
    with pytest.raises(InputError, match="the optional value is absent"):
        model(None)


def test_a_container_is_refused_where_a_tensor_belongs(tmp_path):
    with pytest.raises(DataTypeError, match='Relu "y": input 0 cannot be a sequence of numbers'):
        ge.compile(onnx_model("g (seq(float[2]) x) => (float[] y) { y = Relu(x) }"))
    with pytest.raises(UnsupportedError, match='"x": it is a sequence within a sequence'):
        ge.compile(onnx_model("g (seq(seq(float[2])) x) => (int64 y) { y = SequenceLength(x) }"))


def test_a_map_over_pieces_whose_lengths_come_from_the_call():
    text = """g (float[n, 3] x, int64[k] lengths) => (seq(float[]) mapped) {
        items = SplitToSequence(x, lengths)
        mapped = SequenceMap(items)<body = b (float[?, 3] a) => (float[?, 3] y) { y = Neg(a) }> }"""
    check_onnx(text, {"x": random(5, 3), "lengths": np.array([2, 0, 3])})
