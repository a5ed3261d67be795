"""Race anyge against eager PyTorch and Inductor on a GPU, and check every answer.

    python benchmarks/gpu.py [NAME ...] [--tf32] [--kernels]

It prints its results as tables. Nothing is downloaded: the models have random weights.
"""

import argparse
import statistics
from functools import partial

import torch
import transformers
import triton
from modules import WORKLOADS, Wrapped, mobilenet_v2, tokens
from torch.profiler import ProfilerActivity, profile

import ge
from ge._tools.cli import timing

PEERS = ["eager", "Inductor", "Inductor, graphs"]
PROFILED_CALLS = 20


def encoder(batch, length):
    """MiniLM-L6's layers."""
    sizes = {"hidden_size": 384, "intermediate_size": 1536, "num_attention_heads": 12}
    inner = transformers.BertModel(transformers.BertConfig(num_hidden_layers=6, **sizes), False)
    return Wrapped(lambda model, ids: model(ids)[0], inner), (tokens(length, batch),)


def resnet50():
    inner = transformers.ResNetModel(transformers.ResNetConfig())
    return Wrapped(lambda model, x: model(x).pooler_output, inner), (torch.randn(1, 3, 224, 224),)


BUILDERS = {each.name: each.build for each in WORKLOADS if each.group == "fusion"} | {
    "encoder_1x128": partial(encoder, 1, 128),
    "encoder_1x16": partial(encoder, 1, 16),
    "encoder_32x128": partial(encoder, 32, 128),
    "resnet50": resnet50,
    "mobilenet_v2": mobilenet_v2,
}


def engines(name, options):
    torch.manual_seed(0)
    torch.compiler.reset()
    module, inputs = BUILDERS[name]()
    model = ge.compile(torch.export.export(module.eval(), inputs), device="cuda", options=options)
    module, inputs = module.cuda(), [x.cuda() for x in inputs]
    functions = {
        "anyge": model,
        "backend": torch.compile(module, backend="ge", options={"strict": True, **options}),
        "eager": module,
        "Inductor": torch.compile(module),
        "Inductor, graphs": torch.compile(module, mode="reduce-overhead"),
    }
    return {key: partial(call_and_wait, function, inputs) for key, function in functions.items()}


def call_and_wait(function, inputs):
    outputs = function(*inputs)
    torch.cuda.synchronize()
    return outputs


def answers(run):
    for _ in range(3):  # a CUDA graph is replayed from the third call on
        outputs = run()
    return [x.cpu().numpy() for x in (outputs if isinstance(outputs, tuple) else [outputs])]


def kernel_times(run):
    """The microseconds of each kernel of a call. Those that overlap each count in full."""
    with profile(activities=[ProfilerActivity.CUDA]) as recorded:
        for _ in range(PROFILED_CALLS):
            run()
    events = [x for x in recorded.events() if x.device_type == torch.autograd.DeviceType.CUDA]
    events = [x for x in events if not x.is_user_annotation and "HtoD" not in x.name]
    return [(x.name, x.device_time) for x in sorted(events, key=lambda x: x.time_range.start)]


def race(name, arguments):
    runs = engines(name, {"tf32": arguments.tf32})
    wanted = answers(runs["eager"])
    gaps = {key: timing.difference(answers(run), wanted) for key, run in runs.items()}
    assert max(gaps.values()) <= (2e-2 if arguments.tf32 else 1e-4), gaps
    seconds = timing.time_in_turns(runs, arguments.seconds, str)
    kernels = {key: kernel_times(runs[key]) for key in ("anyge", "Inductor")}
    busy = [sum(time for _, time in each) / PROFILED_CALLS for each in kernels.values()]
    ratio = min(seconds[peer] for peer in PEERS) / seconds["anyge"]
    cells = [*(f"{time * 1e6:.0f}" for time in seconds.values()), f"{ratio:.2f}"]
    print(f"| {name} | {' | '.join(cells)} | {busy[0]:.1f} | {busy[1]:.1f} |", flush=True)
    for each in kernels.values() if arguments.kernels else ():
        last = each[-len(each) // PROFILED_CALLS :]
        print("   ", len(last), *(f"{kernel[:14]} {time:.1f}," for kernel, time in last[:14]))
    return ratio


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("only", nargs="*", help=f"of {', '.join(BUILDERS)}; by default, all")
    parser.add_argument("--seconds", type=float, default=0.3, help="for each engine and workload")
    parser.add_argument("--tf32", action="store_true", help="let every engine use TF32")
    parser.add_argument("--kernels", action="store_true", help="list the first kernels' times")
    arguments = parser.parse_args()
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = arguments.tf32
    print(
        f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, Triton {triton.__version__}"
    )
    print(f"| µs | anyge | backend | {' | '.join(PEERS)} | ratio | our kernels | Inductor's |")
    print("|---" + "|--:" * 8 + "|")
    with torch.no_grad():
        ratios = [race(name, arguments) for name in arguments.only or BUILDERS]
    print(f"The geometric mean is {statistics.geometric_mean(ratios):.2f}.")


if __name__ == "__main__":
    main()
