"""The files that bc88540 first wrote open whole: sync records, locks, channels, and its cache and records.

Their servers are gone, so every test runs offline.
"""

import inspect
import json
import os
import sys
from pathlib import Path

import pytest

import cuwheel

SYNCED = {"app": "1.0", "helper": "1.0", "torch": "2.11.0+cu130"}


@pytest.fixture
def released():
    return Path(__file__).with_name("bc88540")


@pytest.fixture
def files(restore, cache, monkeypatch):
    """The manifests, beside the cache and the settings that they were written with."""
    restore("cache", cache)
    directory = restore("files")
    (directory / "gpu.yaml").write_text("gpus: [8.6]\ndriver_cuda: 13.0\n")
    monkeypatch.setenv("CUWHEEL_CHANNELS", str(directory / "channels.yaml"))
    monkeypatch.setenv("PIP_INDEX_URL", "http://127.0.0.1:8642/simple")
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.delenv("PIP_FIND_LINKS", raising=False)
    return directory


@pytest.fixture
def synced(restore, env, released):
    """The environment as its second sync left it, which added `dropped`."""
    restore("synced/site", env.site)
    (env.root / "cuwheel-sync.json").write_bytes((released / "synced/cuwheel-sync.json").read_bytes())
    return env


def sync(files, manifest, env):
    return cuwheel.sync(files / manifest, env.root, machine=files / "gpu.yaml", offline=True)


@pytest.mark.skipif(
    (sys.platform, sys.version_info[:2]) != ("linux", (3, 11)), reason="its states are for that Python"
)
def test_a_sync_record_goes_back_to_its_earlier_state(files, synced, released):
    assert sync(files, "pipeline.yaml", synced).removed == {"dropped": "1.0"}
    assert synced.installed() == SYNCED
    then = json.loads((released / "synced/cuwheel-sync.json").read_bytes())
    now = json.loads((synced.root / "cuwheel-sync.json").read_bytes())
    assert (now["created"], now["history"]) == (True, then["history"][::-1])


def test_a_sync_record_says_what_may_be_removed(files, synced):
    assert sync(files, "locked.yaml", synced).removed == {"dropped": "1.0"}
    assert not sync(files, "locked.yaml", synced).changed


def test_a_manifest_with_locks_installs_its_hashes(files, env):
    outcome = sync(files, "locked.yaml", env)
    assert env.installed() == SYNCED
    assert all(step.wheel.sha256 in (files / "locked.yaml").read_text() for step in outcome.steps)


def test_a_frozen_manifest_gives_the_same_files(files, env, restore):
    cuwheel.install_manifest(files / "frozen.yaml", python=env.python, offline=True)
    then = restore("installed")
    for name in ("kern/_C.so", "kern/__init__.py", "helper/__init__.py"):
        assert (env.site / name).read_bytes() == (then / name).read_bytes()


def test_a_channels_file_and_its_cached_listing_serve_an_install_by_name(cli, files, env):
    done = cli("install", "kern", "--offline", "--python", env.python, "--machine", files / "gpu.yaml")
    assert "kern 1.0 (from farm; runs natively)" in done.out, done.err
    assert env.installed() == {"kern": "1.0", "helper": "1.0"}


def test_a_channels_file_keeps_its_template_and_variant(cli, files):
    (files / "lab/cu128").mkdir(parents=True)
    (files / "lab/cu128/demo-1.0-cp312-cp312-linux_x86_64.whl").touch()
    (files / "there.yaml").write_text("python: 3.12\nplatform: linux_x86_64\ntorch: 2.7.0+cu128\n")
    done = cli("search", "demo", "--no-index", "--json", "--machine", files / "there.yaml")
    (wheel,) = json.loads(done.out)["wheels"]
    assert (wheel["channel"], wheel["torch"], wheel["cuda"]) == ("lab", "2.7.0", "12.8")


def test_an_unpacked_tree_is_linked_from(files, env, cache):
    (library,) = cache.glob("unpacked/*/files/kern/_C.so")
    inode = library.stat().st_ino
    cuwheel.install_manifest(files / "frozen.yaml", python=env.python, offline=True, link_mode="hardlink")
    assert (env.site / "kern/_C.so").stat().st_ino == inode


def test_the_cache_can_be_cleaned(cli, files, cache):
    assert cli("cache", "clean").status == 0
    assert [path for path in cache.rglob("*") if path.is_file() and path.stat().st_size] == []


def test_an_install_record_keeps_its_channel(cli, files, env, restore):
    restore("installed", env.site)
    helper, kern = json.loads(cli("list", "--json", "--python", env.python).out)
    assert (helper["channel"], helper["pinned"]) == ("package index", False)
    record = json.loads((env.site / "kern-1.0.dist-info/cuwheel-install.json").read_bytes())
    assert {key: kern[key] for key in record if key != "format"} | {"format": 1} == record
    frozen = cli("freeze", "--python", env.python).out
    assert frozen == (files / "frozen.yaml").read_text().replace("byname", env.root.name)
    assert "Nothing to do" in cli("install", "kern", "-U", "--offline", "--python", env.python).out


SEARCHING = {"channels": (), "indexes": (), "find_links": (), "no_index": False, "offline": False}
SYNCING = {"sources": (), "upgrade": False, "dry_run": False, "warm": False, "link_mode": None}


@pytest.mark.parametrize(
    ("function", "positional", "defaults"),
    [
        (
            "sync",
            ["manifest", "env"],
            SEARCHING | SYNCING | {"machine": None, "on_plan": None, "cancel": None},
        ),
        ("search", ["requirement"], SEARCHING | {"machine": None, "cancel": None}),
        ("judge", ["targets"], {"machine": None, "offline": False, "cancel": None}),
        ("warm", ["names"], {"cancel": None}),
        ("describe_machine", ["python"], {}),
    ],
)
def test_signatures(function, positional, defaults):
    parameters = inspect.signature(getattr(cuwheel, function)).parameters
    assert list(parameters)[: len(positional)] == positional
    assert {name: parameters[name].default for name in ["python", *defaults]} == {"python": None} | defaults
