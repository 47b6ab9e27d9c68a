"""cuwheel as a stranger installs it: as a tool, from a wheel made of the sdist or from a git URL."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from email import message_from_bytes
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from uv import find_uv_bin

from cuwheel.core.version import __version__
from cuwheel_builder.source.package_index import configured_index
from tests.support.actions import load_workflow
from tests.support.environments import Env, make_env, output_of
from tests.support.installed import companion_wheel, imports, torch_wheels, unpack
from tests.support.recipes import make_recipe

ROOT = Path(__file__).parents[2]
IN_THE_WHEEL = {
    "provisioner": "",
    "builder": "",
    "manifests": "cuwheel/shipped/manifests/",
    "recipes": "cuwheel/shipped/recipes/",
}
BUILDERS = {
    "auditwheel",
    "build",
    "delvewheel",
    "huggingface_hub",
    "psutil",
    "py_rattler",
    "pypi_simple",
    "uv",
}


@pytest.fixture
def repository(tmp_path):
    """The working tree as it is, committed elsewhere."""
    directory = tmp_path / "repository"
    for name in output_of(
        "git", "-C", ROOT, "ls-files", "--cached", "--others", "--exclude-standard"
    ).splitlines():
        if (ROOT / name).is_file():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, directory / name)
    for words in (["init"], ["add", "."], ["commit", "-m", "all"]):
        output_of("git", "-C", directory, "-c", "user.name=A", "-c", "user.email=a@example.invalid", *words)
    return directory


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the workflow runs on Linux")
def test_the_release_workflow_makes_an_sdist_and_a_wheel_that_twine_accepts(repository):
    steps = load_workflow("release.yml")["jobs"]["build"]["steps"]
    commands = [step["run"] for step in steps if "run" in step and "pip install" not in step["run"]]
    variables = os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "GITHUB_REF_NAME": f"v{__version__}",
        "GITHUB_SERVER_URL": "https://git.example",
        "GITHUB_REPOSITORY": "maker/cuwheel",
    }

    done = subprocess.run(
        " && ".join(commands), shell=True, cwd=repository, env=variables, capture_output=True, text=True
    )

    assert (done.returncode, done.stdout.count("PASSED")) == (0, 2), done.stdout + done.stderr
    tracked = set(output_of("git", "-C", repository, "ls-files").splitlines())
    with tarfile.open(repository / f"dist/cuwheel-{__version__}.tar.gz") as sdist:
        assert {name.partition("/")[2] for name in sdist.getnames()} == {*tracked, "PKG-INFO"}
    with zipfile.ZipFile(repository / f"dist/cuwheel-{__version__}-py3-none-any.whl") as wheel:
        metadata = message_from_bytes(wheel.read(f"cuwheel-{__version__}.dist-info/METADATA"))
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == {
            f"{IN_THE_WHEEL[top]}{rest}"
            for top, _, rest in (name.partition("/") for name in tracked)
            if top in IN_THE_WHEEL
        }
    page = MarkdownIt().enable("table").render(metadata.get_payload(decode=True).decode())
    links = re.findall('(?:href|src)="([^"]*)"', page)
    assert links
    assert [link for link in links if not link.startswith(("https://", "#"))] == []
    assert "Source, https://git.example/maker/cuwheel" in metadata.get_all("Project-URL")


@pytest.mark.index
@pytest.mark.toolchain
@pytest.mark.parametrize(("tool", "way"), [("uv tool", "package"), ("pipx", "git")])
def test_outside_the_checkout(tool, way, repository, toolchain, cache, tmp_path):
    env, wheels = make_env(tmp_path / "env"), tmp_path / "wheels"
    programs = [tmp_path / "bin", Path(sys.executable).parent, Path(find_uv_bin()).parent]
    variables = os.environ | {
        "PATH": os.pathsep.join([*map(str, programs), os.environ["PATH"]]),
        **dict.fromkeys(["UV_TOOL_DIR", "PIPX_HOME", "PIPX_MAN_DIR"], str(tmp_path / "tools")),
        **dict.fromkeys(["UV_TOOL_BIN_DIR", "PIPX_BIN_DIR"], str(tmp_path / "bin")),
        **({"UV_DEFAULT_INDEX": configured_index()} if configured_index() else {}),
        "UV_SYSTEM_CERTS": "1",
        "UV_PYTHON": sys.executable,
        "UV_PYTHON_DOWNLOADS": "never",
    }

    def run(command, status=0, **more):
        done = subprocess.run(
            command, shell=True, cwd=tmp_path, env=variables | more, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stderr

    def cuwheel(words, status=0):
        return run(f"cuwheel {words}", status, VIRTUAL_ENV=str(env.root))

    toolchain.share(cache)
    if way == "package":
        run(f"uv build --out-dir made {repository}")  # the sdist, then the wheel from it
    origin = next(tmp_path.glob("made/*.whl"), f"git+{repository.as_uri()}")
    run(f"{tool} install {origin}")
    assert not BUILDERS & {
        each.stem.split("-")[0] for each in tmp_path.glob("tools/**/cuwheel/**/*.dist-info")
    }
    cuwheel("test --help")

    unpack(env, *torch_wheels(wheels))
    companion_wheel(wheels, "vision", "2.0", "==2.11.0")
    here = "--no-index --find-links wheels"
    cuwheel(f"install vision {here}")
    assert imports(env, "vision")

    unpack(env, companion_wheel(wheels, "audio", "1.0", "==2.9.0"))
    companion_wheel(wheels, "audio", "2.0", "==2.11.0")
    cuwheel(f"doctor --fix --yes {here}")
    assert env.installed()["audio"] == "2.0"

    (tmp_path / "pipeline.yaml").write_text("requirements: [six]")
    cuwheel("sync pipeline.yaml --env synced")
    assert imports(Env(tmp_path / "synced"), "six")

    run(re.search("To add it: (.*)", cuwheel("build tridiag", status=2))[1])
    shutil.rmtree(repository)
    python = f"--python 3.{sys.version_info.minor} --cuda 13.0"
    if way == "package":
        cuwheel(f"build tridiag {python}")
        # By the shipped pin: these are the bytes that the maintainers got.
        cuwheel("install tridiag --source dist --no-deps")
        assert env.installed()["tridiag"] == "1.0.0+cu130"
    make_recipe(tmp_path)
    cuwheel(f"build ./source {python}")
    cuwheel("install dist small --no-index")
    assert imports(env, "small._native")

    (tmp_path / "gpu.yaml").write_text("{gpus: [8.6], driver_cuda: 13.0}")
    run("cd source && cuwheel sync . --machine ../gpu.yaml")
    assert imports(Env(tmp_path / "source/.venv"), "small._native")
    run("cd source && cuwheel run --machine ../gpu.yaml -- nvcc -c one.cu -o ../one.o")
    assert (tmp_path / "one.o").is_file()
