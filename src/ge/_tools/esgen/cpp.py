"""An operator's C++ functions, which convert their arguments and call the C one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ge._tools.esgen.c import comment, returns_struct, wrapped
from ge._tools.esgen.overloads import HOLDERS, OPERAND, Parameter, plan_overloads
from ge._tools.esgen.signatures import Signature
from ge.graph.prototype import Arity, Prototype, Slot

_SIZE = "int64_t({0}.size())"
_CONVERSIONS = {
    "Type": ["C_DataType({0})"],
    "Tensor": ["{0}.release()"],
    "ListBool": ["arguments::Bools({0}).get()", _SIZE],
    "ListType": ["arguments::Types({0}).data()", _SIZE],
    "ListListInt": ["arguments::Rows({0}).data()", _SIZE, "arguments::Lengths({0}).data()"],
    **{f"List{kind}": ["{0}.data()", _SIZE] for kind in ("Int", "Float", "String")},
}


def cpp_functions(signature: Signature, history: Sequence[Prototype]) -> str:
    name, outputs = signature.prototype.name, signature.outputs
    parts, plan = [], plan_overloads(signature, history)
    result = f"{name}Output" if len(outputs) > 1 else _output_type(*outputs.values())
    if len(outputs) > 1:
        fields = "".join(f"\n    {_output_type(slot)} {field};" for field, slot in outputs.items())
        parts.append(f"struct {result} {{{fields}\n}};")
    notes = [signature.prototype.documentation, plan.warning and f"@warning {plan.warning}"]
    for position, overload in enumerate(plan.overloads):
        lines = [
            *comment("\n\n".join(filter(None, notes))),
            # Where `{}` suits two overloads alike, C++ prefers the one that is no template.
            *["template <typename = void>"] * bool(position),
            wrapped(f"inline {result} {name}(", list(map(_declared, overload)), ") {"),
            *_body(signature, overload),
            "}",
        ]
        parts += ["\n".join(lines), *_guards(name, overload, plan.overloads[:position])]
    return "\n\n".join(parts)


def _output_type(slot: Slot | None = None) -> str:
    is_list = slot and slot.arity is Arity.DYNAMIC
    return "std::vector<EsTensorHolder>" if is_list else "EsTensorHolder"


def _declared(parameter: Parameter) -> str:
    return parameter.type + parameter.name + f" = {parameter.default}" * bool(parameter.default)


def _guards(
    name: str, overload: Sequence[Parameter], earlier: Sequence[Sequence[Parameter]]
) -> Iterator[str]:
    """Deleted overloads that reject nullptr. As templates, they match neither 0 nor `{}`."""
    for position, refused in enumerate(overload):
        # Keep accepting nullptr where an earlier release's overload accepts it.
        rivals = (x for each in earlier for x in each[position : position + 1])
        if not refused.refuses_null or any("null" in x.accepted for x in rivals):
            continue
        parameters = [x._replace(type="EsNull ") if x is refused else x for x in overload]
        yield "\n".join(
            [
                "template <typename EsNull,",
                "          std::enable_if_t<std::is_null_pointer_v<EsNull>, int> = 0>",
                f'[[deprecated("leave {refused.name} out, or pass EsTensorHolder()")]]',
                wrapped(f"void {name}(", list(map(_declared, parameters)), ") = delete;"),
            ]
        )


def _body(signature: Signature, overload: Sequence[Parameter]) -> list[str]:
    types = {each.name: each.type for each in overload}
    owners = [name for name in ("owner_builder", *signature.inputs) if name in types]
    lines, arguments = [], []
    if signature.takes_builder or OPERAND in types.values():
        lines.append(wrapped("EsCGraphBuilder *es_builder = ResolveBuilder(", owners, ");", "    "))
    for name in signature.inputs:
        if types.get(name) == OPERAND:
            # C++ leaves the order of arguments unspecified, so separate statements are needed to
            # number the constants alike under every compiler.
            lines.append(f"    EsTensorHolder es_in_{name} = {name}.ToTensorHolder(es_builder);")
            arguments.append(f"es_in_{name}.GetCTensorHolder()")
        elif types.get(name) == HOLDERS:
            arguments += [f"EsTensorHolder::Unwrap({name}).data()", _SIZE.format(name)]
        else:
            arguments.append(f"{name}.GetCTensorHolder()" if name in types else "nullptr")
    arguments += ["es_builder"] * signature.takes_builder + list(signature.counts)
    for name, slot in signature.subgraphs.items():
        forms = ["arguments::Release({0}).data()", _SIZE]
        forms = forms if slot.arity is Arity.DYNAMIC else ["{0}.release()"]
        arguments += [form.format(name) for form in forms]
    for name, attribute in signature.attributes.items():
        arguments += [form.format(name) for form in _CONVERSIONS.get(attribute.kind, ["{0}"])]
    call = f"::Es{signature.prototype.name}("
    if not returns_struct(signature):
        return [*lines, wrapped(f"return {call}", arguments, ");", "    ")]
    fields = [
        f"arguments::Wrap(es_output.{name}, es_output.{name}_num)"
        if slot.arity is Arity.DYNAMIC
        else f"es_output.{name}"
        for name, slot in signature.outputs.items()
    ]
    opening, closing = ("return {", "};") if len(fields) > 1 else ("return ", ";")
    lines.append(wrapped(f"const auto es_output = {call}", arguments, ");", "    "))
    return [*lines, wrapped(opening, fields, closing, "    ")]
