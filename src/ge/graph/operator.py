"""GE's `Operator`: a handle through which a plug-in describes one node."""

from __future__ import annotations

from ge.error import GeError
from ge.graph.checks import Uncopyable, expect, expect_integer
from ge.graph.node import InputPort, Node, OutputPort


class Operator(Uncopyable):
    """Sets a node's attributes and declares its ports, in order."""

    _node: Node

    def __init__(self) -> None:
        raise GeError("an Operator cannot be constructed directly")

    @classmethod
    def of(cls, node: Node) -> Operator:
        operator = cls.__new__(cls)
        operator._node = node
        return operator

    @property
    def name(self) -> str:
        return self._node.name

    @property
    def type(self) -> str:
        return self._node.type

    def set_attr(self, name: str, value: object) -> None:
        self._node.set_attr(name, value)

    def register_input(self, name: str) -> None:
        self.register_dynamic_input(name, 1)

    def register_optional_input(self, name: str) -> None:
        self.register_dynamic_input(name, 1)

    def register_output(self, name: str) -> None:
        self.register_dynamic_output(name, 1)

    def register_dynamic_input(self, name: str, count: int) -> None:
        self._node.inputs += [InputPort(group) for group in _repeated(name, count)]

    def register_dynamic_output(self, name: str, count: int) -> None:
        self._node.outputs += [OutputPort(group) for group in _repeated(name, count)]


def _repeated(name: str, count: int) -> list[str]:
    return [expect(name, str, "name")] * expect_integer(count, "count")
