"""How strictly a pass's patterns match."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class PatternMatcherConfig:
    constant_values: bool = False
    attributes: bool = False
    commuted_operands: bool = False

    def is_enable_const_value_match(self) -> bool:
        return self.constant_values

    def is_enable_ir_attr_match(self) -> bool:
        return self.attributes

    def is_enable_commutative_match(self) -> bool:
        return self.commuted_operands


class PatternMatcherConfigBuilder:
    def __init__(self) -> None:
        self._config = PatternMatcherConfig()

    def enable_const_value_match(self) -> Self:
        """Constants must agree in shape, type and bytes."""
        return self._enable(constant_values=True)

    def enable_ir_attr_match(self) -> Self:
        """Operators must agree in every attribute of their prototype, defaults filled in."""
        return self._enable(attributes=True)

    def enable_commutative_match(self) -> Self:
        """The operands of Add, Mul and their like may come in any order."""
        return self._enable(commuted_operands=True)

    def _enable(self, **switch: bool) -> Self:
        self._config = replace(self._config, **switch)
        return self

    def build(self) -> PatternMatcherConfig:
        return self._config
