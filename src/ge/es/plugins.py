"""Packages of operator functions: the built-in ones, and those that register an entry point."""

from __future__ import annotations

import importlib
import sys
from importlib.metadata import entry_points
from types import ModuleType

BUILT_IN = ("all", "cv", "hcom", "math", "nn", "transformer")

_installed: dict[str, ModuleType] = {}


def load_plugins(package: ModuleType) -> None:
    """Make each entry point of `ge.es.plugins` a submodule of `package`."""
    for entry in entry_points(group="ge.es.plugins"):
        try:
            target = entry.load()
            target = target() if callable(target) else target
            module = importlib.import_module(target) if isinstance(target, str) else target
            if not isinstance(module, ModuleType):
                raise TypeError(f"it gives a {type(module).__name__}, not a module")
        except Exception as problem:  # one broken package must not take the builder with it
            print(f'ge.es: cannot load plug-in "{entry.name}": {problem}', file=sys.stderr)
        else:
            _installed[entry.name] = sys.modules[f"{package.__name__}.{entry.name}"] = module
            setattr(package, entry.name, module)


def list_plugins() -> list[str]:
    return list(dict.fromkeys([*BUILT_IN, *_installed]))


def get_plugin(plugin_name: str) -> ModuleType | None:
    known = plugin_name in list_plugins()
    return importlib.import_module(f"ge.es.{plugin_name}") if known else None
