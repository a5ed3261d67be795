"""What a reader of the manual has in their folder, and running a page's blocks there."""

import os
import shutil
import subprocess
import sys

import manual
import onnx
from google.protobuf import text_format
from support import onnx_model, random

from ge.frontends.tensorflow.schema import GraphDef

NET = """net (float[batch, 3, 224, 224] pixels) => (float[batch, 1000] logits) {
    pooled = GlobalAveragePool(pixels)
    features = Flatten(pooled)
    logits = MatMul(features, weights)
}"""
# Tests download no model, so this stands in the hub's cache for one with the same ports.
MINILM = """minilm (
    int64[batch_size, sequence_length] input_ids,
    int64[batch_size, sequence_length] attention_mask,
    int64[batch_size, sequence_length] token_type_ids
) => (float[] last_hidden_state) {
    last_hidden_state = Gather(weights, token_type_ids)
}"""
SPEECH = """
node { name: "sound" op: "Placeholder" attr { key: "dtype" value { type: DT_STRING } } }
node { name: "decoded" op: "DecodeWav" input: "sound" }
node { name: "Mfcc" op: "Mfcc" input: "decoded:0" input: "decoded:1" }
node { name: "labels_softmax" op: "Softmax" input: "Mfcc"
       attr { key: "T" value { type: DT_FLOAT } } }
"""


def write_the_readers_models(folder):
    repository, commit = folder / "hub/models--Xenova--all-MiniLM-L6-v2", "0" * 40
    (repository / "refs").mkdir(parents=True)
    (repository / "refs/main").write_text(commit)
    for text, weights, path in (
        (NET, random(3, 1000), folder / "net.onnx"),
        (MINILM, random(2, 384), repository / f"snapshots/{commit}/onnx/model.onnx"),
    ):
        model = onnx_model(text)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "weights"))
        path.parent.mkdir(parents=True, exist_ok=True)
        onnx.save(model, path)
    (folder / "speech.pb").write_bytes(text_format.Parse(SPEECH, GraphDef()).SerializeToString())


def run_as_a_reader(page, folder):
    write_the_readers_models(folder)
    shutil.copytree(manual.ROOT / "examples", folder / "examples")
    # If `make` ever wanted to install the copy, that must not replace the real package.
    variables = os.environ | {"PIP_DRY_RUN": "1", "PIP_NO_INDEX": "1"}
    variables |= {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(folder / "hub")}
    variables["GE_CACHE_DIR"] = str(folder.parent / "cache")  # pages share what `ge toolkit` builds
    command = [sys.executable, manual.__file__, page]
    done = subprocess.run(
        command, cwd=folder, env=variables, capture_output=True, encoding="utf-8", timeout=600
    )
    assert done.returncode == 0, done.stderr
