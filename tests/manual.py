"""Reads the manual's pages, and runs the blocks of one: `python manual.py PAGE`, in its folder.

A page's blocks run in order, and share their files and their Python names.

- A block is written to a file if the text before it ends with that file's name: "in `main.c`:".
- Any other `python` block is executed. A comment after `print(...)` is the line that it prints.
- An `sh` block goes to bash, except for the commands in `CANNOT_RUN`.
- A `text` block is what the block before it printed. `...` stands for anything.
"""

import contextlib
import doctest
import io
import os
import re
import shlex
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
DIAGRAMS = {("architecture.md", "The way of a graph")}


@dataclass
class Block:
    language: str
    code: str
    line: int
    heading: str
    file: str | None


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def blocks_of(page):
    tokens, heading = tokens_of(page), ""
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            heading = tokens[index + 1].content
        if token.type in ("fence", "code_block") and (page.name, heading) not in DIAGRAMS:
            named = re.search(r"`([\w/]+\.\w+)`:$", tokens[index - 2].content)
            yield Block(token.info, token.content, token.map[0] + 1, heading, named and named[1])


def commands_of(block):
    return block.code.replace("\\\n", "").splitlines()


def shell(script, folder=None):
    command = ["bash", "-e", "-o", "pipefail", "-c", script]
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"
    return done.stdout


def the_package_exists(words):
    if words[-1].endswith(".whl"):
        assert Path(words[-1]).is_file()
    else:
        project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
        extras = re.fullmatch(r"\.(?:\[(.*)\])?", words[-1])[1]
        assert not extras or set(extras.split(",")) <= project["optional-dependencies"].keys()


def the_target_exists(words):
    shell(shlex.join([*words, "--dry-run"]), ROOT)


def the_flags_exist(words):
    shell(shlex.join([*words, "--help"]))


CANNOT_RUN = {
    r"pip install ": the_package_exists,  # it would change the environment of the tests
    r"make (demo|test|lint|fuzz|benchmarks)\b": the_target_exists,  # they install, or are the tests
    r"ge run .* --device cuda": the_flags_exist,  # it needs a GPU
}


def run_commands(block):
    printed = ""
    for command in commands_of(block):
        if checks := [check for start, check in CANNOT_RUN.items() if re.match(start, command)]:
            checks[0](shlex.split(command, comments=True))
        else:
            printed += shell(command)
    return printed


def run_python(block, page, names):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(compile("\n" * block.line + block.code, page, "exec"), names)
    lines = iter(output.getvalue().splitlines())
    for shown in re.findall(r"(?m)^ *print\(.*\)  # (.*)", block.code):
        assert shown in lines, f"it printed:\n{output.getvalue()}"
    return output.getvalue()


def run_page(page):
    blocks, names, printed = list(blocks_of(page)), {"__name__": "page"}, ""
    for index, block in enumerate(blocks):
        print(f"{page}:{block.line}", file=sys.stderr)
        if block.file:
            user = "cmake" if block.file == "CMakeLists.txt" else block.file
            is_imported = block.file.startswith("src/")
            assert is_imported or any(user in x.code for x in blocks[index + 1 :]), "it is unused"
            Path(block.file).write_text(block.code, "utf-8")
        elif block.language == "python":
            printed = run_python(block, page, names)
        elif block.language == "sh":
            printed = run_commands(block)
        else:
            assert block.language == "text", "nothing runs this block"
            checker = doctest.OutputChecker()
            assert checker.check_output(block.code, printed, doctest.ELLIPSIS), printed


if __name__ == "__main__":
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    run_page(Path(sys.argv[1]))
