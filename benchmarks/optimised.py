"""Time transformers after onnxruntime's optimiser against their plain files, both on anyge.

    python benchmarks/optimised.py [NAME ...] [--threads N] [--kernels]

The optimiser replaces whole layers with operators of the domain com.microsoft. Those should cost
no more than what they replace. Each optimised file's answer is checked against onnxruntime's.
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from published import PUBLISHED
from run import CACHE, export_published

import ge
from ge._tools.cli import peers, timing

FILES = "plain", "optimised"


def export(module, inputs, open_axes, folder):
    """With the older exporter, since the optimiser looks for the patterns that it writes."""
    import torch

    names, path = list(inputs), str(folder / "model.onnx")
    arguments = tuple(map(torch.from_numpy, inputs.values()))
    settings = {"input_names": names, "dynamic_axes": open_axes, "opset_version": 17}
    torch.onnx.export(module.eval(), arguments, path, dynamo=False, **settings)
    np.savez(folder / "inputs.npz", **inputs)


def distilgpt2(folder):
    from modules import Wrapped, pretrained

    def logits(m, tokens, mask):
        return m(tokens, attention_mask=mask, use_cache=False).logits

    tokens = np.random.default_rng(0).integers(1000, 20000, (1, 64))
    inputs = {"tokens": tokens, "mask": np.ones_like(tokens)}
    module = Wrapped(logits, pretrained("AutoModelForCausalLM", "distilbert/distilgpt2"))
    export(module, inputs, {name: {0: "batch", 1: "length"} for name in inputs}, folder)


def whisper():
    from modules import pretrained

    return pretrained("WhisperForConditionalGeneration", "openai/whisper-tiny")


def whisper_encoder(folder):
    from modules import Wrapped

    module = Wrapped(lambda m, features: m(features).last_hidden_state, whisper().model.encoder)
    inputs = {"features": np.random.default_rng(0).standard_normal((1, 80, 3000), np.float32) / 2}
    export(module, inputs, {"features": {0: "batch"}}, folder)


def whisper_decoder(folder):
    from modules import Wrapped

    def logits(m, tokens, mask, audio):
        given = {"decoder_input_ids": tokens, "decoder_attention_mask": mask}
        return m(**given, encoder_outputs=(audio,), use_cache=False).logits

    random = np.random.default_rng(0)
    inputs = {"tokens": random.integers(1000, 20000, (1, 32)), "mask": np.ones((1, 32), np.int64)}
    inputs["audio"] = random.standard_normal((1, 1500, 384), np.float32)
    open_axes = {name: {0: "batch", 1: "length"} for name in inputs} | {"audio": {0: "batch"}}
    export(Wrapped(logits, whisper()), inputs, open_axes, folder)


class Transformer(NamedTuple):
    """How to write its plain file and its inputs, and what the optimiser must be told."""

    export: Callable[[Path], None]
    family: str
    heads: int
    width: int


TRANSFORMERS = {
    "minilm": Transformer(partial(export_published, *PUBLISHED["minilm_8x48"]), "bert", 12, 384),
    "distilgpt2": Transformer(distilgpt2, "gpt2", 12, 768),
    "whisper_encoder": Transformer(whisper_encoder, "bart", 6, 384),
    "whisper_decoder": Transformer(whisper_decoder, "bart", 6, 384),
}


def folder_of(name):
    if not (folder := CACHE / f"optimised_{name}").exists():
        from onnxruntime.transformers.optimizer import optimize_model

        CACHE.mkdir(parents=True, exist_ok=True)
        write, *settings = TRANSFORMERS[name]
        write(unfinished := Path(tempfile.mkdtemp(dir=CACHE)))
        plain = (unfinished / "model.onnx").rename(unfinished / "plain.onnx")
        optimize_model(str(plain), *settings).save_model_to_file(str(unfinished / "optimised.onnx"))
        unfinished.rename(folder)
    return folder


def compare(name, arguments):
    """Prints a row. Gives whether the answer is right, and the notes for below the table."""
    folder = folder_of(name)
    feeds, path = dict(np.load(folder / "inputs.npz")), folder / "optimised.onnx"
    models = {key: ge.compile(folder / f"{key}.onnx", threads=arguments.threads) for key in FILES}
    answer = models["optimised"].run(feeds)
    difference = timing.difference(answer, peers.PEERS["onnxruntime"](path, feeds, 1)(feeds))
    runs = {key: partial(model.run, feeds) for key, model in models.items()}
    plain, optimised = timing.time_in_turns(runs, arguments.seconds, str).values()
    kernels = {key: model.profile(feeds, None, 0.2).kernels for key, model in models.items()}
    counts = " | ".join(str(len(each)) for each in kernels.values())
    times = f"{plain * 1e3:.4g} | {optimised * 1e3:.4g} | {optimised / plain:.2f}"
    print(f"| {name} | {times} | {counts} | {difference:.0e} |", flush=True)
    fused = Counter(x.op_type for x in onnx.load(path).graph.node if x.domain == "com.microsoft")
    notes = [f"{name} holds {', '.join(f'{n} {kind}' for kind, n in fused.items())}."]
    for key, each in kernels.items() if arguments.kernels else ():
        notes += [f"  {key:9} {x.milliseconds:8.3f} ms  {x.name}  {x.layer}" for x in each]
    return difference <= timing.tolerance(answer), notes


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("only", nargs="*", help=f"some of {', '.join(TRANSFORMERS)}")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--seconds", type=float, default=3, help="for each file")
    parser.add_argument("--kernels", action="store_true", help="list each file's kernels too")
    arguments = parser.parse_args()
    if unknown := set(arguments.only) - set(TRANSFORMERS):
        parser.error(f"no model is called {min(unknown)}")
    print("| ms | plain | optimised | ratio | plain kernels | optimised kernels | difference |")
    print("|---" + "|--:" * 6 + "|")
    results = {name: compare(name, arguments) for name in arguments.only or TRANSFORMERS}
    print("", *(note for _, notes in results.values() for note in notes), sep="\n")
    if wrong := [name for name, (is_right, _) in results.items() if not is_right]:
        raise SystemExit(f"These differ from onnxruntime: {', '.join(wrong)}")


if __name__ == "__main__":
    main()
