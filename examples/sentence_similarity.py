"""Rank sentences by how close they are in meaning to a query, with all-MiniLM-L6-v2.

    pip install -e ".[examples]"
    python examples/sentence_similarity.py ["a query" "a sentence" ...]

The model is compiled once, with batch and length symbolic, and then checked against ONNX Runtime
at several sizes.
"""

import sys

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import ge

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
SENTENCES = [
    "How do I make my program run faster?",
    "The cat slept on the warm windowsill all afternoon.",
    "Profiling shows which functions take the most time.",
    "Whisk the eggs before folding in the flour.",
    "An optimising compiler can speed up your code.",
    "She ran the marathon in under four hours.",
]


def embed(model, tokenizer, sentences):
    """The mean of each sentence's token vectors, scaled to length one."""
    encodings = tokenizer.encode_batch(sentences)
    mask = np.array([each.attention_mask for each in encodings])
    tokens = model(
        input_ids=[each.ids for each in encodings],
        attention_mask=mask,
        token_type_ids=[each.type_ids for each in encodings],
    )
    sums = (tokens * mask[..., None]).sum(1)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def check(model, path):
    peer, random = onnxruntime.InferenceSession(path), np.random.default_rng(0)
    for batch, length in [(1, 1), (1, 7), (3, 33), (8, 256)]:
        feeds = {
            "input_ids": random.integers(1000, 20000, (batch, length)),
            "attention_mask": (np.arange(length) <= random.integers(0, length, (batch, 1))) * 1,
            "token_type_ids": random.integers(0, 2, (batch, length)),
        }
        difference = np.abs(model(**feeds) - peer.run(None, feeds)[0]).max()
        print(f"{batch}x{length}: differs from ONNX Runtime by at most {difference:.1e}")
        assert difference <= 1e-4


def main():
    path = hf_hub_download(REPOSITORY, "onnx/model.onnx")
    model = ge.compile(path)
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    tokenizer.enable_padding()
    tokenizer.enable_truncation(256)

    query, *sentences = sys.argv[1:] or SENTENCES
    vectors = embed(model, tokenizer, [query, *sentences])
    print(query)
    for score, sentence in sorted(zip(vectors[1:] @ vectors[0], sentences, strict=True))[::-1]:
        print(f"{score:7.3f}  {sentence}")
    print()
    check(model, path)


if __name__ == "__main__":
    main()
