"""The fixed places of build directories on Windows. Here a directory stands for the drive."""

import pytest

from cuwheel.projects import roots
from cuwheel.projects.roots import KEEP, claim_root


@pytest.fixture
def claim(tmp_path, monkeypatch):
    monkeypatch.setattr(roots, "_short", lambda work, name: tmp_path / f"cw-{name}")

    def in_cache(name):
        (tmp_path / name).mkdir(exist_ok=True)
        return claim_root(tmp_path / name, windows=True)

    return in_cache


def test_one_build_after_another_gets_the_same_place_emptied(claim):
    for _ in range(2):
        with claim("cache") as root:
            assert (root.name, (root / "left").exists()) == ("cw-000000", False)
            (root / "left").touch()


@pytest.mark.parametrize("other", ["cache", "another"])
def test_a_running_build_is_left_alone(claim, other):
    with claim("cache") as first, claim(other) as second:
        assert (first.is_dir(), second.name) == (True, "cw-000001")


def test_what_is_kept_or_is_not_ours_stays(claim, tmp_path):
    with claim("cache") as kept:
        (kept / KEEP).touch()
    (tmp_path / "cw-000001").mkdir()
    with claim("another"):
        pass
    for _ in range(2):
        with claim("cache") as root:
            assert root.name == "cw-000003"
    assert len(list(tmp_path.glob("cw-*"))) == 4


def test_a_drive_that_cannot_be_written_is_done_without(tmp_path, monkeypatch):
    monkeypatch.setattr(roots, "_short", lambda work, name: tmp_path / "absent" / name)
    with claim_root(tmp_path, windows=True) as root:
        assert root.parent == tmp_path
