"""Sources whose build asks git for their version or their commit."""

import subprocess

import pytest
import setuptools_scm
from packaging.version import Version

from cuwheel.projects.history import History
from cuwheel.projects.metadata import Project
from tests.support.recipes import write_files
from tests.support.repositories import commit, git


@pytest.mark.parametrize(
    "tag", ["v1.2.9", "0.4", "kernels-v2.0", "1.0rc1", "v3.1.dev0", "2.0.post1", "v1+cu1"]
)
def test_the_version_is_setuptools_scms(tag, tmp_path):
    commit(tmp_path, {"0": ""})
    git(tmp_path, "tag", tag)
    git(tmp_path, "tag", "-am", "no version", "latest")
    for step in "123":
        assert History.of(tmp_path).version == Version(setuptools_scm.get_version(tmp_path)).public
        commit(tmp_path, {step: ""})


def test_no_version_without_a_repository_or_a_tag(tmp_path):
    assert History.around(tmp_path) is None
    commit(tmp_path, {"vendored/a": ""})
    assert History.of(tmp_path).version is None
    assert History.of(tmp_path / "vendored") is None
    assert History.around(tmp_path / "vendored").top == tmp_path


def test_a_copy_sees_the_history_and_cannot_change_it(tmp_path):
    source, copy = tmp_path / "a source", tmp_path / "root/src"
    head = commit(source, {"a": ""})
    git(source, "tag", "v1")
    git(source, "checkout", "--detach")
    write_files(copy, {"a": ""})
    History.of(source).lend(copy)
    assert (git(copy, "rev-parse", "HEAD"), git(copy, "describe", "--tags")) == (head, "v1")
    git(copy, "submodule", "update", "--init", "--recursive")
    git(copy, "tag", "--delete", "v1")
    git(copy, "commit", "--allow-empty", "-m", "by a build")
    assert (git(source, "describe", "--tags"), git(source, "status", "--short")) == ("v1", "")
    with pytest.raises(subprocess.CalledProcessError):
        git(copy, "describe", "--tags")


@pytest.mark.parametrize(
    ("setup", "needs_tags", "asks"),
    [
        ("check_output(['git', 'rev-parse', 'HEAD'])", False, True),
        ("os.popen('git log -1 --format=%h')", False, True),
        ("run(['git', '-C', here, 'submodule', 'update'])", False, True),
        ("run(['git', 'describe', '--tags'])", True, True),
        ("import versioneer", True, True),
        ("setup(url='https://git.example/a.git')  # git describe", False, False),
    ],
)
def test_which_builds_ask_git(setup, needs_tags, asks, tmp_path):
    write_files(tmp_path, {"setup.py": setup})
    assert (Project(tmp_path).takes_version_from_git, Project(tmp_path).asks_git) == (needs_tags, asks)


def test_tracked_files_are_listed_from_a_subdirectory_and_through_submodules(tmp_path):
    commit(tmp_path / "inner", {"b c.yaml": ""})
    commit(top := tmp_path / "outer", {"part/a": "", "partly": ""})
    git(top, "submodule", "add", tmp_path / "inner", "part/inner")
    (top / "part/untracked").touch()
    assert History.of(top).tracked_in(top / "part") == ["a", "inner/b c.yaml"]
