"""What eager mode makes of an operator's operands, found by running its kernel on stand-ins.

Tracing accepts types and empty tensors that the kernels reject, and gives some results another
type than they do. No table of PyTorch's says which.
"""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._dispatch.python import no_python_dispatcher
from torch._ops import OpOverload
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map

from ge.error import InputError
from ge.frontends.torch.tensors import NUMPY_TYPES, SYMBOLIC

# Stand-ins would fail these by their elements, or by lacking the memory around them.
_UNREHEARSED = ("repeat_interleave", "as_strided", "_assert", "_unsafe_view")
# Such an argument has a type of its own, whatever the others have.
_SELECTORS = {"index": torch.int64, "indices": torch.int64, "mask": torch.bool}

_accepted: dict[tuple[Any, ...], list[torch.dtype | None]] = {}


class RejectedError(InputError):
    """Eager mode raises an error for these operands, whatever their elements are."""


def result_types(
    target: Any, arguments: Sequence[Any], named: Mapping[str, Any]
) -> list[torch.dtype | None] | None:
    """The types of eager's results, or None where tracing is to be trusted."""
    leaves = tree_leaves((arguments, named))
    if not (_can_rehearse(target, leaves) and _is_doubtful(target, arguments, named)):
        return None
    if torch.Tag.pointwise in target.tags:
        return _rehearsed(target, arguments, named)
    # The others run at full size, so they do it once for all sizes.
    if (key := (target, *map(_kind, leaves))) not in _accepted:
        _accepted[key] = _rehearsed(target, arguments, named)
    return _accepted[key]


def _can_rehearse(target: Any, leaves: Sequence[Any]) -> bool:
    if not isinstance(target, OpOverload) or target.namespace != "aten" or target.is_view:
        return False
    if torch.Tag.nondeterministic_seeded in target.tags or target.__name__.startswith(_UNREHEARSED):
        return False
    tensors = [x for x in leaves if isinstance(x, Tensor)]
    if not tensors or not all(map(_is_plain, tensors)):
        return False
    places = [*(x.device for x in tensors), *(x for x in leaves if isinstance(x, torch.device))]
    numbers = [*leaves, *(size for x in tensors for size in x.shape)]
    has_examples = all(x.node.hint is not None for x in numbers if isinstance(x, SYMBOLIC))
    return has_examples and all(map(_is_present, places))


def _is_present(device: torch.device) -> bool:
    return device.type == "cpu" or (device.type == "cuda" and torch.cuda.is_available())


def _is_plain(x: Tensor) -> bool:
    return x.layout == torch.strided and not x.is_nested and x.dtype in NUMPY_TYPES


def _is_doubtful(target: OpOverload, arguments: Sequence[Any], named: Mapping[str, Any]) -> bool:
    """Floats of one type with elements are not, unless a number may overflow that type."""
    names = (each.name for each in target._schema.arguments)
    types = set()
    for name, value in [*zip(names, arguments, strict=False), *named.items()]:
        for x in (leaf for leaf in tree_leaves(value) if isinstance(leaf, Tensor)):
            if 0 in map(_example, x.shape) or _SELECTORS.get(name, x.dtype) != x.dtype:
                return True
            types |= {x.dtype} - {_SELECTORS.get(name)}
    is_uniform = len(types) == 1 and all(dtype.is_floating_point for dtype in types)
    return not is_uniform or (torch.Tag.pointwise in target.tags and types.pop().itemsize < 4)


def _example(value: Any) -> Any:
    return value.node.hint if isinstance(value, SYMBOLIC) else value


def _kind(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value.dtype, value.device, *(_example(size) == 0 for size in value.shape)
    # A small integer may choose a mode. A larger one is a size.
    value = _example(value)
    return min(value, 3) if type(value) is int else float if isinstance(value, float) else value


def _rehearsed(
    target: OpOverload, arguments: Sequence[Any], named: Mapping[str, Any]
) -> list[torch.dtype | None]:
    def stand_in(element: int, value: Any) -> Any:
        if not isinstance(value, Tensor):
            return _example(value)
        shape = [*map(_example, value.shape)]
        if torch.Tag.pointwise in target.tags:
            shape = [min(size, 1) for size in shape]
        return torch.full(shape, element, dtype=value.dtype, device=value.device)

    reasons = []
    with (
        _disable_current_modes(),
        no_python_dispatcher(),
        torch._C.DisableTorchFunction(),
        torch._C._DisableAutocast(),
        warnings.catch_warnings(action="ignore"),
    ):
        # Zero is a valid index, and one a valid divisor.
        for element in (0, 1):
            positional, by_name = tree_map(partial(stand_in, element), (arguments, dict(named)))
            try:
                results = tree_leaves(target(*positional, **by_name))
            except torch.OutOfMemoryError:
                raise
            except (RuntimeError, IndexError, ValueError, TypeError) as problem:
                reasons.append(str(problem).strip().partition("\n")[0])
            else:
                return [x.dtype if isinstance(x, Tensor) else None for x in results]
    raise RejectedError(f"eager mode rejects it: {reasons[0]}")
