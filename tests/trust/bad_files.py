"""Feeds mutants to our readers: `python -m trust.bad_files COUNT [--first SEED] [READER ...]`.

Run it with `tests` on PYTHONPATH. A mutant must load, or raise one of our errors, under a cap on
memory and time. Most stop once they are lowered; one in twenty is compiled and run.
"""

import argparse
import faulthandler
import json
import math
import os
import random
import re
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

import numpy as np
import onnx
from google.protobuf import text_format
from support import graph_in, graph_of
from trust import originals
from trust.mutations import integer, of_bytes, of_json, of_message, of_text

import ge
from ge._base import symbolic
from ge._build import lowering
from ge._compat.building import Settings, build_offline
from ge._runtime.om import container
from ge._runtime.om.container import ModelType, Part
from ge._runtime.om.offline import Bundle, read_offline
from ge._tools.cli.inspection import describe_file
from ge._tools.cli.shapes import parse_fixed_shapes, parse_shapes
from ge._tools.cli.text import file_text
from ge._tools.esgen.history import Registry
from ge._tools.esgen.package import package_files
from ge._tools.esgen.sources import collect
from ge.error import GeError
from ge.es.all import AscGraph
from ge.frontends.onnx.converters import CONVERTERS as ONNX_OPERATORS
from ge.frontends.tensorflow.converters import CONVERTERS as TENSORFLOW_OPERATORS
from ge.frontends.tensorflow.schema import GraphDef
from ge.generator import GeGenerator, read_single_operators
from ge.graph.files.air import errors_of
from ge.graph.files.schema import ModelDef
from ge.ops import DEFINITIONS

MOST_BYTES, MOST_SECONDS = 2**30, 10  # the memory is beyond what the imports have taken
_COMPILED_ONE_IN, _MOST_WORK = 20, 10**6
_PLACE = re.compile(
    r'"|\.(om|air|txt|onnx|pb|pbtxt|h|json)\b|^E\d+:'
)  # a name, a file or an option


class Lowered(BaseException):
    """The rest would cost too much."""


class Hang(BaseException):
    pass


class Trial:
    def __init__(self, reader, seed, folder):
        self.draw, self.folder = random.Random(f"{reader} {seed}"), folder
        self.compiles, self.has_run = seed % _COMPILED_ONE_IN == 0, False

    def write(self, name, content):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def write_message(self, name, kind, data, words, text_name=None):
        choice = self.draw.random()
        if choice < 0.25:
            return self.write(name, of_bytes(data, self.draw))
        if choice < 0.33 and text_name:
            text = text_format.MessageToString(kind.FromString(data))
            return self.write(text_name, of_text(text, self.draw))
        message = of_message(kind.FromString(data), self.draw, sorted(words))
        return self.write(name, message.SerializeToString(deterministic=True))

    def json(self, document):
        choice, text = self.draw.random(), json.dumps(document)
        if choice < 0.2:
            return of_bytes(text.encode(), self.draw) if choice < 0.1 else of_text(text, self.draw)
        return json.dumps(of_json(document, self.draw))

    def inspect(self, path):
        with suppress(GeError):
            file_text(describe_file(path))

    def compile(self, source):
        self.run(ge.compile(source, threads=1))

    def run(self, model):
        """On ones. A model that was not lowered yet is now."""
        known = ((2,) if each.shape is None else each.shape for each in model.inputs)
        shapes = [[2 if isinstance(size, str) else size for size in shape] for shape in known]
        if any(len(shape) > 32 or np.prod(np.add(shape, 1.0)) > _MOST_WORK for shape in shapes):
            return
        model.run([np.ones(shape, x.dtype) for shape, x in zip(shapes, model.inputs, strict=True)])
        self.has_run = True

    @contextmanager
    def stopping(self):
        """A loop may be endless, and a tensor huge, without being wrong."""
        plan_from_roots = lowering.plan_from_roots

        def planned(program):
            plan = plan_from_roots(program)
            work = sum(symbolic.estimate(stage.volume) for stage in plan.stages)
            if not self.compiles or work > _MOST_WORK or program.measured:
                raise Lowered
            return plan

        with mock.patch.object(lowering, "plan_from_roots", planned), suppress(Lowered):
            yield


def om(trial):
    """Any damage is refused before the code is mapped."""
    whole = trial.draw.choice(originals.offline_models())
    if (data := of_bytes(whole, trial.draw)) == whole:
        data = whole[:-1]
    trial.inspect(path := trial.write("m.om", data))
    with mock.patch("ge._runtime.executable.LoadedImage", side_effect=AssertionError("was mapped")):
        (ge.load if trial.draw.random() < 0.5 else ge.load_bundle)(path)
    raise AssertionError("a damaged file was loaded")


