"""`Settings`: build options parsed from text, checked for conflicts, and merged with defaults."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal

from ge._base.spelling import suggestion
from ge._compat.building.aipp_files import AippOp
from ge._compat.building.keys import KEYS_BY_NAME, Key, Treatment, find_key
from ge._compat.building.notices import note_unknown, note_unused
from ge._compat.building.values import BadValueError, Gears, Size, bare
from ge._compat.dumps.request import DumpRequest, read_folder
from ge._compiler.options import Options, PassOptions, SwitchFile
from ge._runtime.target import find_targets
from ge.error import InputError, UnsupportedError
from ge.graph import DataType, Format

GEAR_FLAGS = {"dynamic_batch_size": "batch", "dynamic_image_size": "image", "dynamic_dims": "dims"}

# The flags of a group exclude each other.
_MIXED_MODES = {
    **dict.fromkeys(
        ("allow_mix_precision", "allow_mix_precision_fp16", "mixed_float16"), "float16"
    ),
    **dict.fromkeys(("allow_mix_precision_bf16", "mixed_bfloat16"), "bfloat16"),
}
_EXCLUSIVE_GROUPS = {
    (*GEAR_FLAGS, "input_shape_range"): "E10009",
    ("precision_mode", "precision_mode_v2"): "E10047",
}
_LONGEST_QUOTE = 200


@dataclass(frozen=True)
class Settings:
    """The options that take effect, under the names of atc's flags."""

    input_shape: Mapping[str, tuple[Size, ...]] = field(default_factory=dict)
    input_shape_range: Mapping[str, tuple[Size, ...]] = field(default_factory=dict)
    input_format: Format | None = None
    dynamic_batch_size: Gears = ()
    dynamic_image_size: Gears = ()
    dynamic_dims: Gears = ()
    out_nodes: tuple[str, ...] = ()
    output_type: Mapping[str, DataType] = field(default_factory=dict)
    input_fp16_nodes: tuple[str, ...] = ()
    insert_op_conf: tuple[AippOp, ...] = ()
    precision_mode: str | None = None
    precision_mode_v2: str | None = None
    keep_dtype: tuple[str, ...] = ()
    external_weight: int = 0
    oo_level: str = "O3"
    optimization_switch: Mapping[str, bool] = field(default_factory=dict)
    fusion_switch_file: SwitchFile = field(default_factory=SwitchFile)
    export_compile_stat: int = 0
    disable_reuse_memory: bool = False
    enable_single_stream: bool = False
    jit_compile: int = 1
    compile_dynamic_mode: bool = False
    shape_generalized_build_mode: str = "shape_precise"
    graph_compiler_cache_dir: str | None = None
    enable_dump: bool = False
    dump_path: str | None = None
    dump_mode: str = "output"
    dump_step: tuple[range, ...] = ()
    dump_layer: tuple[str, ...] = ()
    rank_id: str = ""  # `ge.distributed` reads these two, for the whole process
    rank_table_file: str = ""
    log: str = "null"
    target: str | None = None

    given: Mapping[str, str] = field(default_factory=dict)
    """The text of every known option that was given, applied or not, by its flag."""

    @classmethod
    def parse(
        cls, options: Mapping[str, str], unknown: Literal["fail", "warn"] = "fail"
    ) -> Settings:
        """From GE's keys or atc's flag names. As in GE, an empty value is no value."""
        fields: dict[str, Any] = {}
        given: dict[str, str] = {}
        unused: dict[str, str] = {}
        for name, typed in options.items():
            if (key := find_key(name)) is None:
                problem = f'there is no option "{name}"{suggestion(name, KEYS_BY_NAME)}'
                if unknown == "fail":
                    raise InputError(f"E10001: {problem}")
                note_unknown(problem)
            elif text := bare(typed):
                if given.setdefault(key.flag, text) != text:
                    raise InputError(f"E10047: {' and '.join(key.names)} are one option")
                value = _read(key, name, text)
                if key.treatment is Treatment.APPLIED:
                    fields[key.field] = value
                elif key.treatment is Treatment.NOTED and not _is_harmless(key, text):
                    unused[key.flag] = f"{name}={text}"
        for group, code in _EXCLUSIVE_GROUPS.items():
            if len(present := [flag for flag in group if flag in given]) > 1:
                raise InputError(f"{code}: {' and '.join(present)} exclude each other")
        if fields.get("precision_mode_v2") == "cube_hif8":
            raise UnsupportedError("E10001: precision_mode_v2=cube_hif8: HiFloat8 is not supported")
        note_unused(unused)
        return cls(**fields, given=given)

    def over(self, base: Settings) -> Settings:
        """Merge with `base`, dropping its options that these repeat or conflict with."""
        overridden = {
            flag for group in _EXCLUSIVE_GROUPS if self.given.keys() & group for flag in group
        }
        given = {flag: text for flag, text in base.given.items() if flag not in overridden}
        given |= self.given
        fields = {
            key.field: getattr(self if key.flag in self.given else base, key.field)
            for key in map(KEYS_BY_NAME.__getitem__, given)
            if key.treatment is Treatment.APPLIED
        }
        return Settings(**fields, given=given)

    @property
    def options(self) -> Options:
        texts = {name: x for flag, x in self.given.items() for name in KEYS_BY_NAME[flag].names}
        switches = self.optimization_switch, self.fusion_switch_file.passes
        first, *further = find_targets(self.target)
        return Options(
            first,
            further_targets=(*further,),
            streams=not self.enable_single_stream,
            fusion=self.oo_level != "O1" and self.fusion_switch_file.fuses_kernels,
            reuse_memory=not self.disable_reuse_memory,
            precision=_MIXED_MODES.get(self.precision_mode or self.precision_mode_v2 or ""),
            kept_layers=self.keep_dtype,
            passes=PassOptions(switches, bool(self.export_compile_stat), texts),
            cache_folder=Path(folder) if (folder := self.graph_compiler_cache_dir) else None,
        )

    def dump_request(self) -> DumpRequest | None:
        if not self.enable_dump:
            return None
        if not self.dump_path:
            raise InputError("E10004: ge.exec.enableDump needs ge.exec.dumpPath")
        try:
            folder = read_folder(self.dump_path)
        except ValueError as problem:
            raise InputError(f"E10001: ge.exec.dumpPath: {problem}") from None
        return DumpRequest(folder, self.dump_mode, self.dump_step, self.dump_layer)

    @property
    def forces_float16(self) -> bool:
        """Whether to round to float16. The mixed modes round only weights."""
        return self.precision_mode == "force_fp16" or self.precision_mode_v2 == "fp16"

    @property
    def keeps_unknown_sizes(self) -> bool:
        """Whether a session compiles a declared -1 for every size, and not for the one fed."""
        generalised = self.shape_generalized_build_mode == "shape_generalized"
        return self.jit_compile != 1 or self.compile_dynamic_mode or generalised

    def report(self, level: Literal["debug", "info"], text: str) -> None:
        if self.log in (level, "debug"):
            print(f"[{level.upper()}] GE: {text}", file=sys.stderr)


class Process:
    settings: ClassVar[Settings | None] = None
    """The options given to `ge_initialize`. None before that call and after `ge_finalize`."""


def _read(key: Key, name: str, text: str) -> object:
    quoted = f'{name}="{text[:_LONGEST_QUOTE]}{"..." * (len(text) > _LONGEST_QUOTE)}"'
    if key.treatment is Treatment.REFUSED and not _is_harmless(key, text):
        raise UnsupportedError(
            f"E10001: {quoted}: {key.feature} is not supported, and leaving it out changes results"
            f"\n  hint: {key.instead}"
        )
    try:
        return key.read(text)
    except BadValueError as problem:
        raise InputError(f"{problem.code}: {quoted}: {problem}") from None


def _is_harmless(key: Key, text: str) -> bool:
    """Whether the value asks for nothing. It may be a list, with an entry per input or output."""
    return all(each.strip() in key.harmless for each in text.lower().split(","))
