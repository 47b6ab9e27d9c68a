"""Measure what a second torch costs, beside plain nvcc, and check that the bytes are the same.

    .venv/bin/python -m benchmarks.bench_torches gsplat 2.11.0 2.12.1
    .venv/bin/python -m benchmarks.bench_torches flash_attn 2.11.0 2.12.1 --unit csrc/flash_attn/src/NAME.cu

Each mode starts with an empty compile cache, and builds for one torch and then the other:

    plain      nvcc calls its stages itself
    apart      as two commands do
    together   as one command with both torches does
"""

import argparse
import os
import resource
import sys
import tempfile
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from cuwheel.core.files import sha256_of
from cuwheel.core.progress import null_listener
from cuwheel.projects.cache import build_cache
from cuwheel_builder.build_wheel import build_wheel
from cuwheel_builder.cli.build import show_progress
from cuwheel_builder.compile import settings
from cuwheel_builder.compile.directory import build_directory
from cuwheel_builder.compile.jobs import job_count
from cuwheel_builder.compile.options import BuildOptions
from cuwheel_builder.compile.passes import BackendRunner
from cuwheel_builder.compile.supervise import Supervisor
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.targets import Target, this_platform
from cuwheel_builder.toolchain.install import ensure_toolchain

MODES = ("plain", "apart", "together")


def cpu() -> float:
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def whole(target: Target, work: Path, reuse_ptx: bool) -> tuple[float, list[str]]:
    before = cpu()
    build_wheel(target, BuildOptions(work / "dist", reuse_ptx=reuse_ptx), show_progress)
    return cpu() - before, [sha256_of(work / "dist" / target.file)]


def some(target: Target, work: Path, reuse_ptx: bool, names: list[str]) -> tuple[float, list[str]]:
    with build_directory(ensure_toolchain(target, null_listener)) as root:
        jobs, supervisor = job_count(target.recipe.build.memory_per_job), Supervisor(target, work / "log")
        runner = BackendRunner(root, supervisor, show_progress, jobs, reuse_ptx=reuse_ptx)
        runner.compile_share(names)
        units = sorted((each for each in runner.units() if each.name in names), key=lambda each: each.name)
        return sum(each.cpu_seconds for each in units), [sha256_of(each.object(root.path)) for each in units]


def without_stages():
    plan = settings._plan
    return patch.object(settings, "_plan", lambda *given: replace(plan(*given), staged_nvcc=None))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("recipe")
    parser.add_argument("torches", nargs=2, metavar="TORCH")
    parser.add_argument("--python", default="3.12")
    parser.add_argument("--cuda", default="13.0")
    parser.add_argument("--unit", action="append", help="compile only this source; repeatable")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES)
    args = parser.parse_args()
    recipe = load_recipe(args.recipe)
    targets = [Target(recipe, this_platform(), args.python, torch, args.cuda) for torch in args.torches]
    for target in targets:
        ensure_toolchain(target, show_progress)
    kept, hashes = [build_cache("toolchains"), build_cache("sources")], []
    for mode in args.modes:
        with tempfile.TemporaryDirectory() as scratch, without_stages() if mode == "plain" else nullcontext():
            (work := Path(scratch)).joinpath("build").mkdir()
            for directory in kept:
                (work / "build" / directory.name).symlink_to(directory)
            os.environ["CUWHEEL_CACHE_DIR"] = scratch
            given = work, mode == "together"
            (first, one), (second, other) = (
                some(each, *given, args.unit) if args.unit else whole(each, *given) for each in targets
            )
        hashes.append(one + other)
        print(
            f"{mode}: {first:.0f} and then {second:.0f} CPU s, {second / first:.2f}; {one + other}",
            flush=True,
        )
    is_same = all(each == hashes[0] for each in hashes)
    print("The bytes are the same in every mode." if is_same else "The bytes DIFFER.")
    return not is_same


if __name__ == "__main__":
    sys.exit(main())
