"""The pins that a publication leaves in the manifests and in SHA256SUMS.txt."""

from pathlib import Path

import pytest

from cuwheel.core.files import sha256_of
from cuwheel.documents.shipped import shipped_dir
from cuwheel.manifest.load import load_manifest
from cuwheel.manifest.sums import read_sums
from cuwheel_builder.publish.repository import sums_of, sums_path
from tests.support.dists import LINUX_312, add_wheel
from tests.support.hub import REPO
from tests.support.wheels import kernel_wheel

DIST = Path("dist")
PUBLISH = ("publish", DIST, "--repo", REPO, "--create")
UNBUILT = """\
# What the renderer needs.
unbuilt:
  - {recipe: demo, platform: linux_x86_64, python: 3.12, cuda: 12.8}
  - {recipe: later, platform: linux_x86_64, python: 3.12, cuda: 12.8}
"""


def write_manifest(text, name="pipeline"):
    path = Path("manifests", f"{name}.yaml")
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def pinning(file, sha256):
    return f"wheels:\n  - {{file: {file}, sha256: '{sha256}'}}\n"


def test_the_repositorys_own_sums_are_in_step_with_its_manifests():
    manifests = shipped_dir("manifests")

    assert sums_path(manifests).read_bytes().decode() == sums_of(manifests), "run `cuwheel repin`"


def test_an_unbuilt_target_becomes_a_pin_at_the_commit(hub, cli):
    path = write_manifest(UNBUILT)
    add_wheel(DIST, version="1.9", tag=LINUX_312)
    newest = add_wheel(DIST, version="1.10", tag=LINUX_312)
    add_wheel(DIST, "unasked", tag=LINUX_312)

    assert cli(*PUBLISH).status == 0

    manifest, source = load_manifest(path), f"hf://datasets/{REPO}@{hub.head().id}"
    assert manifest.sums == read_sums(Path("SHA256SUMS.txt")) == {newest: sha256_of(DIST / newest)}
    assert manifest.sources == (source,)
    assert [target.recipe for target in manifest.unbuilt] == ["later"]
    assert "# What the renderer needs.\n" in path.read_text()
    assert load_manifest(DIST).sources == (".", source)


def test_a_later_commit_takes_the_place_of_the_earlier(hub, cli):
    path = write_manifest(
        f"sources: [../first, 'hf://datasets/{REPO}', 'hf://datasets/{REPO}2@v1']\n{UNBUILT}"
    )
    for name in ("demo", "later"):
        add_wheel(DIST, name, tag=LINUX_312)
        assert cli(*PUBLISH).status == 0

    source = f"hf://datasets/{REPO}@{hub.head().id}"
    assert load_manifest(path).sources == ("../first", source, f"hf://datasets/{REPO}2@v1")
    assert len(read_sums(Path("SHA256SUMS.txt"))) == 2


def test_a_manifest_with_nothing_in_the_dataset_is_left_alone(hub, cli):
    text = pinning("other-1-py3-none-any.whl", "a" * 64)
    path = write_manifest(text)
    add_wheel(DIST)

    assert cli(*PUBLISH).status == 0
    assert path.read_text() == text


def test_a_pin_is_never_changed(hub, cli):
    file = add_wheel(DIST, tag=LINUX_312)
    path = write_manifest(pinning(file, "a" * 64))

    result = cli(*PUBLISH)

    assert load_manifest(path).sums == {file: "a" * 64}
    assert "pins other bytes" in result.err


def test_a_pin_that_the_only_source_lacks_is_named(hub, cli):
    add_wheel(DIST, tag=LINUX_312)
    write_manifest(UNBUILT + pinning("other-1-py3-none-any.whl", "a" * 64))

    assert "other-1-py3-none-any.whl, which is not published" in cli(*PUBLISH).err


@pytest.mark.parametrize("second", [pinning("a-1-py3-none-any.whl", "b" * 64), "wheels: 3\n"])
def test_a_bad_manifest_is_found_before_the_upload(hub, cli, second):
    write_manifest(pinning("a-1-py3-none-any.whl", "a" * 64))
    write_manifest(second, "second")
    add_wheel(DIST)

    result = cli(*PUBLISH)

    assert (result.status, hub.log) == (2, [])
    assert "second.yaml" in result.err


def test_sums_beside_a_directory_of_another_name_are_left_alone(hub, cli):
    write_manifest(UNBUILT).parent.rename("pipelines")
    Path("SHA256SUMS.txt").write_text("somebody else's")
    add_wheel(DIST, tag=LINUX_312)

    assert cli(*PUBLISH, "--manifests", "pipelines").status == 0

    assert load_manifest("pipelines/pipeline.yaml").wheels
    assert Path("SHA256SUMS.txt").read_text() == "somebody else's"


def test_repin_replaces_a_hash_and_adds_no_other_wheel(cli, tmp_path):
    manifest, dist = tmp_path / "manifests/mine.yaml", tmp_path / "dist"
    dist.mkdir()
    assert cli("pin", kernel_wheel(tmp_path, "demo"), "--manifest", manifest).status == 0
    rebuilt, _ = kernel_wheel(dist, "demo", arch="9.0"), kernel_wheel(dist, "other")
    assert cli("pin", dist, "--manifest", dist / "manifest.yaml").status == 0
    assert cli("repin", dist, "--manifests", manifest.parent).status == 0
    assert (tmp_path / "SHA256SUMS.txt").read_text() == f"{sha256_of(rebuilt)}  {rebuilt.name}\n"
