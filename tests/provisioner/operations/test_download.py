import json
import shutil

import pytest

from cuwheel.manifest.load import load_manifest
from cuwheel.manifest.sums import read_sums


@pytest.mark.slow
def test_the_directory_installs_elsewhere_with_no_network(
    env, dist, cli, install, server, package_index, tmp_path, cache
):
    package_index.add("helper")
    dist.add(variant="cu128", requires=["helper"])
    assert cli("download", server.url, "--out", tmp_path / "out").status == 0
    shutil.rmtree(cache)
    moved = (tmp_path / "out").rename(tmp_path / "a stick")
    server.requests, package_index.requests = [], []
    assert "2 files checked" in cli("verify", moved).out
    install(moved)
    assert env.installed().keys() == {"demo", "helper"}
    assert server.requests + package_index.requests == []


@pytest.mark.slow
def test_for_another_machine_its_tags_and_markers_count(dist, cli, package_index, tmp_path):
    package_index.add("helper", requires=["colorama; sys_platform == 'win32'", "torch"])
    for tag in ("cp312-cp312-win_amd64", "cp312-cp312-manylinux_2_28_x86_64"):
        package_index.add("colorama", tag=tag)
        dist.add(tag=tag, requires=["helper", "triton; sys_platform == 'linux'"])
    machine, out = tmp_path / "machine.json", tmp_path / "out"
    machine.write_text(json.dumps({"python": "3.12", "platform": "win_amd64", "torch": "2.7.0+cu128"}))
    result = cli("download", dist, "--out", out, "--machine", machine)
    assert result.status == 0, result.err
    assert list(read_sums(out / "SHA256SUMS.txt")) == [
        "demo-1.0-cp312-cp312-win_amd64.whl",
        "dependencies/colorama-1.0-cp312-cp312-win_amd64.whl",
        "dependencies/helper-1.0-py3-none-any.whl",
    ]
    assert len(load_manifest(out).wheels) == 1
