"""Link files and directories, on Windows too."""

import os
import shutil
import sys
from pathlib import Path


def link(path: Path, to: Path) -> None:
    """Make `path` stand for `to`, on Windows without the privilege that symbolic links need."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if sys.platform != "win32":
        path.symlink_to(to)
    elif to.is_dir():
        import _winapi

        try:
            _winapi.CreateJunction(str(to), str(path))
        except OSError:  # exFAT and network drives have no junctions
            shutil.copytree(to, path, copy_function=_link_or_copy, dirs_exist_ok=True)
    else:
        _link_or_copy(to, path)


def link_file(file: Path, path: Path) -> None:
    """Make a hard link, or across disks a symbolic link, or else a copy."""
    try:
        os.link(file, path)
    except OSError:
        link(path, file)


def _link_or_copy(file: str | Path, path: str | Path) -> None:
    try:
        os.link(file, path)
    except OSError:
        shutil.copy2(file, path)


def link_missing(into: Path, directory: Path) -> None:
    """Link each entry of `directory` into `into`, unless that name is there already."""
    into.mkdir(parents=True, exist_ok=True)
    for entry in sorted(directory.glob("*")):
        if not (into / entry.name).exists() and entry.exists():
            link(into / entry.name, entry)
