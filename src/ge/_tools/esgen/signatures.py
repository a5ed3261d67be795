"""The parameters of an operator's function, in the order that all three languages share."""

from __future__ import annotations

import keyword
from collections.abc import Container
from dataclasses import dataclass, field

from ge.graph.prototype import ATTRIBUTE_KINDS, Arity, Attribute, Prototype, Slot

WITHOUT_FUNCTIONS = frozenset({
    "Data", "RefData", "AippData", "AnnData", "Variable", "Switch", "StreamSwitch", "Merge",
    "StreamMerge", "Enter", "Exit", "LoopCond", "NextIteration",
})  # fmt: skip
"""These get no function, as in GE. `GraphBuilder.apply` builds those that have a definition."""

PYTHON_KEYWORDS = frozenset(keyword.kwlist)
# C and C++ keywords, and the macros that standard headers or compilers define.
_CPP_WORDS = """alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t
    char16_t char32_t class co_await co_return co_yield compl concept const const_cast consteval
    constexpr constinit continue decltype default delete do double dynamic_cast else enum explicit
    export extern false float for friend goto if inline int long mutable namespace new noexcept not
    not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires
    restrict return short signed sizeof static static_assert static_cast struct switch template this
    thread_local throw true try typedef typeid typename typeof union unsigned using virtual void
    volatile wchar_t while xor xor_eq errno linux unix NULL NAN INFINITY EOF int64_t"""
CPP_KEYWORDS = frozenset(_CPP_WORDS.split())


def why_unsupported(prototype: Prototype) -> str | None:
    if prototype.name in WITHOUT_FUNCTIONS:
        return "the builder makes it, or it is TensorFlow 1's control flow"
    if prototype.name in PYTHON_KEYWORDS | CPP_KEYWORDS:
        return "its name is a keyword"
    if prototype.name == "log":
        return "its header would be es_log.h, which every package has"
    for attribute in prototype.attributes:
        if attribute.kind not in ATTRIBUTE_KINDS:
            return f"attribute {attribute.name} has type {attribute.kind}"
        if attribute.kind == "Tensor" and attribute.default is not None:
            return f"attribute {attribute.name} has a tensor as its default"
    return None


@dataclass
class _Names:
    keywords: Container[str]
    taken: set[str] = field(default_factory=set)

    def claim(self, name: str, prefix: str, *endings: str) -> str:
        """Reserve an unused name. In C a list takes extra parameters with these `endings`."""
        if name.startswith(("_", "es_")):  # generated code keeps these for itself
            name = prefix + name
        while name in self.keywords or self.taken & {name + end for end in ("", *endings)}:
            name = prefix + name
        self.taken |= {name + end for end in ("", *endings)}
        return name


class Signature:
    """An operator's parameters, keyed by the names that they get in the target language."""

    def __init__(self, prototype: Prototype, keywords: Container[str]) -> None:
        def counted(is_list: bool) -> tuple[str, ...]:
            return ("_num", "_inner_num") if is_list and keywords is CPP_KEYWORDS else ()

        self.prototype, names = (
            prototype,
            _Names(keywords, {"owner_builder", "owner_graph_builder"}),
        )
        self.inputs: dict[str, Slot] = {
            names.claim(x.name, "in_", *counted(x.arity is Arity.DYNAMIC)): x
            for x in prototype.inputs
        }
        self.counts: dict[str, Slot] = {
            names.claim(f"{x.name}_num", "out_"): x
            for x in prototype.outputs
            if x.arity is Arity.DYNAMIC
        }
        self.subgraphs: dict[str, Slot] = {
            names.claim(x.name, "subgraph_", *counted(x.arity is Arity.DYNAMIC)): x
            for x in prototype.subgraphs
        }
        self.attributes: dict[str, Attribute] = {
            names.claim(x.name, "attr_", *counted(x.kind.startswith("List"))): x
            for x in in_call_order(prototype)
        }
        fields, inputs = _Names(keywords), {slot.name for slot in prototype.inputs}
        self.outputs: dict[str, Slot] = {
            fields.claim(
                "ref_" * (x.name in inputs) + x.name, "out_", *counted(x.arity is Arity.DYNAMIC)
            ): x
            for x in prototype.outputs
        }

    @property
    def takes_builder(self) -> bool:
        """Whether it needs a builder parameter, because no required input can supply one."""
        return all(slot.arity is Arity.OPTIONAL for slot in self.inputs.values())

    @property
    def takes_numbers(self) -> bool:
        """Whether its inputs may be tensor-like values."""
        return len(self.inputs) > 1 or self.takes_builder

    @property
    def defaulted_inputs(self) -> list[str]:
        """The inputs that get a default: optional ones that no required positional one follows."""
        names: list[str] = []
        for name, slot in reversed(self.inputs.items()):
            if self.counts or self.subgraphs or slot.arity is not Arity.OPTIONAL:
                break
            names.insert(0, name)
        return names


def in_call_order(prototype: Prototype) -> list[Attribute]:
    return sorted(prototype.attributes, key=lambda attribute: not attribute.required)
