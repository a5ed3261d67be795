"""Recognising by their form the numbers that narrow codes stand for, whichever operator made them.

The form is `(cast(codes) - zero) * scale + offset`, of which any part but the codes may be missing.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ge._base.symbolic import Index, Size, estimate, variables_of
from ge._base.types import (
    FLOATS,
    INT8,
    INT32,
    INTEGERS,
    NARROW_FLOATS,
    UINT4,
    UINT8,
    Array,
    DType,
    bit_width,
    extremes,
    working_type,
)
from ge._compiler.loops.evaluate import evaluate
from ge._compiler.loops.folding import Decoded
from ge._compiler.loops.stages import Constant, Stage
from ge._compiler.loops.values import (
    Apply,
    Guard,
    Literal,
    Load,
    Value,
    guard,
    literal,
    loads_in,
    rewrite,
)

LEFT_BLOCK = 32
"""The length of the blocks in which a product's left operand may have scales."""
_LONGEST_CHAIN = 12  # of stages between the codes and their use
_BLOCKS = (512, 256, 128, 64, 32, 16, 8)


class Decoding(NamedTuple):
    codes: Value  # an integer; where a guard pads with 0, it is the zero's own code
    zero: Value | None = None
    scale: Value | None = None
    offset: Value | None = None

    @property
    def factors(self) -> dict[str, Value]:
        """Those that it has, by name."""
        named = {"zero": self.zero, "scale": self.scale, "offset": self.offset}
        return {name: value for name, value in named.items() if value is not None}

    def mapped(self, change: Callable[[Value], Value]) -> Decoding:
        return Decoding(change(self.codes), **{x: change(y) for x, y in self.factors.items()})

    def as_value(self, dtype: DType) -> Value:
        value = widened(self.codes, dtype)
        value = value if self.zero is None else value - widened(self.zero, dtype)
        value = value if self.scale is None else value * widened(self.scale, dtype)
        return value if self.offset is None else value + widened(self.offset, dtype)


def widened(value: Value, dtype: DType) -> Value:
    """A cast that does not first round a 16-bit float from its working type."""
    if value.dtype == dtype:
        return value
    return (
        Apply("cast", dtype, value)
        if value.dtype in NARROW_FLOATS and not isinstance(value, Literal)
        else value.astype(dtype)
    )


def is_byte(dtype: DType) -> bool:
    """Whether it is an integer of at most 8 bits."""
    return working_type(dtype) in INTEGERS and dtype.itemsize == 1


def decoding_of(value: Value, chain: int = 0) -> Decoding | None:
    """It looks through stages until it comes to bytes. Constant codes may be any integers."""
    if is_byte(value.dtype):
        return Decoding(value) if value.variables else None
    match value:
        case Load(source=source) if chain < _LONGEST_CHAIN:
            stage = source.formula if isinstance(source, Decoded) else source
            if type(stage) is Stage and not stage.reduction:
                return decoding_of(stage.at(value.sizes), chain + 1)
        case Guard(operands=(then, Literal(number=0))):
            return _padded(value.sizes[0], decoding_of(then, chain))
        case Apply(primitive="cast", operands=(inner,)):
            return _converted(inner, value.dtype, chain)
        case Apply(primitive="multiply" | "add" | "subtract" as name, operands=(first, second)):
            if name != "subtract" and _spread(second) > _spread(first):
                first, second = second, first
            if first.variables >= second.variables and (found := decoding_of(first, chain)):
                return _combined(found, name, second)
    return None


def _spread(value: Value) -> int:
    """Roughly, how many different elements it has."""
    return max((estimate(_elements(load)) for load in loads_in(value)), default=0)


def _elements(load: Load) -> Size:
    count: Size = 1
    for index, extent in zip(load.sizes, load.source.shape, strict=True):
        count *= 1 if isinstance(index, int) else extent
    return count


def _converted(inner: Value, dtype: DType, chain: int) -> Decoding | None:
    found = decoding_of(inner, chain)
    if working_type(inner.dtype) in INTEGERS and dtype in FLOATS | {INT32}:
        is_centred = found and found.scale is None and found.offset is None
        if found and is_centred and (is_byte(inner.dtype) or inner.dtype.kind == "i"):
            return found
        return Decoding(inner) if dtype in FLOATS and is_constant(inner) else None
    # A cast that rounds is not part of the form.
    return (
        found
        if dtype in FLOATS and dtype.itemsize > inner.dtype.itemsize and found and not found.factors
        else None
    )


def _combined(found: Decoding, primitive: str, other: Value) -> Decoding | None:
    if found.offset is not None or (other.dtype not in FLOATS and primitive != "subtract"):
        return None
    if primitive == "multiply":
        return found._replace(scale=other if found.scale is None else found.scale * other)
    if found.scale is not None:
        return found._replace(offset=other if primitive == "add" else -other)
    if found.zero is not None:
        return None
    return found._replace(zero=other if primitive == "subtract" else -other)


