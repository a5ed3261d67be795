"""The first half of fusion: which stages become part of the formulas that read them.

Consumers are decided first, so a stage knows every *site* at which it would be evaluated: a stage
with memory, and the indices there. It is inlined if that repeats no work worth saving.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from ge._base.symbolic import (
    Shape,
    estimate,
    flatten_index,
    order_of,
    product,
    stride_along,
    variables_of,
)
from ge._base.types import FLOATS, working_type
from ge._compiler.loops.calls import Opaque
from ge._compiler.loops.kernels import Contraction, Plan
from ge._compiler.loops.stages import Stage
from ge._compiler.loops.values import (
    Apply,
    Guard,
    Literal,
    Load,
    Source,
    Value,
    cost_of,
    loads_in,
    rewrite,
    walk,
)
from ge._compiler.planning.contractions import Operands, as_contraction, contraction_operands

_REPEATABLE_COST = 2  # of a chain of stages that is computed at several sites
_MOST_SITES = 4
_SHORTEST_BLOCK = 8
# These bound the size of one formula, and with it the time that compiling takes.
_DEEPEST_CHAIN = 48
_DEEPEST_INDEX = 12
_LARGEST_COST = 400


class Site(NamedTuple):
    root: Stage
    indices: Shape
    guarded: bool  # evaluated for only a part of the root, such as one piece of a concatenation


@dataclass
class Demand:
    """What the consumers of a stage ask of it."""

    sites: dict[Site, None] = field(default_factory=dict)
    depth: int = 0
    repeated_cost: int = 0


def inline_stages(plan: Plan, across_nodes: bool) -> Plan:
    operands = {stage: found for stage in plan.stages if (found := contraction_operands(stage))}
    inlined = _choose_inlined(plan, operands, across_nodes)
    successors: dict[Stage, Stage] = {}

    def read(source: Source, indices: Shape) -> Value:
        if not isinstance(source, Stage):
            return source[indices]
        successor = successors[source]
        return successor.at(indices) if source in inlined else successor[indices]

    for stage in plan.stages:
        if stage in operands:
            successor: Stage = _contraction(stage, *operands[stage], successors, read)
        else:
            successor = stage.rewritten(read)
        absorbed = [successors[each].nodes for each in stage.producers if each in inlined]
        successors[stage] = successor.named(sum(absorbed, ()) + stage.nodes)
    return plan.replacing(successors)


def _contraction(
    stage: Stage,
    left: Load,
    right: Load,
    successors: dict[Stage, Stage],
    read: Callable[[Source, Shape], Value],
) -> Contraction:
    source = successors[left.source] if isinstance(left.source, Stage) else left.source
    if source.storage_type != working_type(source.dtype):
        source = Stage.copy_of(source)
    return as_contraction(stage, Load(source, left.sizes), rewrite(right, load=read))


def _choose_inlined(plan: Plan, operands: dict[Stage, Operands], across_nodes: bool) -> set[Stage]:
    in_memory = plan.roots | {left.source for left, _ in operands.values()}
    for stage in plan.stages:
        if isinstance(stage, Opaque):
            in_memory |= {stage, *stage.producers}
        elif not across_nodes:
            in_memory |= {x for x in stage.producers if x.nodes != stage.nodes}
    demands: dict[Source, Demand] = defaultdict(Demand)
    costs: dict[Stage, int] = defaultdict(int)
    inlined: set[Stage] = set()
    epilogues = _epilogues(plan)
    readers = Counter(producer for stage in plan.stages for producer in stage.producers)
    lefts = {left.source for left, _ in operands.values()}

    def is_window(site: Site) -> bool:
        """A back end transposes in blocks only what it reads once, and without a guard."""
        if site.root.reduction and site.root not in operands:
            return site.guarded or _is_broadcast(stage, site)
        return site.guarded and site.root in lefts

    for stage in reversed(plan.stages):
        demand, cost = demands.pop(stage, Demand()), cost_of(stage.body)
        if not demand.sites and stage not in in_memory:
            continue
        is_broadcast = any(_is_broadcast(stage, site) for site in demand.sites)
        repeats = is_broadcast or len(demand.sites) > 1
        repeated_cost = demand.repeated_cost + cost if repeats else 0
        # A gather costs nothing either, but each one in a chain may double the sites.
        is_free = cost == 0 and (len(stage.loads) < 2 or len(demand.sites) <= _MOST_SITES)
        is_free |= _is_padding(stage) and len(demand.sites) == 1 and not demand.repeated_cost
        is_cheap = _is_repeatable(stage, demand, repeated_cost)
        is_cheap &= not (is_broadcast and stage in epilogues)
        # If what it reads would be stored for its sake alone, it is better stored itself.
        is_cheap &= is_broadcast or not any(
            readers[x] == 1
            and not x.reduction
            and x.shape == stage.shape
            and (_rounds_a_product(x) or repeated_cost + cost_of(x.body) > _REPEATABLE_COST)
            for x in stage.producers
        )
        if (
            stage not in in_memory
            and stage.reduction is None
            and _stays_small(demand, cost, costs)
            and not (_is_transposition(stage) and any(map(is_window, demand.sites)))
            and (not repeats or is_free or is_cheap)
        ):
            inlined.add(stage)
            sites, depth = list(demand.sites), demand.depth + 1
        else:
            sites, depth, repeated_cost = [Site(stage, stage.indices, False)], 0, 0
        has_guard = any(isinstance(value, Guard) for value in walk(stage.body))
        for root, indices, guarded in sites:
            costs[root] += cost
            for load in operands.get(stage) or loads_in(stage.at(indices)):
                wanted = demands[load.source]
                wanted.sites[Site(root, load.sizes, guarded or has_guard)] = None
                wanted.depth = max(wanted.depth, depth)
                wanted.repeated_cost = max(wanted.repeated_cost, repeated_cost)
    return inlined


def _epilogues(plan: Plan) -> set[Stage]:
    """Reductions, and what follows them element for element: it is stored in their place."""
    found: set[Stage] = set()
    for stage in plan.stages:
        size = product(stage.shape)
        if stage.reduction or any(x in found and product(x.shape) == size for x in stage.producers):
            found.add(stage)
    return found


def _is_transposition(stage: Stage) -> bool:
    """Whether it is a large view, in which whole vectors do not lie together."""
    if not (isinstance(load := stage.body, Load) and stage.variables):
        return False
    last = stage.variables[-1]
    stride = stride_along(flatten_index(load.sizes, load.source.shape), last)
    is_wide = stride is not None and min(estimate(stride), estimate(last.extent)) >= _SHORTEST_BLOCK
    return is_wide and estimate(stage.volume) >= _SHORTEST_BLOCK**4


def _is_padding(stage: Stage) -> bool:
    return len(stage.loads) == 1 and not any(isinstance(x, Apply) for x in walk(stage.body))


def _is_broadcast(stage: Stage, site: Site) -> bool:
    """Whether the site asks for the same element many times."""
    if not variables_of(*site.indices).issuperset(site.root.variables):
        return True
    # A guard in a reduction is the padding of a window, and windows overlap.
    is_partial = site.guarded and not site.root.reduction
    return not is_partial and estimate(site.root.volume) > 2 * estimate(stage.volume)


def _stays_small(demand: Demand, cost: int, costs: dict[Stage, int]) -> bool:
    return demand.depth < _DEEPEST_CHAIN and all(
        (cost == 0 or costs[site.root] + cost <= _LARGEST_COST)
        and all(order_of(index)[0] <= _DEEPEST_INDEX for index in site.indices)
        for site in demand.sites
    )


def _is_repeatable(stage: Stage, demand: Demand, repeated_cost: int) -> bool:
    """Whether computing it again is no dearer than reading it back."""
    if _rounds_a_product(stage):
        return False
    size = estimate(stage.volume)
    large = [load for load in stage.loads if estimate(product(load.source.shape)) >= size]
    return repeated_cost <= _REPEATABLE_COST and len(demand.sites) <= _MOST_SITES and len(large) < 2


def _rounds_a_product(stage: Stage) -> bool:
    """It would round at one site and fuse with an addition at another, but softmax relies on
    x - max(x) being exactly 0 somewhere. Halving any number of times does not round."""
    body = stage.body
    if not (isinstance(body, Apply) and body.primitive == "multiply" and body.dtype in FLOATS):
        return False
    factors = (math.frexp(x.number) for x in body.operands if isinstance(x, Literal))
    return not any(fraction == 0.5 and exponent <= 0 for fraction, exponent in factors)
