"""Files that a release wrote open whole."""

import json
import sys

import pytest

import cuwheel

WHEEL = "cu130/small-1.0+cu130-cp312-cp312-manylinux_2_28_x86_64.whl"
CACHED_MANIFEST = "http://127.0.0.1:8642"


def test_a_manifests_facts_give_the_verdict_with_no_wheel_present(cli, restore, released):
    dist = restore("build") / "dist"
    (dist / WHEEL).unlink()
    (wheel,) = json.loads(cli("doctor", dist, "--machine", released / "machine.json", "--json").out)["wheels"]
    assert (wheel["verdict"], wheel["gpus"], wheel["chosen"]) == ("jit", {"9.0": "jit"}, True)


def test_a_manifest_holds_every_fact_that_pinning_again_finds(cli, restore):
    dist = restore("build") / "dist"
    before = (dist / "manifest.yaml").read_text().splitlines()
    assert cli("pin", dist, "--manifest", dist / "manifest.yaml").status == 0
    assert set(before) <= set((dist / "manifest.yaml").read_text().splitlines())


def test_a_machine_file(cli, restore, released):
    written = json.loads((released / "machine.json").read_bytes())["machine"]
    result = cli("doctor", restore("build") / "dist", "--machine", released / "machine.json", "--json")
    assert written.items() <= json.loads(result.out)["machine"].items()


def test_a_checksum_file(cli, restore):
    dist = restore("build") / "dist"
    assert cli("verify", dist / "SHA256SUMS.txt").status == 0
    (dist / WHEEL).write_bytes(b"other")
    assert cli("verify", dist / "SHA256SUMS.txt").status == 4


def test_a_build_record(cli, restore):
    facts = json.loads(cli("inspect", restore("build") / "dist" / WHEEL, "--json").out)
    expected = {"recipe": "small", "platform": "linux_x86_64", "python": "3.12", "cuda": "13.0"}
    assert (expected | {"commercial": False}).items() <= facts["build"].items()


@pytest.mark.skipif(sys.platform != "linux", reason="the recipe's target is Linux")
def test_a_recipe_and_its_locks_give_the_same_build_record(cli, restore):
    """The record holds every file of every lock, and `build` compares its hash."""
    build = restore("build")
    result = cli("build", build / "small.yaml", "--out", build / "dist")
    assert (result.status, "is up to date" in result.out) == (0, True), result.err


def test_a_cache_serves_an_offline_install(restore, env, cache):
    restore("cache", cache)
    cuwheel.install_manifest(CACHED_MANIFEST, python=env.python, offline=True)
    assert env.installed() == {"demo": "1.0", "helper": "1.0"}


def test_a_cache_can_be_cleaned(cli, restore, cache):
    restore("cache", cache)
    assert cli("cache", "clean").status == 0
    assert [path for path in cache.rglob("*") if path.is_file() and path.stat().st_size] == []


def test_install_records(restore, env, cache):
    restore("installed", env.site)
    restore("cache", cache)
    checked = {each.name: (each.pinned, each.damage) for each in cuwheel.verify_installed(env.python)}
    assert checked == {"demo": (True, ()), "helper": (False, ())}
    assert not cuwheel.install_manifest(CACHED_MANIFEST, python=env.python, offline=True).changed


def test_the_journal_of_a_killed_upgrade_is_rolled_back(restore, env, cache):
    restore("killed", env.site)
    restore("cache", cache)
    assert not cuwheel.install_manifest(CACHED_MANIFEST, python=env.python, offline=True).changed
    files = {path.relative_to(env.site): path.read_bytes() for path in env.site.rglob("*") if path.is_file()}
    old = restore("installed")
    assert files == {path.relative_to(old): path.read_bytes() for path in old.rglob("*") if path.is_file()}
