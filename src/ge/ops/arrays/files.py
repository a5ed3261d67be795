"""A constant whose bytes are in a file."""

import math

import numpy as np

from ge._base.paths import path_of
from ge._compiler.loops.tensor import Tensor, constant
from ge.error import FileError, ShapeError, UnsupportedError
from ge.graph import DataType
from ge.graph.types import numpy_type
from ge.ops.core.definition import Ints, operator


@operator()
def FileConstant(*, file_path: str = "", file_id: str = "", shape: Ints, dtype: DataType) -> Tensor:
    """The tensor whose row-major bytes are the whole of `file_path`. It is read while compiling."""
    if not file_path:
        raise UnsupportedError("it needs file_path: a file_id alone is not supported")
    if min(shape, default=0) < 0:
        raise ShapeError(f"shape {list(shape)} has a negative size")
    element, path = numpy_type(dtype), path_of(file_path)
    try:
        if (size := path.stat().st_size) != (wanted := math.prod(shape) * element.itemsize):
            raise FileError(f"{file_path} has {size} bytes where {wanted} are expected")
        return constant(np.fromfile(path, element).reshape(shape))
    except OSError as problem:
        raise FileError(f"cannot read {file_path}: {problem.strerror}") from None
