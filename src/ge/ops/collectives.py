"""Operators that span processes. Graphs with them can be built and saved, but not compiled."""

from ge.graph import DataType
from ge.loops.tensor import Tensor
from ge.ops.definition import Ints, operator


@operator(compiles=False)
def HcomAllReduce(
    x: Tensor, *, reduction: str, group: str, fusion: int = 1, fusion_id: int = -1
) -> None:
    """The sum, prod, max or min of `x` over the group's ranks."""


@operator(compiles=False)
def HcomAllGather(
    x: Tensor, *, rank_size: int, group: str, fusion: int = 0, fusion_id: int = -1
) -> None:
    """The `x` of every rank, joined along the first axis."""


@operator(compiles=False)
def HcomReduceScatter(
    x: Tensor, *, reduction: str, fusion: int = 0, fusion_id: int = -1, group: str, rank_size: int
) -> None:
    """This rank's block of the reduction of `x` over the ranks."""


@operator(outputs="*y", compiles=False)
def HcomBroadcast(
    x: list[Tensor], *, root_rank: int, group: str, fusion: int = 0, fusion_id: int = -1
) -> None:
    """The tensors of `root_rank`, on every rank."""


@operator(compiles=False)
def HcomReduce(
    x: Tensor, *, root_rank: int, reduction: str, group: str, fusion: int = 0, fusion_id: int = -1
) -> None:
    """The reduction of `x` over the ranks, on `root_rank`."""


@operator(outputs="", compiles=False)
def HcomSend(x: Tensor, *, group: str, sr_tag: int, dest_rank: int) -> None:
    """Sends `x` to the HcomReceive of `dest_rank` that has the same tag."""


@operator(compiles=False)
def HcomReceive(*, group: str, sr_tag: int, src_rank: int, shape: Ints, dtype: DataType) -> None:
    """What the HcomSend of `src_rank` with the same tag sends."""


@operator(compiles=False)
def HcomAllToAll(x: Tensor, *, group: str) -> None:
    """Sends an equal block of `x` to each rank, and joins those that arrive."""


@operator(outputs="recv_data", compiles=False)
def HcomAllToAllV(
    send_data: Tensor,
    send_counts: Tensor,
    send_displacements: Tensor,
    recv_counts: Tensor,
    recv_displacements: Tensor,
    *,
    group: str,
) -> None:
    """As HcomAllToAll, with a count and a displacement for each rank."""
