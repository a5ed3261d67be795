"""The standard `onnx.backend` interface: `prepare(model).run(inputs)`, `run_model`, `run_node`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

import ge


class PreparedModel(base.BackendRep):
    def __init__(self, model: ge.Model) -> None:
        self.model = model

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """The outputs, by position or by name, for a list or a dict of inputs, or a single one."""
        outputs = self.model.run(inputs if isinstance(inputs, Mapping | list | tuple) else [inputs])
        named = base.namedtupledict("Outputs", [each.name for each in self.model.outputs])
        return named(*outputs)


class Backend(base.Backend):
    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> PreparedModel:
        """Keywords that `ge.compile` knows go to it. The standard lets others be ignored."""
        known = {
            key: kwargs[key] for key in ("input_shapes", "threads", "options") if key in kwargs
        }
        return PreparedModel(ge.compile(model, device=device.lower().removesuffix(":0"), **known))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[Any] | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        if not isinstance(inputs, Mapping):
            inputs = dict(zip(filter(None, node.input), inputs, strict=True))
        feeds = {name: np.asarray(value) for name, value in inputs.items()}
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feeds.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        standard = not node.domain
        version = kwargs.pop("opset_version", onnx.defs.onnx_opset_version() if standard else 1)
        model = helper.make_model(
            helper.make_graph([node], node.op_type, declared, outputs),
            opset_imports=[helper.make_opsetid(node.domain, version)],
        )
        return cls.prepare(model, device, **kwargs).run(feeds)

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.upper() in ("CPU", "CPU:0")


is_compatible, prepare, supports_device = (
    Backend.is_compatible,
    Backend.prepare,
    Backend.supports_device,
)
run_model, run_node = Backend.run_model, Backend.run_node
