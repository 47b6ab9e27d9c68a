"""install, uninstall, download and export lose nothing of the user's, or of another tool's."""

import json

import pytest

from tests.support.channels import SimpleIndex
from tests.support.installed import unpack
from tests.support.pipelines import linux_only, pure_wheel
from tests.support.programs import printed_commands


class TestTwins:
    """Like opencv-python and its headless twin, which have one file with different bytes."""

    @pytest.fixture
    def twins(self, package_index):
        return [package_index.add(name, files={"cv2.py": f"NAME = {name!r}"}) for name in ("full", "bare")]

    def test_uninstall_restores_the_other_from_the_cache(self, twins, install, cli, env, package_index):
        install("full")
        before = env.snapshot()
        install("bare")
        package_index.requests.clear()
        assert "repaired   full" in cli("uninstall", "bare", "--python", env.python).out
        assert (env.snapshot(), package_index.requests) == (before, [])

    @pytest.mark.parametrize("way", ["uninstall", "upgrade"])
    def test_else_it_gives_the_command_that_does(self, way, twins, install, cli, env, package_index):
        unpack(env, twins[0])
        install("bare")
        package_index.add("bare", "2.0")
        done = install("bare>1") if way == "upgrade" else cli("uninstall", "bare", "--python", env.python)
        (command,) = printed_commands(done.err)
        assert cli(*command).status == 0
        assert env.run("import cv2; print(cv2.NAME)") == "full"


def test_a_file_that_no_package_lists_is_set_aside_before_it_is_overwritten(install, env, tmp_path):
    (env.site / "utils.py").write_text("mine")
    (env.site / "same.py").write_text("same")
    warning = install(pure_wheel(tmp_path, files={"utils.py": "theirs", "same.py": "same"})).err
    (kept,) = (path for path in env.root.glob("cuwheel-kept/**/*") if path.is_file())
    assert (kept.name, kept.read_text(), "utils.py" in warning) == ("utils.py", "mine", True)


class TestConda:
    @pytest.fixture(params=["INSTALLER", "conda-meta"], autouse=True)
    def conda_env(self, request, env, package_index, tmp_path):
        unpack(env, pure_wheel(tmp_path, "numpy", "2.0"))
        if request.param == "INSTALLER":
            (env.site / "numpy-2.0.dist-info/INSTALLER").write_text("conda\n")
        else:
            listed = {"name": "numpy", "files": ["lib/site-packages/numpy-2.0.dist-info/RECORD"]}
            (env.root / "conda-meta").mkdir()
            (env.root / "conda-meta/numpy-2.0-0.json").write_text(json.dumps(listed))
        package_index.add("numpy", "1.26")
        package_index.add("app", requires=["numpy<2"])

    @pytest.mark.parametrize("words", [["numpy<2"], ["app"], ["numpy<2", "--dry-run"]])
    def test_its_package_is_refused_with_its_command(self, words, install, env):
        before = env.snapshot()
        refusal = install(*words, status=7).err
        assert ("conda install --prefix" in refusal, "numpy=1.26" in refusal) == (True, True)
        assert env.snapshot() == before

    def test_by_sync_too(self, cli, env, tmp_path):
        (tmp_path / "p.yaml").write_text("requirements: [app]")
        assert cli("sync", tmp_path / "p.yaml", "--env", env.root).status == 7
        assert env.installed() == {"numpy": "2.0"}

    def test_unless_the_user_insists(self, install, env):
        install("numpy<2", "--break-system-packages")
        assert env.installed() == {"numpy": "1.26"}


@pytest.mark.parametrize("form", ["requirements", "pylock"])
def test_export_overwrites_only_an_earlier_export(form, cli, dist, tmp_path):
    dist.add()
    words = ["export", dist, "--format", form, "--out", out := tmp_path / "requirements.txt"]
    assert [cli(*words).status, cli(*words).status] == [0, 0]
    out.write_text("numpy  # by hand\n")
    assert (cli(*words).status, out.read_text()) == (2, "numpy  # by hand\n")


def test_download_leaves_another_wheel_of_the_same_name(cli, dist, tmp_path):
    dist.add()
    mine = pure_wheel(tmp_path / "out", files={"demo/patched.py": ""})
    before = mine.read_bytes()
    assert cli("download", dist, "--out", mine.parent).status == 2
    assert (mine.read_bytes(), list(mine.parent.iterdir())) == (before, [mine])


def test_download_keeps_the_entries_of_a_manifest_that_has_its_wheels_elsewhere(cli, dist, tmp_path):
    dist.add()
    (out := tmp_path / "out").mkdir()
    entry = {
        "file": "far-1.0-py3-none-win_amd64.whl",
        "sha256": "1" * 64,
        "url": "https://host.example/far.whl",
    }
    (out / "manifest.yaml").write_text(json.dumps({"sources": ["."], "wheels": [entry]}))
    (out / "SHA256SUMS.txt").write_text(line := f"{'2' * 64}  weights.bin\n")
    assert cli("download", dist, "--out", out).status == 0
    assert entry in json.loads((out / "manifest.yaml").read_text())["wheels"]
    assert line in (out / "SHA256SUMS.txt").read_text()


@linux_only
@pytest.mark.parametrize("is_signed", [True, False])
def test_only_the_user_can_read_a_signed_link_in_the_cache(is_signed, publish, install, cache, tmp_path):
    index = publish(SimpleIndex, pure_wheel(tmp_path))
    if is_signed:
        index.anchor = lambda entry, _: f'<a href="/files/{entry["path"]}?signature=SECRET">.</a>'

    def modes():
        files = (path for path in cache.glob("documents/*") if b"demo-1.0" in path.read_bytes())
        return {path: path.stat().st_mode & 0o077 for path in files}

    install("demo", *index.flags)
    assert [bool(mode) for mode in modes().values()] == [not is_signed]
    for path in modes():
        path.chmod(0o644)
    install("demo", "--upgrade", *index.flags)
    assert [bool(mode) for mode in modes().values()] == [not is_signed]
