"""Published wheels. The architectures are those that cuobjdump lists."""

import subprocess
import sys
import zipfile
from dataclasses import replace

import pytest

from cuwheel.fit.judge import fit
from cuwheel.machine.model import Machine
from cuwheel.machine.read import read_machine
from cuwheel.machine.torch import Exports
from cuwheel.variants.arch import Arch
from cuwheel.wheel import linked
from cuwheel.wheel.read import read_wheel
from tests.support.machines import make_venv, site_packages
from tests.support.pipelines import linux_only

pytestmark = pytest.mark.index

LINUX = "manylinux_2_28_x86_64"


@pytest.fixture(scope="module")
def download(tmp_path_factory):
    def wheel(requirement, platform=LINUX):
        directory = tmp_path_factory.mktemp("published")
        pip = [
            sys.executable,
            "-m",
            "pip",
            "download",
            "-q",
            "--no-deps",
            "--only-binary=:all:",
            "-d",
            directory,
        ]
        subprocess.run([*pip, "--python-version=3.12", f"--platform={platform}", requirement], check=True)
        return next(directory.iterdir())

    return wheel


def unpack_torch(wheel, directory):
    """Only what cuwheel reads of it."""
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if linked.is_torch(name.removeprefix("torch/lib/"))]
        archive.extractall(directory, ["torch/version.py", *names])
    wheel.unlink()


def codes(verdict):
    return [problem.code for problem in verdict.problems]


def test_each_library_has_its_own_architectures(download):
    libraries = read_wheel(download("torchao==0.18.0")).libraries
    found = {
        each.name[:8]: (*map(str, each.cubin), "|", *map(str, each.ptx), each.torch_abi) for each in libraries
    }
    assert found == {"_C_cutla": ("sm_90a", "|", "stable"), "_C_mxfp8": ("sm_100", "|", "sm_120", "stable")}


@linux_only
def test_torchvision_against_real_torch(download, tmp_path):
    python = make_venv(tmp_path / "env")
    unpack_torch(download("torch==2.11.0"), site_packages(python))
    machine = replace(
        read_machine(python, driver=False), python="3.12", gpus=(Arch(8, 9),), driver_cuda="13.0"
    )
    assert (machine.torch, machine.torch_cuda, machine.cxx11abi) == ("2.11.0+cu130", "13.0", True)
    assert [arch.digits for arch in machine.torch_code.cubin] == ["75", "80", "86", "90", "100", "120"]
    assert fit(read_wheel(download("torchvision==0.26.0")), machine).level == "native"

    older = read_wheel(download("torchvision==0.24.1"))
    assert codes(fit(older, machine)) == ["torch-version", "torch-symbol", "cuda-major"]
    silent = fit(replace(older, requirements=()), machine)
    assert codes(silent) == ["torch-symbol", "cuda-major"]
    assert "c10::cuda::c10_cuda_check_implementation" in silent.problems[0].message


def test_windows_torchvision_against_real_windows_torch(download, tmp_path):
    unpack_torch(download("torch==2.11.0", "win_amd64"), tmp_path)
    exports = Exports(sorted(tmp_path.glob("torch/lib/*.dll")))
    machine = Machine(python="3.12", platform="win_amd64", torch="2.11.0+cpu", torch_exports=exports)
    assert fit(read_wheel(download("torchvision==0.26.0", "win_amd64")), machine).fits
    older = replace(read_wheel(download("torchvision==0.22.0", "win_amd64")), requirements=())
    assert codes(fit(older, machine)) == ["torch-symbol"]
