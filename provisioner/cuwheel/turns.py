"""Let two processes that change one folder take turns, and leave no lock file in it."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from time import sleep

from cuwheel.progress import Listener, Progress, unheard

LOCK_NAME = ".cuwheel.lock"

_POLL = 0.05


@contextmanager
def turn_at(folder: Path, listener: Listener = unheard) -> Iterator[None]:
    """The system ends the turn of a process that is killed."""
    with ExitStack() as held:
        take = _folder_lock(folder, held) or _file_lock(folder, held)
        if not take():
            listener(Progress("note", f"Waiting for another cuwheel that is changing {folder}."))
            while not take():
                sleep(_POLL)
        yield


def _folder_lock(folder: Path, held: ExitStack) -> Callable[[], bool] | None:
    """None where a folder cannot be locked: on Windows, and on NFS."""
    if sys.platform == "win32":
        return None
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    held.callback(os.close, descriptor)

    def take() -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    try:
        take()
    except OSError:
        return None
    return take


def _file_lock(folder: Path, held: ExitStack) -> Callable[[], bool]:
    import filelock

    lock = filelock.FileLock(folder / LOCK_NAME)

    def release() -> None:
        lock.release()
        # Only Windows keeps a file that another process has just opened, which makes removing it safe.
        if sys.platform == "win32":
            with suppress(OSError):
                (folder / LOCK_NAME).unlink()

    def take() -> bool:
        try:
            lock.acquire(timeout=0)
        except filelock.Timeout:
            return False
        held.callback(release)
        return True

    return take
