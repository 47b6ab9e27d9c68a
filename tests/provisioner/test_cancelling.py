"""Every wait can be cancelled, and no child outlives cuwheel.

In each test the other side stays silent until the test is over, so only a cancel can end the call.
"""

import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress

import pytest

import cuwheel
from cuwheel.core import cancellation
from cuwheel.core.locking import lock_directory
from cuwheel.core.progress import Progress
from tests.support.interruptions import processes_with, survivors
from tests.support.pipelines import linux_only, noise, write_manifest

pytestmark = pytest.mark.integration

TIMEOUT = 20
"""Seconds. Less than any timeout of cuwheel's."""


class CancelledError(OSError):
    """An OSError, which cuwheel must not take for one of its own."""


class Silence:
    def __init__(self):
        self.begun, self.over = threading.Event(), threading.Event()

    def __call__(self, _=None):
        self.begun.set()
        self.over.wait()

    def cancel(self, _):
        if self.begun.is_set():
            raise CancelledError


@pytest.fixture
def silence():
    yield (made := Silence())
    made.over.set()


@pytest.fixture
def marker(package_index, monkeypatch, tmp_path):
    """Marks the environment of every process that this test starts."""
    monkeypatch.setenv("PIP_TIMEOUT", "600")
    monkeypatch.setenv("STARTED_BY", str(tmp_path))
    return f"STARTED_BY={tmp_path}"


@pytest.fixture
def cancelled(env, silence):
    def run(manifest, listener=silence.cancel):
        before, raised = env.snapshot(), []

        def install():
            with pytest.raises(CancelledError) as caught:
                cuwheel.install_manifest(manifest, python=env.python, listener=listener)
            raised.append(caught)

        thread = threading.Thread(target=install, daemon=True)
        thread.start()
        thread.join(TIMEOUT)
        assert raised
        assert env.snapshot() == before

    return run


@pytest.mark.parametrize("request_number", [1, 2, 3], ids=["manifest", "first bytes", "a range"])
def test_while_a_server_is_silent(dist, server, silence, cancelled, install, request_number):
    dist.add(files={"demo/data": noise(1 << 20)})
    server.intercept = lambda _: silence() if len(server.requests) >= request_number else None
    cancelled(server.url)
    server.intercept = lambda _: None
    assert "Waiting" not in install(server.url).err


def test_in_the_middle_of_a_response(dist, server, silence, cancelled, tmp_path):
    manifest = write_manifest(tmp_path / "m.yaml", [dist.add()], [server.url])
    server.trickle, server.intercept = 60, lambda _: silence.begun.set()
    cancelled(manifest)


def test_while_another_cuwheel_downloads_the_same_file(env, dist, server, silence, cancelled, tmp_path):
    manifest = write_manifest(tmp_path / "m.yaml", [dist.add()], [server.url])
    server.intercept = silence
    first = threading.Thread(target=cuwheel.install_manifest, args=[manifest], kwargs={"python": env.python})
    first.start()
    assert silence.begun.wait(TIMEOUT)
    cancelled(manifest, lambda progress: progress.step == "note" or silence.cancel(progress))
    silence.over.set()
    first.join()


def test_while_another_cuwheel_changes_the_environment(env, dist, silence, cancelled):
    dist.add()
    with lock_directory(env.site):
        cancelled(
            dist,
            lambda progress: silence.begun.set() if progress.step == "note" else silence.cancel(progress),
        )


@pytest.mark.parametrize("asked_for", ["a dependency", "a pinned wheel"])
def test_while_pip_runs(dist, package_index, marker, silence, cancelled, tmp_path, asked_for):
    wheel = dist.add(requires=["helper"])
    (tmp_path / "m.yaml").write_text(f"wheels: [{{file: {wheel.name}, sha256: {'a' * 64}, index: true}}]")
    package_index.intercept = silence
    cancelled(dist if asked_for == "a dependency" else tmp_path / "m.yaml")
    assert survivors(processes_with(marker)) == []


@linux_only
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_a_signal_while_a_child_runs_leaves_none(env, dist, package_index, marker, silence, name):
    dist.add()
    (env.site / "slow.pth").write_text(
        f"import urllib.request; urllib.request.urlopen({package_index.url!r})"
    )
    package_index.intercept, before = silence, env.snapshot()
    with subprocess.Popen(
        [sys.executable, "-m", "cuwheel", "install", dist, "--python", env.python]
    ) as process:
        assert silence.begun.wait(TIMEOUT)
        family = processes_with(marker)
        os.kill(process.pid, signal.Signals[name])
        assert process.wait(TIMEOUT) == -signal.Signals[name]
    assert (len(family) > 1, survivors(family)) == (True, [])
    assert name == "SIGKILL" or env.snapshot() == before


def test_a_grandchild_ends_when_cuwheel_is_killed():
    """It holds a connection to the test, which closes when it ends."""
    with socket.create_server(("127.0.0.1", 0)) as listening:
        listening.settimeout(TIMEOUT)
        grandchild = f"import socket; socket.create_connection({listening.getsockname()}).recv(1)"
        child = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {grandchild!r}])"
        parent = (
            "import sys; from cuwheel.core.process import run;"
            f"run([sys.executable, '-c', {child!r}], error=Exception, doing='wait')"
        )
        with subprocess.Popen([sys.executable, "-c", parent]) as process, listening.accept()[0] as connection:
            process.kill()
            connection.settimeout(TIMEOUT)
            with suppress(ConnectionResetError):
                assert connection.recv(1) == b""


def test_a_wait_repeats_no_files_last_report(monkeypatch):
    monkeypatch.setattr(cancellation, "IDLE_SECONDS", 0)
    heard = []
    with cancellation.cancellable_by(heard.append, Progress("download", "manifest.yaml")) as report:
        for done in (1, 2):
            report(cuwheel.Progress("unpack", "demo.whl", done, 2))
            cancellation.checkpoint()
    assert [(each.text, each.done, each.idle) for each in heard] == [
        ("demo.whl", 1, False),
        ("demo.whl", 1, True),
        ("demo.whl", 2, False),
        ("manifest.yaml", 0, True),
    ]
