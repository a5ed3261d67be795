"""Past a limit the refusal is quick and small. Up to it, everything works."""

import json
import re
from functools import partial

import numpy as np
from support import assert_same, graph_of, onnx_model, random
from trust.excesses import EXCESSES, chain, nested_calls
from trust.test_bad_files import in_child

import ge
from ge._base.limits import DEEPEST_NESTING, LARGEST_RANK


def test_an_excess_is_refused_by_name_under_a_cap_on_memory_and_time():
    outcomes = {name: outcome for name, outcome, _ in map(json.loads, in_child("excesses"))}
    assert outcomes.keys() == EXCESSES.keys()
    assert {k: x for k, x in outcomes.items() if not re.search(EXCESSES[k][1], x)} == {}


def test_the_largest_rank_runs():
    x = random(*[1] * (LARGEST_RANK - 2), 2, 3)
    assert_same(ge.compile(graph_of(abs, x))(x), abs(x))


def test_the_deepest_nesting_runs(tmp_path):
    x, head = random(2), "g (float[2] x) => (y) { y = local.F0(x) }"
    assert_same(ge.compile(onnx_model(head + chain(DEEPEST_NESTING - 1, 1)))(x), -x)
    graph_of(partial(nested_calls, DEEPEST_NESTING), x).save_to_air(tmp_path / "m.air")
    assert_same(ge.compile(tmp_path / "m.air")(x), -x)


def test_a_constant_that_grows_too_much_to_be_folded_is_computed():
    steps = (f"n{n} = Neg(v{n})  v{n + 1} = Concat<axis = 0>(v{n}, n{n})\n" for n in range(18))
    text = f"g (float x) => (y) <float[1] v0 = {{1}}> {{ {''.join(steps)} y = Mul(x, v18) }}"
    signs = 1 - 2 * (np.bitwise_count(np.arange(2**18)) % 2).astype(np.float32)
    model = ge.compile(onnx_model(text))
    assert_same(model(np.float32(3)), 3 * signs)
    assert model.weight_bytes < signs.nbytes
