"""What the writer and the reader agree on beyond the schema."""

from __future__ import annotations

from collections.abc import Container
from typing import Any, NoReturn

from ge.error import DataTypeError
from ge.graph.files.schema import Message
from ge.graph.tensor import Tensor
from ge.graph.types import DataType

# Data that GE's schema has no field for goes into these attributes, which GE preserves.
EXTRAS = "_anyge"  # JSON, on a graph or a descriptor
PLACE = "_anyge_place"
SUBGRAPH_SLOTS = "_anyge_subgraph_slots"
# Names of the `NamedAttrs` that wrap values which no other kind of attribute can hold.
ANY_LIST, ANY_NUMBER, ANY_TYPE, WRAPPED = (f"_anyge_{x}" for x in ("list", "number", "type", "raw"))

OTHER_FIELDS = "_other_fields"
"""In memory only: the fields of a message that a `Graph` has no place for, serialised."""

KERNEL_NAME = "_kernel_name"  # in the dump of a built graph
PARENT_INDEX = "_parent_node_index"
ONLY_FULL_DUMPS = "a dump is complete only with DUMP_GE_GRAPH=1"
CONSTANT_TYPES = ("Const", "Constant")
DECLARING_TYPES = ("Data", "RefData", "AippData", "AnyData", "Variable")
"""In GE only these nodes declare a type. That of any other output is a result of inference."""


class Opaque(bytes):
    """A serialised `AttrDef` of a kind that the Python API lacks, such as a graph."""


class EmptyList(list[Any]):
    """An empty list from a file, which remembers its element type."""

    field: str


class OpaqueTensor(Tensor):
    """A tensor whose elements NumPy cannot hold, such as strings. It can only be saved again."""

    def __init__(self, message: Message, data_type: DataType, problem: str) -> None:
        super().__init__(data_type=data_type, shape=list(message.desc.shape.dim))
        self.problem = problem
        self.serialised: bytes = message.SerializeToString(deterministic=True)

    def numpy(self) -> NoReturn:
        raise DataTypeError(self.problem)


def text_of(data: bytes) -> str:
    return data.decode(errors="surrogateescape")  # GE's strings need not be UTF-8


def bytes_of(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def names_in(value: object, key: str) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
        raise ValueError(f"attribute {key} must be a list of names")
    return value


def other_fields(message: Message, kept: Container[int]) -> dict[str, bytes]:
    """The fields with these numbers, as an entry for a table of attributes."""
    fields = {field.name: value for field, value in message.ListFields() if field.number in kept}
    if not fields:
        return {}
    return {OTHER_FIELDS: type(message)(**fields).SerializeToString(deterministic=True)}
