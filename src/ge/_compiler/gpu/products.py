"""Matrix products in the form that `tl.dot` computes fastest."""

from __future__ import annotations

from functools import reduce

from ge._base.symbolic import Index, estimate, flatten_index, product, stride_along
from ge._compiler.gpu.schedule.blocks import PROCESSORS
from ge._compiler.loops.evaluate import viewed
from ge._compiler.loops.kernels import Contraction, Plan
from ge._compiler.loops.stages import Constant, Stage, binding, indices_over
from ge._compiler.loops.values import Load, Source, Value, rewrite
from ge._compiler.options import Options

_RESULTS_PER_PROCESSOR = 32 * 64
_SHORTEST_CHUNK = 128
_MOST_CHUNKS = 8
_COPIED_FROM_ROWS = 64


def prepare_products(plan: Plan, options: Options) -> Plan:
    def prepare(stage: Stage) -> Stage:
        if isinstance(stage, Contraction) and stage.rows:
            return _split(_with_columns_adjacent(stage))
        return stage

    return plan.mapped(prepare)


def _with_columns_adjacent(stage: Contraction) -> Contraction:
    """Copy a transposed right operand, since reading it causes shared-memory bank conflicts."""
    right, column = stage.right, stage.indices[stage.column]
    assert isinstance(column, Index)
    if not isinstance(right, Load) or right.lookups:
        return stage
    if stride_along(flatten_index(right.sizes, right.source.shape), column) == 1:
        return stage
    own = [x for x in stage.variables if x in right.variables and x is not column] + [column]
    shape = tuple(index.extent for index in own)
    copy = Stage(shape, rewrite(right, binding(tuple(own), indices_over(shape))))
    is_static = all(isinstance(size, int) for size in shape) and right.variables <= set(own)
    laid_out: Source = copy.named(stage.nodes[-1:])
    if is_static and (array := viewed(copy)) is not None:
        laid_out = Constant(array, right.dtype)
    elif estimate(product(stage.shape[axis] for axis in stage.rows)) < _COPIED_FROM_ROWS:
        return stage
    moved = Contraction(stage.shape, stage.depths, stage.left, Load(laid_out, tuple(own)))
    return moved.named(stage.nodes)


def _split(stage: Contraction) -> Stage:
    """Split-K: cut a deep product with few results along its depth, to occupy all processors."""
    depth, *others = stage.depths
    if not (isinstance(depth, int) and isinstance(stage.depth, int)):
        return stage
    wanted = PROCESSORS * _RESULTS_PER_PROCESSOR // max(estimate(product(stage.shape)), 1)
    most = min(wanted, stage.depth // _SHORTEST_CHUNK, _MOST_CHUNKS)
    chunks = next((n for n in range(most, 1, -1) if depth % n == 0), 1)
    if chunks == 1:
        return stage
    shape, depths = (chunks, *stage.shape), (depth // chunks, *others)
    chunk, *moved = indices_over((*shape, *depths))
    moved[len(stage.shape)] += chunk * depths[0]
    indices = binding((*stage.indices, *stage.reduced), tuple(moved))
    left, right = rewrite(stage.left, indices), rewrite(stage.right, indices)
    assert isinstance(left, Load)
    parts = Contraction(shape, depths, left, right).named(stage.nodes)
    total = reduce(Value.__add__, (parts[(n, *stage.indices)] for n in range(chunks)))
    return Stage(stage.shape, total).named(stage.nodes[-1:])
