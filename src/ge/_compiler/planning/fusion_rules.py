"""The reasons why a stage does not join a kernel, on any device. The lists are at the end.

A device adds rules of its own through its `Capacity`: `cpu/capacity.py` has a CPU's.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from ge._base.symbolic import estimate, product
from ge._compiler.loops.kernels import Contraction, Kernel, Partial
from ge._compiler.loops.stages import Stage
from ge._compiler.loops.values import Source
from ge._compiler.options import Options
from ge._compiler.planning.rules import Rule

_MOST_STAGES = 64
SMALL_WORK = 2**16  # below this a kernel runs on one thread and within the cache, however it is cut
_TERMS_PER_ELEMENT = 8  # a product's terms are this much cheaper than other stages' elements


class Join(NamedTuple):
    """A proposal to add `stage` to `kernel`, which would then be `joined`.

    Stages are placed from the last to the first, so a matrix product joins its epilogue's kernel.
    """

    stage: Stage
    added: Kernel  # the stage alone; or a matrix product with its epilogue, if they join a twin
    kernel: Kernel
    joined: Kernel
    gives_size: bool  # its values become sizes, which the entry point must read before going on
    # The largest volume upstream, following only producers that are no larger than their readers.
    upstream_volume: int
    chain: Sequence[Stage]  # the producers, about as large or larger, that only it reads
    options: Options

    @property
    def coarsens_tiles(self) -> bool:
        """Whether the kernel would lose a shared axis, so that each tile must span all of it."""
        return len(self.joined.shared) < len(self.kernel.shared)


class Capacity(Protocol):
    """All that fusion needs to know of a device."""

    @property
    def parts(self) -> int:
        """A long reduction with fewer results than this is cut into chunks."""

    @property
    def has_reaches(self) -> bool:
        """Whether its kernels can compute the part of a stage that a window needs."""

    @property
    def rules(self) -> Sequence[Rule[Join]]: ...


def it_gives_a_size_that_later_kernels_need(join: Join) -> bool:
    return join.gives_size


def a_call_needs_all_of_it_in_memory(join: Join) -> bool:
    return join.kernel.call is not None


def threads_must_finish_all_of_its_chunks_first(join: Join) -> bool:
    return isinstance(join.stage, Partial)


def a_matrix_product_would_read_across_its_padded_rows(join: Join) -> bool:
    """A product's results have their rows padded to whole register tiles."""
    return isinstance(join.stage, Contraction) and join.kernel.must_be_dense(join.stage)


def it_is_stored_anyway_and_would_coarsen_the_tiles(join: Join) -> bool:
    is_stored = join.stage in join.joined.stored and not join.stage.reduction
    return join.coarsens_tiles and is_stored and not is_small(join.joined)


def it_is_too_little_work_to_coarsen_the_tiles_for(join: Join) -> bool:
    if not join.coarsens_tiles or is_small(join.joined):
        return False
    return 4 * join.upstream_volume < max(map(size_of, join.kernel.axes))


def it_is_the_epilogue_of_a_matrix_product_that_could_not_follow_it_there(join: Join) -> bool:
    """Each device decides when to ask this."""
    stage = join.stage
    return stage.reduction is None and any(
        isinstance(x, Contraction)
        and product(x.shape) == product(stage.shape)
        and len(join.joined.shared) < len(x.batch + x.rows)
        for x in stage.producers
    )


def fusion_is_turned_off(join: Join) -> bool:
    return not join.options.fusion and len(join.joined.nodes) > 1


def the_kernel_has_too_many_stages_already(join: Join) -> bool:
    return len(join.joined.axes) > _MOST_STAGES


def size_of(source: Source) -> int:
    return estimate(product(source.shape))


def work_of(stage: Stage) -> int:
    return estimate(stage.volume) // (_TERMS_PER_ELEMENT if isinstance(stage, Contraction) else 1)


def is_small(kernel: Kernel) -> bool:
    products = sum(work_of(stage) for stage in kernel.axes if isinstance(stage, Contraction))
    return max(products, *map(work_of, kernel.axes)) <= SMALL_WORK


READER_RULES: tuple[Rule[Join], ...] = (
    it_gives_a_size_that_later_kernels_need,
    a_call_needs_all_of_it_in_memory,
    threads_must_finish_all_of_its_chunks_first,
    a_matrix_product_would_read_across_its_padded_rows,
    it_is_stored_anyway_and_would_coarsen_the_tiles,
    it_is_too_little_work_to_coarsen_the_tiles_for,
)
"""For joining the first kernel that reads the stage."""

RULES: tuple[Rule[Join], ...] = (fusion_is_turned_off, the_kernel_has_too_many_stages_already)
"""For joining any kernel: a reader's, or that of a sibling which reads the same data."""
