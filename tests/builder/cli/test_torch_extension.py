"""Extensions that torch's own BuildExtension builds, the tutorial's among them."""

import json
import zipfile
from unittest.mock import Mock

import pytest

from cuwheel.manifest.load import load_manifest
from cuwheel.wheel.metadata import BUILD_RECORD
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.targets import Target
from cuwheel_builder.toolchain.install import ensure_toolchain
from tests.support.manual import tutorial_files
from tests.support.recipes import write_files

FILES = {
    "setup.py": """
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
native = CUDAExtension("my_kernels._C", ["twice.cu", "module.cpp"])
setup(name="my-kernels", version="0.1.0", packages=["my_kernels"], install_requires=["torch"],
      ext_modules=[native], cmdclass={"build_ext": BuildExtension})
""",
    "twice.cu": """
#include <c10/cuda/CUDAStream.h>
__global__ void twice(float *values) { values[threadIdx.x] *= 2; }
void launch(float *values, int count) { twice<<<1, count, 0, c10::cuda::getCurrentCUDAStream()>>>(values); }
""",
    "module.cpp": """
#include <Python.h>
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_C"};
PyMODINIT_FUNC PyInit__C() { return PyModuleDef_Init(&definition); }
""",
    "my_kernels/__init__.py": "",
    "LICENSE": "Anyone may use this.\n",
}


@pytest.mark.toolchain
@pytest.mark.index
def test_the_tutorials_kernel_and_recipe(build, tmp_path):
    write_files(tmp_path, tutorial_files())
    result = build(tmp_path / "my_kernels.yaml", "--python", "3.12")
    assert result.status == 0, result.err
    (entry,) = load_manifest(tmp_path / "dist").wheels
    (library,) = entry.wheel.libraries
    assert entry.file.startswith("cu130-torch2.11/my_kernels-0.1.0+cu130torch2.11-cp312")
    assert entry.wheel.requirements == ("torch==2.11.*",)
    assert library.rpath == ("$ORIGIN/torch/lib", "$ORIGIN/nvidia/cu13/lib")
    assert (library.torch_abi, library.bundled) == ("full", False)
    assert "is up to date" in build(tmp_path / "my_kernels.yaml", "--python", "3.12").out


@pytest.mark.toolchain
@pytest.mark.index
def test_for_an_environment_whose_setup_py_asks_for_a_gpu_and_has_no_ninja(build, tmp_path):
    environment = ensure_toolchain(
        Target(load_recipe("gsplat"), "linux_x86_64", "3.12", "2.11.0", "13.0"), Mock()
    )
    asks = "import torch\nassert torch.cuda.is_available() and torch.cuda.get_device_capability() == (9, 0)\n"
    serial = FILES["setup.py"].replace(": BuildExtension}", ": BuildExtension.with_options(use_ninja=False)}")
    write_files(tmp_path / "source", FILES | {"setup.py": asks + serial})
    result = build(tmp_path / "source", "--for", environment.environment, "--arch", "9.0", "--jobs", "2")
    assert result.status == 0, result.err
    assert ("  linking\n" in result.err, "2 compiled, 0 from the cache" in result.out) == (True, True)
    (entry,) = load_manifest(tmp_path / "dist").wheels
    assert entry.file.startswith("cu130-torch2.11/my_kernels-0.1.0+cu130torch2.11-cp312")
    assert entry.wheel.libraries[0].rpath == ("$ORIGIN/../torch/lib", "$ORIGIN/../nvidia/cu13/lib")
    with zipfile.ZipFile(tmp_path / "dist" / entry.file) as wheel:
        record = json.loads(
            wheel.read(next(name for name in wheel.namelist() if name.endswith(BUILD_RECORD)))
        )
    assert record["inputs"]["installed_torch"]["version"] == "2.11.0+cu130"
    assert "torch" not in json.dumps(record["inputs"]["toolchain"])
