"""How long a new process takes to give its first answer, from an .om file and with onnxruntime.

python benchmarks/startup.py model.onnx inputs.npz
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 9
SCRIPT = """
import json, re, sys, time, numpy
{imports}
began = time.perf_counter()
run = {load}
loading = time.perf_counter() - began
run(dict(numpy.load(sys.argv[2])))
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())
print(json.dumps([1e3 * loading, int(peak[1]) / 1024]))
"""
ENGINES = {
    "anyge": ("from ge import load", "load(sys.argv[1]).run"),
    "onnxruntime": (
        "from functools import partial; from onnxruntime import InferenceSession",
        "partial(InferenceSession(sys.argv[1]).run, None)",
    ),
}


def start(engine, model, inputs):
    script = SCRIPT.format(imports=ENGINES[engine][0], load=ENGINES[engine][1])
    began = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-c", script, model, inputs])
    return 1e3 * (time.perf_counter() - began), *json.loads(printed)


def main(source, inputs):
    with tempfile.TemporaryDirectory() as folder:
        files = {"anyge": Path(folder) / "model.om", "onnxruntime": Path(source)}
        subprocess.run(
            [sys.executable, "-m", "ge", "compile", source, "-o", files["anyge"]], check=True
        )
        rounds = [{x: start(x, files[x], inputs) for x in ENGINES} for _ in range(ROUNDS)]
        print("| | process, ms | loading alone, ms | peak memory, MiB | file, MiB |")
        print("|---|--:|--:|--:|--:|")
        for engine, path in files.items():
            medians = map(statistics.median, zip(*(each[engine] for each in rounds), strict=True))
            cells = (f"{x:.0f}" for x in (*medians, path.stat().st_size / 2**20))
            print(f"| {engine} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
