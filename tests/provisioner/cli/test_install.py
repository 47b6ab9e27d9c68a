"""The command in a process of its own: on a terminal, in a pipe, and under Ctrl-C."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from tests.support.pipelines import linux_only, noise
from tests.support.server import Reply


@pytest.fixture
def command(env, dist, server):
    dist.add(files={"demo/data": noise(1 << 20)})
    return [sys.executable, "-m", "cuwheel", "install", server.url, "--python", env.python]


def test_a_log_gets_plain_lines(command):
    done = subprocess.run(command, capture_output=True)
    assert done.stderr.decode().splitlines() == ["Downloading demo-1.0-py3-none-any.whl (1.0 MB)"]
    assert done.stdout.startswith(b"installed  demo 1.0")


@linux_only
@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_bars_and_colour_unless_told(command, server, no_color):
    server.rate, shown = 2 << 20, b""
    ours, theirs = os.openpty()
    settings = os.environ | {"TERM": "xterm-256color", "NO_COLOR": no_color}
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=settings) as process:
        os.close(theirs)
        with open(ours, "rb", buffering=0) as terminal, suppress(OSError):  # noqa: PTH123
            while chunk := terminal.read(4096):
                shown += chunk
    assert process.returncode == 0
    assert b"Downloading demo " in shown
    assert bool(re.search(rb"\x1b\[3\d", shown)) == (not no_color)


@linux_only
def test_ctrl_c_does_not_wait_for_a_silent_server_and_leaves_nothing(command, server, env):
    before, server.rate = env.snapshot(), 4000
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while len(server.requests) < 3 and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=20) == 130
        assert process.stderr.read().endswith("Run the same command again to go on.\n")
    assert env.snapshot() == before


def test_a_servers_words_cannot_drive_the_terminal(install, server):
    server.intercept = lambda _: Reply(403, {"X-Error-Message": "\x1b[2Jgone"})
    assert "\\x1b[2Jgone" in install(server.url, status=5).err


def test_warm_follows_the_install(dist, install, monkeypatch):
    warmed = []
    monkeypatch.setattr("cuwheel.cli.warm.warm_installed", lambda _, names: warmed.append(names) or 3)
    dist.add()
    install(dist, "--warm", "--dry-run")
    install(dist, "--warm", status=3)
    assert warmed == [["demo"]]
