"""`onnxruntime.backend`: the standard's interface, which here also takes a path or a session."""

from __future__ import annotations

from typing import Any

from ge.onnxruntime._options import SessionOptions
from ge.onnxruntime._session import InferenceSession

__all__ = ["is_compatible", "prepare", "run", "supports_device"]


class PreparedSession:
    def __init__(self, session: InferenceSession) -> None:
        self._session = session

    def run(self, inputs: Any, **kwargs: Any) -> list[Any]:
        """The outputs for a list of the inputs, or for the only one."""
        names = (port.name for port in self._session.get_inputs())
        values = inputs if isinstance(inputs, list) else [inputs]
        return self._session.run(None, dict(zip(names, values, strict=False)))


def supports_device(device: str) -> bool:
    return device == "CPU"


def is_compatible(model: object, device: str | None = None, **kwargs: Any) -> bool:
    return supports_device(device or "CPU")


def prepare(model: Any, device: str | None = None, **kwargs: Any) -> PreparedSession:
    """Keywords set the session's options. The standard lets those that it lacks be ignored."""
    if isinstance(model, PreparedSession):
        return model
    if isinstance(model, InferenceSession):
        return PreparedSession(model)
    options = SessionOptions()
    for name in (name for name in kwargs if hasattr(options, name)):
        setattr(options, name, kwargs[name])
    source = model.SerializeToString() if hasattr(model, "SerializeToString") else model
    return PreparedSession(
        InferenceSession(source, options, [f"{device or 'CPU'}ExecutionProvider"])
    )


def run(model: Any, inputs: Any, device: str | None = None, **kwargs: Any) -> list[Any]:
    return prepare(model, device, **kwargs).run(inputs)
