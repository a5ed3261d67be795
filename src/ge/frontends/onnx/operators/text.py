"""ONNX operators that read the characters of strings."""

from __future__ import annotations

from collections.abc import Sequence

from ge.error import UnsupportedError
from ge.es import all as ops
from ge.frontends.onnx.converters import Holder, converts
from ge.frontends.onnx.values import AnyTensor, Text

_OWN_CASES = ("tr", "az", "lt")  # the languages whose dotted and dotless i change case differently


@converts("StringConcat")
def string_concat(x: Text, y: Text) -> Text:
    return Text(ops.JoinText(x.codes, y.codes))


@converts("RegexFullMatch")
def regex_full_match(x: Text, *, pattern: str = "") -> Holder:
    return ops.MatchText(x.codes, pattern=pattern)


@converts("StringSplit")
def string_split(x: Text, *, delimiter: str = "", maxsplit: int = -1) -> list[AnyTensor]:
    pieces, counts = ops.SplitText(x.codes, delimiter=delimiter, most_splits=maxsplit)
    return [Text(pieces), counts]


@converts("StringNormalizer")
def string_normalizer(
    x: Text,
    *,
    case_change_action: str = "NONE",
    is_case_sensitive: int = 0,
    locale: str = "",
    stopwords: Sequence[str] = (),
) -> Text:
    if locale[:2].lower() in _OWN_CASES:
        raise UnsupportedError(f'locale "{locale}" is not supported')
    return Text(
        ops.NormaliseText(
            x.codes,
            case=case_change_action,
            stop_words=stopwords,
            heeds_case=bool(is_case_sensitive),
        )
    )


@converts("com.microsoft.Tokenizer")
def tokenizer(
    x: Text,
    *,
    mark: int,
    mincharnum: int,
    pad_value: str,
    separators: Sequence[str] = (),
    tokenexp: str = "",
) -> Text:
    return Text(
        ops.TokeniseText(
            x.codes,
            pattern=tokenexp,
            separators=separators,
            shortest=mincharnum,
            marks=bool(mark),
            filler=pad_value,
        )
    )
