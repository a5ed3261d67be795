"""A CPU's limits on fusion: a tile must fit the cache, and every thread needs tiles."""

from __future__ import annotations

import math

from ge._base.arrays import ALIGNMENT
from ge._base.symbolic import ceil_divide, estimate, product
from ge._compiler.loops.decodings import is_byte
from ge._compiler.loops.kernels import Contraction
from ge._compiler.loops.reaches import SAME
from ge._compiler.loops.stages import Stage
from ge._compiler.loops.values import Guard, cost_of, walk
from ge._compiler.planning.fusion_rules import (
    Join,
    is_small,
    it_is_the_epilogue_of_a_matrix_product_that_could_not_follow_it_there,
    size_of,
)
from ge._compiler.planning.rules import Rule

_ENOUGH_TILES = 8
_ROWS_PER_TILE = 8
_FEW_ROWS = 200
_MOST_PRIVATE_ROWS = 16
_TYPICAL_TILE = 100  # in pixels
_MOST_REPETITION = 2.5
_NEAR_CYCLES, _FAR_CYCLES = (
    3,
    12,
)  # to write a cache line and read it again, within level 2 and beyond


def computing_the_borders_of_tiles_twice_would_cost_more_than_storing_it(join: Join) -> bool:
    """A stage that ends a chain saves memory only if the stage before it can follow. Padding is the
    exception: it is larger than that stage, and so cannot be stored in its place."""
    if (repetition := _repetition(join)) == 1:
        return False
    # Only a matrix product's tiles are large enough for their borders to be a small part.
    if repetition > _MOST_REPETITION or not any(
        isinstance(x, Contraction) for x in join.joined.axes
    ):
        return True
    stage, is_far = join.stage, _is_far(join.stage, join)
    is_padding = any(isinstance(x, Guard) for x in walk(stage.body, rare=False)) and not stage.cases
    chain = [stage] if is_padding and not stage.reduction else [stage, *join.chain]
    saving = (
        (_FAR_CYCLES if is_far else _NEAR_CYCLES) * join.options.target.vector_bytes / ALIGNMENT
    )
    return (repetition - 1) * sum(_cycles(x) for x in chain) / max(size_of(stage), 1) > saving


def a_joint_kernel_would_have_too_few_tiles_to_share_among_threads(join: Join) -> bool:
    enough = _ENOUGH_TILES if join.coarsens_tiles else min(_ENOUGH_TILES, size_of(join.stage))
    return _tiles(join) < enough and not is_small(join.joined)


