"""Generate text with SmolLM2-135M-Instruct, a Llama decoder, and a cache of keys and values.

    pip install -e ".[examples]" torch transformers onnxscript
    python examples/text_generation.py ["a question"]

The model is exported to ONNX and compiled once, with the batch, the new tokens and the cached
tokens symbolic. The same code reads the prompt and then takes each step. PyTorch checks the result.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

import ge

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
MOST_TOKENS = 40


class Step(torch.nn.Module):
    """The scores of the next token, and the longer cache, as plain tensors."""

    def __init__(self, decoder):
        super().__init__()
        self.decoder = decoder

    def forward(self, tokens, past):
        cache = DynamicCache()
        for layer, (keys, values) in enumerate(zip(past[::2], past[1::2], strict=True)):
            cache.update(keys, values, layer)
        logits = self.decoder(tokens, past_key_values=cache, logits_to_keep=1).logits[:, 0]
        return logits, *(each for layer in cache.layers for each in (layer.keys, layer.values))


def cache_of(config, batch, length):
    shape = batch, config.num_key_value_heads, length, config.head_dim
    return [np.zeros(shape, np.float32) for _ in range(2 * config.num_hidden_layers)]


def export(decoder, path):
    batch, new, cached = (torch.export.Dim(name, max=4096) for name in ("batch", "new", "cached"))
    past = list(map(torch.from_numpy, cache_of(decoder.config, 2, 5)))
    torch.onnx.export(
        Step(decoder).eval(),
        (torch.ones(2, 3, dtype=torch.int64), past),
        path,
        dynamic_shapes=({0: batch, 1: new}, [{0: batch, 2: cached}] * len(past)),
        verbose=False,
    )


def generate(model, config, prompt):
    """Greedy decoding. Yields each token with the scores that chose it."""
    tokens, cache = prompt, cache_of(config, 1, 0)
    for _ in range(MOST_TOKENS):
        logits, *cache = model(tokens, *cache)
        tokens = logits.argmax(1, keepdims=True)
        yield int(tokens[0, 0]), logits[0]
        if tokens[0, 0] == config.eos_token_id:
            return


def main():
    tokenizer = AutoTokenizer.from_pretrained(REPOSITORY)
    decoder = AutoModelForCausalLM.from_pretrained(REPOSITORY, dtype=torch.float32)
    with tempfile.TemporaryDirectory() as folder:
        export(decoder, path := Path(folder) / "decoder.onnx")
        model = ge.compile(path)

    chat = [{"role": "user", "content": " ".join(sys.argv[1:]) or "What does a compiler do?"}]
    text = tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
    prompt, began = np.array([tokenizer.encode(text)]), time.perf_counter()
    answer, scores = zip(*generate(model, decoder.config, prompt), strict=True)
    print(tokenizer.decode(answer, skip_special_tokens=True))
    print(f"\n{len(answer) / (time.perf_counter() - began):.1f} tokens a second")

    with torch.no_grad():
        whole = decoder(torch.tensor([[*prompt[0], *answer[:-1]]])).logits[0, -len(answer) :]
    difference = np.abs(np.array(scores) - whole.numpy()).max() / float(whole.abs().max())
    print(f"the scores differ from PyTorch's, which uses no cache, by at most {difference:.1e}")
    assert difference <= 1e-4


if __name__ == "__main__":
    main()
