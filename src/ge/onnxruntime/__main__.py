"""`python -m ge.onnxruntime` runs a program whose `import onnxruntime` gives ours."""

from __future__ import annotations

import builtins
import os
import runpy
import sys
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from ge.onnxruntime._installing import install, install_for_descendants

_USAGE = "usage: python -m ge.onnxruntime (SCRIPT | -m MODULE | -c CODE) [ARGUMENTS]"


def main(arguments: list[str]) -> None:
    if arguments in (["-h"], ["--help"]):
        print(_USAGE)
        return
    flag = arguments.pop(0) if arguments[:1] in (["-m"], ["-c"]) else ""
    if not arguments or (not flag and arguments[0].startswith("-")):
        print(_USAGE, file=sys.stderr)
        sys.exit(2)
    sys.argv[:], target = arguments, arguments[0]
    if not flag and not sys.flags.safe_path:
        # Python has put the current folder first, where a script expects its own.
        sys.path[0] = os.path.dirname(os.path.realpath(target))
    install()
    install_for_descendants()
    if flag == "-c":
        sys.argv[0] = flag
        _run_as_main(target, "<string>")
    elif flag:
        if not (package := target.partition(".")[0]) or not find_spec(package):
            sys.exit(f"ge.onnxruntime: there is no module named {target}")
        runpy.run_module(target, run_name="__main__", alter_sys=True)
    else:
        try:
            source = (path := Path(target).absolute()).read_bytes()
        except OSError as problem:
            sys.exit(f"ge.onnxruntime: cannot read {target}: {problem.strerror}")
        _run_as_main(source, str(path), __file__=str(path))


def _run_as_main(source: str | bytes, file: str, **names: str) -> None:
    """Unlike with `runpy`, it stays the main module for threads that outlive its last line."""
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module).update(names, __builtins__=builtins)
    exec(compile(source, file, "exec", dont_inherit=True), vars(module))


if __name__ == "__main__":
    main(sys.argv[1:])
