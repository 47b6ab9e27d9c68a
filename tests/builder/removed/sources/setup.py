"""An extension that uses each removed API. Its functions have C names, so that no unit needs pybind11."""

from pathlib import Path

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

units = sorted(path.name for path in Path().glob("*.c[pu]*"))
setup(
    name="old_apis",
    version="1.0",
    py_modules=["on_gpu"],
    ext_modules=[CUDAExtension("old_apis", units)],
    cmdclass={"build_ext": BuildExtension},
)
