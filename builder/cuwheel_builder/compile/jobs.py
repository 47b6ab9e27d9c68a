"""How many compilers this machine, or this container, can run at once."""

from cuwheel.machine.resources import free_memory, usable_cores


def job_count(memory_per_job: int) -> int:
    return jobs_within(usable_cores(), free_memory(), memory_per_job)


def jobs_within(cores: int, memory: int, memory_per_job: int) -> int:
    return max(1, min(cores, memory // memory_per_job))
