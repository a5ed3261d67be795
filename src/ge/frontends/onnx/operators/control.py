"""ONNX's control flow."""

from __future__ import annotations

from dataclasses import replace

from ge.error import GraphError, UnsupportedError
from ge.es import GraphBuilder
from ge.es import all as ops
from ge.frontends.onnx.converters import Holder, Ints, Site, converts
from ge.graph import Graph


@converts("If")
def if_(cond: Holder, *, then_branch: Graph, else_branch: Graph, site: Site) -> list[Holder]:
    # To GE, any tensor with elements is true.
    scalar = ops.Reshape(cond, ())
    return ops.If(scalar, site.captured, len(then_branch.outputs()), then_branch, else_branch)


@converts("Loop")
def loop(
    trips: Holder | None = None, cond: Holder | None = None, *state: Holder, body: Graph, site: Site
) -> list[Holder]:
    inputs, count = [trips, cond, state, site.captured], len(body.outputs()) - 1
    results: list[Holder] = site.builder.apply("Loop", inputs, {}, [count], [body])[0]
    return results


@converts("Scan", since=9)
def scan(
    *inputs: Holder,
    body: Graph,
    num_scan_inputs: int,
    scan_input_axes: Ints = (),
    scan_input_directions: Ints = (),
    scan_output_axes: Ints = (),
    scan_output_directions: Ints = (),
    site: Site,
) -> list[Holder]:
    if not 0 < num_scan_inputs <= len(inputs):
        raise GraphError(f"num_scan_inputs is {num_scan_inputs} but it has {len(inputs)} inputs")
    return ops.Scan(
        inputs[:-num_scan_inputs],
        inputs[-num_scan_inputs:],
        site.captured,
        len(body.outputs()),
        body,
        input_axes=scan_input_axes,
        input_directions=scan_input_directions,
        output_axes=scan_output_axes,
        output_directions=scan_output_directions,
    )


@converts("Scan", since=8)
def batched_scan(
    lengths: Holder | None,
    *inputs: Holder,
    body: Graph,
    num_scan_inputs: int,
    directions: Ints = (),
    site: Site,
) -> list[Holder]:
    """Each tensor has a batch axis in front, so this is a scan within a scan."""
    if lengths is not None:
        raise UnsupportedError("the input sequence_lens is not supported")
    builder, count = GraphBuilder(f"{body.name}/batch"), len(body.outputs())
    holders = builder.create_inputs(len(inputs) + len(site.captured))
    inner = replace(site, builder=builder, captured=holders[len(inputs) :])
    results = scan(
        *holders[: len(inputs)],
        body=body,
        num_scan_inputs=num_scan_inputs,
        scan_input_directions=directions,
        site=inner,
    )
    return ops.Scan([], inputs, site.captured, count, builder.build_and_reset(results))
