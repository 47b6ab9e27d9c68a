"""What each target's toolchain consists of, and what it can do. The data is in policy.yaml."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from cuwheel.core.errors import InputError
from cuwheel.variants.releases import (
    OLDEST_PYTHON_TO_BUILD,
    TORCH_RELEASES,
    default_has_cuda,
    nearest_torch_release,
    takes_numpy_2,
    toolkits,
    toolkits_on,
    torch_build_for,
    torch_builds,
    torch_release,
)
from cuwheel_builder.recipe.targets import Target
from cuwheel_builder.toolchain.stacks import NoToolchainError

_DATA = yaml.load(Path(__file__).with_suffix(".yaml").read_bytes(), yaml.BaseLoader)


@dataclass(frozen=True)
class NvidiaLibrary:
    """See `libraries` in policy.yaml."""

    wheel: str
    link: str | None
    headers: tuple[str, ...]
    apart: bool


LIBRARIES: Mapping[str, NvidiaLibrary] = {
    name: NvidiaLibrary(row["wheel"], row.get("link"), tuple(row["headers"]), "apart" in row)
    for name, row in _DATA["libraries"].items()
}
MSVC_RUNTIME: tuple[str, ...] = tuple(_DATA["msvc_runtime"])
FROM_THE_SYSTEM: tuple[str, ...] = (*_DATA["driver"], *MSVC_RUNTIME)


def require_buildable(target: Target) -> None:
    """Refuse what no toolchain can make, before anything is downloaded."""
    if target.cuda not in (offered := toolkits_on(target.platform)):
        raise NoToolchainError(
            f"There is no toolchain for CUDA {target.cuda}.", f"There are {', '.join(offered)}.", target
        )
    if target.torch and not target.installed_torch and Version(target.torch) < Version(TORCH_RELEASES[0]):
        raise NoToolchainError(
            f"torch {target.torch} is built only for CUDA 11 and earlier, for which there is no toolchain.",
            "",
            target,
        )
    if Version(target.python.removesuffix("t")) < Version(OLDEST_PYTHON_TO_BUILD):
        raise InputError(
            f"cuwheel cannot build for Python {target.python}.", f"Use {OLDEST_PYTHON_TO_BUILD} or later."
        )
    if target.torch and not target.installed_torch:
        _require_torch_build(target, target.torch)
    known = toolkits()[target.cuda].archs
    for arch in target.recipe.arch.cubins:
        if arch not in known:
            able = [version for version, toolkit in toolkits().items() if arch in toolkit.archs]
            raise InputError(
                f"CUDA {target.cuda} cannot compile for {arch}, only {' '.join(a.dotted for a in known)}.",
                f"Leave {arch.dotted} out" + (f", or build with CUDA {', '.join(able)}." if able else "."),
            )
    for library in (*target.recipe.build.libraries, *target.recipe.build.optional_libraries):
        if library not in LIBRARIES:
            raise InputError(
                f"{target.recipe.file}: build.libraries: {library} is not a known NVIDIA library.",
                f"Choose from {', '.join(LIBRARIES)}.",
            )


def _require_torch_build(target: Target, torch: str) -> None:
    if torch_release(torch) and not torch_builds(torch, target.platform):
        raise NoToolchainError(f"torch {torch} has no CUDA build for {target.platform}.", "", target)
    if not torch_build_for(torch, target.cuda, target.platform):
        usable = [cuda for cuda in toolkits() if cuda in torch_builds(torch, target.platform)]
        raise InputError(
            f"torch {torch} has no build for CUDA {target.cuda.partition('.')[0]}.",
            f"Choose CUDA {' or '.join(usable)}, or another torch.",
        )
    if (release := torch_release(torch)) and target.python.removesuffix("t") not in release.pythons:
        raise InputError(
            f"torch {torch} has no build for Python {target.python}.",
            f"Choose Python {release.pythons[0]} to {release.pythons[-1]}, or another torch.",
        )


def cautions(target: Target) -> Iterator[str]:
    if target.recipe.caution:
        yield target.recipe.caution.strip()
    if target.torch and not torch_release(target.torch):
        known = f"{TORCH_RELEASES[0]} to {TORCH_RELEASES[-1]}"
        yield f"This cuwheel knows torch {known}. It tries {target.torch} like the nearest of those."


def likely_size(target: Target, part: str) -> int:
    """Roughly the bytes that the `compilers`, `python` or `torch` of a toolchain take on disk."""
    return int(float(_DATA["sizes"]["windows" if target.windows else "linux"][part]) * 10**9)


def conda_subdir(platform: str) -> str:
    return str(_DATA["conda"][platform]["subdir"])


def compiler_specs(target: Target) -> list[str]:
    gcc = _DATA["gcc"].get(target.cuda, _DATA["gcc"]["usual"])
    return [
        f"cuda-version={target.cuda}",
        *_DATA["every_platform"],
        *(spec.format(gcc=gcc) for spec in _DATA["conda"][target.platform]["compilers"]),
        *([] if target.windows else _DATA["linux_only"]),
    ]


def python_specs(target: Target) -> list[str]:
    return [f"python={target.python.removesuffix('t')}", f"python_abi * *_{target.abi_tag}"]


def base_requirements(target: Target) -> list[str]:
    torch = [] if target.installed_torch else [f"torch=={target.torch}"]
    with_torch = [*torch, *_DATA["with_torch"], *(_DATA["with_torch_on_windows"] if target.windows else [])]
    for first, held_back in _DATA["with_torch_before"].items():
        with_torch += held_back if target.torch and Version(target.torch) < Version(first) else []
    with_torch += ["numpy<2"] if target.torch and not takes_numpy_2(target.torch) else []
    return [*_DATA["build_requirements"], *(with_torch if target.torch else [])]


def recipe_requirements(target: Target) -> list[str]:
    """What the recipe needs beyond the base. The cuda-toolkit package picks libraries that match nvcc."""
    libraries, major = sorted(_libraries_to_fetch(target)), target.cuda.partition(".")[0]
    extras = ",".join(name for name in libraries if not LIBRARIES[name].apart)
    return [
        *target.recipe.build.requires,
        *([f"cuda-toolkit[{extras}]=={target.cuda}.*"] if extras else []),
        *(f"nvidia-{name}-cu{major}" for name in libraries if LIBRARIES[name].apart),
    ]


def _libraries_to_fetch(target: Target) -> set[str]:
    named = {*target.recipe.build.libraries, *target.recipe.build.optional_libraries}
    if not target.torch:
        return named
    torch = target.installed_torch
    if torch and not target.windows and not any(torch.directory.parent.glob("nvidia/*/include/cublas_v2.h")):
        return named | set(_DATA["included_by_torch"])
    return named & set(_DATA["not_with_torch"])


def fetched_with_torch(name: str) -> bool:
    return name not in _DATA["not_with_torch"]


def overridden(target: Target) -> set[str]:
    """The packages of the base whose version the recipe's own requirements choose."""
    required = map(Requirement, target.recipe.build.requires)
    constrained = {str(canonicalize_name(each.name)) for each in required if each.specifier}
    return constrained & {*_DATA["build_requirements"], *_DATA["with_torch"]}


def torch_backend(target: Target) -> str | None:
    """uv's name for the PyTorch index that this target needs; None if the default index will do.

    A torch of the same CUDA major has the same ABI, so the default index's build serves any minor.
    """
    if target.torch is None or target.installed_torch:
        return None
    release = nearest_torch_release(target.torch)
    build = torch_build_for(target.torch, target.cuda, target.platform) or target.cuda
    is_alike = release.default.partition(".")[0] == build.partition(".")[0] and build not in release.other_abi
    is_listed = target.python.removesuffix("t") not in release.default_lacks_python
    has_cuda = default_has_cuda(target.torch, target.platform)
    return None if is_alike and is_listed and has_cuda else f"cu{build.replace('.', '')}"


def never_bundled(target: Target) -> list[str]:
    packaged = _DATA["packaged"]["windows" if target.windows else "linux"]
    return [*packaged, *_DATA["driver"], *(MSVC_RUNTIME if target.torch else ())]


def takes_a_seed(cuda: str) -> bool:
    """Whether this nvcc knows --frandom-seed."""
    return Version(cuda).major >= 13
