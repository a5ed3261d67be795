"""One definition per operator, a file per family. Importing the package defines them all."""

import importlib
import pkgutil

from ge.ops.definition import DEFINITIONS

__all__ = ["DEFINITIONS"]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
