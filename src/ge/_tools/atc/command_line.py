"""The syntax of `atc`'s command line, which is that of gflags."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ge._base.spelling import suggestion
from ge.error import InputError


def parse_flags(arguments: Sequence[str], known: Collection[str]) -> dict[str, str]:
    """The value of each flag. If a flag is repeated the last value wins, as in GE."""
    flags: dict[str, str] = {}
    pending = list(reversed(arguments))
    while pending:
        argument = pending.pop()
        if not argument.startswith("-"):
            raise InputError(
                f'E10001: "{argument}" is not a flag. Flags are written --name=value, and a value '
                "with spaces or semicolons needs quotes"
            )
        name, equals, value = argument.removeprefix("-").removeprefix("-").partition("=")
        if (name := name.replace("-", "_")) not in known:
            hint = suggestion(f"--{name}", [f"--{each}" for each in known])
            raise InputError(f"E10001: there is no flag --{name}{hint}. --help lists them")
        if not equals:
            if not pending or pending[-1].startswith("--"):
                raise InputError(f"E10004: --{name} needs a value")
            value = pending.pop()
        flags[name] = value
    # Scripts pass unset variables as empty values, which GE takes for flags left out.
    return {name: value for name, value in flags.items() if value}
