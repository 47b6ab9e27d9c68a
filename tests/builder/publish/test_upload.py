"""`cuwheel publish`, through the real huggingface_hub client."""

import subprocess
import sys
import threading
from pathlib import Path

import pytest

from cuwheel.manifest.load import load_manifest
from cuwheel.manifest.sums import parse_sums
from cuwheel_builder.publish import changes, upload
from cuwheel_builder.publish.built import read_built
from tests.support.dists import add_wheel
from tests.support.environments import make_env
from tests.support.hub import REPO, Reply
from tests.support.programs import require

pytestmark = pytest.mark.integration

DIST = Path("dist")
PUBLISH = ("publish", DIST, "--repo", REPO, "--create")
DOCUMENTS = {"README.md", "SHA256SUMS.txt", "manifest.yaml"}


def listed(commit):
    return set(parse_sums(commit.files.get("SHA256SUMS.txt", b"").decode(), "sums"))


def assert_sound(hub, files):
    """The lists name just these wheels, and no commit ever listed a file that it did not hold."""
    assert listed(hub.head()) == set(load_manifest(f"hf://datasets/{REPO}").sums) == set(files)
    assert all(listed(commit) <= set(commit.files) for commit in hub.datasets[REPO])


def test_one_commit_holds_the_wheels_and_the_documents(hub, cli):
    files = [add_wheel(DIST), add_wheel(DIST, "other", torch="2.7.0")]

    result = cli(*PUBLISH)

    assert result.status == 0, result.err
    created, published = hub.datasets[REPO]
    beside = {f"{file}.metadata" for file in files}
    assert set(published.files) - set(created.files) == {*files, *beside, *DOCUMENTS}
    assert published.summary == "Publish 2 wheels"
    assert result.err == "Committing: Publish 2 wheels.\n"
    assert hub.statuses("^PUT") == [200, 200]
    assert f"2 new, 0 already there: hf://datasets/{REPO}@{published.id}" in result.out
    assert_sound(hub, files)


def test_a_published_wheel_installs_by_its_hub_name_and_a_copy_verifies(hub, cli, tmp_path):
    add_wheel(DIST)
    cli(*PUBLISH)
    env = make_env(tmp_path / "env")

    result = cli("install", f"hf://datasets/{REPO}@{hub.head().id}", "--python", env.python)

    assert result.status == 0, result.err
    assert env.run("import demo; print(demo.__version__)") == "1.0+cu128"
    assert 302 in hub.statuses(r"GET /datasets/.*\.whl")
    copy = hub.copy_to(tmp_path / "copy")
    subprocess.run([require("sha256sum"), "--strict", "-c", "SHA256SUMS.txt"], cwd=copy, check=True)


@pytest.mark.parametrize("use_lfs", [True, False])
def test_publishing_again_makes_no_commit(hub, cli, use_lfs):
    hub.use_lfs = use_lfs
    add_wheel(DIST)
    cli(*PUBLISH)
    hub.log.clear()

    result = cli(*PUBLISH)

    assert result.status == 0
    assert result.out.startswith("0 new, 1 already there")
    assert len(hub.datasets[REPO]) == 2
    assert {request.method for request, _ in hub.log} == {"GET"}


@pytest.mark.parametrize("use_lfs", [True, False])
def test_other_bytes_under_a_published_path_are_refused(hub, cli, use_lfs):
    hub.use_lfs = use_lfs
    file = add_wheel(DIST, files={"demo/data": "a"})
    cli(*PUBLISH)
    before = hub.head()
    add_wheel(DIST, files={"demo/data": "b"})
    add_wheel(DIST, "other")

    result = cli(*PUBLISH)

    assert result.status == 4
    assert f"{file}: {REPO} has other bytes" in result.err
    assert "build.number" in result.err
    assert hub.head() == before


def test_a_file_that_no_list_names_is_not_replaced_either(hub, cli):
    file = add_wheel(DIST)
    hub.commit({file: b"uploaded by hand"})

    assert cli(*PUBLISH).status == 4
    assert hub.head().files == {file: b"uploaded by hand"}


def test_a_wheel_without_its_licence_text_is_not_published(hub, cli):
    add_wheel(DIST, licensed=False)

    result = cli(*PUBLISH, "--keep-going")

    assert result.status == 4
    assert "no licence text" in result.err
    assert not hub.datasets


def test_keep_going_publishes_the_rest_and_still_fails(hub, cli):
    good, bad = add_wheel(DIST), add_wheel(DIST, "bad", licensed=False)

    result = cli(*PUBLISH, "--keep-going")

    assert result.status == 4
    assert bad in result.err
    assert bad not in hub.head().files
    assert_sound(hub, [good])


def test_a_dry_run_changes_nothing(hub, cli):
    file = add_wheel(DIST)
    manifest = (DIST / "manifest.yaml").read_bytes()

    result = cli(*PUBLISH, "--dry-run")

    assert result.status == 0
    assert f"would create hf://datasets/{REPO}\nwould add {file}\nwould write README.md" in result.out
    assert {request.method for request, _ in hub.log} == {"GET"}
    assert (DIST / "manifest.yaml").read_bytes() == manifest


