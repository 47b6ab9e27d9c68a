"""The cache's unpacked wheels: linked, healed, and bounded."""

import os
import shutil
import time
from contextlib import nullcontext
from dataclasses import astuple
from types import SimpleNamespace

import pytest

import cuwheel
from cuwheel.core.files import sha256_of
from cuwheel.fetch import stored_facts, trees
from cuwheel.machine.driver import Driver
from cuwheel.wheel import read
from cuwheel.wheel.archive import Archive
from tests.support.binaries import elf, fatbin, torch_extension
from tests.support.environments import make_env
from tests.support.pipelines import linux_only, noise, pure_wheel, write_manifest
from tests.support.wheels import kernel_wheel, make_wheel

DATA = "demo/data.bin"
LARGE = {"demo/first.txt": "first", DATA: noise(2 << 20)}


@pytest.fixture(autouse=True)
def _hard_links(monkeypatch):
    monkeypatch.setenv("CUWHEEL_LINK_MODE", "hardlink")


@pytest.fixture
def into(cli, tmp_path, monkeypatch):
    """Install into the environment of that name, which is made on first use."""
    monkeypatch.setattr("cuwheel.operations.api.probing_driver", lambda: nullcontext(Driver))
    environments = {}

    def run(name, *words, status=0):
        env = environments[name] = environments.get(name) or make_env(tmp_path / name)
        done = cli("install", *words, "--python", env.python)
        assert done.status == status, done.err
        return SimpleNamespace(env=env, err=done.err, out=done.out, data=env.site / DATA)

    return run


def tree_of(cache, wheel):
    return cache / "unpacked" / sha256_of(wheel)


def kept(cache):
    return sorted(each.name for each in cache.glob("unpacked/*"))


def test_copies_are_written_once_and_the_cache_keeps_no_tree(into, dist, cache, monkeypatch):
    dist.add(files=LARGE)
    inflated, chunks = [], Archive.chunks
    monkeypatch.setattr(Archive, "chunks", lambda self, name: inflated.append(name) or chunks(self, name))
    data = into("a", dist, "--link-mode", "copy").data
    assert (data.read_bytes(), data.stat().st_nlink) == (LARGE[DATA], 1)
    assert (inflated.count(DATA), kept(cache)) == (1, [])


def test_a_second_environment_inflates_nothing_and_reads_no_library(into, tmp_path, monkeypatch):
    manifest = write_manifest(tmp_path / "m.json", [kernel_wheel(tmp_path, files=LARGE)], [tmp_path])
    first, inflated, chunks = into("a", manifest), set(), Archive.chunks
    monkeypatch.setattr(Archive, "chunks", lambda self, name: inflated.add(name) or chunks(self, name))
    monkeypatch.delattr(read, "inspect_library")
    second = into("b", manifest)
    assert (DATA in inflated, second.data.samefile(first.data)) == (False, True)
    assert second.out.splitlines()[:-1] == first.out.splitlines()[:-1]
    assert [list(each.damage) for each in cuwheel.verify_installed(second.env.python)] == [[]]


def rewrite(path):
    with path.open("r+b") as file:
        file.write(b"damage")
    os.utime(path, (time.time() + 5,) * 2)  # Some file systems' clocks are coarse.


DAMAGE = {
    "rewritten": lambda tree: rewrite(tree / "files" / DATA),
    "cut": lambda tree: os.truncate(tree / "files" / DATA, 10),
    "missing": lambda tree: (tree / "files" / DATA).unlink(),
    "no files": lambda tree: shutil.rmtree(tree / "files"),
    "a directory": lambda tree: ((tree / "files" / DATA).unlink(), (tree / "files" / DATA).mkdir()),
    "an added file": lambda tree: (tree / "files/added.pth").write_text("import sys"),
    "listing": lambda tree: rewrite(tree / "listing"),
    "no listing": lambda tree: ((tree / "listing").unlink(), (tree / "size").unlink()),
    "facts": lambda tree: rewrite(next(tree.glob("facts-*"))),
}


@pytest.mark.slow
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_tree_reaches_no_environment_and_is_healed(into, dist, cache, damage):
    tree = tree_of(cache, dist.add(files=LARGE))
    into("a", dist)
    DAMAGE[damage](tree)
    second = into("b", dist)
    assert second.data.read_bytes() == (tree / "files" / DATA).read_bytes() == LARGE[DATA]
    assert not (second.env.site / "added.pth").exists()
    assert ("had changed" in second.err) == (
        damage not in ("an added file", "listing", "no listing", "facts")
    )
    assert "had changed" not in into("c", dist).err


