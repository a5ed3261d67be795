"""Tensors that are carried from run to run, and written in place."""

import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import pytest
from support import assert_same, onnx_model, random

import ge
from ge.error import InputError, ShapeError, UnsupportedError
from ge.es import GraphBuilder
from ge.es import all as es

APPEND = """
append (T[batch, new, 4] x, T[batch, old, 4] past, int64[1] at)
    => (T[batch, 4] y, T[batch, 1, 4] picked, T[batch, all, 4] present)
    <int64[1] one = {1}> {
    doubled = Add(x, x)
    present = Concat<axis = 1>(past, doubled)
    y = ReduceMax<keepdims = 0>(present, one)
    picked = Gather<axis = 1>(present, at)
}"""
UPDATE = """
update (float[50, 4] table, int64[n, 1] rows, float[n, 4] x, int64[1] at)
    => (float[1, 4] y, float[50, 4] next) {
    next = ScatterND<reduction = "R">(table, rows, x)
    y = Gather(next, at)
}"""
WINDOW = """
window (float[n] x, float[3] last) => (float[m] y, float[3] next)
    <int64[1] start = {-3}, int64[1] end = {1000000}> {
    y = Concat<axis = 0>(last, x)
    next = Slice(y, start, end)
}"""
ATTENTION = """
attention (float[1, new, 64] q, float[1, new, 32] k, float[1, new, 32] v,
           float[1, 2, old, 16] past_k, float[1, 2, old, 16] past_v, int32[1] last, int32 total)
    => (float[1, new, 64] y, float[1, 2, all, 16] present_k, float[1, 2, all, 16] present_v) {
    y, present_k, present_v = com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 2>(
        q, k, v, past_k, past_v, last, total)
}"""


def appending(kind="float"):
    return ge.compile(onnx_model(APPEND.replace("T[", f"{kind}[")), carry={"present": "past"})


@pytest.fixture(scope="module")
def model():
    return appending()


def step(model, state, x, at=0):
    return model.run({"x": x, "at": [at]}, state=state)


@pytest.mark.parametrize(("kind", "dtype"), [("float", "f4"), ("float16", "f2"), ("int64", "i8")])
def test_a_concatenation_appends_through_many_capacities(kind, dtype, tmp_path):
    appending(kind).save(tmp_path / "m.om")
    model, whole = ge.load(tmp_path / "m.om"), np.zeros((2, 0, 4), dtype)
    assert [x.name for x in (*model.inputs, *model.outputs)] == ["x", "at", "y", "picked"]
    state = model.new_state(sizes={"batch": 2})
    for count in (1, 0, 70, 1, 300, 5):
        x = random(2, count, 4, dtype=dtype)
        whole = np.concatenate([whole, 2 * x], 1)
        assert_same(step(model, state, x, -1), [whole.max(1), whole[:, -1:]], 0)
        assert state.length == whole.shape[1]
    assert_same(state["past"], whole, 0)


def test_a_step_writes_into_the_memory_that_the_state_has(model):
    state = model.new_state({"past": random(1, 100, 4)})
    before = state._buffers["past"]
    step(model, state, x := random(1, 2, 4))
    assert_same(before[:, 100:102], 2 * x, 0)


def test_copies_and_cuts_go_their_own_ways(model):
    first, x = random(1, 5, 4), random(1, 1, 4)
    state = model.new_state({"past": first})
    other = copy.deepcopy(state)
    state.truncate(2)
    step(model, state, x)
    assert_same(state["past"], np.concatenate([first[:, :2], 2 * x], 1), 0)
    assert_same(other["past"], first, 0)
    state["past"][...] = 0
    assert state["past"].all()
    with pytest.raises(InputError, match="length 3 cannot be cut to 4"):
        state.truncate(4)


def test_a_failed_append_changes_nothing(model):
    state = model.new_state({"past": (first := random(1, 5, 4))})
    with pytest.raises(InputError, match="index 999 is out of range"):
        step(model, state, random(1, 200, 4), 999)
    with pytest.raises(ShapeError, match="sizes 1 and 2 differ on axis 0"):
        step(model, state, random(2, 1, 4))
    assert_same(state["past"], first, 0)


