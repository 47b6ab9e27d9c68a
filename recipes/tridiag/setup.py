"""An ordinary CUDA build. It names no architecture: cuwheel's launcher adds the recipe's."""

import os
import subprocess
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

WINDOWS = os.name == "nt"
CUDA = Path(os.environ["CUDA_HOME"])


class BuildWithNvcc(build_ext):
    def build_extension(self, extension: Extension) -> None:
        made = Path(self.build_temp, "sparse.obj" if WINDOWS else "sparse.o")
        made.parent.mkdir(parents=True, exist_ok=True)
        host = "-Xcompiler=/MD,/EHsc" if WINDOWS else "-Xcompiler=-fPIC"
        subprocess.run([CUDA / "bin/nvcc", "-O2", host, "-c", "csrc/sparse.cu", "-o", made], check=True)
        extension.extra_objects.append(str(made))
        super().build_extension(extension)


native = Extension(
    "tridiag._native",
    ["csrc/module.cpp"],
    library_dirs=[str(CUDA / ("lib/x64" if WINDOWS else "lib64"))],
    libraries=["cusparse", "cudart_static", *([] if WINDOWS else ["dl", "pthread", "rt"])],
)
setup(ext_modules=[native], cmdclass={"build_ext": BuildWithNvcc})
