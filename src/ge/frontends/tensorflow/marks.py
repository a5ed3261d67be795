"""Holds the nodes that an operation became to TensorFlow's rules: see `ge.ops.core.dialects`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

from ge._base.limits import LARGEST_RANK
from ge.frontends.tensorflow.values import Holder, Value
from ge.graph import Node
from ge.ops.core.dialects import DIALECT, RANKS, VARIANTS

# The rank of each input, where TensorFlow is stricter than our operator. "_" allows any.
_RANKS = {
    "ArgMax ArgMin Cumprod Cumsum TopKV2": "_ 0",
    "Assert Split": "0",
    "BatchMatMul BatchMatMulV2": "2- 2-",
    "BatchToSpaceND SpaceToBatchND": "_ 1 2",
    "BiasAdd": "2-",
    "BroadcastTo ResizeBilinear ResizeNearestNeighbor ReverseV2 Tile Transpose": "_ 1",
    "Conv2DBackpropInput Conv3DBackpropInputV2 RandomStandardNormal RandomUniform": "1",
    "Fill": "0-1 0-1",
    "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3": "4-5 1 1 1 1",
    "GatherV2 UnsortedSegmentSum": "_ _ 0",
    "LRN": "4",
    "MatMul": "2 2",
    "MatrixBandPart": "_ 0 0",
    "MirrorPad Pad PadV2": "_ 2 0",
    "NonMaxSuppressionV3": "2 1 0 0 0",
    "OneHot": "_ 0 0 0",
    "Range": "0-1 0-1 0-1",
    "Reshape": "_ 0-1",
    "ScatterNd": "1- 1- 1",
    "Slice StridedSlice": "_ 1 1 1",
    "SplitV": "_ 1",
    "Where": "1-",
}


def _bounds(text: str) -> list[int]:
    lowest, dash, highest = text.partition("-")
    return [int(lowest), int(highest or LARGEST_RANK) if dash else int(lowest)]


_BOUNDS = {
    name: {position: _bounds(x) for position, x in enumerate(ranks.split()) if x != "_"}
    for names, ranks in _RANKS.items()
    for name in names.split()
}


@contextmanager
def marking(op_type: str, inputs: Sequence[Value]) -> Iterator[None]:
    """Marks the nodes that are built inside, which are the new readers of `inputs` and theirs."""
    dialect, bounds = f"tensorflow.{op_type}", _BOUNDS.get(op_type, {})
    tensors = {n: x for n, x in enumerate(inputs) if isinstance(x, Holder)}
    readers = {n: x.node.outputs[x.port].readers for n, x in tensors.items()}
    counts = {n: len(each) for n, each in readers.items()}
    yield
    if not bounds and dialect not in VARIANTS:
        return
    made: list[Node] = []
    for position, each in readers.items():
        for node, port in islice(reversed(each), len(each) - counts[position]):
            made.append(node)
            if position in bounds:
                node.attributes.setdefault(RANKS, []).extend([port, *bounds[position]])
    for node in made:
        made += (reader for output in node.outputs for reader, _ in output.readers)
        if node.type in VARIANTS.get(dialect, ()):
            node.attributes[DIALECT] = dialect
