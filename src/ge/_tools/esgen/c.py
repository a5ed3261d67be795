"""An operator's C function. Its body is a table of arguments that describes the prototype."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ge._tools.deploy.header import c_string
from ge._tools.esgen.signatures import Signature
from ge.graph.prototype import Arity, Attribute

HOLDER = "EsCTensorHolder *"
_WIDTH = 100
_TYPES = {
    "Int": "int64_t ",
    "Float": "float ",
    "Bool": "bool ",
    "String": "const char *",
    "Type": "C_DataType ",
    "Tensor": "EsCTensor *",
}
_INPUT_KINDS = {
    Arity.REQUIRED: "ES_INPUT",
    Arity.OPTIONAL: "ES_OPTIONAL_INPUT",
    Arity.DYNAMIC: "ES_DYNAMIC_INPUT",
}


def c_function(signature: Signature) -> str:
    name, result = signature.prototype.name, HOLDER
    lines = []
    if returns_struct(signature):
        result = f"Es{name}Output "
        fields = [f"    {field};" for field in _fields(signature)]
        lines += [f"typedef struct {result}{{", *fields, f"}} {result.strip()};", ""]
    defaults, arguments = _table(signature)
    builder = "owner_graph_builder" if signature.takes_builder else "NULL"
    table = "es_arguments" if arguments else "NULL"
    call = [builder, f'"{name}"', table, str(len(arguments))]
    lines += [
        *comment(signature.prototype.documentation),
        wrapped(f"ES_OPERATOR {result}Es{name}(", list(_parameters(signature)), ") {"),
        *(f"    static {line};" for line in defaults),
        *["    const EsArgument es_arguments[] = {"] * bool(arguments),
        *(f"        {{{line}}}," for line in arguments),
        *["    };"] * bool(arguments),
        f"    {HOLDER}*es_results = EsApplyOperator({', '.join(call)});",
        *(f"    {line}" for line in _ending(signature, result)),
        "}",
    ]
    return "\n".join(lines)


def returns_struct(signature: Signature) -> bool:
    return len(signature.outputs) > 1 or bool(signature.counts)


def _fields(signature: Signature) -> Iterator[str]:
    for name, slot in signature.outputs.items():
        is_list = slot.arity is Arity.DYNAMIC
        yield from [f"{HOLDER}*{name}", f"int64_t {name}_num"] if is_list else [HOLDER + name]


def _parameters(signature: Signature) -> Iterator[str]:
    for name, slot in signature.inputs.items():
        is_list = slot.arity is Arity.DYNAMIC
        yield from [f"{HOLDER}*{name}", f"int64_t {name}_num"] if is_list else [HOLDER + name]
    if signature.takes_builder:
        yield "EsCGraphBuilder *owner_graph_builder"
    yield from (f"int64_t {name}" for name in signature.counts)
    for name, slot in signature.subgraphs.items():
        is_list = slot.arity is Arity.DYNAMIC
        yield from (
            [f"EsCGraph **{name}", f"int64_t {name}_num"] if is_list else [f"EsCGraph *{name}"]
        )
    for name, attribute in signature.attributes.items():
        if attribute.kind in _TYPES:
            yield _TYPES[attribute.kind] + name
            continue
        yield from (f"{_item_type(attribute.kind)}*{name}", f"int64_t {name}_num")
        if attribute.kind == "ListListInt":
            yield f"const int64_t *{name}_inner_num"


def _item_type(kind: str) -> str:
    item = "const int64_t *" if kind == "ListListInt" else _TYPES[kind.removeprefix("List")]
    return f"{item}const " if item.endswith("*") else f"const {item}"


def _table(signature: Signature) -> tuple[list[str], list[str]]:
    """The definitions of the defaults, and the entries of the table, in the prototype's order."""

    def entry(port: str, kind: str, name: str, is_list: bool, lengths: str = "NULL") -> str:
        return f'"{port}", {kind}, {f"{name}, {name}_num" if is_list else f"&{name}, 1"}, {lengths}'

    counts = {slot.name: name for name, slot in signature.counts.items()}
    entries = [
        entry(slot.name, _INPUT_KINDS[slot.arity], name, slot.arity is Arity.DYNAMIC)
        for name, slot in signature.inputs.items()
    ]
    for slot in signature.outputs.values():
        kind = "ES_DYNAMIC_OUTPUT" if slot.name in counts else "ES_OUTPUT"
        entries.append(f'"{slot.name}", {kind}, NULL, {counts.get(slot.name, 1)}, NULL')
    for name, slot in signature.subgraphs.items():
        entries.append(entry(slot.name, "ES_SUBGRAPH", name, slot.arity is Arity.DYNAMIC))
    defaults: list[str] = []
    names = {attribute.name: name for name, attribute in signature.attributes.items()}
    for attribute in signature.prototype.attributes:
        name, kind = names[attribute.name], attribute.kind
        lengths = f"{name}_inner_num" if kind == "ListListInt" else "NULL"
        entries.append(
            entry(attribute.name, kind_constant(kind), name, kind not in _TYPES, lengths)
        )
        if not attribute.required:
            entries.append(default_entry(attribute, defaults))
    return defaults, entries


