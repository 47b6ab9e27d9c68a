"""ninja calls the compilers by their bare names, as under torch's BuildExtension on Windows."""

import os
import subprocess
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

CUDA = Path(os.environ["CUDA_HOME"])
MSVC_FLAGS = ["/MD", "/wd4819", "/wd4251", "/EHsc"]
RULES = """
rule compile
  command = cl /showIncludes {cl} -c $in /Fo$out /std:c++17
  deps = msvc
rule cuda_compile
  depfile = $out.d
  deps = gcc
  command = {nvcc} -MD -MF $out.d {nvcc_flags} -c $in -o $out -gencode=arch=compute_75,code=sm_75
"""


class BuildWithNinja(build_ext):
    def build_extension(self, extension):
        self.compiler.initialize()
        self.compiler.compile = self.compile
        super().build_extension(extension)

    def compile(self, sources, output_dir, include_dirs, **_):
        directory = Path(output_dir).absolute()
        directory.mkdir(parents=True, exist_ok=True)
        includes = [f"-I{each}" for each in [*include_dirs, *self.compiler.include_dirs]]
        host = [word for flag in MSVC_FLAGS for word in ("-Xcompiler", flag)]
        quiet = ["-Xcudafe", "--diag_suppress=field_without_dll_interface"]
        text = RULES.format(
            cl=subprocess.list2cmdline([*self.compiler.compile_options, *includes, *MSVC_FLAGS]),
            nvcc=os.environ["PYTORCH_NVCC"],
            nvcc_flags=subprocess.list2cmdline(["-std=c++17", *host, "--use-local-env", *quiet, *includes]),
        )
        objects = [str(directory / Path(each).with_suffix(".obj")) for each in sources]
        for source, made in zip(sources, objects, strict=True):
            rule = "cuda_compile" if source.endswith(".cu") else "compile"
            text += (
                f"build {made.replace(':', '$:')}: {rule} {str(Path(source).absolute()).replace(':', '$:')}\n"
            )
        (directory / "build.ninja").write_text(text)
        subprocess.run(["ninja", "-v"], cwd=directory, check=True)
        return objects


extension = Extension(
    "like_torch",
    ["module.cpp", "kernel.cu"],
    include_dirs=[str(CUDA / "include")],
    library_dirs=[str(CUDA / "lib/x64")],
    libraries=["cuda", "cudart_static"],
)
setup(name="like_torch", version="1.0.0", ext_modules=[extension], cmdclass={"build_ext": BuildWithNinja})
