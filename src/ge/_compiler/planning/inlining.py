"""Inlining: which stages become part of the formulas that read them, and so need no memory.

Readers are decided first, so each stage knows every site at which it would be evaluated.
It is inlined unless a rule of `inlining_rules.py` objects.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from ge._base.symbolic import Shape
from ge._base.types import working_type
from ge._compiler.loops.kernels import Contraction, Plan
from ge._compiler.loops.stages import Stage
from ge._compiler.loops.values import Guard, Load, Source, Value, loads_in, rewrite, walk
from ge._compiler.options import Options
from ge._compiler.planning.contractions import as_contraction
from ge._compiler.planning.inlining_rules import RULES, Candidate, Demand, Site, Survey
from ge._compiler.planning.rules import objection


def inline_stages(plan: Plan, options: Options) -> Plan:
    """Inline what the rules allow, and turn sums that are matrix products into `Contraction`s."""
    survey = Survey(plan, options.fusion)
    objections = _objections(plan, survey)
    inlined = {stage for stage, reason in objections.items() if not reason}
    successors: dict[Stage, Stage] = {}

    def read(source: Source, indices: Shape) -> Value:
        if not isinstance(source, Stage):
            return source[indices]
        successor = successors[source]
        return successor.at(indices) if source in inlined else successor[indices]

    for stage in plan.stages:
        if stage in survey.products:
            successor: Stage = _contraction(stage, *survey.products[stage], successors, read)
        else:
            successor = stage.rewritten(read)
        absorbed = [successors[each].nodes for each in stage.producers if each in inlined]
        successor.why_not_inlined = objections.get(stage, "")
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


def _objections(plan: Plan, survey: Survey) -> dict[Stage, str]:
    """For each stage that is still needed, why it is not inlined; empty if it is."""
    demands: dict[Source, Demand] = defaultdict(Demand)
    objections: dict[Stage, str] = {}
    for stage in reversed(plan.stages):
        demand = demands.pop(stage, Demand())
        if not demand.sites and stage not in survey.always_needed:
            continue
        candidate = Candidate(stage, demand, survey)
        objections[stage] = objection(RULES, candidate)
        if objections[stage]:
            sites, depth, repeated_cost = [Site(stage, stage.indices, False)], 0, 0
        else:
            sites, depth, repeated_cost = [*demand.sites], demand.depth + 1, candidate.repeated_cost
        has_guard = any(isinstance(value, Guard) for value in walk(stage.body))
        for root, indices, guarded in sites:
            survey.formula_costs[root] += candidate.cost
            for load in survey.products.get(stage) or loads_in(stage.at(indices)):
                wanted = demands[load.source]
                wanted.sites[Site(root, load.sizes, guarded or has_guard)] = None
                wanted.depth = max(wanted.depth, depth)
                wanted.repeated_cost = max(wanted.repeated_cost, repeated_cost)
    return objections
