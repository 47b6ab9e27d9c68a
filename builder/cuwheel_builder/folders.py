"""The builder's part of the cache, and folders that appear whole or not at all."""

import hashlib
import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from filelock import FileLock

from cuwheel.files import remove_tree
from cuwheel.folders import cache_dir, cache_errors

Kind = Literal["toolchains", "packages", "sources", "ccache", "work", "logs"]


def build_cache(kind: Kind) -> Path:
    folder = cache_dir() / "build" / kind
    with cache_errors():
        folder.mkdir(parents=True, exist_ok=True)
    return folder.resolve()


def digest(*parts: object) -> str:
    """A short name for JSON-like data. Short because Windows paths end at 260 characters."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


def made_once(folder: Path, make: Callable[[Path], object]) -> Path:
    """Call `make(folder)` unless an earlier call ended well. Other processes wait their turn.

    It is made in place, not renamed into place, because environments remember their own path.
    """
    mark = folder / ".complete"
    with FileLock(folder.with_name(folder.name + ".lock")):
        if not mark.exists():
            remove_tree(folder)
            folder.mkdir()
            make(folder)
            mark.touch()
    return folder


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
            link_missing(path, to)
    else:
        try:
            path.hardlink_to(to)
        except OSError:
            shutil.copy2(to, path)


def link_missing(into: Path, folder: Path) -> None:
    """Link each entry of `folder` into `into`, unless that name is there already."""
    into.mkdir(parents=True, exist_ok=True)
    for entry in sorted(folder.glob("*")):
        if not (into / entry.name).exists() and entry.exists():
            link(into / entry.name, entry)
