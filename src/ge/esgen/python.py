"""The source of a Python module with one typed function per operator."""

from __future__ import annotations

import keyword
import textwrap
from collections.abc import Iterable, Sequence

from ge.graph import DataType
from ge.ops.prototype import Arity, Attribute, Prototype, Slot

WITHOUT_FUNCTIONS = frozenset({
    "Variable", "Switch", "StreamSwitch", "Merge", "StreamMerge", "Enter", "Exit", "LoopCond",
    "NextIteration",
})  # fmt: skip
"""As in GE. `GraphBuilder.apply` builds those that have a definition."""

_WIDTH = 100
_HEADER = '''"""A function for each operator. Made by `make generate`: edit `ge.ops` instead."""

# ruff: noqa
# fmt: off

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from ge.es.graph_builder import GraphBuilder
from ge.es.tensor_holder import TensorHolder
from ge.es.tensor_like import Operand, resolve_builder
from ge.graph import DataType, Graph, Tensor
from ge.graph.types import DataTypeLike
'''
_ATTRIBUTE_TYPES = {
    "Int": "int",
    "Float": "float",
    "Bool": "bool",
    "String": "str",
    "Type": "DataTypeLike",
    "Tensor": "Tensor | np.ndarray[Any, Any]",
}


def python_module(prototypes: Iterable[Prototype]) -> str:
    offered = (each for each in prototypes if each.name not in WITHOUT_FUNCTIONS)
    ordered = sorted(offered, key=lambda prototype: prototype.name)
    names = [
        each.name + end for each in ordered for end in ("", "Output")[: len(each.outputs) or 1]
    ]
    exported = _wrapped("__all__ = [", [f'"{name}"' for name in names], "]", "")
    return "\n\n\n".join([_HEADER + "\n" + exported, *map(_function, ordered)]) + "\n"


def _function(prototype: Prototype) -> str:
    inputs = [_identifier(slot.name, "in_") for slot in prototype.inputs]
    dynamic = [slot for slot in prototype.outputs if slot.arity is Arity.DYNAMIC]
    counts = [f"{slot.name}_num" for slot in dynamic]
    subgraphs = [_identifier(slot.name, "subgraph_") for slot in prototype.subgraphs]
    attributes = {_identifier(each.name, "attr_", inputs): each for each in prototype.attributes}

    # An optional input has a default only if nothing that lacks one follows.
    parameters: list[str] = []
    defaults = not dynamic and not subgraphs
    builder_default = " = None" * defaults
    for name, slot in reversed(list(zip(inputs, prototype.inputs, strict=True))):
        defaults &= slot.arity is Arity.OPTIONAL
        parameters.insert(0, f"{name}: {_input_type(slot, prototype)}" + " = None" * defaults)
    owners = list(inputs)
    if not inputs:
        parameters.append("owner_graph_builder: GraphBuilder")
        owners = ["owner_graph_builder"]
    elif all(slot.arity is Arity.OPTIONAL for slot in prototype.inputs):
        parameters.append(f"owner_builder: GraphBuilder | None{builder_default}")
        owners.insert(0, "owner_builder")
    counted = {attribute.counts for attribute in prototype.attributes}
    derivable = not subgraphs and all(slot.name in counted for slot in dynamic)
    parameters += [f"{name}: int" + " | None = None" * derivable for name in counts]
    for name, slot in zip(subgraphs, prototype.subgraphs, strict=True):
        parameters.append(
            f"{name}: " + ("Sequence[Graph]" if slot.arity is Arity.DYNAMIC else "Graph")
        )
    parameters += ["*"] * bool(attributes)
    parameters += [_attribute_parameter(name, each) for name, each in attributes.items()]

    entries = [f'"{each.name}": {name}' for name, each in attributes.items()]
    arguments = [f'"{prototype.name}"', f"[{', '.join(inputs)}]", "attributes" if entries else "{}"]
    arguments += [f"[{', '.join(counts)}]"] * bool(counts or subgraphs)
    arguments += [f"[{', '.join(subgraphs)}]"] * bool(subgraphs)
    several = len(prototype.outputs) > 1
    result = f"{prototype.name}Output" if several else _output_type(*prototype.outputs)
    lines = [
        *(_output_class(prototype, inputs) if several else []),
        _wrapped(f"def {prototype.name}(", parameters, f") -> {result}:", ""),
        _docstring(prototype),
        *([_wrapped("attributes = {", entries, "}", "    ")] if entries else []),
        _wrapped("builder = resolve_builder(", owners, ")", "    "),
        _wrapped("results = builder.apply(", arguments, ")", "    "),
        f"    return {result}(*results)" if several else f"    return cast({result}, results[0])",
    ]
    return "\n".join(lines)


def _identifier(name: str, prefix: str, taken: Sequence[str] = ()) -> str:
    return prefix + name if keyword.iskeyword(name) or name in taken else name


def _input_type(slot: Slot, prototype: Prototype) -> str:
    # A lone operand must be a holder, or nothing would tell which graph is meant.
    lone = len(prototype.inputs) == 1 and slot.arity is Arity.REQUIRED
    one = "TensorHolder" if lone else "Operand"
    return {Arity.OPTIONAL: f"{one} | None", Arity.DYNAMIC: f"Sequence[{one}]"}.get(slot.arity, one)


def _output_type(slot: Slot | None = None) -> str:
    return "list[TensorHolder]" if slot and slot.arity is Arity.DYNAMIC else "TensorHolder"


def _output_class(prototype: Prototype, inputs: Sequence[str]) -> list[str]:
    lines = [f"class {prototype.name}Output(NamedTuple):"]
    for slot in prototype.outputs:
        name = f"ref_{slot.name}" if slot.name in inputs else _identifier(slot.name, "out_")
        lines.append(f"    {name}: {_output_type(slot)}")
    return [*lines, "\n"]


def _attribute_parameter(name: str, attribute: Attribute) -> str:
    annotation = _attribute_type(attribute.kind)
    if attribute.kind == "Int" and name.endswith("type"):
        annotation += " | DataTypeLike"
    if attribute.counts or (not attribute.required and attribute.default is None):
        return f"{name}: {annotation} | None = None"
    default = attribute.default
    text = f"DataType.{default.name}" if isinstance(default, DataType) else repr(default)
    return f"{name}: {annotation}" + ("" if attribute.required else f" = {text}")


def _attribute_type(kind: str) -> str:
    if kind in _ATTRIBUTE_TYPES:
        return _ATTRIBUTE_TYPES[kind]
    return f"Sequence[{_attribute_type(kind.removeprefix('List'))}] | np.ndarray[Any, Any]"


def _docstring(prototype: Prototype) -> str:
    text = prototype.documentation + "\n\nThis operator is not part of GE." * prototype.ours
    text = text.replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
    closing = '\n"""' if "\n" in text or text.endswith('"') else '"""'
    return textwrap.indent(f'"""{text}{closing}', "    ")


def _wrapped(opening: str, items: Sequence[str], closing: str, indent: str) -> str:
    if len(line := indent + opening + ", ".join(items) + closing) <= _WIDTH:
        return line
    return "\n".join(
        [indent + opening, *(f"{indent}    {item}," for item in items), indent + closing]
    )
