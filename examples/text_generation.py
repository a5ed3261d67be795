"""Stream a language model's answer, and check its tokens against those of transformers.

    pip install -e ".[text]" torch transformers
    python examples/text_generation.py ["a question" [FOLDER]]

The model is SmolLM2-135M-Instruct. FOLDER may hold it as a float32 ONNX file instead.
"""

import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from ge.text import LanguageModel

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
TOKENS = 64


def main(question="What does a compiler do?", source=REPOSITORY):
    answer = LanguageModel(source).generate(question, TOKENS)
    for piece in answer:
        print(piece, end="", flush=True)
    print(f"\n\n{answer.tokens_per_second:.1f} tokens a second")

    prompt = AutoTokenizer.from_pretrained(REPOSITORY).apply_chat_template(
        [{"role": "user", "content": question}], add_generation_prompt=True, return_tensors="pt"
    )
    decoder = AutoModelForCausalLM.from_pretrained(REPOSITORY, dtype=torch.float32)
    whole = decoder.generate(**prompt, max_new_tokens=TOKENS, do_sample=False)[0].tolist()
    assert answer.prompt_tokens + answer.tokens == whole[: len(whole) - answer.has_ended]
    print(f"all {len(answer.tokens)} tokens are those of transformers")


if __name__ == "__main__":
    main(*sys.argv[1:])
