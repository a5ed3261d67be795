"""The determinant, by Gaussian elimination with partial pivoting."""

from ge._base.types import FLOAT64
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.procedures import Procedure
from ge._compiler.loops.program import require_equal
from ge._compiler.loops.values import literal, size_value
from ge.error import ShapeError
from ge.ops.core.definition import Float, operator


@operator(ours=True)
def Det(x: Float) -> Float:
    """The determinant of each square matrix in the last two axes."""
    if x.rank < 2:
        raise ShapeError(f"x must have rank 2 or more, not {x.rank}")
    size = require_equal(x.shape[-2], x.shape[-1], "a matrix has {} rows but {} columns")
    code, end = Procedure("determinant", x.shape[:-2]), size_value(size)
    matrix, spare = code.scratch([size, size], FLOAT64), code.scratch([size], FLOAT64)
    with code.loop(size) as i, code.loop(size, independent=True) as j:
        matrix[i, j] = x[(*code.task, i, j)].astype(FLOAT64)
    result = code.cell(literal(1, FLOAT64))
    with code.loop(size) as k:
        best = code.cell(k)
        with code.counting(k + 1, end) as row:
            is_larger = abs(matrix[row, k]) > abs(matrix[best.value, k])
            best.value = where(is_larger, row, best.value)
        with code.loop(size, independent=True) as j:
            spare[j] = matrix[best.value, j]
            matrix[best.value, j] = matrix[k, j]
        result.value *= where(best.value.equal(size_value(k)), spare[k], -spare[k])
        with code.when(spare[k].not_equal(0)), code.counting(k + 1, end) as row:
            factor = code.keep(matrix[row, k] / spare[k])
            with code.loop(size, independent=True) as j:
                matrix[row, j] -= factor * spare[j]
    code.output(code.tasks, x.dtype)[code.task] = result.value.astype(x.dtype)
    return code.finish(steps=size * size * size)[0]
