"""The inverse of a matrix, by Gauss-Jordan elimination with partial pivoting."""

from ge._base.types import FLOAT64
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.procedures import Procedure
from ge._compiler.loops.program import require_equal
from ge._compiler.loops.values import size_value
from ge.error import ShapeError
from ge.ops.core.definition import Float, operator


@operator(ours=True)
def Inverse(x: Float) -> Float:
    """The inverse of each square matrix in the last two axes. A singular one's is not finite."""
    if x.rank < 2:
        raise ShapeError(f"x must have rank 2 or more, not {x.rank}")
    size = require_equal(x.shape[-2], x.shape[-1], "a matrix has {} rows but {} columns")
    code, width = Procedure("inverse", x.shape[:-2]), 2 * size
    # The steps that turn the left half into the identity turn the right half into the inverse.
    rows, pivot = code.scratch([size, width], FLOAT64), code.scratch([width], FLOAT64)
    with code.loop(size) as i, code.loop(size, independent=True) as j:
        rows[i, j] = x[(*code.task, i, j)].astype(FLOAT64)
        rows[i, size + j] = size_value(i - j).equal(0).astype(FLOAT64)
    with code.loop(size) as k:
        best = code.cell(k)
        with code.counting(k + 1, size_value(size)) as row:
            best.value = where(abs(rows[row, k]) > abs(rows[best.value, k]), row, best.value)
        divisor = code.keep(rows[best.value, k])
        with code.loop(width, independent=True) as j:
            pivot[j] = rows[best.value, j] / divisor
            rows[best.value, j] = rows[k, j]
        with code.loop(size) as i:
            factor = code.keep(rows[i, k])
            with code.loop(width, independent=True) as j:
                rows[i, j] -= factor * pivot[j]
        with code.loop(width, independent=True) as j:
            rows[k, j] = pivot[j]
    result = code.output([*code.tasks, size, size], x.dtype)
    with code.loop(size) as i, code.loop(size, independent=True) as j:
        result[(*code.task, i, j)] = rows[i, size + j].astype(x.dtype)
    return code.finish(steps=size * size * width)[0]
