"""Race `torch.compile(backend="ge")` against eager mode and Inductor, and check every answer.

    python benchmarks/pytorch.py [NAME ...] [--threads N] [--device cuda]

All run the same module on the same inputs without gradients, in turns, in one process. Both
compilers run twice: as they come, and with the parameters frozen.
"""

import argparse
import sys
import time
from functools import partial

import torch
from modules import WORKLOADS

from ge._tools.cli import timing

MODELS = ("resnet50", "minilm_128", "distilgpt2_64")
ENGINES = {
    "anyge": {"backend": "ge", "options": {"strict": True}},
    "eager": None,
    "Inductor": {"backend": "inductor"},
    "anyge, frozen": {"backend": "ge", "options": {"strict": True, "freeze": True}},
    "Inductor, frozen": {"backend": "inductor", "options": {"freezing": True}},
}


def finished(function, inputs):
    result = function(*inputs)
    if result.is_cuda:
        torch.cuda.synchronize()
    return result


def race(workload, engines, arguments):
    """Prints a row. Gives whether every answer agrees with eager's."""
    torch.manual_seed(0)
    torch.compiler.reset()
    module, inputs = workload.build()
    module, inputs = module.eval().to(arguments.device), [x.to(arguments.device) for x in inputs]
    expected, runs, agrees = module(*inputs).cpu().numpy(), {}, True
    for name, settings in engines.items():
        function = torch.compile(module, fullgraph=True, **settings) if settings else module
        runs[name], start = partial(finished, function, inputs), time.perf_counter()
        # Dynamo reads Inductor's setting too, and earlier than `options` take effect.
        with torch._inductor.config.patch(freezing=name == "Inductor, frozen"):
            gap = timing.difference([runs[name]().cpu().numpy()], [expected])
        seconds = time.perf_counter() - start
        print(
            f"{workload.name}, {name}: ready in {seconds:.0f} s, off by {gap:.1e}", file=sys.stderr
        )
        agrees &= gap <= timing.tolerance([expected])
    times = timing.time_in_turns(runs, arguments.seconds, str)
    cells = [f"{seconds * 1e3:.4g}" for seconds in times.values()]
    for ours, peers in (
        ("anyge", ("eager", "Inductor")),
        ("anyge, frozen", ("eager", "Inductor", "Inductor, frozen")),
    ):
        best = min(times[name] for name in peers if name in times)
        cells.append(f"{best / times[ours]:.2f}")
    print(f"| {workload.name} | {' | '.join(cells)} |{'' if agrees else ' differs'}", flush=True)
    return agrees


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=MODELS, help="workloads of modules.py")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seconds", type=float, default=3, help="for each engine and model")
    parser.add_argument("--no-inductor", action="store_true", help="it needs a C++ compiler")
    arguments, workloads = parser.parse_args(), {each.name: each for each in WORKLOADS}
    if unknown := set(arguments.names) - workloads.keys():
        parser.error(f"there is no workload {min(unknown)}: choose from {', '.join(workloads)}")
    engines = {k: v for k, v in ENGINES.items() if not (arguments.no_inductor and "Inductor" in k)}
    torch.set_num_threads(arguments.threads)
    print(f"PyTorch {torch.__version__}, {arguments.device}, {arguments.threads} threads\n")
    print(f"| ms | {' | '.join(engines)} | ratio | ratio, frozen |")
    print("|---" + "|--:" * (len(engines) + 2) + "|")
    with torch.no_grad():
        agreements = [race(workloads[name], engines, arguments) for name in arguments.names]
    return not all(agreements)


if __name__ == "__main__":
    sys.exit(main())