@pytest.mark.parametrize("reduction", ["none", "add"])
def test_a_failed_update_is_undone(reduction):
    model = ge.compile(onnx_model(UPDATE.replace('"R"', f'"{reduction}"')), carry={"next": "table"})
    assert model._native.compiled.binary.in_place
    first = random(50, 4)
    state, want, x = model.new_state({"table": first}), first.copy(), random(3, 4)
    for rows, at in (([3, 3, 7], 50), ([3, 7, 50], 0)):
        with pytest.raises(InputError, match="50 is out of range"):
            model.run([np.array(rows)[:, None], x, [at]], state=state)
        assert_same(state["table"], want, 0)
    want[[3, -1, 7]] = x + want[[3, -1, 7]] * (reduction == "add")
    assert_same(model([[3], [-1], [7]], x, [7], state=state), want[7:8])
    assert_same([state["table"], first], [want, random(50, 4)])


def test_an_old_value_that_is_still_read_is_not_overwritten():
    text = UPDATE.replace('"R"', '"none"').replace("Gather(next", "Gather(table")
    model = ge.compile(onnx_model(text), carry={"next": "table"})
    state, x = model.new_state({"table": (first := random(50, 4))}), random(1, 4)
    assert_same(model([[7]], x, [7], state=state), first[7:8], 0)
    assert_same(model([[7]], 2 * x, [7], state=state), x, 0)


def test_a_variable_is_updated_in_place():
    builder, first = GraphBuilder(), random(1000, 8)
    table = builder.create_variable(0, "table")
    table.node.set_attr("value", ge.graph.Tensor(first))
    rows = builder.create_input(0, shape=["n"], data_type=np.int64)
    x = builder.create_input(1, shape=["n", 8])
    model = ge.compile(builder.build_and_reset([es.ScatterUpdate(table, rows, x)[:2]]))
    assert model._native.compiled.binary.in_place
    kept = model([0], x := random(1, 8))
    with pytest.raises(InputError):
        model([1, 1000], random(2, 8))
    assert_same(model([0], 2 * x), np.concatenate([2 * x, first[1:2]]), 0)
    assert_same([kept[:1], first], [x, random(1000, 8)], 0)


def test_a_state_that_slides():
    model, signal = ge.compile(onnx_model(WINDOW), carry={"next": "last"}), random(20)
    state, padded = model.new_state(), np.pad(signal, (3, 0))
    for start in range(0, 20, 5):
        assert_same(model(signal[start : start + 5], state=state), padded[start : start + 8], 0)


def test_grouped_attention_agrees_with_onnx_runtime():
    source = onnx_model(ATTENTION)
    source.opset_import.add(domain="com.microsoft", version=1)
    model = ge.compile(source, carry={"present_*": "past_*"})
    session = onnxruntime.InferenceSession(source.SerializeToString())
    state, length = model.new_state(), 0
    held = dict(state)
    for count in (9, 1, 1, 130, 1, 700, 1):
        length += count
        feeds = {x: random(1, count, 64 if x == "q" else 32, seed=length + ord(x)) for x in "qkv"}
        feeds |= {"last": np.int32([length - 1]), "total": np.array(length, np.int32)}
        want, held["past_k"], held["past_v"] = session.run(None, feeds | held)
        assert_same(model.run(feeds, state=state), want)
    assert state.length == length
    assert_same([*state.values()], [*held.values()], 0)


def test_threads_share_a_model(model):
    def converse(seed):
        state, whole = model.new_state(), random(1, 150, 4, seed=seed)
        for position in range(150):
            step(model, state, whole[:, position : position + 1])
        assert_same(state["past"], 2 * whole, 0)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(converse, range(8)))


def test_profiling_leaves_the_state(model):
    state = model.new_state({"past": random(1, 5, 4)})
    assert model.profile([random(1, 1, 4), [0]], seconds=0.01, state=state).kernels
    assert state.length == 5


