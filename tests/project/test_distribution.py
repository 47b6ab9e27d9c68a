"""cuwheel as a stranger installs it: from a wheel made of the sdist, or from a git URL."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from cuwheel_builder.source.package_index import configured_index
from tests.support.environments import make_env, output_of

pytestmark = [pytest.mark.index, pytest.mark.toolchain]

ROOT = Path(__file__).parents[2]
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


def uv(*words):
    index = [f"--default-index={configured_index()}"] if configured_index() else []
    return output_of(find_uv_bin(), "--system-certs", *words, *index)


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


@pytest.mark.parametrize("way", ["sdist", "git"])
def test_outside_the_checkout(way, repository, toolchain, cache, tmp_path):
    def cuwheel(*words):
        command = [tool.scripts / "cuwheel", *map(str, words)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    toolchain.share(cache)
    if way == "sdist":
        uv("build", "--out-dir", tmp_path / "made", repository)  # the sdist, then the wheel from it
        url = next(tmp_path.glob("made/*.whl")).as_uri()
    else:
        url = f"git+{repository.as_uri()}"
    tool = make_env(tmp_path / "tool")
    uv("pip", "install", "--python", tool.python, f"cuwheel @ {url}")
    assert not BUILDERS & set(tool.installed())
    refusal = cuwheel("build", "tridiag")
    assert (refusal.returncode, "its build extra" in refusal.stderr) == (2, True), refusal.stderr
    assert cuwheel("test", "--help").returncode == 0
    assert "cuwheel build --manifest trellis2" in cuwheel("install", "trellis2").stderr

    uv("pip", "install", "--python", tool.python, f"cuwheel[build] @ {url}")
    shutil.rmtree(repository)
    built = cuwheel("build", "tridiag", "--python", f"3.{sys.version_info.minor}", "--cuda", "13.0")
    assert built.returncode == 0, built.stderr
    env = make_env(tmp_path / "env")
    # By the shipped pin: these are the bytes that the maintainers got.
    installed = cuwheel("install", "tridiag", "--source", "dist", "--python", env.python, "--no-deps")
    assert installed.returncode == 0, installed.stderr
    assert env.installed() == {"tridiag": "1.0.0+cu130"}
