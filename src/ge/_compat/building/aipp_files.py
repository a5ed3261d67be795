"""Reads the file of `insert_op_conf`: protobuf text, with an `aipp_op` for each image input."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from google.protobuf import text_format

from ge._base.limits import LARGEST_TEXT
from ge._base.paths import path_of
from ge._compat.building.values import BadValueError
from ge._runtime.aipp import LARGEST_SIDE, WIDEST_PADDING, InputFormat
from ge.graph.files.messages import message_classes

_MATRIX = [f"matrix_r{row}c{column}" for row in range(3) for column in range(3)]
_FROM_YUV = 298, 516, 0, 298, -100, -208, 298, 0, 409
_FROM_RGB = 66, 129, 25, -38, -74, 112, 112, -94, -18
_BIASES = 16, 128, 128
_CROP = "load_start_pos_w", "load_start_pos_h", "crop_size_w", "crop_size_h"
_PADS = [f"{side}_padding_size" for side in ("top", "bottom", "left", "right")]
_SOURCE = "src_image_size_w", "src_image_size_h"
_UNSUPPORTED = {
    "resize": "resize the picture before it is fed, or use dynamic AIPP",
    "support_rotation": "AIPP does not rotate here: rotate the picture before it is fed",
    "single_line_mode": "it is reserved: leave it out",
}


def _numbered(*stems: str, count: int) -> list[str]:
    return [f"{stem}_{n}" for stem in stems for n in range(count)]


_RANGES = {
    **dict.fromkeys((*_SOURCE, *_CROP), range(LARGEST_SIDE + 1)),
    **dict.fromkeys(_PADS, range(WIDEST_PADDING + 1)),
    **dict.fromkeys(_MATRIX, range(-(2**15), 2**15)),
    **dict.fromkeys(_numbered("input_bias", "output_bias", count=3), range(256)),
    **dict.fromkeys(("related_input_rank", "input_edge_idx", "max_src_image_size"), range(2**31)),
}
_TYPES = {
    "aipp_mode": "Mode",
    "input_format": "InputFormat",
    "related_input_name": "string",
    **dict.fromkeys((*_RANGES, "resize_output_w", "resize_output_h"), "int64"),
    "raw_rgbir_to_f16_n": "int64",
    **dict.fromkeys(("crop", "padding", "csc_switch", *_UNSUPPORTED), "bool"),
    **dict.fromkeys(("rbuv_swap_switch", "ax_swap_switch"), "bool"),
    **dict.fromkeys(_numbered("mean_chn", "min_chn", "var_reci_chn", count=4), "double"),
    **dict.fromkeys(("padding_value", "cpadding_value", "rotation_angle"), "double"),
}
_FORMATS = ", ".join(InputFormat.__members__)


@dataclass(frozen=True)
class AippOp:
    """One block of the file. What a switch turns off is empty or zeros here."""

    input: int | str
    edges: Sequence[int]
    padding_value: float
    most_bytes: int = 0  # not 0 exactly if it is dynamic, and then the rest is unused
    input_format: InputFormat = InputFormat.RGB888_U8
    source: Sequence[int] = (0, 0)  # width, height
    crop: Sequence[int] = ()  # left, top, width, height
    pads: Sequence[int] = (0, 0, 0, 0)  # top, bottom, left, right
    rbuv_swap: bool = False
    ax_swap: bool = False
    matrix: Sequence[int] = ()
    input_bias: Sequence[int] = (0, 0, 0)
    output_bias: Sequence[int] = (0, 0, 0)
    mean: Sequence[float] = ()
    scale: Sequence[float] = ()


@functools.cache
def _file_class() -> Any:
    # Every field is a list, so that one which is absent differs from one which is 0.
    fields = ", ".join(f"{n} {name} *{kind}" for n, (name, kind) in enumerate(_TYPES.items(), 1))
    enums = {
        "Mode": dict(enumerate(("undefined", "static", "dynamic"))),
        "InputFormat": {0: "UNDEFINED"} | {each.value: each.name for each in InputFormat},
    }
    messages = {"File": "1 aipp_op *AippOp", "AippOp": fields}
    return message_classes("aipp", messages, enums, ())["File"]


def read_aipp_file(path: str) -> tuple[AippOp, ...]:
    try:
        # Only comments hold other characters than ASCII, and those are often not UTF-8.
        with path_of(path).open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(LARGEST_TEXT + 1)
    except OSError as problem:
        raise BadValueError(f"cannot read the file: {problem.strerror}") from None
    if len(text) > LARGEST_TEXT:
        raise BadValueError(f"the file is larger than {LARGEST_TEXT} bytes")
    try:
        blocks = text_format.Parse(text, _file_class()()).aipp_op
    except text_format.ParseError as problem:
        hint = f" The formats are {_FORMATS}." * ("InputFormat" in str(problem))
        raise BadValueError(f"line {problem!s:.300}{hint}") from None
    if not blocks:
        raise BadValueError("the file has no aipp_op { ... }")
    found = []
    for position, block in enumerate(blocks):
        try:
            found.append(_aipp_op(_fields(block), list(block.input_edge_idx)))
        except BadValueError as problem:
            raise BadValueError(f"aipp_op {position}: {problem}") from None
    if len({bool(each.most_bytes) for each in found}) > 1:
        raise BadValueError("every aipp_op must have the same aipp_mode")
    return tuple(found)


def _fields(block: Any) -> dict[str, Any]:
    fields = {}
    for field, values in block.ListFields():
        if len(set(values)) > 1 and field.name != "input_edge_idx":
            raise BadValueError(f"{field.name} is given twice, with different values")
        if isinstance(values[0], float) and not abs(values[0]) < 1e30:
            raise BadValueError(f"{field.name} is {values[0]}, which is out of range")
        fields[field.name] = values[0]
    return fields


def _aipp_op(fields: Mapping[str, Any], edges: Sequence[int]) -> AippOp:
    def read(names: Sequence[str], defaults: Sequence[float] | None = None) -> list[Any]:
        pairs = zip(names, defaults or [0] * len(names), strict=True)
        values = {name: fields.get(name, default) for name, default in pairs}
        for name in (x for x in names if x in _RANGES and values[x] not in _RANGES[x]):
            ends = f"{_RANGES[name][0]} to {_RANGES[name][-1]}"
            raise BadValueError(f"{name} is {values[name]}, but must be from {ends}")
        return [*values.values()]

    for name in filter(fields.get, _UNSUPPORTED):
        raise BadValueError(f"{name} is not supported: {_UNSUPPORTED[name]}")
    rank, most_bytes = read(["related_input_rank", "max_src_image_size"])
    common = fields.get("related_input_name") or rank, edges, fields.get("padding_value", 0.0)
    if fields.get("aipp_mode") not in (1, 2):
        raise BadValueError("aipp_mode must be static or dynamic")
    if fields["aipp_mode"] == 2:
        if not most_bytes:
            raise BadValueError("aipp_mode dynamic needs max_src_image_size, the input's bytes")
        return AippOp(*common, most_bytes)
    if fields.get("input_format") not in [*InputFormat]:
        raise BadValueError(f"input_format must be one of {_FORMATS}")
    form, source = InputFormat(fields["input_format"]), read(_SOURCE)
    crop = read(_CROP) if fields.get("crop") else []
    pads = read(_PADS) if fields.get("padding") else [0] * 4
    is_yuv, converts = form is InputFormat.YUV420SP_U8, fields.get("csc_switch", False)
    if (crop or any(pads)) and not all(source):
        raise BadValueError("crop and padding need src_image_size_w and src_image_size_h")
    if crop and any(pads) and not all(crop[2:]):
        raise BadValueError("crop with padding needs crop_size_w and crop_size_h")
    if is_yuv and math.gcd(*source, *crop[:2]) % 2:
        raise BadValueError("for YUV420SP_U8, src_image_size and load_start_pos must be even")
    if converts and form is InputFormat.YUV400_U8:
        raise BadValueError("YUV400_U8 has no colours to convert: turn csc_switch off")
    biases = [
        read(_numbered(name, count=3), _BIASES) if converts and applies else [0] * 3
        for name, applies in (("input_bias", is_yuv), ("output_bias", not is_yuv))
    ]
    means = zip(*(read(_numbered(name, count=3)) for name in ("mean_chn", "min_chn")), strict=True)
    return AippOp(
        *common,
        input_format=form,
        source=source,
        crop=crop,
        pads=pads,
        rbuv_swap=fields.get("rbuv_swap_switch", False) and form is not InputFormat.YUV400_U8,
        ax_swap=fields.get("ax_swap_switch", False),
        matrix=read(_MATRIX, _FROM_YUV if is_yuv else _FROM_RGB) if converts else [],
        input_bias=biases[0],
        output_bias=biases[1],
        mean=[float(mean + least) for mean, least in means],
        scale=read(_numbered("var_reci_chn", count=3), [1.0] * 3),
    )
