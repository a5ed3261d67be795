"""Collective operators across processes. The host moves bytes, and generated code computes.

So a reduction treats NaN, 16-bit floats and overflow as a local one does, and every rank gets the
same bits. The ranks in attributes are numbered within the group.
"""

from collections.abc import Sequence

from ge._base.symbolic import Size
from ge._base.types import BOOL, INT64, INTEGERS, DType
from ge._compiler.loops.host import call_host
from ge._compiler.loops.program import require
from ge._compiler.loops.tensor import Tensor
from ge.error import DataTypeError, GraphError, ShapeError
from ge.graph import DataType
from ge.graph.registry import Effect
from ge.ops.core.definition import Ints, expect_one_of, operator

_COMBINERS = {"sum": "add", "prod": "multiply", "max": "maximum", "min": "minimum"}

collective = operator(effect=Effect.COMMUNICATES)


def _moved(
    move: str,
    group: str,
    arguments: Sequence[Tensor],
    shape: Sequence[Size | None],
    dtype: DType,
    **details: object,
) -> Tensor:
    """Call the host to run the transfer named `move`, which `ge.distributed.moves` defines."""
    details |= {"move": move, "group": group}
    return call_host("ge.distributed", details, arguments, [(shape, dtype)])[0]


def _reduced(blocks: Tensor, reduction: str) -> Tensor:
    expect_one_of("reduction", reduction, _COMBINERS)
    if reduction in ("sum", "prod") and blocks.dtype == BOOL:
        raise DataTypeError(f"booleans have no {reduction}: use max or min")
    return blocks.reduce(_COMBINERS[reduction], [0])


def _rows(x: Tensor, rank_size: int) -> Size:
    if rank_size < 1:
        raise GraphError(f"rank_size is {rank_size}")
    return x.shape[0] if x.rank else 1


@collective
def HcomAllReduce(
    x: Tensor, *, reduction: str, group: str, fusion: int = 1, fusion_id: int = -1
) -> Tensor:
    """The sum, prod, max or min of `x` over the group's ranks."""
    blocks = _moved("scatter", group, [x], [None, None], x.dtype, reduction=reduction)
    return _moved("gather", group, [_reduced(blocks, reduction)], x.shape, x.dtype)


@collective
def HcomAllGather(
    x: Tensor, *, rank_size: int, group: str, fusion: int = 0, fusion_id: int = -1
) -> Tensor:
    """The `x` of every rank, joined along the first axis."""
    shape = [_rows(x, rank_size) * rank_size, *x.shape[1:]]
    return _moved("gather", group, [x], shape, x.dtype, rank_size=rank_size)


@collective
def HcomReduceScatter(
    x: Tensor, *, reduction: str, fusion: int = 0, fusion_id: int = -1, group: str, rank_size: int
) -> Tensor:
    """This rank's block, along the first axis, of the reduction of `x` over the ranks."""
    rows = _rows(x, rank_size)
    require(-(rows % rank_size), "{} rows do not divide among {} ranks", rows, rank_size)
    shape = [rank_size, rows // rank_size, *x.shape[1:]]
    blocks = _moved("scatter", group, [x], shape, x.dtype, reduction=reduction, rank_size=rank_size)
    return _reduced(blocks, reduction)


@operator(outputs="*y", effect=Effect.COMMUNICATES)
def HcomBroadcast(
    x: list[Tensor], *, root_rank: int, group: str, fusion: int = 0, fusion_id: int = -1
) -> list[Tensor]:
    """The tensors of `root_rank`, on every rank."""
    return [
        _moved("broadcast", group, [each], each.shape, each.dtype, root=root_rank) for each in x
    ]


@collective
def HcomReduce(
    x: Tensor, *, root_rank: int, reduction: str, group: str, fusion: int = 0, fusion_id: int = -1
) -> Tensor:
    """The reduction of `x` over the ranks, on `root_rank`. The others get zeros."""
    blocks = _moved("scatter", group, [x], [None, None], x.dtype, reduction=reduction)
    return _moved("gather", group, [_reduced(blocks, reduction)], x.shape, x.dtype, root=root_rank)


@operator(outputs="", effect=Effect.COMMUNICATES)
def HcomSend(x: Tensor, *, group: str, sr_tag: int, dest_rank: int) -> None:
    """Sends `x` to the HcomReceive of `dest_rank` that has the same tag. It does not wait."""
    _moved("send", group, [x], [0], BOOL, tag=sr_tag, peer=dest_rank)


@collective
def HcomReceive(*, group: str, sr_tag: int, src_rank: int, shape: Ints, dtype: DataType) -> Tensor:
    """What the HcomSend of `src_rank` with the same tag sends. A size of -1 is the sender's."""
    if min(shape, default=0) < -1:
        raise ShapeError(f"shape {list(shape)} has a size below -1")
    sizes = [None if size == -1 else size for size in shape]
    return _moved("receive", group, [], sizes, dtype.dtype, tag=sr_tag, peer=src_rank)


@collective
def HcomAllToAll(x: Tensor, *, group: str) -> Tensor:
    """Sends an equal block of `x`'s elements to each rank, and joins those that arrive."""
    return _moved("swap", group, [x], x.shape, x.dtype)


@operator(outputs="recv_data", effect=Effect.COMMUNICATES)
def HcomAllToAllV(
    send_data: Tensor,
    send_counts: Tensor,
    send_displacements: Tensor,
    recv_counts: Tensor,
    recv_displacements: Tensor,
    *,
    group: str,
) -> Tensor:
    """As HcomAllToAll, with a count and a displacement, in elements, for each rank.

    The result is flat. It ends with the last block, and is zero between blocks.
    """
    places = [send_counts, send_displacements, recv_counts, recv_displacements]
    for place in (place for place in places if place.dtype not in INTEGERS):
        raise DataTypeError(f"counts and displacements must be integers, not {place.dtype}")
    arguments = [send_data, *(place.astype(INT64) for place in places)]
    return _moved("swap_unevenly", group, arguments, [None], send_data.dtype)
