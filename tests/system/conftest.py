"""These tests make the program's input, and read its output, with the tools that users have."""

import pytest
from harness import Program


@pytest.fixture
def paceline(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    monkeypatch.setenv("PACELINE_MIRROR", f"file://{tmp_path}/no-mirror")
    return Program()
