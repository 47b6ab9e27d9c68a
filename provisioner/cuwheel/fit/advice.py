"""Find the remedies that would work for a wheel on a machine.

Two of them depend on all of the machine. They dispatch on its type, so that the picker tabulates them apart.
"""

from collections.abc import Iterable, Sequence
from functools import singledispatch
from pathlib import Path

from packaging.version import Version

from cuwheel.core.formatting import shell_command
from cuwheel.documents.shipped import shipped_recipe
from cuwheel.fit import torch_builds
from cuwheel.fit.context import RuleContext
from cuwheel.fit.coverage import route
from cuwheel.fit.remedies import (
    Build,
    ChangeTorch,
    Install,
    OtherWheel,
    Remedy,
    Text,
    TorchBuild,
    TorchReason,
    text,
)
from cuwheel.machine.model import Machine
from cuwheel.variants import releases
from cuwheel.wheel import linked
from cuwheel.wheel.facts import Fatbins, WheelFacts

Remedies = tuple[Remedy, ...]


def other_wheel(context: RuleContext, kind: Text, *, for_these_gpus: bool = False) -> Remedies:
    """Advise another wheel, and a build that ends all of this one's problems, since it may take hours."""
    return OtherWheel(kind), *build_instead(context.machine, context, for_these_gpus)


@singledispatch
def build_instead(machine: Machine, context: RuleContext, for_these_gpus: bool) -> Remedies:
    wheel, needs_arch = context.wheel, for_these_gpus or serves_no_gpu(context.own_code, machine)
    return build_for(
        recipes_of(wheel), machine, uses_torch=context.uses_torch, gpus=None if needs_arch else []
    )


def recipes_of(wheel: WheelFacts) -> list[str]:
    """The argument by which `cuwheel build` makes this release. Empty unless a shipped recipe has a source.

    Any other name may have no sdist on the package index, or be another project there.
    """
    if not (recipe := shipped_recipe(wheel.name)):
        return []
    is_other_release = recipe.is_from_index and recipe.version != Version(wheel.version.public)
    return [f"{wheel.name}=={wheel.version.public}" if is_other_release else wheel.name]


def serves_no_gpu(code: Sequence[Fatbins], machine: Machine) -> bool:
    return bool(code) and not any(route(fatbins, gpu) for fatbins in code for gpu in machine.gpus)


def build_for(
    recipes: Sequence[str], machine: Machine, *, uses_torch: bool = True, gpus: Sequence[str] | None = None
) -> tuple[Build, ...]:
    """Advise a build for this machine's Python, torch and GPUs, unless the builder has no such toolkit."""
    torch = machine.installed_torch if uses_torch else None
    torch_cuda = machine.torch_cuda if torch and machine.torch_cuda_major else None
    toolkit = torch_cuda and releases.toolkit_for(torch_cuda, machine.platform)
    if torch_cuda and not toolkit:
        return ()
    gpus = [gpu.dotted for gpu in sorted(set(machine.gpus))] if gpus is None else gpus
    release = torch and torch.partition("+")[0]
    return (Build(tuple(recipes), machine.python, release, toolkit, tuple(gpus), machine.is_windows),)


def get_torch(context: RuleContext, reason: TorchReason) -> Remedies:
    """Advise the torch that a wheel needs, or say that none suits the machine."""
    builds = torch_builds.allowed_by_wheel(context, context.cuda_major)
    return best_torch(context.machine, builds, reason, (text("no-torch-for-wheel"),))


def or_change_torch(context: RuleContext, cuda_major: int | None = None) -> Remedies:
    builds = torch_builds.allowed_by_wheel(context, cuda_major or context.cuda_major)
    return best_torch(context.machine, builds, "instead", ())


@singledispatch
def best_torch(
    machine: Machine, builds: Sequence[TorchBuild], reason: TorchReason, otherwise: Remedies
) -> Remedies:
    """Advise the best of `builds`, if one suits the machine."""
    build = next(torch_builds.best_first(machine, builds), None)
    return (ChangeTorch(build, reason, machine),) if build else otherwise


def install_unmet(context: RuleContext) -> Remedies:
    return (Install(text("install-unmet"), tuple(dict.fromkeys(map(str, context.unmet))), context.machine),)


def bring_libraries(context: RuleContext, names: Sequence[str]) -> Remedies:
    """Advise the packages that bring missing libraries. With no names, it is a symbol that is missing."""
    machine = context.machine
    if machine.loader and any(need.name not in machine.loader.packages.awaited for need in context.unmet):
        return install_unmet(context)
    major = context.cuda_major or machine.torch_cuda_major
    packages = {name: linked.requirement_for(name, major) for name in names}
    remedies: list[Remedy] = []
    if others := [name for name, package in packages.items() if not package]:
        remedies.append(text("system-dll" if machine.is_windows else "system-library", name=others[0]))
    if wanted := tuple(dict.fromkeys(filter(None, packages.values()))):
        remedies.append(
            Install(text("install-nvidias", libraries="some" if others else "it"), wanted, machine)
        )
        if machine.loader and not machine.is_windows and context.leaves_cuda_to_the_loader:
            site = machine.loader.packages.environment.scheme.platlib
            places = filter(None, (linked.directory_of(name, major) for name in names))
            how = _by_library_path(*dict.fromkeys(site / place for place in places))
            remedies.append(text("then-add-directory", how=how))
    if major and machine.torch_cuda_major not in (None, major):
        remedies.append(text("cuda-of-torch", major=machine.torch_cuda_major))
    return tuple(remedies) or (text("other-release"),)


def search_directories(machine: Machine, directories: Iterable[Path], opening: str) -> Text:
    """Advise to have the loader look in these. `opening` is the key of the sentence."""
    how = text("by-dll-directory") if machine.is_windows else _by_library_path(*dict.fromkeys(directories))
    return text(opening, how=how)


def _by_library_path(*directories: Path) -> Text:
    return text("by-library-path", directory=shell_command(":".join(map(str, directories)), windows=False))
