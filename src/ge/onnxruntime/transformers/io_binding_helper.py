"""Translates the types of a session's ports, for programs such as Optimum that make buffers."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from ge.onnxruntime._elements import dtype_of, number_of, number_of_type
from ge.onnxruntime._errors import BadValue
from ge.onnxruntime._metadata import NodeArg
from ge.onnxruntime._session import InferenceSession


class TypeHelper:
    @staticmethod
    def get_input_type(ort_session: InferenceSession, name: str) -> str:
        return _type_among(ort_session.get_inputs(), name, "input")

    @staticmethod
    def get_output_type(ort_session: InferenceSession, name: str) -> str:
        return _type_among(ort_session.get_outputs(), name, "output")

    @staticmethod
    def ort_type_to_onnx_type(ort_type: str) -> int:
        return number_of_type(ort_type)

    @staticmethod
    def ort_type_to_numpy_type(ort_type: str) -> Any:
        return dtype_of(number_of_type(ort_type)).type

    @staticmethod
    def ort_type_to_torch_type(ort_type: str) -> Any:
        return TypeHelper.numpy_type_to_torch_type(dtype_of(number_of_type(ort_type)))

    @staticmethod
    def numpy_type_to_torch_type(numpy_type: Any) -> Any:
        import torch

        if not isinstance(found := getattr(torch, np.dtype(numpy_type).name, None), torch.dtype):
            raise BadValue(f"PyTorch has no type {np.dtype(numpy_type)}")
        return found

    @staticmethod
    def torch_type_to_numpy_type(torch_type: Any) -> Any:
        return dtype_of(number_of(str(torch_type).removeprefix("torch."))).type

    @staticmethod
    def get_io_onnx_type_map(ort_session: InferenceSession) -> dict[str, int]:
        return {x.name: number_of_type(x.type) for x in _ports(ort_session)}

    @staticmethod
    def get_io_numpy_type_map(ort_session: InferenceSession) -> dict[str, Any]:
        return {x.name: TypeHelper.ort_type_to_numpy_type(x.type) for x in _ports(ort_session)}

    @staticmethod
    def get_io_torch_type_map(ort_session: InferenceSession) -> dict[str, Any]:
        return {x.name: TypeHelper.ort_type_to_torch_type(x.type) for x in _ports(ort_session)}


def _ports(session: InferenceSession) -> list[NodeArg]:
    return [*session.get_inputs(), *session.get_outputs()]


def _type_among(ports: Iterable[NodeArg], name: str, side: str) -> str:
    for port in (port for port in ports if port.name == name):
        return port.type
    raise BadValue(f'there is no {side} "{name}"')
