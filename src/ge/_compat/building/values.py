"""Parsers for the values of options. Each raises `BadValueError`, and the caller names the key."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Mapping
from typing import TypeAlias, TypeVar

from ge._base.limits import LARGEST_RANK, LARGEST_SIZE, MOST_GEARS
from ge._base.paths import path_of
from ge._base.spelling import suggestion
from ge._compat.dumps.request import read_steps
from ge._compiler.options import SwitchFile
from ge.graph import DataType
from ge.graph.tensor_desc import UNKNOWN_DIM, UNKNOWN_DIM_NUM

Meaning = TypeVar("Meaning")
Range: TypeAlias = tuple[int, int | None]
Size: TypeAlias = int | Range
Gears: TypeAlias = tuple[tuple[int, ...], ...]

FEWEST_GEARS = 2

_PADDING = " \t\r\n\"'\N{LEFT DOUBLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}"
_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")
_OUTPUT_TYPES = {
    "FP32": DataType.DT_FLOAT,
    "FP16": DataType.DT_FLOAT16,
    "BF16": DataType.DT_BF16,
    "DOUBLE": DataType.DT_DOUBLE,
    **{
        f"{sign}INT{bits}": DataType[f"DT_{sign}INT{bits}"]
        for sign in ("", "U")
        for bits in (8, 16, 32, 64)
    },
}


class BadValueError(ValueError):
    def __init__(self, problem: str, code: str = "E10001") -> None:
        super().__init__(problem)
        self.code = code


def bare(text: str) -> str:
    """Strip surrounding spaces, and quotes that no shell has removed."""
    return text.strip(_PADDING)


def _items(text: str, separator: str) -> list[str]:
    return [item for item in map(bare, text.split(separator)) if item]


def one_of(meanings: Mapping[str, Meaning]) -> Callable[[str], Meaning]:
    """A parser that accepts the keys of `meanings`, ignoring case."""
    lowered = {word.lower(): meaning for word, meaning in meanings.items()}

    def read(text: str) -> Meaning:
        if text.lower() not in lowered:
            hint = suggestion(text, meanings)
            raise BadValueError(f'"{text}"{hint} is not one of {", ".join(meanings)}')
        return lowered[text.lower()]

    return read


def words(choices: str) -> Callable[[str], str]:
    return one_of({word: word for word in choices.split()})


def several(read: Callable[[str], str]) -> Callable[[str], str]:
    """`a,b`"""
    return lambda text: ",".join(map(read, _items(text, ",")))


switch = one_of({"0": False, "1": True, "false": False, "true": True})


def names(text: str) -> tuple[str, ...]:
    """`a;b`"""
    found = _items(text, ";")
    for name in (name for name, count in Counter(found).items() if count > 1):
        raise BadValueError(f'"{name}" is named twice')
    return tuple(found)


def lines_of_file(text: str) -> tuple[str, ...]:
    try:
        return tuple(_items(path_of(text).read_text("utf-8-sig"), "\n"))
    except OSError as problem:
        raise BadValueError(f"cannot read the file: {problem.strerror}") from None
    except ValueError as problem:
        raise BadValueError(f"cannot read the file as UTF-8 text: {problem}") from None


def pass_switches(text: str) -> dict[str, bool]:
    """`Name:on;Other:off`"""
    from ge.passes.switches import read_switches  # late, so that builds without passes skip it

    return _read_by(read_switches, text)


def pass_switches_of_file(text: str) -> SwitchFile:
    from ge.passes.switches import read_switch_file

    return _read_by(read_switch_file, text)


def dump_steps(text: str) -> tuple[range, ...]:
    return _read_by(read_steps, text)


def _read_by(reader: Callable[[str], Meaning], text: str) -> Meaning:
    try:
        return reader(text)
    except ValueError as problem:
        raise BadValueError(str(problem)) from None


def output_types(text: str) -> dict[str, DataType]:
    """`FP16`, which is kept under the empty name, or `node:0:FP16;node:1:INT8`."""
    entries = [item.rpartition(":") for item in _items(text, ";")]
    types = {bare(name): one_of(_OUTPUT_TYPES)(bare(word)) for name, _, word in entries}
    if len(types) < len(entries) or ("" in types and len(types) > 1):
        raise BadValueError("give one type for all outputs, or one for each output that you name")
    return types


def shapes(text: str) -> dict[str, tuple[Size, ...]]:
    """`a:1,3,-1;b:1~8;scalar:`. Names may hold colons, and sizes may stand in brackets."""
    found: dict[str, tuple[Size, ...]] = {}
    for item in _items(text, ";"):
        name, _, sizes = map(bare, item.rpartition(":"))
        if not name:
            raise BadValueError(f'"{item}" is not a name, a colon and sizes, as "x:1,3"', "E10002")
        if name in found:
            raise BadValueError(f'"{name}" is named twice', "E10002")
        if sizes[:1] + sizes[-1:] in ("[]", "()"):
            sizes = sizes[1:-1].strip()
        listed = sizes.removesuffix(",").split(",") if sizes else []
        if len(listed) > LARGEST_RANK:
            problem = f"has rank {len(listed)}, above the limit of {LARGEST_RANK}"
            raise BadValueError(f'"{name}" {problem}', "E10002")
        found[name] = shape = tuple(_size(each.strip(), name) for each in listed)
        if UNKNOWN_DIM_NUM in shape and len(shape) > 1:
            raise BadValueError(f'"{name}": -2, for any rank, must stand alone', "E10002")
    return found


def _size(text: str, name: str) -> Size:
    ends = [each.strip() for each in text.split("~")]
    if len(ends) > 2 or not all(map(_INTEGER.fullmatch, ends)):
        problem = f'"{name}" has "{text}" where a number, -1 or a range such as 1~8 is expected'
        raise BadValueError(f"{problem}; commas part sizes and semicolons part inputs", "E10002")
    low, high = int(ends[0]), int(ends[-1])
    if low < UNKNOWN_DIM_NUM or max(low, high) > LARGEST_SIZE:
        raise BadValueError(f'"{name}" has size {text}, outside 0 to 2**48', "E10002")
    if len(ends) == 1:
        return low
    if low < 0 or UNKNOWN_DIM != high < low:
        raise BadValueError(f'"{name}" has range {text}, which must rise from 0 or more', "E10002")
    return low, None if high == UNKNOWN_DIM else high


def batch_gears(text: str) -> Gears:
    """`1,2,4`"""
    return _gears([[item] for item in _items(text, ",")], "1,2,4")


def image_gears(text: str) -> Gears:
    """`h,w;h,w`"""
    if len((gears := dimension_gears(text))[0]) != 2:
        raise BadValueError("each gear must be a height and a width", "E10037")
    return gears


def dimension_gears(text: str) -> Gears:
    """`d,d;d,d`"""
    rows = [item.removesuffix(",").split(",") for item in _items(text, ";")]
    return _gears(rows, "8,8;16,16")


def _gears(rows: list[list[str]], example: str) -> Gears:
    for size in (size.strip() for row in rows for size in row):
        if not _INTEGER.fullmatch(size) or int(size) > LARGEST_SIZE:
            raise BadValueError(f'"{size}" is not a size; gears are written as "{example}"')
    gears = tuple(tuple(map(int, row)) for row in rows)
    if len(gears) < FEWEST_GEARS:
        raise BadValueError(f'at least two gears are needed, as in "{example}"', "E10035")
    if len(gears) > MOST_GEARS:
        raise BadValueError(f"{len(gears)} gears are more than {MOST_GEARS}", "E10036")
    for position, gear in enumerate(gears):
        shown = f"gear {','.join(map(str, gear))}"
        if len(gear) != len(gears[0]):
            raise BadValueError(f"{shown} does not have {len(gears[0])} sizes", "E10037")
        if min(gear) <= 0:
            raise BadValueError(f"{shown} has a size that is not positive", "E10038")
        if gear in gears[:position]:
            raise BadValueError(f"{shown} is repeated", "E10039")
    return gears
