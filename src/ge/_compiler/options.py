"""What a user can choose about the code that is made."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ge._runtime.target import Target, fastest_first, find_target, find_targets
from ge.error import UnsupportedError

PASS_PATH, PASS_ENTRY_POINTS = "ASCEND_GE_PY_PASS_PATH", "ge.passes"
_SWITCHES = ("winograd", "streams", "fusion", "reuse_memory")
PRECISIONS = ("float16", "bfloat16", "int8", "int4")
PASS_KEYS = ("optimization_switch", "fusion_switch_file", "export_compile_stat")


@dataclass(frozen=True)
class SwitchFile:
    """What a fusion switch file turns on and off."""

    passes: Mapping[str, bool] = field(default_factory=dict)
    fuses_kernels: bool = True


@dataclass(frozen=True)
class PassOptions:
    """What `ge.passes` reads. The passes' effect is in the graph, so no file or key holds these."""

    switches: tuple[Mapping[str, bool], ...] = ()  # by the names of passes, in falling priority
    exports_results: bool = False
    texts: Mapping[str, str] = field(default_factory=dict)  # of the options that were given


@dataclass(frozen=True)
class Options:
    target: Target = field(default_factory=find_target)
    winograd: bool = True
    streams: bool = True
    fusion: bool = True
    reuse_memory: bool = True
    tf32: bool = False  # a GPU's products may cut their operands to 11 bits
    tensor_cores: bool = True
    carry: tuple[tuple[str, str], ...] = ()  # each output with the input that it is in the next run
    writes_in_place: bool = True
    # These two change the graph, so a stored model needs neither.
    precision: str | None = None
    kept_layers: tuple[str, ...] = ()
    passes: PassOptions = field(default_factory=PassOptions, compare=False)
    further_targets: tuple[Target, ...] = ()  # for which a stored model has code too
    device: str = "cpu"
    c_prefix: str = ""  # if the code is for a C program: how the names that it exports start
    cache_folder: Path | None = None  # by default, that of GE_CACHE_DIR
    caches_code: bool = True  # False if the caller caches the whole model

    def __post_init__(self) -> None:
        if self.precision not in (None, *PRECISIONS):
            choices = ", ".join(PRECISIONS)
            raise UnsupportedError(
                f"there is no precision {self.precision!r}: choose from {choices}"
            )

    @property
    def targets(self) -> tuple[Target, ...]:
        return (self.target, *self.further_targets)

    @property
    def target_names(self) -> str:
        return ", ".join(target.name for target in self.targets)

    def for_target(self, target: Target) -> Options:
        return replace(self, target=target, further_targets=())

    def for_this_cpu(self) -> Options:
        """With only the fastest of the targets that run here, if any does."""
        named = {target.name: target for target in self.targets if target.runs_here()}
        return self.for_target(named[fastest_first(named)[0]]) if named else self

    def as_table(self) -> dict[str, Any]:
        """The options as `of` takes them and an .om file stores them, without those of a GPU."""
        table = {"target": self.target.name} | {name: getattr(self, name) for name in _SWITCHES}
        return table | ({"carry": dict(self.carry)} if self.carry else {})

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Options:
        """The values of `PASS_KEYS` are left for `ge.passes.switches` to read."""
        names = ["target", *_SWITCHES, "tf32", "tensor_cores", "carry", *PASS_KEYS]
        for key in given:
            if key not in names:
                raise UnsupportedError(
                    f'there is no option "{key}": choose from {", ".join(names)}'
                )
        others, carry = ("target", "carry", *PASS_KEYS), given.get("carry") or {}
        if not isinstance(carry, Mapping) or not all(
            isinstance(x, str) for x in (*carry, *carry.values())
        ):
            raise TypeError("carry must be a dict from the names of outputs to those of inputs")
        switches = {key: given[key] for key in given if key not in others}
        for key in (key for key, value in switches.items() if not isinstance(value, bool)):
            raise TypeError(f"{key} must be a bool, not {type(given[key]).__name__}")
        passes = PassOptions(texts={key: str(x) for key, x in given.items() if x is not None})
        first, *further = find_targets(given.get("target"))
        return cls(
            first, **switches, carry=(*carry.items(),), passes=passes, further_targets=(*further,)
        )