def resealed_om(trial):
    """With its checksums made right again. Its graph is compiled, and its own code never run."""
    found = container.read_container(trial.draw.choice(originals.offline_models()))
    parts = {Part(kind): [bytes(data)] for kind, data in found.models[0]}
    if (listing := Part.MANIFEST if Part.MANIFEST in parts else Part.BUNDLE) is Part.MANIFEST and (
        trial.draw.random() < 0.2
    ):
        message = of_message(ModelDef.FromString(parts[Part.GRAPH][0]), trial.draw)
        parts[Part.GRAPH] = [message.SerializeToString()]
    else:
        text = trial.json(json.loads(parts[listing][0]))
        parts[listing] = [text if isinstance(text, bytes) else text.encode()]
    pieces = container.container_pieces("m", ModelType(found.model_type), "x86-64", parts)
    trial.inspect(path := trial.write("m.om", b"".join(pieces)))
    content = read_offline(path)
    for model in content.models if isinstance(content, Bundle) else [content]:
        with errors_of(path):
            graph = graph_in(model)
        trial.compile(graph)


def air(trial):
    data = trial.draw.choice(originals.graph_files())
    trial.inspect(path := trial.write_message("m.air", ModelDef, data, DEFINITIONS, "m.txt"))
    (graph := ge.graph.Graph()).load_from_air(path)
    graph.dump_to_stream(trial.draw.choice(list(ge.graph.DumpFormat)))
    trial.compile(path)


def onnx_form(trial):
    """It is for viewers, so even a whole one is refused."""
    text = of_text(originals.onnx_form(), trial.draw)
    trial.inspect(path := trial.write("ge_onnx.pbtxt", text))
    trial.compile(path)


def ascir(trial):
    document, operands, count = trial.draw.choice(originals.kernels())
    text = trial.json(document)
    text = text.decode(errors="replace") if isinstance(text, bytes) else text
    trial.compile(graph_of(lambda *x: AscGraph(x, count, ascgraph=text), *operands))


def _onnx(trial, path):
    trial.inspect(path)
    trial.compile(path)


def onnx_models(trial):
    trial.write(*originals.EXTERNAL_DATA)
    data = trial.draw.choice(originals.onnx_models())
    _onnx(trial, trial.write_message("m.onnx", onnx.ModelProto, data, ONNX_OPERATORS))


def onnx_standard(trial):
    """Most damage is to the node and its operands, which is what each operator has to check."""
    draw = trial.draw
    data = draw.choice(draw.choice(originals.standard_cases()))
    if draw.random() < 0.2:
        return _onnx(trial, trial.write_message("m.onnx", onnx.ModelProto, data, ONNX_OPERATORS))
    graph = (model := onnx.ModelProto.FromString(data)).graph
    for _ in range(draw.choice([1, 1, 2])):
        choice, node = draw.random(), graph.node[0]
        if choice < 0.5 and (attribute := originals.drawn_attribute(node, draw)):
            same = [each for each in node.attribute if each.name == attribute.name]
            (same[0] if same else node.attribute.add()).CopyFrom(attribute)
        elif choice < 0.7 and graph.initializer:
            tensor = draw.choice(graph.initializer)
            values = [integer(draw) for _ in range(draw.choice([math.prod(tensor.dims)] * 3 + [2]))]
            array = np.array(values).astype(onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type))
            shape = tensor.dims if array.size == math.prod(tensor.dims) else [-1]
            tensor.CopyFrom(onnx.numpy_helper.from_array(array.reshape(shape), tensor.name))
        elif choice < 0.9 and graph.input:
            of_message(draw.choice(graph.input).type.tensor_type, draw)
        else:
            of_message(node, draw)
    return _onnx(trial, trial.write("m.onnx", model.SerializeToString()))


def air_standard(trial):
    """The standard's cases reach most of our operators, and here meet no importer's checks."""
    model = onnx.ModelProto.FromString(
        trial.draw.choice(trial.draw.choice(originals.standard_cases()))
    )
    data = originals.air_of(ge.frontends.read_graph(model))
    trial.compile(trial.write_message("m.air", ModelDef, data, DEFINITIONS))


def tensorflow(trial):
    data = trial.draw.choice(originals.frozen_graphs())
    path = trial.write_message("m.pb", GraphDef, data, TENSORFLOW_OPERATORS, "m.pbtxt")
    trial.inspect(path)
    trial.compile(path)


