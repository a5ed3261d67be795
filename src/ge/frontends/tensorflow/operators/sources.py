"""Constants, variables and random numbers."""

from __future__ import annotations

import numpy as np

from ge.error import GraphError
from ge.es import all as ops
from ge.frontends.tensorflow.converters import Site, converts
from ge.frontends.tensorflow.protos import array_of, type_name
from ge.frontends.tensorflow.values import Holder, Text, Value
from ge.graph import DataType, Tensor


@converts("Const", "HostConst", hints="dtype")
def const(*, value: object, site: Site) -> Value:
    if (number := getattr(value, "dtype", None)) is None or not isinstance(number, int):
        raise GraphError("attribute value must be a tensor")
    if type_name(number) == "DT_STRING":
        parts = getattr(value, "string_val", ())
        return Text("a string", " ".join(each.decode(errors="replace") for each in parts))
    return site.builder.create_const(Tensor(array_of(value)))


@converts("Placeholder", "PlaceholderV2", hints="dtype shape")
def placeholder() -> Value:
    raise GraphError("a function cannot have one")


@converts("PlaceholderWithDefault", hints="dtype shape")
@converts("ReadVariableOp", hints="dtype")
def held_value(x: Holder) -> Holder:
    """A variable is the constant that it held when the model was read."""
    return x


@converts("ResourceGather", hints="dtype validate_indices")
def resource_gather(resource: Holder, indices: Holder, *, batch_dims: int = 0) -> Holder:
    return ops.Gather(resource, indices, batch_dims=batch_dims)


@converts("RandomStandardNormal")
def random_normal(
    shape: Holder, *, dtype: DataType, seed: int = 0, seed2: int = 0, site: Site
) -> Holder:
    zeros = ops.Fill(shape, site.builder.create_const(np.zeros((), dtype.dtype)))
    # It must be 0, which asks for a random seed, only if both are.
    mixed = (seed * 1_000_003 + seed2) % (2**63 - 1) + 1 if seed or seed2 else 0
    return ops.RandomLike(zeros, normal=True, seed=mixed)
