"""Compile a build's units into the cache on a Slurm cluster. The build then links here.

The discovery pass saves each unit's call of the compiler, and the nodes replay those. So they need the
cache's file system, and nothing else: no cuwheel, no toolkit and no network.
"""

import math
import os
import shlex
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cuwheel.core.cache import cache_dir
from cuwheel.core.errors import BuildError, InputError
from cuwheel.core.formatting import counted
from cuwheel.core.progress import Progress
from cuwheel_builder.compile import slurm
from cuwheel_builder.compile.costs import likely_unit_seconds
from cuwheel_builder.compile.passes import BackendRunner
from cuwheel_builder.compile.shards import balanced_shares
from cuwheel_builder.compile.supervise import ConfigureError, OutOfTimeError
from cuwheel_builder.launcher.config import Unit

CORES = 64
"""How many a build asks for, unless --jobs says."""

_CORES_OF_A_TASK = 4
"""Small tasks fit between other people's jobs."""
_TRIES = 3
_UNANSWERED = 20
_POLL_SECONDS = 0.5
_QUEUE_SECONDS = (1, 15)
"""The queue is read less and less often, to spare the controller."""
_SCRIPT = """\
#!/bin/sh
cd {root} && exec >"slurm/${{SLURM_ARRAY_JOB_ID}}_$SLURM_ARRAY_TASK_ID.log" 2>&1 || exit 1
for needed in {needed}; do
    test -e "$needed" || {{ echo "$needed" >"slurm/unseen"; exit 1; }}
done
case $SLURM_ARRAY_TASK_ID in
{cases}
esac
"""


def compile_on_cluster(runner: BackendRunner, cores: int | None) -> list[Unit]:
    """Return the units that are now in the cache."""
    try:
        runner.list_units()
    except (OutOfTimeError, ConfigureError):
        raise
    except BuildError:  # The discovery pass has warned of it. What this one has not listed is compiled here.
        pass
    keys = [unit.key for unit in runner.units()]
    command = [str(runner.root.path / "tools/replay"), "look-up", str(runner.jobs), *keys]
    if output := runner.supervisor.run(command, runner.root.path, os.environ):
        raise runner.supervisor.failure("The compile cache could not be read", output)
    if len(runner.done()) < len(keys):
        name = f"cuwheel-{runner.root.toolchain.target.recipe.name}-{runner.root.path.name}"
        with slurm.jobs_named(name) as jobs:
            _Cluster(runner, jobs, cores or CORES, slurm.largest_node()).compile()
    return runner.done()


