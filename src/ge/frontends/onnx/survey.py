"""All that we refuse in an ONNX model, where importing and compiling stop at the first.

Each node is converted and then lowered. What a refused node would give is replaced by an input of
the type that ONNX infers for it, so the nodes after it are judged on their own. Where that type is
unknown it is guessed, and only an operator or an attribute is held against the nodes that follow.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import onnx
from onnx import shape_inference

from ge._base.symbolic import keeping_recent
from ge._compiler.loops.tensor import NotConstantError
from ge._runtime.description import Port
from ge._runtime.text import Strings
from ge.error import GeError, GraphError, ShapeError, UnsupportedError
from ge.es import GraphBuilder, TensorHolder
from ge.es import all as ops
from ge.frontends.onnx import ports
from ge.frontends.onnx.importer import Scope
from ge.frontends.onnx.library import (
    Library,
    Opsets,
    node_name,
    operator_name,
    opsets_of,
    subgraphs_of,
)
from ge.frontends.onnx.order import in_running_order, needed_names, reads_of
from ge.frontends.onnx.protos import declared_port
from ge.frontends.onnx.structure import check_names, weight_names
from ge.frontends.onnx.values import Items, Value, parts_of
from ge.graph.names import INPUT_TYPES
from ge.graph.node import in_dependency_order
from ge.ops.core.application import check_type
from ge.ops.core.lowering import Lowering

_MISSING = "the operator is not supported"
_PLACE = re.compile(r'(ONNX )?[\w.]+ ".*?": ')


class Refusal(NamedTuple):
    node: str
    operator: str  # or "input" or "initializer"
    cause: str


class Survey(NamedTuple):
    refusals: list[Refusal]
    partly_checked: int  # the nodes whose inputs' types were guessed


@keeping_recent()
def survey(model: onnx.ModelProto) -> Survey:
    """A fault of the whole file, such as a cycle, is raised."""
    check_names(model)
    known, opsets, graph = _Tolerant(model), opsets_of(model.opset_import), model.graph
    known.refuse_unsupported(graph.node, opsets, graph.sparse_initializer)
    findings = _Findings(GraphBuilder(graph.name), _inferred_ports(model), needed_names(graph))
    scope = _Surveyor(
        known, opsets, findings.builder, itertools.count(), Strings(), findings=findings
    )
    weights = set(weight_names(graph))
    for value in (x for x in graph.input if x.name not in weights):
        with scope.at(value.name, "input"):
            scope.values[value.name] = findings.new_input(declared_port(value.name, value.type))
    scope.convert_graph(graph)
    return Survey(list(dict.fromkeys(findings.refusals)), findings.partly_checked)


def _inferred_ports(model: onnx.ModelProto) -> dict[str, Port]:
    with suppress(Exception):  # it has errors of many kinds, and a limit of 2 GB
        model = shape_inference.infer_shapes(model)
    found = {}
    for value in (*model.graph.value_info, *model.graph.output):
        with suppress(GeError):
            if (port := declared_port(value.name, value.type)).shape is not None:
                found[value.name] = port
    return found


class _Tolerant(Library):
    def refuse_unsupported(
        self,
        nodes: Iterable[onnx.NodeProto],
        opsets: Opsets,
        sparse: Iterable[onnx.SparseTensorProto] = (),
    ) -> None:
        """Only what expands too far. A missing operator is recorded when its node is reached."""
        self.missing_operators(nodes, opsets, sparse)


class _Findings:
    """What the scopes of one survey share."""

    def __init__(self, builder: GraphBuilder, inferred: dict[str, Port], needed: set[str]) -> None:
        self.refusals: list[Refusal] = []
        self.partly_checked = 0
        self.builder, self.inferred, self.needed = builder, inferred, needed
        self.guessed: set[str] = set()
        self.enclosing: list[bool] = []  # for each node being converted, whether it reads a guess
        self._lowering, self._input_count = Lowering(), 0

    def new_input(self, port: Port) -> Value:
        first, self._input_count = self._input_count, self._input_count + len(port.tensors)
        value = ports.create_input(self.builder, replace(port, name=f"\0{first}"), first)
        for holder in parts_of(value):
            check_type(holder.node.outputs[0].description.data_type.dtype, "it")
        return value

    def is_lowered(self, holder: TensorHolder) -> bool:
        with suppress(GeError):
            return holder.get_owner_builder() is self.builder and self.lower([holder])
        return False

    def lower(self, values: Iterable[Value]) -> bool:
        """False if only a call would show enough."""
        lowering = self._lowering
        used = (x.known if isinstance(x, Items) and x.known is not None else [x] for x in values)
        nodes = [holder.node for holder in parts_of(*itertools.chain(*used))]
        try:
            for node in in_dependency_order(nodes, lowering.results):
                declared = node.outputs[0].description if node.type in INPUT_TYPES else None
                if declared and declared.declared_shape is not None:
                    lowering.add_input(node, declared.declared_shape, declared.data_type.dtype)
            lowering.lower([], first=nodes)
        except NotConstantError:
            return False
        except ShapeError:
            if lowering.program.decisions.has_guessed:
                return False
            raise
        return True


@dataclass(kw_only=True)
class _Surveyor(Scope):
    findings: _Findings

    @contextmanager
    def at(self, name: str, kind: str) -> Iterator[None]:
        try:
            with super().at(name, kind):
                yield
        except GeError as error:
            if kind not in ("input", "initializer"):
                raise
            self._refuse(name, kind, _cause(error))
            self._replace(name)

    def _convert_all(self, nodes: Sequence[onnx.NodeProto]) -> None:
        findings = self.findings
        for node in in_running_order(nodes):
            is_guess = any(findings.enclosing) or not findings.guessed.isdisjoint(reads_of(node))
            findings.enclosing.append(is_guess)
            is_sound = self._check(node, is_guess)
            findings.enclosing.pop()
            for name in filter(None, node.output):
                if not is_sound or (
                    is_guess and not findings.enclosing and name in findings.inferred
                ):
                    self._replace(name, self.values.get(node.input[0]) if node.input else None)
                elif is_guess:
                    findings.guessed.add(name)

    def _check(self, node: onnx.NodeProto, is_guess: bool) -> bool:
        """Whether later nodes can use the values that it has given."""
        findings, earlier = self.findings, len(self.findings.refusals)
        is_outermost, is_sound = len(findings.enclosing) == 1, False
        try:
            if not self.library.supports(node, self.opsets):
                raise UnsupportedError(_MISSING)
            super()._convert_all([node])
            if len(findings.refusals) == earlier:
                # The nodes within another are lowered with it, and those that nothing needs never.
                needed = (self.values[name] for name in node.output if name in findings.needed)
                is_sound = not is_outermost or findings.lower(x for x in needed if x is not None)
        except GeError as error:
            is_own = len(findings.refusals) == earlier  # else a node within it is the cause
            if is_own and (not is_guess or _holds_for_any_inputs(error)):
                self._refuse(node_name(node), operator_name(node), _cause(error))
            self._refuse_missing_within(node)
        if is_outermost and len(findings.refusals) == earlier:
            findings.partly_checked += is_guess or not is_sound
        return is_sound

    def _refuse_missing_within(self, node: onnx.NodeProto) -> None:
        """Its subgraphs may never have been converted."""
        for inner in (inner for graph in subgraphs_of(node) for inner in graph.node):
            if not self.library.supports(inner, self.opsets):
                self._refuse(node_name(inner), operator_name(inner), _MISSING)
            self._refuse_missing_within(inner)

    def _refuse(self, name: str, operator: str, cause: str) -> None:
        self.findings.refusals.append(Refusal(self.prefix + name, operator, cause))

    def _replace(self, name: str, operand: Value | None = None) -> None:
        """The guess is that a node gives what it takes as its first `operand`."""
        findings = self.findings
        if not findings.enclosing and name in findings.inferred:
            with suppress(GeError):  # its type may be what was refused
                self.values[name] = findings.new_input(findings.inferred[name])
                return
        if not (isinstance(operand, TensorHolder) and findings.is_lowered(operand)):
            operand = self.builder.create_const(np.zeros((), np.float32))
        self.values[name] = ops.Identity(operand)  # a converter would read a bare constant's value
        findings.guessed.add(name)


def _holds_for_any_inputs(error: GeError) -> bool:
    """A wrong guess shows as an error about a shape or about an operand's type."""
    is_about_attributes = isinstance(error, UnsupportedError | GraphError)
    return is_about_attributes or _cause(error).endswith("is not supported")


def _cause(error: GeError) -> str:
    """Without the node's name and operands, so that equal causes can be listed together."""
    line = str(error).partition("\n")[0]
    return line[place.end() :] if (place := _PLACE.match(line)) else line
