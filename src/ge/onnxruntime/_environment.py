"""What a program sets or asks for the whole process."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ge._base.version import VERSION
from ge.onnxruntime._enumerations import OrtAllocatorType, OrtMemType
from ge.onnxruntime._errors import InvalidArgument

FOLLOWED_VERSION = "1.32.0"  # programs compare it with the release that a feature needs
_SEVERITIES = range(5)


@dataclass
class _Defaults:
    seed: int | None = None
    threads: int = 0  # of the sessions that have none of their own


DEFAULTS = _Defaults()


def get_version_string() -> str:
    return FOLLOWED_VERSION


def get_build_info() -> str:
    return f"anyge {VERSION}, with the interface of ONNX Runtime {FOLLOWED_VERSION}"


def print_debug_info() -> None:
    print(get_build_info())


def has_collective_ops() -> bool:
    return False


def set_seed(seed: int) -> None:
    """For the random operators of later sessions."""
    DEFAULTS.seed = operator.index(seed)


def set_global_thread_pool_sizes(
    intra_op_num_threads: int = 0, inter_op_num_threads: int = 0
) -> None:
    """For later sessions whose `use_per_session_threads` is False."""
    DEFAULTS.threads = operator.index(intra_op_num_threads)


# The rest controls what we do not have: a log, telemetry, libraries for a GPU, and allocators that
# sessions share. None of it can change an answer.


def set_default_logger_severity(severity: int) -> None:
    if severity not in _SEVERITIES:
        raise InvalidArgument(f"a severity is a number from 0 to 4, not {severity!r}")


def set_default_logger_verbosity(level: int) -> None: ...


def set_default_logger_callback(callback: Callable[..., object] | None, *more: object) -> None: ...


def enable_telemetry_events() -> None: ...


def disable_telemetry_events() -> None: ...


def preload_dlls(
    cuda: bool = True, cudnn: bool = True, msvc: bool = True, directory: str | None = None
) -> None: ...


@dataclass(frozen=True)
class OrtMemoryInfo:
    name: str
    allocator_type: OrtAllocatorType
    device_id: int
    mem_type: OrtMemType


class OrtArenaCfg:
    def __init__(self, *settings: int | Mapping[str, int]) -> None:
        self.settings = settings


def create_and_register_allocator(
    mem_info: OrtMemoryInfo, arena_cfg: OrtArenaCfg | None
) -> None: ...


def create_and_register_allocator_v2(
    provider_type: str,
    mem_info: OrtMemoryInfo,
    options: Mapping[str, str],
    arena_cfg: OrtArenaCfg | None,
) -> None: ...