@dataclass
class _Cluster:
    runner: BackendRunner
    jobs: slurm.Jobs
    cores: int
    node: slurm.Node
    tasks: dict[str, tuple[list[str], int]] = field(default_factory=dict)
    """The Slurm tasks that wait or run, by id. Each has its units' keys and the memory of one unit."""
    failures: Counter[str] = field(default_factory=Counter)
    """How often each unit's task has ended with no unit finished."""
    unanswered: int = 0
    """How many times in a row the queue could not be read."""
    memory_per_job: int = 0

    @property
    def logs(self) -> Path:
        return self.runner.root.path / "slurm"

    def compile(self) -> None:
        runner, said = self.runner, ""
        runner.root.fresh(self.logs.name)
        self.memory_per_job = runner.root.toolchain.target.recipe.build.memory_per_job
        watch, start, next_look = runner.watcher(len(runner.units())), time.monotonic(), 0.0
        self._submit(self._unfinished(), self.cores)
        while self._unfinished():
            runner.supervisor.require_time_left()
            if (now := time.monotonic()) >= next_look:
                next_look = now + min(_QUEUE_SECONDS[0] + (now - start) / 20, _QUEUE_SECONDS[1])
                if (queue := self._follow_the_queue()) not in (said, ""):
                    self._say(f"Slurm: {(said := queue)}")
            time.sleep(_POLL_SECONDS)
            watch()
        watch()

    def _unfinished(self) -> list[Unit]:
        units = self.runner.units()
        if any(unit.outcome == "failed" for unit in units):
            raise self.runner.failure("")
        return [unit for unit in units if unit.outcome not in ("compiled", "cached")]

    def _submit(self, units: Sequence[Unit], cores: int) -> None:
        room = self.node.memory // self.memory_per_job if self.node.memory else _CORES_OF_A_TASK
        each = max(1, min(_CORES_OF_A_TASK, self.node.cores, room, cores, len(units)))
        memory = self.node.memory and min(each * self.memory_per_job, self.node.memory)
        seconds = likely_unit_seconds(self.runner.root.toolchain.target, units)
        shares = balanced_shares(seconds, min(cores // each, math.ceil(len(units) / each)))
        ids = self.jobs.submit(self._script(shares, each), len(shares), slurm.Node(each, memory))
        self.tasks |= {task: (keys, self.memory_per_job) for task, keys in zip(ids, shares, strict=True)}
        what = f"{counted(len(shares), 'shard')} of {counted(each, 'core')}"
        self._say(f"Slurm job {ids[0].partition('_')[0]} compiles {counted(len(units), 'unit')} in {what}")

    def _script(self, shares: Sequence[Sequence[str]], cores: int) -> str:
        root, torch = self.runner.root, self.runner.root.toolchain.target.installed_torch
        needed = [*root.links.values(), *([torch.directory.resolve()] if torch else [])]
        cases = (
            f"{number}) exec tools/replay compile {cores} {' '.join(keys)};;"
            for number, keys in enumerate(shares)
        )
        return _SCRIPT.format(
            root=shlex.quote(str(root.path)), needed=shlex.join(map(str, needed)), cases="\n".join(cases)
        )

    def _follow_the_queue(self) -> str:
        """Submit again what the tasks that have ended left undone, and describe the others."""
        try:
            statuses = self.jobs.statuses()
        except BuildError as failure:
            self.unanswered += 1
            if self.unanswered > _UNANSWERED:
                raise
            return f"no answer ({failure.message.splitlines()[-1].strip()})"
        self.unanswered = 0
        alive = {task: status for task, status in statuses.items() if status.is_alive and task in self.tasks}
        for task in sorted(self.tasks.keys() - alive.keys()):
            self._after(task, statuses.get(task, slurm.Status("LOST", "its node")))
        counts = Counter(
            f"waiting ({status.place})".removesuffix(" (None)") if status.state == "PENDING" else "running"
            for status in alive.values()
        )
        return ", ".join(f"{count} {state}" for state, count in sorted(counts.items()))

    def _after(self, task: str, status: slurm.Status) -> None:
        keys, memory_per_job = self.tasks.pop(task)
        for directory in (self.runner.root.path / "obj", self.logs):
            directory.touch()  # NFS then lists it anew.
        if not (left := [unit for unit in self._unfinished() if unit.key in keys]):
            return
        self._require_visible(task, status)
        is_starved = status.state == "OUT_OF_MEMORY" or any(unit.outcome == "out-of-memory" for unit in left)
        if is_starved:
            self.memory_per_job = max(self.memory_per_job, 2 * memory_per_job)
        self.failures.update(unit.key for unit in left if len(left) == len(keys) or is_starved)
        ended = f"Shard {task} ended on {status.place} ({'out of memory' if is_starved else status.state})"
        if max(self.failures[unit.key] for unit in left) >= _TRIES:
            log = self.logs / f"{task}.log"
            raise BuildError(
                f"{ended}, and {left[0].name} has now failed {_TRIES} times.",
                f"Its log is {log}. For more time, set SBATCH_TIMELIMIT. Finished units are kept.",
            )
        self.runner.listener(
            Progress("warning", f"{ended}, with {counted(len(left), 'unit')} left. Trying again.")
        )
        self._submit(left, _CORES_OF_A_TASK)

    def _require_visible(self, task: str, status: slurm.Status) -> None:
        names = {path.name for path in self.logs.iterdir()}
        if status.state == "FAILED" and f"{task}.log" not in names:
            raise InputError(
                f"The node {status.place} cannot see or write the cache, {cache_dir()}.",
                "Set CUWHEEL_CACHE_DIR to a directory on a file system that the nodes share.",
            )
        with suppress(FileNotFoundError):
            unseen = (self.logs / "unseen").read_text(errors="replace").strip()
            raise InputError(
                f"The node {status.place} cannot see {unseen}.",
                "Put the environment and the cache on a file system that the nodes share.",
            )

    def _say(self, text: str) -> None:
        self.runner.listener(Progress("note", text))
