"""`install` and `sync` of sources with CUDA code, which they order from the builder."""

import subprocess

import pytest

from cuwheel.cli.main import main
from tests.support.environments import Env, output_of
from tests.support.recipes import kernel, make_recipe, write_files
from tests.support.repositories import commit, git

pytestmark = pytest.mark.toolchain


@pytest.fixture
def sync(cache, toolchain, tmp_path, capfd, monkeypatch):
    """Return all that it printed, the builder's progress too."""
    toolchain.share(cache)
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    (machine := tmp_path / "machine.yaml").write_text("gpus: [8.6]\ndriver_cuda: 13.0")

    def run(repository, status=0):
        words = ["sync", repository, "--python", toolchain.provided.bare_python, "--machine", machine]
        found, printed = main(list(map(str, words))), "".join(capfd.readouterr())
        assert found == status, printed
        return printed

    return run


def test_a_repository_whose_own_package_is_the_extension(sync, tmp_path):
    make_recipe(tmp_path, {"two.cu": kernel("two"), "small/__init__.py": "from small import _native\nV = 1"})
    repository = tmp_path / "source"
    python = Env(repository / ".venv").python

    def value():
        return subprocess.check_output(
            [python, "-Bc", "import small; print(small.V)"], cwd=repository
        ).strip()

    sync(repository)
    assert value() == b"1"
    write_files(repository, {"small/__init__.py": "from small import _native\nV = 2"})
    assert value() == b"2"
    assert "Nothing to do" in sync(repository)

    write_files(repository, {"two.cu": "wrong"})
    assert "two.cu(1): error" in sync(repository, status=6)
    assert value() == b"2"

    write_files(repository, {"two.cu": kernel("other")})
    printed = sync(repository)
    assert [f"{unit} (cached)" in printed for unit in ("one.cu", "module.cpp", "two.cu")] == [
        True,
        True,
        False,
    ]
    (library,) = repository.glob(".venv/lib/*/site-packages/small/*.so")
    assert b"run_other" in library.read_bytes()


def test_a_submodule_that_no_file_names(sync, tmp_path):
    make_recipe(tmp_path)
    commit(tmp_path / "source", {})
    commit(repository := tmp_path / "repository", {"train.py": ""})
    git(repository, "submodule", "add", tmp_path / "source", "third_party/ops")
    assert "Found the extension in third_party/ops." in sync(repository)
    output_of(Env(repository / ".venv").python, "-I", "-c", "import small._native")
    assert git(repository / "third_party/ops", "status", "--short") == ""