def test_the_dataset_is_made_only_if_asked(hub, cli):
    add_wheel(DIST)

    result = cli("publish", DIST, "--repo", REPO)

    assert (result.status, hub.datasets) == (5, {})
    assert "--create" in result.err
    assert cli(*PUBLISH, "--private").status == 0
    assert hub.private == {REPO}


def test_many_files_go_in_batches_with_the_lists_last(hub, cli, monkeypatch):
    monkeypatch.setattr(changes, "FILES_PER_COMMIT", 20)
    files = [add_wheel(DIST, f"demo{number}") for number in range(29)]

    assert cli(*PUBLISH).status == 0

    *earlier, _ = hub.datasets[REPO]
    assert [len(commit.files) for commit in earlier] == [1, 21, 41, 59]
    assert not any(DOCUMENTS & set(commit.files) for commit in earlier)
    assert_sound(hub, files)


def test_ctrl_c_between_batches_loses_nothing(hub, cli, monkeypatch):
    monkeypatch.setattr(changes, "FILES_PER_COMMIT", 5)
    files = [add_wheel(DIST, f"demo{number}") for number in range(3)]

    def interrupt(progress):
        if hub.statuses("/commit/"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        upload.publish(read_built(DIST), REPO, upload.PublishOptions(create=True), interrupt)
    assert not listed(hub.head())

    assert cli(*PUBLISH).status == 0
    assert len(hub.statuses("^PUT")) == 3
    assert_sound(hub, files)


def test_a_moved_branch_is_merged_again(hub, cli):
    theirs = add_wheel(Path("rival"), "theirs")
    cli("publish", "rival", "--repo", REPO, "--create")
    their_files = hub.datasets[REPO].pop().files
    ours = add_wheel(DIST)
    hub.before("POST .*/commit/", lambda: hub.commit(their_files))

    assert cli(*PUBLISH).status == 0

    assert hub.statuses("POST .*/commit/")[-2:] == [412, 200]
    assert_sound(hub, [theirs, ours])
    assert b"theirs" in hub.head().files["README.md"]


def test_a_rival_who_takes_the_path_first_keeps_it(hub, cli):
    file = add_wheel(DIST)
    hub.before("POST .*/commit/", lambda: hub.commit({file: b"theirs"}))

    assert cli(*PUBLISH).status == 4
    assert hub.head().files[file] == b"theirs"


def test_two_publishers_at_once_lose_nothing(hub):
    files = [add_wheel(Path(name), name) for name in ("one", "two")]
    together = threading.Barrier(2, timeout=120)
    hub.before("POST .*/commit/", together.wait, times=2)

    command = [sys.executable, "-m", "cuwheel", "publish", "--repo", REPO, "--create"]
    publishers = [subprocess.Popen([*command, name]) for name in ("one", "two")]

    assert [publisher.wait() for publisher in publishers] == [0, 0]
    assert sorted(hub.statuses("POST .*/commit/")) == [200, 200, 412]
    assert_sound(hub, files)


def test_a_branch_that_always_moves_ends_in_an_error(hub, cli, monkeypatch):
    monkeypatch.setattr(upload, "LOST_RACES", 2)
    add_wheel(DIST)
    hub.fail("POST .*/commit/", Reply(412), times=99)

    assert cli(*PUBLISH).status == 5
    assert hub.statuses("POST .*/commit/") == [412] * 3


def test_what_the_maintainer_put_there_is_kept(hub, cli):
    first = add_wheel(DIST)
    cli(*PUBLISH)
    files = hub.head().files
    hub.commit(
        {
            "README.md": files["README.md"] + b"\nWith thanks.\n",
            "manifest.yaml": b"# Ours.\n" + files["manifest.yaml"],
            "notes.txt": b"notes",
            "SHA256SUMS.txt": files["SHA256SUMS.txt"].upper()[:64] + b" *notes.txt\r\n",
        }
    )
    second = add_wheel(Path("later"), "later")

    assert cli("publish", "later", "--repo", REPO).status == 0

    assert hub.head().files["README.md"].endswith(b"\nWith thanks.\n")
    assert hub.head().files["manifest.yaml"].startswith(b"# Ours.\n")
    assert listed(hub.head()) == {first, second, "notes.txt"}


def test_a_wheel_deleted_on_the_hub_leaves_the_lists(hub, cli):
    withdrawn = add_wheel(Path("first"), "withdrawn")
    cli("publish", "first", "--repo", REPO, "--create")
    hub.commit({withdrawn: None})
    kept = add_wheel(DIST)

    assert cli(*PUBLISH).status == 0

    assert listed(hub.head()) == set(load_manifest(f"hf://datasets/{REPO}").sums) == {kept}
    assert b"withdrawn" not in hub.head().files["README.md"]


def test_a_wheel_that_the_hub_ignores_is_reported(hub, cli):
    hub.commit({".gitignore": b"*.whl\n"})
    add_wheel(DIST)

    result = cli(*PUBLISH)

    assert result.status == 5
    assert ".gitignore" in result.err


def test_a_damaged_list_in_the_dataset_is_not_overwritten(hub, cli):
    hub.commit({"SHA256SUMS.txt": b"<<<<<<< HEAD\n"})
    add_wheel(DIST)

    result = cli(*PUBLISH)

    assert result.status == 2
    assert f"hf://datasets/{REPO}/SHA256SUMS.txt:1:" in result.err
    assert len(hub.datasets[REPO]) == 1
