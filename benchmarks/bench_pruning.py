"""Build recipes with torch's pruned headers beside a plain `pip wheel`, and compare their machine code.

    .venv/bin/python -m benchmarks.bench_pruning DIRECTORY nerfacc torchsort ...

cuobjdump and nvdisasm must be on PATH. Toolchains come from the usual cache and are fetched first.
Each recipe has a compile cache of its own, which starts empty. The wheels stay in DIRECTORY.
"""

import argparse
import re
import statistics
import subprocess
import tempfile
import zipfile
from collections import Counter
from pathlib import Path

import yaml

from benchmarks.bench_build import cuwheel_build, pip_wheel
from cuwheel_builder.cli.build import show_progress
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.targets import select_targets, this_platform
from cuwheel_builder.toolchain.install import ensure_toolchain

PYTHON, TORCH = "3.12", "2.11.0"


def kernels_of(wheel: Path) -> Counter[str]:
    """The instructions of each kernel. Their names are left out, since those may hold a hash of a path."""
    kernels: Counter[str] = Counter()
    with zipfile.ZipFile(wheel) as archive, tempfile.TemporaryDirectory() as scratch:
        for name in (name for name in archive.namelist() if name.endswith(".so")):
            command = ["cuobjdump", "-sass", archive.extract(name, scratch)]
            listing = subprocess.run(command, capture_output=True, text=True).stdout
            bodies = listing.split("Function : ")[1:]
            kernels.update(" ".join(re.findall(r"/\* (0x[0-9a-f]{16}) \*/", body)) for body in bodies)
    return kernels


def with_pruning(name: str, directory: Path) -> str:
    """The recipe, or a copy with the key if a manifest's pin keeps the key out of it."""
    recipe = load_recipe(name)
    if recipe.build.prune_headers:
        return name
    data = yaml.load(recipe.file.read_bytes(), yaml.BaseLoader)
    data["build"]["prune_headers"] = True
    (copy := directory / recipe.file.name).write_text(yaml.safe_dump(data))
    return str(copy)


def compare(name: str, directory: Path) -> float:
    directory.mkdir(parents=True)
    given = with_pruning(name, directory)
    (target,) = select_targets(load_recipe(given), this_platform(), [PYTHON], TORCH)
    # The first import of torch compiles its bytecode, which belongs to setting the toolchain up.
    python = ensure_toolchain(target, show_progress).python
    subprocess.run([python, "-c", "import setuptools, torch.utils.cpp_extension"], check=True)
    ours = cuwheel_build(name, directory, [given, "--python", PYTHON, "--torch", TORCH])
    pips = pip_wheel(target, directory / "pip")
    pruned, plain = (
        kernels_of(directory / "dist" / target.file),
        kernels_of(next(directory.glob("pip/*.whl"))),
    )
    print(
        f"{name}: {ours.cpu / pips.cpu:.2f} of pip's CPU time, {ours.wall / pips.wall:.2f} of its wall. "
        f"Peak {ours.peak_bytes / 1e9:.2f} GB against {pips.peak_bytes / 1e9:.2f}. "
        f"{(pruned & plain).total()} of {pruned.total()} kernels are among pip's {plain.total()}.",
        flush=True,
    )
    return ours.cpu / pips.cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("recipes", nargs="+")
    args = parser.parse_args()
    ratios = [compare(name, args.directory.absolute() / name) for name in args.recipes]
    print(f"Geometric mean: {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
