"""Calls, branches and loops over the functions of a graph's library."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ge.error import GraphError
from ge.es import all as ops
from ge.frontends.tensorflow import accesses
from ge.frontends.tensorflow.converters import Site, converts
from ge.frontends.tensorflow.functions import Function
from ge.frontends.tensorflow.gates import behind
from ge.frontends.tensorflow.values import (
    Access,
    Holder,
    TensorList,
    Value,
    Write,
    describe,
    rebuilt,
    tensors_of,
)
from ge.graph import DataType, Graph


@converts("Identity", "Snapshot", "StopGradient")
@converts("PreventGradient", hints="message")
def identity(x: Value) -> Value:
    return x


@converts("IdentityN")
def identities(*inputs: Value) -> Sequence[Value]:
    return inputs


@converts("NoOp")
def nothing() -> list[Value]:
    return []


@converts("PartitionedCall", "StatefulPartitionedCall", hints="config config_proto executor_type")
def call(*inputs: Value, f: Function, site: Site) -> list[Value]:
    return site.call(f, inputs)


def _parameters(site: Site, models: Sequence[Value], first: int = 0) -> list[Value]:
    indexes = itertools.count(first)
    return rebuilt(models, lambda: site.builder.create_input(next(indexes)))


def _expect_alike(first: Sequence[Value], second: Sequence[Value], what: str) -> None:
    if len(first) != len(second):
        raise GraphError(f"{what} have {len(first)} and {len(second)} values")
    for position, pair in enumerate(zip(map(describe, first), map(describe, second), strict=True)):
        if pair[0] != pair[1]:
            raise GraphError(f"{what} have {pair[0]} and {pair[1]} as value {position}")


# Branches


def _branching(
    site: Site,
    functions: Sequence[Function],
    inputs: Sequence[Value],
    build: Callable[[list[Holder], int, list[Graph]], Sequence[Holder]],
) -> list[Value]:
    """`build` makes the node from its inputs, the number of its outputs and its subgraphs."""
    if not functions or not all(isinstance(each, Function) for each in functions):
        raise GraphError("its branches must be functions")
    inners, results = [site.subgraph(each.name) for each in functions], []
    for inner, function in zip(inners, functions, strict=True):
        results.append(inner.call(function, _parameters(inner, inputs)))
        _expect_alike(results[0], results[-1], "the results of its branches")
    ledgers = accesses.ledgers_of(each for inner in inners for each in accesses.settle(inner))
    graphs = []
    for inner, values in zip(inners, results, strict=True):
        indices = [accesses.indices_of(each, inner.accesses, inner.builder) for each in ledgers]
        graphs.append(inner.builder.build_and_reset([*tensors_of(values), *indices]))
    outputs = iter(build(tensors_of(inputs), len(graphs[0].outputs()), graphs))
    final = rebuilt(results[0], outputs.__next__)
    for ledger in ledgers:
        accesses.record(site, ledger, next(outputs), is_single=False)
    return final


@converts("If", "StatelessIf", hints="output_shapes")
def if_(
    cond: Holder, *inputs: Value, then_branch: Function, else_branch: Function, site: Site
) -> list[Value]:
    def build(tensors: list[Holder], count: int, graphs: list[Graph]) -> Sequence[Holder]:
        return ops.If(behind(cond, site.closed_gates), tensors, count, *graphs)

    return _branching(site, [then_branch, else_branch], inputs, build)


@converts("Case", "StatelessCase", hints="output_shapes")
def case(index: Holder, *inputs: Value, branches: Sequence[Function], site: Site) -> list[Value]:
    return _branching(site, branches, inputs, partial(ops.Case, behind(index, site.closed_gates)))


# Loops


@converts("While", "StatelessWhile", hints="output_shapes parallel_iterations")
def while_(*inputs: Value, cond: Function, body: Function, site: Site) -> list[Value]:
    """A list that the body only writes is not carried from trip to trip.

    The writes are stacked and made after the loop. That takes linear time, and needs no shape for
    the items before the first is made.
    """
    initial, going = tensors_of(inputs), _verdict(site, cond, inputs)
    inner = site.subgraph(body.name)
    inner.builder.create_inputs(2)  # the trip's number, and the condition
    before = _parameters(inner, inputs, first=2)
    after = inner.call(body, before)
    _expect_alike(before, after, "the inputs and the results of its body")
    still_going, logs = _verdict(inner, cond, after), dict[int, Sequence[Write]]()
    for position, (old, new) in enumerate(zip(before, after, strict=True)):
        if isinstance(new, TensorList) and _is_only_written(old, new, after):
            logs[position], new.writes = new.writes, ()
    logged = [x for writes in logs.values() for each in writes for x in (each.indices, each.items)]
    # A single index is stacked too. The number of others may change, so they are carried.
    outside = accesses.settle(inner)
    single, several = ([x for x in outside if x.is_single is kind] for kind in (True, False))
    carried = [_appended(inner, n, x) for n, x in enumerate(several, 2 + len(initial))]
    initial += (site.builder.create_const(np.zeros(0, np.int32)) for _ in several)
    outputs = [*tensors_of(after), *carried, *(each.indices for each in single), *logged]
    graph = inner.builder.build_and_reset([still_going, *outputs])
    going = behind(going, site.closed_gates)
    results = iter(ops.Loop(None, going, initial, [], len(outputs), graph))
    final = rebuilt(inputs, results.__next__)
    for access in (*several, *single):
        accesses.record(site, access.ledger, next(results), is_single=False)
    for position, writes in logs.items():
        stacks = [(next(results), next(results)) for _ in writes]
        indices, items = (ops.Pack(each, axis=1) for each in zip(*stacks, strict=True))
        written = final[position]
        assert isinstance(written, TensorList)
        written.writes = [Write(indices, items, is_single=False)]
    return final


def _appended(site: Site, input_index: int, access: Access) -> Holder:
    return ops.ConcatD([site.builder.create_input(input_index), access.indices], concat_dim=0)


def _is_only_written(old: Value, new: TensorList, results: Sequence[Value]) -> bool:
    if not isinstance(old, TensorList) or new.rows is not old.rows:
        return False
    sharing = sum(isinstance(each, TensorList) and each.rows is old.rows for each in results)
    is_read = sharing > 1 or bool(old.rows.node.outputs[0].readers)
    return bool(new.writes) and not is_read and all(each.is_single for each in new.writes)


def _verdict(site: Site, cond: Function, state: Sequence[Value]) -> Holder:
    results = site.call(cond, state)
    if len(results) != 1 or not isinstance(verdict := results[0], Holder):
        raise GraphError("its condition must give one tensor")
    scalar = ops.Reshape(verdict, site.builder.create_const(np.zeros(0, np.int32)))
    return ops.Cast(scalar, dst_type=DataType.DT_BOOL)
