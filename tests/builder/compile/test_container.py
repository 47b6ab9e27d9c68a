"""The cibuildwheel back end, under podman, in a stand-in image made of this machine's shell."""

import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pip
import pytest

from tests.support.recipes import WHEEL, make_recipe, write_files

pytestmark = [
    pytest.mark.toolchain,
    pytest.mark.skipif(not (shutil.which("podman") and shutil.which("runc")), reason="needs podman and runc"),
]

IMAGE = "localhost/stand-in"
PROGRAMS = ("bash", "sh", "cat", "env", "mkdir", "mv", "rm", "tar", "test", "true", "uname", "which")
ENGINE = """
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
"""


def lay_out_image(directory, python_home):
    programs = [shutil.which(name) for name in PROGRAMS]
    listing = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    libraries = {Path(path) for path in re.findall(r"\s(/\S+) \(", listing)}
    glibc = next(path.parent for path in libraries if path.name == "libc.so.6")
    parts = ("libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1", "libresolv.so.2")
    copies = {
        path: directory / path.relative_to("/") for path in libraries | {glibc / name for name in parts}
    }
    for source, copy in (
        copies | {Path(path): directory / "bin" / Path(path).name for path in programs}
    ).items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, copy)
    home = directory / "opt/python/cp312-cp312"
    shutil.copytree(python_home, home, symlinks=True, ignore=shutil.ignore_patterns("share", "*.a"))
    shutil.copytree(Path(pip.__file__).parent, home / "lib/python3.12/site-packages/pip", dirs_exist_ok=True)
    write_files(
        directory, {"opt/python/cp312-cp312/bin/pip": '#!/bin/sh\nexec python -m pip "$@"\n', "tmp/empty": ""}
    )
    (home / "bin/pip").chmod(0o755)
    (directory / "opt/python/cp39-cp39").symlink_to(home.name)


@pytest.fixture
def image(toolchain, tmp_path_factory, monkeypatch):
    directory = tmp_path_factory.mktemp("c")
    storage = f'[storage]\ndriver = "vfs"\ngraphroot = "{directory}/g"\nrunroot = "{directory}/r"\n'
    write_files(directory, {"containers.conf": ENGINE, "storage.conf": storage})
    monkeypatch.setenv("CONTAINERS_CONF", str(directory / "containers.conf"))
    monkeypatch.setenv("CONTAINERS_STORAGE_CONF", str(directory / "storage.conf"))
    monkeypatch.setenv("CIBW_CONTAINER_ENGINE", "podman; create_args: --network=none")
    monkeypatch.setenv("CIBW_MANYLINUX_X86_64_IMAGE", IMAGE)
    lay_out_image(directory / "root", toolchain.provided.python_home)
    archive = shutil.make_archive(directory / "root", "tar", directory / "root")
    for command in (
        ["import", "--change=ENV=PATH=/bin", archive, IMAGE],
        ["run", "--rm", "--pull=never", "--network=none", IMAGE, "true"],
    ):
        if (done := subprocess.run(["podman", *command], capture_output=True, text=True)).returncode:
            pytest.skip(f"podman cannot run a container here: {done.stderr}")


def test_the_same_library_as_a_native_build(image, build, tmp_path):
    def library():
        with zipfile.ZipFile(tmp_path / "dist" / WHEEL) as archive:
            return archive.read("small/_native.cpython-312-x86_64-linux-gnu.so")

    note = 'open("small/__init__.py", "w").write(repr(os.getcwd()))'
    recipe = make_recipe(tmp_path, {"prepare.py": note})
    result = build(recipe, "--backend", "cibuildwheel")
    assert result.out.endswith("2 compiled, 0 from the cache\n"), result.err
    assert zipfile.ZipFile(tmp_path / "dist" / WHEEL).read("small/__init__.py") == b"'/project'"
    from_container = library()
    assert "one.cu (cached)" in build(recipe, "--rebuild").err
    assert library() == from_container
