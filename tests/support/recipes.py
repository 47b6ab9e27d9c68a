"""A small real extension with its recipe, for tests to vary."""

import json

import yaml

WHEEL = "cu130/small-1.0+cu130-cp312-cp312-manylinux_2_28_x86_64.whl"

# `prepare.py`, if a test gives one, may change these names or do something else altogether.
_SETUP = """
import glob, os, subprocess
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

nvcc, flags, options = ["nvcc"], {}, {}
libraries = ["cudart_static", "dl", "pthread", "rt"]
if os.path.exists("prepare.py"):
    exec(open("prepare.py").read())

class Build(build_ext):
    def build_extension(self, extension):
        for source in glob.glob("*.cu"):
            words = [*nvcc, "-Xcompiler=-fPIC", *flags.get(source, []), "-c", source, "-o", source + ".o"]
            subprocess.run(words, check=True)
            extension.extra_objects.append(source + ".o")
        super().build_extension(extension)

native = Extension("small._native", ["module.cpp"], libraries=libraries, **options)
setup(name="small", version="1.0", packages=["small"], ext_modules=[native], cmdclass={"build_ext": Build},
      package_data={"small": ["*.so"]})
"""
REQUIRING = "[options]\ninstall_requires =\n    {}\n"
"""A setup.cfg, with a field for one requirement."""
MODULE = """
#include <Python.h>
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native"};
PyMODINIT_FUNC PyInit__native() { return PyModuleDef_Init(&definition); }
"""


def kernel(name):
    return f"__global__ void {name}(int *out) {{ *out = 1; }}\nvoid run_{name}() {{ {name}<<<1, 1>>>(0); }}\n"


def recipe_data(**changes):
    return {
        "format": 1,
        "name": "small",
        "version": "1.0",
        "license": {"expression": "MIT", "commercial": True},
        "source": {"path": "source"},
        "arch": "8.6+PTX",
        "targets": [{"platform": "linux_x86_64", "python": ["3.12"], "cuda": "13.0"}],
        "check": {"modules": ["small._native"]},
    } | changes


def write_files(directory, files):
    """A file whose text is None is left out."""
    for name, text in files.items():
        if text is not None:
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text(text)


def make_recipe(directory, files=None, **changes):
    usual = {
        "setup.py": _SETUP,
        "module.cpp": MODULE,
        "one.cu": kernel("one"),
        "small/__init__.py": "",
        "LICENSE": "Anyone may use this.\n",
    }
    write_files(directory / "source", usual | (files or {}))
    (directory / "small.yaml").write_text(yaml.safe_dump(json.loads(json.dumps(recipe_data(**changes)))))
    return directory / "small.yaml"
