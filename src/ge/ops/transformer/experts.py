"""Routing tokens to the experts of a mixture."""

import numpy as np

from ge._base.symbolic import flatten_index, product
from ge._base.types import BOOL, INT32
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.program import require_equal
from ge._compiler.loops.tensor import Tensor, compute, constant, full
from ge._compiler.loops.values import size_value
from ge.error import DataTypeError
from ge.ops.arrays.sorting import TopKV2
from ge.ops.core.definition import Float, operator
from ge.ops.nn.normalisation import SoftmaxV2


@operator(outputs="y expert_idx row_idx")
def MoeGatingTopKSoftmax(
    x: Float, finished: Tensor | None, *, k: int
) -> tuple[Float, Tensor, Tensor]:
    """The `k` largest of the softmax over the last axis, their experts, and `j * rows + i`.

    A row that is `finished` gets the number of experts, which is no expert's.
    """
    y, experts = TopKV2(SoftmaxV2(x), constant(np.array(k)))
    *rows, count = x.shape
    if finished is not None:
        if finished.dtype != BOOL:
            raise DataTypeError(f"finished must be bool, not {finished.dtype}")
        require_equal(finished.size, product(rows), "finished has {} elements for {} rows")
        experts = where(finished.reshape([*rows, 1]), full([], size_value(count, INT32)), experts)
    places = compute(
        y.shape, lambda *at: size_value(flatten_index((at[-1], *at[:-1]), (k, *rows)), INT32)
    )
    return y, experts, places
