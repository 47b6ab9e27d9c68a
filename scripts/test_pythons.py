"""Run the provisioner's tests on the oldest and newest supported Python, without the build extra.

    .venv/bin/python scripts/test_pythons.py [VERSION...]

The Pythons are the locked ones that the builder uses. Tests marked `slow` are left out. Unless a
version is named, so are the directories that take longest, which keeps .ci/run within its time.
"""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bootstrap import ROOT, python_of, use_test_cache

from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.targets import Target, this_platform
from cuwheel_builder.toolchain import conda
from cuwheel_builder.toolchain.layout import python_in
from cuwheel_builder.toolchain.locks import layers, read_lock

TEST_TOOLS = ("hypothesis", "jsonschema", "pytest", "setuptools-scm", "trustme")
LONGEST = ("fit", "operations", "resolve", "sources", "sync", "wheel")


def make_environment(version: str, directory: Path) -> Path:
    target = Target(load_recipe("tridiag"), this_platform(), version, None, "13.0")
    layer = next(layer for layer in layers(target) if layer.role == "python")
    conda.install(
        read_lock(layer) or conda.solve(layer.asks, target.platform), directory / "home", target.platform
    )
    subprocess.run(
        [python_in(directory / "home", target), "-m", "venv", "--without-pip", directory / "env"], check=True
    )
    pip = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        python_of(directory / "env"),
        "install",
        "--quiet",
    ]
    subprocess.run([*pip, "--editable", ROOT, *TEST_TOOLS], check=True)
    return python_of(directory / "env")


def passes(version: str) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        command = [
            make_environment(version, Path(scratch)),
            "-m",
            "pytest",
            "--quiet",
            "-p",
            "no:cacheprovider",
        ]
        command += [
            "--basetemp",
            Path(scratch, "tests"),
            "-m",
            "not index and not toolchain and not slow",
            "tests/provisioner",
        ]
        command += [] if sys.argv[1:] else [f"--ignore=tests/provisioner/{name}" for name in LONGEST]
        done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    print(f"Python {version}\n{done.stdout}", flush=True)
    return done.returncode == 0


if __name__ == "__main__":
    use_test_cache()
    with ThreadPoolExecutor() as pool:
        sys.exit(not all(list(pool.map(passes, sys.argv[1:] or ("3.10", "3.14")))))
