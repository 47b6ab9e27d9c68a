"""Warm the packages of an environment."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from cuwheel.core.errors import CancelledError, CuwheelError, InputError, IntegrityError
from cuwheel.core.progress import Listener, Progress, null_listener
from cuwheel.environment.extensions import Extension, find_extensions
from cuwheel.environment.interpreter import Interpreter, read_interpreter
from cuwheel.machine import resources
from cuwheel.machine.model import Machine
from cuwheel.machine.read import read_machine
from cuwheel.operations.warm.cache import JitCache, usable_cache
from cuwheel.operations.warm.jobs import find_jobs
from cuwheel.operations.warm.pool import JitResult, run_jobs
from cuwheel.resolve.outcome import Outcome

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

    @property
    def compiled(self) -> int:
        return sum(not result.error for result in self.results)

    @property
    def failures(self) -> list[str]:
        return [f"{result.job.library}: {result.error}" for result in self.results if result.error]

    def as_json(self) -> dict[str, Any]:
        return {
            "compiled": self.compiled,
            "failures": self.failures,
            "cache": str(self.cache.directory) if self.cache else None,
            "cache_is_too_small": self.cache_is_too_small,
        }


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


def warm_outcome(outcome: Outcome, listener: Listener) -> Outcome:
    """Warm what an install found to need it. The packages work without, so a failure is only a warning."""
    slow = [
        step.wheel.name
        for step in outcome.steps
        if step.verdict and any(level in ("jit", "partial") for _, level in step.verdict.gpus)
    ]
    try:
        report = warm(read_interpreter(outcome.place), slow, listener=listener) if slow else None
    except CancelledError:
        raise
    except CuwheelError as error:
        return replace(outcome, warnings=(*outcome.warnings, f"Nothing was warmed. {error}"))
    warnings = [f"The driver did not compile {failure}." for failure in report.failures[:1]] if report else []
    if report and report.cache_is_too_small:
        warnings.append("The driver's cache is too small to keep all that was warmed. See `cuwheel warm`.")
    return replace(outcome, warnings=(*outcome.warnings, *warnings))


def _extensions(interpreter: Interpreter, names: Collection[str]) -> tuple[Extension, ...]:
    extensions = find_extensions(interpreter, names)
    if names and extensions.unreadable:
        raise IntegrityError(min(extensions.unreadable.values()), "Install it again.")
    if missing := sorted(set(names) - {extension.wheel.name for extension in extensions.found}):
        raise InputError(
            f"{', '.join(missing)}: not installed for {interpreter.executable}.",
            "`cuwheel doctor` lists the extensions there. Name another environment with --python.",
        )
    return extensions.found