def _padded(margin: Size, found: Decoding | None) -> Decoding | None:
    """A padding of zeros, if it can be made of codes."""
    if found is None or found.offset is not None:
        return None
    if any(not x.variables.isdisjoint(_indices(margin)) for x in found.factors.values()):
        return None
    filler = zero_code(found)
    return None if filler is None else found._replace(codes=guard(margin, found.codes, filler))


def _indices(size: Size) -> set[Index]:
    return {each for each in variables_of(size) if isinstance(each, Index)}


def zero_code(found: Decoding) -> Value | None:
    """The zero in the codes' own type, if it surely fits that."""
    dtype, zero = working_type(found.codes.dtype), found.zero
    for _ in range(_LONGEST_CHAIN):
        match zero:
            case None:
                return literal(0, dtype)
            case Value() if working_type(zero.dtype) == dtype:
                return zero.astype(dtype)
            case Value() if is_constant(zero):
                numbers, (lowest, highest) = elements_of(zero), extremes(dtype)
                fits = (numbers >= lowest) & (numbers <= highest) & (numbers == np.rint(numbers))
                return folded(zero.astype(dtype)) if fits.all() else None
            case Apply(primitive="cast", operands=(inner,)) if not is_byte(zero.dtype):
                zero = inner
            case Load(source=Stage(reduction=None) as stage) if type(stage) is Stage:
                zero = stage.at(zero.sizes)
    return None


def is_constant(value: Value) -> bool:
    return all(isinstance(load.source, Constant) for load in loads_in(value)) and all(
        isinstance(x, Index) and isinstance(x.extent, int) for x in value.variables
    )


def _own_stage(value: Value) -> Stage:
    """A constant formula over the indices that it has."""
    extents = {x.position: x.extent for x in value.variables if isinstance(x, Index)}
    return Stage(tuple(extents.get(n, 1) for n in range(max(extents, default=-1) + 1)), value)


def elements_of(value: Value) -> Array:
    return evaluate(_own_stage(value))


def folded(value: Value) -> Value:
    """A literal or one load in place of a formula, if that is constant."""
    if not is_constant(value):
        return value
    array, indices = elements_of(value), _own_stage(value).indices
    if array.size and (array == array.flat[0]).all():
        return literal(array.flat[0], value.dtype)
    if isinstance(value, Load):
        return value
    used = tuple(index for index in indices if isinstance(index, Index))
    return Constant(np.array(array.squeeze()), value.dtype)[used]


def block_length(factor: Value, depth: Index) -> int:
    """The longest blocks of the axis within which the factor is the same, or 0."""
    for length in _BLOCKS:
        within = Index(-2, length)
        if (
            within
            not in rewrite(factor, {depth: Index(-3, depth.extent) * length + within}).variables
        ):
            return length
    return 0


def as_held(value: Value) -> tuple[Value, DType]:
    """A constant without the casts that change nothing, and the narrowest type among those."""
    dtype = working_type(value.dtype)
    while isinstance(value, Apply) and value.primitive == "cast":
        inner = value.operands[0]
        if value.dtype in NARROW_FLOATS and inner.dtype in FLOATS:  # storing it rounds it
            return inner, value.dtype
        if value.dtype not in FLOATS or not (inner.dtype in NARROW_FLOATS or is_byte(inner.dtype)):
            break
        value = inner
    if isinstance(value, Load) and isinstance(value.source, Constant):
        stored = value.source.storage_type
        return value, stored if stored in NARROW_FLOATS or is_byte(stored) else dtype
    return value, value.dtype if is_byte(value.dtype) else dtype


def code_bits(codes: Value) -> int:
    """Of the bits that a code takes in memory."""
    return 4 if bit_width(codes.dtype) <= 4 else 8


def held_type(codes: Value, is_unsigned: bool) -> tuple[DType, int]:
    """The type in which a panel holds these codes, and what is added to each for that."""
    is_signed = working_type(codes.dtype) == INT8
    if code_bits(codes) == 4:
        return UINT4, 8 * is_signed
    return (UINT8, 128 * is_signed) if is_unsigned else (INT8, -128 * (not is_signed))


def held_zero(found: Decoding, is_unsigned: bool) -> int | None:
    """The zero of the codes as a panel holds them, if it is one whole number for all."""
    zero = literal(0, INT32) if found.zero is None else found.zero
    if not isinstance(zero, Literal) or abs(zero.number) > 2**10 or zero.number % 1:
        return None
    return int(zero.number) + held_type(found.codes, is_unsigned)[1]
