"""How compiling grows with the depth of a convolutional network whose sizes are open.

    python benchmarks/depth.py [BLOCKS]

Each network is compiled in a new process with no cache. Its blocks differ in width, so that few
kernels are equal.
"""

import json
import os
import resource
import subprocess
import sys
import time

import numpy as np

import ge
from ge.es import GraphBuilder
from ge.es import all as es


def network(blocks):
    builder, random = GraphBuilder("deep"), np.random.default_rng(0)
    x = builder.create_input(0, shape=["n", 16, "h", "w"], data_type=np.dtype("f4"))
    channels = 16

    def convolution(x, *shape, **attributes):
        return es.Convolution(x, random.standard_normal(shape, np.float32), None, **attributes)

    for block in range(blocks):
        width, strides = 17 + block, [2 if block % 3 == 2 else 1] * 2
        x = es.Relu(convolution(x, width, channels, 3, 3, pads=[1] * 4, strides=strides))
        x = x + es.Relu(convolution(x, width, 1, 3, 3, pads=[1] * 4, groups=width))
        channels = width
    return builder.build_and_reset([x])


def peak_mebibytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure(blocks):
    ge.compile(network(1))  # imports the compiler
    graph, before, began = network(blocks), peak_mebibytes(), time.perf_counter()
    ge.compile(graph)
    print(json.dumps([time.perf_counter() - began, peak_mebibytes(), peak_mebibytes() - before]))


def main(blocks=10):
    print("| blocks | seconds | peak memory, MiB | of which compiling, MiB |\n|--:|--:|--:|--:|")
    for count in (blocks, 10 * blocks):
        command = [sys.executable, __file__, "--measure", str(count)]
        printed = subprocess.check_output(command, env=os.environ | {"GE_CACHE_BYTES": "0"})
        print(f"| {count} | {' | '.join(f'{x:.1f}' for x in json.loads(printed))} |")


if __name__ == "__main__":
    if "--measure" in sys.argv:
        measure(int(sys.argv[2]))
    else:
        main(*map(int, sys.argv[1:]))
