"""The dependencies that `cuwheel download` has put beside a manifest's wheels."""

from collections.abc import Iterable
from pathlib import Path

from cuwheel.manifest.sums import DEPENDENCIES, SUMS_NAME, read_sums


def bundled_dependencies(directories: Iterable[Path]) -> dict[str, Path]:
    """Map the listed SHA-256 of each bundled wheel to its path."""
    found = {}
    for directory in directories:
        if (directory / DEPENDENCIES).is_dir() and (directory / SUMS_NAME).is_file():
            for file, sha256 in read_sums(directory / SUMS_NAME).items():
                if file.startswith(f"{DEPENDENCIES}/") and (directory / file).is_file():
                    found[sha256] = (directory / file).absolute()
    return found
