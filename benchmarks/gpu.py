"""Check the GPU back end on a card, and race it. It needs no network, and anyge not installed.

    python benchmarks/gpu.py ready    # the packages, and a first kernel
    python benchmarks/gpu.py tests    # tests/_compiler/gpu
    python benchmarks/gpu.py suite    # the ONNX standard's cases
    python benchmarks/gpu.py graphs   # random graphs
    python benchmarks/gpu.py race     # against eager PyTorch, and Inductor with CUDA graphs

Several pieces may be named. A command ends within ten minutes: it starts nothing after six, and
says how to go on. Each figure comes with the card. With TRITON_INTERPRET=1 it rehearses on the CPU.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import time
import tomllib
from collections import Counter
from functools import partial
from importlib import import_module, metadata
from pathlib import Path

from children import Failure, in_children

ROOT, BEGAN = Path(__file__).resolve().parents[1], time.monotonic()
STARTING_SECONDS, MOST_SECONDS_FOR_ONE = 360, 200
SEEDS = 2000


def in_a_child(function):
    ((_, outcome),) = in_children(lambda _: function(), [None], 1, None, MOST_SECONDS_FOR_ONE)
    return outcome


def describe_card():
    import torch

    from ge._compiler.gpu.run.finding import find_device

    place = find_device()
    name = torch.cuda.get_device_name(place) if place.type == "cuda" else "no GPU (interpreted)"
    return f"{name}, PyTorch {torch.__version__}, Triton {metadata.version('triton')}"


def first_kernels(device):
    import numpy as np

    import ge
    from ge.es.all import SoftmaxV2

    x, weights = np.random.default_rng(0).standard_normal((2, 64, 64), np.float32)
    builder = ge.es.GraphBuilder("first")
    y = SoftmaxV2(builder.create_input(0, shape=["n", 64]) @ weights)
    model, want = ge.compile(builder.build_and_reset([y]), device=device), np.exp(x @ weights)
    for _ in range(3):
        np.testing.assert_allclose(model(x), want / want.sum(1, keepdims=True), 1e-4)
    return "right"


def ready(arguments, card):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    others = ["onnxruntime", "pytest", "pytest-xdist", "transformers"]
    for requirement in [
        *project["dependencies"],
        *project["optional-dependencies"]["cuda"],
        *others,
    ]:
        try:
            found = metadata.version(re.split("[<=>]", requirement)[0])
        except metadata.PackageNotFoundError:
            found = "MISSING"
        print(f"{requirement:<20} {found}")
    # Only the piece `tests` needs the CPU back end, which is its reference.
    outcomes = {device: in_a_child(partial(first_kernels, device)) for device in ("cpu", "cuda")}
    for device, outcome in outcomes.items():
        print(f"[{card}] a first model on {device}: {getattr(outcome, 'message', outcome)}")
    return sum(outcome != "right" for outcome in outcomes.values())


def tests(arguments, card):
    workers = ["-n", str(arguments.workers)] * (arguments.workers > 1)
    command = [sys.executable, "-m", "pytest", "tests/_compiler/gpu", "--tb=short", *workers]
    left = BEGAN + STARTING_SECONDS + MOST_SECONDS_FOR_ONE - time.monotonic()
    done = subprocess.run(["timeout", f"{left:.0f}", *command, "-k", arguments.only], cwd=ROOT)
    print(f"[{card}] the tests {'FAILED' if done.returncode else 'passed'}")
    return done.returncode


def outcomes_of(piece, work, items, arguments, workers):
    """Those of the chosen items, for as long as there is time."""
    chosen, count = items[arguments.first : arguments.stop], 0
    for pair in in_children(work, chosen, workers, BEGAN + STARTING_SECONDS, MOST_SECONDS_FOR_ONE):
        count += 1
        yield pair
    if count < len(chosen):
        print(f"{len(chosen) - count} are left: run `{piece} --first {arguments.first + count}`")


def checked(piece, check, items, arguments, card):
    totals = Counter(right=0, failed=0)
    for item, outcome in outcomes_of(piece, check, items, arguments, arguments.workers):
        if isinstance(outcome, Failure):
            print(f"{getattr(item, 'name', item)} failed: {outcome.message}")
        totals["failed" if isinstance(outcome, Failure) else outcome] += 1
    print(f"[{card}] {piece}: {', '.join(f'{n} {outcome}' for outcome, n in totals.items())}")
    return totals["failed"]


def suite(arguments, card):
    from gpu_checks import check_standard_case, standard_cases

    return checked("suite", check_standard_case, standard_cases(arguments.only), arguments, card)


def graphs(arguments, card):
    from gpu_checks import check_random_graph

    return checked("graphs", check_random_graph, range(arguments.stop or SEEDS), arguments, card)


def race_module():
    """Only children import it, since importing PyTorch's compiler may start CUDA."""
    return import_module("gpu_race")


def race(arguments, card):
    def work(name):
        options = {"tf32": arguments.tf32, "tensor_cores": not arguments.no_tensor_cores}
        return race_module().race(name, options, arguments.seconds, arguments.kernels)

    if isinstance(
        found := in_a_child(lambda: (race_module().HEAD, [*race_module().BUILDERS])), Failure
    ):
        print(found.message)
        return 1
    print(found[0])
    names, ratios, failures = [x for x in found[1] if re.search(arguments.only, x)], [], 0
    for name, outcome in outcomes_of("race", work, names, arguments, 1):
        if isinstance(outcome, Failure):
            outcome = f"{name} failed: {outcome.message}", None, False
        text, ratio, is_right = outcome
        print(text)
        ratios += [ratio] if ratio else []
        failures += not is_right
    if ratios:
        mean = statistics.geometric_mean(ratios)
        print(f"[{card}] {mean:.3g} times the fastest peer: the geometric mean of {len(ratios)}")
    return failures


def main():
    pieces = {piece.__name__: piece for piece in (ready, tests, suite, graphs, race)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pieces", nargs="+", choices=pieces)
    parser.add_argument("--only", default="", help="a pattern for cases, workloads or tests")
    parser.add_argument("--first", type=int, default=0, help="the position or seed to start at")
    parser.add_argument("--stop", type=int, help="and to stop before")
    parser.add_argument("--workers", type=int, default=min(os.cpu_count(), 16))
    parser.add_argument("--seconds", type=float, default=0.5, help="for each engine and workload")
    parser.add_argument("--tf32", action="store_true", help="let every engine use TF32")
    parser.add_argument("--no-tensor-cores", action="store_true", help="race without ours")
    parser.add_argument("--kernels", action="store_true", help="list the kernels' times")
    arguments = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    sys.path[1:1] = folders = [str(ROOT / "src"), str(ROOT / "tests")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [folders[0], os.getenv("PYTHONPATH")]))
    if isinstance(card := in_a_child(describe_card), Failure):
        print(card.message)
        ready(arguments, "no card")
        return 1
    failures = 0
    for name in arguments.pieces:
        if time.monotonic() > BEGAN + STARTING_SECONDS:
            print(f"No time is left for `{name}`.")
        else:
            failures += pieces[name](arguments, card)
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
