"""Matrix products."""

import numpy as np
import pytest
from support import random
from tables import assert_refused, check_table

from ge.error import ShapeError, UnsupportedError
from ge.es import all as es

SIZES = [(17, 35, 33), (1, 1, 1), (7, 600, 70), (130, 3, 2), (0, 4, 5), (4, 0, 5), (4, 5, 0)]


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32])
def test_matrices(dtype):
    def table(a, b, bias):
        flipped = es.Transpose(a, [1, 0]), es.Transpose(b, [1, 0])
        return [
            (es.MatMul(a, b), lambda a, b, bias: a @ b),
            (es.MatMul(b, a, transpose_x1=True, transpose_x2=True), lambda a, b, bias: b.T @ a.T),
            (es.MatMulV2(a, flipped[1], bias, transpose_x2=True), lambda a, b, bias: a @ b + bias),
            (
                es.GEMM(flipped[0], b, bias, [2], 3, transpose_a=True),
                lambda a, b, bias: 2 * a @ b + 3 * bias,
            ),
            (b @ bias, lambda a, b, bias: b @ bias),
            (bias @ flipped[1], lambda a, b, bias: b @ bias),
            (bias @ bias, lambda a, b, bias: bias @ bias),
        ]

    shapes = ([(m, k), (k, n), (n,)] for m, k, n in SIZES)
    check_table(
        table, *([random(*x, dtype=dtype) for x in each] for each in shapes), tolerance=1e-4
    )


def test_batches_broadcast():
    def table(a, b):
        return [
            (es.BatchMatMul(a, b), np.matmul),
            (es.BatchMatMul(b, a, adj_x1=True, adj_x2=True), lambda a, b: b.mT @ a.mT),
            (es.BatchMatMulV2(a, b, 1.0), lambda a, b: a @ b + 1),
        ]

    batches = [(3, 3), (1, 4), (2, 1), (0, 1)]
    check_table(table, *([random(2, p, 9, 17), random(q, 17, 35)] for p, q in batches))


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-4), (np.float16, 1e-3)])
def test_constant_operands(dtype, tolerance):
    wide, narrow = random(520, 67, dtype=dtype), random(2, 520, dtype=dtype)

    def product(a, b):
        return (a.astype(float) @ b.astype(float)).astype(dtype)

    def table(x):
        return [
            (x @ wide, lambda x: product(x, wide)),
            (es.MatMul(x, narrow, transpose_x2=True), lambda x: product(x, narrow.T)),
            (es.MatMul(narrow, x, transpose_x2=True), lambda x: product(narrow, x.T)),
        ]

    check_table(
        table, *([random(m, 520, dtype=dtype)] for m in (35, 1, 300, 0)), tolerance=tolerance
    )


def test_nan_and_infinity_stay_in_their_rows_and_columns():
    a, b = random(17, 9), random(9, 35)
    a[16, 8], b[0, 34] = np.nan, np.inf
    check_table(lambda a, b: [(a @ b, np.matmul)], [a, b])


@pytest.mark.parametrize(
    ("error", "text", "function"),
    [
        (ShapeError, "x1 has 3 columns but x2 has 2 rows", lambda x: x @ x),
        (ShapeError, "scalar", lambda x: x @ 2.0),
        (ShapeError, "do not broadcast", lambda x: x[:, None] @ random(3, 3, 1)),
        (UnsupportedError, "offset_x", lambda x: es.MatMulV2(x, random(3, 1), offset_x=1)),
    ],
)
def test_errors(error, text, function):
    assert_refused(error, text, function, random(2, 3))
