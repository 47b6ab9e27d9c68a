"""The builds of torch that suit a machine, best first."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from cuwheel.fit.cards import card
from cuwheel.fit.context import RuleContext
from cuwheel.fit.verdict import Problem
from cuwheel.machine.model import ABSENT, Machine
from cuwheel.variants import releases
from cuwheel.variants.versions import version_tuple


class TorchBuild(NamedTuple):
    version: str
    cuda: str | None
    """None for a release whose builds the table does not list, and ABSENT for one without CUDA."""

    def __str__(self) -> str:
        if self.cuda == ABSENT:
            return f"{self.version}+cpu"
        return self.version + (f"+cu{self.cuda.replace('.', '')}" if self.cuda else "")


def suitable(machine: Machine) -> Iterator[TorchBuild]:
    """Those of the installed release, and then of the newer ones before the older."""
    for version in _versions(machine):
        yield from of_release(machine, version)


def of_release(machine: Machine, version: str, cuda_major: int | None = None) -> list[TorchBuild]:
    """The package index's own comes first, and then the newest that needs nothing newer than the driver."""
    release, driver = releases.torch_release(version), version_tuple(machine.driver_cuda or "99")
    if not release or (machine.python and machine.python.rstrip("t") not in release.pythons):
        return []
    allowed = [
        cuda
        for cuda in release.builds
        if cuda_major in (None, version_tuple(cuda)[0]) and not obstacle(machine, TorchBuild(version, cuda))
    ]

    def rank(cuda: str) -> tuple[object, ...]:
        is_default = cuda == release.default and machine.platform == "linux_x86_64"
        return is_default, version_tuple(cuda) <= driver, version_tuple(cuda)

    return [TorchBuild(version, cuda) for cuda in sorted(allowed, key=rank, reverse=True)]


def obstacle(machine: Machine, build: TorchBuild) -> Problem | None:
    """What keeps PyTorch's own build of that name from using this machine's GPUs."""
    if not build.cuda or build.cuda == ABSENT:
        return None
    for gpu in machine.gpus:
        if not releases.torch_build_may_serve(build.version, build.cuda, gpu):
            return Problem("gpu-arch", f"has no code for {card(gpu)}", "")
    if (major := version_tuple(build.cuda)[0]) > version_tuple(machine.driver_cuda or "99")[0]:
        return Problem(
            "driver", f"needs a driver for CUDA {major}.0, and this one is for {machine.driver_cuda}", ""
        )
    return None


def assuming(machine: Machine, build: TorchBuild) -> Machine:
    """The machine with this build, of which only the name is known."""
    has_abi = build.cuda and build.cuda != ABSENT and str(machine.platform).startswith("linux")
    abi = releases.has_cxx11abi(build.version, str(build.cuda)) if has_abi else None
    unknown = replace(machine, torch_code=None, torch_exports=None, cxx11abi=abi)
    return replace(unknown, torch=str(build), torch_cuda=build.cuda)


def for_wheel(context: RuleContext, cuda_major: int | None) -> Iterator[TorchBuild]:
    """Those that the wheel's label, requirements and string ABI allow too, other than the one installed."""
    machine, built_for = context.machine, context.built_for
    specifiers = [str(each).partition("+")[0] for one in context.torch_requirements for each in one.specifier]
    allowed = SpecifierSet(",".join(specifiers))
    if built_for and Version(built_for).is_prerelease:
        return
    if built_for:
        minor = ".".join(map(str, Version(built_for).release[:2]))
        allowed &= f">={minor}" if context.wheel.label.torch_or_later else f"=={minor}.*"
    pins = [each.version for each in allowed if each.operator == "==" and "*" not in each.version]
    versions = list(allowed.filter(_versions(machine, pins)))
    abis = {each.cxx11abi for each in context.torch_libraries if each.torch_abi == "full"} - {None}
    for version in versions:
        builds = of_release(machine, version, cuda_major)
        is_new = (each for each in builds if each != installed(machine))
        yield from (
            each for each in is_new if not abis or releases.has_cxx11abi(version, str(each.cuda)) in abis
        )
    if built_for and not releases.torch_release(built_for) and not machine.gpus:
        yield TorchBuild(next(iter(pins), Version(built_for).base_version), None)


def installed(machine: Machine) -> TorchBuild | None:
    torch = machine.installed_torch
    return TorchBuild(Version(torch).base_version, machine.torch_cuda) if torch else None


def _versions(machine: Machine, pins: Sequence[str] = ()) -> list[str]:
    """The installed one, then `pins`, then the latest of each release from the newest down."""
    own = [build.version] if (build := installed(machine)) else []
    latest = (releases.nearest_torch_release(each).latest for each in reversed(releases.TORCH_RELEASES))
    return list(dict.fromkeys([*own, *pins, *latest]))


def leaves_gpu_idle(machine: Machine) -> bool:
    """Whether torch is built for the CPU alone, beside an NVIDIA GPU."""
    is_for_cpu = machine.torch_cuda == ABSENT and not re.search("rocm|xpu", str(machine.torch))
    return bool(machine.gpus) and machine.has_torch and is_for_cpu


def matching(machine: Machine, asked: TorchBuild) -> list[TorchBuild] | None:
    """The builds that `2.9`, `2.9.1` or `2.9.1+cu126` stands for. None if one of them is installed."""
    release = releases.torch_release(asked.version)
    version = release.latest if release and asked.version.count(".") == 1 else asked.version
    builds = [TorchBuild(version, asked.cuda)] if asked.cuda or not release else of_release(machine, version)
    return None if installed(machine) in builds else builds
