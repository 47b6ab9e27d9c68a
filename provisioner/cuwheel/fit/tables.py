"""Look-ups in tables.json, which holds every fact about cards, drivers and torch releases that will age."""

import json
from pathlib import Path
from typing import Any

from cuwheel.arch import Arch
from cuwheel.wheel.facts import CUDA_OF_PTX_MAJOR, numbers

_TABLES: Any = json.loads(Path(__file__).with_name("tables.json").read_bytes())
_BLACKWELL = 10

CARDS: dict[Arch, str] = {Arch.parse(arch): name for arch, name in _TABLES["cards"].items()}
CARDS_IN_SUMMARIES = tuple(map(Arch.parse, _TABLES["cards_in_summaries"]))
TORCH_RELEASES: tuple[str, ...] = tuple(_TABLES["torch_builds"])
CUDA_FOR_ZSTD: str = _TABLES["cuda_for_zstd"]


def is_embedded(arch: Arch) -> bool:
    return f"{arch.major}.{arch.minor}" in _TABLES["embedded"]


def runs_desktop_code(gpu: Arch, driver_cuda: str | None) -> bool:
    since = _TABLES["embedded_runs_desktop_code_from"].get(gpu.dotted)
    return not is_embedded(gpu) or bool(since and driver_cuda and numbers(driver_cuda) >= numbers(since))


def cuda_for_ptx(isa: str) -> str:
    """The driver level that compiles this PTX version: 8.5 needs 12.5, and 9.2 needs 13.2."""
    major, minor = (*numbers(isa), 0)[:2]
    return str(_TABLES["cuda_of_irregular_ptx"].get(isa, f"{major + CUDA_OF_PTX_MAJOR}.{minor}"))


def driver_branch(cuda: str) -> int | None:
    """The first driver series that has this CUDA level."""
    branch: int | None = _TABLES["driver_branches"].get(cuda)
    return branch


def torch_builds(torch: str) -> list[str]:
    """The CUDA versions that PyTorch builds a release for, oldest first. Empty if not known."""
    return list(_TABLES["torch_builds"].get(".".join(torch.split(".")[:2]), ()))


def torch_build_may_serve(cuda: str, gpu: Arch) -> bool:
    """False where PyTorch's own build for this CUDA is known to have no code for the GPU."""
    if gpu.major >= _BLACKWELL:
        return numbers(cuda) >= numbers(_TABLES["torch_cuda_for_blackwell"])
    oldest = _TABLES["torch_oldest_gpu"].get(cuda.partition(".")[0])
    return oldest is None or gpu >= Arch.parse(oldest)
