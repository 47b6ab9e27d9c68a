"""torch's own BuildExtension, with a source that needs none of its C++ headers.

The package index has only torch's CPU build for Windows, so it is told that it has CUDA.
"""

import os

import torch
from setuptools import Extension, setup
from torch.utils import cpp_extension

torch.version.cuda = "13.0"
cpp_extension.CUDA_HOME = CUDA = os.environ["CUDA_HOME"]

extension = Extension(
    "with_torch", ["module.cpp", "kernel.cu"], library_dirs=[f"{CUDA}/lib/x64"], libraries=["cudart_static"]
)
commands = {"build_ext": cpp_extension.BuildExtension}
setup(name="with_torch", version="1.0.0", ext_modules=[extension], cmdclass=commands)
