"""Environments as other installers leave them, with a torch that is small but loads as the real one does."""

import json
import zipfile

from tests.support.compiled import library
from tests.support.wheels import make_wheel

NCCL = "nvidia/nccl/lib/libnccl.so.2"


def unpack(env, *wheels):
    """Install as pip does with --no-deps: a later wheel's file overwrites an earlier one's."""
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(env.site)


def cudart_wheel(directory, major):
    soname = f"libcudart.so.{major}"
    libraries = {f"nvidia/runtime{major}/lib/{soname}": library(soname, defines=("cudaMalloc",))}
    return make_wheel(directory, f"nvidia_cuda_runtime_cu{major}", libraries=libraries)


def nccl_wheel(directory, major):
    """Those of two majors have one file."""
    libraries = {NCCL: library("libnccl.so.2", defines=(f"ncclOf{major}",))}
    return make_wheel(directory, f"nvidia_nccl_cu{major}", libraries=libraries)


def torch_wheels(directory, version="2.11.0+cu130"):
    """torch, and then the wheels of NVIDIA's that it requires."""
    digits = version.partition("+cu")[2]
    cuda, major = (f"{digits[:2]}.{digits[2]}", digits[:2]) if digits else (None, None)
    needs = ("libc10.so", *(("libc10_cuda.so", f"libcudart.so.{major}", "libnccl.so.2") if cuda else ()))
    rpath = f"$ORIGIN:$ORIGIN/../../nvidia/nccl/lib:$ORIGIN/../../nvidia/runtime{major}/lib"
    libraries = {
        "torch/_C.abi3.so": library(module="_C", needs=("libtorch.so",), rpath="$ORIGIN/lib"),
        **{f"torch/lib/{name}": library(name) for name in needs if name.startswith("libc10")},
        "torch/lib/libtorch.so": library(
            "libtorch.so", needs=needs, calls=(f"ncclOf{major}",) * bool(cuda), rpath=rpath
        ),
    }
    files = {
        "torch/__init__.py": "from . import _C\n",
        "torch/version.py": f"__version__ = {version!r}\ncuda = {cuda!r}\n",
    }
    nvidia = [cudart_wheel(directory, major), nccl_wheel(directory, major)] if cuda else []
    requires = ["==".join(each.name.split("-")[:2]) for each in nvidia]
    return [
        make_wheel(directory, "torch", version, libraries=libraries, files=files, requires=requires),
        *nvidia,
    ]


def extension_wheel(
    directory, name="demo", version="1.0", *, needs=(), first="", files=(), libraries=(), **more
):
    """A package that runs `first` and imports its module. `more` is for the module, or `requires`."""
    requires = more.pop("requires", ())
    module = {f"{name}/_C.abi3.so": library(module="_C", needs=tuple(needs), **more), **dict(libraries)}
    sources = {f"{name}/__init__.py": f"{first}\nfrom . import _C\n", **dict(files)}
    return make_wheel(directory, name, version, libraries=module, files=sources, requires=requires)


def companion_wheel(directory, name, version, torch, major=13):
    needs = ("libc10.so", "libc10_cuda.so", f"libcudart.so.{major}") if major else ("libc10.so",)
    return extension_wheel(
        directory, name, version, needs=needs, first="import torch", requires=[f"torch{torch}"]
    )


def imports(env, *modules):
    try:
        env.run(f"import {', '.join(modules)}")
    except AssertionError:
        return False
    return True


def doctor(cli, env, *words):
    """The JSON report with its exit `status`, and each wheel's verdict and codes as one line in `said`."""
    done = cli("doctor", "--json", "--python", env.python, *words)
    assert done.out, done.err
    report = json.loads(done.out)
    said = {
        each["file"].partition("-")[0]: " ".join(
            [each["verdict"], *(one["code"] for one in each["problems"])]
        )
        for each in report["wheels"]
    }
    faults = [each["code"] + "?" * (not each["refuses"]) for each in report["machine_problems"]]
    return report | {"status": done.status, "said": said, "faults": faults, "err": done.err, "text": done.out}


def steps(report):
    return [f"{each['action']} {each['name']} {each['version']}" for each in report["plan"]["steps"]]
