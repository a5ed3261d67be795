"""One step of a transformers model, exported with its cache of keys and values as tensors."""

from __future__ import annotations

import inspect
from pathlib import Path
from typing import Any

import torch
import transformers
from torch.export import Dim, ExportedProgram

from ge.error import FileError, UnsupportedError

_ATTENTION = "anyge"


def _attend(
    module: Any, query: Any, key: Any, value: Any, mask: Any, **settings: Any
) -> tuple[Any, None]:
    """As the library's own, which would repeat each key head for its group of queries."""
    for name in ("softcap", "s_aux"):
        if settings.get(name) is not None:
            raise UnsupportedError(f"attention with {name} is not supported")
    result = torch.nn.functional.scaled_dot_product_attention(
        query, key, value, mask, scale=settings.get("scaling"), enable_gqa=True
    )
    return result.transpose(1, 2).contiguous(), None


def _mask(*arguments: Any, **settings: Any) -> Any:
    always = settings | {"allow_is_causal_skip": False}
    return transformers.masking_utils.sdpa_mask(*arguments, **always)


class _Step(torch.nn.Module):
    def __init__(self, decoder: Any) -> None:
        super().__init__()
        self.decoder = decoder
        has_new_name = "cache" in inspect.signature(decoder.forward).parameters
        self.cache_name = "cache" if has_new_name else "past_key_values"

    def forward(self, input_ids: Any, past: list[Any]) -> tuple[Any, ...]:
        cache: Any = transformers.DynamicCache()
        for layer, pair in enumerate(zip(past[::2], past[1::2], strict=True)):
            cache.update(*pair, layer)
        scores = self.decoder(
            input_ids, use_cache=True, logits_to_keep=1, **{self.cache_name: cache}
        )
        return scores.logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))


def export_step(folder: Path) -> ExportedProgram:
    """Its inputs are the new tokens and the past, and its outputs the scores and the present."""
    transformers.AttentionInterface.register(_ATTENTION, _attend)
    transformers.AttentionMaskInterface.register(_ATTENTION, _mask)
    try:
        decoder, found = transformers.AutoModelForCausalLM.from_pretrained(
            folder,
            dtype=torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
    except Exception as problem:  # the library's errors have no common base
        cause = str(problem).partition("\n")[0]
        raise FileError(f"cannot read {folder} as a causal language model: {cause}") from None
    if missing := sorted(found["missing_keys"]):  # the library has made up random ones
        name = type(decoder).__name__
        raise FileError(f"{folder} lacks {len(missing)} weights of {name}, such as {missing[0]}")
    decoder.set_attn_implementation(_ATTENTION)
    step, tokens = _Step(decoder).eval(), torch.zeros(1, 3, dtype=torch.int64)
    try:
        with torch.no_grad():
            _, *past = step(torch.zeros(1, 5, dtype=torch.int64), [])
            sizes = {1: Dim("new")}, [{2: Dim("past")}] * len(past)
            return torch.export.export(
                step,
                (tokens, [x.contiguous().clone() for x in past]),
                dynamic_shapes=sizes,
                prefer_deferred_runtime_asserts_over_guards=True,
            )
    except Exception as problem:  # the model's own code may raise anything
        name = type(decoder).__name__
        raise UnsupportedError(f"torch.export cannot trace {name}: {problem}") from problem
