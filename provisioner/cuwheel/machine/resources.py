"""How many cores and how much memory this process may use, in a container too."""

import ctypes
import math
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

_WHEN_UNKNOWN = 4 << 30
_CGROUPS = Path("/sys/fs/cgroup")


def usable_cores(cgroups: Path = _CGROUPS) -> int:
    cores = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    quotas = [_numbers(group / "cpu.max") for group in _groups(cgroups)]
    quotas.append(_numbers(cgroups / "cpu/cpu.cfs_quota_us") + _numbers(cgroups / "cpu/cpu.cfs_period_us"))
    return min(cores + [math.ceil(quota[0] / quota[1]) for quota in quotas if len(quota) == 2])


def free_memory(cgroups: Path = _CGROUPS) -> int:
    """A container's files in the page cache count against its limit, but give way when memory is short."""
    free = [_available_memory()]
    limits = [(group / "memory.max", "anon") for group in _groups(cgroups)]
    for file, in_use in [*limits, (cgroups / "memory/memory.limit_in_bytes", "total_rss")]:
        used = dict(line.split()[:2] for line in _read(file.with_name("memory.stat")).splitlines())
        free += [limit - int(used.get(in_use, 0)) for limit in _numbers(file)]
    return min(free)


def _groups(cgroups: Path) -> Iterator[Path]:
    """This process's version 2 group and those above it, since each may set a limit."""
    yield cgroups
    for line in _read(Path("/proc/self/cgroup")).splitlines():
        if line.startswith("0::/"):
            group = Path(line.removeprefix("0::/"))
            yield from (cgroups / path for path in (group, *group.parents))


def _numbers(file: Path) -> list[int]:
    """Read the numbers in a cgroup file. `max` and -1, which mean no limit, are left out."""
    return [int(word) for word in _read(file).split() if word.isdigit()]


def _read(file: Path) -> str:
    try:
        return file.read_text()
    except OSError:
        return ""


def _available_memory() -> int:
    if sys.platform == "win32":
        # MEMORYSTATUSEX is eight words: its own size, total physical memory, free physical memory, and more.
        status = (ctypes.c_uint64 * 8)(64)
        return int(status[2]) if ctypes.windll.kernel32.GlobalMemoryStatusEx(status) else _WHEN_UNKNOWN
    match = re.search(r"MemAvailable: +(\d+)", _read(Path("/proc/meminfo")))
    return int(match[1]) << 10 if match else _WHEN_UNKNOWN
