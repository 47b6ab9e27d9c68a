"""Look-ups in releases.json, the one table of torch releases, CUDA releases, drivers and cards.

The judge, its advice, the picker page and the builder all read it, so they cannot disagree.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from packaging.version import Version

from cuwheel.variants.arch import Arch
from cuwheel.variants.versions import CUDA_OF_PTX_MAJOR, version_tuple

_TABLES: Any = json.loads(Path(__file__).with_name("releases.json").read_bytes())
_BLACKWELL = 10
_ARM = "linux_aarch64"

CARDS: dict[Arch, str] = {Arch.parse(arch): name for arch, name in _TABLES["cards"].items()}
CARDS_IN_SUMMARIES = tuple(map(Arch.parse, _TABLES["cards_in_summaries"]))
TORCH_RELEASES: tuple[str, ...] = tuple(_TABLES["torch"])
DRIVERS: tuple[str, ...] = tuple(sorted(_TABLES["driver_branches"], key=version_tuple))
NEWEST_DRIVER = DRIVERS[-1]
OLDEST_PYTHON_TO_BUILD = "3.9"
"""The builder's launcher runs on the target's Python."""
CUDA_FOR_ZSTD: str = _TABLES["cuda_for_zstd"]


@dataclass(frozen=True)
class Toolkit:
    """A CUDA release that the builder has a toolchain for."""

    archs: tuple[Arch, ...]
    """From `ptxas --help`."""
    newest_gcc: int
    """From the guards in crt/host_config.h."""
    msvc: range
    """_MSC_VER, from the same guards. It starts at 1920, as torch's headers need Visual Studio 2019."""
    not_for_windows: bool
    """It refuses the MSVC that Visual Studio installs today, so on Windows a later release stands in."""


@dataclass(frozen=True)
class TorchRelease:
    """A minor release of torch."""

    latest: str
    builds: tuple[str, ...]
    """The CUDA versions that PyTorch builds it for on Linux and Windows for x86-64, oldest first."""
    linux_only: tuple[str, ...]
    arm: tuple[str, ...] | None
    """Those for Linux on Arm, where they are not the same."""
    default: str
    """The build that the default package index has for Linux x86-64."""
    other_abi: tuple[str, ...]
    """The builds whose C++ string ABI is not the default build's."""
    pythons: tuple[str, ...]
    default_lacks_python: tuple[str, ...]
    """The Pythons for which only PyTorch's own index has it."""


@cache
def torch_release(torch: str) -> TorchRelease | None:
    """The table's row for a version of torch."""
    if (row := _TABLES["torch"].get(".".join(torch.split(".")[:2]))) is None:
        return None
    oldest, newest = row["python"]
    return TorchRelease(
        row["latest"],
        tuple(row["builds"]),
        tuple(row.get("linux_only", ())),
        tuple(row["arm"]) if "arm" in row else None,
        row["default"],
        tuple(row.get("other_abi", ())),
        tuple(f"3.{minor}" for minor in range(oldest, newest + 1)),
        tuple(row.get("default_lacks_python", ())),
    )


def nearest_torch_release(torch: str) -> TorchRelease:
    """The row for a version of torch, or the first or last row for a version outside the table."""
    is_older = version_tuple(torch) < version_tuple(TORCH_RELEASES[0])
    release = torch_release(torch) or torch_release(TORCH_RELEASES[0 if is_older else -1])
    assert release
    return release


def cxx_standard(torch: str) -> int | None:
    """The C++ standard with which this torch compiles extensions."""
    since = _TABLES["torch_cxx_standard_from"].items()
    return max(
        (int(standard) for first, standard in since if version_tuple(first) <= version_tuple(torch)),
        default=None,
    )


@cache
def toolkits() -> dict[str, Toolkit]:
    return {
        cuda: Toolkit(
            tuple(map(Arch.parse, row["archs"].split())),
            row["newest_gcc"],
            range(row["msvc"][0], row["msvc"][1] + 1),
            row.get("not_for_windows", False),
        )
        for cuda, row in _TABLES["toolkits"].items()
    }


def toolkits_on(platform: str | None) -> list[str]:
    is_windows = str(platform).startswith("win")
    return [cuda for cuda, toolkit in toolkits().items() if not (is_windows and toolkit.not_for_windows)]


def toolkit_for(cuda: str, platform: str | None) -> str | None:
    """The toolkit that builds for a torch of this CUDA. None if there is none of its major."""
    return _nearest(cuda, toolkits_on(platform))


def torch_build_for(torch: str, cuda: str, platform: str | None = None) -> str | None:
    """The CUDA build of this torch to compile against. None if PyTorch makes none of that major."""
    return _nearest(cuda, torch_builds(torch, platform) if torch_release(torch) else [cuda])


def _nearest(cuda: str, offered: Iterable[str]) -> str | None:
    """The newest that is not newer, or else the oldest. Releases of one major share an ABI."""
    wanted = version_tuple(cuda)
    same_major = sorted(
        (toolkit for toolkit in offered if version_tuple(toolkit)[0] == wanted[0]), key=version_tuple
    )
    not_newer = [toolkit for toolkit in same_major if version_tuple(toolkit) <= wanted]
    return next(iter(not_newer[-1:] or same_major), None)


