"""The reasons not to inline a stage. `RULES`, at the end, lists them in order."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from ge._base.symbolic import (
    Shape,
    estimate,
    flatten_index,
    product,
    stride_along,
    variables_of,
)
from ge._base.types import FLOATS
from ge._compiler.loops.calls import Opaque
from ge._compiler.loops.decodings import is_byte
from ge._compiler.loops.kernels import Contraction, Plan
from ge._compiler.loops.stages import Stage
from ge._compiler.loops.values import Apply, Literal, Load, cost_of, loads_in, walk
from ge._compiler.planning.contractions import contraction_operands
from ge._compiler.planning.rules import Rule

_REPEATABLE_COST = 2  # in instructions, of a chain of stages that is computed at several sites
_MOST_SITES = 4
_SHORTEST_BLOCK = 8  # the side of the smallest block that is worth transposing in registers
# These bound the size of one formula, and with it the time that compiling takes.
_DEEPEST_CHAIN = 48
_DEEPEST_INDEX = 12
_LARGEST_COST = 400


class Site(NamedTuple):
    """Where an inlined stage would be evaluated: in the formula of `root`, at these indices."""

    root: Stage
    indices: Shape
    guarded: bool  # for only a part of the root, such as one piece of a concatenation


@dataclass
class Demand:
    """What the readers of a stage ask of it."""

    sites: dict[Site, None] = field(default_factory=dict)
    depth: int = 0  # how many inlined stages lie between it and a root
    repeated_cost: int = 0  # the cost of those that are computed more than once


class Survey:
    """What the rules need to know of the whole plan."""

    def __init__(self, plan: Plan, across_nodes: bool) -> None:
        stages, self.roots = plan.stages, plan.roots
        self.products = {x: found for x in stages if (found := contraction_operands(x))}
        self.left_operands = {left.source for left, _ in self.products.values()}
        ready = (stage.factor for stage in stages if isinstance(stage, Contraction))
        self.left_operands |= {load.source for load in loads_in(*ready)}
        self.in_calls = {x for c in stages if isinstance(c, Opaque) for x in (c, *c.producers)}
        self.kept_apart = {
            x for y in stages if not across_nodes for x in y.producers if x.nodes != y.nodes
        }
        self.always_needed = self.roots | self.left_operands | self.in_calls | self.kept_apart
        self.reader_counts = Counter(x for stage in stages for x in stage.producers)
        self.formula_costs: dict[Stage, int] = defaultdict(int)  # it grows as stages are inlined
        self.epilogues: set[Stage] = set()  # reductions, and what follows them element for element
        for stage in stages:
            size, earlier = product(stage.shape), self.epilogues.intersection(stage.producers)
            if stage.reduction or any(product(x.shape) == size for x in earlier):
                self.epilogues.add(stage)


class Candidate:
    """A stage that might be inlined at all the sites of `demand`."""

    def __init__(self, stage: Stage, demand: Demand, survey: Survey) -> None:
        self.stage, self.demand, self.survey = stage, demand, survey
        self.cost, sites = cost_of(stage.body), len(demand.sites)
        self.is_broadcast = any(_is_broadcast(stage, site) for site in demand.sites)
        repeats = self.is_broadcast or sites > 1
        self.repeated_cost = demand.repeated_cost + self.cost if repeats else 0
        # A gather costs no arithmetic either, but each one in a chain may double the sites.
        is_view = self.cost == 0 and (len(stage.loads) < 2 or sites <= _MOST_SITES)
        is_lone_padding = _is_padding(stage) and sites == 1 and not demand.repeated_cost
        self.repeats_work = repeats and not (is_view or is_lone_padding)


def it_is_a_reduction(candidate: Candidate) -> bool:
    return candidate.stage.reduction is not None


def it_is_an_output_or_gives_a_size(candidate: Candidate) -> bool:
    return candidate.stage in candidate.survey.roots


def a_matrix_product_reads_it_from_memory(candidate: Candidate) -> bool:
    return candidate.stage in candidate.survey.left_operands


def a_call_reads_it_from_memory(candidate: Candidate) -> bool:
    return candidate.stage in candidate.survey.in_calls


def fusion_is_turned_off(candidate: Candidate) -> bool:
    return candidate.stage in candidate.survey.kept_apart


def the_formula_of_its_reader_would_grow_too_large(candidate: Candidate) -> bool:
    cost, costs = candidate.cost, candidate.survey.formula_costs
    return candidate.demand.depth >= _DEEPEST_CHAIN or any(
        (cost and costs[site.root] + cost > _LARGEST_COST)
        or any(x.nesting > _DEEPEST_INDEX for x in site.indices if not isinstance(x, int))
        for site in candidate.demand.sites
    )


def a_sliding_window_would_read_it_transposed(candidate: Candidate) -> bool:
    """A back end transposes in blocks only what it reads once, and without a guard."""
    stage, survey = candidate.stage, candidate.survey

    def is_window(site: Site) -> bool:
        if site.root.reduction and site.root not in survey.products:
            return site.guarded or _is_broadcast(stage, site)
        return site.guarded and (site.root in survey.left_operands or bool(site.root.cases))

    return _is_transposition(stage) and any(map(is_window, candidate.demand.sites))


def its_cases_share_their_loads(candidate: Candidate) -> bool:
    return bool(candidate.stage.cases) and estimate(candidate.stage.volume) >= _SHORTEST_BLOCK**4


def its_readers_must_see_the_same_rounding(candidate: Candidate) -> bool:
    """A multiplication could be rounded at one site, and fused into an FMA at another.

    Softmax cannot have that: it relies on `x - max(x)` being exactly 0 somewhere.
    """
    return candidate.repeats_work and _rounds_a_product(candidate.stage)


def computing_it_again_would_cost_more_than_reading_it(candidate: Candidate) -> bool:
    stage = candidate.stage
    return candidate.repeats_work and (
        candidate.repeated_cost > _REPEATABLE_COST
        or len(candidate.demand.sites) > _MOST_SITES
        or sum(estimate(product(x.source.shape)) >= estimate(stage.volume) for x in stage.loads) > 1
    )


def it_can_be_stored_in_place_of_a_reduction(candidate: Candidate) -> bool:
    """The reduction needs memory anyway, so storing this instead is free."""
    is_epilogue = candidate.stage in candidate.survey.epilogues
    return candidate.repeats_work and candidate.is_broadcast and is_epilogue


def it_makes_bytes_of_a_sum_that_would_be_stored_in_its_place(candidate: Candidate) -> bool:
    stage, sites = candidate.stage, candidate.demand.sites
    is_reshaped = any(x.guarded or x.root.reduction for x in sites)
    return (
        is_reshaped
        and is_byte(stage.dtype)
        and candidate.cost > 0
        and stage in candidate.survey.epilogues
    )


def its_operand_would_be_stored_in_its_place(candidate: Candidate) -> bool:
    """If one of the two needs memory, the later one saves more work."""
    if not candidate.repeats_work or candidate.is_broadcast:
        return False
    return any(
        candidate.survey.reader_counts[x] == 1
        and not x.reduction
        and x.shape == candidate.stage.shape
        and (_rounds_a_product(x) or candidate.repeated_cost + cost_of(x.body) > _REPEATABLE_COST)
        for x in candidate.stage.producers
    )


def _is_transposition(stage: Stage) -> bool:
    """Whether it is a large view whose last axis is not contiguous in memory."""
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


def _rounds_a_product(stage: Stage) -> bool:
    """Multiplying by 1/2, 1/4 and so on is exact, and so does not count."""
    body = stage.body
    if not (isinstance(body, Apply) and body.primitive == "multiply" and body.dtype in FLOATS):
        return False
    factors = (math.frexp(x.number) for x in body.operands if isinstance(x, Literal))
    return not any(fraction == 0.5 and exponent <= 0 for fraction, exponent in factors)


RULES: tuple[Rule[Candidate], ...] = (
    it_is_a_reduction,
    it_is_an_output_or_gives_a_size,
    a_matrix_product_reads_it_from_memory,
    a_call_reads_it_from_memory,
    fusion_is_turned_off,
    the_formula_of_its_reader_would_grow_too_large,
    a_sliding_window_would_read_it_transposed,
    its_cases_share_their_loads,
    its_readers_must_see_the_same_rounding,
    computing_it_again_would_cost_more_than_reading_it,
    it_can_be_stored_in_place_of_a_reduction,
    it_makes_bytes_of_a_sum_that_would_be_stored_in_its_place,
    its_operand_would_be_stored_in_its_place,
)
