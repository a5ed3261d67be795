"""A quick slice of the differential test, and the cases that longer runs have found."""

import numpy as np
import pytest
import random_graphs
from support import check, random

from ge.es.all import GatherV2, ReduceSum


@pytest.mark.parametrize("seed", range(120))
def test_random_graph_agrees_with_numpy(seed):
    graph = random_graphs.RandomGraph(seed)
    print(*graph.lines, sep="\n")
    random_graphs.check(graph)


def test_tensors_that_are_known_to_be_empty():
    check(
        lambda x, w, i: [x + 1, x @ w, w @ w[:, :0], ReduceSum(x, [0]), GatherV2(w, i, 1)],
        lambda x, w, i: [x + 1, x @ w, w @ w[:, :0], x.sum(0), w[:, i]],
        [random(0, 5), random(5, 5), np.zeros(0, np.int64)],
    )
