"""Making a user's operator definition double as its graph-building (ES) function."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from ge.graph.prototype import Arity, Prototype


def also_building(function: Callable[..., Any], prototype: Prototype) -> Callable[..., Any]:
    """Wrap `function` so that, called on a builder's tensors, it adds a node as ES functions do.

    The length of a dynamic output `y` is then passed as `y_num`. A call without tensors needs
    `owner_builder`.
    """
    signature = inspect.signature(function)
    ports = len(prototype.inputs) + len(prototype.subgraphs)
    optional = {n for n, slot in enumerate(prototype.inputs) if slot.arity is Arity.OPTIONAL}
    lenient = [
        each.replace(default=None) if position in optional else each
        for position, each in enumerate(signature.parameters.values())
    ]

    @functools.wraps(function)
    def call(*arguments: Any, owner_builder: Any = None, **named: Any) -> Any:
        groups = (x if isinstance(x, list | tuple) else [x] for x in (*arguments, *named.values()))
        holders = (x for group in groups for x in group if hasattr(x, "get_owner_builder"))
        builder = owner_builder or next((holder.get_owner_builder() for holder in holders), None)
        if builder is None:
            return function(*arguments, **named)
        dynamic = (slot for slot in prototype.outputs if slot.arity is Arity.DYNAMIC)
        counts = [named.pop(f"{slot.name}_num", None) for slot in dynamic]
        given = signature.bind_partial(*arguments, **named).arguments
        for each in (x for x in lenient if x.name not in given and x.default is x.empty):
            if not any(x.name == each.name and x.counts for x in prototype.attributes):
                raise TypeError(f"{prototype.name} needs {each.name}")
        values = {each.name: given.get(each.name) for each in lenient[ports:]}
        inputs = [given.get(each.name) for each in lenient[:ports]]
        count = len(prototype.inputs)
        results = builder.apply(prototype.name, inputs[:count], values, counts, inputs[count:])
        return tuple(results) if len(results) > 1 else results[0]

    return call
