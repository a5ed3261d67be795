"""A mixture-of-experts layer whose experts are spread over processes.

    mpiexec -n 2 python examples/expert_parallel.py

Each rank has its own tokens. A token travels to the two experts that it chooses, and back.
"""

import numpy as np

import ge
from ge.distributed import WORLD_GROUP, get_rank_id, get_rank_size
from ge.es import GraphBuilder
from ge.es import all as es

WIDTH, HIDDEN, EXPERTS, CHOSEN = 32, 64, 4, 2

random = np.random.default_rng(0)  # every rank draws the same weights
ROUTER = random.standard_normal((WIDTH, EXPERTS), "f")
UP = random.standard_normal((EXPERTS, WIDTH, HIDDEN), "f") / WIDTH**0.5
DOWN = random.standard_normal((EXPERTS, HIDDEN, WIDTH), "f") / HIDDEN**0.5


def expert(number, rows):
    return es.Gelu(rows @ UP[number]) @ DOWN[number]


def exchange(rows, sent, received):
    """The counts are of elements, by rank."""
    starts = [es.Cumsum(counts, 0, exclusive=True) for counts in (sent, received)]
    flat = es.HcomAllToAllV(rows, sent, starts[0], received, starts[1], group=WORLD_GROUP)
    return es.Reshape(flat, [-1, WIDTH])


def spread_out(x, gates, rank, size):
    """Rank r has the experts r, r + size, and so on. One of each rank's works at a time."""
    y = x
    for first in range(0, EXPERTS, size):
        wanted = gates[first : first + size]
        places = es.NonZero(wanted)  # pairs of a rank and a token, in the order of the ranks
        sent = es.ReduceSum(es.Cast(wanted > 0, dst_type=np.int64), [1]) * WIDTH
        received = es.HcomAllToAll(sent, group=WORLD_GROUP)
        arrived = exchange(es.GatherV2(x, places[:, 1], 0), sent, received)
        results = exchange(expert(first + rank, arrived), received, sent)
        weighted = results * es.Unsqueeze(es.GatherNd(wanted, places), axes=[1])
        y = es.ScatterSlices(y, places[:, 1:], weighted, reduction="add")
    return y


def in_one_process(x, gates):
    return x + sum(expert(n, x) * es.Unsqueeze(gates[n], axes=[1]) for n in range(EXPERTS))


def layer(mix, *arguments):
    builder = GraphBuilder("experts")
    x = builder.create_input(0, shape=["tokens", WIDTH])
    shares, chosen, _ = es.MoeGatingTopKSoftmax(x @ ROUTER, k=CHOSEN)
    is_chosen = es.Equal(chosen, np.arange(EXPERTS, dtype=np.int32)[:, None, None])
    gates = es.ReduceSum(es.SelectV2(is_chosen, shares, 0), [2])  # by expert and token
    return ge.compile(builder.build_and_reset([mix(x, gates, *arguments)]))


rank, size = get_rank_id(), get_rank_size()
if EXPERTS % size:
    raise SystemExit(f"{EXPERTS} experts do not divide among {size} ranks")
spread, whole = layer(spread_out, rank, size), layer(in_one_process)
for tokens in (20 + 7 * rank, rank):  # in the second call, rank 0 has none
    x = np.random.default_rng(rank).standard_normal((tokens, WIDTH), "f")
    np.testing.assert_allclose(spread(x), whole(x), 1e-4, 1e-4)
print(f"Rank {rank} of {size} has {EXPERTS // size} experts, and the answer of one process.")
