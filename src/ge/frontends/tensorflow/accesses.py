"""A TensorArray's item may be written only once and, by default, read only once.

A read gives no flow that could carry a mark. So the indices of all accesses are collected, out of
branches and loops, and are checked in the graph that made the array.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from ge.es import GraphBuilder
from ge.es import all as ops
from ge.frontends.tensorflow.converters import Site
from ge.frontends.tensorflow.gates import is_dead, ungated
from ge.frontends.tensorflow.values import Access, Holder, Ledger

_NO_INDEX = -1


def record(site: Site, ledger: Ledger | None, indices: Holder, is_single: bool) -> None:
    if ledger is not None and not is_dead(site.closed_gates):
        none = site.builder.create_const(np.array(_NO_INDEX if is_single else [], np.int32))
        site.accesses.append(Access(ledger, ungated(indices, site.closed_gates, none), is_single))


def ledgers_of(accesses: Iterable[Access]) -> list[Ledger]:
    return list({each.ledger: None for each in accesses})


def indices_of(ledger: Ledger, accesses: Iterable[Access], builder: GraphBuilder) -> Holder:
    """Those that the accesses have for one ledger, as one vector."""
    pieces = [ops.Reshape(each.indices, [-1]) for each in accesses if each.ledger is ledger]
    return ops.ConcatD([builder.create_const(np.zeros(0, np.int32)), *pieces], concat_dim=0)


def settle(site: Site, is_outermost: bool = False) -> Sequence[Access]:
    """Check the arrays that this graph made. Gives the accesses to those from outside it."""
    own = [x for x in ledgers_of(site.accesses) if is_outermost or x.builder is site.builder]
    for ledger in own:
        first, *others = (each for each in site.accesses if each.ledger is ledger)
        if not others and (first.is_single or first.indices.node.type == "Range"):
            continue
        outer, site.builder.origin = site.builder.origin, ledger.origin
        indices = indices_of(ledger, site.accesses, site.builder)
        indices = ops.SelectSlices(indices, ops.NotEqual(indices, _NO_INDEX))
        distinct, _ = ops.Unique(indices)
        ops.Check(ops.Equal(ops.Size(distinct), ops.Size(indices)), message=ledger.problem)
        site.builder.origin = outer
    return [each for each in site.accesses if each.ledger not in own]