@pytest.mark.parametrize(
    ("carry", "error", "message"),
    [
        ({"presnt": "past"}, InputError, r'(?s)no output "presnt".*present'),
        ({"present": "pst"}, InputError, "pst"),
        ({"present": "past", "picked": "past"}, InputError, "two outputs are carried"),
        ({"y": "past"}, ShapeError, 'cannot be carried to input "past"'),
        (["present"], TypeError, "carry must be a dict"),
    ],
)
def test_bad_pairs_are_refused(carry, error, message):
    with pytest.raises(error, match=message):
        ge.compile(onnx_model(APPEND.replace("T[", "float[")), carry=carry)


def test_a_call_needs_the_models_own_state(model):
    x = random(1, 1, 4)
    for state, message in ((None, "needs a state"), (appending().new_state(), "not its own")):
        with pytest.raises(InputError, match=message):
            step(model, state, x)
    with pytest.raises(InputError, match='"past" comes from the state'):
        model.run({"x": x, "at": [0], "past": x}, state=model.new_state())


EXPORTED = """
exported (float[1, 4, new, 16] q, float[1, 2, new, 16] k, float[1, 2, old, 16] past)
    => (float[1, 4, new, all] y, float[1, 2, all, 16] present)
    <int64[1] two = {2}, int64[5] twice = {1, 1, 2, 1, 1}, int64[2] heads = {1, 4},
     float s = {0.3}> {
    present = Concat<axis = 2>(past, k)
    rest = Shape<start = 2>(present)
    shape = Concat<axis = 0>(heads, rest)
    grouped = Unsqueeze(present, two)
    repeated = Expand(grouped, twice)
    keys = Reshape(repeated, shape)
    turned = Transpose<perm = [0, 1, 3, 2]>(keys)
    scaled = Mul(turned, s)
    y = MatMul(q, scaled)
}"""


def test_repeated_and_scaled_keys_are_read_where_they_lie():
    model = ge.compile(onnx_model(EXPORTED), carry={"present": "past"})
    state, q = model.new_state({"past": random(1, 2, 5000, 16)}), random(1, 4, 1, 16)
    scores = model(q, random(1, 2, 1, 16), state=state)
    assert_same(scores, q @ state["past"].repeat(2, 1).swapaxes(2, 3) * np.float32(0.3))
    assert model.arena_bytes < state["past"].nbytes / 4


@pytest.mark.parametrize("attributes", ["is_causal = 1", "is_causal = 0, softcap = 5.0"])
def test_attention_in_parts_and_without_its_masked_half(attributes):
    text = f"""
    attention (float[b, 4, new, 16] q, float[b, 2, new, 16] k, float[b, 2, new, 16] v,
               float[b, 2, old, 16] past_k, float[b, 2, old, 16] past_v)
        => (float[b, 4, new, 16] y, float[b, 2, all, 16] present_k,
            float[b, 2, all, 16] present_v) {{
        y, present_k, present_v = Attention<{attributes}>(q, k, v, "", past_k, past_v)
    }}"""
    source = onnx_model(text, 23)
    model, plain = ge.compile(source, carry={"present_*": "past_*"}), ge.compile(source)
    state = model.new_state(sizes={"b": 2})
    for count in (601, 1, 2, 0, 7, 333, 1):
        feeds = {x: random(2, 4 if x == "q" else 2, count, 16, seed=ord(x)) for x in "qkv"}
        feeds["v"][0, 0, :1, 0] = np.inf
        want = plain.run(feeds | dict(state))[0]
        assert_same(model.run(feeds, state=state), want)


TWO_STATES = """
two (float[n, 3] x, float[p, 3] s, float[q, 3] t) => (float[] y, float[] s2, float[] t2)
    <int64[1] zero = {0}, int64[1] back = {-2}, int64[4] pads = {0, 0, 2, 0}> {BODY}"""


