"""What each target's toolchain consists of, and what it can do. The data is in policy.yaml."""

from collections.abc import Mapping
from pathlib import Path

import yaml
from packaging.version import Version

from cuwheel.errors import InputError
from cuwheel.variants.releases import default_index_cuda_major, toolkits, torch_build_for
from cuwheel_builder.recipe.targets import Target

_DATA = yaml.load(Path(__file__).with_suffix(".yaml").read_bytes(), yaml.BaseLoader)

LIBRARY_WHEELS: Mapping[str, str] = _DATA["libraries"]
MSVC_RUNTIME: tuple[str, ...] = tuple(_DATA["msvc_runtime"])
FROM_THE_SYSTEM: tuple[str, ...] = (*_DATA["driver"], *MSVC_RUNTIME)


def require_buildable(target: Target) -> None:
    """Refuse what no toolchain can make, before anything is downloaded."""
    if target.cuda not in toolkits():
        raise InputError(
            f"There is no toolchain for CUDA {target.cuda}.", f"Choose one of {', '.join(toolkits())}."
        )
    if target.torch and not torch_build_for(target.torch, target.cuda):
        usable = [cuda for cuda in toolkits() if torch_build_for(target.torch, cuda)]
        raise InputError(
            f"torch {target.torch} has no build for CUDA {target.cuda.partition('.')[0]}.",
            f"Choose CUDA {' or '.join(usable)}, or another torch.",
        )
    known = toolkits()[target.cuda].archs
    for arch in target.recipe.arch.cubins:
        if arch not in known:
            able = [version for version, toolkit in toolkits().items() if arch in toolkit.archs]
            raise InputError(
                f"CUDA {target.cuda} cannot compile for {arch}, only {' '.join(a.dotted for a in known)}.",
                f"Leave {arch.dotted} out" + (f", or build with CUDA {' or '.join(able)}." if able else "."),
            )
    for library in target.recipe.build.libraries:
        if library not in LIBRARY_WHEELS:
            raise InputError(
                f"{target.recipe.file}: build.libraries: {library} is not a known NVIDIA library.",
                f"Choose from {', '.join(LIBRARY_WHEELS)}.",
            )


def conda_subdir(platform: str) -> str:
    return str(_DATA["conda"][platform]["subdir"])


def compiler_specs(target: Target) -> list[str]:
    return [
        f"cuda-version={target.cuda}",
        *_DATA["every_platform"],
        *_DATA["conda"][target.platform]["compilers"],
        *([] if target.windows else _DATA["linux_only"]),
    ]


def python_specs(target: Target) -> list[str]:
    return [f"python={target.python.removesuffix('t')}", f"python_abi * *_{target.abi_tag}"]


def base_requirements(target: Target) -> list[str]:
    torch = [f"torch=={target.torch}", *_DATA["with_torch"]] if target.torch else []
    return [*_DATA["build_requirements"], *torch]


def recipe_requirements(target: Target) -> list[str]:
    """What the recipe needs beyond the base. The cuda-toolkit package picks libraries that match nvcc."""
    build = target.recipe.build
    if build.libraries and not target.torch:
        return [*build.requires, f"cuda-toolkit[{','.join(sorted(build.libraries))}]=={target.cuda}.*"]
    return list(build.requires)


def torch_backend(target: Target) -> str | None:
    """uv's name for the PyTorch index that this target needs; None if the default index will do.

    A torch of the same CUDA major has the same ABI, so the default index's build serves any minor.
    """
    if target.torch is None:
        return None
    is_default = default_index_cuda_major(target.torch) == target.cuda.partition(".")[0]
    if is_default and target.platform == "linux_x86_64":
        return None
    return f"cu{(torch_build_for(target.torch, target.cuda) or target.cuda).replace('.', '')}"


def never_bundled(target: Target) -> list[str]:
    packaged = _DATA["packaged"]["windows" if target.windows else "linux"]
    return [*packaged, *_DATA["driver"], *(MSVC_RUNTIME if target.torch else ())]


def takes_a_seed(cuda: str) -> bool:
    """Whether this nvcc knows --frandom-seed."""
    return Version(cuda).major >= 13
