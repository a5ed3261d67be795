"""`ge.text` on a tiny random Llama, against transformers."""

import json
import shutil
import sys
from collections import Counter

import numpy as np
import pytest
import tokenizers
import torch
import transformers

import ge
from ge._tools.cli import main
from ge.error import FileError, InputError
from ge.text import LanguageModel
from ge.text._sampling import Sampling

TEMPLATE = """{{ bos_token }}
{% for message in messages %}
  {% if message.role == "tool" %}{{ raise_exception("no tools here") }}{% endif %}
  {%- generation %}{{ message.role }}: {{ message.content | tojson }}{% endgeneration %}
{% endfor %}
{% if add_generation_prompt %}assistant:{% endif %}"""
CONTEXT = 700


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    words = {word: number for number, word in enumerate(["<s>", "</s>", *alphabet])}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(words, []))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token="<s>", eos_token="</s>", chat_template=TEMPLATE
    ).save_pretrained(folder := tmp_path_factory.mktemp("llama"))
    sizes = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    config = transformers.LlamaConfig(
        vocab_size=len(words),
        **sizes,
        **heads,
        max_position_embeddings=CONTEXT,
        initializer_range=0.2,
        bos_token_id=0,
        eos_token_id=1,
    )
    torch.manual_seed(0)
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return LanguageModel(folder)


@pytest.mark.parametrize("question", ["Grüße, 世界?", "long " * 110])
def test_greedy_tokens_and_text_are_those_of_transformers(folder, model, question):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    prompt = tokenizer.apply_chat_template(
        [{"role": "user", "content": question}], add_generation_prompt=True, return_tensors="pt"
    )
    decoder = transformers.AutoModelForCausalLM.from_pretrained(folder)
    whole = decoder.generate(**prompt, max_new_tokens=40, do_sample=False)[0].tolist()
    text = "".join(answer := model.generate(question, 40))
    assert answer.prompt_tokens + answer.tokens == whole[: len(whole) - answer.has_ended]
    assert text.rstrip("\ufffd") == tokenizer.decode(answer.tokens, True).rstrip("\ufffd")
    assert answer.tokens_per_second > 0 < answer.prompt_tokens_per_second


def test_the_cache_grows_in_place(model):
    assert len(model.model._native.compiled.binary.growths) == 4


def test_an_offline_model_needs_no_weights_beside_it(folder, model, tmp_path, monkeypatch, capsys):
    shutil.copytree(folder, own := tmp_path / "own", ignore=shutil.ignore_patterns("*.safetensors"))
    with pytest.raises(FileError, match=r"has no model\.om"):
        LanguageModel(own)
    model.model.save(own / "model.om")
    want = "".join(model.generate("Hello", 20, temperature=0.7, seed=3))
    assert "".join(ge.generate(own, "Hello", 20, temperature=0.7, seed=3)) == want
    words = "generate", str(own), "Hello", "--max-tokens=20", "--temperature=0.7", "--seed=3"
    monkeypatch.setattr(sys, "argv", ["ge", *words])
    with pytest.raises(SystemExit):
        main.main()
    printed = capsys.readouterr()
    assert printed.out == want + "\n" and "a second" in printed.err
    list(answer := model.generate("Hello", 1, chat=False))
    (own / "generation_config.json").write_text(json.dumps({"eos_token_id": [1, *answer.tokens]}))
    assert list(ended := ge.generate(own, "Hello", chat=False)) == [] and ended.has_ended


def test_a_prompt_that_ends_in_a_replacement_character_is_not_given_again(model):
    prompt, tokens = map(model._vocabulary.of_text, ("caf\ufffd\ufffd", " au lait"))
    assert "".join(model._vocabulary.pieces(prompt, iter(tokens))) == " au lait"


def test_weights_that_are_missing_are_not_made_up(folder, tmp_path):
    shutil.copytree(folder, own := tmp_path / "own")
    transformers.AutoModel.from_pretrained(folder).save_pretrained(own)
    with pytest.raises(FileError, match=r"lacks 1 weights .* lm_head\.weight"):
        LanguageModel(own)


def test_a_text_that_outgrows_the_short_form_of_longrope(folder, tmp_path):
    rope = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [4.0] * 4}
    sizes = {"vocab_size": 258, "hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1}
    config = transformers.Phi3Config(
        **sizes,
        num_attention_heads=4,
        original_max_position_embeddings=600,
        rope_scaling=rope,
        initializer_range=0.3,
        pad_token_id=0,
    )
    torch.manual_seed(0)
    (decoder := transformers.Phi3ForCausalLM(config)).save_pretrained(tmp_path)
    shutil.copy(folder / "tokenizer.json", tmp_path)
    model = LanguageModel(tmp_path)
    for length in (595, 620):
        list(answer := model.generate((TEMPLATE * 3)[:length], 12))
        whole = answer.prompt_tokens + answer.tokens
        scores = (decoder(torch.tensor([whole[: length + n]])).logits for n in range(12))
        assert answer.tokens == [each[0, -1].argmax() for each in scores]


def test_the_context_ends_a_text(model):
    list(answer := model.generate("x" * (CONTEXT - 2), chat=False))
    assert (len(answer.tokens), answer.has_ended) == (3, False)


@pytest.mark.parametrize(
    ("prompt", "settings", "message"),
    [
        ("", {"chat": False}, "the prompt is empty"),
        ("x" * 701, {"chat": False}, "701 tokens, but the model takes at most 700"),
        ("\udc80", {}, "not valid text"),
        ([{"role": "tool", "content": ""}], {}, "no tools here"),
        (["Hello"], {}, "each message must be a dict"),
        ("Hello", {"temperature": float("nan")}, "temperature"),
        ("Hello", {"top_p": 0}, "top_p"),
        ([], {}, "the prompt is empty"),
        ("Hello", {"seed": -1}, "the seed must be 0 or more"),
    ],
    ids=range(9),
)
def test_bad_requests(model, prompt, settings, message):
    with pytest.raises(InputError, match=message):
        model.generate(prompt, **settings)


@pytest.mark.parametrize(
    ("sampling", "chances"),
    [
        (Sampling(1, 0, 1), [0.1, 0.4, 0.2, 0.3, 0]),
        (Sampling(0.5, 2, 1), [0, 16 / 25, 0, 9 / 25, 0]),
        (Sampling(1, 50, 0.75), [0, 4 / 9, 2 / 9, 3 / 9, 0]),
        (Sampling(0, 50, 1), [0, 1, 0, 0, 0]),
    ],
)
def test_tokens_are_drawn_by_their_chances(sampling, chances):
    scores, random = np.float32([*np.log([1, 4, 2, 3]), -np.inf]), np.random.default_rng(0)
    counts = Counter(sampling.choose(scores, random) for _ in range(4000))
    assert [counts[token] / 4000 for token in range(5)] == pytest.approx(chances, rel=0.12)
