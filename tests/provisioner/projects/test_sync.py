"""`sync` of a repository's directory and files."""

import json
import sys
from types import SimpleNamespace

import pytest

from cuwheel.core.files import sha256_of
from tests.support.environments import Env
from tests.support.pipelines import pure_wheel
from tests.support.projects import below, cuda_setup, make_sdist, project_files, value_in
from tests.support.recipes import write_files
from tests.support.repositories import commit, git
from tests.support.syncing import RTX_30, events_in, plain_torch

RTX_50 = {"gpus": ["12.0"], "driver_cuda": "13.0"}
MINOR = f"3.{sys.version_info.minor}"


@pytest.fixture
def repo(tmp_path):
    return tmp_path / "repo"


@pytest.fixture
def venv(repo):
    return Env(repo / ".venv")


@pytest.fixture
def sync(cli, repo, public, tmp_path, monkeypatch):
    """Write `files` into the repository, and sync it."""
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")

    def run(files, *flags, status=0, machine=RTX_30, path=""):
        write_files(repo, files)
        (tmp_path / "machine.json").write_text(json.dumps(machine))
        done = cli("sync", repo / path, "--machine", tmp_path / "machine.json", "--json", *flags)
        assert done.status == status, done.out + done.err
        events = events_in(done.out)
        notes = " ".join(each["message"] for each in events if each["event"] == "note")
        chosen = {each["name"]: each for each in events[-1].get("packages", ())}
        return SimpleNamespace(**events[-1], notes=notes, chosen=chosen)

    return run


def test_the_second_sync_builds_nothing_and_asks_nobody(sync, repo, venv, public, built, tmp_path):
    public.offer("plain")
    commit(remote := tmp_path / "remote", project_files("far", value="first"))
    lines = f"plain\n./near\ngit+{remote.as_uri()}\n"
    write_files(repo, {".gitignore": "__pycache__"})
    commit(repo, {"requirements.txt": lines} | below("near", project_files("near")) | project_files("own"))
    sync({})
    assert (set(venv.installed()), git(repo, "status", "--short")) == ({"plain", "near", "far", "own"}, "")
    remote.rename(tmp_path / "gone")
    public.requests.clear()
    assert not sync({"own/__init__.py": "VALUE = 'edited'"}).changed
    assert (public.requests, len(built()), value_in(venv, "own")) == ([], 3, "edited")
    sync({"near/near/__init__.py": "VALUE = 'edited'"})
    assert (built()[3:], value_in(venv, "near")) == (["near"], "edited")


def test_a_branch_moves_only_with_upgrade(sync, venv, public, tmp_path):
    public.offer("plain")
    commit(remote := tmp_path / "remote", project_files("far", value="first"))
    sync({"requirements.txt": f"git+{remote.as_uri()}"})
    commit(remote, project_files("far", value="second"))
    sync({"requirements.txt": f"git+{remote.as_uri()}\nplain"})
    assert value_in(venv, "far") == "first"
    sync({}, "--upgrade")
    assert value_in(venv, "far") == "second"


def test_a_source_that_is_dropped_goes_and_a_wheel_may_follow_it(sync, venv, public):
    public.offer("near")
    public.offer("plain")
    sync({"requirements.txt": "./near"} | below("near", project_files("near")))
    sync({"requirements.txt": "near"})
    assert (venv.site / "near/ORIGIN").exists()
    sync({"requirements.txt": "plain"})
    assert set(venv.installed()) == {"plain"}


def test_a_failed_first_sync_leaves_nothing(sync, repo):
    sync({"requirements.txt": "./bad"} | below("bad", project_files("bad", first="1 / 0")), status=6)
    assert sorted(path.name for path in repo.iterdir()) == ["bad", "requirements.txt"]


def test_a_conda_name_is_taken_only_where_it_is_the_same_project(sync, venv, public):
    for name in ("tqdm", "matplotlib", "sparsehash", "plain"):
        public.offer(name, "4.1")
    public.offer("tqdm", "5.0")
    text = f"dependencies: [python={MINOR}, tqdm=4, matplotlib-base, sparsehash, pip: [plain, -e ./near]]"
    done = sync({"environment.yml": text} | below("near", project_files("near")))
    assert venv.installed() == {"tqdm": "4.1", "matplotlib": "4.1", "plain": "4.1", "near": "1.0"}
    assert "same project: sparsehash." in done.notes


def test_uvs_sources_extras_and_groups(sync, venv, public, private, tmp_path):
    commit(remote := tmp_path / "remote", project_files("far", value="first"))
    git(remote, "tag", "v1")
    commit(remote, project_files("far", value="second"))
    for name in ("far", "near", "inner", "tool", "unasked"):
        public.offer(name, "9.0")
    private.offer("inner")
    text = f"""
        [project]
        name = "app"
        version = "1"
        dependencies = ["near", "inner"]
        optional-dependencies = {{ fast = ["far"], other = ["unasked"] }}
        [dependency-groups]
        lint = ["tool"]
        [tool.uv.sources]
        far = {{ git = "{remote.as_uri()}", tag = "v1" }}
        near = {{ path = "near", editable = true }}
        inner = {{ index = "ours" }}
        [[tool.uv.index]]
        name = "ours"
        url = "{private.source}"
        explicit = true
    """
    sync(
        {"pyproject.toml": text} | below("near", project_files("near")), "--extra", "fast", "--group", "lint"
    )
    assert venv.installed() == {"far": "1.0", "near": "1.0", "inner": "1.0", "tool": "9.0"}
    assert value_in(venv, "far") == "first"
    assert "--extra would add one of fast and other" in sync({}, "--group", "lint", "--dry-run").notes
    assert "There is fast and other" in sync({}, "--extra", "fats", status=2).fix


