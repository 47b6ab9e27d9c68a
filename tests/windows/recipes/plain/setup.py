"""nvcc is called by its path, and setuptools calls cl and link, as in tridiag."""

import os
import subprocess
from pathlib import Path

from setuptools import Extension, setup

CUDA = Path(os.environ["CUDA_HOME"])
# So many that the command passes what ccache leaves on the command line.
DEFINES = [f"-DPADDING_{number}_{'X' * 60}" for number in range(120)]

subprocess.run(
    [CUDA / "bin/nvcc", "-Xcompiler=/MD,/EHsc", *DEFINES, "-c", "kernel.cu", "-o", "kernel.obj"], check=True
)
linking = {
    "extra_objects": ["kernel.obj"],
    "library_dirs": [str(CUDA / "lib/x64")],
    "libraries": ["cudart_static"],
}
setup(name="plain", version="1.0.0", ext_modules=[Extension("plain", ["module.cpp"], **linking)])
