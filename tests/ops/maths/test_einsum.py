import numpy as np
import pytest
from support import check, graph_of, random

import ge
from ge.error import GraphError, ShapeError, UnsupportedError
from ge.es import all as ops

SIZES = [
    {"b": 2, "i": 17, "j": 35, "k": 9, "A": 3, ".": 2},
    {"b": 1, "i": 3, "j": 1, "k": 17, "A": 1, ".": 3},
    {"b": 3, "i": 2, "j": 0, "k": 1, "A": 2, ".": 1},
]


def einsum(equation):
    return lambda *x: ops.Einsum(x, equation=equation)


@pytest.mark.parametrize(
    "equation",
    [
        "bij,bkj->bki",
        "ij,jk,kA->Ai",
        "biA,kAb",
        "...ij, j...k -> i...k",
        "iij->ji",
        "ii",
        "i,,k->ki",
        "ij,ij,bj->",
        "bi,jA",
    ],
)
def test_einsum(equation):
    terms = equation.replace(" ", "").replace("...", ".").partition("->")[0].split(",")
    calls = [[random(*map(sizes.get, term)) for term in terms] for sizes in SIZES]
    check(einsum(equation), lambda *x: np.einsum(equation, *x), *calls, tolerance=1e-4)


def test_operands_broadcast():
    shapes = [((2, 1, 3, 4), (5, 4, 2)), ((1, 5, 3, 1), (1, 4, 2))]
    calls = [[random(*shape, dtype=np.int32) for shape in pair] for pair in shapes]
    check(einsum("...ij,...jk"), lambda *x: np.einsum("...ij,...jk", *x), *calls)


@pytest.mark.parametrize("equation", ["bij,bkj->bki", "ibj,bjk->ik", "bij,jkl->bikl"])
def test_pairs_run_as_matrix_products(equation):
    operand = ([16, 16, 16], np.float32)
    assert "matmul" in ge.compile(graph_of(einsum(equation), operand, operand)).explain()


@pytest.mark.parametrize(
    ("equation", "error"),
    [
        ("ij", GraphError),
        ("ij,jk->il", GraphError),
        ("ij,kj->ii", GraphError),
        ("i1,kj", GraphError),
        ("......,ij", GraphError),
        ("ijk,ij", ShapeError),
        ("...ijk,ij", ShapeError),
        ("ij,jk", ShapeError),
        ("ii,jk", ShapeError),
    ],
)
def test_bad_equations_are_refused(equation, error):
    with pytest.raises(error):
        ge.compile(graph_of(einsum(equation), random(2, 3), random(2, 3)))


def test_matmul_v3():
    shapes = [(17, 35, 9), (1, 3, 1), (2, 0, 5)]
    check(
        lambda a, b, bias: ops.MatMulV3(a, b, bias, transpose_x2=True, opImplMode=4),
        lambda a, b, bias: a @ b.T + bias,
        *([random(m, k), random(n, k), random(n)] for m, k, n in shapes),
    )
    with pytest.raises(UnsupportedError, match="offset_x"):
        ge.compile(graph_of(lambda x: ops.MatMulV3(x, x, offset_x=1), random(2, 2)))
