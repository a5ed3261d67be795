"""The calls of Huawei's `acl` that GE's scripts make, on a CPU.

As there, no call raises. A failure gives a code other than 0, or a null handle, pointer or size,
and `get_recent_err_msg` then gives its cause.
"""

from __future__ import annotations

import json
import os
import sys

from acl import mdl, rt, util
from acl.buffers import (
    create_data_buffer,
    create_tensor_desc,
    destroy_data_buffer,
    destroy_tensor_desc,
    get_data_buffer_addr,
    get_data_buffer_size,
    get_data_buffer_size_v2,
    get_tensor_desc_dim_v2,
    get_tensor_desc_num_dims,
    get_tensor_desc_size,
)
from acl.codes import get_recent_err_msg, gives_code
from ge._base.paths import path_of
from ge._compat.device.streams import wait_for_all
from ge.error import FileError

__all__ = [
    "create_data_buffer", "create_tensor_desc", "destroy_data_buffer", "destroy_tensor_desc",
    "finalize", "get_data_buffer_addr", "get_data_buffer_size", "get_data_buffer_size_v2",
    "get_recent_err_msg", "get_tensor_desc_dim_v2", "get_tensor_desc_num_dims",
    "get_tensor_desc_size", "init", "mdl", "rt", "util",
]  # fmt: skip


@gives_code
def init(config_path: str | os.PathLike[str] | None = None) -> None:
    """Nothing needs setting up. What the JSON file asks of a card gets a notice."""
    if not config_path:
        return
    try:
        settings = json.loads(path_of(config_path).read_bytes())
    except (OSError, ValueError) as problem:
        raise FileError(f"cannot read {config_path}: {problem}") from None
    if settings:
        print(f"acl: the settings in {config_path} have no effect on a CPU", file=sys.stderr)


@gives_code
def finalize() -> None:
    """Wait for the streams. Handles and memory stay valid, since destructors may come later."""
    wait_for_all()
