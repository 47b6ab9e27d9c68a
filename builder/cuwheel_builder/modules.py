"""Tell which of a wheel's libraries are Python modules, and under what name."""

from pathlib import Path, PurePosixPath

from cuwheel.wheel.library import open_library


def module_of(path: str) -> str:
    """The name under which Python would import a library of a wheel."""
    parts = PurePosixPath(path).parts
    return ".".join((*parts[:-1], parts[-1].partition(".")[0]))


def is_module(tree: Path, path: str) -> bool:
    with open_library(tree / path) as (_, reader):
        return f"PyInit_{module_of(path).rpartition('.')[2]}" in set(reader.exports())
