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
SPEECH = """
node { name: "sound" op: "Placeholder" attr { key: "dtype" value { type: DT_STRING } } }
node { name: "decoded" op: "DecodeWav" input: "sound" }
node { name: "Mfcc" op: "Mfcc" input: "decoded:0" input: "decoded:1" }
node { name: "labels_softmax" op: "Softmax" input: "Mfcc"
       attr { key: "T" value { type: DT_FLOAT } } }
"""


def write_the_readers_models(folder):
    net = onnx_model(NET)
    net.graph.initializer.append(onnx.numpy_helper.from_array(random(3, 1000), "weights"))
    onnx.save(net, folder / "net.onnx")
    (folder / "speech.pb").write_bytes(text_format.Parse(SPEECH, GraphDef()).SerializeToString())


def run_as_a_reader(page, folder):
    write_the_readers_models(folder)
    shutil.copytree(manual.ROOT / "examples", folder / "examples")
    # If `make` ever wanted to install the copy, that must not replace the real package.
    variables = os.environ | {"PIP_DRY_RUN": "1", "PIP_NO_INDEX": "1"}
    command = [sys.executable, manual.__file__, page]
    done = subprocess.run(
        command, cwd=folder, env=variables, capture_output=True, encoding="utf-8", timeout=600
    )
    assert done.returncode == 0, done.stderr
