"""Importing the user's extensions: from the paths in a variable, and from entry points."""

from __future__ import annotations

import hashlib
import importlib
import importlib.util
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from ge._base.concurrency import lock_freed_by_fork
from ge._base.paths import path_of
from ge.error import GeError, InputError

_lock = lock_freed_by_fork(threading.RLock)  # a plug-in may itself compile, and come back here
_modules: dict[Path, ModuleType] = {}
_groups: set[str] = set()


def load_plugins(variable: str, prefix: str) -> list[ModuleType]:
    """Import the .py files and directories that the environment variable lists, like `PATH`.

    A directory gives its .py files and packages in name order, except names that start with `_`
    or a dot. Each real path is imported once in a process: a file as `<prefix><stem>_<hash>`, and
    a package under its own name where that is free. Every call returns all of the modules.
    """
    items = filter(None, map(str.strip, os.environ.get(variable, "").split(os.pathsep)))
    paths = [path for item in items for path in _listed(path_of(item), variable)]
    with _lock:
        return list(dict.fromkeys(_imported(path, prefix, variable) for path in paths))


def load_entry_points(group: str) -> None:
    """Import what installed packages list under `group`, once. A function is then called."""
    with _lock:
        if group in _groups:
            return
        _groups.add(group)
        if not _may_be_listed(group):
            return
        from importlib.metadata import entry_points

        for entry in sorted(entry_points(group=group), key=lambda entry: entry.name):
            try:
                if callable(target := entry.load()) and not isinstance(target, type):
                    target()
            except Exception as problem:
                _groups.discard(group)  # so that the next build does not go on without it
                place = f'entry point "{entry.name} = {entry.value}" of {group}'
                raise GeError(f"cannot load {place}: {_error_text(problem)}") from problem


def load_built_in_operators() -> None:
    """Import the built-in operators, which register themselves on import as a plug-in's do."""
    importlib.import_module("ge.ops")


def load_operators() -> None:
    """Import the user's custom operators, their implementations and ONNX plug-ins."""
    try:
        load_plugins("ASCEND_CUSTOM_OPP_PATH", "_ge_py_custom_op_")
    except (OSError, ValueError) as problem:
        raise InputError(str(problem)) from None
    load_entry_points("ge.operators")


def _may_be_listed(group: str) -> bool:
    """A quick test for the group, since `importlib.metadata` would add 50 ms to every compile."""
    if sum(hasattr(finder, "find_distributions") for finder in sys.meta_path) > 1:
        return True
    for folder in (str(entry) or os.curdir for entry in sys.path):
        if os.path.isfile(folder):  # an archive
            return True
        with suppress(OSError):
            for name in (name for name in os.listdir(folder) if name.lower().endswith("-info")):
                with suppress(OSError), open(f"{folder}/{name}/entry_points.txt", "rb") as file:
                    if group.encode() in file.read():
                        return True
    return False


def _listed(item: Path, variable: str) -> list[Path]:
    if item.is_dir():
        visible = (path for path in sorted(item.iterdir()) if path.name[0] not in "_.")
        return [
            path for path in visible if _source(path).suffix == ".py" and _source(path).exists()
        ]
    if not item.exists():
        raise FileNotFoundError(f'{variable} lists "{item}", which does not exist')
    if item.suffix != ".py":
        raise ValueError(f'{variable} lists "{item}", which is neither a .py file nor a directory')
    return [item]


def _source(path: Path) -> Path:
    return path / "__init__.py" if path.is_dir() else path


def _imported(path: Path, prefix: str, variable: str) -> ModuleType:
    if (real := path.resolve()) in _modules:
        return _modules[real]
    source, folder = _source(real), str(path.parent.resolve())
    sys.path.insert(0, folder)  # for the modules beside it
    # Plug-ins in one folder may import each other, and running one twice would register twice.
    beside = {x.stem: module for x, module in _modules.items() if str(x.parent) == folder}
    aliases = {x: module for x, module in beside.items() if _finds(x, Path(str(module.__file__)))}
    sys.modules.update(aliases)
    try:
        if (module := _in_use(path.stem, source)) is None:
            digest = hashlib.sha256(os.fsencode(real)).hexdigest()[:12]
            keeps_name = real.is_dir() and _finds(path.name, source)
            name = path.name if keeps_name else f"{prefix}{path.stem.replace('.', '_')}_{digest}"
            module = _executed(name, source, real)
    except Exception as problem:
        raise GeError(f'cannot load "{path}" of {variable}: {_error_text(problem)}') from problem
    finally:
        sys.path.remove(folder)
        for alias in aliases:
            sys.modules.pop(alias, None)
    _modules[real] = module
    return module


def _in_use(name: str, source: Path) -> ModuleType | None:
    for module in (sys.modules.get(name), sys.modules.get("__main__")):
        if (file := getattr(module, "__file__", None)) and Path(file).resolve() == source:
            return module
    return None


def _finds(name: str, source: Path) -> bool:
    """Whether `import name` would give this source now."""
    is_free = name.isidentifier() and name not in sys.modules
    spec = importlib.util.find_spec(name) if is_free else None
    return bool(spec and spec.origin and Path(spec.origin).resolve() == source)


def _executed(name: str, source: Path, real: Path) -> ModuleType:
    from importlib.machinery import SourceFileLoader

    loader = SourceFileLoader(name, str(source))  # a link's target may have any suffix
    spec = importlib.util.spec_from_file_location(name, source, loader=loader)
    assert spec
    module = sys.modules[name] = _modules[real] = importlib.util.module_from_spec(spec)
    try:
        loader.exec_module(module)
    except BaseException:
        del sys.modules[name], _modules[real]
        raise
    return module


def _error_text(problem: Exception) -> str:
    return f"{type(problem).__name__}: {problem}"
