"""The commands that fix a problem."""

from cuwheel.fit.context import RuleContext
from cuwheel.fit.coverage import route
from cuwheel.machine.model import Machine
from cuwheel.quoting import shell_command
from cuwheel.variants import releases
from cuwheel.variants.versions import version_tuple
from cuwheel.wheel.facts import BuildRecord


def other_wheel(context: RuleContext, kind: str, *, for_these_gpus: bool = False) -> str:
    """Advise another wheel, and the command that builds one. `kind` finishes "Use a wheel built ...".

    The command fixes all of the wheel's problems at once, since it may run for hours.
    """
    wheel, machine = context.wheel, context.machine
    with_torch = context.uses_torch and machine.has_torch
    unserved = context.own_code and not any(
        route(code, gpu) for code in context.own_code for gpu in machine.gpus
    )
    gpus = [gpu.dotted for gpu in sorted(set(machine.gpus))] if unserved or for_these_gpus else []
    command = _build(wheel.build.recipe if wheel.build else "RECIPE", machine, with_torch, gpus)
    return f"Use a wheel built {kind}." + (f"\nOr build one: {command}" if command else "")


def build_for(recipe: str, machine: Machine) -> str | None:
    """The command that builds a recipe for this machine's Python, torch and GPUs, if the builder can."""
    return _build(recipe, machine, machine.has_torch, [gpu.dotted for gpu in sorted(set(machine.gpus))])


def _build(recipe: str, machine: Machine, with_torch: bool, gpus: list[str]) -> str | None:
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
    return _command(["cuwheel", "build", recipe, *argv], machine)


def build_command(build: BuildRecord) -> str:
    """The command that builds this very target."""
    torch = ["--torch", build.torch] if build.torch else []
    return shell_command(
        "cuwheel", "build", build.recipe, "--python", build.python, *torch, "--cuda", build.cuda
    )


def install_torch(machine: Machine, torch: str | None, cuda_major: int | None = None) -> str:
    """A command for a CUDA build of this torch, or of any, that suits the driver and the GPUs.

    uv is named because it finds PyTorch's index for a CUDA version by itself.
    """
    cuda = suitable_torch_build(machine, torch, cuda_major) if torch else None
    release = ".".join(torch.split(".")[:2]) if torch else None
    argv = ["uv", "pip", "install", *(["--python", machine.executable] if machine.executable else [])]
    argv += ["--reinstall-package", "torch", f"torch=={release}.*" if release else "torch"]
    return _command([*argv, "--torch-backend", "cu" + cuda.replace(".", "") if cuda else "auto"], machine)


def suitable_torch_build(machine: Machine, torch: str, cuda_major: int | None = None) -> str | None:
    """The newest CUDA build of this torch that the driver and the GPUs allow."""
    suitable = [
        cuda
        for cuda in releases.torch_builds(torch)
        if cuda_major in (None, version_tuple(cuda)[0])
        and version_tuple(cuda) <= version_tuple(releases.NEWEST_UV_TORCH_BACKEND)
        and all(releases.torch_build_may_serve(cuda, gpu) for gpu in machine.gpus)
        and (not machine.driver_cuda or version_tuple(cuda)[0] <= version_tuple(machine.driver_cuda)[0])
    ]
    return suitable[-1] if suitable else None


def update_driver(cuda: str) -> str:
    branch = releases.driver_branch(cuda)
    series = f"{branch} or newer" if branch else f"one for which nvidia-smi shows CUDA Version {cuda} or more"
    return f"Update the NVIDIA driver to {series}."


def _command(argv: list[str], machine: Machine) -> str:
    return shell_command(*argv, windows=str(machine.platform).startswith("win"))
