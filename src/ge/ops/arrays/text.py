"""Operators that read the characters of strings, which the host engine does for them.

A tensor of strings holds int64 codes: see `_runtime/text.py`. Only an imported graph has the table.
"""

from collections.abc import Sequence
from typing import Any

from ge._base.symbolic import Size
from ge._base.types import BOOL, INT64, DType
from ge._compiler.loops.broadcasting import broadcast_shapes
from ge._compiler.loops.host import call_host
from ge._compiler.loops.program import require_equal
from ge._compiler.loops.tensor import Tensor
from ge._runtime.text_functions import compiled_pattern
from ge.error import GraphError, ShapeError
from ge.graph import DataType
from ge.graph.types import numpy_type
from ge.ops.core.definition import expect_one_of, operator


def _on_host(
    function: str,
    arguments: Sequence[Tensor],
    *results: tuple[Sequence[Size | None], DType],
    **settings: Any,
) -> list[Tensor]:
    return call_host("ge.text", {"function": function, "settings": settings}, arguments, results)


@operator(ours=True)
def JoinText(x1: Tensor, x2: Tensor) -> Tensor:
    """Each string of `x1`, followed by that of `x2`."""
    return _on_host("join", [x1, x2], (broadcast_shapes(x1.shape, x2.shape), INT64))[0]


@operator(ours=True)
def MatchText(x: Tensor, *, pattern: str) -> Tensor:
    """Whether each whole string matches a pattern in RE2's syntax."""
    compiled_pattern(pattern)
    return _on_host("match", [x], (x.shape, BOOL), pattern=pattern)[0]


@operator(outputs="pieces counts", ours=True)
def SplitText(x: Tensor, *, delimiter: str = "", most_splits: int = -1) -> list[Tensor]:
    """Each string's pieces along a new last axis, and their number. No `delimiter` means spaces."""
    results = ([*x.shape, None], INT64), (x.shape, INT64)
    return _on_host("split", [x], *results, delimiter=delimiter, most_splits=most_splits)


@operator(ours=True)
def NormaliseText(
    x: Tensor, *, case: str = "NONE", stop_words: Sequence[str] = (), heeds_case: bool = False
) -> Tensor:
    """A row of strings without the stop words, in "LOWER" or "UPPER" case. Of none, "" is left."""
    expect_one_of("case", case, ("NONE", "LOWER", "UPPER"))
    if x.rank not in (1, 2):
        raise ShapeError(f"x must be a vector or one row, not {x}")
    rows = [require_equal(size, 1, "x has {} rows, not {}") for size in x.shape[:-1]]
    settings = {"case": case, "stop_words": [*stop_words], "heeds_case": heeds_case}
    return _on_host("normalise", [x], ([*rows, None], INT64), **settings)[0]


@operator(ours=True)
def TokeniseText(
    x: Tensor,
    *,
    pattern: str = "",
    separators: Sequence[str] = (),
    shortest: int = 1,
    marks: bool = False,
    filler: str = "",
) -> Tensor:
    """Each string's tokens along a new last axis: what matches `pattern`, or what lies between
    `separators`, of which "" parts all letters. With `marks`, U+0002 and U+0003 enclose them."""
    if bool(pattern) == bool(separators) or shortest < 1:
        raise GraphError("it needs either a pattern or separators, and a positive shortest length")
    for each in (pattern, *separators):
        compiled_pattern(each, True)
    settings = {"pattern": pattern, "separators": [*separators], "shortest": shortest}
    result = [*x.shape, None], INT64
    return _on_host("tokenise", [x], result, marks=marks, filler=filler, **settings)[0]


@operator(ours=True)
def ParseNumbers(x: Tensor, *, dtype: DataType) -> Tensor:
    """The number that each string spells."""
    return _on_host("parse", [x], (x.shape, numpy_type(dtype)), dtype=numpy_type(dtype).name)[0]


@operator(ours=True)
def FormatNumbers(x: Tensor) -> Tensor:
    """Each number as a string. A float gets 8 significant digits."""
    return _on_host("format", [x], (x.shape, INT64))[0]
