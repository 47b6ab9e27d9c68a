"""Write the command that builds the same source with another torch or CUDA."""

import argparse
from pathlib import Path

from cuwheel.core.errors import BuildError, CuwheelError, InputError
from cuwheel.core.formatting import shell_command
from cuwheel.fit import torch_builds, wording
from cuwheel.machine.model import Machine
from cuwheel.projects.flags import BuildFlags
from cuwheel_builder.cli.targets import TargetArguments
from cuwheel_builder.toolchain.stacks import OtherStackError, nearest_target

_NONE = "No torch and CUDA that cuwheel can build with would do"


def with_command(error: OtherStackError, args: argparse.Namespace) -> CuwheelError:
    is_for_environment = error.target.installed_torch
    way_on = (
        other_torch(error, TargetArguments(args).host.machine)
        if is_for_environment
        else _other_target(error, args)
    )
    kind = InputError if isinstance(error, InputError) else BuildError
    return kind(error.message, f"{way_on}\n{error.fix}".strip())


def other_torch(error: OtherStackError, machine: Machine, is_planned: bool = False) -> str:
    """A torch that `is_planned` is not installed yet, so the way to another is to ask for that."""
    build = torch_builds.nearest_to_build_with(machine, error.accepts)
    if build is None:
        return f"{_NONE} with this Python and GPU."
    if is_planned:
        return f"The nearest torch that would do is {build}. Require torch=={build}."
    command = wording.doctor_fix(machine, "--torch", str(build))
    return f"The nearest torch that would do is {build}. Install it, and then try again:\n  {command}"


def _other_target(error: OtherStackError, args: argparse.Namespace) -> str:
    target = nearest_target(error.target, error.accepts)
    if target is None:
        return f"{_NONE} for {error.target.recipe.arch}."
    values = {
        "--for": args.environment,
        "--python": None if args.environment else target.python,
        "--torch": target.torch,
        "--cuda": target.cuda,
        "--arch": args.arch,
        "--machine": args.machine,
        "--out": args.out if args.out != Path("dist") else None,
    }
    switches = {"--draft": args.draft, "--plan": args.plan}
    words = [
        *(args.recipes if len(args.recipes) == 1 or error.target.recipe.is_draft else [target.recipe.file]),
        *(word for flag, value in values.items() if value for word in (flag, str(value))),
        *(flag for flag, is_given in switches.items() if is_given),
        *BuildFlags(
            dict(args.build_env), args.debug_info, executor=args.executor, network=args.allow_network
        ).words,
    ]
    return f"The nearest versions that would do:\n  {shell_command('cuwheel', 'build', *words)}"
