"""Directories of an environment that are links to other places."""

import itertools
import tempfile
from pathlib import Path

import pytest

import cuwheel
from tests.support.environments import Env
from tests.support.interruptions import killed_at
from tests.support.pipelines import Dist, linux_only

pytestmark = [
    pytest.mark.integration,
    linux_only,
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]


@pytest.fixture
def other_disk(env):
    """Where `nvidia/` really lies."""
    if not Path("/dev/shm").is_dir() or Path("/dev/shm").stat().st_dev == env.root.stat().st_dev:
        pytest.skip("needs /dev/shm as a second file system")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        (env.site / "nvidia").symlink_to(directory)
        yield Env(Path(directory))


def under_nvidia(version):
    return {"nvidia/__init__.py": "", "nvidia/demo/lib.txt": version, f"nvidia/demo/only-{version}.txt": ""}


def test_a_link_to_a_checkout_is_replaced_and_the_checkout_is_left(env, dist, install, tmp_path):
    dist.add(files={"demo/edited.py": "", "demo/part/unedited.py": ""})
    install(dist)
    checkout = Env((env.site / "demo").rename(tmp_path / "checkout"))
    (env.site / "demo").symlink_to(checkout.root)
    (checkout.root / "edited.py").write_text("a day's work")
    before = checkout.snapshot()
    dist.clear().add(version="2.0")
    assert "The link was removed" in install(dist).err
    assert (checkout.snapshot(), env.run("import demo; print(demo.__version__)")) == (before, "2.0")


def test_a_file_behind_a_link_that_no_installer_wrote_is_not_overwritten(env, dist, install, tmp_path):
    (tmp_path / "checkout").mkdir()
    (tmp_path / "checkout/__init__.py").write_text("mine")
    (env.site / "demo").symlink_to(tmp_path / "checkout")
    dist.add()
    assert "Remove the link" in install(dist, status=7).err
    assert ((tmp_path / "checkout/__init__.py").read_text(), env.installed()) == ("mine", {})


def test_a_shared_directory_on_another_disk_is_followed(env, dist, install, other_disk):
    dist.add(files=under_nvidia("1.0"))
    install(dist)
    (other_disk.root / "demo/only-1.0.txt").write_text("edited")
    dist.clear().add(version="2.0", files=under_nvidia("2.0"))
    assert install(dist).err == ""
    expected = {"demo/lib.txt": b"2.0", "demo/only-1.0.txt": b"edited", "demo/only-2.0.txt": b""}
    assert other_disk.snapshot() == expected | {"__init__.py": b"", "demo": None}


@pytest.mark.usefixtures("probed_once")
def test_a_kill_at_each_step_across_two_disks(env, other_disk, tmp_path):
    old, new, other = (Dist(tmp_path / name) for name in ("old", "new", "other"))
    old.add(files=under_nvidia("1.0"))
    new.add(version="2.0", files=under_nvidia("2.0"))
    other.add("other")

    def state_after(dist):
        cuwheel.install_manifest(dist, python=env.python)
        return env.snapshot(), other_disk.snapshot()

    state_after(other)
    states = [state_after(new), state_after(old)]
    for step in itertools.count(1):
        if not killed_at(step, lambda: cuwheel.install_manifest(new, python=env.python)):
            break
        state = state_after(other)
        assert state in states
        if state == states[0]:
            state_after(old)
    assert step > 20
