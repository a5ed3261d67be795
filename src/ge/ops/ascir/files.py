"""A kernel as JSON. Model files keep this text for good, so a change needs a new version.

A size is a number, a size variable's name, or a list of an operation and its operands.
"""

from __future__ import annotations

import json
import math
import operator
from collections.abc import Callable, Collection
from functools import reduce
from typing import Any, TypeVar

from ge import symbolic
from ge.error import GraphError, UnsupportedError
from ge.json_text import parse_json
from ge.limits import LARGEST_SIZE, MOST_TERMS
from ge.loops.types import SUPPORTED
from ge.ops.ascir.kernels import Declared, KernelGraph, KernelNode
from ge.symbolic import Expression, Size, Symbol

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

Kind = TypeVar("Kind")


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
    return {**vars(node), "attributes": attributes, "results": results}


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
        document = _expect(parse_json(text), dict)
        version = document["version"]
    except (ValueError, TypeError, KeyError):
        problem = "attribute ascgraph is not a kernel that ge.ascir wrote"
        raise UnsupportedError(f"{problem}; GE's own serialisation cannot be read") from None
    if version != VERSION:
        raise UnsupportedError(f"its kernel has version {version!r}, but only {VERSION} is known")
    try:
        sizes = tuple(map(_name, _expect(document["sizes"], list)))
        axes = {_name(name): _size(extent, sizes) for name, extent in document["axes"]}
        nodes = tuple(_node(entry, sizes) for entry in document["nodes"])
        return KernelGraph(_expect(document["name"], str), sizes, axes, nodes)
    except (ValueError, TypeError, KeyError) as problem:
        cause = f"{problem} is missing or unknown" if isinstance(problem, KeyError) else problem
        raise GraphError(f"attribute ascgraph is damaged: {cause}") from None


def _node(entry: Any, sizes: Collection[str]) -> KernelNode:
    attributes = {
        name: _size(value["size"], sizes) if isinstance(value, dict) else value
        for name, value in _expect(entry["attributes"], dict).items()
    }
    return KernelNode(
        _expect(entry["name"], str),
        _expect(entry["op"], str),
        tuple((_expect(name, str), _expect(port, int)) for name, port in entry["inputs"]),
        attributes,
        tuple(_result(_expect(result, dict), sizes) for result in entry["results"]),
        _expect(entry.get("place", ""), str),
    )


def _result(entry: dict[str, Any], sizes: Collection[str]) -> Declared:
    repeats, strides = (
        tuple(_size(size, sizes) for size in _expect(entry[key], list)) if key in entry else None
        for key in ("repeats", "strides")
    )
    axes = tuple(map(_name, _expect(entry["axes"], list))) if "axes" in entry else None
    return Declared(_TYPES[entry["dtype"]] if "dtype" in entry else None, axes, repeats, strides)


def _size(entry: Any, sizes: Collection[str]) -> Size:
    if isinstance(entry, str):
        if entry not in sizes:
            raise KeyError(entry)
        return Symbol(entry)
    if isinstance(entry, list):
        operation, *operands = entry
        if _terms(entry) > MOST_TERMS:
            raise ValueError(f"a size has more than {MOST_TERMS} terms once it is multiplied out")
        return _OPERATIONS[operation](*(_size(operand, sizes) for operand in operands))
    if abs(_expect(entry, int)) > LARGEST_SIZE:
        raise ValueError(f"size {entry} is above 2**48")
    return int(entry)


def _terms(entry: Any) -> int:
    if not isinstance(entry, list):
        return 1
    if not (counts := list(map(_terms, entry[1:]))):
        raise ValueError(f"size {entry!r:.40} has no operands")
    return max(sum(counts), math.prod(counts) if entry[0] == "*" else 0)


def _name(entry: Any) -> str:
    if not (name := _expect(entry, str)).isidentifier():
        raise ValueError(f"{name!r} is not a name")
    return name


def _expect(entry: Any, kind: type[Kind]) -> Kind:
    if not isinstance(entry, kind):
        raise TypeError(f"{entry!r:.40} is not of type {kind.__name__}")
    return entry
