"""Write the command that builds the same source with another torch or CUDA."""

import argparse
from pathlib import Path

from cuwheel.core.errors import BuildError, CuwheelError, InputError
from cuwheel.core.formatting import shell_command
from cuwheel.fit import torch_builds, wording
from cuwheel.operations.options import BuildFlags
from cuwheel_builder.cli.targets import TargetArguments
from cuwheel_builder.toolchain.stacks import OtherStackError, nearest_target

_NONE = "No torch and CUDA that cuwheel can build with would do"


def with_command(error: OtherStackError, args: argparse.Namespace) -> CuwheelError:
    way_on = _other_torch(error, args) if error.target.installed_torch else _other_target(error, args)
    kind = InputError if isinstance(error, InputError) else BuildError
    return kind(error.message, f"{way_on}\n{error.fix}".strip())


def _other_torch(error: OtherStackError, args: argparse.Namespace) -> str:
    machine = TargetArguments(args).host.machine
    build = torch_builds.nearest_to_build_with(machine, error.accepts)
    if build is None:
        return f"{_NONE} with this Python and GPU."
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
    switches = {"--draft": args.draft, "--allow-network": args.allow_network, "--plan": args.plan}
    words = [
        *(args.recipes if len(args.recipes) == 1 or error.target.recipe.is_draft else [target.recipe.file]),
        *(word for flag, value in values.items() if value for word in (flag, str(value))),
        *(flag for flag, is_given in switches.items() if is_given),
        *BuildFlags(dict(args.build_env), args.debug_info).words,
    ]
    return f"The nearest versions that would do:\n  {shell_command('cuwheel', 'build', *words)}"
