"""`LanguageModel`: a tokenizer and a compiled decoder, which stream text."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from ge.error import InputError
from ge.text._decoders import Decoder
from ge.text._folders import find_files
from ge.text._sampling import Sampling
from ge.text._vocabulary import Vocabulary

Prompt: TypeAlias = str | Sequence[Mapping[str, str]]

_LONGEST_PIECE = 512  # of a prompt, which bounds the memory of one run


class LanguageModel:
    """A causal language model: a hub name, a folder, or an ONNX or .om file within either.

    Any number of threads may generate from it at once.
    """

    def __init__(
        self,
        source: str | os.PathLike[str],
        threads: int | None = None,
        precision: str | None = None,
    ) -> None:
        files = find_files(source)
        self._vocabulary = Vocabulary(files.folder)
        self.context_length = self._vocabulary.context_length
        self._decoder = Decoder(files, threads, precision)
        self.model = self._decoder.model

    def generate(
        self,
        prompt: Prompt,
        max_tokens: int = 256,
        *,
        temperature: float = 0,
        top_k: int = 50,
        top_p: float = 1,
        seed: int | None = None,
        chat: bool = True,
    ) -> Generation:
        """The answer to a message, or to a list of them with a "role" and a "content" each.

        A model that has no chat template continues the text, as any does with `chat=False`.
        A `temperature` of 0 takes the likeliest token. Any other draws from the `top_k` likeliest,
        or from as few of them as have a chance of `top_p` together.
        """
        if max_tokens < 0:
            raise InputError(f"max_tokens must be 0 or more, not {max_tokens}")
        if seed is not None and seed < 0:
            raise InputError(f"the seed must be 0 or more, not {seed}")
        tokens = self._encoded(prompt, chat)
        if not tokens:
            raise InputError("the prompt is empty")
        if (room := self.context_length - len(tokens)) < 0:
            limit = f"the model takes at most {self.context_length}"
            raise InputError(f"the prompt has {len(tokens)} tokens, but {limit}")
        sampling, random = Sampling(temperature, top_k, top_p), np.random.default_rng(seed)
        return Generation(self, tokens, min(max_tokens, room + 1), sampling, random)

    def _encoded(self, prompt: Prompt, chat: bool) -> list[int]:
        if not isinstance(prompt, str):
            return self._vocabulary.of_messages(messages) if (messages := [*prompt]) else []
        if chat and self._vocabulary.template:
            return self._vocabulary.of_messages([{"role": "user", "content": prompt}])
        return self._vocabulary.of_text(prompt)


class Generation(Iterator[str]):
    """The pieces of one text, each computed when it is asked for."""

    def __init__(
        self,
        model: LanguageModel,
        prompt: list[int],
        most: int,
        sampling: Sampling,
        random: np.random.Generator,
    ) -> None:
        self.prompt_tokens, self.tokens = prompt, list[int]()
        self.has_ended = False  # whether the model chose to stop, rather than met a limit
        self._reading_seconds, self._writing_seconds, self._steps = 0.0, 0.0, 0
        self._pieces = model._vocabulary.pieces(prompt, self._chosen(model, most, sampling, random))

    def __next__(self) -> str:
        return next(self._pieces)

    @property
    def prompt_tokens_per_second(self) -> float:
        return len(self.prompt_tokens) / self._reading_seconds if self._reading_seconds else 0

    @property
    def tokens_per_second(self) -> float:
        """Of those after the first."""
        return self._steps / self._writing_seconds if self._steps else 0

    def _chosen(
        self, model: LanguageModel, most: int, sampling: Sampling, random: np.random.Generator
    ) -> Iterator[int]:
        decoder, unread, length = model._decoder, self.prompt_tokens, 0
        state = decoder.new_state()
        while len(self.tokens) < most:
            began = time.perf_counter()
            first = _LONGEST_PIECE
            if length <= (short := model._vocabulary.short_length) < length + len(unread):
                # The keys of a short text are of no use, so the first piece must be a long one.
                state, unread, length = decoder.new_state(), self.prompt_tokens + self.tokens, 0
                first = short + 1
            cuts = [0, *range(first, len(unread), _LONGEST_PIECE), len(unread)]
            for start, end in pairwise(cuts):
                scores = decoder.scores(state, unread[start:end], length + start)
            self._reading_seconds = self._reading_seconds or time.perf_counter() - began
            length, unread = length + len(unread), [sampling.choose(scores, random)]
            if self.tokens:
                self._writing_seconds += time.perf_counter() - began
                self._steps += 1
            if unread[0] in model._vocabulary.end_tokens:
                self.has_ended = True
                return
            self.tokens += unread
            yield unread[0]


def generate(
    source: str | os.PathLike[str],
    prompt: Prompt,
    max_tokens: int = 256,
    *,
    threads: int | None = None,
    precision: str | None = None,
    **sampling: Any,
) -> Generation:
    """`LanguageModel(source).generate(prompt)`, for a single text."""
    return LanguageModel(source, threads, precision).generate(prompt, max_tokens, **sampling)
