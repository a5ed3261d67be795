"""The manual's code runs, and its links lead somewhere. manual.py says how to write a block."""

import re
import shlex
import shutil
import sys

import manual
import pytest
from manual import ROOT, blocks_of, commands_of, tokens_of
from reader import run_as_a_reader

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md")])


def name_of(page):
    return str(page.relative_to(ROOT))


def copy_the_checkout(folder):
    """With a .venv that is up to date, and whose Python imports the copy."""
    for name in ("src", "tools"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("docs/reference", "tests/ops/nn", "tests/trust", ".venv/bin"):
        (folder / name).mkdir(parents=True)
    for name in (
        "Makefile",
        "pyproject.toml",
        "tests/support.py",
        "tests/trust/test_public_api.py",
    ):
        shutil.copy(ROOT / name, folder / name)
    python = folder / ".venv/bin/python"
    python.write_text(f'#!/bin/sh\nPYTHONPATH=src exec {shlex.quote(sys.executable)} "$@"\n')
    python.chmod(0o755)
    (folder / ".venv/installed-dev").touch()


@pytest.mark.parametrize("page", [x for x in PAGES if any(blocks_of(x))], ids=name_of)
def test_the_code_of_a_page(page, tmp_path):
    if page.name == "CONTRIBUTING.md":
        copy_the_checkout(tmp_path)
    run_as_a_reader(page, tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "```python\nprint(1)  # 2\n```",
        "```sh\nfalse\n```",
        "```sh\necho 1\n```\n```text\n2\n```",
        "```sh\nmake demo absent\n```",
        '```sh\npip install ".[absent]"\n```',
        "```c\nint x;\n```",
        "In `unused.c`:\n```c\nint x;\n```",
    ],
)
def test_a_wrong_or_idle_block_fails(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (page := tmp_path / "page.md").write_text(f"# Title\n{text}")
    with pytest.raises(AssertionError):
        manual.run_page(page)


def test_each_exception_is_needed():
    blocks = [block for page in PAGES for block in blocks_of(page) if block.language == "sh"]
    commands = [command for block in blocks for command in commands_of(block)]
    assert [x for x in manual.CANNOT_RUN if not any(re.match(x, each) for each in commands)] == []


def spans_of(page):
    return [span for token in tokens_of(page) for span in token.children or ()]


def links_of(page):
    """The file and the anchor of each relative link or image."""
    for span in spans_of(page):
        if (target := span.attrs.get("href") or span.attrs.get("src")) and "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors_of(page):
    tokens = tokens_of(page)
    titles = [tokens[n + 1].content for n, x in enumerate(tokens) if x.type == "heading_open"]
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_links_of_a_page(page):
    for path, anchor in links_of(page):
        assert path.exists()
        assert not anchor or anchors_of(path).count(anchor) == 1, f"{path}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_scripts_and_tests_that_a_page_names_exist(page):
    for span in spans_of(page):
        named = re.search(r"\b(tools|benchmarks|tests)/[\w/.]+", span.content)
        if span.type == "code_inline" and named and "shrinking" not in named[0]:
            assert (ROOT / named[0]).exists()
            if named[1] != "tests":
                source = (ROOT / named[0]).read_text("utf-8")
                assert [x for x in re.findall(r"--[\w-]+", span.content) if x not in source] == []


def test_the_readme_leads_to_every_page():
    reached = [ROOT / "README.md"]
    for page in reached:
        reached += {path for path, _ in links_of(page) if path in PAGES} - set(reached)
    assert sorted(reached) == PAGES


def test_the_code_names_only_pages_that_exist():
    folders = ("src", "tests", "tools", "benchmarks", "examples")
    for source in [
        ROOT / "Makefile",
        *(x for name in folders for x in (ROOT / name).rglob("*.py")),
    ]:
        for name in re.findall(r"\bdocs/[\w/-]+\.md", source.read_text("utf-8")):
            assert (ROOT / name).exists(), source
