"""Building and running C and C++ programs, with every warning and with the sanitizers."""

import os
import subprocess
import sys
from pathlib import Path

from ge._base import native
from ge.graph import Graph

COMMANDS = Path(sys.executable).parent
STRICT = ["-Wall", "-Wextra", "-Werror", "-fsanitize=address,undefined", "-fno-sanitize-recover"]
LANGUAGES = {"c": ["cc", "-std=c11", "-pedantic"], "c++": ["c++", "-std=c++17", "-pedantic"]}
ENVIRONMENT = os.environ | {"GE_COMMAND": str(COMMANDS / "ge"), "GE_CACHE_BYTES": "0"}


def run(*words, folder, succeeds=True, **variables):
    finished = subprocess.run(
        list(map(str, words)),
        cwd=folder,
        env=ENVIRONMENT | variables,
        capture_output=True,
        text=True,
        errors="replace",
    )
    assert (finished.returncode == 0) == succeeds, finished.stdout + finished.stderr
    return finished


def compiler(language, *folders):
    includes = [f"-I{each}" for each in (*folders, *native.INCLUDE_FOLDERS)]
    return [*LANGUAGES[language], *STRICT, *includes, "-x", language]


def base_library(folder, language):
    library = folder / "libbase.so"
    command = [*compiler(language), *native.sources(), "-shared", "-fPIC", "-pthread", "-ldl"]
    run(*command, "-o", library, folder=folder)
    return library


def toolkit(folder, *flags):
    """`flags` are the library's."""
    made = run(COMMANDS / "ge", "toolkit", "-o", folder, folder=None, CFLAGS=" ".join(flags))
    return Path(made.stdout.strip())


def build(source, language, folder, headers, *libraries):
    """`source` is a path or a text. Gives the program's path."""
    if isinstance(source, str):
        (folder / "program.txt").write_text(source, encoding="utf-8")
        source = folder / "program.txt"
    command = [*compiler(language, headers), source, "-x", "none", *libraries, "-lm", "-pthread"]
    run(*command, "-o", "program", folder=folder)
    return folder / "program"


def load(path):
    (graph := Graph()).load_from_air(path)
    return graph
