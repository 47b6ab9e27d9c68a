"""Compare dotted versions that are not PEP 440's, such as those of glibc, CUDA and PTX."""

from collections.abc import Iterable

CUDA_OF_PTX_MAJOR = 4
"""What to add: PTX 8.x came with CUDA 12, and 9.x with CUDA 13."""


def version_tuple(version: str) -> tuple[int, ...]:
    """A dotted version such as glibc's, in a form that compares."""
    return tuple(int(part) for part in version.split("."))


def highest(versions: Iterable[str | None]) -> str | None:
    return max(filter(None, versions), key=version_tuple, default=None)
