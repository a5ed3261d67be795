"""Looking up categories."""

from ge._base.symbolic import Size
from ge._base.types import FLOAT64, FLOATS, INT64, UINT32, UINT64
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.procedures import Procedure
from ge._compiler.loops.program import require
from ge._compiler.loops.tensor import Tensor, checked_index, compute, vector_of
from ge._compiler.loops.values import Value, literal, size_value
from ge.error import ShapeError
from ge.ops.core.definition import Same, operator


def ordinal(x: Tensor) -> Tensor:
    """Unsigned integers in the order of these floats. Both zeros get one number, and NaN gets 0."""
    bits = (x + 0.0).bitcast(UINT64 if x.dtype == FLOAT64 else UINT32)
    sign = 1 << (8 * bits.dtype.itemsize - 1)
    return where(x.equal(x), where(bits < sign, bits | sign, ~bits), 0)


@operator(ours=True)
def FindKeys(x: Same, keys: Same) -> Tensor:
    """The position of each element among `keys`, or else their number. The keys must rise, after
    a NaN if they have one, which matches any NaN."""
    if keys.rank != 1:
        raise ShapeError(f"keys must be a vector, not {keys}")
    count = vector_of(keys.shape).integer()
    if x.dtype in FLOATS:
        x, keys = ordinal(x.astype(FLOAT64)), ordinal(keys.astype(FLOAT64))

    def position(*at: Size) -> Value:
        low, remaining = literal(0, INT64), count
        while remaining > 1:
            middle = low + remaining // 2
            low = where(keys[checked_index(middle, count)] <= x[at], middle, low)
            remaining -= remaining // 2
        return where(keys[checked_index(low, count)].equal(x[at]), low, count) if count else low

    return compute(x.shape, position)


@operator(ours=True)
def CountValues(x: Tensor, *, count: int) -> Tensor:
    """How often each number below `count` occurs along the last axis. Others are passed over."""
    require(count, "count {} is negative", count)
    *rows, length = x.unsqueeze([] if x.rank else [0]).shape
    code, values = Procedure("count_values", rows), x.astype(INT64).reshape([*rows, length])
    counts = code.output([*rows, count], INT64)
    with code.loop(count, independent=True) as number:
        counts[(*code.task, number)] = size_value(0)
    with code.loop(length) as place:
        value = code.keep(values[(*code.task, place)])
        with code.when((value >= 0) & (value < count)):
            counts[(*code.task, value)] += 1
    return code.finish(count // 8 + length)[0]
