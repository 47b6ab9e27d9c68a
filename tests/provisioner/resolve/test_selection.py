"""Which entries `install` takes, and what it says of those that it cannot."""

import json
import sys
import sysconfig

import pytest

from cuwheel.manifest.directory import record_wheels
from tests.support.binaries import NEW_ABI_SYMBOL, torch_extension
from tests.support.machines import add_torch
from tests.support.pipelines import linux_only, pure_wheel, write_manifest
from tests.support.wheels import make_wheel

HERE = sysconfig.get_platform().replace("-", "_")
ELSEWHERE = "linux_x86_64" if HERE == "win_amd64" else "win_amd64"
PYTHON = f"3.{sys.version_info.minor}"
NEWER_SYMBOL = "_ZN2at5newerEv"


def unbuilt(recipe, platform=HERE):
    return {"recipe": recipe, "platform": platform, "python": PYTHON, "torch": "2.7.0", "cuda": "12.8"}


def extension(directory, version, **more):
    return make_wheel(directory, version=version, libraries={"demo/_C.so": torch_extension(**more)})


def test_packages_for_other_platforms_are_skipped_and_named(env, install, tmp_path):
    wheels = [pure_wheel(tmp_path), pure_wheel(tmp_path, "foreign", tag=f"py3-none-{ELSEWHERE}")]
    manifest = write_manifest(tmp_path / "m.yaml", wheels, ["."], unbuilt=[unbuilt("later", ELSEWHERE)])
    out = install(manifest).out
    assert ("skipped    foreign" in out, "skipped    later" in out) == (True, True)
    assert env.installed() == {"demo": "1.0"}
    assert "platform" in install(manifest, "foreign", status=3).err


def test_nothing_left_is_a_refusal(install, tmp_path):
    manifest = write_manifest(tmp_path / "m.yaml", [], unbuilt=[unbuilt("later", ELSEWHERE)])
    error = install(manifest, status=3).err
    assert f"has nothing for {HERE}" in error
    assert ("add this one under `unbuilt`" in error, "cuwheel build" in error) == (True, False)
    assert "lists no wheel" in install(write_manifest(manifest, []), status=3).err


def test_an_unbuilt_package_stops_all_unless_names_choose_the_rest(env, install, tmp_path):
    wheels = [pure_wheel(tmp_path, "flash_attn")]
    manifest = write_manifest(tmp_path / "m.yaml", wheels, ["."], unbuilt=[unbuilt("fused-ssim")])
    error = install(manifest, status=3).err
    assert f"fused_ssim is not built yet for {HERE}, Python {PYTHON}, torch 2.7.0, CUDA 12.8" in error
    assert f"cuwheel build --manifest {manifest} fused_ssim\n" in error
    assert env.installed() == {}
    assert "Did you mean flash_attn?" in install(manifest, "flash-atn", status=2).err
    install(manifest, "Flash-Attn")
    assert env.installed() == {"flash_attn": "1.0"}


def test_the_advice_builds_no_more_than_was_asked_for(install, tmp_path):
    manifest = write_manifest(tmp_path / "m.yaml", [], unbuilt=[unbuilt("quick"), unbuilt("slow")])
    assert f"cuwheel build --manifest {manifest} quick\n" in install(manifest, "quick", status=3).err
    assert f"cuwheel build --manifest {manifest}\n" in install(manifest, status=3).err


@pytest.mark.parametrize("sources", [[], ["../dist"]])
def test_a_wheel_with_no_source_is_called_unpublished(install, tmp_path, sources):
    manifest = write_manifest(tmp_path / "m.yaml", [pure_wheel(tmp_path / "built")], sources)
    data = json.loads(manifest.read_text())
    data["wheels"][0]["recipe"] = "demo"
    manifest.write_text(json.dumps(data))
    error = install(manifest, status=3).err
    assert "is not published" in error
    assert f"cuwheel build --manifest {manifest}" in error
    install(manifest, "--source", tmp_path / "built")
    assert "Nothing to do" in install(manifest).out


def test_a_misfit_costs_no_download_and_force_overrides_it(env, dist, install, server):
    dist.add(tag=f"cp38-cp38-{HERE}")
    assert "python-tag" in install(server.url, status=3).err
    assert [request.path for request in server.requests] == ["manifest.yaml"]
    assert "(forced)" in install(server.url, "--force").out
    assert env.installed() == {"demo": "1.0"}


def test_a_non_commercial_licence_is_shown(dist, install):
    build = {
        "recipe": "demo",
        "platform": HERE,
        "python": "3.11",
        "cuda": "12.8",
        "license": {"commercial": False},
    }
    dist.add(build=build, metadata={"License-Expression": "CC-BY-NC-4.0"})
    assert "The licence of demo (CC-BY-NC-4.0) does not allow commercial use" in install(dist).err


@pytest.mark.parametrize(
    "saved", ["demo-1.0%2Bcu128-py3-none-any.whl", "demo-1.0+cu128-py3-none-any (1).whl"]
)
def test_a_wheel_saved_by_a_browser_is_found(env, dist, install, tmp_path, saved):
    dist.add(version="1.0+cu128", variant="cu128").rename(tmp_path / saved)
    install(dist, "--source", tmp_path)
    assert env.installed() == {"demo": "1.0+cu128"}


def test_with_everything_cached_no_request_is_made(env, dist, install, server, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    revision = "ab" * 20
    for path in [dist.add(), dist.directory / "manifest.yaml"]:
        server.files[f"datasets/me/wheels/resolve/{revision}/{path.name}"] = path
    for words in ([f"hf://datasets/me/wheels@{revision}"], [server.url]):
        install(*words)
    server.requests.clear()
    install(f"hf://datasets/me/wheels@{revision}", "--reinstall")
    install(server.url, "--reinstall", "--offline")
    assert server.requests == []


@linux_only
def test_the_variant_follows_torch_and_another_torchs_is_never_a_fallback(env, dist, install):
    record_wheels(
        dist.directory, [extension(dist.directory, f"1.0+cu128torch2.{minor}") for minor in (7, 8, 9)]
    )
    for minor in (8, 7):
        add_torch(env.python, f"2.{minor}.0+cu128")
        install(dist)
        assert env.installed()["demo"] == f"1.0+cu128torch2.{minor}"
    add_torch(env.python, "2.10.0+cu128")
    assert "torch-version" in install(dist, status=3).err


@linux_only
def test_a_binary_that_misfits_after_the_download_gives_way_to_the_next(env, dist, install):
    add_torch(env.python)
    record_wheels(dist.directory, [extension(dist.directory, "2.0", imports=[NEWER_SYMBOL])])
    before = env.snapshot()
    assert "torch-symbol" in install(dist, status=3).err
    assert env.snapshot() == before
    record_wheels(dist.directory, [extension(dist.directory, "1.0")])
    install(dist)
    assert "Nothing to do" in install(dist).out
    assert env.installed()["demo"] == "1.0"


@linux_only
def test_an_installed_wheel_is_judged_again_when_torch_has_changed(env, dist, install):
    add_torch(env.python, "2.7.0+cu128", exports=[NEW_ABI_SYMBOL, NEWER_SYMBOL])
    record_wheels(dist.directory, [extension(dist.directory, "1.0", imports=[NEWER_SYMBOL])])
    install(dist)
    add_torch(env.python, "2.9.0+cu128")
    assert "torch-symbol" in install(dist, status=3).err
