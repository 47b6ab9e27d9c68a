"""Build recipes into wheels, with a pinned toolchain that is fetched on first use.

Without flags, every target that a recipe lists for this platform is built. Only a wheel that passes
the gate reaches the output folder. Finished units are cached, so a stopped build goes on where it was.
"""

import argparse
import re
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from cuwheel.cli.arguments import checked
from cuwheel.cli.display import size_text
from cuwheel.cli.output import say, tell, warn
from cuwheel.documents.spellings import CUDA, PYTHON
from cuwheel.errors import CuwheelError, InputError
from cuwheel.pins.manifest import Manifest, load_manifest
from cuwheel.quoting import shell_command
from cuwheel_builder.compile.shards import Shard
from cuwheel_builder.dist import is_up_to_date
from cuwheel_builder.launcher.plan import Unit
from cuwheel_builder.pipeline import missed_pins, wanted_by
from cuwheel_builder.recipe.archs import ArchList
from cuwheel_builder.recipe.format import TORCH, load_recipe
from cuwheel_builder.recipe.targets import Target, select_targets, this_platform
from cuwheel_builder.toolchain.policy import require_buildable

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
    for target in targets:
        require_buildable(target)
    failures: list[CuwheelError] = []
    outcomes: Counter[str] = Counter()
    for target in targets:
        try:
            outcomes.update(unit.outcome for unit in _build_one(target, args, deadline))
        except CuwheelError as failure:
            if len(targets) == 1 or (deadline and time.monotonic() >= deadline):
                raise
            tell(f"error: {failure}", "red")
            failures.append(failure)
    if manifest and not args.shard:
        for file in missed_pins(manifest, targets, args.out):
            warn(f"{file} is not the wheel that {manifest.given} pins: a recipe, lock or cuwheel differs.")
        tell(f"To install what was built: cuwheel install {shell_command(args.out)}")
    say(f"{outcomes['compiled']} compiled, {outcomes['cached']} from the cache")
    if failures:
        raise type(failures[0])(f"{len(failures)} of {len(targets)} wheels failed.", "The causes are above.")
    return 0


class Printer:
    def step(self, text: str) -> None:
        tell(f"  {text}")

    def warn(self, text: str) -> None:
        warn(text)

    def progress(self, done: int, total: int, latest: Unit) -> None:
        line = f"  [{done:>{len(str(total))}}/{total}] {latest.name}"
        if latest.outcome == "cached":
            line += " (cached)"
        elif latest.peak_bytes:  # not known on Windows
            line += f" ({latest.cpu_seconds:.0f} s, {size_text(latest.peak_bytes)})"
        tell(line)


def _build_one(target: Target, args: argparse.Namespace, deadline: float | None) -> list[Unit]:
    if not args.rebuild and is_up_to_date(target, args.out):
        say(f"{args.out / target.file} is up to date")
        return []
    # Imported late, so that a run with nothing to do does not load the toolchain's libraries.
    from cuwheel_builder.building import Options, build

    tell(f"Building {target}")
    if target.recipe.caution:
        warn(target.recipe.caution.strip())
    options = Options(args.out, args.shard, args.jobs, deadline, args.backend == "cibuildwheel")
    units = build(target, options, Printer())
    if not args.shard:
        say(f"{args.out / target.file}", "green")
    return units


def _targets(args: argparse.Namespace, manifest: Manifest | None) -> list[Target]:
    flags = (this_platform(), args.python, args.torch, args.cuda)
    if manifest:
        targets = wanted_by(manifest, *flags, only=args.recipes)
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
