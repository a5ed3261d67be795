"""Export a translator and a speech recogniser with symbolic sizes, and check them against PyTorch.

    pip install -e ".[examples]" torch transformers onnxscript
    python examples/exported_models.py

Each is compiled once, and then runs at several batch sizes and lengths.
"""

import tempfile
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForCTC, AutoModelForSeq2SeqLM

import ge

# The exporter fails on PyTorch's fused attention when sizes are symbolic.
PLAIN = {"attn_implementation": "eager"}


class Logits(torch.nn.Module):
    def __init__(self, inner, *names, **options):
        super().__init__()
        self.inner, self.names, self.options = inner, names, options

    def forward(self, inputs):
        return self.inner(**dict(zip(self.names, inputs, strict=True)), **self.options).logits


def translator():
    inner = AutoModelForSeq2SeqLM.from_pretrained("google-t5/t5-small", **PLAIN)
    sizes = [(2, 9, 5), (1, 1, 1), (3, 33, 17), (1, 200, 2)]
    calls = [[torch.randint(30000, (batch, n)) for n in lengths] for batch, *lengths in sizes]
    return Logits(inner, "input_ids", "decoder_input_ids", use_cache=False), calls


def recogniser():
    inner = AutoModelForCTC.from_pretrained("facebook/wav2vec2-base-960h", **PLAIN)
    sizes = [(2, 8000), (1, 400), (3, 5001), (1, 32000)]
    return Logits(inner, "input_values"), [[torch.randn(size)] for size in sizes]


def check(name, module, calls):
    free = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    with tempfile.TemporaryDirectory() as folder:
        path, shapes = Path(folder) / "model.onnx", [[free] * len(calls[0])]
        torch.onnx.export(module.eval(), (calls[0],), path, dynamic_shapes=shapes, verbose=False)
        model = ge.compile(path)
    print(name, *model.inputs, sep="\n  ")
    for inputs in calls:
        with torch.no_grad():
            want = module(inputs).numpy()
        difference = np.abs(model(*inputs) - want).max() / np.abs(want).max()
        print(f"  {[list(x.shape) for x in inputs]}: differs by at most {difference:.1e}")
        assert difference <= 1e-4


if __name__ == "__main__":
    torch.manual_seed(0)
    check("T5", *translator())
    check("wav2vec 2.0", *recogniser())
