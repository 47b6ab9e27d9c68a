"""Which environment a command is for."""

import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import cuwheel
from cuwheel.environment.own import advice_for_extra
from tests.support.environments import make_env
from tests.support.installed import companion_wheel
from tests.support.pipelines import pure_wheel


@pytest.fixture
def own(tmp_path):
    """An environment from which cuwheel runs."""

    def make(place="own"):
        env = make_env(tmp_path / place)
        paths = [Path(cuwheel.__file__).parents[1], sysconfig.get_path("purelib")]
        (env.site / "cuwheel.pth").write_text("\n".join(map(str, paths)))
        return env

    return make


@pytest.fixture
def run(tmp_path, loopback_only):
    (tmp_path / "project/src").mkdir(parents=True)

    def run(env, *words, **variables):
        settings = os.environ | {"PIP_NO_INDEX": "1"} | {name: str(each) for name, each in variables.items()}
        command = [env.python, "-m", "cuwheel", *words]
        streams = {"capture_output": True, "text": True, "stdin": subprocess.DEVNULL}
        return subprocess.run(command, env=settings, cwd=tmp_path / "project/src", **streams)

    return run


@pytest.mark.parametrize(
    ("place", "mark"),
    [
        ("tools/cuwheel", "tools/cuwheel/uv-receipt.toml"),
        ("venvs/cuwheel", "venvs/cuwheel/pipx_metadata.json"),
        ("uv/archive-v0/x", "uv/CACHEDIR.TAG"),
    ],
)
@pytest.mark.slow
def test_a_tool_never_installs_into_itself(place, mark, own, run, dist, tmp_path):
    tool = own(place)
    (tmp_path / mark).touch()
    dist.add()
    refusal = run(tool, "install", dist, VIRTUAL_ENV=tool.root)
    assert (refusal.returncode, "runs from a tool environment" in refusal.stderr) == (2, True)
    (tmp_path / "project/python_embeded").mkdir()
    assert "--python ../python_embeded" in run(tool, "doctor").stderr
    project = make_env(tmp_path / "project/.venv")
    assert run(tool, "install", dist).returncode == 0
    assert (tool.installed(), project.installed()) == ({}, {"demo": "1.0"})


@pytest.mark.slow
def test_the_order_of_precedence(own, run, tmp_path):
    tool = own()
    (tool.root / "uv-receipt.toml").touch()
    names = ["flag", "variable", "active", "conda", "project/.venv"]
    flag, variable, active, conda, project = (make_env(tmp_path / name).root for name in names)

    def target(*words, **variables):
        return Path(run(tool, "list", *words, **variables).stdout.rpartition(" for ")[2]).parents[1]

    assert target("--python", flag, CUWHEEL_PYTHON=variable) == flag
    assert target(CUWHEEL_PYTHON=variable, VIRTUAL_ENV=active) == variable
    assert target(VIRTUAL_ENV=active, CONDA_PREFIX=conda) == active
    assert target(CONDA_PREFIX=conda, CONDA_DEFAULT_ENV="work") == conda
    assert target(CONDA_PREFIX=conda, CONDA_DEFAULT_ENV="base") == project


@pytest.mark.slow
def test_beside_another_active_environment_nothing_changes_unasked(own, run, env, dist, tmp_path):
    plain, wheel = own(), pure_wheel(tmp_path, "loose")
    dist.add()
    for words in (["install", dist], ["install", wheel], ["uninstall", "demo"]):
        refused = run(plain, *words, VIRTUAL_ENV=env.root)
        assert (refused.returncode, str(env.root) in refused.stderr) == (2, True)
    assert (plain.installed(), env.installed()) == ({}, {})
    assert run(plain, "install", wheel, VIRTUAL_ENV=plain.root).stderr == ""


def test_at_a_terminal_it_asks(cli, terminal, env, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", str(env.root))
    terminal("y\n")
    error = cli("uninstall", "absent").err
    assert f"Change the environment of {sys.executable}? [y/N]" in error
    assert "absent is not installed" in error


def test_the_api_takes_the_variable_too(env, dist, monkeypatch):
    monkeypatch.setenv("CUWHEEL_PYTHON", str(env.root))
    dist.add()
    assert cuwheel.install_manifest(dist, dry_run=True).place == env.python


@pytest.mark.slow
def test_a_tool_pins_and_searches_with_no_environment(own, run, tmp_path):
    tool, wheels = own(), tmp_path / "wheels"
    (tool.root / "uv-receipt.toml").touch()
    wheel = companion_wheel(wheels, "vision", "2.0", "==2.11.0")
    found = run(tool, "search", "vision", "--find-links", wheels)
    assert (found.returncode, "may fit" in found.stdout, str(tool.root) in found.stdout) == (0, True, False)
    assert run(tool, "pin", "vision", "--find-links", wheels, "--manifest", "app.yaml").returncode == 0
    assert wheel.name in (tmp_path / "project/src/app.yaml").read_text()
    assert "cuwheel sync ." in run(tool, "download", "vision", "--out", "here").stderr


@pytest.mark.parametrize(
    ("tool", "origin", "advice"),
    [
        ("uvx", None, "uvx --from 'cuwheel[build]=={version}' cuwheel"),
        ("uv tool", None, "uv tool install --force 'cuwheel[build]=={version}'"),
        ("pipx", "https://host.example/c.whl", "pipx install --force 'cuwheel[build] @ {origin}'"),
        ("uv tool", "file:///gone/c.whl", "-m pip install 'cuwheel[build]=={version}'"),
    ],
)
def test_the_build_extra_comes_from_where_cuwheel_did(tool, origin, advice, tmp_path, monkeypatch):
    (record := tmp_path / "cuwheel-0.dist-info").mkdir()
    (record / "direct_url.json").write_text(json.dumps({"url": origin} if origin else {}))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("cuwheel.environment.own.managing_tool", lambda _: tool)
    expected = advice.format(version=cuwheel.__version__, origin=origin)
    assert advice_for_extra("build").replace('"', "'").endswith(expected)
