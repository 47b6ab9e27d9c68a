"""The commands that fix a problem.

Two of them depend on all of the machine. They dispatch on its type, so that the picker tabulates them apart.
"""

from collections.abc import Sequence
from functools import singledispatch
from pathlib import Path

from cuwheel.core.formatting import shell_command
from cuwheel.fit import torch_builds
from cuwheel.fit.context import RuleContext
from cuwheel.fit.coverage import route
from cuwheel.machine.model import Machine
from cuwheel.variants import releases
from cuwheel.wheel import linked
from cuwheel.wheel.facts import BuildRecord, Fatbins, WheelFacts

USE_A_WHEEL = "Use a wheel built"
OR_BUILD_ONE = "Or build one:"
OR_CHANGE_TORCH = "Or change torch:"
UPDATE_DRIVER = "Update the NVIDIA driver to"
PLAN_REPAIRS = "The plan repairs this:"
OTHER_INTERPRETER = "If you meant another interpreter, name it with --python."


def other_wheel(context: RuleContext, kind: str, *, for_these_gpus: bool = False) -> str:
    """Advise another wheel, and the command that builds one. `kind` finishes "Use a wheel built ...".

    The command fixes all of the wheel's problems at once, since it may run for hours.
    """
    return f"{USE_A_WHEEL} {kind}." + or_build_one(context.machine, context, for_these_gpus)


@singledispatch
def or_build_one(machine: Machine, context: RuleContext, for_these_gpus: bool) -> str:
    needs_arch = for_these_gpus or serves_no_gpu(context.own_code, machine)
    gpus = [gpu.dotted for gpu in sorted(set(machine.gpus))] if needs_arch else []
    return build_line(recipe_of(context.wheel), machine, context.uses_torch, gpus)


def serves_no_gpu(code: Sequence[Fatbins], machine: Machine) -> bool:
    return bool(code) and not any(route(each, gpu) for each in code for gpu in machine.gpus)


def recipe_of(wheel: WheelFacts) -> str:
    return wheel.build.recipe if wheel.build else wheel.name


def build_line(recipe: str, machine: Machine, uses_torch: bool, gpus: list[str]) -> str:
    command = _build([recipe], machine, uses_torch and machine.has_torch, gpus)
    return f"\n{OR_BUILD_ONE} {command}" if command else ""


def build_for(recipes: Sequence[str], machine: Machine) -> str | None:
    """The command that builds recipes for this machine's Python, torch and GPUs, if the builder can."""
    return _build(recipes, machine, machine.has_torch, [gpu.dotted for gpu in sorted(set(machine.gpus))])


def _build(recipes: Sequence[str], machine: Machine, with_torch: bool, gpus: list[str]) -> str | None:
    torch_cuda = machine.torch_cuda if with_torch and machine.torch_cuda_major else None
    toolkit = torch_cuda and releases.toolkit_for(torch_cuda)
    if torch_cuda and not toolkit:
        return None
    flags = {
        "--python": machine.python,
        "--torch": str(machine.torch).partition("+")[0] if with_torch else None,
        "--cuda": toolkit,
        "--arch": f"{';'.join(gpus)}+PTX" if gpus else None,
    }
    argv = [word for flag, value in flags.items() if value for word in (flag, value)]
    return _command(["cuwheel", "build", *recipes, *argv], machine)


def build_command(build: BuildRecord) -> str:
    """The command that builds this very target."""
    torch = ["--torch", build.torch] if build.torch else []
    return shell_command(
        "cuwheel", "build", build.recipe, "--python", build.python, *torch, "--cuda", build.cuda
    )


def get_torch(context: RuleContext, opening: str) -> str:
    """Advise the torch that a wheel needs, or say that none suits the machine."""
    builds = torch_builds.allowed_by_wheel(context, context.cuda_major)
    otherwise = (
        "No build of torch that it takes is known to suit this Python, driver and GPU. Use another wheel."
    )
    return best_torch(context.machine, builds, f"{opening}:", otherwise)


