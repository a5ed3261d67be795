"""The source of a Python module with one typed function per operator."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

from ge._tools.esgen.signatures import PYTHON_KEYWORDS, Signature, why_unsupported
from ge.graph import DataType
from ge.graph.prototype import Arity, Attribute, Prototype, Slot

_WIDTH = 100
_HEADER = """
# ruff: noqa
# fmt: off

from __future__ import annotations

import typing as _typing
from collections.abc import Sequence

import numpy as np

from ge.es.graph_builder import GraphBuilder
from ge.es.tensor_holder import TensorHolder
from ge.es.tensor_like import Operand, resolve_builder
from ge.graph import DataType, Graph, Tensor
from ge.graph.types import DataTypeLike
"""
_ARRAY = "np.ndarray[_typing.Any, _typing.Any]"
_ATTRIBUTE_TYPES = {
    "Int": "int",
    "Float": "float",
    "Bool": "bool",
    "String": "str",
    "Type": "DataTypeLike",
    "Tensor": f"Tensor | {_ARRAY}",
}


def python_module(prototypes: Iterable[Prototype], is_built_in: bool = True) -> str:
    """The module's source. One not built in embeds its prototypes, as it may outlive a release."""
    offered = (each for each in prototypes if not why_unsupported(each))
    ordered = sorted(offered, key=lambda prototype: prototype.name)
    names = [
        each.name + end for each in ordered for end in ("", "Output")[: len(each.outputs) or 1]
    ]
    origin = "`make generate`: edit `ge.ops` instead" if is_built_in else "gen_esb"
    header = f'"""A function for each operator. Made by {origin}."""\n{_HEADER}'
    header += "from ge.ops import prototype as _ge_ir\n" * (not is_built_in)
    exported = _wrapped("__all__ = [", [f'"{name}"' for name in names], "]", "")
    functions = [_function(Signature(each, PYTHON_KEYWORDS), is_built_in) for each in ordered]
    return "\n\n\n".join([f"{header}\n{exported}", *functions]) + "\n"


def _function(signature: Signature, is_built_in: bool) -> str:
    prototype, inputs = signature.prototype, list(signature.inputs)
    builder = "owner_builder" if inputs else "owner_graph_builder"
    owners = [builder] * signature.takes_builder + inputs
    entries = [f'"{each.name}": {name}' for name, each in signature.attributes.items()]
    arguments = [
        f'"{prototype.name}"' if is_built_in else f"_{prototype.name}_prototype",
        f"[{', '.join(inputs)}]",
        "_attributes" if entries else "{}",
    ]
    arguments += [f"[{', '.join(signature.counts)}]"] * bool(
        signature.counts or signature.subgraphs
    )
    arguments += [f"[{', '.join(signature.subgraphs)}]"] * bool(signature.subgraphs)
    several = len(prototype.outputs) > 1
    result = f"{prototype.name}Output" if several else _output_type(*prototype.outputs)
    returned = f"{result}(*_results)" if several else f"_typing.cast({result}, _results[0])"
    lines = [
        *([] if is_built_in else [_prototype(prototype), "\n"]),
        *(_output_class(signature) if several else []),
        _wrapped(f"def {prototype.name}(", _parameters(signature), f") -> {result}:", ""),
        _docstring(prototype),
        *([_wrapped("_attributes = {", entries, "}", "    ")] if entries else []),
        _wrapped("_builder = resolve_builder(", owners, ")", "    "),
        _wrapped("_results = _builder.apply(", arguments, ")", "    "),
        f"    return {returned}",
    ]
    return "\n".join(lines)


