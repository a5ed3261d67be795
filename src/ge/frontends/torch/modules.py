"""A PyTorch module with example inputs, which `torch.export` traces."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch.export import Dim, ExportedProgram, ShapesCollection
from torch.fx.experimental import _config as tracing

from ge._runtime.signature import expect_inputs
from ge.error import InputError, UnsupportedError
from ge.graph.tensor_desc import Dimensions


def export_module(
    module: object, examples: object, shapes: Mapping[str, Dimensions]
) -> ExportedProgram:
    """`examples` are the arguments of `forward`, by name or in order. Sizes are the examples',
    but for those to which `shapes` give a name or -1."""
    if not isinstance(module, torch.nn.Module):
        raise TypeError(
            f"example_inputs are for a PyTorch module, not for a {type(module).__name__}"
        )
    if examples is None:
        raise InputError(
            "a PyTorch module needs example inputs: ge.compile(module, example_inputs=(x,))"
        )
    named = {name: _own(x) for name, x in examples.items()} if isinstance(examples, Mapping) else {}
    listed = examples if isinstance(examples, list | tuple) else [examples]
    ordered = () if isinstance(examples, Mapping) else tuple(map(_own, listed))
    try:
        arguments = inspect.signature(module.forward).bind(*ordered, **named).arguments | named
    except TypeError as problem:
        raise InputError(f"the example inputs do not fit forward: {problem}") from None
    tensors = {name: x for name, x in arguments.items() if isinstance(x, torch.Tensor)}
    expect_inputs(shapes, list(tensors))
    open_sizes: Any = ShapesCollection()  # type: ignore[no-untyped-call]
    for name, shape in shapes.items():
        tensor, sizes = tensors[name], list(shape)
        is_open = [isinstance(size, str) or size == -1 for size in sizes]
        pairs = zip(is_open, sizes, tensor.shape, strict=False)
        if len(sizes) != tensor.ndim or not all(free or size == own for free, size, own in pairs):
            raise InputError(f'the example of "{name}" has shape {list(tensor.shape)}, not {sizes}')
        open_sizes[tensor] = {axis: Dim.DYNAMIC for axis, free in enumerate(is_open) if free}
    try:
        # Otherwise an open size whose example is 1 would be fixed at that.
        with tracing.patch(backed_size_oblivious=True), torch.no_grad():  # type: ignore[attr-defined]
            return torch.export.export(module, ordered, named, dynamic_shapes=open_sizes)
    except Exception as problem:  # the module's own code may raise anything
        raise UnsupportedError(
            f"torch.export cannot trace {type(module).__name__}: {problem}"
        ) from problem


def _own(example: Any) -> Any:
    """Tracing would take one tensor that is passed twice for one input."""
    if isinstance(example, np.ndarray):
        return torch.tensor(example)
    return example.detach().clone() if isinstance(example, torch.Tensor) else example
