"""Reading the JSON that `atc --singleop` takes."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ge._base.json_text import Maybe, expect_form, parse_json
from ge._base.paths import path_of
from ge._base.spelling import suggestion
from ge._base.types import Array
from ge._compat.building import coded
from ge.error import DataTypeError, FileError, InputError, ShapeError, UnsupportedError
from ge.generator.errors import check_names
from ge.generator.operators import OperatorTensor, SingleOperator
from ge.graph import DataType, Format
from ge.graph.prototype import Attribute
from ge.graph.tensor_desc import UNKNOWN_DIM

_TYPES = {
    **{each.name.removeprefix("DT_").lower(): each for each in DataType},
    **dict.fromkeys(("half", "fp16"), DataType.DT_FLOAT16),
    "float32": DataType.DT_FLOAT,
    "bfloat16": DataType.DT_BF16,
}
_FORMATS = {each.name.removeprefix("FORMAT_").lower(): each for each in Format}
_SCALAR_KINDS = {"bool": "Bool", "int": "Int", "float": "Float", "string": "String"}
_ATTRIBUTE_KINDS = {
    **_SCALAR_KINDS,
    **{f"list_{name}": f"List{kind}" for name, kind in _SCALAR_KINDS.items()},
    "list_list_int": "ListListInt",
    "data_type": "Type",
}
_OPERATOR_KEYS = {
    **dict.fromkeys(("op", "name"), str),
    **dict.fromkeys(("input_desc", "output_desc", "attr"), list),
    "compile_flag": int,
}
_TENSOR_KEYS = {
    **dict.fromkeys(("type", "format", "origin_format", "name", "dynamic_input"), str),
    **dict.fromkeys(("shape", "origin_shape", "shape_range", "value_range", "const_value"), list),
    "is_const": bool,
    "param_type": str,  # repeats what the operator's prototype says
}
_ATTRIBUTE_KEYS = {"name": str, "type": str, "value": object}


def read_single_operators(path: str | os.PathLike[str]) -> list[SingleOperator]:
    """The operators that a file lists, in order."""
    entries = _read_json(path_of(path))
    if not isinstance(entries, list):
        raise FileError(f"E10032: {path} must hold an array of operators: put [ ] around them")
    operators, compile_flag = [], 0
    for position, entry in enumerate(entries):
        with coded("E10032", f"{path}: entry {position}"):
            fields = _fields(entry, _OPERATOR_KEYS)
            if (flag := fields.get("compile_flag", 0)) not in (0, 1):
                raise InputError(f"compile_flag must be 0 or 1, not {flag}")
            if flag or fields.keys() == {"compile_flag"}:
                compile_flag |= flag
            else:
                operators.append(_operator(fields, compile_flag))
    if not operators:
        raise FileError(f"E10026: {path} lists no operator to build")
    return operators


def _read_json(path: Path) -> object:
    try:
        return parse_json(path.read_bytes())
    except OSError as problem:
        code = "E10023" if isinstance(problem, FileNotFoundError) else "E10024"
        raise FileError(f"{code}: cannot read {path}: {problem.strerror}") from None
    except ValueError as problem:
        raise FileError(f"E10025: {path} is not valid JSON: {problem}") from None


def _fields(entry: Any, kinds: Mapping[str, type]) -> dict[str, Any]:
    """The members of a JSON object, checked against `kinds`. A null counts as left out."""
    try:
        expect_form(entry, {key: Maybe(kind) for key, kind in kinds.items()})
    except ValueError as problem:
        raise InputError(str(problem)) from None
    fields = {key: value for key, value in entry.items() if value is not None}
    check_names(fields, kinds, "key", "E10032")
    return fields


def _operator(fields: Mapping[str, Any], compile_flag: int) -> SingleOperator:
    if not fields.get("op"):
        raise InputError('E10026: it has no "op"')
    tensors: dict[str, list[OperatorTensor]] = {"input_desc": [], "output_desc": []}
    for key, group in tensors.items():
        for position, entry in enumerate(fields.get(key, ())):
            with coded("E10032", f"{key}[{position}]"):
                group.append(_tensor(_fields(entry, _TENSOR_KEYS)))
    attributes: dict[str, Any] = {}
    for position, entry in enumerate(fields.get("attr", ())):
        with coded("E10032", f"attr[{position}]"):
            name, value = _attribute(_fields(entry, _ATTRIBUTE_KEYS))
            if name in attributes:
                raise InputError(f'"{name}" is given twice')
            attributes[name] = value
    inputs, outputs = tensors.values()
    name = fields.get("name", "")
    return SingleOperator(fields["op"], inputs, outputs, attributes, name, compile_flag)


def _named(fields: Mapping[str, Any], key: str, known: Mapping[str, Any], code: str) -> Any:
    """What the name at `key` stands for, in any letter case."""
    if (name := fields.get(key)) is None:
        raise InputError(f'{code}: it has no "{key}"')
    if name.lower() not in known:
        raise InputError(f'{code}: there is no {key} "{name}"{suggestion(name, known)}')
    return known[name.lower()]


def _tensor(fields: Mapping[str, Any]) -> OperatorTensor:
    data_type = _named(fields, "type", _TYPES, "E10027")
    format = _named(fields, "format", _FORMATS, "E10027")
    if (data_type is DataType.DT_UNDEFINED) != (format is Format.FORMAT_RESERVED):
        raise InputError("E10027: an absent input has both type UNDEFINED and format RESERVED")
    if "shape" not in fields and format is not Format.FORMAT_RESERVED:
        raise InputError('it has no "shape"')
    shape = _checked("ListInt", fields.get("shape", []), "shape")
    ranges = _checked("ListListInt", fields.get("shape_range", []), "shape_range")
    if UNKNOWN_DIM in shape and not ranges:
        raise ShapeError(f"E13014: shape {shape} needs a shape_range, with a range for each -1")
    _checked("ListListFloat", bounds := fields.get("value_range", []), "value_range")
    _check_origin(fields, shape, format)
    value = _constant(fields, shape, data_type)
    names = fields.get("name", ""), fields.get("dynamic_input", "")
    return OperatorTensor(shape, data_type, format, ranges, bounds, value, *names)


def _check_origin(fields: Mapping[str, Any], shape: list[int], format: Format) -> None:
    """GE reads an operator's attributes against the origin, and its data against the rest."""
    origin = format
    if "origin_format" in fields:
        origin = _named(fields, "origin_format", _FORMATS, "E10027")
    if fields.get("origin_shape", shape) != shape or origin is not format:
        raise UnsupportedError(
            "E10027: a tensor is stored as its origin is laid out, so shape and format must equal "
            "origin_shape and origin_format"
        )


