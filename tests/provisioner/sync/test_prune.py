"""`cache prune`."""

import os
import shutil
import time

import pytest

from cuwheel.core.cache import lease
from cuwheel.core.files import sha256_of
from tests.support.pipelines import fetch_file, noise, pure_wheel

pytestmark = pytest.mark.slow


def cached(cache):
    return sorted("-".join(path.name.split("-")[:2]) for path in cache.rglob("*.whl"))


def age(cache, days, name=""):
    for path in cache.rglob(f"{name}*.whl"):
        os.utime(path.parent, (time.time() - days * 86400,) * 2)


@pytest.fixture
def fetch(dist, server):
    def run(name):
        wheel = dist.add(name, files={f"{name}/data": noise(100_000)})
        fetch_file(f"{server.url}/{wheel.name}", sha256_of(wheel))

    return run


def test_what_an_environment_can_go_back_to_is_kept_while_it_exists(pipeline, cli, cache, wheels):
    manifests = []
    for version in "1234":
        pipeline.write(pure_wheel(wheels, version=version))
        manifests.append(pipeline.manifest.read_text())
        pipeline.sync()
    shutil.rmtree(wheels)
    assert "Removed 1 download" in cli("cache", "prune", "--max-size", "0").out
    assert cached(cache) == ["demo-2", "demo-3", "demo-4"]
    pipeline.manifest.write_text(manifests[1])
    assert pipeline.sync("--offline").did == {"demo": "replaced"}
    shutil.rmtree(pipeline.env.root)
    cli("cache", "prune", "--max-size", "0")
    assert cached(cache) == list((cache / "environments").iterdir()) == []


def test_a_damaged_sync_record_keeps_its_environments_wheels(pipeline, cli, cache, wheels, fetch):
    pipeline.write(pure_wheel(wheels))
    pipeline.sync()
    fetch("other")
    (pipeline.env.root / "cuwheel-sync.json").write_text('{"format": 1, "hist')
    pruned = cli("cache", "prune", "--max-size", "0")
    assert (pruned.status, "cuwheel-sync.json" in pruned.err, cached(cache)) == (0, True, ["demo-1.0"])


def test_age_counts_from_the_last_use(cli, cache, fetch):
    for name in ("old", "used", "new"):
        fetch(name)
    age(cache, 40)
    age(cache, 10, "new")
    fetch("used")
    assert "Would remove 1 download" in cli("cache", "prune", "--dry-run").out
    assert len(cached(cache)) == 3
    cli("cache", "prune")
    assert cached(cache) == ["new-1.0", "used-1.0"]
    cli("cache", "prune", "--older-than", "1w")
    assert cached(cache) == ["used-1.0"]


def test_by_size_the_one_used_longest_ago_goes_first_and_no_file_of_anothers(cli, cache, fetch):
    for days, name in enumerate(("new", "middle", "old")):
        fetch(name)
        age(cache, days, name)
    theirs = cache / "store" / ("0" * 64) / "theirs-1.whl"
    theirs.parent.mkdir()
    theirs.write_text("mine")
    cli("cache", "prune", "--max-size", "250kB")
    assert cached(cache) == ["middle-1.0", "new-1.0", "theirs-1.whl"]


def test_nothing_goes_while_another_cuwheel_uses_the_cache(cli, cache, fetch):
    fetch("demo")
    with lease("downloads"):
        assert cli("cache", "prune", "--max-size", "0").status == 7
    assert cached(cache) == ["demo-1.0"]


@pytest.mark.parametrize(
    "words",
    [
        ["prune", "--max-size=20"],
        ["prune", "--older-than=-1"],
        ["prune", "--older-than=3m"],
        ["clean", "--dry-run"],
    ],
)
def test_what_could_be_misread_is_refused(cli, cache, fetch, words):
    fetch("demo")
    assert (cli("cache", *words).status, cached(cache)) == (2, ["demo-1.0"])
