"""What a session tells of its model, all of it from the model's `Description`."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from ge._runtime.description import Description, Port
from ge._runtime.signature import TensorInfo
from ge.onnxruntime._elements import element_name, tensor_type

_NO_VERSION = 2**63 - 1


@dataclass(frozen=True, eq=False)
class NodeArg:
    """A size is a number, a name or None. A scalar and an unknown rank both have shape []."""

    name: str
    type: str
    _shape: tuple[int | str | None, ...]

    @property
    def shape(self) -> list[int | str | None]:
        return list(self._shape)  # programs fill in the open sizes of the list that they get

    def __repr__(self) -> str:
        return f"NodeArg(name={self.name!r}, type={self.type!r}, shape={self.shape})"


@dataclass
class ModelMetadata:
    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


def metadata_of(description: Description) -> ModelMetadata:
    origin = description.origin
    texts = ("producer_name", "graph_name", "domain", "description", "graph_description")
    return ModelMetadata(
        **{name: origin[name] for name in texts},
        version=_NO_VERSION if origin["version"] is None else origin["version"],
        custom_metadata_map=dict(description.metadata),
    )


def input_argument(port: Port) -> NodeArg:
    shape = port.shape if port.form.kind == "tensor" else None
    return NodeArg(port.name, _type_of(port, port.form.dtype), (*(shape or ()),))


def output_argument(port: Port, inferred: TensorInfo, symbols: Collection[object]) -> NodeArg:
    """What compiling has shown completes what the file declares. `symbols` are the inputs'."""
    element = port.form.dtype or ("float32" if inferred.dtype is None else inferred.dtype.name)
    shape = port.shape if port.form.kind == "tensor" else None
    if shape is None and inferred.shape is not None:
        shape = [None] * len(inferred.shape)
    if shape is not None and inferred.shape is not None and len(shape) == len(inferred.shape):
        shape = [
            own if isinstance(own, int) or (declared is None and own in symbols) else declared
            for declared, own in zip(shape, inferred.shape, strict=True)
        ]
    return NodeArg(port.name, _type_of(port, element), (*(shape or ()),))


def _type_of(port: Port, element: str) -> str:
    form, text = port.form, tensor_type(element)
    if form.kind in ("map", "maps"):
        text = f"map({element_name(form.key)},{text})"
    if form.kind in ("sequence", "maps"):
        text = f"seq({text})"
    return f"optional({text})" if form.is_optional else text
