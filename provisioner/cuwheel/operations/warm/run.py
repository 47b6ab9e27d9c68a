"""Warm the packages of an environment."""

from collections.abc import Collection
from dataclasses import dataclass

from cuwheel.environment.extensions import Extension, find_extensions
from cuwheel.environment.interpreter import Interpreter
from cuwheel.errors import InputError, IntegrityError
from cuwheel.machine import resources
from cuwheel.machine.model import Machine
from cuwheel.machine.read import read_machine
from cuwheel.operations.warm.cache import JitCache, usable_cache
from cuwheel.operations.warm.jobs import find_jobs
from cuwheel.operations.warm.pool import JitResult, run_jobs
from cuwheel.progress import Listener, Progress, null_listener

_NEARLY_FULL = 0.8


@dataclass(frozen=True)
class WarmReport:
    machine: Machine
    extensions: tuple[Extension, ...]
    results: tuple[JitResult, ...] = ()
    cache: JitCache | None = None
    """None if there was nothing to compile."""

    @property
    def cache_is_too_small(self) -> bool:
        """The driver drops old entries from a full cache, and does not keep one that is larger than it."""
        if self.cache is None:
            return False
        # Compiled code is about as large as its PTX.
        expected = sum(result.job.ptx_size for result in self.results)
        return max(self.cache.size(), expected) > _NEARLY_FULL * self.cache.limit


def warm(
    interpreter: Interpreter,
    names: Collection[str] = (),
    *,
    processes: int | None = None,
    listener: Listener = null_listener,
) -> WarmReport:
    """Precompile the PTX of the packages with these normalized `names`, or with none of every extension."""
    extensions = _extensions(interpreter, names)
    machine = read_machine(interpreter)
    jobs = find_jobs(extensions, machine)
    if not jobs:
        return WarmReport(machine, extensions)
    cache = usable_cache()
    results: list[JitResult] = []
    done, total = 0, sum(job.ptx_size for job in jobs)
    listener(Progress("warm", "PTX", done, total))
    for device in sorted({job.device for job in jobs}):
        share = [job for job in jobs if job.device == device]
        for result in run_jobs(
            share, processes=processes or resources.usable_cores(), memory=resources.free_memory()
        ):
            results.append(result)
            done += result.job.ptx_size
            listener(Progress("warm", "PTX", done, total))
    return WarmReport(machine, extensions, tuple(results), cache)


def _extensions(interpreter: Interpreter, names: Collection[str]) -> tuple[Extension, ...]:
    extensions = find_extensions(interpreter, names)
    if names and extensions.unreadable:
        raise IntegrityError(min(extensions.unreadable.values()), "Install it again.")
    if missing := sorted(set(names) - {each.wheel.name for each in extensions.found}):
        raise InputError(
            f"{', '.join(missing)}: not installed for {interpreter.executable}.",
            "`cuwheel doctor` lists the extensions there. Name another environment with --python.",
        )
    return extensions.found
