"""The real pip and uv read what `export` writes, and hold files to its hashes."""

import subprocess
import sys

import pytest

from tests.support.environments import install_with
from tests.support.installed import unpack
from tests.support.pipelines import pure_wheel, write_manifest

FILES = {"requirements": "requirements.txt", "pylock": "pylock.toml"}


@pytest.mark.parametrize("tool", ["pip", "uv"])
@pytest.mark.parametrize("form", FILES)
@pytest.mark.slow
def test_it_installs_and_other_bytes_do_not(env, dist, cli, server, tmp_path, tool, form):
    out = tmp_path / FILES[form]
    command = [*install_with(tool, env), "--no-deps", "-r", out]
    dist.add("my_demo", "1.0+cu128", variant="cu128")
    dist.add("my_demo", "2.0", tag="cp38-cp38-win32")
    assert cli("export", server.url, "--format", form, "--out", out).status == 0
    pure_wheel(dist.directory / "cu128", "my_demo", "1.0+cu128", files={"my_demo/__init__.py": "changed"})
    assert subprocess.run(command, capture_output=True).returncode != 0
    pure_wheel(dist.directory / "cu128", "my_demo", "1.0+cu128")
    done = subprocess.run(command, capture_output=True, text=True)
    assert env.installed() == {"my_demo": "1.0+cu128"}, done.stderr


def test_a_local_wheel_is_named_by_its_url_and_a_password_is_left_out(dist, cli, server):
    wheel = dist.add()
    assert f"demo @ {wheel.resolve().as_uri()} " in cli("export", dist).out
    private = server.url.replace("://", "://me:secret@")
    assert f"demo @ {server.url}/{wheel.name} " in cli("export", dist, "--source", private).out


@pytest.mark.parametrize("tool", ["pip", "uv"])
@pytest.mark.parametrize("form", FILES)
@pytest.mark.slow
def test_a_variable_in_a_source_stays_text(env, cli, server, tmp_path, monkeypatch, tool, form):
    monkeypatch.setenv("SOME_SECRET", "hunter2")
    wheel = pure_wheel(tmp_path)
    server.files[f"${{SOME_SECRET}}/{wheel.name}"] = wheel
    source = f"{server.url}/${{SOME_SECRET}}?key=${{SOME_SECRET}}"
    manifest, out = write_manifest(tmp_path / "m.yaml", [wheel], [source]), tmp_path / FILES[form]
    assert cli("export", manifest, "--format", form, "--out", out).status == 0
    subprocess.run([*install_with(tool, env), "--no-deps", "-r", out], capture_output=True)
    assert "hunter2" not in repr([(each.path, each.query) for each in server.requests])
    assert env.installed() == {"demo": "1.0"}


@pytest.mark.parametrize("command", ["freeze", "export"])
def test_what_is_left_out_of_a_mixed_environment_is_named(command, cli, install, env, dist, public, wheels):
    dist.add("pinned")
    install(dist)
    public.offer("by_name")
    install("by-name")
    unpack(env, pure_wheel(wheels, "by_pip", "2.0"))
    done = cli(command, "--python", env.python)
    assert ("pinned" in done.out, "pinned==" in done.err, "by_pip==2.0" in done.err) == (True, False, True)
    assert ("by_name" in done.out) != ("by_name==1.0" in done.err)


def test_a_pylock_names_the_index_of_the_targets_own_pip_conf(env, cli, package_index, tmp_path, monkeypatch):
    package_index.add("secret")
    manifest = tmp_path / "app.yaml"
    assert cli("pin", "secret", "--manifest", manifest).status == 0
    for variable in ("PIP_INDEX_URL", "PIP_CONFIG_FILE"):
        monkeypatch.delenv(variable)
    for variable in ("HOME", "XDG_CONFIG_HOME", "XDG_CONFIG_DIRS"):
        monkeypatch.setenv(variable, str(tmp_path))
    settings = f"[global]\nindex-url = {package_index.url}/simple\nextra-index-url =\nfind-links =\n"
    (env.root / ("pip.ini" if sys.platform == "win32" else "pip.conf")).write_text(settings)
    done = cli("export", manifest, "--format", "pylock", "--python", env.root)
    assert f'url = "{package_index.url}/' in done.out, done.err
