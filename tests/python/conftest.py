"""These tests take the installed wheel. tools/check_wheel.py runs them in the Pythons of real runtimes."""

import shutil
from pathlib import Path

import pytest


@pytest.fixture
def checkout():
    return Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def scratch(checkout, tmp_path, monkeypatch):
    """The current folder, which has a copy of the examples and a name that would trouble a shell."""
    folder = tmp_path / "模型 (v2)"
    shutil.copytree(checkout / "examples", folder / "examples")
    monkeypatch.chdir(folder)
    return folder
