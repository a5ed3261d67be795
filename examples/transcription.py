"""Transcribe English speech with Whisper, whose decoder keeps its keys and values in a state.

    pip install -e . scipy torch transformers
    python examples/transcription.py speech.wav

Each 30 seconds are encoded once. Then every run of the decoder takes one token, and appends to the
state in place.
"""

import sys

import numpy as np
import torch
from scipy.io import wavfile
from scipy.signal import resample_poly
from transformers import WhisperForConditionalGeneration, WhisperProcessor

import ge

REPOSITORY = "openai/whisper-tiny"
RATE, SECONDS = 16_000, 30
START = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]


def heads(attention, x):
    return x.unflatten(-1, (attention.num_heads, -1)).transpose(1, 2)


def keys_and_values(attention, x):
    return [heads(attention, projection(x)) for projection in (attention.k_proj, attention.v_proj)]


def attend(attention, x, keys, values, mask=None):
    queries = heads(attention, attention.q_proj(x))
    result = torch.nn.functional.scaled_dot_product_attention(queries, keys, values, mask)
    return attention.out_proj(result.transpose(1, 2).flatten(2))


class Listener(torch.nn.Module):
    """From a spectrogram to what each layer of the decoder attends to."""

    def __init__(self, whisper):
        super().__init__()
        self.encoder, self.layers = whisper.model.encoder, whisper.model.decoder.layers

    def forward(self, features):
        audio = self.encoder(features).last_hidden_state
        return [x for layer in self.layers for x in keys_and_values(layer.encoder_attn, audio)]


class Writer(torch.nn.Module):
    """The likeliest next token, and the longer past."""

    def __init__(self, whisper):
        super().__init__()
        self.decoder, self.head = whisper.model.decoder, whisper.proj_out
        self.register_buffer("bans", torch.zeros(whisper.config.vocab_size))
        self.bans[whisper.generation_config.suppress_tokens] = -torch.inf

    def forward(self, tokens, audio, past):
        every = torch.arange(past[0].shape[2] + tokens.shape[1])
        places = torch.arange(tokens.shape[1]) + past[0].shape[2]
        x = self.decoder.embed_tokens(tokens) + self.decoder.embed_positions.weight[places]
        present = []
        for number, layer in enumerate(self.decoder.layers):
            own, normal = slice(2 * number, 2 * number + 2), layer.self_attn_layer_norm(x)
            pairs = zip(past[own], keys_and_values(layer.self_attn, normal), strict=True)
            present += [torch.cat(pair, 2) for pair in pairs]
            x = x + attend(layer.self_attn, normal, *present[own], every <= places[:, None])
            x = x + attend(layer.encoder_attn, layer.encoder_attn_layer_norm(x), *audio[own])
            x = x + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(x))))
        scores = self.head(self.decoder.layer_norm(x[:, -1])) + self.bans
        return scores.argmax(-1, keepdim=True), *present


def compile_whisper(whisper):
    features = torch.zeros(1, whisper.config.num_mel_bins, 3000)
    listener = ge.compile(Listener(whisper), example_inputs=(features,))
    audio = [torch.from_numpy(x) for x in listener(features)]
    examples = torch.zeros(1, 3, dtype=torch.int64), audio, [x[:, :, :5].clone() for x in audio]
    new, old = torch.export.Dim("new"), torch.export.Dim("old")
    sizes = {1: new}, [None] * len(audio), [{2: old}] * len(audio)
    program = torch.export.export(Writer(whisper), examples, dynamic_shapes=sizes)
    carry = {f"output_{number + 1}": f"past_{number}" for number in range(len(audio))}
    return listener, ge.compile(program, carry=carry)


def read_wave(path):
    """One channel, from -1 to 1, at Whisper's rate."""
    rate, samples = wavfile.read(path)
    if samples.dtype.kind != "f":
        limits = np.iinfo(samples.dtype)
        samples = (samples - float(limits.min)) / (limits.max - limits.min) * 2 - 1
    return resample_poly(samples.reshape(len(samples), -1).mean(1), RATE, rate)


def main(path):
    samples, processor = read_wave(path), WhisperProcessor.from_pretrained(REPOSITORY)
    whisper = WhisperForConditionalGeneration.from_pretrained(REPOSITORY).eval()
    (listener, writer), tokenizer = compile_whisper(whisper), processor.tokenizer
    for start in range(0, len(samples), RATE * SECONDS):
        piece = samples[start : start + RATE * SECONDS]
        audio = listener(processor(piece, sampling_rate=RATE, return_tensors="np").input_features)
        state, tokens, text = writer.new_state(), [tokenizer.convert_tokens_to_ids(START)], []
        while state.length < whisper.config.max_target_positions:
            tokens = writer(tokens, *audio, state=state)
            if tokens.item() == tokenizer.eos_token_id:
                break
            text.append(tokens.item())
        print(tokenizer.decode(text, skip_special_tokens=True).strip())


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
