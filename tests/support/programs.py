"""Find the programs that some tests need beyond the dev extra."""

import os
import re
import shlex
import sys

import pytest

from scripts.ci_tools import find


def require(*names):
    """The first that is installed. Without one the test is skipped, but in CI on Linux it fails."""
    if path := find(*names):
        return path
    reason = f"{names[0]} is not installed; scripts/ci_tools.py installs it"
    return pytest.fail(reason) if os.environ.get("CI") and sys.platform == "linux" else pytest.skip(reason)


def printed_commands(text):
    """The arguments of each cuwheel command that stands on a line of its own."""
    lines = re.findall(r"^ +cuwheel (.*)", text, re.MULTILINE)
    return [[word.strip("\"'") for word in shlex.split(line, posix=False)] for line in lines]
