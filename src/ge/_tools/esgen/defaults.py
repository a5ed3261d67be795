"""Evaluating the C++ initialisers that give attributes their defaults."""

from __future__ import annotations

import math
import operator
import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ge._base.limits import DEEPEST_NESTING
from ge._tools.esgen.tokens import Token
from ge.graph import DataType, Format

_INTEGER = re.compile(
    r"(0[xX][0-9a-fA-F]{1,32}|0[bB][01]{1,64}|0[0-7]{0,32}|[1-9][0-9]{0,32})[uUlL]*"
)
_FLOAT = re.compile(r"((?:[0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))(?:[eE][-+]?[0-9]+)?)([fFlL]?)")
_CONSTANTS: dict[str, Any] = {
    "true": True,
    "false": False,
    "UNKNOWN_SHAPE": (-1,),
    "UNKNOWN_RANK": (-2,),
    "UNKNOWN_DIM": -1,
    "INT32_MAX": 2**31 - 1,
    "INT32_MIN": -(2**31),
    "INT64_MAX": 2**63 - 1,
    "INT64_MIN": -(2**63),
    "FLT_MAX": np.finfo(np.float32).max,
    "INFINITY": np.float32("inf"),
    "NAN": np.float32("nan"),
    "DT_FLOAT32": DataType.DT_FLOAT,
    "DT_BFLOAT16": DataType.DT_BF16,
    **DataType.__members__,
    **{name: int(label) for name, label in Format.__members__.items()},
}
_CASTS: dict[str, Callable[[Any], Any]] = {
    "float": np.float32,
    "double": np.float64,
    "bool": bool,
    "DataType": DataType,
    **dict.fromkeys(("int", "int32_t", "int64_t"), int),
}
_OPERATIONS = (
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": operator.truediv},
)
_EMPTY = {"Int": 0, "Float": 0.0, "Bool": False, "String": "", "Type": DataType.DT_FLOAT}


def read_default(kind: str, tokens: Sequence[Token]) -> Any:
    """Evaluate an initialiser. Raises ValueError if it is not a value of that kind."""
    words = [each.text for each in tokens if each.text not in ("ge", "::")]
    if kind == "Tensor":
        return None if "".join(words) in ("Tensor()", "{}") else "".join(words)
    reader = _Reader([*words, ""][::-1])
    try:
        with np.errstate(all="ignore"):
            value = reader.expression()
    except (TypeError, ArithmeticError):
        raise ValueError("its arithmetic has no value") from None
    reader.expect("")
    return of_kind(kind, value)


def of_kind(kind: str, value: Any) -> Any:
    """Converts as C++ does, but never drops a fraction."""
    if kind.startswith("List") and isinstance(value, tuple | list):
        return tuple(of_kind(kind[4:], item) for item in value)
    if kind in _EMPTY and isinstance(value, tuple) and len(value) < 2:
        return of_kind(kind, value[0]) if value else _EMPTY[kind]
    if kind == "String" and isinstance(value, str) and "\0" not in value:
        value.encode()  # a lone surrogate is a ValueError
        return value
    if kind == "Type" and isinstance(value, str | int):
        return _CONSTANTS[value] if value in DataType.__members__ else DataType(value)  # type: ignore[index, arg-type]
    if isinstance(value, int | float | np.floating) and (
        not isinstance(value, int) or abs(value) < 2**128
    ):
        if kind == "Float":
            return float(str(value)) if isinstance(value, np.float32) else float(value)
        if kind == "Bool" and value in (0, 1):
            return bool(value)
        if (
            kind == "Int"
            and math.isfinite(value)
            and value == int(value)
            and -(2**63) <= value < 2**63
        ):
            return int(value)
    raise ValueError(f"{value!s:.80} is no {kind}")


class _Reader:
    def __init__(self, words: list[str]) -> None:
        self.words, self.depth = words, 0  # `words` is a stack, with "" at the bottom

    def take(self, *wanted: str) -> str | None:
        return self.words.pop() if self.words[-1] in wanted else None

    def expect(self, wanted: str) -> None:
        if self.take(wanted) is None:
            raise ValueError(
                f"expected {wanted or 'its end'} but found {self.words[-1] or 'its end'}"
            )

    def expression(self, level: int = 0) -> Any:
        if level == len(_OPERATIONS):
            return self._nested()
        value = self.expression(level + 1)
        while sign := self.take(*_OPERATIONS[level]):
            other = self.expression(level + 1)
            if any(isinstance(x, str | tuple) for x in (value, other)):
                raise TypeError
            if sign == "/" and isinstance(value, int) and isinstance(other, int):
                value = abs(value) // abs(other) * (-1 if (value < 0) != (other < 0) else 1)
            else:
                value = _OPERATIONS[level][sign](value, other)
            if isinstance(value, int) and abs(value) >= 2**64:
                raise OverflowError
        return value

    def _nested(self) -> Any:
        if (depth := self.depth + 1) > DEEPEST_NESTING:
            raise ValueError(f"it is nested more than {DEEPEST_NESTING} deep")
        self.depth = depth
        value = self._operand()
        self.depth -= 1
        return value

    def _operand(self) -> Any:
        if not self.words[-1]:
            raise ValueError("it ends too early")
        word = self.words.pop()
        if word in ("-", "+"):
            return -self._nested() if word == "-" else +self._nested()
        if word == "{":
            items = []
            while not self.take("}"):
                items.append(self.expression())
                if self.words[-1] != "}":
                    self.expect(",")
            return tuple(items)
        if word == "static_cast" and self.take("<") and (target := self.take(*_CASTS)):
            self.expect(">")
            return _CASTS[target](self._number())
        if word in _CASTS:
            return _CASTS[word](self._number())
        if word == "(":
            if self.words[-2:-1] == [")"] and (target := self.take(*_CASTS)):
                self.expect(")")
                return _CASTS[target](self._number())
            value = self.expression()
            self.expect(")")
            return value
        if word[0] == '"' and len(word) > 1:
            text = _unescaped(word)
            while self.words[-1][:1] == '"' and len(self.words[-1]) > 1:
                text += _unescaped(self.words.pop())
            return text.decode()
        return _CONSTANTS[word] if word in _CONSTANTS else _number(word)

    def _number(self) -> Any:
        if isinstance(value := self._nested(), str | tuple):
            raise TypeError
        return value


def _number(word: str) -> Any:
    digits = word.replace("'", "")
    if found := _INTEGER.fullmatch(digits):
        return int(found[1], 8 if found[1].isdigit() and found[1][0] == "0" else 0)
    if found := _FLOAT.fullmatch(digits):
        return (np.float32 if found[2].lower() == "f" else np.float64)(found[1])
    raise ValueError(f"{word:.80} is not a constant that can be read")


def _unescaped(quoted: str) -> bytes:
    if "\ufffd" in quoted:
        raise ValueError("it is not UTF-8")
    pieces = re.split(r"(\\u\w{4}|\\U\w{8})|(\\(?:[0-7]{1,3}|x\w\w|.))", quoted[1:-1], flags=re.S)
    data = b""
    with warnings.catch_warnings(action="ignore"):  # about escapes that Python lacks
        for position, piece in ((n % 3, piece) for n, piece in enumerate(pieces) if piece):
            text = piece.encode().decode("unicode_escape") if position else piece
            data += b"?" if piece == "\\?" else text.encode("latin-1" if position == 2 else "utf-8")
    return data
