"""What the standard's own cases miss: old opsets, symbolic sizes and errors."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from support import assert_same, check_onnx, onnx_model, random

import ge
from ge.error import GraphError, InputError, ShapeError

SHAPES = [(2, 3, 35), (1, 17, 1), (3, 1, 2)]


def check_reference(text, *calls, opset, tolerance=1e-5):
    source = onnx_model(text, opset)
    model = ge.compile(source)
    for feeds in calls:
        assert_same(model.run(feeds), ReferenceEvaluator(source).run(None, feeds), tolerance)


@pytest.mark.parametrize("opset", [9, 13])
def test_operators_whose_axes_changed(opset):
    text = """g (float[a, b, c] x)
        => (float[] h, float[] p, float[] q, float[] r, float[] s, int64[] i) {
        h = Hardmax<axis = 1>(x)
        p = ReduceL1<axes = [0, 2], keepdims = 0>(x)
        q = ReduceL2<axes = [1]>(x)
        r = ReduceSumSquare(x)
        s = ReduceLogSum<axes = [2]>(q)
        i = ArgMin<axis = 2>(x)
    }"""
    check_onnx(text, *({"x": random(*shape)} for shape in SHAPES), opset=opset)


def test_integers_keep_their_type():
    text = """g (int32[a, b, c] x) => (int32[] norm, int32[] shrunk, int32[] rest) {
        norm = ReduceL2<axes = [1]>(x)
        shrunk = Shrink<lambd = 2.0, bias = 1.0>(x)
        divisor = Constant<value = int32 {-4}>()
        rest = Mod(x, divisor)
    }"""
    check_onnx(text, *({"x": random(*shape, dtype=np.int32)} for shape in SHAPES), opset=13)


@pytest.mark.parametrize(("opset", "last_row"), [(9, [0, 0, 0]), (11, [0, 0, 5])])
def test_one_hot_counts_from_the_end_since_opset_11(opset, last_row):
    text = """g (float[n] x, float[1] depth, int32[2] values) => (int32[] y) {
        y = OneHot(x, depth, values)
    }"""
    model = ge.compile(onnx_model(text, opset))
    got = model(np.float32([1.9, 3, -1]), np.float32([3]), np.int32([0, 5]))
    assert_same(got, np.int32([[0, 5, 0], [0, 0, 0], last_row]))


def test_indexing_with_symbolic_sizes():
    text = """g (float[a, b, c] x, int64[a] lengths, int64[a, 2, 1] picks, int64 k)
        => (float[] reversed, float[] gathered, float[] lower, double[] eye) {
        reversed = ReverseSequence<batch_axis = 0, time_axis = 1>(x, lengths)
        gathered = GatherND<batch_dims = 1>(x, picks)
        lower = Trilu<upper = 0>(x, k)
        matrix = Flatten(x)
        eye = EyeLike<k = 1, dtype = 11>(matrix)
    }"""
    calls = [
        {
            "x": random(a, b, c),
            "lengths": b - np.arange(a) % (b + 1),
            "picks": random(a, 2, 1, dtype=np.int64) % b - b // 2,
            "k": np.array(a - 2),
        }
        for a, b, c in SHAPES
    ]
    model = check_onnx(text, *calls)
    for length in (4, -1):
        with pytest.raises(InputError, match="out of range"):
            model.run(calls[0] | {"lengths": np.array([1, length])})


def test_attention_over_a_growing_cache():
    text = """g (float[b, s, 32] q, float[b, s, 16] k, float[b, 2, p, 8] past, float[s, m] mask)
        => (float[] y, float[] keys, float[] values, float[] weights) {
        y, keys, values, weights = Attention<
            q_num_heads = 4, kv_num_heads = 2, is_causal = 1, softcap = 3.0,
            qk_matmul_output_mode = 3
        >(q, k, k, mask, past, past)
    }"""
    calls = [
        {
            "q": random(b, s, 32),
            "k": random(b, s, 16),
            "past": random(b, 2, p, 8),
            "mask": random(s, m),
        }
        for b, s, p, m in [(2, 17, 0, 17), (1, 1, 17, 18), (3, 2, 33, 20)]
    ]
    check_reference(text, *calls, opset=24)


def test_a_mask_of_one_key_broadcasts_in_opset_23():
    text = (
        "g (float[1, 1, 2, 4] x, bool[2, 1] mask) => (float[] y) { y = Attention(x, x, x, mask) }"
    )
    x = random(1, 1, 2, 4)
    model = ge.compile(onnx_model(text, 23))
    weights = np.exp(x[0, 0] @ x[0, 0, 0] / 2)
    want = np.stack([weights / weights.sum() @ x[0, 0], np.zeros(4, np.float32)])
    assert_same(model(x, np.array([[True], [False]]))[0, 0], want)


@pytest.mark.parametrize("interleaved", [0, 1])
def test_rotary_embedding_with_symbolic_sizes(interleaved):
    text = f"""g (float[b, s, 24] x, float[n, 4] cos, float[n, 4] sin, int64[b, s] at)
        => (float[] y) {{
        y = RotaryEmbedding<num_heads = 2, rotary_embedding_dim = 8, interleaved = {interleaved}>
            (x, cos, sin, at)
    }}"""
    tables = {"cos": random(10, 4), "sin": random(10, 4, seed=1)}
    calls = [
        {"x": random(b, s, 24), "at": abs(random(b, s, dtype=np.int64)), **tables}
        for b, s in [(2, 17), (1, 1)]
    ]
    check_reference(text, *calls, opset=23)


@pytest.mark.parametrize(
    ("size", "lengths"), [("n", [1, 6, 35]), (37, [37]), (400, [400]), (2310, [2310])]
)
def test_fourier_transforms(size, lengths):
    text = f"""g (double[2, {size}, 2] x) => (double[] spectrum, double[] signal, double[] real) {{
        spectrum = DFT(x)
        signal = DFT<inverse = 1>(x)
        odd = Constant<value_int = 45>()
        real = DFT<inverse = 1, onesided = 1>(x, odd)
    }}"""
    calls = ({"x": random(2, n, 2, dtype=np.float64)} for n in lengths)
    check_reference(text, *calls, opset=17, tolerance=1e-11)


def test_short_time_transform_of_any_length():
    text = """g (float[b, n, 1] x, float[40] window) => (float[] y) {
        step = Constant<value_int = 16>()
        y = STFT(x, step, window)
    }"""
    calls = [{"x": random(b, n, 1), "window": random(40)} for b, n in [(2, 171), (1, 40)]]
    model = check_onnx(text, *calls, opset=17, tolerance=1e-4)
    with pytest.raises(ShapeError, match="39 samples"):
        model(random(1, 39, 1), random(40))


@pytest.mark.parametrize("mode", ["TF", "IDF", "TFIDF"])
def test_weighted_term_frequencies(mode):
    text = f"""g (int64[b, n] x) => (float[] y) {{
        y = TfIdfVectorizer<mode = "{mode}", min_gram_length = 1, max_gram_length = 3,
            max_skip_count = 2, pool_int64s = [0, 2, 0, 1, 1, 1, 2, 0, 1], ngram_counts = [0, 2, 6],
            ngram_indexes = [1, 0, 4, 2, 3], weights = [0.5, 2.0, 3.0, 4.0, 5.0]>(x)
    }}"""
    check_onnx(text, *({"x": random(b, n, dtype=np.int64) % 3} for b, n in [(3, 35), (1, 2)]))


def test_scaler():
    source = onnx_model("""g (int64[n, 2] x) => (float[] y) {
        y = ai.onnx.ml.Scaler<offset = [0.5, 2.0], scale = [3.0]>(x)
    }""")
    x = random(5, 2, dtype=np.int64)
    assert_same(ge.compile(source)(x), np.float32((x - [0.5, 2]) * 3))


def sparse_constant(indices):
    source = onnx_model("g () => (float[] y) { y = Constant() }")
    parts = map(numpy_helper.from_array, (np.float32([7, 8]), np.array(indices)))
    sparse = onnx.helper.make_sparse_tensor(*parts, [2, 3])
    source.graph.node[0].attribute.append(helper.make_attribute("sparse_value", sparse))
    return source


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_constants(indices):
    assert_same(ge.compile(sparse_constant(indices))(), np.float32([[0, 7, 0], [0, 0, 8]]))


@pytest.mark.parametrize("indices", [[1, 6], [-1, 0], [[0, 1], [0, 3]], [1], [[0], [1]]])
def test_bad_sparse_constants(indices):
    with pytest.raises(GraphError, match="ind"):
        ge.compile(sparse_constant(indices))


def test_a_domain_that_the_model_does_not_import_is_named():
    model = onnx_model("g (float[2] x) => (float[2] y) { y = ai.onnx.ml.Binarizer(x) }")
    del model.opset_import[1:]
    with pytest.raises(GraphError, match=r'imports no opset of the domain "ai\.onnx\.ml"'):
        ge.compile(model)


def test_a_size_that_is_divided_toward_zero_stays_a_formula():
    text = """g (float[n] x) => (float[] y, int64[] quotient, int64[] remainder)
        <int64[1] three = {3}, int64[1] seven = {7}> {
        size = Shape(x)
        less = Sub(size, seven)
        quotient = Div(less, three)
        remainder = Mod<fmod = 1>(less, three)
        length = Add(quotient, three)
        y = ConstantOfShape(length)
    }"""
    model = check_onnx(text, *({"x": random(n)} for n in range(12)))
    assert "// 3" in model.explain()
