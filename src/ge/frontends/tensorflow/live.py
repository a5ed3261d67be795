"""What only TensorFlow can open: SavedModels, Keras models and `tf.function`s.

Each is traced to a `GraphDef`. The variables that it captures become constants.
"""

from __future__ import annotations

import importlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ge._base.types import Array
from ge.error import FileError, GeError, InputError, UnsupportedError
from ge.frontends.tensorflow.importer import Cut, Signature, import_graph
from ge.frontends.tensorflow.schema import GraphDef, Message
from ge.graph import Graph
from ge.graph.types import DataTypeLike

_DEFAULT_SIGNATURE = "serving_default"


def import_object(
    source: Any,
    inputs: Iterable[str] = (),
    outputs: Iterable[str] = (),
    types: Mapping[str, DataTypeLike] | None = None,
) -> Graph:
    """The graph of a Keras model, a `tf.function`, a concrete function, a loaded SavedModel, a
    `tf.Graph` or a `GraphDef`. The other arguments are those of `import_file`."""
    cut, name = Cut.of(inputs, outputs, types), getattr(source, "name", None)
    name = name if isinstance(name, str) else getattr(source, "__name__", "graph")
    graph = source.as_graph_def() if hasattr(source, "as_graph_def") else source
    if hasattr(graph, "SerializeToString"):
        return import_graph(_own_message(graph), name, cut, Signature())
    graph, signature = _traced(_concrete(source))
    return import_graph(graph, name, cut, signature)


def read_saved_model(folder: Path, signature: str | None) -> tuple[Message, Signature]:
    tensorflow = _module("tensorflow", f"the SavedModel {folder}")
    with _reading(folder):
        model = tensorflow.saved_model.load(str(folder))  # it owns the variables
    return _traced(_signature_of(model, signature), model)


def read_keras_file(path: Path) -> tuple[Message, Signature]:
    _module("tensorflow", str(path))
    keras = _module("keras", str(path))
    with _reading(path):
        model = keras.saving.load_model(path, compile=False)
    return _traced(_concrete(model))


def _module(name: str, purpose: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        problem = f"reading {purpose} needs TensorFlow: pip install 'anyge[tensorflow]'"
        raise UnsupportedError(problem) from None


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except GeError:
        raise
    except Exception as problem:  # TensorFlow's loaders raise errors of every kind
        raise FileError(f"cannot read {path}: {problem}") from None


def _own_message(graph: Any) -> Message:
    return GraphDef.FromString(graph.SerializeToString())


def _signature_of(model: Any, name: str | None) -> Any:
    known = list(model.signatures)
    name = name or (known[0] if len(known) == 1 else _DEFAULT_SIGNATURE)
    if name not in known:
        listed = ", ".join(known) or "none"
        raise InputError(f'the SavedModel has no signature "{name}": it has {listed}')
    return model.signatures[name]


def _concrete(source: Any) -> Any:
    tensorflow = _module("tensorflow", f"a {type(source).__name__}")
    if isinstance(source, tensorflow.types.experimental.ConcreteFunction):
        return source
    if hasattr(source, "get_concrete_function"):
        if source.input_signature is None:
            raise InputError(
                "a tf.function needs an input_signature; "
                "or else pass what its get_concrete_function gives"
            )
        return source.get_concrete_function()
    if hasattr(source, "signatures"):
        return _signature_of(source, None)
    if hasattr(source, "layers"):
        return _trace_keras(tensorflow, source)
    raise TypeError(f"expected a model or a function of TensorFlow, not {type(source).__name__}")


def _trace_keras(tensorflow: Any, model: Any) -> Any:
    if (backend := _module("keras", "a Keras model").backend.backend()) != "tensorflow":
        raise UnsupportedError(f"Keras must run on TensorFlow, not on {backend}")
    if not (inputs := getattr(model, "inputs", None)):
        raise InputError(
            f'Keras model "{model.name}" declares no inputs: start it with keras.Input, '
            "or call it in a tf.function with an input_signature"
        )
    structure = getattr(model, "input", inputs[0]) if len(inputs) == 1 else model.input

    def call(*tensors: Any) -> Any:
        results = model(tensorflow.nest.pack_sequence_as(structure, tensors), training=False)
        flat, names = tensorflow.nest.flatten(results), getattr(model, "output_names", None) or ()
        if isinstance(results, dict) or not len(set(names)) == len(names) == len(flat):
            return results
        return dict(zip(names, flat, strict=True))

    specifications = [tensorflow.TensorSpec(x.shape, x.dtype, x.name) for x in inputs]
    return tensorflow.function(call).get_concrete_function(*specifications)


def _traced(function: Any, owner: object = None) -> tuple[Message, Signature]:
    """`owner` keeps the function's variables alive."""
    tensorflow, graph = _module("tensorflow", "a function"), function.graph
    count = len(function.inputs) - len(function.captured_inputs)
    variables = {id(each.handle): each for each in graph.variables}
    captured: dict[str, Array] = {}
    for placeholder, value in zip(function.inputs[count:], function.captured_inputs, strict=True):
        if value.dtype == tensorflow.resource and (value := variables.get(id(value))) is None:
            problem = "a resource other than a variable, such as a lookup table"
            raise UnsupportedError(f'the function captures {problem}: "{placeholder.op.name}"')
        captured[placeholder.op.name] = np.array(value.numpy(), order="C")
    results = function.structured_outputs
    tensors = [each.name for each in function.outputs]
    names = [each.removesuffix(":0") for each in tensors]
    if isinstance(results, dict) and len(results) == len(tensorflow.nest.flatten(results)):
        by_key = dict(zip(sorted(results), tensors, strict=False))  # as `flatten` orders them
        names, tensors = list(map(str, results)), [by_key[key] for key in results]
    return _own_message(graph.as_graph_def()), Signature(
        [each.op.name for each in function.inputs[:count]],
        list(zip(names, tensors, strict=True)),
        captured,
        [each.name for each in graph.control_outputs],
    )
