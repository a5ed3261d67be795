"""How long a new process takes to give its first answer, beside the peers.

    python benchmarks/startup.py model.onnx inputs.npz

The time is that of the whole process, with Python's own start and every import.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS, COLD_ROUNDS = 9, 3
SCRIPT = """
import json, re, sys, numpy
feeds = dict(numpy.load(sys.argv[2]))
{program}
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())
print(json.dumps(int(peak[1]) / 1024))
"""
COMPILE = "import ge; ge.compile(sys.argv[1]).run(feeds)"
PROGRAMS = {
    "anyge, empty cache": COMPILE,
    "anyge, warm cache": COMPILE,
    "anyge, .om file": "import ge; ge.load(sys.argv[3]).run(feeds)",
    "onnxruntime": "import onnxruntime; onnxruntime.InferenceSession(sys.argv[1]).run(None, feeds)",
}


def start(name, source, inputs, folder):
    cache = tempfile.mkdtemp(dir=folder) if "empty" in name else str(folder / "cache")
    script = SCRIPT.format(program=PROGRAMS[name])
    command = [sys.executable, "-c", script, source, inputs, folder / "model.om"]
    began = time.perf_counter()
    printed = subprocess.check_output(command, env=os.environ | {"GE_CACHE_DIR": cache})
    return 1e3 * (time.perf_counter() - began), json.loads(printed)


def main(source, inputs):
    import ge

    with tempfile.TemporaryDirectory() as temporary:
        folder, results = Path(temporary), {name: [] for name in PROGRAMS}
        os.environ["GE_CACHE_DIR"] = str(folder / "cache")
        ge.compile(source).save(folder / "model.om")
        for number in range(ROUNDS):
            for name in (x for x in PROGRAMS if number < COLD_ROUNDS or "empty" not in x):
                results[name].append(start(name, source, inputs, folder))
    print("| | process, ms | peak memory, MiB |\n|---|--:|--:|")
    for name, rounds in results.items():
        medians = map(statistics.median, zip(*rounds, strict=True))
        print(f"| {name} | {' | '.join(f'{x:.0f}' for x in medians)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
