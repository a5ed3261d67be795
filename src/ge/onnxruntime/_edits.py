"""What a session's options change in its model, before it is compiled."""

from __future__ import annotations

import copy
import hashlib
import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from ge.onnxruntime._errors import Fail, InvalidArgument

if TYPE_CHECKING:
    import onnx

    from ge._base.types import Array


@dataclass
class Edits:
    sizes: dict[str, int] = field(default_factory=dict)  # of the inputs' symbols
    denoted_sizes: dict[str, int] = field(default_factory=dict)  # by denotations, in lower case
    weights: dict[str, Array] = field(default_factory=dict)
    required: set[str] = field(default_factory=set)  # the weights that the model must have
    files: dict[str, memoryview] = field(default_factory=dict)  # of external data

    def copy(self) -> Edits:
        return Edits(*map(copy.copy, vars(self).values()))

    def key(self) -> str:
        """Empty if there are none, so that the session shares its entry with `ge.compile`."""
        if not any(vars(self).values()):
            return ""
        weights = {name: (x.dtype.name, x.shape, _digest(x)) for name, x in self.weights.items()}
        files = {name: hashlib.sha256(data).hexdigest() for name, data in self.files.items()}
        return repr((self.sizes, self.denoted_sizes, weights, sorted(self.required), files))

    def apply(self, model: onnx.ModelProto) -> None:
        for value in model.graph.input:
            for axis in value.type.tensor_type.shape.dim:
                self._fix_size(axis, value.name)
        if self.weights:
            self._replace_weights(model)
        if self.files:
            self._embed_files(model)

    def _fix_size(self, axis: onnx.TensorShapeProto.Dimension, name: str) -> None:
        named = self.sizes.get(axis.dim_param), self.denoted_sizes.get(axis.denotation.lower())
        for size in (size for size in named if size is not None):
            if axis.HasField("dim_value") and axis.dim_value >= 0 and axis.dim_value != size:
                problem = f"has size {axis.dim_value}, so an override cannot make it {size}"
                raise InvalidArgument(f'an axis of input "{name}" {problem}')
            axis.dim_value = size

    def _replace_weights(self, model: onnx.ModelProto) -> None:
        from onnx import GraphProto, numpy_helper

        from ge.frontends.onnx.structure import parts_of

        graphs = [part for part in parts_of(model) if isinstance(part, GraphProto)]
        tensors = [tensor for graph in graphs for tensor in graph.initializer]
        for name in sorted(self.required.difference(tensor.name for tensor in tensors)):
            raise Fail(f'the model has no initializer "{name}"')
        for tensor in (tensor for tensor in tensors if tensor.name in self.weights):
            new = numpy_helper.from_array(array := self.weights[tensor.name], tensor.name)
            if (new.data_type, [*new.dims]) != (tensor.data_type, [*tensor.dims]):
                given = f"{array.dtype}{list(array.shape)}"
                problem = f"has another type or shape than the {given} that replaces it"
                raise InvalidArgument(f'initializer "{tensor.name}" {problem}')
            tensor.CopyFrom(new)

    def _embed_files(self, model: onnx.ModelProto) -> None:
        from ge.frontends.onnx.files import embed_data, external_span, external_tensors

        for tensor in external_tensors(model):
            location, offset, length = external_span(tensor)
            if (data := self.files.get(os.path.normpath(location or ""))) is not None:
                if not 0 <= offset <= offset + length <= len(data):
                    raise Fail(f'"{tensor.name}" lies outside the data given for {location}')
                embed_data(tensor, bytes(data[offset : offset + length]))


def _digest(array: Array) -> str:
    is_text = array.dtype == object
    data = repr(array.tolist()).encode() if is_text else array.reshape(-1).view(np.uint8).data
    return hashlib.sha256(data).hexdigest()
