"""What we lack. The names exist, since programs import them and test for them."""

from __future__ import annotations

from typing import Any, NoReturn

from ge.onnxruntime import _errors


def refuse(name: str, reason: str) -> NoReturn:
    raise _errors.NotImplemented(f"{name} is not supported: {reason}")


class _Refused(type):
    """A class whose constructor and factories all refuse."""

    def __call__(cls, *arguments: object, **named: object) -> NoReturn:
        refuse(cls.__name__, cls._reason)

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return cls


class SparseTensor(metaclass=_Refused):
    _reason = "feed a dense array"


class LoraAdapter(metaclass=_Refused):
    _reason = "feed the adapter's weights as inputs"


class AdapterFormat(metaclass=_Refused):
    _reason = "feed the adapter's weights as inputs"


class ModelCompiler(metaclass=_Refused):
    _reason = "sessions are cached, and `ge compile` writes a compiled model"


def register_execution_provider_library(registration_name: str, library_path: str) -> NoReturn:
    refuse("register_execution_provider_library", f"{library_path} needs ONNX Runtime itself")


def unregister_execution_provider_library(registration_name: str) -> NoReturn:
    refuse("unregister_execution_provider_library", "no library can be registered")