def kind_constant(kind: str) -> str:
    if kind == "ListListInt":
        return "ES_LIST_LIST_INT"
    return "ES_LIST + " * (kind not in _TYPES) + f"ES_{kind.removeprefix('List').upper()}"


def default_entry(attribute: Attribute, definitions: list[str]) -> str:
    """The fields of an `EsArgument`. The arrays that it points at are added to `definitions`."""

    def array(kind: str, items: Sequence[str]) -> str:
        if not items:
            return "NULL"
        name = f"es_default_{len(definitions)}"
        definitions.append(f"{_item_type(kind)}{name}[] = {{{', '.join(items)}}}")
        return name

    kind, value, lengths = attribute.kind, attribute.default, "NULL"
    if kind == "ListListInt":
        items = [array("Int", [literal("Int", x) for x in row]) for row in value]
        lengths = array("Int", [str(len(row)) for row in value])
    else:
        values = () if kind == "Tensor" else (value,) if kind in _TYPES else value
        items = [literal(kind.removeprefix("List"), x) for x in values]
    return f'"{attribute.name}", ES_DEFAULT, {array(kind, items)}, {len(items)}, {lengths}'


def _ending(signature: Signature, result: str) -> list[str]:
    if not returns_struct(signature):
        return ["return es_results ? es_results[0] : NULL;"]
    counts = {slot.name: name for name, slot in signature.counts.items()}
    blanks = ["NULL, 0" if x.name in counts else "NULL" for x in signature.outputs.values()]
    lines = [f"{result}es_output = {{{', '.join(blanks)}}};", "if (!es_results) return es_output;"]
    for name, slot in signature.outputs.items():
        if slot.name in counts:
            lines.append(f"es_output.{name} = es_results;")
            lines.append(f"es_results += es_output.{name}_num = {counts[slot.name]};")
        else:
            lines.append(f"es_output.{name} = *es_results++;")
    return [*lines, "return es_output;"]


def literal(kind: str, value: Any, type_prefix: str = "C_") -> str:
    if kind.startswith("List"):
        return "{" + ", ".join(literal(kind[4:], item, type_prefix) for item in value) + "}"
    if kind == "Float":
        with np.errstate(over="ignore"):
            value = np.float32(value)
        special = "NAN" if math.isnan(value) else "-" * bool(value < 0) + "INFINITY"
        return f"{value!s}f" if math.isfinite(value) else special
    if kind == "Int":
        return "INT64_MIN" if value == -(2**63) else str(int(value))
    if kind == "Type":
        return f"{type_prefix}{value.name}"
    return c_string(value) if kind == "String" else str(bool(value)).lower()


def comment(text: str) -> list[str]:
    # Break up anything that would end the comment, open another, form a trigraph or splice lines.
    lines = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)|(?<=\\)$", ".", text, flags=re.M)
    if "\n" not in lines:
        return [f"/** {lines} */"] * bool(lines)
    return ["/**", *(f" * {line}".rstrip() for line in lines.split("\n")), " */"]


def wrapped(opening: str, items: Sequence[str], closing: str, indent: str = "") -> str:
    if len(line := indent + opening + ", ".join(items) + closing) <= _WIDTH:
        return line
    return indent + opening + ",".join(f"\n{indent}    {item}" for item in items) + closing
