"""One workload of the race on a GPU: against eager PyTorch, and Inductor with CUDA graphs.

Nothing is downloaded, so the models have random weights.
"""

import traceback
from functools import partial

import torch
from modules import WORKLOADS, Wrapped, mobilenet_v2, tokens
from torch.profiler import ProfilerActivity, profile

import ge
from ge._tools.cli import timing
from ge.torch_backend import compile_module

PEERS = ["eager", "Inductor", "Inductor, graphs"]
ENGINES = ["anyge", "backend", *PEERS]
PROFILED, PROFILED_CALLS = ["anyge", "Inductor"], 20
HEAD = f"| µs | {' | '.join(ENGINES)} | ratio | our kernels | Inductor's | card |\n"
HEAD += "|---" + "|--:" * (len(ENGINES) + 3) + "|---|"


def untrained(kind, configuration, **sizes):
    import transformers

    return getattr(transformers, kind)(getattr(transformers, configuration)(**sizes))


def minilm(batch, length):
    sizes = {"hidden_size": 384, "intermediate_size": 1536, "num_attention_heads": 12}
    inner = untrained("BertModel", "BertConfig", num_hidden_layers=6, **sizes)
    return Wrapped(lambda model, ids: model(ids)[0], inner), (tokens(length, batch),)


def classifier(family):
    inner = untrained(f"{family}ForImageClassification", f"{family}Config", num_labels=1000)
    return Wrapped(lambda model, x: model(x).logits, inner), (torch.randn(1, 3, 224, 224),)


def distilgpt2():
    inner = untrained("GPT2LMHeadModel", "GPT2Config", n_layer=6)
    return Wrapped(lambda model, ids: model(ids, use_cache=False).logits, inner), (tokens(64),)


BUILDERS = {each.name: each.build for each in WORKLOADS if each.group != "models"} | {
    "minilm_128": partial(minilm, 1, 128),
    "minilm_16": partial(minilm, 1, 16),
    "minilm_32x128": partial(minilm, 32, 128),
    "resnet50": partial(classifier, "ResNet"),
    "mobilenet_v2": mobilenet_v2,
    "vit_base": partial(classifier, "ViT"),
    "distilgpt2_64": distilgpt2,
}


def engines(name, options, place):
    torch.manual_seed(0)
    torch.compiler.reset()
    module, inputs = BUILDERS[name]()
    model = ge.compile(torch.export.export(module.eval(), inputs), device="cuda", options=options)
    module, inputs = module.to(place), [x.to(place) for x in inputs]
    ours = {"strict": True, "device": "cuda", **options}
    functions = [
        model,
        torch.compile(module, backend=compile_module, options=ours),
        module,
        torch.compile(module, options={"freezing": True}),
        torch.compile(module, options={"freezing": True, "triton.cudagraphs": True}),
    ]
    pairs = zip(ENGINES, functions, strict=True)
    return {key: partial(call_and_wait, function, inputs, place) for key, function in pairs}


def call_and_wait(function, inputs, place):
    outputs = function(*inputs)
    if place == "cuda":
        torch.cuda.synchronize()
    return outputs


def answers(run):
    for _ in range(3):  # a CUDA graph is replayed from the third call on
        outputs = run()
    return [x.cpu().numpy() for x in (outputs if isinstance(outputs, tuple) else [outputs])]


def those_that_agree(runs, tolerance):
    """The engines that give eager's answer, and what became of the others."""
    wanted, notes = answers(runs["eager"]), {}
    for key, run in runs.items():
        try:
            if not (gap := timing.difference(answers(run), wanted)) <= tolerance:
                notes[key] = f"is wrong by {gap:.1e}"
        except Exception:
            notes[key] = f"failed: {traceback.format_exc(-2)}"
    return {key: run for key, run in runs.items() if key not in notes}, notes


def kernel_times(run):
    """The microseconds of each kernel of a call. Those that overlap each count in full."""
    with profile(activities=[ProfilerActivity.CUDA]) as recorded:
        for _ in range(PROFILED_CALLS):
            run()
    events = [x for x in recorded.events() if x.device_type == torch.autograd.DeviceType.CUDA]
    events = [x for x in events if not x.is_user_annotation and "HtoD" not in x.name]
    return [(x.name, x.device_time) for x in sorted(events, key=lambda x: x.time_range.start)]


@torch.no_grad()
def race(name, options, seconds, lists_kernels):
    """A row of the table, the ratio to the fastest peer, and whether both of ours were right."""
    tf32, place = options["tf32"], "cuda" if torch.cuda.is_available() else "cpu"
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = tf32
    runs, notes = those_that_agree(engines(name, options, place), 2e-2 if tf32 else 1e-4)
    lines = [f"{name}: {key} {note}" for key, note in notes.items()]
    if "anyge" not in runs:
        return "\n".join(lines), None, False
    times = timing.time_in_turns(runs, seconds, str)
    ratio = min(times[peer] for peer in PEERS if peer in times) / times["anyge"]
    cells = [
        *(f"{times[key] * 1e6:.0f}" if key in times else "" for key in ENGINES),
        f"{ratio:.3g}",
    ]
    for key in PROFILED:
        kernels = kernel_times(runs[key]) if key in runs and place == "cuda" else []
        cells.append(f"{sum(time for _, time in kernels) / PROFILED_CALLS:.1f}" * bool(kernels))
        if lists_kernels:
            last = kernels[-len(kernels) // PROFILED_CALLS :]
            lines.append(f"    {key}: {', '.join(f'{x[:14]} {time:.1f}' for x, time in last)}")
    card = torch.cuda.get_device_name() if place == "cuda" else "no GPU"
    return (
        "\n".join([f"| {name} | {' | '.join(cells)} | {card} |", *lines]),
        ratio,
        "backend" in runs,
    )
