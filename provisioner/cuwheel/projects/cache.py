"""The part of the cache for sources and builds, and directories that appear whole or not at all."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from cuwheel.core.cache import cache_dir, cache_errors
from cuwheel.core.files import remove_tree

Kind = Literal["toolchains", "packages", "sources", "wheels", "ccache", "work", "logs", "lent"]


def build_cache(kind: Kind) -> Path:
    directory = cache_dir() / "build" / kind
    with cache_errors():
        directory.mkdir(parents=True, exist_ok=True)
    return directory.resolve()


def digest(*parts: object) -> str:
    """A short name for JSON-like data. Short because Windows paths end at 260 characters."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


def create_once(directory: Path, make: Callable[[Path], object]) -> Path:
    """Call `make(directory)` unless an earlier call ended well. Other processes wait for its lock.

    It is made in place, not renamed into place, because environments remember their own path.
    """
    from filelock import FileLock

    mark = directory / ".complete"
    with FileLock(directory.with_name(directory.name + ".lock")):
        if not mark.exists():
            remove_tree(directory)
            directory.mkdir()
            make(directory)
            mark.touch()
    return directory
