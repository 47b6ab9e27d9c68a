"""How many cores and how much memory this process may use."""

import ctypes
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

_WHEN_UNKNOWN = 4 << 30
_CGROUP = Path("/sys/fs/cgroup")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def free_memory() -> int:
    if sys.platform == "win32":
        # MEMORYSTATUSEX is eight words: its own size, total physical memory, free physical memory, and more.
        status = (ctypes.c_uint64 * 8)(64)
        return int(status[2]) if ctypes.windll.kernel32.GlobalMemoryStatusEx(status) else _WHEN_UNKNOWN
    known = []
    with suppress(OSError):
        known += [
            int(kb) << 10 for kb in re.findall(r"MemAvailable: +(\d+)", Path("/proc/meminfo").read_text())
        ]
    # A container's limit does not show in /proc/meminfo.
    for limit in (_CGROUP / "memory.max", _CGROUP / "memory" / "memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            known.append(int(limit.read_text()))
    return min(known, default=_WHEN_UNKNOWN)
