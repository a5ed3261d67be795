"""Prototypes, from the text of `REG_OP` headers."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ge._base.limits import MOST_CLAUSES
from ge._base.spelling import suggestion
from ge._tools.esgen.defaults import read_default
from ge._tools.esgen.tokens import Preprocessor, Setup, Token
from ge.error import FileError
from ge.graph.prototype import ATTRIBUTE_KINDS, Arity, Attribute, Prototype, Slot

PORT_CLAUSES = {
    "INPUT": ("inputs", Arity.REQUIRED),
    "OPTIONAL_INPUT": ("inputs", Arity.OPTIONAL),
    "DYNAMIC_INPUT": ("inputs", Arity.DYNAMIC),
    "OUTPUT": ("outputs", Arity.REQUIRED),
    "DYNAMIC_OUTPUT": ("outputs", Arity.DYNAMIC),
    "GRAPH": ("subgraphs", Arity.REQUIRED),
    "DYNAMIC_GRAPH": ("subgraphs", Arity.DYNAMIC),
}
OTHER_KINDS = (
    "AscendString", "ListAscendString", "Bytes", "NamedAttrs", "ListNamedAttrs", "ListTensor",
)  # fmt: skip
"""Attribute types that GE's macros accept but its generator does not."""
NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,127}")

_END = "OP_END_FACTORY_REG"
_CLAUSES = (*PORT_CLAUSES, "ATTR", "REQUIRED_ATTR", "DATATYPE", _END)


class Found(NamedTuple):
    prototype: Prototype
    place: str


class Unusable(NamedTuple):
    name: str  # empty if not even that can be read
    problem: FileError


class _Clause(NamedTuple):
    word: Token
    name: str
    rest: list[Token]  # after the name and its comma


def read_header(
    path: Path, setup: Setup, excluded: Collection[str] = ()
) -> Iterator[Found | Unusable]:
    """The prototypes in a file, and in those that it includes."""
    source = Preprocessor(setup)
    for start, *rest in _passages(source.tokens(path)):
        name = _text(rest[1:2])
        if name in excluded:
            continue
        try:
            if start.text == _END:
                raise start.error(f"{_END} has no REG_OP before it")
            yield Found(_prototype(start, iter(rest), source), f"{start.path}:{start.line}")
        except FileError as problem:
            yield Unusable(name if NAME.fullmatch(name) else "", problem)


def _passages(tokens: Iterator[Token]) -> Iterator[list[Token]]:
    """The tokens of each prototype, so that a fault in one does not reach the next."""
    passage, is_ending = list[Token](), False
    for token in tokens:
        if token.text == "REG_OP" and passage:
            yield passage
            passage, is_ending = [], False
        if passage or token.text in ("REG_OP", _END):
            passage.append(token)
            is_ending |= token.text == _END
        if is_ending and token.text == ")":
            yield passage
            passage, is_ending = [], False
    if passage:
        yield passage


def _prototype(start: Token, tokens: Iterator[Token], source: Preprocessor) -> Prototype:
    def take() -> Token:
        if (token := next(tokens, None)) is None:
            raise start.error(f"this prototype never reaches {_END}")
        if token.doubt != start.doubt:
            raise token.error("the prototype depends on an #if that cannot be judged here")
        return token

    def clause(word: Token) -> _Clause:
        if take().text != "(":
            raise word.error(f"expected ( after {word.text}")
        inside, depth = list[Token](), 1
        while depth := depth + {"(": 1, ")": -1}.get((token := take()).text, 0):
            if token.text in _CLAUSES and inside and inside[-1].text == ".":
                raise word.error(f"{word.text} lacks a closing parenthesis")
            inside.append(token)
        if not inside or not NAME.fullmatch(inside[0].text) or _text(inside[1:2]) not in ("", ","):
            raise word.error(f"{word.text} must start with a name")
        return _Clause(word, inside[0].text, source.expanded(inside[2:]))

    name, clauses = clause(start).name, list[_Clause]()
    while not clauses or clauses[-1].word.text != _END:
        if (dot := take()).text != ".":
            raise dot.error(f"expected a clause of {name}, or .{_END}, but found {dot.text:.80}")
        if (word := take()).text not in _CLAUSES:
            raise word.error(f"there is no clause {word.text:.80}{suggestion(word.text, _CLAUSES)}")
        if len(clauses) > MOST_CLAUSES:
            raise word.error(f"{name} has more than {MOST_CLAUSES} clauses")
        clauses.append(clause(word))
    if (end := clauses.pop()).name != name:
        raise end.word.error(f"{name} ends as {end.name}")
    return replace(_assembled(name, clauses), documentation=_summary(start.comment))


def _assembled(name: str, clauses: Sequence[_Clause]) -> Prototype:
    symbols = {each.name: _text(each.rest) for each in clauses if each.word.text == "DATATYPE"}
    groups: dict[str, dict[str, Slot]] = {"inputs": {}, "outputs": {}, "subgraphs": {}}
    attributes: dict[str, Attribute] = {}
    for each in (each for each in clauses if each.word.text != "DATATYPE"):
        group, arity = PORT_CLAUSES.get(each.word.text, ("attributes", None))
        if each.name in groups.get(group, attributes):
            raise each.word.error(f"{name} has two {group} named {each.name}")
        if arity is None:
            attributes[each.name] = _attribute(each)
            continue
        if (group == "subgraphs") == bool(each.rest):
            raise each.word.error(f"{each.word.text} takes a name{' and types' * (not each.rest)}")
        types = _text(each.rest)
        groups[group][each.name] = Slot(each.name, arity, symbols.get(types.strip('"'), types))
    inputs, outputs, subgraphs = (tuple(group.values()) for group in groups.values())
    return Prototype(name, "", inputs, outputs, tuple(attributes.values()), subgraphs)


def _attribute(clause: _Clause) -> Attribute:
    word, is_required = clause.word, clause.word.text == "REQUIRED_ATTR"
    kind, comma, default = _text(clause.rest[:1]), _text(clause.rest[1:2]), clause.rest[2:]
    if kind not in (kinds := (*ATTRIBUTE_KINDS, *OTHER_KINDS)):
        raise word.error(
            f'attribute {clause.name} has no known type: "{kind:.80}"{suggestion(kind, kinds)}'
        )
    if comma if is_required else comma != "," or not default:
        raise word.error(
            f"{word.text} takes a name, a type and {'no' if is_required else 'a'} default"
        )
    if is_required or kind in OTHER_KINDS:
        return Attribute(clause.name, kind, is_required)
    try:
        return Attribute(clause.name, kind, False, read_default(kind, default))
    except ValueError as problem:
        raise word.error(f"the default of {clause.name}: {problem}") from None


def _text(tokens: Sequence[Token]) -> str:
    return "".join(token.text + " " * (token.text == ",") for token in tokens).strip()


def _summary(comment: str) -> str:
    """The `@brief` paragraph of a comment, or else its first."""
    lines = (line.strip().strip("/*!").strip() for line in comment.split("\n"))
    text = "\n".join(lines).replace("\\n", "").strip()
    paragraph = re.split(r"\n\s*\n|@", text.partition("@brief")[2] or text)[0]
    return "".join(filter(str.isprintable, " ".join(paragraph.split())))
