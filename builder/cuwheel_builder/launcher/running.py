"""Run a compiler in one of the build's job slots, and measure it."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

_POLL_SECONDS = 0.1


class Ended(NamedTuple):
    status: int
    said: bytes
    cpu_seconds: float = 0
    peak_bytes: int = 0


@contextmanager
def one_of(locks: Sequence[Path]) -> Iterator[None]:
    """Hold any one of these files. The system lets go of it if this process dies."""
    while True:
        for lock in locks:
            with lock.open("ab") as file:
                if _take(file):
                    yield
                    return
        time.sleep(_POLL_SECONDS)


def measured(command: Sequence[str], cwd: Path, env: dict[str, str]) -> Ended:
    """The peak is that of the largest process. Windows does not report on grandchildren."""
    child = subprocess.Popen(command, cwd=cwd, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    with child:
        said = child.stdout.read() if child.stdout else b""
        if sys.platform == "win32":
            return Ended(child.wait(), said)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    return Ended(child.returncode, said, usage.ru_utime + usage.ru_stime, usage.ru_maxrss << 10)


def _take(file: BinaryIO) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True
