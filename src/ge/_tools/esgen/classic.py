"""The built-in operators for the classic C++ builder: as `REG_OP` text, and as a table for C."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ge._tools.esgen.c import comment, default_entry, kind_constant, literal
from ge._tools.esgen.headers import PORT_CLAUSES
from ge._tools.esgen.sources import collect
from ge.graph.names import INPUT_TYPES
from ge.graph.prototype import Arity, Attribute, Prototype, Slot

_CLAUSES = {place: word for word, place in PORT_CLAUSES.items()}
_INDEX = Attribute("index", "Int", False, 0)
_OF_VARIABLE = (
    _INDEX,
    Attribute("value", "Tensor", False),
    *(Attribute(name, "String", False, "") for name in ("container", "shared_name")),
)
_HEADER = """\
// The classes of the built-in operators. Made by `ge toolkit`.
#ifndef ALL_OPS_H
#define ALL_OPS_H

#include "graph/operator_reg.h"

// The library has registered them. Doing so here would compile every class into every file.
#pragma push_macro("GE_REGISTER_")
#undef GE_REGISTER_
#define GE_REGISTER_(X)

namespace ge {{

{}

}} // namespace ge

#pragma pop_macro("GE_REGISTER_")

#endif
"""
_TABLE = """\
#include "ge/es_editing.h"

{}

static EsPrototype prototypes[] = {{
{}
}};

__attribute__((constructor)) static void register_prototypes(void) {{
    for (size_t n = 0; n < sizeof prototypes / sizeof *prototypes; n++)
        EsRegisterPrototype(&prototypes[n]);
}}
"""


def classic_prototypes() -> list[Prototype]:
    """With those of the nodes that the ES builder makes itself."""
    own = dict.fromkeys(INPUT_TYPES, (_INDEX,)) | {"Variable": _OF_VARIABLE}
    made = (Prototype(name, "", (Slot("x"),), (Slot("y"),), own[name]) for name in own)
    return [*made, *collect([])]


def classes_header(prototypes: Sequence[Prototype]) -> str:
    return _HEADER.format("\n\n".join("\n".join(_declaration(each)) for each in prototypes))


def _slots(prototype: Prototype) -> Iterator[tuple[str, Slot]]:
    for group in ("inputs", "outputs", "subgraphs"):
        yield from ((_CLAUSES[group, x.arity], x) for x in getattr(prototype, group))


def _declaration(prototype: Prototype) -> Iterator[str]:
    yield from comment(prototype.documentation)
    yield f"REG_OP({prototype.name})"
    for word, slot in _slots(prototype):
        yield f"    .{word}({slot.name}{'' if 'GRAPH' in word else ', TensorType::ALL()'})"
    for x in prototype.attributes:
        if x.required:
            yield f"    .REQUIRED_ATTR({x.name}, {x.kind})"
        else:
            default = "Tensor()" if x.kind == "Tensor" else literal(x.kind, x.default, "")
            yield f"    .ATTR({x.name}, {x.kind}, {default})"
    yield f"    .OP_END_FACTORY_REG({prototype.name})"


def prototype_table(prototypes: Sequence[Prototype]) -> str:
    definitions, rows = list[str](), []
    for prototype in prototypes:
        entries = [
            f'"{slot.name}", ES_{"SUBGRAPH" if "GRAPH" in word else word}, NULL, '
            f"{int(slot.arity is not Arity.DYNAMIC)}, NULL"
            for word, slot in _slots(prototype)
        ]
        for each in prototype.attributes:
            entries.append(f'"{each.name}", {kind_constant(each.kind)}, NULL, 0, NULL')
            entries += [] if each.required else [default_entry(each, definitions)]
        name = f"of_{prototype.name}" if entries else "NULL"
        listed = ", ".join(f"{{{entry}}}" for entry in entries)
        definitions += [f"const EsArgument {name}[] = {{{listed}}}"] * bool(entries)
        rows.append(f'    {{"{prototype.name}", {name}, {len(entries)}, NULL}},')
    return _TABLE.format("\n".join(f"static {x};" for x in definitions), "\n".join(rows))