def distance(one: str, other: str) -> int:
    """How far apart two minor releases of torch, CUDA or Python are. Any other major is further."""
    (major, minor), (other_major, other_minor) = (
        (*Version(text.removesuffix("t")).release, 0)[:2] for text in (one, other)
    )
    return abs(100 * (major - other_major) + minor - other_minor)


def is_embedded(arch: Arch) -> bool:
    return f"{arch.major}.{arch.minor}" in _TABLES["embedded"]


def runs_desktop_code(gpu: Arch, driver_cuda: str | None) -> bool:
    since = _TABLES["embedded_runs_desktop_code_from"].get(gpu.dotted)
    return not is_embedded(gpu) or bool(
        since and driver_cuda and version_tuple(driver_cuda) >= version_tuple(since)
    )


def cuda_for_ptx(isa: str) -> str:
    """The driver level that compiles this PTX version: 8.5 needs 12.5, and 9.2 needs 13.2."""
    major, minor = (*version_tuple(isa), 0)[:2]
    return str(_TABLES["cuda_of_irregular_ptx"].get(isa, f"{major + CUDA_OF_PTX_MAJOR}.{minor}"))


def driver_branch(cuda: str) -> int | None:
    """The first driver series that has this CUDA level."""
    branch: int | None = _TABLES["driver_branches"].get(cuda)
    return branch


def torch_builds(torch: str, platform: str | None = None) -> list[str]:
    """The CUDA versions that PyTorch builds a release for, oldest first. Empty if not known.

    Without a platform, they are those that both Linux and Windows have.
    """
    if (release := torch_release(torch)) is None:
        return []
    if platform == _ARM and release.arm is not None:
        return list(release.arm)
    more = release.linux_only if str(platform).startswith("linux") else ()
    return sorted((*release.builds, *more), key=version_tuple)


def default_has_cuda(torch: str, platform: str | None) -> bool:
    """Whether the default package index's torch for this platform is built with CUDA."""
    since = version_tuple(_TABLES["torch_arm_default_from"])
    return platform == "linux_x86_64" or (platform == _ARM and Version(torch).release >= since)


@cache
def days_as_newest(torch: str) -> tuple[str, str]:
    """The days on which this minor release of torch and the next came out, in ISO 8601.

    They compare with a time of upload. One that is not known comes before or after every other.
    """
    own, days = Version(torch).release[:2], _TABLES["torch_released"].items()
    first = max((day for release, day in days if version_tuple(release) <= own), default="0")
    return first, min((day for release, day in days if version_tuple(release) > own), default="9")


def earlier_cudas(cuda: str) -> list[str]:
    """The earlier releases of this CUDA's major for which some torch was built, newest first."""
    built = {build for torch in TORCH_RELEASES for build in torch_builds(torch, "linux")}
    wanted = version_tuple(cuda)
    earlier = (build for build in built if wanted[:1] <= version_tuple(build) < wanted)
    return sorted(earlier, key=version_tuple, reverse=True)


def torch_build_may_serve(torch: str, cuda: str, gpu: Arch, platform: str | None = None) -> bool:
    """Whether PyTorch's own build of this release for this CUDA may have code for the GPU.

    `torch_oldest_gpu` gives the oldest from each CUDA on, and a release's row may differ from it.
    """
    if platform == _ARM and gpu < Arch.parse(_TABLES["torch_arm_oldest_gpu"]):
        return False
    if gpu.major >= _BLACKWELL:
        return version_tuple(cuda) >= version_tuple(_TABLES["torch_cuda_for_blackwell"])
    if gpu.major > int(_latest_at(cuda, _TABLES["torch_newest_gpu_major"]) or gpu.major):
        return False
    row = _TABLES["torch"].get(".".join(torch.split(".")[:2]), {})
    floors = (_TABLES["torch_oldest_gpu"] | row.get("oldest_gpu", {})).items()
    return all(
        gpu >= Arch.parse(oldest) for since, oldest in floors if version_tuple(since) <= version_tuple(cuda)
    )


def early_default(torch: str) -> str | None:
    """The CUDA of the package index's build, for a torch from before the table."""
    is_early = version_tuple(torch) < version_tuple(TORCH_RELEASES[0])
    cuda: str | None = _latest_at(torch, _TABLES["torch_early_default"])
    return cuda if is_early else None


def _latest_at(version: str, table: dict[str, Any]) -> Any:
    """The value of the last row that is not later than `version`."""
    return next(
        (table[since] for since in reversed(table) if version_tuple(since) <= version_tuple(version)), None
    )


def has_cxx11abi(torch: str, cuda: str) -> bool:
    """Whether PyTorch's Linux build of this release for this CUDA uses the new C++ string ABI."""
    is_default_new = version_tuple(torch) >= version_tuple(_TABLES["torch_cxx11abi_from"])
    return is_default_new != (cuda in nearest_torch_release(torch).other_abi)


def takes_numpy_2(torch: str) -> bool:
    return version_tuple(".".join(torch.split(".")[:2])) >= (2, 3)
