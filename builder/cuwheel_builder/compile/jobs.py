"""How many compilers this machine, or this container, can run at once."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

_CGROUPS = Path("/sys/fs/cgroup")


def job_count(memory_per_job: int) -> int:
    return jobs_within(usable_cores(), free_memory(), memory_per_job)


def jobs_within(cores: int, memory: int, memory_per_job: int) -> int:
    return max(1, min(cores, memory // memory_per_job))


def usable_cores(cgroups: Path = _CGROUPS) -> int:
    cores = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    quotas = [_numbers(group / "cpu.max") for group in _groups(cgroups)]
    quotas.append(_numbers(cgroups / "cpu/cpu.cfs_quota_us") + _numbers(cgroups / "cpu/cpu.cfs_period_us"))
    return min(cores + [math.ceil(quota[0] / quota[1]) for quota in quotas if len(quota) == 2])


def free_memory(cgroups: Path = _CGROUPS) -> int:
    """A container's files in the page cache count against its limit, but give way when memory is short."""
    free = [psutil.virtual_memory().available]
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
            yield from (cgroups / each for each in (group, *group.parents))


def _numbers(file: Path) -> list[int]:
    """No limit is spelled `max` or -1."""
    return [int(word) for word in _read(file).split() if word.isdigit()]


def _read(file: Path) -> str:
    try:
        return file.read_text()
    except OSError:
        return ""
