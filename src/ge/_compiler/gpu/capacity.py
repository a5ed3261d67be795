"""A GPU's limits on fusion: a kernel must fit in tiles, and be no slower than two kernels."""

from __future__ import annotations

from ge._base.symbolic import estimate
from ge._compiler.gpu.schedule.blocks import PROCESSORS
from ge._compiler.gpu.schedule.kernel import schedule_kernel
from ge._compiler.gpu.schedule.steps import UnfitError
from ge._compiler.gpu.schedule.timing import nanoseconds
from ge._compiler.planning.fusion_rules import (
    Join,
    it_is_the_epilogue_of_a_matrix_product_that_could_not_follow_it_there,
)
from ge._compiler.planning.rules import Rule

_WORTH_OF_MEMORY = 1.4  # how much longer a kernel may take if it needs only half the memory


def a_joint_kernel_would_not_fit_in_tiles_or_would_be_slower_than_two(join: Join) -> bool:
    joined, parts = join.joined, (join.kernel, join.added)
    try:
        together = nanoseconds(joined, schedule_kernel(joined))
    except UnfitError:
        return True
    apart = sum(nanoseconds(part, schedule_kernel(part)) for part in parts)
    # A tensor that dwarfs the others, as attention's scores do, may not fit memory at all.
    spares_memory = 2 * estimate(joined.traffic) <= sum(estimate(part.traffic) for part in parts)
    return together > apart * (_WORTH_OF_MEMORY if spares_memory else 1)


class TimeCapacity:
    parts, has_reaches = PROCESSORS, False
    rules: tuple[Rule[Join], ...] = (
        it_is_the_epilogue_of_a_matrix_product_that_could_not_follow_it_there,
        a_joint_kernel_would_not_fit_in_tiles_or_would_be_slower_than_two,
    )
