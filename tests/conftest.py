import os

import pytest

# A test must compile what it tests, and leave nothing in the user's cache.
os.environ["GE_CACHE_BYTES"] = "0"
os.environ["GE_VERIFY"] = "1"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """Turns the compile cache on, in an empty folder."""
    monkeypatch.setenv("GE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("GE_CACHE_BYTES")
    return tmp_path / "cache"


@pytest.fixture
def forget_extensions():
    """Takes away the operators and plug-ins that the test defines."""
    from ge import custom_op, onnx_plugin
    from ge.ops import DEFINITIONS

    known = dict(DEFINITIONS)
    yield
    for name in DEFINITIONS.keys() - known:
        del DEFINITIONS[name]
    custom_op.clear_registered_op_impls()
    onnx_plugin.PLUGINS.clear()


@pytest.fixture
def compilations(monkeypatch):
    """Grows by the code of each compilation that succeeds. A hit in the cache is none."""
    from ge._build import road

    done, run_pipeline = [], road.run_pipeline

    def counted(request):
        done.append(run_pipeline(request))
        return done[-1]

    monkeypatch.setattr(road, "run_pipeline", counted)
    return done
