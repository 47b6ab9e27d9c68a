"""Small real libraries and extension modules, which the real loader loads."""

import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import pytest

# The few parts of Python's stable ABI that an empty module needs, so that no headers are.
_MODULE = """
extern void *PyModule_Create2(void *, int);
static struct { long count; void *unused[4]; const char *name, *doc; long size; void *more[5]; } definition =
    {1, {0}, "%s", 0, -1};
void *PyInit_%s(void) { return PyModule_Create2(&definition, 3); }
"""


@cache
def library(soname=None, *, module=None, needs=(), calls=(), defines=(), rpath=None, runpath=None, flags=()):
    """A library that NEEDs the sonames `needs`. With `module`, Python can import it by that name."""
    if sys.platform != "linux" or not shutil.which("cc"):
        pytest.skip("real libraries need Linux and a C compiler")
    source = "".join(f"void {name}(void) {{}}\n" for name in defines)
    source += "".join(f"extern void {name}(void); void (*to_{name})(void) = {name};\n" for name in calls)
    source += _MODULE % (module, module) if module else ""
    options = [f"-soname,{soname}"] * bool(soname) + ["--no-as-needed", *flags]
    options += [f"--disable-new-dtags,-rpath,{rpath}"] * bool(rpath)
    options += [f"--enable-new-dtags,-rpath,{runpath}"] * bool(runpath)
    with tempfile.TemporaryDirectory() as directory:
        for name in needs:
            Path(directory, name).write_bytes(library(name))
        argv = [
            "cc",
            "-shared",
            "-fPIC",
            "-o",
            "out",
            *(f"-Wl,{each}" for each in options),
            *needs,
            "-xc",
            "-",
        ]
        subprocess.run(argv, input=source.encode(), cwd=directory, check=True)
        return Path(directory, "out").read_bytes()
