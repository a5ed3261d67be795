"""A model's tokenizer, chat template and settings, from the files that transformers saves."""

from __future__ import annotations

import json
import re
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

from ge._base.json_text import parse_json
from ge.error import FileError, InputError, UnsupportedError

try:
    from jinja2.sandbox import ImmutableSandboxedEnvironment
    from tokenizers import Tokenizer
    from tokenizers.decoders import DecodeStream
except ImportError:
    raise UnsupportedError('ge.text needs an extra: pip install "anyge[text]"') from None

_CONTEXT_KEYS = ("max_position_embeddings", "n_positions", "context_length")
_SHORT_KEY = "original_max_position_embeddings"
# These tags only mark the assistant's words for training.
_TRAINING_TAG = re.compile(r"(\{%-?\s*)(end)?generation(\s*-?%\})")


class Vocabulary:
    def __init__(self, folder: Path) -> None:
        try:
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        except Exception as problem:  # the library raises nothing more specific
            raise FileError(f"cannot read {folder / 'tokenizer.json'}: {problem}") from None
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        own = _table(folder / "special_tokens_map.json") | _table(folder / "tokenizer_config.json")
        named = {key: x.get("content") if isinstance(x, dict) else x for key, x in own.items()}
        self._special = {k: x for k, x in named.items() if k.endswith("_token") and type(x) is str}
        self.template = _template(folder / "chat_template.jinja", own.get("chat_template"))
        tables = [_table(folder / name) for name in ("generation_config.json", "config.json")]
        tables.append(_table(folder / "genai_config.json").get("model", {}))
        ends = [each.get("eos_token_id") for each in tables]
        ends.append(self._tokenizer.token_to_id(self._special.get("eos_token", "")))
        self.end_tokens = {x for end in ends for x in (end if isinstance(end, list) else [end])}
        lengths = (each.get(key) for each in tables for key in _CONTEXT_KEYS)
        self.context_length: int = next(filter(None, lengths), sys.maxsize)
        self.short_length = _short_length(tables[1])

    def of_text(self, text: str, with_special_tokens: bool = True) -> list[int]:
        try:
            text.encode()
        except UnicodeEncodeError as problem:
            raise InputError(f"the prompt is not valid text: {problem}") from None
        return list(self._tokenizer.encode(text, add_special_tokens=with_special_tokens).ids)

    def of_messages(self, messages: Sequence[Mapping[str, str]]) -> list[int]:
        """The template comes with the model, so it runs in a sandbox."""
        if not self.template:
            raise InputError("the model has no chat template, so it cannot take messages")
        if not all(isinstance(x, Mapping) and {"role", "content"} <= x.keys() for x in messages):
            raise InputError('each message must be a dict with a "role" and a "content"')
        jinja = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        jinja.filters["tojson"] = lambda x, **how: json.dumps(x, **{"ensure_ascii": False, **how})
        given = {"raise_exception": _refuse, "strftime_now": time.strftime, **self._special}
        try:
            text = jinja.from_string(_TRAINING_TAG.sub(_as_condition, self.template)).render(
                given, messages=messages, tools=None, documents=None, add_generation_prompt=True
            )
        except Exception as problem:  # a template may raise anything
            raise InputError(f"the chat template fails on these messages: {problem}") from None
        return self.of_text(text, with_special_tokens=False)

    def pieces(self, prompt: list[int], tokens: Iterator[int]) -> Iterator[str]:
        """A token may be part of a character, and its spaces may depend on the token before it."""
        # The stream takes a last U+FFFD for part of a character, and would give the prompt again.
        end = len(prompt)
        while self._tokenizer.decode(prompt[:end]).endswith("\ufffd"):
            end -= 1
        stream = DecodeStream(prompt[:end], skip_special_tokens=True)
        return filter(None, (stream.step(self._tokenizer, token) for token in tokens))


def _short_length(config: Mapping[str, Any]) -> int:
    """In a text that is longer than this, LongRoPE encodes all positions in another way."""
    rope = config.get("rope_parameters") or config.get("rope_scaling")
    if not isinstance(rope, dict) or "long_factor" not in rope:
        return sys.maxsize
    return config.get(_SHORT_KEY) or rope.get(_SHORT_KEY) or sys.maxsize


def _as_condition(tag: re.Match[str]) -> str:
    return f"{tag[1]}{'endif' if tag[2] else 'if true'}{tag[3]}"


def _refuse(message: str) -> NoReturn:
    raise ValueError(message)


def _table(path: Path) -> dict[str, Any]:
    try:
        table = parse_json(path.read_bytes()) if path.exists() else {}
    except (OSError, ValueError) as problem:
        raise FileError(f"cannot read {path}: {problem}") from None
    if not isinstance(table, dict):
        raise FileError(f"{path} must hold a JSON object")
    return table


def _template(path: Path, listed: Any) -> str | None:
    try:
        if path.exists():
            return path.read_text("utf-8-sig")
    except (OSError, ValueError) as problem:
        raise FileError(f"cannot read {path}: {problem}") from None
    if isinstance(listed, list):
        return next((x["template"] for x in listed if x.get("name") == "default"), None)
    return listed if isinstance(listed, str) else None
