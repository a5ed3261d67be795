"""Reading and writing a kernel as JSON.

Model files store this text, so any change that an earlier reader would misread needs a new version.
A size is a number, a size variable's name, or a list of an operation and its operands.
"""

from __future__ import annotations

import json
import math
import operator
from collections.abc import Callable, Collection
from functools import reduce
from typing import Any

from ge._base import symbolic
from ge._base.json_text import Maybe, expect_form, parse_json
from ge._base.limits import LARGEST_SIZE, MOST_KERNEL_TERMS
from ge._base.symbolic import Expression, Size, Symbol
from ge._base.types import SUPPORTED
from ge.error import GraphError, UnsupportedError
from ge.ops.ascir.kernels import Declared, KernelGraph, KernelNode, Scratch

VERSION = 1

_TYPES = {dtype.name: dtype for dtype in SUPPORTED}
_FUNCTION_NAMES: dict[type, str] = {
    symbolic.Quotient: "//",
    symbolic.Min: "min",
    symbolic.Max: "max",
}
_OPERATIONS: dict[str, Callable[..., Size]] = {
    "+": lambda *operands: reduce(operator.add, operands),
    "*": lambda *operands: reduce(operator.mul, operands),
    "//": lambda *operands: reduce(symbolic.floor_divide, operands),
    "min": symbolic.minimum,
    "max": symbolic.maximum,
}

_RESULT = {
    "dtype": Maybe(str),
    "axes": Maybe([str]),
    "repeats": Maybe(list),
    "strides": Maybe(list),
}
_NODE = {
    "name": str,
    "op": str,
    "inputs": [(str, int)],
    "attributes": dict,
    "results": [_RESULT],
    "place": Maybe(str),
    "tmp_buffers": Maybe([(object, int, int)]),
}
_KERNEL = {"name": str, "sizes": [str], "axes": [(str, object)], "nodes": [_NODE]}


def write_kernel(kernel: KernelGraph) -> str:
    document = {
        "version": VERSION,
        "name": kernel.name,
        "sizes": kernel.sizes,
        "axes": [[name, _written_size(extent)] for name, extent in kernel.axes.items()],
        "nodes": list(map(_written_node, kernel.nodes)),
    }
    return json.dumps(document, separators=(",", ":"), allow_nan=False)


def _written_node(node: KernelNode) -> dict[str, Any]:
    attributes = {
        name: {"size": _written_size(value)} if isinstance(value, Expression) else value
        for name, value in node.attributes.items()
    }
    results = list(map(_written_result, node.results))
    entry = {**vars(node), "attributes": attributes, "results": results}
    if buffers := [(_written_size(size), *rest) for size, *rest in entry.pop("scratch")]:
        entry["tmp_buffers"] = buffers
    return entry


def _written_result(result: Declared) -> dict[str, Any]:
    dtype, axes, repeats, strides = result
    fields = {
        "dtype": None if dtype is None else dtype.name,
        "axes": axes,
        "repeats": repeats and list(map(_written_size, repeats)),
        "strides": strides and list(map(_written_size, strides)),
    }
    return {name: value for name, value in fields.items() if value is not None}


def _written_size(size: Size) -> Any:
    if isinstance(size, int):
        return size
    if isinstance(size, Symbol):
        return size.name
    if isinstance(size, symbolic.Function):
        return [_FUNCTION_NAMES[type(size)], *map(_written_size, size.operands)]
    terms = [["*", scale, *map(_written_size, atoms)] for atoms, scale in size.terms]
    return ["+", *terms] if len(terms) > 1 else terms[0]


def read_kernel(text: str) -> KernelGraph:
    try:
        document = expect_form(parse_json(text), {"version": object})
    except ValueError as cause:
        problem = f"attribute ascgraph is not a kernel that ge.ascir wrote ({cause})"
        raise UnsupportedError(f"{problem}; GE's own serialisation cannot be read") from None
    if (version := document["version"]) != VERSION:
        raise UnsupportedError(f"its kernel has version {version!r}, but only {VERSION} is known")
    try:
        sizes = tuple(map(_name, expect_form(document, _KERNEL)["sizes"]))
        axes = {_name(name): _size(extent, sizes) for name, extent in document["axes"]}
        nodes = tuple(_node(entry, sizes) for entry in document["nodes"])
        return KernelGraph(document["name"], sizes, axes, nodes)
    except (ValueError, KeyError) as problem:
        fault = f"{problem} is missing or unknown" if isinstance(problem, KeyError) else problem
        raise GraphError(f"attribute ascgraph is damaged: {fault}") from None


def _node(entry: Any, sizes: Collection[str]) -> KernelNode:
    attributes = {
        name: _size(value["size"], sizes) if isinstance(value, dict) else value
        for name, value in entry["attributes"].items()
    }
    inputs = tuple((name, port) for name, port in entry["inputs"])
    results = tuple(_result(result, sizes) for result in entry["results"])
    buffers, place = entry.get("tmp_buffers") or (), entry.get("place") or ""
    scratch = tuple(Scratch(_size(size, sizes), axis, number) for size, axis, number in buffers)
    return KernelNode(entry["name"], entry["op"], inputs, attributes, results, place, scratch)


def _result(entry: dict[str, Any], sizes: Collection[str]) -> Declared:
    entry = {key: value for key, value in entry.items() if value is not None}
    repeats, strides = (
        tuple(_size(size, sizes) for size in entry[key]) if key in entry else None
        for key in ("repeats", "strides")
    )
    axes = tuple(map(_name, entry["axes"])) if "axes" in entry else None
    return Declared(_TYPES[entry["dtype"]] if "dtype" in entry else None, axes, repeats, strides)


def _size(entry: Any, sizes: Collection[str]) -> Size:
    if isinstance(entry, str):
        if entry not in sizes:
            raise KeyError(entry)
        return Symbol(entry)
    if isinstance(entry, list):
        if _terms(entry) > MOST_KERNEL_TERMS:
            raise ValueError(f"a size multiplies out to more than {MOST_KERNEL_TERMS} terms")
        operation = _OPERATIONS[expect_form(entry[0], str, "operation")]
        return operation(*(_size(operand, sizes) for operand in entry[1:]))
    if abs(expect_form(entry, int, "size")) > LARGEST_SIZE:
        raise ValueError(f"size {entry} is above 2**48")
    return int(entry)


def _terms(entry: Any) -> int:
    if not isinstance(entry, list):
        return 1
    if not (counts := list(map(_terms, entry[1:]))):
        raise ValueError(f"size {entry!r:.40} has no operands")
    return max(sum(counts), math.prod(counts) if entry[0] == "*" else 0)


def _name(name: str) -> str:
    if not name.isidentifier():
        raise ValueError(f"{name!r} is not a name")
    return name
