"""C++ source as tokens, after as much preprocessing as prototypes need."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ge._base.limits import DEEPEST_NESTING, LARGEST_TEXT, MOST_TOKENS
from ge._base.native import FOLDER
from ge._tools.esgen.conditions import truth_of
from ge.error import FileError

_LONGEST_COMMENT = 2**14  # only its first paragraph is used

_OPEN_STRING = r'"(?:[^"\\\n]|\\.)*+'
_TOKEN = re.compile(
    rf"""(?P<comment>/\*.*?\*/|//(?:\\\n|[^\n])*+)
    |(?P<unclosed>/\*)
    |(?P<newline>\n)
    |(?P<space>[^\S\n]+|\\[^\S\n]*\n)
    |{_OPEN_STRING}"|(?P<unpaired>{_OPEN_STRING})|'(?:[^'\\\n]|\\.){{1,8}}'
    |\.?[0-9](?:[eEpP][-+]|'\w|[\w.])*+
    |\w+|::|.""",
    re.VERBOSE | re.DOTALL,
)


class Token(NamedTuple):
    text: str
    path: Path
    line: int
    comment: str = ""  # the one just before it
    follows_space: bool = True
    doubt: int = 0  # how many directives with undecidable conditions precede it

    def error(self, problem: str) -> FileError:
        return FileError(f"{self.path}:{self.line}: {problem}")


def read_text(path: Path) -> str:
    """Read a source file. Invalid UTF-8 is tolerated, since comments may be in any encoding."""
    try:
        if not path.is_file() and path.exists():
            raise FileError(f"{path} is not a file")
        if path.stat().st_size > LARGEST_TEXT:
            raise FileError(f"{path} is larger than {LARGEST_TEXT >> 20} MiB")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as problem:
        raise FileError(f"cannot read {path}: {problem.strerror}") from None
    if "\0" in text:
        raise FileError(f"{path} is not text in UTF-8: is it UTF-16, or a compiled library?")
    return text


def _lines(source: str, path: Path) -> Iterator[list[Token]]:
    """The tokens of each line, with its continuations."""
    line, tokens, comment, is_apart = 1, list[Token](), "", True
    for found in _TOKEN.finditer(source + "\n\n"):
        text, kind = found[0], found.lastgroup
        if kind == "unclosed":
            raise Token(text, path, line).error("this comment is never closed")
        if kind == "comment":
            if not text[:2] == comment[:2] == "//":
                comment = text
            elif len(comment) < _LONGEST_COMMENT:
                comment = f"{comment}\n{text}"
        elif kind == "unpaired":  # as in a compiler, the quote takes the rest of its line
            tokens.append(Token('"', path, line))
        elif kind == "newline" and tokens:
            yield tokens
            # A comment that ends a line is not about the next.
            tokens, comment = [], ""
        elif kind is None:
            tokens.append(Token(text, path, line, comment, is_apart))
            comment = ""
        line, is_apart = line + text.count("\n"), kind is not None


class Setup(NamedTuple):
    """What a compiler is told with -I and -D."""

    include_folders: Sequence[Path] = ()
    definitions: Sequence[str] = ()


PLAIN = Setup()


class Preprocessor:
    """The preprocessor's state for one file and the files that it includes."""

    def __init__(self, setup: Setup) -> None:
        self.include_folders = setup.include_folders
        self.macros: dict[str, list[Token] | None] = {}  # None if it has parameters
        self._doubtful: set[str] = set()  # macros changed under an undecidable condition
        self._seen: set[Path] = set()
        self._doubts = self._expanded = 0
        for definition in ("__cplusplus=201703L", *setup.definitions):
            name, has_text, text = definition.partition("=")
            self.macros[name] = next(_lines(text if has_text else "1", Path(name)), [])

    def tokens(self, path: Path, depth: int = 0, in_doubt: bool = False) -> Iterator[Token]:
        """The file's tokens. If a condition is undecidable, all of its branches are kept."""
        self._seen.add(path.resolve())
        branches: list[list[bool | None]] = []  # per open #if, each branch's truth so far
        comment = ""
        for line in _lines(read_text(path), path):
            is_read = all(each[-1] is not False and True not in each[:-1] for each in branches)
            is_doubted = in_doubt or any(None in each for each in branches)
            word = line[1].text if line[0].text == "#" and len(line) > 1 else None
            # An include guard may stand between a prototype and its comment.
            comment = line[0].comment or comment
            if word in ("if", "ifdef", "ifndef", "elif", "else", "endif"):
                self._branch(line, branches)
            elif is_read and word in ("define", "undef") and len(line) > 2:
                self._define(line, is_doubted)
            elif is_read and word == "include" and len(line) > 2:
                yield from self._included(line[2:], depth, is_doubted)
                comment = ""
            elif is_read and line[0].text != "#":
                line[0], comment = line[0]._replace(comment=comment), ""
                yield from (token._replace(doubt=self._doubts) for token in line)
        if branches:
            raise line[-1].error("the file ends before an #endif")

    def _define(self, line: list[Token], is_doubted: bool) -> None:
        name, body = line[2].text, line[3:]
        has_parameters = body and body[0].text == "(" and not body[0].follows_space
        self.macros[name] = None if has_parameters else body
        if line[1].text == "undef":
            del self.macros[name]
        (self._doubtful.add if is_doubted else self._doubtful.discard)(name)

    def _branch(self, line: list[Token], branches: list[list[bool | None]]) -> None:
        if (word := line[1].text).startswith("if"):
            branches.append([])
        elif not branches:
            raise line[0].error(f"#{word} has no #if")
        if word == "endif":
            self._doubts += None in branches.pop()
            return
        prefix = {"ifdef": ["defined"], "ifndef": ["!", "defined"]}.get(word, [])
        condition = [*(line[0]._replace(text=text) for text in prefix), *line[2:]]
        branches[-1].append(word == "else" or self._judged(condition))
        self._doubts += None in branches[-1]
        if len(branches) > DEEPEST_NESTING or len(branches[-1]) > 1000:
            raise line[0].error("conditions are nested too deep, or have too many branches")

    def _judged(self, condition: list[Token]) -> bool | None:
        """The condition's value, or None if undecidable, as when a macro's value is unknown."""
        words: list[str] = []
        for token in condition:
            if token.text in self._doubtful:
                return None
            if "defined" in words[-1:] or words[-2:] == ["defined", "("]:
                words.append(
                    token.text if token.text == "(" else str(int(token.text in self.macros))
                )
            else:
                words += (each.text for each in self.expanded([token]))
        return truth_of([word for word in words if word != "defined"])

    def _included(self, name: list[Token], depth: int, in_doubt: bool) -> Iterator[Token]:
        """The tokens of an included header. A missing one is skipped as a system or GE header."""
        text = "".join(token.text for token in name)
        folders = [name[0].path.parent] * (text[0] == '"') + list(self.include_folders)
        paths = (folder / text[1:-1] for folder in folders if len(text) < 250)
        path = next((path for path in paths if path.is_file()), None)
        # Our own headers hold no prototype.
        if (
            path
            and path.resolve() not in self._seen
            and FOLDER.resolve() not in path.resolve().parents
        ):
            if depth >= DEEPEST_NESTING:
                raise name[0].error(f"includes are nested more than {DEEPEST_NESTING} deep")
            yield from self.tokens(path, depth + 1, in_doubt)

    def expanded(self, tokens: Sequence[Token]) -> list[Token]:
        """Expand the macros without parameters. Tokens get the location of the macro's use."""
        result: list[Token] = []
        for use in tokens:
            # `pending` pairs each token with its depth of macro expansion.
            pending, active = [(use, 0)], dict[str, None]()
            while pending:
                token, depth = pending.pop()
                while len(active) > depth:
                    active.popitem()
                if token.text in self._doubtful:
                    raise use.error(f"{token.text} depends on an #if that cannot be judged here")
                if (body := self.macros.get(token.text)) is None or token.text in active:
                    result.append(token._replace(path=use.path, line=use.line))
                    continue
                active[token.text] = None
                self._expanded += len(body)
                if self._expanded > MOST_TOKENS:
                    problem = f"with {use.text}, macros expand to too many tokens"
                    raise use.error(f"{problem}: over {MOST_TOKENS:,}")
                pending += [(each, depth + 1) for each in reversed(body)]
        return result
