"""ONNX's control flow."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ge._runtime.description import Form
from ge.error import DataTypeError, GraphError, UnsupportedError
from ge.es import GraphBuilder
from ge.es import all as ops
from ge.frontends.onnx.converters import Body, Draft, Holder, Ints, Site, converts
from ge.frontends.onnx.values import (
    AnyTensor,
    Optional,
    Value,
    assembled,
    described,
    form_of,
    parts_of,
    ragged_positions,
)
from ge.graph import Graph


def _fitted(draft: Draft, value: Value, form: Form) -> Value:
    """A result in the form that another branch, or the next trip, has for it."""
    value = Optional.of(draft.builder, value) if form.is_optional else value
    if form_of(value) != form:
        raise DataTypeError(f"a value is {described(form_of(value))} and also {described(form)}")
    return value


def _values(forms: Sequence[Form], holders: Sequence[Holder]) -> list[Value]:
    parts = iter(holders)
    return [assembled(form, parts) for form in forms]


@converts("If")
def if_(cond: Holder, *, then_branch: Body, else_branch: Body, site: Site) -> list[Value]:
    drafts = then_branch(()), else_branch(())
    if len(counts := {len(draft.results) for draft in drafts}) > 1:
        raise GraphError(f"its branches give {min(counts)} and {max(counts)} results")
    forms = [
        max(map(form_of, pair), key=lambda form: form.is_optional)
        for pair in zip(*(draft.results for draft in drafts), strict=True)
    ]
    then, otherwise = (
        draft.build([_fitted(draft, *pair) for pair in zip(draft.results, forms, strict=True)])
        for draft in drafts
    )
    scalar, count = ops.Reshape(cond, ()), len(then.outputs())  # to GE, any elements mean true
    if ragged := ragged_positions(forms):
        return _values(
            forms, ops.IfWithSequences(scalar, site.captured, count, then, otherwise, ragged=ragged)
        )
    return _values(forms, ops.If(scalar, site.captured, count, then, otherwise))


@converts("Loop")
def loop(
    trips: Holder | None = None, cond: Holder | None = None, *state: Value, body: Body, site: Site
) -> list[Value]:
    """A body may take an optional value and give a plain one, which the loop then gives too."""
    carried = list(map(form_of, state))
    draft = body([Form(), Form(), *carried])
    given, graph = [*map(form_of, draft.results[1:])], _stepping(draft, [Form(), *carried])
    inputs, count = [trips, cond, parts_of(*state), site.captured], len(graph.outputs()) - 1
    attributes = {"ragged": ragged_positions(carried)}
    holders = site.builder.apply("Loop", inputs, attributes, [count], [graph])[0]
    results = _values([*carried, *given[len(carried) :]], holders)
    return [
        x.value if isinstance(x, Optional) and not form.is_optional else x
        for x, form in zip(results, given, strict=True)
    ]


def _stepping(draft: Draft, carried: Sequence[Form]) -> Graph:
    """A body whose first results have the `carried` forms. The others are stacked."""
    if len(draft.results) < len(carried):
        raise GraphError(f"its body takes {len(carried)} values but gives {len(draft.results)}")
    for other in (x for x in draft.results[len(carried) :] if not isinstance(x, AnyTensor)):
        raise DataTypeError(f"{described(form_of(other))} cannot be stacked")
    state = [_fitted(draft, *pair) for pair in zip(draft.results, carried, strict=False)]
    return draft.build([*state, *draft.results[len(carried) :]])


@converts("Scan", since=9)
def scan(
    *inputs: AnyTensor,
    body: Body,
    num_scan_inputs: int,
    scan_input_axes: Ints = (),
    scan_input_directions: Ints = (),
    scan_output_axes: Ints = (),
    scan_output_directions: Ints = (),
    site: Site,
) -> list[Value]:
    if not 0 < num_scan_inputs <= len(inputs):
        raise GraphError(f"num_scan_inputs is {num_scan_inputs} but it has {len(inputs)} inputs")
    draft = body(forms := [*map(form_of, inputs)])
    results = ops.Scan(
        parts_of(*inputs[:-num_scan_inputs]),
        parts_of(*inputs[-num_scan_inputs:]),
        site.captured,
        len(draft.results),
        _stepping(draft, forms[:-num_scan_inputs]),
        input_axes=scan_input_axes,
        input_directions=scan_input_directions,
        output_axes=scan_output_axes,
        output_directions=scan_output_directions,
    )
    return _values([*map(form_of, draft.results)], results)


@converts("Scan", since=8)
def batched_scan(
    lengths: Holder | None,
    *inputs: Holder,
    body: Body,
    num_scan_inputs: int,
    directions: Ints = (),
    site: Site,
) -> list[Value]:
    """Each tensor has a batch axis in front, so this is a scan within a scan."""
    if lengths is not None:
        raise UnsupportedError("the input sequence_lens is not supported")
    builder = GraphBuilder(f"{site.builder.name}/{(site.builder.origin or 'scan')[0]}/batch")
    holders = builder.create_inputs(len(inputs) + len(site.captured))
    inner = replace(site, builder=builder, captured=holders[len(inputs) :])
    results = scan(
        *holders[: len(inputs)],
        body=body,
        num_scan_inputs=num_scan_inputs,
        scan_input_directions=directions,
        site=inner,
    )
    graph = builder.build_and_reset(parts_of(*results))
    return _values(
        [*map(form_of, results)], ops.Scan([], inputs, site.captured, len(results), graph)
    )
