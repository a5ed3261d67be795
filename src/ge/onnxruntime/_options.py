"""`SessionOptions` and `RunOptions`. Their attributes that nothing reads change no answer."""

from __future__ import annotations

import copy
import operator
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn, Self

from ge.onnxruntime._edits import Edits
from ge.onnxruntime._entries import expect_supported
from ge.onnxruntime._enumerations import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    OrtExecutionProviderDevicePolicy,
)
from ge.onnxruntime._errors import InvalidArgument
from ge.onnxruntime._providers import OrtEpDevice, check_providers
from ge.onnxruntime._refused import refuse
from ge.onnxruntime._values import OrtValue


@dataclass(slots=True, eq=False, kw_only=True)
class _Options:
    """An attribute keeps the type of its default, and a misspelt one is an error."""

    logid: str = ""
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    _entries: dict[str, str] = field(default_factory=dict, repr=False)

    def __setattr__(self, name: str, value: Any) -> None:
        if (declared := self.__dataclass_fields__.get(name)) and not name.startswith("_"):
            kind: Any = type(declared.default)
            try:
                value = kind(os.fspath(value) if kind is str else operator.index(value))
            except (TypeError, ValueError):
                raise TypeError(f"{name} must be of type {kind.__name__}, not {value!r}") from None
        object.__setattr__(self, name, value)

    def _add_entry(self, key: str, value: str) -> None:
        if not (isinstance(key, str) and isinstance(value, str)):
            raise TypeError(f"a configuration entry is two strings, not {key!r} and {value!r}")
        expect_supported(key, value)
        self._entries[key] = value

    def _entry(self, key: str) -> str:
        if key not in self._entries:
            raise InvalidArgument(f'there is no configuration entry "{key}"')
        return self._entries[key]


@dataclass(slots=True, eq=False, kw_only=True)
class RunOptions(_Options):
    terminate: bool = False
    only_execute_path_to_fetches: bool = False

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._add_entry(key, value)

    def get_run_config_entry(self, key: str) -> str:
        return self._entry(key)

    def add_active_adapter(self, adapter: object) -> NoReturn:
        refuse("add_active_adapter", "feed the adapter's weights as inputs")


@dataclass(slots=True, eq=False, kw_only=True)
class SessionOptions(_Options):
    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    use_per_session_threads: bool = True
    use_deterministic_compute: bool = False
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    optimized_model_filepath: str = ""
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    _edits: Edits = field(default_factory=Edits, repr=False)
    _has_providers: bool = field(default=False, repr=False)
    _is_cancelled: bool = field(default=False, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._add_entry(key, value)

    def get_session_config_entry(self, key: str) -> str:
        return self._entry(key)

    def add_free_dimension_override_by_name(self, dim_name: str, dim_value: int) -> None:
        self._edits.sizes[dim_name] = _size(dim_name, dim_value)

    def add_free_dimension_override_by_denotation(self, dim_name: str, dim_value: int) -> None:
        self._edits.denoted_sizes[dim_name.lower()] = _size(dim_name, dim_value)

    def add_initializer(self, name: str, ortvalue: OrtValue) -> None:
        """A session takes the value that it has when the session is made."""
        if not isinstance(ortvalue, OrtValue):
            raise TypeError(
                f'initializer "{name}" must be an OrtValue, not {type(ortvalue).__name__}'
            )
        self._edits.weights[name] = ortvalue.numpy()

    def add_external_initializers(
        self, names: Sequence[str], ortvalues: Sequence[OrtValue]
    ) -> None:
        """As `add_initializer`, but the model must have each."""
        _expect_equal_lengths(names, ortvalues)
        for name, value in zip(names, ortvalues, strict=True):
            self.add_initializer(name, value)
        self._edits.required.update(names)

    def add_external_initializers_from_files_in_memory(
        self, names: Sequence[str], buffers: Sequence[Any], lengths: Sequence[int]
    ) -> None:
        _expect_equal_lengths(names, buffers, lengths)
        for name, buffer, length in zip(names, buffers, lengths, strict=True):
            self._edits.files[os.path.normpath(name)] = memoryview(buffer).cast("B")[:length]

    def add_provider(self, provider_name: str, options: Mapping[str, str]) -> None:
        check_providers([provider_name], [options])
        self._has_providers = True

    def add_provider_for_devices(
        self, ep_devices: Sequence[OrtEpDevice], options: Mapping[str, str]
    ) -> None:
        check_providers([(device.ep_name, options) for device in ep_devices], None)
        self._has_providers = True

    def set_provider_selection_policy(self, policy: OrtExecutionProviderDevicePolicy) -> None:
        """Every policy selects the only device."""
        self._has_providers = True

    def set_provider_selection_policy_delegate(self, delegate: Callable[..., object]) -> None:
        """It is not called, since there is only one device to select."""
        self._has_providers = True

    def has_providers(self) -> bool:
        return self._has_providers

    def set_load_cancellation_flag(self, value: bool) -> None:
        self._is_cancelled = bool(value)

    def register_custom_ops_library(self, library_path: str) -> NoReturn:
        reason = f"{library_path} needs ONNX Runtime itself; write its operators as ONNX plug-ins"
        refuse("register_custom_ops_library", reason)

    def _copy(self) -> Self:
        """For a session, which later changes to these options must not reach."""
        copied = copy.copy(self)
        copied._entries, copied._edits = dict(self._entries), self._edits.copy()
        return copied


def _size(name: str, value: int) -> int:
    if (size := operator.index(value)) < 0:
        raise InvalidArgument(f'the size of "{name}" cannot be {size}')
    return size


def _expect_equal_lengths(*lists: Sequence[object]) -> None:
    if len(set(lengths := [*map(len, lists)])) > 1:
        raise InvalidArgument(f"the lists must be equally long, but have {lengths} items")
