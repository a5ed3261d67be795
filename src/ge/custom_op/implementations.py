"""`register_op_impl`: the class whose `execute` computes a declared operator."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from ge._base.types import Array
from ge._runtime.host import HANDLERS, Wanted
from ge.custom_op import attributes
from ge.custom_op.context import EagerOpExecutionContext, current
from ge.error import GeError, UnsupportedError
from ge.graph.checks import expect
from ge.runtime import Tensor

Class = TypeVar("Class", bound=type)


class BaseCustomOp:
    """An optional base class."""


class EagerExecuteOp(BaseCustomOp):
    """An optional base class for an implementation that has `execute`."""


@dataclass(frozen=True)
class OpImplDescriptor:
    descriptor_key: str
    op_type: str
    module_name: str
    class_name: str
    cls: type


_registered: dict[str, OpImplDescriptor] = {}


def register_op_impl(*, op_type: str) -> Callable[[Class], Class]:
    """The class is made without arguments, once for each node of each compiled model."""
    if not expect(op_type, str, "op_type"):
        raise ValueError("op_type is empty")

    def register(cls: Class) -> Class:
        if not inspect.isclass(cls) or inspect.isabstract(cls):
            raise TypeError(f"register_op_impl needs a concrete class, not {cls!r}")
        if not callable(getattr(cls, "execute", None)):
            if hasattr(cls, "declare_launch_args"):
                problem = "declare_launch_args starts an Ascend kernel"
                raise UnsupportedError(f"{cls.__name__} needs an execute method: {problem}")
            raise TypeError(f"{cls.__name__} needs an execute method")
        if op_type in _registered:
            raise ValueError(
                f"{op_type} is implemented already, by {_registered[op_type].class_name}"
            )
        names = cls.__module__, cls.__name__
        _registered[op_type] = OpImplDescriptor(":".join([*names, op_type]), op_type, *names, cls)
        HANDLERS[op_type] = partial(_Handler, cls)
        return cls

    return register


def get_registered_op_impls() -> list[OpImplDescriptor]:
    return list(_registered.values())


def get_registered_op_impl_dicts() -> list[dict[str, Any]]:
    return [{k: v for k, v in vars(each).items() if k != "cls"} for each in _registered.values()]


def get_registered_op_impl_by_descriptor_key(descriptor_key: str) -> OpImplDescriptor | None:
    return next((x for x in _registered.values() if x.descriptor_key == descriptor_key), None)


def clear_registered_op_impls() -> None:
    """Models that are loaded already keep theirs."""
    while _registered:
        del HANDLERS[_registered.popitem()[0]]


class _Handler:
    def __init__(self, cls: type, details: Mapping[str, Any]) -> None:
        self.execute, self.details = cls().execute, details
        self.attributes = {name: attributes.read(x) for name, x in details["attributes"].items()}
        parameters = inspect.signature(self.execute).parameters.values()
        self.takes_context = len(parameters) == 1 and all(
            x.name in ("ctx", "context") or "ExecutionContext" in str(x.annotation)
            for x in parameters
        )

    def __call__(self, arrays: list[Array], wanted: list[Wanted]) -> Sequence[Any]:
        details, remaining = self.details, iter(arrays)
        ties: dict[int, int] = dict(details["ties"])
        # A model never writes its inputs, so an operator that does gets copies.
        groups = [
            [
                Tensor(x.copy() if n in ties.values() else x)
                for x in itertools.islice(remaining, count)
            ]
            for n, (_, count) in enumerate(details["inputs"])
        ]
        context = EagerOpExecutionContext(groups, self.attributes, len(wanted))
        for output, tied in ties.items():
            first, start = sum(details["outputs"][:output]), sum(map(len, groups[:tied]))
            for offset in range(len(groups[tied])):
                context.make_output_ref_input(first + offset, start + offset)
        token = current.set(context)
        try:
            returned = self.execute(context) if self.takes_context else self._spelled_out(groups)
        finally:
            current.reset(token)
        if type(returned) is int and returned:
            raise GeError(f"execute gives status {returned}")
        if returned is not None and type(returned) is not int:
            listed = returned if isinstance(returned, tuple | list) else [returned]
            return [x for each in listed for x in (each if isinstance(each, list) else [each])]
        outputs = [context.get_output_tensor(index) for index in range(len(wanted))]
        if None in outputs:
            raise GeError(f"execute neither returns nor allocates output {outputs.index(None)}")
        return outputs

    def _spelled_out(self, groups: Sequence[list[Tensor]]) -> Any:
        pairs = zip(self.details["inputs"], groups, strict=True)
        inputs = (x if arity == "dynamic" else next(iter(x), None) for (arity, _), x in pairs)
        return self.execute(*inputs, **self.attributes)
