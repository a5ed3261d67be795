"""What a model takes and gives, and checking a call against that."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from ge._base.arrays import array_of, category_of, converted
from ge._base.limits import LARGEST_SIZE
from ge._base.spelling import suggestion
from ge.error import DataTypeError, InputError, ShapeError

if TYPE_CHECKING:
    from ge._base.types import Array, DType

Feeds: TypeAlias = Mapping[str, Any] | Sequence[Any]

_MOST_NAMED_INPUTS = 3
_TABLES = (dict, Mapping)  # `dict` first, since `isinstance` is slow for an abstract class


@dataclass(frozen=True)
class TensorInfo:
    """An input or an output. A size is a number, or a symbol's name, or a formula of those.

    `shape` and `dtype` are None while they depend on a call that has not been made yet. Strings
    have the type `object`. The `container`, if any, is "sequence", "map", "sequence of maps",
    "optional" or "optional sequence".
    """

    name: str
    dtype: DType | None
    shape: tuple[int | str, ...] | None
    container: str = ""

    def __str__(self) -> str:
        element = "?" if self.dtype is None else "string" if self.dtype.kind == "O" else self.dtype
        if self.container:
            return f"{self.name}: {self.container} of {element}"
        sizes = "..." if self.shape is None else ", ".join(map(str, self.shape))
        return f"{self.name}: {element}[{sizes}]"


@dataclass(frozen=True)
class KernelInfo:
    """One launch. `nodes` names the graph nodes that it computes."""

    name: str
    nodes: tuple[str, ...]
    engine: str
    inner: tuple[KernelInfo, ...] = ()  # those of its branches or its body, if it is control flow
    layer: str = ""  # the node that does most of its work
    types: str = ""  # of that work, such as "float32" or "uint8 * int8"


CAPACITY = "state_capacity"
"""The size of the axis along which a tensor is appended to in place."""


class Growth(NamedTuple):
    """Such a tensor's axis, the symbol for its length before a run, and the empty output whose
    first size is that length afterwards."""

    axis: int
    length: str
    marker: int


def carried_name(input_name: str) -> str:
    """What compiled code calls the output that is the next value of an input."""
    return f"\0next {input_name}"


def with_inner(
    kernels: Iterable[KernelInfo], outer: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], KernelInfo]]:
    """Each kernel and then those nested in it, with the names of the kernels that enclose each."""
    for kernel in kernels:
        yield outer, kernel
        yield from with_inner(kernel.inner, (*outer, kernel.name))


def in_order(feeds: Feeds, inputs: Sequence[TensorInfo]) -> Sequence[Any]:
    """The value for each input, from a mapping by name or from a list."""
    if isinstance(feeds, _TABLES):
        values = [feeds[each.name] for each in inputs if each.name in feeds]
        if len(values) == len(feeds) == len(inputs):
            return values
        raise InputError(_naming_problem(list(feeds), inputs))
    if not isinstance(feeds, (list, tuple)):
        raise InputError(f"inputs must be a dict or a list, not {type(feeds).__name__}")
    if len(feeds) != len(inputs):
        raise InputError(f"expected {len(inputs)} inputs but got {len(feeds)}{_listing(inputs)}")
    return feeds


def expect_inputs(given: Iterable[str], names: Sequence[str]) -> None:
    for name in (name for name in given if name not in names):
        hint = suggestion(name, names)
        raise InputError(f'there is no input "{name}"{hint}: the model has {", ".join(names)}')


def expect_sizes(given: Iterable[str], symbols: Sequence[str]) -> None:
    for name in given:
        if name not in symbols:
            known = ", ".join(symbols) or "none"
            raise InputError(f'there is no size "{name}": the model has {known}')


def _naming_problem(given: list[str], inputs: Sequence[TensorInfo]) -> str:
    names = [each.name for each in inputs]
    missing = [name for name in names if name not in given]
    problems = [f'input "{name}" is missing' for name in missing]
    for name in (name for name in given if name not in names):
        problems.append(f'there is no input "{name}"{suggestion(name, missing)}')
    return "; ".join(problems) + _listing(inputs)


def _listing(inputs: Sequence[TensorInfo]) -> str:
    return "".join(f"\n  takes {each}" for each in inputs)


def as_array(value: Any, info: TensorInfo) -> Array:
    """The value as generated code reads it: dense, and in this machine's byte order.

    Python numbers are converted if they fit. An array of another type is refused, not rounded.
    """
    if type(value) is np.ndarray and value.dtype is info.dtype and value.flags.c_contiguous:
        return value
    assert info.dtype is not None
    try:
        array = array_of(value)
        if isinstance(value, list | tuple | int | float) and not isinstance(value, np.generic):
            fits = array.dtype.kind in "biuf" and category_of(array.dtype) <= category_of(
                info.dtype
            )
            array = converted(value, info.dtype) if fits or not array.size else array
    except (TypeError, ValueError, BufferError, RuntimeError) as problem:
        raise InputError(f'input "{info.name}" cannot be read as {info.dtype}: {problem}') from None
    if array.dtype != info.dtype:
        raise DataTypeError(
            f'input "{info.name}" must be {info.dtype}, not {array.dtype}'
            + f'\n  hint: convert it with .astype("{info.dtype}")' * (array.dtype.kind in "biuf")
        )
    return np.require(array, info.dtype, "C")


def bind_symbols(
    inputs: Sequence[TensorInfo], shapes: Sequence[tuple[int, ...]], sizes: Mapping[str, int]
) -> dict[str, int]:
    """The value of each symbol, from the shapes that were fed and the sizes that were stated."""
    values, witnesses = dict(sizes), dict.fromkeys(sizes, "sizes")
    for name, size in sizes.items():
        if (
            not (type(size) is int or isinstance(size, int | np.integer))
            or not 0 <= size <= LARGEST_SIZE
        ):
            raise InputError(f'size "{name}" must be a whole number up to 2**48, not {size!r}')
    for info, shape in zip(inputs, shapes, strict=True):
        assert info.shape is not None
        if len(shape) != len(info.shape) or max(shape, default=0) > LARGEST_SIZE:
            raise ShapeError(_misfit(info, shape))
        for declared, size in zip(info.shape, shape, strict=True):
            if isinstance(declared, int):
                if declared != size:
                    raise ShapeError(_misfit(info, shape))
            elif values.setdefault(declared, size) != size:
                known = f"{declared} is {values[declared]} in {witnesses[declared]}"
                raise ShapeError(f"{_misfit(info, shape)}: {known}")
            else:
                witnesses.setdefault(declared, f'input "{info.name}"')
    return values


def _misfit(info: TensorInfo, shape: Sequence[int]) -> str:
    wanted = ", ".join(map(str, info.shape or ()))
    return f'input "{info.name}" has shape {list(shape)} where [{wanted}] is expected'


def open_sizes_text(
    inputs: Sequence[TensorInfo], shapes: Sequence[Sequence[int]], culprits: Sequence[int]
) -> str:
    """Lines that show the sizes which a failed call chose. The node at fault may lie deep in the
    model, but these are what its user can change. Inputs that have one of the `culprits` lead."""
    lines = []
    for info, shape in zip(inputs, shapes, strict=False):
        pairs = list(zip(info.shape or (), shape, strict=True))
        if chosen := {size for name, size in pairs if isinstance(name, str)}:
            sizes = ", ".join(
                f"{name}={size}" if name != size else str(size) for name, size in pairs
            )
            line = f'\n  input "{info.name}" has shape [{sizes}]'
            lines.append(((chosen - {0, 1}).isdisjoint(culprits), line))
    return "".join(line for _, line in sorted(lines, key=lambda x: x[0])[:_MOST_NAMED_INPUTS])


def unequal_symbols(inputs: Sequence[TensorInfo], shapes: Sequence[Sequence[int]]) -> set[str]:
    """The symbols to which the shapes give more than one size."""
    first: dict[str, int] = {}
    return {
        symbol
        for info, shape in zip(inputs, shapes, strict=True)
        for symbol, size in zip(info.shape or (), shape, strict=False)
        if isinstance(symbol, str) and first.setdefault(symbol, size) != size
    }
