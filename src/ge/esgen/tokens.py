"""C++ source as tokens, after as much preprocessing as prototypes need."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ge.error import FileError

LARGEST_FILE = 2**24
DEEPEST_NESTING = 32
_MOST_EXPANDED = 10_000  # tokens, for one use of a macro

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_TOKEN = re.compile(
    rf"""(?P<comment>/\*.*?\*/|//(?:\\\n|[^\n])*+)
    |(?P<unclosed>/\*)
    |(?P<newline>\n)
    |(?P<space>[^\S\n]+|\\[^\S\n]*\n)
    |{_STRING}|'(?:[^'\\\n]|\\.){{1,8}}'
    |\.?[0-9](?:[eEpP][-+]|'\w|[\w.])*+
    |\w+|::|.""",
    re.VERBOSE | re.DOTALL,
)
_CONDITION = re.compile(r"(! )?(?:defined (?:\( (\w+) \)|(\w+))|([01]))")


class Token(NamedTuple):
    text: str
    path: Path
    line: int
    comment: str = ""  # the one just before it
    follows_space: bool = True
    doubt: int = 0  # how many directives with conditions that we cannot judge precede it

    def error(self, problem: str) -> FileError:
        return FileError(f"{self.path}:{self.line}: {problem}")


def read_text(path: Path) -> str:
    """Comments may be in any encoding. Bytes that are not UTF-8 matter only in a default."""
    try:
        if not path.is_file() and path.exists():
            raise FileError(f"{path} is not a file")
        if path.stat().st_size > LARGEST_FILE:
            raise FileError(f"{path} is larger than {LARGEST_FILE >> 20} MiB")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as problem:
        raise FileError(f"cannot read {path}: {problem.strerror}") from None
    if "\0" in text:
        raise FileError(f"{path} is not text in UTF-8: is it UTF-16, or a compiled library?")
    return text


def _lines(path: Path) -> Iterator[list[Token]]:
    """The tokens of each line, with its continuations."""
    line, tokens, comment, is_apart = 1, list[Token](), "", True
    for found in _TOKEN.finditer(read_text(path) + "\n\n"):
        text, kind = found[0], found.lastgroup
        if kind == "unclosed":
            raise Token(text, path, line).error("this comment is never closed")
        if kind == "comment":
            comment = f"{comment}\n{text}" if text[:2] == comment[:2] == "//" else text
        elif kind == "newline" and tokens:
            yield tokens
            # A comment that ends a line is not about the next.
            tokens, comment = [], ""
        elif kind is None:
            tokens.append(Token(text, path, line, comment, is_apart))
            comment = ""
        line, is_apart = line + text.count("\n"), kind is not None


@dataclass
class Preprocessor:
    """For one file, and those that it includes in quotes."""

    include_folders: Sequence[Path] = ()
    macros: dict[str, list[Token] | None] = field(default_factory=dict)  # None if it has parameters
    _seen: set[Path] = field(default_factory=set)
    _doubts: int = 0

    def tokens(self, path: Path, depth: int = 0) -> Iterator[Token]:
        """Every branch of a condition that we cannot judge is kept."""
        self._seen.add(path.resolve())
        branches: list[list[bool | None]] = []  # for each open #if, the truth of each so far
        comment = ""
        for line in _lines(path):
            is_read = all(each[-1] is not False and True not in each[:-1] for each in branches)
            word = line[1].text if line[0].text == "#" and len(line) > 1 else None
            # A guard may stand between a prototype and the comment about it.
            comment = line[0].comment or comment
            if word in ("if", "ifdef", "ifndef", "elif", "else", "endif"):
                self._branch(line, branches)
            elif is_read and word == "define" and len(line) > 2:
                has_parameters = line[3:] and line[3].text == "(" and not line[3].follows_space
                self.macros[line[2].text] = None if has_parameters else line[3:]
            elif is_read and word == "undef" and len(line) > 2:
                self.macros.pop(line[2].text, None)
            elif is_read and word == "include" and len(line) > 2:
                yield from self._included(line[2], depth)
                comment = ""
            elif is_read and line[0].text != "#":
                line[0], comment = line[0]._replace(comment=comment), ""
                yield from (token._replace(doubt=self._doubts) for token in line)

    def _branch(self, line: list[Token], branches: list[list[bool | None]]) -> None:
        word, condition = line[1].text, " ".join(token.text for token in line[2:])
        if word.startswith("if"):
            branches.append([])
        elif not branches:
            raise line[0].error(f"#{word} has no #if")
        if word == "endif":
            self._doubts += None in branches.pop()
            return
        prefix = {"ifdef": "defined ", "ifndef": "! defined "}.get(word, "")
        truth = None
        if found := _CONDITION.fullmatch("1" if word == "else" else prefix + condition):
            holds = found[4] == "1" or (found[2] or found[3]) in self.macros
            truth = holds != bool(found[1])
        branches[-1].append(truth)
        self._doubts += None in branches[-1]
        if len(branches) > DEEPEST_NESTING or len(branches[-1]) > 1000:
            raise line[0].error("conditions are nested too deep, or have too many branches")

    def _included(self, name: Token, depth: int) -> Iterator[Token]:
        """A header that is not found is taken for one of the system's or of GE's."""
        folders = [name.path.parent, *self.include_folders] if name.text[0] == '"' else []
        paths = (folder / name.text[1:-1] for folder in folders if len(name.text) < 250)
        path = next((path for path in paths if path.is_file()), None)
        if path and path.resolve() not in self._seen:
            if depth >= DEEPEST_NESTING:
                raise name.error(f"includes are nested more than {DEEPEST_NESTING} deep")
            yield from self.tokens(path, depth + 1)

    def expanded(self, tokens: Sequence[Token]) -> list[Token]:
        """With the macros that have no parameters replaced, at the places of their uses."""
        result: list[Token] = []
        for use in tokens:
            pending, steps = [(use, frozenset[str]())], 0
            while pending:
                token, active = pending.pop()
                if (steps := steps + 1) > _MOST_EXPANDED or len(result) > 100 * _MOST_EXPANDED:
                    raise use.error(f"{use.text} expands to too many tokens")
                if (body := self.macros.get(token.text)) is None or token.text in active:
                    result.append(token._replace(path=use.path, line=use.line))
                else:
                    pending += [(each, active | {token.text}) for each in reversed(body)]
        return result
