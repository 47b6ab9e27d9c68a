"""Warm the packages of an environment."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from cuwheel.errors import InputError, IntegrityError
from cuwheel.machine.extensions import Extension, find_extensions
from cuwheel.machine.interpreter import Interpreter
from cuwheel.machine.model import Machine
from cuwheel.machine.read import read_machine
from cuwheel.warm import capacity
from cuwheel.warm.cache import JitCache, usable_cache
from cuwheel.warm.jobs import find_jobs
from cuwheel.warm.pool import Outcome, run_jobs

Listener = Callable[[int, int], None]
"""Takes the bytes of PTX that are done, and their total."""

_NEARLY_FULL = 0.8


@dataclass(frozen=True)
class Warmed:
    machine: Machine
    extensions: tuple[Extension, ...]
    outcomes: tuple[Outcome, ...] = ()
    cache: JitCache | None = None
    """None if there was nothing to compile."""

    @property
    def cache_is_too_small(self) -> bool:
        """The driver drops old entries from a full cache, and does not keep one that is larger than it."""
        if self.cache is None:
            return False
        # Compiled code is about as large as its PTX.
        expected = sum(outcome.job.ptx_size for outcome in self.outcomes)
        return max(self.cache.size(), expected) > _NEARLY_FULL * self.cache.limit


def warm(
    interpreter: Interpreter,
    names: Collection[str] = (),
    *,
    processes: int | None = None,
    listener: Listener = lambda done, total: None,
) -> Warmed:
    """`names` are spelled as in wheel names. Without any, every extension is warmed."""
    extensions = _extensions(interpreter, names)
    machine = read_machine(interpreter)
    jobs = find_jobs(extensions, machine)
    if not jobs:
        return Warmed(machine, extensions)
    cache = usable_cache()
    outcomes: list[Outcome] = []
    done, total = 0, sum(job.ptx_size for job in jobs)
    listener(done, total)
    for device in sorted({job.device for job in jobs}):
        share = [job for job in jobs if job.device == device]
        for outcome in run_jobs(
            share, processes=processes or capacity.cores(), memory=capacity.free_memory()
        ):
            outcomes.append(outcome)
            done += outcome.job.ptx_size
            listener(done, total)
    return Warmed(machine, extensions, tuple(outcomes), cache)


def _extensions(interpreter: Interpreter, names: Collection[str]) -> tuple[Extension, ...]:
    extensions = find_extensions(interpreter, names)
    if names and extensions.unreadable:
        raise IntegrityError(extensions.unreadable[0], "Install it again.")
    if missing := sorted(set(names) - {each.wheel.name for each in extensions.found}):
        raise InputError(
            f"{', '.join(missing)}: not installed for {interpreter.executable}.",
            "`cuwheel doctor` lists the extensions there. Name another environment with --python.",
        )
    return extensions.found