def one_tile_of_a_joint_kernel_would_not_fit_the_cache(join: Join) -> bool:
    sizes = (join.joined.private_size(x) * x.storage_type.itemsize for x in _retiled(join))
    return any(estimate(size) > join.options.target.level_2_bytes // 4 for size in sizes)


def a_joint_kernel_would_not_be_cut_along_the_rows_of_its_matrix_product(join: Join) -> bool:
    """A tile may span a batch of constant matrices, which need no packing, and the few rows that
    lie within one period of a reach."""
    for stage in _retiled_products(join):
        private = {*stage.rows, *(() if stage.has_constant_right else stage.batch)}
        private -= set(join.joined.axes[stage])
        is_few = product(stage.shape[x] for x in private) in range(_MOST_PRIVATE_ROWS + 1)
        if private and not (stage in join.joined.reaches and is_few):
            return True
    return False


def a_joint_kernel_would_stream_a_matrix_that_does_not_fit_the_cache(join: Join) -> bool:
    """A tile that spans a product's columns, or its batch, reads all of that right operand."""
    room = join.options.target.level_2_bytes // 2
    for stage in _retiled_products(join):
        spanned = [x for x in (*stage.batch, stage.column) if x not in join.joined.axes[stage]]
        size = stage.right_bytes * product(stage.shape[x] for x in spanned if x != stage.column)
        if spanned and estimate(size) > room:
            return True
    return False


def a_joint_kernel_would_have_too_few_rows_to_share_among_threads(join: Join) -> bool:
    return _tiles(join) < _ENOUGH_TILES * _ROWS_PER_TILE and bool(_spanning_columns(join))


def a_step_of_one_token_would_read_its_weights_on_one_thread(join: Join) -> bool:
    """A model with a state is run on one row far more often than on many."""
    products = _spanning_columns(join) if join.options.carry else ()
    return any(x.has_constant_right for x in products) and not isinstance(
        product(join.joined.shared), int
    )


def it_is_better_stored_by_the_matrix_product_before_it(join: Join) -> bool:
    """The product's result needs memory anyway, so coarser tiles would save nothing."""
    if not (join.coarsens_tiles or join.stage in join.joined.stored) or is_small(join.joined):
        return False
    return it_is_the_epilogue_of_a_matrix_product_that_could_not_follow_it_there(join)


def it_narrows_the_results_of_a_matrix_product_with_few_rows(join: Join) -> bool:
    """Such a product is cut along its columns, and could not follow it into another's kernel."""
    products = (
        x
        for x in join.stage.producers
        if isinstance(x, Contraction) and size_of(x) == size_of(join.stage)
    )
    rows = (estimate(product(x.shape[axis] for axis in x.rows)) for x in products)
    return is_byte(join.stage.dtype) and any(count <= _FEW_ROWS for count in rows)


def _repetition(join: Join) -> float:
    """How many times over the stage would be computed, in tiles of a typical size."""
    reaches = [x for x in join.joined.reaches.get(join.stage, ()) if x != SAME]
    side = _TYPICAL_TILE ** (1 / max(len(reaches), 1))
    return math.prod(1 + max(estimate(x.overlap), 0) / max(side, x.step) for x in reaches)


def _is_far(stage: Stage, join: Join) -> bool:
    return size_of(stage) * stage.storage_type.itemsize > join.options.target.level_2_bytes


def _cycles(stage: Stage) -> float:
    """The stage's time if each of its elements were a vector, at two instructions a cycle."""
    cases = estimate(product(case.extent for case in stage.cases))
    cost = 1 if isinstance(stage, Contraction) else cost_of(stage.body) / cases + 2
    return estimate(stage.volume) * cost / 2


def _tiles(join: Join) -> int:
    """The largest number of tiles that the joint kernel could be cut into."""
    return estimate(product(map(ceil_divide, join.joined.shared, join.joined.periods)))


def _retiled(join: Join) -> list[Stage]:
    """The stages whose tiles the join changes. For a small kernel that does not matter."""
    if is_small(join.joined):
        return []
    if join.coarsens_tiles:
        return list(join.joined.axes)
    added = join.added.axes.items()
    return [x for x, axes in added if axes != join.joined.axes[x] or x in join.joined.reaches]


def _retiled_products(join: Join) -> list[Contraction]:
    return [stage for stage in _retiled(join) if isinstance(stage, Contraction)]


def _spanning_columns(join: Join) -> list[Contraction]:
    return [x for x in _retiled_products(join) if x.column not in join.joined.axes[x]]


class CacheCapacity:
    parts, has_reaches = 16, True
    rules: tuple[Rule[Join], ...] = (
        computing_the_borders_of_tiles_twice_would_cost_more_than_storing_it,
        a_joint_kernel_would_have_too_few_tiles_to_share_among_threads,
        one_tile_of_a_joint_kernel_would_not_fit_the_cache,
        a_joint_kernel_would_not_be_cut_along_the_rows_of_its_matrix_product,
        a_joint_kernel_would_stream_a_matrix_that_does_not_fit_the_cache,
        a_joint_kernel_would_have_too_few_rows_to_share_among_threads,
        a_step_of_one_token_would_read_its_weights_on_one_thread,
        it_is_better_stored_by_the_matrix_product_before_it,
        it_narrows_the_results_of_a_matrix_product_with_few_rows,
    )
