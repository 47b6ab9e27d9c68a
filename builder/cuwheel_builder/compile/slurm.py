"""Slurm's own commands. The partition, the account and the like come from the user's SBATCH_ variables."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

from cuwheel.core.errors import BuildError, InputError
from cuwheel.core.process import run

_COMMANDS = ("sbatch", "squeue", "sinfo", "scancel")
_SETTINGS = "Set SBATCH_PARTITION, SBATCH_ACCOUNT, SBATCH_QOS or SBATCH_TIMELIMIT as your cluster asks."
_ALIVE = ("PENDING", "CONFIGURING", "RUNNING", "COMPLETING", "SUSPENDED", "RESIZING", "SIGNALING")
_SECONDS_TO_ANSWER = 120
# `read` returns when the pipe closes, which it also does if this process is killed.
_CANCEL_AT_THE_END = 'read _; exec scancel --name="$0" --user="$1"'


class Node(NamedTuple):
    cores: int
    memory: int | None
    """In bytes. None where Slurm has not been told."""


class Status(NamedTuple):
    state: str
    place: str
    """The node that runs the task, or Slurm's reason why the task still waits."""

    @property
    def is_alive(self) -> bool:
        return self.state in _ALIVE


def require_slurm() -> None:
    if missing := [name for name in _COMMANDS if not shutil.which(name)]:
        raise InputError(
            f"--executor slurm needs Slurm's commands, and {missing[0]} is not on PATH.",
            "Run it on a cluster's login node, perhaps after `module load slurm`, or leave --executor out.",
        )


def largest_node() -> Node:
    """The node with most memory in the partition that a job would go to."""
    named = os.environ.get("SBATCH_PARTITION")
    chosen = [f"--partition={named}"] if named else []
    rows = re.findall(
        r"(\S+) (\d+) (\d+)", _slurm("list the cluster's nodes", "sinfo", "-heN", "-o%P %c %m", *chosen)
    )
    rows = [row for row in rows if row[0].endswith("*") and not named] or rows
    if not rows:
        raise InputError(f"Slurm has no node in the partition {named or 'that is the default'}.", _SETTINGS)
    megabytes, cores = max((int(memory), int(cores)) for _, cores, memory in rows)
    return Node(cores, megabytes << 20 if megabytes > 1 else None)


@dataclass(frozen=True)
class Jobs:
    """The jobs of one build, which share a name that no other has."""

    name: str

    def submit(self, script: str, tasks: int, each: Node) -> list[str]:
        """Start a job array, and return the id of each task."""
        flags = [f"--job-name={self.name}", f"--array=0-{tasks - 1}", f"--cpus-per-task={each.cores}"]
        flags += [f"--mem={each.memory >> 20}M"] if each.memory else []
        # The script opens its own log, since a node that cannot do so must still be able to say that.
        flags += ["--nodes=1", "--ntasks=1", "--no-requeue", "--chdir=/", "--output=/dev/null", "--parsable"]
        job = re.findall(r"(?m)^\d+", _slurm("submit the jobs", "sbatch", *flags, stdin=script))[-1]
        return [f"{job}_{number}" for number in range(tasks)]

    def statuses(self) -> dict[str, Status]:
        """By each task's id. Slurm forgets a task some minutes after it ends."""
        query = ["-hr", "--states=all", f"--name={self.name}", f"--user={os.getuid()}", "-o%i|%T|%N|%r"]
        rows = (line.split("|") for line in _slurm("read the queue", "squeue", *query).splitlines())
        return {row[0]: Status(row[1], row[2] or row[3]) for row in rows if len(row) == 4}


@contextmanager
def jobs_named(name: str) -> Iterator[Jobs]:
    """Whatever is left of the jobs is cancelled when the block ends, or this process dies."""
    command = ["/bin/sh", "-c", _CANCEL_AT_THE_END, name, str(os.getuid())]
    quiet = subprocess.DEVNULL
    watchdog = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, env=_variables(), start_new_session=True
    )
    try:
        yield Jobs(name)
    finally:
        with suppress(subprocess.TimeoutExpired):
            watchdog.communicate(timeout=_SECONDS_TO_ANSWER)


def _slurm(doing: str, *command: str, stdin: str = "") -> str:
    return run(
        command,
        error=BuildError,
        doing=doing,
        fix=_SETTINGS,
        env=_variables(),
        stdin=stdin,
        timeout=_SECONDS_TO_ANSWER,
    )


def _variables() -> dict[str, str]:
    """Leave out those that would filter the queue, or make sbatch wait."""
    unwanted = ("SQUEUE_", "SINFO_", "SCANCEL_", "SBATCH_WAIT", "SLURM_MEM_PER_")
    return {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}
