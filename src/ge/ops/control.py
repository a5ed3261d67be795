"""Operators that pass tensors on, order other nodes or run subgraphs."""

from ge.loops.tensor import Tensor
from ge.ops.definition import Definition, Same, operator, register, slots
from ge.ops.prototype import Prototype


@operator()
def Identity(x: Same) -> Same:
    """`x` itself."""
    return x


@operator(outputs="*y")
def IdentityN(x: list[Tensor]) -> list[Tensor]:
    """Each tensor of `x` itself."""
    return x


@operator()
def TensorMove(x: Same) -> Same:
    """A copy of `x`."""
    return x


@operator()
def StopGradient(x: Same) -> Same:
    """`x` itself. It matters only when differentiating."""
    return x


@operator(outputs="")
def NoOp() -> None:
    """Does nothing. Control edges can meet at it."""


register(
    Definition(
        Prototype(
            "If",
            "Runs one of two subgraphs on `input`. It can be built, but not compiled.",
            inputs=slots("cond *input"),
            outputs=slots("*output"),
            attributes=(),
            subgraphs=slots("then_branch else_branch"),
        )
    )
)