@pytest.mark.parametrize(
    ("body", "appends"),
    [
        ("s2 = Join(s, x) t2 = Join(t, x, x) y = Join(s2, t2)", 2),
        ("s2 = Join(s, x) t2 = Identity(s2) y = Identity(s2)", 1),
        ("s2 = Join(t, x) t2 = Join(s, x) y = Neg(s)", 0),
        ("s2 = Join(s, s, x) t2 = Identity(t) y = Identity(s)", 1),
        ("a = Slice(s, zero, back, zero) s2 = Join(a, x) t2 = Join(t, s) y = Identity(s)", 1),
        ("a = Slice(s, zero, back, zero) s2 = Join(a, x) t2 = Identity(t) y = Identity(s2)", 1),
        ("y = ReduceSum(s, zero) s2 = Join(s, y, x) t2 = Join(t, y)", 2),
        ("s2 = Pad(s, pads) t2 = Join(t, x) y = Identity(s2)", 2),
    ],
)
def test_a_state_gives_what_feeding_the_outputs_back_does(body, appends):
    source = onnx_model(TWO_STATES.replace("BODY", body.replace("Join", "Concat<axis = 0>")))
    model, plain = ge.compile(source, carry={"*2": "*"}), ge.compile(source)
    assert len(model._native.compiled.binary.growths) == appends
    state = model.new_state(held := {"s": random(4, 3), "t": random(2, 3)})
    for count in (1, 0, 90, 3):
        y, held["s"], held["t"] = plain.run({"x": (x := random(count, 3)), **held})
        assert_same([model(x, state=state), *state.values()], [y, *held.values()], 1e-4)


@pytest.mark.parametrize(
    ("past", "mask"), [("length", "length"), ("old", "length"), ("old", "old")]
)
def test_the_names_of_sizes_only_label_them(past, mask):
    text = f"""
    masked (float[1, length] x, float[1, {mask}] mask, float[1, {past}] past)
        => (float[1, all] y, float[1, all] present) {{
        present = Concat<axis = 1>(past, x)
        y = Mul(present, mask)
    }}"""
    model = ge.compile(onnx_model(text), carry={"present": "past"})
    state, whole = model.new_state(), random(1, 0)
    for count in (3, 1, 100):
        whole = np.concatenate([whole, x := random(1, count)], 1)
        weights = random(*whole.shape)
        assert_same(model(x, weights, state=state), whole * weights, 0)
        with pytest.raises(ShapeError):
            model(x, random(1, 2), state=state)
        assert state.length == whole.shape[1]
    assert_same(state["past"], whole, 0)


def one_step(shape, body, more=""):
    text = f"""step (float[?, 4] x, float[{shape}] held{more})
        => (float[?, 4] y, float[{shape}] next) <float[1] default = {{1}}> {{
        y = Identity(x)
        {body}
    }}"""
    return onnx_model(text)


@pytest.mark.parametrize(
    ("shape", "body", "more", "first"),
    [
        ("?, 4", "next = Concat<axis = 0>(x, held)", "", (0, 4)),
        ("?, 4", "next = Concat<axis = 0>(held, x)", ", float[1] default", (0, 4)),
        ("?, 4", "next = Add(held, x)", "", (1, 4)),
        ("2, ?, 4", "next = Add(held, x)", "", (2, 1, 4)),
    ],
)
def test_a_state_starts_empty_or_as_a_batch_of_one(shape, body, more, first):
    model = ge.compile(one_step(shape, body, more), carry={"next": "held"})
    assert model.new_state()["held"].shape == first


def test_a_first_size_that_the_code_does_not_show_is_not_guessed():
    body = """next = If(goes_on)<
        then_branch = long () => (float[?, 4] a) { a = Concat<axis = 0>(held, x) },
        else_branch = short () => (float[?, 4] b) { b = Identity(x) }>"""
    model = ge.compile(one_step("old, 4", body, ", bool goes_on"), carry={"next": "held"})
    with pytest.raises(InputError, match='a size for "old"'):
        model.new_state()
    with pytest.raises(InputError, match="go by name: held"):
        model.new_state(random(2, 4))


def test_an_input_with_an_initialiser_is_not_carried():
    source = one_step("1", "next = Add(held, default)", ", float[1] default")
    with pytest.raises(UnsupportedError, match='"default", since it has an initialiser'):
        ge.compile(source, carry={"next": "default"})
