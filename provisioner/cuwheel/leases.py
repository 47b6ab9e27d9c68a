"""Tell `cuwheel cache clean` which parts of the cache a running cuwheel is using.

A lease is a locked file in `in-use/`, so it ends with its process. Any number may be held at once.
"""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal

from cuwheel.cache_dir import cache_dir
from cuwheel.locking import is_locked, lock_directory, lock_file

Use = Literal["downloads", "build"]

_LEASE = re.compile(r"(downloads|build)-[0-9a-f]{12}\.lock")


@contextmanager
def lease(use: Use) -> Iterator[None]:
    """Keep that part of the cache from being cleaned. A cache that cannot be written needs no lease."""
    path = _directory() / f"{use}-{os.urandom(6).hex()}.lock"
    with ExitStack() as held:
        with suppress(OSError), _gate():
            held.callback(_remove, path)
            held.enter_context(lock_file(path))
        yield


@contextmanager
def cleaning() -> Iterator[set[str]]:
    """Yield the uses that are leased. No new lease begins until the block ends."""
    with _gate():
        uses = set()
        for path in _directory().iterdir():
            if match := _LEASE.fullmatch(path.name):
                if is_locked(path):
                    uses.add(match[1])
                else:
                    _remove(path)
        yield uses


@contextmanager
def _gate() -> Iterator[None]:
    _directory().mkdir(parents=True, exist_ok=True)
    with lock_directory(_directory()):
        yield


def _directory() -> Path:
    return cache_dir() / "in-use"


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
