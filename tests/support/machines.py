"""Real environments, with stand-ins for what a test cannot have: torch's gigabytes and an NVIDIA driver."""

import atexit
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import pytest

from cuwheel.machine.model import Machine
from cuwheel.variants.arch import Arch
from tests.support.binaries import NEW_ABI_SYMBOL, OLD_ABI_SYMBOL, elf, fatbin
from tests.support.environments import Env, make_env


def make_venv(directory):
    """Return its interpreter."""
    return make_env(directory).python


def site_packages(python):
    return Env(python.parent.parent).site


def add_torch(
    python, version="2.7.0+cu128", *, cxx11abi=True, exports=(), code=("7.5", "8.0", "9.0", "12.0")
):
    """Lay out, or replace, the files by which torch is known. Importing it fails."""
    site = site_packages(python)
    for old in [site / "torch", *site.glob("torch-*.dist-info")]:
        shutil.rmtree(old, ignore_errors=True)
    cuda = Machine(torch=version).torch_cuda if "+cu" in version else None
    info = f"torch-{version}.dist-info"
    files = {
        "torch/__init__.py": b"raise SystemExit('torch was imported')\n",
        "torch/version.py": f"__version__ = {version!r}\ncuda: 'str | None' = {cuda!r}\n".encode(),
        "torch/lib/libc10.so": elf(exports=[NEW_ABI_SYMBOL if cxx11abi else OLD_ABI_SYMBOL]),
        "torch/lib/libtorch_cpu.so": elf(exports=exports),
        **({"torch/lib/libtorch_cuda.so": elf(fatbin(code, ()))} if cuda else {}),
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n".encode(),
        f"{info}/WHEEL": b"Wheel-Version: 1.0\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in [*files, f"{info}/RECORD"]).encode()
    for name, data in files.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_bytes(data)
    return site / "torch"


def fake_driver(monkeypatch, directory, gpus=("8.9",), cuda="12.8", fault=""):
    """Make child processes find the driver of libcuda.c. Return the file in which it logs each load."""
    major, minor = map(int, cuda.split("."))
    log = directory / "loads.log"
    settings = {"LEVEL": major * 1000 + minor * 10, "GPUS": len(gpus), "FAULT": fault, "LOG": log}
    settings |= {f"GPU_{i}": Arch.parse(gpu).digits for i, gpu in enumerate(gpus)}
    for name, value in settings.items():
        monkeypatch.setenv(f"FAKE_{name}", str(value))
    monkeypatch.setenv("LD_LIBRARY_PATH", _compiled_driver(), prepend=":")
    return log


@cache
def _compiled_driver():
    if sys.platform != "linux" or not shutil.which("cc"):
        pytest.skip("the stand-in driver needs Linux and a C compiler")
    directory = tempfile.mkdtemp(prefix="libcuda-")
    atexit.register(shutil.rmtree, directory)
    source = Path(__file__).with_name("libcuda.c")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", f"{directory}/libcuda.so.1"], check=True)
    return directory