def headers(trial):
    text, draw = trial.draw.choice(originals.headers()), trial.draw
    lines = [f"\n{line}\n" for line in text.splitlines() if line.startswith("#")]
    content = of_bytes(text.encode(), draw) if draw.random() < 0.2 else of_text(text, draw, lines)
    package_files(collect([trial.write("ops.h", content)]), "ops", "", {})


def registries(trial):
    files = originals.registry()
    damaged = trial.draw.choice([*files, *[max(files, key=lambda x: len(str(files[x])))] * 4])
    for name, document in files.items():
        trial.write(name, trial.json(document) if name == damaged else json.dumps(document))
    registry = Registry(trial.folder)
    earlier = [x for release in registry.releases for x in registry.prototypes(release)]
    package_files(earlier, "ops", "", {x.name: [x] for x in earlier})


def _single_operator(trial, text):
    operators = read_single_operators(trial.write("operators.json", text))
    for path in GeGenerator().build_single_op_files(operators, trial.folder / "models"):
        trial.run(ge.load(path, threads=1))


def single_operators(trial):
    _single_operator(trial, trial.json(trial.draw.choice(originals.SINGLE_OPERATORS)))


def any_operator(trial):
    """Each operator, on operands and attributes that are of the right kind and otherwise random."""
    _single_operator(trial, json.dumps([originals.drawn_operator(trial.draw)]))


def atc_shapes(trial):
    options = dict(trial.draw.choice(originals.SHAPE_OPTIONS))
    key = trial.draw.choice(list(options))
    options[key] = of_text(options[key], trial.draw, ["~", ";", ",", "[", "]", "-1", "-2", '"'])
    build_offline(originals.shaped_graph(), Settings.parse(options))


def ge_shapes(trial):
    texts = [of_text(trial.draw.choice(originals.SHAPE_FLAGS), trial.draw, [*"=,x[]", "-1"])]
    parse = trial.draw.choice([parse_shapes, parse_fixed_shapes])
    trial.run(ge.compile(originals.shaped_graph(), parse(texts), threads=1))


READERS = {
    each.__name__: each
    for each in (
        om, resealed_om, air, air_standard, onnx_form, ascir, onnx_models, onnx_standard,
        tensorflow, headers, registries, single_operators, any_operator, atc_shapes, ge_shapes,
    )
}  # fmt: skip


def cap_memory():
    """Where the system enforces it, which is on Linux."""
    if sys.platform == "linux":
        taken = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (taken + MOST_BYTES, resource.RLIM_INFINITY))


@contextmanager
def capped_time(seconds):
    """Of the processor, so that a busy machine fails nothing."""

    def ring(*_):
        raise Hang(f"over {seconds} s")

    signal.signal(signal.SIGPROF, ring)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    faulthandler.dump_traceback_later(30 * seconds, exit=True)  # native code hears no signal
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        faulthandler.cancel_dump_traceback_later()


def outcome(reader, seed, folder):
    """It is "ran", "loaded" or "refused", or else describes a fault."""
    trial = Trial(reader, seed, folder)
    try:
        with capped_time(MOST_SECONDS), trial.stopping():
            READERS[reader](trial)
    except GeError as error:
        return "refused" if _PLACE.search(str(error)) else f"it names no place: {error}"
    except (Exception, Hang) as problem:
        frames = traceback.extract_tb(problem.__traceback__)
        ours = [x for x in frames if f"{os.sep}ge{os.sep}" in x.filename] or frames
        places = [f"{'/'.join(Path(x.filename).parts[-2:])}:{x.lineno}" for x in ours[::-1][:4]]
        return f"{type(problem).__name__} at {' < '.join(places)}: {problem!s:.100}"
    return "ran" if trial.has_run else "loaded"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("readers", nargs="*", default=list(READERS))
    parser.add_argument("--first", type=int, default=0)
    given, faults = parser.parse_intermixed_args(), 0
    os.environ["GE_CACHE_BYTES"] = "0"
    warnings.simplefilter("ignore")
    faulthandler.enable()
    originals.prepare(given.readers)
    cap_memory()
    for reader in given.readers:
        counts, started = Counter(), time.process_time()
        with tempfile.TemporaryDirectory() as folder:
            for seed in range(given.first, given.first + given.count):
                print(f"{reader} {seed}", end="\r", file=sys.stderr)  # the last word of a crash
                if (result := outcome(reader, seed, Path(folder))).count(" "):
                    print(f"FAULT {reader} {seed}: {result!r}", flush=True)
                    faults, result = faults + 1, "faults"
                counts[result] += 1
        print(reader, json.dumps(counts), f"{time.process_time() - started:.0f} s", flush=True)
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
