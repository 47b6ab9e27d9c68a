"""However the swap is truncated, the next run leaves the old state whole or the new one, and no litter."""

import errno
import functools
import itertools
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from cuwheel import UnchangeableError, install_manifest
from cuwheel.core.progress import null_listener
from cuwheel.installing import swap
from cuwheel.installing.recovery import locked_environment
from cuwheel.operations import api
from tests.support.interruptions import at_step, killed_at, watching
from tests.support.pipelines import Dist, linux_only

pytestmark = pytest.mark.integration


class Upgrade:
    """Three packages: whole directories, files in a shared one, scripts, and a file for a directory."""

    def __init__(self, env, directory, shared_files):
        self.env, self.from_, self.to = env, Dist(directory / "old"), Dist(directory / "new")
        for dist, version in ((self.from_, "1.0"), (self.to, "2.0")):
            shared = {f"nvidia/a{number}.py": version for number in range(shared_files)}
            dist.add("a", version, files=shared | {f"a/only_{version}/m.py": "", "nvidia/__init__.py": ""})
            scripts = {f"b-{version}.dist-info/entry_points.txt": f"[console_scripts]\nb{version} = b:main\n"}
            data = {f"b-{version}.data/data/share/b/notes.txt": version}
            dist.add("b", version, files=scripts | data | {"b/x" if version == "1.0" else "b/x/y": ""})
        self.from_.add("neighbour", files={"nvidia/__init__.py": "", "nvidia/n.py": ""})
        self.to.add("c", files={"nvidia/c/lib.txt": ""})
        self.go_back()
        self.old = self.snapshot()
        self.go()
        self.new = self.snapshot()
        self.go_back()

    def go(self):
        install_manifest(self.to, python=self.env.python)

    def go_back(self):
        for directory in ("c", "c-1.0.dist-info", "nvidia/c"):
            shutil.rmtree(self.env.site / directory, ignore_errors=True)
        install_manifest(self.from_, python=self.env.python)

    def recover(self):
        with locked_environment(api.read_interpreter(self.env.python), null_listener):
            pass

    def snapshot(self):
        """On Windows a script holds the time at which it was made, and so does its RECORD."""
        dated = (".exe", "RECORD") if os.name == "nt" else ()
        return {path: None if path.endswith(dated) else data for path, data in self.env.snapshot().items()}

    def state(self):
        snapshot = self.snapshot()
        assert snapshot == (self.new if snapshot.keys() == self.new.keys() else self.old)
        return "old" if snapshot == self.old else "new"


@pytest.fixture
def upgrade(env, tmp_path, monkeypatch, probed_once):
    monkeypatch.setattr(swap, "_PAUSES", ())
    return functools.partial(Upgrade, env, tmp_path)


def raising(error):
    def act():
        raise error

    return act


@linux_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_at_each_of_more_than_200_steps(upgrade):
    change, states = upgrade(shared_files=50), Counter()
    for step in itertools.count(1):
        if not killed_at(step, change.go):
            break
        change.recover()
        states[state := change.state()] += 1
        if state == "new":
            change.go_back()
    assert states.total() > 200
    assert states["old"] > 100
    assert states["new"] > 50


@linux_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_recovery_may_itself_be_killed_at_each_step(upgrade):
    change = upgrade(shared_files=2)
    with at_step(0, None) as steps:
        change.go()
    commit = steps.index(("os.remove", str(change.env.site / ".cuwheel/journal.json"))) + 1
    change.go_back()
    for step in itertools.count(1):
        assert killed_at(commit, change.go)
        was_killed = killed_at(step, change.recover)
        change.recover()
        assert change.state() == "old"
        if not was_killed:
            break
    assert step > 20


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_failure_or_ctrl_c_at_each_step(upgrade, error):
    change, failures = upgrade(shared_files=2), 0
    # Every step on Linux. Under Wine each takes too long.
    for step in itertools.count(1, 11 if os.name == "nt" else 1):
        try:
            with at_step(step, raising(error)) as steps:
                change.go()
        except UnchangeableError as failure:
            failures += 1
            assert "It is unchanged" in failure.message  # noqa: PT017
            assert change.state() == "old"
        except KeyboardInterrupt:
            failures += 1
        if len(steps) < step:
            break
        change.recover()
        if change.state() == "new":
            change.go_back()
    assert failures > (2 if os.name == "nt" else 20)


def test_the_next_install_after_a_kill_says_so_and_finishes(upgrade, cli):
    change = upgrade(shared_files=10)
    words = ["install", str(change.to), "--python", str(change.env.python)]
    command = [sys.executable, "-m", "tests.support.interruptions", "b-1.0.dist-info", *words]
    assert subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True).returncode != 0
    assert change.snapshot() not in (change.old, change.new)
    assert "was interrupted" in cli("verify", "--installed", *words[2:]).err
    assert "earlier install was interrupted" in cli(*words).err
    assert change.state() == "new"


def test_directories_of_an_earlier_container_layer_are_moved_file_by_file(upgrade):
    change = upgrade(shared_files=2)
    refused = []

    def like_overlayfs(event, arguments):
        if event == "os.rename" and ".cuwheel" not in str(arguments[0]) and Path(arguments[0]).is_dir():
            refused.append(arguments[0])
            raise OSError(errno.EXDEV, "Invalid cross-device link")

    with watching(like_overlayfs):
        change.go()
    assert refused
    assert change.state() == "new"


def test_a_damaged_journal_is_named_and_nothing_is_deleted(env, dist, install):
    dist.add()
    (env.site / ".cuwheel").mkdir()
    (env.site / ".cuwheel/journal.json").write_text('{"format": 2}')
    before = env.snapshot()
    assert "damaged or from a newer cuwheel" in install(dist, status=7).err
    assert env.snapshot() == before
