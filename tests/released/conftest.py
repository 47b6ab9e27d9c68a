"""What was released keeps working. These tests use only the command and the public API.

Each directory here holds files that the release of that name wrote, and is never edited. The wheels are
made-up ones of a few kilobytes, kept as base64.
"""

import base64
import shutil
from pathlib import Path

import pytest


@pytest.fixture
def released():
    return Path(__file__).with_name("cf9b075")


@pytest.fixture
def restore(released, tmp_path):
    """Copy one of the release's directories, by default into `tmp_path`."""

    def copy(name, into=None):
        into = shutil.copytree(released / name, into or tmp_path / name, dirs_exist_ok=True)
        for encoded in into.rglob("*.base64"):
            encoded.with_suffix("").write_bytes(base64.b64decode(encoded.read_bytes()))
            encoded.unlink()
        return into

    return copy
