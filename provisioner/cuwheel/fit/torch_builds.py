"""The builds of torch that suit a machine, best first."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from cuwheel.fit.cards import card
from cuwheel.fit.context import RuleContext
from cuwheel.fit.remedies import TorchBuild, UpdateDriver, text
from cuwheel.fit.verdict import Problem
from cuwheel.machine.model import ABSENT, Machine
from cuwheel.variants import releases
from cuwheel.variants.versions import version_tuple


def suitable(machine: Machine) -> Iterator[TorchBuild]:
    """Yield the builds that suit the machine: of the installed release first, then newest first."""
    return best_first(machine, known(machine))


def nearest_to_build_with(
    machine: Machine, accepts: Callable[[str, str], bool] = lambda *_: True
) -> TorchBuild | None:
    """The build nearest to the installed one that suits the machine, and for which there is a toolchain.

    `accepts` is asked about its version and that toolchain's CUDA.
    """
    toolkits = {build: releases.toolkit_for(str(build.cuda), machine.platform) for build in suitable(machine)}
    able = (build for build, toolkit in toolkits.items() if toolkit and accepts(build.version, toolkit))
    return min(
        able,
        key=lambda build: releases.distance(build.version, machine.installed_torch or "99"),
        default=None,
    )


def known(machine: Machine) -> tuple[TorchBuild, ...]:
    return _known(installed(machine), ())


@lru_cache(maxsize=4096)
def _known(own: TorchBuild | None, pins: tuple[str, ...]) -> tuple[TorchBuild, ...]:
    """Every build of the installed version, of `pins`, and of the latest of each release, newest first."""
    latest = (releases.nearest_torch_release(release).latest for release in reversed(releases.TORCH_RELEASES))
    versions = dict.fromkeys([*([own.version] if own else []), *pins, *latest])
    return tuple(TorchBuild(version, cuda) for version in versions for cuda in releases.torch_builds(version))


def best_first(machine: Machine, builds: Sequence[TorchBuild]) -> Iterator[TorchBuild]:
    """Yield the `builds` that suit the machine, keeping the order of their versions."""
    for version in dict.fromkeys(build.version for build in builds):
        yield from (
            build for build in [*of_release(machine, version), TorchBuild(version, None)] if build in builds
        )


def of_release(machine: Machine, version: str) -> list[TorchBuild]:
    """List a release's builds that suit the machine: the package index's, then the newest for the driver."""
    release, driver = releases.torch_release(version), version_tuple(machine.driver_cuda or "99")
    if not release or (machine.python and machine.python.rstrip("t") not in release.pythons):
        return []
    built = [cuda for cuda in releases.torch_builds(version, machine.platform) if cuda in release.builds]
    allowed = [cuda for cuda in built if not obstacle(machine, TorchBuild(version, cuda))]

    def rank(cuda: str) -> tuple[object, ...]:
        is_default = cuda == release.default and releases.default_has_cuda(version, machine.platform)
        return is_default, version_tuple(cuda) <= driver, version_tuple(cuda)

    return [TorchBuild(version, cuda) for cuda in sorted(allowed, key=rank, reverse=True)]


def obstacle(machine: Machine, build: TorchBuild) -> Problem | None:
    """What keeps PyTorch's own build of that name from using this machine's GPUs."""
    build = build._replace(cuda=releases.early_default(build.version)) if not build.cuda else build
    if not build.cuda or build.cuda == ABSENT:
        return None
    for gpu in machine.gpus:
        if not releases.torch_build_may_serve(build.version, build.cuda, gpu, machine.platform):
            return Problem("gpu-arch", text("torch-no-code", torch=build, card=card(gpu)))
    if (major := version_tuple(build.cuda)[0]) > version_tuple(machine.driver_cuda or "99")[0]:
        cause = text("torch-driver", torch=build, major=major, here=machine.driver_cuda)
        return Problem("driver", cause, (UpdateDriver(f"{major}.0"),))
    return None


def assuming(machine: Machine, build: TorchBuild) -> Machine:
    """The machine with this build, of which only the name is known."""
    has_abi = build.cuda and build.cuda != ABSENT and str(machine.platform).startswith("linux")
    abi = releases.has_cxx11abi(build.version, str(build.cuda)) if has_abi else None
    unknown = replace(machine, torch_code=None, torch_exports=None, cxx11abi=abi)
    return replace(unknown, torch=str(build), torch_cuda=build.cuda)


def for_wheel(context: RuleContext, cuda_major: int | None) -> Iterator[TorchBuild]:
    return best_first(context.machine, allowed_by_wheel(context, cuda_major))


def _lacks_symbols(context: RuleContext) -> bool:
    exports = context.machine.torch_exports
    if exports is None or context.machine.torch_cuda == ABSENT:
        return False
    return any(library.symbols_missing_from(exports) for library in context.libraries)


def allowed_by_wheel(context: RuleContext, cuda_major: int | None) -> list[TorchBuild]:
    """List the builds, other than the installed one, that the wheel's label, requirements and ABI allow."""
    machine, built_for = context.machine, context.built_for
    specifiers = [
        str(specifier).partition("+")[0]
        for requirement in context.torch_requirements
        for specifier in requirement.specifier
    ]
    full = [library for library in context.torch_libraries if library.torch_abi == "full"]
    own = installed(machine)
    if built_for and Version(built_for).is_prerelease:
        return []
    if built_for:
        minor = ".".join(map(str, Version(built_for).release[:2]))
        specifiers.append(f">={minor}" if context.wheel.label.torch_or_later else f"=={minor}.*")
    elif _lacks_symbols(context):
        return []  # Nothing says which torch has them.
    elif full and own and SpecifierSet(",".join(specifiers)).contains(own.version):
        specifiers.append(f"=={own.version}")  # Another release may lack its symbols.
    claimed = () if context.torch_libraries or machine.is_windows else [context.wheel.label.cxx11abi]
    abis = {*(library.cxx11abi for library in full), *claimed} - {None}
    pins = tuple(specifier[2:] for specifier in specifiers if re.fullmatch(r"==[^=*]+", specifier))
    builds = list(_allowed(",".join(specifiers), pins, cuda_major, frozenset(abis), own))
    if built_for and not releases.torch_release(built_for) and not machine.gpus:
        builds.append(TorchBuild(next(iter(pins), Version(built_for).base_version), None))
    return builds


@lru_cache(maxsize=4096)
def _allowed(
    specifiers: str,
    pins: tuple[str, ...],
    cuda_major: int | None,
    abis: frozenset[bool],
    own: TorchBuild | None,
) -> tuple[TorchBuild, ...]:
    allowed = SpecifierSet(specifiers)
    return tuple(
        build
        for build in _known(own, pins)
        if allowed.contains(build.version)
        and build != own
        and cuda_major in (None, version_tuple(str(build.cuda))[0])
        and (not abis or releases.has_cxx11abi(build.version, str(build.cuda)) in abis)
    )


def installed(machine: Machine) -> TorchBuild | None:
    torch = machine.installed_torch
    return TorchBuild(Version(torch).base_version, machine.torch_cuda) if torch else None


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
