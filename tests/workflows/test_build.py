"""The build workflow's own commands, in order, with a real nvcc and a stand-in Hub."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from cuwheel.documents.shipped import shipped_dir
from cuwheel.manifest.load import load_manifest
from cuwheel.manifest.sums import read_sums
from cuwheel.variants.arch import Arch
from tests.support.actions import Runner
from tests.support.environments import make_env, output_of
from tests.support.hub import REPO, TOKEN

pytestmark = [pytest.mark.toolchain, pytest.mark.skipif(sys.platform != "linux", reason="the Linux jobs")]

TARGET = {"platform": "linux_x86_64", "python": f"3.{sys.version_info.minor}", "cuda": "13.0"}
ARCHITECTURES = "7.0+PTX; 12.1"
"""CUDA 13 cannot compile for 7.0, so the wheel is for 12.1, with its PTX."""


def git(directory, *words):
    return output_of(
        "git", "-C", directory, "-c", "user.name=maker", "-c", "user.email=maker@a.example", *words
    )


@pytest.fixture
def fork(tmp_path):
    """A repository with tridiag in two shards, a manifest that awaits it, and a broken recipe."""
    directory = tmp_path / "fork"
    shutil.copytree(shipped_dir("recipes") / "tridiag", directory / "recipes/tridiag")
    recipe = yaml.load((shipped_dir("recipes") / "tridiag.yaml").read_text(), yaml.BaseLoader)
    recipe["targets"] = [TARGET]
    broken = recipe | {"name": "broken", "source": {"path": "broken"}, "build": {}}
    recipe["build"]["shards"] = 2
    files = {
        "recipes/tridiag.yaml": yaml.safe_dump(recipe),
        "recipes/broken.yaml": yaml.safe_dump(broken),
        "recipes/broken/no-project.txt": "",
        "manifests/example.yaml": yaml.safe_dump({"unbuilt": [TARGET | {"recipe": "tridiag"}]}),
        "SHA256SUMS.txt": "",
    }
    for name, text in files.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_text(text)
    git(directory, "init", "--initial-branch", "main")
    git(directory, "add", ".")
    git(directory, "commit", "--message", "Add recipes")
    return directory


def dispatch(fork, toolchain, scratch, recipes):
    def share_downloads(env):
        if (cache := Path(env["CUWHEEL_CACHE_DIR"])).is_relative_to(scratch):
            toolchain.share(cache)
        if "MAIN" in env:  # The job has its checkout, and main moves on.
            git(fork, "commit", "--allow-empty", "--message", "Change a workflow")

    context = {
        "github": {"event_name": "workflow_dispatch", "ref": "refs/heads/main"},
        "inputs": {"recipes": recipes},
        "vars": {"HF_DATASET": REPO, "WHEEL_INDEX": "true", "CUDA_ARCHITECTURES": ARCHITECTURES},
        "secrets": {"HF_TOKEN": TOKEN},
    }
    scratch.mkdir()
    runner = Runner(fork, scratch, context, share_downloads)
    results = runner.run("build.yml")
    print(*(f"== {each.job} {each.matrix}\n{each.log}" for each in runner.ran), sep="\n")
    return runner, results


def units(log):
    return tuple(map(int, re.search(r"(\d+) compiled, (\d+) from the cache\n$", log).groups()))


def test_from_a_recipe_to_an_installed_wheel(toolchain, hub, fork, cli, tmp_path):
    runner, results = dispatch(
        fork, toolchain, tmp_path / "first", "recipes/tridiag.yaml recipes/broken.yaml"
    )

    # The broken recipe fails its own job and holds nothing back.
    assert [each.matrix.get("recipe") for each in runner.ran if each.failed] == ["recipes/broken.yaml"]
    assert "skipped" not in results.values()
    (logs,) = runner.artifacts.glob("logs-*")
    assert sorted("".join(each.suffixes[-2:]) for each in logs.iterdir()) == [".log", ".plan.json"]

    # The shards share the compiling, and the link job finds all of it in their artifacts.
    *shards, link = (units(each.log) for each in runner.ran if "tridiag" in each.matrix.get("id", ""))
    assert len(shards) == 2
    assert link == (0, sum(compiled for compiled, _ in shards)) != (0, 0)

    # The branch `pins` names the published commit, and its manifest installs on an empty cache.
    git(fork, "switch", "pins")
    assert git(fork, "rev-parse", "pins~1") == git(fork, "rev-parse", "main")
    manifest = load_manifest(fork / "manifests/example.yaml")
    assert manifest.sources == (f"hf://datasets/{REPO}@{hub.head().id}",)
    assert manifest.sums == read_sums(fork / "SHA256SUMS.txt")
    assert [path.name for path in runner.attested] == [entry.wheel.file for entry in manifest.wheels]
    (code,) = manifest.wheels[0].wheel.own_fatbins
    assert code.cubin == code.ptx == (Arch(12, 1),)
    env = make_env(tmp_path / "env")
    installed = cli("install", manifest.location, "--python", env.python, "--no-deps")
    assert installed.status == 0, installed.err
    assert env.installed() == {"tridiag": "1.0.0+cu130"}
    subprocess.run(
        ["sha256sum", "--strict", "-c", "SHA256SUMS.txt"], cwd=hub.copy_to(tmp_path / "copy"), check=True
    )
    assert manifest.wheels[0].sha256 in (runner.scratch / "pages/cu130/tridiag/index.html").read_text()

    # A second run finds the wheel published, with the same inputs, and starts no other job.
    git(fork, "switch", "main")
    runner, results = dispatch(fork, toolchain, tmp_path / "second", "recipes/tridiag.yaml")
    assert [(each.job, each.log.splitlines()[-1]) for each in runner.ran] == [("plan", "Nothing to build.")]
    assert len(hub.datasets[REPO]) == 2
