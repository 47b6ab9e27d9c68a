"""Run a compiler in one of the build's job slots, and measure it."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

KILLED = (-9, 137)

_POLL_SECONDS = 0.1
_OUT_OF_MEMORY = re.compile(
    rb"^Killed\s*$|Killed signal terminated|died due to signal 9|memory exhausted|: out of memory"
    rb"|LLVM ERROR: out of memory|Memory allocation failure|error C1060|std::bad_alloc'$",
    re.MULTILINE,
)


class ProcessResult(NamedTuple):
    status: int
    output: bytes
    cpu_seconds: float = 0
    peak_bytes: int = 0

    @property
    def is_out_of_memory(self) -> bool:
        return self.status in KILLED or bool(self.status and _OUT_OF_MEMORY.search(self.output))


@contextmanager
def lock_any(locks: Sequence[Path]) -> Iterator[None]:
    """Hold any one of these files. The system lets go of it if this process dies."""
    while True:
        for lock in locks:
            with lock.open("ab") as file:
                if _take(file):
                    yield
                    return
        time.sleep(_POLL_SECONDS)


def run_measured(command: Sequence[str], cwd: Path, env: dict[str, str]) -> ProcessResult:
    """Run a command, and measure its CPU time and memory.

    The peak is that of the largest process. Windows does not report on grandchildren.
    """
    child = subprocess.Popen(command, cwd=cwd, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    with child:
        output = child.stdout.read() if child.stdout else b""
        if sys.platform == "win32":
            return ProcessResult(child.wait(), output)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    return ProcessResult(child.returncode, output, usage.ru_utime + usage.ru_stime, usage.ru_maxrss << 10)


def has_hit(statistics: Path) -> bool:
    """Whether the log of one ccache call shows a hit."""
    return any(line.endswith(b"_cache_hit") for line in statistics.read_bytes().splitlines())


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
