"""Where the cache is, how its failures are reported, and which parts of it a running cuwheel is using.

A lease is a locked file in `in-use/`, so it ends with its process. Any number may be held at once.
"""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal

from cuwheel.core.errors import UnchangeableError
from cuwheel.core.locking import is_locked, lock_directory, lock_file


def cache_dir() -> Path:
    if chosen := os.environ.get("CUWHEEL_CACHE_DIR"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_cache_path("cuwheel", appauthor=False)


def is_built_here(channel: str) -> bool:
    """Whether the name of a channel is that of a directory which `install --build` fills."""
    return Path(channel).is_relative_to(cache_dir() / "build")


@contextmanager
def cache_errors() -> Iterator[None]:
    """Report an OSError as the cache's, so that it is not taken for the environment's or a server's."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as failure:
        raise UnchangeableError(
            f"The cache {cache_dir()} cannot be written.\n"
            f"{failure.filename or 'A file'}: {failure.strerror or failure}.",
            "Check its permissions and the free space on its disk, or move it with CUWHEEL_CACHE_DIR.",
        ) from failure


Use = Literal["downloads", "build"]

_LEASE = re.compile(r"(downloads|build)-[0-9a-f]{12}\.lock")


@contextmanager
def lease(use: Use, *, survives_exec: bool = False) -> Iterator[None]:
    """Keep that part of the cache from being cleaned. A cache that cannot be written needs no lease.

    With `survives_exec`, a program that replaces this process holds the lease until it ends.
    """
    path = _directory() / f"{use}-{os.urandom(6).hex()}.lock"
    with ExitStack() as held:
        with suppress(OSError), _gate():
            held.callback(_remove, path)
            if survives_exec:
                _uses()  # Nobody else removes the files of earlier ones.
            os.set_inheritable(held.enter_context(lock_file(path)), survives_exec)
        yield


@contextmanager
def cleaning() -> Iterator[set[str]]:
    """Yield the uses that are leased. No new lease begins until the block ends."""
    with _gate():
        yield _uses()


def _uses() -> set[str]:
    """The uses that are leased. The files of leases that have ended are removed."""
    uses = set()
    for path in _directory().iterdir():
        if match := _LEASE.fullmatch(path.name):
            if is_locked(path):
                uses.add(match[1])
            else:
                _remove(path)
    return uses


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
