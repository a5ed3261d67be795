"""Which dimensions a kernel's programs divide among them, and what each program then does."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ge._base.symbolic import (
    Index,
    Size,
    estimate,
    flatten_index,
    product,
    stride_along,
    unflatten_index,
)
from ge._compiler.gpu.schedule import blocks
from ge._compiler.gpu.schedule.merging import FIRST_DIMENSION, is_unrolled, merge_stages
from ge._compiler.gpu.schedule.steps import Effect, Schedule, Store, Total, UnfitError, every_value
from ge._compiler.gpu.schedule.sweeps import arrange, formulas_of
from ge._compiler.loops.kernels import Contraction, Kernel
from ge._compiler.loops.values import Apply, Load, Value

_SHORTEST_TRANSPOSED = 8
_TOO_MANY_AXES = "a joint kernel would need tiles of three axes"


def schedule_kernel(kernel: Kernel) -> Schedule:
    is_joint = len(kernel.axes) > 1  # a stage alone must fit, even if its cases are a third axis
    matrices = [x for x in kernel.axes if isinstance(x, Contraction) and x.rows]
    matrices = [x for x in matrices if is_joint or not x.cases]
    tiled = _rows_and_columns(kernel, matrices) if matrices else _contiguous_groups(kernel)
    others = [axis for axis in range(len(kernel.shared)) if not any(axis in x for x in tiled)]
    shared: dict[int, Size] = {}
    dimensions = []
    for position, axes in enumerate([others, *tiled], FIRST_DIMENSION):
        extents = [kernel.shared[axis] for axis in axes]
        dimensions.append(Index(position, product(extents)))
        shared |= zip(axes, unflatten_index(dimensions[-1], extents), strict=True)
    batch, *grid = dimensions
    effects = merge_stages(kernel, tuple(shared[axis] for axis in sorted(shared)))
    values = list(every_value(*formulas_of(effects)))
    totals = [value for value in values if isinstance(value, Total)]
    stores = [effect for effect in effects if isinstance(effect, Store)]
    # This order makes each product's left operand [rows, depth] and its right [depth, columns].
    private = [x for store in stores for x in store.variables if isinstance(x, Index)]
    order = dict.fromkeys([*grid[:1], *(total.over for total in totals), *grid, *private])
    axes_of_tiles = [x for x in order if x is not batch and x.extent != 1]
    products = {}
    for total in totals:
        if len({total.over, *total.variables}.intersection(axes_of_tiles)) > 2:
            if matrices:
                products[total] = _factors(total, grid[0], axes_of_tiles)
            elif is_joint:
                raise UnfitError(_TOO_MANY_AXES)
    if any(len(store.variables.intersection(axes_of_tiles)) > 2 for store in stores):
        raise UnfitError(_TOO_MANY_AXES)
    if products:
        tiling = blocks.for_products(batch, grid, axes_of_tiles, {*sum(products.values(), ())})
    else:
        accesses = [*(x for x in values if isinstance(x, Load)), *(x.target for x in stores)]
        tiling = blocks.for_elements(batch, grid, axes_of_tiles, accesses, _tiles(effects))
    return Schedule(tiling, arrange(effects, tiling), effects, products)


def with_smaller_tiles(schedule: Schedule) -> Iterator[Schedule]:
    """The schedule, and then others of which each needs fewer registers than the last."""
    yield schedule
    tiling, effects, products = schedule.tiling, schedule.effects, schedule.products
    tiles = _tiles(effects)
    while smaller := blocks.halved(tiling, tiles, bool(products)):
        tiling = smaller
        yield Schedule(tiling, arrange(effects, tiling), effects, products)


def _tiles(effects: Sequence[Effect]) -> blocks.Tiles:
    values = list(every_value(*formulas_of(effects)))
    terms = (x.variables | {x.over} for x in values if isinstance(x, Total))
    return {*(x.variables for x in values), *(x.variables for x in effects), *terms}


def _rows_and_columns(kernel: Kernel, matrices: Sequence[Contraction]) -> list[list[int]]:
    """Among the shared axes: those that are rows of every product, and those that are columns."""
    if any(not {*x.batch, *x.rows} <= set(kernel.axes[x]) for x in matrices):
        raise UnfitError("a joint kernel would not be cut along the rows of its matrix product")
    every = range(len(kernel.shared))
    rows = [n for n in every if all(kernel.axes[x][n] in x.rows for x in matrices)]
    columns = [n for n in every if all(kernel.axes[x][n] == x.column for x in matrices)]
    if not rows:
        raise UnfitError("the matrix products of a joint kernel would have no rows in common")
    return [sorted(rows, key=kernel.axes[matrices[0]].__getitem__), *filter(None, [columns])]


def _contiguous_groups(kernel: Kernel) -> list[list[int]]:
    """All shared axes as one, unless the kernel transposes: then the two that it swaps."""
    every = list(range(len(kernel.shared)))
    has_sweeps = any(x.reduction and not is_unrolled(x) for x in kernel.axes)
    if has_sweeps or len(every) < 2 or any(kernel.private_size(x) != 1 for x in kernel.stored):
        return [every]
    for stage, axes in kernel.axes.items():
        accesses = [load for load in stage.loads if load.source not in kernel.axes]
        for access in [*accesses, *[Load(stage, stage.indices)] * (stage in kernel.stored)]:
            at = flatten_index(access.sizes, access.source.shape)
            indices = [index for axis in axes if isinstance(index := stage.indices[axis], Index)]
            *leading, last = (stride_along(at, index) for index in indices)
            if 1 in leading and last is not None and estimate(last) >= _SHORTEST_TRANSPOSED:
                return [[leading.index(1)], every[-1:]]
    return [every]


def _factors(total: Total, rows: Index, axes: Sequence[Index]) -> tuple[Value, Value]:
    term = total.term
    if total.combiner == "add" and isinstance(term, Apply) and term.primitive == "multiply":
        for left, right in (term.operands, term.operands[::-1]):
            is_left = left.variables.intersection(axes) <= {rows, total.over}
            is_matrix = rows in total.variables and len(total.variables.intersection(axes)) == 2
            if (
                is_left
                and is_matrix
                and rows not in right.variables
                and term.dtype.kind not in "biu"
            ):
                return left, right
    raise UnfitError(_TOO_MANY_AXES)
