"""What `Assert` and `PrintV2` read. Much of it is text, from operators that GE lacks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ge.frontends.tensorflow.protos import type_name
from ge.frontends.tensorflow.schema import Message

_PASSING = ("Identity", "Switch", "Enter")
_JOINING = ("StringJoin", "Add", "AddV2")
_CONSTANT = ("Const", "HostConst", "StringFormat")


def needed_inputs(node: Message, nodes: Mapping[str, Message]) -> list[str]:
    """Nothing is printed, and an assertion's message has only the constant parts of its text."""
    inputs = _data_inputs(node)
    if node.op != "Assert":
        return [] if node.op == "PrintV2" else inputs
    types = dict(enumerate(map(type_name, node.attr["T"].list.type), 1)) if "T" in node.attr else {}
    needed: list[str] = []
    for position, text in enumerate(inputs):
        needed += _constant_parts(text, nodes) if types.get(position) == "DT_STRING" else [text]
    return needed


def _data_inputs(node: Message) -> list[str]:
    return [text for text in node.input if not text.startswith("^")]


def _constant_parts(text: str, nodes: Mapping[str, Message]) -> Iterator[str]:
    """A name that is no node's is a function's parameter, which may be constant too."""
    pending, seen = [(text, text)], set()
    while pending:
        read, source = pending.pop()
        node = nodes.get(source.partition(":")[0])
        if node is None or node.op in _CONSTANT:
            yield read
        elif node.name not in seen:
            seen.add(node.name)
            if node.op in _PASSING:
                pending += [(read, each) for each in _data_inputs(node)[:1]]
            elif node.op in _JOINING:
                pending += [(each, each) for each in _data_inputs(node)[::-1]]
