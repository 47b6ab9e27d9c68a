"""Each subprocess, request and directory listing of `sync` and `doctor --fix` fails in turn.

Whatever the exit status is then, no file of the user's is lost and no package changes its origin.
"""

import errno
import itertools
import os
import shutil
import subprocess
import sys
import threading

import pytest

from tests.support.installed import extension_wheel, torch_wheels, unpack
from tests.support.origins import origins
from tests.support.pipelines import linux_only, pure_wheel
from tests.support.server import Reply

pytestmark = [linux_only, pytest.mark.slow]

KINDS = ("subprocess", "request", "directory")


class Fault:
    """Makes the event of one number fail, counting those of one kind."""

    def __init__(self, kind, root, servers, monkeypatch):
        self.number, self.count, self.paths, self._lock = None, 0, set(), threading.Lock()
        if kind == "subprocess":
            start = subprocess.Popen.__init__
            failing = [sys.executable, "-c", "raise SystemExit(1)"]
            monkeypatch.setattr(
                subprocess.Popen,
                "__init__",
                lambda child, argv, **more: start(child, failing if self._is_due() else argv, **more),
            )
        elif kind == "directory":
            for name in ("listdir", "scandir"):
                monkeypatch.setattr(os, name, self._listing(getattr(os, name), root))
        else:
            for server in servers:
                server.fault = self._answering(server)

    def arm(self, number):
        self.number, self.count, self.paths = number, 0, set()

    def _is_due(self):
        with self._lock:
            self.count += 1
            return self.count == self.number

    def _answering(self, server):
        def answer(request):
            """A request that has failed fails again, or a second try would hide that."""
            if (server.url, request.path) in self.paths or self._is_due():
                self.paths.add((server.url, request.path))
                return Reply(503 if self.number % 2 else 401)
            return None

        return answer

    def _listing(self, real, root):
        def listing(path="."):
            if str(path).startswith(str(root)) and self._is_due():
                raise OSError(errno.EIO, os.strerror(errno.EIO), str(path))
            return real(path)

        return listing


@pytest.fixture
def fail_in_turn(cli, public, private, cache, tmp_path, monkeypatch):
    """Run a command once for each event. After each failure, the same command must then succeed."""

    def run(kind, env, words, *, finally_has):
        mine = {
            env.scripts / "train": "mine 1",
            env.site / "local.py": "mine 2",
            env.root / "notes": "mine 3",
        }
        for path, text in mine.items():
            path.write_text(text)
        unpack(env, pure_wheel(tmp_path / "theirs", "notebook", files={"notebook/data": "mine 4"}))
        saved = shutil.copytree(env.root, tmp_path / "saved", symlinks=True)
        fault = Fault(kind, env.root, [public, private], monkeypatch)

        def check():
            contents = env.snapshot().values()
            assert [number for number in range(1, 5) if b"mine %d" % number not in contents] == []
            assert {name: label.split()[0] for name, label in origins(env).items() if name != "six"} in [
                {"acme": "private", "core": "private"},
                {"acme": "private"},
                *([{}] if list(env.root.glob(".cuwheel-*")) else []),
            ]

        statuses = set()
        for number in itertools.count(1):
            for directory in (env.root, cache):
                shutil.rmtree(directory, ignore_errors=True)
            shutil.copytree(saved, env.root, symlinks=True)
            fault.arm(number)
            statuses.add(status := cli(*words).status)
            has_failed = fault.count >= number
            fault.arm(None)
            check()
            if status:
                status = cli(*words).status
                check()
            assert (status, origins(env)) == (0, finally_has), number
            if not has_failed:
                break
        assert number > 2
        assert statuses > {0}

    return run


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("is_made_anew", [False, True])
def test_sync(kind, is_made_anew, fail_in_turn, pipeline, public, private, channels, tmp_path):
    channels(private.entry("mine", trust="user"))
    private.offer("acme", requires=["core"])
    private.offer("core")
    pipeline.write(requirements=["acme"])
    pipeline.sync()
    private.offer("acme", "2.0", requires=["core", "six"])
    for name in ("acme", "core", "six"):
        public.offer(name, "9.0")
    pipeline.write(requirements=["acme>1"])
    for link in list(pipeline.env.scripts.glob("python*")) if is_made_anew else ():
        link.unlink()
    expected = {"acme": "private 2.0", "core": "private 1.0", "six": "public 9.0"}
    fail_in_turn(kind, pipeline.env, [*pipeline.words[:-2], "--upgrade"], finally_has=expected)


@pytest.mark.parametrize("kind", KINDS)
def test_doctor_fix(kind, fail_in_turn, public, private, install, env, tmp_path):
    def offer(index, version, *requires):
        files = {"acme/ORIGIN": f"{index.label} {version}"}
        index.add(
            extension_wheel(
                index.wheels,
                "acme",
                version,
                needs=["libc10.so"],
                first="import torch",
                files=files,
                requires=requires,
            )
        )

    unpack(env, *torch_wheels(tmp_path / "torch"))
    offer(private, "1.0", "torch==2.9.0")
    install("acme", *private.flags, "--force")
    offer(private, "2.0", "torch==2.11.0", "six")
    offer(public, "9.0", "torch==2.11.0")
    public.offer("six")
    words = ["doctor", "--fix", "--yes", "--python", env.python]
    fail_in_turn(kind, env, words, finally_has={"acme": "private 2.0", "six": "public 1.0"})
