"""`--executor slurm` on a real Slurm, with two nodes on loopback."""

import os
import re
import signal
import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuwheel.core.files import sha256_of
from cuwheel_builder.compile.shards import balanced_shares
from scripts.local_slurm import local_slurm
from tests.support.programs import require
from tests.support.recipes import WHEEL, kernel, make_recipe


@pytest.fixture
def slurm(monkeypatch):
    require("sbatch")
    with local_slurm() as cluster:
        monkeypatch.setenv("SLURM_CONF", cluster.variables["SLURM_CONF"])
        yield cluster


def wait_for(condition, build):
    deadline = time.monotonic() + 120
    while not condition():
        assert build.poll() is None, build.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.1)


def start(*words, **variables):
    command = [sys.executable, "-m", "cuwheel", *words, "--executor", "slurm"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=os.environ | variables, **pipes)


@pytest.mark.toolchain
def test_a_wheel_from_a_cluster_that_loses_a_node_is_that_of_a_local_build(slurm, build, toolchain, tmp_path):
    old = kernel("two") + "void wait() { cudaThreadSynchronize(); }\n"
    apart = 'subprocess.run(["nvcc", "-dc", "apart/three.cu", "-o", "three.o"], check=True)'
    recipe = make_recipe(tmp_path, {"two.cu": old, "apart/three.cu": kernel("three"), "prepare.py": apart})
    cache = toolchain.share(tmp_path / "shared")
    words = ("build", recipe, "--out", tmp_path / "far")
    with start(*words, CUWHEEL_CACHE_DIR=str(cache)) as far:
        wait_for(lambda: slurm.processes_on("two"), far)
        slurm.kill_node("two")
        assert build(recipe).status == 0
        out, err = far.communicate()
    assert far.returncode == 0, err
    assert "compiles 4 units in 4 shards of 1 core" in err
    assert re.search(r"ended on two \(\w+\), with 1 unit left. Trying again.", err)
    assert "4 compiled, 0 from the cache" in out
    assert sha256_of(tmp_path / "far" / WHEEL) == sha256_of(tmp_path / "dist" / WHEEL)

    make_recipe(tmp_path, {"two.cu": "wrong"})
    with start(*words, CUWHEEL_CACHE_DIR=str(cache)) as far:
        _, err = far.communicate()
    assert far.returncode == 6
    assert "compiles 1 unit in 1 shard" in err
    assert "two.cu(1): error" in err


@pytest.mark.toolchain
def test_jobs_end_with_the_command_and_a_cache_out_of_sight_is_named(
    slurm, build, cache, tmp_path, monkeypatch
):
    recipe = make_recipe(tmp_path, build={"memory_per_job": "3 GiB"})
    for number in (signal.SIGINT, signal.SIGKILL):
        with start(
            "build", recipe, "--out", tmp_path, SBATCH_PARTITION="closed", SBATCH_ACCOUNT="lab"
        ) as far:
            wait_for(lambda: "closed lab 3G" in slurm.ask("squeue", "-h", "-o%P %a %m"), far)
            far.send_signal(number)
            far.wait(60)
        deadline = time.monotonic() + 30
        while slurm.ask("squeue", "-h"):
            assert time.monotonic() < deadline

    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("hiding a directory takes root")
    hiding = 'mount -t tmpfs none "$0" && exec "$@"'
    slurm.start_node("apart", within=["unshare", "--mount", "sh", "-c", hiding, str(cache)])
    monkeypatch.setenv("SBATCH_PARTITION", "apart")
    result = build(recipe, "--executor", "slurm")
    assert result.status == 2
    assert f"The node apart cannot see or write the cache, {cache}" in result.err
    assert "Trying again" not in result.err


def test_without_slurm_nothing_is_fetched(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    result = cli("build", make_recipe(tmp_path), "--executor", "slurm")
    assert (result.status, "sbatch is not on PATH" in result.err) == (2, True)


@given(st.dictionaries(st.text(min_size=1), st.floats(0, 1000), min_size=1), st.integers(1, 20))
def test_shares_hold_each_unit_once_and_differ_by_no_more_than_one_unit(seconds, count):
    shares = balanced_shares(seconds, count)
    assert sorted(key for share in shares for key in share) == sorted(seconds)
    assert all(shares)
    totals = [sum(seconds[key] for key in share) for share in shares]
    assert max(totals) - min(totals) <= max(seconds.values()) + 1e-6
