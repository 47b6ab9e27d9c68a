"""The driver's cache of compiled PTX, as its environment variables set it up."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cuwheel.core.errors import UnchangeableError

LARGEST = 4 << 30
_DEFAULT_SIZE = 1 << 30


@dataclass(frozen=True)
class JitCache:
    directory: Path
    limit: int

    def size(self) -> int:
        total = 0
        for path in self.directory.rglob("*"):
            # The driver evicts files as it goes.
            with suppress(OSError):
                total += path.stat().st_size if path.is_file() else 0
        return total


def usable_cache() -> JitCache:
    """Find the driver's cache, or raise if it would keep nothing of what is compiled."""
    limit, directory = _limit(), _directory()
    if not limit or os.environ.get("CUDA_CACHE_DISABLE") == "1":
        variable = "CUDA_CACHE_DISABLE" if limit else "CUDA_CACHE_MAXSIZE"
        raise UnchangeableError(
            f"The driver's JIT cache is turned off by {variable}, so every process compiles anew.",
            f"Unset {variable}, here and for the programs that use these packages.",
        )
    existing = next(place for place in (directory, *directory.parents) if os.path.exists(place))  # noqa: PTH110
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise UnchangeableError(
            f"The driver's JIT cache cannot be written at {directory}.",
            "Set CUDA_CACHE_PATH to a directory that can, here and for the programs that use these packages.",
        )
    return JitCache(directory, limit)


def _directory() -> Path:
    if chosen := os.environ.get("CUDA_CACHE_PATH"):
        return Path(chosen).absolute()
    if os.name == "nt":
        return Path(os.environ.get("APPDATA", Path.home()), "NVIDIA", "ComputeCache")
    return Path.home() / ".nv" / "ComputeCache"


def _limit() -> int:
    chosen = os.environ.get("CUDA_CACHE_MAXSIZE", "").strip()
    return min(int(chosen), LARGEST) if chosen.isdecimal() else _DEFAULT_SIZE