def _constant(fields: Mapping[str, Any], shape: list[int], data_type: DataType) -> Array | None:
    if fields.get("is_const", False) != ("const_value" in fields):
        raise InputError('a constant needs both "is_const": true and "const_value"')
    if (values := fields.get("const_value")) is None:
        return None
    if min(shape, default=0) < 0 or len(values) != math.prod(shape):
        raise ShapeError(f"the {len(values)} numbers of const_value do not fill shape {shape}")
    if not all(isinstance(number, int | float) for number in values):
        raise DataTypeError("const_value must be a flat array of numbers")
    dtype = data_type.dtype
    try:
        with np.errstate(over="raise"):
            array = np.array(values, dtype)
        fits = "float" in dtype.name or array.tolist() == values
    except (ArithmeticError, TypeError, ValueError):
        fits = False
    if not fits:
        raise DataTypeError(f"const_value has a number that does not fit {dtype}")
    return array.reshape(shape)


def _attribute(fields: Mapping[str, Any]) -> tuple[str, Any]:
    if not (name := fields.get("name")):
        raise InputError('E10029: it has no "name"')
    kind = _named(fields, "type", _ATTRIBUTE_KINDS, "E10027")
    if (value := fields.get("value")) is None:
        raise InputError(f'E10030: "{name}" has no "value"')
    if kind == "Type":
        spellings = {str(key).lower(): x for x in DataType for key in (x.name, x.value)}
        value = _named({"data_type": str(value)}, "data_type", spellings, "E10030")
    with coded("E10030"):
        return name, _checked(kind, value, name)


def _checked(kind: str, value: object, name: str) -> Any:
    try:
        return Attribute(name, kind, required=True).checked(value)
    except (TypeError, OverflowError) as problem:
        raise InputError(str(problem)) from None
