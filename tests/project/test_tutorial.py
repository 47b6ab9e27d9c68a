"""The tutorial from start to end, with a real torch and a stand-in driver. It runs only on request."""

import os
import re
import shlex
import sys

import pytest

from tests.support.environments import Env
from tests.support.installed import imports
from tests.support.machines import fake_driver
from tests.support.manual import DOCS, blocks_in, tutorial_files
from tests.support.recipes import write_files

NEED_A_GPU = (".venv/bin/python", "cuwheel test")


def with_any_numbers(text):
    """Sizes, counts and cuwheel's own Python differ from run to run."""
    return re.sub(r"\d[\d.]*", "0", text)


@pytest.mark.index
@pytest.mark.toolchain
@pytest.mark.skipif("CUWHEEL_TEST_REAL_TORCH" not in os.environ, reason="set CUWHEEL_TEST_REAL_TORCH")
@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="its recipe is for Python 3.11")
def test_each_command_prints_what_the_tutorial_shows(cli, cache, toolchain, tmp_path, monkeypatch):
    toolchain.share(cache)
    fake_driver(monkeypatch, tmp_path, ["8.9"], "13.0")
    write_files(project := tmp_path / "twice", tutorial_files())
    monkeypatch.chdir(project)
    blocks = blocks_in((DOCS / "tutorial.md").read_text())
    session = "".join(block for language, block in blocks if language == "console")

    for step in re.split(r"(?m)^\$ ", session)[1:]:
        command, *shown = step.splitlines()
        if not command.startswith(NEED_A_GPU):
            done = cli(*shlex.split(command)[1:])
            printed = with_any_numbers((done.err + done.out).replace(str(project), "/home/me/twice"))
            assert done.status == 0, printed
            assert [line for line in shown if line != "..." and with_any_numbers(line) not in printed] == []

    assert imports(Env(project / ".venv"), "my_kernels")
    assert imports(Env(project / "app"), "my_kernels")
