"""Build recipes into wheels, with a pinned toolchain that is fetched on first use.

Without flags, every target that a recipe lists for this platform is built. Only a wheel that passes
the gate reaches the output directory. Finished units are cached, so a stopped build goes on where it was.
"""

import argparse
import re
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from cuwheel.cli.arguments import checked
from cuwheel.cli.output import echo, echo_err, warn
from cuwheel.documents.validators import CUDA, PYTHON
from cuwheel.errors import InputError
from cuwheel.manifest.load import load_manifest
from cuwheel.manifest.model import Manifest
from cuwheel.progress import Progress
from cuwheel.quoting import shell_command
from cuwheel_builder.build import BuildResult, build_targets
from cuwheel_builder.compile.options import BuildOptions
from cuwheel_builder.compile.shards import Shard
from cuwheel_builder.recipe.archs import ArchList
from cuwheel_builder.recipe.format import TORCH, load_recipe
from cuwheel_builder.recipe.manifests import missed_pins, targets_of
from cuwheel_builder.recipe.targets import Target, select_targets, this_platform

EXAMPLE = "cuwheel build gsplat --python 3.12 --torch 2.11.0 --cuda 13.0"

_SECONDS = {"s": 1, "m": 60, "h": 3600}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("recipes", nargs="*", metavar="RECIPE", help="a path or a shipped name")
    add("--manifest", metavar="M", help="build the targets that it lists, or those of the RECIPEs among them")
    add("--python", action="append", default=[], type=checked(PYTHON.parse), metavar="V", help="repeatable")
    add("--torch", type=checked(TORCH.parse), metavar="V", help="like 2.7.0")
    add("--cuda", type=checked(CUDA.parse), metavar="V", help="like 12.8")
    add(
        "--arch",
        type=checked(ArchList.parse),
        metavar="A",
        help="instead of the recipe's, like '7.5;8.6+PTX'",
    )
    add("--out", type=Path, default=Path("dist"), metavar="DIR", help="default: dist")
    add(
        "--shard",
        type=checked(Shard.parse),
        metavar="I/N",
        help="compile this share into the cache, and stop",
    )
    add("--jobs", type=checked(_jobs), metavar="N", help="default: what cores and free memory allow")
    add(
        "--time-limit",
        type=checked(_duration),
        metavar="T",
        help="stop compiling after this long, like 5h30m",
    )
    add(
        "--backend", choices=("native", "cibuildwheel"), default="native", help="what runs the source's build"
    )
    add("--rebuild", action="store_true", help="build a wheel even if its inputs have not changed")


def run(args: argparse.Namespace) -> int:
    deadline = time.monotonic() + args.time_limit if args.time_limit else None
    manifest = load_manifest(args.manifest) if args.manifest else None
    targets = _targets(args, manifest)
    options = BuildOptions(
        args.out, args.shard, args.jobs, deadline, args.backend == "cibuildwheel", args.rebuild
    )
    results = build_targets(targets, options, show_progress, lambda result: _show_result(result, options))
    if manifest and not args.shard:
        for file in missed_pins(manifest, targets, args.out):
            warn(f"{file} is not the wheel that {manifest.given} pins: a recipe, lock or cuwheel differs.")
        echo_err(f"To install what was built: cuwheel install {shell_command(args.out)}")
    outcomes = Counter(unit.outcome for result in results for unit in result.units)
    echo(f"{outcomes['compiled']} compiled, {outcomes['cached']} from the cache")
    if errors := [result.error for result in results if result.error]:
        raise type(errors[0])(f"{len(errors)} of {len(targets)} wheels failed.", "The causes are above.")
    return 0


def show_progress(progress: Progress) -> None:
    """A `compile` report with no total begins a target. One with a total is a finished unit."""
    if progress.step == "warning":
        warn(progress.text)
    elif progress.step == "note":
        echo_err(f"  {progress.text}")
    elif progress.total is None:
        echo_err(f"Building {progress.text}")
    else:
        echo_err(f"  [{progress.done:>{len(str(progress.total))}}/{progress.total}] {progress.text}")


def _show_result(result: BuildResult, options: BuildOptions) -> None:
    wheel = options.out / result.target.file
    if result.error:
        echo_err(f"error: {result.error}", "red")
    elif result.was_up_to_date:
        echo(f"{wheel} is up to date")
    elif not options.shard:
        echo(str(wheel), "green")


def _targets(args: argparse.Namespace, manifest: Manifest | None) -> list[Target]:
    flags = (this_platform(), args.python, args.torch, args.cuda)
    if manifest:
        targets = targets_of(manifest, *flags, only=args.recipes)
    else:
        targets = [target for given in args.recipes for target in select_targets(load_recipe(given), *flags)]
    if not targets:
        raise InputError(
            "Name the recipes to build, or a manifest that lists them.", f"For example: {EXAMPLE}"
        )
    return [
        replace(target, recipe=replace(target.recipe, arch=args.arch or target.recipe.arch))
        for target in targets
    ]


def _jobs(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ValueError(f"{text!r} is not a number of jobs")
    return int(text)


def _duration(text: str) -> float:
    part = r"(\d{1,6}(?:\.\d+)?)([smh])"
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(part, text))
    if not re.fullmatch(f"({part})+", text) or not seconds:
        raise ValueError(f"{text!r} is not a duration; write one like 90s, 45m or 5h30m")
    return seconds
