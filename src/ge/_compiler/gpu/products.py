"""Matrix products in the form that `tl.dot` computes fastest."""

from __future__ import annotations

from functools import cache, reduce

from ge._base.symbolic import Index, estimate, flatten_index, product
from ge._compiler.gpu.schedule.blocks import PROCESSORS
from ge._compiler.loops.evaluate import viewed
from ge._compiler.loops.kernels import Contraction, Plan
from ge._compiler.loops.stages import Constant, Stage, binding, indices_over
from ge._compiler.loops.values import Load, Value, rewrite
from ge._compiler.options import Options

_RESULTS_PER_PROCESSOR = 32 * 64
_SHORTEST_CHUNK = 128
_MOST_CHUNKS = 8


def prepare_products(plan: Plan, options: Options) -> Plan:
    laid_out = cache(_with_depth_adjacent)  # layers that share a weight share its copy

    def prepare(stage: Stage) -> Stage:
        if not (isinstance(stage, Contraction) and stage.rows):
            return stage
        own = tuple(x for x in stage.variables if x in stage.right.variables)
        right = rewrite(stage.right, load=lambda source, at: laid_out(source[at], own))
        return _split(Contraction(stage.shape, stage.depths, stage.left, right).named(stage.nodes))

    return plan.mapped(prepare)


def _with_depth_adjacent(load: Value, own: tuple[Index, ...]) -> Value:
    """A weight in the order of its `own` indices. Tensor cores read a column's terms together."""
    if not (isinstance(load, Load) and isinstance(source := load.source, Constant)):
        return load
    shape = tuple(index.extent for index in own)
    is_static = load.variables == set(own) and all(isinstance(size, int) for size in shape)
    if not is_static or flatten_index(load.sizes, source.shape) == flatten_index(own, shape):
        return load
    array = viewed(Stage(shape, rewrite(load, binding(own, indices_over(shape)))))
    if array is None or array.size > source.array.size:
        return load
    return Load(Constant(array, source.dtype), own)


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
