import os

import pytest

from cuwheel_builder.compile import jobs
from tests.support.recipes import write_files

MIB = 1 << 20


@pytest.mark.parametrize(
    "files",
    [
        {
            "memory.max": f"{64 * MIB}\n",
            "memory.stat": f"anon {MIB}\nfile {50 * MIB}\n",
            "cpu.max": "50000 100000\n",
        },
        {
            "memory/memory.limit_in_bytes": f"{64 * MIB}\n",
            "memory/memory.stat": f"total_cache {50 * MIB}\ntotal_rss {MIB}\n",
            "cpu/cpu.cfs_quota_us": "100000\n",
            "cpu/cpu.cfs_period_us": "100000\n",
        },
    ],
    ids=["cgroup 2", "cgroup 1"],
)
def test_a_containers_limits_count(tmp_path, files):
    write_files(tmp_path, files)
    assert (jobs.usable_cores(tmp_path), jobs.free_memory(tmp_path)) == (1, 63 * MIB)


def test_no_limit(tmp_path):
    files = {"memory.max": "max\n", "cpu.max": "max 100000\n", "cpu/cpu.cfs_quota_us": "-1\n"}
    write_files(tmp_path, files | {"cpu/cpu.cfs_period_us": "100000\n"})
    assert jobs.usable_cores(tmp_path) == len(os.sched_getaffinity(0))
    assert jobs.free_memory(tmp_path) > 64 * MIB


@pytest.mark.parametrize(("cores", "free", "expected"), [(4, 15, 2), (4, 100, 4), (4, 1, 1)])
def test_jobs_follow_the_scarcer_of_cores_and_memory(monkeypatch, cores, free, expected):
    monkeypatch.setattr(jobs, "usable_cores", lambda: cores)
    monkeypatch.setattr(jobs, "free_memory", lambda: free << 30)
    assert jobs.job_count(6 << 30) == expected
