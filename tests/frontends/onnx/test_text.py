"""Tensors of strings, against onnxruntime."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_same, check_onnx, onnx_model

import ge
from ge.error import DataTypeError, GraphError, InputError


def texts(*rows):
    return np.array(rows, object)


WORDS = texts("cat", "", "Straße", "猫 と 犬", "cat", "a  b c ")


def test_moving_and_comparing_strings_needs_no_python(tmp_path):
    text = """g (string[n] x) => (string[] y, bool[] same) <string[2] known = {"dog", "cat"}> {
        one = Constant<value_int=1>()  cat = Gather(known, one)  same = Equal(x, cat)
        other = Constant<value_string="{other}">()  kept = Where(same, x, other)
        y = Concat<axis=0>(kept, known, x) }"""
    model = check_onnx(text, {"x": WORDS}, {"x": WORDS[:0]})
    assert all("python" not in kernel.name for kernel in model.kernels)
    assert str(model.inputs[0]) == "x: string[n]"
    model.save(tmp_path / "m.om")
    for given in (WORDS.astype(str), WORDS.tolist(), [word.encode() for word in WORDS]):
        assert_same(ge.load(tmp_path / "m.om")(given), model(WORDS))
    with pytest.raises(DataTypeError, match='input "x" must hold strings, not 3'):
        model(["a", 3])
    with pytest.raises(InputError, match="not UTF-8"):
        model([b"\xff"])


@pytest.mark.parametrize(
    "node",
    [
        "y = StringConcat(x, x)",
        r'y = RegexFullMatch<pattern="[[:alpha:]]+|\\p{Han}.*">(x)',
        "y, n = StringSplit(x)",
        "n, y = StringSplit<maxsplit=1>(x)",
        'y, n = StringSplit<delimiter=" ", maxsplit=2>(x)',
        'y = com.microsoft.Tokenizer<mark=1, mincharnum=1, pad_value="#", separators=[" ","a"]>(x)',
        'y = com.microsoft.Tokenizer<mark=0, mincharnum=1, pad_value="#", separators=[""]>(x)',
        'y = com.microsoft.Tokenizer<mark=0, mincharnum=2, pad_value="#", tokenexp="[a-z]+">(x)',
        'y = StringNormalizer<case_change_action="UPPER", stopwords=["CAT"], locale="C.UTF-8">(x)',
    ],
)
def test_reading_characters(node):
    check_onnx(f"g (string[n] x) => (y) {{ {node} }}", {"x": WORDS}, {"x": WORDS[:1]})


def test_numbers_and_strings_convert():
    text = """g (float[n] x, int64[2] k) => (a, b, c, d) {
        a = Cast<to=8>(x)  b = Cast<to=8>(k)  c = Cast<to=1>(a)  d = Cast<to=7>(b) }"""
    x = np.array([0.1, -3, 1e20, np.nan, -np.inf], np.float32)
    check_onnx(text, {"x": x, "k": np.array([2**62 + 1, -7])})
    with pytest.raises(InputError, match=r"""Cast "y".*'cat' is not a number"""):
        ge.compile(onnx_model("g (string[n] x) => (y) { y = Cast<to=1>(x) }"))(WORDS)


def test_each_run_has_its_own_strings():
    model = ge.compile(onnx_model("g (string[1] x) => (y) { y = StringConcat(x, x) }"))
    words = [str(number) for number in range(200)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda word: model([word])[0], words)) == [x * 2 for x in words]


@pytest.mark.parametrize("node", ["Add(x, x)", "Unique(x)", "Concat<axis=0>(x, k)", "Gather(k, x)"])
def test_codes_never_pass_for_numbers(node):
    with pytest.raises(DataTypeError, match="cannot be a tensor of strings"):
        ge.compile(onnx_model(f"g (string[2] x, int64[2] k) => (y) {{ y = {node} }}"))


def test_a_bad_pattern_is_refused_when_compiling():
    with pytest.raises(GraphError, match=r"'\(a' is not a pattern: missing"):
        ge.compile(onnx_model('g (string[2] x) => (y) { y = RegexFullMatch<pattern="(a">(x) }'))
