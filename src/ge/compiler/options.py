"""What a user can choose about the code that is made."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from ge.backends.cpu.target import Target, find_target
from ge.error import UnsupportedError
from ge.graph.checks import expect


@dataclass(frozen=True)
class Options:
    target: Target = field(default_factory=find_target)
    winograd: bool = True
    streams: bool = True
    fusion: bool = True
    reuse_memory: bool = True
    tf32: bool = False  # a GPU's products may round their operands to 10 bits

    def as_table(self) -> dict[str, Any]:
        """What `of` takes, and a file keeps. A file holds no code for a GPU."""
        return {k: v for k, v in vars(self).items() if k != "tf32"} | {"target": self.target.name}

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Options:
        names = [each.name for each in fields(cls)]
        for key in given:
            if key not in names:
                raise UnsupportedError(
                    f'there is no option "{key}": choose from {", ".join(names)}'
                )
        switches = {key: expect(given[key], bool, key) for key in given if key != "target"}
        return cls(find_target(given.get("target")), **switches)
