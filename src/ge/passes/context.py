"""What a running pass can ask, and the record of what it did."""

from __future__ import annotations

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field

from ge.error import GeError
from ge.graph.checks import expect

_MOST_SHOWN = 20


class PassError(GeError):
    """A pass failed, or is used wrongly."""


@dataclass(frozen=True)
class Miss:
    """Why a node that has the type of a pattern's first output was left as it is."""

    pattern: str  # empty if the pass has no patterns
    node: str
    reason: str

    def __str__(self) -> str:
        return f'{self.pattern}{" " * bool(self.pattern)}at "{self.node}": {self.reason}'


@dataclass
class PassResult:
    """How often a pass found what it looks for, and how often it then rewrote the graph."""

    name: str
    match_times: int = 0
    effect_times: int = 0
    misses: list[Miss] = field(default_factory=list)

    def __str__(self) -> str:
        lines = [f'pass "{self.name}": {self.match_times} matched, {self.effect_times} rewritten']
        lines += map(str, self.misses[:_MOST_SHOWN])
        if len(self.misses) > _MOST_SHOWN:
            lines.append(f"and {len(self.misses) - _MOST_SHOWN} more in .misses")
        return "\n  ".join(lines)


class PassContext:
    """Valid only during the call that it is given to."""

    def __init__(
        self, name: str = "", options: Mapping[str, str] | None = None, inferred: bool = False
    ) -> None:
        self.result = PassResult(name)
        self.inferred = inferred  # whether the graph has shapes, which rewrites then keep up
        self.refusal = ""  # of the latest rewrite that only gave a status
        self._name, self._message, self._options = name, "", options or {}
        self._is_open = True

    def get_pass_name(self) -> str:
        self.check_open()
        return self._name

    def set_pass_name(self, name: str) -> None:
        """Switches and results keep the name that the pass was registered under."""
        self.check_open()
        self._name = expect(name, str, "name")

    def get_error_message(self) -> str:
        self.check_open()
        return self._message

    def set_error_message(self, message: str) -> None:
        """Say why `run` fails, or why `meet_requirements` declines."""
        self.check_open()
        self._message = expect(message, str, "message")

    def get_option_value(self, key: str) -> str:
        """The text of an option of this build, by GE's key or by atc's flag."""
        self.check_open()
        if expect(key, str, "key") not in self._options:
            raise PassError(f'option "{key}" is not set for this build')
        return self._options[key]

    def check_open(self) -> None:
        if not self._is_open:
            raise PassError(f'the context of pass "{self._name}" is valid only while the pass runs')

    def close(self) -> None:
        self._is_open = False


running: ContextVar[PassContext | None] = ContextVar("running", default=None)
"""The context of the pass that this thread is in, for the calls to which GE passes none."""
