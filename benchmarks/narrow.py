"""What `precision` costs and gains on MiniLM, and how fast one row streams narrow weights.

python benchmarks/narrow.py
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import ge
from ge._tools.cli.timing import time_in_turns
from ge.es import GraphBuilder

REPOSITORY, THREADS = "Xenova/all-MiniLM-L6-v2", 2
PRECISIONS = None, "bfloat16", "int8", "int4"
SENTENCES = [
    "The train leaves at nine.",
    "A compiler reads a program and writes an equivalent one in the language of a machine.",
    "How do I bake sourdough bread without a Dutch oven?",
    "Prices rose by four percent in March, the largest increase since 2011.",
]
# In a new process, after a first model has paid for the imports and the threads.
LOADING = """
import re, sys, ge
resident = lambda: int(re.search(r"VmRSS:\\s*(\\d+)", open("/proc/self/status").read())[1])
first, before = ge.load(sys.argv[1]), resident()
second = ge.load(sys.argv[1])
print((resident() - before) * 1024)
"""


def feeds(tokens):
    ids = np.array([tokens])
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}


def embeddings(model, tokenizer):
    rows = np.array([model.run(feeds(tokenizer.encode(x).ids))[0][0].mean(0) for x in SENTENCES])
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def memory_of(model):
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder) / "model.om")
        resident = int(subprocess.check_output([sys.executable, "-c", LOADING, path]))
        return f"{path.stat().st_size / 1e6:.1f} | {resident / 1e6:.1f}"


def share_of_reading(precision):
    builder, side = GraphBuilder(), 8192
    weights = np.random.default_rng(0).standard_normal((side, 2 * side), np.float32)
    graph = builder.build_and_reset([builder.create_input(0, shape=[1, side]) @ weights])
    profile = ge.compile(graph, threads=THREADS, precision=precision).profile([weights[:1, :side]])
    longest = max(profile.kernels, key=lambda kernel: kernel.milliseconds)
    return longest.gigabytes_per_second / profile.peaks.gigabytes_per_second


def main():
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    tokenizer.no_padding()
    path = hf_hub_download(REPOSITORY, "onnx/model.onnx")
    models = {x: ge.compile(path, threads=THREADS, precision=x) for x in PRECISIONS}
    runs = {x: partial(model.run, feeds(range(1000, 1128))) for x, model in models.items()}
    times, exact = time_in_turns(runs, 1.5, str), embeddings(models[None], tokenizer)
    print("| `precision` | ms | Gain | Least cosine | .om, MB | Loaded, MB | Streaming |")
    print("|---" + "|--:" * 6 + "|")
    for precision, model in models.items():
        cosine = (embeddings(model, tokenizer) * exact).sum(1).min()
        speed = f"{times[precision] * 1e3:.1f} | {times[None] / times[precision]:.2f}"
        sizes, share = memory_of(model), share_of_reading(precision)
        print(f"| {precision or 'none'} | {speed} | {cosine:.4f} | {sizes} | {share:.0%} |")


if __name__ == "__main__":
    main()
