"""The target that an environment and its GPUs ask for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.version import Version

from cuwheel.core.errors import InputError
from cuwheel.environment.interpreter import Interpreter, package_directories, read_interpreter
from cuwheel.fit import torch_builds, wording
from cuwheel.machine.described import described_driver
from cuwheel.machine.model import Machine
from cuwheel.machine.read import read_machine, with_driver
from cuwheel.machine.torch import read_torch
from cuwheel.variants import releases
from cuwheel.variants.arch import Arch
from cuwheel.variants.versions import version_tuple
from cuwheel_builder.recipe.archs import ArchList
from cuwheel_builder.recipe.model import Recipe
from cuwheel_builder.recipe.targets import DEFAULT_TOOLKIT, InstalledTorch, Target


@dataclass(frozen=True)
class Host:
    """An environment, with the GPUs that it will use."""

    interpreter: Interpreter
    machine: Machine

    @classmethod
    def read(cls, python: str | Path | None, machine_file: Path | None = None) -> "Host":
        interpreter = read_interpreter(python)
        machine = read_machine(interpreter, driver=machine_file is None)
        return cls(
            interpreter, with_driver(machine, described_driver(machine_file)()) if machine_file else machine
        )

    @property
    def torch(self) -> str | None:
        """The release that its torch is or leads up to, if that is built for CUDA."""
        if not (self.machine.has_torch and self.machine.torch_cuda_major):
            return None
        return "{}.{}.{}".format(*Version(str(self.machine.torch)).release, 0, 0)

    @property
    def toolkit(self) -> str:
        """torch's CUDA, or else the newest up to the default that the driver and the GPUs allow."""
        machine = self.machine
        if self.torch and (toolkit := releases.toolkit_for(str(machine.torch_cuda), machine.platform)):
            return toolkit
        newest = min(filter(None, (DEFAULT_TOOLKIT, machine.driver_cuda)), key=version_tuple)
        able = [
            cuda
            for cuda, each in releases.toolkits().items()
            if min(machine.gpus or each.archs) >= min(each.archs)
            and cuda in releases.toolkits_on(machine.platform)
        ]
        allowed = [cuda for cuda in able if version_tuple(cuda) <= version_tuple(newest)]
        return next(iter(allowed[-1:] or able), DEFAULT_TOOLKIT)

    def target(self, recipe: Recipe, cuda: str | None = None) -> Target:
        """Without a GPU, the recipe's architectures stay."""
        machine, cuda = self.machine, cuda or self.toolkit
        if machine.implementation or machine.musl:
            raise InputError(
                f"{machine.executable} is not CPython with glibc or on Windows.", "Give another environment."
            )
        if machine.gpus:
            recipe = replace(recipe, arch=archs_for(machine.gpus, cuda))
        recipe = replace(recipe, build=replace(recipe.build, abi3=None))  # It is for this Python alone.
        target = Target(recipe, str(machine.platform), str(machine.python), None, cuda)
        return (
            replace(target, torch=self.torch, installed_torch=self.torch_for(recipe.name, cuda))
            if recipe.needs_torch
            else target
        )

    def torch_for(self, what: str, cuda: str) -> InstalledTorch:
        """Return the torch to compile against, or say why `what` cannot be compiled with this toolkit."""
        machine, torch = self.machine, read_torch(self.interpreter)
        if torch is None or self.torch is None:
            has = f"its torch {torch.version} is not built for CUDA" if torch else "it has no torch"
            build = next(torch_builds.suitable(machine), None)
            raise InputError(
                f"{what} cannot be built for {machine.executable}: {has}.",
                "Install one first"
                + (f":\n  {wording.doctor_fix(machine, '--torch', str(build))}" if build else "."),
            )
        if not releases.toolkit_for(str(torch.cuda), machine.platform):
            raise InputError(
                f"torch {torch.version} is built for CUDA {torch.cuda}, for which there is no toolchain.",
                wording.torch_with_toolchain(machine, torch_builds.nearest_to_build_with(machine)),
            )
        if version_tuple(cuda)[0] != machine.torch_cuda_major:
            raise InputError(
                f"torch {torch.version} is built for CUDA {torch.cuda}, and the toolchain has {cuda}.",
                f"Toolchains: CUDA {', '.join(releases.toolkits())}. Choose one of torch's major.",
            )
        return InstalledTorch(
            torch.version, torch.directory.absolute(), package_directories(self.interpreter)
        )


def archs_for(gpus: Sequence[Arch], cuda: str) -> ArchList:
    """Choose a cubin for each GPU, and PTX for the newest.

    A GPU that is newer than nvcc gets nvcc's nearest, but not a Jetson's, whose cubin runs on no other GPU.
    """
    toolkit = releases.toolkits().get(cuda)
    known = [arch for arch in (toolkit.archs if toolkit else ()) if not arch.suffix]

    def nearest(gpu: Arch) -> Arch:
        older = (arch for arch in known if arch < gpu and not releases.is_embedded(arch))
        return gpu if gpu in known else max(older, default=gpu)

    cubins = sorted(set(map(nearest, gpus)))
    return ArchList(tuple(cubins), (cubins[-1],))
