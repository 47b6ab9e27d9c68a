"""Real torchvision wheels beside real torch 2.11.0, on each kind of channel."""

import re
import subprocess
import sys
import zipfile
from unittest.mock import Mock

import pytest

from tests.support.channels import KINDS
from tests.support.environments import output_of

pytestmark = [pytest.mark.toolchain, pytest.mark.index]

VERSIONS = ("0.24.1", "0.26.0", "0.27.0", "0.29.1")
PIP = [sys.executable, "-m", "pip", "--quiet"]


@pytest.fixture(scope="module")
def python(toolchain, tmp_path_factory):
    """A new environment that borrows the torch of a build's."""
    from cuwheel_builder.recipe.format import load_recipe
    from cuwheel_builder.recipe.targets import Target
    from cuwheel_builder.toolchain.install import ensure_toolchain

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUWHEEL_CACHE_DIR", str(toolchain.lasting_cache))
        target = Target(load_recipe("torch_scatter"), "linux_x86_64", "3.12", "2.11.0", "13.0")
        base = ensure_toolchain(target, Mock()).python
    root = tmp_path_factory.mktemp("env")
    output_of(base, "-m", "venv", "--without-pip", root)
    site = output_of(base, "-c", "import importlib.util as u; print(u.find_spec('torch').origin)")
    (root / "lib/python3.12/site-packages/torch.pth").write_text(site.removesuffix("/torch/__init__.py"))
    subprocess.run([*PIP, "--python", root / "bin/python", "install", "numpy", "pillow"], check=True)
    return root / "bin/python"


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    """As published, and with every requirement stripped."""
    published, stripped = tmp_path_factory.mktemp("published"), tmp_path_factory.mktemp("stripped")
    download = [
        *PIP,
        "download",
        "--no-deps",
        "--only-binary=:all:",
        "--python-version=3.12",
        "-d",
        published,
    ]
    for version in VERSIONS:
        subprocess.run([*download, f"torchvision=={version}"], check=True)
    for wheel in published.iterdir():
        with zipfile.ZipFile(wheel) as old, zipfile.ZipFile(stripped / wheel.name, "w") as new:
            for member in old.infolist():
                data = old.read(member)
                is_metadata = member.filename.endswith("/METADATA")
                new.writestr(
                    member,
                    re.sub(rb"Requires-Dist:.*\n", b"", data) if is_metadata else data,
                    compresslevel=1,
                )
    return {"published": sorted(published.iterdir()), "stripped": sorted(stripped.iterdir())}


@pytest.mark.parametrize(("form", "downloaded"), [("published", VERSIONS[1:2]), ("stripped", VERSIONS[1:])])
def test_the_torchvision_for_this_torch(form, downloaded, python, wheels, publish, channels, cli):
    for kind in KINDS:
        channel = publish(kind, *wheels[form])
        channels(channel.entry())
        result = cli("install", "torchvision", "--python", python)
        assert "installed  torchvision 0.26.0 (from example" in result.out, result.out + result.err
        assert sorted(name.split("-")[1] for name in channel.downloaded()) == list(downloaded)
        code = (
            "import torch, torchvision as v; print(v.ops.nms(torch.ones(1, 4), torch.ones(1), 0.5).tolist())"
        )
        assert output_of(python, "-c", code) == "[0]"
        assert cli("uninstall", "torchvision", "--python", python).status == 0
        assert cli("cache", "clean").status == 0
