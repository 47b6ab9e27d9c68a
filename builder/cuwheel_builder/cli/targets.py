"""The arguments that say which targets are meant, which `build` and `new` share."""

import argparse
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cuwheel.cli.arguments import checked
from cuwheel.cli.output import echo_err
from cuwheel.core.errors import InputError
from cuwheel.documents.validators import CUDA, PYTHON
from cuwheel.environment.target import default_python, named_python
from cuwheel.variants import releases
from cuwheel_builder.recipe.archs import ArchList
from cuwheel_builder.recipe.environment import Host, archs_for
from cuwheel_builder.recipe.model import Recipe, TargetGroup
from cuwheel_builder.recipe.sets import buildable_pythons, parse_torch
from cuwheel_builder.recipe.targets import Target, completed, select_targets, this_platform

NATIVE = "native"


def add_version_arguments(parser: argparse.ArgumentParser, *, several_torches: bool = False) -> None:
    add = parser.add_argument
    add(
        "--python",
        action="append",
        default=[],
        type=checked(PYTHON.parse),
        metavar="V",
        help="the Python to build for, like 3.12 (may be repeated)",
    )
    add(
        "--torch",
        action="append" if several_torches else "store",
        type=checked(parse_torch),
        metavar="V",
        help="the torch to build for, like 2.12 or 2.7.0" + " (may be repeated)" * several_torches,
    )
    add(
        "--cuda",
        type=checked(CUDA.parse),
        metavar="V",
        help="the CUDA toolkit, like 12.8 (default: that of the package index's torch)",
    )
    parser.set_defaults(environment=None, machine=None, arch=None)


def add_machine_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--for",
        dest="environment",
        metavar="ENV",
        help="take Python, torch, CUDA and GPUs from this environment",
    )
    add("--machine", metavar="FILE", type=Path, help="take the GPUs and the driver from FILE")
    add(
        "--arch",
        type=checked(lambda text: NATIVE if text.lower() == NATIVE else ArchList.parse(text)),
        metavar="A",
        help="instead of the recipe's, like '7.5;8.6+PTX', or native for this machine's GPUs",
    )


@dataclass(frozen=True)
class TargetArguments:
    args: argparse.Namespace

    def __post_init__(self) -> None:
        if self.args.environment is not None and (self.args.python or self.args.torch):
            raise InputError(
                "--for takes Python and torch from the environment.", "Leave out --python and --torch."
            )

    @cached_property
    def host(self) -> Host:
        try:
            return Host.read(named_python(self.args.environment) or _default_python(), self.args.machine)
        except InputError as error:
            error.fix = error.fix.replace("Give --python", "Give --for")
            raise

    def default_target(self, needs_torch: bool) -> TargetGroup:
        """A draft's target. What the flags leave open comes from the environment, or is the newest torch."""
        pythons, torch, cuda = self.args.python, self.args.torch, self.args.cuda
        if not needs_torch:
            torch, cuda = None, cuda or self.host.toolkit
        elif not (torch or cuda or pythons) and releases.torch_release(self.host.torch or ""):
            torch, cuda = self.host.torch, self.host.toolkit
        elif not torch:
            able = [each for each in releases.TORCH_RELEASES if _has_build(each, pythons, cuda)]
            torch = (able or releases.TORCH_RELEASES)[-1]
        if not pythons and self.host.machine.python in buildable_pythons(torch):
            pythons = [self.host.machine.python]
        return completed(this_platform(), pythons, torch, cuda)

    def targets(self, recipe: Recipe) -> list[Target]:
        args = self.args
        if args.environment is None:
            flags = ((), None, None) if recipe.is_draft else (args.python, args.torch, args.cuda)
            return list(map(self.with_arch, select_targets(recipe, this_platform(), *flags)))
        if not (self.host.machine.gpus or args.arch):
            echo_err(f"No GPU detected, so {recipe.name} is built for {recipe.arch}. --arch chooses others.")
        return [self.with_arch(self.host.target(recipe, args.cuda))]

    def with_arch(self, target: Target) -> Target:
        arch = self.args.arch
        if arch == NATIVE or (self.args.machine and not arch):
            if not self.host.machine.gpus:
                raise InputError(
                    "No GPU detected, so there is no native architecture.",
                    "Name one, like --arch 8.6+PTX, or give `cuwheel doctor --json`'s file to --machine.",
                )
            arch = archs_for(self.host.machine.gpus, target.cuda)
        return target.with_arch(arch) if arch else target


def _has_build(torch: str, pythons: list[str], cuda: str | None) -> bool:
    has_pythons = {each.removesuffix("t") for each in pythons} <= set(buildable_pythons(torch))
    return has_pythons and (not cuda or cuda in releases.torch_builds(torch, this_platform()))


def _default_python() -> str | Path | None:
    """The environment that `install` would use. A build needs none, so then cuwheel's own will do."""
    try:
        return default_python()
    except InputError:
        return None
