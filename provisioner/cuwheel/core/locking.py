"""Locks between processes. The system releases those of a process that is killed.

Recovery takes one, so this module uses only the standard library.
"""

import errno
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from cuwheel.core import cancellation
from cuwheel.core.progress import Listener, Progress, null_listener

LOCK_NAME = ".cuwheel.lock"

_HELD = (errno.EACCES, errno.EAGAIN, errno.EDEADLK)
_POLL_SECONDS = 0.05


@contextmanager
def lock_directory(directory: Path, listener: Listener = null_listener) -> Iterator[None]:
    """Hold the lock of `directory`. Where the system can lock a directory, no file is made for it."""
    note = Progress("note", f"Waiting for another cuwheel that is changing {directory}.")
    with ExitStack() as held:
        descriptor = _lockable(directory, held)
        if descriptor is not None:
            _acquire(descriptor, lambda: listener(note))
        else:
            # Only Windows keeps a file that another process has just opened, which makes removing it safe.
            if sys.platform == "win32":
                held.callback(_remove_if_closed, directory / LOCK_NAME)
            held.enter_context(lock_file(directory / LOCK_NAME, lambda: listener(note)))
        yield


@contextmanager
def lock_file(path: Path, on_wait: Callable[[], None] = lambda: None) -> Iterator[int]:
    """Hold the lock of `path`, which is made if need be, and yield its descriptor.

    `on_wait` is called once if another holds it.
    """
    with path.open("ab") as stream:
        _acquire(stream.fileno(), on_wait)
        yield stream.fileno()


def is_locked(path: Path) -> bool:
    try:
        with path.open("r+b") as stream:
            return not _try_lock(stream.fileno())
    except OSError:
        return False


def _lockable(directory: Path, held: ExitStack) -> int | None:
    """The directory's descriptor, or None where one cannot be locked: on Windows, and on NFS."""
    if sys.platform == "win32":
        return None
    descriptor = os.open(directory, os.O_RDONLY)
    held.callback(os.close, descriptor)
    try:
        _try_lock(descriptor)
    except OSError:
        return None
    return descriptor


def _acquire(descriptor: int, on_wait: Callable[[], None]) -> None:
    if not _try_lock(descriptor):
        on_wait()
        while not _try_lock(descriptor):
            cancellation.sleep(_POLL_SECONDS)


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as failure:
        if failure.errno in _HELD:
            return False
        raise
    return True


def _remove_if_closed(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