def or_change_torch(context: RuleContext, cuda_major: int | None = None) -> str:
    if not context.may_change_torch:
        return ""
    builds = torch_builds.allowed_by_wheel(context, cuda_major or context.cuda_major)
    return best_torch(context.machine, builds, f"\n{OR_CHANGE_TORCH}", "")


@singledispatch
def best_torch(
    machine: Machine, builds: Sequence[torch_builds.TorchBuild], opening: str, otherwise: str
) -> str:
    """`opening` and the command for the best of `builds`, if one suits the machine."""
    build = next(torch_builds.best_first(machine, builds), None)
    return f"{opening} {install_torch(machine, build)}" if build else otherwise


def without_change_of_torch(fix: str) -> str:
    return "\n".join(line for line in fix.split("\n") if not line.startswith(OR_CHANGE_TORCH))


def torch_command(context: RuleContext) -> str | None:
    """The command for a torch beside which the wheel's label, requirements and CUDA all hold."""
    builds = torch_builds.for_wheel(context, context.cuda_major)
    return next((install_torch(context.machine, each) for each in builds), None)


def install_torch(machine: Machine, build: torch_builds.TorchBuild) -> str:
    return doctor_fix(machine, "--torch", str(build))


def doctor_fix(machine: Machine, *flags: str) -> str:
    return _command(["cuwheel", "doctor", "--fix", *flags, *_python_flag(machine)], machine)


def install(machine: Machine, *arguments: str) -> str:
    return _command(["cuwheel", "install", *arguments, *_python_flag(machine)], machine)


def install_unmet(context: RuleContext) -> str:
    return f"Install what it requires: {install(context.machine, *dict.fromkeys(map(str, context.unmet)))}"


def bring_libraries(context: RuleContext, names: Sequence[str]) -> str:
    """Advise the packages that bring missing libraries. With no names, it is a symbol that is missing."""
    machine = context.machine
    if context.unmet and machine.loader and machine.loader.packages.unmet == "stays":
        return install_unmet(context)
    major = context.cuda_major or machine.torch_cuda_major
    packages = {name: linked.requirement_for(name, major) for name in names}
    lines = []
    if others := [name for name, package in packages.items() if not package]:
        where = "Python's search path for DLLs" if _is_windows(machine) else "the loader's path"
        lines.append(f"Install the system's package that has {others[0]}, or put its directory on {where}.")
    if wanted := list(dict.fromkeys(filter(None, packages.values()))):
        lines.append(f"NVIDIA's wheels have {'some' if others else 'it'}: {install(machine, *wanted)}")
    if major and machine.torch_cuda_major not in (None, major):
        lines.append(f"Or use a wheel built with CUDA {machine.torch_cuda_major}, which torch brings.")
    return "\n".join(lines) or "Use another release of it, or tell its publisher."


def search_directory(machine: Machine, directory: Path, is_certain: bool) -> str:
    opening = "Add" if is_certain else "Unless the package loads it from there itself, add"
    if _is_windows(machine):
        return f"{opening} that directory with os.add_dll_directory() before the import."
    value = _command([str(directory)], machine) + "${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
    return f"{opening} that directory: export LD_LIBRARY_PATH={value}"


def update_driver(cuda: str) -> str:
    branch = releases.driver_branch(cuda)
    series = f"{branch} or newer" if branch else f"one for which nvidia-smi shows CUDA Version {cuda} or more"
    return f"{UPDATE_DRIVER} {series}."


def _command(argv: list[str], machine: Machine) -> str:
    return shell_command(*argv, windows=_is_windows(machine))


def _python_flag(machine: Machine) -> list[str]:
    return ["--python", machine.executable] if machine.executable else []


def _is_windows(machine: Machine) -> bool:
    return str(machine.platform).startswith("win")
