"""Where the time of a language model's step goes, and how soon its first token comes.

    python -m onnxruntime_genai.models.builder -m HuggingFaceTB/SmolLM2-135M-Instruct \\
        -e cpu -p int4 -o FOLDER --extra_options prune_lm_head=true
    python benchmarks/decoding.py FOLDER...
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import ge
from ge._tools.cli.timing import time_in_turns

PROMPT, WRITTEN, THREADS = 128, 32, 2
CARRY = {"present.*": "past_key_values.*"}


def feeds(tokens, length):
    return {"input_ids": np.array([tokens]), "attention_mask": np.ones((1, length), np.int64)}


def first_token(source, cache):
    """The seconds and the most resident bytes of a new process that writes one token."""
    words = [sys.executable, "-m", "ge", "generate", source, "Hello", "--max-tokens=1"]
    began, quiet = time.perf_counter(), subprocess.DEVNULL
    variables = os.environ | {"GE_CACHE_DIR": str(cache)}
    process = subprocess.Popen(words, stdout=quiet, stderr=quiet, env=variables)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - began, usage.ru_maxrss * 1024


def writing(model):
    """The seconds of a step after the prompt, the share of them outside the native call, and the
    share of the reading speed at which it takes in the bytes that its kernels read."""
    state, native, inner, whole = model.new_state(), model._native._run, [], []
    model.run(feeds(range(1000, 1000 + PROMPT), PROMPT), state=state)
    profile = model.profile(feeds([5], PROMPT + 1), state=state, seconds=0.5)

    def timed(*arguments):
        began = time.perf_counter()
        native(*arguments)
        inner.append(time.perf_counter() - began)

    model._native._run = timed
    for number in range(4 * WRITTEN):
        state.truncate(length := PROMPT + number % WRITTEN)
        given, began = feeds([5], length + 1), time.perf_counter()
        model.run(given, state=state)
        whole.append(time.perf_counter() - began)
    step = statistics.median(whole)
    products = (x for x in profile.kernels if x.name.rstrip("_0123456789") == "matmul")
    weights = sum(x.gigabytes_per_second * x.milliseconds / 1e3 for x in products)
    outside = statistics.median(np.subtract(whole, inner))
    return step, outside / step, weights / step / profile.peaks.gigabytes_per_second


def row(folder, scratch):
    cold, _ = first_token(folder, scratch / "cache")
    model = ge.compile(folder / "model.onnx", threads=THREADS, carry=CARRY)
    for path in (*folder.glob("*.json"), *folder.glob("*.jinja")):
        (scratch / path.name).symlink_to(path.absolute())
    model.save(saved := scratch / "model.om")
    step, python, reading = writing(model)
    starter = f"import decoding; print(*decoding.first_token({str(saved)!r}, {str(scratch)!r}))"
    # A child inherits its parent's peak of memory, so a small process starts it.
    printed = subprocess.check_output([sys.executable, "-c", starter], cwd=Path(__file__).parent)
    warm, resident = map(float, printed.split())
    print(
        f"| {folder.name} | {step * 1e3:.2f} | {reading:.0%} | {python:.1%} | {cold:.1f} | "
        f"{warm:.2f} | {saved.stat().st_size / 1e6:.0f} | {resident / 1e6:.0f} |"
    )


def updating_a_variable():
    from ge.es import GraphBuilder
    from ge.es.all import ScatterUpdate

    builder = GraphBuilder()
    table = builder.create_variable(0, "table")
    table.node.set_attr("value", ge.graph.Tensor(np.zeros((200_000, 128), np.float32)))
    rows, x = builder.create_input(0, shape=[1], data_type=np.int64), np.ones((1, 128), np.float32)
    model = ge.compile(builder.build_and_reset([ScatterUpdate(table, rows, x)[0]]))
    return time_in_turns({"update": lambda: model([7])}, 0.5, str)["update"]


if __name__ == "__main__":
    print(
        "| | Step, ms | Reading | Python | First token, s | From .om, s | .om, MB | Resident, MB |"
    )
    print("|---" + "|--:" * 7 + "|")
    for name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as temporary:
            row(Path(name), Path(temporary))
    print(
        f"\nUpdating one row of 200,000 in a variable takes {updating_a_variable() * 1e6:.0f} µs."
    )
