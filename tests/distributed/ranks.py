"""What each rank runs: `mpiexec -n 3 python ranks.py SCENARIO`, or the same with a RANK_ID."""

import os
import sys
from pathlib import Path

import ml_dtypes
import numpy as np

sys.path.append(str(Path(__file__).parents[1]))

from support import assert_same, graph_of, random

import ge
from ge import distributed
from ge.error import InputError
from ge.es import GraphBuilder
from ge.es import all as es

WORLD, RANK, SIZE = distributed.WORLD_GROUP, distributed.get_rank_id(), distributed.get_rank_size()
REDUCTIONS = {"sum": np.sum, "prod": np.prod, "max": np.max, "min": np.min}


def compiled(function, *inputs):
    return ge.compile(graph_of(function, *inputs))


def total(x, group=WORLD, reduction="sum"):
    return es.HcomAllReduce(x, reduction=reduction, group=group)


def reductions():
    for dtype, names in [
        ("f4", REDUCTIONS),
        ("i1", ["prod"]),
        ("f2", ["sum"]),
        (ml_dtypes.bfloat16, ["sum"]),
    ]:
        model = compiled(lambda x, names=names: [total(x, WORLD, n) for n in names], (["n"], dtype))
        for length in (100_001, 2, 0):
            every = np.stack([random(length, dtype=dtype, seed=rank) for rank in range(SIZE)])
            every[-1, :1] = 1 if dtype == "i1" else np.nan
            wide = every if dtype == "i1" else every.astype("f4")
            assert_same(
                model.run([every[RANK]]), [REDUCTIONS[n](wide, 0).astype(dtype) for n in names]
            )


def movements():
    def function(x):
        sized = {"group": WORLD, "rank_size": SIZE}
        es.HcomSend(x * 2, group=WORLD, sr_tag=7, dest_rank=(RANK + 1) % SIZE)
        es.HcomSend(x * 3, group=WORLD, sr_tag=-9, dest_rank=(RANK + 1) % SIZE)
        source = {"group": WORLD, "src_rank": (RANK - 1) % SIZE, "dtype": np.float32}
        return [
            es.HcomAllGather(x, **sized),
            es.HcomReduceScatter(x, reduction="max", **sized),
            *es.HcomBroadcast([x, x > 0], 2, root_rank=SIZE - 1, group=WORLD),
            es.HcomReduce(x, root_rank=SIZE - 1, reduction="min", group=WORLD),
            es.HcomAllToAll(x, group=WORLD),
            *(
                es.HcomReceive(x.get_owner_builder(), sr_tag=n, shape=[-1, 9000], **source)
                for n in (-9, 7)
            ),
        ]

    every = np.stack([random(2 * SIZE, 9000, seed=rank) for rank in range(SIZE)])
    own, model = slice(2 * RANK, 2 * RANK + 2), compiled(function, every[0])
    wanted = [np.concatenate(every), every.max(0)[own], every[-1], every[-1] > 0]
    wanted += [every.min(0) * (RANK == SIZE - 1), np.concatenate(every[:, own])]
    for _ in range(3):
        assert_same(model.run([every[RANK]]), [*wanted, every[RANK - 1] * 3, every[RANK - 1] * 2])


def groups():
    own = [rank for rank in reversed(range(SIZE)) if rank % 2 == RANK % 2]
    distributed.create_group("half", own)
    assert (distributed.get_rank_id("half"), distributed.get_rank_size("half")) == (
        own.index(RANK),
        len(own),
    )
    model = compiled(
        lambda x: total(es.HcomAllGather(x, rank_size=len(own), group="half")[:1]), np.array([1])
    )
    assert model([RANK]) == sum(max(range(rank % 2, SIZE, 2)) for rank in range(SIZE))
    distributed.destroy_group("half")
    try:
        model([RANK])
    except InputError as error:
        assert 'no group "half"' in str(error)
    else:
        raise AssertionError("it ran")


def order():
    """Only rank 0 has a layout to change, reads the results backwards, or needs the first."""

    def function(x):
        image = es.Relu(es.Convolution(x, np.ones((4, 4, 1, 1), "f") / 4)) if RANK == 0 else x
        first, second = total(image * 1), total(x + 1)
        body = GraphBuilder("body")
        total(inner := body.create_input(0))
        es.If(
            es.ReduceSum(x, [0, 1, 2, 3]) > 0,
            [x],
            1,
            body.build_and_reset([inner]),
            graph_of(abs, x_value),
        )
        return [second, first] if RANK == 0 else [second]

    x_value = np.ones((1, 4, 9, 9), "f")
    model = compiled(function, x_value)
    assert [x.flat[0] for x in model.run([x_value])] == [2 * SIZE, SIZE][: 1 + (RANK == 0)]
    assert sum(kernel.engine == "host" for x in model.kernels for kernel in x.inner) == 2


def collectives():
    for scenario in (reductions, movements, groups, order):
        scenario()
    print(f"threads {compiled(abs, random(1)).threads}", flush=True)
    if RANK == 1 and "mpi4py.MPI" in sys.modules:
        sys.modules["mpi4py.MPI"].Finalize()


def raises():
    if RANK == 1:
        raise ValueError("the disk is full")
    compiled(total, random(3))(random(3))


def exits():
    if RANK == 1:
        sys.exit(0)
    compiled(total, random(3))(random(3))


def leaves():
    """After the ranks have met. Its forked child lives on, and must not stand in for it."""
    model = compiled(total, random(3))
    model(random(3))
    if RANK == 0:
        model(random(3))
    elif os.fork() == 0:
        sys.stdin.read()
    os._exit(0)


def differs():
    compiled(total, random(3 + RANK))(random(3 + RANK))


if __name__ == "__main__":
    globals()[sys.argv[1]]()
