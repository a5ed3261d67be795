import os

import pytest

# A test must compile what it tests, and leave nothing in the user's cache.
os.environ["GE_CACHE_BYTES"] = "0"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """Turns the compile cache on, in an empty folder."""
    monkeypatch.setenv("GE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("GE_CACHE_BYTES")
    return tmp_path / "cache"