def _parameters(signature: Signature) -> list[str]:
    defaulted = signature.defaulted_inputs
    parameters = [
        f"{name}: {_input_type(slot, signature)}" + " = None" * (name in defaulted)
        for name, slot in signature.inputs.items()
    ]
    if not signature.inputs:
        parameters.append("owner_graph_builder: GraphBuilder")
    elif signature.takes_builder:
        parameters.append("owner_builder: GraphBuilder | None" + " = None" * bool(defaulted))
    counted = {attribute.counts for attribute in signature.attributes.values()}
    derivable = not signature.subgraphs and all(
        x.name in counted for x in signature.counts.values()
    )
    parameters += [f"{name}: int" + " | None = None" * derivable for name in signature.counts]
    for name, slot in signature.subgraphs.items():
        parameters.append(
            f"{name}: " + ("Sequence[Graph]" if slot.arity is Arity.DYNAMIC else "Graph")
        )
    parameters += ["*"] * bool(signature.attributes)
    return parameters + [_attribute_parameter(*pair) for pair in signature.attributes.items()]


def _input_type(slot: Slot, signature: Signature) -> str:
    one = "Operand" if signature.takes_numbers or slot.arity is Arity.DYNAMIC else "TensorHolder"
    return {Arity.OPTIONAL: f"{one} | None", Arity.DYNAMIC: f"Sequence[{one}]"}.get(slot.arity, one)


def _output_type(slot: Slot | None = None) -> str:
    return "list[TensorHolder]" if slot and slot.arity is Arity.DYNAMIC else "TensorHolder"


def _output_class(signature: Signature) -> list[str]:
    fields = [f"    {name}: {_output_type(slot)}" for name, slot in signature.outputs.items()]
    return [f"class {signature.prototype.name}Output(_typing.NamedTuple):", *fields, "\n"]


def _attribute_parameter(name: str, attribute: Attribute) -> str:
    annotation = _attribute_type(attribute.kind)
    if attribute.kind == "Int" and name.endswith("type"):
        annotation += " | DataTypeLike"
    if attribute.counts or (not attribute.required and attribute.default is None):
        return f"{name}: {annotation} | None = None"
    return f"{name}: {annotation}" + f" = {_literal(attribute.default)}" * (not attribute.required)


def _attribute_type(kind: str) -> str:
    if kind in _ATTRIBUTE_TYPES:
        return _ATTRIBUTE_TYPES[kind]
    return f"Sequence[{_attribute_type(kind.removeprefix('List'))}] | {_ARRAY}"


def _literal(value: Any) -> str:
    if isinstance(value, tuple | list):
        return f"({', '.join(map(_literal, value))}{',' * (len(value) == 1)})"
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    return f"DataType.{value.name}" if isinstance(value, DataType) else repr(value)


def _prototype(prototype: Prototype) -> str:
    def listed(items: Iterable[str]) -> str:
        return "(" + "".join(f"\n        {item}," for item in items) + ")"

    def slots(group: Sequence[Slot]) -> str:
        return listed(f'_ge_ir.Slot("{x.name}", _ge_ir.Arity.{x.arity.name})' for x in group)

    attributes = listed(
        f"_ge_ir.Attribute{_literal((x.name, x.kind, x.required, x.default, x.counts))}"
        for x in prototype.attributes
    )
    fields = [f'"{prototype.name}"', '""', slots(prototype.inputs), slots(prototype.outputs)]
    fields += [attributes, slots(prototype.subgraphs)]
    return _wrapped(f"_{prototype.name}_prototype = _ge_ir.Prototype(", fields, ")", "")


def _docstring(prototype: Prototype) -> str:
    text = prototype.documentation + "\n\nThis operator is not part of GE." * prototype.ours
    text = (text or f"Adds a {prototype.name} node.").replace("\\", "\\\\")
    text = text.replace('"""', '\\"\\"\\"')
    closing = '\n"""' if "\n" in text or text.endswith('"') else '"""'
    return textwrap.indent(f'"""{text}{closing}', "    ")


def _wrapped(opening: str, items: Sequence[str], closing: str, indent: str) -> str:
    if len(line := indent + opening + ", ".join(items) + closing) <= _WIDTH and "\n" not in line:
        return line
    return "\n".join(
        [indent + opening, *(f"{indent}    {item}," for item in items), indent + closing]
    )
