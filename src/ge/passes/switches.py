"""Which passes are on. A reader raises `ValueError`, and its caller names the option."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ge._base.paths import path_of
from ge._base.spelling import suggestion
from ge._compiler.options import Options, SwitchFile
from ge.building import OptionWarning
from ge.error import InputError

ALL = "ALL"

_STATES = {"on": True, "off": False}
_SECTIONS = ("GraphFusion", "UBFusion")  # for passes, and for the fusing of kernels
_FORM = '{"Switch": {"GraphFusion": {"Name": "off"}}}'


def read_switches(text: str) -> dict[str, bool]:
    """`Name:on;Other:off`"""
    items = [item for item in map(str.strip, text.split(";")) if item]
    for item in items:
        name, _, _ = item.rpartition(":")
        if not name.strip() or any(f":{state}," in name.lower() for state in _STATES):
            raise ValueError(f'"{item}" is not one switch; write them as "Name:on;Other:off"')
    return _states(item.rpartition(":")[::2] for item in items)


def read_switch_file(path: str) -> SwitchFile:
    """JSON, or else a `Name:on` or `Name:off` on each line."""
    try:
        data = path_of(path).read_bytes()
    except OSError as problem:
        raise ValueError(f"cannot read the file: {problem.strerror}") from None
    text = data.decode(json.detect_encoding(data), "replace")  # comments are often not UTF-8
    if not text.lstrip().startswith(("{", "[")):
        states = _read_lines(text)
        return SwitchFile(states, states.get(ALL, True))
    sections = _read_sections(text)
    kernels = _states(sections.get("UBFusion", {}).items())
    if named := ", ".join(name for name in kernels if name != ALL):
        note = f"only ALL has an effect in UBFusion, since kernels fuse by no patterns: {named}"
        warnings.warn(note, OptionWarning, stacklevel=2)
    return SwitchFile(_states(sections.get("GraphFusion", {}).items()), kernels.get(ALL, True))


def _read_lines(text: str) -> dict[str, bool]:
    pairs = []
    for number, line in enumerate(text.splitlines(), 1):
        if item := line.partition("#")[0].strip():
            name, _, word = map(str.strip, item.partition(":"))
            if not name or word.lower() not in _STATES:
                raise ValueError(
                    f'line {number} is "{item:.80}", where "Name:on" or "Name:off" is expected; '
                    f"or write JSON, as {_FORM}"
                )
            pairs.append((name, word))
    return _states(pairs)


def _read_sections(text: str) -> dict[str, dict[str, Any]]:
    try:
        content = json.loads(text, object_pairs_hook=_without_conflicts)
    except (json.JSONDecodeError, RecursionError) as problem:
        raise ValueError(f"the file is not JSON: {problem}") from None
    sections = content.get("Switch") if isinstance(content, dict) else None
    if not isinstance(sections, dict):
        raise ValueError(f'the file has no object "Switch"; its form is {_FORM}')
    for name, section in sections.items():
        if name not in _SECTIONS or not isinstance(section, dict):
            raise ValueError(f'"Switch" holds "{name}" where an object {" or ".join(_SECTIONS)} '
                             f"is expected; the file's form is {_FORM}")  # fmt: skip
    return sections


def _without_conflicts(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for name, value in pairs:
        if table.setdefault(name, value) != value:
            raise ValueError(f'"{name}" is given twice, with different values')
    return table


def _states(pairs: Iterable[tuple[str, object]]) -> dict[str, bool]:
    states = []
    for name, word in pairs:
        if (state := _STATES.get(str(word).strip().lower())) is None:
            raise ValueError(f'pass "{name.strip()}" must be "on" or "off", not {json.dumps(word)}')
        states.append((name.strip(), state))
    return _without_conflicts(states)


def with_switches(options: Options, given: Mapping[str, Any]) -> Options:
    """The options of `ge.compile`, with the values that it was given for `PASS_KEYS`."""
    readers: dict[str, Callable[[str], SwitchFile]] = {
        "optimization_switch": lambda text: SwitchFile(read_switches(text)),
        "fusion_switch_file": read_switch_file,
    }
    switches = []
    for key in filter(given.get, readers):
        if not isinstance(given[key], str | os.PathLike):
            raise TypeError(f"{key} must be a str, not {type(given[key]).__name__}")
        try:
            switches.append(readers[key](os.fspath(given[key])))
        except ValueError as problem:
            raise InputError(f'{key}="{given[key]}": {problem}') from None
    if not isinstance(exports := given.get("export_compile_stat", False), bool):
        raise TypeError(f"export_compile_stat must be a bool, not {type(exports).__name__}")
    tables = tuple(each.passes for each in switches)
    passes = replace(options.passes, switches=tables, exports_results=exports)
    fusion = options.fusion and all(each.fuses_kernels for each in switches)
    return replace(options, passes=passes, fusion=fusion)


def is_on(name: str, switches: Sequence[Mapping[str, bool]]) -> bool:
    return next((table[key] for table in switches for key in (name, ALL) if key in table), True)


def note_unknown(switches: Sequence[Mapping[str, bool]], known: Collection[str]) -> None:
    """Files from GE name its built-in passes, so an unknown name is no error."""
    names = dict.fromkeys(name for table in switches for name in table)
    unknown = [
        name + suggestion(name, known, 0.8) for name in names if name != ALL and name not in known
    ]
    if unknown:
        text = f"these switches name no registered pass, and have no effect: {', '.join(unknown)}"
        warnings.warn(text, OptionWarning, stacklevel=2)
