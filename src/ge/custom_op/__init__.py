"""GE's `ge.custom_op`: operators that are opaque Python, and run on the host engine."""

from ge.custom_op.context import EagerOpExecutionContext, get_execute_ctx
from ge.custom_op.declarations import register_op
from ge.custom_op.implementations import (
    BaseCustomOp,
    EagerExecuteOp,
    OpImplDescriptor,
    clear_registered_op_impls,
    get_registered_op_impl_by_descriptor_key,
    get_registered_op_impl_dicts,
    get_registered_op_impls,
    register_op_impl,
)

__all__ = [
    "BaseCustomOp", "EagerExecuteOp", "EagerOpExecutionContext", "OpImplDescriptor",
    "clear_registered_op_impls", "get_execute_ctx", "get_registered_op_impl_by_descriptor_key",
    "get_registered_op_impl_dicts", "get_registered_op_impls", "register_op", "register_op_impl",
]  # fmt: skip