def test_a_lock_gives_its_very_files(sync, venv, repo, public):
    wheel = pure_wheel(repo / "files", "plain", "1.0", requires=["absent"])
    sdist = make_sdist(repo / "files", "demo")
    text = f"""
        lock-version = "1.0"
        created-by = "hand"
        [[packages]]
        name = "plain"
        version = "1.0"
        wheels = [{{ path = "files/{wheel.name}", hashes = {{ sha256 = "{sha256_of(wheel)}" }} }}]
        [[packages]]
        name = "demo"
        sdist = {{ path = "files/{sdist.name}", hashes = {{ sha256 = "{sha256_of(sdist)}" }} }}
    """
    sync({"pylock.toml": text.replace(sha256_of(sdist), "0" * 64)}, status=4)
    sync({"pylock.toml": text, "requirements.txt": "other"})
    assert (set(venv.installed()), public.requests) == ({"plain", "demo"}, [])
    assert not sync({}).changed


class TestExtensions:
    @pytest.fixture(autouse=True)
    def _torches(self, pytorch, wheels):
        for build in ("2.4.1+cu118", "2.4.1+cu121", "2.7.1+cu128", "2.9.1+cu128"):
            pytorch.offer(plain_torch(wheels, build))

    def test_vendored_ones_are_found_and_stand_for_their_names(self, sync, repo, public):
        public.offer("raster")
        files = {"requirements.txt": "raster\ntorch==2.9.1"} | below("third/fork", cuda_setup("raster"))
        files |= below("third/fork/glm/python", cuda_setup("part")) | below("tests/ext", cuda_setup("sample"))
        done = sync(files | below("tools/pure", project_files("pure")), "--dry-run")
        assert {name: each.get("source") for name, each in done.chosen.items()} == {
            "raster": str(repo / "third/fork"),
            "torch": None,
        }
        assert "Found requirements.txt and the extension in third/fork." in done.notes
        assert "To compile: raster (about" in done.notes

    def test_an_empty_submodule_stops_it(self, sync, repo, public):
        (repo / "third/raster").mkdir(parents=True)
        files = {"requirements.txt": "torch", ".gitmodules": '[submodule "r"]\n\tpath = third/raster\n'}
        assert "third/raster" in sync(files, status=2).message.replace("\\", "/")

    @pytest.mark.skipif(sys.version_info >= (3, 13), reason="torch 2.4 has no wheels for it.")
    @pytest.mark.parametrize(
        ("machine", "pin", "torch"),
        [(RTX_50, "2.4.1", "2.7.1+cu128"), (RTX_30, "2.4.1+cu118", "2.4.1+cu121")],
    )
    def test_pins_that_cannot_work_are_loosened_only_when_asked(
        self, machine, pin, torch, sync, public, cache
    ):
        for version in ("1.0", "2.0"):
            public.offer("plain", version)
        files = {"requirements.txt": f"torch=={pin}\ntorch>=1.1\nplain==1.0\n"} | below(
            "ext", cuda_setup("ext")
        )
        assert "--relax" in sync(files, "--python", sys.executable, machine=machine, status=3).fix
        assert not list(cache.rglob("*.whl"))
        done = sync({}, "--relax", "--dry-run", "--python", sys.executable, machine=machine)
        assert (done.torch, done.chosen["plain"]["version"]) == (torch, "1.0")
        assert f"Relaxed: torch=={pin} becomes {torch}." in done.notes

    @pytest.mark.skipif(sys.version_info >= (3, 13), reason="torch 2.4 has no wheels for it.")
    def test_cuda_11_is_honoured_where_nothing_is_to_be_built(self, sync):
        assert sync({"requirements.txt": "torch==2.4.1+cu118"}, "--relax", "--dry-run").torch == "2.4.1+cu118"


@pytest.mark.parametrize(
    ("torch", "line", "numpy"),
    [("2.2.2", "numpy", "1.26.4"), ("2.2.2", "numpy>=2", "2.0"), ("2.3.1", "numpy", "2.0")],
)
@pytest.mark.skipif(sys.version_info >= (3, 13), reason="torch 2.2 has no wheels for it.")
def test_an_old_torch_gets_the_numpy_that_it_works_with(torch, line, numpy, pytorch, sync, public, wheels):
    pytorch.offer(plain_torch(wheels, f"{torch}+cu121"))
    for version in ("1.26.4", "2.0"):
        public.offer("numpy", version)
    assert (
        sync({"requirements.txt": f"torch=={torch}\n{line}"}, "--dry-run").chosen["numpy"]["version"] == numpy
    )


def test_relax_takes_the_nearest_release_and_edits_no_file(sync, repo, venv, public):
    public.offer("old", "1.0", tag="cp27-cp27m-manylinux1_x86_64")
    for version in ("1.5", "2.0"):
        public.offer("old", version)
    sync(files := {"requirements.txt": "old==1.0\n"}, status=3)
    assert "old==1.0 becomes 1.5" in sync({}, "--relax").notes
    assert (venv.installed(), (repo / "requirements.txt").read_text()) == (
        {"old": "1.5"},
        files["requirements.txt"],
    )
    assert not sync({}, "--relax").changed
