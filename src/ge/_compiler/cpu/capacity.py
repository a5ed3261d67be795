"""A CPU's limits on fusion: a tile must fit the cache, and every thread needs tiles."""

from __future__ import annotations

from ge._base.symbolic import estimate, product
from ge._compiler.loops.kernels import Contraction
from ge._compiler.loops.stages import Stage
from ge._compiler.planning.fusion_rules import (
    Join,
    is_small,
    it_is_the_epilogue_of_a_matrix_product_that_could_not_follow_it_there,
    size_of,
)
from ge._compiler.planning.rules import Rule

_ENOUGH_TILES = 8
_ROWS_PER_TILE = 8


def a_joint_kernel_would_have_too_few_tiles_to_share_among_threads(join: Join) -> bool:
    enough = _ENOUGH_TILES if join.coarsens_tiles else min(_ENOUGH_TILES, size_of(join.stage))
    return _tiles(join) < enough and not is_small(join.joined)


def one_tile_of_a_joint_kernel_would_not_fit_the_cache(join: Join) -> bool:
    sizes = (join.joined.private_size(x) * x.storage_type.itemsize for x in _retiled(join))
    return any(estimate(size) > join.options.target.level_2_bytes // 4 for size in sizes)


def a_joint_kernel_would_not_be_cut_along_the_rows_of_its_matrix_product(join: Join) -> bool:
    return any(not {*x.batch, *x.rows} <= set(join.joined.axes[x]) for x in _retiled_products(join))


def a_joint_kernel_would_stream_a_matrix_that_does_not_fit_the_cache(join: Join) -> bool:
    """A tile that spans a product's columns reads all of its right operand."""
    room = join.options.target.level_2_bytes // 2
    return any(estimate(x.right_bytes) > room for x in _spanning_columns(join))


def a_joint_kernel_would_have_too_few_rows_to_share_among_threads(join: Join) -> bool:
    return _tiles(join) < _ENOUGH_TILES * _ROWS_PER_TILE and bool(_spanning_columns(join))


def it_is_better_stored_by_the_matrix_product_before_it(join: Join) -> bool:
    """The product's result needs memory anyway, so coarser tiles would save nothing."""
    if not join.coarsens_tiles or is_small(join.joined):
        return False
    return it_is_the_epilogue_of_a_matrix_product_that_could_not_follow_it_there(join)


def _tiles(join: Join) -> int:
    """The largest number of tiles that the joint kernel could be cut into."""
    return estimate(product(join.joined.shared))


def _retiled(join: Join) -> list[Stage]:
    """The stages whose tiles the join changes. For a small kernel that does not matter."""
    if is_small(join.joined):
        return []
    if join.coarsens_tiles:
        return list(join.joined.axes)
    return [x for x, axes in join.added.axes.items() if axes != join.joined.axes[x]]


def _retiled_products(join: Join) -> list[Contraction]:
    return [stage for stage in _retiled(join) if isinstance(stage, Contraction)]


def _spanning_columns(join: Join) -> list[Contraction]:
    return [x for x in _retiled_products(join) if x.column not in join.joined.axes[x]]


class CacheCapacity:
    parts = 16
    rules: tuple[Rule[Join], ...] = (
        a_joint_kernel_would_have_too_few_tiles_to_share_among_threads,
        one_tile_of_a_joint_kernel_would_not_fit_the_cache,
        a_joint_kernel_would_not_be_cut_along_the_rows_of_its_matrix_product,
        a_joint_kernel_would_stream_a_matrix_that_does_not_fit_the_cache,
        a_joint_kernel_would_have_too_few_rows_to_share_among_threads,
        it_is_better_stored_by_the_matrix_product_before_it,
    )
