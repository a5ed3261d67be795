"""Operators that end a run with an error, and the text of their messages."""

from __future__ import annotations

from ge.es import all as ops
from ge.frontends.tensorflow.converters import Site, converts
from ge.frontends.tensorflow.gates import behind
from ge.frontends.tensorflow.values import Holder, Text, Value


@converts("Assert", hints="summarize")
def assertion(condition: Holder, *data: Value, site: Site) -> list[Value]:
    words = " ".join(each.text for each in data if isinstance(each, Text) and each.text)
    message = f"assertion failed: {words}" if words else "assertion failed"
    ops.Check(behind(condition, site.closed_gates), message=message)
    return []


@converts("CheckNumerics", "CheckNumericsV2")
def check_numerics(x: Holder, *, message: str, site: Site) -> Holder:
    is_finite = ops.IsFinite(behind(x, site.closed_gates))
    ops.Check(is_finite, message=f"{message}: the tensor has a NaN or an infinity")
    return x


@converts("EnsureShape")
def ensure_shape(x: Value, *, shape: list[int] | None) -> Value:
    return ops.EnsureShape(x, shape=shape) if shape is not None and isinstance(x, Holder) else x


@converts("StringFormat", hints="placeholder summarize")
def formatted(*inputs: Value, template: str = "%s") -> Text:
    """Only messages can use it, and they keep its placeholders."""
    return Text("a string", template)
