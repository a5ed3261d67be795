"""Running a session's graph on a stream."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import Future

from ge._base.types import Array
from ge._compat.device.streams import Stream, detached
from ge.error import api_error
from ge.graph import Placement, Tensor
from ge.graph.checks import expect_integer
from ge.session.added_graph import AddedGraph
from ge.session.device_tensor import DeviceTensor, placed

RUN_ON_STREAM = "RunGraphWithStreamAsync"


def stream_name(stream: int) -> str:
    """As errors show it."""
    if expect_integer(stream, "stream") <= 0:
        raise ValueError(f"stream must come from acl.rt.create_stream, and cannot be {stream}")
    return hex(stream)


def run_on_stream(
    stream: Stream, added: AddedGraph, inputs: Sequence[Tensor], context: Mapping[str, object]
) -> list[Tensor]:
    """Queue a run, and give its outputs at once. `context` is for the errors that come later."""
    nodes, allocator = added.graph.input_nodes(), stream.allocator
    # Compiling here reports a bad call from that call, but must not wait for an earlier run.
    is_ready = all(each.has_arrived for each in inputs if isinstance(each, DeviceTensor))
    model = added.model_for(inputs) if is_ready else None
    fed = [x if n.type == "RefData" else _as_of_now(x) for n, x in zip(nodes, inputs, strict=True)]
    results = [Future[Array]() for _ in added.graph.outputs()]

    def run() -> None:
        try:
            outputs = added.run(model or added.model_for(fed), fed)
            outputs = [placed(output, allocator) for output in outputs]
        except BaseException as problem:  # whatever it is, the outputs' readers must not wait on
            cause = detached(problem)
            error = api_error(RUN_ON_STREAM, str(cause), type(cause), **context)
            for result in results:
                result.set_exception(error)
            raise detached(error) from None
        for result, output in zip(results, outputs, strict=True):
            result.set_result(output)

    stream.submit(run)
    return [DeviceTensor(result) for result in results]


def _as_of_now(tensor: Tensor) -> Tensor:
    """A host input is copied, since its array may be refilled before the stream gets to it."""
    if tensor.placement is Placement.PLACEMENT_DEVICE:
        return tensor
    return Tensor(tensor.numpy().copy(), format=tensor.format)
