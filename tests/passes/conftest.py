import sys

import pytest

from ge import passes
from ge._base import discovery


@pytest.fixture(autouse=True)
def no_passes(tmp_path, monkeypatch):
    """Each test starts in an empty folder, and leaves no pass or plug-in behind."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ASCEND_GE_PY_PASS_PATH", raising=False)
    monkeypatch.setattr(discovery, "_modules", {})
    yield
    passes.clear_registered_passes()
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__") if module else "").startswith(str(tmp_path)):
            del sys.modules[name]
