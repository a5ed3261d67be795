"""A node's attributes in JSON's types, which is how a compiled model keeps them."""

from __future__ import annotations

import base64
from typing import Any

import numpy as np

from ge import graph, runtime
from ge._runtime.binary import named_type


def written(value: Any) -> Any:
    if isinstance(value, graph.DataType):
        return {"data_type": int(value)}
    if isinstance(value, graph.Tensor):
        array = value.numpy()
        content = base64.b64encode(array.tobytes()).decode()
        return {"dtype": array.dtype.name, "shape": list(array.shape), "bytes": content}
    return list(map(written, value)) if isinstance(value, list | tuple) else value


def read(value: Any) -> Any:
    if not isinstance(value, dict):
        return list(map(read, value)) if isinstance(value, list) else value
    if "data_type" in value:
        return graph.DataType(value["data_type"])
    flat = np.frombuffer(base64.b64decode(value["bytes"]), named_type(value["dtype"]))
    return runtime.Tensor(flat.reshape(value["shape"]))
