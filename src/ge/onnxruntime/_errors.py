"""The exceptions that programs for ONNX Runtime catch. Each is also one of ours."""

from __future__ import annotations

from typing import ClassVar

from ge.error import DataTypeError, FileError, GeError, GraphError, InputError, UnsupportedError

__all__ = [
    "DeviceReset",
    "EPFail",
    "EngineError",
    "Fail",
    "InvalidArgument",
    "InvalidGraph",
    "InvalidProtobuf",
    "ModelLoadCanceled",
    "ModelLoaded",
    "ModelRequiresCompilation",
    "NoModel",
    "NoSuchFile",
    "NotFound",
    "NotImplemented",
    "RuntimeException",
]


class StatusError(GeError):
    """Its text starts with the name of ONNX Runtime's status, which some programs look for."""

    _status: ClassVar[str]

    def __init_subclass__(cls, status: str = "") -> None:
        cls._status = status or cls._status

    def __str__(self) -> str:
        return f"{self._status}: {super().__str__()}"


class Fail(StatusError, status="FAIL"):
    """Whatever has no class of its own, such as sizes that do not fit inside a model."""


class InvalidArgument(StatusError, InputError, status="INVALID_ARGUMENT"):
    """A feed, a name or a setting is not what the session takes."""


class BadValue(InvalidArgument, ValueError):
    """Where ONNX Runtime checks an argument in Python, programs expect a ValueError."""


class NoSuchFile(StatusError, FileError, status="NO_SUCHFILE"):
    """The model's path leads to no file."""


class InvalidProtobuf(StatusError, FileError, status="INVALID_PROTOBUF"):
    """The file is not an ONNX model."""


class InvalidGraph(StatusError, GraphError, status="INVALID_GRAPH"):
    """The model breaks a rule of the standard."""


class NotImplemented(StatusError, UnsupportedError, status="NOT_IMPLEMENTED"):
    """An operator, a setting or a part of the interface that we lack."""


class ModelLoadCanceled(StatusError, status="MODEL_LOAD_CANCELED"):
    """The options' flag for cancelling was set."""


# We never raise the rest, but programs name them in their handlers.


class DeviceReset(StatusError, status="DEVICE_RESET"): ...


class EngineError(StatusError, status="ENGINE_ERROR"): ...


class EPFail(StatusError, status="EP_FAIL"): ...


class ModelLoaded(StatusError, status="MODEL_LOADED"): ...


class ModelRequiresCompilation(StatusError, status="MODEL_REQUIRES_COMPILATION"): ...


class NoModel(StatusError, status="NO_MODEL"): ...


class NotFound(StatusError, status="NOT_FOUND"): ...


class RuntimeException(StatusError, status="RUNTIME_EXCEPTION"): ...


def translated(error: GeError, invalid: type[StatusError]) -> StatusError:
    """Our error as theirs. `invalid` is for a wrong value or type, of the graph or of a feed."""
    if isinstance(error, StatusError):
        return error
    if isinstance(error, UnsupportedError):
        return NotImplemented(str(error))
    is_invalid = isinstance(error, GraphError | InputError | DataTypeError)
    return (invalid if is_invalid else Fail)(str(error))
