"""Finding passes that the program does not import itself."""

from __future__ import annotations

import sys
from types import ModuleType

from ge._base.discovery import load_entry_points, load_plugins
from ge._compiler.options import PASS_ENTRY_POINTS, PASS_PATH
from ge.passes.registry import REGISTERED


def load_pass_plugins() -> list[ModuleType]:
    """Import the entry points, and what `ASCEND_GE_PY_PASS_PATH` lists. Gives the latter."""
    known = set(REGISTERED)
    try:
        load_entry_points(PASS_ENTRY_POINTS)
        return load_plugins(PASS_PATH, "_ge_py_pass_")
    except BaseException:
        # A module that failed halfway is imported again, and its passes would then clash.
        for name in REGISTERED.keys() - known:
            if REGISTERED[name].module_name not in sys.modules:
                del REGISTERED[name]
        raise
