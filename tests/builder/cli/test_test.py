"""`cuwheel test`, with a stand-in for the driver. The smoke tests here launch nothing."""

import json

import pytest

from tests.support.environments import make_env
from tests.support.machines import fake_driver
from tests.support.recipes import make_recipe
from tests.support.wheels import kernel_wheel


@pytest.fixture
def env(tmp_path, monkeypatch):
    fake_driver(monkeypatch, tmp_path, cuda="13.0")
    return make_env(tmp_path / "env")


@pytest.fixture
def dist(cli, tmp_path):
    (tmp_path / "dist").mkdir()
    kernel_wheel(tmp_path / "dist", "small")
    assert cli("pin", tmp_path / "dist", "--manifest", tmp_path / "dist/manifest.yaml").status == 0
    return tmp_path / "dist"


def test_a_dist_is_tested_beside_the_environment_which_stays_unchanged(cli, env, dist, tmp_path):
    (env.site / "neighbour.py").write_text("")
    before = env.snapshot()
    recipe = make_recipe(
        tmp_path, check={"smoke": "import small, sys; sys.dont_write_bytecode = True; import neighbour"}
    )
    result = cli("test", recipe, "--dist", dist, "--python", env.python, "--json")
    (package,) = json.loads(result.out)["packages"]
    assert (result.status, package["passed"], package["has_smoke_test"]) == (0, True, True), result.err
    assert package["sha256"] in (dist / "manifest.yaml").read_text()
    assert env.snapshot() == before


def test_an_installed_package(cli, env, dist, tmp_path):
    recipe = make_recipe(tmp_path, check={"smoke": "assert 1 == 2, 'a wrong result'"})
    assert "small is not installed" in cli("test", recipe, "--python", env.python).err
    assert cli("install", dist, "--python", env.python).status == 0
    result = cli("test", recipe, "--python", env.python)
    assert (result.status, "a wrong result" in result.err) == (3, True)
    assert "no kernel was launched" in cli("test", "small", "--python", env.python).out


def test_no_gpu_is_no_pass(cli, env, monkeypatch):
    monkeypatch.setenv("FAKE_GPUS", "0")
    result = cli("test", "gsplat", "--python", env.python)
    assert (result.status, "Nothing was tested" in result.err) == (3, True)
