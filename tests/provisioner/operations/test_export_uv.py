"""`export --format uv`, with real uv."""

import json
import subprocess
import sys

import pytest
import tomli

from cuwheel.core.files import sha256_of
from tests.support.environments import Env
from tests.support.pipelines import linux_only
from tests.support.programs import printed_commands
from tests.support.syncing import PyTorchIndex, plain_torch
from tests.support.wheels import kernel_wheel

PROJECT = f"""\
# Ours.
[project]
name = "app"
version = "1"
requires-python = "==3.{sys.version_info.minor}.*"
dependencies = ["Demo>=1"]  # for a reason
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "app").mkdir()
    (path := tmp_path / "app/pyproject.toml").write_text(PROJECT)
    return path


@pytest.fixture
def uv(project, package_index, monkeypatch, tmp_path):
    program = pytest.importorskip("uv").find_uv_bin()
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"{package_index.url}/simple")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    monkeypatch.setenv("UV_PYTHON", sys.executable)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))

    def run(*words):
        done = subprocess.run([program, *words], cwd=project.parent, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


@linux_only
@pytest.mark.parametrize("is_served", [True, False])
def test_uv_keeps_our_wheel_and_its_torch_after_the_printed_export(
    cli, uv, project, package_index, publish, channels, server, dist, tmp_path, is_served
):
    pytorch, env = publish(PyTorchIndex), Env(project.with_name(".venv"))
    channels(pytorch.entry("pytorch", packages=["torch"]))
    pytorch.offer(plain_torch(tmp_path, "2.9.1+cu126"))
    plain_torch(package_index.directory, "2.11.0+cu130", named="2.11.0")
    package_index.add("demo")
    wheel = kernel_wheel(dist.directory, version="1.0+cu126torch2.9")
    (tmp_path / "p.yaml").write_text("{}")
    assert (
        cli(
            "pin", f"{server.url}/{wheel.name}" if is_served else wheel, "--manifest", tmp_path / "p.yaml"
        ).status
        == 0
    )
    ours = {"demo": "1.0+cu126torch2.9", "torch": "2.9.1+cu126"}

    def install():
        done = cli("sync", tmp_path / "p.yaml", "--env", env.root)
        assert (done.status, env.installed()) == (0, ours), done.err
        return cli("install", tmp_path / "p.yaml", "--python", env.root, "--reinstall").err

    uv("sync")
    install()
    assert uv("run", "python", "-c", "import demo; print(demo.__version__)") == "1.0"

    (command,) = printed_commands(install().replace("To keep it:", "\n"))
    assert cli(*command).status == 0
    text = project.read_text()
    assert (cli(*command).status, project.read_text()) == (0, text)
    uv("sync")
    assert env.installed() == ours
    assert uv("run", "python", "-c", "import demo; print(demo.__version__)") == ours["demo"]
    assert ("# Ours." in text, "# for a reason" in text) == (True, True)


@pytest.fixture
def export(cli, project, dist, tmp_path):
    def run(status=0, **machine):
        (tmp_path / "m.json").write_text(json.dumps({"python": "3.12", "platform": "linux"} | machine))
        done = cli("export", dist, "--format=uv", "--machine", tmp_path / "m.json", "--out", project)
        assert done.status == status, done.err
        return done.err if status else tomli.loads(project.read_text("utf-8"))

    return run


def test_one_export_after_another_serves_two_platforms(export, dist, project):
    dist.add(tag="cp312-cp312-win_amd64")
    dist.add(tag="cp312-abi3-linux_x86_64")
    project.write_bytes(b"\xef\xbb\xbf" + PROJECT.replace("\n", "\r\n").encode())
    export(torch="2.8.0+cu128")
    export(torch="2.11.0+cu130")
    uv = export(platform="windows")["tool"]["uv"]
    linux = "sys_platform == 'linux' and platform_machine == 'x86_64'"
    windows = "sys_platform == 'win32' and platform_machine == 'AMD64' and python_version == '3.12'"
    assert uv["sources"] == {
        "demo": [
            {"path": "../dist/demo-1.0-cp312-abi3-linux_x86_64.whl", "marker": linux},
            {"path": "../dist/demo-1.0-cp312-cp312-win_amd64.whl", "marker": windows},
        ]
    }
    assert uv["constraint-dependencies"] == [f"torch==2.11.0; {linux}"]
    assert project.read_bytes().count(b"\n") == project.read_bytes().count(b"\r\n")


@pytest.mark.parametrize(
    "text",
    ["[project", "project = 1", "[project]\ndependencies = 'a'", "[project]\ndynamic = ['dependencies']"],
)
def test_a_project_that_cannot_take_the_pins_is_left_alone(export, dist, project, text):
    dist.add()
    project.write_text(text)
    export(status=2)
    assert project.read_text() == text


def test_no_other_format_overwrites_a_project(cli, dist, project):
    dist.add()
    assert (cli("export", dist, "--out", project).status, project.read_text()) == (2, PROJECT)


WINDOWS_ONLY = "sys_platform == 'win32'"


@pytest.mark.parametrize("is_on_index", [True, False])
@pytest.mark.parametrize(
    ("theirs", "is_pinned"),
    [
        ('[tool.uv.sources]\ndemo = { index = "corp" }', False),
        (
            '[tool.uv.sources]\nDemo = { git = "https://host.example/demo.git", tag = "v1" }  # our fork',
            False,
        ),
        ('[tool.uv.sources.demo]\npath = "../demo"\neditable = true', False),
        ('[tool.uv]\nconstraint-dependencies = ["demo>=2"]', False),
        ('[tool.uv]\nconstraint-dependencies = [\n    "demo<2",  # it breaks us\n]', True),
        (f'[tool.uv.sources]\ndemo = [\n    {{ index = "win", marker = "{WINDOWS_ONLY}" }},  # why\n]', True),
    ],
)
def test_every_line_of_the_users_stays(theirs, is_pinned, is_on_index, cli, project, dist, tmp_path):
    wheel = dist.add()
    entry = {"file": wheel.name, "sha256": sha256_of(wheel)} | ({"index": True} if is_on_index else {})
    manifest = tmp_path / "p.yaml"
    manifest.write_text(json.dumps({"wheels": [entry], "sources": [] if is_on_index else ["dist"]}))
    (machine := tmp_path / "m.yaml").write_text("python: 3.12\nplatform: linux")
    project.write_text(before := f"{PROJECT}\n{theirs}\n")
    words = ["export", manifest, "--format=uv", "--machine", machine, "--out", project]
    said, after = cli(*words).err, project.read_text()
    assert set(before.splitlines()) <= set(after.splitlines())
    assert ("Added" in said, "demo 1.0 was not exported" in said) == (is_pinned, not is_pinned)
    assert ("demo==1.0" if is_on_index else wheel.name) in after if is_pinned else after == before
    assert ("Added" not in cli(*words).err, project.read_text()) == (True, after)


def test_it_replaces_its_own_lines_and_says_so(export, cli, dist, project, tmp_path):
    project.write_text(f'{PROJECT}[tool.uv.sources]\ndemo = {{ index = "win", marker = "{WINDOWS_ONLY}" }}\n')
    dist.add()
    export()
    dist.clear().add(version="2.0")
    said = cli("export", dist, "--format=uv", "--machine", tmp_path / "m.json", "--out", project).err
    assert [line.partition(" the source")[0] for line in said.splitlines()] == ["Removed", "Added"]
    theirs, ours = export()["tool"]["uv"]["sources"]["demo"]
    assert theirs == {"index": "win", "marker": WINDOWS_ONLY}
    assert (ours["path"], "'linux'" in ours["marker"]) == ("../dist/demo-2.0-py3-none-any.whl", True)
