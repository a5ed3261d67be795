"""How near the NEON register tiles come to the peak of Neoverse cores, in llvm-mca's models.

No Arm hardware is needed. It takes the innermost loop of each kind of matrix product as it is
compiled, and compares it with a loop of nothing but its multiplications. The models assume that
every load hits the level 1 cache. It needs llvm-mca 17 or later.
"""

import argparse
import re
import shutil
import subprocess

import numpy as np

from ge._build.inputs import describe_inputs
from ge._build.pipeline import run_pipeline
from ge._build.request import Request, StoredGraph
from ge._compiler.cpu.generate import emit_llvm
from ge._compiler.cpu.llvm import assembly
from ge._compiler.options import Options
from ge._runtime.target import TARGETS
from ge.es import GraphBuilder
from ge.es import all as es

CORES = ("neoverse-n1", "neoverse-n2", "neoverse-v1", "neoverse-v2")
TARGET, SIZE, ITERATIONS = TARGETS["neondot"], 384, 200
WEIGHTS = np.random.default_rng(0).integers(0, 256, (SIZE, SIZE), np.uint8)
SCALES = np.random.default_rng(1).random((SIZE, SIZE // 32), np.float32)
BLOCKS = {"depth": SIZE, "columns": SIZE, "block_size": 32, "accuracy_level": 4}
FLOAT_STEP, INTEGER_STEP = "fmla v{}.4s, v30.4s, v31.4s", "sdot v{}.4s, v30.16b, v31.16b"
PRODUCTS = {
    "float32": (np.float32, lambda x: x @ WEIGHTS.astype(np.float32), FLOAT_STEP),
    "int8": (np.uint8, lambda x: es.MatMulInteger(x, WEIGHTS.view(np.int8)), INTEGER_STEP),
    "int8 blocks": (
        np.float32, lambda x: es.MatMulNBits(x, WEIGHTS, SCALES, bits=8, **BLOCKS), INTEGER_STEP,
    ),
    "int4 blocks": (
        np.float32, lambda x: es.MatMulNBits(x, WEIGHTS[:, ::2], SCALES, **BLOCKS), INTEGER_STEP,
    ),
}  # fmt: skip


def find_analyser():
    return next(filter(None, (shutil.which(f"llvm-mca-{n}") for n in range(30, 16, -1))), None)


def innermost_loop(product):
    """The instructions of the loop that has the most multiplications."""
    dtype, function, step = PRODUCTS[product]
    builder = GraphBuilder("product")
    x = builder.create_input(0, shape=[SIZE, SIZE], data_type=np.dtype(dtype))
    graph = builder.build_and_reset([function(x)])
    request = Request(StoredGraph(graph, b"", ()), (*describe_inputs(graph, {}),), Options(TARGET))
    lines = assembly(run_pipeline(request, emit_llvm).text, TARGET.processor).splitlines()
    labels = {line[:-1]: n for n, line in enumerate(lines) if re.fullmatch(r"\.LBB\w+:", line)}
    jumps = ((labels.get(line.split()[-1], n), n) for n, line in enumerate(lines) if line.strip())
    spans = [(start, end) for start, end in jumps if start < end and lines[end][0] == "\t"]
    loops = [
        [line.strip() for line in lines[start : end + 1] if re.match(r"\t[a-z]", line)]
        for start, end in spans
        if not any(start < other < last < end for other, last in spans)
    ]
    return max(loops, key=lambda loop: count(step, loop))


def count(step, instructions):
    return sum(line.split()[0] == step.split()[0] for line in instructions)


def steps_per_cycle(step, instructions, core, analyser):
    command = [analyser, "-mtriple=aarch64", f"-mcpu={core}", f"-iterations={ITERATIONS}"]
    report = subprocess.check_output(command, input="\n".join(instructions), text=True)
    return ITERATIONS * count(step, instructions) / int(re.search(r"Cycles: +(\d+)", report)[1])


def shares_of_peak(product, analyser):
    step, loop = PRODUCTS[product][2], innermost_loop(product)
    ideal = [step.format(n) for n in range(24)]
    rates = (steps_per_cycle(step, x, core, analyser) for core in CORES for x in (loop, ideal))
    return [own / peak for own, peak in zip(rates, rates, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--analyser", default=find_analyser() or "llvm-mca")
    parser.add_argument("--show", choices=PRODUCTS, help="print that product's loop")
    arguments = parser.parse_args()
    if arguments.show:
        print(*innermost_loop(arguments.show), sep="\n")
        return
    print("| Tile |", " | ".join(CORES), "|\n|---|" + "---:|" * len(CORES))
    for product in PRODUCTS:
        shares = shares_of_peak(product, arguments.analyser)
        print(f"| {product} |", " | ".join(f"{share:.0%}" for share in shares), "|")


if __name__ == "__main__":
    main()
