"""What a Windows toolchain needs, as far as it can be tried anywhere."""

from types import SimpleNamespace

import pytest

from cuwheel.core.errors import UnchangeableError
from cuwheel.core.files import sha256_of
from cuwheel.core.progress import null_listener
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.targets import Target
from cuwheel_builder.toolchain import install, wheels
from cuwheel_builder.toolchain.policy import base_requirements
from tests.support.channels import SimpleIndex
from tests.support.pipelines import pure_wheel


def target(platform="win_amd64", torch="2.7.0"):
    return Target(load_recipe("torch_saxpy"), platform, "3.11", torch, "12.8")


def test_a_wheel_whose_index_lists_no_hash_is_hashed(tmp_path, monkeypatch):
    wheel = pure_wheel(tmp_path)
    with SimpleIndex() as index:
        index.hashes = False
        index.add(wheel)
        monkeypatch.setattr(
            wheels, "_index_flags", lambda _: ["--no-config", f"--default-index={index.source}"]
        )
        for name in ("UV_INDEX", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS"):
            monkeypatch.delenv(name, raising=False)
        assert wheels.solve(["demo"], target(torch=None), {}) == {wheel.name: sha256_of(wheel)}


def test_only_torch_on_windows_holds_setuptools_back():
    targets = target(), target(torch=None), target("linux_x86_64")
    assert ["setuptools<84" in base_requirements(each) for each in targets] == [True, False, False]


def test_a_disk_that_is_too_small_is_named_before_any_download(monkeypatch):
    files = {"compilers": {"nvcc": ""}, "python": {"python": ""}, "base": {}}
    monkeypatch.setattr(install, "activate", lambda cuda: None)
    monkeypatch.setattr(install, "toolchain_files", lambda *_: files)
    monkeypatch.setattr(install.shutil, "disk_usage", lambda _: SimpleNamespace(free=5 * 10**9))
    with pytest.raises(UnchangeableError, match=r"(?s)at least 6\.1 GB.* has 5\.0 GB.*CUWHEEL_CACHE_DIR"):
        install.ensure_toolchain(target(), null_listener)
