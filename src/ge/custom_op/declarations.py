"""`register_op`: a function of descriptions is an operator's prototype and its shape rule."""

from __future__ import annotations

import inspect
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import NoneType
from typing import Any

from ge import graph, runtime
from ge._base.limits import LARGEST_RANK, LARGEST_SIZE
from ge._compiler.loops.host import call_host
from ge._compiler.loops.tensor import Tensor
from ge.custom_op import attributes
from ge.error import GeError, GraphError, ShapeError, UnsupportedError
from ge.graph.checks import expect, expect_list
from ge.graph.prototype import Arity, Prototype, Slot
from ge.graph.registry import Definition, Effect, register
from ge.graph.tensor_desc import UNKNOWN_DIM
from ge.ops.core.building import also_building
from ge.ops.core.definition import NeedsNode, annotation, attribute_of
from ge.runtime import TensorDesc


def register_op(
    *, op_type: str, mutates_args: Sequence[str | tuple[str, int]] = ()
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Declare an operator. Called on a builder's tensors, the result adds a node of it.

    `mutates_args` ties outputs to inputs: names in the order of the outputs, or (name, output).
    """
    if not expect(op_type, str, "op_type"):
        raise ValueError("op_type is empty")

    def declare(function: Callable[..., Any]) -> Callable[..., Any]:
        prototype = _prototype(op_type, function)
        lowering = _Lowering(function, prototype, _ties(prototype, mutates_args))
        effect = None if prototype.outputs else Effect.COMMUNICATES
        register(Definition(prototype, lowering, effect=effect, is_custom=True))
        return also_building(function, prototype)

    return declare


def _prototype(op_type: str, function: Callable[..., Any]) -> Prototype:
    hints, inputs, own = typing.get_type_hints(function), [], []
    for name, parameter in inspect.signature(function).parameters.items():
        hint = annotation(function, parameter, hints)
        if parameter.kind is parameter.KEYWORD_ONLY:
            hint = graph.Tensor if hint is runtime.Tensor else hint
            own.append(attribute_of(name, hint, parameter.default))
        elif parameter.default is not parameter.empty:
            raise TypeError(f"input {name} cannot have a default: attributes follow a bare *")
        else:
            inputs.append(_slot(name, hint, *Arity))
    if "return" not in hints:
        raise TypeError(f"{function.__name__} needs a return annotation, which gives its outputs")
    returned = [] if hints["return"] is NoneType else [hints["return"]]
    if typing.get_origin(hints["return"]) is tuple:
        returned = list(typing.get_args(hints["return"]))
    outputs = (
        _slot(f"output{n}", x, Arity.REQUIRED, Arity.DYNAMIC) for n, x in enumerate(returned)
    )
    return Prototype(op_type, inspect.getdoc(function) or "", (*inputs,), (*outputs,), (*own,))


def _slot(name: str, hint: Any, *allowed: Arity) -> Slot:
    arguments, arity = set(typing.get_args(hint)), None
    if hint is TensorDesc:
        arity = Arity.REQUIRED
    elif arguments == {TensorDesc} and typing.get_origin(hint) in (list, Sequence):
        arity = Arity.DYNAMIC
    elif arguments == {TensorDesc, NoneType}:
        arity = Arity.OPTIONAL
    if arity is None or arity not in allowed:
        forms = "a list of it" + ", or optional" * (Arity.OPTIONAL in allowed)
        raise TypeError(f"{name} must be a ge.runtime.TensorDesc or {forms}, not {hint}")
    return Slot(name, arity)


def _ties(prototype: Prototype, mutated: Sequence[str | tuple[str, int]]) -> dict[int, int]:
    """For the position of each tied output, that of its input."""
    names, ties = [slot.name for slot in prototype.inputs], dict[int, int]()
    for position, item in enumerate(expect_list(mutated, "mutates_args")):
        name, output = (item, position) if isinstance(item, str) else item
        if name not in names or output not in range(len(prototype.outputs)) or output in ties:
            raise ValueError(f"mutates_args cannot tie input {name} to output {output}")
        if prototype.inputs[names.index(name)].arity is not prototype.outputs[output].arity:
            raise ValueError(f"input {name} and output {output} must both be lists or tensors")
        ties[output] = names.index(name)
    return ties


@dataclass(frozen=True)
class _Lowering(NeedsNode):
    infer: Callable[..., Any]
    prototype: Prototype
    ties: Mapping[int, int]

    def __call__(self, node: graph.Node, /, *inputs: Any, **given: Any) -> list[Tensor]:
        prototype, groups = self.prototype, [_members(each) for each in inputs]
        if any(x.variable for position in self.ties.values() for x in groups[position]):
            raise UnsupportedError("it cannot change a variable: assign its output to it instead")
        defaults = {x.name: x.default for x in prototype.attributes if not x.required}
        values = {name: attributes.written(x) for name, x in (defaults | given).items()}
        values = {each.name: values[each.name] for each in prototype.attributes}
        inferred = self._inferred(inputs, values)
        counts = [sum(port.group == x.name for port in node.outputs) for x in prototype.outputs]
        results = []
        for position, (slot, count) in enumerate(zip(prototype.outputs, counts, strict=True)):
            own = groups[self.ties[position]] if position in self.ties else inferred[position]
            if len(own) != count:
                raise GraphError(f"{slot.name} has {count} tensors, but {len(own)} are inferred")
            results += [_form(each) for each in own]
        details = {
            "inputs": [
                [x.arity.value, len(n)] for x, n in zip(prototype.inputs, groups, strict=True)
            ],
            "outputs": counts,
            "ties": [[output, tied] for output, tied in self.ties.items()],
            "attributes": values,
        }
        return call_host(prototype.name, details, [x for group in groups for x in group], results)

    def _inferred(self, inputs: Sequence[Any], values: Mapping[str, Any]) -> list[list[Any]]:
        count = len(self.prototype.outputs)
        if count == len(self.ties):
            return []
        try:
            read = {name: attributes.read(value) for name, value in values.items()}
            results = self.infer(*map(_described, inputs), **read)
        except Exception as problem:
            error = GeError(f"{self.infer.__name__} raised {type(problem).__name__}: {problem}")
            raise error from problem
        is_bare = count == 1 and not isinstance(results, tuple)
        groups = [_members(each) for each in ([results] if is_bare else _members(results))]
        if (
            len(groups) != count
            or not all(isinstance(x, TensorDesc) for g in groups for x in g)
            or results is None
        ):
            raise GraphError(
                f"{self.infer.__name__} must describe {count} outputs, but gives {results!r}"
            )
        return groups


def _members(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [] if given is None else [given]


def _described(given: Tensor | list[Tensor] | None) -> Any:
    if not isinstance(given, Tensor):
        return given and list(map(_described, given))
    sizes = [size if isinstance(size, int) else UNKNOWN_DIM for size in given.shape]
    return TensorDesc(sizes, given.dtype)


def _form(given: Tensor | TensorDesc) -> tuple[Sequence[Any], Any]:
    if isinstance(given, Tensor):
        return given.shape, given.dtype
    sizes = list(given.shape)
    if len(sizes) > LARGEST_RANK or not all(UNKNOWN_DIM <= n <= LARGEST_SIZE for n in sizes):
        raise ShapeError(f"an output is inferred as {sizes}: it needs a rank, and sizes or -1")
    return [None if size == UNKNOWN_DIM else size for size in sizes], given.data_type.dtype
