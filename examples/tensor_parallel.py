"""An attention and MLP block whose weights are split over processes.

    mpiexec -n 2 python examples/tensor_parallel.py

Each rank holds some heads and some hidden units. One all-reduce follows each half of the block.
"""

import numpy as np

import ge
from ge.distributed import WORLD_GROUP, get_rank_id, get_rank_size
from ge.es import GraphBuilder
from ge.es.all import BatchMatMul, Gelu, ReduceSum, RmsNorm, SoftmaxV2
from ge.es.hcom import HcomAllReduce

WIDTH, HEADS, HIDDEN = 128, 8, 512

random = np.random.default_rng(0)  # every rank draws the same weights
QUERY, KEY, VALUE = random.standard_normal((3, HEADS, WIDTH, WIDTH // HEADS), "f") / WIDTH**0.5
OUTPUT = random.standard_normal((HEADS, WIDTH // HEADS, WIDTH), "f") / WIDTH**0.5
UP, DOWN = random.standard_normal((2, HIDDEN, WIDTH), "f") / WIDTH**0.5
GAIN = np.ones(WIDTH, "f")


def block(rank, size):
    def own(weights):
        return np.split(weights, size)[rank]

    def total(part):
        return HcomAllReduce(part, reduction="sum", group=WORLD_GROUP) if size > 1 else part

    builder = GraphBuilder("block")
    x = builder.create_input(0, shape=["tokens", WIDTH])
    normal = RmsNorm(x, GAIN).y
    q, k, v = (normal @ own(weights) for weights in (QUERY, KEY, VALUE))
    heads = SoftmaxV2(BatchMatMul(q, k, adj_x2=True) * (WIDTH // HEADS) ** -0.5) @ v
    x = x + total(ReduceSum(heads @ own(OUTPUT), [0]))
    x = x + total(Gelu(RmsNorm(x, GAIN).y @ own(UP).T) @ own(DOWN))
    return ge.compile(builder.build_and_reset([x]))


rank, size = get_rank_id(), get_rank_size()
split, whole = block(rank, size), block(0, 1)
for tokens in (50, 1):
    x = random.standard_normal((tokens, WIDTH), "f")
    np.testing.assert_allclose(split(x), whole(x), 1e-4, 1e-4)
share = split.weight_bytes / whole.weight_bytes
print(f"Rank {rank} of {size} has {share:.0%} of the weights, and the answer of one process.")
