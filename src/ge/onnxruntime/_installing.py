"""Makes `import onnxruntime` give this package.

This process finds it in `sys.modules`. Children of `multiprocessing` inherit only `sys.path`, so
that gets two folders: one with a module that installs the package again, and one with the
metadata of a distribution.
"""

from __future__ import annotations

import importlib
import os
import sys
import warnings

_NAME, _OWN_NAME = "onnxruntime", "ge.onnxruntime"
_FIRST, _LAST = (os.path.join(os.path.dirname(__file__), "_paths", x) for x in ("first", "last"))


def install() -> None:
    """From now on `import onnxruntime` gives this package, also in `multiprocessing`'s children."""
    importlib.import_module(f"{_OWN_NAME}.capi")
    if (held := sys.modules.get(_NAME)) is not sys.modules[_OWN_NAME]:
        if hasattr(held, "InferenceSession"):
            problem = "onnxruntime was imported before install(), and what imported it keeps it"
            warnings.warn(problem, stacklevel=2)
        for name in _within(_NAME):
            del sys.modules[name]
    sys.modules.update({name.removeprefix("ge."): sys.modules[name] for name in _within(_OWN_NAME)})
    if _FIRST not in sys.path:
        # Scripts rely on what is first, so go only as far forward as hides the real package.
        homes = (n for n, x in enumerate(sys.path) if os.path.isdir(os.path.join(x, _NAME)))
        sys.path.insert(next(homes, len(sys.path)), _FIRST)
    if _LAST not in sys.path:
        sys.path.append(_LAST)


def install_for_descendants() -> None:
    """Also for every Python that this process starts in another way."""
    folders = [x for x in os.environ.get("PYTHONPATH", "").split(os.pathsep) if x != _FIRST]
    os.environ["PYTHONPATH"] = os.pathsep.join([_FIRST, *filter(None, folders)])


def _within(package: str) -> list[str]:
    return [name for name in [*sys.modules] if f"{name}.".startswith(f"{package}.")]
