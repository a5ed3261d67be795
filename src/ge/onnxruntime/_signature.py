"""The feeds that ONNX Runtime takes and a `Model` does not, and the errors for the others.

Only a call that the model has refused comes here, so the usual call pays for none of it.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ge._base.spelling import suggestion
from ge._runtime.binary import named_type
from ge._runtime.description import STRING, Description, Port
from ge.onnxruntime._errors import BadValue, InvalidArgument
from ge.onnxruntime._values import unwrapped


class Signature:
    def __init__(self, description: Description) -> None:
        self._inputs = description.inputs
        self._ports = {port.name: port for port in (*description.inputs, *description.defaults)}

    def expect_input(self, name: str) -> None:
        if name not in self._ports:
            raise unknown_name("input", name, self._ports)

    def expect_required(self, names: Collection[str]) -> None:
        required = (port.name for port in self._inputs if not port.form.is_optional)
        if missing := [name for name in required if name not in names]:
            raise BadValue(f"required inputs {missing} are missing from the feed {list(names)}")

    def adapted(self, feeds: Mapping[str, Any]) -> dict[str, Any]:
        """Values that need no change are the same objects. None is an input that is left out."""
        if not isinstance(feeds, Mapping):
            raise TypeError(f"input_feed must be a dict, not {type(feeds).__name__}")
        self.expect_required(feeds)
        values = {name: x for name, value in feeds.items() if (x := unwrapped(value)) is not None}
        for name in values:
            self.expect_input(name)
        self.expect_required(values)
        return {name: _adapted(value, self._ports[name]) for name, value in values.items()}

    def widened_scalars(self, feeds: Mapping[str, Any]) -> dict[str, tuple[int, ...]]:
        """ONNX Runtime takes any shape for a scalar. These are the shapes to compile for then."""
        scalars = (x.name for x in self._inputs if _is_scalar(x))
        shapes = {name: np.shape(feeds[name]) for name in scalars}
        return {name: tuple(1 if n == 1 else -1 for n in x) for name, x in shapes.items() if x}


def unknown_name(side: str, name: object, known: Collection[str]) -> InvalidArgument:
    hint = suggestion(str(name), list(known))
    return InvalidArgument(f'there is no {side} "{name}"{hint}: the model has {", ".join(known)}')


def _is_scalar(port: Port) -> bool:
    return not port.form.container and port.shape is not None and not port.shape


def _adapted(value: Any, port: Port) -> Any:
    if port.form.kind == "sequence" and isinstance(value, list):
        items = [_tensor(unwrapped(item), port) for item in value]
        return value if all(x is y for x, y in zip(items, value, strict=True)) else items
    if port.form.kind != "tensor":
        return value
    value = _tensor(value, port)
    if port.shape and (shape := getattr(value, "shape", None)) is not None:
        pairs = zip(port.shape, shape, strict=False)
        if len(shape) != len(port.shape) or any(isinstance(n, int) and n != m for n, m in pairs):
            expected = ", ".join("?" if size is None else str(size) for size in port.shape)
            problem = f"has shape {list(shape)} where [{expected}] is expected"
            raise InvalidArgument(f'input "{port.name}" {problem}')
    return value


def _tensor(value: Any, port: Port) -> Any:
    """A list is cast to the input's type, and an object among strings is printed."""
    is_text, is_list = port.form.dtype == STRING, isinstance(value, list | tuple)
    if is_text and (is_list or (isinstance(value, np.ndarray) and value.dtype == object)):
        array = np.asarray(value, object)
        texts = [x if isinstance(x, str | bytes) else str(x) for x in array.reshape(-1)]
        return np.array(texts, object).reshape(array.shape)
    if not is_list:
        return value
    try:
        return np.array(value, named_type(port.form.dtype))
    except (TypeError, ValueError, OverflowError) as problem:
        cause = f"cannot be read as {port.form.dtype}: {problem}"
        raise InvalidArgument(f'input "{port.name}" {cause}') from None
