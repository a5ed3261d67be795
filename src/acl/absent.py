"""The parts of `acl` that need Ascend's hardware or its compiler."""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType
from typing import NoReturn

from ge.error import UnsupportedError

_MEDIA = (
    "it needs Ascend's DVPP, the hardware for pictures and video. Decode and resize with OpenCV, "
    "Pillow or FFmpeg; the model's AIPP can crop, convert colours and normalise"
)
_OPERATORS = (
    "it runs kernels that were built for Ascend, such as TBE's. Build the operator with "
    "`atc --singleop` and run it with acl.mdl; define one of your own with ge.custom_op"
)
REASONS = {
    "media": _MEDIA,
    "himpi": _MEDIA,
    "op": _OPERATORS,
    "blas": _OPERATORS,
    "prof": "it drives Ascend's profiler. `ge bench MODEL --profile` times each layer",
    "fv": "it needs Ascend's engine for feature vectors. Search with a model of MatMul and TopK",
}


class AbsentModule(ModuleType):
    """Its calls raise, since a code would not say what to do instead, and scripts ignore many."""

    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        if name.startswith("_"):
            raise AttributeError(name)

        def refuse(*arguments: object, **named: object) -> NoReturn:
            reason = REASONS[self.__name__.removeprefix("acl.")]
            raise UnsupportedError(f"{self.__name__}.{name} is not supported: {reason}")

        return refuse
