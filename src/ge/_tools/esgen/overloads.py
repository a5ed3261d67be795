"""C++ parameter lists, and the overloads that keep programs for earlier prototypes compiling."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum
from itertools import pairwise
from typing import NamedTuple

from ge._tools.esgen.c import literal
from ge._tools.esgen.changes import incompatibilities
from ge._tools.esgen.signatures import CPP_KEYWORDS, Signature
from ge.graph.prototype import Arity, Prototype

OPERAND = "const EsTensorLike &"
HOLDER = "const EsTensorHolder &"
HOLDERS = "const std::vector<EsTensorHolder> &"
GRAPH = "std::unique_ptr<ge::Graph> "
GRAPHS = "std::vector<std::unique_ptr<ge::Graph>> "

_ATTRIBUTE_TYPES = {
    "Int": "int64_t ",
    "Float": "float ",
    "Bool": "bool ",
    "String": "const char *",
    "Type": "ge::DataType ",
    "Tensor": "std::unique_ptr<ge::Tensor> ",
    "ListInt": "const std::vector<int64_t> &",
    "ListFloat": "const std::vector<float> &",
    "ListBool": "const std::vector<uint8_t> &",
    "ListType": "const std::vector<ge::DataType> &",
    "ListString": "const std::vector<const char *> &",
    "ListListInt": "const std::vector<std::vector<int64_t>> &",
}
_NUMBERS = ("Int", "Float", "Bool")
# The kinds of argument that each parameter type accepts, for detecting ambiguous overloads.
_ACCEPTED = {
    OPERAND: {"holder", "null", "number", "numbers"},
    HOLDER: {"holder", "null"},
    "const EsGraphBuilder *": {"null"},
    GRAPH: {"null"},
    **{_ATTRIBUTE_TYPES[kind]: {"number"} for kind in (*_NUMBERS, "Type")},
    _ATTRIBUTE_TYPES["Tensor"]: {"null"},
    **{_ATTRIBUTE_TYPES[f"List{kind}"]: {"numbers"} for kind in _NUMBERS},
}


class Strictness(Enum):
    """How an overload restricts its new inputs, so that it is not ambiguous with earlier ones."""

    NONE = "they are as usual"
    REQUIRED = "they have no default, and nullptr is refused"
    HOLDERS = "they must also be holders"


class Parameter(NamedTuple):
    type: str
    name: str
    default: str | None = None
    refuses_null: bool = False

    @property
    def accepted(self) -> set[str]:
        return ({self.type} | _ACCEPTED.get(self.type, set())) - {"null" * self.refuses_null}


class Plan(NamedTuple):
    overloads: list[list[Parameter]]  # from the oldest
    warning: str | None = None


def plan_overloads(current: Signature, history: Sequence[Prototype]) -> Plan:
    """`history` is the operator's earlier prototypes, from the oldest."""
    alone, counts = [_parameters(current, len(current.inputs))], []
    for old, new in pairwise([*history, current.prototype]):
        if problems := incompatibilities(old, new, with_types=False):
            return Plan(alone, f"Programs for an earlier release may not compile: {problems[0]}.")
        if len(new.inputs) > len(old.inputs) and not _defaults_suffice(old, new):
            counts.append(len(old.inputs))
    # Overloads are chosen oldest first, so each stays as it was in its own release.
    overloads: list[list[Parameter]] = []
    for earlier, count in pairwise([0, *counts, len(current.inputs)]):
        choices = (_parameters(current, count, earlier, each) for each in Strictness)
        clear = (x for x in choices if not any(_is_ambiguous(x, other) for other in overloads))
        if (chosen := next(clear, None)) is None:
            return Plan(alone, "An overload for an earlier release's inputs would be ambiguous.")
        overloads.append(chosen)
    return Plan(overloads)


def _defaults_suffice(old: Prototype, new: Prototype) -> bool:
    before = Signature(old, CPP_KEYWORDS)
    ends_with_inputs = not (before.attributes or before.counts or before.subgraphs)
    takes_number = any(each.kind in _NUMBERS for each in new.attributes)
    return ends_with_inputs and not before.takes_builder and not takes_number


def _parameters(
    current: Signature, count: int, earlier: int = 0, strictness: Strictness = Strictness.NONE
) -> list[Parameter]:
    """The parameters of the overload with `count` inputs. The previous one has `earlier` inputs."""
    inputs = list(current.inputs.items())[:count]
    own = Signature(
        replace(current.prototype, inputs=current.prototype.inputs[:count]), CPP_KEYWORDS
    )
    is_strict = strictness is not Strictness.NONE
    needs_attribute = any(each.required for each in current.attributes.values())
    defaulted = [] if needs_attribute or is_strict else own.defaulted_inputs
    parameters = []
    for position, (name, slot) in enumerate(inputs):
        is_new = is_strict and position >= earlier
        only_holder = not own.takes_numbers or (is_new and strictness is Strictness.HOLDERS)
        kind = HOLDERS if slot.arity is Arity.DYNAMIC else HOLDER if only_holder else OPERAND
        parameters.append(Parameter(kind, name, "nullptr" if name in defaulted else None, is_new))
    if not inputs:
        parameters.append(Parameter("const EsGraphBuilder &", "owner_builder"))
    elif own.takes_builder:
        default = "nullptr" if own.defaulted_inputs and not needs_attribute else None
        parameters.append(Parameter("const EsGraphBuilder *", "owner_builder", default))
    parameters += [Parameter("int64_t ", name) for name in current.counts]
    for name, slot in current.subgraphs.items():
        parameters.append(Parameter(GRAPHS if slot.arity is Arity.DYNAMIC else GRAPH, name))
    for name, each in current.attributes.items():
        default = None if each.required else "nullptr"
        if default and each.kind != "Tensor":
            default = literal(each.kind, each.default, "ge::")
            # In plain braces, a list that holds one empty list would be taken for an empty one.
            default = default.replace("{}", "std::vector<int64_t>{}", default.count("{") - 1)
        parameters.append(Parameter(_ATTRIBUTE_TYPES[each.kind], name, default))
    return parameters


def _is_ambiguous(one: Sequence[Parameter], other: Sequence[Parameter]) -> bool:
    """Whether some call would match both overloads."""
    fewest = max(sum(each.default is None for each in overload) for overload in (one, other))
    pairs = list(zip(one, other, strict=False))
    return fewest <= len(pairs) and all(x.accepted & y.accepted for x, y in pairs[:fewest])
