"""Measure the builder beside a plain `pip wheel`, and check that a sharded build gives the same bytes.

    .venv/bin/python benchmarks/bench_build.py gsplat --torch 2.11.0 --cuda 13.0 --python 3.12

It compiles the recipe three times over: about an hour of CPU time for gsplat. Toolchains come from the
usual cache and are fetched before any timing; the compile caches start empty.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from cuwheel.core.files import sha256_of
from cuwheel.projects.cache import build_cache
from cuwheel_builder.cli.build import show_progress
from cuwheel_builder.compile.directory import build_directory
from cuwheel_builder.compile.jobs import job_count
from cuwheel_builder.compile.settings import configure, recipe_variables
from cuwheel_builder.launcher.config import read_units
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.targets import Target, select_targets, this_platform
from cuwheel_builder.source.prepare import prepare_source
from cuwheel_builder.toolchain.install import ensure_toolchain

SHARDS = 3


class Cost(NamedTuple):
    cpu: float
    wall: float
    last_line: str
    peak_bytes: int
    """Of the largest process."""


def measure(title: str, command: list[str], env: dict[str, str]) -> Cost:
    started = time.monotonic()
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout
        said = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"{title} ended with {child.returncode}:\n{said}")
    last_line = said.strip().rpartition("\n")[2]
    cost = Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - started, last_line, usage.ru_maxrss << 10)
    print(f"{title}: {cost.cpu:.1f} CPU s, {cost.wall:.1f} s ({cost.last_line})", flush=True)
    return cost


def cuwheel_build(title: str, directory: Path, arguments: list[str]) -> Cost:
    (directory / "build").mkdir(parents=True, exist_ok=True)
    if not (directory / "build/toolchains").exists():
        (directory / "build/toolchains").symlink_to(build_cache("toolchains"))
    command = [sys.executable, "-m", "cuwheel", "build", *arguments, "--out", str(directory / "dist")]
    return measure(title, command, {**os.environ, "CUWHEEL_CACHE_DIR": str(directory)})


def pip_wheel(target: Target, out: Path | None = None) -> Cost:
    """The same compilers, headers and flags, called directly."""
    chain, jobs = ensure_toolchain(target, show_progress), job_count(target.recipe.build.memory_per_job)
    gcc, gxx = (chain.programs / f"{chain.triplet}-{name}" for name in ("gcc", "g++"))
    with build_directory(chain) as root:
        prepare_source(target.recipe, root.source)
        env = configure(root, jobs) | recipe_variables(root, jobs)
        env |= {"CC": str(gcc), "CXX": str(gxx), "PYTORCH_NVCC": str(chain.programs / "nvcc")}
        env |= {"LDSHARED": f"{gcc} -shared", "LDCXXSHARED": f"{gxx} -shared"}
        # Without ninja, torch calls CUDA_HOME's nvcc, which is the launcher.
        real = shlex.join([str(chain.programs / "nvcc"), f"-I{root.cuda_home / 'include'}"])
        (root.cuda_home / "bin/nvcc").write_text(f'#!/bin/sh\nexec {real} "$@"\n')
        pip = [sys.executable, "-m", "pip", "--python", str(chain.python), "wheel", "--no-build-isolation"]
        cost = measure("pip wheel", [*pip, "--no-deps", "-w", str(out or root.path), str(root.source)], env)
        if read_units(root.path):
            sys.exit("pip's build went through the launcher, so it is no baseline.")
        return cost


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("recipe")
    parser.add_argument("--python", required=True, help="the one that is built first")
    parser.add_argument("--torch")
    parser.add_argument("--cuda", required=True)
    parser.add_argument("--work", type=Path, help="keep the caches and wheels in this new directory")
    args = parser.parse_args()
    targets = select_targets(load_recipe(args.recipe), this_platform(), (), args.torch, args.cuda)
    first = next(target for target in targets if target.python == args.python)
    for target in targets:
        # The first import of torch compiles its bytecode, which belongs to setting the toolchain up.
        imports = "import setuptools" + (", torch.utils.cpp_extension" if target.torch else "")
        subprocess.run([ensure_toolchain(target, show_progress).python, "-c", imports], check=True)
    every = [args.recipe, "--cuda", args.cuda, *(["--torch", args.torch] if args.torch else [])]
    one = [*every, "--python", args.python]
    with tempfile.TemporaryDirectory() as scratch:
        work = args.work or Path(scratch)
        here, elsewhere = work / "first", work / "another directory"
        cold = cuwheel_build("one Python", here, one)
        others = cuwheel_build(f"the other {len(targets) - 1} Pythons", here, every)
        cuwheel_build("the same command again", here, every)
        for number in range(1, SHARDS + 1):
            cuwheel_build(f"shard {number}", elsewhere, [*one, "--shard", f"{number}/{SHARDS}"])
        cuwheel_build("link", elsewhere, one)
        hashes = {sha256_of(directory / "dist" / first.file) for directory in (here, elsewhere)}
    print(f"SHA-256, built whole and in shards: {' and '.join(hashes)}")
    print(f"{len(targets)} Pythons cost {(cold.cpu + others.cpu) / cold.cpu:.2f} times one", flush=True)
    print(f"one build costs {cold.cpu / pip_wheel(first).cpu:.2f} times pip wheel")
    return 0 if len(hashes) == 1 else 1


if __name__ == "__main__":
    sys.exit(main())
