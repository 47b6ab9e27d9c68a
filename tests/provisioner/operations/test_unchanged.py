"""An install with nothing to do repeats its last report, but only while nothing that it read has changed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from cuwheel import fingerprint
from cuwheel.cli import install as command
from cuwheel.environment.scheme import JOURNAL, WORK
from cuwheel.operations import install as operation
from cuwheel.operations.unchanged import VARIABLES
from tests.support.channels import FlatPage
from tests.support.compiled import library
from tests.support.installed import NCCL, extension_wheel, torch_wheels, unpack
from tests.support.machines import fake_driver
from tests.support.pipelines import linux_only, pure_wheel, write_manifest
from tests.support.wheels import kernel_wheel

HELPER = "libhelper.so.1"


@pytest.fixture
def run(cli, env, monkeypatch, tmp_path, loopback_only):
    """Install, with a result that says whether it `resolved`. Files count as settled at once."""
    monkeypatch.setattr(fingerprint, "SECONDS_TO_SETTLE", -1)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.chdir(tmp_path)
    calls, resolve = [], operation.resolve
    monkeypatch.setattr(operation, "resolve", lambda *a, **k: calls.append(a) or resolve(*a, **k))

    def install(*words):
        calls.clear()
        done = cli("install", *words, "--python", env.python)
        return SimpleNamespace(status=done.status, out=done.out, err=done.err, resolved=bool(calls))

    return install


@pytest.fixture
def settle(run):
    """Install until the report is stored, and check that it is the one which the resolver gave."""

    def install(*words):
        assert run(*words).status == 0
        # The run between them is there since a first import writes bytecode, which is a change too.
        resolved, _, repeated = (run(*words) for _ in range(3))
        assert (resolved.resolved, repeated.resolved) == (True, False)
        assert (repeated.status, repeated.out, repeated.err) == (0, resolved.out, resolved.err)
        return repeated

    return install


@pytest.fixture
def extension(env, tmp_path, monkeypatch):
    """The arguments that install, by its name, a torch extension which needs a library of the system."""
    unpack(env, *torch_wheels(tmp_path / "torch"))
    for name in ("first", "lib"):
        (tmp_path / name).mkdir()
    (tmp_path / "lib" / HELPER).write_bytes(library(HELPER, defines=("help",)))
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{tmp_path / 'first'}:{tmp_path / 'lib'}")
    needs = ("libc10.so", "libnccl.so.2", HELPER)
    extension_wheel(tmp_path / "wheels", needs=needs, calls=("help", "ncclOf13"), first="import torch")
    return "demo", "--find-links", "wheels"


def test_the_report_is_repeated_with_its_warnings(settle, tmp_path):
    wheel = kernel_wheel(tmp_path, requires=["other @ https://example.invalid/other.whl"])
    repeated = settle(write_manifest(tmp_path / "m.json", [wheel], [tmp_path]))
    assert repeated.out.startswith("kept       demo 1.0")
    assert repeated.err.startswith("warning: demo")


def test_repeating_it_imports_no_library(dist, env, settle, run):
    dist.add()
    run(dist)
    code = """if True:
        import sys
        before = set(sys.modules)
        from cuwheel import fingerprint
        from cuwheel.cli.main import main
        fingerprint.SECONDS_TO_SETTLE = -1
        main(sys.argv[1:])
        print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
    """
    argv = [sys.executable, "-c", code, "install", dist, "--python", env.python]
    first, _, last = (subprocess.check_output(argv, text=True).splitlines() for _ in range(3))
    assert "yaml" in first[-1]
    assert last == [*first[:-1], "cuwheel"]


CHANGES = {
    "a missing file": (lambda env, dist: (env.site / "demo/__init__.py").unlink(), "repaired"),
    "a resized file": (lambda env, dist: (env.site / "demo/__init__.py").write_text(""), "repaired"),
    "an uninstall": (lambda env, dist: shutil.rmtree(env.site / "demo-1.0.dist-info"), "installed  demo"),
    "a newer wheel": (lambda env, dist: dist.clear().add(version="2.0"), "demo 2.0 (was 1.0)"),
    "another entry": (lambda env, dist: dist.add("other"), "installed  other"),
    "a second copy": (
        lambda env, dist: unpack(env, pure_wheel(dist.directory.with_name("x"), version="0.1")),
        "repaired",
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_acted_on(env, dist, settle, run, change):
    dist.add()
    settle(dist)
    make, expected = CHANGES[change]
    make(env, dist)
    assert expected in run(dist).out


def test_an_interrupted_swap_is_looked_at(env, dist, settle, run, monkeypatch):
    dist.add()
    # As when another install is still downloading.
    (env.site / WORK / "other").mkdir(parents=True)
    monkeypatch.setattr("cuwheel.install.journal.remove_abandoned_work", lambda _: None)
    settle(dist)
    (env.site / JOURNAL).write_text("not a journal")
    assert "journal" in run(dist).err


def test_a_file_that_a_requirements_file_includes_counts(settle, run, tmp_path):
    for name in ("one", "two"):
        pure_wheel(tmp_path / "wheels", name)
    Path("requirements.txt").write_text("-f wheels\n-r more.txt\n")
    Path("more.txt").write_text("one\n")
    settle("-r", "requirements.txt")
    Path("more.txt").write_text("two\n")
    assert "installed  two" in run("-r", "requirements.txt").out


def test_a_directory_that_takes_the_place_of_a_name_counts(settle, run, dist, tmp_path):
    pure_wheel(tmp_path / "wheels")
    settle("demo", "--find-links", "wheels")
    dist.add("other")
    dist.directory.rename("demo")
    assert "installed  other" in run("demo", "--find-links", "wheels").out


def test_a_source_that_is_gone_is_named(settle, run, tmp_path):
    pure_wheel(tmp_path / "wheels")
    settle("demo", "--find-links", "wheels")
    shutil.rmtree("wheels")
    assert "no file or directory" in run("demo", "--find-links", "wheels").err


LOADER_CHANGES = {
    "a library goes": lambda env, patch: Path("lib", HELPER).unlink(),
    "one comes before it": lambda env, patch: Path("first", HELPER).write_bytes(library(HELPER)),
    "the search path": lambda env, patch: patch.delenv("LD_LIBRARY_PATH"),
    "another package's file": lambda env, patch: (env.site / NCCL).write_bytes(library("libnccl.so.2")),
}


@linux_only
@pytest.mark.parametrize("change", LOADER_CHANGES)
def test_what_the_loader_would_find_counts(env, extension, settle, run, monkeypatch, change):
    settle(*extension)
    LOADER_CHANGES[change](env, monkeypatch)
    again = run(*extension)
    assert again.resolved
    assert "library-" in again.err


def test_another_gpu_counts(settle, run, tmp_path, monkeypatch):
    manifest = write_manifest(tmp_path / "m.json", [kernel_wheel(tmp_path, arch="8.6")], [tmp_path])
    fake_driver(monkeypatch, tmp_path, gpus=["8.9"])
    assert "runs natively" in settle(manifest).out
    monkeypatch.setenv("FAKE_GPU_0", "75")
    assert run(manifest).status == 3


def test_another_search_path_of_python_counts(env, dist, settle, run, tmp_path, monkeypatch):
    dist.add()
    settle(dist)
    unpack(SimpleNamespace(site=tmp_path / "more"), pure_wheel(tmp_path, version="0.1"))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "more"))
    assert "Python finds another demo first" in run(dist).err


def test_other_flags_have_a_report_of_their_own(dist, settle, run):
    dist.add()
    settle(dist)
    assert "repaired" in run(dist, "--reinstall").out


def is_resolved_each_time(run, *words):
    return [(each.status, each.resolved) for each in (run(*words) for _ in range(4))] == [(0, True)] * 4


def test_a_manifest_on_a_server_is_read_again(dist, server, run):
    dist.add()
    assert is_resolved_each_time(run, server.url)


def test_a_listing_that_will_grow_old_is_not_relied_on(publish, run, tmp_path):
    channel = publish(FlatPage, pure_wheel(tmp_path / "wheels"))
    run("demo", *channel.flags)
    assert is_resolved_each_time(run, "demo", *channel.flags, "--upgrade", "--offline")


def test_a_variable_in_a_requirements_file_is_read_again(run, tmp_path, monkeypatch):
    pure_wheel(tmp_path / "wheels")
    Path("requirements.txt").write_text("-f wheels\n${WANTED}\n")
    monkeypatch.setenv("WANTED", "demo")
    assert is_resolved_each_time(run, "-r", "requirements.txt")


def test_a_file_that_could_change_within_its_clocks_tick_is_not_relied_on(dist, run, monkeypatch):
    dist.add()
    monkeypatch.setattr(fingerprint, "SECONDS_TO_SETTLE", 3600)
    assert is_resolved_each_time(run, dist)


@linux_only
def test_a_pipe_is_not_relied_on(tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprint, "SECONDS_TO_SETTLE", -1)
    os.mkfifo(tmp_path / "pipe")
    with fingerprint.recording() as recorded:
        os.close(os.open(tmp_path / "pipe", os.O_RDWR))
    assert not recorded.is_complete


def test_a_damaged_report_is_passed_over(dist, settle, run, cache):
    dist.add()
    expected = settle(dist).out
    for file in cache.glob("documents/*"):
        file.write_bytes(file.read_bytes().replace(b"kept", b"gone"))
    assert run(dist).out == expected


@linux_only
@pytest.mark.parametrize("by", ["name", "manifest"])
def test_each_path_and_variable_that_the_resolver_looks_at_is_recorded(
    env, extension, run, tmp_path, monkeypatch, by
):
    """If this fails, test the path with `fingerprint.is_file`, or add the variable to VARIABLES."""
    words = extension
    if by == "manifest":
        words = [write_manifest(tmp_path / "m.json", list(tmp_path.glob("wheels/*")), ["wheels"])]
    run(*words)
    paths, variables, stored = set(), set(), []
    stat, get = os.stat, os.environ.get

    def watched_stat(path, **more):
        if fingerprint._recording and more.get("dir_fd") is None:
            paths.add(Path(path).absolute())
        return stat(path, **more)

    def watched_get(name, default=None):
        variables.update([name] if fingerprint._recording else [])
        return get(name, default)

    monkeypatch.setattr(os, "stat", watched_stat)
    monkeypatch.setattr(os, "supports_dir_fd", {*os.supports_dir_fd, watched_stat})
    monkeypatch.setattr(os.environ, "get", watched_get)
    monkeypatch.setattr(command, "stored_report", lambda *_: None)
    monkeypatch.setattr(command, "store_report", lambda _, recorded, __: stored.append(recorded))
    run(*words)
    (recorded,) = stored
    noted = {Path(each).absolute() for each in recorded.paths}
    assert recorded.is_complete
    assert paths & noted
    # The interpreter's answer stands for it and for its directories.
    files = [each for each in paths if not each.is_dir() and each != env.python]
    assert sorted(each for each in files if noted.isdisjoint([each, each.parent])) == []
    assert "LD_LIBRARY_PATH" in variables
    assert sorted(each for each in variables if not each.startswith(VARIABLES)) == []
