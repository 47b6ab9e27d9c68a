"""Ordinary dependencies, resolved from an index on loopback."""

import pytest

import cuwheel
from cuwheel.core.files import sha256_of
from cuwheel.fetch.store import Store
from tests.support.environments import make_env
from tests.support.installed import unpack
from tests.support.pipelines import Dist, pure_wheel


@pytest.fixture
def provide(env, tmp_path):
    """Install a package as another tool would have."""

    def run(name, version="1.0", **more):
        other = Dist(tmp_path / "provided" / name)
        other.add(name, version, **more)
        cuwheel.install_manifest(other, python=env.python, dependencies=False)
        (env.site / f"{name}-{version}.dist-info/cuwheel-install.json").unlink()

    return run


@pytest.fixture
def with_torch(provide):
    provide("nvidia_cublas", "12.0")
    version = {"torch/version.py": "__version__ = '2.7.0+cu128'\ncuda = '12.8'\n"}
    provide("torch", "2.7.0+cu128", requires=["nvidia-cublas==12.0"], files=version)


@pytest.fixture
def no_index(package_index):
    yield
    assert package_index.requests == []


@pytest.mark.slow
def test_they_are_added_unpinned_and_then_serve_offline(env, dist, install, package_index, tmp_path):
    package_index.add("helper", requires=["deep", "fast; extra == 'speed'", "slow; extra == 'other'"])
    for name in ("deep", "fast"):
        package_index.add(name)
    dist.add(requires=["helper[speed]>=1", "absent; python_version < '3'"])
    assert "installed  deep 1.0 (from package index)" in install(dist).out
    assert env.installed().keys() == {"demo", "helper", "deep", "fast"}
    package_index.requests.clear()
    second = make_env(tmp_path / "second")
    cuwheel.install_manifest(dist, python=second.python, offline=True)
    assert (second.installed(), package_index.requests) == (env.installed(), [])


@pytest.mark.slow
def test_a_damaged_dependency_is_repaired_in_the_cache_and_once_installed(
    env, dist, install, package_index, tmp_path
):
    wheel = package_index.add("helper", libraries={"helper/test_data.so": b"MZ, and no library"})
    changed = pure_wheel(tmp_path, "helper", files={"helper/__init__.py": "__version__ = 'changed'"})
    dist.add(requires=["helper"])
    cuwheel.install_manifest(dist, python=make_env(tmp_path / "first").python)
    Store.pinned().find(sha256_of(wheel)).write_bytes(changed.read_bytes())
    assert "is damaged" in install(dist, "--offline", status=5).err
    install(dist)
    (env.site / "helper/__init__.py").unlink()
    assert "repaired   helper" in install(dist, "--offline").out
    assert env.run("import helper; print(helper.__version__)") == "1.0"


@pytest.mark.slow
def test_it_goes_back_to_a_release_that_accepts_torch_and_its_libraries(
    env, dist, install, package_index, with_torch
):
    package_index.add("helper", "3.0", requires=["torch>=2.9"])
    package_index.add("helper", "2.0", requires=["nvidia-cublas>=13"])
    package_index.add("helper", "1.0", requires=["torch>=2"])
    package_index.add("torch", "2.9.0")
    package_index.add("nvidia_cublas", "13.0")
    dist.add(requires=["helper", "torch"])
    install(dist)
    assert env.installed() == {
        "demo": "1.0",
        "helper": "1.0",
        "torch": "2.7.0+cu128",
        "nvidia_cublas": "12.0",
    }
    assert package_index.asked_for == {"helper"}


@pytest.mark.slow
def test_a_name_in_the_manifest_never_comes_from_the_index(env, dist, install, package_index):
    package_index.add("helper", requires=["private"])
    package_index.add("private", "9.0")
    dist.add(requires=["helper"])
    dist.add("private")
    install(dist, "demo")
    assert (env.installed()["private"], package_index.asked_for) == ("1.0", {"helper"})


@pytest.mark.slow
def test_a_dependency_that_cannot_be_had_changes_nothing(env, dist, install, package_index):
    dist.add(requires=["absent"])
    before = env.snapshot()
    assert "demo 1.0 needs absent" in install(dist, status=3).err
    assert env.snapshot() == before
    install(dist, "--no-deps")


@pytest.mark.slow
def test_an_upgrade_that_breaks_another_package_is_named(env, dist, install, package_index, provide):
    unpack(env, package_index.add("numpy", "1.0"))
    provide("other", requires=["numpy<2"])
    package_index.add("numpy", "2.0")
    dist.add(requires=["numpy>=2"])
    assert "other needs numpy<2, and gets 2.0" in install(dist).err
    assert env.installed()["numpy"] == "2.0"


def test_no_index_is_asked_when_nothing_is_missing(env, dist, install, provide, with_torch, no_index):
    provide("numpy", requires=["left-out-on-purpose"])
    dist.add(requires=["NumPy>=1", "torch==2.7.*", "sibling", "not a requirement!"])
    dist.add("sibling")
    install(dist, "demo")
    assert "sibling" in env.installed()


@pytest.mark.parametrize("requirement", ["nvidia-cublas>=13", "torch>=2.9"])
def test_a_requirement_never_replaces_torch(env, dist, install, with_torch, no_index, requirement):
    before = env.installed()
    dist.add(requires=[requirement])
    install(dist, status=3)
    assert f"demo needs {requirement}" in install(dist, "--force").err
    assert env.installed() == before | {"demo": "1.0"}


def test_a_manifest_does_not_replace_torchs_library_unasked(dist, install, with_torch):
    dist.add("nvidia_cublas", "13.0")
    assert "part of this environment's torch" in install(dist, status=3).err


def test_another_manifests_pin_is_held(dist, install, no_index):
    dist.add("first")
    install(dist)
    dist.clear().add(requires=["first>=2"])
    assert "first is held at 1.0" in install(dist, status=3).err


def test_a_url_requirement_is_never_followed(env, dist, install, package_index, no_index):
    dist.add(requires=[f"helper @ {package_index.url}/{package_index.add('helper').name}"])
    assert "direct URL requirement on helper" in install(dist).err
    assert (env.installed(), package_index.requests) == ({"demo": "1.0"}, [])


@pytest.mark.slow
def test_what_a_dependency_names_by_url_is_not_installed(env, dist, install, package_index):
    package_index.add("helper", requires=[f"deep @ {package_index.url}/{package_index.add('deep').name}"])
    dist.add(requires=["helper"])
    assert "direct URL requirement on deep" in install(dist, status=3).err
    assert env.installed() == {}
