"""The operators at a kernel's edge: its buffers, and the loads and stores that address them."""

from __future__ import annotations

from dataclasses import dataclass

from ge._base.concurrency import cached_property
from ge._base.symbolic import Shape, Size, flatten_index, minimum, product
from ge._base.types import FLOAT32, DType
from ge._compiler.loops.program import require, require_equal
from ge._compiler.loops.tensor import Tensor, compute
from ge._compiler.loops.values import Value, literal
from ge.error import DataTypeError, GraphError, ShapeError
from ge.ops.arrays import gathering
from ge.ops.ascir.addressing import ends, read, require_inside, require_nested, written
from ge.ops.ascir.definition import Site, kernel_operator
from ge.ops.ascir.kernels import Declared
from ge.ops.ascir.sizes import paired, representable
from ge.ops.ascir.views import Tile, View, completed


@dataclass(frozen=True)
class Buffer:
    tensor: Tensor
    view: View


@dataclass(frozen=True)
class Stored:
    """The values that a Store writes, and where. The node that reads it chooses the buffer."""

    name: str
    values: Tensor
    view: View
    offset: Size

    @cached_property
    def tensor(self) -> Tensor:
        """A buffer that holds only this Store's values."""
        if self.offset == 0 and self.view.is_dense:
            return self.values
        length = (ends(self.view, self.offset)[1] + 1) * minimum(1, *self.view.repeats)
        return _filled((representable(length),), [self])


def _filled(shape: Shape, stores: list[Stored]) -> Tensor:
    def element(*at: Size) -> Value:
        value = literal(0, stores[0].values.dtype)
        for each in stores:
            if 0 not in each.view.repeats:
                value = written(
                    each.values, each.view, each.offset, flatten_index(at, shape), value
                )
        return value

    return compute(shape, element)


def data_type(declared: DType | None) -> DType:
    return FLOAT32 if declared is None else declared


def _buffer_view(site: Site) -> View:
    view = site.view()
    for axis, stride in zip(view.axes, view.strides, strict=True):
        require(stride, f"its stride along {axis} is {{}}, but may not be negative", stride)
    return view


def _buffer_shape(site: Site) -> Shape:
    """A buffer's shape. Sizes are substituted last, so that their values cannot change its rank."""
    return tuple(map(site.sizes, completed(site.declared, site.extents, site.extents).buffer_shape))


def fed(site: Site, x: Tensor) -> Buffer:
    """A Data node's buffer, from the tensor that the kernel is given for it."""
    view = _buffer_view(site)
    if x.dtype != (dtype := data_type(site.declared.dtype)):
        raise DataTypeError(f"it is declared as {dtype}, but is given {x.dtype}")
    shape = _buffer_shape(site)
    for wanted, given in paired(shape, x.shape):
        require_equal(given, wanted, "it is given a size of {} where its view needs {}")
    # If only the sizes' symbols differ, this gives simpler indices than a reshape.
    is_alike = len(shape) == x.rank
    return Buffer(compute(shape, lambda *at: x[at]) if is_alike else x.reshape(shape), view)


@kernel_operator()
def Data(site: Site, *, index: int) -> Buffer:
    raise AssertionError("a kernel's inputs are fed, not computed")


@kernel_operator("Nddma", reads_memory=True)
def Load(site: Site, x: Buffer | Stored | Tile, *, offset: Size = 0) -> Tile:
    if isinstance(x, Tile):
        raise GraphError("x must be a Data or a Store")
    site.result_type(x.tensor.dtype)
    view = site.view(dict(zip(x.view.axes, x.view.repeats, strict=True)))
    strides = dict(zip(x.view.axes, x.view.strides, strict=True))
    if site.declared.strides is None and strides.keys() >= set(view.axes):
        view = view._replace(strides=tuple(strides[axis] for axis in view.axes))
    return Tile(read(x.tensor, view, site.sizes(offset)), view.axes, view.repeats)


@kernel_operator()
def Store(site: Site, x: Tile, *, offset: Size = 0) -> Stored:
    view, offset = site.view(x.extents), site.sizes(offset)
    require_inside(view, offset, None)
    require_nested(view)
    # Memory holds the declared type, so a 16-bit float is rounded here.
    values = x.widened(view, "x").whole.astype(site.result_type(x.narrow.dtype))
    return Stored(site.node.name, values, view, offset)


@kernel_operator(reads_memory=True)
def Output(site: Site, x: list[Buffer | Stored | Tile], *, index: int) -> Tensor:
    stores = [each for each in x if isinstance(each, Stored)]
    if len(stores) < len(x):
        raise GraphError("x must be a Store, or a list of them")
    if len(types := {each.values.dtype for each in stores}) > 1:
        raise DataTypeError(f"its Stores differ in type: {', '.join(sorted(map(str, types)))}")
    site.result_type(*types)
    if site.declared._replace(dtype=None) == Declared():
        if len(stores) > 1:
            raise ShapeError("it needs a view, since several Stores share it")
        return stores[0].tensor
    _buffer_view(site)
    shape = _buffer_shape(site)
    for each in stores:
        subject = f'Store "{each.name}"'.replace("{", "{{").replace("}", "}}")
        require_inside(each.view, each.offset, product(shape), subject)
    last = stores[-1]
    is_whole = last.offset == 0 and last.view.is_dense and last.view.repeats == shape
    return last.values if is_whole else _filled(shape, stores)


@kernel_operator(reads_memory=True)
def Gather(
    site: Site,
    x1: Buffer | Stored | Tile,
    x2: Buffer | Stored | Tile,
    *,
    axis: int,
    negative_index_support: bool = False,
) -> Tile:
    table, indices = _as_tile(x1), _as_tile(x2)
    site.result_type(table.narrow.dtype)
    axis = table.narrow.axis(axis)
    taken = gathering.take(table.whole, indices.whole, axis, negative_index_support)
    axes = (*table.axes[:axis], *indices.axes, *table.axes[axis + 1 :])
    result = Tile(taken, axes, taken.shape)
    return result.fitted(site.view(result.extents), "the result")


def _as_tile(x: Buffer | Stored | Tile) -> Tile:
    if isinstance(x, Tile):
        return x
    offset = x.offset if isinstance(x, Stored) else 0
    return Tile(read(x.tensor, x.view, offset), x.view.axes, x.view.repeats)
