"""The calls of Huawei's `acl` that GE's scripts make, on a CPU.

As there, no call raises. A failure gives a code other than 0, or a null handle, pointer or size,
and `get_recent_err_msg` then gives its cause. Only the modules that need Ascend's hardware raise.
"""

from __future__ import annotations

import os

from acl import dumps, mdl, rt, util
from acl.absent import AbsentModule
from acl.buffers import (
    create_data_buffer,
    create_tensor_desc,
    data_type_size,
    destroy_data_buffer,
    destroy_tensor_desc,
    get_data_buffer_addr,
    get_data_buffer_size,
    get_data_buffer_size_v2,
    get_tensor_desc_dim,
    get_tensor_desc_dim_v2,
    get_tensor_desc_element_count,
    get_tensor_desc_num_dims,
    get_tensor_desc_size,
    get_tensor_desc_type,
    update_data_buffer,
)
from acl.codes import get_recent_err_msg, gives_code, gives_value
from ge._compat.device.streams import wait_for_all

__all__ = [
    "blas", "create_data_buffer", "create_tensor_desc", "data_type_size", "destroy_data_buffer",
    "destroy_tensor_desc", "finalize", "fv", "get_data_buffer_addr", "get_data_buffer_size",
    "get_data_buffer_size_v2", "get_recent_err_msg", "get_soc_name", "get_tensor_desc_dim",
    "get_tensor_desc_dim_v2", "get_tensor_desc_element_count", "get_tensor_desc_num_dims",
    "get_tensor_desc_size", "get_tensor_desc_type", "himpi", "init", "mdl", "media", "op", "prof",
    "rt", "update_data_buffer", "util",
]  # fmt: skip

blas, fv, himpi, media, op, prof = (
    AbsentModule(f"acl.{name}") for name in ("blas", "fv", "himpi", "media", "op", "prof")
)


@gives_code
def init(config_path: str | os.PathLike[str] | None = None) -> None:
    """Nothing needs setting up, but the JSON file may ask for dumps of tensors."""
    if config_path:
        dumps.Process.requests = dumps.read_requests(config_path)


@gives_code
def finalize() -> None:
    """Wait for the streams, and end dumping. Handles and memory stay valid, since destructors may
    come later."""
    wait_for_all()
    dumps.finalize_dump()


@gives_value("")
def get_soc_name() -> str:
    """As a model that is built here records it, such as `cpu-avx2`."""
    from ge._runtime.target import find_target

    return f"cpu-{find_target().name}"