def test_an_edit_through_a_hard_link_stays_where_it_is_until_a_reinstall(into, dist):
    dist.add(files=LARGE)
    first = into("a", dist)
    rewrite(first.data)
    second = into("b", dist)
    assert (first.data.read_bytes()[:6], second.data.read_bytes()) == (b"damage", LARGE[DATA])
    assert "cuwheel verify --installed" in second.err
    assert (first.env.site / "demo/first.txt").samefile(second.env.site / "demo/first.txt")
    assert into("a", dist, "--reinstall").data.samefile(second.data)


@linux_only
def test_an_install_changes_no_file_that_it_links(into, dist):
    scripts = {"demo-1.0.data/scripts/tool": "#!python\n", "demo-1.0.data/scripts/sh": "#!/bin/sh\n"}
    wheel = dist.add(files=scripts | {"demo-1.0.dist-info/INSTALLER": "pip"})
    assert os.access(into("a", dist).env.scripts / "sh", os.X_OK)
    assert trees.TreeStore().find(sha256_of(wheel)).looks_unchanged()


def test_where_hard_links_fail_the_copies_are_verified(into, dist, cache, monkeypatch):
    def refuse(*_):
        raise OSError(18, "Invalid cross-device link")

    file = tree_of(cache, dist.add(files=LARGE)) / "files" / DATA
    monkeypatch.setattr(os, "link", refuse)
    assert into("a", dist).err.count("so files are copied") == 1
    before = file.stat()
    rewrite(file)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert into("b", dist).data.read_bytes() == LARGE[DATA]


def test_a_tree_serves_no_wheel_of_another_name(into, dist, tmp_path):
    wheel = dist.add()
    into("a", dist)
    other = shutil.copyfile(wheel, tmp_path / wheel.name.replace("demo", "other"))
    manifest = write_manifest(tmp_path / "m.json", [other], [tmp_path])
    assert "another package" in into("b", manifest, status=4).err


def test_the_trees_stay_within_their_limit(into, cli, cache, tmp_path, monkeypatch):
    wheels = [pure_wheel(tmp_path, name, files={f"{name}/data": noise(1000_000)}) for name in "abcd"]
    monkeypatch.setenv("CUWHEEL_MAX_UNPACKED", "2.5MB")
    for number, (name, wheel) in enumerate([("x", 0), ("x", 1), ("y", 0), ("x", 2)]):
        into(name, wheels[wheel], "--no-deps")
        os.utime(tree_of(cache, wheels[wheel]), (number, number))
    assert kept(cache) == sorted(map(sha256_of, (wheels[0], wheels[2])))
    assert "2.0 MB  freed" in cli("cache", "clean").out
    monkeypatch.setenv("CUWHEEL_MAX_UNPACKED", "0")
    assert (into("x", wheels[3]).env.site / "d/data").stat().st_size == 1000_000
    assert kept(cache) == []


def test_pruning_takes_trees_before_downloads(into, cli, dist, server, cache, tmp_path):
    into("a", write_manifest(tmp_path / "m.json", [dist.add(files=LARGE)], [server.url]))
    assert (
        "Removed 0 downloads and 1 unpacked wheel, 2.1 MB" in cli("cache", "prune", "--max-size", "3MB").out
    )
    assert (kept(cache), len(list(cache.glob("store/*/*.whl")))) == ([], 1)


@pytest.mark.parametrize(
    ("name", "value"), [("CUWHEEL_LINK_MODE", "symlink"), ("CUWHEEL_MAX_UNPACKED", "much")]
)
def test_a_wrong_variable_is_named(into, dist, monkeypatch, name, value):
    dist.add()
    monkeypatch.setenv(name, value)
    error = into("a", dist, status=2).err
    assert name in error
    assert value in error


def test_stored_facts_are_those_that_were_read(tmp_path):
    libraries = {
        "demo/_C.so": torch_extension(fatbin(), imports=["other"], rpath="$ORIGIN"),
        "demo.libs/libx.so": elf(versions=["GLIBC_2.27"]),
    }
    facts = read.read_wheel(make_wheel(tmp_path, libraries=libraries, requires=["numpy<2; os_name == 'nt'"]))
    loaded = stored_facts._loaded(stored_facts._dumped(facts))
    assert list(map(astuple, loaded.libraries)) == list(map(astuple, facts.libraries))
    assert (loaded.file, loaded.requirements, loaded.label) == (facts.file, facts.requirements, facts.label)
