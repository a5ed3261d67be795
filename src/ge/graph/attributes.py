"""Attribute values, as graphs, nodes and tensor descriptions keep them."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from ge._base.arrays import array_of, is_array
from ge.error import GraphError
from ge.graph.checks import expect
from ge.graph.tensor import Tensor
from ge.graph.types import DataType


def stored_attribute(value: object) -> Any:
    """A private copy in plain Python types. Floats are kept as float32, as in GE."""
    if is_array(value) and not isinstance(value, Tensor):
        value = array_of(value).tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, float):
        with np.errstate(over="ignore"):
            return float(np.float32(value))
    if isinstance(value, str | bytes | int | Tensor):
        return value
    if not isinstance(value, Sequence):
        raise ValueError(f"an attribute cannot hold a {type(value).__name__}")
    items = [stored_attribute(item) for item in value]
    kinds = {type(item) for item in items}
    if kinds == {int, float}:
        return [stored_attribute(float(item)) for item in items]
    if len(kinds) > 1 and kinds != {int, DataType}:
        raise ValueError(f"a list attribute cannot mix types: {list(value)}")
    return items


def read_attribute(attributes: dict[str, Any], key: str, owner: str) -> Any:
    if expect(key, str, "the attribute's name") not in attributes:
        raise GraphError(f'{owner} has no attribute "{key}"')
    return stored_attribute(attributes[key])


def write_attribute(attributes: dict[str, Any], key: str, value: object) -> None:
    attributes[expect(key, str, "the attribute's name")] = stored_attribute(value)
