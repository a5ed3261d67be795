"""How far one of our values is from another engine's, and where."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ge._base.arrays import is_float
from ge._tools.cli.text import Report
from ge._tools.cli.values import arrays_of, is_text, type_name

if TYPE_CHECKING:
    from ge._base.types import Array

_LEAST_SCALE = 1e-3  # a tensor that should be zero holds nothing but rounding


class Gap(NamedTuple):
    difference: float  # infinite where no number measures it
    agrees: bool
    detail: str = ""
    steps: float = 0  # the largest difference between integers

    def as_report(self) -> Report:
        difference = self.difference if math.isfinite(self.difference) else None
        return {"difference": difference, "agrees": self.agrees, "detail": self.detail}


def gap_between(ours: Any, theirs: Any, tolerance: float) -> Gap:
    """The worst of any array in the values."""
    own, given = arrays_of(ours), arrays_of(theirs)
    if list(own) != list(given):
        return _unequal(f"we give {len(own)} arrays, and onnxruntime {len(given)}")
    gaps = (_array_gap(own[name], given[name], tolerance) for name in own)
    return max(gaps, key=lambda gap: gap.difference, default=Gap(0, True))


def _array_gap(ours: Array, theirs: Array, tolerance: float) -> Gap:
    own, given = (f"{type_name(x.dtype)}{list(x.shape)}" for x in (ours, theirs))
    if own != given:
        return _unequal(f"we give {own}, and onnxruntime {given}")
    if not (apart := (ours != theirs) & ((ours == ours) | (theirs == theirs))).any():  # NaN is NaN
        return Gap(0, True)
    places = np.flatnonzero(apart)

    def detail(worst: int) -> str:
        index = np.unravel_index(places[worst], ours.shape)
        mine, other = (repr(x[index]) if is_text(x.dtype) else x[index] for x in (ours, theirs))
        return f"at {[*map(int, index)]} we give {mine!s}, and onnxruntime {other!s}"

    if is_text(ours.dtype):
        return _unequal(detail(0))
    mine, other = (x.reshape(-1)[places].astype(np.float64) for x in (ours, theirs))
    with np.errstate(all="ignore"):
        errors = np.abs(mine - other)
    worst = int(errors.argmax())  # the first NaN, if there is one
    if not is_float(ours.dtype):
        return Gap(math.inf, False, detail(worst), errors[worst])
    if not math.isfinite(errors[worst]):
        return _unequal(detail(worst))
    # Elements that are equal count only up to 1, or a mask's huge numbers would excuse any error.
    largest = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
    scale = max(np.abs([mine, other]).max(), min(float(largest), 1), _LEAST_SCALE)
    difference = float(errors[worst] / scale)
    return Gap(difference, difference <= tolerance, detail(worst))


def _unequal(detail: str) -> Gap:
    return Gap(math.inf, False, detail)
