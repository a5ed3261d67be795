"""The differences from TensorFlow that docs/importing.md lists, as tests on a call."""

from collections.abc import Sequence

import numpy as np
from tensorflow_cases import FLOATS, Case

EXTREMES = ("Maximum", "Minimum", "Relu", "Relu6", "ClipByValue")
WINDOWS = ("Conv", "DepthwiseConv", "MaxPool", "AvgPool")


def excused_values(case: Case, feed: Sequence, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """The elements of one result that may differ."""
    name, x = case.name, feed[0]
    if name in EXTREMES:  # TensorFlow's choice between 0 and -0 depends on the position
        return (ours == 0) & (theirs == 0)
    if name == "FloorDiv" and x.dtype in FLOATS:  # it flushes a subnormal quotient to zero
        quotient = x.astype(float) / feed[1].astype(float)
        return (quotient != 0) & (abs(quotient) < np.finfo(np.result_type(x.dtype, "f4")).tiny)
    if name == "Cast" and x.dtype in FLOATS and theirs.dtype.kind in "iu":  # undefined in C++
        limits, whole = np.iinfo(theirs.dtype), np.trunc(x.astype(float))
        return ~((whole >= limits.min) & (whole < limits.max + 1))
    if name in ("Elu", "Selu") and x.dtype.itemsize == 2:  # it rounds exp(x) before subtracting 1
        return abs(x.astype(float)) < 0.01
    if name == "Erf":  # in float64, it gives NaN for huge numbers
        return np.isnan(theirs) & (abs(x.astype(float)) > 1e150)
    if name == "TopKV2":  # its order of NaN depends on k and on the position
        return np.isnan(x.astype(float)).any(-1, keepdims=True)
    if name == "MaxPool3D" or (name == "MaxPool" and "ksize=[1, 1, 1, 2]" in case.detail):
        return np.isnan(x.astype(float)).any()  # it keeps or drops a NaN by its position
    if name in ("LRN", "Conv3DBackpropInputV2"):  # it multiplies what is outside a window by 0
        return np.isnan(theirs) & any(not np.isfinite(each).all() for each in feed)
    return np.False_


def is_undefined(case: Case, feed: Sequence) -> bool:
    """Whether even the number of TensorFlow's results is an accident."""
    x = feed[0].astype(float)
    if case.name == "Unique":  # in 16 bits, 0 and -0 are equal but have different hashes
        return feed[0].dtype.itemsize == 2 and bool(np.signbit(x[x == 0]).any())
    return case.name == "NonMaxSuppressionV3" and not np.isfinite(x).all()


def is_excused_error(case: Case, feed: Sequence, theirs: Sequence[np.ndarray]) -> bool:
    """Whether we may raise where TensorFlow gives a result."""
    if case.name in ("Equal", "NotEqual"):  # a scalar, for shapes that do not broadcast
        return "incompatible_shape_error=False" in case.detail and theirs[0].ndim == 0
    # It does not look at the indices or the windows of what has no elements.
    is_empty = any(each.size == 0 for each in (*feed, *theirs))
    return is_empty and case.name.startswith((*WINDOWS, "UnsortedSegmentSum"))
