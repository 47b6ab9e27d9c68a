"""The commands that mend a problem."""

from cuwheel.fit import tables
from cuwheel.fit.case import Case
from cuwheel.fit.coverage import route
from cuwheel.machine.model import Machine
from cuwheel.quoting import shell_command
from cuwheel.wheel.facts import Build, numbers


def other_wheel(case: Case, kind: str, *, for_these_gpus: bool = False) -> str:
    """`kind` finishes "Use a wheel built ...".

    The command mends all of the wheel's problems at once, since it may run for hours.
    """
    wheel, machine = case.wheel, case.machine
    with_torch = case.uses_torch and machine.has_torch
    unserved = case.own_code and not any(route(code, gpu) for code in case.own_code for gpu in machine.gpus)
    gpus = [gpu.dotted for gpu in sorted(set(machine.gpus))] if unserved or for_these_gpus else []
    flags = {
        "--python": machine.python,
        "--torch": str(machine.torch).partition("+")[0] if with_torch else None,
        "--cuda": machine.torch_cuda if with_torch and machine.torch_cuda_major else None,
        "--arch": f"{';'.join(gpus)}+PTX" if gpus else None,
    }
    words = ["cuwheel", "build", wheel.build.recipe if wheel.build else "RECIPE"]
    words += [word for flag, value in flags.items() if value for word in (flag, value)]
    return f"Use a wheel built {kind}.\nOr build one: {_command(words, machine)}"


def build_command(build: Build) -> str:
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
    words = ["uv", "pip", "install", *(["--python", machine.executable] if machine.executable else [])]
    words += ["--reinstall-package", "torch", f"torch=={release}.*" if release else "torch"]
    return _command([*words, "--torch-backend", "cu" + cuda.replace(".", "") if cuda else "auto"], machine)


def suitable_torch_build(machine: Machine, torch: str, cuda_major: int | None = None) -> str | None:
    """The newest CUDA build of this torch that the driver and the GPUs allow."""
    suitable = [
        cuda
        for cuda in tables.torch_builds(torch)
        if cuda_major in (None, numbers(cuda)[0])
        and all(tables.torch_build_may_serve(cuda, gpu) for gpu in machine.gpus)
        and (not machine.driver_cuda or numbers(cuda)[0] <= numbers(machine.driver_cuda)[0])
    ]
    return suitable[-1] if suitable else None


def update_driver(cuda: str) -> str:
    branch = tables.driver_branch(cuda)
    series = f"{branch} or newer" if branch else f"one for which nvidia-smi shows CUDA Version {cuda} or more"
    return f"Update the NVIDIA driver to {series}."


def _command(words: list[str], machine: Machine) -> str:
    return shell_command(*words, windows=str(machine.platform).startswith("win"))
