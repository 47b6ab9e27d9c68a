import pytest

from cuwheel.core.files import sha256_of
from cuwheel.manifest.load import load_manifest
from cuwheel.manifest.sums import format_sums
from tests.support.pipelines import pure_wheel
from tests.support.server import Reply
from tests.support.wheels import make_wheel


@pytest.fixture
def manifest(tmp_path):
    return tmp_path / "pipelines" / "mine.yaml"


@pytest.fixture
def pin(cli, manifest):
    def run(*words, status=0):
        result = cli("pin", *words, "--manifest", manifest)
        assert result.status == status, result.err
        return result

    return run


def test_a_directory_is_inspected_and_becomes_a_source(pin, manifest, tmp_path):
    wheel = make_wheel(tmp_path / "wheels" / "cu128")
    (wheel.parent / f"._{wheel.name}").write_text("")
    assert "native on RTX 30" in pin(tmp_path / "wheels").out
    pinned = load_manifest(manifest)
    assert (pinned.sources, pinned.sums) == (("../wheels",), {f"cu128/{wheel.name}": sha256_of(wheel)})
    text = manifest.read_text()
    assert "unchanged" in pin(wheel).out
    assert manifest.read_text() == text


def test_a_hash_changes_only_when_asked_and_comments_stay(pin, manifest, tmp_path):
    pin(pure_wheel(tmp_path))
    manifest.write_text(text := manifest.read_text().replace("    size", "    # checked by me\n    size"))
    wheel = pure_wheel(tmp_path, files={"demo/new.py": ""})
    assert "--replace" in pin(wheel, pure_wheel(tmp_path, "other"), status=4).err
    assert manifest.read_text() == text
    assert "replaced" in pin(wheel, "--replace").out
    assert "# checked by me" in manifest.read_text()
    assert load_manifest(manifest).sums == {wheel.name: sha256_of(wheel)}


@pytest.mark.parametrize("saved", ["demo-1.0%2Bcu128-py3-none-any (1).whl", "download.whl"])
def test_the_true_name_is_recovered(pin, manifest, install, env, tmp_path, saved):
    pin(pure_wheel(tmp_path, version="1.0+cu128", file=saved))
    assert list(load_manifest(manifest).sums) == ["demo-1.0+cu128-py3-none-any.whl"]
    install(manifest)
    assert env.installed() == {"demo": "1.0+cu128"}


def test_a_url_with_or_without_a_hash(pin, manifest, dist, server):
    wheel = dist.add()
    url = f"{server.url}/{wheel.name}"
    pin(f"{url}#sha256={'0' * 64}", status=4)
    assert ".netrc" in pin(url.replace("://", "://me:secret@"), status=2).err
    assert not manifest.exists()
    pin(url)
    assert [(entry.url, entry.sha256) for entry in load_manifest(manifest).wheels] == [
        (url, sha256_of(wheel))
    ]


def test_a_dataset_of_plain_names_for_two_systems(pin, manifest, server, install, env, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    wheels = [pure_wheel(tmp_path, tag=f"py3-none-{system}") for system in ("win_amd64", "linux_x86_64")]
    sums = format_sums({wheel.name: sha256_of(wheel) for wheel in wheels} | {"README.md": "0" * 64})
    assert "no SHA256SUMS.txt" in pin("hf://datasets/me/wheels@v1", status=2).err
    files = {wheel.name: wheel for wheel in wheels}
    files["SHA256SUMS.txt"] = sums.replace("  ", " *").replace("\n", "\r\n").encode("utf-16")
    server.files = {f"datasets/me/wheels/resolve/v1/{name}": data for name, data in files.items()}
    pin("hf://datasets/me/wheels@v1")
    assert load_manifest(manifest).sources == ("hf://datasets/me/wheels@v1",)
    assert len(load_manifest(manifest).wheels) == 2
    install(manifest)
    assert env.installed() == {"demo": "1.0"}


def test_a_file_that_its_directorys_sums_contradict_is_refused(pin, dist):
    dist.add()
    pure_wheel(dist.directory, files={"demo/new.py": ""})
    assert "does not have the hash" in pin(dist, status=4).err


@pytest.mark.slow
def test_a_release_on_the_index(pin, manifest, package_index, install, env, cli):
    wheel = package_index.add("demo")
    pin("Demo==1.0")
    assert [(entry.index, entry.sha256) for entry in load_manifest(manifest).wheels] == [
        (True, sha256_of(wheel))
    ]
    assert f'url = "{package_index.url}/{wheel.name}"' in cli("export", manifest, "--format=pylock").out
    cli("cache", "clean")
    package_index.add("demo", files={"demo/new.py": ""})
    install(manifest, status=4)
    package_index.add("demo")
    install(manifest)
    assert env.installed() == {"demo": "1.0"}


@pytest.mark.slow
def test_a_release_with_only_an_sdist_is_told_from_an_index_that_is_down(pin, package_index):
    page = b'<!DOCTYPE html><a href="/demo-1.0.tar.gz">demo-1.0.tar.gz</a>'
    package_index.intercept = lambda _: Reply(200, {"Content-Type": "text/html"}, page)
    error = pin("demo==1.0", status=3).err
    assert ("No channel lists a wheel of demo==1.0" in error, "connection" in error) == (True, False)
    package_index.intercept = lambda _: Reply(503)
    error = pin("demo==1.0", status=5).err
    assert ("lists a wheel" in error, "HTTP 503" in error) == (False, True)


def test_a_label_that_a_person_added_is_kept_and_another_edit_is_reported(pin, manifest, tmp_path):
    wheel = make_wheel(tmp_path, metadata={"Summary": "Measured"})
    pin(wheel)
    manifest.write_text(
        text := manifest.read_text().replace("facts:\n", "facts:\n      label: {torch: '2.7'}\n")
    )
    assert ("unchanged" in pin(wheel).out, manifest.read_text()) == (True, text)
    manifest.write_text(text.replace("Measured", "Edited"))
    assert "updated" in pin(wheel).out
    (entry,) = load_manifest(manifest).wheels
    assert (entry.wheel.label.torch, entry.wheel.summary) == ("2.7", "Measured")
